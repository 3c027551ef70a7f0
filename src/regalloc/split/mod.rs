//! Splits a bundle for which no one register is free throughout.
//!
//! `graph` turns the bundle's life into nodes and links, and `region` puts sets of nodes in registers.
//! The result is a list of *points*: the instructions that mention the bundle, and the labels and
//! terminators of their blocks and of any other where it has a register. A point that is left in memory
//! but needs a register gets one for that instruction alone. `record` stores or loads the value wherever
//! neighbouring points differ.
//!
//! Without optimisation, a split bundle is in memory between blocks.

mod graph;
mod record;
mod region;

use super::assign::choose;
use super::coalesce::Bundles;
use super::liveness::{Liveness, Mention, Segment};
use super::occupancy::Occupancy;
use super::result::Allocation;
use crate::isa::{Description, Reg, RegSet};
use crate::machine::MachineFunction;
use region::{Graph, Mask};

/// Added to every frequency, so that code size decides where time does not.
const SIZE_COST: f32 = 0.01;
const ENTRY: u8 = 1 << 5;
const EXIT: u8 = 1 << 6;

pub struct Problem<'a> {
    pub function: &'a MachineFunction,
    pub description: &'a Description,
    pub liveness: &'a Liveness,
    pub bundles: &'a Bundles,
    pub bundle: usize,
    pub optimize: bool,
}

#[derive(Clone, Copy)]
struct Point {
    inst: u32,
    /// Those of its mentions, and `ENTRY` or `EXIT`.
    flags: u8,
    /// How many of its mentions need a register.
    demand: u8,
    /// The value flows on to the next point; and it stays in its register all the way.
    flows_on: bool,
    is_carried: bool,
    frequency: f32,
    node: u32,
    reg: Reg,
    /// What is taken on the way to the next point.
    onward: Mask,
}

impl Point {
    fn new(inst: u32, flags: u8, frequency: f32) -> Self {
        Self {
            inst,
            flags,
            demand: 0,
            flows_on: false,
            is_carried: false,
            frequency,
            node: 0,
            reg: Reg::NONE,
            onward: 0,
        }
    }

    fn has(&self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    fn slots(&self) -> Segment {
        let is_early = self.has(Mention::READ | ENTRY | EXIT);
        let is_late = self.has(Mention::WRITE | Mention::LATE | ENTRY | EXIT);
        Segment { start: 2 * self.inst + u32::from(!is_early), end: 2 * self.inst + 1 + u32::from(is_late) }
    }
}

/// A block that the value passes through without being mentioned.
#[derive(Clone, Copy)]
struct Passage {
    block: u32,
    nodes: [u32; 2],
    busy: Mask,
}

#[derive(Default)]
pub struct Splitter {
    mentions: Vec<(Mention, u32)>,
    points: Vec<Point>,
    spare_points: Vec<Point>,
    passages: Vec<Passage>,
    /// The blocks that the value is live into, each with the member that a phi defines there.
    entries: Vec<(u32, Option<u32>)>,
    /// How often the bundle is defined.
    definitions: f32,
    junctions: graph::Junctions,
    graph: Graph,
    /// The register at each block's label and terminator. It is `NONE` between bundles.
    ends: Vec<[Reg; 2]>,
    crossings: Vec<record::Crossing>,
}

impl Splitter {
    pub fn forget_function(&mut self) {
        self.junctions.clear();
    }

    pub fn split(&mut self, problem: &Problem<'_>, occupancy: &mut Occupancy, allocation: &mut Allocation) {
        let data = &problem.bundles.list[problem.bundle];
        let members = occupancy.classes[usize::from(data.class)].members;
        let first = members.0.trailing_zeros();
        self.build_graph(problem, occupancy);
        let store_cost = if data.recipe.is_some() { 0.0 } else { self.definitions };
        let prefer = |free: RegSet| choose(problem.bundle, free, problem.bundles, allocation, problem.description);
        let prefer_bit =
            |free: Mask| prefer(RegSet(u128::from(free) << first)).map(|reg| (reg.number() as u32 - first) as u8);
        self.graph.assign((members.0 >> first) as Mask, store_cost, prefer_bit);
        let is_ever_omitted = self.add_passages(problem);
        let mut next = Reg::NONE;
        for point in self.points.iter_mut().rev() {
            point.reg = match self.graph.nodes[point.node as usize].chosen {
                Some(bit) => Reg::physical(first + u32::from(bit)),
                None if point.demand > 0 => {
                    prefer(members & !occupancy.busy(point.slots().start, point.slots().end)).unwrap_or(Reg::NONE)
                }
                None => Reg::NONE,
            };
            let is_clear =
                || point.onward.checked_shr(point.reg.number() as u32 - first).is_some_and(|busy| busy & 1 == 0);
            point.is_carried = point.flows_on && point.reg == next && next != Reg::NONE && is_clear();
            next = point.reg;
        }
        self.occupy(data.class, occupancy, allocation);
        self.record(problem, is_ever_omitted, allocation);
    }

    /// Makes points for the passages that have a register at either end. Returns whether there are others.
    fn add_passages(&mut self, problem: &Problem<'_>) -> bool {
        let (mut mentioned, all) = (&self.points[..], &mut self.spare_points);
        all.clear();
        let has_register =
            |passage: &&Passage| passage.nodes.iter().any(|&node| self.graph.nodes[node as usize].chosen.is_some());
        for passage in self.passages.iter().filter(has_register) {
            let block = &problem.function.blocks[passage.block as usize];
            while let Some(point) = mentioned.first().filter(|point| point.inst < block.insts.start) {
                all.push(*point);
                mentioned = &mentioned[1..];
            }
            let ([entry, exit], frequency) = (passage.nodes, block.frequency + SIZE_COST);
            all.push(Point {
                node: entry,
                flows_on: true,
                onward: passage.busy,
                ..Point::new(block.insts.start, ENTRY, frequency)
            });
            all.push(Point { node: exit, ..Point::new(block.last(), EXIT, frequency) });
        }
        all.extend_from_slice(mentioned);
        std::mem::swap(&mut self.points, all);
        self.points.len() < all.len() + 2 * self.passages.len()
    }

    fn occupy(&self, class: u8, occupancy: &mut Occupancy, allocation: &mut Allocation) {
        for point in self.points.iter().filter(|point| point.demand > 0) {
            occupancy.satisfy(point.inst, class, point.demand);
        }
        let is_continuous = |a: &Point, b: &Point| a.is_carried || a.reg == b.reg && a.slots().end == b.slots().start;
        for run in self.points.chunk_by(is_continuous).filter(|run| run[0].reg != Reg::NONE) {
            occupancy.take(
                Segment { start: run[0].slots().start, end: run[run.len() - 1].slots().end },
                run[0].reg,
                class,
            );
            allocation.used |= RegSet::of(run[0].reg);
        }
    }
}
