//! One row of a target's instruction table.

use super::RegSet;

/// A part of an instruction's assembly syntax.
#[derive(Clone, Copy, Debug)]
pub enum Piece {
    Text(&'static str),
    /// `spelling` picks one of the register's names.
    Register {
        slot: u8,
        spelling: u8,
    },
    Address,
    Symbol,
    Label,
    /// A second one is kept in the displacement.
    Immediate {
        min: i64,
        max: i64,
        is_second: bool,
    },
    Condition(&'static [&'static str]),
}

/// The syntax of all instructions. Rows share their pieces by index, since every pointer in a table is
/// relocated, and its page copied, each time the program starts.
pub struct SyntaxTable {
    /// No two are the same.
    pub pieces: &'static [Piece],
    pub indices: &'static [u16],
    /// Where each opcode's indices start, and where the last one's end.
    pub starts: &'static [u32],
}

impl SyntaxTable {
    #[inline]
    pub fn of(&self, opcode: u16) -> Syntax {
        let [start, end] = [0, 1].map(|step| self.starts[usize::from(opcode) + step] as usize);
        Syntax { pieces: self.pieces, indices: &self.indices[start..end] }
    }
}

/// The pieces of one instruction that are yet to come.
#[derive(Clone)]
pub struct Syntax {
    pieces: &'static [Piece],
    indices: &'static [u16],
}

impl Syntax {
    pub fn has_address(mut self) -> bool {
        self.any(|piece| matches!(piece, Piece::Address))
    }

    /// How many real instructions it stands for. A semicolon separates them.
    pub fn statements(self) -> usize {
        1 + self.map(|piece| if let Piece::Text(text) = piece { text.matches(';').count() } else { 0 }).sum::<usize>()
    }
}

impl Iterator for Syntax {
    type Item = Piece;

    #[inline]
    fn next(&mut self) -> Option<Piece> {
        self.indices.split_off_first().map(|&index| self.pieces[usize::from(index)])
    }
}

pub struct InstInfo {
    pub flags: u16,
    pub fixed_uses: RegSet,
    /// Fixed results, and registers that are clobbered.
    pub fixed_defs: RegSet,
    /// The class of the result and of each source, where the instruction has that operand.
    pub classes: [Option<u8>; 5],
    /// The size in bytes of its first register operand, or of a vector operand that is wider.
    pub width: u8,
    /// How much its address operand reads or writes.
    pub memory_bytes: u8,
    /// The source that the next opcode takes from memory instead.
    pub foldable_slot: Option<u8>,
}

impl InstInfo {
    /// The result must be in the register of the first source.
    pub const TIED: u16 = 1;
    pub const COMMUTATIVE: u16 = 1 << 1;
    pub const SETS_FLAGS: u16 = 1 << 2;
    pub const READS_FLAGS: u16 = 1 << 3;
    /// The zero and sign flags describe its result.
    pub const TESTS_RESULT: u16 = 1 << 4;
    pub const EFFECT: u16 = 1 << 5;
    /// It clobbers what the convention does not preserve. Its immediate is the set of argument registers.
    pub const CALL: u16 = 1 << 6;
    pub const TERMINATOR: u16 = 1 << 7;
    /// It leaves the function, after an epilogue. Its immediate is the set of registers that it passes on.
    pub const LEAVES: u16 = 1 << 8;

    /// It makes sense only after the instruction that the target puts before it.
    pub const DEPENDENT: u16 = 1 << 9;
    /// The result must not be in the register of any source but a tied one.
    pub const EARLY: u16 = 1 << 10;
    /// Its immediate is a set of registers that it reads.
    pub const PASSES: u16 = 1 << 11;

    pub const COPY: Self = Self::pseudo(0);
    pub const MARKER: Self = Self::pseudo(Self::EFFECT);
    pub const UNREACHABLE: Self = Self::pseudo(Self::TERMINATOR);
    pub const ASSEMBLY: Self = Self::pseudo(Self::EFFECT | Self::SETS_FLAGS | Self::PASSES);
    pub const DATA: Self = Self::pseudo(Self::EFFECT);

    const fn pseudo(flags: u16) -> Self {
        Self {
            flags,
            fixed_uses: RegSet::EMPTY,
            fixed_defs: RegSet::EMPTY,
            classes: [None; 5],
            width: 0,
            memory_bytes: 0,
            foldable_slot: None,
        }
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub fn is(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }
}
