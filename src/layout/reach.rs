//! Branches past their range. A conditional one becomes its inverse round a jump, and a jump becomes
//! the target's far jump.
//!
//! This works on bounds, before any encoding, so that objects and assembly text get the same code. A
//! first look takes every branch at its longest; only if some branch then fails is anything changed.

use crate::isa::{Description, InstInfo, Piece};
use crate::machine::{Inst, MachineBlock, MachineFunction, Marker};

/// Of one real instruction.
const MAX_BYTES: u32 = 4;

pub struct Reach {
    /// How many bytes a branch or a jump can go in either direction.
    pub distance: fn(&Inst) -> u32,
    /// A jump that reaches anywhere, if the usual one could fall short of a large function.
    pub far_jump: Option<u16>,
}

/// An instruction's syntax has a semicolon between each two real instructions.
fn max_bytes(info: &InstInfo) -> u32 {
    let separators = info
        .syntax
        .iter()
        .map(|piece| if let Piece::Text(text) = piece { text.matches(';').count() as u32 } else { 0 });
    MAX_BYTES * (1 + u32::from(info.is(InstInfo::CALL | InstInfo::LEAVES)) + separators.sum::<u32>())
}

impl Reach {
    pub(super) fn extend_branches(
        &self,
        code: &mut Vec<Inst>,
        spare: &mut Vec<Inst>,
        function: &mut MachineFunction,
        description: &Description,
    ) {
        let (jump, far_jump) = (Inst::new(description.jump), Inst::new(self.far_jump.unwrap_or(description.jump)));
        let size = |inst: &Inst| max_bytes(&description.instructions[usize::from(inst.opcode)]);
        // No instruction stands for more than three, so a short function needs no closer look.
        let bound = 4 * MAX_BYTES * code.len() as u32;
        if code.iter().all(|inst| inst.target().is_none() || bound < (self.distance)(inst)) {
            return;
        }
        let longest_jump = size(if bound < (self.distance)(&jump) { &jump } else { &far_jump });
        let (mut offsets, mut labels, mut offset) =
            (Vec::with_capacity(code.len()), vec![0; function.blocks.len()], 0u32);
        for inst in code.iter() {
            offsets.push(offset);
            offset += match (inst.marker(), inst.target()) {
                (Some(Marker::Label { block, align }), _) => {
                    labels[block as usize] = offset;
                    u32::from(align) - 1
                }
                (Some(_), _) => 0,
                (None, Some(_)) => longest_jump + if inst.opcode == jump.opcode { 0 } else { MAX_BYTES },
                (None, None) => size(inst),
            };
        }
        spare.clear();
        for (&inst, offset) in code.iter().zip(offsets) {
            let reaches = |branch: &Inst, block: u32| {
                offset.abs_diff(labels[block as usize]) + 16 * MAX_BYTES < (self.distance)(branch)
            };
            let Some(block) = inst.target().filter(|&block| !reaches(&inst, block)) else {
                spare.push(inst);
                continue;
            };
            let long = if reaches(&jump, block) { jump } else { far_jump }.leading_to(block);
            if inst.opcode == jump.opcode {
                spare.push(long);
            } else {
                let after = function.blocks.len() as u32;
                function.blocks.push(MachineBlock::default());
                spare.extend([
                    Inst { cond: inst.cond ^ 1, ..inst.leading_to(after) },
                    long,
                    Inst::marking(Marker::Label { block: after, align: 1 }),
                ]);
            }
        }
        std::mem::swap(code, spare);
    }
}
