//! Integer and float literals.

use num_bigint::BigInt;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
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

/// The bits of a float. Each may be written as a double, in decimal or as hexadecimal bits. The others
/// than `f32` and `f64` may also be written as their own bits, after a letter.
pub fn float(lexer: &mut Lexer<'_>, ty: ValueType) -> Result<u128> {
    let start = *lexer;
    let text = std::str::from_utf8(lexer.float_text()).unwrap_or_default();
    let malformed = || start.expected(&format!("a constant of type {ty}"));
    let letters =
        [("0xH", ValueType::F16), ("0xR", ValueType::BF16), ("0xK", ValueType::F80), ("0xL", ValueType::F128)];
    if let Some(digits) = letters.iter().find(|(_, own)| *own == ty).and_then(|(prefix, _)| text.strip_prefix(prefix)) {
        let bits = u128::from_str_radix(digits, 16).ok().filter(|_| 4 * digits.len() <= ty.bits() as usize);
        // An `fp128` has its low half first.
        return bits.map(|bits| if ty == ValueType::F128 { bits.rotate_left(64) } else { bits }).ok_or_else(malformed);
    }
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse::<f64>().ok().filter(|_| text.contains('.')).map(f64::to_bits),
    };
    let (bits, mut is_inexact) = (u128::from(bits.ok_or_else(malformed)?), false);
    let double = Double::from_bits(bits);
    let own = match ty {
        ValueType::F64 => bits,
        // Converting would make a signalling NaN quiet.
        ValueType::F32 if double.is_nan() => bits >> 63 << 31 | 0xff << 23 | bits >> 29 & 0x7f_ffff,
        ValueType::F32 => converted::<Single>(double, &mut is_inexact),
        ValueType::F16 => converted::<Half>(double, &mut is_inexact),
        ValueType::BF16 => converted::<BFloat>(double, &mut is_inexact),
        ValueType::F80 => converted::<X87DoubleExtended>(double, &mut is_inexact),
        _ => converted::<Quad>(double, &mut is_inexact),
    };
    if is_inexact { Err(start.error(format!("this constant is not exactly an {ty}"))) } else { Ok(own) }
}

fn converted<T: Float>(double: Double, is_inexact: &mut bool) -> u128
where
    Double: FloatConvert<T>,
{
    double.convert(is_inexact).value.to_bits()
}
