//! Constants, addresses and offsets that take more than one instruction. t6 is the scratch register.

use super::tables::*;
use crate::dag::sign_extend;
use crate::isa::Reg;
use crate::machine::{Address, Anchor, Inst};

pub fn fits(offset: i64) -> bool {
    (-2048..2048).contains(&offset)
}

fn with_immediate(opcode: u16, result: Reg, source: Reg, imm: i64) -> Inst {
    Inst { imm, ..Inst::unary(opcode, result, source) }
}

/// Makes the upper bits, shifts them into place, and adds the low twelve. It recurs at most four times.
fn load_constant(code: &mut Vec<Inst>, result: Reg, value: i64) {
    let low = sign_extend(value as u64, 12);
    let upper = value.wrapping_sub(low);
    if fits(value) {
        code.push(with_immediate(ADDI_I64, result, ZERO, value));
    } else if i32::try_from(value).is_ok() {
        code.push(with_immediate(LUI, result, Reg::NONE, upper >> 12 & 0xfffff));
        code.extend((low != 0).then(|| with_immediate(ADDI_I32, result, result, low)));
    } else if value > 0 && value & value.wrapping_add(1) == 0 {
        code.extend([
            with_immediate(ADDI_I64, result, ZERO, -1),
            with_immediate(SRLI_I64, result, result, value.leading_zeros().into()),
        ]);
    } else {
        load_constant(code, result, upper >> upper.trailing_zeros());
        code.push(with_immediate(SLLI_I64, result, result, upper.trailing_zeros().into()));
        code.extend((low != 0).then(|| with_immediate(ADDI_I64, result, result, low)));
    }
}

/// In instructions.
pub fn constant_cost(value: i64) -> usize {
    let mut code = Vec::new();
    load_constant(&mut code, T6, value);
    code.len()
}

fn add_offset(code: &mut Vec<Inst>, result: Reg, base: Reg, offset: i64) {
    if fits(offset) {
        return code.push(with_immediate(ADDI_I64, result, base, offset));
    }
    load_constant(code, T6, offset);
    code.push(Inst { regs: [result, base, T6, Reg::NONE, Reg::NONE], ..Inst::new(ADD_I64) });
}

fn load_upper_part(code: &mut Vec<Inst>, result: Reg, address: Address) {
    code.push(
        Inst::unary(if matches!(address.anchor, Anchor::Got(_)) { AUIPC_GOT } else { AUIPC }, result, Reg::NONE)
            .with_address(address),
    );
}

pub fn append(code: &mut Vec<Inst>, inst: Inst) {
    let (result, address, offset) = (inst.regs[0], inst.address(), i64::from(inst.displacement));
    match (inst.opcode, DESCRIPTION.instructions[usize::from(inst.opcode)].memory_bytes) {
        (LI, _) => load_constant(code, result, inst.imm),
        (VUNDEFINED, _) => {}
        (VCONSTANT, _) if (-16..16).contains(&inst.imm) => code.push(Inst { opcode: VMV_I, ..inst }),
        (VCONSTANT, _) => {
            load_constant(code, T6, inst.imm);
            code.push(Inst::unary(VMV_X, result, T6));
        }
        // A vector access has a base and no more.
        (_, 9..) if address.anchor != Anchor::None || offset != 0 => {
            append(code, Inst::unary(LEA, T6, Reg::NONE).with_address(address));
            code.push(inst.with_address(Address { base: T6, ..Address::at(Anchor::None) }));
        }
        (LEA, _) if address.anchor == Anchor::None => add_offset(code, result, address.base, offset),
        (LEA, _) => {
            load_upper_part(code, result, address);
            code.push(Inst::unary(ADDI_LOWER, result, result));
        }
        (_, 1..) if address.anchor != Anchor::None => {
            load_upper_part(code, T6, address);
            code.push(inst.with_address(Address { base: T6, ..Address::at(Anchor::Previous) }));
        }
        (_, 1..) if !fits(offset) => {
            let near = sign_extend(offset as u64, 12);
            add_offset(code, T6, address.base, offset - near);
            code.push(inst.with_address(Address { base: T6, displacement: near as i32, ..address }));
        }
        _ => code.push(inst),
    }
}
