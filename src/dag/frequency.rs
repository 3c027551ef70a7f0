//! Loops, edge probabilities and block frequencies.
//!
//! Edges without measured weights are made unlikely if they leave a loop or lead only to cold code.
//! Then, from the innermost loop outwards, one unit of flow is sent round each loop to learn how
//! much returns to its header, and so how often it repeats (Wu and Larus). Irreducible cycles count
//! as running once.

use std::ops::Range;

use super::{Block, Opcode, SelectionDAG};

const LOOP_EXIT_ODDS: f32 = 1.0 / 31.0;
const COLD_ODDS: f32 = 1.0 / 2000.0;
const MAX_REPEATS: f32 = 1024.0;
/// Loops stop being looked for when their bodies add up to this many times the function.
const MAX_MEAN_DEPTH: usize = 32;
const FREQUENCY_RANGE: (f32, f32) = (1e-9, 1e15);

impl SelectionDAG {
    /// `headers` has the target of each edge that leads back to a dominator.
    pub(super) fn estimate_frequencies(&mut self, mut headers: Vec<Block>) {
        headers.sort_unstable_by_key(|&header| std::cmp::Reverse(self[header].position));
        headers.dedup();
        let (loops, bodies) = self.find_loops(&headers);
        self.assign_probabilities();
        let mut repeats = vec![1.0; self.block_order.len()];
        for body in loops {
            let returning = self.spread_flow(&bodies[body.clone()], &repeats);
            repeats[self[bodies[body.start]].position as usize] = 1.0 / (1.0 - returning).max(1.0 / MAX_REPEATS);
        }
        let all = std::mem::take(&mut self.block_order);
        self.spread_flow(&all, &repeats);
        self.block_order = all;
    }

    /// Each loop, inner before outer, as a range of the second list: its blocks in reverse postorder.
    fn find_loops(&mut self, headers: &[Block]) -> (Vec<Range<usize>>, Vec<Block>) {
        let (mut loops, mut bodies) = (Vec::new(), Vec::new());
        let mut last_found_by = Vec::new();
        for &header in headers {
            if bodies.len() > MAX_MEAN_DEPTH * self.block_order.len() {
                break;
            }
            let position = self[header].position as usize;
            last_found_by.resize(self.block_order.len(), usize::MAX);
            last_found_by[position] = position;
            let start = bodies.len();
            bodies.push(header);
            let mut next = start;
            while let Some(&block) = bodies.get(next) {
                next += 1;
                self[block].loop_depth += 1;
                self[block].loop_header.get_or_insert(header);
                for &other in &self[block].predecessors {
                    if self.dominates(header, other)
                        && std::mem::replace(&mut last_found_by[self[other].position as usize], position) != position
                    {
                        bodies.push(other);
                    }
                }
            }
            bodies[start..].sort_unstable_by_key(|&block| self[block].position);
            loops.push(start..bodies.len());
        }
        (loops, bodies)
    }

    fn assign_probabilities(&mut self) {
        for position in (0..self.block_order.len()).rev() {
            let block = self.block_order[position];
            let mut edges = std::mem::take(&mut self[block].successors);
            let leads_nowhere = self[self.last_node(block)].opcode == Opcode::Unreachable;
            self[block].is_cold |=
                leads_nowhere || !edges.is_empty() && edges.iter().all(|edge| self[edge.target].is_cold);
            for edge in edges.iter_mut().filter(|_| !self[block].has_measured_weights) {
                let target = &self[edge.target];
                let entered = u32::from(target.loop_header == Some(edge.target) && target.position > position as u32);
                if target.is_cold {
                    edge.weight *= COLD_ODDS;
                } else if target.loop_depth - entered < self[block].loop_depth {
                    edge.weight *= LOOP_EXIT_ODDS;
                }
            }
            let total: f32 = edges.iter().map(|edge| edge.weight).sum();
            edges.iter_mut().for_each(|edge| edge.weight /= total);
            self[block].successors = edges;
        }
    }

    /// Sets the frequencies of `body` for one entry to its first block, and returns the flow back to it.
    fn spread_flow(&mut self, body: &[Block], repeats: &[f32]) -> f32 {
        body.iter().for_each(|&block| self[block].frequency = 0.0);
        self[body[0]].frequency = 1.0;
        let mut returning = 0.0;
        for &block in body {
            let position = self[block].position;
            let frequency =
                (self[block].frequency * repeats[position as usize]).clamp(FREQUENCY_RANGE.0, FREQUENCY_RANGE.1);
            self[block].frequency = frequency;
            for index in 0..self[block].successors.len() {
                let edge = self[block].successors[index];
                if edge.target == body[0] {
                    returning += frequency * edge.weight;
                } else if self[edge.target].position > position {
                    self[edge.target].frequency += frequency * edge.weight;
                }
            }
        }
        returning
    }
}
