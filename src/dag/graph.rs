//! The arenas of one function, and reading from them.

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntitySet, PrimaryMap};
use hashbrown::HashTable;

use super::uses::Use;
use super::{Block, BlockData, NodeId, Opcode, OpcodeInfo, SDNode, SDValue, ValueType};
use crate::module::{Handlers, Location};

/// A piece of the stack frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[doc(hidden)]
pub struct FrameSlot(u32);
cranelift_entity::entity_impl!(FrameSlot, "slot");

impl FrameSlot {
    /// The arguments that the caller put on the stack.
    pub const INCOMING: FrameSlot = FrameSlot(0);
    /// The arguments that this function puts on the stack, at the stack pointer.
    pub const OUTGOING: FrameSlot = FrameSlot(1);
}

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct SlotData {
    pub size: u64,
    /// At most the stack's own alignment.
    pub align: u32,
    /// The legalizer passes a value through it, so its stores matter only to the loads that follow them.
    pub is_scratch: bool,
}

/// What the function demands of its frame.
#[derive(Clone, Copy, Debug, Default)]
#[doc(hidden)]
pub struct FrameFacts {
    pub needs_frame_pointer: bool,
    pub needs_frame_pointer_if_it_calls: bool,
    pub moves_stack_pointer: bool,
    /// It calls `setjmp` or the like, so values must stay put after their last use.
    pub returns_twice: bool,
    /// Room just below the incoming arguments, in which a variadic function saves its argument registers.
    pub saved_argument_bytes: u32,
    /// It has no prologue or epilogue.
    pub is_naked: bool,
    /// Each page of the frame is touched as the stack pointer passes it.
    pub is_probed: bool,
    /// The slot of the stack protector's copy of the guard, which lies above all others.
    pub guard: Option<FrameSlot>,
    /// Wherever an indirect call or jump may land is marked.
    pub marks_branch_targets: bool,
    pub signs_saved_return_address: bool,
    pub signs_any_return_address: bool,
}

impl FrameFacts {
    /// The distance between two probes.
    pub const PAGE: u32 = 4096;
}

#[derive(Clone, Copy)]
pub(super) struct Links {
    pub previous: NodeId,
    pub next: NodeId,
    /// The head of the list of users, as an index into `uses`.
    pub first_use: u32,
    pub use_counts: [u32; 2],
}

/// The DAG of one function. `clear` keeps its memory for the next.
#[derive(Clone)]
pub struct SelectionDAG {
    pub(super) nodes: PrimaryMap<NodeId, SDNode>,
    pub(super) links: PrimaryMap<NodeId, Links>,
    pub(super) uses: Vec<Use>,
    pub(super) operand_pool: Vec<SDValue>,
    pub(super) unique: HashTable<NodeId>,
    /// Lists of numbers, each after its length: lanes of constants, shuffle masks, registers.
    pub(super) lists: Vec<u64>,
    pub(super) blocks: PrimaryMap<Block, BlockData>,
    pub(super) block_order: Vec<Block>,
    /// The tests that switches have become. One edge leads to each, from its switch or from another test.
    pub(crate) case_tests: EntitySet<Block>,
    /// New nodes go before this one.
    pub(super) cursor: NodeId,
    /// The first node made since the cursor was last moved.
    pub(super) first_at_cursor: NodeId,
    pub(super) next_order: u32,
    pub(super) scratch: Vec<NodeId>,
    #[doc(hidden)]
    pub slots: PrimaryMap<FrameSlot, SlotData>,
    #[doc(hidden)]
    pub jump_tables: Vec<Vec<Block>>,
    pub(crate) frame: FrameFacts,
    pub(crate) handlers: Handlers,
    /// Places in the source, each with the order number from which it holds. Empty without debug information.
    pub(crate) locations: Vec<(u32, Location)>,
    pub(crate) trace: Option<Box<super::Trace>>,
}

impl Default for SelectionDAG {
    fn default() -> Self {
        let first = NodeId::from_u32(0);
        let mut dag = Self {
            nodes: PrimaryMap::new(),
            links: PrimaryMap::new(),
            uses: Vec::new(),
            operand_pool: Vec::new(),
            unique: HashTable::new(),
            lists: Vec::new(),
            blocks: PrimaryMap::new(),
            block_order: Vec::new(),
            case_tests: EntitySet::new(),
            cursor: first,
            first_at_cursor: first,
            next_order: 0,
            scratch: Vec::new(),
            slots: PrimaryMap::new(),
            jump_tables: Vec::new(),
            frame: FrameFacts::default(),
            handlers: Handlers::default(),
            locations: Vec::new(),
            trace: None,
        };
        dag.clear();
        dag
    }
}

impl SelectionDAG {
    /// Leaves one empty entry block, with the cursor in it.
    pub(crate) fn clear(&mut self) {
        // Clearing costs as much as the table is large, which small functions should not pay.
        if self.unique.capacity() > 8192.max(8 * self.unique.len()) {
            self.unique = HashTable::with_capacity(1024);
        }
        self.unique.clear();
        self.nodes.clear();
        self.links.clear();
        self.uses.clear();
        self.operand_pool.clear();
        self.lists.clear();
        self.blocks.clear();
        self.block_order.clear();
        self.case_tests.clear();
        self.jump_tables.clear();
        self.slots.clear();
        self.slots.push(SlotData { size: 0, align: 1, is_scratch: false });
        self.slots.push(SlotData { size: 0, align: 1, is_scratch: false });
        self.frame = FrameFacts::default();
        self.handlers.clear();
        self.locations.clear();
        (self.next_order, self.trace) = (0, None);
        let entry = self.add_block();
        self.append_to(entry);
    }

    /// Gives back the memory of the graph, and keeps only what emitting the function needs.
    pub(crate) fn free_graph(&mut self) {
        *self = Self { handlers: std::mem::take(&mut self.handlers), ..Self::default() };
    }

    /// How many nodes have been made, dead ones included.
    #[inline]
    #[doc(hidden)]
    pub fn node_bound(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn block_bound(&self) -> usize {
        self.blocks.len()
    }

    /// The reachable blocks in reverse postorder, as of the last `analyze_control_flow`.
    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.block_order
    }

    /// The nodes of `block` in order, from its entry token to its terminator.
    pub fn nodes_of(&self, block: Block) -> impl Iterator<Item = NodeId> + '_ {
        let entry = self.blocks[block].entry;
        std::iter::successors(Some(entry), move |&node| Some(self.next(node)).filter(|&next| next != entry))
    }

    /// The chain that the block's first side effect waits on.
    #[inline]
    pub fn entry_token(&self, block: Block) -> SDValue {
        self.blocks[block].entry.value()
    }

    /// The last node of `block`, which is its terminator once it is complete.
    #[inline]
    pub fn last_node(&self, block: Block) -> NodeId {
        self.previous(self.blocks[block].entry)
    }

    /// The next node of the block; after the last comes the entry token again.
    #[inline]
    #[doc(hidden)]
    pub fn next(&self, node: NodeId) -> NodeId {
        self.links[node].next
    }

    #[inline]
    pub(crate) fn previous(&self, node: NodeId) -> NodeId {
        self.links[node].previous
    }

    /// In order. A chain comes first.
    #[inline]
    pub fn operands(&self, node: NodeId) -> &[SDValue] {
        let node = &self.nodes[node];
        match node.operands.get(..usize::from(node.count)) {
            Some(inline) => inline,
            None => &self.operand_pool[node.operands[0].0 as usize..][..node.operands[1].0 as usize],
        }
    }

    /// Operand `index` of the node that makes `value`.
    #[inline(always)]
    pub fn operand(&self, value: SDValue, index: usize) -> SDValue {
        let node = &self.nodes[value.node()];
        if node.count == SDNode::POOLED {
            self.operand_pool[node.operands[0].0 as usize + index]
        } else {
            node.operands[index]
        }
    }

    /// The type of `value`.
    #[inline(always)]
    pub fn ty(&self, value: SDValue) -> ValueType {
        if value.result_number() == 0 { self.nodes[value.node()].ty } else { ValueType::CHAIN }
    }

    /// The type by which the legality table knows `node`: its `T`.
    #[inline]
    #[doc(hidden)]
    pub fn key_type(&self, node: NodeId) -> ValueType {
        self[node]
            .opcode
            .info()
            .key_operand
            .map_or(self[node].ty, |index| self.ty(self.operand(node.value(), index.into())))
    }

    /// The type that `node` converts from, or has in memory: its `U`. Without one, its `T`.
    #[inline]
    #[doc(hidden)]
    pub fn source_type(&self, node: NodeId) -> ValueType {
        let opcode = self[node].opcode;
        match opcode.info().source_operand {
            Some(index) => self.ty(self.operand(node.value(), index.into())),
            None if opcode.is(OpcodeInfo::NARROW_MEMORY) => {
                self.key_type(node).with_lane(self.mem_operand(node).narrow_lane())
            }
            None => self.key_type(node),
        }
    }

    /// The operands of `value`'s node, if its opcode is `opcode`.
    #[inline]
    pub fn matching(&self, value: SDValue, opcode: Opcode) -> Option<&[SDValue]> {
        (self[value].opcode == opcode).then(|| self.operands(value.node()))
    }

    /// Stores a list of numbers, and returns the immediate that names it.
    pub(crate) fn add_list(&mut self, numbers: impl IntoIterator<Item = u64>) -> u32 {
        let start = self.lists.len();
        self.lists.push(0);
        self.lists.extend(numbers);
        self.lists[start] = (self.lists.len() - start - 1) as u64;
        start as u32
    }

    /// The list that `node`'s immediate names.
    pub fn list(&self, node: NodeId) -> &[u64] {
        let start = self[node].immediate as usize;
        &self.lists[start + 1..][..self.lists[start] as usize]
    }
}

impl Index<NodeId> for SelectionDAG {
    type Output = SDNode;

    #[inline(always)]
    fn index(&self, node: NodeId) -> &SDNode {
        &self.nodes[node]
    }
}

impl Index<SDValue> for SelectionDAG {
    type Output = SDNode;

    #[inline(always)]
    fn index(&self, value: SDValue) -> &SDNode {
        &self.nodes[value.node()]
    }
}

impl Index<Block> for SelectionDAG {
    type Output = BlockData;

    #[inline(always)]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for SelectionDAG {
    #[inline(always)]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
