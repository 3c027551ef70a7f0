//! Making nodes, at a cursor, with CSE.
//!
//! The CSE table holds the latest node of each form. It is reused if it is certain to come before
//! the cursor, and is otherwise displaced. Entries are never removed: one whose node has died or
//! changed fails the comparison.

use hashbrown::hash_table::Entry;

use super::graph::Links;
use super::uses::NO_USE;
use super::{
    Block, BlockData, FrameSlot, IntCond, NodeFlags, NodeId, Opcode, OpcodeInfo, SDNode, SDValue, SelectionDAG,
    SlotData, ValueType,
};

#[inline]
fn hash(node: &SDNode) -> u64 {
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let [a, b, c] = node.operands;
    let kind = node.ty.lane_bits() << 8 ^ node.ty.lanes() << 20 ^ node.opcode as u32;
    let product = u128::from(pair(a.0, b.0) ^ 0x9e37_79b9_7f4a_7c15)
        * u128::from(pair(c.0 ^ node.immediate.rotate_left(13), kind) ^ 0xd1b5_4a32_d192_ed03);
    product as u64 ^ (product >> 64) as u64
}

#[inline]
fn same_form(a: &SDNode, b: &SDNode) -> bool {
    a.operands == b.operands
        && a.opcode == b.opcode
        && a.ty == b.ty
        && a.immediate == b.immediate
        && a.count == b.count
        && !a.is_dead()
}

/// Whether another node of the same form could stand in for this one.
#[inline]
fn is_mergeable(node: &SDNode) -> bool {
    let is_unique = matches!(
        node.opcode,
        Opcode::Phi
            | Opcode::TokenFactor
            | Opcode::Placeholder
            | Opcode::Variable
            | Opcode::Argument
            | Opcode::CallResult
    );
    !is_unique && node.count != SDNode::POOLED && !node.is_pinned()
}

impl SelectionDAG {
    #[doc(hidden)]
    pub fn add_block(&mut self) -> Block {
        let block = self.blocks.next_key();
        let entry = self.push(SDNode { block, ..Self::blank(Opcode::BlockEntry, ValueType::CHAIN, 0) });
        self.blocks.push(BlockData::new(entry))
    }

    /// Readies CSE for about so many nodes. Growing its table later would fetch each of them again.
    #[cfg(feature = "llvm")]
    pub(crate) fn expect_nodes(&mut self, count: usize) {
        self.unique.reserve(count, |&other| hash(&self.nodes[other]));
    }

    pub(crate) fn add_slot(&mut self, size: u64, align: u32) -> FrameSlot {
        self.slots.push(SlotData { size, align, is_scratch: false })
    }

    /// Moves the cursor to the end of `block`.
    pub fn append_to(&mut self, block: Block) {
        self.insert_before(self.blocks[block].entry);
    }

    /// Moves the cursor to just before `node`.
    #[inline]
    pub fn insert_before(&mut self, node: NodeId) {
        self.cursor = node;
        self.first_at_cursor = self.nodes.next_key();
    }

    #[inline]
    pub(crate) fn cursor(&self) -> NodeId {
        self.cursor
    }

    #[inline]
    pub(crate) fn current_block(&self) -> Block {
        self.nodes[self.cursor].block
    }

    #[inline]
    pub(super) fn blank(opcode: Opcode, ty: ValueType, immediate: u32) -> SDNode {
        SDNode {
            opcode,
            flags: NodeFlags::NONE,
            count: 0,
            ty,
            operands: [SDValue(0); 3],
            immediate,
            block: Block::ENTRY,
            order: 0,
        }
    }

    #[inline]
    fn push(&mut self, node: SDNode) -> NodeId {
        let id = self.nodes.push(node);
        self.links.push(Links { previous: id, next: id, first_use: NO_USE, use_counts: [0; 2] })
    }

    #[inline]
    pub(super) fn intern_leaf(&mut self, node: SDNode) -> SDValue {
        let nodes = &self.nodes;
        match self.unique.entry(hash(&node), |&other| same_form(&nodes[other], &node), |&other| hash(&nodes[other])) {
            Entry::Occupied(found) => found.get().value(),
            Entry::Vacant(vacant) => {
                vacant.insert(nodes.next_key());
                self.push(node).value()
            }
        }
    }

    /// A leaf that its immediate identifies, such as the address of a symbol or of a frame slot.
    pub(crate) fn leaf(&mut self, opcode: Opcode, ty: ValueType, immediate: u32, flags: NodeFlags) -> SDValue {
        let node = SDNode { flags, ..Self::blank(opcode, ty, immediate) };
        if is_mergeable(&node) { self.intern_leaf(node) } else { self.push(node).value() }
    }

    pub(crate) fn frame_address(&mut self, slot: FrameSlot) -> SDValue {
        self.leaf(Opcode::FrameAddress, ValueType::POINTER, slot.as_u32(), NodeFlags::DISTINCT_OBJECT)
    }

    /// Makes a node at the cursor, or returns the constant or the earlier node that it equals. The operands must fit the opcode.
    #[inline]
    pub fn node(&mut self, opcode: Opcode, ty: ValueType, operands: &[SDValue]) -> SDValue {
        self.flagged_node(opcode, ty, operands, 0, NodeFlags::NONE)
    }

    /// Like [`node`](Self::node), with an immediate.
    #[inline]
    pub fn node_with(&mut self, opcode: Opcode, ty: ValueType, operands: &[SDValue], immediate: u32) -> SDValue {
        self.flagged_node(opcode, ty, operands, immediate, NodeFlags::NONE)
    }

    /// Makes a node at the cursor, or returns the constant or the earlier node that it equals.
    pub(crate) fn flagged_node(
        &mut self,
        opcode: Opcode,
        ty: ValueType,
        operands: &[SDValue],
        immediate: u32,
        flags: NodeFlags,
    ) -> SDValue {
        let cursor = &self.nodes[self.cursor];
        let mut node = SDNode { flags, block: cursor.block, order: cursor.order, ..Self::blank(opcode, ty, immediate) };
        if cursor.opcode == Opcode::BlockEntry {
            self.next_order += 1;
            node.order = self.next_order;
        }
        self.store_operands(&mut node, operands);
        if is_mergeable(&node)
            && let Some(equal) = self.fold(&mut node).or_else(|| self.find_or_register(&node, self.nodes.next_key()))
        {
            return equal;
        }
        let id = self.push(node);
        self.link_before(id, self.cursor);
        self.add_uses(id);
        id.value()
    }

    #[inline]
    pub(super) fn store_operands(&mut self, node: &mut SDNode, operands: &[SDValue]) {
        let zero = SDValue(0);
        node.count = operands.len().min(SDNode::POOLED.into()) as u8;
        node.operands = match *operands {
            [] => [zero; 3],
            [a] => [a, zero, zero],
            [a, b] => [a, b, zero],
            [a, b, c] => [a, b, c],
            _ => {
                self.operand_pool.extend_from_slice(operands);
                [SDValue((self.operand_pool.len() - operands.len()) as u32), SDValue(operands.len() as u32), zero]
            }
        };
    }

    #[inline]
    fn link_before(&mut self, node: NodeId, next: NodeId) {
        let previous = std::mem::replace(&mut self.links[next].previous, node);
        self.links[previous].next = node;
        let links = &mut self.links[node];
        (links.previous, links.next) = (previous, next);
    }

    /// A phi without operands, at the start of a block that is already filled.
    pub(crate) fn prepend_phi(&mut self, block: Block, ty: ValueType) -> NodeId {
        let phi = self.push(SDNode { block, ..Self::blank(Opcode::Phi, ty, 0) });
        self.link_before(phi, self.next(self.blocks[block].entry));
        phi
    }

    /// Takes `node` out of its list. Its own links stay, so that a walk can go on from it.
    #[inline]
    pub(super) fn unlink(&mut self, node: NodeId) {
        let Links { previous, next, .. } = self.links[node];
        self.links[previous].next = next;
        self.links[next].previous = previous;
    }

    /// Moves `node` to just before `next`. The caller sees to it that operands still precede users.
    #[doc(hidden)]
    pub fn move_before(&mut self, node: NodeId, next: NodeId) {
        self.unlink(node);
        self.link_before(node, next);
        (self.nodes[node].block, self.nodes[node].order) = (self.nodes[next].block, self.nodes[next].order);
    }

    /// Gives the nodes of `block` order numbers that are all different.
    pub(crate) fn renumber(&mut self, block: Block) {
        let entry = self.blocks[block].entry;
        let mut node = self.next(entry);
        while node != entry {
            self.reorder(node);
            node = self.next(node);
        }
    }

    /// Returns an earlier node of this form, or else records `id` as the latest.
    #[inline]
    fn find_or_register(&mut self, node: &SDNode, id: NodeId) -> Option<SDValue> {
        let nodes = &self.nodes;
        let mut found = match self.unique.entry(
            hash(node),
            |&other| same_form(&nodes[other], node),
            |&other| hash(&nodes[other]),
        ) {
            Entry::Occupied(found) => found,
            Entry::Vacant(vacant) => {
                vacant.insert(id);
                return None;
            }
        };
        let other = *found.get();
        let earlier = &nodes[other];
        let is_available = if earlier.block == node.block {
            earlier.order < node.order || other >= self.first_at_cursor
        } else {
            self.blocks[earlier.block].dominates(&self.blocks[node.block])
        };
        if !is_available || other == id {
            *found.get_mut() = id;
            return None;
        }
        self.nodes[other].flags.0 &= node.flags.0 | NodeFlags::STALE.0;
        Some(other.value())
    }

    /// The constant or earlier node that the one at the cursor has come to equal since it was made.
    #[inline]
    pub(crate) fn equivalent(&mut self, id: NodeId) -> Option<SDValue> {
        if !self.nodes[id].has(NodeFlags::STALE) {
            return None;
        }
        self.nodes[id].flags.0 &= !NodeFlags::STALE.0;
        let mut node = self.nodes[id];
        if !is_mergeable(&node) {
            return None;
        }
        let folded = self.fold(&mut node);
        if folded.is_none() && node.operands != self.nodes[id].operands {
            // A constant has moved to the right, which a fresh node records in the lists of users.
            return Some(self.flagged_node(
                node.opcode,
                node.ty,
                &node.operands[..node.count.into()],
                node.immediate,
                node.flags,
            ));
        }
        folded.or_else(|| self.find_or_register(&node, id))
    }

    /// The operands' node of this form, if there is one that the cursor could use.
    #[doc(hidden)]
    pub fn find(&self, opcode: Opcode, a: SDValue, b: SDValue) -> Option<SDValue> {
        let node = SDNode { count: 2, operands: [a, b, SDValue(0)], ..Self::blank(opcode, self.ty(a), 0) };
        let found = *self.unique.find(hash(&node), |&other| same_form(&self.nodes[other], &node))?;
        let (earlier, cursor) = (&self[found], &self[self.cursor]);
        (if earlier.block == cursor.block {
            earlier.order < cursor.order
        } else {
            self.dominates(earlier.block, cursor.block)
        })
        .then_some(found.value())
    }

    /// A node whose result has its operands' type.
    pub fn binary(&mut self, opcode: Opcode, a: SDValue, b: SDValue) -> SDValue {
        self.node(opcode, self.ty(a), &[a, b])
    }

    /// Like [`binary`](Self::binary), with a constant on the right. Adding or shifting by zero is `a` itself.
    pub fn binary_constant(&mut self, opcode: Opcode, a: SDValue, b: i128) -> SDValue {
        if b == 0 && matches!(opcode, Opcode::Add | Opcode::Shl | Opcode::Lshr | Opcode::Ashr) {
            return a;
        }
        let b = self.constant(self.ty(a), b);
        self.binary(opcode, a, b)
    }

    /// A comparison of integers.
    pub fn icmp(&mut self, condition: IntCond, a: SDValue, b: SDValue) -> SDValue {
        self.node_with(Opcode::Icmp, self.ty(a).as_bool(), &[a, b], condition as u32)
    }

    pub(crate) fn icmp_constant(&mut self, condition: IntCond, a: SDValue, b: i128) -> SDValue {
        let b = self.constant(self.ty(a), b);
        self.icmp(condition, a, b)
    }

    /// `yes` where `condition` is true, and otherwise `no`.
    pub fn select(&mut self, condition: SDValue, yes: SDValue, no: SDValue) -> SDValue {
        self.node(Opcode::Select, self.ty(yes), &[condition, yes, no])
    }

    /// `value` with lanes as wide as `ty`'s: itself, truncated, or widened by `extension`.
    pub fn resize(&mut self, extension: Opcode, value: SDValue, ty: ValueType) -> SDValue {
        match self.ty(value).lane_bits().cmp(&ty.lane_bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.node(Opcode::Trunc, ty, &[value]),
            std::cmp::Ordering::Less => self.node(extension, ty, &[value]),
        }
    }

    /// The same bits as a `ty`.
    pub fn bitcast(&mut self, value: SDValue, ty: ValueType) -> SDValue {
        if self.ty(value) == ty { value } else { self.node(Opcode::Bitcast, ty, &[value]) }
    }

    /// The `ty` that starts at bit `start` of an integer.
    pub(crate) fn bit_field(&mut self, integer: SDValue, start: u32, ty: ValueType) -> SDValue {
        let lowered = self.binary_constant(Opcode::Lshr, integer, start.into());
        let bits = self.resize(Opcode::Trunc, lowered, ValueType::int(ty.bits()));
        self.bitcast(bits, ty)
    }

    /// `pointer + index`, which stays in the object that `pointer` points into.
    pub(crate) fn index_pointer(&mut self, pointer: SDValue, index: SDValue) -> SDValue {
        self.flagged_node(Opcode::Add, self.ty(pointer), &[pointer, index], 0, NodeFlags::INDEXES)
    }

    /// Notes a fact about a node that CSE does not share, such as a call.
    pub(crate) fn mark(&mut self, node: NodeId, flags: NodeFlags) {
        self.nodes[node].flags.0 |= flags.0;
    }

    /// A chain that waits on all of `chains`.
    pub fn token_factor(&mut self, chains: &[SDValue]) -> SDValue {
        match *chains {
            [only] => only,
            _ => self.node(Opcode::TokenFactor, ValueType::CHAIN, chains),
        }
    }
}

impl SDNode {
    /// Whether the node must happen even if nothing uses its value.
    #[inline]
    pub(crate) fn is_pinned(&self) -> bool {
        self.opcode.is(OpcodeInfo::EFFECT)
            || self.opcode.is(OpcodeInfo::READS) && !super::MemOperand(self.immediate).is_plain()
    }
}
