//! A module as sections of bytes, with the places of its symbols and the references between them.
//!
//! Contents are laid down first. References are left for an object writer or a loader to settle, when
//! every definition has its place.

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use object::elf;

use super::data::{DataSink, Field, Label, write_data};
use super::section::Section;
use super::{Compiled, Context, FunctionCode, debug, exceptions, unwind};
use crate::error::{Result, bail};
use crate::machine::Anchor;
use crate::module::{Chunk, Contents, SymbolId};

const MAX_PADDED_ALIGN: u64 = 1 << 16;

/// The number of a section, and an offset in it.
pub type Spot = (usize, u64);

#[derive(Clone, Copy)]
pub enum Target {
    Spot(Spot),
    Symbol(SymbolId),
    /// Through the GOT, which only the linker can do.
    Indirect(SymbolId),
    /// A place that the linker wants as a symbol of its own.
    Label(Spot),
}

#[derive(Clone, Copy)]
pub struct Reference {
    pub place: Spot,
    pub kind: elf::RelocationType,
    pub target: Target,
    pub minus: Option<SymbolId>,
    pub addend: i64,
}

#[derive(Clone, Copy, Default)]
pub struct Entry<'a> {
    pub spot: Option<Spot>,
    pub size: u64,
    /// The linker may move it within its section, and so must be told its name.
    pub is_merged: bool,
    pub code: Option<&'a FunctionCode>,
}

pub struct Filled<'a> {
    pub section: Section<'a>,
    /// Empty in a section of zeros.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
}

impl Filled<'_> {
    fn pad_to(&mut self, size: u64) {
        self.size = size;
        if !self.section.contents.is_zeros() {
            self.bytes.resize(size as usize, 0);
        }
    }
}

pub struct Image<'a> {
    pub context: Context<'a>,
    pub sections: Vec<Filled<'a>>,
    pub entries: SecondaryMap<SymbolId, Entry<'a>>,
    pub references: Vec<Reference>,
    numbers: HashMap<Section<'a>, usize>,
    /// The section that is being written.
    current: usize,
    marks: HashMap<Label, Spot>,
    pool: HashMap<(usize, &'a [u8]), Spot>,
}

impl<'a> DataSink<'a> for Image<'a> {
    fn enter(&mut self, section: Section<'a>, align: u64) {
        if self.sections.get(self.current).is_none_or(|filled| filled.section != section) {
            self.current = *self.numbers.entry(section).or_insert_with_key(|section| {
                self.sections.push(Filled { section: section.clone(), bytes: Vec::new(), size: 0, align: 1 });
                self.sections.len() - 1
            });
        }
        let filled = &mut self.sections[self.current];
        filled.align = align.max(filled.align);
        filled.pad_to(filled.size.next_multiple_of(align));
    }

    fn define(&mut self, symbol: SymbolId, size: u64) {
        let is_merged = self.sections[self.current].section.contents == Contents::Strings;
        self.entries[symbol] = Entry { spot: Some(self.here()), size, is_merged, code: None };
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
            Chunk::Zeros(count) => {
                let filled = &mut self.sections[self.current];
                filled.pad_to(filled.size + count);
            }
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
        self.marks.insert(label, self.here());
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

impl<'a> Image<'a> {
    /// Everything that a running program needs.
    pub fn new(context: Context<'a>, functions: &'a [Compiled<FunctionCode>]) -> Result<Self> {
        let (sections, entries, references, numbers, marks, pool) = Default::default();
        let mut image = Self { context, sections, entries, references, numbers, current: 0, marks, pool };
        functions.iter().try_for_each(|function| image.function(function.symbol, &function.body))?;
        write_data(&context, &mut image)?;
        exceptions::write_exception_tables(&context, functions, &mut image);
        unwind::write_frames(&context, functions, &mut image).map(|()| image)
    }

    pub fn add_debug_information(&mut self, functions: &[Compiled<FunctionCode>]) -> Result<()> {
        let context = self.context;
        if debug::is_described(functions) {
            debug::write_lines(&context, functions, self)?;
            debug::write_entries(&context, functions, self);
        }
        Ok(())
    }

    fn here(&self) -> Spot {
        (self.current, self.sections[self.current].size)
    }

    fn append(&mut self, bytes: &[u8]) -> Spot {
        let (start, filled) = (self.here(), &mut self.sections[self.current]);
        filled.bytes.extend_from_slice(bytes);
        filled.size += bytes.len() as u64;
        start
    }

    fn find(&self, label: Label) -> Spot {
        let within = |function: SymbolId, offset: &dyn Fn(&FunctionCode) -> u32| {
            let Entry { spot, code, .. } = self.entries[function];
            spot.zip(code).map_or(self.here(), |((section, start), code)| (section, start + u64::from(offset(code))))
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
            (context.format.pad)(&mut padding, (self.here().1.wrapping_neg() % align) as usize);
            self.append(&padding);
        }
        self.enter(home, align);
        let (section, start) = self.here();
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
        let section = self.context.constant_section(function);
        self.enter(section.clone(), 1);
        if let Some(&spot) = self.pool.get(&(self.current, bytes)) {
            return spot;
        }
        self.enter(section, bytes.len() as u64);
        let spot = self.append(bytes);
        self.pool.insert((self.current, bytes), spot);
        spot
    }

    fn jump_table(&mut self, function: SymbolId, offsets: &[u32], code: Spot) -> Spot {
        let bytes = self.context.table_entry_bytes();
        self.enter(self.context.constant_section(function), bytes.into());
        let start = self.here();
        for &offset in offsets {
            let from_table = if bytes == 4 { self.here().1 - start.1 } else { 0 };
            self.address(bytes, Target::Spot(code), None, i64::from(offset) + from_table as i64, bytes == 4);
        }
        start
    }
}
