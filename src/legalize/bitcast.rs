//! Bit casts. Vectors that lie in registers as they do in memory are reinterpreted; anything else goes
//! through one integer.

use super::Legalizer;
use super::pieces::BLOCK_BITS;
use crate::abi::Parts;
use crate::dag::{Opcode, SDValue, ValueType};

impl Legalizer<'_> {
    pub(super) fn bitcast(&mut self, value: SDValue) -> SDValue {
        let (operand, ty) = (self.dag.operand(value, 0), self.dag.ty(value));
        let (from, integer) = (self.dag.ty(operand), ValueType::int(ty.bits()));
        match (self.packed_part(from), self.packed_part(ty)) {
            _ if from == ty => operand,
            (Some(_), Some(part)) => {
                let parts: Parts = self.parts(operand).into_iter().map(|each| self.dag.bitcast(each, part)).collect();
                self.assemble(ty, &parts)
            }
            (Some(_), None) if !ty.is_vector() => self.packed_to_scalar(operand, ty),
            (None, Some(_)) if !from.is_vector() => self.scalar_to_packed(operand, ty),
            _ if ty == integer => self.mask_to_integer(operand).unwrap_or_else(|| self.lanes_to_integer(operand)),
            _ if from == integer => {
                self.integer_to_mask(operand, ty).unwrap_or_else(|| self.integer_to_lanes(operand, ty))
            }
            _ => {
                let bits = self.dag.bitcast(operand, integer);
                self.dag.bitcast(bits, ty)
            }
        }
    }

    /// The vector of whole blocks in whose lanes a scalar's bits go in and out, and how many they take.
    fn carrier(scalar: ValueType) -> (ValueType, u32) {
        let lane =
            if scalar.is_float() { scalar } else { ValueType::int(scalar.bits().next_power_of_two().clamp(32, 64)) };
        (lane.vector(scalar.bits().next_multiple_of(BLOCK_BITS) / lane.bits()), scalar.bits().div_ceil(lane.bits()))
    }

    fn packed_to_scalar(&mut self, operand: SDValue, ty: ValueType) -> SDValue {
        let (carrier, count) = Self::carrier(ty);
        let padded = self.piece(operand, 0, carrier.bits() / self.dag.ty(operand).lane_bits());
        let lanes = self.dag.bitcast(padded, carrier);
        let pieces: Parts = (0..count).map(|lane| self.dag.extract_lane(lanes, lane)).collect();
        let whole = if count == 1 { pieces[0] } else { self.assemble(ValueType::int(count * 64), &pieces) };
        self.dag.resize(Opcode::Trunc, whole, ty)
    }

    fn scalar_to_packed(&mut self, operand: SDValue, ty: ValueType) -> SDValue {
        let (carrier, _) = Self::carrier(self.dag.ty(operand));
        let held = self.promoted(operand);
        let mut pieces = self.parts(held);
        pieces[0] = self.dag.resize(Opcode::Anyext, pieces[0], carrier.lane());
        pieces.resize(carrier.lanes() as usize, self.dag.undef(carrier.lane()));
        let lanes = self.dag.build_vector(carrier, &pieces);
        let padded = self.dag.bitcast(lanes, ty.vector(carrier.bits() / ty.lane_bits()));
        self.dag.subvector(padded, 0, ty.lanes())
    }

    /// Puts `pieces` side by side, `stride` bits apart, in an integer of type `ty`.
    pub(super) fn concatenate(&mut self, ty: ValueType, pieces: &[SDValue], stride: u32) -> SDValue {
        let zero = self.dag.constant(ty, 0);
        pieces.iter().enumerate().fold(zero, |total, (index, &piece)| {
            let wide = self.dag.resize(Opcode::Zext, piece, ty);
            let placed = self.dag.binary_constant(Opcode::Shl, wide, index as i128 * i128::from(stride));
            if index == 0 { placed } else { self.dag.binary(Opcode::Or, total, placed) }
        })
    }

    fn lanes_to_integer(&mut self, vector: SDValue) -> SDValue {
        let ty = self.dag.ty(vector);
        let lanes = (0..ty.lanes()).map(|lane| {
            let lane = self.dag.extract_lane(vector, lane);
            self.dag.bitcast(lane, ty.lane().as_int())
        });
        let lanes: Parts = lanes.collect();
        self.concatenate(ValueType::int(ty.bits()), &lanes, ty.lane_bits())
    }

    fn integer_to_lanes(&mut self, integer: SDValue, ty: ValueType) -> SDValue {
        let lanes: Parts =
            (0..ty.lanes()).map(|lane| self.dag.bit_field(integer, lane * ty.lane_bits(), ty.lane())).collect();
        self.dag.build_vector(ty, &lanes)
    }
}
