//! Constants, addresses and offsets that take more than one instruction. x16 is the scratch register.

use super::address::fits;
use super::encode::logical_fields;
use super::merge::push;
use super::tables::*;
use crate::isa::Reg;
use crate::machine::{Address, Anchor, Inst};

fn with_immediate(opcode: u16, result: Reg, source: Reg, imm: i64) -> Inst {
    Inst { imm, ..Inst::unary(opcode, result, source) }
}

/// Sets the 16-bit pieces that differ from all zeros, or from all ones if those are fewer.
fn load_constant(code: &mut Vec<Inst>, result: Reg, value: i64, is_wide: bool) {
    let is_wide = is_wide && value >> 32 != 0;
    let pieces = || (0..if is_wide { 4 } else { 2 }).map(|index| (16 * index, value >> (16 * index) & 0xffff));
    let count = |blank: i64| pieces().filter(|&(_, piece)| piece != blank).count();
    let blank = if count(0xffff) < count(0) { 0xffff } else { 0 };
    let [zeroing, inverting, keeping, logical] =
        if is_wide { [MOVZ_I64, MOVN_I64, MOVK_I64, ORR_IMM_I64] } else { [MOVZ_I32, MOVN_I32, MOVK_I32, ORR_IMM_I32] };
    if count(blank) > 1 && logical_fields(value as u64, if is_wide { 64 } else { 32 }).is_some() {
        return code.push(with_immediate(logical, result, XZR, if is_wide { value } else { (value as i32).into() }));
    }
    let mut differing = pieces().filter(|&(_, piece)| piece != blank);
    let set = |opcode: u16, (displacement, imm): (i32, i64)| Inst {
        displacement,
        ..with_immediate(opcode, result, Reg::NONE, imm)
    };
    let (shift, first) = differing.next().unwrap_or((0, blank));
    code.push(set(if blank == 0 { zeroing } else { inverting }, (shift, first ^ blank)));
    code.extend(differing.map(|piece| set(keeping, piece)));
}

fn add_offset(code: &mut Vec<Inst>, result: Reg, mut base: Reg, offset: i64) {
    let ([low, upper], size) =
        (if offset < 0 { [SUB_IMM_I64, SUB_UPPER_I64] } else { [ADD_IMM_I64, ADD_UPPER_I64] }, offset.abs());
    if size >> 24 != 0 {
        load_constant(code, X16, offset, false);
        return code.push(Inst {
            regs: [result, base, X16, Reg::NONE, Reg::NONE],
            cond: Extend::Sxtw as u8,
            ..Inst::new(ADD_EXTENDED_I64)
        });
    }
    // The stack pointer must never pass over live data, as it could on its way up from the frame pointer.
    let halfway = if result == SP && base != SP && size & 0xfff != 0 { X16 } else { result };
    if size >> 12 != 0 {
        code.push(with_immediate(upper, halfway, std::mem::replace(&mut base, halfway), size >> 12));
    }
    if size & 0xfff != 0 || base != result {
        push(code, with_immediate(low, result, base, size & 0xfff));
    }
}

fn load_page(code: &mut Vec<Inst>, result: Reg, address: Address) {
    code.push(
        Inst::unary(if matches!(address.anchor, Anchor::Got(_)) { ADRP_GOT } else { ADRP }, result, Reg::NONE)
            .with_address(address),
    );
}

pub fn append(code: &mut Vec<Inst>, inst: Inst) {
    let (result, address) = (inst.regs[0], inst.address());
    match (inst.opcode, DESCRIPTION.instructions[usize::from(inst.opcode)].memory_bytes) {
        (MOV_IMM_I32 | MOV_IMM_I64, _) => load_constant(code, result, inst.imm, inst.opcode == MOV_IMM_I64),
        (LEA, _) if address.anchor == Anchor::None => {
            add_offset(code, result, address.base, address.displacement.into())
        }
        (LEA, _) => {
            load_page(code, result, address);
            code.push(Inst::unary(ADD_PAGE_OFFSET, result, result).with_address(address));
        }
        (_, 1..) if address.anchor != Anchor::None => {
            load_page(code, X16, address);
            code.push(inst.with_address(Address { base: X16, ..address }));
        }
        (_, bytes @ 1..) if !fits(address.displacement.into(), bytes.into()) && !super::merge::is_pair(inst.opcode) => {
            let near = Some(address.displacement & 0xfff).filter(|&near| fits(near.into(), bytes.into())).unwrap_or(0);
            add_offset(code, X16, address.base, i64::from(address.displacement) - i64::from(near));
            code.push(inst.with_address(Address { base: X16, displacement: near, ..address }));
        }
        _ => push(code, inst),
    }
}
