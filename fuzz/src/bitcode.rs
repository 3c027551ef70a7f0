#![no_main]

libfuzzer_sys::fuzz_target!(|rest: &[u8]| seldag_fuzz::compile(
    &[b"BC\xc0\xde", rest.get(4..).unwrap_or_default()].concat()
));
