//! Basic blocks, and the edges between them.

use smallvec::SmallVec;

use super::NodeId;
use crate::module::SymbolId;

/// A basic block of a [`SelectionDAG`](super::SelectionDAG).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
cranelift_entity::entity_impl!(Block, "bb");

impl Block {
    /// The block that the function starts in.
    pub const ENTRY: Block = Block(0);
}

/// A way out of a block.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// Where it leads.
    pub target: Block,
    /// Relative to the block's other edges; a probability once frequencies are estimated.
    pub weight: f32,
}

/// What is known of a block. Index the DAG by a [`Block`] to get it.
#[derive(Clone)]
pub struct BlockData {
    /// The `block_entry` node, which heads the block's circular list.
    pub(super) entry: NodeId,
    /// No block appears twice.
    pub successors: SmallVec<[Edge; 2]>,
    /// The weights come from a profile or an annotation, so no heuristic adjusts them.
    pub(crate) has_measured_weights: bool,
    /// It calls a function that is marked as seldom run.
    pub(crate) is_cold: bool,
    /// The symbol that stands for the block's address, if that is taken.
    pub(crate) label: Option<SymbolId>,
    /// If it ends with an `invoke`: what [`Handlers::action`](crate::module::Handlers::action) gave for its landing pad.
    #[doc(hidden)]
    pub action: Option<u32>,

    // The rest is found by `analyze_control_flow`.
    /// In the order of its phis' operands.
    pub predecessors: SmallVec<[Block; 2]>,
    /// The place in reverse postorder; `UNREACHABLE` if there is none.
    #[doc(hidden)]
    pub position: u32,
    /// The nearest other block that every path here passes through.
    pub dominator: Block,
    /// The preorder numbers of the blocks that this one dominates.
    pub(crate) dominated: (u32, u32),
    /// The header of the innermost loop that holds it.
    pub(crate) loop_header: Option<Block>,
    /// How many loops hold it.
    pub loop_depth: u32,
    /// How often it runs, for one call of the function.
    pub frequency: f32,
}

impl BlockData {
    pub(crate) const UNREACHABLE: u32 = u32::MAX;

    pub(super) fn new(entry: NodeId) -> Self {
        Self {
            entry,
            successors: SmallVec::new(),
            has_measured_weights: false,
            is_cold: false,
            label: None,
            action: None,
            predecessors: SmallVec::new(),
            position: Self::UNREACHABLE,
            dominator: Block::ENTRY,
            dominated: (0, 0),
            loop_header: None,
            loop_depth: 0,
            frequency: 0.0,
        }
    }

    pub(crate) fn is_reachable(&self) -> bool {
        self.position != Self::UNREACHABLE
    }
}
