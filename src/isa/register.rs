//! Registers, physical and virtual, and sets of the physical ones.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

/// Below 128, a physical register in the order of its description; above, a virtual one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub(crate) u32);

const PHYSICAL: u32 = 128;

impl Reg {
    pub const NONE: Reg = Reg(u32::MAX);

    pub const fn physical(number: u32) -> Reg {
        Reg(number)
    }

    #[inline]
    pub fn virtual_at(index: usize) -> Reg {
        Reg(index as u32 + PHYSICAL)
    }

    #[inline]
    pub fn is_physical(self) -> bool {
        self.0 < PHYSICAL
    }

    #[inline]
    pub fn is_virtual(self) -> bool {
        (PHYSICAL..u32::MAX).contains(&self.0)
    }

    /// Of a physical register.
    #[inline]
    pub fn number(self) -> usize {
        self.0 as usize
    }

    /// Of a virtual register.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 - PHYSICAL) as usize
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_virtual() { write!(formatter, "v{}", self.index()) } else { write!(formatter, "r{}", self.0 as i32) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(pub u128);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    #[inline]
    pub fn of(reg: Reg) -> RegSet {
        RegSet(1 << reg.0)
    }

    /// False of a register that is not physical.
    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        reg.is_physical() && self.0 >> reg.0 & 1 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let lowest = (!self.is_empty()).then(|| Reg(self.0.trailing_zeros()));
            self.0 &= self.0.wrapping_sub(1);
            lowest
        })
    }
}

impl BitOr for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitor(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: RegSet) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

impl Not for RegSet {
    type Output = RegSet;

    #[inline]
    fn not(self) -> RegSet {
        RegSet(!self.0)
    }
}
