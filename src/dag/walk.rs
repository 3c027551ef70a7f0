//! The order in which a phase that rewrites the DAG visits it.

use std::ops::Range;

use super::{NodeId, Opcode, SelectionDAG};

/// Visits operands before their users, phis aside. Nodes that are made during a visit come next, so
/// a rewrite's result is itself rewritten before any of its users sees it.
#[derive(Default)]
pub struct Walk {
    next_block: usize,
    /// The last node taken from a block's list; it may have died since.
    last: Option<NodeId>,
    known_nodes: u32,
    new_nodes: Vec<Range<u32>>,
}

impl Walk {
    pub fn start(&mut self, dag: &SelectionDAG) {
        (self.next_block, self.last, self.known_nodes) = (0, None, dag.node_bound() as u32);
        self.new_nodes.clear();
    }

    /// The next live node, with the DAG's cursor set just before it.
    #[inline]
    pub fn next(&mut self, dag: &mut SelectionDAG) -> Option<NodeId> {
        let bound = dag.node_bound() as u32;
        if bound != self.known_nodes {
            self.new_nodes.push(std::mem::replace(&mut self.known_nodes, bound)..bound);
        }
        let node = match self.new_nodes.is_empty() {
            true => self.next_listed(dag)?,
            false => self.next_new(dag).or_else(|| self.next_listed(dag))?,
        };
        dag.insert_before(node);
        Some(node)
    }

    fn next_new(&mut self, dag: &SelectionDAG) -> Option<NodeId> {
        while let Some(range) = self.new_nodes.last_mut() {
            match range.map(NodeId::from_u32).find(|&node| !dag[node].is_dead() && !dag[node].is_leaf()) {
                Some(node) => return Some(node),
                None => self.new_nodes.pop(),
            };
        }
        None
    }

    #[inline]
    fn next_listed(&mut self, dag: &SelectionDAG) -> Option<NodeId> {
        loop {
            let Some(last) = self.last else {
                self.last = Some(dag.entry_token(*dag.blocks().get(self.next_block)?).node());
                self.next_block += 1;
                continue;
            };
            let node = dag.next(last);
            self.last = Some(node).filter(|_| dag[node].opcode != Opcode::BlockEntry);
            if self.last.is_some() && !dag[node].is_dead() {
                return self.last;
            }
        }
    }
}
