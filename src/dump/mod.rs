//! A function after a phase, as text or as a Graphviz graph; and all its phases as one web page.

mod dag;
mod graph;
mod machine;
mod page;

pub(crate) use page::{InputLine, Page};

use crate::dag::SelectionDAG;
use crate::emit::Context;
use crate::isa::Subtarget;
use crate::machine::{Inst, MachineFunction};
use crate::module::{Module, SymbolId};

/// File systems allow 255 bytes, and the stage takes some.
const MAX_NAME_BYTES: usize = 160;

/// How far a function has come. Without optimisation, the combiner and the scheduler are left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The DAG has had only CSE and constant folding.
    Built,
    /// The combiner has run.
    Combined,
    /// Every type and operation is one that the target has.
    Legalized,
    /// The combiner has run again.
    Recombined,
    /// The nodes are in the order of their instructions.
    Scheduled,
    /// Machine instructions over virtual registers.
    Selected,
    /// Machine instructions over physical registers.
    Allocated,
    /// The final instructions, with the frame and the branches.
    LaidOut,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: [Stage; 8] = [
        Self::Built,
        Self::Combined,
        Self::Legalized,
        Self::Recombined,
        Self::Scheduled,
        Self::Selected,
        Self::Allocated,
        Self::LaidOut,
    ];

    /// Such as `combined`. The last is `assembly`.
    pub fn name(self) -> &'static str {
        ["built", "combined", "legalized", "recombined", "scheduled", "selected", "allocated", "assembly"]
            [self as usize]
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Dag(&'a SelectionDAG),
    Machine(&'a MachineFunction),
    Code(&'a MachineFunction, &'a [Inst]),
}

/// One function, as one phase left it.
pub struct Dump<'a> {
    pub(crate) context: Context<'a>,
    #[doc(hidden)]
    pub subtarget: &'a Subtarget,
    pub(crate) function: SymbolId,
    /// The function's place among the module's definitions.
    pub(crate) number: usize,
    /// One for a function's first dump, and so on.
    pub step: usize,
    /// The phase that it has just been through.
    pub stage: Stage,
    pub(crate) subject: Subject<'a>,
}

impl Dump<'_> {
    /// Its name, with any bytes that are not UTF-8 replaced.
    pub fn function_name(&self) -> String {
        String::from_utf8_lossy(&self.context.module.symbols[self.function].name).into_owned()
    }

    /// What the symbols in the DAG stand for.
    #[doc(hidden)]
    pub fn module(&self) -> &Module {
        self.context.module
    }

    /// The DAG, at the stages before selection.
    pub fn dag(&self) -> Option<&SelectionDAG> {
        if let Subject::Dag(dag) = self.subject { Some(dag) } else { None }
    }

    /// `FUNCTION.STEP-STAGE.dot`, with the function's name made safe as a file's.
    pub fn file_name(&self) -> String {
        format!("{}.{}-{}.dot", self.file_stem(), self.step, self.stage.name())
    }

    /// A name that had to change gains the function's number.
    pub(crate) fn file_stem(&self) -> String {
        let name = self.function_name();
        let is_safe =
            |(index, letter): (usize, char)| letter.is_alphanumeric() || letter == '_' || letter == '.' && index > 0;
        let safe: String = name
            .char_indices()
            .take_while(|(index, _)| *index < MAX_NAME_BYTES)
            .map(|each| if is_safe(each) { each.1 } else { '_' })
            .collect();
        let suffix = if safe == name { String::new() } else { format!("-{}", self.number) };
        safe + &suffix
    }

    /// One node or instruction a line.
    pub fn text(&self) -> String {
        match self.subject {
            Subject::Dag(dag) => dag.text(Some(self.context.module)),
            Subject::Machine(function) => machine::text(self, function),
            Subject::Code(function, code) => {
                machine::listing(self, function, code).map(|(text, _)| text + "\n").collect()
            }
        }
    }

    /// Source for Graphviz.
    pub fn dot(&self) -> String {
        let mut graph = graph::Graph::new(&format!("{}: {}", self.function_name(), self.stage.name()));
        match self.subject {
            Subject::Dag(subject) => dag::draw(&mut graph, subject, self.context.module),
            Subject::Machine(function) => machine::draw(&mut graph, self, function),
            Subject::Code(function, code) => machine::draw_listing(&mut graph, self, function, code),
        }
        graph.finish()
    }
}
