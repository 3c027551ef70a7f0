//! Operations that work on each lane of a vector alone: by promoting, by parts, by halves, and last lane by lane.

use super::Legalizer;
use super::pieces::BLOCK_BITS;
use crate::abi::Parts;
use crate::dag::{Opcode, OpcodeInfo, SDValue, ValueType};
use crate::isa::TypeAction;

impl Legalizer<'_> {
    pub(super) fn vector_operation(&mut self, value: SDValue) -> Option<SDValue> {
        let (opcode, key) = (self.dag[value].opcode, self.dag.key_type(value.node()));
        let is_logic = matches!(opcode, Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Freeze | Opcode::Select);
        let found = match (self.legality.type_action(key), self.vector_part(key)) {
            (TypeAction::Promote(_), _) if key.is_mask() && is_logic => Some(self.on_promoted_masks(value)),
            (TypeAction::Promote(wide), _) => self.promote(value, wide).or_else(|| self.expand(value)),
            (_, None) => None,
            _ if key.is_mask() && !is_logic && opcode != Opcode::SelectLanes => {
                self.promote(value, key.with_lane(ValueType::I8)).or_else(|| self.expand(value))
            }
            _ if self.dag.source_type(value.node()).lane_bits() != key.lane_bits() => {
                self.convert_lanes(value).or_else(|| self.expand(value))
            }
            (_, Some(part)) => self.on_vectors(value, key, part),
        };
        found.or_else(|| opcode.is(OpcodeInfo::LANEWISE).then(|| self.scalarize(value)))
    }

    /// `key` is the legal vector `part`, or is split into those.
    fn on_vectors(&mut self, value: SDValue, key: ValueType, part: ValueType) -> Option<SDValue> {
        let (opcode, mut operands) = (self.dag[value].opcode, self.operands(value));
        let working = self.working_type(part);
        if self.legality.is_legal_from(opcode, part, part.with_lane(self.dag.source_type(value.node()))) {
            Some(self.in_pieces(value, part.lanes(), true))
        } else if working != part {
            Some(self.in_pieces(value, working.lanes(), false))
        } else if opcode == Opcode::Select && self.dag.ty(operands[0]).is_vector() {
            if self.vector_part(key.as_bool()).is_some() {
                return Some(self.dag.node(Opcode::SelectLanes, key, &operands));
            }
            operands[0] = self.dag.node(Opcode::Sext, key.as_int(), &[operands[0]]);
            Some(self.dag.node(Opcode::Blend, key, &operands))
        } else if matches!(opcode, Opcode::Icmp | Opcode::Fcmp) {
            self.compare(value, part)
        } else if self.dag.ty(value) != key {
            self.expand(value)
        } else {
            let found = if key == part { self.by_table(value) } else { self.by_parts(value, part) };
            found.or_else(|| (part.bits() > BLOCK_BITS).then(|| self.in_pieces(value, part.lanes() / 2, false)))
        }
    }

    /// A comparison into a promoted mask.
    fn compare(&mut self, value: SDValue, part: ValueType) -> Option<SDValue> {
        let (node, key) = (self.dag[value], self.dag.key_type(value.node()));
        self.legality.is_legal(if key.is_float() { Opcode::Vfcmp } else { Opcode::VcmpEq }, part).then_some(())?;
        let [a, b] = [0, 1].map(|index| self.parts(self.dag.operand(value, index)));
        let opcode = if key.is_float() { Opcode::Vfcmp } else { Opcode::Vicmp };
        let parts: Parts = a
            .into_iter()
            .zip(b)
            .map(|(a, b)| self.dag.node_with(opcode, part.as_int(), &[a, b], node.immediate))
            .collect();
        let lanes = self.assemble(key.as_int(), &parts);
        Some(self.assemble(node.ty, &[lanes]))
    }

    /// Gives nothing if the parts would be done lane by lane anyway: spare lanes would then cost time,
    /// and could divide by zero.
    fn by_parts(&mut self, value: SDValue, part: ValueType) -> Option<SDValue> {
        let ty = self.dag.ty(value);
        let operands: Vec<Parts> = self.operands(value).into_iter().map(|operand| self.parts(operand)).collect();
        let mut parts = Parts::new();
        for index in 0..ty.lanes().div_ceil(part.lanes()) as usize {
            // A scalar operand goes to every part.
            let own: Parts = operands.iter().map(|parts| parts[index.min(parts.len() - 1)]).collect();
            let piece = self.copy_of(value, part, &own);
            let is_done = self.dag[piece].opcode != self.dag[value].opcode
                || super::is_legal(self.dag, self.legality, piece.node());
            parts.push(if is_done { piece } else { self.by_table(piece)? });
        }
        Some(self.assemble(ty, &parts))
    }

    pub(super) fn scalarize(&mut self, value: SDValue) -> SDValue {
        let (ty, operands) = (self.dag.ty(value), self.operands(value));
        let mut vector = self.start_vector(ty);
        for lane in 0..ty.lanes() {
            let own = |&operand: &SDValue| {
                if self.dag.ty(operand).is_vector() { self.dag.extract_lane(operand, lane) } else { operand }
            };
            let own: Parts = operands.iter().map(own).collect();
            let result = self.copy_of(value, ty.lane(), &own);
            self.add_lane(&mut vector, result);
        }
        self.finish_vector(vector)
    }
}
