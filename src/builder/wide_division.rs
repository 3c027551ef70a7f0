//! Division of integers too wide for a library call, as a loop that finds one bit in each round.

use super::Builder;
use crate::dag::{IntCond, NodeFlags, Opcode, SDValue, ValueType};

impl Builder<'_> {
    /// An operation on two values of one type. Use this for divisions, which may need blocks.
    #[inline]
    pub fn binary(&mut self, opcode: Opcode, a: SDValue, b: SDValue, flags: NodeFlags) -> SDValue {
        let ty = self.dag.ty(a);
        if ty.lane_bits() > 128 && matches!(opcode, Opcode::Udiv | Opcode::Urem | Opcode::Sdiv | Opcode::Srem) {
            return self.wide_division(opcode, a, b);
        }
        self.dag.flagged_node(opcode, ty, &[a, b], 0, flags)
    }

    fn wide_division(&mut self, opcode: Opcode, a: SDValue, b: SDValue) -> SDValue {
        let ty = self.dag.ty(a);
        if ty.is_vector() {
            let lanes = (0..ty.lanes()).map(|lane| {
                let [a, b] = [a, b].map(|vector| self.dag.extract_lane(vector, lane));
                self.wide_division(opcode, a, b)
            });
            let lanes: Vec<SDValue> = lanes.collect();
            return self.dag.build_vector(ty, &lanes);
        }
        if matches!(opcode, Opcode::Udiv | Opcode::Urem) {
            return self.long_division(a, b)[usize::from(opcode == Opcode::Urem)];
        }
        let [dividend, divisor] = [a, b].map(|value| self.dag.node(Opcode::Abs, ty, &[value]));
        let magnitude = self.long_division(dividend, divisor)[usize::from(opcode == Opcode::Srem)];
        let signed = if opcode == Opcode::Srem { a } else { self.dag.binary(Opcode::Xor, a, b) };
        let sign = self.dag.binary_constant(Opcode::Ashr, signed, (ty.bits() - 1).into());
        let flipped = self.dag.binary(Opcode::Xor, magnitude, sign);
        self.dag.binary(Opcode::Sub, flipped, sign)
    }

    /// The quotient and the remainder. The dividend is shifted out as the quotient is shifted in.
    fn long_division(&mut self, dividend: SDValue, divisor: SDValue) -> [SDValue; 2] {
        let ty = self.dag.ty(dividend);
        let (before, round, after) = (self.origin(self.dag.current_block()), self.dag.add_block(), self.continuation());
        let initial = [dividend, self.dag.constant(ty, 0), self.dag.constant(ValueType::I32, ty.bits().into())];
        self.jump(round);
        self.switch_to(round);
        let next = initial.map(|value| self.placeholder(self.dag.ty(value)));
        let [bits, remainder, count] =
            [0, 1, 2].map(|index| self.phi(self.dag.ty(next[index]), [(before, initial[index]), (round, next[index])]));

        let dag = &mut *self.dag;
        let one = dag.constant(ty, 1);
        let doubled = dag.node(Opcode::Fshl, ty, &[remainder, bits, one]);
        let (overflowed, is_enough) =
            (dag.icmp_constant(IntCond::Slt, remainder, 0), dag.icmp(IntCond::Uge, doubled, divisor));
        let (fits, reduced) =
            (dag.binary(Opcode::Or, overflowed, is_enough), dag.binary(Opcode::Sub, doubled, divisor));
        let (shifted, digit) = (dag.binary(Opcode::Shl, bits, one), dag.node(Opcode::Zext, ty, &[fits]));
        let results = [
            dag.binary(Opcode::Or, shifted, digit),
            dag.select(fits, reduced, doubled),
            dag.binary_constant(Opcode::Add, count, -1),
        ];
        let has_more = dag.icmp_constant(IntCond::Ne, results[2], 0);

        next.into_iter().zip(results).for_each(|(placeholder, value)| self.define(placeholder, value));
        self.branch(has_more, [round, after], None);
        self.switch_to(after);
        [results[0], results[1]]
    }
}
