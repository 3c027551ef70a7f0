//! One machine instruction, as a record of fixed size whose meaning the target's table gives.

use crate::dag::ValueType;
use crate::isa::{Reg, RegSet};

/// What an address is relative to, besides its registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Anchor {
    #[default]
    None,
    Symbol(crate::module::SymbolId),
    /// The GOT entry of a symbol.
    Got(crate::module::SymbolId),
    /// Until the frame is laid out; it takes the place of the base register.
    Slot(crate::dag::FrameSlot),
    Pool(u32),
    Table(u32),
    /// What a laid-out branch leads to.
    Block(u32),
    /// The instruction before, which holds the upper part of the address.
    Previous,
}

/// `anchor + base + index * scale + displacement`; either register may be [`Reg::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub anchor: Anchor,
    pub base: Reg,
    pub index: Reg,
    pub scale: u8,
    pub displacement: i32,
}

impl Address {
    pub const fn at(anchor: Anchor) -> Self {
        Self { anchor, base: Reg::NONE, index: Reg::NONE, scale: 1, displacement: 0 }
    }

    pub fn has_registers(&self) -> bool {
        self.base != Reg::NONE || self.index != Reg::NONE
    }
}

/// A branch once it is placed.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    /// From the start of the branch to its target.
    pub distance: i64,
    /// How many bytes it must take.
    pub size: u8,
}

/// A change in how to find the caller's frame, as in DWARF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    /// The canonical frame address is now this register plus this offset.
    Frame(Reg, i32),
    /// The register is saved at this offset from that address.
    Saved(Reg, i32),
    Remember,
    Restore,
}

/// What stands between instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    /// The start of a block, which should be aligned to this many bytes.
    Label {
        block: u32,
        align: u8,
    },
    Unwind(Unwind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub opcode: u16,
    /// Flipping the lowest bit of a branch's condition inverts it. Of a load or a store, see `ORDERED`.
    pub cond: u8,
    pub scale: u8,
    pub displacement: i32,
    /// The result, the sources, and last the base and index of any address. Unused slots are [`Reg::NONE`].
    pub regs: [Reg; 5],
    pub anchor: Anchor,
    /// An immediate; or the registers that a call or a return passes.
    pub imm: i64,
    /// Its `type` operand; or the widest value that a call or a return passes.
    pub shape: ValueType,
}

impl Inst {
    /// Between a virtual and a physical register.
    pub const COPY: u16 = 0;
    pub const MARKER: u16 = 1;
    pub const UNREACHABLE: u16 = 2;
    pub const FIRST_TARGET_OPCODE: u16 = 3;

    /// A copy of no register, which stands where an instruction has been deleted.
    pub const DELETED: Inst = Inst::new(Self::COPY);

    /// The `cond` of a volatile or atomic access, which must not be merged with another.
    pub const ORDERED: u8 = 1;

    pub const BASE: usize = 3;
    pub const INDEX: usize = 4;

    #[inline]
    pub const fn new(opcode: u16) -> Self {
        Self {
            opcode,
            cond: 0,
            scale: 1,
            displacement: 0,
            regs: [Reg::NONE; 5],
            anchor: Anchor::None,
            imm: 0,
            shape: ValueType::CHAIN,
        }
    }

    #[inline]
    pub const fn unary(opcode: u16, result: Reg, source: Reg) -> Self {
        Self { regs: [result, source, Reg::NONE, Reg::NONE, Reg::NONE], ..Self::new(opcode) }
    }

    #[inline]
    pub fn with_address(mut self, address: Address) -> Self {
        self.set_address(address);
        self
    }

    #[inline]
    pub fn address(&self) -> Address {
        Address {
            anchor: self.anchor,
            base: self.regs[Self::BASE],
            index: self.regs[Self::INDEX],
            scale: self.scale,
            displacement: self.displacement,
        }
    }

    #[inline]
    pub fn set_address(&mut self, address: Address) {
        (self.regs[Self::BASE], self.regs[Self::INDEX]) = (address.base, address.index);
        (self.anchor, self.scale, self.displacement) = (address.anchor, address.scale, address.displacement);
    }

    /// Becomes the form of this instruction that takes its `T|mem` operand from `address`.
    #[inline]
    pub fn use_memory_twin(&mut self, address: Address) {
        self.opcode += 1;
        self.set_address(address);
    }

    /// Of a call or a return.
    pub fn passed_registers(&self) -> RegSet {
        RegSet((self.imm as u64).into())
    }

    /// The block that a laid-out branch leads to.
    #[inline]
    pub fn target(&self) -> Option<u32> {
        if let Anchor::Block(block) = self.anchor { Some(block) } else { None }
    }

    pub fn leading_to(self, block: u32) -> Self {
        Self { anchor: Anchor::Block(block), ..self }
    }

    pub fn branch(&self) -> Branch {
        Branch { distance: self.displacement.into(), size: self.scale }
    }

    pub fn placed(self, Branch { distance, size }: Branch) -> Self {
        Self { displacement: distance as i32, scale: size, ..self }
    }

    pub fn marking(marker: Marker) -> Self {
        let (cond, reg, number, scale) = match marker {
            Marker::Label { block, align } => (0, Reg::NONE, block as i32, align),
            Marker::Unwind(Unwind::Frame(reg, offset)) => (1, reg, offset, 1),
            Marker::Unwind(Unwind::Saved(reg, offset)) => (2, reg, offset, 1),
            Marker::Unwind(Unwind::Remember) => (3, Reg::NONE, 0, 1),
            Marker::Unwind(Unwind::Restore) => (4, Reg::NONE, 0, 1),
        };
        Self { cond, scale, displacement: number, ..Self::unary(Self::MARKER, Reg::NONE, reg) }
    }

    #[inline]
    pub fn marker(&self) -> Option<Marker> {
        (self.opcode == Self::MARKER).then(|| match self.cond {
            0 => Marker::Label { block: self.displacement as u32, align: self.scale },
            1 => Marker::Unwind(Unwind::Frame(self.regs[1], self.displacement)),
            2 => Marker::Unwind(Unwind::Saved(self.regs[1], self.displacement)),
            3 => Marker::Unwind(Unwind::Remember),
            _ => Marker::Unwind(Unwind::Restore),
        })
    }
}
