//! Groups of attributes, and the lists that give a function or a call one for each of its places.

use hashbrown::HashMap;

use super::stream::{Abbreviations, Record, Stream};
use super::text::Text;
use super::types::Types;
use crate::error::{Error, Result};
use crate::reader::is_parameter_promise;

pub const LISTS_BLOCK: u64 = 9;
pub const GROUPS_BLOCK: u64 = 10;

/// The keywords, from number one.
const NAMES: &str = "align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture noduplicate \
    noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned returns_twice signext alignstack \
    ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory uwtable zeroext builtin cold optnone inalloca nonnull \
    jumptable dereferenceable dereferenceable_or_null convergent safestack argmemonly swiftself swifterror norecurse inaccessiblememonly \
    inaccessiblemem_or_argmemonly allocsize writeonly speculatable strictfp sanitize_hwaddress nocf_check optforfuzzing shadowcallstack \
    speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag preallocated nomerge null_pointer_is_valid noundef byref \
    mustprogress nocallback hot noprofile vscale_range swiftasync nosanitize_coverage elementtype disable_sanitizer_instrumentation \
    nosanitize_bounds allocalign allocptr allockind presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable \
    coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable sanitize_realtime \
    sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures dead_on_return sanitize_alloc_token \
    nocreateundeforpoison";

/// The place of the function itself. The result is at zero, and the parameters follow it.
const FUNCTION: u64 = u32::MAX as u64;

#[derive(Default)]
pub struct Attributes {
    /// Each group's place and text. That of a function is `#number`.
    groups: HashMap<u64, (u64, Box<[u8]>)>,
    /// Each list's groups, in the order of their places.
    lists: Vec<Vec<(u64, Box<[u8]>)>>,
    pub definitions: Text,
}

/// The attributes of one function or call. Each text ends with a space.
#[derive(Clone, Copy)]
pub struct List<'a>(&'a [(u64, Box<[u8]>)]);

impl<'a> List<'a> {
    #[inline]
    fn at(self, place: u64) -> &'a [u8] {
        self.0.binary_search_by_key(&place, |group| group.0).map_or(&[], |index| &self.0[index].1)
    }

    pub fn function(self) -> &'a [u8] {
        self.at(FUNCTION)
    }

    pub fn result(self) -> &'a [u8] {
        self.at(0)
    }

    #[inline]
    pub fn parameter(self, index: usize) -> &'a [u8] {
        self.at(index as u64 + 1)
    }
}

/// Passes a range of integers of so many bits.
pub fn skip_range(fields: &mut impl Iterator<Item = u64>, bits: u64) -> Option<()> {
    let words = if bits > 64 { fields.next().map(|counts| (counts & 0xffff_ffff) + (counts >> 32))? } else { 2 };
    (0..words).try_for_each(|_| fields.next().map(drop))
}

impl Attributes {
    /// Lists count from one.
    #[inline]
    pub fn list(&self, number: u64) -> List<'_> {
        List(self.lists.get((number as usize).wrapping_sub(1)).map_or(&[], Vec::as_slice))
    }

    pub fn read_lists(&mut self, mut block: Stream<'_>, shared: &Abbreviations) -> Result<()> {
        let mut record = Record::default();
        while block.next_record(&mut record, shared)? {
            let groups: Option<Vec<_>> = record.fields.iter().map(|number| self.groups.get(number).cloned()).collect();
            let mut groups = groups.ok_or_else(|| block.damage("a group of attributes is missing"))?;
            groups.sort_unstable_by_key(|group| group.0);
            self.lists.push(groups);
        }
        Ok(())
    }

    pub fn read_groups(&mut self, mut block: Stream<'_>, shared: &Abbreviations, types: &Types) -> Result<()> {
        let (mut record, names, mut dropped) = (Record::default(), Vec::from_iter(NAMES.split(' ')), Text::default());
        while block.next_record(&mut record, shared)? {
            let (number, place, mut text) = (record.get(0), record.get(1), Text::default());
            let mut fields = record.from(2).iter().copied();
            while let Some(kind) = fields.next() {
                let written = match kind {
                    3 | 4 => {
                        let mut string =
                            || Vec::from_iter(fields.by_ref().take_while(|&byte| byte != 0).map(|byte| byte as u8));
                        // Those of parameters are all promises.
                        let (key, value) = (string(), if kind == 4 { string() } else { Vec::new() });
                        if place == FUNCTION {
                            text.string(&key).put("=").string(&value).put(" ");
                        }
                        Some(())
                    }
                    _ => {
                        let key = fields.next().unwrap_or(0);
                        let name = names.get((key as usize).wrapping_sub(1));
                        let name = name
                            .ok_or_else(|| Error::unsupported(format_args!("the attribute with the number {key}")))?;
                        let is_kept = place == FUNCTION || !is_parameter_promise(name.as_bytes());
                        write_keyword(name, kind, &mut fields, types, if is_kept { &mut text } else { &mut dropped })
                    }
                };
                written.ok_or_else(|| block.damage("an attribute makes no sense"))?;
            }
            if place == FUNCTION {
                self.definitions
                    .put("attributes #")
                    .number(number)
                    .put(" = { ")
                    .put(std::mem::take(&mut text.bytes))
                    .put("}\n");
                text.put("#").number(number).put(" ");
            }
            self.groups.insert(number, (place, text.into_word()));
        }
        Ok(())
    }
}

/// Of arguments, only alignments and the types of copies are kept.
fn write_keyword(
    name: &str,
    kind: u64,
    fields: &mut impl Iterator<Item = u64>,
    types: &Types,
    text: &mut Text,
) -> Option<()> {
    text.put(name);
    match kind {
        0 | 5 => {}
        1 if name.starts_with("align") => _ = text.put("(").number(fields.next()?).put(")"),
        6 if name == "byval" => _ = text.put("(").put(types.text(fields.next()?)).put(")"),
        1 | 6 => _ = fields.next()?,
        7 | 8 => {
            let (count, bits) = (if kind == 8 { fields.next()? } else { 1 }, fields.next()?);
            (0..count.min(1 << 24)).try_for_each(|_| skip_range(fields, bits))?;
        }
        _ => return None,
    }
    text.put(" ");
    Some(())
}
