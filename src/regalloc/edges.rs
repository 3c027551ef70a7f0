//! Makes each control-flow edge deliver values where its target expects them.
//!
//! An edge's moves go at the end of its source if that has no other way out, or at the start of its
//! target if that has no other way in. Failing both, they go before the branch if they touch only
//! free registers and the edge is likely; otherwise the edge gets a block of its own.

use super::coalesce::Bundles;
use super::liveness::Segment;
use super::moves::sequence;
use super::occupancy::{MAX_CLASSES, Occupancy};
use super::result::{Allocation, EdgeBlock, Edit, Home, Move, Place, Step};
use crate::isa::{Description, Reg, RegSet};
use crate::machine::MachineFunction;

/// Moves are done before a branch if at least this share of its executions needs them.
const LIKELY: f32 = 0.2;

#[derive(Default)]
pub struct EdgeResolver {
    parallel: Vec<Move>,
    ordered: Vec<Move>,
    lowered: Vec<Move>,
    /// Where a value of each class waits when no register is free, and how many bytes its widest has:
    /// one place for a cycle, one for a borrowed register.
    refuges: [[Option<(Place, u8)>; 2]; MAX_CLASSES],
}

fn add_phi_moves(function: &MachineFunction, bundles: &Bundles, allocation: &mut Allocation) {
    for (number, block) in (0..).zip(&function.blocks) {
        for phi in function.phis_of(block) {
            let (bundle, to) = (&bundles.list[bundles.of(phi.result)], allocation.place(phi.result, block.insts.start));
            let stored_in = match allocation.homes[phi.result.index()] {
                Home::Split(index) => Some(&allocation.splits[index as usize])
                    .filter(|split| split.stores_at_definitions)
                    .map(|split| split.memory),
                _ => None,
            };
            for (edge, operand) in function.incoming(block, phi).filter(|(_, operand)| operand.is_virtual()) {
                let recipe = function.recipe(operand);
                let from = recipe.map_or_else(
                    || allocation.place(operand, function.blocks[edge.block as usize].last()),
                    Place::Recipe,
                );
                let is_same_bundle = recipe.is_none() && bundles.of(operand) == bundles.of(phi.result);
                let targets = [Some(to).filter(|_| Some(to) != stored_in), stored_in.filter(|_| !is_same_bundle)];
                let bytes = bundle.bytes.min(bundles.list[bundles.of(operand)].bytes);
                allocation.edge_moves.extend(
                    targets
                        .into_iter()
                        .flatten()
                        .filter(|&to| to != from)
                        .map(|to| (edge.block, number, Move { to, from, class: bundle.class, bytes })),
                );
            }
        }
    }
}

impl EdgeResolver {
    pub fn resolve(
        &mut self,
        function: &mut MachineFunction,
        description: &Description,
        bundles: &Bundles,
        occupancy: &mut Occupancy,
        allocation: &mut Allocation,
    ) {
        add_phi_moves(function, bundles, allocation);
        self.refuges = Default::default();
        let mut all = std::mem::take(&mut allocation.edge_moves);
        all.sort_by_key(|&(from, to, _)| (from, to));
        for edge in all.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (from, to) = (edge[0].0, edge[0].1);
            let (exit, entry) = (function.blocks[from as usize].last(), function.blocks[to as usize].insts.start);
            let taken_at_exit = occupancy.busy(2 * exit, 2 * exit + 2);
            let usable = !description.convention.preserved | allocation.used;
            let free = usable & !(taken_at_exit | occupancy.busy(2 * entry, 2 * entry + 2));
            self.parallel.clear();
            self.parallel.extend(edge.iter().map(|&(_, _, action)| action));
            self.order(function, description, occupancy, free);

            let (source, target) = (&function.blocks[from as usize], &function.blocks[to as usize]);
            let is_harmless = |action: &Move| matches!(action.to, Place::Register(reg) if !taken_at_exit.contains(reg));
            let is_likely = || {
                source.indirect.is_none()
                    && source
                        .successors
                        .iter()
                        .any(|edge| edge.block == to && edge.frequency >= LIKELY * source.frequency)
            };
            let (before, step) = if function.insts[exit as usize].opcode == description.jump {
                (exit, Step::EdgeOut)
            } else if target.predecessors.len() == 1 {
                (entry + 1, Step::EdgeIn)
            } else if self.lowered.iter().all(is_harmless) && is_likely() {
                for action in &self.lowered {
                    if let Place::Register(reg) = action.to {
                        occupancy.take(Segment { start: 2 * exit, end: 2 * exit + 2 }, reg, action.class);
                    }
                }
                (exit, Step::EdgeOut)
            } else {
                allocation.edge_blocks.push(EdgeBlock { from, to, moves: self.lowered.clone() });
                continue;
            };
            allocation.edits.extend(self.lowered.iter().map(|&action| Edit { before, step, action }));
        }
        allocation.edge_moves = all;
        allocation.edits.sort_by_key(|edit| (edit.before, edit.step));
    }

    /// Turns `parallel` into `lowered`: moves in order, each with a register at one end.
    fn order(
        &mut self,
        function: &mut MachineFunction,
        description: &Description,
        occupancy: &Occupancy,
        free: RegSet,
    ) {
        let Self { parallel, ordered, lowered, refuges } = self;
        let mut refuge = |class: u8, index: usize| {
            *refuges[usize::from(class)][index].get_or_insert_with(|| {
                let own = function.virtual_regs.iter().filter(|reg| reg.class == class);
                let bytes = own.map(|reg| reg.bytes).max().unwrap_or(0);
                (Place::slot(function.slots.push(function.spill_slot(description, class, bytes))), bytes)
            })
        };
        let members = |class: u8| occupancy.classes[usize::from(class)].members;
        let mut set_aside = RegSet::EMPTY;
        let spare = |class: u8| {
            (free & members(class))
                .iter()
                .next()
                .inspect(|&reg| set_aside |= RegSet::of(reg))
                .map_or_else(|| refuge(class, 0).0, Place::Register)
        };
        ordered.clear();
        sequence(parallel, spare, ordered);
        lowered.clear();
        for &action in ordered.iter() {
            if matches!(action.to, Place::Register(_)) || matches!(action.from, Place::Register(_)) {
                lowered.push(action);
                continue;
            }
            let spare = (free & !set_aside & members(action.class)).iter().next();
            let through = Place::Register(spare.or(members(action.class).iter().next()).unwrap_or(Reg::NONE));
            let borrowed = spare.is_none().then(|| refuge(action.class, 1));
            let borrowed = borrowed.map(|(to, bytes)| Move { to, from: through, bytes, ..action });
            lowered.extend(borrowed);
            lowered.extend([Move { to: through, ..action }, Move { from: through, ..action }]);
            lowered.extend(borrowed.map(|save| Move { to: save.from, from: save.to, ..save }));
        }
    }
}
