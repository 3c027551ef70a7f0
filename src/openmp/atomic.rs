//! OpenMP's `atomic`, on integers and floats at a multiple of their size. The back end chooses the instructions.

use crate::{Access, Error, FloatCond, FunctionBuilder, Opcode, Operand, Ordering, Result, Value, ValueType};

/// What memory held before and after an update. To use either is OpenMP's `capture`.
#[derive(Clone, Copy, Debug)]
pub struct Updated {
    /// Before.
    pub old: Value,
    /// After.
    pub new: Value,
}

/// The part of an ordering that a load can have.
fn for_reading(ordering: Ordering) -> Ordering {
    match ordering {
        Ordering::AcquireRelease => Ordering::Acquire,
        Ordering::Release => Ordering::Relaxed,
        _ => ordering,
    }
}

/// Reads a `ty`. `AcquireRelease` stands for `Acquire`.
pub fn atomic_read(
    f: &mut FunctionBuilder<'_>,
    ty: ValueType,
    address: impl Into<Operand>,
    ordering: Ordering,
) -> Result<Value> {
    let ordering = if ordering == Ordering::AcquireRelease { Ordering::Acquire } else { ordering };
    f.load_with(ty, address, access("atomic_read", ordering)?)
}

/// Writes `value`. `AcquireRelease` stands for `Release`.
pub fn atomic_write(
    f: &mut FunctionBuilder<'_>,
    value: impl Into<Operand>,
    address: impl Into<Operand>,
    ordering: Ordering,
) -> Result<()> {
    let ordering = if ordering == Ordering::AcquireRelease { Ordering::Release } else { ordering };
    f.store_with(value, address, access("atomic_write", ordering)?)
}

fn access(name: &str, ordering: Ordering) -> Result<Access> {
    match ordering {
        Ordering::NotAtomic => Err(Error::new(format!("`{name}` needs an atomic ordering"))),
        _ => Ok(Access::atomic(ordering)),
    }
}

fn type_of(name: &str, operand: Operand) -> Result<ValueType> {
    operand.ty().ok_or_else(|| Error::new(format!("`{name}` cannot tell the type of a number; make it a `constant`")))
}

/// Replaces `x` with `x opcode operand`, for any arithmetic on two values. The minima and maxima are OpenMP's `compare` with `<` and `>`.
pub fn atomic_update(
    f: &mut FunctionBuilder<'_>,
    opcode: Opcode,
    address: impl Into<Operand>,
    operand: impl Into<Operand>,
    ordering: Ordering,
) -> Result<Updated> {
    use Opcode::*;
    let operand = operand.into();
    let compute = |f: &mut FunctionBuilder<'_>, old: Value| f.operation(opcode, &[old.into(), operand]);
    if !matches!(opcode, Add | Sub | And | Or | Xor | Smin | Smax | Umin | Umax | Fadd | Fsub | Fminnum | Fmaxnum) {
        return atomic_update_with(f, type_of("atomic_update", operand)?, address, ordering, compute);
    }
    let old = f.atomic_rmw(opcode, address, operand, ordering)?;
    Ok(Updated { old, new: compute(f, old)? })
}

/// Replaces the `ty` at `address` with what `compute` makes of it. That is run again if another thread came between.
pub fn atomic_update_with(
    f: &mut FunctionBuilder<'_>,
    ty: ValueType,
    address: impl Into<Operand>,
    ordering: Ordering,
    compute: impl FnOnce(&mut FunctionBuilder<'_>, Value) -> Result<Value>,
) -> Result<Updated> {
    let (address, again, done) = (address.into(), f.block(), f.block());
    let seen = atomic_read(f, ty, address, Ordering::Relaxed).and_then(|first| f.variable(ty, first))?;
    f.fall_into(again)?;
    let old = f.get(seen)?;
    let new = f.region("atomic", |f| compute(f, old))?;
    let (current, is_stored) = f.compare_exchange(address, old, new, ordering)?;
    f.set(seen, current)?;
    f.branch_likely(is_stored, done, again, 0.9)?;
    f.switch_to(done).map(|()| Updated { old, new })
}

/// `if x == expected { x = new }`. Returns the old `x`, and whether it was equal. Floats are compared as numbers, not as bits.
pub fn atomic_compare(
    f: &mut FunctionBuilder<'_>,
    address: impl Into<Operand>,
    expected: impl Into<Operand>,
    new: impl Into<Operand>,
    ordering: Ordering,
) -> Result<(Value, Value)> {
    let (address, expected) = (address.into(), expected.into());
    let ty = type_of("atomic_compare", expected)?;
    if !ty.is_float() {
        return f.compare_exchange(address, expected, new, ordering);
    }
    let [again, attempt, done] = [(); 3].map(|()| f.block());
    f.fall_into(again)?;
    let old = atomic_read(f, ty, address, for_reading(ordering))?;
    let is_equal = f.fcmp(FloatCond::Oeq, old, expected)?;
    f.branch(is_equal, attempt, done)?;
    f.switch_to(attempt)?;
    let (_, is_stored) = f.compare_exchange(address, old, new, ordering)?;
    f.branch_likely(is_stored, done, again, 0.9)?;
    f.switch_to(done).map(|()| (old, is_equal))
}
