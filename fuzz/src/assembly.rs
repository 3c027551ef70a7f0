#![no_main]

// The first line is the constraints of the text as inline assembly.
libfuzzer_sys::fuzz_target!(|input: &str| {
    let quoted = |text: &str| text.bytes().map(|byte| format!("\\{byte:02x}")).collect::<String>();
    let (constraints, text) = input.split_once('\n').unwrap_or(("", input));
    let (constraints, text) = (quoted(constraints), quoted(text));
    seldag_fuzz::compile(format!("module asm \"{text}\"").as_bytes());
    let call = format!("call i64 asm \"{text}\", \"{constraints}\"(i64 %a, ptr %p, i32 7)");
    seldag_fuzz::compile(format!("define i64 @f(i64 %a, ptr %p) {{ %r = {call} ret i64 %r }}").as_bytes());
});
