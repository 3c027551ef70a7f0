//! Every instruction of the description must be encoded as llvm-mc assembles its text, and GNU as
//! must accept that text.

use crate::Suite;
use crate::tools::{command, run};

const TRIPLE: &str = "x86_64-linux-gnu";
/// Each instruction is padded to this size, so that one of the wrong length does not shift the rest.
const STRIDE: usize = 16;
const FILLER: u8 = 0xf4;

fn samples() -> (Vec<(String, Vec<u8>)>, String) {
    let samples = seldag::Target::for_triple(Some(TRIPLE)).unwrap().sample_instructions();
    // A sample branches to itself.
    let text = samples
        .iter()
        .map(|(line, _)| format!("{}\n.balign {STRIDE}, {FILLER}\n", line.replace(".Lblock0_0", ".")))
        .collect();
    (samples, text)
}

pub fn add(suite: &mut Suite) {
    suite.add("encodings/x86_64/llvm-mc", &["llvm-mc-22", "llvm-objcopy-22"], |scratch| {
        let (samples, text) = samples();
        let (object, code) = (scratch.path("all.o"), scratch.path("all.bin"));
        run(command("llvm-mc-22", ["-filetype=obj", "-triple", TRIPLE, "-o"])
            .arg(&object)
            .arg(scratch.file("all.s", text)))?;
        run(command("llvm-objcopy-22", ["--output-target=binary", "--only-section=.text"]).arg(object).arg(&code))?;
        let code = std::fs::read(code).unwrap();
        assert!(samples.len() > 10_000 && code.len() == samples.len() * STRIDE);
        let agrees = |ours: &[u8], theirs: &[u8]| {
            theirs.strip_prefix(ours).is_some_and(|rest| rest.iter().all(|&byte| byte == FILLER))
        };
        let differing = samples.iter().zip(code.chunks(STRIDE)).filter(|((_, ours), theirs)| !agrees(ours, theirs));
        let wrong: Vec<String> =
            differing.map(|((line, ours), theirs)| format!("{line}: {ours:02x?}, not {theirs:02x?}")).collect();
        assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong[..wrong.len().min(40)].join("\n"));
        Ok(())
    });
    suite.add("encodings/x86_64/gnu-as", &["gcc"], |scratch| {
        run(command("gcc", ["-c", "-Wa,--fatal-warnings", "-o"])
            .arg(scratch.path("all.o"))
            .arg(scratch.file("all.s", samples().1)))
        .map(drop)
    });
}
