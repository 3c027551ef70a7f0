//! Who uses a value; replacing it; and removing what then has no use.
//!
//! Use counts are exact. Each node also has a singly linked list of `(user, operand)` records, from
//! which nothing is unlinked when a user dies or changes: readers skip records that no longer hold.

use super::{NodeFlags, NodeId, Opcode, OpcodeInfo, SDNode, SDValue, SelectionDAG};

pub(super) const NO_USE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Use {
    user: NodeId,
    operand: u32,
    next: u32,
}

impl SelectionDAG {
    /// How many operands name `value`.
    #[inline]
    pub fn use_count(&self, value: SDValue) -> u32 {
        self.links[value.node()].use_counts[value.result_number() as usize]
    }

    /// Whether exactly one operand names `value`.
    #[inline]
    pub fn has_one_use(&self, value: SDValue) -> bool {
        self.use_count(value) == 1
    }

    #[inline]
    fn used_value(&self, record: Use) -> Option<SDValue> {
        if self[record.user].is_dead() {
            None
        } else {
            self.operands(record.user).get(record.operand as usize).copied()
        }
    }

    /// The nodes that use `value`, each with the number of the operand.
    pub fn users(&self, value: SDValue) -> impl Iterator<Item = (NodeId, usize)> + '_ {
        let record = |index: u32| self.uses.get(index as usize).copied();
        std::iter::successors(record(self.links[value.node()].first_use), move |last| record(last.next))
            .filter(move |&record| self.used_value(record) == Some(value))
            .map(|record| (record.user, record.operand as usize))
    }

    #[inline]
    fn add_use(&mut self, value: SDValue, user: NodeId, operand: usize) {
        let links = &mut self.links[value.node()];
        links.use_counts[value.result_number() as usize] += 1;
        let next = std::mem::replace(&mut links.first_use, self.uses.len() as u32);
        self.uses.push(Use { user, operand: operand as u32, next });
    }

    #[inline]
    pub(super) fn add_uses(&mut self, user: NodeId) {
        for index in 0..self.operands(user).len() {
            self.add_use(self.operand(user.value(), index), user, index);
        }
    }

    #[inline]
    fn drop_use(&mut self, value: SDValue) {
        self.links[value.node()].use_counts[value.result_number() as usize] -= 1;
    }

    #[inline]
    fn write_operand(&mut self, user: NodeId, index: usize, value: SDValue) {
        let node = &mut self.nodes[user];
        node.flags.0 |= NodeFlags::STALE.0;
        if node.count == SDNode::POOLED {
            self.operand_pool[node.operands[0].0 as usize + index] = value;
        } else {
            node.operands[index] = value;
        }
    }

    /// Changes one operand. The old one stays in the DAG even if that was its last use.
    #[doc(hidden)]
    pub fn set_operand(&mut self, user: NodeId, index: usize, value: SDValue) {
        let old = self.operand(user.value(), index);
        if old != value {
            self.drop_use(old);
            self.write_operand(user, index, value);
            self.add_use(value, user, index);
        }
    }

    /// Gives a phi that was made without operands one for each predecessor.
    pub(crate) fn set_phi_operands(&mut self, phi: NodeId, operands: &[SDValue]) {
        let mut node = self.nodes[phi];
        self.store_operands(&mut node, operands);
        self.nodes[phi] = node;
        self.add_uses(phi);
    }

    /// Makes every user of `old` use `new`, which must come before them all.
    pub fn replace_all_uses(&mut self, old: SDValue, new: SDValue) {
        if old == new || self.use_count(old) == 0 {
            return;
        }
        let mut next = std::mem::replace(&mut self.links[old.node()].first_use, NO_USE);
        while next != NO_USE {
            let (index, record) = (next, self.uses[next as usize]);
            next = record.next;
            let owner = match self.used_value(record) {
                Some(used) if used == old => {
                    self.write_operand(record.user, record.operand as usize, new);
                    new.node()
                }
                Some(used) if used.node() == old.node() => old.node(),
                _ => continue,
            };
            self.uses[index as usize].next = std::mem::replace(&mut self.links[owner].first_use, index);
        }
        let moved = std::mem::take(&mut self.links[old.node()].use_counts[old.result_number() as usize]);
        self.links[new.node()].use_counts[new.result_number() as usize] += moved;
    }

    /// Replaces the results of `node` in order, and removes it.
    pub fn replace_node(&mut self, node: NodeId, results: &[SDValue]) {
        if let Some((trace, &value)) = self.trace.as_mut().zip(results.first()) {
            trace.replace(node, value, self.nodes.len());
        }
        for (number, &result) in results.iter().enumerate() {
            self.replace_all_uses(node.result(number as u32), result);
        }
        self.remove(node);
    }

    /// Whether `node` may go: nothing uses its value, and it has no effect.
    #[inline]
    #[doc(hidden)]
    pub fn is_unused(&self, node: NodeId) -> bool {
        self.use_count(node.value()) == 0 && !self[node].is_pinned() && !self[node].is_leaf() && !self[node].is_dead()
    }

    /// Removes `node`, whose value has no users, and then whatever only it used. What waited on it
    /// as a load waits on what it waited on.
    #[doc(hidden)]
    pub fn remove(&mut self, node: NodeId) {
        let mut doomed = std::mem::take(&mut self.scratch);
        doomed.push(node);
        while let Some(node) = doomed.pop() {
            if self[node].is_dead() {
                continue;
            }
            if self[node].opcode.is(OpcodeInfo::READS) {
                self.replace_all_uses(node.result(1), self.operand(node.value(), 0));
            }
            self.nodes[node].flags.0 |= NodeFlags::DEAD.0;
            self.unlink(node);
            for index in 0..self.operands(node).len() {
                let operand = self.operand(node.value(), index);
                self.drop_use(operand);
                if operand.result_number() == 0 && self.is_unused(operand.node()) {
                    doomed.push(operand.node());
                }
            }
        }
        self.scratch = doomed;
    }

    /// Removes every node of a block that cannot be reached, and no node of any other.
    pub(super) fn discard_block(&mut self, block: super::Block) {
        while self[self.last_node(block)].opcode != Opcode::BlockEntry {
            let node = self.last_node(block);
            self.nodes[node].flags.0 |= NodeFlags::DEAD.0;
            self.unlink(node);
            for index in 0..self.operands(node).len() {
                self.drop_use(self.operand(node.value(), index));
            }
        }
    }
}
