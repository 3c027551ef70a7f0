//! Values as rows of bytes: finding where some bytes came from, cutting them out, and reversing them.

use crate::dag::{Opcode, SDValue, SelectionDAG, ValueType};
use crate::isa::Action;
use crate::rewrite::Rewriter;

/// How many nodes are looked through.
const MAX_DEPTH: usize = 6;

/// Whether a value of this type lies in memory as it does in its bits, with no padding.
#[inline]
pub fn is_whole_bytes(ty: ValueType) -> bool {
    ty.lane_bits().is_multiple_of(8)
}

/// The bytes of `source` from `offset` on.
#[derive(Clone, Copy, PartialEq)]
pub struct Piece {
    pub source: SDValue,
    pub offset: u32,
}

impl Piece {
    /// The earliest value that has the same `size` bytes, before any shifts, casts and extracts.
    pub fn traced(mut self, dag: &SelectionDAG, size: u32) -> Piece {
        for _ in 0..MAX_DEPTH {
            let node = &dag[self.source];
            let skipped_bits = match node.opcode {
                Opcode::Bitcast => Some(0),
                Opcode::ExtractLane => Some(node.immediate * node.ty.bits()),
                Opcode::Shuffle => dag.subvector_start(self.source).map(|lane| lane * node.ty.lane_bits()),
                _ if node.ty.is_vector() => None,
                Opcode::Trunc | Opcode::Zext | Opcode::Sext | Opcode::Anyext => Some(0),
                Opcode::Lshr | Opcode::Ashr => {
                    dag.unsigned_constant(dag.operand(self.source, 1)).and_then(|bits| bits.try_into().ok())
                }
                _ => None,
            };
            let Some(skipped_bits) = skipped_bits.filter(|bits| bits.is_multiple_of(8)) else { break };
            let inner = Piece { source: dag.operand(self.source, 0), offset: self.offset + skipped_bits / 8 };
            if !is_whole_bytes(dag.ty(inner.source)) || inner.offset + size > dag.ty(inner.source).bytes() {
                break;
            }
            self = inner;
        }
        self
    }

    /// The lanes that hold its first `size` bytes.
    fn lanes(self, dag: &SelectionDAG, size: u32) -> std::ops::Range<u32> {
        let lane = dag.ty(self.source).lane().bytes();
        self.offset / lane..(self.offset + size).div_ceil(lane)
    }

    /// Whether [`cut`](Self::cut) needs no shift of an integer that is made of more than a word of lanes.
    pub fn is_easily_cut(self, dag: &SelectionDAG, size: u32) -> bool {
        let (count, lane) = (self.lanes(dag, size).len() as u32, dag.ty(self.source).lane().bytes());
        count == 1 || count * lane == size || count * lane <= 8
    }

    /// Its bits as a `ty`. Only the lanes that are wanted are taken, so that no other can poison them.
    pub fn cut(self, dag: &mut SelectionDAG, ty: ValueType) -> SDValue {
        let (from, lanes) = (dag.ty(self.source), self.lanes(dag, ty.bytes()));
        let holder = match lanes.len() as u32 {
            count if count == from.lanes() => self.source,
            1 => dag.extract_lane(self.source, lanes.start),
            count => dag.subvector(self.source, lanes.start, count),
        };
        if dag.ty(holder).bits() == ty.bits() {
            return dag.bitcast(holder, ty);
        }
        let bits = dag.bitcast(holder, ValueType::int(dag.ty(holder).bits()));
        dag.bit_field(bits, 8 * self.offset - lanes.start * from.lane_bits(), ty)
    }
}

/// The one operation that puts the parts of a value in the opposite order.
#[derive(Clone, Copy)]
pub enum Reversal {
    ByteSwap,
    Rotation,
    Shuffle(ValueType),
}

impl Reversal {
    /// For a `ty` that is made of parts of `size` bytes, if the target has one.
    pub fn of(cx: &Rewriter<'_>, ty: ValueType, size: u32) -> Option<Reversal> {
        let has = |opcode: Opcode, ty: ValueType| match cx.legality.action(opcode, ty, ty) {
            Action::Promote => !cx.is_legalized,
            action => action == Action::Legal,
        };
        if ty.is_vector() {
            let lanes = ValueType::int(8 * size).vector(ty.bytes() / size);
            let can_shuffle = [Opcode::PickHalves, Opcode::PickBytes, Opcode::ReverseLanes, Opcode::Permute]
                .map(|each| has(each, lanes));
            (!cx.is_legalized && can_shuffle.contains(&true)).then_some(Reversal::Shuffle(lanes))
        } else if size == 1 && has(Opcode::Bswap, ty) {
            Some(Reversal::ByteSwap)
        } else {
            (2 * size == ty.bytes() && has(Opcode::Rotl, ty)).then_some(Reversal::Rotation)
        }
    }

    pub fn apply(self, dag: &mut SelectionDAG, value: SDValue) -> SDValue {
        let ty = dag.ty(value);
        match self {
            Reversal::ByteSwap => dag.node(Opcode::Bswap, ty, &[value]),
            Reversal::Rotation => dag.binary_constant(Opcode::Rotl, value, (ty.bits() / 2).into()),
            Reversal::Shuffle(lanes) => {
                let vector = dag.bitcast(value, lanes);
                dag.shuffle(vector, vector, &(0..lanes.lanes().into()).rev().collect::<Vec<_>>())
            }
        }
    }
}
