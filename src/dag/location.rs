//! Which line of the source a node comes from.
//!
//! Nodes have no room for that. But order numbers rise as a function is built, and a new node takes the
//! number of the one that it stands before, so each run of numbers has one location.

use super::{NodeId, SelectionDAG};
use crate::module::Location;

impl SelectionDAG {
    /// The order number of the next node that is appended to a block.
    pub(crate) fn next_order(&self) -> u32 {
        self.next_order + 1
    }

    /// The nodes that were appended from `first_order` on come from `location`.
    pub(crate) fn locate(&mut self, first_order: u32, location: Location) {
        if self.locations.last().map_or(location.line != 0, |last| last.1 != location) {
            self.locations.push((first_order, location));
        }
    }

    /// The entry of `locations` for `node`, counted from one; zero if it has none.
    #[inline]
    pub(crate) fn location_number(&self, node: NodeId) -> u32 {
        self.locations.partition_point(|&(first, _)| first <= self[node].order) as u32
    }

    pub(crate) fn location_of(&self, node: NodeId) -> Location {
        (self.location_number(node) as usize)
            .checked_sub(1)
            .map_or(Location::default(), |index| self.locations[index].1)
    }

    /// Gives `node` a new order number, and keeps its location.
    #[inline]
    pub(super) fn reorder(&mut self, node: NodeId) {
        if !self.locations.is_empty() {
            self.locate(self.next_order(), self.location_of(node));
        }
        self.next_order += 1;
        self.nodes[node].order = self.next_order;
    }
}
