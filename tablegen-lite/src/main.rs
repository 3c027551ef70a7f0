//! The `tablegen-lite` program: checks a description, proves its rules, or prints its legality table.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use tablegen_lite::Description;
use tablegen_lite::prove::Settings;

const USAGE: &str = "usage: tablegen-lite check FILE
       tablegen-lite verify FILE [--quick] [--only=RULE]
       tablegen-lite legality FILE [-mcpu=CPU] [-mattr=+a,-b]";

fn run() -> Result<String, Box<dyn std::error::Error>> {
    let mut options = getopts::Options::new();
    options.long_only(true);
    options.optopt("", "mcpu", "the CPU whose features to start from", "CPU");
    options.optmulti("", "mattr", "features to add or remove", "+a,-b");
    options.optflag("", "quick", "prove rules at the widths of registers and a few others, not at all");
    options.optopt("", "only", "prove the rules whose name or place holds this", "RULE");
    options.optopt("I", "", "where else to look for included files, such as seldag's `targets`", "DIR");
    options.optflag("h", "help", "print this help");
    let matches = options.parse(std::env::args_os().skip(1))?;
    if matches.opt_present("help") {
        return Ok(options.usage(USAGE));
    }
    let library = matches.opt_str("I");
    let load = |file: &str| Description::load_with(Path::new(file), library.as_deref().map(Path::new));
    match matches.free.as_slice() {
        [command, file] if command == "check" => {
            load(file)?;
            Ok(format!("{file}: ok\n"))
        }
        [command, file] if command == "verify" => {
            let settings = Settings { is_quick: matches.opt_present("quick"), only: matches.opt_str("only") };
            let report = load(file)?.verify(&settings)?;
            if report.wrong().next().is_some() { Err(report.to_string().into()) } else { Ok(report.to_string()) }
        }
        [command, file] if command == "legality" => {
            let lists = matches.opt_strs("mattr");
            let changes: Vec<&str> = lists.iter().flat_map(|list| list.split_terminator(',')).collect();
            Ok(load(file)?.legality_table(matches.opt_str("mcpu").as_deref(), &changes)?)
        }
        _ => Err(USAGE.into()),
    }
}

fn main() -> ExitCode {
    match run().and_then(|text| Ok(std::io::stdout().write_all(text.as_bytes())?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
