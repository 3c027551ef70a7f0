//! The DAG as a `petgraph` graph. An edge runs from a node to each of its operands.

use cranelift_entity::EntityRef;
use hashbrown::HashSet;
use petgraph::visit::{
    GraphBase, GraphProp, IntoNeighbors, IntoNeighborsDirected, IntoNodeIdentifiers, NodeIndexable, VisitMap, Visitable,
};
use petgraph::{Directed, Direction};

use super::{NodeId, SelectionDAG};

type Nodes<'a> = Box<dyn Iterator<Item = NodeId> + 'a>;

impl GraphBase for SelectionDAG {
    type NodeId = NodeId;
    /// The user, and the number of the operand.
    type EdgeId = (NodeId, usize);
}

impl GraphProp for SelectionDAG {
    type EdgeType = Directed;
}

impl NodeIndexable for SelectionDAG {
    fn node_bound(&self) -> usize {
        self.nodes.len()
    }

    fn to_index(&self, node: NodeId) -> usize {
        node.index()
    }

    fn from_index(&self, index: usize) -> NodeId {
        NodeId::new(index)
    }
}

/// The nodes that a traversal has seen.
#[derive(Default)]
pub struct Visited(HashSet<NodeId>);

impl VisitMap<NodeId> for Visited {
    fn visit(&mut self, node: NodeId) -> bool {
        self.0.insert(node)
    }

    fn is_visited(&self, node: &NodeId) -> bool {
        self.0.contains(node)
    }

    fn unvisit(&mut self, node: NodeId) -> bool {
        self.0.remove(&node)
    }
}

impl Visitable for SelectionDAG {
    type Map = Visited;

    fn visit_map(&self) -> Visited {
        Visited::default()
    }

    fn reset_map(&self, map: &mut Visited) {
        map.0.clear();
    }
}

impl<'a> IntoNodeIdentifiers for &'a SelectionDAG {
    type NodeIdentifiers = Nodes<'a>;

    /// The nodes of reachable blocks, and the leaves that are used.
    fn node_identifiers(self) -> Nodes<'a> {
        let is_live = move |&node: &NodeId| match self[node].is_leaf() {
            true => self.use_count(node.value()) > 0,
            false => !self[node].is_dead() && self[self[node].block].is_reachable(),
        };
        Box::new(self.nodes.keys().filter(is_live))
    }
}

impl<'a> IntoNeighbors for &'a SelectionDAG {
    type Neighbors = Nodes<'a>;

    fn neighbors(self, node: NodeId) -> Nodes<'a> {
        Box::new(self.operands(node).iter().map(|operand| operand.node()))
    }
}

impl<'a> IntoNeighborsDirected for &'a SelectionDAG {
    type NeighborsDirected = Nodes<'a>;

    fn neighbors_directed(self, node: NodeId, direction: Direction) -> Nodes<'a> {
        match direction {
            Direction::Outgoing => self.neighbors(node),
            Direction::Incoming => {
                Box::new((0..2).flat_map(move |number| self.users(node.result(number))).map(|(user, _)| user))
            }
        }
    }
}
