//! `vzeroupper`. SSE code is slow while the upper halves of the vector registers are in use, so they
//! are cleared before a call or a return, unless it passes a value in them.

use super::tables::{DESCRIPTION, FEATURE_AVX, VZEROUPPER};
use crate::isa::InstInfo;
use crate::machine::{Inst, MachineFunction};

const LOWER_BYTES: u8 = 16;

pub fn clear_before_leaving(function: &mut MachineFunction) {
    if !function.features.contains(FEATURE_AVX) || function.virtual_regs.iter().all(|reg| reg.bytes <= LOWER_BYTES) {
        return;
    }
    crate::target::modes::settle(function, [false, true], |function, block, mut are_in_use, out| {
        for &inst in &function.insts[block.range()] {
            let info = &DESCRIPTION.instructions[usize::from(inst.opcode)];
            let leaves = info.is(InstInfo::CALL | InstInfo::LEAVES);
            if leaves && are_in_use && inst.shape.bytes() <= LOWER_BYTES.into() {
                out.push(Inst::new(VZEROUPPER));
            }
            are_in_use = !leaves && are_in_use || info.width > LOWER_BYTES;
            out.push(inst);
        }
        are_in_use
    });
}
