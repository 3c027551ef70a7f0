//! Control flow: reverse postorder, predecessors and dominators.
//!
//! Dominators are found by the iterative algorithm of Cooper, Harvey and Kennedy. Numbering the
//! dominator tree in preorder then makes each query two comparisons.

use super::{Block, BlockData, SelectionDAG};

impl BlockData {
    /// False of every pair until control flow is analyzed.
    #[inline]
    pub(super) fn dominates(&self, other: &BlockData) -> bool {
        (self.dominated.0..self.dominated.1).contains(&other.dominated.0)
    }
}

impl SelectionDAG {
    /// Whether every path to `b` passes through `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self[a].dominates(&self[b])
    }

    /// Orders the blocks, empties those that cannot be reached, and finds predecessors, dominators,
    /// loops and frequencies. Call it once, when all edges are in place; they do not change afterwards.
    #[doc(hidden)]
    pub fn analyze_control_flow(&mut self) {
        self.order_blocks();
        for block in self.blocks.keys() {
            if !self[block].is_reachable() {
                self.discard_block(block);
            }
        }
        for position in 0..self.block_order.len() {
            let block = self.block_order[position];
            for index in 0..self[block].successors.len() {
                let target = self[block].successors[index].target;
                self[target].predecessors.push(block);
            }
        }
        self.find_dominators();
        self.estimate_frequencies();
    }

    fn order_blocks(&mut self) {
        // Taking the last successor first puts the first one earliest in reverse postorder.
        let mut path = vec![(Block::ENTRY, self[Block::ENTRY].successors.len())];
        self[Block::ENTRY].position = 0;
        while let Some((block, remaining)) = path.last_mut() {
            if *remaining == 0 {
                self.block_order.push(*block);
                path.pop();
                continue;
            }
            *remaining -= 1;
            let target = self[*block].successors[*remaining].target;
            if !self[target].is_reachable() {
                self[target].position = 0;
                path.push((target, self[target].successors.len()));
            }
        }
        self.block_order.reverse();
        for (position, &block) in self.block_order.iter().enumerate() {
            self.blocks[block].position = position as u32;
        }
    }

    /// The nearest block that dominates both.
    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            if self[a].position > self[b].position {
                a = self[a].dominator;
            } else {
                b = self[b].dominator;
            }
        }
        a
    }

    fn find_dominators(&mut self) {
        self.refine_dominators(true);
        self.number_dominator_tree();
        // Forward edges alone settle it if every other edge leads to a dominator of its source.
        let is_reducible_at = |&block: &Block| {
            self[block]
                .predecessors
                .iter()
                .all(|&other| self[other].position < self[block].position || self.dominates(block, other))
        };
        if !self.block_order.iter().all(is_reducible_at) {
            while self.refine_dominators(false) {}
            self.number_dominator_tree();
        }
    }

    /// Returns whether any block's dominator changed.
    fn refine_dominators(&mut self, by_forward_edges: bool) -> bool {
        let mut has_changed = false;
        for position in 1..self.block_order.len() {
            let block = self.block_order[position];
            // Latest first, so that a long chain of predecessors is climbed only once.
            let predecessors = self[block]
                .predecessors
                .iter()
                .rev()
                .copied()
                .filter(|&other| !by_forward_edges || self[other].position < position as u32);
            let found = predecessors.reduce(|a, b| self.common_dominator(a, b)).unwrap_or(Block::ENTRY);
            has_changed |= std::mem::replace(&mut self[block].dominator, found) != found;
        }
        has_changed
    }

    fn number_dominator_tree(&mut self) {
        let mut sizes = vec![1; self.block_order.len()];
        for (position, &block) in self.block_order.iter().enumerate().skip(1).rev() {
            sizes[self[self[block].dominator].position as usize] += sizes[position];
        }
        self[Block::ENTRY].dominated = (1, 1 + sizes[0]);
        // From here on, an entry of `sizes` that has been passed holds the number of the block's next child.
        sizes[0] = 2;
        for position in 1..self.block_order.len() {
            let block = self.block_order[position];
            let parent = self[self[block].dominator].position as usize;
            let first = sizes[parent];
            sizes[parent] += sizes[position];
            self[block].dominated = (first, first + sizes[position]);
            sizes[position] = first + 1;
        }
    }
}
