//! Walks a module's variables once, for either kind of output.

use hashbrown::HashSet;

use super::Context;
use super::section::Section;
use crate::error::{Result, bail};
use crate::module::{Binding, Chunk, Contents, DataRelocation, SymbolId, SymbolKind};

/// A place that a table refers to. The symbol is that of a function, except in the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    Start(SymbolId),
    End(SymbolId),
    Block(SymbolId, u32),
    /// So many bytes into it, once it is encoded.
    Within(SymbolId, u32),
    /// The start of one of its call sites.
    Site(SymbolId, u32),
    Exceptions(SymbolId),
    Section(&'static str),
    /// A word that holds the symbol's address.
    PointerTo(SymbolId),
}

/// A number in a table that only an assembler or a linker knows. All but the first take four bytes.
#[derive(Clone, Copy)]
pub enum Field {
    Address(Label),
    /// Into its section.
    Offset(Label),
    /// From the field itself.
    Relative(Label),
    /// From the first to the second, in one function.
    Distance(Label, Label),
}

pub trait DataSink<'a> {
    /// Goes on at the next multiple of `align` in `section`.
    fn enter(&mut self, section: Section<'a>, align: u64);
    /// Defines a symbol here.
    fn define(&mut self, symbol: SymbolId, size: u64);
    fn define_common(&mut self, symbol: SymbolId, size: u64);
    fn define_alias(&mut self, symbol: SymbolId, target: SymbolId, offset: i64);
    fn chunk(&mut self, chunk: &Chunk);
    /// Defines a label here, before any field names it.
    fn mark(&mut self, label: Label);
    fn field(&mut self, field: Field);

    fn bytes(&mut self, bytes: impl AsRef<[u8]>);
}

pub fn write_data<'a>(context: &Context<'a>, sink: &mut impl DataSink<'a>) -> Result<()> {
    let module = context.module;
    // A named section has one set of flags, so one variable makes it writable for all.
    let named = module
        .variables
        .iter()
        .filter(|(id, _)| context.symbol(*id).section.is_some())
        .map(|(id, data)| context.variable_section(*id, data));
    let writable: HashSet<_> =
        named.filter(|section| section.contents == Contents::Writable).map(|section| section.name).collect();
    for (id, data) in &module.variables {
        let symbol = context.symbol(*id);
        if symbol.binding == Binding::Common {
            sink.define_common(*id, data.size().max(1));
            continue;
        }
        let mut section = context.variable_section(*id, data);
        if section.contents == Contents::ReadOnly && writable.contains(&section.name) {
            section.contents = Contents::Writable;
        }
        let is_zeros = section.contents.is_zeros();
        if is_zeros && !data.is_zero() {
            bail!("`{}` is in a section of zeros, but is not zero", String::from_utf8_lossy(&symbol.name));
        }
        sink.enter(section, symbol.align);
        sink.define(*id, data.size());
        // Even an empty variable has an address of its own, unless it marks a place in a named section.
        if is_zeros || data.size() == 0 && symbol.section.is_none() {
            sink.chunk(&Chunk::Zeros(data.size().max(1)));
        } else {
            data.chunks().iter().for_each(|chunk| sink.chunk(chunk));
        }
    }
    for initializer in &module.initializers {
        sink.enter(context.initializer_section(initializer), 8);
        sink.chunk(&Chunk::Address(DataRelocation { symbol: initializer.function, minus: None, addend: 0, bytes: 8 }));
    }
    for (id, symbol) in &module.symbols {
        if let SymbolKind::Alias { target, offset } = symbol.kind {
            sink.define_alias(id, target, offset);
        }
    }
    let bits = context.format.protection.bits(module.protection)?;
    if bits != 0 {
        const PROPERTIES: u32 = 5;
        sink.enter(Section::named(".note.gnu.property", Contents::Note), 8);
        let words = [4, 16, PROPERTIES, u32::from_le_bytes(*b"GNU\0"), context.format.protection.property, 4, bits, 0];
        sink.bytes(words.map(u32::to_le_bytes).as_flattened());
    }
    Ok(())
}
