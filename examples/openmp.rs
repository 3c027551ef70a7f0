//! A parallel loop with a reduction, and a graph of tasks. It needs Debian's libomp-22-dev.

use seldag::openmp::{self, Depend, Loop, Operator, Parallel, Range, Reduction, Task, Wait};
use seldag::{CType, Context, Error, FunctionBuilder, Jit, Options, Result, Signature, Value, ValueType};

const I64: ValueType = ValueType::I64;

/// The sum of the squares below `n`.
fn squares(f: &mut FunctionBuilder<'_>) -> Result<()> {
    let (total, zero) = (f.stack_slot(&CType::I64)?, f.constant(I64, 0)?);
    f.store(zero, total)?;
    let all = Loop::new(Range::new(0, f.argument(0)?));
    openmp::parallel_for(f, &all, &[Reduction::new(Operator::Add, I64, total)], |f, counters, sums| {
        let square = f.mul(counters[0], counters[0])?;
        let next = f.add(sums[0], square)?;
        f.set(sums[0], next)
    })?;
    let result = f.load(I64, total)?;
    f.ret(result)
}

/// A task that stores the sum of two cells in a third, once they are ready.
fn add_cells(f: &mut FunctionBuilder<'_>, sum: Value, a: Value, b: Value) -> Result<()> {
    let clauses = Task::new().depend(Depend::In, a).depend(Depend::In, b).depend(Depend::Out, sum);
    openmp::task(f, &clauses, |f, _| {
        let (a, b) = (f.load(I64, a)?, f.load(I64, b)?);
        let value = f.add(a, b)?;
        f.store(value, sum)
    })
}

/// Counts the paths through a square grid whose first row and column hold ones. Each cell is a task.
fn paths(f: &mut FunctionBuilder<'_>) -> Result<()> {
    let (grid, side) = (f.argument(0)?, f.argument(1)?);
    let cell = |f: &mut FunctionBuilder<'_>, row: Value, column: Value| {
        let index = f.mul(row, side).and_then(|start| f.add(start, column))?;
        f.element(grid, &CType::I64, index)
    };
    let spawn = |f: &mut FunctionBuilder<'_>, row: Value, column: Value| {
        let (above, left) = (f.sub(row, 1)?, f.sub(column, 1)?);
        let (own, a, b) = (cell(f, row, column)?, cell(f, above, column)?, cell(f, row, left)?);
        add_cells(f, own, a, b)
    };
    openmp::parallel(f, &Parallel::new(), |f, _| {
        openmp::single(f, Wait::Barrier, |f| {
            f.for_range(1, side, |f, row| f.for_range(1, side, |f, column| spawn(f, row, column)))
        })
    })?;
    f.ret_void()
}

fn check(name: &str, found: i64, expected: i64) -> Result<()> {
    println!("{name}: {found}");
    if found == expected { Ok(()) } else { Err(Error::new(format!("{name} should be {expected}"))) }
}

fn main() -> Result<()> {
    let mut context = Context::new(Options::jit())?;
    let mut module = context.module();
    module.function("squares", &Signature::new(&[CType::I64], CType::I64), squares)?;
    module.function("paths", &Signature::new(&[CType::POINTER, CType::I64], CType::VOID), paths)?;

    // SAFETY: the types are the functions', the grid has the size that is given, and `code` outlives the calls.
    let code = unsafe { Jit::new().load(module)? };
    let squares: extern "C" fn(i64) -> i64 = unsafe { code.function("squares")? };
    let paths: unsafe extern "C" fn(*mut i64, i64) = unsafe { code.function("paths")? };
    let (n, mut grid) = (1_000_000, [1; 21 * 21]);
    unsafe { paths(grid.as_mut_ptr(), 21) };

    check("squares", squares(n), (n - 1) * n * (2 * n - 1) / 6)?;
    // 40 choose 20.
    check("paths", grid[21 * 21 - 1], (1..=20).fold(1, |ways, k| ways * (20 + k) / k))
}
