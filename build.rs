//! Compiles the descriptions under `targets/` to Rust in `OUT_DIR`, and tells dependent packages where they are.

use std::process::ExitCode;

fn main() -> ExitCode {
    println!("cargo::metadata=descriptions={}/targets", std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default());
    let each = ["common", "x86_64", "aarch64", "riscv64"].into_iter();
    let mut statuses = each.map(|name| tablegen_lite::build(format!("targets/{name}/{name}.tdl")));
    statuses.find(|status| *status != ExitCode::SUCCESS).unwrap_or(ExitCode::SUCCESS)
}
