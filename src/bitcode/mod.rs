//! Decodes the bitcode of LLVM 15 to 22 into terse text IR, so that one reader gives both their meaning.
//!
//! Definitions come in the order in which LLVM prints them, and so a module compiles to the same bytes
//! from either form. Values and types are numbered, and of metadata, flags and attributes only what the reader uses is kept.
//! Little is checked here: whatever is written, the reader checks.

mod attributes;
mod constants;
mod function;
mod instruction;
mod metadata;
mod module;
mod stream;
mod text;
mod types;

use crate::error::{Error, Result, bail};
use stream::{Abbreviations, Entry, Record, Stream};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
const VERSIONS: std::ops::RangeInclusive<u32> = 15..=22;

const MODULE_BLOCK: u64 = 8;
const IDENTIFICATION_BLOCK: u64 = 13;
const STRING_TABLE_BLOCK: u64 = 23;

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

#[cold]
fn malformed(what: &str) -> Error {
    Error::new(format!("this bitcode is damaged: {what}"))
}

/// What a wrapper holds, or else all of `bytes`.
fn unwrapped(bytes: &[u8]) -> Option<&[u8]> {
    let field = |index: usize| Some(u32::from_le_bytes(*bytes.get(4 * index..)?.first_chunk()?) as usize);
    let inner = if bytes.starts_with(WRAPPER_MAGIC) { bytes.get(field(2)?..)?.get(..field(3)?)? } else { bytes };
    inner.strip_prefix(MAGIC)
}

fn check_producer(producer: &[u8]) -> Result<()> {
    let name = String::from_utf8_lossy(producer);
    let major = name.strip_prefix("LLVM").and_then(|version| version.split('.').next()?.parse().ok());
    match major {
        Some(major) if !VERSIONS.contains(&major) => bail!(
            "this is bitcode from LLVM {major}{}; the versions that can be read are {} to {}",
            if major < *VERSIONS.start() { ", which has typed pointers" } else { "" },
            VERSIONS.start(),
            VERSIONS.end()
        ),
        _ => Ok(()),
    }
}

/// The module as text.
pub fn decode(bytes: &[u8]) -> Result<Vec<u8>> {
    let bytes = unwrapped(bytes).ok_or_else(|| malformed("its wrapper points at no bitcode"))?;
    let (mut stream, mut record, none) = (Stream::new(bytes), Record::default(), Abbreviations::default());
    let (mut module, mut names) = (None, &[][..]);
    while !stream.has_only_padding() {
        let Entry::Block(mut block) = stream.next(&mut record, &none)? else {
            return Err(malformed("it has something other than blocks"));
        };
        match block.id {
            MODULE_BLOCK if module.is_some() => return Err(Error::unsupported("a file of several modules")),
            MODULE_BLOCK => module = Some(block),
            IDENTIFICATION_BLOCK | STRING_TABLE_BLOCK => {
                while block.next_record(&mut record, &none)? {
                    match (block.id, record.code) {
                        (IDENTIFICATION_BLOCK, 1) => check_producer(&record.text(0))?,
                        (STRING_TABLE_BLOCK, 1) => names = record.blob,
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    let module = module::Module::read(module.ok_or_else(|| malformed("it has no module"))?, names)?;
    let mut text = text::Text::for_input(bytes.len());
    module.write(&mut text)?;
    Ok(text.bytes)
}
