//! Nodes and the values that they produce.

use std::fmt;

use super::{Block, Opcode, ValueType};

/// A node of a [`SelectionDAG`](super::SelectionDAG).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);
cranelift_entity::entity_impl!(NodeId, "t");

impl NodeId {
    /// Its result of that number, which is zero or one.
    #[inline]
    pub fn result(self, number: u32) -> SDValue {
        SDValue(self.0 << 1 | number)
    }

    /// The first result.
    #[inline]
    pub fn value(self) -> SDValue {
        self.result(0)
    }
}

/// One result of a node. A node has at most two; a call's are read through `call_result` nodes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SDValue(pub(super) u32);

impl SDValue {
    /// The node that makes it.
    #[inline]
    pub fn node(self) -> NodeId {
        NodeId(self.0 >> 1)
    }

    /// Zero, or one for the chain of a node that also has a value.
    #[inline]
    pub fn result_number(self) -> u32 {
        self.0 & 1
    }
}

impl fmt::Debug for SDValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.node(), if self.result_number() == 0 { "" } else { ":1" })
    }
}

/// Facts about a node beyond its opcode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct NodeFlags(pub(super) u8);

impl NodeFlags {
    pub const NONE: Self = Self(0);
    /// A division or right shift that loses no bits.
    pub const EXACT: Self = Self(1);
    /// An `or` whose operands share no bit.
    pub const DISJOINT: Self = Self(1 << 1);
    /// The address of an object that no other marked address and no argument overlaps.
    pub const DISTINCT_OBJECT: Self = Self(1 << 2);
    /// A call that uses nothing of its caller's frame.
    pub const TAIL: Self = Self(1 << 3);
    /// A sum that points into the same object as its first operand.
    pub const INDEXES: Self = Self(1 << 4);
    /// A call that does what `memset` does, and no more.
    pub const FILLS: Self = Self(1 << 4);
    /// Likewise for `memcpy` or `memmove`.
    pub const COPIES: Self = Self(1 << 5);
    /// An operand has been replaced since the node was last looked up for CSE.
    pub(crate) const STALE: Self = Self(1 << 6);
    pub(crate) const DEAD: Self = Self(1 << 7);
}

/// One operation. Rare and large things, such as long operand lists, live in the DAG's side tables.
#[derive(Clone, Copy)]
pub struct SDNode {
    /// What it does.
    pub opcode: Opcode,
    pub(super) flags: NodeFlags,
    /// How many of `operands` are in use, or `POOLED`.
    pub(super) count: u8,
    /// The type of the first result. The second is always a chain.
    pub ty: ValueType,
    /// The operands; or their start and count in the pool; or the two halves of a constant.
    pub(super) operands: [SDValue; 3],
    /// A condition, a lane, a symbol or the like, as the opcode says.
    pub immediate: u32,
    /// Meaningless for a leaf.
    pub block: Block,
    #[doc(hidden)]
    pub order: u32,
}

impl SDNode {
    pub(super) const POOLED: u8 = 4;

    #[inline]
    #[doc(hidden)]
    pub fn has(&self, flags: NodeFlags) -> bool {
        self.flags.0 & flags.0 != 0
    }

    #[inline]
    pub(crate) fn is_dead(&self) -> bool {
        self.has(NodeFlags::DEAD)
    }

    /// Whether it is a constant or an address, which has no operands and belongs to no block.
    #[inline]
    pub fn is_leaf(&self) -> bool {
        self.opcode.is(super::OpcodeInfo::LEAF)
    }

    /// The bits of a `constant`: sign-extended for an integer.
    #[inline]
    pub(crate) fn payload(&self) -> i64 {
        (u64::from(self.operands[0].0) | u64::from(self.operands[1].0) << 32) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_and_values_stay_small() {
        assert_eq!(size_of::<SDNode>(), 32);
        assert_eq!(size_of::<SDValue>(), 4);
    }
}
