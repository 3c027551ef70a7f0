//! Vectors of `i1`.
//!
//! Without mask registers, a mask is promoted to lanes of all ones or all zeros. With them, logic and
//! comparisons are legal, and whatever moves lanes goes through the bits of an integer.

use smallvec::SmallVec;

use super::Legalizer;
use super::shuffle::Source;
use crate::abi::Parts;
use crate::dag::{IntCond, Opcode, SDValue, ValueType, low_mask};
use crate::isa::TypeAction;

const BITS: ValueType = ValueType::I64;
/// A shuffle of more runs of lanes than this is done on bytes.
const MAX_RUNS: usize = 4;

/// Lanes that come from one vector in order.
struct Run {
    vector: SDValue,
    first: u64,
    place: u64,
    count: u64,
}

impl Legalizer<'_> {
    /// Logic keeps lanes all ones or all zeros, so it is done at the width that an operand has already.
    pub(super) fn on_promoted_masks(&mut self, value: SDValue) -> SDValue {
        let (ty, mut operands) = (self.dag.ty(value), self.operands(value));
        let masks = usize::from(self.dag[value].opcode == Opcode::Select)..operands.len();
        let model = operands[masks.clone()]
            .iter()
            .copied()
            .find(|&operand| !self.dag[operand].is_leaf())
            .unwrap_or(operands[masks.start]);
        let model = self.promoted(model);
        let wide = self.dag.ty(model);
        operands[masks].iter_mut().for_each(|operand| *operand = self.dag.node(Opcode::Sext, wide, &[*operand]));
        let lanes = self.copy_of(value, wide, &operands);
        self.assemble(ty, &[lanes])
    }

    /// A conversion to or from a mask that mask registers hold.
    pub(super) fn resize_mask(&mut self, value: SDValue) -> Option<SDValue> {
        let (opcode, operand, ty) = (self.dag[value].opcode, self.dag.operand(value, 0), self.dag.ty(value));
        if opcode == Opcode::Trunc {
            let low = self.dag.binary_constant(Opcode::And, operand, 1);
            return Some(self.dag.icmp_constant(IntCond::Ne, low, 0));
        }
        let part = self.packed_part(ty)?;
        if self.legality.is_legal_from(opcode, part, part.as_bool()) {
            return Some(self.in_pieces(value, part.lanes(), true));
        }
        let [yes, no] = [if opcode == Opcode::Zext { 1 } else { -1 }, 0].map(|number| self.dag.constant(ty, number));
        Some(self.dag.select(operand, yes, no))
    }

    /// The integer whose bit `n` is lane `n`, if the hardware can gather those.
    pub(super) fn mask_to_integer(&mut self, mask: SDValue) -> Option<SDValue> {
        let ty = Some(self.dag.ty(mask)).filter(|&ty| ty.is_mask() && !self.dag[mask].is_leaf())?;
        let held = self.promoted(mask);
        let part = self.working_type(self.vector_part(self.dag.ty(held))?);
        self.legality.is_legal(Opcode::SignMask, part).then_some(())?;
        let pieces = (0..ty.lanes()).step_by(part.lanes() as usize).map(|first| {
            let piece = self.piece(held, first, part.lanes());
            self.dag.node(Opcode::SignMask, BITS, &[piece])
        });
        let pieces: Parts = pieces.collect();
        Some(self.concatenate(ValueType::int(ty.lanes()), &pieces, part.lanes()))
    }

    /// The inverse. Without mask registers, each lane tests its own bit of a copy of the integer.
    pub(super) fn integer_to_mask(&mut self, integer: SDValue, ty: ValueType) -> Option<SDValue> {
        ty.is_mask().then_some(())?;
        if let TypeAction::Promote(wide) = self.legality.type_action(ty) {
            let lane =
                (ty.lanes() <= 32).then(|| ValueType::int(wide.lane_bits().max(ty.lanes().next_power_of_two())))?;
            let (wide, bits) = (ty.with_lane(lane), self.dag.resize(Opcode::Anyext, integer, lane));
            let (copies, own) = (
                self.dag.node(Opcode::Splat, wide, &[bits]),
                self.dag.constant_lanes(wide, (0..ty.lanes()).map(|lane| Some(1 << lane))),
            );
            let tested = self.dag.binary(Opcode::And, copies, own);
            return Some(self.dag.icmp(IntCond::Eq, tested, own));
        }
        let part = self.vector_part(ty)?;
        let parts = (0..ty.lanes()).step_by(part.lanes() as usize).map(|first| {
            let lowered = self.dag.binary_constant(Opcode::Lshr, integer, first.into());
            let bits = self.dag.resize(Opcode::Anyext, lowered, BITS);
            self.dag.node(Opcode::MaskOfBits, part, &[bits])
        });
        let parts: Parts = parts.collect();
        Some(self.assemble(ty, &parts))
    }

    /// Builds a legal mask, or moves one of its lanes.
    pub(super) fn move_mask_lanes(&mut self, value: SDValue) -> SDValue {
        let (node, operands) = (self.dag[value], self.operands(value));
        let bits = match node.opcode {
            Opcode::Splat => self.dag.node(Opcode::Sext, BITS, &operands),
            Opcode::BuildVector => self.concatenate(BITS, &operands, 1),
            Opcode::ExtractLane => {
                let bits = self.dag.node(Opcode::SignMask, BITS, &operands);
                return self.dag.bit_field(bits, node.immediate, ValueType::I1);
            }
            _ => {
                let old = self.dag.node(Opcode::SignMask, BITS, &operands[..1]);
                let others = self.dag.binary_constant(Opcode::And, old, !(1 << node.immediate));
                self.concatenate(BITS, &[others, operands[1]], node.immediate)
            }
        };
        self.dag.node(Opcode::MaskOfBits, node.ty, &[bits])
    }

    fn runs(&self, sources: &[Source]) -> SmallVec<[Run; MAX_RUNS]> {
        let mut runs = SmallVec::<[Run; MAX_RUNS]>::new();
        for (place, (vector, lane)) in (0..).zip(sources).filter_map(|(place, source)| Some((place, (*source)?))) {
            let is_uniform = self.dag[vector].opcode == Opcode::Constant;
            match runs.last_mut() {
                Some(run) if run.vector == vector && (is_uniform || run.first + (place - run.place) == lane) => {
                    run.count = place + 1 - run.place
                }
                _ => runs.push(Run { vector, first: lane, place, count: 1 }),
            }
        }
        runs
    }

    /// A shuffle of masks that are held in mask registers, if it is too scattered to be done on their bits.
    pub(super) fn shuffle_masks_as_bytes(&mut self, value: SDValue, sources: &[Source]) -> Option<SDValue> {
        (self.runs(sources).len() > MAX_RUNS).then_some(())?;
        let (bytes, picked) =
            (self.dag.source_type(value.node()).with_lane(ValueType::I8), self.dag.list(value.node()).to_vec());
        let [a, b] = [0, 1].map(|index| self.dag.node(Opcode::Sext, bytes, &[self.dag.operand(value, index)]));
        let shuffled = self.dag.shuffle(a, b, &picked);
        Some(self.dag.icmp_constant(IntCond::Slt, shuffled, 0))
    }

    pub(super) fn shuffle_legal_masks(&mut self, ty: ValueType, sources: &[Source]) -> SDValue {
        let runs = self.runs(sources);
        if let [Run { vector, first: 0, place: 0, .. }] = runs[..] {
            return self.low_part(vector, ty);
        }
        let mut total = None;
        for (index, &Run { vector, first, place, count }) in runs.iter().enumerate() {
            let mut field = match self.dag[vector].opcode {
                Opcode::Constant if self.dag.is_constant(vector, 0) => continue,
                Opcode::Constant => self.dag.constant(BITS, -1),
                _ => {
                    let bits = self.dag.node(Opcode::SignMask, BITS, &[vector]);
                    self.dag.binary_constant(Opcode::Lshr, bits, first.into())
                }
            };
            if index + 1 < runs.len() {
                field = self.dag.binary_constant(Opcode::And, field, low_mask(count as u32).into());
            }
            let placed = self.dag.binary_constant(Opcode::Shl, field, place.into());
            total = Some(total.map_or(placed, |total| self.dag.binary(Opcode::Or, total, placed)));
        }
        match total {
            Some(bits) => self.dag.node(Opcode::MaskOfBits, ty, &[bits]),
            None => self.dag.constant(ty, 0),
        }
    }
}
