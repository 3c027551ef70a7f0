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

impl Anchor {
    /// What tells it from others of its kind.
    pub fn number(self) -> u32 {
        match self {
            Anchor::Symbol(symbol) | Anchor::Got(symbol) => symbol.as_u32(),
            Anchor::Slot(slot) => slot.as_u32(),
            Anchor::Pool(number) | Anchor::Table(number) | Anchor::Block(number) => number,
            Anchor::None | Anchor::Previous => 0,
        }
    }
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
    /// The frame address is so much further from its register.
    Adjust(i32),
    /// The register holds the caller's value again; or that is lost.
    Restored(Reg),
    Undefined(Reg),
    /// The return address has been signed, or has had its signature checked.
    ToggleSigned,
    /// These two enclose a function in assembly text.
    Begin,
    End,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The block that it lands in. The entry block stands for none.
    pub pad: u32,
    pub action: u32,
}

/// What stands between instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    /// The start of a block, which should be aligned to this many bytes.
    Label {
        block: u32,
        align: u32,
    },
    Unwind(Unwind),
    /// What becomes of an exception in the calls from here on.
    Site(Site),
    /// What follows comes from this entry of the function's `locations`.
    Line(u32),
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
    /// Its entry in the function's `locations`, counted from one; zero if it has none. Under a trace, its origin.
    pub line: u32,
}

impl Inst {
    /// Between a virtual and a physical register.
    pub const COPY: u16 = 0;
    pub const MARKER: u16 = 1;
    pub const UNREACHABLE: u16 = 2;
    /// The displacement of these two is an index into the function's `statements`, or its `data`.
    pub const ASSEMBLY: u16 = 3;
    pub const DATA: u16 = 4;
    pub const FIRST_TARGET_OPCODE: u16 = 5;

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
            line: 0,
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
        let (cond, reg, number, second) = match marker {
            Marker::Label { block, align } => (0, Reg::NONE, block as i32, align),
            Marker::Site(Site { pad, action }) => (1, Reg::NONE, pad as i32, action),
            Marker::Line(entry) => (2, Reg::NONE, entry as i32, 0),
            Marker::Unwind(Unwind::Frame(reg, offset)) => (3, reg, offset, 0),
            Marker::Unwind(Unwind::Saved(reg, offset)) => (4, reg, offset, 0),
            Marker::Unwind(Unwind::Remember) => (5, Reg::NONE, 0, 0),
            Marker::Unwind(Unwind::Restore) => (6, Reg::NONE, 0, 0),
            Marker::Unwind(Unwind::Adjust(by)) => (7, Reg::NONE, by, 0),
            Marker::Unwind(Unwind::Restored(reg)) => (8, reg, 0, 0),
            Marker::Unwind(Unwind::Undefined(reg)) => (9, reg, 0, 0),
            Marker::Unwind(Unwind::ToggleSigned) => (10, Reg::NONE, 0, 0),
            Marker::Unwind(Unwind::Begin) => (11, Reg::NONE, 0, 0),
            Marker::Unwind(Unwind::End) => (12, Reg::NONE, 0, 0),
        };
        Self { cond, imm: second.into(), displacement: number, ..Self::unary(Self::MARKER, Reg::NONE, reg) }
    }

    #[inline]
    pub fn marker(&self) -> Option<Marker> {
        let (reg, number) = (self.regs[1], self.displacement);
        if self.opcode != Self::MARKER {
            return None;
        }
        Some(match self.cond {
            0 => Marker::Label { block: number as u32, align: self.imm as u32 },
            1 => Marker::Site(Site { pad: number as u32, action: self.imm as u32 }),
            2 => Marker::Line(number as u32),
            3 => Marker::Unwind(Unwind::Frame(reg, number)),
            4 => Marker::Unwind(Unwind::Saved(reg, number)),
            5 => Marker::Unwind(Unwind::Remember),
            6 => Marker::Unwind(Unwind::Restore),
            7 => Marker::Unwind(Unwind::Adjust(number)),
            8 => Marker::Unwind(Unwind::Restored(reg)),
            9 => Marker::Unwind(Unwind::Undefined(reg)),
            10 => Marker::Unwind(Unwind::ToggleSigned),
            11 => Marker::Unwind(Unwind::Begin),
            _ => Marker::Unwind(Unwind::End),
        })
    }
}
