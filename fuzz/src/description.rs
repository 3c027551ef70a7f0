#![no_main]

use std::io::Write;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text).unwrap();
    // An `include` would read whatever file the fuzzer names.
    if !text.windows(7).any(|word| word == b"include") {
        _ = tablegen_lite::Description::load(file.path()).and_then(|loaded| loaded.legality_table(None, &[]));
    }
});
