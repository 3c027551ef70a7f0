//! Each construct against the real runtime, at both levels, with 1, 2 and 8 threads. The runtime reduces atomically
//! with two, and by a tree with eight.

mod atomics;
mod loops;
mod misuse;
mod offload;
mod reductions;
mod tasks;
mod teams;

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{LazyLock, Mutex};

use seldag::openmp::{self, Parallel, Wait};
use seldag::{
    CType, Code, Context, FunctionBuilder, Jit, Opcode, Operand, Options, Ordering, Result, Signature, Value, ValueType,
};

type Builder<'a, 'b> = &'a mut FunctionBuilder<'b>;

const I64: ValueType = ValueType::I64;
const THREADS: [i64; 3] = [1, 2, 8];
const CELLS: usize = 2048;

fn signature() -> Signature {
    Signature::new(&[CType::POINTER, CType::I64], CType::VOID)
}

type Function = extern "C" fn(*mut i64, i64);
type Request = (Function, Vec<i64>, i64);
type Line = (Sender<Request>, Receiver<Vec<i64>>);

/// One lasting thread calls every program, and nothing is loaded meanwhile. The runtime itself races when threads that have
/// started teams exit, and when one thread registers an image while another offloads.
static CALLER: LazyLock<Mutex<Line>> = LazyLock::new(|| {
    let ((requests, inbox), (outbox, answers)) = (channel::<Request>(), channel());
    std::thread::spawn(move || {
        for (function, mut cells, threads) in inbox {
            function(cells.as_mut_ptr(), threads);
            outbox.send(cells).unwrap();
        }
    });
    Mutex::new((requests, answers))
});

fn call(code: &Code, initial: &[i64], threads: i64) -> Vec<i64> {
    let (mut cells, caller) = (initial.to_vec(), CALLER.lock().unwrap());
    cells.resize(CELLS, 0);
    caller.0.send((unsafe { code.function("f") }.unwrap(), cells, threads)).unwrap();
    caller.1.recv().unwrap()
}

/// A function of the address of the cells, and the number of threads.
struct Program([Code; 2]);

impl Program {
    fn new(body: impl Fn(Builder, Value, Value) -> Result<()>) -> Self {
        Self([false, true].map(|optimize| {
            let mut context = Context::new(Options { optimize, verify: true, ..Options::jit() }).unwrap();
            let mut module = context.module();
            let built = module.function("f", &signature(), |f| {
                body(f, f.argument(0)?, f.argument(1)?)?;
                f.ret_void()
            });
            built
                .and(CALLER.lock().map(|_alone| unsafe { Jit::new().load(module) }).unwrap())
                .unwrap_or_else(|error| panic!("{error}"))
        }))
    }

    /// Its body is that of a team, and gets the address of the cells.
    fn team(body: impl Fn(Builder, Value) -> Result<()>) -> Self {
        Self::new(|f, cells, threads| openmp::parallel(f, &Parallel::new().num_threads(threads), |f, _| body(f, cells)))
    }

    /// One thread of the team runs the body, and the others are there for its tasks.
    fn one_of_team(body: impl Fn(Builder, Value) -> Result<()>) -> Self {
        Self::team(|f, cells| openmp::single(f, Wait::Barrier, |f| body(f, cells)))
    }

    /// The cells start as `initial` and then zeros. `check` gets them and the number of threads.
    fn run(&self, initial: &[i64], mut check: impl FnMut(&[i64], i64)) {
        for (code, threads) in self.0.iter().flat_map(|code| THREADS.map(|threads| (code, threads))) {
            check(&call(code, initial, threads), threads);
        }
    }

    #[track_caller]
    fn leaves(&self, initial: &[i64], expected: impl Fn(i64) -> Vec<i64>) {
        self.run(initial, |cells, threads| {
            let expected = expected(threads);
            assert_eq!(cells[..expected.len()], expected, "with {threads} threads");
        })
    }
}

fn cell(f: Builder, cells: Value, index: impl Into<Operand>) -> Result<Value> {
    f.element(cells, &CType::I64, index)
}

fn read(f: Builder, cells: Value, index: impl Into<Operand>) -> Result<Value> {
    cell(f, cells, index).and_then(|address| f.load(I64, address))
}

fn write(f: Builder, cells: Value, index: impl Into<Operand>, value: impl Into<Operand>) -> Result<()> {
    let (value, address) = (f.constant(I64, value)?, cell(f, cells, index)?);
    f.store(value, address)
}

/// Adds atomically, and gives the old value.
fn count(f: Builder, cells: Value, index: impl Into<Operand>, amount: impl Into<Operand>) -> Result<Value> {
    let (amount, address) = (f.constant(I64, amount)?, cell(f, cells, index)?);
    f.atomic_rmw(Opcode::Add, address, amount, Ordering::SequentiallyConsistent)
}

fn pause(f: Builder, microseconds: i32) -> Result<()> {
    let usleep = f.module().import("usleep", &Signature::new(&[CType::I32], CType::I32))?;
    f.constant(ValueType::I32, microseconds).and_then(|time| f.call_void(usleep, &[time]))
}

/// `cells[index] = cells[index] * factor + addend`, so slowly that anything which comes between is lost.
fn slow_update(f: Builder, cells: Value, index: i32, factor: i32, addend: impl Into<Operand>) -> Result<()> {
    let old = read(f, cells, index)?;
    pause(f, 100)?;
    let new = f.mul(old, factor).and_then(|scaled| f.add(scaled, addend))?;
    write(f, cells, index, new)
}

/// Calls one of the runtime's `int omp_NAME(void)`.
fn query(f: Builder, name: &str) -> Result<Value> {
    let function = f.module().import(&format!("omp_{name}"), &Signature::new(&[], CType::I32))?;
    f.call(function, &[]).and_then(|answer| f.sext(answer, I64))
}

fn number(f: Builder) -> Result<Value> {
    openmp::thread_number(f).and_then(|number| f.sext(number, I64))
}

/// The runtime reads its settings once, so a test that needs some runs again in a process of its own. Tells whether this is it.
fn is_run_with(settings: &[(&str, &str)]) -> bool {
    if std::env::var_os("SELDAG_TEST_CHILD").is_some() {
        return true;
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap()]).env("SELDAG_TEST_CHILD", "1");
    let output = child.envs(settings.iter().copied()).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{settings:?}: {printed}");
    false
}
