//! The functions that `targets/common/helpers.tdl` declares.

use super::Rewriter;
pub use super::division::{sdiv_by_constant, udiv_by_constant};
use crate::dag::{FloatCond, IntCond, NodeFlags, Opcode, SDValue, SelectionDAG, ValueType, low_mask, sign_extend};

pub fn bits(ty: ValueType) -> i128 {
    ty.lane_bits().into()
}

pub fn lanes(ty: ValueType) -> i128 {
    ty.lanes().into()
}

pub fn bool_type(ty: ValueType) -> ValueType {
    ty.as_bool()
}

pub fn is_vector(ty: ValueType) -> bool {
    ty.is_vector()
}

pub fn is_int(ty: ValueType) -> bool {
    ty.is_int()
}

pub fn is_word(ty: ValueType) -> bool {
    matches!(ty.lane_bits(), 8 | 16 | 32 | 64)
}

pub fn int_type(shape: ValueType, bits: i128) -> ValueType {
    shape.with_lane(ValueType::int(bits as u32))
}

pub fn fraction_bits(ty: ValueType) -> i128 {
    ty.fraction_bits().into()
}

pub fn float_type(shape: ValueType, bits: i128) -> ValueType {
    shape.with_lane(ValueType::float(bits as u32))
}

pub fn library_type(ty: ValueType) -> ValueType {
    ValueType::int(ty.bits().next_power_of_two().clamp(32, 128))
}

pub fn lane_type(ty: ValueType) -> ValueType {
    ty.lane()
}

pub fn bit_type(ty: ValueType) -> ValueType {
    ty.as_int()
}

/// Of a scalar, a vector of one lane, which no target has.
pub fn halved(ty: ValueType) -> ValueType {
    ValueType::int(ty.lane_bits() * 2).vector(ty.lanes().div_ceil(2))
}

pub fn is_pow2(number: i128) -> bool {
    number > 0 && number & (number - 1) == 0
}

pub fn log2(number: i128) -> i128 {
    number.checked_ilog2().unwrap_or(0).into()
}

pub fn trailing_zeros(number: i128) -> i128 {
    (number as u64).trailing_zeros().into()
}

/// At most 64 bits are set.
pub fn mask(count: i128) -> i128 {
    low_mask(count as u32).into()
}

pub fn min(a: i128, b: i128) -> i128 {
    a.min(b)
}

pub fn wrap_signed(number: i128, ty: ValueType) -> i128 {
    sign_extend(number as u64, ty.lane_bits()).into()
}

pub fn repeat_byte(byte: i128, ty: ValueType) -> i128 {
    mask(bits(ty)) / 0xff * byte
}

pub fn odd_inverse(odd: i128) -> i128 {
    // Newton's iteration doubles the correct bits, of which an odd number starts with three.
    let odd = odd as u64;
    (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse)))).into()
}

pub fn float_pow2(exponent: i128, ty: ValueType) -> i128 {
    let bias = mask(bits(ty) - fraction_bits(ty) - 2);
    (exponent + bias).min(2 * bias + 1) << fraction_bits(ty) | i128::from(ty.lane() == ValueType::F80) << 63
}

pub fn inverse(condition: IntCond) -> IntCond {
    condition.inverse()
}

pub fn swapped(condition: IntCond) -> IntCond {
    condition.swapped()
}

pub fn unsigned(condition: IntCond) -> IntCond {
    condition.unsigned()
}

pub fn signed(condition: IntCond) -> IntCond {
    condition.signed()
}

pub fn is_signed(condition: IntCond) -> bool {
    condition.is_signed()
}

pub fn is_equality(condition: IntCond) -> bool {
    condition.is_equality()
}

pub fn float_inverse(condition: FloatCond) -> FloatCond {
    condition.inverse()
}

pub fn known_zeros(dag: &SelectionDAG, value: SDValue) -> i128 {
    dag.known_bits(value).zeros.into()
}

pub fn sign_bits(dag: &SelectionDAG, value: SDValue) -> i128 {
    dag.sign_bits(value).into()
}

pub fn is_nonnegative(dag: &SelectionDAG, value: SDValue) -> bool {
    dag.known_bits(value).zeros.checked_shr(dag.ty(value).lane_bits() - 1) == Some(1)
}

pub fn has_udiv(dag: &SelectionDAG, a: SDValue, b: SDValue) -> bool {
    dag.find(Opcode::Udiv, a, b).is_some()
}

pub fn has_sdiv(dag: &SelectionDAG, a: SDValue, b: SDValue) -> bool {
    dag.find(Opcode::Sdiv, a, b).is_some()
}

/// `kept` is an operand of `model`, and `changed` stands for the other.
pub fn add_like(cx: &mut Rewriter<'_>, model: SDValue, changed: SDValue, kept: SDValue) -> SDValue {
    let (first, second) = if cx.dag.operand(model, 0) == kept { (kept, changed) } else { (changed, kept) };
    if cx.dag[model].has(NodeFlags::INDEXES) {
        cx.dag.index_pointer(first, second)
    } else {
        cx.dag.binary(Opcode::Add, first, second)
    }
}

pub fn swap_lane_bytes(cx: &mut Rewriter<'_>, vector: SDValue) -> SDValue {
    let ty = cx.dag.ty(vector);
    let bytes = cx.dag.bitcast(vector, ValueType::I8.vector(ty.bytes()));
    let picked: Vec<u64> = (0..ty.bytes()).map(|byte| (byte ^ (ty.lane().bytes() - 1)).into()).collect();
    let swapped = cx.dag.shuffle(bytes, bytes, &picked);
    cx.dag.bitcast(swapped, ty)
}
