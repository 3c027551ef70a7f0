use seldag::{CType, FunctionBuilder, Result, Signature, Value, ValueType};

use crate::{check, refusal};

/// Makes a closure, and calls it at once.
fn indirectly(
    f: &mut FunctionBuilder<'_>,
    body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<Value>,
) -> Result<(Value, u64)> {
    let closure = f.closure("inner", &Signature::new(&[CType::POINTER], CType::I64), (0, 0), |f| {
        body(f).and_then(|result| f.ret(result))
    })?;
    let environment = f.stack_slot(&CType::array(&CType::I64, closure.size / 8))?;
    f.store_captures(&closure, environment)?;
    Ok((f.call(closure.function, &[environment])?, closure.size))
}

#[test]
fn a_closure_sees_the_values_and_variables_of_all_its_makers() {
    check(&[(3, 4, 2 * (3 * 7 + 5) + 3)], |f| {
        let (a, seven) = (f.argument(0)?, f.constant(ValueType::I64, 7)?);
        let b = f.add(f.argument(1)?, 1).and_then(|b| f.variable(ValueType::I64, b))?;
        let (result, size) = indirectly(f, |f| {
            let (inner, _) = indirectly(f, |f| f.mul(a, seven).and_then(|product| f.add(product, b)))?;
            f.mul(inner, 2).and_then(|twice| f.add(twice, a))
        })?;
        assert_eq!(size, 16, "each value is captured once, and a constant never");
        f.ret(result)
    });
}

#[test]
fn nothing_leaks_out_of_a_closure() {
    let message = refusal(|f| {
        let (outer, mut leaked) = (f.argument(0)?, None);
        indirectly(f, |f| f.add(outer, 1).inspect(|&sum| leaked = Some(sum)))?;
        f.ret(leaked.unwrap())
    });
    assert_eq!(message, "`ret` got a value or a variable of another function");
    let message = refusal(|f| {
        let count = f.variable(ValueType::I64, 0)?;
        indirectly(f, |f| f.set(count, 1).and_then(|()| f.get(count))).map(drop)
    });
    assert!(message.starts_with("`set` got a variable of another function"), "{message}");
}
