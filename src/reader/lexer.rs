//! A cursor over the text. It always rests on the first byte of a token, so looking ahead is one load.

use std::borrow::Cow;
use std::fmt;

use crate::error::{Error, Result};

/// What follows `%`, `@`, `$` or `!`, or precedes a label's colon.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Number(number) => number.fmt(formatter),
            Name::Text(text) => String::from_utf8_lossy(text).escape_debug().fmt(formatter),
        }
    }
}

const IS_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

/// A word of at most three bytes, as a number.
#[derive(Clone, Copy)]
pub struct ShortWord {
    bits: u32,
    length: u32,
}

impl ShortWord {
    pub const fn new(word: &[u8]) -> Self {
        let mut bytes = [0; 4];
        bytes.split_at_mut(word.len()).0.copy_from_slice(word);
        Self { bits: u32::from_le_bytes(bytes), length: word.len() as u32 }
    }
}

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    text: &'a [u8],
    pub offset: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], offset: usize) -> Self {
        let mut lexer = Self { text, offset };
        lexer.advance(0);
        lexer
    }

    pub fn at_end(&self) -> bool {
        self.offset >= self.text.len()
    }

    /// The first byte of the next token; zero at the end.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(self.offset)
    }

    #[inline(always)]
    fn byte(&self, offset: usize) -> u8 {
        self.text.get(offset).copied().unwrap_or(0)
    }

    /// The byte after the first of the next token.
    #[inline]
    pub fn peek_second(&self) -> u8 {
        self.byte(self.offset + 1)
    }

    /// Passes `count` bytes, and any space and comments after them.
    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        let mut offset = self.offset + count;
        loop {
            match self.byte(offset) {
                b' ' | b'\n' | b'\t' | b'\r' => offset += 1,
                b';' | b'/' => match self.comment_end(offset) {
                    Some(end) => offset = end,
                    None => break,
                },
                _ => break,
            }
        }
        self.offset = offset;
    }

    fn comment_end(&self, start: usize) -> Option<usize> {
        match &self.text[start..] {
            [b';', rest @ ..] => Some(start + 1 + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())),
            [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").map(|length| start + length + 4),
            _ => None,
        }
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.offset)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let length = self.word_end(self.offset + 1).min(self.offset + 40).min(self.text.len());
        match self.at_end() {
            true => self.error(format!("expected {what}, found the end of the file")),
            false => self.error(format!("expected {what}, found `{}`", self.text[self.offset..length].escape_ascii())),
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, symbol: u8) -> bool {
        let found = self.peek() == symbol;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, symbol: u8) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected_symbol(symbol)) }
    }

    #[cold]
    fn expected_symbol(&self, symbol: u8) -> Error {
        self.expected(&format!("`{}`", char::from(symbol)))
    }

    #[inline(always)]
    fn word_end(&self, mut offset: usize) -> usize {
        while IS_WORD[usize::from(self.byte(offset))] {
            offset += 1;
        }
        offset
    }

    /// The keyword or number that comes next; empty if it is something else.
    #[inline(always)]
    pub fn peek_word(&self) -> &'a [u8] {
        self.text.get(self.offset..self.word_end(self.offset)).unwrap_or_default()
    }

    #[inline(always)]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn at_word(&self, word: &str) -> bool {
        let end = self.offset + word.len();
        self.text.get(self.offset..end) == Some(word.as_bytes())
            && !IS_WORD[usize::from(self.byte(end))]
            && self.byte(end) != b':'
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    /// Misses a word in the last three bytes of the text.
    #[inline(always)]
    pub fn eat_short_word(&mut self, ShortWord { bits, length }: ShortWord) -> bool {
        let next =
            self.text.get(self.offset..).and_then(<[u8]>::first_chunk).map_or(0, |&bytes| u32::from_le_bytes(bytes));
        let found = (next ^ bits) << (32 - 8 * length) == 0 && !IS_WORD[usize::from((next >> (8 * length)) as u8)];
        if found {
            self.advance(length as usize);
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// The digits at `offset` and their end, if they are a whole word of fewer than twenty.
    #[inline(always)]
    fn digits(&self, start: usize) -> Option<(u64, usize)> {
        let (mut number, mut offset) = (0u64, start);
        while let digit @ 0..=9 = self.byte(offset).wrapping_sub(b'0') {
            (number, offset) = (number.wrapping_mul(10).wrapping_add(digit.into()), offset + 1);
        }
        ((1..20).contains(&(offset - start)) && !IS_WORD[usize::from(self.byte(offset))]).then_some((number, offset))
    }

    /// An integer of fewer than twenty digits, if one comes next.
    #[inline(always)]
    pub fn small_integer(&mut self) -> Option<i128> {
        let is_negative = self.peek() == b'-';
        let (number, end) = self.digits(self.offset + usize::from(is_negative))?;
        self.advance(end - self.offset);
        Some(if is_negative { -i128::from(number) } else { number.into() })
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let (number, end) = self.digits(self.offset).ok_or_else(|| self.expected("a number"))?;
        self.advance(end - self.offset);
        Ok(number)
    }

    /// A float literal, which may hold a `+`.
    pub fn float_text(&mut self) -> &'a [u8] {
        let start = self.offset;
        let mut end = self.word_end(start + usize::from(self.peek() == b'+'));
        if self.byte(end) == b'+' {
            end = self.word_end(end + 1);
        }
        self.advance(end - start);
        self.text.get(start..end).unwrap_or_default()
    }

    /// The text between quotes, as it is written.
    fn raw_string(&mut self) -> Result<&'a [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let rest = &self.text[self.offset + 1..];
        let length = memchr::memchr(b'"', rest).ok_or_else(|| self.error("this string is never closed"))?;
        self.advance(length + 2);
        Ok(&rest[..length])
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let mut rest = self.raw_string()?;
        if !rest.contains(&b'\\') {
            return Ok(Cow::Borrowed(rest));
        }
        let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|value| value as u8);
        let mut bytes = Vec::with_capacity(rest.len());
        while let Some((&first, tail)) = rest.split_first() {
            let (byte, skipped) = match (first, tail) {
                (b'\\', [b'\\', ..]) => (first, 1),
                (b'\\', [high, low, ..]) => {
                    hex(high).zip(hex(low)).map_or((first, 0), |(high, low)| (high << 4 | low, 2))
                }
                _ => (first, 0),
            };
            bytes.push(byte);
            rest = &tail[skipped..];
        }
        Ok(Cow::Owned(bytes))
    }

    /// The number after a one-byte sigil, if that is what comes next.
    #[inline(always)]
    pub fn numbered_name(&mut self) -> Option<u32> {
        let (number, end) = self.digits(self.offset + 1)?;
        let number = u32::try_from(number).ok()?;
        self.advance(end - self.offset);
        Some(number)
    }

    /// A name with the given sigil.
    #[inline]
    pub fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() != sigil {
            return Err(self.expected(&format!("a name that starts with `{}`", char::from(sigil))));
        }
        self.offset += 1;
        self.bare_name()
    }

    #[inline]
    pub fn bare_name(&mut self) -> Result<Name<'a>> {
        if let Some((number, end)) = self.digits(self.offset).filter(|(number, _)| *number <= u32::MAX.into()) {
            self.advance(end - self.offset);
            return Ok(Name::Number(number as u32));
        }
        let start = *self;
        let text = if self.peek() == b'"' { self.string()? } else { Cow::Borrowed(self.long_word()) };
        if text.is_empty() || matches!(&text, Cow::Owned(bytes) if bytes.contains(&0)) {
            return Err(start.expected("a name without zero bytes"));
        }
        Ok(Name::Text(text))
    }

    /// Mangled names run to hundreds of bytes.
    fn long_word(&mut self) -> &'a [u8] {
        let rest = self.text.get(self.offset..).unwrap_or_default();
        let is_whole = |eight: &&[u8; 8]| eight.iter().fold(true, |all, &byte| all & IS_WORD[usize::from(byte)]);
        let length =
            self.word_end(self.offset + 8 * rest.as_chunks().0.iter().take_while(is_whole).count()) - self.offset;
        self.advance(length);
        &rest[..length]
    }

    /// Whether a label comes next.
    #[inline]
    pub fn at_label(&self) -> bool {
        self.peek() == b'"' || self.byte(self.word_end(self.offset)) == b':'
    }

    /// Passes a bracket, everything in it, and its partner.
    pub fn skip_group(&mut self) -> Result<()> {
        let (start, open) = (*self, self.peek());
        let close = if open == b'(' { b')' } else { open + 2 };
        // Comments are too common in a function to stop at each, so only a line with a bracket is searched for one.
        let (mut offset, mut depth, mut line_is_code_to) = (self.offset, 0usize, self.offset);
        while let Some(found) =
            memchr::memchr3(open, close, b'"', &self.text[offset..]).map(|distance| offset + distance)
        {
            let line = memchr::memrchr(b'\n', &self.text[line_is_code_to..found])
                .map_or(line_is_code_to, |newline| line_is_code_to + newline);
            let comment = memchr::memchr2(b';', b'/', &self.text[line..found])
                .and_then(|distance| self.comment_end(line + distance));
            offset = match (comment, self.text[found]) {
                (Some(end), _) => end,
                (None, b'"') => {
                    found
                        + 2
                        + memchr::memchr(b'"', &self.text[found + 1..])
                            .ok_or_else(|| Error::new("this string is never closed").at(found))?
                }
                (None, bracket) => {
                    depth = if bracket == open { depth + 1 } else { depth - 1 };
                    found + 1
                }
            };
            line_is_code_to = offset;
            if depth == 0 {
                self.advance(offset - self.offset);
                return Ok(());
            }
        }
        Err(start.error(format!("this `{}` is never closed", char::from(open))))
    }

    /// Passes one word, name, string, symbol or bracketed group.
    pub fn skip_token(&mut self) -> Result<()> {
        match self.peek() {
            _ if self.at_end() => return Err(self.expected("more")),
            b'(' | b'[' | b'{' | b'<' => return self.skip_group(),
            b'"' => _ = self.raw_string()?,
            b'%' | b'@' | b'$' if self.peek_second() == b'"' => _ = self.name(self.peek())?,
            _ => self.advance(self.word_end(self.offset + 1) - self.offset),
        }
        Ok(())
    }

    /// Passes a reference to a metadata node, or one that is written in place.
    #[inline]
    pub fn skip_metadata(&mut self) -> Result<()> {
        if self.peek() != b'!' {
            return Err(self.expected("metadata"));
        }
        if self.numbered_name().is_none() {
            self.skip_token()?;
            self.skip_token()?;
        }
        Ok(())
    }

    /// Calls `element` for each comma-separated element up to `close`, and passes that.
    #[inline]
    pub fn list(&mut self, close: u8, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut is_first = true;
        while self.next_in_list(close, &mut is_first)? {
            element(self)?;
        }
        Ok(())
    }

    /// Whether another element follows. If not, passes `close`.
    #[inline]
    pub fn next_in_list(&mut self, close: u8, is_first: &mut bool) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if !std::mem::take(is_first) && !self.eat(b',') {
            return Err(self.expected(&format!("`,` or `{}`", char::from(close))));
        }
        Ok(true)
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<u64> {
        let start = *self;
        Some(self.number()?)
            .filter(|align| align.is_power_of_two() && *align <= 1 << 32)
            .ok_or_else(|| start.error("an alignment is a power of two, at most 2^32"))
    }
}
