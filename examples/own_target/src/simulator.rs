//! Runs selected instructions, with a cell for each register of either kind.

use std::collections::HashMap;

use seldag::selected::{Instruction, MachineOperand, Register, Selected};

type Registers = HashMap<Register, u64>;

/// Gives the result of any instruction but a store or a terminator.
fn evaluate(instruction: &Instruction, registers: &Registers, memory: &[u64]) -> u64 {
    let value = |operand: &MachineOperand| match operand {
        MachineOperand::Register(register) => registers.get(register).copied(),
        MachineOperand::Immediate(number) => Some(*number as u64),
        MachineOperand::Address(address) => Some(registers[&address.base?].wrapping_add(address.displacement as u64)),
        MachineOperand::Condition(_) => None,
    };
    let sources = instruction
        .operands
        .iter()
        .filter(|&operand| instruction.result.map(MachineOperand::Register).as_ref() != Some(operand));
    match (instruction.mnemonic(), &sources.filter_map(value).collect::<Vec<_>>()[..]) {
        ("copy" | "set", &[a]) => a,
        ("get", &[address]) => memory[address as usize / 8],
        ("count", &[a]) => a.count_ones().into(),
        ("add", &[a, b]) => a.wrapping_add(b),
        ("sub", &[a, b]) => a.wrapping_sub(b),
        ("mul", &[a, b]) => a.wrapping_mul(b),
        ("and", &[a, b]) => a & b,
        ("shl", &[a, b]) => a << b,
        ("lshr", &[a, b]) => a >> b,
        ("is_ne", &[a, b]) => (a != b).into(),
        ("is_ugt", &[a, b]) => (a > b).into(),
        ("is_slt", &[a, b]) => ((a as i64) < b as i64).into(),
        ("is_sgt", &[a, b]) => (a as i64 > b as i64).into(),
        _ => panic!("the simulator lacks `{}`", instruction.text),
    }
}

/// Returns what the function leaves in `r0`. The words of `memory` start at address zero.
pub fn run(function: &Selected, arguments: [u64; 2], memory: &[u64]) -> u64 {
    let mut registers: Registers = ["r0", "r1"].map(Register::Physical).into_iter().zip(arguments).collect();
    let (mut previous, mut current) = (0, 0);
    loop {
        let (block, before) = (&function.blocks[current], registers.clone());
        for phi in &block.phis {
            let source = phi.incoming.iter().find(|(from, _)| *from == previous).and_then(|(_, source)| *source);
            let value = source.map_or(0, |source| match &function.registers[source].recipe {
                Some(recipe) => evaluate(recipe, &before, memory),
                None => before[&Register::Virtual(source)],
            });
            registers.insert(Register::Virtual(phi.result), value);
        }
        for instruction in &block.instructions {
            match (instruction.result, instruction.mnemonic()) {
                (Some(result), _) => _ = registers.insert(result, evaluate(instruction, &registers, memory)),
                (None, "return") => return registers[&Register::Physical("r0")],
                (None, _) => {
                    let falls_through = instruction.sources.first().is_some_and(|condition| registers[condition] == 0);
                    previous = std::mem::replace(&mut current, block.successors[usize::from(falls_through)]);
                }
            }
        }
    }
}
