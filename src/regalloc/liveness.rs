//! Where each virtual register is mentioned, and where it is live.
//!
//! Code is in SSA form, so a register is live on the paths that lead back from its uses to its one
//! definition. Walking them costs time in proportion to the answer. A phi reads its operand at the
//! very end of the predecessor, and writes its result at the block's label.

use std::ops::Range;

use crate::isa::{Description, InstInfo, Reg};
use crate::machine::{Inst, MachineFunction};

/// Half-open, in slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
}

/// One operand of an instruction or a phi.
#[derive(Clone, Copy, Default)]
pub struct Mention {
    pub inst: u32,
    pub flags: u8,
}

impl Mention {
    pub const READ: u8 = 1;
    pub const WRITE: u8 = 1 << 1;
    /// It must be in a register. Otherwise the instruction can do with a spill slot.
    pub const NEEDS_REGISTER: u8 = 1 << 2;
    /// It is read after a tied or early result has been written, and so cannot share its register.
    pub const LATE: u8 = 1 << 3;
    /// It belongs to a phi.
    pub const PHI: u8 = 1 << 4;

    /// The end of the last slot that it takes.
    #[inline]
    fn end(self) -> u32 {
        2 * self.inst + if self.flags & (Self::WRITE | Self::LATE | Self::PHI) != 0 { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, Default)]
struct Summary {
    /// Its mentions are `mentions[first..first + count]`, and the first defines it.
    first: u32,
    count: u32,
    /// The phi that it is last seen to be an operand of.
    feeds: u32,
    home: u32,
    /// The last instruction that reads it.
    last_read: u32,
    /// The phi that defines it, if one does.
    phi: u32,
    is_global: bool,
}

/// What the search for one register's segments needs of a block, packed.
#[derive(Clone, Copy)]
struct Reach {
    /// The last register found live in it, and how far.
    owner: u32,
    until: u32,
    slots: Segment,
    predecessors: (u32, u32),
}

#[derive(Default)]
pub struct Liveness {
    pub block_of: Vec<u32>,
    summaries: Vec<Summary>,
    unsorted: Vec<(u32, Mention)>,
    mentions: Vec<Mention>,
    segments: Vec<Segment>,
    segment_starts: Vec<u32>,
    reach: Vec<Reach>,
    predecessors: Vec<u32>,
    live_blocks: Vec<u32>,
}

impl Liveness {
    #[inline]
    pub fn mentions(&self, index: usize) -> &[Mention] {
        let summary = &self.summaries[index];
        &self.mentions[summary.first as usize..][..summary.count as usize]
    }

    #[inline]
    pub fn segments(&self, index: usize) -> &[Segment] {
        &self.segments[self.segment_range(index)]
    }

    #[inline]
    fn segment_range(&self, index: usize) -> Range<usize> {
        self.segment_starts[index] as usize..self.segment_starts[index + 1] as usize
    }

    pub fn phi_of(&self, index: usize) -> usize {
        self.summaries[index].phi as usize
    }

    pub fn is_local(&self, index: usize) -> bool {
        !self.summaries[index].is_global
    }

    pub fn compute(&mut self, function: &mut MachineFunction, description: &Description) {
        self.count_mentions(function);
        self.list_mentions(function, description);
        self.segments.clear();
        self.segment_starts.clear();
        self.reach.clear();
        self.predecessors.clear();
        for block in &function.blocks {
            let (first, slots) =
                (self.predecessors.len() as u32, Segment { start: 2 * block.insts.start, end: 2 * block.insts.end });
            self.predecessors.extend(block.predecessors.iter().map(|edge| edge.block));
            self.reach.push(Reach {
                owner: u32::MAX,
                until: 0,
                slots,
                predecessors: (first, self.predecessors.len() as u32),
            });
        }
        self.live_blocks.resize(function.blocks.len() + 1, 0);
        for index in 0..self.summaries.len() {
            self.segment_starts.push(self.segments.len() as u32);
            self.find_segments(index);
        }
        self.segment_starts.push(self.segments.len() as u32);
    }

    /// A first look at each register, good enough to choose operand orders by.
    fn count_mentions(&mut self, function: &MachineFunction) {
        self.summaries.clear();
        self.summaries.resize(function.virtual_regs.len(), Summary::default());
        self.block_of.clear();
        for (number, block) in (0..).zip(&function.blocks) {
            self.block_of.resize(block.insts.end as usize, number);
            for (index, phi) in block.phis.clone().zip(function.phis_of(block)) {
                let summary = &mut self.summaries[phi.result.index()];
                (summary.home, summary.phi) = (number, index);
                for (_, operand) in function
                    .incoming(block, phi)
                    .filter(|(_, operand)| operand.is_virtual() && function.recipe(*operand).is_none())
                {
                    let summary = &mut self.summaries[operand.index()];
                    (summary.feeds, summary.is_global) = (phi.result.0, true);
                }
            }
            for (index, inst) in block.insts.clone().zip(&function.insts[block.range()]) {
                for reg in inst.regs[1..].iter().filter(|reg| reg.is_virtual()) {
                    let summary = &mut self.summaries[reg.index()];
                    summary.last_read = index;
                    summary.is_global |= summary.home != number;
                }
                if inst.regs[0].is_virtual() {
                    self.summaries[inst.regs[0].index()].home = number;
                }
            }
        }
    }

    /// Puts first the operand whose register the result is more likely to be able to take over.
    #[inline]
    fn commute(&self, inst: &mut Inst, index: u32) {
        let [result, a, b, ..] = inst.regs;
        let merit = |reg: Reg| {
            let summary = &self.summaries[reg.index()];
            4 * u8::from(self.summaries[result.index()].feeds == reg.0)
                + 2 * u8::from(summary.last_read == index && !summary.is_global)
                + u8::from(summary.last_read == index)
        };
        if b.is_virtual() && merit(b) > merit(a) {
            inst.regs.swap(1, 2);
        }
    }

    fn list_mentions(&mut self, function: &mut MachineFunction, description: &Description) {
        self.unsorted.clear();
        for block in &function.blocks {
            for phi in function.phis_of(block) {
                self.unsorted
                    .push((phi.result.0, Mention { inst: block.insts.start, flags: Mention::WRITE | Mention::PHI }));
            }
            for index in block.insts.clone() {
                let inst = &mut function.insts[index as usize];
                let info = &description.instructions[usize::from(inst.opcode)];
                let is_tied = info.is(InstInfo::TIED);
                if is_tied && info.is(InstInfo::COMMUTATIVE) {
                    self.commute(inst, index);
                }
                for (slot, &reg) in inst.regs.iter().enumerate().filter(|(_, reg)| reg.is_virtual()) {
                    let data = &function.virtual_regs[reg.index()];
                    let can_do_without = match slot {
                        _ if inst.opcode == Inst::COPY => true,
                        0 => data.recipe.is_some() && self.summaries[reg.index()].is_global,
                        1 if is_tied => true,
                        _ => {
                            info.foldable_slot == Some(slot as u8)
                                && data.recipe.is_none()
                                && data.bytes >= description.instructions[usize::from(inst.opcode) + 1].memory_bytes
                        }
                    };
                    let is_late =
                        slot > usize::from(is_tied) && (info.is(InstInfo::EARLY) || is_tied && reg != inst.regs[1]);
                    let is_repeated = slot > 1 && is_tied && !is_late;
                    let flags = if slot == 0 { Mention::WRITE } else { Mention::READ }
                        | if is_late { Mention::LATE } else { 0 };
                    self.unsorted.push((
                        reg.0,
                        Mention {
                            inst: index,
                            flags: flags | if can_do_without && !is_repeated { 0 } else { Mention::NEEDS_REGISTER },
                        },
                    ));
                }
            }
        }
        for block in &function.blocks {
            for (edge, operand) in function.phis_of(block).iter().flat_map(|phi| function.incoming(block, phi)) {
                if operand.is_virtual() && function.recipe(operand).is_none() {
                    self.unsorted.push((
                        operand.0,
                        Mention {
                            inst: function.blocks[edge.block as usize].last(),
                            flags: Mention::READ | Mention::PHI,
                        },
                    ));
                }
            }
        }
        self.sort_mentions();
    }

    fn sort_mentions(&mut self) {
        self.unsorted.iter().for_each(|&(reg, _)| self.summaries[Reg(reg).index()].count += 1);
        let mut next = 0;
        for summary in &mut self.summaries {
            summary.first = next;
            next += std::mem::take(&mut summary.count);
        }
        self.mentions.clear();
        self.mentions.resize(next as usize, Mention::default());
        for &(reg, mention) in &self.unsorted {
            let summary = &mut self.summaries[Reg(reg).index()];
            self.mentions[(summary.first + summary.count) as usize] = mention;
            summary.count += 1;
        }
    }

    #[inline]
    fn find_segments(&mut self, index: usize) {
        let summary = self.summaries[index];
        let mentions = &self.mentions[summary.first as usize..][..summary.count as usize];
        let Some(definition) = mentions.first() else { return };
        let start = 2 * definition.inst + u32::from(definition.flags & Mention::PHI == 0);
        if !summary.is_global {
            return self
                .segments
                .push(Segment { start, end: mentions.iter().map(|mention| mention.end()).max().unwrap_or(start) });
        }
        let (reach, live_blocks, owner) = (&mut self.reach[..], &mut self.live_blocks[..], index as u32);
        let (mut count, mut last) = (0, summary.home);
        for mention in mentions {
            let number = self.block_of[mention.inst as usize];
            let block = &mut reach[number as usize];
            let is_new = std::mem::replace(&mut block.owner, owner) != owner;
            block.until = mention.end().max(if is_new { 0 } else { block.until });
            (live_blocks[count], count, last) = (number, count + usize::from(is_new), last.max(number));
        }
        // The first is the block of the definition, above which the register is not live.
        let mut next = 1;
        while next < count {
            let (first, end) = reach[live_blocks[next] as usize].predecessors;
            next += 1;
            for &number in &self.predecessors[first as usize..end as usize] {
                let block = &mut reach[number as usize];
                (live_blocks[count], count, last) =
                    (number, count + usize::from(block.owner != owner), last.max(number));
                (block.owner, block.until) = (owner, block.slots.end);
            }
        }
        let mut current = Segment { start, end: reach[summary.home as usize].until };
        let add = |block: &Reach| {
            if block.slots.start != current.end {
                self.segments.push(current);
                current.start = block.slots.start;
            }
            current.end = block.until;
        };
        // Scanning a range that is mostly live is quicker than sorting it.
        if (last - summary.home) as usize > 8 * count {
            live_blocks[..count].sort_unstable();
            live_blocks[1..count].iter().map(|&block| &reach[block as usize]).for_each(add);
        } else {
            reach[summary.home as usize + 1..last as usize + 1]
                .iter()
                .filter(|block| block.owner == owner)
                .for_each(add);
        }
        self.segments.push(current);
    }
}
