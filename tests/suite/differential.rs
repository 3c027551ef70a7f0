//! Random programs must compute what llc's builds of them compute. `SELDAG_SEEDS=FIRST..END` picks
//! other seeds.

use std::cell::LazyCell;

use crate::tools::{PLATFORMS, Platform, command, run};
use crate::{CONFIGURATIONS, Scratch, Suite, random_ir};

pub fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("SELDAG_SEEDS") else { return usual };
    let (first, end) = range.split_once("..").expect("SELDAG_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// The qemu of Debian 12 does not run Zicond, and crashes on a vector conversion that truncates.
fn has_old_emulator(platform: &Platform) -> bool {
    platform.triple.starts_with("riscv")
        && run(&mut command(platform.emulator[0], ["--version"])).is_ok_and(|text| text.contains("version 7."))
}

pub fn truncates_vectors(platform: &Platform) -> bool {
    platform.name != "rv64gcv" || !has_old_emulator(platform)
}

/// Other features that have other instructions or expansions.
fn other_features(platform: &Platform) -> &'static [&'static str] {
    match platform.name {
        "riscv64" if !has_old_emulator(platform) => &["-mattr=+zba,+zbb,+zbs,+zicond", "-mattr=-m,-c"],
        "x86-64-v3" => &["-mcpu=core2", "-mcpu=x86-64-v2", "-mcpu=sandybridge"],
        "x86-64-v4" => &["-mcpu=knl", "-mattr=-avx512dq"],
        "riscv64" => &["-mattr=+zba,+zbb,+zbs", "-mattr=-m,-c"],
        _ => &[],
    }
}

pub fn add(suite: &mut Suite) {
    for seed in seeds(0..3) {
        suite.add_on_all_features(&format!("differential/{seed}"), &["gcc", "llc-22"], move |scratch| {
            let module = scratch.file("random.ll", random_ir::module(seed, truncates_vectors(&scratch.platform)));
            let driver = scratch.file("driver.c", random_ir::DRIVER);
            // llc has faults of its own on odd types. The programs mean the same on every target, so any
            // of its builds may vouch for a function.
            let [host, arm, _] = PLATFORMS.map(Scratch::new);
            let builds = [(&host, "-O0"), (&host, "-O2"), (&arm, "-O0"), (scratch, "-O0")];
            let expected = builds.map(|(on, level)| {
                LazyCell::new(|| on.execute_with_llc(&module, level, &[&driver]).unwrap_or_default())
            });
            let others: Vec<[&str; 2]> =
                other_features(&scratch.platform).iter().map(|features| ["-filetype=obj", features]).collect();
            for options in CONFIGURATIONS.into_iter().chain(others.iter().map(|options| &options[..])) {
                let printed = scratch.execute(&module, options, &[&driver])?;
                let wrong: Vec<&str> =
                    printed.lines().filter(|line| !expected.iter().any(|text| text.contains(line))).collect();
                assert!(wrong.is_empty() && printed.lines().count() == random_ir::FUNCTIONS, "{options:?}: {wrong:?}");
            }
            Ok(())
        });
    }
}
