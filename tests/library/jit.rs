use std::sync::atomic::{AtomicI64, Ordering};

use seldag::{CType, Code, Data, Jit, Linkage, Module, Signature, Storage, ValueType};

use crate::{binary, call, compile, context, load};

/// `f` returns one more than the import `other` does.
fn calling_other(module: &mut Module<'_>) {
    let other = module.import("other", &binary()).unwrap();
    let body = |f: &mut seldag::FunctionBuilder<'_>| {
        let result = f.call(other, &[f.argument(0)?, f.argument(1)?]).and_then(|result| f.add(result, 1))?;
        f.ret(result)
    };
    module.function("f", &binary(), body).unwrap();
}

/// The permissions of the mapping that holds `address`.
fn permissions(address: *const ()) -> Option<String> {
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().find_map(|line| {
        let mut words = line.split([' ', '-']).map(|word| usize::from_str_radix(word, 16).ok());
        (words.next()??..words.next()??)
            .contains(&(address as usize))
            .then(|| line.split(' ').nth(1).unwrap()[..3].to_owned())
    })
}

#[test]
fn a_panic_of_the_host_unwinds_through_the_code() {
    extern "C-unwind" fn divide(a: i64, b: i64) -> i64 {
        a / b
    }
    let mut context = context(true);
    let mut module = context.module();
    calling_other(&mut module);
    let code = unsafe { Jit::new().symbol("other", divide as _).load(module) }.unwrap();
    assert_eq!(call(&code, 12, 3), 5);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| call(&code, 1, 0))).is_err());
}

#[test]
fn a_call_reaches_code_that_is_gigabytes_away() {
    let mut context = context(true);
    let mut module = context.module();
    module
        .function("f", &binary(), |f| f.sub(f.argument(0)?, f.argument(1)?).and_then(|difference| f.ret(difference)))
        .unwrap();
    let callee = load(module);
    // Each caller has data after its code, so one of them is far from the callee.
    let callers = [(); 3].map(|()| {
        let mut module = context.module();
        module.data(Storage::Mutable, Data::aligned(1).zeros(3 << 29)).unwrap();
        calling_other(&mut module);
        unsafe { Jit::new().symbol("other", callee.address("f").unwrap()).load(module) }.unwrap()
    });
    let distance = |code: &Code| (code.address("f").unwrap() as usize).abs_diff(callee.address("f").unwrap() as usize);
    assert!(callers.iter().any(|caller| distance(caller) > 1 << 31));
    assert!(callers.iter().all(|caller| call(caller, 9, 2) == 8));
}

#[test]
fn imports_come_from_the_system_or_are_named_as_missing() {
    let [_, code] = compile(|f| {
        let hypot = f.module().import("hypot", &Signature::new(&[CType::F64, CType::F64], CType::F64))?;
        let sides = [f.sitofp(f.argument(0)?, ValueType::F64)?, f.sitofp(f.argument(1)?, ValueType::F64)?];
        let length = f.call(hypot, &sides).and_then(|length| f.fptosi(length, ValueType::I64))?;
        f.ret(length)
    });
    assert_eq!(call(&code, 3, 4), 5);
    let mut context = context(true);
    let mut module = context.module();
    calling_other(&mut module);
    assert_eq!(unsafe { Jit::new().load(module) }.err().unwrap().to_string(), "nothing that is loaded defines `other`");
    assert!(
        unsafe { Jit::new().library("libabsent.so").map(drop) }
            .err()
            .unwrap()
            .to_string()
            .starts_with("cannot load libabsent.so")
    );
}

#[test]
fn each_page_allows_what_it_needs_and_no_more() {
    let mut context = context(true);
    let mut module = context.module();
    let f = module.function("f", &binary(), |f| f.ret(7)).unwrap();
    for (name, storage, align) in [("table", Storage::Constant, 8), ("cell", Storage::Mutable, 1 << 20)] {
        let symbol = module.declare_data(name, Linkage::Export, storage).unwrap();
        module.define_data(symbol, Data::aligned(align).address(f, 0)).unwrap();
    }
    let code = load(module);
    let [f, table, cell] = ["f", "table", "cell"].map(|name| code.address(name).unwrap());
    assert_eq!([f, table, cell].map(|address| permissions(address).unwrap()), ["r-x", "r--", "rw-"]);
    assert_eq!(unsafe { [*table.cast::<*const ()>(), *cell.cast()] }, [f, f]);
    assert_eq!(cell as usize % (1 << 20), 0);
}

#[test]
fn each_thread_has_its_own_variables() {
    let [_, code] = compile(|f| {
        let counter = f.module().data(Storage::ThreadLocal, Data::aligned(64).bytes(&10i64.to_le_bytes()))?;
        let next = f.load(ValueType::I64, counter).and_then(|count| f.add(count, f.argument(0)?))?;
        f.store(next, counter)?;
        f.ret(next)
    });
    let count = |by| assert_eq!([call(&code, by, 0), call(&code, by, 0)], [10 + by, 10 + 2 * by]);
    std::thread::scope(|scope| (1..4).for_each(|by| _ = scope.spawn(move || count(by))));
    count(7);
}

#[test]
fn functions_run_at_the_start_and_at_the_end() {
    static CELL: AtomicI64 = AtomicI64::new(0);
    let mut context = context(true);
    let mut module = context.module();
    let cell = module.declare_data("cell", Linkage::Import, Storage::Mutable).unwrap();
    let [start, end] = [1, 2].map(|number| {
        let body = |f: &mut seldag::FunctionBuilder<'_>| {
            f.constant(ValueType::I64, number).and_then(|number| f.store(number, cell)).and_then(|()| f.ret_void())
        };
        module.function(&format!("set{number}"), &Signature::new(&[], CType::VOID), body).unwrap()
    });
    module.run_at_start(start).and(module.run_at_exit(end)).unwrap();
    let code = unsafe { Jit::new().symbol("cell", CELL.as_ptr().cast()).load(module) }.unwrap();
    assert_eq!(CELL.load(Ordering::Relaxed), 1);
    drop(code);
    assert_eq!(CELL.load(Ordering::Relaxed), 2);
}

#[test]
fn perf_is_told_of_each_function() {
    let mut context = context(true);
    let mut module = context.module();
    module.function("two\nlines", &binary(), |f| f.ret(0)).unwrap();
    let code = unsafe { Jit::new().perf_map(true).load(module) }.unwrap();
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let last = map.lines().last().unwrap();
    assert!(
        last.starts_with(&format!("{:x} ", code.address("two\nlines").unwrap() as usize))
            && last.ends_with(" two lines"),
        "{map}"
    );
}
