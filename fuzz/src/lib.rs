//! What the fuzzers share.

use seldag::{FileType, Options};

const TRIPLES: [&str; 3] = ["x86_64-linux-gnu", "aarch64-linux-gnu", "riscv64-linux-gnu"];

/// Errors that blame the compiler, which the reader should have forestalled.
const INTERNAL: [&str; 3] = ["invalid DAG", "invalid register", "no instruction"];

/// Compiles for each target. The result must be code that verifies, or an error about the input.
pub fn compile(input: &[u8]) {
    for (triple, file_type) in TRIPLES.into_iter().zip([FileType::Object, FileType::Assembly, FileType::Object]) {
        let threads = Some(std::num::NonZeroUsize::MIN);
        let options = Options { triple: Some(triple.into()), file_type, threads, verify: true, ..Options::default() };
        if let Err(error) = seldag::compile("input", input, &options) {
            let message = error.to_string();
            assert!(
                !INTERNAL.iter().any(|sign| message.lines().next().is_some_and(|line| line.contains(sign))),
                "{triple}: {message}"
            );
        }
    }
}
