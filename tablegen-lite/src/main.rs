//! The `tablegen-lite` program: checks a description, or prints its legality table.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use tablegen_lite::Description;

const USAGE: &str = "usage: tablegen-lite check FILE
       tablegen-lite legality FILE [-mcpu=CPU] [-mattr=+a,-b]";

fn run() -> Result<String, Box<dyn std::error::Error>> {
    let mut options = getopts::Options::new();
    options.long_only(true);
    options.optopt("", "mcpu", "the CPU whose features to start from", "CPU");
    options.optmulti("", "mattr", "features to add or remove", "+a,-b");
    options.optflag("h", "help", "print this help");
    let matches = options.parse(std::env::args_os().skip(1))?;
    if matches.opt_present("help") {
        return Ok(options.usage(USAGE));
    }
    match matches.free.as_slice() {
        [command, file] if command == "check" => {
            Description::load(Path::new(file))?;
            Ok(format!("{file}: ok\n"))
        }
        [command, file] if command == "legality" => {
            let lists = matches.opt_strs("mattr");
            let changes: Vec<&str> = lists.iter().flat_map(|list| list.split_terminator(',')).collect();
            Ok(Description::load(Path::new(file))?.legality_table(matches.opt_str("mcpu").as_deref(), &changes)?)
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
