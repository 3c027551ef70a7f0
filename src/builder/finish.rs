//! Completes a function: lowers what waited for all blocks, gives phis their operands, and checks
//! that every value is defined before it is used.

use cranelift_entity::EntityRef;

use super::Builder;
use crate::dag::{Block, FrameSlot, NodeId, Opcode, OpcodeInfo, SDValue, ValueType};

/// A node that makes the function invalid.
#[derive(Debug)]
pub struct Flaw {
    pub node: NodeId,
    pub cause: &'static str,
}

pub(super) const NOT_DOMINATED: &str = "a value is used where its definition does not dominate";

impl Builder<'_> {
    /// Leaves a DAG that passes `verify`, with its control flow analyzed.
    pub fn finish(mut self) -> Result<(), Flaw> {
        self.dag.locate(self.dag.next_order(), Default::default());
        if let Some(placeholder) = self.state.outgoing_size {
            let size = self.dag.constant(ValueType::I64, self.dag.slots[FrameSlot::OUTGOING].size.into());
            self.define(placeholder, size);
        }
        for switch in std::mem::take(&mut self.state.switches) {
            self.lower_switch(switch);
        }
        self.lower_indirect_jumps();
        self.lower_deferred_updates();
        self.connect_landing_pads()?;
        let misplaced = self.replace_placeholders();
        let edge_nodes = self.place_edge_constants();
        if self.optimize {
            self.split_conditions();
        }
        self.form_tail_calls()?;
        self.dag.analyze_control_flow();
        self.complete_phis(&edge_nodes)?;
        self.resolve_variables()?;
        match misplaced.into_iter().find(|&node| !self.dag[node].is_dead()) {
            Some(node) => Err(Flaw { node, cause: NOT_DOMINATED }),
            None => self.check_blocks(),
        }
    }

    /// What `value` stands for. A placeholder that stands for nothing but itself is returned as it is.
    pub(super) fn resolved(&self, value: SDValue) -> SDValue {
        if self.dag[value].opcode == Opcode::Placeholder {
            self.state.placeholders[self.dag[value].immediate as usize].1
        } else {
            value
        }
    }

    /// Returns the nodes that then use a later node of their own block.
    fn replace_placeholders(&mut self) -> Vec<NodeId> {
        let mut misplaced = Vec::new();
        let mut path = Vec::new();
        for index in 0..self.state.placeholders.len() {
            let placeholder = self.state.placeholders[index].0;
            // One placeholder may stand for another. Those on the way are marked undefined, which also ends a cycle.
            let mut value = placeholder;
            while self.dag[value].opcode == Opcode::Placeholder {
                let (next, undef) = (self.resolved(value), self.dag.undef(self.dag.ty(value)));
                self.define(value, undef);
                path.push(std::mem::replace(&mut value, next));
            }
            path.drain(..).for_each(|each| self.define(each, value));
            let defined = &self.dag[value];
            let is_early = |user: &NodeId| {
                !defined.is_leaf() && self.dag[*user].block == defined.block && self.dag[*user].order <= defined.order
            };
            misplaced.extend(self.dag.users(placeholder).map(|(user, _)| user).filter(is_early));
            self.dag.replace_all_uses(placeholder, value);
        }
        misplaced
    }

    /// Returns their nodes, in order.
    fn place_edge_constants(&mut self) -> Vec<NodeId> {
        let mut moved = Vec::new();
        for &(aside, predecessor) in &self.state.edge_constants {
            let entry = self.dag.entry_token(aside).node();
            while self.dag.next(entry) != entry {
                moved.push(self.dag.next(entry));
                self.dag.move_before(self.dag.next(entry), self.dag.last_node(predecessor));
            }
        }
        moved
    }

    fn split_conditions(&mut self) {
        let (built, mut next) = (self.dag.block_bound(), 0);
        while next < self.dag.block_bound() {
            let mut is_half = next >= built;
            while self.split_condition(Block::new(next), is_half) {
                is_half = true;
            }
            next += 1;
        }
    }

    fn complete_phis(&mut self, edge_nodes: &[NodeId]) -> Result<(), Flaw> {
        let mut by_origin = vec![None; if self.state.phis.is_empty() { 0 } else { self.dag.block_bound() }];
        let (mut operands, mut start) = (Vec::new(), 0);
        for &(phi, end) in &self.state.phis {
            let incoming = &self.state.incoming[std::mem::replace(&mut start, end)..end];
            if self.dag[phi].is_dead() {
                continue;
            }
            for &(origin, value) in incoming {
                // Such a constant is another node each time that it is written.
                let is_remade = || {
                    self.dag[value].opcode == Opcode::ConstantVector || edge_nodes.binary_search(&value.node()).is_ok()
                };
                if by_origin[origin.index()]
                    .replace((phi, value))
                    .is_some_and(|(owner, other)| owner == phi && other != value && !is_remade())
                {
                    return Err(Flaw { node: phi, cause: "the phi has two values for one predecessor" });
                }
            }
            operands.clear();
            for &predecessor in &self.dag[self.dag[phi].block].predecessors {
                match by_origin[self.origin(predecessor).index()] {
                    Some((owner, value)) if owner == phi => operands.push(self.resolved(value)),
                    _ => {
                        return Err(Flaw {
                            node: phi,
                            cause: "the phi has no value for one of its block's predecessors",
                        });
                    }
                }
            }
            self.dag.set_phi_operands(phi, &operands);
        }
        Ok(())
    }

    fn check_blocks(&self) -> Result<(), Flaw> {
        let dag = &*self.dag;
        if let Some(&block) = dag[Block::ENTRY].predecessors.first() {
            return Err(Flaw { node: dag.last_node(block), cause: "nothing may branch to the entry block" });
        }
        for &block in dag.blocks() {
            if !dag[dag.last_node(block)].opcode.is(OpcodeInfo::TERMINATOR) {
                return Err(Flaw { node: dag.last_node(block), cause: "the block has no terminator" });
            }
            // A leaf counts as being in the entry block.
            let is_near = |operand: SDValue| (dag[operand].block == block) | (dag[operand].block == Block::ENTRY);
            let is_sound = |&node: &NodeId| {
                let is_phi = dag[node].opcode == Opcode::Phi;
                dag.operands(node)
                    .iter()
                    .enumerate()
                    .all(|(index, &operand)| is_near(operand) & !is_phi || dag.reaches(operand, node, index))
            };
            if let Some(node) = dag.nodes_of(block).find(|node| !is_sound(node)) {
                return Err(Flaw { node, cause: NOT_DOMINATED });
            }
        }
        Ok(())
    }
}
