//! The helpers that `targets/x86_64/helpers.tdl` declares for selection.

pub use super::address::{address, indexed_by, lane_addresses, offset_address, scaled_sum, sum_address};
use super::tables::{Cache, Condition};
use crate::dag::{FloatCond, IntCond, Opcode, SDValue, SelectionDAG, ValueType};
use crate::machine::Address;
use crate::select::Selector;
pub use crate::target::helpers::*;

pub fn int_condition(condition: IntCond) -> Condition {
    use Condition::*;
    [E, Ne, B, Be, A, Ae, L, Le, G, Ge][condition as usize]
}

pub fn opposite(condition: Condition) -> Condition {
    Condition::ALL[condition as usize ^ 1]
}

pub fn int_test(condition: IntCond) -> i128 {
    [0, 4, 1, 2, 6, 5][condition.unsigned() as usize]
}

pub fn float_test(condition: FloatCond) -> i128 {
    [11, 0, 14, 13, 1, 2, 12, 7, 3, 8, 6, 5, 9, 10, 4, 15][condition as usize]
}

pub fn lane_order(dag: &SelectionDAG, constant: SDValue) -> i128 {
    (0..4).map(|lane| i128::from(dag.constant_lane(constant, lane).unwrap_or(0) & 3) << (2 * lane)).sum()
}

pub fn has_small_pairs(dag: &SelectionDAG, vector: SDValue) -> bool {
    dag.even_lane_sign_bits(vector) > 0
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

pub fn pooled_splat(cx: &mut Selector<'_>, ty: ValueType, lane: i128) -> Address {
    cx.pool_address(
        lane.to_le_bytes()[..ty.lane().bytes() as usize]
            .iter()
            .copied()
            .cycle()
            .take(if ty.bytes() > 16 { 32 } else { 16 })
            .collect(),
    )
}

pub fn cache_for(locality: i128) -> Cache {
    [Cache::Nta, Cache::T2, Cache::T1, Cache::T0][locality as usize & 3]
}
