//! Output: laid-out functions and a module's variables, as an ELF object or as assembly text.

mod assembly;
mod code;
mod data;
mod debug;
mod elf;
mod exceptions;
pub mod image;
mod printer;
mod section;
mod tables;
mod unwind;

pub use assembly::{FunctionText, function_text, write_assembly};
pub use code::{CodeBuffer, CodeEmitter, FunctionCode};
pub use elf::write_object;
pub use printer::Printer;
pub use tables::Notes;

use crate::error::{Error, Result};
use crate::isa::{Description, Features, RelocationModel};
use crate::machine::{Address, Inst};
use crate::module::{Binding, Module, Protection, Symbol, SymbolId, SymbolKind, Visibility};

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
    pub protection: Protections,
    /// How far the call has moved the stack pointer when a function starts, by pushing the return address.
    pub entry_frame_offset: i32,
    /// The DWARF number of the return address.
    pub return_address: u16,
}

impl CodeFormat {
    /// For a target that stops after selection, and so only prints.
    pub const UNENCODED: Self = Self {
        architecture: object::Architecture::Unknown,
        encode: |_, _| {},
        branch_size: |_, _, _| 0,
        pad: |_, _| {},
        print_address: |printer, address| _ = printer.plain_address(address),
        function_align: 1,
        absolute: [object::elf::RelocationType(0); 2],
        relative: [object::elf::RelocationType(0); 2],
        call: None,
        identify: |_| Identity::default(),
        protection: Protections { property: 0, branch_targets: 0, signed_returns: 0, shadow_stack: 0 },
        entry_frame_offset: 0,
        return_address: 0,
    };
}

/// The GNU property by which an object says what it keeps to, and the bit for each thing; zero if the target lacks it.
pub struct Protections {
    pub property: u32,
    pub branch_targets: u32,
    pub signed_returns: u32,
    pub shadow_stack: u32,
}

impl Protections {
    /// Refuses what the target lacks.
    pub fn bits(&self, protection: Protection) -> Result<u32> {
        let all = [
            (protection.marks_branch_targets, self.branch_targets, "marking branch targets"),
            (protection.signs_return_addresses, self.signed_returns, "signing return addresses"),
            (protection.suits_shadow_stack, self.shadow_stack, "a shadow stack"),
        ];
        all.into_iter().filter(|(is_wanted, ..)| *is_wanted).try_fold(0, |bits, (_, bit, name)| match bit {
            0 => Err(Error::unsupported(format_args!("{name} on this target"))),
            _ => Ok(bits | bit),
        })
    }
}

/// A function, or a fragment of assembly text, as bytes or as text.
pub struct Compiled<T> {
    pub symbol: SymbolId,
    pub body: T,
    pub notes: Notes,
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
    /// Each function, or each variable, gets a section of its own.
    pub function_sections: bool,
    pub data_sections: bool,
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
        self.relocation_model == RelocationModel::Pic
            && could_be_overridden
            && symbol.is_defined
            && symbol.is_local
            && !symbol.is_indirect
            && symbol.thread_model.is_none()
    }

    /// The type of a symbol that is defined, in ELF and in assembly text.
    fn symbol_type(&self, id: SymbolId) -> (object::elf::SymbolType, &'static str) {
        let symbol = self.symbol(id);
        match symbol.kind {
            _ if symbol.is_indirect => (object::elf::STT_GNU_IFUNC, "gnu_indirect_function"),
            _ if symbol.thread_model.is_some() => (object::elf::STT_TLS, "object"),
            SymbolKind::Alias { target, .. } => self.symbol_type(target),
            SymbolKind::Function => (object::elf::STT_FUNC, "function"),
            SymbolKind::Variable | SymbolKind::Constant => (object::elf::STT_OBJECT, "object"),
            SymbolKind::Label => (object::elf::STT_NOTYPE, "notype"),
        }
    }

    /// Whether a piece of code came from assembly text, and so has only the padding and unwinding that it asks for.
    fn is_fragment(&self, id: SymbolId) -> bool {
        self.symbol(id).contents.is_some()
    }

    /// No register stands for the return address, where that has none.
    fn dwarf_number(&self, reg: crate::isa::Reg) -> u16 {
        self.description.registers.get(reg.number()).map_or(self.format.return_address, |info| info.dwarf)
    }

    /// The size of a jump table's entries: distances from the table, or addresses.
    fn table_entry_bytes(&self) -> u8 {
        if self.relocation_model == RelocationModel::Pic { 4 } else { 8 }
    }
}
