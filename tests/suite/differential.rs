//! Random programs must compute what llc's builds of them compute. `SELDAG_SEEDS=FIRST..END` picks
//! other seeds.

use crate::tools::{PLATFORMS, Platform};
use crate::{CONFIGURATIONS, Scratch, Suite, random_ir};

fn seeds() -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("SELDAG_SEEDS") else { return 0..8 };
    let (first, end) = range.split_once("..").expect("SELDAG_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Other feature sets that have other instructions or expansions, and that this machine can run.
fn other_features(platform: &Platform) -> Vec<String> {
    #[cfg(target_arch = "x86_64")]
    if platform.emulator.is_none() && !is_x86_feature_detected!("bmi2") {
        return Vec::new();
    }
    // The qemu of Debian 12 does not run Zicond.
    let runnable = platform.all_features.trim_end_matches(",+zicond");
    [runnable]
        .into_iter()
        .chain((platform.name == "riscv64").then_some("-m,-c"))
        .map(|features| format!("-mattr={features}"))
        .collect()
}

pub fn add(suite: &mut Suite) {
    for seed in seeds() {
        suite.add_everywhere(&format!("differential/{seed}"), &["gcc", "llc-22"], move |scratch| {
            let (module, driver) =
                (scratch.file("random.ll", random_ir::module(seed)), scratch.file("driver.c", random_ir::DRIVER));
            // llc has faults of its own on odd types. The programs mean the same on every target, so any
            // of its builds may vouch for a function.
            let host = Scratch { folder: tempfile::tempdir().unwrap(), platform: PLATFORMS[0] };
            let builds = [(&host, "-O0"), (&host, "-O2"), (scratch, "-O0")];
            let expected: Vec<String> =
                builds.iter().filter_map(|(on, level)| on.execute_with_llc(&module, level, &[&driver]).ok()).collect();
            let features = other_features(&scratch.platform);
            let others: Vec<[&str; 2]> = features.iter().map(|features| ["-filetype=obj", features]).collect();
            for options in CONFIGURATIONS.into_iter().chain(others.iter().map(|options| &options[..])) {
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
