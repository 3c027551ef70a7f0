//! Each mistake is an error that names the operation and the types.

use seldag::{
    Access, CType, Context, Data, FunctionBuilder, IntCond, Jit, Linkage, Opcode, Options, Ordering, Result, Signature,
    Storage, ValueType as Type,
};

use crate::{binary, call, context, load, refusal};

type Body = fn(&mut FunctionBuilder<'_>) -> Result<()>;

#[test]
fn in_a_function() {
    let cases: [(Body, &str); 24] = [
        (
            |f| f.constant(Type::I32, 1).and_then(|a| f.add(a, f.argument(0)?)).map(drop),
            "`add` needs integers of one type, but got i32 and i64",
        ),
        (|f| f.fadd(f.argument(0)?, 1.5).map(drop), "`fadd` needs floats of one type, but got i64 and the number 1.5"),
        (|f| f.mul(1, 2).map(drop), "`mul` needs integers of one type, but got the number 1 and the number 2"),
        (|f| f.constant(Type::I8, 256).map(drop), "`constant` needs i8 here, but got the number 256"),
        (|f| f.constant(Type::I8, -129).map(drop), "`constant` needs i8 here, but got the number -129"),
        (|f| f.constant(Type::int(1 << 18 | 8), 0).map(drop), "`constant`: no value has the type"),
        (|f| f.variable(Type::I8.vector(4096), 0).map(drop), "`variable`: no value has the type"),
        (|f| f.zext(f.argument(0)?, Type::I8).map(drop), "`zext` cannot turn i64 into i8"),
        (|f| f.operation(Opcode::Store, &[]).map(drop), "`store` is not an arithmetic operation"),
        (|f| f.extract_lane(f.argument(0)?, 0).map(drop), "`extract_lane` needs a vector with a lane 0, but got i64"),
        (|f| f.argument(2).map(drop), "`argument` 2 is asked of a function that has 2"),
        (|f| f.store(1, f.argument(0)?), "`store` cannot tell the type of the number 1"),
        (
            |f| f.load_with(Type::I32, 0, Access::atomic(Ordering::Release)).map(drop),
            "`load` of i32 cannot be `release`",
        ),
        (
            |f| f.atomic_rmw(Opcode::Fadd, 0, f.argument(0)?, Ordering::Relaxed).map(drop),
            "`atomic_rmw` cannot do `fadd` on i64",
        ),
        (
            |f| f.stack_slot(&CType::array(&CType::I64, u64::MAX)).map(drop),
            "`stack_slot`: a type on the stack has at most",
        ),
        (|f| f.call(f.this(), &[]).map(drop), "`call`: `f` takes 2 arguments, but got 0"),
        (
            |f| f.constant(Type::F32, 0).and_then(|x| f.call(f.this(), &[x, x])).map(drop),
            "`call`: `f` takes i64 as argument 0, but got f32",
        ),
        (|f| f.ret_void(), "`ret_void` is in a function that returns i64"),
        (|f| f.ret(0).and_then(|()| f.ret(1)), "`ret` comes after the end of its block"),
        (|f| f.va_start().map(drop), "`va_start` is in a function that is not variadic"),
        (|f| f.region("lock", |f| f.ret(0)), "`ret` crosses the border of the region `lock`"),
        (|f| f.if_then(f.argument(0)?, |_| Ok(())), "`branch` needs i1 here, but got i64"),
        (|_| Ok(()), "the block has no terminator"),
        (|f| f.module().finish().map(drop), "a module cannot be finished while"),
    ];
    for (body, expected) in cases {
        let message = refusal(body);
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn with_blocks() {
    let message = refusal(|f| {
        let next = f.block();
        f.switch_to(next)
    });
    assert_eq!(message, "`switch_to` leaves a block that has not been ended");
    let message = refusal(|f| {
        let again = f.block();
        f.fall_into(again)?;
        f.fall_into(again)
    });
    assert_eq!(message, "`switch_to` goes back to a block that has been filled");
    let message = refusal(|f| {
        let any = f.block();
        f.switch(f.argument(0)?, &[(1, any), (1, any)], any)
    });
    assert_eq!(message, "the switch has two cases for 1");
}

#[test]
fn a_value_is_used_only_where_it_is_certain_to_have_been_made() {
    for way in ["directly", "through a variable", "as read from a variable"] {
        let message = refusal(|f| {
            let (a, mut stray) = (f.argument(0)?, None);
            let (is_zero, variable) = (f.icmp(IntCond::Eq, a, 0)?, f.variable(Type::I64, a)?);
            f.if_then(is_zero, |f| {
                if way.starts_with("as") { f.get(variable) } else { f.add(a, 1) }.map(|value| stray = Some(value))
            })?;
            if way.starts_with("through") {
                f.set(variable, stray.unwrap())?;
                let next = f.block();
                return f.fall_into(next).and_then(|()| f.ret(variable));
            }
            f.ret(stray.unwrap())
        });
        assert!(message.starts_with("a value is used where its definition does not dominate"), "{way}: {message}");
    }
}

#[test]
fn in_a_module() {
    let mut context = context(true);
    let stale = context.module().string("gone").unwrap();
    let mut module = context.module();
    let (f, counter) = (
        module.declare_function("f", Linkage::Export, &binary()).unwrap(),
        module.declare_data("counter", Linkage::Local, Storage::ThreadLocal).unwrap(),
    );
    let puts = module.import("puts", &binary()).unwrap();
    let results = [
        (module.define(f, |f| f.ret(stale)), "in function `f`: `ret` got a symbol of another module"),
        (module.define(puts, |f| f.ret(0)), "`define`: `puts` is imported"),
        (module.define(counter, |f| f.ret(0)), "`define` needs a function, but `counter` is data"),
        (
            module.import("f", &Signature::new(&[], CType::VOID)).map(drop),
            "`f` is already declared, with another type or linkage",
        ),
        (
            module.import("g", &Signature::new(&[CType::VOID], CType::VOID)).map(drop),
            "`g`: an argument cannot be `void`",
        ),
        (module.import("a\0b", &binary()).map(drop), "\"a\\0b\" cannot be the name of a symbol"),
        (module.define_data(counter, Data::aligned(3)), "`define_data`: the alignment of `counter` is 3"),
        (
            module.define_data(counter, Data::aligned(1).zeros(u64::MAX).bytes(b"!")),
            "`define_data`: `counter` has more than",
        ),
        (
            module.data(Storage::Constant, Data::aligned(8).address(counter, 0)).map(drop),
            "`define_data`: `` cannot hold the address",
        ),
    ];
    for (result, expected) in results {
        let message = result.unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
    // Nothing is lost by them.
    module.define_data(counter, Data::aligned(8).zeros(8)).unwrap();
    module.define(f, |f| f.ret(f.argument(1)?)).unwrap();
    assert_eq!(module.define(f, |f| f.ret(0)).unwrap_err().to_string(), "`define`: `f` is already defined");
    assert_eq!(call(&load(module), 1, 2), 2);

    let mut module = context.module();
    module.declare_function("never", Linkage::Local, &binary()).unwrap();
    assert_eq!(unsafe { Jit::new().load(module) }.err().unwrap().to_string(), "`never` is declared but not defined");
    assert!(unsafe { Jit::new().load(Context::new(Options::object()).unwrap().module()) }.is_err());
}
