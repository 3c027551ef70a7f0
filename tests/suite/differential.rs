//! Random programs must compute what llc's builds of them compute. `SELDAG_SEEDS=FIRST..END` picks
//! other seeds.

use crate::{CONFIGURATIONS, Suite, random_ir};

fn seeds() -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("SELDAG_SEEDS") else { return 0..24 };
    let (first, end) = range.split_once("..").expect("SELDAG_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The options that switch on every feature that has instructions, if this machine can run them.
fn richest_features() -> Option<&'static [&'static str]> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("sse4.2") && is_x86_feature_detected!("lzcnt") {
        return Some(&["-O2", "-filetype=obj", "-mattr=+sse4.2,+popcnt,+lzcnt,+bmi,+bmi2"]);
    }
    None
}

pub fn add(suite: &mut Suite) {
    for seed in seeds() {
        suite.add(format!("differential/{seed}"), &["gcc", "llc-22"], move |scratch| {
            let (module, driver) =
                (scratch.file("random.ll", random_ir::module(seed)), scratch.file("driver.c", random_ir::DRIVER));
            // llc has faults of its own on odd types, so either of its levels may vouch for a function.
            let expected = [
                scratch.execute_with_llc(&module, "-O0", &[&driver])?,
                scratch.execute_with_llc(&module, "-O2", &[&driver])?,
            ];
            for options in CONFIGURATIONS.into_iter().chain(richest_features()) {
                let printed = scratch.execute(&module, options, &[&driver])?;
                let wrong: Vec<&str> =
                    printed.lines().filter(|line| !expected.iter().any(|text| text.contains(line))).collect();
                assert!(
                    wrong.is_empty() && printed.lines().count() == expected[0].lines().count(),
                    "{options:?}: {wrong:?}"
                );
            }
            Ok(())
        });
    }
}
