//! The parts of an encoding that `targets/aarch64/helpers.tdl` declares.

use object::elf;

use super::address::{POST_INDEXED, PRE_INDEXED, UNSIGNED_WORD};
use super::tables::{DESCRIPTION, SP, X16};
use crate::dag::{ValueType, low_mask};
use crate::emit::CodeBuffer;
use crate::isa::Reg;
use crate::machine::{Address, Anchor, Branch};
pub use crate::rewrite::helpers::bits;
pub use crate::target::helpers::{acquires, releases};

#[inline]
pub fn number(reg: Reg) -> i128 {
    DESCRIPTION.registers[reg.number()].encoding.into()
}

pub fn wide(ty: ValueType) -> i128 {
    i128::from(ty.bits() == 64) << 31
}

pub fn double(ty: ValueType) -> i128 {
    i128::from(ty.lane_bits() == 64) << 22
}

pub fn lane_size(ty: ValueType) -> i128 {
    ty.lane().bytes().ilog2().into()
}

#[inline]
pub fn word(buffer: &mut CodeBuffer, word: i128) {
    buffer.bytes.extend_from_slice(&(word as u32).to_le_bytes());
}

#[inline]
pub fn two(buffer: &mut CodeBuffer, code: i128, result: Reg, source: Reg) {
    word(buffer, code | number(source) << 5 | number(result));
}

#[inline]
pub fn three(buffer: &mut CodeBuffer, code: i128, result: Reg, first: Reg, second: Reg) {
    two(buffer, code | number(second) << 16, result, first);
}

/// To `orr`, register 31 is zero; only to `add` is it the stack pointer.
pub fn copy(buffer: &mut CodeBuffer, ty: ValueType, result: Reg, source: Reg) {
    if result == SP || source == SP {
        two(buffer, 0x1100_0000 | wide(ty), result, source);
    } else {
        word(buffer, 0x2a00_03e0 | wide(ty) | number(source) << 16 | number(result));
    }
}

/// The fields N, immr and imms for a value that repeats one rotated run of ones.
pub fn logical_fields(value: u64, bits: u32) -> Option<u32> {
    let value = if bits == 32 { (value & low_mask(32)) * 0x1_0000_0001 } else { value };
    let size = [2, 4, 8, 16, 32, 64].into_iter().find(|&size| value.rotate_right(size) == value)?;
    // A run starts at a one that follows a zero.
    let start = Some(value & !value.rotate_left(1)).filter(|&starts| starts != 0)?.trailing_zeros();
    let ones = value.rotate_right(start).trailing_ones();
    (ones * (64 / size) == value.count_ones()).then(|| {
        u32::from(size == 64) << 12 | ((size - start) % size) << 6 | (2 * size).wrapping_neg() & 63 | (ones - 1)
    })
}

pub fn logical_immediate(value: i128, ty: ValueType) -> i128 {
    logical_fields(value as u64, ty.bits()).unwrap_or(0).into()
}

pub fn access(buffer: &mut CodeBuffer, code: i128, size: i128, data: Reg, address: Address) {
    const SCALED: i128 = 1 << 24;
    let offset = i128::from(address.displacement);
    let form = match (address.anchor, address.scale) {
        (Anchor::None, PRE_INDEXED) => 0xc00 | (offset & 0x1ff) << 12,
        (Anchor::None, POST_INDEXED) => 0x400 | (offset & 0x1ff) << 12,
        (Anchor::None, scale) if address.index != Reg::NONE => {
            let extension = [3, 2, 6][usize::from(scale / UNSIGNED_WORD)];
            0x20_0800 | number(address.index) << 16 | extension << 13 | i128::from(scale % UNSIGNED_WORD > 1) << 12
        }
        (Anchor::None, _) if offset >= 0 && offset % (1 << size) == 0 => SCALED | offset >> size << 10,
        (Anchor::None, _) => (offset & 0x1ff) << 12,
        (anchor, _) => {
            let by_size = [
                elf::R_AARCH64_LDST8_ABS_LO12_NC,
                elf::R_AARCH64_LDST16_ABS_LO12_NC,
                elf::R_AARCH64_LDST32_ABS_LO12_NC,
                elf::R_AARCH64_LDST64_ABS_LO12_NC,
                elf::R_AARCH64_LDST128_ABS_LO12_NC,
            ];
            buffer.relocate(
                if matches!(anchor, Anchor::Got(_)) { elf::R_AARCH64_LD64_GOT_LO12_NC } else { by_size[size as usize] },
                address,
            );
            SCALED
        }
    };
    two(buffer, code | form, data, address.base);
}

pub fn access_pair(buffer: &mut CodeBuffer, code: i128, size: i128, first: Reg, second: Reg, address: Address) {
    let form = match address.scale {
        POST_INDEXED => 1,
        PRE_INDEXED => 3,
        _ => 2,
    };
    two(
        buffer,
        code | form << 23 | (i128::from(address.displacement) >> size & 0x7f) << 15 | number(second) << 10,
        first,
        address.base,
    );
}

/// A distance of 26 bits lies at the bottom of the instruction, and a shorter one at bit 5.
pub fn branch(buffer: &mut CodeBuffer, code: i128, bits: i128, Branch { distance, .. }: Branch) {
    word(buffer, code | (i128::from(distance / 4) & ((1 << bits) - 1)) << if bits == 26 { 0 } else { 5 });
}

pub fn page(buffer: &mut CodeBuffer, result: Reg, symbol: Address) {
    buffer.relocate(
        if matches!(symbol.anchor, Anchor::Got(_)) {
            elf::R_AARCH64_ADR_GOT_PAGE
        } else {
            elf::R_AARCH64_ADR_PREL_PG_HI21
        },
        symbol,
    );
    word(buffer, 0x9000_0000 | number(result));
}

pub fn page_offset(buffer: &mut CodeBuffer, result: Reg, page: Reg, symbol: Address) {
    buffer.relocate(elf::R_AARCH64_ADD_ABS_LO12_NC, symbol);
    two(buffer, 0x9100_0000, result, page);
}

/// The top bit says whether it links.
pub fn call_target(buffer: &mut CodeBuffer, code: i128, symbol: Address) {
    buffer.relocate(if code >> 31 == 1 { elf::R_AARCH64_CALL26 } else { elf::R_AARCH64_JUMP26 }, symbol);
    word(buffer, code);
}

pub fn scratch() -> Reg {
    X16
}

pub fn load_linked(buffer: &mut CodeBuffer, ty: ValueType, ordering: i128, result: Reg, address: Reg) {
    two(buffer, 0x085f_7c00 | lane_size(ty) << 30 | acquires(ordering) << 15, result, address);
}

/// w17 says whether the store failed.
pub fn store_or_retry(buffer: &mut CodeBuffer, ty: ValueType, ordering: i128, value: Reg, address: Reg, back: i128) {
    two(buffer, 0x0811_7c00 | lane_size(ty) << 30 | releases(ordering) << 15, value, address);
    branch(buffer, 0x3500_0011, 19, Branch { distance: -4 * back as i64, size: 4 });
}

fn relocated(buffer: &mut CodeBuffer, symbol: Address, words: &[(elf::RelocationType, i128)]) {
    for &(kind, code) in words {
        buffer.relocate(kind, symbol);
        word(buffer, code);
    }
}

pub fn thread_offset(buffer: &mut CodeBuffer, result: Reg, base: Reg, symbol: Address) {
    let words = [
        (elf::R_AARCH64_TLSLE_ADD_TPREL_HI12, 0x9140_0000 | number(base) << 5 | number(result)),
        (elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC, 0x9100_0000 | number(result) << 5 | number(result)),
    ];
    relocated(buffer, symbol, &words);
}

pub fn thread_offset_entry(buffer: &mut CodeBuffer, result: Reg, symbol: Address) {
    let words = [
        (elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, 0x9000_0000 | number(result)),
        (elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, 0xf940_0000 | number(result) << 5 | number(result)),
    ];
    relocated(buffer, symbol, &words);
}

pub fn descriptor_call(buffer: &mut CodeBuffer, symbol: Address) {
    let words = [
        (elf::R_AARCH64_TLSDESC_ADR_PAGE21, 0x9000_0000),
        (elf::R_AARCH64_TLSDESC_LD64_LO12, 0xf940_0001),
        (elf::R_AARCH64_TLSDESC_ADD_LO12, 0x9100_0000),
        (elf::R_AARCH64_TLSDESC_CALL, 0xd63f_0020),
    ];
    relocated(buffer, symbol, &words);
}
