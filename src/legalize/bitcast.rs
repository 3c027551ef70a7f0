//! Bit casts. Vectors that lie in registers as they do in memory are reinterpreted; anything else goes
//! through one integer.

use super::Legalizer;
use crate::abi::Parts;
use crate::dag::{Opcode, SDValue, ValueType};
use crate::isa::TypeAction;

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
            (Some(_), None) if ty == integer || ty == ValueType::F64 => self.packed_to_scalar(operand, ty),
            (None, Some(part)) if from == integer || from == ValueType::F64 => self.scalar_to_packed(operand, ty, part),
            _ if ty == integer => self.mask_to_integer(operand).unwrap_or_else(|| self.lanes_to_integer(operand)),
            _ if from == integer => self.integer_to_lanes(operand, ty),
            _ => {
                let bits = self.dag.bitcast(operand, integer);
                self.dag.bitcast(bits, ty)
            }
        }
    }

    /// The lane in which a scalar's bits go in and out of a vector register, and how many it takes.
    fn carrier(&self, scalar: ValueType) -> (ValueType, u32) {
        let lane =
            if scalar.is_float() { scalar } else { ValueType::int(scalar.bits().next_power_of_two().clamp(32, 64)) };
        (self.legality.vector_of(lane).unwrap_or(lane), scalar.bits().div_ceil(lane.bits()))
    }

    fn packed_to_scalar(&mut self, operand: SDValue, ty: ValueType) -> SDValue {
        let ((carrier, count), parts) = (self.carrier(ty), self.parts(operand));
        let pieces = (0..count).map(|index| {
            let part = self.dag.bitcast(parts[(index / carrier.lanes()) as usize], carrier);
            self.dag.extract_lane(part, index % carrier.lanes())
        });
        let pieces: Parts = pieces.collect();
        let whole = if count == 1 { pieces[0] } else { self.assemble(ValueType::int(count * 64), &pieces) };
        self.dag.resize(Opcode::Trunc, whole, ty)
    }

    fn scalar_to_packed(&mut self, operand: SDValue, ty: ValueType, part: ValueType) -> SDValue {
        let (carrier, _) = self.carrier(self.dag.ty(operand));
        let held = self.promoted(operand);
        let mut pieces = self.parts(held);
        pieces[0] = self.dag.resize(Opcode::Anyext, pieces[0], carrier.lane());
        pieces.resize(pieces.len().next_multiple_of(carrier.lanes() as usize), self.dag.undef(carrier.lane()));
        let parts = pieces.chunks(carrier.lanes() as usize).map(|lanes| {
            let vector = self.dag.build_vector(carrier, lanes);
            self.dag.bitcast(vector, part)
        });
        let parts: Parts = parts.collect();
        self.assemble(ty, &parts)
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

    /// The `ty` that starts at bit `start` of an integer.
    pub(super) fn bit_field(&mut self, integer: SDValue, start: u32, ty: ValueType) -> SDValue {
        let lowered = self.dag.binary_constant(Opcode::Lshr, integer, start.into());
        let bits = self.dag.resize(Opcode::Trunc, lowered, ty.as_int());
        self.dag.bitcast(bits, ty)
    }

    fn mask_to_integer(&mut self, mask: SDValue) -> Option<SDValue> {
        let ty = Some(self.dag.ty(mask))
            .filter(|&ty| ty.is_mask() && matches!(self.legality.type_action(ty), TypeAction::Promote(_)))?;
        let held = self.promoted(mask);
        let part =
            self.packed_part(self.dag.ty(held)).filter(|&part| self.legality.is_legal(Opcode::SignMask, part))?;
        let pieces: Parts =
            self.parts(held).into_iter().map(|each| self.dag.node(Opcode::SignMask, ValueType::I64, &[each])).collect();
        Some(self.concatenate(ValueType::int(ty.lanes()), &pieces, part.lanes()))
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
            (0..ty.lanes()).map(|lane| self.bit_field(integer, lane * ty.lane_bits(), ty.lane())).collect();
        self.dag.build_vector(ty, &lanes)
    }
}
