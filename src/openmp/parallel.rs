//! A team of threads. Each calls the outlined body with the addresses of two thread numbers, and the environment.

use super::runtime::{self, Purpose, Site, clause, int, integer_clause};
use super::sharing::{Copies, copy_clauses};
use crate::{CType, FunctionBuilder, Operand, Result, Signature, Value, ValueType};

/// Where a team's threads run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcBind {
    /// In the place of the thread that starts the team.
    Primary = 2,
    /// In the places next to it.
    Close = 3,
    /// Far from each other.
    Spread = 4,
}

/// The clauses of [`parallel`].
#[derive(Clone, Debug, Default)]
pub struct Parallel {
    threads: Option<Operand>,
    binding: Option<ProcBind>,
    condition: Option<Operand>,
    copies: Copies,
}

impl Parallel {
    /// No clauses, so the runtime chooses the number of threads.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for so many threads.
    pub fn num_threads(self, count: impl Into<Operand>) -> Self {
        Self { threads: Some(count.into()), ..self }
    }

    /// Says where the threads run, if the runtime binds threads at all.
    pub fn proc_bind(self, binding: ProcBind) -> Self {
        Self { binding: Some(binding), ..self }
    }

    /// The `if` clause: when the `i1` is false, the team has one thread.
    pub fn only_if(self, condition: impl Into<Operand>) -> Self {
        Self { condition: Some(condition.into()), ..self }
    }

    copy_clauses!();

    fn fork(&self, f: &mut FunctionBuilder<'_>, function: Value, environment: Value) -> Result<()> {
        let site = Site::new(f, Purpose::Plain)?;
        if let Some(count) = self.threads {
            let count = integer_clause(f, "num_threads", count, ValueType::I32)?;
            site.call(f, "__kmpc_push_num_threads", &[count])?;
        }
        if let Some(binding) = self.binding {
            int(f, binding as i32).and_then(|binding| site.call(f, "__kmpc_push_proc_bind", &[binding]))?;
        }
        let signature = Signature::variadic(&[CType::POINTER, CType::I32, CType::POINTER], CType::VOID);
        let arguments = [site.location, int(f, 1)?, function, environment];
        runtime::call_as(f, "__kmpc_fork_call", &signature, &arguments).map(drop)
    }
}

/// Runs `body` on each thread of a new team, and waits for all of them. It gets the addresses of its private copies.
pub fn parallel(
    f: &mut FunctionBuilder<'_>,
    clauses: &Parallel,
    body: impl FnOnce(&mut FunctionBuilder<'_>, &[Value]) -> Result<()>,
) -> Result<()> {
    let signature = Signature::new(&[CType::POINTER, CType::POINTER, CType::POINTER], CType::VOID);
    let closure = f.closure("parallel", &signature, (2, 0), |f| {
        let copies = clauses.copies.on_stack(f)?;
        if clauses.copies.has_originals() {
            // The body may change an original.
            super::synchronize::Wait::Barrier.build(f)?;
        }
        f.region("parallel", |f| body(f, &copies))?;
        f.ret_void()
    })?;
    let (function, environment) = (f.address(closure.function)?, runtime::room(f, closure.size)?);
    f.store_captures(&closure, environment)?;
    let Some(condition) = clauses.condition else { return clauses.fork(f, function, environment) };
    let condition = clause(f, "only_if", condition, ValueType::I1)?;
    let alone = |f: &mut FunctionBuilder<'_>| {
        let (site, unread) = (Site::new(f, Purpose::Plain)?, runtime::word(f, 0)?);
        site.call(f, "__kmpc_serialized_parallel", &[])?;
        f.call_void(closure.function, &[unread, unread, environment])?;
        site.call(f, "__kmpc_end_serialized_parallel", &[])
    };
    f.if_else(condition, |f| clauses.fork(f, function, environment), alone)
}

/// The running thread's number in its team, as an `i32`.
pub fn thread_number(f: &mut FunctionBuilder<'_>) -> Result<Value> {
    runtime::ask(f, "omp_get_thread_num", &[], CType::I32)
}

/// How many threads the team has, as an `i32`.
pub fn thread_count(f: &mut FunctionBuilder<'_>) -> Result<Value> {
    runtime::ask(f, "omp_get_num_threads", &[], CType::I32)
}
