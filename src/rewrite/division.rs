//! Division by a constant as multiplication by a scaled reciprocal (Granlund and Montgomery).
//!
//! With `m = ceil(2^s / d)` and error `e = m * d - 2^s`, `x * m >> s` is `x / d` for all `x < 2^n`
//! as soon as `e <= 2^(s - n)`. Types of up to 32 bits are multiplied as `i64`.

use super::Rewriter;
use crate::dag::{Opcode, SDValue, ValueType};

/// The multiplier and the smallest shift from `least` on that divide `bits`-bit numbers by `divisor`,
/// which is no power of two.
fn reciprocal(divisor: u64, bits: u32, least: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let candidates = (least.max(bits)..=128).map(|shift| ((u128::MAX >> (128 - shift)) / divisor + 1, shift));
    let error = |(multiplier, shift): &(u128, u32)| {
        multiplier.wrapping_mul(divisor).wrapping_sub(1u128.checked_shl(*shift).unwrap_or(0))
    };
    candidates.into_iter().find(|candidate| error(candidate) <= 1 << (candidate.1 - bits)).unwrap_or_default()
}

pub fn udiv_by_constant(cx: &mut Rewriter<'_>, x: SDValue, divisor: i128) -> SDValue {
    let (dag, divisor) = (&mut *cx.dag, divisor as u64);
    let ty = dag.ty(x);
    let bits = ty.bits() - (dag.known_bits(x).zeros << (64 - ty.bits())).leading_ones().min(ty.bits() - 1);
    let wide = dag.resize(Opcode::Zext, x, ValueType::I64);
    let (multiplier, shift) = reciprocal(divisor, bits, 0);
    let quotient = if shift < 64 && multiplier << bits >> 64 == 0 {
        let product = dag.binary_constant(Opcode::Mul, wide, multiplier as i128);
        dag.binary_constant(Opcode::Lshr, product, shift.into())
    } else {
        let (multiplier, shift) = reciprocal(divisor, bits, 64);
        let high = dag.binary_constant(Opcode::Mulhu, wide, multiplier as i128);
        if multiplier >> 64 == 0 {
            dag.binary_constant(Opcode::Lshr, high, (shift - 64).into())
        } else {
            // The multiplier's 65th bit adds x; halving the difference first keeps the sum in range.
            let difference = dag.binary(Opcode::Sub, wide, high);
            let half = dag.binary_constant(Opcode::Lshr, difference, 1);
            let mean = dag.binary(Opcode::Add, half, high);
            dag.binary_constant(Opcode::Lshr, mean, (shift - 65).into())
        }
    };
    dag.resize(Opcode::Trunc, quotient, ty)
}

pub fn sdiv_by_constant(cx: &mut Rewriter<'_>, x: SDValue, divisor: i128) -> SDValue {
    let dag = &mut *cx.dag;
    let ty = dag.ty(x);
    let magnitude = divisor.unsigned_abs() as u64;
    let quotient = if magnitude.is_power_of_two() {
        let sign = dag.binary_constant(Opcode::Ashr, x, (ty.bits() - 1).into());
        let bias = dag.binary_constant(Opcode::And, sign, (magnitude - 1).into());
        let raised = dag.binary(Opcode::Add, x, bias);
        dag.binary_constant(Opcode::Ashr, raised, magnitude.ilog2().into())
    } else {
        let wide = dag.resize(Opcode::Sext, x, ValueType::I64);
        let (multiplier, shift) = reciprocal(magnitude, ty.bits() - 1, if ty.bits() <= 32 { 0 } else { 64 });
        let floor = if ty.bits() <= 32 {
            let product = dag.binary_constant(Opcode::Mul, wide, multiplier as i128);
            dag.binary_constant(Opcode::Ashr, product, shift.into())
        } else {
            let high = dag.binary_constant(Opcode::Mulhs, wide, multiplier as i128);
            // A multiplier with its top bit set was read as 2^64 too small.
            let high = if multiplier >> 63 != 0 { dag.binary(Opcode::Add, high, wide) } else { high };
            dag.binary_constant(Opcode::Ashr, high, (shift - 64).into())
        };
        // That rounded down, and a negative dividend must round up.
        let (floor, is_negative) =
            (dag.resize(Opcode::Trunc, floor, ty), dag.binary_constant(Opcode::Lshr, x, (ty.bits() - 1).into()));
        dag.binary(Opcode::Add, floor, is_negative)
    };
    let zero = dag.constant(ty, 0);
    if divisor < 0 { dag.binary(Opcode::Sub, zero, quotient) } else { quotient }
}
