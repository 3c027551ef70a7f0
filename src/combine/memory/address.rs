//! Addresses as base, index and offset, and the alias query.

use crate::dag::{NodeFlags, NodeId, Opcode, SDNode, SDValue, SelectionDAG};

/// How many additions of constants are looked through.
const MAX_STEPS: usize = 4;

/// The part of an address that is not constant: one value, or the sum of two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    base: SDValue,
    index: Option<SDValue>,
}

/// The bytes that an access touches.
#[derive(Clone, Copy)]
pub struct Span {
    pub root: Root,
    pub offset: i64,
    pub size: u32,
}

fn strip_offset(dag: &SelectionDAG, mut address: SDValue, offset: &mut i64) -> SDValue {
    for _ in 0..MAX_STEPS {
        let Some(&[rest, addend]) = dag.matching(address, Opcode::Add) else { break };
        let Some(constant) = dag.signed_constant(addend) else { break };
        (address, *offset) = (rest, offset.wrapping_add(constant));
    }
    address
}

impl Span {
    /// Of the load or store `node`, whose address is `address`.
    pub fn of(dag: &SelectionDAG, node: NodeId, address: SDValue) -> Span {
        let mut offset = 0;
        let base = strip_offset(dag, address, &mut offset);
        let root = match dag.matching(base, Opcode::Add) {
            Some(&[a, b]) => {
                let [a, b] = [a, b].map(|term| strip_offset(dag, term, &mut offset));
                Root { base: a.min(b), index: Some(a.max(b)) }
            }
            _ => Root { base, index: None },
        };
        Span { root, offset, size: dag.source_type(node).bytes() }
    }

    /// Whether `next` starts where this ends.
    pub fn is_followed_by(&self, next: &Span) -> bool {
        self.root == next.root && self.offset.checked_add(self.size.into()) == Some(next.offset)
    }

    pub fn may_alias(&self, other: &Span, dag: &SelectionDAG) -> bool {
        if self.root == other.root {
            let distance = other.offset.wrapping_sub(self.offset);
            return distance < self.size.into() && distance > -i64::from(other.size);
        }
        // Pointers are integers here, so an index could lead from one object to any other.
        if self.root.index.is_some() || other.root.index.is_some() {
            return true;
        }
        let [a, b] = [self, other].map(|span| &dag[span.root.base]);
        let is_apart = |object: &SDNode, other: &SDNode| {
            // An argument may point at a global, but not into a frame that did not exist yet.
            let excludes_arguments = object.opcode != Opcode::GlobalAddress;
            object.has(NodeFlags::DISTINCT_OBJECT)
                && (other.has(NodeFlags::DISTINCT_OBJECT) || excludes_arguments && other.opcode == Opcode::Argument)
        };
        !is_apart(a, b) && !is_apart(b, a)
    }
}
