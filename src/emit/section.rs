//! Which section a function or a variable goes in.

use std::borrow::Cow;

use object::elf;

use super::Context;
use crate::isa::RelocationModel;
use crate::module::{Contents, Data, Initializer, SymbolId, SymbolKind};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Section<'a> {
    pub name: Cow<'a, [u8]>,
    pub contents: Contents,
    pub comdat: Option<SymbolId>,
    pub is_retained: bool,
}

impl Section<'_> {
    pub fn named(name: &'static str, contents: Contents) -> Self {
        Self { name: Cow::Borrowed(name.as_bytes()), contents, comdat: None, is_retained: false }
    }

    /// Its type, in ELF and in assembly text.
    pub fn kind(&self) -> (elf::SectionType, &'static str) {
        match self.contents {
            Contents::Zeros | Contents::ThreadZeros => (elf::SHT_NOBITS, "nobits"),
            Contents::Initializers => (elf::SHT_INIT_ARRAY, "init_array"),
            Contents::Finalizers => (elf::SHT_FINI_ARRAY, "fini_array"),
            Contents::EarlyInitializers => (elf::SHT_PREINIT_ARRAY, "preinit_array"),
            Contents::Note | Contents::UnloadedNote => (elf::SHT_NOTE, "note"),
            _ => (elf::SHT_PROGBITS, "progbits"),
        }
    }

    /// Its flags, likewise.
    pub fn flags(&self) -> impl Iterator<Item = (elf::SectionFlags, char)> {
        let letters = match self.contents {
            Contents::Code => "ax",
            Contents::ReadOnly | Contents::Note => "a",
            Contents::Strings => "aMS",
            Contents::ThreadData | Contents::ThreadZeros => "awT",
            Contents::Unloaded | Contents::UnloadedNote => "",
            _ => "aw",
        };
        let all = [
            (elf::SHF_ALLOC, 'a'),
            (elf::SHF_WRITE, 'w'),
            (elf::SHF_EXECINSTR, 'x'),
            (elf::SHF_MERGE, 'M'),
            (elf::SHF_STRINGS, 'S'),
            (elf::SHF_TLS, 'T'),
        ];
        let own = [self.comdat.map(|_| (elf::SHF_GROUP, 'G')), self.is_retained.then_some((elf::SHF_GNU_RETAIN, 'R'))];
        all.into_iter().filter(move |(_, letter)| letters.contains(*letter)).chain(own.into_iter().flatten())
    }
}

impl<'a> Context<'a> {
    /// The section `prefix`; or, if `is_own`, one like it for `id` alone.
    fn section_for(&self, id: SymbolId, prefix: &'static str, contents: Contents, is_own: bool) -> Section<'a> {
        let (symbol, mut section) = (&self.module.symbols[id], Section::named(prefix, contents));
        if is_own {
            section.name = Cow::Owned([prefix.as_bytes(), b".", &symbol.name].concat());
        }
        Section { comdat: symbol.comdat, ..section }
    }

    /// The same, unless the symbol names its section.
    fn home(&self, id: SymbolId, prefix: &'static str, contents: Contents, is_own: bool) -> Section<'a> {
        let symbol = &self.module.symbols[id];
        let usual = self.section_for(id, prefix, contents, is_own || symbol.is_retained);
        let name = symbol.section.as_deref().map_or(usual.name, Cow::Borrowed);
        Section { name, is_retained: symbol.is_retained, ..usual }
    }

    pub(super) fn code_section(&self, function: SymbolId) -> Section<'a> {
        self.home(function, ".text", self.symbol(function).contents.unwrap_or(Contents::Code), self.function_sections)
    }

    /// For read-only data that is dropped if `function` is.
    pub(super) fn side_section(&self, function: SymbolId, prefix: &'static str) -> Section<'a> {
        self.section_for(function, prefix, Contents::ReadOnly, self.function_sections)
    }

    pub(super) fn constant_section(&self, function: SymbolId) -> Section<'a> {
        self.side_section(function, ".rodata")
    }

    pub(super) fn variable_section(&self, id: SymbolId, data: &Data) -> Section<'a> {
        let symbol = self.symbol(id);
        let is_relocated = self.relocation_model == RelocationModel::Pic && data.has_absolute_addresses();
        let is_zero = symbol.section.is_none() && data.is_zero();
        let (prefix, contents) = match symbol.kind {
            _ if symbol.thread_model.is_some() && is_zero => (".tbss", Contents::ThreadZeros),
            _ if symbol.thread_model.is_some() => (".tdata", Contents::ThreadData),
            SymbolKind::Constant if symbol.is_mergeable && symbol.align == 1 && data.is_string() => {
                return Section::named(".rodata.str1.1", Contents::Strings);
            }
            SymbolKind::Constant if is_relocated => (".data.rel.ro", Contents::Writable),
            SymbolKind::Constant => (".rodata", Contents::ReadOnly),
            _ if is_zero => (".bss", Contents::Zeros),
            _ => (".data", Contents::Writable),
        };
        self.home(
            id,
            prefix,
            symbol.section.as_deref().and_then(Contents::by_name).unwrap_or(contents),
            self.data_sections,
        )
    }

    pub(super) fn initializer_section(&self, initializer: &Initializer) -> Section<'a> {
        let mut section = match initializer.at_exit {
            true => Section::named(".fini_array", Contents::Finalizers),
            false => Section::named(".init_array", Contents::Initializers),
        };
        if initializer.priority != 65535 {
            section.name.to_mut().extend(format!(".{:05}", initializer.priority).bytes());
        }
        Section { comdat: initializer.owner.and_then(|owner| self.symbol(owner).comdat), ..section }
    }
}
