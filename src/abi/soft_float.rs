//! How floats that have no registers of their own cross a call.

use crate::dag::{Extended, FrameSlot, Load, MemOperand, Opcode, SDValue, SelectionDAG, ValueType};
use crate::isa::Convention;

/// The type that `ty` is passed as. An `f80` is passed in memory, as it is.
pub fn carrier(convention: &Convention, ty: ValueType) -> ValueType {
    match ty {
        ValueType::F16 | ValueType::BF16 => ValueType::F32,
        ValueType::F128 if !convention.has(Convention::FLOATS_OVERFLOW) => ValueType::I64.vector(2),
        _ if ty.is_soft() && ty != ValueType::F80 => ty.as_int(),
        _ => ty,
    }
}

/// `value` as its carrier. Ones above 16 bits make a NaN, as RISC-V wants.
pub fn to_carrier(dag: &mut SelectionDAG, convention: &Convention, value: SDValue) -> SDValue {
    let (ty, carrier) = (dag.ty(value), carrier(convention, dag.ty(value)));
    if ty.bits() == carrier.bits() {
        return dag.bitcast(value, carrier);
    }
    let bits = dag.bitcast(value, ty.as_int());
    let wide = dag.node(Opcode::Anyext, ValueType::I32, &[bits]);
    let boxed = dag.binary_constant(Opcode::Or, wide, -0x1_0000);
    dag.bitcast(boxed, carrier)
}

/// The `ty` in the low bits of `value`.
pub fn from_carrier(dag: &mut SelectionDAG, value: SDValue, ty: ValueType) -> SDValue {
    if dag.ty(value).bits() == ty.bits() {
        return dag.bitcast(value, ty);
    }
    let bits = dag.bitcast(value, dag.ty(value).as_int());
    let narrow = dag.resize(Opcode::Trunc, bits, ty.as_int());
    dag.bitcast(narrow, ty)
}

pub fn extended_slot(dag: &mut SelectionDAG) -> FrameSlot {
    dag.add_slot(32, 16)
}

/// Stores `operands` in `slot` and works on them there. Returns the chain.
pub fn extended(
    dag: &mut SelectionDAG,
    operation: Extended,
    chain: SDValue,
    slot: FrameSlot,
    operands: &[SDValue],
) -> SDValue {
    let start = dag.frame_address(slot);
    let stores = operands.iter().zip([0, 16]).map(|(&operand, offset)| {
        let address = dag.offset_address(start, offset);
        dag.store_value(chain, operand, address, MemOperand::aligned(16))
    });
    let stores: Vec<SDValue> = stores.collect();
    let chain = if stores.is_empty() { chain } else { dag.token_factor(&stores) };
    dag.node_with(Opcode::Extended, ValueType::CHAIN, &[chain, start], operation as u32)
}

pub fn extended_result(dag: &mut SelectionDAG, chain: SDValue, slot: FrameSlot, ty: ValueType) -> SDValue {
    let start = dag.frame_address(slot);
    dag.load(Load::new(chain, start, ty, MemOperand::aligned(16))).value()
}
