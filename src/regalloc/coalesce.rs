//! Bundles: sets of virtual registers that are never live at once, and that gain from sharing a place.
//!
//! Phis and tied operands propose merges, and the most often executed are tried first. Two bundles
//! that cannot merge remember each other as partners, and still prefer the same register.

use smallvec::SmallVec;

use super::liveness::{Liveness, Mention, Segment};
use crate::isa::{Description, InstInfo, Reg};
use crate::machine::{Inst, MachineFunction};

const NONE: u32 = u32::MAX;
/// Merging costs as much as the segments of both bundles, and past this it is not tried.
const MAX_SEGMENTS: usize = 4096;

/// A bundle is known by the index of one of its registers, its leader.
#[derive(Clone)]
pub struct Bundle {
    leader: u32,
    /// The members form a ring.
    next_member: u32,
    /// Empty until the first merge; till then its segments are its register's.
    merged: SmallVec<[Segment; 2]>,
    pub class: u8,
    pub bytes: u8,
    pub recipe: Option<u32>,
    /// The summed frequency of its mentions.
    pub weight: f32,
    /// The physical register that it is most often copied to or from, and how often.
    pub hint: (Reg, f32),
    /// Registers whose bundles it could not merge with.
    pub partners: [u32; 2],
    pub is_local: bool,
}

#[derive(Default)]
pub struct Bundles {
    pub list: Vec<Bundle>,
    /// Frequency as bits, and two registers.
    proposals: Vec<(u32, u32, u32)>,
    scratch: Vec<Segment>,
}

impl Bundles {
    /// The bundle of a register. It is one step once coalescing has ended.
    #[inline]
    pub fn of(&self, reg: Reg) -> usize {
        self.list[reg.index()].leader as usize
    }

    pub fn is_leader(&self, index: usize) -> bool {
        self.list[index].leader as usize == index
    }

    #[inline]
    pub fn members(&self, bundle: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(bundle), move |&member| {
            Some(self.list[member].next_member as usize).filter(|&next| next != bundle)
        })
    }

    #[inline]
    pub fn segments<'a>(&'a self, bundle: usize, liveness: &'a Liveness) -> &'a [Segment] {
        let merged = &self.list[bundle].merged;
        if merged.is_empty() { liveness.segments(bundle) } else { merged }
    }

    pub fn partners(&self, bundle: usize) -> impl Iterator<Item = usize> + '_ {
        self.list[bundle]
            .partners
            .into_iter()
            .filter(|&partner| partner != NONE)
            .map(|partner| self.list[partner as usize].leader as usize)
    }

    fn find(&mut self, mut index: u32) -> usize {
        while self.list[index as usize].leader != index {
            let above = self.list[self.list[index as usize].leader as usize].leader;
            self.list[index as usize].leader = above;
            index = above;
        }
        index as usize
    }

    pub fn coalesce(&mut self, function: &MachineFunction, description: &Description, liveness: &Liveness) {
        let frequency =
            |mention: &Mention| function.blocks[liveness.block_of[mention.inst as usize] as usize].frequency;
        self.list.clear();
        self.list.extend((0..).zip(&function.virtual_regs).map(|(index, reg)| Bundle {
            leader: index,
            next_member: index,
            merged: SmallVec::new(),
            class: reg.class,
            bytes: reg.bytes,
            recipe: reg.recipe,
            weight: liveness.mentions(index as usize).iter().map(frequency).sum(),
            hint: (Reg::NONE, 0.0),
            partners: [NONE; 2],
            is_local: liveness.is_local(index as usize),
        }));
        self.propose(function, description);
        // After a longjmp a value is read from where it was at the setjmp, so nothing may overwrite it.
        if !function.frame.returns_twice {
            self.proposals.sort_by_key(|&(frequency, ..)| !frequency);
            for index in 0..self.proposals.len() {
                let (_, a, b) = self.proposals[index];
                self.try_merge(a, b, liveness);
            }
        }
        for index in 0..self.list.len() {
            self.list[index].leader = self.find(index as u32) as u32;
        }
    }

    /// Among those that are equally frequent, tied operands come first, and then phis from the last up.
    fn propose(&mut self, function: &MachineFunction, description: &Description) {
        self.proposals.clear();
        for block in &function.blocks {
            for inst in &function.insts[block.range()] {
                let [result, source, ..] = inst.regs;
                if inst.opcode == Inst::COPY {
                    let (physical, other) = if result.is_physical() { (result, source) } else { (source, result) };
                    let hint = &mut self.list[other.index()].hint;
                    *hint = better_hint(*hint, (physical, block.frequency));
                } else if description.instructions[usize::from(inst.opcode)].is(InstInfo::TIED) {
                    self.proposals.push((block.frequency.to_bits(), result.index() as u32, source.index() as u32));
                }
            }
        }
        for block in function.blocks.iter().rev() {
            for phi in function.phis_of(block).iter().rev() {
                let incoming = function
                    .incoming(block, phi)
                    .filter(|(_, operand)| operand.is_virtual() && function.recipe(*operand).is_none());
                self.proposals.extend(incoming.map(|(edge, operand)| {
                    (edge.frequency.to_bits(), phi.result.index() as u32, operand.index() as u32)
                }));
            }
        }
    }

    fn try_merge(&mut self, first: u32, second: u32, liveness: &Liveness) {
        let (a, b) = (self.find(first), self.find(second));
        if a == b {
            return;
        }
        // A constant that is live for long is better made again than kept.
        let is_kept_apart = [a, b].iter().any(|&each| self.list[each].recipe.is_some() && !self.list[each].is_local);
        let mut scratch = std::mem::take(&mut self.scratch);
        if !is_kept_apart && union(self.segments(a, liveness), self.segments(b, liveness), &mut scratch) {
            let other = std::mem::take(&mut self.list[b].merged);
            let absorbed = self.list[b].clone();
            (self.list[b].leader, self.list[b].next_member) = (a as u32, self.list[a].next_member);
            let kept = &mut self.list[a];
            if other.capacity() > kept.merged.capacity() {
                kept.merged = other;
            }
            kept.merged.clear();
            kept.merged.extend_from_slice(&scratch);
            (kept.next_member, kept.recipe, kept.bytes) = (absorbed.next_member, None, kept.bytes.max(absorbed.bytes));
            (kept.weight, kept.hint) = (kept.weight + absorbed.weight, better_hint(kept.hint, absorbed.hint));
            kept.is_local &= absorbed.is_local;
            absorbed.partners.into_iter().for_each(|partner| kept.add_partner(partner));
        } else {
            self.list[a].add_partner(second);
            self.list[b].add_partner(first);
        }
        self.scratch = scratch;
    }
}

impl Bundle {
    fn add_partner(&mut self, partner: u32) {
        if let Some(vacant) = self.partners.iter_mut().find(|each| **each == NONE) {
            *vacant = partner;
        }
    }
}

fn better_hint(a: (Reg, f32), b: (Reg, f32)) -> (Reg, f32) {
    match a.0 == b.0 {
        true => (a.0, a.1 + b.1),
        false if b.1 > a.1 => b,
        false => a,
    }
}

/// Writes the union of two sorted lists to `out`, unless they overlap or are too long.
fn union<'a>(mut a: &'a [Segment], mut b: &'a [Segment], out: &mut Vec<Segment>) -> bool {
    out.clear();
    if a.len() + b.len() > MAX_SEGMENTS {
        return false;
    }
    while !a.is_empty() || !b.is_empty() {
        if b.first().is_some_and(|other| a.first().is_none_or(|own| other.start < own.start)) {
            std::mem::swap(&mut a, &mut b);
        }
        // All of these come before the other list's next.
        let count = b.first().map_or(a.len(), |other| a.partition_point(|own| own.start <= other.start));
        let (mut run, rest) = a.split_at(count);
        match out.last_mut() {
            Some(last) if last.end > run[0].start => return false,
            Some(last) if last.end == run[0].start => (last.end, run) = (run[0].end, &run[1..]),
            _ => {}
        }
        out.extend_from_slice(run);
        a = rest;
    }
    true
}
