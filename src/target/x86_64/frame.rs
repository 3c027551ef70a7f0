//! Prologue and epilogue. From the top: the return address, the frame pointer if there is one, the
//! saved registers, padding, and the slots.

use super::tables::{ADD_IMM_I64, LEA_I64, MOV_I64, POP, PROBE_STACK, PUSH, R11, RAX, RBP, RSP, SUB_IMM_I64};
use crate::dag::FrameFacts;
use crate::isa::Reg;
use crate::layout::{FrameCode, FrameShape};
use crate::machine::{Address, Anchor, Inst, Marker, Unwind};

const WORD: i32 = 8;

fn unwind(change: Unwind) -> Inst {
    Inst::marking(Marker::Unwind(change))
}

fn adjust_stack(opcode: u16, bytes: i32) -> Inst {
    Inst { imm: bytes.into(), ..Inst::unary(opcode, RSP, RSP) }
}

pub fn build(shape: &FrameShape, code: &mut FrameCode) {
    let has_base = shape.uses_frame_pointer;
    let pushed: smallvec::SmallVec<[Reg; 8]> = has_base.then_some(RBP).into_iter().chain(shape.saved.iter()).collect();
    let above = WORD * (1 + pushed.len() as i32);
    let total = (above as u32 + shape.bytes).next_multiple_of(if shape.is_aligned { 16 } else { 8 }) as i32;
    // With a frame pointer, the unwinder need not follow the stack pointer.
    let depth = |bytes: i32, reg: Reg| (!has_base || reg == RBP).then(|| unwind(Unwind::Frame(RSP, bytes)));
    let depths = || (2..).map(|words| WORD * words).zip(pushed.iter().copied());

    for (bytes, reg) in depths() {
        code.prologue.push(Inst::unary(PUSH, Reg::NONE, reg));
        code.prologue.extend(depth(bytes, reg));
        code.prologue.push(unwind(Unwind::Saved(reg, -bytes)));
        if has_base && reg == RBP {
            code.prologue.extend([Inst::unary(MOV_I64, RBP, RSP), unwind(Unwind::Frame(RBP, bytes))]);
        }
    }
    let pages = if shape.is_probed { (total - above) & -(FrameFacts::PAGE as i32) } else { 0 };
    if pages > 0 {
        let end = Address { base: RSP, displacement: -pages, ..Address::at(Anchor::None) };
        code.prologue.push(Inst::unary(LEA_I64, R11, Reg::NONE).with_address(end));
        code.prologue.extend((!has_base).then(|| unwind(Unwind::Frame(R11, above + pages))));
        code.prologue.push(Inst::new(PROBE_STACK));
        code.prologue.extend(depth(above + pages, RSP));
    }
    if total > above + pages {
        code.prologue.push(if total - above - pages == WORD {
            Inst::unary(PUSH, Reg::NONE, RAX)
        } else {
            adjust_stack(SUB_IMM_I64, total - above - pages)
        });
        code.prologue.extend(depth(total, RSP));
    }

    if shape.moves_stack_pointer {
        code.epilogue.push(Inst::unary(LEA_I64, RSP, Reg::NONE).with_address(Address {
            base: RBP,
            displacement: 2 * WORD - above,
            ..Address::at(Anchor::None)
        }));
    } else if total > above {
        code.epilogue.push(adjust_stack(ADD_IMM_I64, total - above));
        code.epilogue.extend(depth(above, RSP));
    }
    for (index, &reg) in pushed.iter().enumerate().rev() {
        code.epilogue.push(Inst::unary(POP, reg, Reg::NONE));
        code.epilogue.extend(depth(WORD * (1 + index as i32), reg));
    }

    (code.base, code.incoming) = if has_base { (RBP, 2 * WORD) } else { (RSP, total) };
    code.bottom = code.incoming - total;
}
