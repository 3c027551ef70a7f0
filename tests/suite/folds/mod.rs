//! On memory patterns, seldag needs fewer instructions than llc. Run with `--nocapture` for the ratios.

mod variants;

use std::collections::BTreeMap;
use std::path::Path;

use crate::tools::{ALL_PLATFORMS, Outcome, command, run};
use crate::{Scratch, Suite};

/// How many instructions each function has, padding aside.
fn counts(object: &Path) -> Outcome<BTreeMap<String, f64>> {
    let listing = run(command("llvm-objdump-22", ["-d", "--no-show-raw-insn", "--no-leading-addr"]).arg(object))?;
    let (mut counts, mut function) = (BTreeMap::new(), None);
    for line in listing.lines() {
        if let Some(name) = line.strip_prefix('<').filter(|name| !name.starts_with('.')) {
            function = Some(name);
        } else if let Some(name) = function.filter(|_| line.contains('\t') && !line.contains("nop")) {
            *counts.entry(name.to_owned()).or_default() += 1.0;
        }
    }
    Ok(counts)
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn ratio(scratch: &Scratch, module: &str) -> Outcome<f64> {
    let (input, reference) = (scratch.file("folds.ll", module), scratch.path("llc.o"));
    let ours = counts(&scratch.compile(&input, &["-filetype=obj", "-relocation-model=pic"], "folds")?)?;
    run(scratch.platform.llc("-O2").arg(&input).arg("-o").arg(&reference))?;
    let theirs = counts(&reference)?;
    assert_eq!(theirs.len(), module.matches("define ").count());
    Ok(geometric_mean(&theirs.iter().map(|(name, count)| ours[name] / count).collect::<Vec<_>>()))
}

pub fn add(suite: &mut Suite) {
    for (name, module) in [("patterns", include_str!("folds.ll").into()), ("variants", variants::module())] {
        suite.add(format!("folds/{name}"), &["llc-22", "llvm-objdump-22"], move |_| {
            let mut ratios = Vec::new();
            for platform in ALL_PLATFORMS {
                let ratio = ratio(&Scratch { folder: tempfile::tempdir().unwrap(), platform }, &module)?;
                println!("{name} on {}: {ratio:.3}", platform.name);
                ratios.push(ratio);
            }
            println!("{name} overall: {:.3}", geometric_mean(&ratios));
            assert!(ratios.iter().all(|&ratio| ratio <= 1.0) && geometric_mean(&ratios) <= 0.9, "{ratios:?}");
            Ok(())
        });
    }
}
