//! A function after a phase, as text or as a Graphviz graph.

mod dag;
mod graph;
mod machine;

use crate::dag::SelectionDAG;
use crate::emit::Context;
use crate::isa::Subtarget;
use crate::machine::MachineFunction;
use crate::module::{Module, SymbolId};

/// File systems allow 255 bytes, and the stage takes some.
const MAX_NAME_BYTES: usize = 160;

#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Dag(&'a SelectionDAG),
    Machine(&'a MachineFunction),
}

/// One function, as one phase left it.
pub struct Dump<'a> {
    pub(crate) context: Context<'a>,
    /// The target, with the features that the function has.
    pub subtarget: &'a Subtarget,
    pub(crate) function: SymbolId,
    /// The function's place among the module's definitions.
    pub(crate) number: usize,
    /// One for a function's first dump, and so on.
    pub step: usize,
    /// `built`, `combined`, `legalized`, `recombined`, `scheduled`, `selected` or `allocated`.
    pub stage: &'static str,
    pub(crate) subject: Subject<'a>,
}

impl Dump<'_> {
    pub fn function_name(&self) -> String {
        String::from_utf8_lossy(&self.context.module.symbols[self.function].name).into_owned()
    }

    /// What the symbols in the DAG stand for.
    pub fn module(&self) -> &Module {
        self.context.module
    }

    /// The DAG, at the stages before selection.
    pub fn dag(&self) -> Option<&SelectionDAG> {
        if let Subject::Dag(dag) = self.subject { Some(dag) } else { None }
    }

    /// `FUNCTION.STEP-STAGE.dot`. A name that had to change to be safe as a file's gains the function's number.
    pub fn file_name(&self) -> String {
        let name = self.function_name();
        let is_safe =
            |(index, letter): (usize, char)| letter.is_alphanumeric() || letter == '_' || letter == '.' && index > 0;
        let safe: String = name
            .char_indices()
            .take_while(|(index, _)| *index < MAX_NAME_BYTES)
            .map(|each| if is_safe(each) { each.1 } else { '_' })
            .collect();
        let suffix = if safe == name { String::new() } else { format!("-{}", self.number) };
        format!("{safe}{suffix}.{}-{}.dot", self.step, self.stage)
    }

    pub fn text(&self) -> String {
        match self.subject {
            Subject::Dag(dag) => dag.text(Some(self.context.module)),
            Subject::Machine(function) => machine::text(self, function),
        }
    }

    pub fn dot(&self) -> String {
        let mut graph = graph::Graph::new(&format!("{}: {}", self.function_name(), self.stage));
        match self.subject {
            Subject::Dag(subject) => dag::draw(&mut graph, subject, self.context.module),
            Subject::Machine(function) => machine::draw(&mut graph, self, function),
        }
        graph.finish()
    }
}
