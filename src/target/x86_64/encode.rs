//! The parts of an x86 encoding that `targets/x86_64/helpers.tdl` declares:
//! `[prefixes] [REX] opcode [ModRM [SIB] [displacement]] [immediate]`.

use object::elf;

use super::tables::{JMP, LOAD_I64, RAX};
pub use super::thread_local::*;
pub use super::vex::*;
use crate::dag::ValueType;
use crate::emit::CodeBuffer;
use crate::isa::{Features, Reg};
use crate::machine::{Address, Anchor, Branch, Inst};

/// What the r/m field names.
#[derive(Clone, Copy)]
pub enum Operand {
    Register(Reg),
    Memory(Address),
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Register(reg)
    }
}

impl From<Address> for Operand {
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

impl Operand {
    /// The bits X and B, which extend the numbers of its registers.
    #[inline]
    pub(super) fn upper_bits(self) -> u8 {
        let upper = |reg: Reg| if reg == Reg::NONE { 0 } else { code(reg) >> 3 };
        match self {
            Self::Register(reg) => upper(reg),
            Self::Memory(address) => upper(address.index) << 1 | upper(address.base),
        }
    }
}

const REX: u8 = 0x40;
const COUNTED_FROM_END: [elf::RelocationType; 4] =
    [elf::R_X86_64_PC32, elf::R_X86_64_PLT32, elf::R_X86_64_REX_GOTPCRELX, elf::R_X86_64_GOTTPOFF];

/// Each class is declared in the order of its encodings, from a multiple of sixteen.
#[inline]
pub(super) fn code(reg: Reg) -> u8 {
    reg.number() as u8 & 15
}

/// The low bytes of rsp, rbp, rsi and rdi can be named only with a REX prefix.
#[inline]
fn byte_rex(operand: Operand) -> u8 {
    if matches!(operand, Operand::Register(reg) if code(reg) >= 4) { REX } else { 0 }
}

pub fn instruction(buffer: &mut CodeBuffer, inst: &Inst) {
    super::encodings::encode(buffer, inst);
    // The processor counts from the end of the instruction, and the linker from the field.
    if !matches!(inst.anchor, Anchor::None | Anchor::Block(_))
        && let Some(relocation) = buffer.relocations.last_mut().filter(|last| COUNTED_FROM_END.contains(&last.kind))
    {
        relocation.addend -= buffer.bytes.len() as i64 - i64::from(relocation.offset);
        // That kind lets the linker rewrite the instruction, which must then have a REX prefix.
        if relocation.kind == elf::R_X86_64_REX_GOTPCRELX && inst.opcode != LOAD_I64 {
            relocation.kind = elf::R_X86_64_GOTPCREL;
        }
    }
}

#[inline(always)]
fn opcode(buffer: &mut CodeBuffer, ty: ValueType, opcode: u32, rex: u8) {
    let bytes = (opcode - u32::from(ty == ValueType::I8)).to_be_bytes();
    let mut bytes = &bytes[(opcode.leading_zeros() as usize / 8).min(3)..];
    if ty == ValueType::I16 {
        buffer.bytes.push(0x66);
    }
    if let [prefix @ (0x66 | 0xf2 | 0xf3), rest @ ..] = bytes
        && !rest.is_empty()
    {
        buffer.bytes.push(*prefix);
        bytes = rest;
    }
    let rex = rex | if ty == ValueType::I64 { 8 } else { 0 };
    if rex != 0 {
        buffer.bytes.push(REX | rex);
    }
    bytes.iter().for_each(|&byte| buffer.bytes.push(byte));
}

pub(super) fn relocated(buffer: &mut CodeBuffer, kind: elf::RelocationType, address: Address) {
    buffer.relocate(kind, address);
    buffer.bytes.extend_from_slice(&[0; 4]);
}

/// A displacement of one byte counts in `unit`s.
#[inline]
fn memory(buffer: &mut CodeBuffer, field: u8, address: Address, unit: i32) {
    let Address { anchor, base, index, scale, displacement } = address;
    if anchor != Anchor::None && !address.has_registers() {
        buffer.bytes.push(field | 5);
        return relocated(
            buffer,
            if matches!(anchor, Anchor::Got(_)) { elf::R_X86_64_REX_GOTPCRELX } else { elf::R_X86_64_PC32 },
            address,
        );
    }
    // Base 5 without a displacement means no base, and r/m 4 means that a SIB byte follows.
    let low = if base == Reg::NONE { 5 } else { code(base) & 7 };
    let (mode, size) = match i8::try_from(displacement >> unit.trailing_zeros()) {
        _ if base == Reg::NONE => (0, 4),
        _ if displacement & (unit - 1) != 0 => (0x80, 4),
        Ok(0) if anchor == Anchor::None && low != 5 => (0, 0),
        Ok(_) if anchor == Anchor::None => (0x40, 1),
        _ => (0x80, 4),
    };
    if index == Reg::NONE && base != Reg::NONE && low != 4 {
        buffer.bytes.push(mode | field | low);
    } else {
        let scaled =
            if index == Reg::NONE { 4 << 3 } else { (scale.trailing_zeros() as u8) << 6 | (code(index) & 7) << 3 };
        buffer.bytes.extend_from_slice(&[mode | field | 4, scaled | low]);
    }
    match size {
        _ if anchor != Anchor::None => relocated(buffer, elf::R_X86_64_32S, address),
        0 => {}
        1 => buffer.bytes.push((displacement >> unit.trailing_zeros()) as u8),
        _ => buffer.bytes.extend_from_slice(&displacement.to_le_bytes()),
    }
}

/// ModRM, and what follows it for an address.
#[inline]
pub(super) fn modrm_bytes(buffer: &mut CodeBuffer, field: u8, operand: Operand, unit: i32) {
    match operand {
        Operand::Register(reg) => buffer.bytes.push(0xc0 | (field & 7) << 3 | code(reg) & 7),
        Operand::Memory(address) => memory(buffer, (field & 7) << 3, address, unit),
    }
}

fn with_modrm(buffer: &mut CodeBuffer, ty: ValueType, bytes: u32, field: u8, operand: Operand, rex: u8) {
    let rex = rex | (field >> 3) << 2 | operand.upper_bits() | if ty == ValueType::I8 { byte_rex(operand) } else { 0 };
    opcode(buffer, ty, bytes, rex);
    modrm_bytes(buffer, field, operand, 1);
}

#[inline]
pub fn modrm(buffer: &mut CodeBuffer, ty: ValueType, bytes: i128, reg: Reg, operand: Operand) {
    with_modrm(
        buffer,
        ty,
        bytes as u32,
        code(reg),
        operand,
        if ty == ValueType::I8 { byte_rex(reg.into()) } else { 0 },
    );
}

#[inline]
pub fn modrm_extension(buffer: &mut CodeBuffer, ty: ValueType, bytes: i128, extension: i128, operand: Operand) {
    with_modrm(buffer, ty, bytes as u32, extension as u8, operand, 0);
}

#[inline]
pub fn modrm_byte_source(buffer: &mut CodeBuffer, ty: ValueType, bytes: i128, reg: Reg, operand: Operand) {
    with_modrm(buffer, ty, bytes as u32, code(reg), operand, byte_rex(operand));
}

/// Between registers either direction would do, and assemblers take the one that writes r/m.
#[inline]
pub fn two_way(buffer: &mut CodeBuffer, ty: ValueType, bytes: i128, target: Reg, source: Operand) {
    match source {
        Operand::Register(source) => modrm(buffer, ty, bytes, source, target.into()),
        Operand::Memory(_) => modrm(buffer, ty, bytes + 2, target, source),
    }
}

#[inline]
pub fn sse(buffer: &mut CodeBuffer, bytes: i128, reg: Reg, operand: Operand) {
    modrm(buffer, ValueType::I32, bytes, reg, operand);
}

pub fn float_prefix(ty: ValueType) -> i128 {
    [[0xf3, 0xf2], [0, 0x66]][usize::from(ty.is_vector())][usize::from(ty.lane_bits() == 64)] << 16
}

pub fn plus_register(buffer: &mut CodeBuffer, ty: ValueType, bytes: i128, reg: Reg) {
    opcode(buffer, ty, bytes as u32 + u32::from(code(reg) & 7), code(reg) >> 3);
}

pub fn plain(buffer: &mut CodeBuffer, ty: ValueType, bytes: i128) {
    opcode(buffer, ty, bytes as u32, 0);
}

/// As wide as `ty`, but at most 32 bits.
#[inline]
pub fn immediate(buffer: &mut CodeBuffer, ty: ValueType, value: i128) {
    buffer.bytes.extend_from_slice(&(value as i32).to_le_bytes()[..ty.bytes().min(4) as usize]);
}

pub fn byte(buffer: &mut CodeBuffer, byte: i128) {
    buffer.bytes.push(byte as u8);
}

pub fn immediate64(buffer: &mut CodeBuffer, value: i128) {
    buffer.bytes.extend_from_slice(&(value as i64).to_le_bytes());
}

/// An operation with an immediate of full width, which has a shorter opcode for the accumulator.
fn full_immediate(
    buffer: &mut CodeBuffer,
    ty: ValueType,
    [general, extension, accumulator]: [i128; 3],
    operand: Operand,
    value: i128,
) {
    match operand {
        Operand::Register(RAX) => plain(buffer, ty, accumulator),
        _ => modrm_extension(buffer, ty, general, extension, operand),
    }
    immediate(buffer, ty, value);
}

pub fn alu_immediate(buffer: &mut CodeBuffer, ty: ValueType, operation: i128, operand: Operand, value: i128) {
    if ty == ValueType::I8 || i8::try_from(value).is_err() {
        return full_immediate(buffer, ty, [0x81, operation, operation * 8 + 5], operand, value);
    }
    modrm_extension(buffer, ty, 0x83, operation, operand);
    immediate(buffer, ValueType::I8, value);
}

pub fn test_immediate(buffer: &mut CodeBuffer, ty: ValueType, operand: Operand, value: i128) {
    full_immediate(buffer, ty, [0xf7, 0, 0xa9], operand, value);
}

pub fn multiply_immediate(buffer: &mut CodeBuffer, ty: ValueType, target: Reg, operand: Operand, value: i128) {
    let is_short = i8::try_from(value).is_ok();
    modrm(buffer, ty, if is_short { 0x6b } else { 0x69 }, target, operand);
    immediate(buffer, if is_short { ValueType::I8 } else { ty }, value);
}

pub fn shift_immediate(buffer: &mut CodeBuffer, ty: ValueType, operation: i128, operand: Operand, amount: i128) {
    modrm_extension(buffer, ty, if amount == 1 { 0xd1 } else { 0xc1 }, operation, operand);
    if amount != 1 {
        immediate(buffer, ValueType::I8, amount);
    }
}

pub fn move_immediate(buffer: &mut CodeBuffer, ty: ValueType, target: Reg, value: i128) {
    match ty {
        ValueType::I64 => modrm_extension(buffer, ty, 0xc7, 0, target.into()),
        ValueType::I8 => {
            opcode(buffer, ty, 0xb1 + u32::from(code(target) & 7), code(target) >> 3 | byte_rex(target.into()))
        }
        _ => plus_register(buffer, ty, 0xb8, target),
    }
    immediate(buffer, ty, value);
}

/// With the accumulator it is shorter, but `0x90` alone would not clear its upper half.
pub fn exchange(buffer: &mut CodeBuffer, ty: ValueType, a: Reg, b: Reg) {
    match (a, b) {
        (RAX, other) | (other, RAX) if other != RAX && ty != ValueType::I8 => plus_register(buffer, ty, 0x90, other),
        _ => modrm(buffer, ty, 0x87, b, a.into()),
    }
}

pub fn interrupt(buffer: &mut CodeBuffer, number: i128) {
    buffer.bytes.extend_from_slice(&if number == 3 { vec![0xcc] } else { vec![0xcd, number as u8] });
}

pub fn symbol_immediate(buffer: &mut CodeBuffer, symbol: Address) {
    relocated(buffer, elf::R_X86_64_32, symbol);
}

pub fn call_target(buffer: &mut CodeBuffer, byte: i128, symbol: Address) {
    buffer.bytes.push(byte as u8);
    relocated(buffer, elf::R_X86_64_PLT32, symbol);
}

pub fn branch_size(inst: &Inst, distance: i64, _: Features) -> u8 {
    match i8::try_from(distance - 2) {
        Ok(_) => 2,
        Err(_) if inst.opcode == JMP => 5,
        Err(_) => 6,
    }
}

pub fn branch_target(buffer: &mut CodeBuffer, short: i128, long: i128, Branch { distance, size }: Branch) {
    plain(buffer, ValueType::I32, if size == 2 { short } else { long });
    immediate(buffer, if size == 2 { ValueType::I8 } else { ValueType::I32 }, (distance - i64::from(size)).into());
}

/// The multi-byte no-operations that the processor manuals recommend.
pub fn pad(bytes: &mut Vec<u8>, mut count: usize) {
    const NOPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while count > 0 {
        let nop = NOPS[count.min(NOPS.len()) - 1];
        bytes.extend_from_slice(nop);
        count -= nop.len();
    }
}
