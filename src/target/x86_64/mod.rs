//! x86-64 with the System V ABI. Its description is `targets/x86_64`.

mod address;
mod encode;
mod frame;
mod peephole;
mod samples;
mod select;
mod syntax;
mod thread_local;
mod upper_halves;
mod vex;

use object::elf;

use super::{Finishing, Target};
use crate::builder::{Bank, Variadics};
use crate::dag::ValueType;
use crate::emit::{CodeFormat, Identity, Protections};
use crate::layout::{Landings, LayoutRules};

generated_modules!("x86_64");

pub static TARGET: Target = Target {
    description: &tables::DESCRIPTION,
    abis: &["sysv"],
    variadics: Variadics {
        list_bytes: 24,
        stack_field: 8,
        banks: &[
            Bank { ty: ValueType::I64, offset_field: 0, area_field: 16, end_offset: 48 },
            Bank { ty: ValueType::I64.vector(2), offset_field: 4, area_field: 16, end_offset: 176 },
        ],
    },
    custom: rules::expand,
    select: rules::select,
    finishing: Some(Finishing {
        dialect: &syntax::DIALECT,
        improve: |function| {
            function.blocks.iter().for_each(|block| peephole::improve(&mut function.insts[block.range()]));
            upper_halves::clear_before_leaving(function);
        },
        layout: LayoutRules {
            frame: frame::build,
            append: Vec::push,
            loop_align: 16,
            landings: Some(Landings { call: tables::ENDBR64, jump: tables::ENDBR64 }),
            reach: None,
        },
        make_sample_valid: samples::make_valid,
    }),
    format: CodeFormat {
        architecture: object::Architecture::X86_64,
        encode: encode::instruction,
        branch_size: encode::branch_size,
        pad: encode::pad,
        print_address: address::print,
        function_align: 16,
        absolute: [elf::R_X86_64_32, elf::R_X86_64_64],
        relative: [elf::R_X86_64_PC32, elf::R_X86_64_PC64],
        call: Some(elf::R_X86_64_PLT32),
        identify: |_| Identity::default(),
        protection: Protections { property: 0xc000_0002, branch_targets: 1, signed_returns: 0, shadow_stack: 2 },
        entry_frame_offset: 8,
        return_address: 16,
    },
};
