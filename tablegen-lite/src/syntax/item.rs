//! The grammar of items. Each starts with a keyword, and line breaks mean nothing.

use super::ast::{Access, Instruction, Intrinsic, Item, Legalize, Meaning, Name, Operand, Rule, RuleKind, Signature};
use super::cursor::Cursor;
use crate::source::Checked;

impl Cursor {
    pub fn items(mut self) -> Checked<Vec<Item>> {
        let mut items = Vec::new();
        while self.peek().is_some() {
            items.push(self.item()?);
        }
        Ok(items)
    }

    fn item(&mut self) -> Checked<Item> {
        let keyword = self.name()?;
        Ok(match keyword.text.as_str() {
            "version" => Item::Version(self.word()?),
            "include" => Item::Include(self.text()?),
            "types" => Item::Types(self.name()?, self.words()?, self.after("if", Self::words)?.unwrap_or_default()),
            "features" => Item::Features(self.name()?, self.words()?),
            "enum" => Item::Enum(self.name()?, self.words()?),
            "node" => Item::Node(self.signature()?, self.properties()?),
            "pure" => Item::Helper(Access::Pure, self.signature()?),
            "query" => Item::Helper(Access::Query, self.signature()?),
            "action" => Item::Helper(Access::Action, self.signature()?),
            "libcall" => Item::Libcall {
                operation: self.name()?,
                ty: self.name()?,
                from: self.after("from", Self::name)?,
                symbol: self.text()?,
            },
            "target" => Item::Target(self.name()?, self.properties()?),
            "feature" => Item::Feature(self.word()?, self.after("implies", Self::words)?.unwrap_or_default()),
            "cpu" => Item::Cpu(self.words()?, self.words()?),
            "register" => Item::Register(self.name()?, self.properties()?),
            "class" => Item::Class(self.name()?, self.properties()?),
            "convention" => Item::Convention(self.properties()?),
            "legalize" => Item::Legalize(self.legalize()?),
            "inst" => Item::Instruction(Box::new(self.instruction()?)),
            "intrinsic" => Item::Intrinsic(Intrinsic {
                has_effect: self.eat("effect"),
                name: self.text()?,
                parameters: self.parenthesized(Self::operand)?,
                result: self.after("->", Self::name)?,
                steps: self.expect("=>").and_then(|()| self.steps())?,
            }),
            "means" => Item::Meaning(Meaning {
                name: self.name()?,
                parameters: self.parenthesized(Self::name)?,
                guard: self.after("if", Self::expression)?,
                steps: self.expect("=>").and_then(|()| self.steps())?,
            }),
            "alias" => Item::Alias(self.text()?, self.text()?),
            "combine" => self.rule(RuleKind::Combine)?,
            "expand" => self.rule(RuleKind::Expand)?,
            "promote" => self.rule(RuleKind::Promote)?,
            "select" => self.rule(RuleKind::Select)?,
            "condition" => self.rule(RuleKind::Condition)?,
            other => return keyword.span.fail(format!("`{other}` does not start an item")),
        })
    }

    fn after<T>(&mut self, word: &str, parse: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<Option<T>> {
        self.eat(word).then(|| parse(self)).transpose()
    }

    fn parenthesized<T>(&mut self, element: fn(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        self.expect("(")?;
        self.separated(")", element)
    }

    /// Nothing, `-> one` or `-> (one, two)`.
    fn results<T>(&mut self, element: fn(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        match self.eat("->") {
            false => Ok(Vec::new()),
            true if self.at("(") => self.parenthesized(element),
            true => Ok(vec![element(self)?]),
        }
    }

    fn signature(&mut self) -> Checked<Signature> {
        Ok(Signature {
            name: self.name()?,
            parameters: self.parenthesized(Self::word)?,
            results: self.results(Self::name)?,
        })
    }

    fn legalize(&mut self) -> Checked<Legalize> {
        Ok(Legalize {
            operations: self.words()?,
            types: self.words()?,
            from: self.after("from", Self::words)?.unwrap_or_default(),
            action: self.name()?,
            features: self.after("if", Self::words)?.unwrap_or_default(),
            otherwise: self.after("else", Self::name)?,
        })
    }

    fn operand(&mut self) -> Checked<Operand> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Operand {
            name,
            kind: self.name()?,
            argument: self.type_arguments()?.pop().map(|argument| argument.name),
            or_memory: self.after("|", |cursor| cursor.expect("mem"))?.is_some(),
            fixed: self.after("@", Self::name)?,
        })
    }

    fn instruction(&mut self) -> Checked<Instruction> {
        Ok(Instruction {
            name: self.name()?,
            family: self.type_arguments()?.pop(),
            operands: self.parenthesized(Self::operand)?,
            outputs: self.results(Self::operand)?,
            syntax: self.text()?,
            encoding: self.expect("=").and_then(|()| self.steps())?,
            properties: self.properties()?,
        })
    }

    fn rule(&mut self, kind: RuleKind) -> Checked<Item> {
        let mut name: Option<Name> = None;
        if kind == RuleKind::Combine {
            name = Some(self.name()?);
            self.expect(":")?;
        }
        let (start, pattern) = (self.span(), self.expression()?);
        let guard = self.after("if", Self::expression)?;
        self.expect("=>")?;
        Ok(Item::Rule(Rule { kind, name, pattern, guard, steps: self.steps()?, span: self.span_since(start) }))
    }
}
