//! AArch64 with the AAPCS64. Its description is `targets/aarch64`.

mod address;
mod encode;
mod expand;
mod merge;
mod select;
mod syntax;

use object::elf;

use super::link_frame::LinkFrame;
use super::{Finishing, Target};
use crate::builder::{Bank, Variadics};
use crate::dag::ValueType;
use crate::emit::{CodeFormat, Identity, Protections};
use crate::isa::Reg;
use crate::layout::{Landings, LayoutRules, Reach};
use crate::machine::{Anchor, Inst};
use tables::*;

generated_modules!("aarch64");

/// A pair's offset reaches 504 bytes.
static FRAME: LinkFrame = LinkFrame {
    description: &DESCRIPTION,
    link_register: X30,
    load_address: LEA,
    max_single_step: 496,
    frame_pointer_depth: 16,
    probe: (PROBE_STACK, X9),
    signing: Some([PACIASP, AUTIASP]),
};

pub static TARGET: Target = Target {
    description: &DESCRIPTION,
    abis: &["aapcs"],
    variadics: Variadics {
        list_bytes: 32,
        stack_field: 0,
        banks: &[
            Bank { ty: ValueType::I64, offset_field: 24, area_field: 8, end_offset: 0 },
            Bank { ty: ValueType::I64.vector(2), offset_field: 28, area_field: 16, end_offset: 0 },
        ],
    },
    custom: rules::expand,
    select: rules::select,
    finishing: Some(Finishing {
        dialect: &syntax::DIALECT,
        improve: |_| {},
        layout: LayoutRules {
            frame: |shape, code| FRAME.build(shape, code),
            append: expand::append,
            loop_align: 1,
            landings: Some(Landings { call: BTI_CALL, jump: BTI_JUMP }),
            reach: Some(Reach { distance: branch_distance, far_jump: None }),
        },
        make_sample_valid,
    }),
    format: CodeFormat {
        architecture: object::Architecture::Aarch64,
        encode: encodings::encode,
        branch_size: |_, _, _| 4,
        pad: |bytes, count| bytes.extend(0xd503_201f_u32.to_le_bytes().into_iter().cycle().take(count)),
        print_address: address::print,
        function_align: 4,
        absolute: [elf::R_AARCH64_ABS32, elf::R_AARCH64_ABS64],
        relative: [elf::R_AARCH64_PREL32, elf::R_AARCH64_PREL64],
        call: None,
        identify: |_| Identity {
            // This only lets the assembler take every instruction.
            directives: "\t.arch armv8.5-a+crypto+sha3+sve\n".to_owned(),
            ..Identity::default()
        },
        protection: Protections { property: 0xc000_0000, branch_targets: 1, signed_returns: 2, shadow_stack: 4 },
        entry_frame_offset: 0,
        return_address: 30,
    },
};

fn branch_distance(branch: &Inst) -> u32 {
    match branch.opcode {
        B => 1 << 27,
        TB_I32 | TB_I64 => 1 << 15,
        _ => 1 << 20,
    }
}

fn make_sample_valid(inst: &mut Inst, round: usize) {
    let bytes = DESCRIPTION.instructions[usize::from(inst.opcode)].memory_bytes;
    crate::target::samples::separate_early_result(&DESCRIPTION, inst);
    match inst.opcode {
        AND_IMM_I32 | ORR_IMM_I32 | EOR_IMM_I32 | TST_IMM_I32 | ANDS_IMM_I32 => {
            inst.imm = [0xff, 0x0f0f_0f0f, 0x5555_5555, 0x8000_0001_u32][round % 4]
                .rotate_left(round as u32)
                .cast_signed()
                .into()
        }
        AND_IMM_I64 | ORR_IMM_I64 | EOR_IMM_I64 | TST_IMM_I64 | ANDS_IMM_I64 => {
            inst.imm = [1, -2, 0x00ff_00ff_00ff_00ff, 0x7_0000_0007_i64][round % 4].rotate_left(2 * round as u32)
        }
        MOVN_I32 | MOVN_I64 | MOVZ_I32 | MOVZ_I64 | MOVK_I32 | MOVK_I64 => inst.displacement &= !15,
        ADD_EXTENDED_I64 | SUB_EXTENDED_I64 if inst.cond == Extend::Uxtx as u8 => inst.cond = 0,
        _ if bytes > 0 || inst.opcode == LEA => {
            let mut address = inst.address();
            let is_pair = merge::is_pair(inst.opcode);
            let is_data = |reg: Reg| inst.regs[..Inst::BASE].contains(&reg);
            if address.base == Reg::NONE || is_data(address.base) {
                address.base = SP;
            }
            (address.anchor, address.base, address.index, address.scale, address.displacement) = match round % 8 {
                _ if is_pair => (
                    Anchor::None,
                    address.base,
                    Reg::NONE,
                    [1, address::PRE_INDEXED, address::POST_INDEXED][round % 3],
                    (round as i32 * 4 - 64) * i32::from(bytes),
                ),
                6 => (address.anchor, Reg::NONE, Reg::NONE, 1, 16 * round as i32),
                1 | 2 if bytes > 0 && address.index != Reg::NONE => (
                    Anchor::None,
                    address.base,
                    address.index,
                    [1, bytes][round % 2] | [0, address::UNSIGNED_WORD, address::SIGNED_WORD][round / 8 % 3],
                    0,
                ),
                3 if bytes > 0 => (
                    Anchor::None,
                    address.base,
                    Reg::NONE,
                    [address::PRE_INDEXED, address::POST_INDEXED][round / 8 % 2],
                    round as i32 * 16 - 256,
                ),
                _ => (Anchor::None, address.base, Reg::NONE, 1, address.displacement),
            };
            inst.set_address(address);
            if is_pair && inst.regs[0] == inst.regs[1] {
                inst.regs[1] = if inst.regs[0] < V0 { X30 } else { [V0, V1][usize::from(inst.regs[0] == V0)] };
            }
        }
        _ => {}
    }
}
