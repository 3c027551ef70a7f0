//! Control flow: reverse postorder, predecessors and dominators.
//!
//! Dominators are found by the iterative algorithm of Cooper, Harvey and Kennedy. Numbering the
//! dominator tree in preorder then makes each query two comparisons.

use super::{Block, BlockData, SelectionDAG};

/// One step of a depth-first search.
enum Step {
    Enter(Block),
    Leave(Block),
}

/// The nearest block that dominates both. All are positions.
fn common_dominator(dominators: &[u32], mut a: u32, mut b: u32) -> u32 {
    while a != b {
        (a, b) = (a.min(b), dominators[a.max(b) as usize]);
    }
    a
}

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
        let mut retreating = Vec::new();
        for position in 0..self.block_order.len() {
            let block = self.block_order[position];
            for index in 0..self[block].successors.len() {
                let target = self[block].successors[index].target;
                self[target].predecessors.push(block);
                if self[target].position <= position as u32 {
                    retreating.push((block, target));
                }
            }
        }
        self.find_dominators(&retreating);
        retreating.retain(|&(from, to)| self.dominates(to, from));
        self.estimate_frequencies(retreating.into_iter().map(|(_, header)| header).collect());
    }

    fn order_blocks(&mut self) {
        // What is pushed last is taken first, and so comes latest in reverse postorder.
        let mut work = Vec::with_capacity(self.blocks.len() + 1);
        work.push(Step::Enter(Block::ENTRY));
        while let Some(step) = work.pop() {
            match step {
                Step::Leave(block) => self.block_order.push(block),
                Step::Enter(block) if self[block].is_reachable() => {}
                Step::Enter(block) => {
                    self[block].position = 0;
                    work.push(Step::Leave(block));
                    let is_test = |block: &Block| self.case_tests.contains(*block);
                    // A test's cases have been taken with its switch.
                    work.extend(
                        self.targets(block).filter(|target| !is_test(&block) || is_test(target)).map(Step::Enter),
                    );
                    if !is_test(&block) && self.targets(block).any(|target| is_test(&target)) {
                        work.extend(self.cases_of(block).into_iter().map(Step::Enter));
                    }
                }
            }
        }
        self.block_order.reverse();
        for (position, &block) in self.block_order.iter().enumerate() {
            self.blocks[block].position = position as u32;
        }
    }

    fn targets(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        self[block].successors.iter().map(|edge| edge.target)
    }

    /// Where the tree of tests under `switch` leads, in the order in which those blocks were built. Taking them in the
    /// order of their values instead would have every phase jump about in memory.
    fn cases_of(&self, switch: Block) -> Vec<Block> {
        let (mut tests, mut cases) = (vec![switch], Vec::new());
        while let Some(test) = tests.pop() {
            for target in self.targets(test) {
                if self.case_tests.contains(target) { &mut tests } else { &mut cases }.push(target);
            }
        }
        cases.sort_unstable();
        cases.dedup();
        cases.sort_by_cached_key(|&case| self.last_node(case));
        cases
    }

    /// `retreating` are the edges that lead to no later block.
    fn find_dominators(&mut self, retreating: &[(Block, Block)]) {
        let mut dominators = vec![0; self.block_order.len()];
        self.refine_dominators(&mut dominators, true);
        self.number_dominator_tree(&dominators);
        // Forward edges alone settle it if every other edge leads to a dominator of its source.
        if !retreating.iter().all(|&(from, to)| self.dominates(to, from)) {
            while self.refine_dominators(&mut dominators, false) {}
            self.number_dominator_tree(&dominators);
        }
    }

    /// Returns whether any block's dominator changed.
    fn refine_dominators(&self, dominators: &mut [u32], by_forward_edges: bool) -> bool {
        let mut has_changed = false;
        for (position, &block) in self.block_order.iter().enumerate().skip(1) {
            // Latest first, so that a long chain of predecessors is climbed only once.
            let predecessors = self[block].predecessors.iter().rev().map(|&other| self[other].position);
            let considered = predecessors.filter(|&other| !by_forward_edges || other < position as u32);
            let found = considered.reduce(|a, b| common_dominator(dominators, a, b)).unwrap_or(0);
            has_changed |= std::mem::replace(&mut dominators[position], found) != found;
        }
        has_changed
    }

    fn number_dominator_tree(&mut self, dominators: &[u32]) {
        let mut sizes = vec![1; dominators.len()];
        for (position, &parent) in dominators.iter().enumerate().skip(1).rev() {
            sizes[parent as usize] += sizes[position];
        }
        self[Block::ENTRY].dominated = (1, 1 + sizes[0]);
        // From here on, an entry of `sizes` that has been passed holds the number of the block's next child.
        sizes[0] = 2;
        for (position, parent) in dominators.iter().map(|&parent| parent as usize).enumerate().skip(1) {
            let (block, first) = (&mut self.blocks[self.block_order[position]], sizes[parent]);
            sizes[parent] += sizes[position];
            (block.dominator, block.dominated) = (self.block_order[parent], (first, first + sizes[position]));
            sizes[position] = first + 1;
        }
    }
}
