//! Prints the legality table that one feature set resolves to.

use std::collections::{BTreeMap, BTreeSet};

use crate::Error;
use crate::model::Model;
use crate::model::machine::{FeatureSet, Machine};
use crate::model::types::Type;

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    Error::new(format!("unknown {what} `{name}`; the known ones are {}", known.collect::<Vec<_>>().join(", ")))
}

fn resolve_features(machine: &Machine, cpu: Option<&str>, changes: &[&str]) -> Result<FeatureSet, Error> {
    let chosen = machine.cpus.iter().find(|(name, _)| cpu.is_none_or(|cpu| name.text == cpu));
    let mut set = match (chosen, cpu) {
        (None, Some(cpu)) => return Err(unknown("CPU", cpu, machine.cpus.iter().map(|(name, _)| name.text.as_str()))),
        _ => chosen.map_or(0, |(_, set)| *set),
    };
    for change in changes {
        let name = change.trim_start_matches(['+', '-']);
        match machine.feature(name) {
            Some(index) if change.starts_with('-') => {
                let dependents =
                    machine.features.iter().enumerate().filter(|(_, feature)| feature.closure >> index & 1 == 1);
                set = dependents.fold(set, |set, (dependent, _)| set & !(1 << dependent));
            }
            Some(index) => set |= machine.features[index].closure,
            None if machine.unused_features.iter().any(|unused| unused.text == name) => {}
            None => {
                return Err(unknown(
                    "feature",
                    name,
                    machine.features.iter().map(|feature| feature.name.text.as_str()),
                ));
            }
        }
    }
    Ok(set)
}

pub fn render(model: &Model, cpu: Option<&str>, changes: &[&str]) -> Result<String, Error> {
    if model.machine.name.is_none() {
        return Err(Error::new("this description has no `target`".to_owned()));
    }
    let features = resolve_features(&model.machine, cpu, changes)?;
    let columns: BTreeSet<Type> = model
        .machine
        .classes
        .iter()
        .flat_map(|class| class.types.iter().copied())
        .filter(|&ty| model.machine.features_of(ty) & !features == 0)
        .collect();
    let mut text = format!(
        "| operation |{}\n|{}\n",
        columns.iter().map(|ty| format!(" {ty} |")).collect::<String>(),
        " --- |".repeat(columns.len() + 1)
    );
    for node in model.nodes.iter().filter(|node| !node.is("structural")) {
        let mut rows: BTreeMap<Option<Type>, BTreeMap<Type, &str>> = BTreeMap::new();
        for entry in model
            .legality
            .iter()
            .filter(|entry| entry.cell.operation == node.name.text && entry.features & !features == 0)
        {
            rows.entry(entry.cell.from).or_default().insert(entry.cell.ty, &entry.action.text);
        }
        if rows.is_empty() {
            rows.insert(None, BTreeMap::new());
        }
        for (from, row) in rows {
            text += &format!("| {}{} |", node.name.text, from.map_or(String::new(), |from| format!(" from {from}")));
            for ty in &columns {
                let absent = if from.is_some() || node.check_domain(*ty, &node.name).is_err() { "" } else { "expand" };
                text += &format!(" {} |", row.get(ty).copied().unwrap_or(absent));
            }
            text.push('\n');
        }
    }
    Ok(text)
}
