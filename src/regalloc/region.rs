//! Chooses where in its graph a split bundle is in a register.
//!
//! Each round takes the register that looks best, and approximates a minimum cut between "in it" and
//! "in memory". Points start with a bias: what a register saves there, less the loads and stores that
//! links which cannot carry it force. Links are then taken from the most frequent down, and each
//! joins its two sides unless they pull opposite ways by more than cutting it costs.

use super::split::Point;
use crate::isa::{Reg, RegSet};

const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
pub struct Link {
    pub from: u32,
    pub to: u32,
    pub frequency: f32,
    pub busy: RegSet,
}

#[derive(Default)]
pub struct RegionFinder {
    /// For each point: its parent in the union-find forest, and, at a root, the bias of its set.
    sets: Vec<(u32, f32)>,
    open_links: Vec<(u32, u32, u32)>,
}

impl RegionFinder {
    /// `store_cost` is what storing at every definition costs, and so the most that any store can.
    pub fn assign(
        &mut self,
        points: &mut [Point],
        links: &[Link],
        members: RegSet,
        store_cost: f32,
        prefer: impl Fn(RegSet) -> Option<Reg>,
    ) {
        let mut untried = members;
        for _ in 0..ROUNDS {
            let Some(reg) = best_registers(points, links, untried).and_then(&prefer) else { return };
            untried = untried & !RegSet::of(reg);
            if !self.cut(points, links, reg, store_cost) {
                return;
            }
        }
    }

    #[inline]
    fn find(&mut self, mut point: u32) -> usize {
        while self.sets[point as usize].0 != point {
            let above = self.sets[self.sets[point as usize].0 as usize].0;
            self.sets[point as usize].0 = above;
            point = above;
        }
        point as usize
    }

    /// Puts in `reg` the points that gain by it, and returns whether there are any.
    fn cut(&mut self, points: &mut [Point], links: &[Link], reg: Reg, store_cost: f32) -> bool {
        let is_open = |point: &Point| point.reg == Reg::NONE && !point.busy.contains(reg);
        self.sets.clear();
        self.sets.extend((0..).zip(points.iter()).map(|(index, point)| (index, point.gain)));
        self.open_links.clear();
        for link in links {
            let (from, to) = (&points[link.from as usize], &points[link.to as usize]);
            if is_open(from) && is_open(to) && !link.busy.contains(reg) {
                self.open_links.push((link.frequency.to_bits(), link.from, link.to));
            } else if from.reg == Reg::NONE && to.reg == Reg::NONE {
                self.sets[link.from as usize].1 -= 0.5 * link.frequency.min(store_cost);
                self.sets[link.to as usize].1 -= link.frequency;
            } else if link.to == link.from + 1 {
                self.sets[link.to as usize].1 -= link.frequency;
            }
        }
        self.open_links.sort_unstable_by(|a, b| b.cmp(a));
        for index in 0..self.open_links.len() {
            let (frequency, from, to) = self.open_links[index];
            let (frequency, from, to) = (f32::from_bits(frequency), self.find(from), self.find(to));
            let (before, after) = (self.sets[from].1, self.sets[to].1);
            let cost = if before > 0.0 { 0.5 * frequency.min(store_cost) } else { frequency };
            if from == to {
            } else if (before > 0.0) == (after > 0.0) || before.abs().min(after.abs()) <= cost {
                self.sets[to].0 = from as u32;
                self.sets[from].1 += after;
            } else {
                self.sets[from].1 -= cost.copysign(before);
                self.sets[to].1 -= cost.copysign(after);
            }
        }
        let mut found = false;
        for (index, point) in (0..).zip(points) {
            if is_open(point) && {
                let root = self.find(index);
                self.sets[root].1 > 0.0
            } {
                (point.reg, found) = (reg, true);
            }
        }
        found
    }
}

/// The registers that are free where the remaining points gain most, and least in the way between them.
fn best_registers(points: &[Point], links: &[Link], candidates: RegSet) -> Option<RegSet> {
    let mut losses = [0.0f32; u128::BITS as usize];
    let (mut total, mut greatest, mut usable) = (0.0, 0.0f32, RegSet::EMPTY);
    for point in points.iter().filter(|point| point.reg == Reg::NONE && point.gain > 0.0) {
        (total, greatest) = (total + point.gain, greatest.max(point.gain));
        usable |= candidates & !point.busy;
        (point.busy & candidates).iter().for_each(|reg| losses[reg.number()] += point.gain);
    }
    if total == 0.0 {
        return None;
    }
    // Neighbouring links are mostly blocked alike, so they are charged together.
    let mut pending = (RegSet::EMPTY, 0.0);
    let mut charge = |(busy, loss): (RegSet, f32)| busy.iter().for_each(|reg| losses[reg.number()] += loss);
    for link in links.iter().filter(|link| !link.busy.is_empty() && points[link.from as usize].reg == Reg::NONE) {
        if link.busy & usable != pending.0 {
            charge(std::mem::replace(&mut pending, (link.busy & usable, 0.0)));
        }
        pending.1 += 0.5 * link.frequency.min(greatest);
    }
    charge(pending);
    let least = usable.iter().map(|reg| losses[reg.number()]).min_by(f32::total_cmp)?;
    Some(
        usable.iter().filter(|reg| losses[reg.number()] <= least).fold(RegSet::EMPTY, |set, reg| set | RegSet::of(reg)),
    )
}
