//! Addresses as base, index and offset, and the alias query.

use crate::dag::{NodeFlags, NodeId, Opcode, SDNode, SDValue, SelectionDAG};

/// How many additions are looked through.
const MAX_STEPS: usize = 4;

/// The part of an address that is not constant: one value, or the sum of two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    pub base: SDValue,
    pub index: Option<SDValue>,
}

/// The bytes that an access touches.
#[derive(Clone, Copy, PartialEq)]
pub struct Span {
    pub root: Root,
    pub offset: i64,
    pub size: u32,
    /// The pointer that the address was reached from, and so into whose object it points.
    object: SDValue,
}

#[inline]
fn strip_offset(dag: &SelectionDAG, mut address: SDValue, offset: &mut i64) -> SDValue {
    for _ in 0..MAX_STEPS {
        let Some(&[rest, addend]) = dag.matching(address, Opcode::Add) else { break };
        let Some(constant) = dag.signed_constant(addend) else { break };
        (address, *offset) = (rest, offset.wrapping_add(constant));
    }
    address
}

/// Pointers are integers here, so only a sum that is marked tells which of its terms is the pointer.
fn object_of(dag: &SelectionDAG, mut address: SDValue) -> SDValue {
    for _ in 0..MAX_STEPS {
        if dag[address].opcode != Opcode::Add || !dag[address].has(NodeFlags::INDEXES) {
            break;
        }
        address = strip_offset(dag, dag.operand(address, 0), &mut 0);
    }
    address
}

impl Span {
    /// Of the load or store `node`, whose address is `address`.
    #[inline]
    pub fn of(dag: &SelectionDAG, node: NodeId, address: SDValue) -> Span {
        Span::at(dag, address, dag.source_type(node).bytes())
    }

    #[inline]
    pub fn at(dag: &SelectionDAG, address: SDValue, size: u32) -> Span {
        let mut offset = 0;
        let base = strip_offset(dag, address, &mut offset);
        let Some(&[a, b]) = dag.matching(base, Opcode::Add) else {
            return Span { root: Root { base, index: None }, offset, size, object: base };
        };
        let [a, b] = [a, b].map(|term| strip_offset(dag, term, &mut offset));
        Span { root: Root { base: a.min(b), index: Some(a.max(b)) }, offset, size, object: object_of(dag, base) }
    }

    /// `size` bytes from `skipped` on.
    pub fn part(self, skipped: u32, size: u32) -> Span {
        Span { offset: self.offset.wrapping_add(skipped.into()), size, ..self }
    }

    /// Whether `next` starts where this ends.
    pub fn is_followed_by(&self, next: &Span) -> bool {
        self.root == next.root && self.offset.checked_add(self.size.into()) == Some(next.offset)
    }

    /// Those of its own bytes, counted from its start, that `other` is certain to have too.
    #[inline]
    pub fn overlap(&self, other: &Span) -> Option<std::ops::Range<u32>> {
        let distance = other.offset.wrapping_sub(self.offset);
        (self.root == other.root && distance < self.size.into() && distance > -i64::from(other.size))
            .then(|| distance.max(0) as u32..(distance + i64::from(other.size)).min(self.size.into()) as u32)
    }

    #[inline]
    pub fn may_alias(&self, other: &Span, dag: &SelectionDAG) -> bool {
        if self.root == other.root {
            return self.overlap(other).is_some();
        }
        let (a, b) = (&dag[self.object], &dag[other.object]);
        let is_apart = |object: &SDNode, other: &SDNode| match object.opcode {
            _ if !object.has(NodeFlags::DISTINCT_OBJECT) => false,
            // An argument may point at a global, but not into a frame that did not exist yet.
            Opcode::GlobalAddress => other.has(NodeFlags::DISTINCT_OBJECT),
            _ => matches!(
                other.opcode,
                Opcode::Argument | Opcode::GlobalAddress | Opcode::GotAddress | Opcode::FrameAddress
            ),
        };
        self.object == other.object || !is_apart(a, b) && !is_apart(b, a)
    }
}
