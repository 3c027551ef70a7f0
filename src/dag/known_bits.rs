//! Which bits of a value are known, and how many copies of its sign bit it has.
//!
//! Both look a fixed number of nodes deep, through any dominating block. For a vector the answer
//! holds in every lane. Nothing is known of integers wider than 64 bits.

use super::{Opcode, SDValue, SelectionDAG, low_mask, sign_extend};

const MAX_DEPTH: u32 = 5;

/// Masks of the bits that are known to be zero and to be one. Neither has bits above the width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBits {
    /// The bits that are certain to be zero.
    pub zeros: u64,
    /// The bits that are certain to be one.
    pub ones: u64,
}

impl KnownBits {
    fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self { zeros: change(self.zeros), ones: change(self.ones) }
    }

    fn with_zeros(self, zeros: u64) -> Self {
        Self { zeros: self.zeros | zeros, ..self }
    }

    fn common(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    /// The width of the largest value that is possible.
    fn active_bits(self, bits: u32) -> u32 {
        64 - (!self.zeros & low_mask(bits)).leading_zeros()
    }

    /// Zeros below bit `low` and from bit `high` up.
    fn between(low: u32, high: u32) -> Self {
        Self { zeros: low_mask(low) | !low_mask(high), ones: 0 }
    }
}

impl SelectionDAG {
    /// What is certain of the bits of `value`, in every lane.
    pub fn known_bits(&self, value: SDValue) -> KnownBits {
        self.known_bits_within(value, MAX_DEPTH)
    }

    fn known_bits_within(&self, value: SDValue, depth: u32) -> KnownBits {
        let node = &self[value];
        let bits = node.ty.lane_bits();
        if let Some(constant) = self.unsigned_constant(value) {
            return KnownBits { zeros: !constant & low_mask(bits), ones: constant };
        }
        if depth == 0 || bits > 64 || !self.ty(value).is_int() {
            return KnownBits::default();
        }
        let operand = |index: usize| self.known_bits_within(self.operand(value, index), depth - 1);
        let amount = || {
            self.unsigned_constant(self.operand(value, 1))
                .filter(|&amount| amount < bits.into())
                .map(|amount| amount as u32)
        };
        let source_bits = || self.source_type(value.node()).lane_bits();
        let known = match node.opcode {
            Opcode::And | Opcode::Or | Opcode::Xor => {
                let (a, b) = (operand(0), operand(1));
                match node.opcode {
                    Opcode::And => KnownBits { zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
                    Opcode::Or => KnownBits { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
                    _ => KnownBits {
                        zeros: a.zeros & b.zeros | a.ones & b.ones,
                        ones: a.zeros & b.ones | a.ones & b.zeros,
                    },
                }
            }
            Opcode::Add | Opcode::Mul => {
                let (a, b) = (operand(0), operand(1));
                let (low, high) =
                    ([a, b].map(|each| each.zeros.trailing_ones()), [a, b].map(|each| each.active_bits(bits)));
                match node.opcode {
                    Opcode::Add => KnownBits::between(low[0].min(low[1]), high[0].max(high[1]) + 1),
                    _ => KnownBits::between(low[0] + low[1], high[0] + high[1]),
                }
            }
            Opcode::Shl => amount()
                .map_or_else(KnownBits::default, |by| operand(0).map(|mask| mask << by).with_zeros(low_mask(by))),
            Opcode::Lshr => match amount() {
                Some(by) => operand(0).map(|mask| mask >> by).with_zeros(!low_mask(bits - by)),
                None => KnownBits::between(0, operand(0).active_bits(bits)),
            },
            Opcode::Ashr => amount()
                .map_or_else(KnownBits::default, |by| operand(0).map(|mask| (sign_extend(mask, bits) >> by) as u64)),
            Opcode::Abs => KnownBits::between(0, bits + 1 - self.sign_bits_within(self.operand(value, 0), depth - 1)),
            Opcode::Udiv => KnownBits::between(0, operand(0).active_bits(bits)),
            Opcode::Urem | Opcode::Umin => {
                KnownBits::between(0, operand(0).active_bits(bits).min(operand(1).active_bits(bits)))
            }
            Opcode::Ctpop | Opcode::Ctlz | Opcode::Cttz => KnownBits::between(0, bits.ilog2() + 1),
            Opcode::Zext => operand(0).with_zeros(!low_mask(source_bits())),
            Opcode::ZextLoad => KnownBits::between(0, source_bits()),
            Opcode::Sext => operand(0).map(|mask| sign_extend(mask, source_bits()) as u64),
            Opcode::SextInreg => operand(0).map(|mask| sign_extend(mask, node.immediate) as u64),
            Opcode::Trunc | Opcode::Anyext | Opcode::Splat | Opcode::ExtractLane => operand(0),
            Opcode::SignMask => KnownBits::between(0, self.key_type(value.node()).lanes()),
            Opcode::Select => operand(1).common(operand(2)),
            _ => KnownBits::default(),
        };
        known.map(|mask| mask & low_mask(bits))
    }

    /// How many of the top bits are known to equal the sign bit, itself included.
    pub fn sign_bits(&self, value: SDValue) -> u32 {
        self.sign_bits_within(value, MAX_DEPTH)
    }

    /// If each odd lane only extends the sign of the lane below it, the sign bits of those; otherwise zero.
    pub(crate) fn even_lane_sign_bits(&self, vector: SDValue) -> u32 {
        self.even_lane_sign_bits_within(vector, MAX_DEPTH)
    }

    fn even_lane_sign_bits_within(&self, vector: SDValue, depth: u32) -> u32 {
        let bits = self.ty(vector).lane_bits();
        match self.matching(vector, Opcode::Bitcast) {
            Some(&[pairs]) if self.ty(pairs).lane_bits() == 2 * bits => {
                self.sign_bits_within(pairs, depth).saturating_sub(bits)
            }
            _ => 0,
        }
    }

    fn sign_bits_within(&self, value: SDValue, depth: u32) -> u32 {
        let node = &self[value];
        let bits = node.ty.lane_bits();
        if depth == 0 || bits > 64 || !self.ty(value).is_int() {
            return 1;
        }
        let operand = |index: usize| self.sign_bits_within(self.operand(value, index), depth - 1);
        let amount = || self.unsigned_constant(self.operand(value, 1)).map(|amount| amount.min(bits.into()) as u32);
        let source_bits = || self.source_type(value.node()).lane_bits();
        let count = match node.opcode {
            Opcode::Sext => bits - source_bits() + operand(0),
            Opcode::SextLoad => bits - source_bits() + 1,
            Opcode::SextInreg => operand(0).max(bits - node.immediate + 1),
            Opcode::Trunc => operand(0).saturating_sub(source_bits() - bits),
            Opcode::Ashr => operand(0) + amount().unwrap_or(0),
            Opcode::Shl => amount().map_or(1, |by| operand(0).saturating_sub(by)),
            Opcode::Add | Opcode::Sub => operand(0).min(operand(1)) - 1,
            Opcode::Mul if node.ty.is_vector() => (operand(0) + operand(1)).saturating_sub(bits + 1),
            Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Smin | Opcode::Smax => operand(0).min(operand(1)),
            Opcode::Select | Opcode::Blend | Opcode::SelectLanes => operand(1).min(operand(2)),
            Opcode::Splat | Opcode::ExtractLane | Opcode::HighHalf => operand(0),
            Opcode::Join
                if self.ty(self.operand(value, 0)).is_vector()
                    && self.ty(self.operand(value, 0)).lane() == node.ty.lane() =>
            {
                match self.operands(value.node()).len() {
                    count @ ..=4 => (0..count).map(operand).min().unwrap_or(1),
                    _ => 1,
                }
            }
            Opcode::EvenLanes => {
                let each = [0, 1].map(|index| self.even_lane_sign_bits_within(self.operand(value, index), depth - 1));
                each[0].min(each[1])
            }
            Opcode::LowPart if self.source_type(value.node()).lanes() > node.ty.lanes() => operand(0),
            Opcode::Vicmp | Opcode::Vfcmp | Opcode::VcmpEq | Opcode::VcmpGt => bits,
            _ => 1,
        };
        if count > 1 {
            return count.min(bits);
        }
        let known = self.known_bits_within(value, depth).map(|mask| mask << (64 - bits));
        known.zeros.leading_ones().max(known.ones.leading_ones()).max(1)
    }
}
