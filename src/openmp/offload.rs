//! Target constructs. Where the runtime has no device, or refuses the kernel, the host runs the region on its own data.
//! That is all that is built for a processor other than x86-64.

use super::device_image;
use super::runtime::{self, Purpose, clause, int, integer_clause, word};
use super::task::{Depend, Task};
use crate::{CType, Error, FunctionBuilder, IntCond, Operand, Result, Signature, Value, ValueType};

const KERNEL_ARGUMENT: i64 = 0x20;
const BY_VALUE: i64 = 0x100;

/// What is done with a piece of memory. The device counts how often each is mapped, and copies only at the first and the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Map {
    /// Gets room on the device, or gives it up, without a copy. It is OpenMP's `alloc` and `release`.
    Storage = 0,
    /// Copied to the device.
    To = 1,
    /// Copied back.
    From = 2,
    /// Both.
    ToFrom = 3,
    /// Gives up the room, however often it is mapped.
    Delete = 8,
}

/// The clauses of the target constructs.
#[derive(Clone, Debug, Default)]
pub struct Offload {
    maps: Vec<(Map, Operand, Operand)>,
    device: Option<Operand>,
    condition: Option<Operand>,
    is_deferred: bool,
    task: Task,
}

/// The clauses as values, so that a later change to a variable does not reach them.
struct Request {
    /// The address, size and flags of each argument.
    entries: Vec<[Value; 3]>,
    device: Value,
    condition: Value,
}

impl Offload {
    /// No clauses, so the default device.
    pub fn new() -> Self {
        Self::default()
    }

    /// Maps `size` bytes at `address`.
    pub fn map(mut self, kind: Map, address: impl Into<Operand>, size: impl Into<Operand>) -> Self {
        self.maps.push((kind, address.into(), size.into()));
        self
    }

    /// Chooses the device by its number.
    pub fn device(self, number: impl Into<Operand>) -> Self {
        Self { device: Some(number.into()), ..self }
    }

    /// The `if` clause: when the `i1` is false, nothing is mapped and the host runs the region.
    pub fn only_if(self, condition: impl Into<Operand>) -> Self {
        Self { condition: Some(condition.into()), ..self }
    }

    /// Makes the construct a deferred task, for which [`taskwait`](super::taskwait) waits.
    pub fn nowait(self) -> Self {
        Self { is_deferred: true, ..self }
    }

    /// Orders the construct among tasks, as [`Task::depend`] does.
    pub fn depend(self, kind: Depend, address: impl Into<Operand>) -> Self {
        Self { task: self.task.depend(kind, address), ..self }
    }

    fn evaluate(&self, f: &mut FunctionBuilder<'_>, name: &str, allowed: &[Map], flags: i64) -> Result<Request> {
        if f.regions().any(|region| region == "target") {
            return Err(Error::new(format!("`{name}` cannot be inside `target`")));
        }
        let mut entries = Vec::new();
        for &(kind, address, size) in &self.maps {
            if !allowed.contains(&kind) {
                return Err(Error::new(format!("`{name}` cannot map `{kind:?}`")));
            }
            let (address, size) =
                (clause(f, "map", address, ValueType::POINTER)?, integer_clause(f, "map", size, ValueType::I64)?);
            entries.push([address, size, word(f, kind as i64 | flags)?]);
        }
        let device = integer_clause(f, "device", self.device.unwrap_or((-1).into()), ValueType::I64)?;
        Ok(Request {
            entries,
            device,
            condition: clause(f, "only_if", self.condition.unwrap_or(true.into()), ValueType::I1)?,
        })
    }

    fn as_task(
        &self,
        f: &mut FunctionBuilder<'_>,
        device: Value,
        work: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
    ) -> Result<()> {
        match (self.is_deferred, self.task.has_dependences()) {
            (true, _) => self.task.spawn(f, Some(device), |f, _| work(f)),
            (false, true) => self.task.clone().only_if(false).spawn(f, None, |f, _| work(f)),
            (false, false) => work(f),
        }
    }

    fn transfer(&self, f: &mut FunctionBuilder<'_>, name: &str, allowed: &[Map], step: &str) -> Result<()> {
        let request = self.evaluate(f, name, allowed, 0)?;
        self.as_task(f, request.device, |f| request.transfer(f, step))
    }
}

impl Request {
    /// Builds `work` if the target has a device, and runs it if the `if` clause allows. It gets the kernel.
    fn on_device(
        &self,
        f: &mut FunctionBuilder<'_>,
        work: impl FnOnce(&mut FunctionBuilder<'_>, Value) -> Result<()>,
    ) -> Result<()> {
        if f.module().target().name() != "x86_64" {
            return Ok(());
        }
        f.if_then(self.condition, |f| device_image::kernel(f).and_then(|kernel| work(f, kernel)))
    }

    fn transfer(&self, f: &mut FunctionBuilder<'_>, step: &str) -> Result<()> {
        self.on_device(f, |f, _| {
            let arguments =
                [&[runtime::location(f, Purpose::Plain)?, self.device], &lists(f, &self.entries)?[..]].concat();
            runtime::call(f, &format!("__tgt_target_data_{step}_mapper"), &arguments)
        })
    }

    /// Gives zero if the device has run it.
    fn launch(&self, f: &mut FunctionBuilder<'_>, kernel: Value, leading: [Value; 2]) -> Result<Value> {
        const VERSION: i32 = 3;
        let (size, flags) = (word(f, 8)?, word(f, KERNEL_ARGUMENT | BY_VALUE)?);
        let entries = [&leading.map(|value| [value, size, flags]), &self.entries[..]].concat();
        let (no_teams, zero, zero_word) = (int(f, -1)?, int(f, 0)?, word(f, 0)?);
        // After the lists: a trip count, flags, three dimensions of teams and of threads, and a size of shared memory.
        let fields = [&[int(f, VERSION)?], &lists(f, &entries)?[..], &[zero_word; 2], &[no_teams], &[zero; 6]].concat();
        let arguments =
            [runtime::location(f, Purpose::Plain)?, self.device, no_teams, zero, kernel, runtime::record(f, &fields)?];
        runtime::ask(f, "__tgt_target_kernel", &arguments, CType::I32)
    }
}

/// The count, and the arrays of bases, addresses, sizes, flags, names and mappers.
fn lists(f: &mut FunctionBuilder<'_>, entries: &[[Value; 3]]) -> Result<[Value; 7]> {
    let column = |column: usize| runtime::record(f, &entries.iter().map(|entry| entry[column]).collect::<Vec<_>>());
    let ([bases, addresses, sizes, flags], none) = ([0, 0, 1, 2].map(column), word(f, 0)?);
    Ok([int(f, entries.len() as u64)?, bases?, addresses?, sizes?, flags?, none, none])
}

const FOR_A_REGION: [Map; 4] = [Map::Storage, Map::To, Map::From, Map::ToFrom];

/// Runs `body` on the device. It gets the device's address for each map, in their order, and must reach mapped data through those.
pub fn target(
    f: &mut FunctionBuilder<'_>,
    clauses: &Offload,
    body: impl FnOnce(&mut FunctionBuilder<'_>, &[Value]) -> Result<()>,
) -> Result<()> {
    let request = clauses.evaluate(f, "target", &FOR_A_REGION, KERNEL_ARGUMENT)?;
    clauses.as_task(f, request.device, |f| {
        // Before the maps come the runtime's own argument, the function itself, and the environment.
        let count = 3 + request.entries.len();
        let closure = f.closure("target", &Signature::new(&vec![CType::POINTER; count], CType::VOID), (2, 0), |f| {
            let mapped = (3..count).map(|index| f.argument(index)).collect::<Result<Vec<_>>>()?;
            f.region("target", |f| body(f, &mapped)).and_then(|()| f.ret_void())
        })?;
        let (function, environment) = (f.address(closure.function)?, runtime::room(f, closure.size)?);
        f.store_captures(&closure, environment)?;
        let status = f.variable(ValueType::I32, 1)?;
        request.on_device(f, |f, kernel| {
            request.launch(f, kernel, [function, environment]).and_then(|own| f.set(status, own))
        })?;
        let arguments =
            [function, function, environment].into_iter().chain(request.entries.iter().map(|entry| entry[0]));
        let is_left = f.icmp(IntCond::Ne, status, 0)?;
        f.if_then(is_left, |f| f.call_void(closure.function, &arguments.collect::<Vec<_>>()))
    })
}

/// Keeps data on the device while the host runs `body`.
pub fn target_data(
    f: &mut FunctionBuilder<'_>,
    clauses: &Offload,
    body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
) -> Result<()> {
    if clauses.is_deferred || clauses.task.has_dependences() {
        return Err(Error::new("`target_data` takes neither `nowait` nor `depend`"));
    }
    let request = clauses.evaluate(f, "target_data", &FOR_A_REGION, 0)?;
    request.transfer(f, "begin")?;
    f.region("target_data", body)?;
    request.transfer(f, "end")
}

/// Puts data on the device, as `To` or `Storage`, until [`target_exit`].
pub fn target_enter(f: &mut FunctionBuilder<'_>, clauses: &Offload) -> Result<()> {
    clauses.transfer(f, "target_enter", &[Map::Storage, Map::To], "begin")
}

/// Takes data off the device, as `From`, `Storage` or `Delete`.
pub fn target_exit(f: &mut FunctionBuilder<'_>, clauses: &Offload) -> Result<()> {
    clauses.transfer(f, "target_exit", &[Map::Storage, Map::From, Map::Delete], "end")
}

/// Copies data that is on the device `To` it or `From` it now.
pub fn target_update(f: &mut FunctionBuilder<'_>, clauses: &Offload) -> Result<()> {
    clauses.transfer(f, "target_update", &[Map::To, Map::From], "update")
}
