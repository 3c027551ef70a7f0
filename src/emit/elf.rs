//! Writes a relocatable ELF object.
//!
//! Contents are laid down first and references settled last, when every definition has its place.
//! A relative reference within one section is worked out here; only symbols that are defined or
//! referred to enter the symbol table.

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use object::write::{self, Object, SectionId, SymbolSection};
use object::{
    BinaryFormat, ComdatKind, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags, SymbolScope, elf,
};

use super::data::{DataSink, Field, Label, write_data};
use super::section::Section;
use super::{Compiled, Context, FunctionCode, debug, exceptions, unwind};
use crate::error::{Error, Result, bail};
use crate::machine::Anchor;
use crate::module::{Binding, Chunk, Contents, Extent, SymbolId, Visibility};

const MAX_PADDED_ALIGN: u64 = 1 << 16;

/// A place in the object.
type Spot = (SectionId, u64);

#[derive(Clone, Copy)]
enum Target {
    Spot(Spot),
    Symbol(SymbolId),
    /// Through the GOT, which only the linker can do.
    Indirect(SymbolId),
    /// A place that the linker wants as a symbol of its own.
    Label(Spot),
}

struct Reference {
    place: Spot,
    kind: elf::RelocationType,
    target: Target,
    minus: Option<SymbolId>,
    addend: i64,
}

#[derive(Clone, Copy, Default)]
struct Entry<'a> {
    spot: Option<Spot>,
    size: u64,
    /// The linker may move it within its section, and so must be told its name.
    is_merged: bool,
    code: Option<&'a FunctionCode>,
    written: Option<write::SymbolId>,
}

struct Writer<'a> {
    context: Context<'a>,
    object: Object<'a>,
    sections: HashMap<Section<'a>, SectionId>,
    /// Each section in a group, in the order of their making.
    grouped: Vec<(SymbolId, SectionId)>,
    /// The end of what is being written.
    here: Spot,
    entries: SecondaryMap<SymbolId, Entry<'a>>,
    marks: HashMap<Label, Spot>,
    is_merging: bool,
    references: Vec<Reference>,
    pool: HashMap<(SectionId, &'a [u8]), u64>,
}

pub fn write_object<'a>(context: Context<'a>, functions: &'a [Compiled<FunctionCode>]) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, context.format.architecture, Endianness::Little);
    if !context.module.source_name.is_empty() && !context.module.source_name.contains(&0) {
        object.add_file_symbol(context.module.source_name.clone());
    }
    let identity = (context.format.identify)(context.features);
    object.flags = object::FileFlags::Elf {
        os_abi: if context.module.symbols.values().any(|symbol| symbol.is_indirect || symbol.is_retained) {
            elf::ELFOSABI_GNU
        } else {
            elf::ELFOSABI_NONE
        },
        abi_version: 0,
        e_flags: elf::FileFlags(identity.elf_flags),
    };
    if let Some((name, sh_type, contents)) = identity.attributes {
        let section = object.add_section(Vec::new(), name.into(), SectionKind::Other);
        *object.section_flags_mut(section) = SectionFlags::Elf { sh_type, sh_flags: elf::SectionFlags(0) };
        object.set_section_data(section, contents, 1);
    }
    let stack_note = object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    let (sections, entries, marks, pool) = Default::default();
    let mut writer = Writer {
        context,
        object,
        sections,
        grouped: Vec::new(),
        here: (stack_note, 0),
        entries,
        marks,
        is_merging: false,
        references: Vec::new(),
        pool,
    };
    functions.iter().try_for_each(|function| writer.function(function.symbol, &function.body))?;
    write_data(&context, &mut writer)?;
    exceptions::write_exception_tables(&context, functions, &mut writer);
    unwind::write_frames(&context, functions, &mut writer)?;
    if debug::is_described(functions) {
        debug::write_lines(&context, functions, &mut writer)?;
        debug::write_entries(&context, functions, &mut writer);
    }
    writer.finish()
}

impl<'a> DataSink<'a> for Writer<'a> {
    fn enter(&mut self, section: Section<'a>, align: u64) {
        self.is_merging = section.contents == Contents::Strings;
        let id = *self.sections.entry(section).or_insert_with_key(|section| {
            let kind = match section.contents {
                contents if contents.is_zeros() => SectionKind::UninitializedData,
                Contents::Strings => SectionKind::ReadOnlyString,
                _ => SectionKind::Data,
            };
            let id = self.object.add_section(Vec::new(), section.name.to_vec(), kind);
            let (sh_type, sh_flags) =
                (section.kind().0, section.flags().fold(elf::SectionFlags(0), |all, flag| all | flag.0));
            *self.object.section_flags_mut(id) = SectionFlags::Elf { sh_type, sh_flags };
            self.grouped.extend(section.comdat.map(|group| (group, id)));
            id
        });
        let section = self.object.section_mut(id);
        self.here = (id, if section.is_bss() { section.append_bss(0, align) } else { section.append_data(&[], align) });
    }

    fn define(&mut self, symbol: SymbolId, size: u64) {
        self.entries[symbol] = Entry { spot: Some(self.here), size, is_merged: self.is_merging, ..Entry::default() };
    }

    fn define_common(&mut self, symbol: SymbolId, size: u64) {
        self.entries[symbol].size = size;
    }

    fn define_alias(&mut self, symbol: SymbolId, target: SymbolId, offset: i64) {
        let entry = self.entries[target];
        self.entries[symbol] = Entry {
            spot: entry.spot.map(|(section, start)| (section, start.wrapping_add_signed(offset))),
            size: entry.size.saturating_sub(offset as u64),
            ..entry
        };
    }

    fn chunk(&mut self, chunk: &Chunk) {
        match *chunk {
            Chunk::Bytes(ref bytes) => _ = self.append(bytes),
            Chunk::Zeros(count) if self.object.section(self.here.0).is_bss() => {
                _ = self.object.append_section_bss(self.here.0, count, 1)
            }
            Chunk::Zeros(count) => (0..count)
                .step_by(4096)
                .for_each(|done| _ = self.append(&[0; 4096][..(count - done).min(4096) as usize])),
            Chunk::Address(address) => self.address(
                address.bytes,
                Target::Symbol(address.symbol),
                address.minus,
                address.addend,
                address.minus.is_some(),
            ),
        }
    }

    fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.append(bytes.as_ref());
    }

    fn mark(&mut self, label: Label) {
        self.marks.insert(label, self.here);
    }

    fn field(&mut self, field: Field) {
        let (label, bytes, is_relative) = match field {
            Field::Address(label) => (label, 8, false),
            Field::Offset(label) => (label, 4, false),
            Field::Relative(label) => (label, 4, true),
            Field::Distance(from, to) => {
                return self.bytes(((self.find(to).1 - self.find(from).1) as u32).to_le_bytes());
            }
        };
        self.address(bytes, Target::Spot(self.find(label)), None, 0, is_relative);
    }
}

impl<'a> Writer<'a> {
    fn append(&mut self, bytes: &[u8]) -> Spot {
        let start = self.here;
        self.here.1 = self.object.append_section_data(start.0, bytes, 1) + bytes.len() as u64;
        start
    }

    fn find(&self, label: Label) -> Spot {
        let within = |function: SymbolId, offset: &dyn Fn(&FunctionCode) -> u32| {
            let Entry { spot, code, .. } = self.entries[function];
            spot.zip(code).map_or(self.here, |((section, start), code)| (section, start + u64::from(offset(code))))
        };
        match label {
            Label::Start(function) => within(function, &|_| 0),
            Label::End(function) => within(function, &|code| code.code.bytes.len() as u32),
            Label::Within(function, offset) => within(function, &|_| offset),
            Label::Block(function, block) => within(function, &|code| code.blocks[block as usize]),
            Label::Site(function, site) => within(function, &|code| code.sites[site as usize]),
            _ => self.marks[&label],
        }
    }

    fn address(&mut self, bytes: u8, target: Target, minus: Option<SymbolId>, addend: i64, is_relative: bool) {
        let kinds = if is_relative { self.context.format.relative } else { self.context.format.absolute };
        let place = self.append(&[0; 8][..bytes.into()]);
        self.references.push(Reference { place, kind: kinds[usize::from(bytes == 8)], target, minus, addend });
    }

    fn function(&mut self, symbol: SymbolId, function: &'a FunctionCode) -> Result<()> {
        let (context, bytes) = (self.context, &function.code.bytes);
        let home = context.code_section(symbol);
        let usual = if context.is_fragment(symbol) { 1 } else { context.format.function_align };
        let align = usual.max(context.symbol(symbol).align).max(function.align.into());
        let (is_code, is_zeros) = (home.contents == Contents::Code, home.contents.is_zeros());
        self.enter(home.clone(), 1);
        // Zeros between functions would lead a disassembler astray.
        if is_code && align <= MAX_PADDED_ALIGN {
            let mut padding = Vec::new();
            (context.format.pad)(&mut padding, (self.here.1.wrapping_neg() % align) as usize);
            self.append(&padding);
        }
        self.enter(home, align);
        let (section, start) = self.here;
        if !is_zeros {
            self.append(bytes);
        } else if function.addresses.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            self.chunk(&Chunk::Zeros(bytes.len() as u64));
        } else {
            bail!("assembly text puts something other than zeros in a section of zeros");
        }
        self.entries[symbol] =
            Entry { spot: Some((section, start)), size: bytes.len() as u64, code: Some(function), ..Entry::default() };
        for &(offset, address) in &function.addresses {
            let kinds = if address.minus.is_some() { context.format.relative } else { context.format.absolute };
            self.references.push(Reference {
                place: (section, start + u64::from(offset)),
                kind: kinds[usize::from(address.bytes == 8)],
                target: Target::Symbol(address.symbol),
                minus: address.minus,
                addend: address.addend,
            });
        }
        for &(label, offset) in &function.labels {
            self.entries[label].spot = Some((section, start + u64::from(offset)));
        }
        let pool: Vec<Spot> = function.pool.iter().map(|entry| self.constant(symbol, entry)).collect();
        let tables: Vec<Spot> =
            function.jump_tables.iter().map(|table| self.jump_table(symbol, table, (section, start))).collect();
        for relocation in &function.code.relocations {
            let target = match relocation.target {
                Anchor::Symbol(id) => Target::Symbol(id),
                Anchor::Got(id) => Target::Indirect(id),
                Anchor::Pool(index) => Target::Spot(pool[index as usize]),
                Anchor::Table(index) => Target::Spot(tables[index as usize]),
                Anchor::Previous => Target::Label((section, start + u64::from(relocation.offset) - 4)),
                Anchor::None | Anchor::Slot(_) | Anchor::Block(_) => continue,
            };
            self.references.push(Reference {
                place: (section, start + u64::from(relocation.offset)),
                kind: relocation.kind,
                target,
                minus: None,
                addend: relocation.addend,
            });
        }
        Ok(())
    }

    fn constant(&mut self, function: SymbolId, bytes: &'a [u8]) -> Spot {
        self.enter(self.context.constant_section(function), 1);
        let section = self.here.0;
        (
            section,
            *self
                .pool
                .entry((section, bytes))
                .or_insert_with(|| self.object.append_section_data(section, bytes, bytes.len() as u64)),
        )
    }

    fn jump_table(&mut self, function: SymbolId, offsets: &[u32], code: Spot) -> Spot {
        let bytes = self.context.table_entry_bytes();
        self.enter(self.context.constant_section(function), bytes.into());
        let start = self.here;
        for &offset in offsets {
            let from_table = if bytes == 4 { self.here.1 - start.1 } else { 0 };
            self.address(bytes, Target::Spot(code), None, i64::from(offset) + from_table as i64, bytes == 4);
        }
        start
    }

    fn written_symbol(&mut self, id: SymbolId) -> write::SymbolId {
        if let Some(written) = self.entries[id].written {
            return written;
        }
        let module = self.context.module;
        let (symbol, version) = (&module.symbols[id], module.versions.iter().find(|(other, _)| *other == id));
        let name = match version {
            Some((_, name)) if !symbol.is_defined => name.clone(),
            // Linkers drop such names.
            _ if symbol.binding == Binding::Private && !symbol.name.starts_with(b".L") => {
                [b".L", &*symbol.name].concat()
            }
            _ => symbol.name.to_vec(),
        };
        let written = self.add_symbol(id, name);
        *self.entries[id].written.insert(written)
    }

    fn add_symbol(&mut self, id: SymbolId, name: Vec<u8>) -> write::SymbolId {
        let (symbol, entry) = (&self.context.module.symbols[id], self.entries[id]);
        let size = match symbol.extent {
            Some(Extent::Bytes(bytes)) => bytes,
            Some(Extent::UpTo(end)) => {
                self.entries[end].spot.zip(entry.spot).map_or(0, |(end, start)| end.1.saturating_sub(start.1))
            }
            None => entry.size,
        };
        let (bind, scope) = match symbol.binding {
            Binding::Global | Binding::Common => (elf::STB_GLOBAL, SymbolScope::Dynamic),
            Binding::Weak => (elf::STB_WEAK, SymbolScope::Dynamic),
            Binding::Internal | Binding::Private => (elf::STB_LOCAL, SymbolScope::Compilation),
        };
        let (section, value, kind) = match entry.spot {
            Some((section, offset)) => (SymbolSection::Section(section), offset, self.context.symbol_type(id).0),
            None if symbol.binding == Binding::Common => (SymbolSection::Common, symbol.align, elf::STT_OBJECT),
            None if symbol.thread_model.is_some() => (SymbolSection::Undefined, 0, elf::STT_TLS),
            None => (SymbolSection::Undefined, 0, elf::STT_NOTYPE),
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let flags = SymbolFlags::Elf {
            st_info: elf::SymbolInfo::new(bind, kind),
            st_other: elf::SymbolOther::default().with_visibility(visibility),
        };
        self.object.add_symbol(write::Symbol {
            name,
            value,
            size,
            kind: object::SymbolKind::Data,
            scope,
            weak: symbol.binding == Binding::Weak,
            section,
            flags,
        })
    }

    fn settle(&mut self, Reference { place, kind, target, minus, mut addend }: Reference) -> Result<()> {
        let (context, format) = (self.context, self.context.format);
        let is_fixed = |id: SymbolId| {
            let symbol = context.symbol(id);
            symbol.is_internal() && !symbol.is_indirect && symbol.thread_model.is_none() && !self.entries[id].is_merged
                || context.binds_to_own_definition(id) && !format.absolute.contains(&kind)
        };
        let spot = match target {
            Target::Symbol(id)
                if minus.is_some_and(|minus| self.entries[minus].spot.is_none_or(|at| at.0 != place.0)) =>
            {
                self.entries[id].spot
            }
            Target::Spot(spot) => Some(spot),
            Target::Symbol(id) if is_fixed(id) => self.entries[id].spot,
            _ => None,
        };
        let origin = match minus {
            Some(id) => self.entries[id]
                .spot
                .filter(|origin| origin.0 == place.0 || spot.is_some_and(|spot| spot.0 == origin.0)),
            None => Some(place),
        };
        let Some(origin) = origin else {
            bail!("an initializer subtracts the address of a symbol in another section, which ELF cannot express")
        };
        if let Some((_, offset)) =
            spot.filter(|spot| spot.0 == origin.0 && (Some(kind) == format.call || format.relative.contains(&kind)))
        {
            let (distance, bytes) =
                (offset as i64 + addend - origin.1 as i64, if kind == format.relative[1] { 8 } else { 4 });
            self.object.section_mut(place.0).data_mut()[place.1 as usize..][..bytes]
                .copy_from_slice(&distance.to_le_bytes()[..bytes]);
            return Ok(());
        }
        addend += place.1 as i64 - origin.1 as i64 + spot.map_or(0, |(_, offset)| offset as i64);
        let symbol = match (spot, target) {
            (Some((section, _)), _) | (_, Target::Spot((section, _))) => self.object.section_symbol(section),
            (None, Target::Symbol(id) | Target::Indirect(id)) => self.written_symbol(id),
            (None, Target::Label((section, value))) => self.object.add_symbol(write::Symbol {
                name: b".Lhere".to_vec(),
                value,
                size: 0,
                kind: object::SymbolKind::Label,
                scope: SymbolScope::Compilation,
                weak: false,
                section: SymbolSection::Section(section),
                flags: SymbolFlags::None,
            }),
        };
        if kind == elf::RelocationType(0) {
            bail!("an initializer has a 64-bit difference of addresses, which this target's objects cannot express");
        }
        let relocation =
            write::Relocation { offset: place.1, symbol, addend, flags: RelocationFlags::Elf { r_type: kind } };
        self.object.add_relocation(place.0, relocation).map_err(|cause| Error::new(cause.to_string()))
    }

    fn finish(mut self) -> Result<Vec<u8>> {
        for (id, symbol) in &self.context.module.symbols {
            // A label in assembly text that cannot be reached has no place.
            let has_place = self.entries[id].spot.is_some() || symbol.binding == Binding::Common;
            if has_place && symbol.binding != Binding::Private {
                self.written_symbol(id);
            }
        }
        for (id, name) in
            self.context.module.versions.iter().filter(|(id, _)| self.context.module.symbols[*id].is_defined)
        {
            self.add_symbol(*id, name.clone());
        }
        std::mem::take(&mut self.references).into_iter().try_for_each(|reference| self.settle(reference))?;
        let mut grouped = std::mem::take(&mut self.grouped);
        grouped.sort_by_key(|(group, _)| *group);
        for members in grouped.chunk_by(|a, b| a.0 == b.0) {
            let symbol = self.written_symbol(members[0].0);
            self.object.add_comdat(write::Comdat {
                kind: ComdatKind::Any,
                symbol,
                sections: members.iter().map(|(_, section)| *section).collect(),
            });
        }
        self.object.write().map_err(|cause| Error::new(cause.to_string()))
    }
}
