//! The time from the first builder call to callable code, and the time that the code runs, for seldag and for
//! Cranelift. Both keep their contexts from one function to the next. Freeing the code is not timed.

mod ours;
mod program;
mod theirs;

use std::time::Duration;

use criterion::{BatchSize, BenchmarkId, Criterion};

use program::{Function, MEMORY_WORDS, Step};

const TRIPS: i64 = 100;

trait Compiler {
    const NAME: &str;
    /// An empty module, whose making is not timed.
    type Blank;
    type Code;

    fn new() -> Self;
    fn blank() -> Self::Blank;
    fn compile(&mut self, blank: Self::Blank, loops: &[Vec<Step>]) -> (Self::Code, Function);
}

/// Gives the function's result, and the memory that it leaves.
fn measure<C: Compiler>(criterion: &mut Criterion, operations: usize) -> (i64, [i64; MEMORY_WORDS]) {
    let (mut compiler, loops) = (C::new(), program::generate(operations));
    let mut group = criterion.benchmark_group(operations.to_string());
    group.bench_function(BenchmarkId::new("compile", C::NAME), |timer| {
        timer.iter_batched(C::blank, |blank| compiler.compile(blank, &loops), BatchSize::PerIteration)
    });
    let (_code, function) = compiler.compile(C::blank(), &loops);
    let run = || {
        let mut memory = std::array::from_fn(|index| index as i64 * 0x0123_4567);
        (function(memory.as_mut_ptr(), TRIPS), memory)
    };
    group.bench_function(BenchmarkId::new("run", C::NAME), |timer| timer.iter(run));
    run()
}

fn main() {
    let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1));
    let mut criterion = criterion.measurement_time(Duration::from_secs(3)).configure_from_args();
    for operations in [10, 1_000, 100_000] {
        let ours = measure::<ours::Seldag>(&mut criterion, operations);
        assert!(ours == measure::<theirs::Cranelift>(&mut criterion, operations), "the results differ");
    }
}
