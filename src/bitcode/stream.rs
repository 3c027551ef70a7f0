//! The bitstream: nested blocks of records, whose fields are packed as their abbreviations say.
//!
//! A block states its length, so each is a stream of its own and can be passed over or kept for later.
//! One record's memory serves them all.

use std::sync::Arc;

use super::malformed;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Chunks(u32),
    Letter,
    /// Of the field that follows it.
    Array,
    Blob,
}

type Abbreviation = Arc<[Field]>;

/// Those that every block with some id starts with.
#[derive(Default)]
pub struct Abbreviations(Vec<(u64, Abbreviation)>);

#[derive(Default)]
pub struct Record<'a> {
    pub code: u64,
    pub fields: Vec<u64>,
    pub blob: &'a [u8],
    /// A long array of bytes comes here, instead of among the fields.
    long_text: Vec<u8>,
}

impl Record<'_> {
    /// Later versions add fields, which are zero where they are missing.
    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        self.fields.get(index).copied().unwrap_or(0)
    }

    #[inline]
    pub fn from(&self, index: usize) -> &[u64] {
        self.fields.get(index..).unwrap_or_default()
    }

    pub fn text(&self, start: usize) -> Vec<u8> {
        self.from(start).iter().map(|&byte| byte as u8).chain(self.long_text.iter().copied()).collect()
    }
}

pub enum Entry<'a> {
    End,
    Block(Stream<'a>),
    Record,
}

/// The inside of one block.
#[derive(Clone)]
pub struct Stream<'a> {
    pub id: u64,
    bytes: &'a [u8],
    /// Where they start in the file.
    pub origin: usize,
    /// In bits. It may pass the end, where all bits are zeros; that is noticed once for each entry.
    position: usize,
    code_bits: u32,
    abbreviations: Vec<Abbreviation>,
    /// The id that a block of abbreviations is now about.
    subject: u64,
    defined: Vec<(u64, Abbreviation)>,
}

pub const ABBREVIATIONS_BLOCK: u64 = 0;
const LONG_TEXT: usize = 1 << 12;

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (abbreviations, defined) = Default::default();
        Self { id: u64::MAX, bytes, origin: 4, position: 0, code_bits: 2, abbreviations, subject: 0, defined }
    }

    pub fn has_only_padding(&self) -> bool {
        self.bytes.get(self.position / 8..).is_none_or(|rest| rest.len() < 8 || rest.iter().all(|&byte| byte == 0))
    }

    #[cold]
    pub fn damage(&self, what: &str) -> Error {
        malformed(&format!("{what}, near byte {}", self.origin + (self.position / 8).min(self.bytes.len())))
    }

    /// At least the next 56 bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_le_bytes(*word),
            None => self.last_bytes(),
        };
        word >> (self.position % 8)
    }

    #[cold]
    fn last_bytes(&self) -> u64 {
        self.bytes.iter().skip(self.position / 8).rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    /// At most 32 bits.
    #[inline(always)]
    fn fixed(&mut self, bits: u32) -> u64 {
        let value = self.peek() & ((1 << bits) - 1);
        self.position += bits as usize;
        value
    }

    /// A number in chunks, of which the top bit says that another follows.
    #[inline(always)]
    pub fn chunks(&mut self, bits: u32) -> u64 {
        let (more, word) = (1 << (bits - 1), self.peek());
        // Whether there is a second chunk is hard to predict, and a third is rare.
        let has_second = word >> (bits - 1) & 1;
        let second = word >> bits & has_second.wrapping_neg();
        if bits <= 28 && second & more == 0 {
            self.position += (bits << has_second) as usize;
            return word & (more - 1) | (second & (more - 1)) << (bits - 1);
        }
        let (mut value, mut shift) = (0, 0);
        loop {
            let chunk = self.fixed(bits);
            value |= (chunk & (more - 1)) << shift;
            shift += bits - 1;
            if chunk & more == 0 || shift >= 64 {
                return value;
            }
        }
    }

    /// The length of something whose every element takes a bit.
    #[inline]
    fn count(&mut self, bits: u32) -> Result<usize> {
        let count = self.chunks(bits) as usize;
        if count <= (8 * self.bytes.len()).saturating_sub(self.position) {
            Ok(count)
        } else {
            Err(self.damage("a length is too large"))
        }
    }

    fn take_words(&mut self, length: usize) -> Result<&'a [u8]> {
        let start = self.position.next_multiple_of(32) / 8;
        let taken = self
            .bytes
            .get(start..)
            .and_then(|rest| rest.get(..length))
            .ok_or_else(|| self.damage("it ends too soon"))?;
        self.position = (8 * (start + length)).next_multiple_of(32);
        Ok(taken)
    }

    #[inline(always)]
    fn scalar(&mut self, field: Field) -> u64 {
        match field {
            Field::Fixed(bits) => self.fixed(bits),
            Field::Chunks(bits) => self.chunks(bits),
            Field::Literal(value) => value,
            _ => b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[self.fixed(6) as usize].into(),
        }
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let fields = (0..self.count(5)?).map(|_| match self.fixed(1) {
            1 => Some(Field::Literal(self.chunks(8))),
            _ => match self.fixed(3) {
                kind @ (1 | 2) => match self.chunks(5) {
                    0 => Some(Field::Literal(0)),
                    bits @ ..=32 if kind == 1 => Some(Field::Fixed(bits as u32)),
                    bits @ 2..=32 => Some(Field::Chunks(bits as u32)),
                    _ => None,
                },
                kind => [Field::Array, Field::Letter, Field::Blob].get((kind as usize).checked_sub(3)?).copied(),
            },
        });
        let is_scalar = |field: &Field| !matches!(field, Field::Array | Field::Blob);
        let is_valid = |fields: &Abbreviation| match &**fields {
            // Fields that take no bits would make a small file slow.
            _ if fields.len() > 64 => false,
            [_, .., Field::Array, Field::Literal(_)] => false,
            [_, first @ .., Field::Array, last] => {
                is_scalar(&fields[0]) && is_scalar(last) && first.iter().all(is_scalar)
            }
            [first @ .., Field::Blob] | first => !first.is_empty() && first.iter().all(is_scalar),
        };
        let fields = fields.collect::<Option<Abbreviation>>().filter(is_valid);
        let fields = fields.ok_or_else(|| self.damage("an abbreviation makes no sense"))?;
        match self.id {
            ABBREVIATIONS_BLOCK => self.defined.push((self.subject, fields)),
            _ => self.abbreviations.push(fields),
        }
        Ok(())
    }

    #[inline]
    fn abbreviated(&mut self, fields: &[Field], record: &mut Record<'a>) -> Result<()> {
        record.code = self.scalar(fields[0]);
        for (index, &field) in fields.iter().enumerate().skip(1) {
            match field {
                Field::Array => {
                    let (count, element) = (self.count(6)?, fields[index + 1]);
                    if count >= LONG_TEXT && super::constants::is_string(self.id, record.code) {
                        record.long_text.extend((0..count).map(|_| self.scalar(element) as u8));
                    } else {
                        record.fields.extend((0..count).map(|_| self.scalar(element)));
                    }
                    break;
                }
                Field::Blob => record.blob = self.count(6).and_then(|length| self.take_words(length))?,
                _ => record.fields.push(self.scalar(field)),
            }
        }
        Ok(())
    }

    #[inline]
    pub fn next(&mut self, record: &mut Record<'a>, shared: &Abbreviations) -> Result<Entry<'a>> {
        record.fields.clear();
        record.long_text.clear();
        loop {
            match self.fixed(self.code_bits) {
                _ if self.position > 8 * self.bytes.len() => return Err(self.damage("a block ends too soon")),
                0 => return Ok(Entry::End),
                1 => return self.enter(shared).map(Entry::Block),
                2 => self.define_abbreviation()?,
                3 => {
                    record.code = self.chunks(6);
                    let count = self.count(6)?;
                    record.fields.extend((0..count).map(|_| self.chunks(6)));
                    return Ok(Entry::Record);
                }
                code => {
                    let all = std::mem::take(&mut self.abbreviations);
                    let fields =
                        all.get(code as usize - 4).ok_or_else(|| self.damage("an abbreviation is not defined"))?;
                    self.abbreviated(fields, record)?;
                    self.abbreviations = all;
                    return Ok(Entry::Record);
                }
            }
        }
    }

    fn enter(&mut self, shared: &Abbreviations) -> Result<Self> {
        let (id, code_bits) = (self.chunks(8), self.chunks(4));
        self.position = self.position.next_multiple_of(32);
        let (length, origin) = (4 * self.fixed(32) as usize, self.origin + self.position / 8);
        if !(2..=32).contains(&code_bits) {
            return Err(self.damage("a block's codes have no sensible width"));
        }
        let abbreviations =
            shared.0.iter().filter(|(owner, _)| *owner == id).map(|(_, fields)| fields.clone()).collect();
        Ok(Self { id, origin, code_bits: code_bits as u32, abbreviations, ..Self::new(self.take_words(length)?) })
    }

    /// Passes over inner blocks, and returns false at the end of this one.
    #[inline]
    pub fn next_record(&mut self, record: &mut Record<'a>, shared: &Abbreviations) -> Result<bool> {
        loop {
            match self.next(record, shared)? {
                Entry::Block(_) => {}
                entry => return Ok(matches!(entry, Entry::Record)),
            }
        }
    }

    pub fn into_abbreviations(mut self) -> Result<Abbreviations> {
        const MOST: usize = 256;
        let mut record = Record::default();
        while self.next_record(&mut record, &Abbreviations::default())? {
            if record.code == 1 {
                self.subject = record.get(0);
            }
        }
        if self.defined.len() > MOST {
            Err(self.damage("it has too many abbreviations"))
        } else {
            Ok(Abbreviations(self.defined))
        }
    }
}

/// A number whose lowest bit is its sign.
#[inline]
pub fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -((field >> 1) as i64),
        _ => (field >> 1) as i64,
    }
}
