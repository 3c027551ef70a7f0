//! Conversions of vectors whose lanes change width.
//!
//! The side with the wider lanes sets how many are done at a time. If so few of the narrower ones do
//! not fill a legal vector, the `_low` form of the operation uses the low lanes of one. Without
//! either, integers are doubled or halved by shuffles, and floats convert at their own width.

use super::Legalizer;
use crate::dag::{Opcode, SDValue, ValueType};

/// The shuffles name twice as many lanes as this, which must stay below the limit of a type.
const MAX_SHUFFLED_LANES: u32 = 256;

fn low_form(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        Opcode::Zext => Opcode::ZextLow,
        Opcode::Sext => Opcode::SextLow,
        Opcode::Trunc => Opcode::TruncLow,
        Opcode::Fpext => Opcode::FpextLow,
        Opcode::Fptrunc => Opcode::FptruncLow,
        Opcode::Sitofp => Opcode::SitofpLow,
        Opcode::Fptosi => Opcode::FptosiLow,
        _ => return None,
    })
}

impl Legalizer<'_> {
    /// Gives nothing for what a rule or a lane-by-lane loop must do.
    pub(super) fn convert_lanes(&mut self, value: SDValue) -> Option<SDValue> {
        let (operand, ty) = (self.dag.operand(value, 0), self.dag.ty(value));
        let from = self.dag.ty(operand);
        let parts = [self.packed_part(from)?, self.packed_part(ty)?];
        let wide = parts[usize::from(ty.lane_bits() > from.lane_bits())];
        let count = self.working_type(wide).lanes();
        if ty.lanes() > MAX_SHUFFLED_LANES {
            return Some(self.in_pieces(value, MAX_SHUFFLED_LANES, false));
        }
        if let Some(converted) = self.convert_directly(value, count) {
            return Some(converted);
        }
        match self.dag[value].opcode {
            Opcode::Trunc => Some(self.truncate_by_shuffle(operand, ty)),
            opcode @ (Opcode::Zext | Opcode::Sext | Opcode::Anyext) => {
                Some(self.extend_by_shuffle(opcode, operand, ty))
            }
            opcode => self.convert_at_equal_width(opcode, operand, ty),
        }
    }

    /// If the hardware converts `count` lanes at once.
    fn convert_directly(&mut self, value: SDValue, count: u32) -> Option<SDValue> {
        let (written, operand, ty) = (self.dag[value].opcode, self.dag.operand(value, 0), self.dag.ty(value));
        let (opcode, from) = (if written == Opcode::Anyext { Opcode::Zext } else { written }, self.dag.ty(operand));
        let (source, result) = (self.packed_part(from.vector(count))?, self.packed_part(ty.vector(count))?);
        let direct = if source.lanes() == result.lanes() { opcode } else { low_form(opcode)? };
        self.legality.is_legal_from(direct, result, source).then_some(())?;
        if ty.lanes() > count {
            // One shuffle halves two vectors at once.
            let packs = opcode == Opcode::Trunc && self.legality.is_legal(Opcode::EvenLanes, self.packed_part(ty)?);
            return (!packs || 2 * ty.lane_bits() != from.lane_bits() && result.bits() < source.bits())
                .then(|| self.in_pieces(value, count, false));
        }
        let held = self.piece(operand, 0, source.lanes());
        let converted = self.dag.node(direct, result, &[held]);
        Some(self.concatenate_lanes(ty, [converted].into_iter().collect()))
    }

    fn truncate_by_shuffle(&mut self, operand: SDValue, ty: ValueType) -> SDValue {
        let from = self.dag.ty(operand);
        let ratio = from.lane_bits() / ty.lane_bits();
        let is_one_shuffle = from.bits() <= super::pieces::BLOCK_BITS
            && self.packed_part(ty).is_some_and(|part| self.legality.is_legal(Opcode::PickBytes, part));
        if ratio > 2 && !is_one_shuffle {
            let halfway = self.dag.node(Opcode::Trunc, ty.with_lane(ValueType::int(from.lane_bits() / 2)), &[operand]);
            return self.dag.node(Opcode::Trunc, ty, &[halfway]);
        }
        let narrow = self.dag.bitcast(operand, ty.vector(ratio * ty.lanes()));
        self.strided(narrow, ratio, ty)
    }

    /// Doubles lanes by interleaving them with their upper halves.
    fn extend_by_shuffle(&mut self, opcode: Opcode, operand: SDValue, ty: ValueType) -> SDValue {
        let (from, bits) = (self.dag.ty(operand), self.dag.ty(operand).lane_bits());
        if ty.lane_bits() > 2 * bits {
            let halfway = self.dag.node(opcode, ty.with_lane(ValueType::int(2 * bits)), &[operand]);
            return self.dag.node(opcode, ty, &[halfway]);
        }
        let is_signed = opcode == Opcode::Sext && self.dag.sign_bits(operand) < bits;
        let can_shift = self.packed_part(ty).is_some_and(|part| self.legality.is_legal(Opcode::Vashr, part));
        let high = match opcode {
            Opcode::Zext => self.dag.constant(from, 0),
            _ if is_signed && !can_shift => self.dag.binary_constant(Opcode::Ashr, operand, (bits - 1).into()),
            _ => operand,
        };
        let pairs = Self::interleaved(self.dag, operand, high);
        let wide = self.dag.bitcast(pairs, ty);
        self.dag.binary_constant(Opcode::Ashr, wide, if is_signed && can_shift { bits.into() } else { 0 })
    }

    /// Resizes the integer, or widens the float, to where the conversion is legal. Narrowing a float
    /// instead would round twice.
    fn convert_at_equal_width(&mut self, opcode: Opcode, operand: SDValue, ty: ValueType) -> Option<SDValue> {
        let from = self.dag.ty(operand);
        let bits = ty.lane_bits().max(from.lane_bits());
        let float = (bits >= 32).then(|| ty.with_lane(ValueType::float(bits)))?;
        let part = self.working_type(self.packed_part(float)?);
        match opcode {
            Opcode::Sitofp | Opcode::Uitofp
                if float == ty && self.legality.is_legal_from(opcode, part, part.as_int()) =>
            {
                let extension = if opcode == Opcode::Sitofp { Opcode::Sext } else { Opcode::Zext };
                let wide = self.dag.node(extension, float.as_int(), &[operand]);
                Some(self.dag.node(opcode, ty, &[wide]))
            }
            Opcode::Fptosi | Opcode::Fptoui if self.legality.is_legal_from(opcode, part.as_int(), part) => {
                let wide = self.dag.resize(Opcode::Fpext, operand, float);
                let converted = self.dag.node(opcode, float.as_int(), &[wide]);
                Some(self.dag.resize(Opcode::Trunc, converted, ty))
            }
            _ => None,
        }
    }
}
