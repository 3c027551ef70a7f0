//! Operands that the made-up instructions of the encoding test can have.

use super::address::{YMM_INDEX, ZMM_INDEX};
use super::tables::*;
use crate::isa::{InstInfo, Piece, Reg};
use crate::machine::Inst;

pub fn make_valid(inst: &mut Inst, round: usize) {
    let info = &DESCRIPTION.instructions[usize::from(inst.opcode)];
    let Some(Piece::Text(name)) = DESCRIPTION.syntax.of(inst.opcode).next() else { return };
    if let Some(index_bytes) = super::syntax::index_bytes(inst) {
        let data = Reg::physical((XMM0.number() + round % 15) as u32);
        inst.regs[..2].iter_mut().filter(|reg| **reg != Reg::NONE).for_each(|reg| *reg = data);
        inst.regs[Inst::INDEX] = Reg::physical((XMM0.number() + (round + 4) % 15) as u32);
        inst.scale |= [0, YMM_INDEX, ZMM_INDEX][usize::from(index_bytes / 32)];
    } else if name.starts_with("cmp") && info.classes[0] == Some(1) {
        inst.imm &= 7;
    } else if name.starts_with('v') && !info.is(InstInfo::TIED) && info.classes[1..3] == [Some(1); 2] {
        // Assemblers swap the sources of a commutative instruction where that shortens it.
        inst.regs[1..3].sort_by_key(|reg| std::cmp::Reverse(*reg));
    }
}
