//! Gives arguments and results their places: the next free register of their class, else the stack.

use smallvec::SmallVec;

use crate::dag::ValueType;
use crate::isa::{Convention, Description, Reg, RegSet};

const STACK_SLOT: u64 = 8;

#[derive(Clone, Copy, Debug)]
pub enum Location {
    Register(Reg),
    /// An offset into the area of stack arguments.
    Stack(u64),
}

/// What an argument is, beyond the registers that it takes.
pub struct Role {
    /// Its own type, which may not be that of its registers.
    pub ty: ValueType,
    pub is_named: bool,
    pub is_result_address: bool,
    /// For the first element of an array: its length and alignment.
    pub array: Option<(u32, u64)>,
}

#[derive(Clone, Copy)]
pub struct Assigner {
    description: &'static Description,
    registers: &'static [Reg],
    pub taken: RegSet,
    pub stack_size: u64,
    /// The offsets that the rest of an array on the stack will fill.
    packed: (u64, u64),
}

impl Assigner {
    pub fn new(description: &'static Description, registers: &'static [Reg]) -> Self {
        Self { description, registers, taken: RegSet::EMPTY, stack_size: 0, packed: (0, 0) }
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

    /// Passes over the next register for `ty` if an odd number are taken, or over all that are left.
    fn skip(&mut self, ty: ValueType, all: bool) {
        let free = self.free(ty).count();
        (0..if all { free } else { free % 2 }).for_each(|_| _ = self.register(ty));
    }

    /// The places of the `count` registers of type `part` that hold one argument.
    pub fn locate(&mut self, role: &Role, (part, count): (ValueType, u32)) -> SmallVec<[Location; 2]> {
        let convention = &self.description.convention;
        if let Some(reg) = convention.result_address.filter(|_| role.is_result_address) {
            return SmallVec::from_elem(Location::Register(reg), 1);
        }
        if role.ty == ValueType::F80 {
            return SmallVec::from_elem(Location::Stack(self.stack(16, 16)), 1);
        }
        if !role.ty.is_vector() && role.ty.bits() == 128 && count == 2 {
            let is_whole = convention.has(Convention::WHOLE_PAIRS);
            if convention.has(Convention::EVEN_PAIRS) && (is_whole || !role.is_named) {
                self.skip(part, false);
            }
            if self.free(part).count() < 1 + usize::from(is_whole) {
                let offset = self.stack(16, 16);
                return SmallVec::from_buf([Location::Stack(offset), Location::Stack(offset + 8)]);
            }
        }
        let bytes = u64::from(if role.ty.is_soft() { role.ty } else { part }.bytes());
        if let Some((length, align)) = role.array.filter(|_| convention.has(Convention::WHOLE_ARRAYS) && count == 1)
            && self.free(part).count() < length as usize
        {
            self.skip(part, true);
            let size = bytes * u64::from(length);
            let start = self.stack(size, align.max(bytes).min(convention.stack_align.into()));
            self.packed = (start, start + size);
        }
        (0..count).map(|_| self.next_place(part, bytes, role.is_named)).collect()
    }

    fn next_place(&mut self, part: ValueType, packed_bytes: u64, is_named: bool) -> Location {
        let bytes = u64::from(part.bytes());
        if self.packed.0 < self.packed.1 {
            self.packed.0 += packed_bytes;
            return Location::Stack(self.packed.0 - packed_bytes);
        }
        let register = match self.description.convention.has(Convention::FLOATS_OVERFLOW) {
            true => is_named.then(|| self.register(part)).flatten().or_else(|| self.register(ValueType::POINTER)),
            // A variadic function saves no more of a register than this.
            false if !is_named && bytes > 16 => None,
            false => self.register(part),
        };
        register.map_or_else(|| Location::Stack(self.stack(bytes, bytes)), Location::Register)
    }
}
