//! Running the programs that tests and benchmarks lean on.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub type Outcome<T = ()> = Result<T, String>;

pub const SELDAG: &str = env!("CARGO_BIN_EXE_seldag");

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn command<A: AsRef<OsStr>>(program: impl AsRef<OsStr>, arguments: impl IntoIterator<Item = A>) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// What `command` prints, if it succeeds.
pub fn run(command: &mut Command) -> Outcome<String> {
    let output = command.output().map_err(|cause| format!("cannot run {command:?}: {cause}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} ended with {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Links objects, assembly text or C into `program`.
pub fn link(inputs: &[&Path], program: &Path, is_position_independent: bool) -> Outcome {
    let placement = if is_position_independent { "-pie" } else { "-no-pie" };
    run(command("gcc", ["-O1", "-w", placement, "-Wl,--fatal-warnings", "-o"])
        .arg(program)
        .args(inputs)
        .args(["-lm", "-pthread"]))
    .map(drop)
}

/// The files of a folder, in order.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    files
}
