//! Gives arguments and results their places: the next free register of their class, else the stack.

use smallvec::SmallVec;

use crate::dag::ValueType;
use crate::isa::{Description, Reg, RegSet};

const STACK_SLOT: u64 = 8;

#[derive(Clone, Copy, Debug)]
pub enum Location {
    Register(Reg),
    /// An offset into the area of stack arguments.
    Stack(u64),
}

#[derive(Clone, Copy)]
pub struct Assigner {
    description: &'static Description,
    registers: &'static [Reg],
    pub taken: RegSet,
    pub stack_size: u64,
}

impl Assigner {
    pub fn new(description: &'static Description, registers: &'static [Reg]) -> Self {
        Self { description, registers, taken: RegSet::EMPTY, stack_size: 0 }
    }

    /// The registers for the legal type `ty` that are still free, in order.
    pub fn free(&self, ty: ValueType) -> impl Iterator<Item = Reg> + use<> {
        let free = self.description.classes[usize::from(self.description.class_of(ty))].members & !self.taken;
        self.registers.iter().copied().filter(move |&reg| free.contains(reg))
    }

    pub fn register(&mut self, ty: ValueType) -> Option<Reg> {
        self.free(ty).next().inspect(|&reg| self.taken |= RegSet::of(reg))
    }

    pub fn stack(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.stack_size.next_multiple_of(align.max(STACK_SLOT));
        self.stack_size = offset + size.next_multiple_of(STACK_SLOT);
        offset
    }

    /// The places of the `count` registers of type `part` that hold a value of type `whole`.
    pub fn value(&mut self, whole: ValueType, (part, count): (ValueType, u32)) -> SmallVec<[Location; 2]> {
        // An i128 is never divided between registers and the stack, where it is aligned as in memory.
        if whole == ValueType::I128 && self.free(part).count() < 2 {
            let offset = self.stack(16, 16);
            return SmallVec::from_buf([Location::Stack(offset), Location::Stack(offset + 8)]);
        }
        let bytes = u64::from(part.bytes());
        (0..count)
            .map(|_| self.register(part).map_or_else(|| Location::Stack(self.stack(bytes, bytes)), Location::Register))
            .collect()
    }
}
