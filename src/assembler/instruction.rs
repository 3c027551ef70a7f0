//! Matches a statement against the syntax of the target's instructions, and against its aliases.

use hashbrown::HashMap;

use super::source::{find_outside, first_word};
use super::{Assembler, Cursor, Dialect};
use crate::error::{Error, Result};
use crate::isa::{Description, InstInfo, Piece, Reg, Syntax};
use crate::machine::{Anchor, Inst};
use crate::module::{Binding, Chunk};

/// An alias may stand for another.
const MAX_ALIAS_DEPTH: u32 = 3;

/// One thing that a mnemonic may mean.
enum Meaning {
    /// An instruction, any condition that the mnemonic spells, and the syntax that follows the mnemonic.
    Row {
        opcode: u16,
        cond: u8,
        text: &'static str,
        pieces: Syntax,
    },
    Alias {
        operands: &'static str,
        statements: &'static str,
    },
}

/// A target's names, indexed.
pub struct Mnemonics {
    pub dialect: &'static Dialect,
    meanings: HashMap<String, Vec<Meaning>>,
    pub(super) registers: HashMap<&'static str, (Reg, u8)>,
}

impl Mnemonics {
    pub fn new(dialect: &'static Dialect) -> Self {
        let mut index = Self { dialect, meanings: HashMap::new(), registers: HashMap::new() };
        for (number, info) in (0..).zip(dialect.description.registers) {
            let names = info.names.iter().zip(0..);
            index.registers.extend(names.map(|(&name, spelling)| (name, (Reg::physical(number), spelling))));
        }
        for opcode in Inst::FIRST_TARGET_OPCODE..dialect.description.instructions.len() as u16 {
            let syntax = dialect.description.syntax.of(opcode);
            if syntax.clone().statements() == 1 {
                index.add_row(String::new(), opcode, 0, syntax);
            }
        }
        for &(written, statements) in dialect.description.aliases {
            let (mnemonic, operands) = first_word(written);
            index.meanings.entry_ref(mnemonic).or_default().push(Meaning::Alias { operands, statements });
        }
        index
    }

    /// `mnemonic` is what the pieces before `pieces` spell.
    fn add_row(&mut self, mut mnemonic: String, opcode: u16, cond: u8, pieces: Syntax) {
        let mut rest = pieces.clone();
        let (text, pieces) = match rest.next() {
            Some(Piece::Condition(names)) => {
                return (0..)
                    .zip(names)
                    .for_each(|(cond, name)| self.add_row(mnemonic.clone() + name, opcode, cond, rest.clone()));
            }
            Some(Piece::Text(text)) => match text.split_once(' ') {
                Some((end, after)) => {
                    mnemonic += end;
                    (after, rest)
                }
                None => return self.add_row(mnemonic + text, opcode, cond, rest),
            },
            _ => ("", pieces),
        };
        self.meanings.entry(mnemonic).or_default().push(Meaning::Row { opcode, cond, text, pieces });
    }
}

/// The class of any register. One that is never allocated is a general one if it has as many names as those.
pub fn class_of(description: &Description, reg: Reg) -> u8 {
    let names = |reg: Reg| description.registers[reg.number()].names.len();
    let unallocated =
        if names(reg) == names(description.classes[0].order[0]) { 0 } else { description.classes.len() - 1 };
    description.classes.iter().position(|class| class.members.contains(reg)).unwrap_or(unallocated) as u8
}

/// What a statement assembles to, before it is known to be the only reading.
#[derive(Clone)]
enum Item {
    Inst(Inst),
    Prefix(u8),
    Directive(String),
}

/// The operands of a statement, and the size that it states for memory.
#[derive(Clone, Copy)]
struct Operands<'t>(&'t str, Option<u8>);

impl Assembler<'_> {
    pub(super) fn assemble_statement(&mut self, text: &str) -> Result<()> {
        let (mnemonic, rest) = first_word(text);
        if mnemonic.starts_with('.') {
            return self.assemble_directive(&mnemonic.to_ascii_lowercase(), rest);
        }
        let from_intel = self.scope.dialect.from_intel.filter(|_| self.is_intel);
        let converted = from_intel.map_or_else(|| Some((text.to_owned(), None)), |convert| convert(text, &self.scope));
        let Some(items) = converted.and_then(|(text, bytes)| self.read(&text, bytes, 0)) else {
            return Err(self.complaint(text));
        };
        for item in items {
            match item {
                Item::Prefix(byte) => self.push_data(Chunk::Bytes(vec![byte])),
                Item::Directive(text) => self.assemble_statement(&text)?,
                Item::Inst(inst) => {
                    self.may_call |=
                        self.scope.dialect.description.instructions[usize::from(inst.opcode)].is(InstInfo::CALL);
                    self.push(inst);
                }
            }
        }
        Ok(())
    }

    /// The mnemonics that differ from this one by a size, which may be left to the operands.
    fn with_sizes(&self, mnemonic: &str) -> impl Iterator<Item = String> {
        let suffixes = if self.scope.dialect.from_intel.is_some() { "bwlq" } else { "" };
        suffixes.chars().map(move |suffix| format!("{mnemonic}{suffix}"))
    }

    fn complaint(&self, text: &str) -> Error {
        let (meanings, (mut word, rest)) = (&self.scope.mnemonics.meanings, first_word(text));
        let is_prefix = |meaning: &Meaning| matches!(meaning, Meaning::Alias { statements, .. } if statements.ends_with("; {rest}"));
        if meanings.get(word).is_some_and(|meanings| meanings.iter().any(is_prefix)) {
            word = first_word(rest).0;
        }
        let (mnemonic, shown) = (word.to_ascii_lowercase(), text.replace(super::cursor::BY_NUMBER, "symbol "));
        match meanings.get(&mnemonic) {
            None if !self.with_sizes(&mnemonic).any(|other| meanings.contains_key(&other)) => {
                Error::new(format!("unknown or unsupported mnemonic `{word}` in `{shown}`"))
            }
            _ => Error::new(format!("`{word}` cannot take these operands, or their size is unclear, in `{shown}`")),
        }
    }

    fn read(&self, text: &str, bytes: Option<u8>, depth: u32) -> Option<Vec<Item>> {
        let (mnemonic, rest) = first_word(text.trim());
        if mnemonic.starts_with('.') {
            return Some(vec![Item::Directive(text.trim().to_owned())]);
        }
        let (mnemonic, operands) = (mnemonic.to_ascii_lowercase(), Operands(rest, bytes));
        self.read_as(&mnemonic, operands, depth).or_else(|| {
            let mut readings = self.with_sizes(&mnemonic).filter_map(|other| self.read_as(&other, operands, depth));
            readings.next().filter(|_| readings.next().is_none())
        })
    }

    fn read_as(&self, mnemonic: &str, operands: Operands<'_>, depth: u32) -> Option<Vec<Item>> {
        self.scope.mnemonics.meanings.get(mnemonic)?.iter().find_map(|meaning| match *meaning {
            Meaning::Row { opcode, cond, text, ref pieces } => {
                self.match_row(Inst { cond, ..Inst::new(opcode) }, text, pieces.clone(), operands)
            }
            Meaning::Alias { operands: pattern, statements } if depth < MAX_ALIAS_DEPTH => {
                let holes = fill_holes(pattern, operands.0)?;
                let each = statements.split(';').map(|statement| {
                    self.read(&substitute(statement, &holes), operands.1.filter(|_| statement.contains('{')), depth + 1)
                });
                Some(each.collect::<Option<Vec<_>>>()?.concat())
            }
            Meaning::Alias { .. } => None,
        })
    }

    fn match_row(&self, mut inst: Inst, text: &str, pieces: Syntax, operands: Operands<'_>) -> Option<Vec<Item>> {
        let (scope, description) = (&self.scope, self.scope.dialect.description);
        let (info, mut cursor, mut prefix) =
            (&description.instructions[usize::from(inst.opcode)], Cursor::new(operands.0), None);
        if !cursor.eat_loosely(text) || operands.1.is_some_and(|bytes| ![0, bytes].contains(&info.memory_bytes)) {
            return None;
        }
        for piece in pieces {
            match piece {
                Piece::Text(text) => cursor.eat_loosely(text).then_some(())?,
                Piece::Register { slot, spelling } => {
                    let ((reg, written), slot) = (cursor.register(scope)?, usize::from(slot));
                    let last = description.registers[reg.number()].names.len() as u8 - 1;
                    let is_right =
                        written == spelling.min(last) && Some(class_of(description, reg)) == info.classes[slot];
                    (is_right && [Reg::NONE, reg].contains(&std::mem::replace(&mut inst.regs[slot], reg)))
                        .then_some(())?;
                }
                Piece::Address => {
                    let (address, own) = (scope.dialect.address)(&mut cursor, scope)?;
                    (inst, prefix) = (inst.with_address(address), own);
                }
                Piece::Symbol => inst
                    .set_address(cursor.expression(scope)?.address().filter(|address| address.anchor != Anchor::None)?),
                Piece::Label => {
                    let target =
                        cursor.expression(scope).filter(|value| value.minus.is_none() && value.number == 0)?.symbol?;
                    let &(section, block) = self.places.get(&target)?;
                    (section == self.section && scope.module.symbols[target].binding != Binding::Weak).then_some(())?;
                    inst = inst.leading_to(block);
                }
                Piece::Immediate { min, max, is_second } => {
                    let number =
                        Some(self.immediate(&mut cursor, info, max)?).filter(|number| (min..=max).contains(number))?;
                    if is_second { inst.displacement = number as i32 } else { inst.imm = number }
                }
                Piece::Condition(names) => {
                    let word = cursor.word();
                    let other = scope.dialect.named_numbers.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
                    let found = names.iter().position(|name| name.eq_ignore_ascii_case(word));
                    inst.cond = found.or(other.map(|&(_, number)| number as usize).filter(|&n| n < names.len()))? as u8;
                }
            }
        }
        if info.is(InstInfo::TIED) && inst.regs[1] == Reg::NONE {
            inst.regs[1] = inst.regs[0];
        }
        let mut code = Vec::new();
        (scope.dialect.finish)(Some(inst).filter(|_| cursor.rest().is_empty())?, &mut code)?;
        Some(prefix.map(Item::Prefix).into_iter().chain(code.into_iter().map(Item::Inst)).collect())
    }

    fn immediate(&self, cursor: &mut Cursor<'_>, info: &InstInfo, max: i64) -> Option<i64> {
        let mut ahead = *cursor;
        let word = ahead.word();
        if let Some(&(_, number)) =
            self.scope.dialect.named_numbers.iter().find(|(name, _)| name.eq_ignore_ascii_case(word))
        {
            *cursor = ahead;
            return Some(number);
        }
        // One that is as wide as its operation may be written with or without a sign.
        let (number, bits) = (cursor.constant(&self.scope)?, 8 * u32::from(info.width.max(info.memory_bytes)));
        let fills_operand = (1..64).contains(&bits) && max == (1 << (bits - 1)) - 1 && number >> bits == 0;
        Some(if fills_operand { crate::dag::sign_extend(number as u64, bits) } else { number })
    }
}

/// What each `{name}` of an alias stands for in `text`. The last takes all that is left.
fn fill_holes<'t>(pattern: &'static str, text: &'t str) -> Option<Vec<(&'static str, &'t str)>> {
    let (mut cursor, mut holes) = (Cursor::new(text), Vec::new());
    let mut parts = pattern.split('{');
    cursor.eat_loosely(parts.next()?).then_some(())?;
    for (name, after) in parts.filter_map(|part| part.split_once('}')) {
        let rest = cursor.rest();
        let end = after.trim_start().chars().next().map_or(Some(rest.len()), |next| find_outside(rest, next))?;
        holes.push((name, Some(rest[..end].trim()).filter(|operand| !operand.is_empty())?));
        cursor = Cursor::new(&rest[end..]);
        cursor.eat_loosely(after).then_some(())?;
    }
    cursor.rest().is_empty().then_some(holes)
}

fn substitute(statement: &str, holes: &[(&str, &str)]) -> String {
    let mut parts = statement.split('{');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for (name, after) in parts.filter_map(|part| part.split_once('}')) {
        text.extend([holes.iter().find(|hole| hole.0 == name).map_or("", |hole| hole.1), after]);
    }
    text
}
