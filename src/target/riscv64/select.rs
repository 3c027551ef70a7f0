//! The helpers that `targets/riscv64/helpers.tdl` declares for selection.

use super::expand::fits;
use super::tables::{Condition, ZERO};
use crate::dag::{IntCond, Opcode, SDValue, SelectionDAG, ValueType};
use crate::isa::Reg;
use crate::machine::Address;
use crate::select::Selector;
pub use crate::target::helpers::*;

pub fn int_condition(condition: IntCond) -> Condition {
    match condition {
        IntCond::Eq => Condition::Eq,
        IntCond::Ne => Condition::Ne,
        IntCond::Slt => Condition::Lt,
        IntCond::Sge => Condition::Ge,
        IntCond::Ult => Condition::Ltu,
        _ => Condition::Geu,
    }
}

pub fn is_reversed(condition: IntCond) -> bool {
    matches!(condition.unsigned(), IntCond::Ugt | IntCond::Ule)
}

pub fn byte_type(ty: ValueType) -> ValueType {
    ValueType::I8.vector(ty.bytes())
}

pub fn is_long_constant(value: i128) -> bool {
    i32::try_from(value).is_err() && super::expand::constant_cost(value as i64) > 3
}

pub fn alignment(dag: &SelectionDAG, access: SDValue) -> i128 {
    dag.mem_operand(access.node()).align().into()
}

pub fn at(cx: &mut Selector<'_>, value: SDValue) -> Address {
    cx.base_and_offset(value, Some(1), fits)
}

pub fn zero(_: &mut Selector<'_>) -> Reg {
    ZERO
}

pub fn or_zero(cx: &mut Selector<'_>, value: SDValue) -> Reg {
    cx.reg_or_zero(value, ZERO)
}

/// Looks past a conversion whose only work would be to sign-extend.
pub fn low_half(cx: &mut Selector<'_>, value: SDValue) -> Reg {
    let is_conversion = matches!(cx.dag[value].opcode, Opcode::Trunc | Opcode::Anyext) && !cx.is_in_register(value);
    or_zero(cx, if is_conversion { cx.dag.operand(value, 0) } else { value })
}
