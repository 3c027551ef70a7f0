//! The phases that one function goes through, and the memory that one thread keeps for them.

use smallvec::{SmallVec, smallvec};

use super::{Options, Phase, Statistics};
use crate::combine::DAGCombiner;
use crate::dump::{Dump, Subject};
use crate::emit::{self, CodeEmitter, Compiled, Context, FunctionCode, FunctionText, Notes};
use crate::error::{Error, Result};
use crate::isa::Subtarget;
use crate::layout::Layout;
use crate::machine::{Listing, MachineFunction};
use crate::module::{Contents, Protection, SymbolId};
use crate::reader::{BodyReader, Function, ModuleText};
use crate::regalloc::{self, Allocator};
use crate::select::{self, SelectorMemory};
use crate::target::Target;

/// [`Pipeline::encode`] or [`Pipeline::print`].
pub type Finish<'m, 'a, T> = fn(&mut Pipeline<'m, 'a>, SymbolId, &Notes) -> T;

pub struct Job<'m, 'a> {
    /// Its place among the module's definitions.
    pub number: usize,
    pub function: &'m Function<'a>,
    pub subtarget: &'m Subtarget,
}

pub struct Pipeline<'m, 'a> {
    target: &'static Target,
    context: Context<'m>,
    options: &'m Options<'m>,
    statistics: Statistics,
    reader: BodyReader<'m, 'a>,
    combiner: DAGCombiner,
    selector: SelectorMemory,
    machine: MachineFunction,
    allocator: Allocator,
    layout: Layout,
    emitter: CodeEmitter,
    /// How many dumps of the current function there have been.
    dumps: usize,
}

impl<'m, 'a> Pipeline<'m, 'a> {
    pub fn new(
        module: &'m ModuleText<'a>,
        target: &'static Target,
        context: Context<'m>,
        options: &'m Options<'m>,
    ) -> Self {
        let (selector, machine, allocator, layout, emitter) = Default::default();
        let mut combiner = DAGCombiner::default();
        options.disabled_rules.iter().for_each(|name| _ = combiner.disable(name));
        combiner.limit(options.combine_limit.unwrap_or(u64::MAX));
        Self {
            target,
            context,
            options,
            statistics: Statistics::start(),
            reader: BodyReader::new(module),
            combiner,
            selector,
            machine,
            allocator,
            layout,
            emitter,
            dumps: 0,
        }
    }

    /// The function's code, and then any fragments that its inline assembly puts in other sections.
    pub fn compile<T>(&mut self, job: &Job<'m, 'a>, finish: Finish<'m, 'a, T>) -> Result<SmallVec<[Compiled<T>; 1]>> {
        let symbol = job.function.symbol;
        let module = self.context.module;
        let blame = |error: Error| error.at(job.function.offset()).in_function(&module.symbols[symbol].name);
        self.run_phases(job).map_err(blame)?;
        if let Some(rule) = self.options.combine_limit.and_then(|_| self.combiner.take_last_rule()) {
            self.statistics.last_rewrite =
                Some((rule, String::from_utf8_lossy(&module.symbols[symbol].name).into_owned()));
        }
        let notes = Notes::new(&self.layout.code, &self.reader.dag.handlers, self.reader.subprogram.take());
        let mut all: SmallVec<_> = smallvec![Compiled { symbol, body: finish(self, symbol, &notes), notes }];
        for (symbol, listing) in std::mem::take(&mut self.machine.fragments) {
            all.push(self.compile_fragment(symbol, &listing, finish)?);
        }
        self.statistics.lap(Phase::Emit);
        Ok(all)
    }

    pub fn compile_fragment<T>(
        &mut self,
        symbol: SymbolId,
        listing: &Listing,
        finish: Finish<'m, 'a, T>,
    ) -> Result<Compiled<T>> {
        self.layout.run_on_listing(listing, &mut self.machine, self.target.description, &self.target.layout)?;
        self.machine.features = self.context.features;
        let notes = Notes::default();
        Ok(Compiled { symbol, body: finish(self, symbol, &notes), notes })
    }

    fn run_phases(&mut self, job: &Job<'m, 'a>) -> Result<()> {
        let (target, subtarget) = (self.target, job.subtarget);
        let optimize = self.options.optimize && job.function.may_be_optimized();
        self.dumps = 0;

        self.reader.read(job.function, subtarget, &target.variadics, optimize)?;
        let frame = self.reader.dag.frame;
        target.format.protection.bits(Protection {
            marks_branch_targets: frame.marks_branch_targets,
            signs_return_addresses: frame.signs_saved_return_address || frame.signs_any_return_address,
            suits_shadow_stack: false,
        })?;
        self.statistics.nodes += self.reader.dag.node_bound() as u64;
        self.end_dag_phase(job, Phase::Read, "built")?;
        if optimize {
            self.combiner.run(&mut self.reader.dag, self.context.module, &subtarget.legality, false);
            self.end_dag_phase(job, Phase::Combine, "combined")?;
        }
        let has_changed =
            crate::legalize::legalize(&mut self.reader.dag, subtarget, self.context.module, target.custom)?;
        self.end_dag_phase(job, Phase::Legalize, "legalized")?;
        if optimize {
            if has_changed {
                self.combiner.run(&mut self.reader.dag, self.context.module, &subtarget.legality, true);
            }
            self.end_dag_phase(job, Phase::Combine, "recombined")?;
            select::schedule(&mut self.reader.dag);
            self.end_dag_phase(job, Phase::Schedule, "scheduled")?;
        }

        select::select(
            &self.reader.dag,
            self.context.module,
            subtarget,
            target.select,
            optimize,
            &mut self.selector,
            &mut self.machine,
        )?;
        self.machine.adopt_statements(self.reader.statements(), target.description)?;
        self.statistics.lap(Phase::Select);
        self.dump(job, "selected", true)?;
        let allocation = self.allocator.allocate(&mut self.machine, target.description, optimize);
        if self.options.verify {
            self.statistics.lap(Phase::Allocate);
            regalloc::check(&self.machine, target.description, allocation)?;
            self.statistics.lap(Phase::Inspect);
        }
        let used = self.allocator.rewrite(&mut self.machine, target.description);
        self.statistics.lap(Phase::Allocate);
        self.dump(job, "allocated", true)?;

        (target.improve)(&mut self.machine);
        self.layout.run(&mut self.machine, target.description, &target.layout, used, optimize)?;
        self.statistics.lap(Phase::Layout);
        Ok(())
    }

    fn end_dag_phase(&mut self, job: &Job<'m, 'a>, phase: Phase, stage: &'static str) -> Result<()> {
        self.statistics.lap(phase);
        self.dump(job, stage, false)?;
        if self.options.verify {
            self.reader.dag.verify().map_err(|error| Error::new(format!("once {stage}: {error}")))?;
            self.statistics.lap(Phase::Inspect);
        }
        Ok(())
    }

    fn dump(&mut self, job: &Job<'m, 'a>, stage: &'static str, is_machine: bool) -> Result<()> {
        let (function, context) = (job.function.symbol, self.context);
        let is_wanted = |only: &String| only.as_bytes() == &*context.module.symbols[function].name;
        let Some(dumps) = self.options.dumps.as_ref().filter(|dumps| dumps.only.as_ref().is_none_or(is_wanted)) else {
            return Ok(());
        };
        self.dumps += 1;
        let subject = if is_machine { Subject::Machine(&self.machine) } else { Subject::Dag(&self.reader.dag) };
        (dumps.receiver)(&Dump {
            context,
            subtarget: job.subtarget,
            function,
            number: job.number,
            step: self.dumps,
            stage,
            subject,
        })
        .map_err(|cause| Error::new(format!("cannot write a dump: {cause}")))?;
        self.statistics.lap(Phase::Inspect);
        Ok(())
    }

    pub fn encode(&mut self, symbol: SymbolId, _: &Notes) -> FunctionCode {
        let (format, contents) = (&self.target.format, self.context.module.symbols[symbol].contents);
        let pad = match contents {
            None | Some(Contents::Code) => format.pad,
            Some(_) => |bytes: &mut Vec<u8>, count: usize| bytes.resize(bytes.len() + count, 0),
        };
        self.emitter.encode(&self.layout.code, &self.machine, self.machine.features, format, pad)
    }

    pub fn print(&mut self, symbol: SymbolId, notes: &Notes) -> FunctionText {
        emit::function_text(self.context, symbol, &self.layout.code, &self.machine, notes)
    }

    pub fn into_statistics(mut self) -> Statistics {
        self.statistics.rules.extend(self.combiner.rule_counts().filter(|(_, count)| *count > 0));
        self.statistics
    }
}
