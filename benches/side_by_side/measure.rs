//! One program, measured beside llc. The two take turns, so that noise falls on both.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::programs::Program;
use crate::tools::{Outcome, Platform, SELDAG, command, measure, run};

/// llc takes so much longer that one of its runs meets more of the noise than all of ours.
const OWN_ROUNDS: usize = 5;
const RUN_ROUNDS: usize = 5;

/// One figure of seldag's and the same of llc's.
pub type Pair = [f64; 2];

/// A compiler at one level, and the files that it makes.
pub struct Build<'a> {
    pub is_llc: bool,
    level: &'a str,
    platform: &'a Platform,
    executable: PathBuf,
}

fn number(text: &str) -> Outcome<f64> {
    text.trim().parse().map_err(|_| format!("expected a number, found `{text}`"))
}

pub fn seconds(command: &mut Command) -> Outcome<f64> {
    let start = Instant::now();
    run(command).map(|_| start.elapsed().as_secs_f64())
}

pub fn median(rounds: usize, mut measure: impl FnMut() -> Outcome<f64>) -> Outcome<f64> {
    let mut all = (0..rounds).map(|_| measure()).collect::<Outcome<Vec<f64>>>()?;
    all.sort_by(f64::total_cmp);
    Ok(all[rounds / 2])
}

impl<'a> Build<'a> {
    pub fn new(is_llc: bool, level: &'a str, platform: &'a Platform, folder: &Path) -> Self {
        Self {
            is_llc,
            level,
            platform,
            executable: folder.join(format!("{}{level}", if is_llc { "llc" } else { "seldag" })),
        }
    }

    pub fn object(&self) -> PathBuf {
        self.executable.with_extension("o")
    }

    pub fn command(&self, ir: &Path) -> Command {
        let [program, own_option] = if self.is_llc { ["llc-22", "-disable-verify"] } else { [SELDAG, "--threads=1"] };
        let mut command = command(
            program,
            [self.level, "-filetype=obj", "-relocation-model=pic", self.platform.features, own_option, "-o"],
        );
        command.arg(self.object()).arg(ir);
        command
    }

    fn typical(&self, measure: impl FnMut() -> Outcome<f64>) -> Outcome<f64> {
        median(if self.is_llc { 1 } else { OWN_ROUNDS }, measure)
    }

    pub fn compile_time(&self, ir: &Path) -> Outcome<f64> {
        self.typical(|| seconds(&mut self.command(ir)))
    }

    /// Seconds and megabytes. Starting `time` is too dear to be counted against a short compilation.
    fn cost(&self, ir: &Path) -> Outcome<[f64; 2]> {
        let [seconds, megabytes] = measure(&self.command(ir))?;
        Ok([if self.is_llc { seconds } else { self.compile_time(ir)? }, megabytes])
    }

    fn combine_time(&self, ir: &Path) -> Outcome<f64> {
        if !self.is_llc {
            let statistics = run(self.command(ir).arg("--stats-json=-"))?;
            let statistics: serde_json::Value = serde_json::from_str(&statistics).map_err(|cause| cause.to_string())?;
            return statistics["seconds"]["combine"].as_f64().ok_or("no combine time".to_owned());
        }
        // A row ends with the wall time, its share in brackets, and the timer's name.
        let report = run(self.command(ir).args(["-time-passes", "-info-output-file=-"]))?;
        let rows = report.lines().filter(|line| line.contains("DAG Combining"));
        rows.map(|row| {
            number(row.rsplit_once('(').and_then(|(before, _)| before.split_whitespace().last()).unwrap_or_default())
        })
        .sum()
    }

    fn code_size(&self) -> Outcome<f64> {
        let sections = run(command("llvm-size-22", ["-A"]).arg(self.object()))?;
        let code = sections.lines().filter(|line| line.starts_with(".text"));
        code.map(|line| number(line.split_whitespace().nth(1).unwrap_or_default())).sum()
    }
}

/// The least run time of each build, which has been compiled. All must print the same.
pub fn run_times(builds: &[Build<'_>]) -> Outcome<Vec<f64>> {
    builds.iter().try_for_each(|build| build.platform.link(&[&build.object()], &build.executable, &["-pie"]))?;
    let (mut least, mut printed) = (vec![f64::INFINITY; builds.len()], None);
    for _ in 0..if builds[0].platform.is_native() { RUN_ROUNDS } else { 1 } {
        for (build, least) in builds.iter().zip(&mut least) {
            let (start, text) = (Instant::now(), run(&mut build.platform.runner(&build.executable))?);
            *least = start.elapsed().as_secs_f64().min(*least);
            if *printed.get_or_insert(text.clone()) != text {
                return Err(format!("{} prints something else", build.executable.display()));
            }
        }
    }
    Ok(least)
}

/// Each column: its title, and whether its ratio is llc's figure over seldag's.
pub const COLUMNS: [(&str, bool); 6] = [
    ("Speed from text", true),
    ("From bitcode", true),
    ("Combine speed", true),
    ("Peak memory", false),
    ("Code size", false),
    ("Run time", false),
];

pub fn columns(platform: &Platform, program: &Program, folder: &Path) -> Outcome<[Pair; COLUMNS.len()]> {
    let (text, bitcode) = (program.ir(platform, "-O2")?, folder.join("module.bc"));
    run(command("llvm-as-22", ["-o"]).arg(&bitcode).arg(&text))?;
    let both = [false, true].map(|is_llc| Build::new(is_llc, "-O2", platform, folder));
    let pair =
        |measure: &dyn Fn(&Build<'_>) -> Outcome<f64>| Ok::<Pair, String>([measure(&both[0])?, measure(&both[1])?]);
    let (own, llc, runs) = (both[0].cost(&text)?, both[1].cost(&text)?, run_times(&both)?);
    Ok([
        [own[0], llc[0]],
        pair(&|build| build.compile_time(&bitcode))?,
        pair(&|build| build.typical(|| build.combine_time(&bitcode)))?,
        [own[1], llc[1]],
        pair(&|build| build.code_size())?,
        [runs[0], runs[1]],
    ])
}
