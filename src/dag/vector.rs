//! Making nodes that move lanes, and knowing them again.

use super::{Opcode, SDValue, SelectionDAG, ValueType, low_mask};

const ONE_IN_EACH_BYTE: u64 = 0x0101_0101_0101_0101;

impl SelectionDAG {
    /// The lane number that leaves a lane of a shuffle undefined.
    pub(crate) const ANY_LANE: u64 = u64::MAX;

    /// One lane of `vector`.
    pub fn extract_lane(&mut self, vector: SDValue, lane: u32) -> SDValue {
        self.node_with(Opcode::ExtractLane, self.ty(vector).lane(), &[vector], lane)
    }

    /// Picks `lanes` from `a` followed by `b`.
    pub fn shuffle(&mut self, a: SDValue, b: SDValue, lanes: &[u64]) -> SDValue {
        let list = self.add_list(lanes.iter().copied());
        self.node_with(Opcode::Shuffle, self.ty(a).vector(lanes.len() as u32), &[a, b], list)
    }

    /// `count` lanes from `first` on. Those past the end are undefined.
    #[doc(hidden)]
    pub fn subvector(&mut self, vector: SDValue, first: u32, count: u32) -> SDValue {
        let lanes = self.ty(vector).lanes();
        if (first, count) == (0, lanes) {
            return vector;
        }
        let picked: Vec<u64> =
            (first..first + count).map(|lane| if lane < lanes { lane.into() } else { Self::ANY_LANE }).collect();
        let undef = self.undef(self.ty(vector));
        self.shuffle(vector, undef, &picked)
    }

    /// Where `shuffle` starts in its first operand, if it is a run of that one's lanes in order.
    pub(crate) fn subvector_start(&self, shuffle: SDValue) -> Option<u32> {
        let (picked, lanes) = (self.list(shuffle.node()), u64::from(self.source_type(shuffle.node()).lanes()));
        let (first, count) = (picked[0], picked.len() as u64);
        (first <= lanes.checked_sub(count)? && picked.iter().copied().eq(first..first + count)).then_some(first as u32)
    }

    /// The constant vector of these numbers.
    pub(crate) fn constant_lanes(&mut self, ty: ValueType, numbers: impl IntoIterator<Item = Option<i128>>) -> SDValue {
        let lane = |number: Option<i128>| match number {
            Some(number) => self.constant(ty.lane(), number),
            None => self.undef(ty.lane()),
        };
        let lanes: Vec<SDValue> = numbers.into_iter().map(lane).collect();
        self.build_vector(ty, &lanes)
    }

    /// A vector, or a scalar of at most 64 bits, with the `i8` value `byte` in each of its bytes.
    pub(crate) fn repeat_byte(&mut self, byte: SDValue, ty: ValueType) -> SDValue {
        let repeated = match ty.bytes() {
            1 => byte,
            bytes if ty.is_vector() => self.node(Opcode::Splat, ValueType::I8.vector(bytes), &[byte]),
            bytes => {
                let wide = self.node(Opcode::Zext, ValueType::int(ty.bits().next_power_of_two().max(32)), &[byte]);
                let product = self.binary_constant(Opcode::Mul, wide, ONE_IN_EACH_BYTE.into());
                self.resize(Opcode::Trunc, product, ValueType::int(8 * bytes))
            }
        };
        self.bitcast(repeated, ty)
    }

    /// The value whose low byte `value` repeats, if it was made by [`repeat_byte`](Self::repeat_byte).
    #[inline]
    pub(crate) fn repeated_byte(&self, value: SDValue) -> Option<SDValue> {
        let is_cast = matches!(self[value].opcode, Opcode::Bitcast | Opcode::Trunc);
        let inner = if is_cast { self.operand(value, 0) } else { value };
        let (node, bits) = (&self[inner], self[inner].ty.bits());
        let is_repeated = match node.opcode {
            Opcode::Splat => node.ty.lane() == ValueType::I8 && self[value].opcode != Opcode::Trunc,
            Opcode::Mul => {
                !node.ty.is_vector()
                    && self.unsigned_constant(self.operand(inner, 1)) == Some(ONE_IN_EACH_BYTE & low_mask(bits))
                    && self.known_bits(self.operand(inner, 0)).zeros | 0xff == low_mask(bits)
            }
            _ => false,
        };
        is_repeated.then(|| self.operand(inner, 0))
    }
}
