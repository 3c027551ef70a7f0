//! The `seldag` program: compiles one file of LLVM IR, taking llc's options; runs one; or stands in for clang.

#![deny(unsafe_code)]

mod arguments;
mod cc;
mod files;
mod heap;
mod reports;
mod run;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use arguments::{Command, Request};
use seldag::{Dump, Dumps, Options};

fn compile(request: Request) -> Result<(), String> {
    let text = files::read(&request.input)?;
    heap::prepare_for(text.len());
    let name = files::name(&request.input);
    let write_graph = |dump: &Dump<'_>| {
        request.dot.iter().try_for_each(|directory| std::fs::write(directory.join(dump.file_name()), dump.dot()))
    };
    if let Some(directory) = &request.dot {
        std::fs::create_dir_all(directory)
            .map_err(|cause| format!("cannot create {}: {cause}", directory.display()))?;
    }
    let options = Options {
        dumps: request.dot.is_some().then(|| Dumps { only: request.only.clone(), receiver: &write_graph }),
        ..request.options.clone()
    };
    let output = seldag::compile(&name, &text, &options).map_err(|error| error.to_string())?;
    if let Some(path) = &request.html {
        reports::write_pages(path, &name, &text, &request.options, request.only.as_deref())?;
    }
    if let Some(path) = &request.statistics {
        files::write(path, reports::json(&output.statistics).as_bytes())?;
    }
    if let Some(path) = &request.output {
        files::write(path, &output.bytes)?;
    }
    if let Some((rule, function)) = &output.statistics.last_rewrite {
        let count: u64 = output.statistics.rules.values().sum();
        _ = writeln!(
            std::io::stderr(),
            "seldag: the last rewrite, number {count}, is `{rule}` in function `{function}`"
        );
    }
    if request.time_passes {
        _ = std::io::stderr().write_all(output.statistics.table().as_bytes());
    }
    Ok(())
}

/// Returns whether it succeeded, if there is nothing to add to what a tool has said.
fn run(arguments: Vec<OsString>) -> Result<bool, String> {
    if let Some(mode @ ("cc" | "c++")) = arguments.first().and_then(|first| first.to_str()) {
        return cc::run(mode == "c++", &arguments[1..]);
    }
    match arguments::parse(&arguments)? {
        Command::Print(text) => files::write(Path::new("-"), text.as_bytes())?,
        Command::Compile(request) => compile(*request)?,
        Command::Run(request) => match run::run(&request)? {},
    }
    Ok(true)
}

fn main() -> ExitCode {
    run(std::env::args_os().skip(1).collect()).map_or_else(
        |message| {
            _ = writeln!(std::io::stderr(), "seldag: error: {message}");
            ExitCode::FAILURE
        },
        |is_done| if is_done { ExitCode::SUCCESS } else { ExitCode::FAILURE },
    )
}
