//! Integer and float literals.

use num_bigint::BigInt;
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::lexer::Lexer;
use crate::dag::ValueType;
use crate::error::Result;

/// More digits than the widest integer has.
const MAX_DIGITS: usize = 20_000;

/// An integer of any size, as 64-bit pieces from the lowest. The last piece is its sign.
pub fn wide_integer(lexer: &mut Lexer<'_>) -> Result<Vec<u64>> {
    let start = *lexer;
    let number = match lexer.word() {
        word if word.len() > MAX_DIGITS => None,
        [b'u', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16),
        // Its highest set bit is its sign.
        [b's', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16)
            .map(|bits| if bits.bits() == 0 { bits } else { &bits - (BigInt::from(1) << bits.bits()) }),
        digits => BigInt::parse_bytes(digits, 10),
    };
    let mut bytes = number.ok_or_else(|| start.expected("an integer"))?.to_signed_bytes_le();
    let sign = if bytes.last().is_some_and(|top| *top >= 0x80) { 0xff } else { 0 };
    bytes.resize(bytes.len().next_multiple_of(8) + 8, sign);
    Ok(bytes.as_chunks::<8>().0.iter().map(|piece| u64::from_le_bytes(*piece)).collect())
}

/// The bits of an `f32` or `f64`. Both are written as doubles, in decimal or as hexadecimal bits.
pub fn float(lexer: &mut Lexer<'_>, ty: ValueType) -> Result<u64> {
    let start = *lexer;
    let text = std::str::from_utf8(lexer.float_text()).unwrap_or_default();
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse::<f64>().ok().filter(|_| text.contains('.')).map(f64::to_bits),
    };
    let bits = bits.ok_or_else(|| start.expected("a floating-point constant"))?;
    if ty == ValueType::F64 {
        return Ok(bits);
    }
    // Converting would make a signalling NaN quiet.
    if f64::from_bits(bits).is_nan() {
        return Ok(bits >> 63 << 31 | 0xff << 23 | bits >> 29 & 0x7f_ffff);
    }
    let mut is_inexact = false;
    let narrow: Single = Double::from_bits(bits.into()).convert(&mut is_inexact).value;
    if is_inexact { Err(start.error("this constant is not exactly a `float`")) } else { Ok(narrow.to_bits() as u64) }
}
