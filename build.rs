//! Compiles the descriptions under `targets/` to Rust in `OUT_DIR`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

const DESCRIPTIONS: [&str; 4] = [
    "targets/common/common.tdl",
    "targets/x86_64/x86_64.tdl",
    "targets/aarch64/aarch64.tdl",
    "targets/riscv64/riscv64.tdl",
];

fn generate() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    println!("cargo::rerun-if-changed=targets");
    for path in DESCRIPTIONS {
        for file in tablegen_lite::Description::load(Path::new(path))?.rust() {
            std::fs::write(out.join(&file.name), &file.text)?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    generate().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
