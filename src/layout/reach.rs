//! Branches past their range. A conditional one becomes its inverse round a jump, and a jump becomes
//! the target's far jump.
//!
//! This works on bounds, before any encoding, so that objects and assembly text get the same code. A
//! first look takes every branch at its longest; only if some branch then fails is anything changed.

use crate::isa::{Description, InstInfo};
use crate::machine::{Inst, MachineBlock, MachineFunction, Marker};

/// Of one real instruction.
const MAX_BYTES: u32 = 4;
/// The most real instructions that one of the table stands for.
const MAX_SEQUENCE: u32 = 9;

pub struct Reach {
    /// How many bytes a branch or a jump can go in either direction.
    pub distance: fn(&Inst) -> u32,
    /// A jump that reaches anywhere, if the usual one could fall short of a large function.
    pub far_jump: Option<u16>,
}

fn max_bytes(description: &Description, opcode: u16) -> u32 {
    let is_call = description.instructions[usize::from(opcode)].is(InstInfo::CALL | InstInfo::LEAVES);
    MAX_BYTES * (u32::from(is_call) + description.syntax.of(opcode).statements() as u32)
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
        let size = |inst: &Inst| match inst.opcode {
            Inst::DATA => function.data[inst.displacement as usize].size() as u32,
            opcode => max_bytes(description, opcode),
        };
        // Only what has an effect stands for more than three instructions, so a short function needs no closer look.
        let rough_size = |inst: &Inst| match inst.marker() {
            Some(Marker::Label { align, .. }) => align,
            _ if description.instructions[usize::from(inst.opcode)].is(InstInfo::EFFECT | InstInfo::CALL) => {
                if inst.opcode == Inst::DATA { size(inst) } else { MAX_SEQUENCE * MAX_BYTES }
            }
            _ => 3 * MAX_BYTES,
        };
        let bound = code.iter().map(rough_size).fold(0, u32::saturating_add);
        if code.iter().all(|inst| inst.target().is_none() || bound < (self.distance)(inst)) {
            return;
        }
        let longest_jump = size(if bound < (self.distance)(&jump) { &jump } else { &far_jump });
        let (mut offsets, mut labels, mut offset) =
            (Vec::with_capacity(code.len()), vec![0; function.blocks.len()], 0u32);
        let mut slack = 16 * MAX_BYTES;
        for inst in code.iter() {
            offsets.push(offset);
            offset += match (inst.marker(), inst.target()) {
                (Some(Marker::Label { block, align }), _) => {
                    labels[block as usize] = offset + align / 2;
                    slack = slack.max(align);
                    align - 1
                }
                (Some(_), _) => 0,
                (None, Some(_)) => longest_jump + if inst.opcode == jump.opcode { 0 } else { MAX_BYTES },
                (None, None) => size(inst),
            };
        }
        spare.clear();
        spare.reserve(code.len() + code.len() / 2);
        for (&inst, offset) in code.iter().zip(offsets) {
            let reaches =
                |branch: &Inst, block: u32| offset.abs_diff(labels[block as usize]) + slack < (self.distance)(branch);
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
