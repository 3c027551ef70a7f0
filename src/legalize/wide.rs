//! Operations on integers of several 64-bit limbs, lowest first.

use super::Legalizer;
use crate::abi::Parts;
use crate::dag::{IntCond, Opcode, SDValue, ValueType};

const LIMB: ValueType = ValueType::I64;

impl Legalizer<'_> {
    /// Gives nothing for what a library call or an expansion rule does.
    pub(super) fn on_limbs(&mut self, value: SDValue) -> Option<SDValue> {
        let (opcode, ty) = (self.dag[value].opcode, self.dag.ty(value));
        let operands: Vec<Parts> = self.operands(value).into_iter().map(|operand| self.parts(operand)).collect();
        let limbs = match (opcode, operands.as_slice()) {
            (Opcode::And | Opcode::Or | Opcode::Xor, [a, b]) => {
                a.iter().zip(b).map(|(&a, &b)| self.dag.binary(opcode, a, b)).collect()
            }
            (Opcode::Select, [condition, a, b]) => {
                a.iter().zip(b).map(|(&a, &b)| self.dag.select(condition[0], a, b)).collect()
            }
            (Opcode::Freeze, [a]) => a.iter().map(|&limb| self.dag.node(opcode, LIMB, &[limb])).collect(),
            (Opcode::Bswap | Opcode::Bitreverse, [a]) => {
                a.iter().rev().map(|&limb| self.dag.node(opcode, LIMB, &[limb])).collect()
            }
            (Opcode::Add | Opcode::Sub, [a, b]) => self.add_limbs(opcode, a, b),
            (Opcode::Mul, [a, b]) => self.multiply_limbs(a, b),
            (Opcode::Shl | Opcode::Lshr | Opcode::Ashr, [a, amount]) => self.shift_limbs(opcode, a.clone(), amount[0]),
            (Opcode::Icmp, [a, b]) => {
                return Some(self.compare_limbs(IntCond::ALL[self.dag[value].immediate as usize], a, b));
            }
            (Opcode::Ctpop | Opcode::Ctlz | Opcode::Cttz | Opcode::CtlzNonzero | Opcode::CttzNonzero, [a]) => {
                let count = self.count_bits(opcode, a.clone());
                return Some(self.dag.node(Opcode::Zext, ty, &[count]));
            }
            _ => return None,
        };
        Some(self.assemble(ty, &limbs))
    }

    /// `a + b` or `a - b`, and its carry or borrow as an `i64`.
    fn with_carry(&mut self, opcode: Opcode, a: SDValue, b: SDValue) -> (SDValue, SDValue) {
        if self.dag.is_constant(b, 0) {
            return (a, b);
        }
        let result = self.dag.binary(opcode, a, b);
        let carry = if opcode == Opcode::Add {
            self.dag.icmp(IntCond::Ult, result, b)
        } else {
            self.dag.icmp(IntCond::Ult, a, b)
        };
        (result, self.dag.node(Opcode::Zext, LIMB, &[carry]))
    }

    fn add_limbs(&mut self, opcode: Opcode, a: &[SDValue], b: &[SDValue]) -> Parts {
        let mut carry = self.dag.constant(LIMB, 0);
        let limbs = a.iter().zip(b).map(|(&a, &b)| {
            let (partial, first) = self.with_carry(opcode, a, b);
            let (result, second) = self.with_carry(opcode, partial, carry);
            carry = self.dag.binary(Opcode::Or, first, second);
            result
        });
        limbs.collect()
    }

    fn multiply_limbs(&mut self, a: &[SDValue], b: &[SDValue]) -> Parts {
        let zero = self.dag.constant(LIMB, 0);
        let mut total = Parts::from_elem(zero, a.len());
        for (row, &factor) in b.iter().enumerate() {
            if factor == zero {
                continue;
            }
            let mut carry = zero;
            for (&limb, total) in a.iter().zip(&mut total[row..]) {
                let [low, high] = [Opcode::Mul, Opcode::Mulhu]
                    .map(|opcode| if limb == zero { zero } else { self.dag.binary(opcode, limb, factor) });
                let (partial, first) = self.with_carry(Opcode::Add, low, *total);
                let (sum, second) = self.with_carry(Opcode::Add, partial, carry);
                let carries = self.dag.binary(Opcode::Add, first, second);
                (*total, carry) = (sum, self.dag.binary(Opcode::Add, high, carries));
            }
        }
        total
    }

    /// Moves whole limbs, one bit of the amount at a time, and then funnels each with its neighbour.
    fn shift_limbs(&mut self, opcode: Opcode, mut limbs: Parts, amount: SDValue) -> Parts {
        let filler = match opcode {
            Opcode::Ashr => self.dag.binary_constant(Opcode::Ashr, limbs[limbs.len() - 1], 63),
            _ => self.dag.constant(LIMB, 0),
        };
        // From here on, bits move towards the start of the list.
        if opcode == Opcode::Shl {
            limbs.reverse();
        }
        for step in (0..limbs.len().next_power_of_two().ilog2()).map(|power| 1usize << power) {
            let bit = self.dag.binary_constant(Opcode::And, amount, 64 * step as i128);
            let is_set = self.dag.icmp_constant(IntCond::Ne, bit, 0);
            for index in 0..limbs.len() {
                limbs[index] =
                    self.dag.select(is_set, limbs.get(index + step).copied().unwrap_or(filler), limbs[index]);
            }
        }
        let rest = self.dag.binary_constant(Opcode::And, amount, 63);
        let funneled = if self.dag.is_constant(rest, 0) { 0 } else { limbs.len() };
        for index in 0..funneled {
            limbs[index] = match limbs.get(index + 1) {
                None => self.dag.binary(opcode, limbs[index], rest),
                Some(&next) if opcode == Opcode::Shl => self.dag.node(Opcode::Fshl, LIMB, &[limbs[index], next, rest]),
                Some(&next) => self.dag.node(Opcode::Fshr, LIMB, &[next, limbs[index], rest]),
            };
        }
        if opcode == Opcode::Shl {
            limbs.reverse();
        }
        limbs
    }

    fn compare_limbs(&mut self, condition: IntCond, a: &[SDValue], b: &[SDValue]) -> SDValue {
        if condition.is_equality() {
            let zero = self.dag.constant(LIMB, 0);
            let differences = a.iter().zip(b).fold(zero, |all, (&a, &b)| {
                let difference = self.dag.binary(Opcode::Xor, a, b);
                self.dag.binary(Opcode::Or, all, difference)
            });
            return self.dag.icmp(condition, differences, zero);
        }
        // The highest limb that differs decides, and only the top one has a sign.
        let lowest = self.dag.icmp(condition.unsigned(), a[0], b[0]);
        (1..a.len()).fold(lowest, |below, index| {
            let here =
                self.dag.icmp(if index + 1 == a.len() { condition } else { condition.unsigned() }, a[index], b[index]);
            let is_equal = self.dag.icmp(IntCond::Eq, a[index], b[index]);
            self.dag.select(is_equal, below, here)
        })
    }

    fn count_bits(&mut self, opcode: Opcode, mut limbs: Parts) -> SDValue {
        if opcode == Opcode::Ctpop {
            let zero = self.dag.constant(LIMB, 0);
            return limbs.iter().fold(zero, |total, &limb| {
                let count = self.dag.node(opcode, LIMB, &[limb]);
                self.dag.binary(Opcode::Add, total, count)
            });
        }
        let is_leading = matches!(opcode, Opcode::Ctlz | Opcode::CtlzNonzero);
        if is_leading {
            limbs.reverse();
        }
        let all = self.dag.constant(LIMB, 64 * limbs.len() as i128);
        limbs.iter().enumerate().rev().fold(all, |further, (index, &limb)| {
            let inside =
                self.dag.node(if is_leading { Opcode::CtlzNonzero } else { Opcode::CttzNonzero }, LIMB, &[limb]);
            let (count, is_zero) = (
                self.dag.binary_constant(Opcode::Add, inside, 64 * index as i128),
                self.dag.icmp_constant(IntCond::Eq, limb, 0),
            );
            self.dag.select(is_zero, further, count)
        })
    }
}
