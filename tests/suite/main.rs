//! The tests that run the `seldag` program or other tools. One that needs a tool which is missing is
//! reported as ignored, unless `SELDAG_REQUIRE_TOOLS` is set.

mod cases;
mod command_line;
mod differential;
mod encodings;
mod files;
mod input;
mod linking;
#[path = "../support/programs.rs"]
mod programs;
mod random_ir;
mod real_programs;
#[path = "../support/tools.rs"]
mod tools;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use tools::{Outcome, SELDAG, command, run};

/// A test's own empty folder.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// Compiles `input` under `--verify`, links it with `others`, and returns what the program prints.
    pub fn execute(&self, input: &Path, options: &[&str], others: &[&Path]) -> Outcome<String> {
        let output = self.path(if options.contains(&"-filetype=obj") { "program.o" } else { "program.s" });
        run(command(SELDAG, options).arg("--verify").arg(input).arg("-o").arg(&output))?;
        self.link_and_run(&[&[&*output], others].concat(), options.contains(&"-relocation-model=pic"))
    }

    /// What the same program prints when llc compiles it.
    pub fn execute_with_llc(&self, input: &Path, level: &str, others: &[&Path]) -> Outcome<String> {
        let object = self.path("llc.o");
        run(command("llc-22", [level, "-filetype=obj", "-relocation-model=pic", "-o"]).arg(&object).arg(input))?;
        self.link_and_run(&[&[&*object], others].concat(), true)
    }

    fn link_and_run(&self, inputs: &[&Path], is_position_independent: bool) -> Outcome<String> {
        tools::link(inputs, &self.path("program"), is_position_independent)?;
        run(&mut std::process::Command::new(self.path("program")))
    }
}

/// Between them, these cover both levels, both kinds of output and both relocation models.
pub const CONFIGURATIONS: [&[&str]; 4] = [
    &["-O2", "-filetype=obj", "-relocation-model=pic"],
    &["-O2", "-filetype=asm", "-relocation-model=static"],
    &["-O0", "-filetype=obj", "-relocation-model=static"],
    &["-O0", "-filetype=asm", "-relocation-model=pic"],
];

#[derive(Default)]
pub struct Suite(Vec<Trial>);

impl Suite {
    /// `needs` are the programs that the test runs; `gcc` stands for a host that can run x86-64 code.
    pub fn add(
        &mut self,
        name: impl Into<String>,
        needs: &[&str],
        test: impl FnOnce(&Scratch) -> Outcome + Send + 'static,
    ) {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let can_run = cfg!(all(target_arch = "x86_64", target_os = "linux"));
        let is_present = |tool: &&str| {
            std::env::split_paths(&path).any(|folder| folder.join(tool).exists()) && (*tool != "gcc" || can_run)
        };
        let is_ignored = !needs.iter().all(is_present) && std::env::var_os("SELDAG_REQUIRE_TOOLS").is_none();
        self.0.push(Trial::test(name, || Ok(test(&Scratch(tempfile::tempdir()?))?)).with_ignored_flag(is_ignored));
    }
}

fn main() {
    let mut suite = Suite::default();
    for add in [
        real_programs::add,
        differential::add,
        encodings::add,
        cases::add,
        files::add,
        command_line::add,
        input::add,
        linking::add,
    ] {
        add(&mut suite);
    }
    libtest_mimic::run(&Arguments::from_args(), suite.0).exit();
}
