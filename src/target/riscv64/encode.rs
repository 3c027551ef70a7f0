//! The parts of an encoding that `targets/riscv64/helpers.tdl` declares.

use object::elf;

use super::compress::compress;
use super::tables::{BCC, Condition, DESCRIPTION, FAR_JUMP, J, T6, ZERO};
use crate::dag::{Ordering, ValueType};
use crate::emit::CodeBuffer;
use crate::isa::{Features, Reg};
use crate::machine::{Address, Anchor, Branch, Inst};
pub use crate::rewrite::helpers::bits;
pub use crate::target::helpers::{acquires, releases};

#[inline]
pub fn number(reg: Reg) -> i128 {
    DESCRIPTION.registers[reg.number()].encoding.into()
}

pub fn word_form(ty: ValueType) -> i128 {
    i128::from(ty.bits() == 32) << 3
}

pub fn double(ty: ValueType) -> i128 {
    i128::from(ty.bits() == 64) << 25
}

/// The numbers 2 and 3 are not conditions.
pub fn branch_condition(condition: i128) -> i128 {
    0x63 | (condition + if condition < 2 { 0 } else { 2 }) << 12
}

/// Bits `high` down to `low` of `value`, placed from bit `at` up.
#[inline]
pub(super) fn field(value: i64, high: u32, low: u32, at: u32) -> u32 {
    ((value >> low) as u32 & ((2 << (high - low)) - 1)) << at
}

fn can_compress(features: Features) -> bool {
    features.contains(super::tables::FEATURE_C)
}

fn whole(buffer: &mut CodeBuffer, word: u32) {
    buffer.bytes.extend_from_slice(&word.to_le_bytes());
}

fn half(buffer: &mut CodeBuffer, half: u32) {
    buffer.bytes.extend_from_slice(&(half as u16).to_le_bytes());
}

#[inline]
pub fn word(buffer: &mut CodeBuffer, word: i128) {
    match compress(word as u32).filter(|_| can_compress(buffer.features)) {
        Some(short) => half(buffer, short),
        None => whole(buffer, word as u32),
    }
}

#[inline]
pub fn r_type(buffer: &mut CodeBuffer, code: i128, result: Reg, first: Reg, second: Reg) {
    i_type(buffer, code, result, first, number(second));
}

#[inline]
pub fn i_type(buffer: &mut CodeBuffer, code: i128, result: Reg, source: Reg, immediate: i128) {
    word(buffer, code | number(result) << 7 | number(source) << 15 | immediate << 20);
}

pub fn vector_unary(buffer: &mut CodeBuffer, code: i128, result: Reg, source: Reg) {
    r_type(buffer, code, result, ZERO, source);
}

/// An access whose offset is in `word`, or is the lower part of the address that the last instruction began.
fn access(buffer: &mut CodeBuffer, encoding: i128, kind: elf::RelocationType, address: Address) {
    if address.anchor == Anchor::None {
        return word(buffer, encoding | number(address.base) << 15);
    }
    buffer.relocate(kind, address);
    whole(buffer, (encoding | number(address.base) << 15) as u32);
}

pub fn load_type(buffer: &mut CodeBuffer, code: i128, result: Reg, address: Address) {
    access(
        buffer,
        code | number(result) << 7 | i128::from(address.displacement) << 20,
        elf::R_RISCV_PCREL_LO12_I,
        address,
    );
}

pub fn store_type(buffer: &mut CodeBuffer, code: i128, source: Reg, address: Address) {
    let offset = field(address.displacement.into(), 11, 5, 25) | field(address.displacement.into(), 4, 0, 7);
    access(buffer, code | number(source) << 20 | i128::from(offset), elf::R_RISCV_PCREL_LO12_S, address);
}

pub fn upper_part(buffer: &mut CodeBuffer, result: Reg, symbol: Address) {
    let kind = if matches!(symbol.anchor, Anchor::Got(_)) { elf::R_RISCV_GOT_HI20 } else { elf::R_RISCV_PCREL_HI20 };
    add_to_pc(buffer, kind, result, symbol);
}

fn add_to_pc(buffer: &mut CodeBuffer, kind: elf::RelocationType, result: Reg, symbol: Address) {
    buffer.relocate(kind, symbol);
    whole(buffer, (0x17 | number(result) << 7) as u32);
}

pub fn lower_part(buffer: &mut CodeBuffer, result: Reg, upper: Reg) {
    load_type(buffer, 0x13, result, Address { base: upper, ..Address::at(Anchor::Previous) });
}

/// `auipc` and `jalr`.
fn long_jump(buffer: &mut CodeBuffer, distance: i64, link: u32, through: u32) {
    whole(buffer, 0x17 | through << 7 | field(distance + 0x800, 31, 12, 12));
    whole(buffer, 0x67 | link << 7 | through << 15 | field(distance, 11, 0, 20));
}

pub fn call_target(buffer: &mut CodeBuffer, symbol: Address, link: i128, through: i128) {
    buffer.relocate(elf::R_RISCV_CALL_PLT, symbol);
    long_jump(buffer, 0, link as u32, through as u32);
}

pub fn two_step_jump(buffer: &mut CodeBuffer, Branch { distance, .. }: Branch) {
    long_jump(buffer, distance, 0, number(T6) as u32);
}

/// Only a comparison of one of eight registers with zero, for equality, has a compressed form.
fn has_short_branch(is_equality: bool, a: Reg, b: Reg, features: Features) -> bool {
    is_equality && b == ZERO && (8..16).contains(&a.number()) && can_compress(features)
}

pub fn branch_size(inst: &Inst, distance: i64, features: Features) -> u8 {
    match inst.opcode {
        FAR_JUMP => 8,
        J if can_compress(features) && (-2048..2048).contains(&distance) => 2,
        BCC if has_short_branch(inst.cond <= Condition::Ne as u8, inst.regs[1], inst.regs[2], features)
            && (-256..256).contains(&distance) =>
        {
            2
        }
        _ => 4,
    }
}

pub fn branch(buffer: &mut CodeBuffer, code: i128, a: Reg, b: Reg, Branch { distance, size }: Branch) {
    let part = |high: u32, low: u32, at: u32| field(distance, high, low, at);
    let (code, a, b) = (code as u32, number(a) as u32, number(b) as u32);
    match size {
        2 => half(
            buffer,
            0xc001
                | (code & 0x1000) << 1
                | (a - 8) << 7
                | part(8, 8, 12)
                | part(4, 3, 10)
                | part(7, 6, 5)
                | part(2, 1, 3)
                | part(5, 5, 2),
        ),
        _ => whole(
            buffer,
            code | a << 15 | b << 20 | part(12, 12, 31) | part(10, 5, 25) | part(4, 1, 8) | part(11, 11, 7),
        ),
    }
}

pub fn jump(buffer: &mut CodeBuffer, Branch { distance, size }: Branch) {
    let part = |high: u32, low: u32, at: u32| field(distance, high, low, at);
    match size {
        2 => half(
            buffer,
            0xa001
                | part(11, 11, 12)
                | part(4, 4, 11)
                | part(9, 8, 9)
                | part(10, 10, 8)
                | part(6, 6, 7)
                | part(7, 7, 6)
                | part(3, 1, 3)
                | part(5, 5, 2),
        ),
        _ => whole(buffer, 0x6f | part(20, 20, 31) | part(10, 1, 21) | part(11, 11, 20) | part(19, 12, 12)),
    }
}

pub fn skip_if(buffer: &mut CodeBuffer, code: i128, a: Reg, b: Reg, skipped: i128) {
    let size = if has_short_branch(code >> 13 == 0, a, b, buffer.features) { 2 } else { 4 };
    let skipped_size = if can_compress(buffer.features) && compress(skipped as u32).is_some() { 2 } else { 4 };
    branch(buffer, code, a, b, Branch { distance: i64::from(size) + skipped_size, size });
    word(buffer, skipped);
}

pub fn scratch() -> Reg {
    T6
}

pub fn start_loop(buffer: &mut CodeBuffer) {
    buffer.loop_start = buffer.bytes.len();
}

pub fn branch_back(buffer: &mut CodeBuffer, code: i128) {
    let distance = buffer.loop_start as i64 - buffer.bytes.len() as i64;
    branch(buffer, code, ZERO, ZERO, Branch { distance, size: 4 });
}

pub fn load_reserved(buffer: &mut CodeBuffer, ty: ValueType, ordering: i128, result: Reg, address: Reg) {
    start_loop(buffer);
    let order = acquires(ordering) << 26 | i128::from(ordering == Ordering::SequentiallyConsistent as i128) << 25;
    r_type(buffer, (0x1000_302f - (word_form(ty) << 9)) | order, result, address, ZERO);
}

pub fn store_or_retry(buffer: &mut CodeBuffer, ty: ValueType, ordering: i128, value: Reg, address: Reg) {
    r_type(buffer, (0x1800_302f - (word_form(ty) << 9)) | releases(ordering) << 25, T6, address, value);
    branch_back(buffer, 0x1063 | number(T6) << 15);
}

pub fn thread_offset(buffer: &mut CodeBuffer, symbol: Address) {
    for (kind, code) in [(elf::R_RISCV_TPREL_HI20, 0xfb7), (elf::R_RISCV_TPREL_LO12_I, 0xf_8f93)] {
        buffer.relocate(kind, symbol);
        whole(buffer, code);
    }
}

pub fn thread_offset_entry(buffer: &mut CodeBuffer, result: Reg, symbol: Address) {
    add_to_pc(buffer, elf::R_RISCV_TLS_GOT_HI20, result, symbol);
    load_type(buffer, 0x3003, result, Address { base: result, ..Address::at(Anchor::Previous) });
}

pub fn thread_index(buffer: &mut CodeBuffer, result: Reg, symbol: Address) {
    add_to_pc(buffer, elf::R_RISCV_TLS_GD_HI20, result, symbol);
    lower_part(buffer, result, result);
}

/// Only compressed code can leave half a word to fill.
pub fn pad(bytes: &mut Vec<u8>, count: usize) {
    bytes.extend([1, 0].into_iter().cycle().take(count % 4));
    bytes.extend(0x13_u32.to_le_bytes().into_iter().cycle().take(count / 4 * 4));
}
