//! Operations that work on each lane of a vector alone: by promoting, by parts, and last lane by lane.

use super::Legalizer;
use crate::abi::Parts;
use crate::dag::{Opcode, OpcodeInfo, SDValue, ValueType};
use crate::isa::TypeAction;

impl Legalizer<'_> {
    pub(super) fn vector_operation(&mut self, value: SDValue) -> Option<SDValue> {
        let (opcode, key) = (self.dag[value].opcode, self.dag.key_type(value.node()));
        let is_by_lanes = opcode == Opcode::Select && self.dag.ty(self.dag.operand(value, 0)).is_vector();
        let found = match (self.legality.type_action(key), self.packed_part(key)) {
            (TypeAction::Promote(_), _)
                if key.is_mask()
                    && matches!(opcode, Opcode::And | Opcode::Or | Opcode::Xor | Opcode::Freeze | Opcode::Select) =>
            {
                Some(self.on_masks(value))
            }
            (TypeAction::Promote(wide), _) => self.promote(value, wide).or_else(|| self.expand(value)),
            (_, None) => None,
            (_, Some(part)) if matches!(opcode, Opcode::Icmp | Opcode::Fcmp) => Some(self.compare(value, part)),
            (_, Some(_)) if is_by_lanes => {
                let mut operands = self.operands(value);
                operands[0] = self.dag.node(Opcode::Sext, key.as_int(), &[operands[0]]);
                Some(self.dag.node(Opcode::Blend, key, &operands))
            }
            _ if self.dag.ty(value).is_mask() || self.dag.source_type(value.node()).lane_bits() != key.lane_bits() => {
                self.expand(value)
            }
            (TypeAction::Legal, _) => self.by_table(value),
            (_, Some(part)) => self.by_parts(value, part),
        };
        found.or_else(|| opcode.is(OpcodeInfo::LANEWISE).then(|| self.scalarize(value)))
    }

    /// Logic keeps lanes all ones or all zeros, so it is done at the width that an operand has already.
    fn on_masks(&mut self, value: SDValue) -> SDValue {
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

    fn compare(&mut self, value: SDValue, part: ValueType) -> SDValue {
        let (node, key) = (self.dag[value], self.dag.key_type(value.node()));
        if !self.legality.is_legal(if key.is_float() { Opcode::Vfcmp } else { Opcode::VcmpEq }, part) {
            return self.scalarize(value);
        }
        let [a, b] = [0, 1].map(|index| self.parts(self.dag.operand(value, index)));
        let opcode = if key.is_float() { Opcode::Vfcmp } else { Opcode::Vicmp };
        let parts: Parts = a
            .into_iter()
            .zip(b)
            .map(|(a, b)| self.dag.node_with(opcode, part.as_int(), &[a, b], node.immediate))
            .collect();
        let lanes = self.assemble(key.as_int(), &parts);
        self.assemble(node.ty, &[lanes])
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
        let lanes = (0..ty.lanes()).map(|lane| {
            let own: Parts = operands
                .iter()
                .map(
                    |&operand| {
                        if self.dag.ty(operand).is_vector() { self.dag.extract_lane(operand, lane) } else { operand }
                    },
                )
                .collect();
            self.copy_of(value, ty.lane(), &own)
        });
        let lanes: Parts = lanes.collect();
        self.dag.build_vector(ty, &lanes)
    }
}
