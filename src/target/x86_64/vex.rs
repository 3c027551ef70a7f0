//! VEX and EVEX encodings: `prefix opcode ModRM [SIB] [displacement] [immediate]`.
//!
//! An opcode is written as for SSE, with the marks below above its 32 bits. The type gives the length
//! of the vectors. EVEX is used for 512 bits, for a mask, or where it is asked for.

use super::encode::{Operand, code, immediate, modrm_bytes};
use crate::dag::ValueType;
use crate::emit::CodeBuffer;
use crate::isa::Reg;

const WIDE: i128 = 1 << 32;
const NARROW: i128 = 1 << 33;
const EVEX: i128 = 1 << 34;
const ZEROING: i128 = 1 << 35;
const MASK_SHIFT: u32 = 36;
const READING_SHIFT: u32 = 40;

/// Sets W if the lanes are 64 bits. EVEX does that anyway for the type that gives its length.
pub fn wide(ty: ValueType) -> i128 {
    if ty.lane_bits() == 64 { WIDE } else { 0 }
}

/// Keeps EVEX from doing so.
pub fn narrow() -> i128 {
    NARROW
}

pub fn evex() -> i128 {
    EVEX
}

pub fn under(mask: Reg) -> i128 {
    EVEX | i128::from(code(mask)) << MASK_SHIFT
}

pub fn zeroing(mask: Reg) -> i128 {
    ZEROING | under(mask)
}

/// The unit of a short EVEX displacement, if that is not the whole vector.
pub fn reading(ty: ValueType) -> i128 {
    i128::from(ty.bytes()) << READING_SHIFT
}

fn encode(buffer: &mut CodeBuffer, ty: ValueType, marks: i128, field: u8, second: u8, operand: Operand) {
    let bytes = (marks as u32).to_be_bytes();
    let (prefix, map) = match bytes[..3] {
        [prefix, 0x0f, escape @ (0x38 | 0x3a)] => (prefix, if escape == 0x38 { 2 } else { 3 }),
        _ => (bytes[1], 1),
    };
    let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&known| known == prefix).unwrap_or(0) as u8;
    let (length, has) = ((ty.bytes() / 32) as u8, |mark: i128| marks & mark != 0);
    // The upper bits of the registers, and the second source, are stored inverted.
    let (upper, middle) = (!((field >> 3) << 2 | operand.upper_bits()) << 5, (!second & 15) << 3 | prefix);
    let mut unit = 1;
    if length == 2 || has(EVEX) {
        let is_wide = has(WIDE) || ty.lane_bits() == 64 && !has(NARROW);
        let last = u8::from(has(ZEROING)) << 7 | length << 5 | 8 | (marks >> MASK_SHIFT) as u8 & 7;
        buffer.bytes.extend_from_slice(&[0x62, upper | 0x10 | map, u8::from(is_wide) << 7 | middle | 4, last]);
        unit = Some((marks >> READING_SHIFT) as i32).filter(|&bytes| bytes != 0).unwrap_or(ty.bytes() as i32);
    } else if map == 1 && !has(WIDE) && operand.upper_bits() == 0 {
        buffer.bytes.extend_from_slice(&[0xc5, upper & 0x80 | middle | length << 2]);
    } else {
        buffer.bytes.extend_from_slice(&[0xc4, upper | map, u8::from(has(WIDE)) << 7 | middle | length << 2]);
    }
    buffer.bytes.push(bytes[3]);
    modrm_bytes(buffer, field, operand, unit);
}

pub fn vex(buffer: &mut CodeBuffer, ty: ValueType, marks: i128, reg: Reg, second: Reg, operand: Operand) {
    encode(buffer, ty, marks, code(reg), code(second), operand);
}

pub fn vex_unary(buffer: &mut CodeBuffer, ty: ValueType, marks: i128, reg: Reg, operand: Operand) {
    encode(buffer, ty, marks, code(reg), 0, operand);
}

pub fn vex_extension(
    buffer: &mut CodeBuffer,
    ty: ValueType,
    marks: i128,
    extension: i128,
    second: Reg,
    operand: Operand,
) {
    encode(buffer, ty, marks, extension as u8, code(second), operand);
}

/// A move between registers, as a load or as a store, whichever is shorter.
pub fn vex_move(buffer: &mut CodeBuffer, ty: ValueType, load: i128, store: i128, target: Reg, source: Reg) {
    if ty.bytes() < 64 && code(source) >= 8 && code(target) < 8 {
        vex_unary(buffer, ty, store, source, target.into());
    } else {
        vex_unary(buffer, ty, load, target, source.into());
    }
}

pub fn register_immediate(buffer: &mut CodeBuffer, reg: Reg) {
    immediate(buffer, ValueType::I8, i128::from(code(reg)) << 4);
}
