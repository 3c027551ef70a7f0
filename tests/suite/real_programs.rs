//! Real programs must print what llc's builds of them print.

use crate::programs::{PROGRAMS, Program};
use crate::tools::{ALL_PLATFORMS, Outcome, Platform};
use crate::{CONFIGURATIONS, Scratch, Suite, placement};

const NEEDS: [&str; 5] = ["gcc", "clang-22", "llvm-link-22", "llc-22", "ld.lld-22"];
const WITH_LLD: [&str; 2] = ["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin"];

fn check(scratch: &Scratch, program: &Program, level: &str) -> Outcome {
    let ir = program.ir(&scratch.platform, level)?;
    let expected = scratch.execute_with_llc(&ir, "-O0", &[])?;
    assert!(!expected.is_empty());
    // Emulation is slow, so there only the smallest program goes through every configuration.
    let is_thorough = scratch.platform.is_native() || program.name() == "zlib";
    for options in CONFIGURATIONS.into_iter().take(if is_thorough { CONFIGURATIONS.len() } else { 1 }) {
        let output = scratch.compile(&ir, options, "program")?;
        // Both kinds of output go through both linkers.
        for linker in [&[][..], &WITH_LLD].into_iter().take(if is_thorough && options[0] == "-O2" && level == "-O2" {
            2
        } else {
            1
        }) {
            assert_eq!(
                scratch.link_and_run(&[&output], &[&[placement(options)], linker].concat())?,
                expected,
                "{options:?} {linker:?}"
            );
        }
    }
    Ok(())
}

/// The other programs take too long to build here. The benchmark checks what they print.
pub fn add(suite: &mut Suite) {
    let [x86_64, v3, v4, aarch64, _, riscv64, _] = ALL_PLATFORMS;
    for program in &PROGRAMS {
        let (optimized, unoptimized): (&[Platform], &[Platform]) = match program.name() {
            "sqlite" => (&[x86_64], &[]),
            "lua" => (&[x86_64, v3, v4], &[]),
            "zlib" | "bzip2" => (&[x86_64, v3, v4, aarch64, riscv64], &[x86_64]),
            "meshopt" => (&[x86_64, aarch64], &[]),
            _ => continue,
        };
        for (platforms, level) in [(optimized, "-O2"), (unoptimized, "-O0")] {
            let name = format!("programs/{}/clang{level}", program.name());
            suite.add_on_each(platforms, &name, &NEEDS, move |scratch| check(scratch, program, level));
        }
    }
}
