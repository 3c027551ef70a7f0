//! Constants. A `constant` node holds 64 bits, sign-extended to its type. A wider integer that does
//! not fit is a `join` of 64-bit pieces, and a vector whose lanes differ is a `constant_vector`.

use super::{NodeFlags, Opcode, SDValue, SelectionDAG, ValueType};

/// The low `bits` bits set.
#[inline]
#[doc(hidden)]
pub fn low_mask(bits: u32) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(bits)).unwrap_or(0)
}

/// The low `bits` bits of `value`, read as a signed number.
#[inline]
#[doc(hidden)]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    let unused = 64u32.saturating_sub(bits);
    (value << unused) as i64 >> unused
}

impl SelectionDAG {
    /// `value`, wrapped to the width of `ty`, in every lane. For a float, `value` is its bits.
    #[inline]
    pub fn constant(&mut self, ty: ValueType, value: i128) -> SDValue {
        if ty.lane_bits() > 64 && i64::try_from(value).is_err() {
            let bits = self.wide_constant(ty.as_int(), &[value as u64, (value >> 64) as u64, (value >> 127) as u64]);
            return self.bitcast(bits, ty);
        }
        let bits = sign_extend(value as u64, ty.lane_bits());
        let mut node = Self::blank(Opcode::Constant, ty, 0);
        node.operands[..2].copy_from_slice(&[SDValue(bits as u32), SDValue((bits >> 32) as u32)]);
        self.intern_leaf(node)
    }

    /// An integer of more than 64 bits, from its pieces, lowest first. The last piece repeats.
    pub(crate) fn wide_constant(&mut self, ty: ValueType, pieces: &[u64]) -> SDValue {
        let count = ty.lane_bits().div_ceil(64);
        let pieces: Vec<SDValue> = (0..count as usize)
            .map(|index| self.constant(ValueType::I64, pieces[index.min(pieces.len() - 1)].into()))
            .collect();
        let whole = self.node(Opcode::Join, ValueType::int(count * 64), &pieces);
        let lane = self.resize(Opcode::Trunc, whole, ty.lane());
        if ty.is_vector() { self.node(Opcode::Splat, ty, &[lane]) } else { lane }
    }

    /// A value of which any bits will do.
    pub fn undef(&mut self, ty: ValueType) -> SDValue {
        // A boolean register must hold 0 or 1 even when the program does not care which.
        if ty.lane_bits() == 1 { self.constant(ty, 0) } else { self.leaf(Opcode::Undef, ty, 0, NodeFlags::NONE) }
    }

    /// A vector of `lanes`, as a leaf if they are all constants.
    pub fn build_vector(&mut self, ty: ValueType, lanes: &[SDValue]) -> SDValue {
        let mut defined = lanes.iter().copied().filter(|&lane| self[lane].opcode != Opcode::Undef);
        let Some(first) = defined.next() else { return self.undef(ty) };
        let (is_splat, is_alone) = (defined.clone().all(|lane| lane == first), defined.clone().next().is_none());
        let is_constant =
            self[first].opcode == Opcode::Constant && defined.all(|lane| self[lane].opcode == Opcode::Constant);
        if is_constant && is_splat {
            self.constant(ty, self[first].payload().into())
        } else if is_constant && ty.lane_bits() <= 64 {
            let bits: Vec<u64> = lanes.iter().map(|&lane| self[lane].payload() as u64).collect();
            let list = self.add_list(bits);
            self.leaf(Opcode::ConstantVector, ty, list, NodeFlags::NONE)
        } else if is_splat && !is_alone {
            self.node(Opcode::Splat, ty, &[first])
        } else {
            self.node(Opcode::BuildVector, ty, lanes)
        }
    }

    /// Whether `value` is the integer `number`, wrapped to its width, in every lane.
    #[inline]
    pub fn is_constant(&self, value: SDValue, number: i64) -> bool {
        let node = &self[value];
        node.opcode == Opcode::Constant
            && node.ty.is_int()
            && node.payload() == sign_extend(number as u64, node.ty.lane_bits())
    }

    /// The integer in every lane of `value`, if those are at most 64 bits wide.
    #[inline]
    pub fn signed_constant(&self, value: SDValue) -> Option<i64> {
        let node = &self[value];
        (node.opcode == Opcode::Constant && node.ty.is_int() && node.ty.lane_bits() <= 64).then(|| node.payload())
    }

    /// The value of an integer constant of at most 64 bits, read as unsigned.
    #[inline]
    pub fn unsigned_constant(&self, value: SDValue) -> Option<u64> {
        self.signed_constant(value).map(|signed| signed as u64 & low_mask(self[value].ty.lane_bits()))
    }

    /// The bits of one lane of a constant of any kind.
    pub fn constant_lane(&self, value: SDValue, lane: u32) -> Option<i64> {
        match self[value].opcode {
            Opcode::Constant => Some(self[value].payload()),
            Opcode::ConstantVector => self.list(value.node()).get(lane as usize).map(|&bits| bits as i64),
            _ => None,
        }
    }

    /// A constant as it lies in memory, if its lanes are whole bytes and at most 64 bits wide.
    pub(crate) fn constant_bytes(&self, value: SDValue) -> Option<smallvec::SmallVec<[u8; 16]>> {
        let ty = self.ty(value);
        let width = Some(ty.lane().bytes() as usize).filter(|&width| width <= 8 && ty.lane_bits().is_multiple_of(8))?;
        let mut bytes = smallvec::SmallVec::new();
        for lane in 0..ty.lanes() {
            bytes.extend_from_slice(&self.constant_lane(value, lane)?.to_le_bytes()[..width]);
        }
        Some(bytes)
    }

    /// The inverse of [`constant_bytes`](Self::constant_bytes).
    pub(crate) fn constant_from_bytes(&mut self, ty: ValueType, bytes: &[u8]) -> SDValue {
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | i128::from(byte));
        let lanes: Vec<SDValue> =
            bytes.chunks(ty.lane().bytes() as usize).map(|lane| self.constant(ty.lane(), number(lane))).collect();
        if ty.is_vector() { self.build_vector(ty, &lanes) } else { lanes[0] }
    }
}
