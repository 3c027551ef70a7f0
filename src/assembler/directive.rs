//! The directives that make data, or change how text is read.

use super::declare::{ASSIGNMENTS, OF_SYMBOLS};
use super::source::{data_bytes, operands};
use super::{Assembler, Cursor, Value};
use crate::error::{Error, Result, bail};
use crate::machine::{Inst, Marker};
use crate::module::{Chunk, Contents, DataRelocation};

/// Those that the first reading has dealt with, or that only say which instructions may follow.
const PASSED_OVER: [&str; 16] = [
    ".text",
    ".data",
    ".bss",
    ".section",
    ".pushsection",
    ".popsection",
    ".previous",
    ".extern",
    ".file",
    ".ident",
    ".arch",
    ".arch_extension",
    ".cpu",
    ".code64",
    ".ltorg",
    ".addrsig",
];
const MAX_ALIGN: i64 = 1 << 16;

impl Assembler<'_> {
    fn whole_value(&self, text: &str) -> Result<Value> {
        let mut cursor = Cursor::new(text);
        let value = cursor.expression(&self.scope).filter(|_| cursor.rest().is_empty());
        value.ok_or_else(|| Error::new(format!("cannot evaluate `{text}`")))
    }

    pub(super) fn whole_number(&self, text: &str) -> Result<i64> {
        self.whole_value(text)?.constant().ok_or_else(|| Error::new(format!("`{text}` is not a constant")))
    }

    /// The operands, where one that is left out is absent.
    fn numbers<const N: usize>(&self, text: &str) -> Result<[Option<i64>; N]> {
        let mut numbers = [None; N];
        for (index, operand) in operands(text).enumerate().filter(|(_, operand)| !operand.is_empty()) {
            let Some(number) = numbers.get_mut(index) else { bail!("`{text}` has too many operands") };
            *number = Some(self.whole_number(operand)?);
        }
        Ok(numbers)
    }

    pub(super) fn assemble_directive(&mut self, directive: &str, rest: &str) -> Result<()> {
        let dialect = self.scope.dialect;
        match directive {
            _ if let Some(bytes) = data_bytes(directive, dialect) => self.number(rest, bytes)?,
            ".ascii" | ".asciz" | ".string" => {
                for operand in operands(rest) {
                    let mut cursor = Cursor::new(operand);
                    let mut bytes: Vec<u8> = std::iter::from_fn(|| cursor.string()).flatten().collect();
                    if !cursor.rest().is_empty() {
                        bail!("`{directive}` takes strings");
                    }
                    bytes.extend((directive != ".ascii").then_some(0));
                    self.spend(bytes.len())?;
                    self.push_data(Chunk::Bytes(bytes));
                }
            }
            ".zero" | ".space" | ".skip" => {
                let [count, byte] = self.numbers(rest)?;
                self.fill(count, 1, byte)?;
            }
            ".fill" => {
                let [count, size, value] = self.numbers(rest)?;
                self.fill(count, size.unwrap_or(1).clamp(0, 8) as usize, value.map(|value| value & 0xffff_ffff))?;
            }
            ".align" if dialect.word_bytes == 2 => self.align(rest, false)?,
            ".balign" | ".align" | ".p2align" => self.align(rest, directive != ".balign")?,
            ".intel_syntax" | ".att_syntax" if dialect.from_intel.is_some() && rest != "prefix" => {
                self.is_intel = directive == ".intel_syntax"
            }
            ".att_syntax" if rest == "prefix" => self.is_intel = false,
            ".option" if matches!(Cursor::new(rest).word(), "push" | "pop" | "arch" | "relax" | "norelax" | "pic") => {}
            _ if ASSIGNMENTS.contains(&directive) => {
                let mut cursor = Cursor::new(rest);
                let name = cursor.name().filter(|_| cursor.eat(",")).unwrap_or_default().into_owned();
                let number = self.whole_value(cursor.rest())?.constant();
                self.scope.constants.extend(number.map(|number| (name, number)));
            }
            _ if OF_SYMBOLS.contains(&directive) || PASSED_OVER.contains(&directive) => {}
            _ if let Some(name) = directive.strip_prefix(".cfi_") => {
                let change =
                    self.frame.read(name, rest, &self.scope, self.declared.sections[self.section].is_some())?;
                change.into_iter().for_each(|change| self.push(Inst::marking(Marker::Unwind(change))));
            }
            _ => {
                return Err(Error::unsupported(format_args!(
                    "the directive `{}`",
                    format!("{directive} {rest}").trim()
                )));
            }
        }
        Ok(())
    }

    fn number(&mut self, text: &str, bytes: u8) -> Result<()> {
        let chunk = match self.whole_value(text)? {
            Value { symbol: None, minus: None, number } if bytes == 8 || matches!(number >> (8 * bytes), 0 | -1) => {
                Chunk::Bytes(number.to_le_bytes()[..bytes.into()].to_vec())
            }
            Value { symbol: Some(symbol), minus, number } if bytes >= 4 => {
                Chunk::Address(DataRelocation { symbol, minus, addend: number, bytes })
            }
            _ => bail!("`{text}` does not fit in {bytes} bytes"),
        };
        self.push_data(chunk);
        Ok(())
    }

    fn fill(&mut self, count: Option<i64>, size: usize, value: Option<i64>) -> Result<()> {
        let count = count.unwrap_or(0).max(0) as usize;
        self.spend(count.saturating_mul(size))?;
        self.push_data(match value.unwrap_or(0) {
            0 => Chunk::Zeros((count * size) as u64),
            value => Chunk::Bytes(value.to_le_bytes()[..size].repeat(count)),
        });
        Ok(())
    }

    /// In code, a limit on the padding is a hint, and so is a filler that does nothing.
    fn align(&mut self, operands: &str, is_power: bool) -> Result<()> {
        let [amount, filler, limit] = self.numbers(operands)?;
        let amount = amount.unwrap_or(0);
        let align = if is_power { 1 << amount.clamp(0, 62) } else { amount.max(1) };
        if align > MAX_ALIGN || align.count_ones() != 1 {
            bail!("an alignment in assembly text is a power of two, at most {MAX_ALIGN}");
        }
        let section = self.declared.sections[self.section];
        let is_code = section.is_none_or(|id| self.scope.module.symbols[id].contents == Some(Contents::Code));
        if !is_code && (filler.unwrap_or(0) != 0 || limit.is_some()) {
            return Err(Error::unsupported("a filler or a limit for the alignment of data"));
        }
        self.spend(align as usize / 64)?;
        let labels = &mut self.listings[self.section].labels;
        labels.push(None);
        let block = labels.len() as u32 - 1;
        self.push(Inst::marking(Marker::Label { block, align: align as u32 }));
        Ok(())
    }
}
