//! Real programs must print what llc's builds of them print.

use crate::programs::PROGRAMS;
use crate::{CONFIGURATIONS, Suite};

pub fn add(suite: &mut Suite) {
    for program in &PROGRAMS {
        for level in ["-O2", "-O0"] {
            suite.add(
                format!("programs/{}/clang{level}", program.name),
                &["gcc", "clang-22", "llvm-link-22", "llc-22"],
                move |scratch| {
                    let ir = program.ir(level)?;
                    let expected = scratch.execute_with_llc(&ir, "-O0", &[])?;
                    assert!(!expected.is_empty());
                    CONFIGURATIONS.iter().try_for_each(|options| {
                        scratch.execute(&ir, options, &[]).map(|printed| assert_eq!(printed, expected, "{options:?}"))
                    })
                },
            );
        }
    }
}
