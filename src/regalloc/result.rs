//! What allocation decides: where each value is at each instruction, and the moves that take it there.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::coalesce::Bundles;
use crate::dag::FrameSlot;
use crate::isa::{Description, Reg, RegSet};
use crate::machine::MachineFunction;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Register(Reg),
    /// A spill slot. Until slots are shared, this is the number of the split bundle.
    Slot(u32),
    /// Nowhere: the value is made by this recipe when it is wanted.
    Recipe(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub to: Place,
    pub from: Place,
    pub class: u8,
    pub bytes: u8,
}

/// When a move happens in the gap before an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    EdgeIn,
    StoreResult,
    Load,
    StoreOperand,
    EdgeOut,
}

#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub before: u32,
    pub step: Step,
    pub action: Move,
}

/// Moves that need a block of their own, on an edge.
#[derive(Clone, Debug)]
pub struct EdgeBlock {
    pub from: u32,
    pub to: u32,
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Unassigned,
    Register(Reg),
    /// An index into `splits`.
    Split(u32),
}

/// A bundle that is in memory except at some instructions.
#[derive(Clone, Debug)]
pub struct Split {
    pub bundle: u32,
    pub memory: Place,
    /// Its entries in `stops`.
    pub stops: Range<u32>,
    /// Its first and last instruction.
    pub hull: (u32, u32),
    pub needs_memory: bool,
    /// It is stored wherever it is defined, and not where it leaves a register.
    pub stores_at_definitions: bool,
}

#[derive(Clone, Default)]
pub struct Allocation {
    /// For each virtual register.
    pub homes: Vec<Home>,
    pub splits: Vec<Split>,
    /// Instructions at which a split bundle is in a register, in order.
    pub stops: Vec<(u32, Reg)>,
    /// In order, once allocation has ended.
    pub edits: Vec<Edit>,
    /// Moves that edges need, with the blocks that they lead from and to.
    pub edge_moves: Vec<(u32, u32, Move)>,
    /// In order of their edges.
    pub edge_blocks: Vec<EdgeBlock>,
    pub used: RegSet,
}

impl Allocation {
    pub(super) fn reset(&mut self, function: &MachineFunction) {
        self.homes.clear();
        self.homes.resize(function.virtual_regs.len(), Home::Unassigned);
        self.splits.clear();
        self.stops.clear();
        self.edits.clear();
        self.edge_moves.clear();
        self.edge_blocks.clear();
        self.used = RegSet::EMPTY;
    }

    /// Where `reg` is at an instruction that mentions it, or at a label or terminator that it is live at.
    #[inline]
    pub fn place(&self, reg: Reg, inst: u32) -> Place {
        if reg.is_physical() {
            return Place::Register(reg);
        }
        match self.homes[reg.index()] {
            Home::Register(physical) => Place::Register(physical),
            Home::Split(index) => {
                let split = &self.splits[index as usize];
                let stops = &self.stops[split.stops.start as usize..split.stops.end as usize];
                stops
                    .binary_search_by_key(&inst, |stop| stop.0)
                    .map_or(split.memory, |found| Place::Register(stops[found].1))
            }
            Home::Unassigned => Place::Register(Reg::NONE),
        }
    }

    /// Gives every register the home of its bundle.
    pub(super) fn name_homes(&mut self, bundles: &Bundles) {
        for index in 0..self.homes.len() {
            self.homes[index] = self.homes[bundles.of(Reg::virtual_at(index))];
        }
    }

    /// Turns the numbers of split bundles into frame slots. Bundles whose hulls are apart share one.
    pub(super) fn share_slots(&mut self, function: &mut MachineFunction, description: &Description, bundles: &Bundles) {
        if self.splits.is_empty() {
            return;
        }
        let mut order: Vec<usize> = (0..self.splits.len()).filter(|&index| self.splits[index].needs_memory).collect();
        order.sort_unstable_by_key(|&index| (self.splits[index].hull, index));
        // For each size, the slots by the instruction after which they are free.
        let mut pools: [BinaryHeap<Reverse<(u32, u32)>>; 8] = Default::default();
        for index in order {
            let split = &mut self.splits[index];
            let bundle = &bundles.list[split.bundle as usize];
            let needed = function.spill_slot(description, bundle.class, bundle.bytes);
            let pool = &mut pools[needed.size.ilog2() as usize];
            let is_reusable =
                pool.peek().is_some_and(|Reverse((end, _))| *end + 1 < split.hull.0) && !function.frame.returns_twice;
            let reused = if is_reusable { pool.pop().map(|Reverse((_, slot))| slot) } else { None };
            let slot = reused.unwrap_or_else(|| function.slots.push(needed).as_u32());
            pool.push(Reverse((split.hull.1, slot)));
            split.memory = Place::Slot(slot);
        }
        let moves = self
            .edits
            .iter_mut()
            .map(|edit| &mut edit.action)
            .chain(self.edge_moves.iter_mut().map(|(_, _, action)| action));
        for place in moves.flat_map(|action| [&mut action.to, &mut action.from]) {
            if let Place::Slot(index) = *place {
                *place = self.splits[index as usize].memory;
            }
        }
    }
}

impl Place {
    pub fn slot(slot: FrameSlot) -> Place {
        Place::Slot(slot.as_u32())
    }
}
