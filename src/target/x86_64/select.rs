//! The helpers that `targets/x86_64/helpers.tdl` declares for selection.

pub use super::address::{address, leaf_address, offset_address, scaled_sum, sum_address};
use super::tables::Condition;
use crate::dag::{IntCond, Opcode, SDValue, SelectionDAG, ValueType};
use crate::machine::{Address, Anchor};
use crate::module::SymbolId;
pub use crate::rewrite::helpers::*;
use crate::select::Selector;

pub fn nothing() {}

pub fn int_condition(condition: IntCond) -> Condition {
    use Condition::*;
    [E, Ne, B, Be, A, Ae, L, Le, G, Ge][condition as usize]
}

pub fn opposite(condition: Condition) -> Condition {
    Condition::ALL[condition as usize ^ 1]
}

/// Whether every rule for this `i32` node ends in an instruction that writes a 32-bit register.
pub fn clears_upper_half(dag: &SelectionDAG, value: SDValue) -> bool {
    use Opcode::*;
    matches!(
        dag[value].opcode,
        Add | Sub
            | Mul
            | And
            | Or
            | Xor
            | Shl
            | Lshr
            | Ashr
            | Rotl
            | Rotr
            | Udiv
            | Urem
            | Select
            | Bswap
            | Ctpop
            | Load
            | ZextLoad
            | SextLoad
            | Zext
            | Sext
    )
}

pub fn payload(dag: &SelectionDAG, constant: SDValue) -> i128 {
    dag[constant].payload().into()
}

pub fn is_constant(dag: &SelectionDAG, value: SDValue) -> bool {
    dag[value].opcode == Opcode::Constant
}

pub fn is_plain(dag: &SelectionDAG, access: SDValue) -> bool {
    dag.mem_operand(access.node()).is_plain()
}

pub fn is_address_sum(dag: &SelectionDAG, sum: SDValue) -> bool {
    dag.operands(sum.node()).iter().any(|&term| match dag[term].opcode {
        Opcode::FrameAddress | Opcode::GlobalAddress => {
            dag[dag.operand(sum, 1)].is_leaf() || dag[term].opcode == Opcode::FrameAddress
        }
        Opcode::Shl => dag.unsigned_constant(dag.operand(term, 1)).is_some_and(|amount| amount <= 3),
        Opcode::Add => {
            dag.has_one_use(term) && (is_constant(dag, dag.operand(sum, 1)) || is_constant(dag, dag.operand(term, 1)))
        }
        _ => false,
    })
}

/// A call names the symbol itself, and leaves any indirection to the linker.
pub fn callee(cx: &mut Selector<'_>, leaf: SDValue) -> Address {
    Address::at(Anchor::Symbol(SymbolId::from_u32(cx.dag[leaf].immediate)))
}

pub fn pooled(cx: &mut Selector<'_>, constant: SDValue) -> Address {
    cx.pool_address(cx.dag.constant_bytes(constant).unwrap_or_default())
}

pub fn pooled_splat(cx: &mut Selector<'_>, ty: ValueType, lane: i128) -> Address {
    cx.pool_address(lane.to_le_bytes()[..ty.lane().bytes() as usize].iter().copied().cycle().take(16).collect())
}
