//! Loads and stores. An access must have the alignment that it claims.

use seldag::dag::{MemOperand, NodeId, Opcode, OpcodeInfo, SelectionDAG, ValueType};
use tablegen_lite::meaning::{Lane, Layout, Value};

use super::{Interpreter, defined, layout, number};
use crate::tools::Outcome;

/// The last is filled with zeros.
pub fn to_bytes(value: &Value) -> Vec<Lane> {
    let (bits, count) = (value.layout.bits, value.layout.count());
    let lanes = (count..).find(|lanes| (lanes * bits).is_multiple_of(8)).unwrap();
    let mut padded = Value { layout: Layout { lanes, ..value.layout }, lanes: value.lanes.clone() };
    padded.lanes.resize(lanes as usize, Lane::new(bits, 0u8.into(), false));
    padded.reinterpret(Layout { lanes: (bits * count).div_ceil(8), ..Layout::int(8) }).lanes
}

pub fn from_bytes(bytes: &[Lane], ty: ValueType) -> Value {
    Value { layout: Layout { lanes: bytes.len() as u32, ..Layout::int(8) }, lanes: bytes.to_vec() }
        .reinterpret(layout(ty))
}

impl Interpreter<'_> {
    /// Stores `value` if there is one, and gives what is then there.
    fn transfer(&mut self, address: u64, ty: ValueType, value: Option<&Value>, memory: MemOperand) -> Outcome<Value> {
        if !address.is_multiple_of(memory.align()) {
            return Err(format!("{address:#x} is not a multiple of {}", memory.align()));
        }
        let all = (address..).take(ty.bytes() as usize).map(|byte| (byte, value.is_some()));
        self.memory.volatile.extend(all.filter(|_| memory.is_volatile()));
        let bytes = self.memory.access(address, ty.bytes() as usize, value.is_some())?;
        value.into_iter().for_each(|value| bytes.clone_from_slice(&to_bytes(value)));
        Ok(from_bytes(bytes, ty))
    }

    pub(super) fn access(
        &mut self,
        dag: &SelectionDAG,
        node: NodeId,
        mut operands: Vec<Value>,
    ) -> Outcome<Option<Value>> {
        let (opcode, memory, ty, narrow) =
            (dag[node].opcode, dag.mem_operand(node), dag.key_type(node), dag.source_type(node));
        let extension = if opcode.name().contains("sext") { Opcode::Sext } else { Opcode::Zext };
        let stored = (!opcode.is(OpcodeInfo::READS))
            .then(|| self.convert(Opcode::Trunc, operands.remove(0), ty, narrow))
            .transpose()?;
        if !opcode.is(OpcodeInfo::MASKED) {
            let held =
                self.transfer(defined(&operands[0].lanes[0], "the address")?, narrow, stored.as_ref(), memory)?;
            return stored.is_none().then(|| self.convert(extension, held, narrow, ty)).transpose();
        }
        let (mut result, mut taken) = (operands.get(2).cloned(), 0);
        for (place, enabled) in operands[1].lanes.iter().take(ty.lanes() as usize).enumerate() {
            if defined(enabled, "the mask")? == 0 {
                continue;
            }
            let offset = u64::from(narrow.lane().bytes()) * if memory.is_expanding() { taken } else { place as u64 };
            let (address, memory) = match operands[0].layout.lanes {
                0 => (number(&operands[0].lanes[0]).wrapping_add(offset), memory.offset_by(offset)),
                _ => (defined(&operands[0].lanes[place], "the address")?, memory),
            };
            let lane = stored
                .as_ref()
                .map(|value| Value { layout: value.layout.lane(), lanes: vec![value.lanes[place].clone()] });
            let held = self.transfer(address, narrow.lane(), lane.as_ref(), memory)?;
            if let Some(result) = &mut result {
                result.lanes[place] = self.convert(extension, held, narrow.lane(), ty.lane())?.lanes.remove(0);
            }
            taken += 1;
        }
        Ok(result)
    }
}
