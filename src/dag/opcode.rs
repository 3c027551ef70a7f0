//! Opcodes and comparison conditions, generated from `targets/common/nodes.tdl`.

include!(concat!(env!("OUT_DIR"), "/nodes.rs"));

/// The type of an operand or a result, in terms of a node's key type `T` and source type `U`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Shape {
    T,
    U,
    Lane,
    Bool,
    Bits,
    Pointer,
    Chain,
    Any,
}

/// An opcode's declaration.
#[doc(hidden)]
pub struct OpcodeInfo {
    flags: u16,
    pub operands: &'static [Shape],
    pub variadic: bool,
    pub results: &'static [Shape],
    /// The operand whose type keys the legality table; without one, the result's does.
    pub key_operand: Option<u8>,
    pub source_operand: Option<u8>,
}

impl OpcodeInfo {
    pub const COMMUTATIVE: u16 = 1;
    pub const INT: u16 = 1 << 1;
    pub const FLOAT: u16 = 1 << 2;
    pub const LEAF: u16 = 1 << 3;
    /// On vectors, each lane of the result depends on that lane of the operands alone.
    pub const LANEWISE: u16 = 1 << 4;
    /// Legal whenever its result type is.
    pub const STRUCTURAL: u16 = 1 << 5;
    /// Kept even when unused, and never merged with its like.
    pub const EFFECT: u16 = 1 << 6;
    pub const TERMINATOR: u16 = 1 << 7;
    pub const READS: u16 = 1 << 8;
    pub const NARROW_MEMORY: u16 = 1 << 9;
    /// It accesses just the lanes that a mask enables.
    pub const MASKED: u16 = 1 << 10;
}

impl Opcode {
    #[inline]
    #[doc(hidden)]
    pub fn info(self) -> &'static OpcodeInfo {
        &OPCODES[self as usize]
    }

    /// Whether the opcode has any of these [`OpcodeInfo`] flags.
    #[inline]
    #[doc(hidden)]
    pub fn is(self, flags: u16) -> bool {
        self.info().flags & flags != 0
    }

    /// Whether the node's immediate is a [`MemOperand`](super::MemOperand).
    #[doc(hidden)]
    pub fn accesses_memory(self) -> bool {
        self.is(OpcodeInfo::READS | OpcodeInfo::MASKED) || matches!(self, Self::Store | Self::TruncStore)
    }
}

impl IntCond {
    /// The condition that holds when this one does not.
    pub fn inverse(self) -> Self {
        use IntCond::*;
        [Ne, Eq, Uge, Ugt, Ule, Ult, Sge, Sgt, Sle, Slt][self as usize]
    }

    /// The condition that gives the same answer for the operands in the other order.
    pub fn swapped(self) -> Self {
        use IntCond::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][self as usize]
    }

    pub(crate) fn unsigned(self) -> Self {
        if self.is_signed() { Self::ALL[self as usize - 4] } else { self }
    }

    pub(crate) fn signed(self) -> Self {
        if self.is_signed() || self.is_equality() { self } else { Self::ALL[self as usize + 4] }
    }

    /// Whether it reads its operands as signed.
    pub fn is_signed(self) -> bool {
        self as u8 >= Self::Slt as u8
    }

    pub(crate) fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    /// Whether the condition holds of two values that are ordered so.
    pub(crate) fn accepts(self, order: std::cmp::Ordering) -> bool {
        match self.unsigned() {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Ult => order.is_lt(),
            Self::Ule => order.is_le(),
            Self::Ugt => order.is_gt(),
            _ => order.is_ge(),
        }
    }
}

impl FloatCond {
    /// The condition that holds when this one does not.
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }
}

impl Ordering {
    pub(crate) fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease | Self::SequentiallyConsistent)
    }

    pub(crate) fn releases(self) -> bool {
        self as u8 >= Self::Release as u8
    }

    /// The weakest ordering that is as strong as both.
    #[doc(hidden)]
    pub fn with(self, other: Self) -> Self {
        match Self::ALL[(self as usize).max(other as usize)] {
            Self::Release if self.acquires() || other.acquires() => Self::AcquireRelease,
            stronger => stronger,
        }
    }
}
