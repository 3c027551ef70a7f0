//! Operations across the lanes of a vector, which no one node stands for.

use super::Builder;
use crate::dag::{IntCond, MemOperand, Opcode, SDValue, ValueType};

/// The node that applies `opcode` to all lanes, where hardware has it.
fn reduction(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        Opcode::Add => Opcode::ReduceAdd,
        Opcode::And => Opcode::ReduceAnd,
        Opcode::Or => Opcode::ReduceOr,
        Opcode::Xor => Opcode::ReduceXor,
        Opcode::Smin => Opcode::ReduceSmin,
        Opcode::Smax => Opcode::ReduceSmax,
        Opcode::Umin => Opcode::ReduceUmin,
        Opcode::Umax => Opcode::ReduceUmax,
        _ => return None,
    })
}

impl Builder<'_> {
    /// Applies `opcode` to all lanes, in any order. Halves are combined until the hardware can do the
    /// rest, or two lanes or an odd number are left.
    pub fn reduce(&mut self, opcode: Opcode, mut vector: SDValue) -> SDValue {
        let (mut ty, dag) = (self.dag.ty(vector), &mut *self.dag);
        if ty.is_mask() {
            let bits = dag.bitcast(vector, ValueType::int(ty.lanes()));
            return match opcode {
                Opcode::And | Opcode::Mul | Opcode::Umin | Opcode::Smax => dag.icmp_constant(IntCond::Eq, bits, -1),
                Opcode::Or | Opcode::Umax | Opcode::Smin => dag.icmp_constant(IntCond::Ne, bits, 0),
                _ => {
                    let count = dag.node(Opcode::Ctpop, dag.ty(bits), &[bits]);
                    dag.resize(Opcode::Trunc, count, ValueType::I1)
                }
            };
        }
        // A sum that cannot overflow the lanes before their extension is taken there.
        if let Some(&[narrow]) = dag.matching(vector, Opcode::Zext).filter(|_| opcode == Opcode::Add)
            && let bits @ (16 | 32) = dag.ty(narrow).lane_bits()
            && (dag.known_bits(narrow).zeros << (64 - bits)).leading_ones() >= ty.lanes().next_power_of_two().ilog2()
        {
            let sum = self.reduce(opcode, narrow);
            return self.dag.node(Opcode::Zext, ty.lane(), &[sum]);
        }
        while ty.lanes().is_multiple_of(2) && ty.lanes() > 2 {
            if let Some(native) = reduction(opcode).filter(|&native| self.subtarget.legality.is_legal(native, ty)) {
                return dag.node(native, ty.lane(), &[vector]);
            }
            ty = ty.half();
            let [low, high] = [0, ty.lanes()].map(|first| dag.subvector(vector, first, ty.lanes()));
            vector = dag.binary(opcode, low, high);
        }
        let first = dag.extract_lane(vector, 0);
        (1..ty.lanes()).fold(first, |total, lane| {
            let lane = dag.extract_lane(vector, lane);
            dag.binary(opcode, total, lane)
        })
    }

    /// The lanes that `mask` enables, side by side from the first, and then the rest of `passthrough`.
    pub fn compress(&mut self, vector: SDValue, mask: SDValue, passthrough: SDValue) -> SDValue {
        let (ty, align) = (self.dag.ty(vector), self.subtarget.description.convention.stack_align.into());
        let padded = if ty.is_int() { ty.with_lane(ValueType::int(8 * ty.lane().bytes())) } else { ty };
        let [vector, passthrough] = [vector, passthrough].map(|each| self.dag.resize(Opcode::Anyext, each, padded));
        let (slot, memory) = (self.static_allocation(padded.bytes().into(), align), MemOperand::aligned(align));
        self.store(passthrough, slot, memory);
        self.masked_store(vector, slot, mask, memory.expanding());
        let packed = self.load(padded, slot, memory);
        self.dag.resize(Opcode::Trunc, packed, ty)
    }
}
