//! The text of inline assembly, with `$0` or `${0:modifier}` where its operands go.

use super::Dialect;
use super::cursor::BY_NUMBER;
use crate::error::{Error, Result, bail};
use crate::isa::Reg;
use crate::module::SymbolId;

/// What an operand has become.
#[derive(Clone, Copy)]
pub enum Operand {
    /// With the size of its value.
    Register(Reg, u32),
    /// At the address in this register.
    Memory(Reg),
    Constant(Option<SymbolId>, i64),
    /// The way out to one of the blocks that the statement may jump to.
    Exit(usize),
}

#[derive(Clone, Copy)]
pub struct Template<'a> {
    pub text: &'a str,
    pub is_intel: bool,
    /// How many blocks it may jump to.
    pub exits: usize,
}

/// The label by which text `number` leaves for a block. The one past the last exit ends the text.
pub fn exit_label(number: usize, exit: usize) -> String {
    format!(".Lexit{number}_{exit}")
}

impl Template<'_> {
    /// The text for its first reading: with a zero for each operand, and with the labels of its exits.
    pub fn outline(&self, number: usize) -> Result<String> {
        let mut text = self.expand(number, |_, _| Ok("0".to_owned()))?;
        text.extend((0..=self.exits).filter(|_| self.exits > 0).map(|exit| format!("\n{}:", exit_label(number, exit))));
        Ok(text)
    }

    pub(super) fn fill(&self, dialect: &Dialect, number: usize, operands: &[Operand]) -> Result<String> {
        self.expand(number, |index, modifier| {
            let Some(&operand) = operands.get(index) else { bail!("the assembly text has no operand {index}") };
            self.spell(dialect, number, operand, modifier)
                .ok_or_else(|| Error::new(format!("the modifier `{modifier}` does not suit operand {index}")))
        })
    }

    fn expand(&self, number: usize, operand: impl Fn(usize, &str) -> Result<String>) -> Result<String> {
        // `$(a$|b$)` gives a text for each dialect.
        let (mut text, mut rest, mut choice) = (String::new(), self.text, None);
        let malformed = || Error::new("a `$` in inline assembly starts no operand; `$$` stands for itself");
        loop {
            let (before, after) = rest.split_once('$').map_or((rest, None), |(before, after)| (before, Some(after)));
            let is_wanted = choice.is_none_or(|choice| choice == usize::from(self.is_intel));
            text += if is_wanted { before } else { "" };
            let Some(after) = after else { return Ok(text) };
            let digits = after.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(after.len());
            let length = match after.bytes().next().ok_or_else(malformed)? {
                b'{' => after.find('}').ok_or_else(malformed)? + 1,
                b'$' | b'(' | b'|' | b')' => 1,
                _ => Some(digits).filter(|&digits| digits > 0).ok_or_else(malformed)?,
            };
            let written = after[..length].trim_start_matches('{').trim_end_matches('}');
            match (written.split_once(':').unwrap_or((written, "")), choice) {
                (("(", _), _) => choice = Some(0),
                (("|", _), Some(last)) => choice = Some(last + 1),
                ((")", _), Some(_)) => choice = None,
                _ if !is_wanted => {}
                (("$" | "|", _), _) => text += written,
                (("", "uid"), _) => text += &number.to_string(),
                (("", "private"), _) => text += ".L",
                (("", "comment"), _) => text += "//",
                ((index, modifier), _) => text += &operand(index.parse().map_err(|_| malformed())?, modifier)?,
            }
            rest = &after[length..];
        }
    }

    fn spell(&self, dialect: &Dialect, number: usize, operand: Operand, modifier: &str) -> Option<String> {
        let (description, inline) = (dialect.description, &dialect.inline);
        let name = |reg: Reg, spelling: usize| {
            let name = description.registers[reg.number()].names.get(spelling)?;
            Some(if self.is_intel || modifier == "V" { name.trim_start_matches('%') } else { name })
        };
        let memory = |reg: Reg, offset: u8| {
            let base = name(reg, description.classes[0].sizes.len() - 1)?;
            Some(match (self.is_intel, offset) {
                (true, _) => format!("[{base}+{offset}]"),
                (false, 0) => inline.memory.replace("{}", base),
                (false, _) => format!("{offset}({base})"),
            })
        };
        match (operand, modifier) {
            (Operand::Exit(exit), _) => Some(exit_label(number, exit)),
            (Operand::Register(..), "i") => Some(String::new()),
            (Operand::Register(reg, _), "a") => memory(reg, 0),
            (Operand::Register(reg, bytes), _) => {
                let class = super::instruction::class_of(description, reg);
                let listed = inline.spellings.iter().find(|entry| (entry.0, entry.1) == (modifier, class));
                let by_size =
                    description.classes[usize::from(class)].sizes.iter().position(|&size| u32::from(size) >= bytes);
                let usual = by_size.filter(|_| matches!(modifier, "" | "z" | "V" | "P"));
                name(reg, listed.map(|entry| entry.2.into()).or(usual)?).map(str::to_owned)
            }
            (Operand::Memory(reg), _) => memory(reg, if modifier == "H" { 8 } else { 0 }),
            (Operand::Constant(..), "i") => Some("i".to_owned()),
            (Operand::Constant(None, number), "n") => Some(number.wrapping_neg().to_string()),
            (Operand::Constant(symbol, number), _) => {
                let is_bare = self.is_intel || matches!(modifier, "a" | "c" | "l" | "p" | "P");
                let prefix = if is_bare { "" } else { inline.immediate_prefix };
                Some(match symbol {
                    Some(symbol) if number == 0 => format!("{prefix}\"{BY_NUMBER}{}\"", symbol.as_u32()),
                    Some(symbol) => format!("{prefix}\"{BY_NUMBER}{}\"{number:+}", symbol.as_u32()),
                    None => format!("{prefix}{number}"),
                })
            }
        }
    }
}
