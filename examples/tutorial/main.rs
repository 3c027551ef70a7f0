//! The compiler of Tally, the language of `docs/tutorial.md`. It runs a program, or makes an executable of it.

mod generate;
mod syntax;

use std::error::Error;
use std::process::{Command, ExitCode};

use seldag::{Context, Jit, Options};

fn compile(path: &str, executable: Option<&String>) -> Result<ExitCode, Box<dyn Error>> {
    let items = syntax::parse(&std::fs::read_to_string(path)?)?;
    let mut context = Context::new(if executable.is_some() { Options::object() } else { Options::jit() })?;
    let mut module = context.module();
    generate::generate(&mut module, &items, path)?;

    let Some(executable) = executable else {
        // SAFETY: the program is the user's to run, and its `main` returns an integer.
        let code = unsafe { Jit::new().load(module)? };
        let main: extern "C" fn() -> i64 = unsafe { code.function("main")? };
        return Ok(ExitCode::from(main() as u8));
    };
    let object = std::path::absolute(executable)?.with_added_extension("o");
    std::fs::write(&object, module.finish()?)?;
    let is_linked = Command::new("cc").arg(object).arg("-o").arg(executable).status()?.success();
    Ok(if is_linked { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match &arguments[..] {
        [path] | [path, _] => compile(path, arguments.get(1)),
        _ => Err("usage: tutorial PROGRAM.tally [EXECUTABLE]".into()),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
