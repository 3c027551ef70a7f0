//! Output: laid-out functions and a module's variables, as an ELF object or as assembly text.

mod assembly;
mod code;
mod data;
mod elf;
mod printer;
mod section;
mod unwind;

pub use assembly::{FunctionText, function_text, write_assembly};
pub use code::{CodeBuffer, CodeEmitter, FunctionCode};
pub use elf::write_object;
pub use printer::Printer;

use crate::isa::{Description, Features, RelocationModel};
use crate::machine::{Address, Inst};
use crate::module::{Binding, Module, Symbol, SymbolId, Visibility};

/// What a target says of its machine code, beyond its tables.
pub struct CodeFormat {
    pub architecture: object::Architecture,
    pub encode: fn(&mut CodeBuffer, &Inst),
    /// The size of the shortest form of a branch that reaches so far from its own start.
    pub branch_size: fn(&Inst, i64, Features) -> u8,
    /// Appends so many bytes of instructions that do nothing.
    pub pad: fn(&mut Vec<u8>, usize),
    pub print_address: fn(&mut Printer<'_>, Address),
    pub function_align: u64,
    /// The relocations of an address of 4 and of 8 bytes, absolute and relative to its own place. Zero means that there is none.
    pub absolute: [object::elf::RelocationType; 2],
    pub relative: [object::elf::RelocationType; 2],
    /// That of a direct call, if it is a plain 32-bit distance that need not be left to the linker.
    pub call: Option<object::elf::RelocationType>,
    /// What a file says of itself, given all the features that its functions may use.
    pub identify: fn(Features) -> Identity,
    /// How far the call has moved the stack pointer when a function starts, by pushing the return address.
    pub entry_frame_offset: i32,
    /// The DWARF number of the return address.
    pub return_address: u16,
}

/// What linkers and assemblers must be told of the processor that a file is for.
#[derive(Default)]
pub struct Identity {
    pub elf_flags: u32,
    /// A section's name, type and contents.
    pub attributes: Option<(&'static str, object::elf::SectionType, Vec<u8>)>,
    /// The same as assembler directives.
    pub directives: String,
}

/// What writing any part of a module needs to know.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub module: &'a Module,
    pub description: &'static Description,
    pub format: &'static CodeFormat,
    pub relocation_model: RelocationModel,
    /// Every feature that some function may use.
    pub features: Features,
}

impl Context<'_> {
    fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.module.symbols[id]
    }

    /// Whether references to an exported symbol should name its definition here. A linker refuses a
    /// direct reference to a symbol that another library could override.
    fn binds_to_own_definition(&self, id: SymbolId) -> bool {
        let symbol = self.symbol(id);
        let could_be_overridden =
            symbol.binding == Binding::Global && symbol.visibility == Visibility::Default && symbol.comdat.is_none();
        self.relocation_model == RelocationModel::Pic && could_be_overridden && symbol.is_defined && symbol.is_local
    }

    /// The size of a jump table's entries: distances from the table, or addresses.
    fn table_entry_bytes(&self) -> u8 {
        if self.relocation_model == RelocationModel::Pic { 4 } else { 8 }
    }
}
