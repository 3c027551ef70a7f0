//! The tests that run the `seldag` program or other tools. One that needs a tool which is missing is
//! reported as ignored, unless `SELDAG_REQUIRE_TOOLS` is set. So is one that needs a processor which
//! this machine neither has nor emulates.

mod atomics;
mod bitcode;
mod c_abi;
mod c_driver;
mod calls;
mod cases;
mod command_line;
mod differential;
mod encodings;
mod examples;
mod figures;
mod files;
mod folds;
mod generators;
mod html;
mod input;
mod interpreter;
mod intrinsics;
mod large;
mod legality;
mod linking;
mod phases;
#[path = "../support/programs.rs"]
mod programs;
mod random_ir;
mod real_programs;
mod rules;
mod run;
mod shuffles;
#[path = "../support/tools.rs"]
mod tools;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use tools::{ALL_PLATFORMS, Outcome, PLATFORMS, Platform, SELDAG, command, run};

/// A test's own empty folder, and the platform that it is for.
pub struct Scratch {
    folder: tempfile::TempDir,
    pub platform: Platform,
}

impl Scratch {
    pub fn new(platform: Platform) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), platform }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// Compiles `input` under `--verify`, to a file named `name` with the right extension.
    pub fn compile(&self, input: &Path, options: &[&str], name: &str) -> Outcome<PathBuf> {
        let output = self.path(name).with_extension(if options.contains(&"-filetype=obj") { "o" } else { "s" });
        run(command(SELDAG, ["--verify", "-mtriple", self.platform.triple, self.platform.features])
            .args(options)
            .arg(input)
            .arg("-o")
            .arg(&output))
        .map(|_| output)
    }

    /// Compiles `input`, links it with `others`, and returns what the program prints.
    pub fn execute(&self, input: &Path, options: &[&str], others: &[&Path]) -> Outcome<String> {
        let output = self.compile(input, options, "program")?;
        self.link_and_run(&[&[&*output], others].concat(), &[placement(options)])
    }

    /// What the same program prints when llc compiles it.
    pub fn execute_with_llc(&self, input: &Path, level: &str, others: &[&Path]) -> Outcome<String> {
        let object = self.path("llc.o");
        run(self.platform.llc(level).arg("-o").arg(&object).arg(input))?;
        self.link_and_run(&[&[&*object], others].concat(), &["-pie"])
    }

    pub fn link_and_run(&self, inputs: &[&Path], options: &[&str]) -> Outcome<String> {
        self.platform.link(inputs, &self.path("program"), options)?;
        run(&mut self.platform.runner(&self.path("program")))
    }
}

/// The linker's option that goes with the relocation model among `options`.
pub fn placement(options: &[&str]) -> &'static str {
    if options.contains(&"-relocation-model=pic") { "-pie" } else { "-no-pie" }
}

/// Between them, these cover both levels, both kinds of output and both relocation models.
pub const CONFIGURATIONS: [&[&str]; 4] = [
    &["-O2", "-filetype=obj", "-relocation-model=pic"],
    &["-O2", "-filetype=asm", "-relocation-model=static"],
    &["-O0", "-filetype=obj", "-relocation-model=static"],
    &["-O0", "-filetype=asm", "-relocation-model=pic"],
];

pub trait Test: FnOnce(&Scratch) -> Outcome + Clone + Send + 'static {}
impl<T: FnOnce(&Scratch) -> Outcome + Clone + Send + 'static> Test for T {}

#[derive(Default)]
pub struct Suite(Vec<Trial>);

impl Suite {
    /// A test on x86-64. `needs` are the programs that it runs; `gcc` stands for linking and running code.
    pub fn add(
        &mut self,
        name: impl Into<String>,
        needs: &[&str],
        test: impl FnOnce(&Scratch) -> Outcome + Send + 'static,
    ) {
        self.add_on(PLATFORMS[0], name.into(), needs, test);
    }

    /// The same test on each target.
    pub fn add_everywhere(&mut self, name: &str, needs: &[&str], test: impl Test) {
        self.add_on_each(&PLATFORMS, name, needs, test);
    }

    /// And on each kind of vector hardware.
    pub fn add_on_all_features(&mut self, name: &str, needs: &[&str], test: impl Test) {
        self.add_on_each(&ALL_PLATFORMS, name, needs, test);
    }

    pub fn add_on_each(&mut self, platforms: &[Platform], name: &str, needs: &[&str], test: impl Test) {
        platforms
            .iter()
            .for_each(|&platform| self.add_on(platform, format!("{name}/{}", platform.name), needs, test.clone()));
    }

    fn add_on(
        &mut self,
        platform: Platform,
        name: String,
        needs: &[&str],
        test: impl FnOnce(&Scratch) -> Outcome + Send + 'static,
    ) {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_installed = |tool: &str| std::env::split_paths(&path).any(|folder| folder.join(tool).exists());
        let can_run =
            is_installed(platform.gcc) && platform.emulator.first().is_none_or(|emulator| is_installed(emulator));
        let has_processor =
            !platform.emulator.is_empty() || platform.is_native() || platform.avx512_emulator().is_some();
        let is_ready = needs.iter().all(|&tool| if tool == "gcc" { can_run } else { is_installed(tool) });
        let trial = Trial::test(name, move || Ok(test(&Scratch::new(platform))?));
        let lacks_tools = !is_ready && std::env::var_os("SELDAG_REQUIRE_TOOLS").is_none();
        self.0.push(trial.with_ignored_flag(lacks_tools || needs.contains(&"gcc") && !has_processor));
    }
}

/// Compares a file with what it should hold, or rewrites it if `BLESS` is set.
pub fn expect_contents(path: &Path, contents: &str) -> Outcome {
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(path, contents).map_err(|cause| cause.to_string());
    }
    match std::fs::read_to_string(path) {
        Ok(found) if found == contents => Ok(()),
        _ => Err(format!("{} should hold this; if that is right, run again with BLESS=1\n{contents}", path.display())),
    }
}

fn main() {
    let mut suite = Suite::default();
    for add in [
        rules::add,
        shuffles::add,
        real_programs::add,
        phases::add,
        generators::add,
        differential::add,
        calls::add,
        large::add,
        legality::add,
        encodings::add,
        cases::add,
        figures::add,
        files::add,
        folds::add,
        command_line::add,
        input::add,
        linking::add,
        atomics::add,
        bitcode::add,
        c_driver::add,
        intrinsics::add,
        c_abi::add,
        examples::add,
        html::add,
        run::add,
    ] {
        add(&mut suite);
    }
    libtest_mimic::run(&Arguments::from_args(), suite.0).exit();
}
