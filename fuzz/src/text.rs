#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| seldag_fuzz::compile(text));
