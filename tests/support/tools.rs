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

/// A target, and how to link and run its programs on an x86-64 host.
#[derive(Clone, Copy)]
pub struct Platform {
    pub name: &'static str,
    pub triple: &'static str,
    pub gcc: &'static str,
    pub emulator: Option<&'static str>,
    /// Every feature that has instructions.
    pub all_features: &'static str,
}

pub const PLATFORMS: [Platform; 3] = [
    Platform {
        name: "x86_64",
        triple: "x86_64-linux-gnu",
        gcc: "gcc",
        emulator: None,
        all_features: "+sse4.2,+popcnt,+lzcnt,+bmi",
    },
    Platform {
        name: "aarch64",
        triple: "aarch64-linux-gnu",
        gcc: "aarch64-linux-gnu-gcc",
        emulator: Some("qemu-aarch64"),
        all_features: "+neon",
    },
    Platform {
        name: "riscv64",
        triple: "riscv64-linux-gnu",
        gcc: "riscv64-linux-gnu-gcc",
        emulator: Some("qemu-riscv64"),
        all_features: "+m,+a,+d,+c,+zba,+zbb,+zbs,+zicond",
    },
];

impl Platform {
    /// Links objects, assembly text or C into `program`.
    pub fn link(&self, inputs: &[&Path], program: &Path, options: &[&str]) -> Outcome {
        run(command(self.gcc, ["-O1", "-w", "-Wl,--fatal-warnings", "-o"])
            .arg(program)
            .args(options)
            .args(inputs)
            .args(["-lm", "-pthread"]))
        .map(drop)
    }

    pub fn runner(&self, program: &Path) -> Command {
        let Some(emulator) = self.emulator else { return Command::new(program) };
        let mut command = command(emulator, ["-L", &format!("/usr/{}", self.triple)]);
        command.arg(program);
        command
    }

    /// clang, making position-independent IR.
    pub fn clang(&self, level: &str) -> Command {
        command("clang-22", [level, "-fPIC", "-emit-llvm", "-w", "-target", self.triple])
    }

    /// llc, making a position-independent object. A module that names no CPU gets the one that seldag assumes.
    pub fn llc(&self, level: &str) -> Command {
        let mut command = command("llc-22", [level, "-filetype=obj", "-relocation-model=pic", "-mtriple", self.triple]);
        command.args((self.name == "riscv64").then_some("-mattr=+m,+a,+f,+d,+c"));
        command
    }
}

/// The files of a folder, in order.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    files
}
