//! Merges an instruction with the one before: two neighbouring accesses into a pair, and an access
//! and a step of its base into a pre- or post-indexed access.

use super::address::{POST_INDEXED, PRE_INDEXED};
use super::tables::*;
use crate::isa::Reg;
use crate::machine::{Anchor, Inst, Marker, Unwind};

const PAIRS: [(u16, u16); 10] = [
    (LDR_I64, LDP_I64),
    (STR_I64, STP_I64),
    (LDR_I32, LDP_I32),
    (STR_I32, STP_I32),
    (LDR_F64, LDP_F64),
    (STR_F64, STP_F64),
    (LDR_F32, LDP_F32),
    (STR_F32, STP_F32),
    (LDR_V2I64, LDP_V2I64),
    (STR_V2I64, STP_V2I64),
];

pub fn is_pair(opcode: u16) -> bool {
    PAIRS.iter().any(|(_, pair)| *pair == opcode)
}

/// The size of an access whose address is a base and an offset and no more.
fn simple_access(inst: &Inst) -> Option<i32> {
    let bytes = DESCRIPTION.instructions[usize::from(inst.opcode)].memory_bytes;
    (bytes > 0 && inst.anchor == Anchor::None && inst.regs[Inst::INDEX] == Reg::NONE && inst.scale == 1)
        .then_some(bytes.into())
}

fn fits_pair(offset: i32, bytes: i32) -> bool {
    offset % bytes == 0 && (-64..64).contains(&(offset / bytes))
}

fn paired(first: &Inst, second: &Inst) -> Option<Inst> {
    let (bytes, base) = (simple_access(first).and(simple_access(second))?, first.regs[Inst::BASE]);
    let (low, high) = if first.displacement < second.displacement { (first, second) } else { (second, first) };
    let are_neighbours = first.opcode == second.opcode
        && base == second.regs[Inst::BASE]
        && high.displacement - low.displacement == bytes;
    let is_load = first.regs[0] != Reg::NONE;
    let is_safe =
        first.cond | second.cond != Inst::ORDERED && !(is_load && [base, second.regs[0]].contains(&first.regs[0]));
    let &(_, opcode) = PAIRS
        .iter()
        .find(|(single, _)| *single == first.opcode)
        .filter(|_| are_neighbours && is_safe && fits_pair(low.displacement, bytes))?;
    let mut pair = Inst { opcode, ..*low };
    pair.regs[2 - usize::from(is_load)] = high.regs[usize::from(!is_load)];
    Some(pair)
}

/// `access`, also doing what `step` does to its base. `is_before` says that the step came first.
fn stepping(access: &Inst, step: &Inst, is_before: bool) -> Option<Inst> {
    let by = match step.opcode {
        ADD_IMM_I64 => step.imm as i32,
        SUB_IMM_I64 => -step.imm as i32,
        _ => return None,
    };
    let (bytes, base) = (simple_access(access)?, access.regs[Inst::BASE]);
    let fits = if is_pair(access.opcode) { fits_pair(by, bytes) } else { (-256..256).contains(&by) };
    (fits && step.regs[..2] == [base; 2] && !access.regs[..Inst::BASE].contains(&base)).then_some(())?;
    let scale = match access.displacement {
        0 => [POST_INDEXED, PRE_INDEXED][usize::from(is_before)],
        offset if offset == by && !is_before => PRE_INDEXED,
        _ => return None,
    };
    Some(Inst { scale, displacement: by, ..*access })
}

pub fn push(code: &mut Vec<Inst>, inst: Inst) {
    let Some(last) = code.last_mut() else { return code.push(inst) };
    match paired(last, &inst).or_else(|| stepping(last, &inst, false)).or_else(|| stepping(&inst, last, true)) {
        Some(merged) => *last = merged,
        None => return code.push(inst),
    }
    // A prologue's first pair can lower the stack pointer too, and the note of that then follows it.
    if let [.., step, note, pair] = code.as_mut_slice()
        && matches!(note.marker(), Some(Marker::Unwind(Unwind::Frame(SP, _))))
        && let Some(merged) = stepping(pair, step, true).filter(|_| step.opcode == SUB_IMM_I64)
    {
        *step = merged;
        code.pop();
    }
}
