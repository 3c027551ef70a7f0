//! Barriers, and the constructs that let one thread in.

use super::nesting;
use super::runtime::{self, Purpose, Site, integer_clause, word};
use crate::{CType, FunctionBuilder, IntCond, Operand, Result, Signature, Value, ValueType};

/// What the threads do at the end of a construct that they share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wait {
    /// They wait for each other.
    #[default]
    Barrier,
    /// Each goes on.
    Nowait,
}

impl Wait {
    pub(super) fn build(self, f: &mut FunctionBuilder<'_>) -> Result<()> {
        match self {
            Self::Barrier => Site::new(f, Purpose::ImplicitBarrier)?.call(f, "__kmpc_barrier", &[]),
            Self::Nowait => Ok(()),
        }
    }
}

/// Waits until every thread of the team is here, and the team's tasks are done.
pub fn barrier(f: &mut FunctionBuilder<'_>) -> Result<()> {
    nesting::check_whole_team(f, "barrier")?;
    Site::new(f, Purpose::ExplicitBarrier)?.call(f, "__kmpc_barrier", &[])
}

/// `__kmpc_NAME`, the region, and `__kmpc_end_NAME`.
pub(super) fn bracket(
    f: &mut FunctionBuilder<'_>,
    (name, region): (&str, &str),
    arguments: &[Value],
    body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
) -> Result<()> {
    let site = Site::new(f, Purpose::Plain)?;
    site.call(f, &format!("__kmpc_{name}"), arguments)?;
    f.region(region, body)?;
    site.call(f, &format!("__kmpc_end_{name}"), arguments)
}

/// The same, for the threads to which `__kmpc_NAME` says yes. Gives that answer.
fn if_chosen(
    f: &mut FunctionBuilder<'_>,
    name: &str,
    arguments: &[Value],
    body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
) -> Result<Value> {
    let site = Site::new(f, Purpose::Plain)?;
    let answer = site.ask(f, &format!("__kmpc_{name}"), arguments)?;
    let is_chosen = f.icmp(IntCond::Ne, answer, 0)?;
    f.if_then(is_chosen, |f| f.region(name, body).and_then(|()| site.call(f, &format!("__kmpc_end_{name}"), &[])))?;
    Ok(answer)
}

/// Runs `body` while no other thread is in a critical section of this name, which may be empty.
pub fn critical(
    f: &mut FunctionBuilder<'_>,
    name: &str,
    body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
) -> Result<()> {
    let region = format!("critical({name})");
    nesting::check_critical(f, &region)?;
    let lock = runtime::lock(f, name)?;
    bracket(f, ("critical", &region), &[lock], body)
}

/// In a loop that is [`ordered`](super::Loop::ordered): runs `body` after that of the iteration before. An iteration has at most one.
pub fn ordered(f: &mut FunctionBuilder<'_>, body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>) -> Result<()> {
    nesting::check_ordered(f)?;
    bracket(f, ("ordered", "ordered"), &[], body)
}

/// Runs `body` on the thread with the number `filter`. The others do not wait.
pub fn masked(
    f: &mut FunctionBuilder<'_>,
    filter: impl Into<Operand>,
    body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
) -> Result<()> {
    nesting::check_masked(f)?;
    let filter = integer_clause(f, "masked", filter.into(), ValueType::I32)?;
    if_chosen(f, "masked", &[filter], body).map(drop)
}

/// Runs `body` on one of the team's threads.
pub fn single(
    f: &mut FunctionBuilder<'_>,
    wait: Wait,
    body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
) -> Result<()> {
    nesting::check_whole_team(f, "single")?;
    if_chosen(f, "single", &[], body)?;
    wait.build(f)
}

/// A [`single`] after which every thread has, at each of its private addresses, what the chosen thread has at its own.
pub fn single_copyprivate(
    f: &mut FunctionBuilder<'_>,
    places: &[(Value, &CType)],
    body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
) -> Result<()> {
    nesting::check_whole_team(f, "single")?;
    let was_chosen = if_chosen(f, "single", &[], body)?;
    // The runtime calls it with the list of a thread that needs the values, and that of the thread that has them.
    let signature = Signature::new(&[CType::POINTER, CType::POINTER], CType::VOID);
    let copy = f.closure("copyprivate", &signature, (0, 0), |f| {
        for (index, (_, ty)) in places.iter().enumerate() {
            let [target, source] = [0, 1].map(|list| {
                f.offset(f.argument(list)?, 8 * index as u64).and_then(|entry| f.load(ValueType::POINTER, entry))
            });
            f.copy_memory(target?, source?, ty.size())?;
        }
        f.ret_void()
    })?;
    let addresses = places.iter().map(|place| runtime::clause(f, "copyprivate", place.0.into(), ValueType::POINTER));
    let addresses = addresses.collect::<Result<Vec<_>>>()?;
    let arguments =
        [word(f, 8 * places.len() as u64)?, runtime::record(f, &addresses)?, f.address(copy.function)?, was_chosen];
    Site::new(f, Purpose::Plain)?.call(f, "__kmpc_copyprivate", &arguments)
}
