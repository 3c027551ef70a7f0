//! Compiling and dropping modules leaves memory flat. It is alone in its process, so that nothing else is counted.

use seldag::{CType, Context, Data, Jit, Options, Signature, Storage, ValueType};

/// The pages that are mapped, and those that are resident.
fn pages() -> Vec<u64> {
    std::fs::read_to_string("/proc/self/statm")
        .unwrap()
        .split(' ')
        .take(2)
        .map(|count| count.parse().unwrap())
        .collect()
}

#[test]
fn a_hundred_thousand_modules_leave_nothing_behind() {
    let (mut context, jit) = (Context::new(Options::jit()).unwrap(), Jit::new());
    let mut compile_and_run = |number: i64| {
        let (mut module, name) = (context.module(), format!("f{number}"));
        let signature = Signature::new(&[CType::I64], CType::I64);
        let storage = [Storage::Constant, Storage::Mutable, Storage::ThreadLocal][number as usize % 3];
        let (cell, labs) =
            (module.data(storage, Data::aligned(8).bytes(&number.to_le_bytes()))?, module.import("labs", &signature)?);
        module.function(&name, &signature, |f| {
            let sum = f.load(ValueType::I64, cell).and_then(|own| f.add(own, f.argument(0)?))?;
            f.call(labs, &[sum]).and_then(|result| f.ret(result))
        })?;
        let code = unsafe { jit.load(module)? };
        assert_eq!(unsafe { code.function::<extern "C" fn(i64) -> i64>(&name)? }(-2 * number), number);
        seldag::Result::Ok(())
    };
    (0..1000).try_for_each(&mut compile_and_run).unwrap();
    let before = pages();
    (1000..101_000).try_for_each(&mut compile_and_run).unwrap();
    let after = pages();
    // Three bytes for each module would come to more.
    assert!(after.iter().zip(&before).all(|(after, before)| *after < before + 64), "{before:?} pages became {after:?}");
}
