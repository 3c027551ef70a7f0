//! The command line. Options take one dash or two, and a value after `=` or as the next argument.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use seldag::{FileType, Options, RelocationModel};

const USAGE: &str = "usage: seldag [-O0..-O3] [options] IN|- [-o OUT|-]
       seldag run [options] [--load=LIB]... IN|- [ARGS]
       seldag cc|c++ [clang's options] FILES

Compiles LLVM IR, as text or bitcode. -O1, -O2 (the default) and -O3 are the same.";

pub struct Request {
    pub input: PathBuf,
    /// None when there is nothing to write.
    pub output: Option<PathBuf>,
    pub options: Options<'static>,
    pub dot: Option<PathBuf>,
    pub html: Option<PathBuf>,
    pub only: Option<String>,
    pub time_passes: bool,
    pub statistics: Option<PathBuf>,
}

/// What `seldag run` is asked.
pub struct Run {
    pub input: PathBuf,
    pub arguments: Vec<OsString>,
    pub options: Options<'static>,
    pub libraries: Vec<String>,
    pub perf_map: bool,
}

pub enum Command {
    Print(String),
    Compile(Box<Request>),
    Run(Box<Run>),
}

fn table(is_run: bool) -> getopts::Options {
    let mut table = getopts::Options::new();
    table.long_only(true);
    table.optmulti("O", "", "the level of optimisation", "0..3");
    table.optmulti("", "mcpu", "the CPU, for functions that name none; `native` is this machine's", "CPU");
    table.optmulti("", "mattr", "features to add or remove", "+a,-b");
    table.optmulti("", "thread-model", "posix by default; single makes atomic operations plain", "posix|single");
    table.optmulti("", "threads", "how many functions to compile at once; all cores by default", "N");
    table.optflagmulti("", "verify", "check the DAG after each phase, and the register allocation");
    table.optmulti("", "combine-limit", "stop combining after so many rewrites, and name the last", "N");
    table.optmulti("", "disable-rule", "keep these combines from firing", "NAME,...");
    table.optflagmulti("h", "help", "print this help");
    table.optflagmulti("", "version", "print the version");
    if is_run {
        table.parsing_style(getopts::ParsingStyle::StopAtFirstFree);
        table.optmulti("", "load", "a shared library to look for symbols in", "LIB");
        table.optflagmulti("", "perf-map", "list the functions in /tmp/perf-PID.map");
        return table;
    }
    table.optmulti("o", "", "the output; IN with .s or .o by default, or standard output for standard input", "OUT");
    table.optmulti("", "mtriple", "the target; the module's by default, else the host", "TRIPLE");
    table.optmulti("", "target-abi", "the ABI", "ABI");
    table.optmulti("", "relocation-model", "static by default", "pic|static");
    table.optmulti("", "filetype", "asm by default", "asm|obj|null");
    table.optflagmulti("", "function-sections", "give each function a section of its own");
    table.optflagmulti("", "data-sections", "give each variable a section of its own");
    table.optmulti("", "dot", "write a Graphviz file for each function and phase", "DIR");
    table.optmulti(
        "",
        "html",
        "write a page that shows a function after each phase; for several, an index to their pages",
        "FILE",
    );
    table.optmulti("", "only", "restrict --dot and --html to one function", "FUNCTION");
    table.optflagmulti("", "disable-verify", "accepted as llc's; input is always checked");
    table.optflagmulti("", "time-passes", "print the time of each phase");
    table.optmulti("", "stats-json", "write times, node count and rule counts", "FILE");
    table
}

/// The last of an option's values, looked up among `choices`.
fn choice<T: Copy>(matches: &getopts::Matches, option: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
    let Some(value) = matches.opt_strs(option).pop() else { return Ok(None) };
    let known = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    choices
        .iter()
        .find(|(name, _)| *name == value)
        .map(|(_, chosen)| Some(*chosen))
        .ok_or_else(|| format!("-{option} is one of {}, not `{value}`", known()))
}

fn default_output(input: &Path, extension: &str) -> PathBuf {
    match input.extension().and_then(|known| known.to_str()) {
        _ if input == Path::new("-") => input.to_owned(),
        Some("ll" | "bc") => input.with_extension(extension),
        _ => input.with_added_extension(extension),
    }
}

fn last(matches: &getopts::Matches, option: &str) -> Option<String> {
    matches.opt_strs(option).pop().filter(|value| !value.is_empty())
}

/// The options that compiling and running share.
fn shared_options(matches: &getopts::Matches) -> Result<Options<'static>, String> {
    Ok(Options {
        optimize: choice(matches, "O", &[("0", false), ("1", true), ("2", true), ("3", true)])?.unwrap_or(true),
        cpu: last(matches, "mcpu"),
        features: matches.opt_strs("mattr").join(","),
        single_threaded: choice(matches, "thread-model", &[("posix", false), ("single", true)])?.unwrap_or(false),
        threads: last(matches, "threads")
            .map(|count| count.parse().map_err(|_| format!("--threads is a number from 1 up, not `{count}`")))
            .transpose()?,
        verify: matches.opt_present("verify"),
        combine_limit: last(matches, "combine-limit")
            .map(|count| count.parse().map_err(|_| format!("--combine-limit is a number, not `{count}`")))
            .transpose()?,
        disabled_rules: matches
            .opt_strs("disable-rule")
            .iter()
            .flat_map(|list| list.split(','))
            .map(str::to_owned)
            .collect(),
        ..Options::default()
    })
}

fn request(matches: &getopts::Matches) -> Result<Request, String> {
    let input = match matches.free.as_slice() {
        [] => PathBuf::from("-"),
        [input] => PathBuf::from(input),
        [_, second, ..] => return Err(format!("there is one input, and `{second}` would be a second")),
    };
    let models = [("pic", RelocationModel::Pic), ("static", RelocationModel::Static)];
    let file_types = [("asm", FileType::Assembly), ("obj", FileType::Object), ("null", FileType::Null)];
    let options = Options {
        triple: last(matches, "mtriple"),
        abi: last(matches, "target-abi"),
        relocation_model: choice(matches, "relocation-model", &models)?.unwrap_or_default(),
        file_type: choice(matches, "filetype", &file_types)?.unwrap_or_default(),
        function_sections: matches.opt_present("function-sections"),
        data_sections: matches.opt_present("data-sections"),
        ..shared_options(matches)?
    };
    let extension = match options.file_type {
        FileType::Assembly => Some("s"),
        FileType::Object => Some("o"),
        _ => None,
    };
    let path = |option: &str| last(matches, option).map(PathBuf::from);
    Ok(Request {
        output: extension.map(|extension| path("o").unwrap_or_else(|| default_output(&input, extension))),
        input,
        options,
        dot: path("dot"),
        html: path("html"),
        only: last(matches, "only"),
        time_passes: matches.opt_present("time-passes"),
        statistics: path("stats-json"),
    })
}

/// The free arguments are the last of `given`, where they are still as the user wrote them.
fn run(matches: &getopts::Matches, given: &[OsString]) -> Result<Run, String> {
    let Some((input, arguments)) = given[given.len() - matches.free.len()..].split_first() else {
        return Err("`seldag run` needs a file; see --help".into());
    };
    let mut options = shared_options(matches)?;
    options.cpu.get_or_insert("native".into());
    let (libraries, perf_map) = (matches.opt_strs("load"), matches.opt_present("perf-map"));
    Ok(Run { input: input.into(), arguments: arguments.to_vec(), options, libraries, perf_map })
}

pub fn parse(given: &[OsString]) -> Result<Command, String> {
    let is_run = given.first().is_some_and(|first| first == "run");
    let given = &given[is_run.into()..];
    // `-O2` is the one spelling that joins a name and a value. A program's own arguments need not be text.
    let separated =
        given.iter().map(|argument| match argument.to_str().map(|text| text.trim_start_matches('-').as_bytes()) {
            Some(&[b'O', level]) if argument.as_encoded_bytes()[0] == b'-' => {
                format!("-O={}", char::from(level)).into()
            }
            None if is_run => argument.to_string_lossy().into_owned().into(),
            _ => argument.clone(),
        });
    let table = table(is_run);
    let matches = table.parse(separated).map_err(|cause| format!("{cause}; see --help"))?;
    Ok(match () {
        () if matches.opt_present("help") => Command::Print(table.usage(USAGE)),
        () if matches.opt_present("version") => Command::Print(format!("seldag {}\n", env!("CARGO_PKG_VERSION"))),
        () if is_run => Command::Run(Box::new(run(&matches, given)?)),
        () => Command::Compile(Box::new(request(&matches)?)),
    })
}
