//! The part of the machine function that needs no rule: its blocks, edges, phis and frame.

use cranelift_entity::EntityRef;

use super::{NodeState, Selector};
use crate::dag::{Block, NodeId, Opcode};
use crate::isa::Reg;
use crate::machine::{MachineBlock, MachineEdge, Phi};

impl Selector<'_> {
    pub(super) fn build_skeleton(&mut self) {
        let dag = self.dag;
        self.out.clear();
        self.out.slots.clone_from(&dag.slots);
        (self.out.frame, self.out.features) = (dag.frame, self.features);
        self.out
            .jump_tables
            .extend(dag.jump_tables.iter().map(|table| table.iter().map(|&block| dag[block].position).collect()));
        self.out.stray_labels.extend(
            (0..dag.block_bound())
                .map(|index| &dag[Block::new(index)])
                .filter(|block| !block.is_reachable())
                .filter_map(|block| block.label),
        );
        self.out.locations.extend(dag.locations.iter().map(|&(_, location)| location));
        self.memory.nodes.clear();
        self.memory
            .nodes
            .resize(dag.node_bound(), NodeState { reg: Reg::NONE, epoch: 0, is_needed: false, feeds_phi: false });
        self.memory.arrivals.clear();
        self.memory.hoisted_regs.clear();
        self.memory.hoisted_insts.clear();
        self.memory.last_leaf = None;
        self.memory.pool.clear();

        self.out.blocks.reserve(dag.blocks().len());
        self.out.insts.reserve(dag.node_bound());
        let mut epoch = 0;
        let mut is_table_used = vec![false; dag.jump_tables.len()];
        for &block in dag.blocks() {
            let first_phi = self.out.phis.len() as u32;
            for node in dag.nodes_of(block) {
                self.memory.nodes[node.index()].epoch = epoch;
                epoch += u32::from(dag[node].is_pinned());
                if dag[node].opcode == Opcode::Phi && dag.use_count(node.value()) > 0 {
                    self.add_phi(node);
                }
            }
            let (data, terminator) = (&dag[block], &dag[dag.last_node(block)]);
            let table = is_table_used
                .get_mut(terminator.immediate as usize)
                .filter(|_| terminator.opcode == Opcode::IndirectJump)
                .map(|is_used| *is_used = true);
            self.out.blocks.push(MachineBlock {
                phis: first_phi..self.out.phis.len() as u32,
                successors: data
                    .successors
                    .iter()
                    .map(|edge| MachineEdge {
                        block: dag[edge.target].position,
                        frequency: data.frequency * edge.weight,
                    })
                    .collect(),
                frequency: data.frequency,
                label: data.label,
                action: data.action,
                indirect: (terminator.opcode == Opcode::IndirectJump).then(|| table.map(|()| terminator.immediate)),
                ..MachineBlock::default()
            });
        }
        self.out
            .jump_tables
            .iter_mut()
            .zip(is_table_used)
            .filter(|(_, is_used)| !is_used)
            .for_each(|(table, _)| table.clear());
        // This is the order in which the DAG lists predecessors, and so phis their operands.
        for block in 0..self.out.blocks.len() {
            for index in 0..self.out.blocks[block].successors.len() {
                let edge = self.out.blocks[block].successors[index];
                self.out.blocks[edge.block as usize].predecessors.push(MachineEdge { block: block as u32, ..edge });
            }
        }
    }

    fn add_phi(&mut self, node: NodeId) {
        let result = self.new_reg(self.dag[node].ty);
        self.memory.nodes[node.index()].reg = result;
        self.out.phis.push(Phi { result, operands: self.out.phi_operands.len() as u32, line: self.dag.tag(node) });
        for &operand in self.dag.operands(node) {
            self.memory.nodes[operand.node().index()].feeds_phi = true;
            let reg = if self.dag[operand].is_leaf() { self.leaf_recipe(operand) } else { self.reg(operand) };
            self.out.phi_operands.push(reg);
        }
    }
}
