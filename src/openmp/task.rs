//! Tasks. The runtime allocates each; after its own header come the private copies, and then the body's environment.

use super::runtime::{self, Purpose, Site, clause, int, word};
use super::sharing::{Copies, copy_clauses};
use super::synchronize::bracket;
use crate::{CType, FunctionBuilder, Operand, Result, Signature, Value, ValueType};

/// The size of `kmp_task_t`, rounded up so that what follows is aligned for anything.
const HEADER_BYTES: u64 = 48;
const TIED: i32 = 1;
const FINAL: i32 = 2;

/// How a task uses an address, which orders it after earlier tasks of the same parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depend {
    /// It reads, so it waits for those that write.
    In = 1,
    /// It writes, or reads and writes, so it waits for all.
    Out = 3,
    /// Like `Out`, but such tasks in a row run in any order, one at a time.
    MutexInOutSet = 4,
    /// Like `Out`, but such tasks in a row may run at once.
    InOutSet = 8,
}

/// The clauses of [`task`].
#[derive(Clone, Debug, Default)]
pub struct Task {
    dependences: Vec<(Depend, Operand)>,
    condition: Option<Operand>,
    is_final: Option<Operand>,
    copies: Copies,
}

impl Task {
    /// No clauses.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a dependence on what is at `address`.
    pub fn depend(mut self, kind: Depend, address: impl Into<Operand>) -> Self {
        self.dependences.push((kind, address.into()));
        self
    }

    /// The `if` clause: when the `i1` is false, the thread waits for the dependences and runs the task at once.
    pub fn only_if(self, condition: impl Into<Operand>) -> Self {
        Self { condition: Some(condition.into()), ..self }
    }

    /// The `final` clause: when the `i1` is true, all tasks that this one makes are run at once, and are final too.
    pub fn final_if(self, condition: impl Into<Operand>) -> Self {
        Self { is_final: Some(condition.into()), ..self }
    }

    copy_clauses!();

    pub(super) fn has_dependences(&self) -> bool {
        !self.dependences.is_empty()
    }

    /// The runtime's two lists, each as a count and an address. An entry is an address, a length that is not read, and the kind.
    fn dependence_lists(&self, f: &mut FunctionBuilder<'_>) -> Result<Option<[Value; 4]>> {
        if !self.has_dependences() {
            return Ok(None);
        }
        let mut fields = Vec::new();
        for &(kind, address) in &self.dependences {
            fields.extend([clause(f, "depend", address, ValueType::POINTER)?, word(f, 1)?, word(f, kind as i32)?]);
        }
        Ok(Some([int(f, self.dependences.len() as u64)?, runtime::record(f, &fields)?, int(f, 0)?, word(f, 0)?]))
    }

    /// With a `device`, it is a target task, which the runtime gives to a helper thread.
    pub(super) fn spawn(
        &self,
        f: &mut FunctionBuilder<'_>,
        device: Option<Value>,
        body: impl FnOnce(&mut FunctionBuilder<'_>, &[Value]) -> Result<()>,
    ) -> Result<()> {
        let environment = HEADER_BYTES.saturating_add(self.copies.size().min(i64::MAX as u64).next_multiple_of(8));
        let copies_in = |f: &mut FunctionBuilder<'_>, task: Value| {
            f.offset(task, HEADER_BYTES).and_then(|start| self.copies.addresses(f, start))
        };
        let signature = Signature::new(&[CType::I32, CType::POINTER], CType::I32);
        let closure = f.closure("task", &signature, (1, environment), |f| {
            let copies = copies_in(f, f.argument(1)?)?;
            f.region("task", |f| body(f, &copies)).and_then(|()| f.ret(0))
        })?;

        let is_final = clause(f, "final_if", self.is_final.unwrap_or(false.into()), ValueType::I1)?;
        let flags = int(f, TIED | FINAL).and_then(|both| f.select(is_final, both, TIED))?;
        let (site, size) = (Site::new(f, Purpose::Plain)?, word(f, environment + closure.size)?);
        let mut arguments = site.with(&[flags, size, word(f, 0)?, f.address(closure.function)?]);
        arguments.extend(device);
        let allocate = if device.is_some() { "__kmpc_omp_target_task_alloc" } else { "__kmpc_omp_task_alloc" };
        let task = runtime::ask(f, allocate, &arguments, CType::POINTER)?;
        copies_in(f, task).and_then(|copies| self.copies.initialize(f, &copies))?;
        f.offset(task, environment).and_then(|address| f.store_captures(&closure, address))?;

        let lists = self.dependence_lists(f)?;
        let defer = |f: &mut FunctionBuilder<'_>| match lists {
            Some(lists) => site.call(f, "__kmpc_omp_task_with_deps", &[&[task], &lists[..]].concat()),
            None => site.call(f, "__kmpc_omp_task", &[task]),
        };
        let Some(condition) = self.condition else { return defer(f) };
        let condition = clause(f, "only_if", condition, ValueType::I1)?;
        f.if_else(condition, defer, |f| {
            if let Some(lists) = lists {
                site.call(f, "__kmpc_omp_wait_deps", &lists)?;
            }
            site.call(f, "__kmpc_omp_task_begin_if0", &[task])?;
            f.call_void(closure.function, &[site.thread, task])?;
            site.call(f, "__kmpc_omp_task_complete_if0", &[task])
        })
    }
}

/// Makes a task of `body`, which any thread of the team may run later. What it captures and its firstprivate copies are taken now.
/// A stack slot that it uses must last until it is done.
pub fn task(
    f: &mut FunctionBuilder<'_>,
    clauses: &Task,
    body: impl FnOnce(&mut FunctionBuilder<'_>, &[Value]) -> Result<()>,
) -> Result<()> {
    clauses.spawn(f, None, body)
}

/// Waits for the tasks that the current task has made, but not for theirs.
pub fn taskwait(f: &mut FunctionBuilder<'_>) -> Result<()> {
    Site::new(f, Purpose::Plain)?.call(f, "__kmpc_omp_taskwait", &[])
}

/// Runs `body`, and waits for the tasks that it makes and all their descendants.
pub fn taskgroup(f: &mut FunctionBuilder<'_>, body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>) -> Result<()> {
    bracket(f, ("taskgroup", "taskgroup"), &[], body)
}
