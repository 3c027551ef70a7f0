//! The story of a DAG, kept only for a function that someone wants to look into.
//!
//! A node's *origin* is the node of the DAG as built that it descends from. A rewrite gives its new nodes the
//! order number of the one that they stand before, which is how they find their origin when a phase ends.

use std::borrow::Cow;
use std::ops::Range;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;

use super::{NodeId, SDValue, SelectionDAG};

/// Where a rule is written.
#[doc(hidden)]
#[derive(Clone)]
pub struct RuleSource {
    pub name: Cow<'static, str>,
    pub file: &'static str,
    pub line: u32,
    /// Its own text, or what it does.
    pub text: &'static str,
}

#[derive(Clone)]
pub struct Rewrite {
    pub rule: RuleSource,
    pub root: NodeId,
    /// The numbers of the nodes that it made.
    pub made: Range<usize>,
    pub replacement: Option<SDValue>,
}

#[derive(Clone, Default)]
pub struct Trace {
    origins: Vec<NodeId>,
    by_order: HashMap<u32, NodeId>,
    pub rewrites: Vec<Rewrite>,
    /// Each node that was replaced, with what took its place.
    pub replacements: Vec<(NodeId, NodeId)>,
}

impl Trace {
    /// Of a node that was there when a phase last ended.
    pub fn origin(&self, node: NodeId) -> NodeId {
        self.origins[node.index()]
    }

    #[cold]
    pub(super) fn replace(&mut self, node: NodeId, value: SDValue, node_bound: usize) {
        self.replacements.push((node, value.node()));
        if let Some(rewrite) = self.rewrites.last_mut().filter(|last| last.root == node) {
            (rewrite.made.end, rewrite.replacement) = (node_bound, Some(value));
        }
    }
}

impl SelectionDAG {
    /// Starts a trace, in place of any debug information.
    pub(crate) fn start_trace(&mut self) {
        self.locations.clear();
        self.trace = Some(Box::default());
    }

    /// A rule is about to rewrite `root`.
    #[doc(hidden)]
    #[inline]
    pub fn note(&mut self, root: NodeId, rule: impl FnOnce() -> RuleSource) {
        let bound = self.node_bound();
        if let Some(trace) = &mut self.trace {
            trace.rewrites.push(Rewrite { rule: rule(), root, made: bound..bound, replacement: None });
        }
    }

    /// Ends a phase: gives its new nodes their origins.
    pub(crate) fn settle_trace(&mut self) {
        let Some(mut trace) = self.trace.take() else { return };
        for node in self.nodes.keys().skip(trace.origins.len()) {
            let inherited = trace.by_order.get(&self[node].order).filter(|_| self[node].order > 0);
            trace.origins.push(inherited.copied().unwrap_or(node));
        }
        let listed = self.blocks().iter().flat_map(|&block| self.nodes_of(block));
        trace.by_order = listed.map(|node| (self[node].order, trace.origin(node))).collect();
        self.trace = Some(trace);
    }

    /// What the instructions for `node` are tagged with: its origin under a trace, or else its location.
    #[inline]
    pub(crate) fn tag(&self, node: NodeId) -> u32 {
        match &self.trace {
            Some(trace) => trace.origin(node).as_u32(),
            None => self.location_number(node),
        }
    }

    #[inline]
    pub(crate) fn has_tags(&self) -> bool {
        !self.locations.is_empty() || self.trace.is_some()
    }
}
