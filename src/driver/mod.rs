//! Compiles a module: reads it, hands its functions to threads, and joins what they make.
//!
//! A function's output depends on nothing but its own text and the module's declarations, and outputs
//! are joined in source order, so the bytes are the same on any number of threads.

mod options;
mod pipeline;
mod statistics;

use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashMap;

pub use options::{Dumps, FileType, Options};
pub use statistics::{Phase, Statistics};

use crate::bitcode;
use crate::combine::DAGCombiner;
use crate::emit::{self, Compiled, Context};
use crate::error::{Error, Result, bail};
use crate::isa::{Features, Subtarget};
use crate::machine::Listing;
use crate::module::SymbolId;
use crate::reader::{self, Function, ModuleText};
use crate::target::Target;
use pipeline::{Finish, Job, Pipeline};

/// Less text than this is compiled sooner than a thread is started.
const TEXT_PER_THREAD: usize = 1 << 15;

/// A compiled module.
pub struct Output {
    /// The object file or the assembly text.
    pub bytes: Vec<u8>,
    pub statistics: Statistics,
}

/// Compiles LLVM IR, as text or as bitcode. `name` is what errors call the input.
pub fn compile(name: &str, input: &[u8], options: &Options<'_>) -> Result<Output> {
    let statistics = Statistics::start();
    let decoded = bitcode::is_bitcode(input).then(|| bitcode::decode(input)).transpose();
    let decoded = decoded.map_err(|error| reader::locate(error, name, input, false))?;
    let text = decoded.as_deref().unwrap_or(input);
    compile_text(text, options, statistics).map_err(|error| reader::locate(error, name, text, decoded.is_none()))
}

/// The subtarget of each choice of CPU and features, made once.
struct Subtargets<'a> {
    target: &'static Target,
    options: &'a Options<'a>,
    list: Vec<Subtarget>,
    by_attributes: HashMap<[Option<&'a [u8]>; 2], usize>,
}

impl<'a> Subtargets<'a> {
    fn make(target: &Target, options: &Options<'_>, [cpu, features]: [Option<&[u8]>; 2]) -> Result<Subtarget> {
        let (cpu, features) = (cpu.map(String::from_utf8_lossy), String::from_utf8_lossy(features.unwrap_or_default()));
        let features = target
            .description
            .resolve_features(cpu.as_deref().or(options.cpu.as_deref()), &format!("{features},{}", options.features))?;
        Ok(Subtarget {
            is_single_threaded: options.single_threaded,
            ..Subtarget::new(target.description, features, options.relocation_model)
        })
    }

    /// As in llc, a function's CPU overrides the option, and the option's features override the function's.
    fn index_for(&mut self, function: &'a Function<'a>) -> Result<usize> {
        let key = [function.cpu(), function.features()];
        if let Some(&index) = self.by_attributes.get(&key) {
            return Ok(index);
        }
        self.list.push(Self::make(self.target, self.options, key)?);
        self.by_attributes.insert(key, self.list.len() - 1);
        Ok(self.list.len() - 1)
    }
}

fn compile_text(text: &[u8], options: &Options<'_>, mut statistics: Statistics) -> Result<Output> {
    options.disabled_rules.iter().try_for_each(|name| DAGCombiner::default().disable(name))?;
    let mut module = ModuleText::scan(text)?;
    let target = Target::for_triple(options.triple.as_deref().or(module.triple.as_deref()))?;
    options.abi.iter().try_for_each(|abi| target.check_abi(abi))?;
    module.abi.iter().try_for_each(|(abi, offset)| target.check_abi(abi).map_err(|error| error.at(*offset)))?;
    module.data_layout.iter().try_for_each(|(layout, offset)| {
        target.description.check_data_layout(layout).map_err(|error| error.at(*offset))
    })?;
    target.format.protection.bits(module.module.protection)?;
    let default = Subtargets::make(target, options, [None; 2])?;
    module.read_variables(&default)?;
    let fragments = module.read_assembly(target.dialect)?;
    let name = |function: &Function<'_>| &*module.module.symbols[function.symbol].name;
    let defined = || module.functions.iter().filter(|function| function.body.is_some());
    if let Some(only) = options
        .dumps
        .as_ref()
        .and_then(|dumps| dumps.only.as_deref())
        .filter(|only| !defined().any(|function| name(function) == only.as_bytes()))
    {
        bail!("no function named `{only}` is defined");
    }
    let mut subtargets = Subtargets { target, options, list: Vec::new(), by_attributes: HashMap::new() };
    let indices = defined()
        .map(|function| {
            subtargets.index_for(function).map_err(|error| error.at(function.offset()).in_function(name(function)))
        })
        .collect::<Result<Vec<_>>>()?;
    let jobs: Vec<Job> = defined()
        .zip(indices)
        .enumerate()
        .map(|(number, (function, index))| Job { number, function, subtarget: &subtargets.list[index] })
        .collect();
    let context = Context {
        module: &module.module,
        description: target.description,
        format: &target.format,
        relocation_model: options.relocation_model,
        features: subtargets
            .list
            .iter()
            .map(|each| each.features)
            .reduce(|a, b| Features(a.0 | b.0))
            .unwrap_or(default.features),
        function_sections: options.function_sections,
        data_sections: options.data_sections,
    };
    statistics.lap(Phase::Read);

    let new_pipeline = || Pipeline::new(&module, target, context, options);
    let bytes = if options.file_type == FileType::Assembly {
        let functions = run_jobs(&fragments, &jobs, options, &mut statistics, new_pipeline, Pipeline::print)?;
        emit::write_assembly(context, &functions)?
    } else {
        let functions = run_jobs(&fragments, &jobs, options, &mut statistics, new_pipeline, Pipeline::encode)?;
        if options.file_type == FileType::Object { emit::write_object(context, &functions)? } else { Vec::new() }
    };
    statistics.lap(Phase::Write);
    Ok(Output { bytes, statistics })
}

/// The module's own assembly and each function's output in order, or the error of the first that fails.
fn run_jobs<'m, 'a: 'm, T: Send>(
    fragments: &[(SymbolId, Listing)],
    jobs: &[Job<'m, 'a>],
    options: &Options<'_>,
    statistics: &mut Statistics,
    new_pipeline: impl Fn() -> Pipeline<'m, 'a> + Sync,
    finish: Finish<'m, 'a, T>,
) -> Result<Vec<Compiled<T>>> {
    let size = |job: &Job<'_, '_>| job.function.body.as_ref().map_or(0, ExactSizeIterator::len);
    let useful = (jobs.iter().map(size).sum::<usize>() / TEXT_PER_THREAD).clamp(1, jobs.len().max(1));
    let threads = if useful == 1 || options.combine_limit.is_some() {
        1
    } else {
        options.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(useful)
    };
    let mut queue: Vec<&Job> = jobs.iter().collect();
    if threads > 1 {
        // A large function that came last would leave the other threads idle.
        queue.sort_by_key(|job| std::cmp::Reverse(size(job)));
    }
    let (next, first_failure) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
    let work = || {
        let (mut pipeline, mut results) = (new_pipeline(), Vec::new());
        while let Some(job) = queue.get(next.fetch_add(1, Ordering::Relaxed)) {
            if job.number < first_failure.load(Ordering::Relaxed) {
                let result = pipeline.compile(job, finish);
                first_failure.fetch_min(if result.is_err() { job.number } else { usize::MAX }, Ordering::Relaxed);
                results.push((job.number, result));
            }
        }
        (results, pipeline.into_statistics())
    };
    let shares = match threads {
        1 => vec![work()],
        _ => rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|cause| Error::new(format!("cannot start threads: {cause}")))?
            .broadcast(|_| work()),
    };
    let mut results = Vec::with_capacity(jobs.len());
    for (own, share) in shares {
        results.extend(own);
        statistics.add(&share);
    }
    results.sort_unstable_by_key(|(number, _)| *number);
    let mut all = Vec::with_capacity(jobs.len());
    for (symbol, listing) in fragments {
        all.push(new_pipeline().compile_fragment(*symbol, listing, finish)?);
    }
    results.into_iter().try_for_each(|(_, result)| result.map(|own| all.extend(own))).map(|()| all)
}
