//! Cutting vectors into shorter ones and joining those again, whatever their types come to.

use super::Legalizer;
use crate::abi::Parts;
use crate::dag::{Opcode, SDValue, SelectionDAG, ValueType};
use crate::isa::TypeAction;

/// Every target with vectors can move lanes in and out of this many bits.
pub const BLOCK_BITS: u32 = 128;

impl Legalizer<'_> {
    /// The legal vector that is `ty`, or that `ty` is split into. It may be a mask.
    pub(super) fn vector_part(&self, ty: ValueType) -> Option<ValueType> {
        match self.legality.type_action(ty) {
            TypeAction::Legal => Some(ty),
            TypeAction::Split { part, .. } => Some(part),
            TypeAction::Promote(_) => None,
        }
        .filter(|part| part.is_vector())
    }

    /// Likewise, if it lies in its register as it does in memory.
    pub(super) fn packed_part(&self, ty: ValueType) -> Option<ValueType> {
        self.vector_part(ty).filter(|part| !part.is_mask())
    }

    /// The widest vector, up to the legal `part`, that has arithmetic. A wider one may only be held and moved.
    pub(super) fn working_type(&self, mut part: ValueType) -> ValueType {
        while part.bits() > BLOCK_BITS && !self.legality.is_legal(Opcode::Add, part.as_int()) {
            part = part.half();
        }
        part
    }

    /// `count` lanes from `first` on of an operand. A scalar goes with every piece.
    pub(super) fn piece(&mut self, operand: SDValue, first: u32, count: u32) -> SDValue {
        let ty = self.dag.ty(operand);
        match self.vector_part(ty) {
            _ if !ty.is_vector() => operand,
            _ if self.dag[operand].is_leaf() => self.leaf_as(operand, ty.vector(count), first),
            Some(part)
                if self.dag[operand].opcode == Opcode::Join && part.lanes() == count && first.is_multiple_of(count) =>
            {
                self.dag.operand(operand, (first / count) as usize)
            }
            _ => self.dag.subvector(operand, first, count),
        }
    }

    /// The first lanes of `pieces`, as a `ty`. All but the last are as long as the first.
    pub(super) fn concatenate_lanes(&mut self, ty: ValueType, mut pieces: Parts) -> SDValue {
        let (each, last) = (self.dag.ty(pieces[0]), pieces.len() - 1);
        pieces[last] = self.dag.subvector(pieces[last], 0, each.lanes());
        if self.vector_part(ty) == Some(each) {
            return self.assemble(ty, &pieces);
        }
        while pieces.len() > 1 {
            let count = (2 * self.dag.ty(pieces[0]).lanes()).min(ty.lanes());
            let joined = pieces.chunks(2).map(|pair| match *pair {
                [low, high] => self.dag.shuffle(low, high, &(0..count.into()).collect::<Vec<_>>()),
                _ => self.dag.subvector(pair[0], 0, count),
            });
            pieces = joined.collect();
        }
        self.dag.subvector(pieces[0], 0, ty.lanes())
    }

    /// Does a lanewise operation `count` lanes at a time. The last piece is filled up only if `pads`,
    /// since spare lanes of an operation that is then done lane by lane could divide by zero.
    pub(super) fn in_pieces(&mut self, value: SDValue, count: u32, pads: bool) -> SDValue {
        let (ty, operands) = (self.dag.ty(value), self.operands(value));
        let pieces = (0..ty.lanes()).step_by(count as usize).map(|first| {
            let count = if pads { count } else { count.min(ty.lanes() - first) };
            let own: Parts = operands.iter().map(|&operand| self.piece(operand, first, count)).collect();
            self.copy_of(value, ty.vector(count), &own)
        });
        let pieces = pieces.collect();
        self.concatenate_lanes(ty, pieces)
    }

    /// Takes every `stride`th lane of `vector`, as a `ty`.
    pub(super) fn strided(&mut self, vector: SDValue, stride: u32, ty: ValueType) -> SDValue {
        let picked: Vec<u64> = (0..ty.lanes()).map(|lane| (lane * stride).into()).collect();
        self.dag.shuffle(vector, vector, &picked)
    }

    /// The lanes of `a` and `b` in turn.
    pub(super) fn interleaved(dag: &mut SelectionDAG, a: SDValue, b: SDValue) -> SDValue {
        let lanes = u64::from(dag.ty(a).lanes());
        dag.shuffle(a, b, &(0..2 * lanes).map(|place| place / 2 + place % 2 * lanes).collect::<Vec<_>>())
    }
}
