//! The command line. Options take one dash or two, and a value after `=` or as the next argument.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use seldag::{FileType, Options, RelocationModel};

const USAGE: &str = "usage: seldag [-O0..-O3] [options] IN|- [-o OUT|-]
       seldag cc|c++ [clang's options] FILES

Compiles LLVM IR, as text or bitcode. -O1, -O2 (the default) and -O3 are the same.";

pub struct Request {
    pub input: PathBuf,
    /// None when there is nothing to write.
    pub output: Option<PathBuf>,
    pub options: Options<'static>,
    pub dot: Option<PathBuf>,
    pub only: Option<String>,
    pub time_passes: bool,
    pub statistics: Option<PathBuf>,
}

pub enum Command {
    Print(String),
    Compile(Box<Request>),
}

fn table() -> getopts::Options {
    let mut table = getopts::Options::new();
    table.long_only(true);
    table.optmulti("o", "", "the output; IN with .s or .o by default, or standard output for standard input", "OUT");
    table.optmulti("O", "", "the level of optimisation", "0..3");
    table.optmulti("", "mtriple", "the target; the module's by default, else the host", "TRIPLE");
    table.optmulti("", "mcpu", "the CPU, for functions that name none", "CPU");
    table.optmulti("", "mattr", "features to add or remove", "+a,-b");
    table.optmulti("", "target-abi", "the ABI", "ABI");
    table.optmulti("", "relocation-model", "static by default", "pic|static");
    table.optmulti("", "filetype", "asm by default", "asm|obj|null");
    table.optmulti("", "thread-model", "posix by default; single makes atomic operations plain", "posix|single");
    table.optflagmulti("", "function-sections", "give each function a section of its own");
    table.optflagmulti("", "data-sections", "give each variable a section of its own");
    table.optmulti("", "threads", "how many functions to compile at once; all cores by default", "N");
    table.optmulti("", "dot", "write a Graphviz file for each function and phase", "DIR");
    table.optmulti("", "only", "restrict --dot to one function", "FUNCTION");
    table.optflagmulti("", "verify", "check the DAG after each phase, and the register allocation");
    table.optmulti("", "combine-limit", "stop combining after so many rewrites, and name the last", "N");
    table.optmulti("", "disable-rule", "keep these combines from firing", "NAME,...");
    table.optflagmulti("", "disable-verify", "accepted as llc's; input is always checked");
    table.optflagmulti("", "time-passes", "print the time of each phase");
    table.optmulti("", "stats-json", "write times, node count and rule counts", "FILE");
    table.optflagmulti("h", "help", "print this help");
    table.optflagmulti("", "version", "print the version");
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

pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Command, String> {
    // `-O2` is the one spelling that joins a name and a value.
    let separated =
        arguments.map(|argument| match argument.to_str().map(|text| text.trim_start_matches('-').as_bytes()) {
            Some(&[b'O', level]) if argument.as_encoded_bytes()[0] == b'-' => {
                format!("-O={}", char::from(level)).into()
            }
            _ => argument,
        });
    let table = table();
    let matches = table.parse(separated).map_err(|cause| format!("{cause}; see --help"))?;
    if matches.opt_present("help") {
        return Ok(Command::Print(table.usage(USAGE)));
    }
    if matches.opt_present("version") {
        return Ok(Command::Print(format!("seldag {}\n", env!("CARGO_PKG_VERSION"))));
    }
    let last = |option: &str| matches.opt_strs(option).pop().filter(|value| !value.is_empty());
    let input = match matches.free.as_slice() {
        [] => PathBuf::from("-"),
        [input] => PathBuf::from(input),
        [_, second, ..] => return Err(format!("there is one input, and `{second}` would be a second")),
    };
    let options = Options {
        optimize: choice(&matches, "O", &[("0", false), ("1", true), ("2", true), ("3", true)])?.unwrap_or(true),
        triple: last("mtriple"),
        cpu: last("mcpu"),
        features: matches.opt_strs("mattr").join(","),
        abi: last("target-abi"),
        relocation_model: choice(
            &matches,
            "relocation-model",
            &[("pic", RelocationModel::Pic), ("static", RelocationModel::Static)],
        )?
        .unwrap_or_default(),
        file_type: choice(
            &matches,
            "filetype",
            &[("asm", FileType::Assembly), ("obj", FileType::Object), ("null", FileType::Null)],
        )?
        .unwrap_or_default(),
        function_sections: matches.opt_present("function-sections"),
        data_sections: matches.opt_present("data-sections"),
        single_threaded: choice(&matches, "thread-model", &[("posix", false), ("single", true)])?.unwrap_or(false),
        threads: last("threads")
            .map(|count| count.parse().map_err(|_| format!("--threads is a number from 1 up, not `{count}`")))
            .transpose()?,
        verify: matches.opt_present("verify"),
        combine_limit: last("combine-limit")
            .map(|count| count.parse().map_err(|_| format!("--combine-limit is a number, not `{count}`")))
            .transpose()?,
        disabled_rules: matches
            .opt_strs("disable-rule")
            .iter()
            .flat_map(|list| list.split(','))
            .map(str::to_owned)
            .collect(),
        dumps: None,
    };
    let extension = match options.file_type {
        FileType::Assembly => Some("s"),
        FileType::Object => Some("o"),
        FileType::Null => None,
    };
    let output = extension.map(|extension| last("o").map_or_else(|| default_output(&input, extension), PathBuf::from));
    let (dot, statistics) = (last("dot").map(PathBuf::from), last("stats-json").map(PathBuf::from));
    Ok(Command::Compile(Box::new(Request {
        input,
        output,
        options,
        dot,
        only: last("only"),
        time_passes: matches.opt_present("time-passes"),
        statistics,
    })))
}
