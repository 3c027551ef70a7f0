//! Functions, calls, and the library functions that the back end calls on its own.

use std::collections::HashMap;

use seldag::abi::{Assigner, libcalls};
use seldag::dag::{Block, NodeId, Opcode, ValueType};
use tablegen_lite::meaning::{Lane, Value};

use super::access::{from_bytes, to_bytes};
use super::{Frame, Interpreter, defined, number, splat};
use crate::tools::Outcome;

/// The bytes of each register, by its number.
pub type Registers = HashMap<u32, Vec<Lane>>;

const STACK_BYTES: u64 = 1 << 13;

impl<'p> Interpreter<'p> {
    /// Calls a function whose arguments are words, and gives the word that it returns, if any.
    pub fn call(&mut self, name: &str, words: &[u64]) -> Outcome<Option<Lane>> {
        let values: Vec<Value> = words.iter().map(|&word| splat(ValueType::I64, word.into())).collect();
        let results = self.run(name, self.place(&values, &vec![ValueType::I64; words.len()], false), 0)?;
        Ok(results
            .into_values()
            .next()
            .map(|bytes| from_bytes(&bytes, ValueType::int(8 * bytes.len() as u32)).lanes.remove(0)))
    }

    fn registers_for(&self, types: &[ValueType], are_results: bool) -> Vec<u32> {
        let convention = &self.description.convention;
        let mut assigner =
            Assigner::new(self.description, if are_results { convention.results } else { convention.arguments });
        types.iter().map(|&ty| assigner.register(ty).unwrap().number() as u32).collect()
    }

    fn place(&self, values: &[Value], types: &[ValueType], are_results: bool) -> Registers {
        self.registers_for(types, are_results).into_iter().zip(values.iter().map(to_bytes)).collect()
    }

    pub(super) fn receive(&mut self, registers: &Registers, register: u32, ty: ValueType) -> Outcome<Value> {
        let mut bytes = registers.get(&register).ok_or("nothing is passed in that register")?.clone();
        bytes.resize_with(ty.bytes() as usize, || self.stray(8, false));
        Ok(from_bytes(&bytes, ty))
    }

    fn passed(frame: &Frame<'p>, node: NodeId, values: &[Value]) -> Registers {
        frame
            .dag
            .list(node)
            .iter()
            .rev()
            .map(|&register| register as u32)
            .zip(values.iter().rev().map(to_bytes))
            .collect()
    }

    pub(super) fn call_node(&mut self, frame: &Frame<'p>, node: NodeId, operands: Vec<Value>) -> Outcome<Registers> {
        let name = &self.program.symbols.get(number(&operands[0].lanes[0]) as usize).ok_or("a call of no function")?.0;
        self.run(name, Self::passed(frame, node, &operands), frame.stack_pointer)
    }

    fn run(&mut self, name: &str, arguments: Registers, incoming: u64) -> Outcome<Registers> {
        let Some(dag) = self.program.functions.get(name) else { return self.library(name, &arguments) };
        let mut slots: Vec<u64> =
            dag.slots.values().map(|slot| self.memory.add(&vec![0xa5; slot.size as usize])).collect();
        slots[0] = incoming;
        // An entry of a jump table is the number of its block.
        let entries = |table: &Vec<Block>| {
            table.iter().flat_map(|block| u64::from(block.as_u32()).to_le_bytes()).collect::<Vec<u8>>()
        };
        let tables = dag.jump_tables.iter().map(|table| self.memory.add(&entries(table))).collect();
        let stack_pointer = self.memory.add(&[0xa5; STACK_BYTES as usize]) + STACK_BYTES / 4 + 16;
        let mut frame = Frame {
            dag,
            values: vec![None; dag.node_bound()],
            arguments,
            results: HashMap::new(),
            slots,
            tables,
            stack_pointer,
        };
        let (mut block, mut previous) = (Block::ENTRY, Block::ENTRY);
        loop {
            self.run_block(&mut frame, block, previous).map_err(|cause| format!("in `{name}`: {cause}"))?;
            let (end, successors) = (dag.last_node(block), &dag[block].successors);
            let operands: Vec<Value> =
                dag.operands(end)[1..].iter().map(|&operand| self.value(&frame, operand)).collect::<Outcome<_>>()?;
            let next = match dag[end].opcode {
                Opcode::Jump => successors[0].target,
                Opcode::Branch => successors[1 - defined(&operands[0].lanes[0], "the condition")? as usize].target,
                Opcode::IndirectJump => Block::from_u32(defined(&operands[0].lanes[0], "the target")? as u32),
                Opcode::Ret => return Ok(Self::passed(&frame, end, &operands)),
                Opcode::TailCall => return self.call_node(&frame, end, operands),
                other => return Err(format!("`{name}` reaches `{}`", other.name())),
            };
            (previous, block) = (block, next);
        }
    }

    fn arguments(&mut self, registers: &Registers, ty: ValueType, count: usize) -> Outcome<Vec<Value>> {
        let (part, each) = self.legality.registers(ty);
        let places = self.registers_for(&vec![part; count * each as usize], false);
        let parts: Vec<Value> =
            places.into_iter().map(|register| self.receive(registers, register, part)).collect::<Outcome<_>>()?;
        parts.chunks(each as usize).map(|parts| self.join(parts.to_vec(), ty)).collect()
    }

    fn library(&mut self, name: &str, registers: &Registers) -> Outcome<Registers> {
        if let Some(&(opcode, ty, from, _)) = libcalls().iter().find(|row| row.3 == name) {
            let operands = self.arguments(registers, from, opcode.info().operands.len())?;
            let result = self.compute(opcode, [ty, from], 0, &[], &operands)?;
            let parts = self.split(result, ty)?;
            return Ok(self.place(&parts, &vec![self.legality.registers(ty).0; parts.len()], true));
        }
        let words = self.arguments(registers, ValueType::I64, 3)?;
        let [target, source, size] = [0, 1, 2].map(|index| number(&words[index].lanes[0]));
        let bytes = match name {
            "memset" => vec![to_bytes(&words[1]).remove(0); size as usize],
            "memcpy" | "memmove" => self.memory.access(source, size as usize, false)?.to_vec(),
            _ => return Err(format!("`{name}` is not known")),
        };
        self.memory.access(target, size as usize, true)?.clone_from_slice(&bytes);
        Ok(self.place(&words[..1], &[ValueType::I64], true))
    }
}
