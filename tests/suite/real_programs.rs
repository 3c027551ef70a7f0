//! Real programs must print what llc's builds of them print.

use crate::programs::{PROGRAMS, Program};
use crate::tools::{ALL_PLATFORMS, Outcome};
use crate::{CONFIGURATIONS, Scratch, Suite, placement};

const NEEDS: [&str; 5] = ["gcc", "clang-22", "llvm-link-22", "llc-22", "ld.lld-22"];
const WITH_LLD: [&str; 2] = ["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin"];

fn check(scratch: &Scratch, program: &Program, level: &str) -> Outcome {
    let ir = program.ir(&scratch.platform, level)?;
    let expected = scratch.execute_with_llc(&ir, "-O0", &[])?;
    assert!(!expected.is_empty());
    for options in CONFIGURATIONS {
        let output = scratch.compile(&ir, options, "program")?;
        // Both kinds of output go through both linkers.
        for linker in [&[][..], &WITH_LLD].into_iter().take(if options[0] == "-O2" && level == "-O2" { 2 } else { 1 }) {
            assert_eq!(
                scratch.link_and_run(&[&output], &[&[placement(options)], linker].concat())?,
                expected,
                "{options:?} {linker:?}"
            );
        }
    }
    Ok(())
}

pub fn add(suite: &mut Suite) {
    for program in &PROGRAMS {
        suite.add_everywhere(&format!("programs/{}/clang-O2", program.name), &NEEDS, |scratch| {
            check(scratch, program, "-O2")
        });
        // SQLite takes too long to build once more.
        if program.name != "sqlite" {
            suite.add_on_each(
                &ALL_PLATFORMS[1..3],
                &format!("programs/{}/clang-O2", program.name),
                &NEEDS,
                |scratch| check(scratch, program, "-O2"),
            );
        }
        suite.add(format!("programs/{}/clang-O0/x86_64", program.name), &NEEDS, |scratch| {
            check(scratch, program, "-O0")
        });
    }
}
