//! Shorter instructions that can be chosen only once registers are known, in one walk back over a
//! block that tracks which conditions are still to be read from the flags.

use super::tables::*;
use crate::isa::{InstInfo, Reg};
use crate::machine::{Address, Anchor, Inst};

/// The conditions that need only the zero and sign flags, as a set of bits.
const ZERO_OR_SIGN: u16 =
    1 << Condition::E as u16 | 1 << Condition::Ne as u16 | 1 << Condition::S as u16 | 1 << Condition::Ns as u16;

const CARRY: u16 = 1 << Condition::B as u16 | 1 << Condition::Ae as u16;

fn info(inst: &Inst) -> &'static InstInfo {
    &DESCRIPTION.instructions[usize::from(inst.opcode)]
}

pub fn improve(insts: &mut [Inst]) {
    let mut read: u16 = 0;
    for index in (0..insts.len()).rev() {
        if read != 0 && index > 0 && can_precede(&insts[index], &insts[index - 1]) {
            insts.swap(index, index - 1);
        }
        let (before, [inst, ..]) = insts.split_at_mut(index) else { return };
        match inst.opcode {
            MOV_IMM_I32 if inst.imm == 0 && read == 0 => inst.opcode = CLEAR,
            ADD_I32 | ADD_I64 | ADD_IMM_I32 | ADD_IMM_I64 | SHL_IMM_I32 | SHL_IMM_I64 => {
                improve_addition(before.last_mut(), inst, read)
            }
            TEST_SELF_I8 | TEST_SELF_I16 | TEST_SELF_I32 | TEST_SELF_I64
                if read & !ZERO_OR_SIGN == 0 && is_tested_already(before, inst) =>
            {
                *inst = Inst::DELETED
            }
            CMP_I32 | CMP_I64 if read & !CARRY == 0 && has_carried_already(before, inst) => *inst = Inst::DELETED,
            // A low register in r/m lets a VEX prefix be shorter.
            _ if inst.regs[2] >= XMM8
                && inst.regs[2] <= XMM15
                && inst.regs[1] < XMM8
                && info(inst).flags & (InstInfo::COMMUTATIVE | InstInfo::TIED) == InstInfo::COMMUTATIVE =>
            {
                inst.regs.swap(1, 2)
            }
            _ => {}
        }
        if info(inst).is(InstInfo::SETS_FLAGS) {
            // What both reads and sets them reads the carry.
            read = if info(inst).is(InstInfo::READS_FLAGS) { CARRY } else { 0 };
        } else if info(inst).is(InstInfo::READS_FLAGS) {
            read |= 1 << inst.cond;
        }
    }
}

/// Whether a move may go before a comparison, which then fuses with its branch and leaves a zero free to be an `xor`.
fn can_precede(moving: &Inst, test: &Inst) -> bool {
    matches!(moving.opcode, MOV_IMM_I32 | MOV_I32 | MOV_I64)
        && info(test).flags & !InstInfo::COMMUTATIVE == InstInfo::SETS_FLAGS
        && (info(test).fixed_uses | info(test).fixed_defs).is_empty()
        && test.regs[0] == Reg::NONE
        && !test.regs.contains(&moving.regs[0])
}

/// A copy and an addition are one `lea`, and adding one is `inc`.
fn improve_addition(previous: Option<&mut Inst>, inst: &mut Inst, read: u16) {
    let [result, _, other, ..] = inst.regs;
    let is_wide = info(inst).width == 8;
    let is_shift = matches!(inst.opcode, SHL_IMM_I32 | SHL_IMM_I64);
    // A 32-bit copy before a 64-bit addition clears bits that `lea` would see.
    let copy = previous.filter(|copy| {
        (copy.opcode == MOV_I64 || copy.opcode == MOV_I32 && !is_wide) && copy.regs[0] == result && copy.regs[1] != RSP
    });
    if let Some(copy) = copy.filter(|_| read == 0 && other != result && !(is_shift && inst.imm > 3)) {
        let (source, blank) = (std::mem::replace(copy, Inst::DELETED).regs[1], Address::at(Anchor::None));
        let address = if is_shift {
            Address { index: source, scale: 1 << inst.imm, ..blank }
        } else {
            Address { base: source, index: other, displacement: inst.imm as i32, ..blank }
        };
        *inst = Inst::unary(if is_wide { LEA_I64 } else { LEA_I32 }, result, Reg::NONE).with_address(address);
    } else if !is_shift && inst.imm.abs() == 1 && read & !ZERO_OR_SIGN == 0 {
        inst.opcode = [[DEC_I32, DEC_I64], [INC_I32, INC_I64]][usize::from(inst.imm == 1)][usize::from(is_wide)];
    }
}

/// Whether the last instruction to set the flags computed the register that `test` looks at.
fn is_tested_already(before: &[Inst], test: &Inst) -> bool {
    let reg = test.regs[1];
    let last = before.iter().rev().take(4).find(|inst| info(inst).is(InstInfo::SETS_FLAGS) || inst.regs[0] == reg);
    last.is_some_and(|inst| {
        info(inst).is(InstInfo::TESTS_RESULT) && inst.regs[0] == reg && info(inst).width == info(test).width
    })
}

/// Whether the last instruction to set the flags made the sum that `compare` compares with one of its terms.
fn has_carried_already(before: &[Inst], compare: &Inst) -> bool {
    let [_, sum, term, ..] = compare.regs;
    let interferes = |inst: &&Inst| {
        !matches!(inst.opcode, MOV_I32 | MOV_I64 | LOAD_I32 | LOAD_I64 | STORE_I32 | STORE_I64)
            || [sum, term].contains(&inst.regs[0])
    };
    before.iter().rev().take(4).find(interferes).is_some_and(|inst| {
        matches!(inst.opcode, ADD_I32 | ADD_I64)
            && info(inst).width == info(compare).width
            && [inst.regs[0], inst.regs[2]] == [sum, term]
            && sum != term
    })
}
