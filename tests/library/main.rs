//! The API for code generators, as its users call it. What is built here runs in the JIT, on whatever the host is.

mod closures;
mod jit;
mod misuse;
mod operations;
mod stages;
mod variables;

use seldag::{CType, Code, Context, FunctionBuilder, Jit, Module, Options, Result, Signature};

fn context(optimize: bool) -> Context {
    Context::new(Options { optimize, verify: true, ..Options::jit() }).unwrap()
}

fn load(module: Module<'_>) -> Code {
    unsafe { Jit::new().load(module) }.unwrap_or_else(|error| panic!("{error}"))
}

/// That of a function `f` which takes two integers, and returns one.
fn binary() -> Signature {
    Signature::new(&[CType::I64, CType::I64], CType::I64)
}

fn call(code: &Code, a: i64, b: i64) -> i64 {
    unsafe { code.function::<extern "C-unwind" fn(i64, i64) -> i64>("f") }.unwrap()(a, b)
}

/// Compiles such a function at both levels.
fn compile(body: impl Fn(&mut FunctionBuilder<'_>) -> Result<()>) -> [Code; 2] {
    [false, true].map(|optimize| {
        let mut context = context(optimize);
        let mut module = context.module();
        module.function("f", &binary(), &body).unwrap_or_else(|error| panic!("{error}"));
        load(module)
    })
}

#[track_caller]
fn check(cases: &[(i64, i64, i64)], body: impl Fn(&mut FunctionBuilder<'_>) -> Result<()>) {
    for code in compile(body) {
        for &(a, b, expected) in cases {
            assert_eq!(call(&code, a, b), expected, "f({a}, {b})");
        }
    }
}

/// Why such a function is refused.
fn refusal(body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>) -> String {
    let message = context(true).module().function("f", &binary(), body).unwrap_err().to_string();
    message.strip_prefix("in function `f`: ").unwrap().to_owned()
}
