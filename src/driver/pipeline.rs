//! The phases that one function goes through, and the memory that one thread keeps for them.

use smallvec::{SmallVec, smallvec};

use super::{Options, Phase, Statistics};
use crate::combine::DAGCombiner;
use crate::dag::SelectionDAG;
use crate::dump::{Dump, InputLine, Page, Stage, Subject};
use crate::emit::{self, CodeEmitter, Compiled, Context, FunctionCode, FunctionText, Notes};
use crate::error::{Error, Result};
use crate::isa::RegSet;
use crate::isa::Subtarget;
use crate::layout::Layout;
use crate::legalize::legalize;
use crate::machine::{Listing, MachineFunction, Statement};
use crate::module::{Contents, Protection, Subprogram, SymbolId};
use crate::regalloc::{self, Allocator};
use crate::select::{self, SelectorMemory};
use crate::target::Target;

/// For a function of more instructions, each phase frees its memory for the next instead of keeping it.
const HUGE: usize = 1 << 16;

/// [`Pipeline::encode`] or [`Pipeline::print`].
pub type Finish<T> = fn(&mut Pipeline, Context<'_>, SymbolId, &Notes) -> T;

/// One function, and what it is compiled for.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub target: &'static Target,
    pub subtarget: &'a Subtarget,
    pub context: Context<'a>,
    pub options: &'a Options<'a>,
    pub symbol: SymbolId,
    /// Its place among the module's definitions.
    pub number: usize,
    pub optimize: bool,
}

impl Job<'_> {
    pub fn name(&self) -> &[u8] {
        &self.context.module.symbols[self.symbol].name
    }
}

pub struct Pipeline {
    pub combiner: DAGCombiner,
    pub statistics: Statistics,
    pub machine: MachineFunction,
    /// The inline assembly of the current function, until it is selected.
    pub statements: Vec<Statement>,
    pub stage: Stage,
    selector: SelectorMemory,
    allocator: Allocator,
    layout: Layout,
    emitter: CodeEmitter,
    /// How many phases the current function has been through.
    steps: usize,
    legalizer_changed: bool,
    used_registers: RegSet,
}

impl Pipeline {
    pub fn new(options: &Options<'_>) -> Result<Self> {
        let (machine, statements, selector, allocator, layout, emitter) = Default::default();
        let mut combiner = DAGCombiner::default();
        options.disabled_rules.iter().try_for_each(|name| combiner.disable(name))?;
        combiner.limit(options.combine_limit.unwrap_or(u64::MAX));
        Ok(Self {
            combiner,
            statistics: Statistics::start(),
            machine,
            statements,
            stage: Stage::Built,
            selector,
            allocator,
            layout,
            emitter,
            steps: 0,
            legalizer_changed: false,
            used_registers: RegSet::EMPTY,
        })
    }

    /// Takes up a function that has just been built.
    pub fn start(&mut self, job: &Job<'_>, dag: &mut SelectionDAG) -> Result<()> {
        job.target.format.protection.bits(Protection {
            marks_branch_targets: dag.frame.marks_branch_targets,
            signs_return_addresses: dag.frame.signs_saved_return_address || dag.frame.signs_any_return_address,
            suits_shadow_stack: false,
        })?;
        self.statistics.nodes += dag.node_bound() as u64;
        (self.stage, self.steps) = (Stage::Built, 0);
        self.end_phase(job, dag, Phase::Read)
    }

    pub fn run_to(&mut self, last: Stage, job: &Job<'_>, dag: &mut SelectionDAG) -> Result<()> {
        while self.stage < last {
            let stage = Stage::ALL[self.stage as usize + 1];
            let phase = self.run_phase(stage, job, dag)?;
            self.stage = stage;
            phase.map_or(Ok(()), |phase| self.end_phase(job, dag, phase))?;
        }
        Ok(())
    }

    /// Returns what the time is charged to, unless the phase is left out.
    fn run_phase(&mut self, stage: Stage, job: &Job<'_>, dag: &mut SelectionDAG) -> Result<Option<Phase>> {
        let Job { target, subtarget, context: Context { module, description, .. }, optimize, .. } = *job;
        Ok(Some(match stage {
            Stage::Built => return Ok(None),
            Stage::Combined | Stage::Recombined | Stage::Scheduled if !optimize => return Ok(None),
            Stage::Combined | Stage::Recombined => {
                if stage == Stage::Combined || self.legalizer_changed {
                    self.combiner.run(dag, module, &subtarget.legality, stage == Stage::Recombined)?;
                }
                Phase::Combine
            }
            Stage::Legalized => {
                self.legalizer_changed = legalize(dag, subtarget, module, target.custom)?;
                Phase::Legalize
            }
            Stage::Scheduled => {
                select::schedule(dag);
                Phase::Schedule
            }
            Stage::Selected => {
                select::select(dag, module, subtarget, target.select, optimize, &mut self.selector, &mut self.machine)?;
                self.machine.adopt_statements(&mut self.statements, description)?;
                Phase::Select
            }
            Stage::Allocated => {
                target.finishing()?;
                let allocation = self.allocator.allocate(&mut self.machine, description, optimize);
                if job.options.verify {
                    self.statistics.lap(Phase::Allocate);
                    regalloc::check(&self.machine, description, allocation)?;
                    self.statistics.lap(Phase::Inspect);
                }
                self.used_registers = self.allocator.rewrite(&mut self.machine, description, &mut self.layout.code);
                Phase::Allocate
            }
            Stage::LaidOut => {
                let finishing = target.finishing()?;
                (finishing.improve)(&mut self.machine);
                self.layout.run(&mut self.machine, description, &finishing.layout, self.used_registers, optimize)?;
                Phase::Layout
            }
        }))
    }

    fn end_phase(&mut self, job: &Job<'_>, dag: &mut SelectionDAG, phase: Phase) -> Result<()> {
        self.statistics.lap(phase);
        self.steps += 1;
        dag.settle_trace();
        let is_wanted = |only: &String| only.as_bytes() == job.name();
        let dumps = job.options.dumps.as_ref().filter(|dumps| dumps.only.as_ref().is_none_or(is_wanted));
        if let Some(dumps) = dumps.filter(|_| self.stage < Stage::LaidOut) {
            (dumps.receiver)(&self.dump(job, dag))
                .map_err(|cause| Error::new(format!("cannot write a dump: {cause}")))?;
            self.statistics.lap(Phase::Inspect);
        }
        if job.options.verify && self.stage < Stage::Selected {
            dag.verify().map_err(|error| Error::new(format!("once {}: {error}", self.stage.name())))?;
            self.statistics.lap(Phase::Inspect);
        }
        Ok(())
    }

    pub fn dump<'a>(&'a self, job: &Job<'a>, dag: &'a SelectionDAG) -> Dump<'a> {
        let subject = match self.stage {
            Stage::LaidOut => Subject::Code(&self.machine, &self.layout.code),
            Stage::Selected | Stage::Allocated => Subject::Machine(&self.machine),
            _ => Subject::Dag(dag),
        };
        let Job { context, subtarget, symbol: function, number, .. } = *job;
        Dump { context, subtarget, function, number, step: self.steps, stage: self.stage, subject }
    }

    /// Takes a function from its present stage as far as its target goes, and tells the story as a web page.
    pub fn explain(&mut self, job: &Job<'_>, dag: &mut SelectionDAG, input: &[InputLine]) -> Result<String> {
        let mut page = Page::new(&String::from_utf8_lossy(job.name()), input);
        dag.start_trace();
        dag.settle_trace();
        page.add(&self.dump(job, dag));
        let last = if job.target.finishing().is_ok() { Stage::LaidOut } else { Stage::Selected };
        for stage in Stage::ALL.into_iter().filter(|&stage| stage <= last) {
            let steps = self.steps;
            self.run_to(stage, job, dag)?;
            if self.steps > steps {
                page.add(&self.dump(job, dag));
            }
        }
        Ok(page.html())
    }

    /// The function's code, and then any fragments that its inline assembly puts in other sections.
    pub fn complete<T>(
        &mut self,
        job: &Job<'_>,
        dag: &mut SelectionDAG,
        subprogram: Option<Subprogram>,
        finish: Finish<T>,
    ) -> Result<SmallVec<[Compiled<T>; 1]>> {
        self.run_to(Stage::Selected, job, dag)?;
        let is_huge = self.machine.insts.len() > HUGE;
        if is_huge {
            dag.free_graph();
            self.selector = SelectorMemory::default();
        }
        self.run_to(Stage::Allocated, job, dag)?;
        if is_huge {
            self.allocator = Allocator::default();
        }
        self.run_to(Stage::LaidOut, job, dag)?;
        if let Some(rule) = job.options.combine_limit.and_then(|_| self.combiner.take_last_rule()) {
            self.statistics.last_rewrite = Some((rule.to_owned(), String::from_utf8_lossy(job.name()).into_owned()));
        }
        let (notes, symbol) = (Notes::new(&self.layout.code, &dag.handlers, subprogram), job.symbol);
        let mut all: SmallVec<_> =
            smallvec![Compiled { symbol, body: finish(self, job.context, symbol, &notes), notes }];
        for (symbol, listing) in std::mem::take(&mut self.machine.fragments) {
            all.push(self.compile_fragment(job.target, job.context, symbol, &listing, finish)?);
        }
        self.statistics.lap(Phase::Emit);
        Ok(all)
    }

    pub fn compile_fragment<T>(
        &mut self,
        target: &Target,
        context: Context<'_>,
        symbol: SymbolId,
        listing: &Listing,
        finish: Finish<T>,
    ) -> Result<Compiled<T>> {
        self.layout.run_on_listing(listing, &mut self.machine, target.description, &target.finishing()?.layout)?;
        self.machine.features = context.features;
        let notes = Notes::default();
        Ok(Compiled { symbol, body: finish(self, context, symbol, &notes), notes })
    }

    pub fn encode(&mut self, context: Context<'_>, symbol: SymbolId, _: &Notes) -> FunctionCode {
        let pad = match context.module.symbols[symbol].contents {
            None | Some(Contents::Code) => context.format.pad,
            Some(_) => |bytes: &mut Vec<u8>, count: usize| bytes.resize(bytes.len() + count, 0),
        };
        self.emitter.encode(&self.layout.code, &self.machine, self.machine.features, context.format, pad)
    }

    pub fn print(&mut self, context: Context<'_>, symbol: SymbolId, notes: &Notes) -> FunctionText {
        emit::function_text(context, symbol, &self.layout.code, &self.machine, notes)
    }

    pub fn into_statistics(mut self) -> Statistics {
        let fired = self.combiner.rule_counts().filter(|(_, count)| *count > 0);
        self.statistics.rules.extend(fired.map(|(name, count)| (name.to_owned(), count)));
        self.statistics
    }
}
