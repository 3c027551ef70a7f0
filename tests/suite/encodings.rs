//! Every instruction of the description must be encoded as llvm-mc assembles its text, and GNU as
//! must accept that text.

use crate::Suite;
use crate::tools::{Platform, command, run};

/// Each instruction is padded to this size, so that one of the wrong length does not shift the rest.
const STRIDE: usize = 64;
const FILLER: u8 = 0xf4;

fn samples(platform: &Platform) -> (Vec<(String, Vec<u8>)>, String) {
    let target = seldag::Target::for_triple(Some(platform.triple)).unwrap();
    let samples = target.sample_instructions(target.description.resolve_features(None, platform.all_features).unwrap());
    // A sample branches to itself.
    let text = samples
        .iter()
        .map(|(line, _)| format!("0: {}.org 0b + {STRIDE}, {FILLER}\n", line.replace(".Lblock0_0", "0b")))
        .collect();
    (samples, text)
}

/// Assembly text cannot have the instructions of RISC-V's V and Zicond.
fn is_refused(platform: &Platform, line: &str) -> bool {
    platform.name == "riscv64" && line.trim().starts_with(['v', '.'])
}

pub fn add(suite: &mut Suite) {
    suite.add_everywhere("encodings/llvm-mc", &["llvm-mc-22", "llvm-objcopy-22"], |scratch| {
        let (samples, text) = samples(&scratch.platform);
        let (object, code) = (scratch.path("all.o"), scratch.path("all.bin"));
        run(command(
            "llvm-mc-22",
            ["-filetype=obj", "-triple", scratch.platform.triple, "-mattr", scratch.platform.all_features, "-o"],
        )
        .arg(&object)
        .arg(scratch.file("all.s", text)))?;
        run(command("llvm-objcopy-22", ["--output-target=binary", "--only-section=.text"]).arg(object).arg(&code))?;
        let code = std::fs::read(code).unwrap();
        assert!(samples.len() > 3000 && code.len() == samples.len() * STRIDE);
        let agrees = |ours: &[u8], theirs: &[u8]| {
            theirs.strip_prefix(ours).is_some_and(|rest| rest.iter().all(|&byte| byte == FILLER))
        };
        let differing = samples.iter().zip(code.chunks(STRIDE)).filter(|((_, ours), theirs)| !agrees(ours, theirs));
        let wrong: Vec<String> = differing
            .map(|((line, ours), theirs)| format!("{line}: {ours:02x?}, not {:02x?}", &theirs[..16]))
            .collect();
        assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong[..wrong.len().min(40)].join("\n"));
        Ok(())
    });
    suite.add_everywhere("encodings/own-assembler", &[], |scratch| {
        let options = seldag::Options {
            triple: Some(scratch.platform.triple.into()),
            features: scratch.platform.all_features.into(),
            file_type: seldag::FileType::Object,
            ..Default::default()
        };
        let all = samples(&scratch.platform).0;
        let is_single = |line: &str| !line.contains(';') && line.lines().count() == 1;
        let mut wrong = Vec::new();
        for (line, bytes) in
            all.iter().step_by(7).filter(|(line, _)| is_single(line) && !is_refused(&scratch.platform, line))
        {
            let module = format!("module asm \"0: {}\"", line.trim().replace(".Lblock0_0", "0b"));
            match seldag::compile("in.ll", module.as_bytes(), &options) {
                Ok(output) if bytes.is_empty() || output.bytes.windows(bytes.len()).any(|part| part == bytes) => {}
                other => wrong.push(format!(
                    "{}: {:?}",
                    line.trim(),
                    other.err().map(|error| error.to_string().lines().next().map(str::to_owned))
                )),
            }
        }
        assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong.join("\n"));
        Ok(())
    });
    suite.add_everywhere("encodings/gnu-as", &["gcc"], |scratch| {
        let architecture = match scratch.platform.name {
            "aarch64" => "-march=armv8.2-a+sve+crypto+dotprod",
            "riscv64" => "-march=rv64gcv_zba_zbb_zbs",
            _ => "-march=x86-64",
        };
        run(command(scratch.platform.gcc, [architecture])
            .args(["-c", "-Wa,--fatal-warnings", "-o"])
            .arg(scratch.path("all.o"))
            .arg(scratch.file("all.s", samples(&scratch.platform).1)))
        .map(drop)
    });
}
