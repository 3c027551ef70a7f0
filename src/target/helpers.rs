//! The helpers that `targets/common/helpers.tdl` declares for the `select` rules of any target.

use crate::dag::{Opcode, Ordering, SDValue, SelectionDAG};
pub use crate::isa::Reg;
pub use crate::machine::{Address, Anchor};
use crate::module::SymbolId;
pub use crate::rewrite::helpers::*;
pub use crate::select::Selector;

pub fn nothing() {}

pub fn payload(dag: &SelectionDAG, constant: SDValue) -> i128 {
    dag[constant].payload().into()
}

pub fn is_constant(dag: &SelectionDAG, value: SDValue) -> bool {
    dag[value].opcode == Opcode::Constant
}

pub fn is_blank(dag: &SelectionDAG, value: SDValue) -> bool {
    dag[value].opcode == Opcode::Undef || is_constant(dag, value) && dag[value].payload() == 0
}

pub fn is_dense(dag: &SelectionDAG, access: SDValue) -> bool {
    dag.mem_operand(access.node()).is_expanding()
}

pub fn is_plain(dag: &SelectionDAG, access: SDValue) -> bool {
    dag.mem_operand(access.node()).is_plain()
}

pub fn ordering(dag: &SelectionDAG, access: SDValue) -> Ordering {
    dag.mem_operand(access.node()).ordering()
}

pub fn acquires(ordering: i128) -> i128 {
    Ordering::ALL[ordering as usize].acquires().into()
}

pub fn releases(ordering: i128) -> i128 {
    Ordering::ALL[ordering as usize].releases().into()
}

pub fn acquires_memory(dag: &SelectionDAG, access: SDValue) -> bool {
    ordering(dag, access).acquires()
}

pub fn releases_memory(dag: &SelectionDAG, access: SDValue) -> bool {
    ordering(dag, access).releases()
}

pub fn is_unread(dag: &SelectionDAG, value: SDValue) -> bool {
    dag.use_count(value) == 0
}

pub fn no_value(_: &mut Selector<'_>) -> Reg {
    Reg::NONE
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

pub fn leaf_address(cx: &mut Selector<'_>, leaf: SDValue) -> Address {
    Address::at(cx.anchor_of(leaf))
}

/// A call names the symbol itself, and leaves any indirection to the linker.
pub fn callee(cx: &mut Selector<'_>, leaf: SDValue) -> Address {
    Address::at(Anchor::Symbol(SymbolId::from_u32(cx.dag[leaf].immediate)))
}

/// Bit `n` is the lowest bit of lane `n`.
pub fn lane_bits(dag: &SelectionDAG, constant: SDValue) -> i128 {
    let lanes = (0..dag.ty(constant).lanes()).rev().filter_map(|lane| dag.constant_lane(constant, lane));
    lanes.fold(0, |bits, lane| bits << 1 | i128::from(lane & 1))
}

/// A mask lies there as 64 bits.
pub fn pooled(cx: &mut Selector<'_>, constant: SDValue) -> Address {
    let as_bits = || (lane_bits(cx.dag, constant) as u64).to_le_bytes().into_iter().collect();
    cx.pool_address(cx.dag.constant_bytes(constant).unwrap_or_else(as_bits))
}

pub fn is_anchored(dag: &SelectionDAG, sum: SDValue) -> bool {
    let is_near = dag.signed_constant(dag.operand(sum, 1)).is_some_and(|offset| i16::try_from(offset).is_ok());
    is_near && matches!(dag[dag.operand(sum, 0)].opcode, Opcode::FrameAddress | Opcode::GlobalAddress)
}

pub fn anchored(cx: &mut Selector<'_>, sum: SDValue) -> Address {
    cx.base_and_offset(sum, Some(1), |_| true)
}
