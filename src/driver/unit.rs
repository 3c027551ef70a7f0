//! Compiles a module of LLVM IR: reads it, hands its functions to threads, and joins what they make.
//!
//! A function's output depends on nothing but its own text and the module's declarations, and outputs
//! are joined in source order, so the bytes are the same on any number of threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashMap;

use super::pipeline::Finish;
use super::{FileType, Job, Options, Phase, Pipeline, Statistics};
use crate::bitcode;
use crate::emit::{self, Compiled, Context};
use crate::error::{Error, Result, bail};
use crate::isa::{Features, Subtarget};
use crate::machine::Listing;
use crate::module::SymbolId;
use crate::reader::{self, BodyReader, Function, ModuleText};
use crate::target::Target;

/// Less text than this is compiled sooner than a thread is started.
const TEXT_PER_THREAD: usize = 1 << 15;

/// A compiled module.
pub struct Output {
    /// The object file or the assembly text.
    pub bytes: Vec<u8>,
    /// Where the time went, and which combines fired.
    pub statistics: Statistics,
}

/// Compiles LLVM IR, as text or as bitcode. `name` is what errors call the input.
///
/// ```
/// let text = b"define i32 @twice(i32 %x) {\n  %y = mul i32 %x, 2\n  ret i32 %y\n}";
/// let options = seldag::Options { triple: Some("x86_64-linux-gnu".into()), ..Default::default() };
/// let output = seldag::compile("twice.ll", text, &options)?;
/// assert!(String::from_utf8_lossy(&output.bytes).contains("leal (%rdi,%rdi,1), %eax"));
/// # Ok::<(), seldag::Error>(())
/// ```
pub fn compile(name: &str, input: &[u8], options: &Options<'_>) -> Result<Output> {
    Unit::read(name, input, options, |mut unit| {
        let bytes = match options.file_type {
            FileType::Assembly => emit::write_assembly(unit.context, &unit.compile_all(Pipeline::print)?)?,
            FileType::Object => emit::write_object(unit.context, &unit.compile_all(Pipeline::encode)?)?,
            FileType::Null => unit.compile_all(Pipeline::encode).map(|_| Vec::new())?,
            FileType::Memory => bail!("code in memory comes from `Jit::load_ir`"),
        };
        unit.statistics.lap(Phase::Write);
        Ok(Output { bytes, statistics: unit.statistics })
    })
}

/// A module that has been read as far as its functions' bodies.
pub struct Unit<'m, 'a> {
    pub target: &'static Target,
    pub context: Context<'m>,
    pub(super) module: &'m ModuleText<'a>,
    pub(super) jobs: Vec<(Job<'m>, &'m Function<'a>)>,
    options: &'m Options<'m>,
    fragments: Vec<(SymbolId, Listing)>,
    statistics: Statistics,
}

/// The subtarget of each choice of CPU and features, and which of them each function has.
fn subtargets<'a>(
    target: &Target,
    options: &Options<'_>,
    module: &ModuleText<'a>,
) -> Result<(Vec<Subtarget>, Vec<usize>)> {
    let (mut list, mut known, mut indices) = (Vec::new(), HashMap::new(), Vec::new());
    for function in module.functions.iter().filter(|function| function.body.is_some()) {
        let key @ [cpu, features] = [function.cpu(), function.features()];
        indices.push(*known.entry(key).or_insert(list.len()));
        if known.len() > list.len() {
            let (cpu, features) =
                (cpu.map(String::from_utf8_lossy), String::from_utf8_lossy(features.unwrap_or_default()));
            let name = &module.module.symbols[function.symbol].name;
            list.push(
                options
                    .subtarget(target, cpu.as_deref(), &features)
                    .map_err(|error| error.at(function.offset()).in_function(name))?,
            );
        }
    }
    Ok((list, indices))
}

fn target_of(module: &ModuleText<'_>, options: &Options<'_>) -> Result<&'static Target> {
    let target = Target::for_triple(options.triple.as_deref().or(module.triple.as_deref()))?;
    options.abi.iter().try_for_each(|abi| target.check_abi(abi))?;
    module.abi.iter().try_for_each(|(abi, offset)| target.check_abi(abi).map_err(|error| error.at(*offset)))?;
    module.data_layout.iter().try_for_each(|(layout, offset)| {
        target.description.check_data_layout(layout).map_err(|error| error.at(*offset))
    })?;
    target.format.protection.bits(module.module.protection).map(|_| target)
}

impl<'m, 'a> Unit<'m, 'a> {
    /// Hands the module to `then`, and gives any error its place in the input.
    pub fn read<T>(
        name: &str,
        input: &[u8],
        options: &Options<'_>,
        then: impl FnOnce(Unit<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let statistics = Statistics::start();
        let decoded = bitcode::is_bitcode(input).then(|| bitcode::decode(input)).transpose();
        let decoded = decoded.map_err(|error| reader::locate(error, name, input, false))?;
        let text = decoded.as_deref().unwrap_or(input);
        Unit::read_text(text, options, statistics, then)
            .map_err(|error| reader::locate(error, name, text, decoded.is_none()))
    }

    fn read_text<T>(
        text: &[u8],
        options: &Options<'_>,
        mut statistics: Statistics,
        then: impl FnOnce(Unit<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let mut module = ModuleText::scan(text)?;
        let target = target_of(&module, options)?;
        let default = options.subtarget(target, None, "")?;
        module.read_variables(&default)?;
        let fragments = module.read_assembly(target.finishing()?.dialect)?;
        if default.is_for_jit {
            // Nothing overrides what is loaded together, and all else may be at any distance.
            module
                .module
                .symbols
                .values_mut()
                .for_each(|symbol| symbol.is_local = symbol.is_defined || symbol.is_internal());
        }
        let (subtargets, indices) = subtargets(target, options, &module)?;
        let features = subtargets.iter().map(|each| each.features).reduce(|a, b| Features(a.0 | b.0));
        let context = options.output_context(target, &module.module, features.unwrap_or(default.features));
        let defined = module.functions.iter().filter(|function| function.body.is_some());
        let jobs = defined.zip(indices).enumerate().map(|(number, (function, index))| {
            let optimize = options.optimize && function.may_be_optimized();
            (
                Job {
                    target,
                    subtarget: &subtargets[index],
                    context,
                    options,
                    symbol: function.symbol,
                    number,
                    optimize,
                },
                function,
            )
        });
        statistics.lap(Phase::Read);
        let unit = Unit { target, context, module: &module, jobs: jobs.collect(), options, fragments, statistics };
        unit.check_defined(options.dumps.as_ref().and_then(|dumps| dumps.only.as_deref()))?;
        then(unit)
    }

    pub(super) fn check_defined(&self, function: Option<&str>) -> Result<()> {
        match function.filter(|name| !self.jobs.iter().any(|(job, _)| job.name() == name.as_bytes())) {
            Some(name) => bail!("no function named `{name}` is defined"),
            None => Ok(()),
        }
    }

    /// Reads a function, starts it down the pipeline, and leaves the rest to `then`.
    pub(super) fn take_up<T>(
        (job, function): &(Job<'m>, &'m Function<'a>),
        reader: &mut BodyReader<'m, 'a>,
        pipeline: &mut Pipeline,
        then: impl FnOnce(&mut BodyReader<'m, 'a>, &mut Pipeline) -> Result<T>,
    ) -> Result<T> {
        let attempt = || {
            reader.read(function, job.subtarget, &job.target.variadics, job.optimize)?;
            let (dag, statements) = reader.parts();
            std::mem::swap(statements, &mut pipeline.statements);
            pipeline.start(job, dag)?;
            then(reader, pipeline)
        };
        attempt().map_err(|error| error.at(function.offset()).in_function(job.name()))
    }

    /// The module's own assembly and each function's output in order, or the error of the first that fails.
    pub fn compile_all<T: Send>(&mut self, finish: Finish<T>) -> Result<Vec<Compiled<T>>> {
        let (jobs, options, module) = (&self.jobs, self.options, self.module);
        let size = |(_, function): &(Job<'_>, &Function<'_>)| function.body.as_ref().map_or(0, ExactSizeIterator::len);
        let useful = (jobs.iter().map(size).sum::<usize>() / TEXT_PER_THREAD).clamp(1, jobs.len().max(1));
        let threads = if useful == 1 || options.combine_limit.is_some() {
            1
        } else {
            options.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(useful)
        };
        let mut queue: Vec<_> = jobs.iter().collect();
        if threads > 1 {
            // A large function that came last would leave the other threads idle.
            queue.sort_by_key(|job| std::cmp::Reverse(size(job)));
        }
        let (next, first_failure) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
        let work = || {
            let (mut reader, mut pipeline, mut results) =
                (BodyReader::new(module), Pipeline::new(options)?, Vec::new());
            while let Some(task @ (job, _)) = queue.get(next.fetch_add(1, Ordering::Relaxed)) {
                if job.number < first_failure.load(Ordering::Relaxed) {
                    let result = Self::take_up(task, &mut reader, &mut pipeline, |reader, pipeline| {
                        pipeline.complete(job, &mut reader.dag, reader.subprogram.take(), finish)
                    });
                    first_failure.fetch_min(if result.is_err() { job.number } else { usize::MAX }, Ordering::Relaxed);
                    results.push((job.number, result));
                }
            }
            Ok((results, pipeline.into_statistics()))
        };
        let shares: Vec<Result<_>> = match threads {
            1 => vec![work()],
            _ => rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .map_err(|cause| Error::new(format!("cannot start threads: {cause}")))?
                .broadcast(|_| work()),
        };
        let mut results = Vec::with_capacity(jobs.len());
        for share in shares {
            let (own, statistics) = share?;
            results.extend(own);
            self.statistics.add(&statistics);
        }
        results.sort_unstable_by_key(|(number, _)| *number);
        let mut all = Vec::with_capacity(jobs.len());
        for (symbol, listing) in &self.fragments {
            all.push(Pipeline::new(options)?.compile_fragment(self.target, self.context, *symbol, listing, finish)?);
        }
        results.into_iter().try_for_each(|(_, result)| result.map(|own| all.extend(own))).map(|()| all)
    }
}
