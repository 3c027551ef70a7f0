//! The stores, loads and moves on edges that a split bundle's points call for.
//!
//! Stores go either where the value leaves a register or after each definition, whichever is cheaper.

use super::{ENTRY, EXIT, Point, Problem, Splitter};
use crate::isa::Reg;
use crate::regalloc::liveness::Mention;
use crate::regalloc::result::{Allocation, Edit, Home, Move, Place, Split, Step};

/// A control-flow edge along which the value keeps its name and changes its place.
#[derive(Clone, Copy)]
pub struct Crossing {
    blocks: [u32; 2],
    registers: [Reg; 2],
    frequency: f32,
    /// `edges` makes the move for a phi.
    is_phi: bool,
}

impl Splitter {
    fn find_crossings(&mut self, problem: &Problem<'_>) {
        self.crossings.clear();
        let block_of = |point: &Point| problem.liveness.block_of[point.inst as usize] as usize;
        let ends = || self.points.iter().filter(|point| point.has(ENTRY | EXIT) && point.reg != Reg::NONE);
        if ends().next().is_none() {
            return;
        }
        ends().for_each(|point| self.ends[block_of(point)][usize::from(point.has(EXIT))] = point.reg);
        for &(to, phi) in &self.entries {
            problem.each_edge_into(to, phi, |from, frequency, flows| {
                let registers = [self.ends[from as usize][1], self.ends[to as usize][0]];
                if flows && registers[0] != registers[1] {
                    self.crossings.push(Crossing { blocks: [from, to], registers, frequency, is_phi: phi.is_some() });
                }
            });
        }
        ends().for_each(|point| self.ends[block_of(point)] = [Reg::NONE; 2]);
    }

    /// The points after which the value leaves a register that memory is not yet equal to.
    fn dirty_exits(&self) -> impl Iterator<Item = &Point> {
        let mut is_dirty = false;
        self.points.iter().filter(move |point| {
            is_dirty |= point.has(Mention::WRITE | ENTRY);
            let leaves = is_dirty && point.reg != Reg::NONE && point.flows_on && !point.is_carried;
            is_dirty &= point.is_carried;
            leaves
        })
    }

    fn is_cheaper_to_store_at_definitions(&self) -> bool {
        let on_edges = self
            .crossings
            .iter()
            .filter(|crossing| crossing.registers[1] == Reg::NONE)
            .map(|crossing| crossing.frequency);
        let is_stored_anyway =
            |point: &&Point| point.has(Mention::WRITE) && !point.has(Mention::PHI) && point.reg == Reg::NONE;
        let stored_anyway: f32 = self.points.iter().filter(is_stored_anyway).map(|point| point.frequency).sum();
        self.definitions - stored_anyway <= self.dirty_exits().map(|point| point.frequency).chain(on_edges).sum()
    }

    /// `is_ever_omitted` says that it is live in memory in a block that has no points.
    pub(super) fn record(&mut self, problem: &Problem<'_>, is_ever_omitted: bool, allocation: &mut Allocation) {
        self.find_crossings(problem);
        let (data, number) = (&problem.bundles.list[problem.bundle], allocation.splits.len() as u32);
        let memory = data.recipe.map_or(Place::Slot(number), Place::Recipe);
        let place = |reg: Reg| if reg == Reg::NONE { memory } else { Place::Register(reg) };
        let action =
            |to: Reg, from: Reg| Move { to: place(to), from: place(from), class: data.class, bytes: data.bytes };
        let stores_at_definitions =
            data.recipe.is_some() || !problem.optimize || self.is_cheaper_to_store_at_definitions();

        let first_edit = allocation.edits.len();
        let store = |point: &Point| {
            let (before, step) = if point.has(Mention::WRITE | ENTRY) {
                (point.inst + 1, Step::StoreResult)
            } else {
                (point.inst, Step::StoreOperand)
            };
            Edit { before, step, action: action(Reg::NONE, point.reg) }
        };
        if !stores_at_definitions {
            allocation.edits.extend(self.dirty_exits().map(store));
        } else if data.recipe.is_none() {
            let is_defined = |point: &&Point| point.has(Mention::WRITE) && !point.has(ENTRY) && point.reg != Reg::NONE;
            allocation.edits.extend(self.points.iter().filter(is_defined).map(store));
        }
        let reloaded =
            self.points.windows(2).filter(|pair| pair[0].flows_on && !pair[0].is_carried && pair[1].reg != Reg::NONE);
        allocation.edits.extend(reloaded.map(|pair| Edit {
            before: pair[1].inst,
            step: Step::Load,
            action: action(pair[1].reg, Reg::NONE),
        }));
        for &Crossing { blocks: [from, to], registers: [before, after], is_phi, .. } in &self.crossings {
            if !(is_phi || after == Reg::NONE && stores_at_definitions) {
                allocation.edge_moves.push((from, to, action(after, before)));
            }
        }

        let first_stop = allocation.stops.len() as u32;
        allocation
            .stops
            .extend(self.points.iter().filter(|point| point.reg != Reg::NONE).map(|point| (point.inst, point.reg)));
        let stops = first_stop..allocation.stops.len() as u32;
        let needs_memory = data.recipe.is_none()
            && (stores_at_definitions
                || is_ever_omitted
                || stops.len() < self.points.len()
                || allocation.edits.len() > first_edit);
        let segments = problem.bundles.segments(problem.bundle, problem.liveness);
        let hull = (segments[0].start / 2, (segments[segments.len() - 1].end - 1) / 2);
        allocation.homes[problem.bundle] = Home::Split(number);
        allocation.splits.push(Split {
            bundle: problem.bundle as u32,
            memory,
            stops,
            hull,
            needs_memory,
            stores_at_definitions,
        });
    }
}
