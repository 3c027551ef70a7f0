//! Metadata: module flags, branch weights, and the debug information that gives lines and functions.

use super::constants::Values;
use super::stream::{Abbreviations, Record, Stream};
use super::text::Text;
use super::types::Types;
use crate::error::Result;

pub const BLOCK: u64 = 15;

/// The fixed kinds of attachment.
pub const DEBUG: u64 = 0;
pub const PROFILE: u64 = 2;

#[derive(Clone, Copy)]
enum Item<'a> {
    String(&'a [u8]),
    Value(usize),
    /// A node, and whether it has been written.
    Node(bool),
}

/// The module's metadata; or a function's, whose numbers carry on from those.
#[derive(Default)]
pub struct Metadata<'m> {
    outer: &'m [Item<'m>],
    own: Vec<Item<'m>>,
    /// Functions use the same numbers again, so in the text each adds its own amount to them.
    shift: u64,
    pub definitions: Text,
}

impl<'m> Metadata<'m> {
    /// For the function whose block starts at that byte. Every item takes more than four bits.
    pub fn restart(&mut self, outer: &'m Metadata<'m>, origin: usize) {
        (self.outer, self.shift) = (&outer.own, 2 * origin as u64);
        self.own.clear();
        self.definitions.bytes.clear();
    }

    fn item(&self, index: u64) -> Option<Item<'m>> {
        self.outer
            .get(index as usize)
            .or_else(|| self.own.get((index as usize).wrapping_sub(self.outer.len())))
            .copied()
    }

    pub fn string(&self, index: u64) -> Option<&'m [u8]> {
        if let Some(Item::String(bytes)) = self.item(index) { Some(bytes) } else { None }
    }

    pub fn is_written(&self, index: u64) -> bool {
        matches!(self.item(index), Some(Item::Node(true)))
    }

    /// Its number in the text.
    #[inline]
    pub fn name(&self, index: u64) -> u64 {
        if index < self.outer.len() as u64 { index } else { index.wrapping_add(self.shift) }
    }

    pub fn read(
        &mut self,
        mut block: Stream<'m>,
        shared: &Abbreviations,
        values: &Values<'_>,
        types: &Types,
    ) -> Result<()> {
        let mut record = Record::default();
        while block.next_record(&mut record, shared)? {
            match record.code {
                // Names, kinds, attachments and the index have no numbers.
                4 | 6 | 10 | 36 | 38 | 39 => {}
                35 => self
                    .read_strings(&record)
                    .ok_or_else(|| block.damage("the strings of metadata run past their end"))?,
                2 => self.own.push(Item::Value(record.get(1) as usize)),
                _ => {
                    let mut text = std::mem::take(&mut self.definitions);
                    let start = text.bytes.len();
                    text.put("!").number(self.name((self.outer.len() + self.own.len()) as u64)).put(" = !");
                    let is_written = self.write_node(&record, values, types, &mut text).is_some();
                    text.put("\n").bytes.truncate(if is_written { usize::MAX } else { start });
                    self.own.push(Item::Node(is_written));
                    self.definitions = text;
                }
            }
        }
        Ok(())
    }

    /// Their lengths come first, as a stream of bits.
    fn read_strings(&mut self, record: &Record<'m>) -> Option<()> {
        let (lengths, mut rest) = record.blob.split_at_checked(record.get(1) as usize)?;
        let (count, mut lengths) =
            (Some(record.get(0)).filter(|&count| count <= 2 * lengths.len() as u64)?, Stream::new(lengths));
        for _ in 0..count {
            self.own.push(Item::String(rest.split_off(..lengths.chunks(6) as usize)?));
        }
        Some(())
    }

    /// A field that names an item is one more than its index.
    fn write_node(&self, record: &Record<'_>, values: &Values<'_>, types: &Types, text: &mut Text) -> Option<()> {
        let index = |field: usize| record.get(field).wrapping_sub(1);
        let (string, node) = (|field| self.string(index(field)).unwrap_or_default(), |field| self.name(index(field)));
        match record.code {
            3 | 5 => {
                let is_flag =
                    record.fields.len() == 3 && matches!(self.item(index(0))?, Item::Value(_)) && !string(1).is_empty();
                (is_flag || string(0) == b"branch_weights").then_some(())?;
                for field in 0..record.fields.len() {
                    text.put(if field == 0 { "{" } else { "," });
                    match self.item(index(field))? {
                        Item::String(bytes) => _ = text.put("!").string(bytes),
                        Item::Value(number) => values.write_integer(number, types, text)?,
                        Item::Node(_) => return None,
                    }
                }
                text.put("}")
            }
            16 => text.put("DIFile(filename: ").string(string(1)).put(",directory: ").string(string(2)).put(")"),
            20 => {
                // The top bit says that the language is numbered in a newer way.
                text.put("DICompileUnit(language: ").number(if record.get(1) >> 63 == 0 { record.get(1) } else { 0 });
                text.put(",file: !").number(node(2)).put(",emissionKind: ").put(if record.get(8) == 0 {
                    "NoDebug)"
                } else {
                    "FullDebug)"
                })
            }
            21 => {
                text.put("DISubprogram(name: ").string(string(2)).put(",file: !").number(node(4));
                text.put(",line: ").number(record.get(5)).put(",unit: !").number(node(12)).put(")")
            }
            22 | 23 => text.put("DILexicalBlock(file: !").number(node(2)).put(")"),
            _ => return None,
        };
        Some(())
    }
}
