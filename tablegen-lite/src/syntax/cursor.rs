//! A position in a list of tokens, and the small pieces of grammar that all items share.

use super::ast::{Name, Property};
use super::lexer::{Token, TokenKind};
use crate::source::{Checked, Span};

pub struct Cursor {
    tokens: Vec<Token>,
    next: usize,
    pub depth: usize,
}

impl Cursor {
    pub fn new(tokens: Vec<Token>) -> Self {
        Self { tokens, next: 0, depth: 0 }
    }

    pub fn peek(&self) -> Option<&Token> {
        self.tokens.get(self.next)
    }

    pub fn span(&self) -> Span {
        self.peek().or(self.tokens.last()).map(|token| token.span).unwrap_or_default()
    }

    /// From `start` to the last token that was taken.
    pub fn span_since(&self, start: Span) -> Span {
        Span { end: self.tokens[..self.next].last().map_or(0, |last| last.span.end).max(start.end), ..start }
    }

    pub fn at(&self, word: &str) -> bool {
        self.peek().is_some_and(|token| token.is(word))
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.at(word);
        self.next += usize::from(found);
        found
    }

    pub fn eat_attached(&mut self, word: &str) -> bool {
        self.peek().is_some_and(|token| token.attached) && self.eat(word)
    }

    pub fn expect(&mut self, word: &str) -> Checked<()> {
        if self.eat(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Checked<T> {
        let found = self.peek().map_or("the end of the file".to_owned(), |token| format!("`{}`", token.text));
        self.span().fail(format!("expected {what}, found {found}"))
    }

    fn take(&mut self, what: &str, accept: impl Fn(&Token) -> bool) -> Checked<Name> {
        match self.peek() {
            Some(token) if accept(token) => {
                let name = Name { text: token.text.clone(), span: token.span };
                self.next += 1;
                Ok(name)
            }
            _ => self.expected(what),
        }
    }

    pub fn name(&mut self) -> Checked<Name> {
        self.take("a name", |token| token.kind == TokenKind::Name)
    }

    pub fn text(&mut self) -> Checked<Name> {
        self.take("a quoted text", |token| token.kind == TokenKind::Text)
    }

    /// A name, a number, a text or `...`.
    pub fn word(&mut self) -> Checked<Name> {
        self.take("a name, a number or a quoted text", |token| token.kind != TokenKind::Symbol || token.is("..."))
    }

    /// One word, or any number in square brackets.
    pub fn words(&mut self) -> Checked<Vec<Name>> {
        if !self.eat("[") {
            return Ok(vec![self.word()?]);
        }
        let mut words = Vec::new();
        while !self.eat("]") {
            words.push(self.word()?);
        }
        Ok(words)
    }

    /// Comma-separated elements up to `close`.
    pub fn separated<T>(&mut self, close: &str, mut element: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            elements.push(element(self)?);
            if !self.at(close) {
                self.expect(",")?;
            }
        }
        Ok(elements)
    }

    /// An optional `{ key values, ... }`.
    pub fn properties(&mut self) -> Checked<Vec<Property>> {
        if !self.eat("{") {
            return Ok(Vec::new());
        }
        self.separated("}", |cursor| {
            let key = cursor.name()?;
            let values = if cursor.at(",") || cursor.at("}") { Vec::new() } else { cursor.words()? };
            Ok(Property { key, values })
        })
    }
}

impl Name {
    pub fn number(&self) -> Checked<i128> {
        let parsed = match self.text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(&digits.replace('_', ""), 16),
            None => self.text.parse(),
        };
        parsed.map(i128::from).map_err(|_| self.span.fault("expected a number of at most 64 bits"))
    }
}
