//! The fields of each processor's instructions that hold addresses, from its ELF supplement.

use object::Architecture;
use object::elf::{self, RelocationType};

/// How a reference reaches its symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Direct,
    /// Directly if that is near enough, and otherwise by a stub.
    Call,
    /// It names a word that holds the address.
    Got,
}

/// How a relocation changes the bytes at its place.
#[derive(Clone, Copy)]
pub enum Field {
    Absolute64,
    Relative64,
    Relative32,
    /// AArch64: the distance in pages, the offset in the page in units of `1 << n`, and a branch.
    Page,
    PageOffset(u32),
    Branch26,
    /// RISC-V: an `auipc`; the rest of that distance in the next instruction, a load or a store; and both of a call.
    Upper20,
    LowerI,
    LowerS,
    CallPair,
}

pub fn classify(architecture: Architecture, kind: RelocationType) -> Option<(Route, Field)> {
    use Architecture::{Aarch64, Riscv64, X86_64};
    use {Field::*, Route::*};
    Some(match (architecture, kind) {
        (X86_64, elf::R_X86_64_64) | (Aarch64, elf::R_AARCH64_ABS64) | (Riscv64, elf::R_RISCV_64) => {
            (Direct, Absolute64)
        }
        (X86_64, elf::R_X86_64_PC64) | (Aarch64, elf::R_AARCH64_PREL64) | (Riscv64, elf::R_RISCV_NONE) => {
            (Direct, Relative64)
        }
        (X86_64, elf::R_X86_64_PC32) | (Aarch64, elf::R_AARCH64_PREL32) | (Riscv64, elf::R_RISCV_32_PCREL) => {
            (Direct, Relative32)
        }
        (X86_64, elf::R_X86_64_PLT32) => (Call, Relative32),
        (X86_64, elf::R_X86_64_GOTPCREL | elf::R_X86_64_REX_GOTPCRELX) => (Got, Relative32),
        (Aarch64, elf::R_AARCH64_ADR_PREL_PG_HI21) => (Direct, Page),
        (Aarch64, elf::R_AARCH64_ADR_GOT_PAGE) => (Got, Page),
        (Aarch64, elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC) => (Direct, PageOffset(0)),
        (Aarch64, elf::R_AARCH64_LDST16_ABS_LO12_NC) => (Direct, PageOffset(1)),
        (Aarch64, elf::R_AARCH64_LDST32_ABS_LO12_NC) => (Direct, PageOffset(2)),
        (Aarch64, elf::R_AARCH64_LDST64_ABS_LO12_NC) => (Direct, PageOffset(3)),
        (Aarch64, elf::R_AARCH64_LDST128_ABS_LO12_NC) => (Direct, PageOffset(4)),
        (Aarch64, elf::R_AARCH64_LD64_GOT_LO12_NC) => (Got, PageOffset(3)),
        (Aarch64, elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26) => (Call, Branch26),
        (Riscv64, elf::R_RISCV_PCREL_HI20) => (Direct, Upper20),
        (Riscv64, elf::R_RISCV_GOT_HI20) => (Got, Upper20),
        (Riscv64, elf::R_RISCV_PCREL_LO12_I) => (Direct, LowerI),
        (Riscv64, elf::R_RISCV_PCREL_LO12_S) => (Direct, LowerS),
        (Riscv64, elf::R_RISCV_CALL_PLT) => (Call, CallPair),
        _ => return None,
    })
}

impl Field {
    pub fn size(self) -> u64 {
        if matches!(self, Self::Absolute64 | Self::Relative64 | Self::CallPair) { 8 } else { 4 }
    }

    /// The bits to add to the instruction or the word at `place`, if `target` is within its reach. For the lower part
    /// of an address, `place` is that of its `auipc`.
    pub fn bits(self, place: u64, target: u64) -> Option<u64> {
        let distance = target.wrapping_sub(place) as i64;
        let signed = |number: i64, bits: u32| {
            matches!(number >> (bits - 1), -1 | 0).then_some(number as u64 & ((1 << bits) - 1))
        };
        let lower = distance as u64 & 0xfff;
        match self {
            Self::Absolute64 => Some(target),
            Self::Relative64 => Some(distance as u64),
            Self::Relative32 => signed(distance, 32),
            Self::Page => signed((target >> 12).wrapping_sub(place >> 12) as i64, 21)
                .map(|pages| (pages & 3) << 29 | pages >> 2 << 5),
            Self::PageOffset(shift) => (target.trailing_zeros() >= shift).then_some((target & 0xfff) >> shift << 10),
            Self::Branch26 => signed(distance >> 2, 26),
            Self::Upper20 => signed(distance.wrapping_add(0x800) >> 12, 20).map(|upper| upper << 12),
            Self::LowerI => Some(lower << 20),
            Self::LowerS => Some(lower >> 5 << 25 | (lower & 31) << 7),
            Self::CallPair => Self::Upper20.bits(place, target).map(|upper| upper | lower << 52),
        }
    }
}

/// Sixteen bytes that jump to the address in the eight bytes after them. They may be called indirectly.
pub fn stub(architecture: Architecture) -> [u32; 4] {
    match architecture {
        // bti c; ldr x16, .+12; br x16; udf
        Architecture::Aarch64 => [0xd503_245f, 0x5800_0070, 0xd61f_0200, 0],
        // auipc t6, 0; ld t6, 16(t6); jr t6; unimp
        Architecture::Riscv64 => [0x0000_0f97, 0x010f_bf83, 0x000f_8067, 0],
        // endbr64; jmp *6(%rip); int3
        _ => [0xfa1e_0ff3, 0x0006_25ff, 0xcccc_0000, 0xcccc_cccc],
    }
}
