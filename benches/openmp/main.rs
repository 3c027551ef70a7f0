//! Three parallel programs from the OpenMP builder, beside `kernels.c` from `clang-22 -O2 -fopenmp` without vectorizing.
//! The two take turns, and a figure is the median of its rounds.

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/support/tools.rs"]
mod tools;

use std::path::Path;
use std::time::Instant;

use seldag::openmp::{self, Loop, Operator, Parallel, Range, Reduction, Schedule, Task, Wait};
use seldag::{
    CType, Context, FunctionBuilder, IntCond, Linkage, Options, Result, Signature, Value, ValueType, Variable,
};
use tools::{Outcome, command, repository, run};

const I64: ValueType = ValueType::I64;
const ROUNDS: usize = 9;

/// Returns what the iterations add up.
fn sum_over(
    f: &mut FunctionBuilder<'_>,
    clauses: &Loop,
    body: impl FnOnce(&mut FunctionBuilder<'_>, Value, Variable) -> Result<()>,
) -> Result<()> {
    let (total, zero) = (f.stack_slot(&CType::I64)?, f.constant(I64, 0)?);
    f.store(zero, total)?;
    let sum = [Reduction::new(Operator::Add, I64, total)];
    openmp::parallel_for(f, clauses, &sum, |f, counters, sums| body(f, counters[0], sums[0]))?;
    f.load(I64, total).and_then(|result| f.ret(result))
}

fn reduction(f: &mut FunctionBuilder<'_>) -> Result<()> {
    sum_over(f, &Loop::new(Range::new(0, f.argument(0)?)), |f, index, sum| {
        let mut x = f.mul(index, 0x9e37_79b9_7f4a_7c15u64)?;
        for (shift, factor) in [(30, 0xbf58_476d_1ce4_e5b9u64), (27, 0x94d0_49bb_1331_11eb)] {
            x = f.lshr(x, shift).and_then(|high| f.xor(x, high)).and_then(|mixed| f.mul(mixed, factor))?;
        }
        f.lshr(x, 40).and_then(|term| f.add(sum, term)).and_then(|next| f.set(sum, next))
    })
}

fn dynamic(f: &mut FunctionBuilder<'_>) -> Result<()> {
    sum_over(f, &Loop::new(Range::new(1, f.argument(0)?)).schedule(Schedule::Dynamic(16.into())), |f, index, steps| {
        let x = f.variable(I64, index)?;
        let step = |f: &mut FunctionBuilder<'_>| {
            let is_odd = f.and(x, 1).and_then(|low| f.icmp(IntCond::Ne, low, 0))?;
            let (up, down) = (f.mul(x, 3).and_then(|triple| f.add(triple, 1))?, f.lshr(x, 1)?);
            f.select(is_odd, up, down).and_then(|next| f.set(x, next))?;
            f.add(steps, 1).and_then(|next| f.set(steps, next))
        };
        f.while_loop(|f| f.icmp(IntCond::Ne, x, 1), step)
    })
}

fn fibonacci(f: &mut FunctionBuilder<'_>) -> Result<()> {
    let (this, n, results) = (f.this(), f.argument(0)?, [f.stack_slot(&CType::I64)?, f.stack_slot(&CType::I64)?]);
    f.icmp(IntCond::Slt, n, 2).and_then(|is_leaf| f.if_then(is_leaf, |f| f.ret(n)))?;
    for (less, place) in (1..).zip(results) {
        openmp::task(f, &Task::new(), |f, _| {
            f.sub(n, less).and_then(|smaller| f.call(this, &[smaller])).and_then(|result| f.store(result, place))
        })?;
    }
    openmp::taskwait(f)?;
    let (a, b) = (f.load(I64, results[0])?, f.load(I64, results[1])?);
    f.add(a, b).and_then(|sum| f.ret(sum))
}

fn object() -> Result<Vec<u8>> {
    let (mut context, signature) = (Context::new(Options::object())?, Signature::new(&[CType::I64], CType::I64));
    let mut module = context.module();
    let tree = module.declare_function("fibonacci", Linkage::Local, &signature)?;
    module.define(tree, fibonacci)?;
    module.function("reduction", &signature, reduction)?;
    module.function("dynamic", &signature, dynamic)?;
    module.function("tasks", &signature, |f| {
        let (n, place) = (f.argument(0)?, f.stack_slot(&CType::I64)?);
        openmp::parallel(f, &Parallel::new(), |f, _| {
            openmp::single(f, Wait::Barrier, |f| f.call(tree, &[n]).and_then(|result| f.store(result, place)))
        })?;
        f.load(I64, place).and_then(|result| f.ret(result))
    })?;
    module.finish()
}

fn link(kernels: &Path, executable: &Path) -> Outcome {
    let mut clang = command("clang-22", ["-O2", "-fopenmp", "-fno-vectorize", "-fno-slp-vectorize", "-o"]);
    run(clang.arg(executable).arg(kernels).arg(repository("benches/openmp/driver.c"))).map(drop)
}

fn main() -> Outcome {
    let folder = tempfile::tempdir().map_err(|cause| cause.to_string())?;
    let [kernels, ours, theirs] = ["kernels.o", "seldag", "clang"].map(|name| folder.path().join(name));
    std::fs::write(&kernels, object().map_err(|error| error.to_string())?).map_err(|cause| cause.to_string())?;
    link(&kernels, &ours).and(link(&repository("benches/openmp/kernels.c"), &theirs))?;
    println!("| Program | Run time |\n| --- | --- |");
    for arguments in [["reduction", "400000000"], ["dynamic", "2000000"], ["tasks", "30"]] {
        let timed = |program: &Path| {
            let start = Instant::now();
            run(&mut command(program, arguments)).map(|printed| (printed, start.elapsed().as_secs_f64()))
        };
        let mut ratios = Vec::new();
        for _ in 0..ROUNDS {
            let (own, other) = (timed(&ours)?, timed(&theirs)?);
            assert_eq!(own.0, other.0);
            ratios.push(own.1 / other.1);
        }
        ratios.sort_by(f64::total_cmp);
        println!("| {} | {:.2} |", arguments[0], ratios[ROUNDS / 2]);
    }
    Ok(())
}
