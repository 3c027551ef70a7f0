//! Lowers a switch to jump tables, bit tests and a balanced tree of comparisons.
//!
//! Cases are sorted and merged into ranges. A run of ranges that is dense becomes a table, or bit
//! tests if it has few targets; any other run is halved by weight. Values are compared as unsigned
//! distances from the first case after the largest gap, so that -1, 0, 1 are neighbours.

use super::Builder;
use crate::dag::{Block, Edge, Extension, IntCond, Load, MemOperand, NodeFlags, Opcode, SDValue, ValueType, low_mask};
use crate::error::{Result, bail};
use crate::isa::RelocationModel;

const MIN_TABLE_RANGES: usize = 4;
/// A table may have this many entries for each range that it serves.
const MAX_TABLE_SPARSENESS: u64 = 10;
const MAX_LINEAR_RANGES: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct SwitchCase {
    pub value: u64,
    pub target: Block,
    pub weight: f32,
}

pub(super) struct Switch {
    block: Block,
    chain: SDValue,
    value: SDValue,
    default: Edge,
    cases: Vec<SwitchCase>,
}

#[derive(Clone, Copy)]
struct CaseRange {
    /// Distances from the lowest case.
    low: u64,
    high: u64,
    edge: Edge,
}

/// The switch being lowered.
struct Plan {
    value: SDValue,
    /// The value at distance zero.
    base: u64,
    default: Edge,
    /// No value reaches the default.
    is_exhaustive: bool,
    has_measured_weights: bool,
}

fn total_weight(ranges: &[CaseRange]) -> f32 {
    ranges.iter().map(|range| range.edge.weight).sum()
}

fn distinct_edges(edges: impl Iterator<Item = Edge>) -> Vec<Edge> {
    let mut edges: Vec<Edge> = edges.collect();
    edges.sort_by_key(|edge| edge.target);
    edges
        .chunk_by(|a, b| a.target == b.target)
        .map(|same| Edge { target: same[0].target, weight: same.iter().map(|edge| edge.weight).sum() })
        .collect()
}

impl Builder<'_> {
    /// Ends the block with a switch on an integer of at most 64 bits.
    pub fn switch(
        &mut self,
        value: SDValue,
        default: Edge,
        mut cases: Vec<SwitchCase>,
        has_measured_weights: bool,
    ) -> Result<()> {
        cases.sort_unstable_by_key(|case| case.value);
        if let Some(pair) = cases.windows(2).find(|pair| pair[0].value == pair[1].value) {
            bail!("the switch has two cases for {}", pair[0].value);
        }
        let (block, chain) = (self.dag.current_block(), self.flush());
        self.dag[block].has_measured_weights = has_measured_weights;
        self.state.switches.push(Switch { block, chain, value, default, cases });
        Ok(())
    }

    /// Runs when all blocks are built, since it matters whether the default is unreachable.
    pub(super) fn lower_switch(&mut self, Switch { block, chain, value, default, mut cases }: Switch) {
        self.switch_to(block);
        self.state.root = chain;
        cases.retain(|case| case.target != default.target);
        let mask = low_mask(self.dag.ty(value).bits());
        let gap_before =
            |index: usize| cases[index].value.wrapping_sub(cases[(index + cases.len() - 1) % cases.len()].value) & mask;
        let Some(first) = (0..cases.len()).rev().max_by_key(|&index| gap_before(index)) else {
            return self.jump(default.target);
        };
        // Only a set of cases that wraps round needs a base; others are compared as they are.
        let is_dense_round_zero = first > 0 && gap_before(0) <= 64;
        let base = if is_dense_round_zero { cases[first].value } else { 0 };
        cases.rotate_left(if is_dense_round_zero { first } else { 0 });
        let mut ranges: Vec<CaseRange> = Vec::new();
        for case in &cases {
            let distance = case.value.wrapping_sub(base) & mask;
            match ranges.last_mut() {
                Some(last) if last.edge.target == case.target && last.high + 1 == distance => {
                    (last.high, last.edge.weight) = (distance, last.edge.weight + case.weight)
                }
                _ => ranges.push(CaseRange {
                    low: distance,
                    high: distance,
                    edge: Edge { target: case.target, weight: case.weight },
                }),
            }
        }
        let is_exhaustive =
            self.dag[self.dag.next(self.dag.entry_token(default.target).node())].opcode == Opcode::Unreachable;
        let plan =
            Plan { value, base, default, is_exhaustive, has_measured_weights: self.dag[block].has_measured_weights };
        let mut work = vec![(None, ranges.as_slice(), default.weight)];
        while let Some((block, ranges, default_weight)) = work.pop() {
            block.into_iter().for_each(|block| self.switch_to(block));
            let plan = Plan { default: Edge { weight: default_weight, ..default }, ..plan };
            if let Some((lower, upper)) = self.lower_ranges(&plan, ranges) {
                let (blocks, distance) = ([self.next_test(&plan), self.next_test(&plan)], self.distance(&plan, 0));
                let is_lower = self.dag.icmp_constant(IntCond::Ult, distance, upper[0].low.into());
                self.weighted_branch(
                    is_lower,
                    blocks,
                    [lower, upper].map(|half| total_weight(half) + default_weight / 2.0),
                );
                work.extend([
                    (Some(blocks[1]), upper, default_weight / 2.0),
                    (Some(blocks[0]), lower, default_weight / 2.0),
                ]);
            }
        }
    }

    fn next_test(&mut self, plan: &Plan) -> Block {
        let block = self.continuation();
        self.dag[block].has_measured_weights = plan.has_measured_weights;
        self.dag.case_tests.insert(block);
        block
    }

    /// How far the value lies beyond the distance `low`.
    fn distance(&mut self, plan: &Plan, low: u64) -> SDValue {
        self.dag.binary_constant(Opcode::Add, plan.value, -i128::from(plan.base.wrapping_add(low) as i64))
    }

    /// Lowers `ranges` into the current block, or returns the halves to lower instead.
    fn lower_ranges<'r>(&mut self, plan: &Plan, ranges: &'r [CaseRange]) -> Option<(&'r [CaseRange], &'r [CaseRange])> {
        let span = ranges[ranges.len() - 1].high - ranges[0].low;
        let targets = if span < 64 { distinct_edges(ranges.iter().map(|range| range.edge)) } else { Vec::new() };
        if span < 64 && targets.len() <= 3 && ranges.len() > 2 * targets.len() {
            self.bit_tests(plan, ranges, targets);
        } else if self.may_use_jump_tables
            && ranges.len() >= MIN_TABLE_RANGES
            && span < MAX_TABLE_SPARSENESS * ranges.len() as u64
        {
            self.jump_table(plan, ranges);
        } else if ranges.len() <= MAX_LINEAR_RANGES {
            let mut ranges = ranges.to_vec();
            ranges.sort_by(|a, b| b.edge.weight.total_cmp(&a.edge.weight));
            self.test_in_turn(plan, &ranges.iter().map(|range| range.edge).collect::<Vec<_>>(), |builder, index| {
                builder.is_in_range(plan, ranges[index])
            });
        } else {
            return Some(ranges.split_at(Self::pivot(ranges)));
        }
        None
    }

    /// Where to halve: at an outlier's gap if there is one, so that the rest can be a table; else by
    /// weight. Never near an end of a long run, which keeps the tree shallow.
    fn pivot(ranges: &[CaseRange]) -> usize {
        let count = ranges.len();
        let gap = |index: usize| ranges[index].low - ranges[index - 1].high;
        let widest = (1..count).max_by_key(|&index| gap(index)).unwrap_or(1);
        if gap(widest) > (ranges[count - 1].high - ranges[0].low) / 2 {
            return widest;
        }
        let mut remaining = total_weight(ranges) / 2.0;
        let lighter = ranges.iter().take_while(|range| {
            remaining -= range.edge.weight;
            remaining >= 0.0
        });
        lighter.count().clamp(count / 4, count - count / 4)
    }

    fn is_in_range(&mut self, plan: &Plan, range: CaseRange) -> SDValue {
        if range.low == range.high {
            return self.dag.icmp_constant(IntCond::Eq, plan.value, plan.base.wrapping_add(range.low).into());
        }
        let distance = self.distance(plan, range.low);
        self.dag.icmp_constant(IntCond::Ule, distance, (range.high - range.low).into())
    }

    /// Takes the first of `edges` whose condition holds, or else the default.
    fn test_in_turn(&mut self, plan: &Plan, edges: &[Edge], mut condition: impl FnMut(&mut Self, usize) -> SDValue) {
        for (index, edge) in edges.iter().enumerate() {
            let is_last = index + 1 == edges.len();
            if is_last && plan.is_exhaustive {
                return self.jump(edge.target);
            }
            let (taken, next) =
                (condition(self, index), if is_last { plan.default.target } else { self.next_test(plan) });
            let remaining = plan.default.weight + edges[index + 1..].iter().map(|edge| edge.weight).sum::<f32>();
            self.weighted_branch(taken, [edge.target, next], [edge.weight, remaining]);
            if !is_last {
                self.switch_to(next);
            }
        }
    }

    /// Leaves for the default unless the value lies from `low` to the end of `ranges`. Returns its
    /// distance from `low`, as an `i64`.
    fn bounded_index(&mut self, plan: &Plan, ranges: &[CaseRange], low: u64) -> SDValue {
        let mut distance = self.distance(plan, low);
        if self.dag.ty(distance).bits() < 32 {
            distance = self.dag.resize(Opcode::Zext, distance, ValueType::I64);
        }
        if !plan.is_exhaustive {
            let (inside, is_outside) = (
                self.next_test(plan),
                self.dag.icmp_constant(IntCond::Ugt, distance, (ranges[ranges.len() - 1].high - low).into()),
            );
            self.weighted_branch(
                is_outside,
                [plan.default.target, inside],
                [plan.default.weight / 2.0, total_weight(ranges) + plan.default.weight / 2.0],
            );
            self.switch_to(inside);
        }
        self.dag.resize(Opcode::Zext, distance, ValueType::I64)
    }

    fn bit_tests(&mut self, plan: &Plan, ranges: &[CaseRange], mut targets: Vec<Edge>) {
        let low = if ranges[ranges.len() - 1].high < 64 { 0 } else { ranges[0].low };
        let index = self.bounded_index(plan, ranges, low);
        targets.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        self.test_in_turn(plan, &targets, |builder, turn| {
            let own = ranges.iter().filter(|range| range.edge.target == targets[turn].target);
            let bits =
                own.fold(0, |bits, range| bits | low_mask((range.high - range.low + 1) as u32) << (range.low - low));
            let bits = builder.dag.constant(ValueType::I64, bits.into());
            let shifted = builder.dag.binary(Opcode::Lshr, bits, index);
            let bit = builder.dag.binary_constant(Opcode::And, shifted, 1);
            builder.dag.icmp_constant(IntCond::Ne, bit, 0)
        });
    }

    fn jump_table(&mut self, plan: &Plan, ranges: &[CaseRange]) {
        // A few spare entries are cheaper than a subtraction.
        let low = if ranges[0].low < 4 { 0 } else { ranges[0].low };
        let index = self.bounded_index(plan, ranges, low);
        let hole = if plan.is_exhaustive { ranges[0].edge.target } else { plan.default.target };
        let mut table = Vec::new();
        for range in ranges {
            table.resize((range.low - low) as usize, hole);
            table.resize((range.high - low) as usize + 1, range.edge.target);
        }
        let default =
            table.contains(&plan.default.target).then_some(Edge { weight: plan.default.weight / 2.0, ..plan.default });
        let edges = distinct_edges(ranges.iter().map(|range| range.edge).chain(default));
        let number = self.dag.jump_tables.len() as u32;
        self.dag.jump_tables.push(table);

        // Position-independent entries are 32-bit distances from the table.
        let is_relative = self.subtarget.relocation_model == RelocationModel::Pic;
        let start = self.dag.leaf(Opcode::TableAddress, ValueType::POINTER, number, NodeFlags::NONE);
        let offset = self.dag.binary_constant(Opcode::Shl, index, if is_relative { 2 } else { 3 });
        let load = Load::new(
            self.state.root,
            self.dag.binary(Opcode::Add, start, offset),
            ValueType::I64,
            MemOperand::aligned(4),
        );
        let entry =
            self.dag.load(Load { extension: is_relative.then_some((Extension::Sign, ValueType::I32)), ..load }).value();
        let target = if is_relative { self.dag.binary(Opcode::Add, entry, start) } else { entry };
        self.terminate(Opcode::IndirectJump, Some(target), number, &edges);
    }
}
