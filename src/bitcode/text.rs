//! The text that is being written.

use std::io::Write;

use crate::error::{Result, bail};

pub const PADDING: usize = 16;

pub struct Text {
    pub bytes: Vec<u8>,
    /// A constant is written out wherever it is used, so a small file could stand for any amount of text.
    limit: usize,
}

impl Default for Text {
    fn default() -> Self {
        Self { bytes: Vec::new(), limit: usize::MAX }
    }
}

impl Text {
    pub fn for_input(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(4 * bytes), limit: (1 << 28) + 64 * bytes }
    }

    /// An empty one with the same limit.
    pub fn another(&self) -> Self {
        Self { bytes: Vec::new(), limit: self.limit }
    }

    #[inline]
    pub fn check_size(&self) -> Result<()> {
        if self.bytes.len() > self.limit {
            bail!("this bitcode stands for more than the limit of {} bytes of text", self.limit);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        // The names of most types and constants are too short to be worth a call.
        match *text.as_ref() {
            [] => {}
            [a] => self.bytes.push(a),
            [a, b] => self.bytes.extend_from_slice(&[a, b]),
            [a, b, c] => self.bytes.extend_from_slice(&[a, b, c]),
            _ => self.bytes.extend_from_slice(text.as_ref()),
        }
        self
    }

    /// The first `length` of `bytes`. Copying a fixed number, where there are enough, leaves no branch to mispredict.
    #[inline(always)]
    pub fn put_padded(&mut self, (bytes, length): (&[u8], usize)) -> &mut Self {
        let end = self.bytes.len() + length;
        match bytes.first_chunk::<PADDING>().filter(|_| length <= PADDING) {
            Some(chunk) => self.bytes.extend_from_slice(chunk),
            None => self.bytes.extend_from_slice(&bytes[..length]),
        }
        self.bytes.truncate(end);
        self
    }

    /// Adds what [`put_padded`](Self::put_padded) needs after the last word.
    pub fn pad(&mut self) -> &mut Self {
        self.put([b' '; PADDING])
    }

    /// `%` and the number.
    #[inline]
    pub fn local(&mut self, number: usize) -> &mut Self {
        if number >= 10_000 {
            return self.put("%").number(number);
        }
        let digits = [number / 1000, number / 100 % 10, number / 10 % 10, number % 10].map(|digit| digit as u8);
        let count = 1 + [10, 100, 1000].into_iter().filter(|&power| number >= power).count();
        let (word, end) =
            ((u32::from_le_bytes(digits) | 0x3030_3030) >> (32 - 8 * count), self.bytes.len() + 1 + count);
        self.bytes.extend_from_slice(&(u64::from(word) << 8 | u64::from(b'%')).to_le_bytes());
        self.bytes.truncate(end);
        self
    }

    #[inline]
    pub fn put_if(&mut self, is_wanted: bool, text: &str) -> &mut Self {
        if is_wanted { self.put(text) } else { self }
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    pub fn format(&mut self, text: std::fmt::Arguments<'_>) -> &mut Self {
        _ = self.bytes.write_fmt(text);
        self
    }

    /// Nothing in it can end the string, or look like a comment or a keyword on a line of its own.
    pub fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.put("\"");
        for &byte in bytes {
            match byte {
                b'"' | b'\\' | b'\n' | b'\r' | 0 => {
                    self.bytes.extend([b'\\', b'0' + (byte >> 4), b"0123456789ABCDEF"[usize::from(byte & 15)]])
                }
                _ => self.bytes.push(byte),
            }
        }
        self.put("\"")
    }

    /// What follows a sigil.
    pub fn name(&mut self, name: &[u8]) -> &mut Self {
        let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
        if is_plain && name.first().is_some_and(|first| !first.is_ascii_digit()) {
            self.put(name)
        } else {
            self.string(name)
        }
    }

    /// The word at `index`; or something that the reader will refuse.
    #[inline]
    pub fn word(&mut self, words: &[&str], index: u64) -> &mut Self {
        match words.get(index as usize) {
            Some(word) => self.put(word),
            None => self.put("unknown.").number(index).put(" "),
        }
    }

    /// The words whose bits are set.
    #[inline]
    pub fn flags(&mut self, words: &[&str], bits: u64) -> &mut Self {
        words.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).fold(self, |text, (_, word)| text.put(word))
    }

    /// Bitcode has one more than the logarithm, or zero for none.
    #[inline]
    pub fn alignment(&mut self, before: &str, field: u64) -> &mut Self {
        match field {
            0 => self,
            1..=4 => self.put(before).put([b'0' + (1 << (field - 1))]),
            _ => self.put(before).number(1u64 << (field - 1).min(63)),
        }
    }

    pub fn into_word(self) -> Box<[u8]> {
        self.bytes.into()
    }
}
