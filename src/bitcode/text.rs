//! The text that is being written.

use std::io::Write;

use crate::error::{Result, bail};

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
        self.bytes.extend_from_slice(text.as_ref());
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
        if field == 0 { self } else { self.put(before).number(1u64 << (field - 1).min(63)) }
    }

    pub fn into_word(self) -> Box<[u8]> {
        self.bytes.into()
    }
}
