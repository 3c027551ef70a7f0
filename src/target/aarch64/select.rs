//! The helpers that `targets/aarch64/helpers.tdl` declares for selection.

pub use super::address::at;
use super::tables::{Condition, XZR};
use crate::dag::{IntCond, Opcode, SDValue, SelectionDAG, ValueType};
use crate::isa::Reg;
use crate::machine::Address;
use crate::select::Selector;
pub use crate::target::helpers::*;

pub fn int_condition(condition: IntCond) -> Condition {
    use Condition::*;
    [Eq, Ne, Lo, Ls, Hi, Hs, Lt, Le, Gt, Ge][condition as usize]
}

pub fn opposite(condition: Condition) -> Condition {
    Condition::ALL[condition as usize ^ 1]
}

/// The bits are N, Z, C and V, from the highest.
pub fn flags_for(condition: Condition) -> i128 {
    use Condition::*;
    match condition {
        Mi | Lt => 8,
        Eq | Le => 4,
        Hs | Hi => 2,
        Vs => 1,
        Ne | Lo | Pl | Vc | Ls | Ge | Gt => 0,
    }
}

pub fn is_logical(number: i128, ty: ValueType) -> bool {
    super::encode::logical_fields(number as u64, ty.bits()).is_some()
}

pub fn is_in_flags(dag: &SelectionDAG, value: SDValue) -> bool {
    use Opcode::*;
    matches!(dag[value].opcode, Icmp | Fcmp | UaddOverflows | SaddOverflows | SsubOverflows)
        || matches!(dag[value].opcode, And | Or | Xor) && dag.has_one_use(value)
}

pub fn plain_address(cx: &mut Selector<'_>, value: SDValue) -> Address {
    cx.base_and_offset(value, None, |_| true)
}

pub fn word_after(address: Address) -> Address {
    Address { displacement: address.displacement + 8, ..address }
}

pub fn pooled_lane_bits(cx: &mut Selector<'_>, ty: ValueType) -> Address {
    let size = ty.lane().bytes();
    cx.pool_address((0..ty.bytes()).map(|byte| u8::from(byte % size == 0) << (byte / size % 8)).collect())
}

pub fn zero(_: &mut Selector<'_>) -> Reg {
    XZR
}

pub fn or_zero(cx: &mut Selector<'_>, value: SDValue) -> Reg {
    cx.reg_or_zero(value, XZR)
}
