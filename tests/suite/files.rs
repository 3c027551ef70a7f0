//! File tests. A file in `tests/files` is LLVM IR whose first line is `; show: WHAT [OPTIONS]`, and whose
//! last lines, which start with `;|`, are what that must show. `BLESS=1` rewrites those lines.
//!
//! WHAT is `asm` for the instructions, `error` for the message, or a stage such as `combined` for that
//! dump. A file that defines `main` is also run, and must return 0.

use std::path::Path;
use std::sync::Mutex;

use seldag::{Dump, Dumps, Options};

use crate::tools::{Outcome, SELDAG, command, files_in, repository, run};
use crate::{CONFIGURATIONS, Suite};

const TRIPLE: &str = "x86_64-linux-gnu";

fn dump(text: &str, stage: &str) -> Outcome<String> {
    let shown = Mutex::new(String::new());
    let receiver = |dump: &Dump<'_>| {
        if dump.stage.name() == stage && dump.function_name() != "main" {
            *shown.lock().unwrap() += &format!("{}:\n{}", dump.function_name(), dump.text());
        }
        Ok(())
    };
    let options = Options {
        triple: Some(TRIPLE.into()),
        threads: Some(1.try_into().unwrap()),
        verify: true,
        dumps: Some(Dumps { only: None, receiver: &receiver }),
        ..Options::default()
    };
    seldag::compile("test.ll", text.as_bytes(), &options).map_err(|error| error.to_string())?;
    Ok(shown.into_inner().unwrap())
}

fn show(path: &Path, input: &str) -> Outcome<String> {
    let mut words = input
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("; show:"))
        .ok_or("the first line must be `; show: ...`")?
        .split_whitespace();
    let (what, mut seldag) =
        (words.next().unwrap_or_default(), command(SELDAG, ["--verify", "-o", "-", "-mtriple", TRIPLE]));
    seldag.args(words).current_dir(path.parent().unwrap()).arg(path.file_name().unwrap());
    match what {
        "asm" => {
            let text = run(&mut seldag)?;
            let before_main = text.split("\nmain:").next().unwrap_or_default().lines();
            let is_shown = |line: &&str| {
                !line.is_empty()
                    && !line.starts_with("\t.")
                    && (!line.starts_with(".L") || text.contains(&format!(" {}\n", line.trim_end_matches(':'))))
            };
            Ok(before_main.filter(is_shown).map(|line| line.replace('\t', "  ") + "\n").collect())
        }
        "error" => {
            let output = seldag.output().map_err(|cause| cause.to_string())?;
            assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
            Ok(String::from_utf8_lossy(&output.stderr).into_owned())
        }
        stage => dump(input, stage),
    }
}

pub fn add(suite: &mut Suite) {
    for path in files_in(&repository("tests/files")).iter().flat_map(|folder| files_in(folder)) {
        let text = std::fs::read_to_string(&path).unwrap();
        let is_program = text.contains("define i32 @main(");
        suite.add(
            path.strip_prefix(repository("tests")).unwrap().display().to_string(),
            if is_program { &["gcc"] } else { &[] },
            move |scratch| {
                let input: String =
                    text.lines().filter(|line| !line.starts_with(";|")).flat_map(|line| [line, "\n"]).collect();
                let shown: String = show(&path, &input)?.lines().map(|line| format!(";| {line}\n")).collect();
                assert!(!shown.is_empty());
                crate::expect_contents(&path, &(input + &shown))?;
                CONFIGURATIONS
                    .iter()
                    .filter(|_| is_program)
                    .try_for_each(|options| scratch.execute(&path, options, &[]).map(drop))
            },
        );
    }
}
