//! The third depth of use: go on to an object file. `cargo run --example object > hello.o`, and then `cc hello.o`.

use std::io::Write;

use seldag::{CType, Context, Options, Signature, ValueType};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut context = Context::new(Options::object())?;
    let mut module = context.module();

    // `ldiv` returns a struct, and `printf` is variadic. The back end knows how the target passes both.
    let quotient = CType::structure(&[CType::I64, CType::I64]);
    let ldiv = module.import("ldiv", &Signature::new(&[CType::I64, CType::I64], quotient.clone()))?;
    let printf = module.import("printf", &Signature::variadic(&[CType::POINTER], CType::I32))?;
    let format = module.string("47 = 5 * %ld + %ld\n")?;

    module.function("main", &Signature::new(&[], CType::I32), |f| {
        let operands = [f.constant(ValueType::I64, 47)?, f.constant(ValueType::I64, 5)?];
        let result = f.call(ldiv, &operands)?;
        let mut arguments = vec![f.address(format)?];
        for index in 0..2 {
            let field = f.field(result, &quotient, index)?;
            arguments.push(f.load(ValueType::I64, field)?);
        }
        f.call(printf, &arguments)?;
        f.ret(0)
    })?;

    Ok(std::io::stdout().write_all(&module.finish()?)?)
}
