use seldag::openmp::*;

use crate::*;

#[track_caller]
fn refuses(message: &str, body: impl FnOnce(Builder, Value) -> Result<()>) {
    let mut context = Context::new(Options::jit()).unwrap();
    let error = context.module().function("f", &signature(), |f| body(f, f.argument(0)?)).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

fn ten() -> Loop {
    Loop::new(Range::new(0, 10))
}

fn nothing(_: Builder) -> Result<()> {
    Ok(())
}

#[test]
fn a_region_is_left_only_at_its_end() {
    refuses("`jump` crosses the border of the region `parallel`", |f, _| {
        let outside = f.block();
        parallel(f, &Parallel::new(), |f, _| f.jump(outside))
    });
    refuses("`jump` crosses the border of the region `workshare`", |f, _| {
        let outside = f.block();
        workshare(f, &ten(), |f, _| f.jump(outside))
    });
    refuses("`ret_void` crosses the border of the region `critical(a)`", |f, _| critical(f, "a", |f| f.ret_void()));
    refuses("`ret` crosses the border of the region `task`", |f, _| task(f, &Task::new(), |f, _| f.ret(0)));
    refuses("keep it in a `stack_slot`", |f, _| {
        let variable = f.variable(I64, 0)?;
        parallel(f, &Parallel::new(), |f, _| f.set(variable, 1))
    });
}

#[test]
fn constructs_in_forbidden_places() {
    let outside = "`ordered` is outside a loop that is `ordered`";
    refuses(outside, |f, _| ordered(f, nothing));
    refuses(outside, |f, _| workshare(f, &ten(), |f, _| ordered(f, nothing)));
    refuses(outside, |f, _| workshare(f, &ten().ordered(), |f, _| task(f, &Task::new(), |f, _| ordered(f, nothing))));
    refuses("`ordered` cannot be inside `critical()`", |f, _| {
        workshare(f, &ten().ordered(), |f, _| critical(f, "", |f| ordered(f, nothing)))
    });
    refuses("`barrier` cannot be inside `single`", |f, _| single(f, Wait::Barrier, barrier));
    refuses("`workshare` cannot be inside `task`", |f, _| {
        task(f, &Task::new(), |f, _| workshare(f, &ten(), |_, _| Ok(())))
    });
    refuses("`masked` cannot be inside `sections`", |f, _| sections(f, 1, Wait::Nowait, |f, _| masked(f, 0, nothing)));
    refuses("`critical(a)` cannot be inside `critical(a)`", |f, _| critical(f, "a", |f| critical(f, "a", nothing)));
    refuses("`target_enter` cannot be inside `target`", |f, _| {
        target(f, &Offload::new(), |f, _| target_enter(f, &Offload::new()))
    });
}

#[test]
fn clauses_that_do_not_fit() {
    refuses("`only_if` needs i1 here, but got i64", |f, word| {
        parallel(f, &Parallel::new().only_if(word), |_, _| Ok(()))
    });
    refuses("`num_threads` needs i32 here, but got the number 1.5", |f, _| {
        parallel(f, &Parallel::new().num_threads(1.5), |_, _| Ok(()))
    });
    refuses("`workshare` needs i64 here, but got i32", |f, word| {
        let end = f.trunc(word, ValueType::I32)?;
        workshare(f, &Loop::new(Range::new(word, end)), |_, _| Ok(()))
    });
    refuses("`reduce` has no `Xor` on f32", |f, word| {
        reduce(f, &[Reduction::new(Operator::Xor, ValueType::F32, word)], Wait::Barrier, |_, _| Ok(()))
    });
    refuses("`target_enter` cannot map `From`", |f, word| target_enter(f, &Offload::new().map(Map::From, word, 8)));
}

#[test]
fn a_missing_runtime_is_named_by_its_package() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("libomp.so.5"), "").unwrap();
    if !is_run_with(&[("LD_LIBRARY_PATH", folder.path().to_str().unwrap())]) {
        return;
    }
    let mut context = Context::new(Options::jit()).unwrap();
    let mut module = context.module();
    module.function("f", &signature(), |f| barrier(f).and(f.ret_void())).unwrap();
    let error = unsafe { Jit::new().load(module) }.err().unwrap().to_string();
    assert!(error.starts_with("cannot load libomp.so.5") && error.ends_with("package libomp-22-dev"), "{error}");
}

#[test]
fn other_processors_get_the_host_fallback() {
    for triple in ["aarch64-linux-gnu", "riscv64-linux-gnu"] {
        let mut context =
            Context::new(Options { triple: Some(triple.into()), verify: true, ..Options::default() }).unwrap();
        let mut module = context.module();
        let region =
            |f: Builder| target(f, &Offload::new().nowait(), |f, _| workshare(f, &ten().ordered(), |_, _| Ok(())));
        module.function("f", &signature(), |f| region(f).and(f.ret_void())).unwrap();
        let assembly = String::from_utf8(module.finish().unwrap()).unwrap();
        assert!(assembly.contains("__kmpc_omp_target_task_alloc") && !assembly.contains("__tgt_"));
    }
}
