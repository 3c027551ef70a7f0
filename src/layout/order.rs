//! Orders blocks so that frequent edges fall through (Pettis and Hansen).
//!
//! Blocks that only jump are bypassed, and common tails shared. Edges are then taken from the most valuable down, and each
//! joins two chains if it leads from the end of one to the start of another. The edge of a loop that
//! comes last stays a branch, which rotates the loop by itself. Chains keep source order, cold ones last.

use super::tails::TailMerger;
use crate::isa::Description;
use crate::machine::{Inst, MachineFunction};

const NONE: u32 = u32::MAX;
/// Falling through in place of a jump saves a whole instruction, and not just a taken branch.
const JUMP_BONUS: f32 = 1.1;
/// A chain whose blocks all run less often than this, for one call, goes to the end.
const COLD: f32 = 0.002;

/// Blocks that have become one make their predecessors alike.
const MERGING_ROUNDS: usize = 2;

#[derive(Clone, Copy)]
struct Link {
    /// Where a jump to this block really leads.
    destination: u32,
    next: u32,
    has_previous: bool,
    /// For a block at one end of a chain, the other end.
    other_end: u32,
}

#[derive(Default)]
pub struct Orderer {
    pub order: Vec<u32>,
    /// A branch leads back to it.
    pub is_loop_top: Vec<bool>,
    links: Vec<Link>,
    edges: Vec<(u32, u32, u32)>,
    cold: Vec<u32>,
    positions: Vec<u32>,
    tails: TailMerger,
}

impl Orderer {
    pub fn arrange(&mut self, function: &mut MachineFunction, description: &Description, optimize: bool) {
        self.links.clear();
        self.bypass_jumps(function, description);
        for _ in 0..if optimize { MERGING_ROUNDS } else { 0 } {
            if !self.tails.run(function, description, |block| self.links[block as usize].destination == block) {
                break;
            }
            self.bypass_jumps(function, description);
        }
        if optimize {
            self.join_chains(function);
        }
        self.order.clear();
        self.cold.clear();
        for head in (0..)
            .zip(&self.links)
            .filter(|(block, link)| link.destination == *block && !link.has_previous)
            .map(|(block, _)| block)
        {
            let chain = std::iter::successors(Some(head), |&block| {
                Some(self.links[block as usize].next).filter(|&next| next != NONE)
            });
            let is_cold = optimize && chain.clone().all(|block| function.blocks[block as usize].frequency < COLD);
            if is_cold { &mut self.cold } else { &mut self.order }.extend(chain);
        }
        self.order.append(&mut self.cold);
        self.find_loop_tops(function);
    }

    fn bypass_jumps(&mut self, function: &mut MachineFunction, description: &Description) {
        let new = self.links.len() as u32..function.blocks.len() as u32;
        self.links.extend(new.map(|block| Link {
            destination: block,
            next: NONE,
            has_previous: false,
            other_end: block,
        }));
        // From the last block back, so that a forward jump's target is settled already. A block that
        // something has been led to stays, which also breaks cycles.
        for (number, block) in function.blocks.iter().enumerate().skip(1).rev() {
            let insts = &function.insts[block.range()];
            let only_jumps =
                insts.iter().all(|inst| inst.opcode == description.jump || inst.opcode == Inst::DELETED.opcode);
            let Link { destination, has_previous, .. } = self.links[number];
            if only_jumps && block.label.is_none() && !has_previous && destination == number as u32 {
                let destination = self.links[block.successors[0].block as usize].destination;
                self.links[number].destination = destination;
                self.links[destination as usize].has_previous = true;
            }
        }
        self.links.iter_mut().for_each(|link| link.has_previous = false);
        let edges = function.blocks.iter_mut().flat_map(|block| &mut block.successors).map(|edge| &mut edge.block);
        edges
            .chain(function.jump_tables.iter_mut().flatten())
            .for_each(|target| *target = self.links[*target as usize].destination);
    }

    fn join_chains(&mut self, function: &MachineFunction) {
        self.edges.clear();
        for (from, block) in (0..)
            .zip(&function.blocks)
            .filter(|(from, block)| self.links[*from as usize].destination == *from && block.indirect.is_none())
        {
            let bonus = if block.successors.len() == 1 { JUMP_BONUS } else { 1.0 };
            // Nothing falls into a landing pad.
            let edges = block.successors.iter().take(if block.action.is_some() { 1 } else { 2 });
            self.edges.extend(edges.map(|edge| (!(edge.frequency * bonus).to_bits(), from, edge.block)));
        }
        self.edges.sort_unstable();
        for &(_, from, to) in &self.edges {
            let (tail, head) = (self.links[from as usize], self.links[to as usize]);
            if tail.next == NONE && !head.has_previous && tail.other_end != to {
                (self.links[from as usize].next, self.links[to as usize].has_previous) = (to, true);
                self.links[tail.other_end as usize].other_end = head.other_end;
                self.links[head.other_end as usize].other_end = tail.other_end;
            }
        }
    }

    fn find_loop_tops(&mut self, function: &MachineFunction) {
        self.is_loop_top.clear();
        self.is_loop_top.resize(function.blocks.len(), false);
        self.positions.clear();
        self.positions.resize(function.blocks.len(), NONE);
        for (position, &number) in (0..).zip(&self.order) {
            self.positions[number as usize] = position;
            for edge in &function.blocks[number as usize].successors {
                let is_main_way_in = edge.frequency > 0.4 * function.blocks[edge.block as usize].frequency;
                self.is_loop_top[edge.block as usize] |= self.positions[edge.block as usize] != NONE && is_main_way_in;
            }
        }
    }
}
