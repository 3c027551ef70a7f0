//! `seldag run`: the cases and the C programs in the JIT, and what a program is given and gives back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::programs::PROGRAMS;
use crate::tools::{Outcome, SELDAG, command, files_in, repository, run};
use crate::{Scratch, Suite};

fn to_ir(scratch: &Scratch, source: &Path, name: &str) -> Outcome<PathBuf> {
    run(scratch.platform.clang("-O2").args(["-c", "-o"]).arg(scratch.path(name)).arg(source))
        .map(|_| scratch.path(name))
}

/// A peer may call back, so it becomes part of the module.
fn run_case(scratch: &Scratch, path: &Path, language: &str) -> Outcome {
    let (mut input, peer) = (path.to_owned(), path.with_extension(format!("peer.{language}")));
    if language != "ll" {
        input = to_ir(scratch, path, "case.bc")?;
    }
    if peer.exists() {
        run(command("llvm-link-22", [&input, &to_ir(scratch, &peer, "peer.bc")?])
            .arg("-o")
            .arg(scratch.path("both.bc")))?;
        input = scratch.path("both.bc");
    }
    let libraries = (language == "cpp").then_some("--load=libstdc++.so.6");
    ["-O2", "-O0"]
        .iter()
        .try_for_each(|level| run(command(SELDAG, ["run", "--verify", level]).args(libraries).arg(&input)).map(drop))
}

const ECHO: &str = r#"
    #include <stdio.h>
    #include <stdlib.h>
    int offered(void);
    static void last(void) { printf("|last"); }
    __attribute__((constructor)) static void first(void) { printf("first"); }
    __attribute__((destructor)) static void end(void) { printf("|end"); }
    int main(int count, char **words, char **environment) {
        atexit(last);
        for (int i = 1; i < count; i++) printf("|%s", words[i]);
        printf("|%s", environment[0]);
        return offered();
    }"#;

fn process(scratch: &Scratch) -> Outcome {
    let (input, library) = (to_ir(scratch, &scratch.file("echo.c", ECHO), "echo.bc")?, scratch.path("offer.so"));
    run(command("gcc", ["-shared", "-fPIC", "-o"])
        .arg(&library)
        .arg(scratch.file("offer.c", "int offered(void) { return 42; }")))?;
    let mut seldag = command(SELDAG, ["run", "--load"]);
    seldag
        .arg(&library)
        .arg(&input)
        .args(["-O2", "--help", "--"])
        .arg(OsStr::from_bytes(b"\xff"))
        .env_clear()
        .env("A", "b");
    let output = seldag.output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(42), &b"first|-O2|--help|--|\xff|A=b|last|end"[..]));

    let foreign = scratch.file("foreign.ll", "target triple = \"riscv64-linux-gnu\"");
    for (input, cause) in [
        (input, "nothing that is loaded defines `offered`"),
        (scratch.file("empty.ll", ""), "does not define `main`"),
        (foreign, "this machine"),
    ] {
        let message = run(command(SELDAG, ["run"]).arg(input)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    Ok(())
}

pub fn add(suite: &mut Suite) {
    suite.add("run/process", &["gcc", "clang-22"], process);
    for path in files_in(&repository("tests/cases")).iter().flat_map(|folder| files_in(folder)) {
        let (name, language) = (
            path.strip_prefix(repository("tests")).unwrap().display().to_string(),
            path.extension().unwrap().display().to_string(),
        );
        if !name.contains(".peer.") {
            suite.add(format!("run/{name}"), &["gcc", "clang-22", "llvm-link-22"], move |scratch| {
                run_case(scratch, &path, &language)
            });
        }
    }
    for program in PROGRAMS.iter().filter(|program| ["sqlite", "lua", "zlib", "bzip2"].contains(&program.name())) {
        suite.add(format!("run/programs/{}", program.name()), &["gcc", "clang-22", "llvm-link-22"], |scratch| {
            let ir = program.ir(&scratch.platform, "-O2")?;
            let linked = scratch.execute(&ir, &["-filetype=obj", "-relocation-model=pic"], &[])?;
            run(command(SELDAG, ["run"]).arg(ir)).map(|printed| assert_eq!(printed, linked))
        });
    }
}
