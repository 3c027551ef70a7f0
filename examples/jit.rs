use seldag::{CType, Context, Jit, Options, Signature, ValueType};

fn main() -> seldag::Result<()> {
    let mut context = Context::new(Options::jit())?;
    let mut module = context.module();

    // The sum of the squares below `n`.
    module.function("squares", &Signature::new(&[CType::I64], CType::I64), |f| {
        let n = f.argument(0)?;
        let sum = f.variable(ValueType::I64, 0)?;
        f.for_range(0, n, |f, i| {
            let square = f.mul(i, i)?;
            let next = f.add(sum, square)?;
            f.set(sum, next)
        })?;
        f.ret(sum)
    })?;

    // SAFETY: the type is the function's, and `code` outlives the call.
    let code = unsafe { Jit::new().load(module)? };
    let squares: extern "C" fn(i64) -> i64 = unsafe { code.function("squares")? };
    assert_eq!(squares(1000), 332_833_500);
    println!("{}", squares(1000));
    Ok(())
}
