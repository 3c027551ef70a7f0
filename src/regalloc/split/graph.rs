//! A bundle's life as a graph.
//!
//! A node is an instruction that mentions the bundle, or a *junction*: the ends of blocks that are joined
//! by edges whose moves could as well be made inside a block. A link is a stretch of a block between two
//! nodes, or one of the remaining edges.

use super::region::{Graph, Link, Mask, Node};
use super::{ENTRY, EXIT, Passage, Point, Problem, SIZE_COST, Splitter};
use crate::isa::{Reg, RegSet};
use crate::machine::MachineFunction;
use crate::regalloc::liveness::Mention;
use crate::regalloc::occupancy::Occupancy;

#[derive(Default)]
pub struct Junctions {
    /// For each block, those of its label and its terminator.
    of_block: Vec<[u32; 2]>,
    /// For each junction: the last bundle that met it, and its node then.
    nodes: Vec<(u32, u32)>,
}

impl Junctions {
    pub fn clear(&mut self) {
        self.of_block.clear();
    }

    fn find(&mut self, function: &MachineFunction) {
        for (number, block) in (0..).zip(&function.blocks) {
            let entry = match block.predecessors.as_slice() {
                [only] => self.of_block[only.block as usize][1],
                _ => 2 * number,
            };
            let exit = match block.successors.as_slice() {
                [only] if function.blocks[only.block as usize].predecessors.len() > 1 => 2 * only.block,
                _ => 2 * number + 1,
            };
            self.of_block.push([entry, exit]);
        }
        self.nodes.clear();
        self.nodes.resize(2 * function.blocks.len(), (u32::MAX, 0));
    }

    /// The node at one end of a block, where `busy` is taken.
    #[inline(always)]
    fn node(&mut self, graph: &mut Graph, bundle: u32, block: u32, end: usize, busy: Mask) -> u32 {
        let (owner, node) = &mut self.nodes[self.of_block[block as usize][end] as usize];
        if *owner != bundle {
            (*owner, *node) = (bundle, graph.nodes.len() as u32);
            graph.nodes.push(Node { gain: 0.0, chosen: None, busy: 0 });
        }
        graph.nodes[*node as usize].busy |= busy;
        *node
    }
}

/// What is taken, as one bundle sees it.
struct Sight<'a> {
    occupancy: &'a Occupancy,
    closed: RegSet,
    first: u32,
}

impl Sight<'_> {
    #[inline(always)]
    fn taken(&self, start: u32, end: u32) -> Mask {
        (self.occupancy.busy(start, end).0 >> self.first) as Mask
    }

    /// For a value that only passes, which is kept out of a closed instruction.
    #[inline(always)]
    fn barred(&self, start: u32, end: u32) -> Mask {
        let busy = self.occupancy.busy(start, end);
        (busy.0 >> self.first) as Mask | Mask::from(!(busy & self.closed).is_empty()).wrapping_neg()
    }
}

impl Splitter {
    pub(super) fn build_graph(&mut self, problem: &Problem<'_>, occupancy: &Occupancy) {
        let &Problem { function, liveness, bundles, bundle, .. } = problem;
        if self.junctions.of_block.is_empty() {
            self.junctions.find(function);
            self.ends.resize(self.ends.len().max(function.blocks.len()), [Reg::NONE; 2]);
        }
        self.mentions.clear();
        for member in bundles.members(bundle) {
            self.mentions.extend(liveness.mentions(member).iter().map(|&mention| (mention, member as u32)));
        }
        self.mentions.sort_unstable_by_key(|(mention, _)| mention.inst);
        self.points.clear();
        self.passages.clear();
        self.entries.clear();
        self.graph.nodes.clear();
        self.graph.links.clear();
        self.definitions = 0.0;
        let view = occupancy.view(bundles.list[bundle].class, bundles.list[bundle].bytes, problem.description);
        let sight = Sight { occupancy, closed: view.closed, first: view.members.0.trailing_zeros() };
        self.find_points(problem, &sight);
        self.weigh_points(problem, &sight);
        self.link_edges(problem);
    }

    fn find_points(
        &mut self,
        &Problem { function, liveness, bundles, bundle, optimize, .. }: &Problem<'_>,
        sight: &Sight<'_>,
    ) {
        let mut mentions = &self.mentions[..];
        for segment in bundles.segments(bundle, liveness) {
            let (mut number, last) =
                (liveness.block_of[segment.start as usize / 2], liveness.block_of[(segment.end as usize - 1) / 2]);
            while number <= last {
                let block = &function.blocks[number as usize];
                let (start, end, frequency) = (2 * block.insts.start, 2 * block.insts.end, block.frequency + SIZE_COST);
                let next = mentions.first().map_or(u32::MAX, |(mention, _)| mention.inst);
                if next >= block.insts.end && !optimize {
                    number = liveness.block_of.get(next as usize).map_or(u32::MAX, |&block| block);
                    continue;
                } else if next >= block.insts.end {
                    let ends = [(0, start), (1, end - 2)];
                    let nodes = ends.map(|(side, slot)| {
                        self.junctions.node(&mut self.graph, bundle as u32, number, side, sight.barred(slot, slot + 2))
                    });
                    let busy = sight.barred(start + 2, end - 2);
                    self.graph.links.push(Link { from: nodes[0], to: nodes[1], frequency, is_stretch: true, busy });
                    self.passages.push(Passage { block: number, nodes, busy });
                    self.entries.push((number, None));
                    number += 1;
                    continue;
                }
                let mut add = |inst: u32, flags: u8| {
                    if self.points.last().is_none_or(|last| last.inst != inst) {
                        self.points.push(Point::new(inst, 0, frequency));
                    }
                    let last = self.points.len() - 1;
                    self.points[last].flags |= flags;
                    self.points[last].demand += u8::from(flags & Mention::NEEDS_REGISTER != 0);
                };
                if segment.start <= start {
                    add(block.insts.start, ENTRY);
                    self.entries.push((number, (next == block.insts.start).then(|| mentions[0].1)));
                }
                while let Some((mention, _)) =
                    mentions.first().filter(|(mention, _)| 2 * mention.inst < end.min(segment.end))
                {
                    add(mention.inst, mention.flags);
                    mentions = &mentions[1..];
                }
                if segment.end >= end {
                    add(block.last(), EXIT);
                }
                number += 1;
            }
        }
    }

    fn weigh_points(&mut self, problem: &Problem<'_>, sight: &Sight<'_>) {
        let (graph, is_remade) = (&mut self.graph, problem.bundles.list[problem.bundle].recipe.is_some());
        let mut previous: Option<&mut Point> = None;
        for point in &mut self.points {
            let slots = point.slots();
            let busy = if point.demand > 0 {
                sight.taken(slots.start, slots.end)
            } else {
                sight.barred(slots.start, slots.end)
            };
            point.node = if point.has(ENTRY | EXIT) && problem.optimize {
                let block = problem.liveness.block_of[point.inst as usize];
                self.junctions.node(graph, problem.bundle as u32, block, point.has(EXIT).into(), busy)
            } else {
                graph.nodes.push(Node {
                    gain: 0.0,
                    chosen: None,
                    busy: if point.has(ENTRY | EXIT) { Mask::MAX } else { busy },
                });
                graph.nodes.len() as u32 - 1
            };
            let [reads, writes] =
                [Mention::READ, Mention::WRITE].map(|flag| point.has(flag) && !point.has(Mention::PHI));
            self.definitions += if writes { point.frequency } else { 0.0 };
            graph.nodes[point.node as usize].gain += point.frequency
                * match point.demand {
                    _ if is_remade && writes => -0.5,
                    0 if reads || writes => 0.7,
                    _ => f32::from(u8::from(reads) + u8::from(writes)),
                };
            if let Some(from) = previous.filter(|_| !point.has(ENTRY) && point.has(Mention::READ | EXIT)) {
                // An instruction is not closed to its own operands.
                let past = if from.demand > 0 { 2 * from.inst + 2 } else { from.slots().end };
                (from.flows_on, from.onward) =
                    (true, sight.taken(from.slots().end, past) | sight.barred(past, slots.start));
                graph.links.push(Link {
                    from: from.node,
                    to: point.node,
                    frequency: from.frequency,
                    is_stretch: true,
                    busy: from.onward,
                });
            }
            previous = Some(point);
        }
    }

    fn link_edges(&mut self, problem: &Problem<'_>) {
        let Junctions { of_block, nodes } = &self.junctions;
        for &(to, phi) in self.entries.iter().filter(|_| problem.optimize) {
            let junction = of_block[to as usize][0];
            if junction != 2 * to && phi.is_none() {
                continue;
            }
            let node = nodes[junction as usize].1;
            problem.each_edge_into(to, phi, |from, frequency, flows| {
                let source = of_block[from as usize][1];
                if !flows {
                    self.graph.nodes[node as usize].gain += frequency;
                    self.definitions += frequency;
                } else if source != junction {
                    self.graph.links.push(Link {
                        from: nodes[source as usize].1,
                        to: node,
                        frequency,
                        is_stretch: false,
                        busy: 0,
                    });
                }
            });
        }
    }
}

impl Problem<'_> {
    /// Visits each edge that brings a value to a block's label, where `phi` may define a member: with its
    /// source, its frequency, and whether the value is in the bundle already.
    #[inline(always)]
    pub(super) fn each_edge_into(&self, block: u32, phi: Option<u32>, mut visit: impl FnMut(u32, f32, bool)) {
        let function = self.function;
        let operands = phi.map(|member| {
            &function.phi_operands[function.phis[self.liveness.phi_of(member as usize)].operands as usize..]
        });
        for (index, edge) in function.blocks[block as usize].predecessors.iter().enumerate() {
            let flows = match operands.map(|operands| operands[index]) {
                Some(Reg::NONE) => continue,
                operand => operand.is_none_or(|operand| {
                    self.bundles.of(operand) == self.bundle && function.recipe(operand).is_none()
                }),
            };
            visit(edge.block, edge.frequency + SIZE_COST, flows);
        }
    }
}
