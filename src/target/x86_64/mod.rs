//! x86-64 with the System V ABI. Its description is `targets/x86_64`.

mod address;
mod encode;
mod frame;
mod peephole;
mod select;
mod variadic;

use object::elf;

use super::Target;
use crate::emit::CodeFormat;

#[allow(unused, clippy::all, reason = "generated")]
mod tables {
    use crate::dag::{Opcode, ValueType};
    use crate::isa::*;
    use crate::machine::Inst;

    include!(concat!(env!("OUT_DIR"), "/x86_64_description.rs"));
}

#[allow(unused, clippy::all, reason = "generated")]
mod rules {
    use super::select as helpers;
    use super::tables::*;
    use crate::dag::{FloatCond, IntCond, NodeFlags, Opcode, Ordering, SDValue, ValueType};
    use crate::isa::{Features, Reg};
    use crate::machine::Inst;
    use crate::rewrite::Rewriter;
    use crate::select::Selector;

    include!(concat!(env!("OUT_DIR"), "/x86_64_select.rs"));
    include!(concat!(env!("OUT_DIR"), "/x86_64_custom.rs"));
}

#[allow(unused, clippy::all, reason = "generated")]
mod encodings {
    use super::encode as helpers;
    use super::tables::*;
    use crate::dag::ValueType;
    use crate::emit::CodeBuffer;
    use crate::isa::Reg;
    use crate::machine::Inst;

    include!(concat!(env!("OUT_DIR"), "/x86_64_encode.rs"));
}

pub static TARGET: Target = Target {
    description: &tables::DESCRIPTION,
    abis: &["sysv"],
    variadics: variadic::VARIADICS,
    custom: rules::expand,
    select: rules::select,
    peephole: peephole::improve,
    frame: frame::build,
    format: CodeFormat {
        architecture: object::Architecture::X86_64,
        encode: encode::instruction,
        branch_size: encode::branch_size,
        pad: encode::pad,
        print_address: address::print,
        function_align: 16,
        absolute: [elf::R_X86_64_32, elf::R_X86_64_64],
        relative: [elf::R_X86_64_PC32, elf::R_X86_64_PC64],
        call: elf::R_X86_64_PLT32,
        entry_frame_offset: 8,
        return_address: 16,
    },
};
