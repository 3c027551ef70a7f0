//! The `Description` of a target: features, registers, convention and legality as static tables.

use super::list;
use super::rules::Instance;
use crate::model::instruction::{Instruction, OperandKind};
use crate::model::machine::Class;
use crate::model::types::Type;
use crate::model::{Model, intrinsic};
use crate::source::Checked;
use crate::syntax::ast::Name;

fn registers(indices: &[usize]) -> String {
    list(indices.iter().map(|index| format!("Reg::physical({index})")))
}

fn optional(register: Option<usize>) -> String {
    register.map_or("None".to_owned(), |index| format!("Some(Reg::physical({index}))"))
}

pub fn register_set(indices: &[usize]) -> String {
    format!("RegSet({:#x})", indices.iter().fold(0u128, |set, index| set | 1 << index))
}

fn texts(names: &[Name]) -> String {
    list(names.iter().map(|name| format!("{:?}", name.text)))
}

/// The instructions of `class` that have `role`, from narrow to wide, later forms first.
fn role_table(model: &Model, class: &Class, role: &str, target: &Name) -> Checked<String> {
    let mut found: Vec<(u32, &Instruction)> = Vec::new();
    for instruction in model.instructions.iter().filter(|instruction| instruction.roles.contains(&role)) {
        found.extend(instruction.outputs.iter().chain(&instruction.operands).find_map(|operand| match operand.kind {
            OperandKind::Register { ty, .. } if class.types.contains(&ty) => Some((ty.bytes(), instruction)),
            _ => None,
        }));
    }
    found.sort_by_key(|(bytes, instruction)| (*bytes, std::cmp::Reverse(instruction.earlier_forms)));
    let is_served = |ty: Type| {
        found.iter().any(|(bytes, each)| *bytes >= ty.bytes() && each.features & !model.machine.features_of(ty) == 0)
    };
    if let Some(ty) = class.types.iter().find(|ty| !is_served(**ty)) {
        return target.span.fail(format!("no `{role}` instruction is wide enough for {ty}"));
    }
    Ok(list(found.iter().map(|(bytes, each)| {
        format!("Mover {{ bytes: {bytes}, opcode: {}, features: Features({:#x}) }}", each.constant(), each.features)
    })))
}

fn class(model: &Model, class: &Class, target: &Name) -> Checked<String> {
    Ok(format!(
        "RegClass {{ types: &{}, type_features: &{}, sizes: &{}, order: &{}, members: {}, preserved_bytes: {}, copies: &{}, reloads: &{}, spills: &{} }}\n",
        list(class.types.iter().map(|ty| ty.rust())),
        list(class.types.iter().map(|&ty| format!("Features({:#x})", model.machine.features_of(ty)))),
        list(&class.sizes),
        registers(&class.order),
        register_set(&class.order),
        class.preserved_bytes,
        role_table(model, class, "copy", target)?,
        role_table(model, class, "reload", target)?,
        role_table(model, class, "spill", target)?,
    ))
}

pub fn description(model: &Model) -> Checked<String> {
    let machine = &model.machine;
    let Some(target) = &machine.name else { return Ok(String::new()) };
    let convention = &machine.convention;
    let extend_to = convention.extend_to.ok_or_else(|| target.span.fault("this target has no `convention`"))?;
    let jump = model.instructions.iter().find(|instruction| instruction.roles.contains(&"jump"));
    let jump = jump.ok_or_else(|| target.span.fault("this target has no `jump` instruction"))?;
    let mut text = String::new();
    for (index, register) in machine.registers.iter().enumerate() {
        text += &format!("pub const {}: Reg = Reg::physical({index});\n", register.name.text.to_uppercase());
    }
    for feature in &machine.features {
        let name = feature.name.text.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        text += &format!("pub const FEATURE_{name}: Features = Features({:#x});\n", feature.closure);
    }
    for (name, members) in model.enums.iter().skip(model.shared_enums) {
        text += &super::nodes::declared_enumeration(name, members);
    }
    let legality = model.legality.iter().filter_map(|entry| {
        let (opcode, from) = (model.find_node(&entry.cell.operation)?.rust(), entry.cell.from.map(Type::rust));
        let from = from.map_or("None".to_owned(), |from| format!("Some({from})"));
        let (ty, action) = (entry.cell.ty.rust(), entry.action.camel_case());
        Some(format!("LegalityEntry {{ opcode: {opcode}, ty: {ty}, from: {from}, action: Action::{action}, features: Features({:#x}) }}\n", entry.features))
    });
    text += &format!(
        "pub static DESCRIPTION: Description = Description {{\nname: {:?},\nfeatures: &{},\nrequired_features: Features({:#x}),\n\
         unused_features: &{},\ndata_layout: &{},\ncheap_constants: {:?},\nvector_setup_cost: {},\noutline_prefix: {:?},\ncpus: &{},\nregisters: &{},\nclasses: &{},\nlegality: &{},\ninstructions: INSTRUCTIONS,\nsyntax: SYNTAX,\nintrinsics: INTRINSICS,\naliases: &{},\njump: {},\n",
        target.text,
        list(
            machine
                .features
                .iter()
                .map(|feature| format!("({:?}, Features({:#x}))", feature.name.text, feature.closure))
        ),
        machine.feature_set(&machine.required_features)?,
        texts(&machine.unused_features),
        texts(&machine.data_layout),
        -(1i64 << (machine.cheap_constant_bits - 1))..1 << (machine.cheap_constant_bits - 1),
        machine.vector_setup_cost,
        machine.outline_prefix,
        list(machine.cpus.iter().map(|(name, set)| format!("({:?}, Features({set:#x}))", name.text))),
        list(machine.registers.iter().map(|r| format!(
            "RegInfo {{ encoding: {}, dwarf: {}, names: &{} }}\n",
            r.encoding,
            r.dwarf,
            texts(&r.spellings)
        ))),
        list(machine.classes.iter().map(|each| class(model, each, target)).collect::<Checked<Vec<_>>>()?),
        list(legality),
        list(model.aliases.iter().map(|(written, meaning)| format!("({:?}, {:?})\n", written.text, meaning.text))),
        jump.constant(),
    );
    text += &format!(
        "convention: Convention {{ arguments: &{}, results: &{}, preserved: {}, stack_pointer: Reg::physical({}), \
         frame_pointer: Reg::physical({}), stack_align: {}, extend_to: {}, vector_count: {}, result_address: {}, pair_registers: &{}, traits: {} }},\n}};\n",
        registers(&convention.arguments),
        registers(&convention.results),
        register_set(&convention.preserved),
        convention.stack_pointer,
        convention.frame_pointer,
        convention.stack_align,
        extend_to.rust(),
        optional(convention.vector_count),
        optional(convention.result_address),
        registers(&convention.pair_registers),
        super::flag_set("Convention", &convention.traits),
    );
    Ok(text)
}

/// An intrinsic needs the features that its rule does.
pub fn intrinsics(model: &Model, rules: &[Instance<'_>]) -> String {
    let rules = rules.iter().filter(|rule| rule.root.is_some_and(|root| intrinsic::NODES.contains(&root)));
    let rows = model.intrinsics.iter().zip(rules).map(|(each, rule)| {
        let types = each.parameters.iter().flatten().chain(&each.result);
        format!(
            "IntrinsicInfo {{ name: {:?}, parameters: &{}, result: {}, has_effect: {}, features: Features({:#x}) }}\n",
            each.name,
            list(each.parameters.iter().map(|ty| format!("({}, {})", ty.unwrap_or(Type::BOOL).rust(), ty.is_none()))),
            each.result.map_or("None".to_owned(), |ty| format!("Some({})", ty.rust())),
            each.has_effect,
            types.fold(rule.features, |all, &ty| all | model.machine.features_of(ty)),
        )
    });
    format!("static INTRINSICS: &[IntrinsicInfo] = &{};\n", list(rows))
}
