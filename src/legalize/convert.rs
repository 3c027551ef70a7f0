//! Integer extensions and truncations, which are where values enter and leave illegal types.

use super::Legalizer;
use crate::dag::{Opcode, SDValue, ValueType, low_mask};
use crate::isa::TypeAction;

impl Legalizer<'_> {
    pub(super) fn resize(&mut self, value: SDValue) -> Option<SDValue> {
        let (opcode, operand, ty) = (self.dag[value].opcode, self.dag.operand(value, 0), self.dag.ty(value));
        let from = self.dag.ty(operand);
        Some(match (self.legality.type_action(ty), self.legality.type_action(from)) {
            (TypeAction::Promote(wide), _) if ty.is_mask() => {
                let source = if self.packed_part(from).is_some() {
                    operand
                } else {
                    self.dag.resize(Opcode::Anyext, operand, wide)
                };
                let lanes = self.dag.node_with(Opcode::SextInreg, self.dag.ty(source), &[source], 1);
                self.assemble(ty, &[lanes])
            }
            (TypeAction::Promote(wide), _) => {
                let held =
                    self.dag.resize(if opcode == Opcode::Trunc { Opcode::Anyext } else { opcode }, operand, wide);
                self.assemble(ty, &[held])
            }
            (_, TypeAction::Promote(_)) => self.resize_promoted(opcode, operand, ty),
            _ if ty.is_vector() => {
                let is_of_mask = [ty, from].into_iter().any(|ty| ty.is_mask() && self.vector_part(ty).is_some());
                if is_of_mask { self.resize_mask(value) } else { self.convert_lanes(value) }
                    .unwrap_or_else(|| self.scalarize(value))
            }
            (TypeAction::Legal, TypeAction::Legal) => return self.by_table(value),
            _ => self.resize_limbs(opcode, operand, ty),
        })
    }

    fn resize_promoted(&mut self, opcode: Opcode, operand: SDValue, ty: ValueType) -> SDValue {
        let (from, held) = (self.dag.ty(operand), self.promoted(operand));
        let (bits, wide) = (from.lane_bits(), self.dag.ty(held));
        if from.is_mask() {
            let lanes = self.dag.resize(Opcode::Sext, held, ty);
            return if opcode == Opcode::Zext { self.dag.binary_constant(Opcode::And, lanes, 1) } else { lanes };
        }
        let clean = match opcode {
            Opcode::Sext => self.dag.node_with(Opcode::SextInreg, wide, &[held], bits),
            Opcode::Zext if bits < 64 => self.dag.binary_constant(Opcode::And, held, low_mask(bits).into()),
            Opcode::Zext => {
                let raised = self.dag.binary_constant(Opcode::Shl, held, (wide.lane_bits() - bits).into());
                self.dag.binary_constant(Opcode::Lshr, raised, (wide.lane_bits() - bits).into())
            }
            _ => held,
        };
        self.dag.resize(opcode, clean, ty)
    }

    fn resize_limbs(&mut self, opcode: Opcode, operand: SDValue, ty: ValueType) -> SDValue {
        let mut limbs = self.parts(operand);
        if ty.bits() <= 64 {
            return self.dag.resize(Opcode::Trunc, limbs[0], ty);
        }
        limbs[0] = self.dag.resize(opcode, limbs[0], ValueType::I64);
        let filler = match opcode {
            Opcode::Sext => self.dag.binary_constant(Opcode::Ashr, limbs[limbs.len() - 1], 63),
            _ => self.dag.constant(ValueType::I64, 0),
        };
        limbs.resize((ty.bits() / 64) as usize, filler);
        self.assemble(ty, &limbs)
    }
}
