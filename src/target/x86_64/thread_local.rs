//! The encodings that reach thread-local variables. Linkers rewrite these exact bytes.

use object::elf;

use super::encode::{code, modrm, relocated};
use super::tables::RAX;
use crate::dag::ValueType;
use crate::emit::CodeBuffer;
use crate::isa::Reg;
use crate::machine::{Address, Anchor};

fn from_thread(buffer: &mut CodeBuffer, opcode: i128, result: Reg, offset: i128) {
    buffer.bytes.push(0x64);
    let word = Address { displacement: offset as i32, ..Address::at(Anchor::None) };
    modrm(buffer, ValueType::I64, opcode, result, word.into());
}

pub fn thread_word(buffer: &mut CodeBuffer, result: Reg, offset: i128) {
    from_thread(buffer, 0x8b, result, offset);
}

pub fn thread_offset(buffer: &mut CodeBuffer, result: Reg, base: Reg, symbol: Address) {
    modrm(buffer, ValueType::I64, 0x8d, result, Address { base, index: Reg::NONE, ..symbol }.into());
    buffer.relocations.last_mut().into_iter().for_each(|last| last.kind = elf::R_X86_64_TPOFF32);
}

pub fn thread_offset_entry(buffer: &mut CodeBuffer, result: Reg, symbol: Address) {
    buffer.bytes.extend_from_slice(&[0x48 | code(result) >> 3 << 2, 0x8b, (code(result) & 7) << 3 | 5]);
    relocated(buffer, elf::R_X86_64_GOTTPOFF, symbol);
}

pub fn descriptor_call(buffer: &mut CodeBuffer, symbol: Address) {
    buffer.bytes.extend_from_slice(&[0x48, 0x8d, 0x05]);
    relocated(buffer, elf::R_X86_64_GOTPC32_TLSDESC, Address { displacement: -4, ..symbol });
    buffer.relocate(elf::R_X86_64_TLSDESC_CALL, symbol);
    buffer.bytes.extend_from_slice(&[0xff, 0x10]);
    from_thread(buffer, 0x03, RAX, 0);
}
