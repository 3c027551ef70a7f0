//! Legality entries and library calls. Of the entries for one cell whose features are all present,
//! the last one holds; a cell with none is `expand`.

use super::Model;
use super::machine::FeatureSet;
use super::types::Type;
use crate::source::Checked;
use crate::syntax::ast::{Legalize, Name};

const ACTIONS: [&str; 12] = [
    "legal",
    "promote",
    "expand",
    "libcall",
    "custom",
    "linked_loop",
    "cas_loop",
    "cas_loop_if_read",
    "masked_word",
    "pair",
    "outline",
    "fenced",
];

/// One operation at one type, or at one pair of types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub operation: String,
    pub ty: Type,
    /// One lane of the second type.
    pub from: Option<Type>,
}

impl std::fmt::Display for Cell {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "`{}` on {}", self.operation, self.ty)?;
        self.from.map_or(Ok(()), |from| write!(formatter, " from {from}"))
    }
}

pub struct Entry {
    pub cell: Cell,
    pub action: Name,
    pub features: FeatureSet,
}

pub struct Libcall {
    pub cell: Cell,
    pub symbol: Name,
}

impl Model {
    fn cell(&self, operation: &Name, ty: Type, from: Option<Type>) -> Checked<Cell> {
        let node = self.node(operation)?;
        node.check_domain(ty, operation)?;
        if node.has_second_type() != from.is_some() {
            let verb = if from.is_some() { "takes no" } else { "needs a" };
            return operation.span.fail(format!("`{}` {verb} `from` type", operation.text));
        }
        Ok(Cell { operation: operation.text.clone(), ty, from: from.map(Type::lane) })
    }

    pub(super) fn declare_libcall(
        &mut self,
        operation: &Name,
        ty: &Name,
        from: Option<&Name>,
        symbol: Name,
    ) -> Checked<()> {
        let cell = self.cell(operation, ty.as_type()?, from.map(Name::as_type).transpose()?)?;
        self.libcalls.push(Libcall { cell, symbol });
        Ok(())
    }

    pub(super) fn declare_legality(&mut self, line: &Legalize) -> Checked<()> {
        let features = self.machine.feature_set(&line.features)?;
        let mut sources: Vec<Option<Type>> = self.types(&line.from)?.into_iter().map(Some).collect();
        if sources.is_empty() {
            sources.push(None);
        }
        for (action, features) in line.otherwise.iter().map(|action| (action, 0)).chain([(&line.action, features)]) {
            if !ACTIONS.contains(&action.text.as_str()) {
                return action.span.fail(format!(
                    "unknown action `{}`; the known ones are {}",
                    action.text,
                    ACTIONS.join(", ")
                ));
            }
            for operation in &line.operations {
                for ty in self.types(&line.types)? {
                    for &from in &sources {
                        let cell = self.cell(operation, ty, from)?;
                        if action.text == "libcall" && !self.libcalls.iter().any(|call| call.cell == cell) {
                            return operation.span.fail(format!("no `libcall` names a function for {cell}"));
                        }
                        let features = features | self.machine.features_of(ty);
                        self.legality.push(Entry { cell, action: action.clone(), features });
                    }
                }
            }
        }
        Ok(())
    }
}
