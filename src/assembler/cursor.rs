//! Words, strings and expressions within one statement.

use std::borrow::Cow;

use super::Scope;
use super::source::MAX_NESTING;
use crate::isa::Reg;
use crate::machine::{Address, Anchor};
use crate::module::{Binding, SymbolId};

/// `symbol - minus + number`.
#[derive(Clone, Copy, Default)]
pub struct Value {
    pub symbol: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub number: i64,
}

impl Value {
    fn of(number: i64) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn constant(self) -> Option<i64> {
        (self.symbol.is_none() && self.minus.is_none()).then_some(self.number)
    }

    /// As an address without registers.
    pub fn address(self) -> Option<Address> {
        let displacement = self.number.try_into().ok().filter(|_| self.minus.is_none())?;
        Some(Address { displacement, ..Address::at(self.symbol.map_or(Anchor::None, Anchor::Symbol)) })
    }

    fn negated(self) -> Self {
        Self { symbol: self.minus, minus: self.symbol, number: self.number.wrapping_neg() }
    }

    fn plus(self, other: Self) -> Option<Self> {
        let one = |a: Option<SymbolId>, b: Option<SymbolId>| a.zip(b).is_none().then_some(a.or(b));
        let (symbol, minus) = (one(self.symbol, other.symbol)?, one(self.minus, other.minus)?);
        let number = self.number.wrapping_add(other.number);
        Some(if symbol == minus { Self::of(number) } else { Self { symbol, minus, number } })
    }
}

/// From the loosest to the tightest, as the GNU assembler has them.
const OPERATORS: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["*", "/", "%", "<<", ">>"]];

/// Starts a quoted name that gives a symbol by its number. No real name holds it.
pub const BY_NUMBER: char = '\0';

/// It always rests on something other than a space.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(text.trim_start())
    }

    pub fn rest(&self) -> &'a str {
        self.0
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest.trim_start();
        taken
    }

    /// Passes `text`, in either case.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.0.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
        self.take(if found { text.len() } else { 0 });
        found
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    /// Passes `text`, whatever the spaces. The `#` before an immediate may be left out.
    pub fn eat_loosely(&mut self, text: &str) -> bool {
        let mut letters = text.chars().filter(|letter| !letter.is_whitespace());
        letters.all(|letter| self.eat(letter.encode_utf8(&mut [0; 4])) || letter == '#')
    }

    /// The same, but passes nothing unless it is all there.
    pub fn eat_if_all(&mut self, text: &str) -> bool {
        let mut ahead = *self;
        ahead.eat_loosely(text).then(|| *self = ahead).is_some()
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.0.find(|letter| !is_wanted(letter)).unwrap_or(self.0.len()))
    }

    /// Letters and digits.
    pub fn word(&mut self) -> &'a str {
        self.take_while(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    }

    pub fn register(&mut self, scope: &Scope<'_>) -> Option<(Reg, u8)> {
        let mut ahead = *self;
        let length = usize::from(ahead.eat("%")) + ahead.word().len();
        let found = scope.register(self.0.get(..length)?)?;
        *self = ahead;
        Some(found)
    }

    /// A symbol's name, which may be quoted; or a number, as it is written.
    pub fn name(&mut self) -> Option<Cow<'a, str>> {
        if self.0.starts_with('"') {
            return String::from_utf8(self.string()?).ok().filter(|name| !name.is_empty()).map(Cow::Owned);
        }
        let is_part = |letter: char| letter.is_ascii_alphanumeric() || !letter.is_ascii() || "_.$".contains(letter);
        (!self.0.starts_with('$')).then(|| self.take_while(is_part)).filter(|name| !name.is_empty()).map(Cow::Borrowed)
    }

    /// Every name in what remains.
    pub fn names(mut self) -> impl Iterator<Item = Cow<'a, str>> {
        std::iter::from_fn(move || {
            loop {
                let mut ahead = self;
                if let Some(name) = ahead.name() {
                    self = ahead;
                    return Some(name);
                }
                self.take(self.0.chars().next()?.len_utf8());
            }
        })
    }

    /// The byte that a backslash stands for, given what follows it, and how much of that belongs to it.
    fn escape(rest: &[u8]) -> Option<(u8, usize)> {
        let digits = |radix: u32, start: usize, most: usize| {
            let digits = rest[start..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
            digits.fold((0u8, start), |(byte, end), digit| (byte.wrapping_mul(radix as u8) | digit as u8, end + 1))
        };
        Some(match *rest.first()? {
            b'0'..=b'7' => digits(8, 0, 3),
            b'x' | b'X' => digits(16, 1, usize::MAX),
            letter => {
                (b"bfnrtv".iter().position(|&known| known == letter).map_or(letter, |n| b"\x08\x0c\n\r\t\x0b"[n]), 1)
            }
        })
    }

    pub fn string(&mut self) -> Option<Vec<u8>> {
        let (text, mut bytes, mut offset) = (self.0.strip_prefix('"')?.as_bytes(), Vec::new(), 0);
        loop {
            let (byte, skipped) = match *text.get(offset)? {
                b'"' => break,
                b'\\' => Self::escape(&text[offset + 1..])?,
                byte => (byte, 0),
            };
            bytes.push(byte);
            offset += 1 + skipped;
        }
        self.take(offset + 2);
        Some(bytes)
    }

    /// Such as `'a'`.
    pub fn character(&mut self) -> Option<u8> {
        let (byte, length) = match self.0.as_bytes() {
            [b'\'', b'\\', rest @ ..] => Self::escape(rest).map(|(byte, length)| (byte, length + 2))?,
            [b'\'', byte, ..] => (*byte, 2),
            _ => return None,
        };
        self.0.get(length..)?.starts_with('\'').then(|| self.take(length + 1)).map(|_| byte)
    }

    pub fn expression(&mut self, scope: &Scope<'_>) -> Option<Value> {
        self.operations(scope, 0, 0)
    }

    pub fn constant(&mut self, scope: &Scope<'_>) -> Option<i64> {
        self.expression(scope)?.constant()
    }

    fn operations(&mut self, scope: &Scope<'_>, level: usize, depth: u32) -> Option<Value> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand(scope, depth) };
        let mut value = self.operations(scope, level + 1, depth)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.operations(scope, level + 1, depth)?;
            value = match operator {
                "+" => value.plus(right)?,
                "-" => value.plus(right.negated())?,
                _ => Value::of(arithmetic(operator, value.constant()?, right.constant()?)?),
            };
        }
        Some(value)
    }

    fn operand(&mut self, scope: &Scope<'_>, depth: u32) -> Option<Value> {
        let depth = Some(depth + 1).filter(|&depth| depth <= MAX_NESTING)?;
        if self.eat("(") {
            return self.operations(scope, 0, depth).filter(|_| self.eat(")"));
        } else if self.eat("+") {
            return self.operand(scope, depth);
        } else if self.eat("-") {
            return self.operand(scope, depth).map(Value::negated);
        } else if self.eat("~") {
            return Some(Value::of(!self.operand(scope, depth)?.constant()?));
        } else if let Some(byte) = self.character() {
            return Some(Value::of(byte.into()));
        }
        let name = self.name()?;
        if let Some(number) = number(&name).or_else(|| scope.constants.get(&*name).copied()) {
            return Some(Value::of(number));
        }
        let symbol = match name.as_bytes() {
            b"." => scope.recurring_label(&name, false),
            [b'0'..=b'9', .., last @ (b'b' | b'f')] => scope.recurring_label(&name[..name.len() - 1], *last == b'f'),
            _ if let Some(number) = name.strip_prefix(BY_NUMBER) => {
                scope.module.symbols.keys().nth(number.parse().ok()?)
            }
            name => scope.module.find(name),
        };
        let exists = |&id: &SymbolId| {
            let symbol = &scope.module.symbols[id];
            symbol.is_defined || symbol.binding != Binding::Private || symbol.name.is_empty()
        };
        Some(Value { symbol: Some(symbol.filter(exists)?), ..Value::default() })
    }
}

fn number(text: &str) -> Option<i64> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
}

fn arithmetic(operator: &str, a: i64, b: i64) -> Option<i64> {
    match operator {
        "|" => Some(a | b),
        "&" => Some(a & b),
        "^" => Some(a ^ b),
        "*" => Some(a.wrapping_mul(b)),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "<<" => a.checked_shl(b.try_into().ok()?),
        _ => a.cast_unsigned().checked_shr(b.try_into().ok()?).map(u64::cast_signed),
    }
}
