//! Writes a relocatable ELF object.
//!
//! A relative reference within one section is worked out here; only symbols that are defined or
//! referred to enter the symbol table.

use cranelift_entity::SecondaryMap;
use object::write::{self, Object, SectionId, SymbolSection};
use object::{
    BinaryFormat, ComdatKind, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags, SymbolScope, elf,
};

use super::image::{Filled, Image, Reference, Target};
use super::{Compiled, Context, FunctionCode};
use crate::error::{Error, Result, bail};
use crate::module::{Binding, Contents, Extent, SymbolId, Visibility};

struct Writer<'a> {
    image: Image<'a>,
    object: Object<'a>,
    /// For each of the image's.
    sections: Vec<SectionId>,
    written: SecondaryMap<SymbolId, Option<write::SymbolId>>,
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
    object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    let mut image = Image::new(context, functions)?;
    image.add_debug_information(functions)?;
    let sections = image.sections.iter_mut().map(|filled| move_section(filled, &mut object)).collect();
    Writer { image, object, sections, written: SecondaryMap::new() }.finish()
}

fn move_section(Filled { section, bytes, size, align }: &mut Filled<'_>, object: &mut Object<'_>) -> SectionId {
    let kind = match section.contents {
        contents if contents.is_zeros() => SectionKind::UninitializedData,
        Contents::Strings => SectionKind::ReadOnlyString,
        _ => SectionKind::Data,
    };
    let id = object.add_section(Vec::new(), section.name.to_vec(), kind);
    let sh_flags = section.flags().fold(elf::SectionFlags(0), |all, flag| all | flag.0);
    *object.section_flags_mut(id) = SectionFlags::Elf { sh_type: section.kind().0, sh_flags };
    if section.contents.is_zeros() {
        object.append_section_bss(id, *size, *align);
    } else {
        object.set_section_data(id, std::mem::take(bytes), *align);
    }
    id
}

impl Writer<'_> {
    fn written_symbol(&mut self, id: SymbolId) -> write::SymbolId {
        if let Some(written) = self.written[id] {
            return written;
        }
        let module = self.image.context.module;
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
        *self.written[id].insert(written)
    }

    fn add_symbol(&mut self, id: SymbolId, name: Vec<u8>) -> write::SymbolId {
        let (symbol, entry) = (&self.image.context.module.symbols[id], self.image.entries[id]);
        let size = match symbol.extent {
            Some(Extent::Bytes(bytes)) => bytes,
            Some(Extent::UpTo(end)) => {
                self.image.entries[end].spot.zip(entry.spot).map_or(0, |(end, start)| end.1.saturating_sub(start.1))
            }
            None => entry.size,
        };
        let (bind, scope) = match symbol.binding {
            Binding::Global | Binding::Common => (elf::STB_GLOBAL, SymbolScope::Dynamic),
            Binding::Weak => (elf::STB_WEAK, SymbolScope::Dynamic),
            Binding::Internal | Binding::Private => (elf::STB_LOCAL, SymbolScope::Compilation),
        };
        let (section, value, kind) = match entry.spot {
            Some((section, offset)) => {
                (SymbolSection::Section(self.sections[section]), offset, self.image.context.symbol_type(id).0)
            }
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
        let (context, format) = (self.image.context, self.image.context.format);
        let is_fixed = |id: SymbolId| {
            let symbol = context.symbol(id);
            symbol.is_internal()
                && !symbol.is_indirect
                && symbol.thread_model.is_none()
                && !self.image.entries[id].is_merged
                || context.binds_to_own_definition(id) && !format.absolute.contains(&kind)
        };
        let spot = match target {
            Target::Symbol(id)
                if minus.is_some_and(|minus| self.image.entries[minus].spot.is_none_or(|at| at.0 != place.0)) =>
            {
                self.image.entries[id].spot
            }
            Target::Spot(spot) => Some(spot),
            Target::Symbol(id) if is_fixed(id) => self.image.entries[id].spot,
            _ => None,
        };
        let origin = match minus {
            Some(id) => self.image.entries[id]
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
            self.object.section_mut(self.sections[place.0]).data_mut()[place.1 as usize..][..bytes]
                .copy_from_slice(&distance.to_le_bytes()[..bytes]);
            return Ok(());
        }
        addend += place.1 as i64 - origin.1 as i64 + spot.map_or(0, |(_, offset)| offset as i64);
        let symbol = match (spot, target) {
            (Some((section, _)), _) | (_, Target::Spot((section, _))) => {
                self.object.section_symbol(self.sections[section])
            }
            (None, Target::Symbol(id) | Target::Indirect(id)) => self.written_symbol(id),
            (None, Target::Label((section, value))) => self.object.add_symbol(write::Symbol {
                name: b".Lhere".to_vec(),
                value,
                size: 0,
                kind: object::SymbolKind::Label,
                scope: SymbolScope::Compilation,
                weak: false,
                section: SymbolSection::Section(self.sections[section]),
                flags: SymbolFlags::None,
            }),
        };
        if kind == elf::RelocationType(0) {
            bail!("an initializer has a 64-bit difference of addresses, which this target's objects cannot express");
        }
        let relocation =
            write::Relocation { offset: place.1, symbol, addend, flags: RelocationFlags::Elf { r_type: kind } };
        self.object.add_relocation(self.sections[place.0], relocation).map_err(|cause| Error::new(cause.to_string()))
    }

    fn finish(mut self) -> Result<Vec<u8>> {
        for (id, symbol) in &self.image.context.module.symbols {
            // A label in assembly text that cannot be reached has no place.
            let has_place = self.image.entries[id].spot.is_some() || symbol.binding == Binding::Common;
            if has_place && symbol.binding != Binding::Private {
                self.written_symbol(id);
            }
        }
        for (id, name) in self
            .image
            .context
            .module
            .versions
            .iter()
            .filter(|(id, _)| self.image.context.module.symbols[*id].is_defined)
        {
            self.add_symbol(*id, name.clone());
        }
        std::mem::take(&mut self.image.references).into_iter().try_for_each(|reference| self.settle(reference))?;
        let each = self.image.sections.iter().zip(&self.sections);
        let mut grouped: Vec<(SymbolId, SectionId)> =
            each.filter_map(|(filled, &id)| Some((filled.section.comdat?, id))).collect();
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
