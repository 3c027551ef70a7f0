//! A function's block. Its blocks are `%0` and up, and its values are numbered after them.

use super::constants::{self, Values};
use super::metadata::{self, Metadata};
use super::module::Module;
use super::stream::{Entry, Record, Stream};
use super::text::Text;
use super::types::Shape;
use super::{instruction, malformed};
use crate::error::Result;

pub const BLOCK: u64 = 12;
const ATTACHMENTS_BLOCK: u64 = 16;

const BLOCK_COUNT: u64 = 1;
const SAME_LOCATION: u64 = 33;
const LOCATION: u64 = 35;
const OPERAND_BUNDLE: u64 = 55;

/// Keeps its memory from function to function.
pub struct Decoder<'m> {
    pub module: &'m Module<'m>,
    pub values: Values<'m>,
    pub metadata: Metadata<'m>,
    pub text: Text,
    /// What to add to a value's number for its name.
    pub shift: usize,
    pub has_bundle: bool,
    record: Record<'m>,
    /// Where each instruction's text ends, before any metadata.
    ends: Vec<usize>,
    /// The instructions with weights, in order, each with its node; and the function's own node.
    weights: Vec<(usize, u64)>,
    subprogram: Option<u64>,
}

impl<'m> Decoder<'m> {
    /// Each function's text has the limit of `whole`.
    pub fn new(module: &'m Module<'m>, whole: &Text) -> Self {
        let (values, metadata, record, ends, weights) = Default::default();
        Self {
            module,
            values,
            metadata,
            text: whole.another(),
            shift: 0,
            has_bundle: false,
            record,
            ends,
            weights,
            subprogram: None,
        }
    }

    /// Decodes a body, given its function's type. Returns the name of the first argument.
    pub fn read(&mut self, mut block: Stream<'m>, ty: u64) -> Result<usize> {
        let (module, shared, mut record) = (self.module, &self.module.abbreviations, std::mem::take(&mut self.record));
        let Shape::Function { parameters, .. } = module.types.shape(ty) else {
            return Err(malformed("a function has no type"));
        };
        if !block.next_record(&mut record, shared)? || record.code != BLOCK_COUNT || record.get(0) >> 31 != 0 {
            return Err(block.damage("a function does not start with the number of its blocks"));
        }
        let blocks = record.get(0) as usize;
        self.values.restart(&module.values);
        self.metadata.restart(&module.metadata, block.origin);
        self.text.bytes.clear();
        self.ends.clear();
        self.weights.clear();
        (self.shift, self.subprogram) = (blocks.wrapping_sub(self.values.count()), None);
        parameters.iter().enumerate().for_each(|(index, &ty)| self.values.add_local(ty, blocks + index));
        let (mut label, mut is_open, mut location) = (0, false, 0..0);
        loop {
            match block.next(&mut record, shared)? {
                Entry::End => break,
                Entry::Block(inner) => match inner.id {
                    constants::BLOCK => self.values.read(inner, shared, &module.types)?,
                    metadata::BLOCK => self.metadata.read(inner, shared, &self.values, &module.types)?,
                    ATTACHMENTS_BLOCK => self.read_attachments(inner)?,
                    _ => {}
                },
                Entry::Record => match record.code {
                    // The users of blocks' addresses, and the places of variables.
                    60..=66 => {}
                    OPERAND_BUNDLE => self.has_bundle = true,
                    SAME_LOCATION => self.text.bytes.extend_from_within(location.clone()),
                    LOCATION => {
                        let (start, scope) = (self.text.bytes.len(), self.metadata.name(record.get(2).wrapping_sub(1)));
                        self.text
                            .put(",!dbg !DILocation(line: ")
                            .number(record.get(0))
                            .put(",column: ")
                            .number(record.get(1));
                        location = start..self.text.put(",scope: !").number(scope).put(")").bytes.len();
                    }
                    _ => {
                        if !std::mem::replace(&mut is_open, true) {
                            self.text.put("\n").number(label).put(":");
                            label += 1;
                        }
                        self.text.put("\n");
                        is_open = !instruction::write(self, &record)?;
                        self.ends.push(self.text.bytes.len());
                    }
                },
            }
        }
        self.record = record;
        Ok(blocks)
    }

    fn read_attachments(&mut self, mut block: Stream<'m>) -> Result<()> {
        let mut record = Record::default();
        while block.next_record(&mut record, &self.module.abbreviations)? {
            // Those of an instruction start with its place.
            let is_instruction = record.fields.len() % 2 == 1;
            for &[kind, node] in record.from(is_instruction.into()).as_chunks().0 {
                let end = self
                    .ends
                    .get(record.get(0) as usize)
                    .filter(|&&end| self.weights.last().is_none_or(|last| last.0 < end));
                match (kind, end) {
                    (metadata::DEBUG, _) if !is_instruction => self.subprogram = Some(node),
                    (metadata::PROFILE, Some(&end)) if is_instruction && self.metadata.is_written(node) => {
                        self.weights.push((end, node))
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Writes what follows the header of the function that was read last.
    pub fn write(&self, out: &mut Text) {
        self.subprogram.into_iter().for_each(|node| _ = out.put(" !dbg !").number(self.metadata.name(node)));
        out.put(" {");
        let done = self.weights.iter().fold(0, |done, &(end, node)| {
            out.put(&self.text.bytes[done..end]).put(",!prof !").number(self.metadata.name(node));
            end
        });
        out.put(&self.text.bytes[done..]).put("\n}\n").put(&self.metadata.definitions.bytes);
    }
}
