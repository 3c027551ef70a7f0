//! Calls as nodes, for the builder and for the legalizer's library calls.
//!
//! A value crosses a call as the legal registers that its type comes to. `part` nodes take an illegal
//! value apart and `join` nodes put one together; the legalizer removes both.

mod assign;
mod c_type;
mod libcall;
mod soft_float;

use smallvec::SmallVec;

pub use assign::{Assigner, Location, Role};
pub use c_type::{CType, Scalar, Signature};
pub use libcall::{JIT_THREAD_ADDRESS, OUTLINE_ORDERINGS, declare_runtime, libcall_name, libcalls};
pub use soft_float::{carrier, extended, extended_result, extended_slot, from_carrier, to_carrier};

use crate::dag::{NodeFlags, Opcode, SDValue, SelectionDAG, ValueType};
use crate::error::{Error, Result};
use crate::isa::{Legality, Reg, Subtarget, TypeAction};
use crate::module::{Module, SymbolId};

pub type Parts = SmallVec<[SDValue; 4]>;

/// `value` as legal registers.
pub fn split(dag: &mut SelectionDAG, legality: &Legality, value: SDValue) -> Parts {
    match legality.registers(dag.ty(value)) {
        (ty, 1) if ty == dag.ty(value) => Parts::from_slice(&[value]),
        (ty, count) => (0..count).map(|index| dag.node_with(Opcode::Part, ty, &[value], index)).collect(),
    }
}

/// The value of type `ty` that `registers` hold.
pub fn join(dag: &mut SelectionDAG, legality: &Legality, ty: ValueType, registers: &[SDValue]) -> SDValue {
    let parts: Parts = match legality.type_action(ty) {
        TypeAction::Legal => return registers[0],
        TypeAction::Promote(wider) => Parts::from_slice(&[join(dag, legality, wider, registers)]),
        TypeAction::Split { part, count } => {
            registers.chunks(registers.len() / count as usize).map(|each| join(dag, legality, part, each)).collect()
        }
    };
    dag.node(Opcode::Join, ty, &parts)
}

/// Like [`join`], for registers that other code filled, and so of which only the low bits count.
pub fn receive(dag: &mut SelectionDAG, legality: &Legality, ty: ValueType, registers: &[SDValue]) -> SDValue {
    let held_as = if let TypeAction::Promote(wider) = legality.type_action(ty) { wider } else { ty };
    let held = join(dag, legality, held_as, registers);
    dag.resize(Opcode::Trunc, held, ty)
}

pub fn symbol_address(dag: &mut SelectionDAG, module: &Module, id: SymbolId) -> SDValue {
    let symbol = &module.symbols[id];
    let opcode = if symbol.is_local && !symbol.is_indirect { Opcode::GlobalAddress } else { Opcode::GotAddress };
    dag.leaf(
        opcode,
        ValueType::POINTER,
        id.as_u32(),
        if symbol.is_distinct_object() { NodeFlags::DISTINCT_OBJECT } else { NodeFlags::NONE },
    )
}

/// The address of a function of the C or compiler runtime, which the module must have declared.
pub fn runtime_address(dag: &mut SelectionDAG, module: &Module, name: &str) -> Result<SDValue> {
    let id = module
        .find(name.as_bytes())
        .ok_or_else(|| Error::new(format!("the runtime function `{name}` is not declared")))?;
    Ok(symbol_address(dag, module, id))
}

/// The call that a `thread_address` node becomes.
pub fn thread_address(
    dag: &mut SelectionDAG,
    subtarget: &Subtarget,
    module: &Module,
    node: SDValue,
) -> Result<SDValue> {
    let (symbol, pointer) = (dag[node].immediate, ValueType::POINTER);
    if subtarget.is_for_jit {
        let variable = dag.leaf(Opcode::GotAddress, pointer, symbol, NodeFlags::NONE);
        let callee = runtime_address(dag, module, JIT_THREAD_ADDRESS)?;
        return Ok(pure_call(dag, subtarget, callee, &[variable], pointer));
    }
    if subtarget.legality.is_legal(Opcode::ThreadDescriptor, pointer) {
        let descriptor = dag.leaf(Opcode::ThreadDescriptor, pointer, symbol, NodeFlags::NONE);
        return Ok(pure_call(dag, subtarget, descriptor, &[], pointer));
    }
    let index = dag.leaf(Opcode::ThreadIndex, pointer, symbol, NodeFlags::NONE);
    let callee = runtime_address(dag, module, "__tls_get_addr")?;
    Ok(pure_call(dag, subtarget, callee, &[index], pointer))
}

/// A call or a return: `leading` operands, and then values in their registers.
pub fn transfer(
    dag: &mut SelectionDAG,
    opcode: Opcode,
    leading: &[SDValue],
    passed: &[(Reg, SDValue)],
    flags: NodeFlags,
) -> SDValue {
    let operands: SmallVec<[SDValue; 10]> =
        leading.iter().copied().chain(passed.iter().map(|(_, value)| *value)).collect();
    let registers = dag.add_list(passed.iter().map(|(reg, _)| reg.number() as u64));
    dag.flagged_node(opcode, ValueType::CHAIN, &operands, registers, flags)
}

/// Calls a function that touches no memory, and whose arguments and result all fit in registers.
pub fn pure_call(
    dag: &mut SelectionDAG,
    subtarget: &Subtarget,
    callee: SDValue,
    arguments: &[SDValue],
    result: ValueType,
) -> SDValue {
    let (description, legality) = (subtarget.description, &subtarget.legality);
    let mut assigner = Assigner::new(description, description.convention.arguments);
    let parts: Parts = arguments
        .iter()
        .flat_map(|&argument| {
            let carried = to_carrier(dag, &description.convention, argument);
            split(dag, legality, carried)
        })
        .collect();
    let passed: Vec<(Reg, SDValue)> =
        parts.iter().filter_map(|&part| Some((assigner.register(dag.ty(part))?, part))).collect();
    let call = transfer(dag, Opcode::Call, &[dag.entry_token(dag.current_block()), callee], &passed, NodeFlags::NONE);
    let carrier = carrier(&description.convention, result);
    let (mut assigner, (ty, count)) =
        (Assigner::new(description, description.convention.results), legality.registers(carrier));
    let registers: Parts = (0..count)
        .filter_map(|_| Some(dag.node_with(Opcode::CallResult, ty, &[call], assigner.register(ty)?.number() as u32)))
        .collect();
    let carried = receive(dag, legality, carrier, &registers);
    from_carrier(dag, carried, result)
}
