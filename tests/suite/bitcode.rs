//! A module compiles to the same bytes from text and from the bitcode of each version of LLVM.

use std::path::Path;

use seldag::{FileType, Options};

use crate::tools::{Outcome, command, files_in, repository, run};
use crate::{Scratch, Suite};

fn compile(scratch: &Scratch, input: &[u8]) -> Outcome<Vec<u8>> {
    let options =
        Options { triple: Some(scratch.platform.triple.into()), file_type: FileType::Object, ..Options::default() };
    seldag::compile("in", input, &options).map(|output| output.bytes).map_err(|error| error.to_string())
}

/// The disassembler's text has the intrinsics that the bitcode has, after any upgrade.
fn compare(scratch: &Scratch, version: u32, bitcode: &Path) -> Outcome {
    let text = run(command(format!("llvm-dis-{version}"), ["-o", "-"]).arg(bitcode))?;
    let from_bitcode = compile(scratch, &std::fs::read(bitcode).unwrap())?;
    (from_bitcode == compile(scratch, text.as_bytes())?).then_some(()).ok_or("the objects differ".to_owned())
}

fn cases() -> impl Iterator<Item = std::path::PathBuf> {
    let all = files_in(&repository("tests/cases")).into_iter().flat_map(|folder| files_in(&folder));
    all.filter(|path| !path.to_string_lossy().contains(".peer."))
}

fn from_clang(scratch: &Scratch) -> Outcome {
    let bitcode = scratch.path("in.bc");
    for path in cases().filter(|path| path.extension() != Some("ll".as_ref())) {
        for level in ["-O0", "-O2"] {
            run(scratch
                .platform
                .clang(level)
                .args(["-g", "-fstack-protector-strong", "-c", "-o"])
                .arg(&bitcode)
                .arg(&path))?;
            compare(scratch, 22, &bitcode).map_err(|cause| format!("{} {level}: {cause}", path.display()))?;
        }
    }
    Ok(())
}

/// A case that uses something newer than the version is passed over.
fn from_assembler(scratch: &Scratch, version: u32) -> Outcome {
    let (bitcode, mut compared) = (scratch.path("in.bc"), 0);
    for path in cases().filter(|path| path.extension() == Some("ll".as_ref())) {
        if run(command(format!("llvm-as-{version}"), ["-o"]).arg(&bitcode).arg(&path)).is_ok() {
            compare(scratch, version, &bitcode).map_err(|cause| format!("{}: {cause}", path.display()))?;
            compared += 1;
        }
    }
    assert!(compared >= 25, "{compared}");
    Ok(())
}

fn damage_never_panics(scratch: &Scratch) -> Outcome {
    let (path, mut refused) = (scratch.path("in.bc"), 0);
    run(scratch.platform.clang("-O2").args(["-g", "-c", "-o"]).arg(&path).arg(repository("tests/cases/c/assembly.c")))?;
    let whole = std::fs::read(path).unwrap();
    for place in (4..whole.len()).step_by(3) {
        let mut damaged = whole.clone();
        damaged[place] ^= 1 << (place % 8);
        refused += usize::from(compile(scratch, &damaged).is_err());
        assert!(place > whole.len() / 2 || compile(scratch, &whole[..place]).is_err());
    }
    assert!(refused > 100);
    Ok(())
}

/// Some of the bits near the start spell the producer's version.
fn other_versions_are_named(scratch: &Scratch) -> Outcome {
    let (path, source) = (scratch.path("in.bc"), scratch.file("in.ll", "@g = global i32 1"));
    run(command("llvm-as-22", ["-o"]).arg(&path).arg(source))?;
    let whole = std::fs::read(path).unwrap();
    let changed = (12 * 8..28 * 8).filter_map(|bit: usize| {
        let mut other = whole.clone();
        other[bit / 8] ^= 1 << (bit % 8);
        compile(scratch, &other).err()
    });
    let messages = changed.collect::<String>();
    assert!(
        messages.contains("from LLVM 23; the versions that can be read are 15 to 22")
            && messages.contains("typed pointers"),
        "{messages}"
    );
    Ok(())
}

pub fn add(suite: &mut Suite) {
    suite.add_everywhere("bitcode/clang", &["clang-22", "llvm-dis-22"], from_clang);
    for version in [15, 19, 22] {
        suite.add(format!("bitcode/{version}"), &[&format!("llvm-as-{version}")], move |scratch| {
            from_assembler(scratch, version)
        });
    }
    suite.add("bitcode/versions", &["llvm-as-22"], other_versions_are_named);
    suite.add("bitcode/damage", &["clang-22"], damage_never_panics);
}
