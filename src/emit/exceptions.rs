//! The tables that a personality routine reads: for each run of calls its landing pad, and what that catches.
//!
//! They are read-only, so a personality or a type is reached through a word that the loader fills in.

use std::collections::BTreeSet;

use gimli::leb128::write::Leb128;

use super::data::{DataSink, Field, Label};
use super::section::Section;
use super::{Compiled, Context};
use crate::machine::Site;
use crate::module::{Chunk, Contents, DataRelocation, Handlers, SymbolId};

pub const RELATIVE: gimli::DwEhPe = gimli::DwEhPe(gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);
pub const INDIRECT: gimli::DwEhPe = gimli::DwEhPe(RELATIVE.0 | gimli::DW_EH_PE_indirect.0);

pub fn write_exception_tables<'a, T>(context: &Context<'a>, functions: &[Compiled<T>], sink: &mut impl DataSink<'a>) {
    let tables = || functions.iter().filter_map(|each| Some((each.symbol, each.notes.exceptions.as_deref()?)));
    let named = tables().flat_map(|(_, (handlers, _))| handlers.types.iter().chain([&handlers.personality]));
    for symbol in named.flatten().copied().collect::<BTreeSet<SymbolId>>() {
        let mut section = Section::named(".data.rel.ro", Contents::Writable);
        // What is in a group may be dropped, and so then must be what points at it.
        section.comdat = context.symbol(symbol).comdat.filter(|_| context.symbol(symbol).is_internal());
        sink.enter(section, 8);
        sink.mark(Label::PointerTo(symbol));
        sink.chunk(&Chunk::Address(DataRelocation { symbol, minus: None, addend: 0, bytes: 8 }));
    }
    for (function, (handlers, sites)) in tables() {
        sink.enter(context.side_section(function, ".gcc_except_table"), 4);
        sink.mark(Label::Exceptions(function));
        write_table(function, handlers, sites, sink);
    }
}

fn write_table<'a>(function: SymbolId, handlers: &Handlers, sites: &[Site], sink: &mut impl DataSink<'a>) {
    let number = |number: usize| Leb128::unsigned(number as u64);
    // A call that no entry covers would end the program, so one without a pad comes first.
    let sites = || std::iter::once(Site::default()).chain(sites.iter().copied());
    let sites_size: usize = sites().map(|site| 12 + number(site.action as usize).len()).sum();
    let to_types_end = 1 + number(sites_size).len() + sites_size + handlers.actions.len() + 4 * handlers.types.len();
    let (omitted, words) = (gimli::DW_EH_PE_omit.0, gimli::DW_EH_PE_udata4.0);
    sink.bytes([&[omitted, INDIRECT.0], number(to_types_end).bytes(), &[words], number(sites_size).bytes()].concat());

    let (start, count) = (Label::Start(function), sites().count() as u32);
    let bound = |index: u32| match index {
        0 => start,
        _ if index == count => Label::End(function),
        _ => Label::Site(function, index - 1),
    };
    for (site, index) in sites().zip(0..) {
        sink.field(Field::Distance(start, bound(index)));
        sink.field(Field::Distance(bound(index), bound(index + 1)));
        sink.field(Field::Distance(start, if site.pad == 0 { start } else { Label::Block(function, site.pad) }));
        sink.bytes(number(site.action as usize).bytes());
    }
    sink.bytes(&handlers.actions[..]);
    for ty in handlers.types.iter().rev() {
        match *ty {
            Some(symbol) => sink.field(Field::Relative(Label::PointerTo(symbol))),
            None => sink.bytes([0; 4]),
        }
    }
    sink.bytes(&handlers.filters[..]);
}
