//! A function between its DAG and its bytes, which the user takes through the phases.

use super::Context;
use super::function::Frame;
use super::selected::Selected;
use crate::dag::SelectionDAG;
use crate::driver::{FileType, Job, Pipeline};
use crate::dump::{Dump, InputLine, Stage};
use crate::emit::{Compiled, FunctionCode, FunctionText};
use crate::error::{Error, Result, bail};

/// A function from [`Module::build`](crate::Module::build), at some [`Stage`]. Unless it is [finished](Self::finish), it stays
/// undefined.
pub struct StagedFunction<'a> {
    job: Job<'a>,
    pipeline: &'a mut Pipeline,
    frame: &'a mut Frame,
    code: &'a mut Vec<Compiled<FunctionCode>>,
    text: &'a mut Vec<Compiled<FunctionText>>,
    awaits_definition: Option<&'a mut bool>,
    /// The user has had the DAG to change.
    needs_check: bool,
    /// A phase that fails leaves the function half done.
    failure: Option<Error>,
}

impl<'a> StagedFunction<'a> {
    pub(super) fn start(context: &'a mut Context, depth: usize) -> Result<Self> {
        let Context { target, subtarget, options, pipeline, frames, module, declarations, code, text, .. } = context;
        let frame = &mut frames[depth];
        let (context, symbol) = (options.output_context(target, module, subtarget.features), frame.symbol);
        let job = Job {
            target,
            subtarget,
            context,
            options,
            symbol,
            number: code.len() + text.len(),
            optimize: options.optimize,
        };
        let awaits_definition = declarations.get_mut(&symbol).map(|declaration| &mut declaration.awaits_definition);
        let mut this = Self { job, pipeline, frame, code, text, awaits_definition, needs_check: false, failure: None };
        this.attempt(|this| this.pipeline.start(&this.job, &mut this.frame.dag)).map(|()| this)
    }

    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let checked = if std::mem::take(&mut self.needs_check) { self.frame.dag.verify() } else { Ok(()) };
        let result = checked.and_then(|()| step(self)).map_err(|error| error.in_function(self.job.name()));
        result.inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// How far it has come.
    pub fn stage(&self) -> Stage {
        self.pipeline.stage
    }

    /// Runs the phases up to `stage` that have not run yet.
    pub fn run_to(&mut self, stage: Stage) -> Result<&mut Self> {
        self.attempt(|this| this.pipeline.run_to(stage, &this.job, &mut this.frame.dag))?;
        Ok(self)
    }

    /// Its DAG. From selection on, that no longer changes.
    pub fn dag(&self) -> &SelectionDAG {
        &self.frame.dag
    }

    /// Its DAG, to change before it is legalized. The verifier checks it before the next phase.
    pub fn dag_mut(&mut self) -> Result<&mut SelectionDAG> {
        if self.stage() >= Stage::Legalized {
            bail!("a DAG cannot be changed once it is legalized");
        }
        self.needs_check = true;
        Ok(&mut self.frame.dag)
    }

    /// A view of it as it is now, which gives text or a Graphviz graph.
    pub fn dump(&self) -> Dump<'_> {
        self.pipeline.dump(&self.job, &self.frame.dag)
    }

    /// Runs it to [`Stage::Selected`], and gives its instructions.
    pub fn select(&mut self) -> Result<Selected> {
        if self.stage() > Stage::Selected {
            bail!("`select` comes after registers have been allocated");
        }
        self.run_to(Stage::Selected)?;
        Ok(Selected::new(&self.dump(), &self.pipeline.machine))
    }

    /// Runs the remaining phases, and tells their story as a web page that needs no other file. `source` is the text
    /// whose lines were given to [`locate`](crate::FunctionBuilder::locate), or is empty.
    pub fn explain(mut self, source: &str) -> Result<String> {
        if self.stage() >= Stage::Selected {
            bail!("`explain` comes after instructions have been selected");
        }
        let dag = &self.frame.dag;
        let mut lines: Vec<InputLine> =
            source.lines().map(|text| InputLine { pieces: vec![(text.into(), None)], nodes: Vec::new() }).collect();
        for node in dag.blocks().iter().flat_map(|&block| dag.nodes_of(block)) {
            let index = dag.location_of(node).line.wrapping_sub(1) as usize;
            lines.get_mut(index).into_iter().for_each(|line| line.nodes.push(node));
        }
        let is_used = |line: &InputLine| !line.nodes.is_empty();
        let shown = lines
            .iter()
            .position(is_used)
            .zip(lines.iter().rposition(is_used))
            .map_or(0..0, |(first, last)| first..last + 1);
        self.attempt(|this| this.pipeline.explain(&this.job, &mut this.frame.dag, &lines[shown]))
    }

    /// Runs the remaining phases, and adds the function to its module.
    pub fn finish(mut self) -> Result<()> {
        self.attempt(|Self { job, pipeline, frame, code, text, .. }| {
            let (dag, subprogram) = (&mut frame.dag, frame.subprogram.take());
            match job.options.file_type {
                FileType::Assembly => text.extend(pipeline.complete(job, dag, subprogram, Pipeline::print)?),
                _ => code.extend(pipeline.complete(job, dag, subprogram, Pipeline::encode)?),
            }
            Ok(())
        })?;
        self.awaits_definition.into_iter().for_each(|awaits| *awaits = false);
        Ok(())
    }
}
