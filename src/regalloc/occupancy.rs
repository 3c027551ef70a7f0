//! Which registers are taken in each slot.
//!
//! A slot's registers are one word, and each level above holds the union of sixteen words below, so a
//! query over any range looks at few. Bits that no class uses mark slots as *closed* to a class: the
//! instruction there has no more free registers than operands that still need one.

use super::liveness::{Liveness, Mention, Segment};
use crate::isa::{Description, InstInfo, Reg, RegSet};
use crate::machine::{Inst, MachineFunction};

const FAN_OUT: usize = 16;
const LEVELS: usize = 4;
pub const MAX_CLASSES: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct ClassView {
    /// The registers that may be allocated in this function.
    pub members: RegSet,
    pub closed: RegSet,
}

#[derive(Default)]
pub struct Occupancy {
    levels: [Vec<u128>; LEVELS],
    /// For each instruction and class, the operands that need a register and have none yet.
    demand: Vec<[u8; MAX_CLASSES]>,
    pub classes: [ClassView; MAX_CLASSES],
    /// The bit that marks a call.
    call: RegSet,
}

impl Occupancy {
    /// Starts with what the instructions themselves put in physical registers.
    pub fn reset(&mut self, function: &MachineFunction, description: &Description, liveness: &Liveness) {
        let reserved = if function.uses_frame_pointer() {
            RegSet::of(description.convention.frame_pointer)
        } else {
            RegSet::EMPTY
        };
        let all = description.classes.iter().fold(RegSet::EMPTY, |all, class| all | class.members);
        for ((view, class), spare) in self.classes.iter_mut().zip(description.classes).zip((!all).iter()) {
            *view = ClassView { members: class.members & !reserved, closed: RegSet::of(spare) };
        }
        self.call = (!all).iter().nth(description.classes.len()).map_or(RegSet::EMPTY, RegSet::of);
        let slots = &mut self.levels[0];
        slots.clear();
        slots.resize(2 * function.insts.len(), 0);
        // A physical register is live at a label only if the caller or an `invoke` has just filled it.
        let mut live = RegSet::EMPTY;
        for (inst, slots) in function.insts.iter().zip(slots.chunks_exact_mut(2)).rev() {
            let (reads, writes) = super::fixed_registers(function, description, inst);
            let info = &description.instructions[usize::from(inst.opcode)];
            let (reads_late, call) = (
                info.is(InstInfo::TIED | InstInfo::EARLY),
                if info.is(InstInfo::CALL) { self.call } else { RegSet::EMPTY },
            );
            slots[1] = (live | writes | if reads_late { reads } else { RegSet::EMPTY }).0 & all.0 | call.0;
            live = (live & !writes | reads) & all;
            slots[0] = live.0;
            if inst.opcode == Inst::MARKER {
                live = RegSet::EMPTY;
            }
        }
        for level in 1..LEVELS {
            let [.., below, above] = &mut self.levels[..=level] else { return };
            above.clear();
            above.extend(below.chunks(FAN_OUT).map(|words| words.iter().fold(0, |all, word| all | word)));
        }
        self.demand.clear();
        self.demand.resize(function.insts.len(), [0; MAX_CLASSES]);
        for (index, reg) in function.virtual_regs.iter().enumerate() {
            for mention in
                liveness.mentions(index).iter().filter(|mention| mention.flags & Mention::NEEDS_REGISTER != 0)
            {
                self.demand[mention.inst as usize][usize::from(reg.class)] += 1;
            }
        }
    }

    /// The view of a value of this class and size. Calls are closed to one that no register would keep whole.
    #[inline]
    pub fn view(&self, class: u8, bytes: u8, description: &Description) -> ClassView {
        let view = self.classes[usize::from(class)];
        if bytes > description.classes[usize::from(class)].preserved_bytes {
            ClassView { closed: view.closed | self.call, ..view }
        } else {
            view
        }
    }

    /// The registers that are taken anywhere in the slots from `start` up to `end`.
    #[inline]
    pub fn busy(&self, start: u32, end: u32) -> RegSet {
        let (mut start, mut end, mut all) = (start as usize, end as usize, 0);
        let union = |words: &[u128]| words.iter().fold(0, |all, word| all | word);
        for (depth, level) in self.levels.iter().enumerate() {
            if end <= start + 2 * FAN_OUT || depth + 1 == LEVELS {
                return RegSet(all | union(&level[start..end.max(start)]));
            }
            let (first, last) = (start.div_ceil(FAN_OUT), end / FAN_OUT);
            all |= union(&level[start..first * FAN_OUT]) | union(&level[last * FAN_OUT..end]);
            (start, end) = (first, last);
        }
        RegSet(all)
    }

    #[inline]
    fn mark(&mut self, Segment { start, end }: Segment, bits: RegSet) {
        let (mut first, mut last) = (start as usize, end as usize - 1);
        for level in &mut self.levels {
            level[first..=last].iter_mut().for_each(|word| *word |= bits.0);
            (first, last) = (first / FAN_OUT, last / FAN_OUT);
        }
    }

    #[inline]
    fn is_tight(&self, inst: usize, class: usize) -> bool {
        let demand = self.demand[inst][class];
        let free = || self.classes[class].members.0 & !(self.levels[0][2 * inst] | self.levels[0][2 * inst + 1]);
        // The baseline x86-64 has no instruction that counts bits.
        demand > 0 && (0..demand).fold(free(), |free, _| free & free.wrapping_sub(1)) == 0
    }

    #[inline]
    pub fn take(&mut self, segment: Segment, reg: Reg, class: u8) {
        self.mark(segment, RegSet::of(reg));
        for inst in segment.start / 2..segment.end.div_ceil(2) {
            if self.is_tight(inst as usize, class.into()) {
                self.mark(Segment { start: 2 * inst, end: 2 * inst + 2 }, self.classes[usize::from(class)].closed);
            }
        }
    }

    /// Notes that `count` operands of `inst` are about to get their register.
    #[inline]
    pub fn satisfy(&mut self, inst: u32, class: u8, count: u8) {
        let (inst, class) = (inst as usize, usize::from(class));
        self.demand[inst][class] -= count;
        let closed = self.classes[class].closed.0;
        if self.levels[0][2 * inst] & closed != 0 && !self.is_tight(inst, class) {
            self.levels[0][2 * inst..2 * inst + 2].iter_mut().for_each(|word| *word &= !closed);
            let mut index = 2 * inst;
            for level in 1..LEVELS {
                index /= FAN_OUT;
                self.levels[level][index] =
                    self.levels[level - 1][index * FAN_OUT..].iter().take(FAN_OUT).fold(0, |all, word| all | word);
            }
        }
    }
}
