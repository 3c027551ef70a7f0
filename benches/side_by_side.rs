//! seldag beside `llc-22` on real programs, as a Markdown table for each target. Arguments name the
//! programs and targets to take.
//!
//! Both compile the same text at `-O2` to a position-independent object, on one thread, and take turns
//! so that noise falls on both. Each time is the least of its rounds.

#[path = "../tests/support/programs.rs"]
mod programs;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/support/tools.rs"]
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use programs::{PROGRAMS, Program};
use tools::{ALL_PLATFORMS, Outcome, PLATFORMS, Platform, SELDAG, command, run};

const COMPILE_ROUNDS: usize = 3;
const RUN_ROUNDS: usize = 7;

/// Each column: its title, the factor to its unit, and whether its ratio is llc's figure over seldag's.
const COLUMNS: [(&str, f64, bool); 5] = [
    ("Compile, ms", 1e3, true),
    ("Combine, ms", 1e3, true),
    ("Peak memory, MB", 1.0 / 1024.0, false),
    ("Code, KB", 1.0 / 1024.0, false),
    ("Run, ms", 1e3, false),
];

/// One figure of seldag's and the same of llc's.
type Pair = [f64; 2];

struct Compiler {
    program: &'static str,
    arguments: Vec<PathBuf>,
    object: PathBuf,
    executable: PathBuf,
}

impl Compiler {
    fn new(program: &'static str, own_option: &str, ir: &Path, executable: PathBuf) -> Self {
        let object = executable.with_extension("o");
        let options = ["-O2", "-filetype=obj", "-relocation-model=pic", own_option, "-o"].map(PathBuf::from);
        Self {
            program,
            arguments: options.into_iter().chain([object.clone(), ir.to_owned()]).collect(),
            object,
            executable,
        }
    }

    fn command(&self) -> Command {
        command(self.program, &self.arguments)
    }

    /// In KB.
    fn peak_memory(&self) -> Outcome<f64> {
        number(&run(command("time", ["-f", "%M", "-o", "/dev/stdout", self.program]).args(&self.arguments))?)
    }

    fn code_size(&self) -> Outcome<f64> {
        let sections = run(command("llvm-size-22", ["-A"]).arg(&self.object))?;
        sections
            .lines()
            .filter(|line| line.starts_with(".text"))
            .map(|line| number(line.split_whitespace().nth(1).unwrap_or_default()))
            .sum()
    }
}

fn number(text: &str) -> Outcome<f64> {
    text.trim().parse().map_err(|_| format!("expected a number, found `{text}`"))
}

fn seconds(command: &mut Command) -> Outcome<f64> {
    let start = Instant::now();
    run(command).map(|_| start.elapsed().as_secs_f64())
}

fn least_of(rounds: usize, mut measure: impl FnMut(usize) -> Outcome<f64>) -> Outcome<Pair> {
    (0..rounds).try_fold([f64::INFINITY; 2], |least, _| Ok([least[0].min(measure(0)?), least[1].min(measure(1)?)]))
}

fn own_combine_time(seldag: &Compiler) -> Outcome<f64> {
    let statistics: serde_json::Value =
        serde_json::from_str(&run(seldag.command().arg("--stats-json=-"))?).map_err(|cause| cause.to_string())?;
    statistics["seconds"]["combine"].as_f64().ok_or("no combine time".to_owned())
}

/// A row of `-time-passes` ends with the wall time, its share in brackets, and the timer's name.
fn llc_combine_time(llc: &Compiler) -> Outcome<f64> {
    let report = run(llc.command().args(["-time-passes", "-info-output-file=-"]))?;
    let rows = report.lines().filter(|line| line.contains("DAG Combining"));
    rows.map(|row| {
        number(row.rsplit_once('(').and_then(|(before, _)| before.split_whitespace().last()).unwrap_or_default())
    })
    .sum()
}

fn measure(platform: &Platform, program: &Program, folder: &Path) -> Outcome<[Pair; COLUMNS.len()]> {
    let ir = program.ir(platform, "-O2")?;
    let both = [
        Compiler::new(SELDAG, "--threads=1", &ir, folder.join("seldag")),
        Compiler::new("llc-22", "-disable-verify", &ir, folder.join("llc")),
    ];
    let compile = least_of(COMPILE_ROUNDS, |side| seconds(&mut both[side].command()))?;
    let combine = least_of(COMPILE_ROUNDS, |side| [own_combine_time, llc_combine_time][side](&both[side]))?;
    let (memory, size) = (least_of(1, |side| both[side].peak_memory())?, least_of(1, |side| both[side].code_size())?);
    both.iter().try_for_each(|each| platform.link(&[&each.object], &each.executable, &["-pie"]))?;
    let execute = |side: usize| platform.runner(&both[side].executable);
    if run(&mut execute(0))? != run(&mut execute(1))? {
        return Err(format!("the two builds of {} print different things", program.name()));
    }
    Ok([
        compile,
        combine,
        memory,
        size,
        least_of(if platform.is_native() { RUN_ROUNDS } else { 1 }, |side| seconds(&mut execute(side)))?,
    ])
}

/// Those of `all` that an argument names; if none is named, the `usual` ones.
fn chosen<'a, T>(all: &'a [T], usual: &'a [T], name: fn(&T) -> &str) -> Vec<&'a T> {
    let named: Vec<&T> = all.iter().filter(|each| std::env::args().any(|argument| argument == name(each))).collect();
    if named.is_empty() { usual.iter().collect() } else { named }
}

fn main() -> Outcome {
    let known: Vec<&str> =
        PROGRAMS.iter().map(|program| program.name()).chain(ALL_PLATFORMS.map(|platform| platform.name)).collect();
    if let Some(unknown) =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-') && !known.contains(&argument.as_str()))
    {
        return Err(format!("`{unknown}` is none of {}", known.join(", ")));
    }
    chosen(&ALL_PLATFORMS, &PLATFORMS, |platform| platform.name)
        .into_iter()
        .try_for_each(|platform| table(platform, &chosen(&PROGRAMS, &PROGRAMS, |program| program.name())))
}

fn table(platform: &Platform, chosen: &[&Program]) -> Outcome {
    let folder = tempfile::tempdir().map_err(|cause| cause.to_string())?;
    let describe = |ratio: f64, is_speedup: bool| {
        if is_speedup { format!("{:.1}x faster", 1.0 / ratio) } else { format!("{ratio:.2}x") }
    };
    println!(
        "\n| {}: seldag / llc | {} |\n|{}",
        platform.name,
        COLUMNS.map(|column| column.0).join(" | "),
        " --- |".repeat(1 + COLUMNS.len())
    );
    let mut means = [1.0; COLUMNS.len()];
    for program in chosen {
        print!("| {} |", program.name());
        for (([own, llc], (_, unit, is_speedup)), mean) in
            measure(platform, program, folder.path())?.into_iter().zip(COLUMNS).zip(&mut means)
        {
            *mean *= (own / llc).powf(1.0 / chosen.len() as f64);
            print!(" {:.1} / {:.1}, {} |", own * unit, llc * unit, describe(own / llc, is_speedup));
        }
        println!();
    }
    println!(
        "| geometric mean |{}",
        means
            .into_iter()
            .zip(COLUMNS)
            .map(|(mean, column)| format!(" {} |", describe(mean, column.2)))
            .collect::<String>()
    );
    Ok(())
}
