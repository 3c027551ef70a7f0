//! Splits a bundle for which no one register is free throughout.
//!
//! The bundle's life becomes a graph. Its *points* are the instructions that mention it and the
//! labels and terminators that it is live at; its *links* are the stretches between neighbouring
//! points and the control-flow edges. `region` puts sets of points in registers. A point that is left
//! in memory but needs a register gets one for that instruction alone. Wherever a link's ends differ,
//! or its register is taken on the way, the value is stored or loaded.
//!
//! Stores go either where the value leaves a register or after each definition, whichever is cheaper.

use super::assign::choose;
use super::coalesce::Bundles;
use super::liveness::{Liveness, Mention, Segment};
use super::occupancy::Occupancy;
use super::region::{Link, RegionFinder};
use super::result::{Allocation, Edit, Home, Move, Place, Split, Step};
use crate::isa::{Description, Reg, RegSet};
use crate::machine::MachineFunction;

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
}

#[derive(Clone, Copy)]
pub struct Point {
    inst: u32,
    /// Those of its mentions, and `ENTRY` or `EXIT`.
    flags: u8,
    /// How many of its mentions need a register.
    demand: u8,
    frequency: f32,
    /// What being in a register here saves.
    pub gain: f32,
    pub busy: RegSet,
    /// What is taken on the way to the next point, if the value flows there.
    onward: Option<RegSet>,
    pub reg: Reg,
}

impl Point {
    fn has(&self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    fn slots(&self) -> Segment {
        let is_early = self.has(Mention::READ | ENTRY | EXIT);
        let is_late = self.has(Mention::WRITE | Mention::LATE | ENTRY | EXIT);
        Segment { start: 2 * self.inst + u32::from(!is_early), end: 2 * self.inst + 1 + u32::from(is_late) }
    }

    /// Whether the value stays in its register all the way to `next`.
    fn carries_to(&self, next: &Point) -> bool {
        self.reg != Reg::NONE && self.reg == next.reg && self.onward.is_some_and(|busy| !busy.contains(self.reg))
    }
}

/// A control-flow edge along which the value keeps its name.
#[derive(Clone, Copy)]
struct Crossing {
    from: u32,
    to: u32,
    link: Link,
    /// `edges` makes the move for a phi.
    is_phi: bool,
}

#[derive(Default)]
pub struct Splitter {
    mentions: Vec<(Mention, u32)>,
    points: Vec<Point>,
    links: Vec<Link>,
    crossings: Vec<Crossing>,
    /// For each block, the point at its terminator.
    exits: Vec<u32>,
    /// The points at labels: their block, and the member that a phi defines there.
    entries: Vec<(u32, u32, Option<u32>)>,
    /// How often the bundle is defined.
    definitions: f32,
    regions: RegionFinder,
}

impl Splitter {
    pub fn split(&mut self, problem: &Problem<'_>, occupancy: &mut Occupancy, allocation: &mut Allocation) {
        let data = &problem.bundles.list[problem.bundle];
        let members = occupancy.classes[usize::from(data.class)].members;
        self.find_points(problem);
        self.weigh_points(problem, occupancy);
        self.find_crossings(problem);
        let store_cost = if data.recipe.is_some() { 0.0 } else { self.definitions };
        let prefer = |free: RegSet| choose(problem.bundle, free, problem.bundles, allocation, problem.description);
        self.regions.assign(&mut self.points, &self.links, members, store_cost, prefer);
        for point in self.points.iter_mut().filter(|point| point.reg == Reg::NONE && point.demand > 0) {
            point.reg = prefer(members & !point.busy).unwrap_or(Reg::NONE);
        }
        self.occupy(data.class, occupancy, allocation);
        self.record(problem, allocation);
    }

    fn find_points(&mut self, &Problem { function, liveness, bundles, bundle, .. }: &Problem<'_>) {
        self.mentions.clear();
        self.mentions.extend(
            bundles
                .members(bundle)
                .flat_map(|member| liveness.mentions(member).iter().map(move |&mention| (mention, member as u32))),
        );
        self.mentions.sort_unstable_by_key(|(mention, _)| mention.inst);
        self.points.clear();
        self.entries.clear();
        self.exits.resize(self.exits.len().max(function.blocks.len()), 0);
        let mut mentions = self.mentions.iter().peekable();
        for segment in bundles.segments(bundle, liveness) {
            for number in
                liveness.block_of[segment.start as usize / 2]..=liveness.block_of[(segment.end as usize - 1) / 2]
            {
                let block = &function.blocks[number as usize];
                let add = |points: &mut Vec<Point>, inst: u32, flags: u8| {
                    if points.last().is_none_or(|last| last.inst != inst) {
                        points.push(Point {
                            inst,
                            flags: 0,
                            demand: 0,
                            frequency: block.frequency + SIZE_COST,
                            gain: 0.0,
                            busy: RegSet::EMPTY,
                            onward: None,
                            reg: Reg::NONE,
                        });
                    }
                    let last = points.len() - 1;
                    points[last].flags |= flags;
                    points[last].demand += u8::from(flags & Mention::NEEDS_REGISTER != 0);
                    last as u32
                };
                if segment.start <= 2 * block.insts.start {
                    let phi = mentions
                        .peek()
                        .filter(|(mention, _)| mention.inst == block.insts.start)
                        .map(|(_, member)| *member);
                    self.entries.push((add(&mut self.points, block.insts.start, ENTRY), number, phi));
                }
                while let Some((mention, _)) =
                    mentions.next_if(|(mention, _)| mention.inst < block.insts.end && 2 * mention.inst < segment.end)
                {
                    add(&mut self.points, mention.inst, mention.flags);
                }
                if segment.end >= 2 * block.insts.end {
                    self.exits[number as usize] = add(&mut self.points, block.last(), EXIT);
                }
            }
        }
    }

    fn weigh_points(&mut self, problem: &Problem<'_>, occupancy: &Occupancy) {
        let data = &problem.bundles.list[problem.bundle];
        let view = occupancy.view(data.class, data.bytes, problem.description);
        let unless_closed =
            |busy: RegSet| if (busy & view.closed).is_empty() { busy & view.members } else { view.members };
        self.links.clear();
        self.definitions = 0.0;
        for index in 0..self.points.len() {
            let next = self.points.get(index + 1).copied();
            let point = &mut self.points[index];
            let slots = point.slots();
            let busy = occupancy.busy(slots.start, slots.end);
            point.busy = if point.demand > 0 { busy & view.members } else { unless_closed(busy) };
            let (reads, writes) = (
                point.has(Mention::READ) && !point.has(Mention::PHI),
                point.has(Mention::WRITE) && !point.has(Mention::PHI),
            );
            self.definitions += if writes { point.frequency } else { 0.0 };
            point.gain = point.frequency
                * match (data.recipe, point.demand) {
                    (Some(_), _) if writes => -0.5,
                    (_, 0) if reads || writes => 0.7,
                    _ => f32::from(u8::from(reads) + u8::from(writes)),
                };
            if let Some(next) = next.filter(|next| !next.has(ENTRY) && next.has(Mention::READ | EXIT)) {
                // An instruction is not closed to its own operands.
                let past = if point.demand > 0 { 2 * point.inst + 2 } else { slots.end };
                let busy = occupancy.busy(slots.end, past) & view.members
                    | unless_closed(occupancy.busy(past, next.slots().start));
                point.onward = Some(busy);
                self.links.push(Link { from: index as u32, to: index as u32 + 1, frequency: point.frequency, busy });
            }
        }
    }

    fn find_crossings(&mut self, &Problem { function, bundles, bundle, liveness, .. }: &Problem<'_>) {
        self.crossings.clear();
        for &(point, to, phi) in &self.entries {
            let block = &function.blocks[to as usize];
            let operands = phi.map(|member| {
                &function.phi_operands[function.phis[liveness.phi_of(member as usize)].operands as usize..]
            });
            for (index, edge) in block.predecessors.iter().enumerate() {
                let frequency = edge.frequency + SIZE_COST;
                match operands.map(|operands| operands[index]) {
                    Some(Reg::NONE) => {}
                    Some(operand) if bundles.of(operand) != bundle || function.recipe(operand).is_some() => {
                        self.points[point as usize].gain += frequency;
                        self.definitions += frequency;
                    }
                    _ => {
                        let link =
                            Link { from: self.exits[edge.block as usize], to: point, frequency, busy: RegSet::EMPTY };
                        self.links.push(link);
                        self.crossings.push(Crossing { from: edge.block, to, link, is_phi: phi.is_some() });
                    }
                }
            }
        }
    }

    fn occupy(&self, class: u8, occupancy: &mut Occupancy, allocation: &mut Allocation) {
        self.points
            .iter()
            .filter(|point| point.demand > 0)
            .for_each(|point| occupancy.satisfy(point.inst, class, point.demand));
        let is_continuous =
            |a: &Point, b: &Point| a.carries_to(b) || a.reg == b.reg && a.slots().end == b.slots().start;
        for run in self.points.chunk_by(is_continuous).filter(|run| run[0].reg != Reg::NONE) {
            occupancy.take(
                Segment { start: run[0].slots().start, end: run[run.len() - 1].slots().end },
                run[0].reg,
                class,
            );
            allocation.used |= RegSet::of(run[0].reg);
        }
    }

    /// The points after which the value leaves a register that memory is not yet equal to.
    fn dirty_exits(&self) -> impl Iterator<Item = &Point> {
        let mut is_dirty = false;
        self.points.windows(2).filter_map(move |pair| {
            is_dirty |= pair[0].has(Mention::WRITE | ENTRY);
            let leaves =
                is_dirty && pair[0].reg != Reg::NONE && pair[0].onward.is_some() && !pair[0].carries_to(&pair[1]);
            is_dirty &= pair[0].carries_to(&pair[1]);
            leaves.then_some(&pair[0])
        })
    }

    fn record(&self, problem: &Problem<'_>, allocation: &mut Allocation) {
        let (data, number) = (&problem.bundles.list[problem.bundle], allocation.splits.len() as u32);
        let memory = data.recipe.map_or(Place::Slot(number), Place::Recipe);
        let place = |point: u32| {
            Some(self.points[point as usize].reg).filter(|&reg| reg != Reg::NONE).map_or(memory, Place::Register)
        };
        let action = |to: Place, from: Place| Move { to, from, class: data.class, bytes: data.bytes };
        let leaves_on_edge =
            |crossing: &&Crossing| place(crossing.link.to) == memory && place(crossing.link.from) != memory;
        let leaving_cost = self
            .dirty_exits()
            .map(|point| point.frequency)
            .chain(self.crossings.iter().filter(leaves_on_edge).map(|crossing| crossing.link.frequency))
            .sum::<f32>();
        let is_defined = |point: &&Point| point.has(Mention::WRITE) && point.reg != Reg::NONE;
        let stored_anyway: f32 = self
            .points
            .iter()
            .filter(|point| point.has(Mention::WRITE) && !point.has(Mention::PHI) && point.reg == Reg::NONE)
            .map(|point| point.frequency)
            .sum();
        let stores_at_definitions = data.recipe.is_some() || self.definitions - stored_anyway <= leaving_cost;

        let first_edit = allocation.edits.len();
        let store = |point: &Point| {
            let (before, step) = if point.has(Mention::WRITE | ENTRY) {
                (point.inst + 1, Step::StoreResult)
            } else {
                (point.inst, Step::StoreOperand)
            };
            Edit { before, step, action: action(memory, Place::Register(point.reg)) }
        };
        if !stores_at_definitions {
            allocation.edits.extend(self.dirty_exits().map(store));
        } else if data.recipe.is_none() {
            allocation.edits.extend(self.points.iter().filter(is_defined).filter(|point| !point.has(ENTRY)).map(store));
        }
        let reloaded = self
            .points
            .windows(2)
            .filter(|pair| pair[0].onward.is_some() && pair[1].reg != Reg::NONE && !pair[0].carries_to(&pair[1]));
        allocation.edits.extend(reloaded.map(|pair| Edit {
            before: pair[1].inst,
            step: Step::Load,
            action: action(Place::Register(pair[1].reg), memory),
        }));
        for crossing in self.crossings.iter().filter(|crossing| !crossing.is_phi) {
            let (to, from) = (place(crossing.link.to), place(crossing.link.from));
            if to != from && !(to == memory && stores_at_definitions) {
                allocation.edge_moves.push((crossing.from, crossing.to, action(to, from)));
            }
        }

        let first_stop = allocation.stops.len() as u32;
        allocation
            .stops
            .extend(self.points.iter().filter(|point| point.reg != Reg::NONE).map(|point| (point.inst, point.reg)));
        let stops = first_stop..allocation.stops.len() as u32;
        let needs_memory = data.recipe.is_none()
            && (stores_at_definitions || stops.len() < self.points.len() || allocation.edits.len() > first_edit);
        let hull = (self.points[0].inst, self.points[self.points.len() - 1].inst);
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
