//! Which section a function or a variable goes in.

use std::borrow::Cow;

use object::elf;

use super::Context;
use crate::isa::RelocationModel;
use crate::module::{Data, Initializer, SymbolId, SymbolKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contents {
    Code,
    ReadOnly,
    Writable,
    Zeros,
    Initializers,
    Finalizers,
    EarlyInitializers,
    Note,
}

impl Contents {
    /// The section's type and flags, in ELF and in assembly text.
    pub fn attributes(self) -> (elf::SectionType, &'static str, &'static str) {
        match self {
            Self::Code => (elf::SHT_PROGBITS, "progbits", "ax"),
            Self::ReadOnly => (elf::SHT_PROGBITS, "progbits", "a"),
            Self::Writable => (elf::SHT_PROGBITS, "progbits", "aw"),
            Self::Zeros => (elf::SHT_NOBITS, "nobits", "aw"),
            Self::Initializers => (elf::SHT_INIT_ARRAY, "init_array", "aw"),
            Self::Finalizers => (elf::SHT_FINI_ARRAY, "fini_array", "aw"),
            Self::EarlyInitializers => (elf::SHT_PREINIT_ARRAY, "preinit_array", "aw"),
            Self::Note => (elf::SHT_NOTE, "note", "a"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Section<'a> {
    pub name: Cow<'a, [u8]>,
    pub contents: Contents,
    pub comdat: Option<SymbolId>,
}

/// The sections whose names give them a meaning.
const BY_NAME: [(&[u8], Contents); 6] = [
    (b".bss", Contents::Zeros),
    (b".init_array", Contents::Initializers),
    (b".fini_array", Contents::Finalizers),
    (b".preinit_array", Contents::EarlyInitializers),
    (b".note", Contents::Note),
    (b".text", Contents::Code),
];

impl<'a> Context<'a> {
    fn section(&self, id: SymbolId, default: &'static str, contents: Contents) -> Section<'a> {
        let symbol = &self.module.symbols[id];
        Section {
            name: Cow::Borrowed(symbol.section.as_deref().unwrap_or(default.as_bytes())),
            contents,
            comdat: symbol.comdat,
        }
    }

    pub(super) fn code_section(&self, function: SymbolId) -> Section<'a> {
        self.section(function, ".text", Contents::Code)
    }

    /// For the constants and jump tables of `function`, which are dropped if it is.
    pub(super) fn constant_section(&self, function: SymbolId) -> Section<'a> {
        Section { name: Cow::Borrowed(b".rodata"), contents: Contents::ReadOnly, comdat: self.symbol(function).comdat }
    }

    pub(super) fn variable_section(&self, id: SymbolId, data: &Data) -> Section<'a> {
        let symbol = self.symbol(id);
        let is_relocated = self.relocation_model == RelocationModel::Pic && data.has_absolute_addresses();
        let (default, contents) = match symbol.kind {
            SymbolKind::Constant if is_relocated => (".data.rel.ro", Contents::Writable),
            SymbolKind::Constant => (".rodata", Contents::ReadOnly),
            _ if symbol.section.is_none() && data.is_zero() => (".bss", Contents::Zeros),
            _ => (".data", Contents::Writable),
        };
        let is_named = |prefix: &[u8]| {
            symbol
                .section
                .as_deref()
                .and_then(|name| name.strip_prefix(prefix))
                .is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
        };
        self.section(
            id,
            default,
            BY_NAME.iter().find(|(prefix, _)| is_named(prefix)).map_or(contents, |(_, contents)| *contents),
        )
    }
}

impl Section<'_> {
    pub(super) fn for_initializer(initializer: &Initializer) -> Self {
        let (name, contents) = if initializer.at_exit {
            (".fini_array", Contents::Finalizers)
        } else {
            (".init_array", Contents::Initializers)
        };
        let name =
            if initializer.priority == 65535 { name.to_owned() } else { format!("{name}.{:05}", initializer.priority) };
        Section { name: Cow::Owned(name.into_bytes()), contents, comdat: None }
    }
}
