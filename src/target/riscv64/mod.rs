//! 64-bit RISC-V with the lp64d ABI. Its description is `targets/riscv64`.

mod compress;
mod encode;
mod expand;
mod identity;
mod select;
mod syntax;
mod vector_state;

use object::elf;

use super::link_frame::LinkFrame;
use super::{Finishing, Target};
use crate::builder::Variadics;
use crate::emit::{CodeFormat, Printer, Protections};
use crate::isa::Reg;
use crate::layout::{LayoutRules, Reach};
use crate::machine::{Address, Anchor, Inst};
use tables::*;

generated_modules!("riscv64");

/// A compressed save reaches 504 bytes.
static FRAME: LinkFrame = LinkFrame {
    description: &DESCRIPTION,
    link_register: RA,
    load_address: LEA,
    max_single_step: 496,
    frame_pointer_depth: 0,
    probe: (PROBE_STACK, T0),
    signing: None,
};

pub static TARGET: Target = Target {
    description: &DESCRIPTION,
    abis: &["lp64d"],
    variadics: Variadics { list_bytes: 8, stack_field: 0, banks: &[] },
    custom: rules::expand,
    select: rules::select,
    finishing: Some(Finishing {
        dialect: &syntax::DIALECT,
        improve: vector_state::place_settings,
        layout: LayoutRules {
            frame: |shape, code| FRAME.build(shape, code),
            append: expand::append,
            loop_align: 1,
            landings: None,
            reach: Some(Reach {
                distance: |branch| if branch.opcode == J { 1 << 20 } else { 1 << 12 },
                far_jump: Some(FAR_JUMP),
            }),
        },
        make_sample_valid,
    }),
    format: CodeFormat {
        architecture: object::Architecture::Riscv64,
        encode: encodings::encode,
        branch_size: encode::branch_size,
        pad: encode::pad,
        print_address,
        function_align: 4,
        absolute: [elf::R_RISCV_32, elf::R_RISCV_64],
        relative: [elf::R_RISCV_32_PCREL, elf::R_RISCV_NONE],
        call: None,
        identify: identity::identify,
        protection: Protections { property: 0, branch_targets: 0, signed_returns: 0, shadow_stack: 0 },
        entry_frame_offset: 0,
        return_address: 1,
    },
};

fn print_address(printer: &mut Printer<'_>, Address { anchor, base, displacement, .. }: Address) {
    match anchor {
        Anchor::None => printer.show(displacement),
        Anchor::Previous => printer.str("%pcrel_lo(1b)"),
        _ => printer.anchor(anchor).addend(displacement.into()),
    };
    if base != Reg::NONE {
        printer.str("(").register(base, 0).str(")");
    }
}

/// Many samples get the operands that a compressed form needs.
fn make_sample_valid(inst: &mut Inst, round: usize) {
    let info = &DESCRIPTION.instructions[usize::from(inst.opcode)];
    if (info.fixed_uses | info.fixed_defs).contains(V0) {
        inst.regs.iter_mut().filter(|reg| **reg == V0).for_each(|reg| *reg = V8);
    }
    if info.memory_bytes > 0 || inst.opcode == LEA {
        let Address { anchor, base, displacement, .. } = inst.address();
        let base = if anchor != Anchor::None {
            Reg::NONE
        } else if base == Reg::NONE || round % 4 == 1 {
            SP
        } else {
            base
        };
        inst.set_address(Address {
            base,
            displacement: if round % 8 < 4 { 8 * round as i32 } else { displacement / 2 },
            ..Address::at(anchor)
        });
    } else if info.classes[..2] == [Some(0); 2] && !info.is(crate::isa::InstInfo::TIED | crate::isa::InstInfo::EARLY) {
        match round % 7 {
            0..3 => inst.regs[1] = inst.regs[0],
            3 if info.classes[2].is_some() => inst.regs[2] = inst.regs[0],
            4 if info.classes[2].is_some() => inst.regs[1 + round % 2] = ZERO,
            _ => {}
        }
    } else if info.is(crate::isa::InstInfo::EARLY) {
        let result = inst.regs[0];
        let sources = inst.regs[1 + usize::from(info.is(crate::isa::InstInfo::TIED))..].iter_mut();
        sources.filter(|source| **source == result).for_each(|source| *source = if result == V2 { V4 } else { V2 });
    } else if inst.opcode == BCC && round % 4 < 2 {
        inst.regs[2] = ZERO;
    }
}
