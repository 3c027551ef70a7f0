//! `seldag cc`, with what a distribution asks of a compiler: debug information and hardening.

use std::process::Command;

use crate::tools::{Outcome, SELDAG, command, repository, run};
use crate::{Scratch, Suite};

fn cc(scratch: &Scratch, driver: &str, options: &[&str]) -> Command {
    let mut command = command(SELDAG, [driver, "-target", scratch.platform.triple]);
    command.args(options).current_dir(scratch.path(""));
    command
}

fn builds_and_links(scratch: &Scratch) -> Outcome {
    let sources = ["exceptions.cpp", "exceptions.peer.cpp"].map(|name| repository("tests/cases/c").join(name));
    run(cc(scratch, "c++", &["-c", "-g", "-O2", "-flto", "-ffunction-sections", "-MD", "-o", "a \"b\".o"])
        .arg(&sources[0]))?;
    run(cc(scratch, "c++", &["a \"b\".o", "-Wl,--gc-sections", "-o", "program"]).arg(&sources[1]))?;
    run(&mut scratch.platform.runner(&scratch.path("program")))?;
    assert!(std::fs::read_to_string(scratch.path("a \"b\".d")).unwrap().contains("stdexcept"));
    scratch.file("bad.c", "int f(void) { __asm__(\"frobnicate\"); return 1; }");
    let message = run(&mut cc(scratch, "cc", &["-c", "bad.c"])).unwrap_err();
    assert!(message.contains("`frobnicate`") && !scratch.path("bad.o").exists(), "{message}");
    Ok(())
}

const SMASHER: &str = r#"
#include <stdlib.h>
static int one(void) { return 1; }
int (*volatile pointer)(void) = one;
__attribute__((noinline)) int fill(int count) {
  volatile char room[24];
  for (int place = 0; place < count; place++) room[place] = 'x';
  switch (count) { case 1: return pointer(); case 2: return rand(); case 3: exit(3); case 4: return atoi("0"); case 5: abort(); }
  return room[0];
}
int main(int count, char **words) { return fill(atoi(words[1])) - 1; }
"#;

fn hardening(scratch: &Scratch) -> Outcome {
    let (option, note, instruction) = match scratch.platform.name {
        "x86_64" => ("-fcf-protection", "IBT, SHSTK", "endbr64"),
        "aarch64" => ("-mbranch-protection=standard", "BTI, PAC", "paciasp"),
        _ => ("-fPIE", "", "__stack_chk_guard"),
    };
    scratch.file("smash.c", SMASHER);
    for level in ["-O0", "-O2"] {
        run(&mut cc(scratch, "cc", &[level, option, "-fstack-protector-strong", "-c", "smash.c"]))?;
        run(&mut cc(scratch, "cc", &["smash.o", "-o", "program"]))?;
        let execute = |count: &str| run(scratch.platform.runner(&scratch.path("program")).arg(count));
        execute("1")?;
        assert!(execute("100").unwrap_err().contains("stack smashing"));
        assert!(run(command("llvm-readelf-22", ["-n"]).arg(scratch.path("smash.o")))?.contains(note));
        assert!(run(command("llvm-objdump-22", ["-dr"]).arg(scratch.path("smash.o")))?.contains(instruction));
    }
    Ok(())
}

const NESTED: &str = "volatile int seen;
__attribute__((noinline)) void inner(int x) {
  seen = x;
  seen += 2;
}
__attribute__((noinline)) int outer(int x) {
  inner(x + 1);
  return seen;
}
int main(void) {
  return outer(4) - 7;
}
";

fn debugger(scratch: &Scratch) -> Outcome {
    scratch.file("nested.c", NESTED);
    for options in [["-O0", "-c", "nested.o"], ["-O2", "-c", "nested.o"], ["-O2", "-S", "nested.s"]] {
        run(&mut cc(scratch, "cc", &["-g", options[0], options[1], "nested.c"]))?;
        run(command("gcc", [options[2], "-o", "program"]).current_dir(scratch.path("")))?;
        let script = ["-batch", "-nx", "-ex", "break nested.c:4", "-ex", "run", "-ex", "backtrace", "program"];
        let shown = run(command("gdb", script).current_dir(scratch.path("")))?;
        for frame in ["inner () at nested.c:4", "outer () at nested.c:7", "main () at nested.c:11"] {
            assert!(shown.lines().any(|line| line.starts_with('#') && line.ends_with(frame)), "{options:?}: {shown}");
        }
        run(command("llvm-dwarfdump-22", ["--verify"]).arg(scratch.path("program")))?;
    }
    Ok(())
}

pub fn add(suite: &mut Suite) {
    suite.add_everywhere("cc/builds", &["gcc", "clang-22"], builds_and_links);
    suite.add_everywhere("cc/hardening", &["gcc", "clang-22", "llvm-objdump-22"], hardening);
    suite.add("cc/debugger", &["gcc", "clang-22", "gdb", "llvm-dwarfdump-22"], debugger);
}
