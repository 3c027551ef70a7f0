//! Other people's generators. Csmith's programs must print what llc's builds print, on each target, and
//! llvm-stress's modules must compile for each set of features. `SELDAG_SEEDS=FIRST..END` picks the seeds.

use std::path::{Path, PathBuf};

use seldag::{FileType, Options};

use crate::tools::{ALL_PLATFORMS, Outcome, PLATFORMS, command, run};
use crate::{CONFIGURATIONS, Scratch, Suite, differential};

fn front_end(scratch: &Scratch, source: &Path, level: &str) -> Outcome<PathBuf> {
    let (ir, options) = (
        scratch.path("program.bc"),
        ["-c", "-fsigned-char", "-I/usr/include/csmith", "-Xclang", "-disable-O0-optnone", "-o"],
    );
    run(scratch.platform.clang(level).args(options).arg(&ir).arg(source)).map(|_| ir)
}

fn run_briefly(scratch: &Scratch, object: &Path, placement: &str, seconds: &str) -> Outcome<String> {
    run(command(scratch.platform.gcc, [placement, "-o"]).arg(scratch.path("program")).arg(object))?;
    let runner = scratch.platform.runner(&scratch.path("program"));
    run(command("timeout", [seconds]).arg(runner.get_program()).args(runner.get_args()))
}

fn with_llc(scratch: &Scratch, ir: &Path, seconds: &str) -> Outcome<String> {
    run(scratch.platform.llc("-O0").arg("-o").arg(scratch.path("llc.o")).arg(ir))?;
    run_briefly(scratch, &scratch.path("llc.o"), "-pie", seconds)
}

/// Some programs never end, and a few crash as llc builds them. Such a one gives way to the next of its seed.
fn csmith(host: &Scratch, seed: u64) -> Outcome {
    let (source, level) = (host.path("program.c"), ["-O0", "-O1", "-O2"][seed as usize % 3]);
    let mut attempts = (0..).map(|attempt: u64| {
        let number = (seed * 16 + attempt).to_string();
        run(command("csmith", ["--max-funcs", "5", "--seed", &number, "--output"])
            .arg(&source)
            .current_dir(host.path("")))?;
        with_llc(host, &front_end(host, &source, level)?, "0.2")
    });
    let expected =
        attempts.find(|result| !result.as_ref().is_err_and(|cause| cause.starts_with("\"timeout\""))).unwrap()?;
    assert!(expected.starts_with("checksum"));
    for scratch in PLATFORMS.map(Scratch::new) {
        let ir = if scratch.platform.emulator.is_empty() {
            host.path("program.bc")
        } else {
            front_end(&scratch, &source, level)?
        };
        let options = CONFIGURATIONS[if seed.is_multiple_of(8) { 2 } else { 0 }];
        let printed =
            run_briefly(&scratch, &scratch.compile(&ir, options, "program")?, crate::placement(options), "100")?;
        assert!(
            printed == expected || printed == with_llc(&scratch, &ir, "100")?,
            "{}, from clang {level}",
            scratch.platform.name
        );
    }
    Ok(())
}

fn stress(_: &Scratch, seed: u64) -> Outcome {
    let text = run(&mut command("llvm-stress-22", [format!("-seed={seed}"), format!("-size={}", 100 + seed % 200)]))?;
    ALL_PLATFORMS.iter().try_for_each(|platform| {
        let options = Options { optimize: !seed.is_multiple_of(4), file_type: FileType::Object, ..platform.options() };
        seldag::compile("stress.ll", text.as_bytes(), &options)
            .map(drop)
            .map_err(|error| format!("{}: {error}", platform.name))
    })
}

pub fn add(suite: &mut Suite) {
    let for_csmith = ["csmith", "clang-22", "llc-22", "qemu-aarch64", "aarch64-linux-gnu-gcc", "riscv64-linux-gnu-gcc"];
    for seed in differential::seeds(0..12) {
        suite.add(format!("csmith/{seed}"), &for_csmith, move |scratch| csmith(scratch, seed));
        suite.add(format!("stress/{seed}"), &["llvm-stress-22"], move |scratch| stress(scratch, seed));
    }
}
