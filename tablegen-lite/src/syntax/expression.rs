//! Expressions, by precedence climbing. Operators bind as they do in Rust.

use super::MAX_NESTING;
use super::ast::{Expr, Form, Step, TypeArgument};
use super::cursor::Cursor;
use super::lexer::TokenKind;
use crate::source::Checked;

const PRECEDENCE: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/"],
];
const QUALIFIERS: [&str; 5] = ["const", "uconst", "once", "exact", "disjoint"];

impl Cursor {
    pub fn expression(&mut self) -> Checked<Expr> {
        self.binary(0)
    }

    /// Steps separated by `;`.
    pub fn steps(&mut self) -> Checked<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            let name = if self.eat("let") { Some(self.name()?) } else { None };
            if name.is_some() {
                self.expect("=")?;
            }
            steps.push(Step { name, value: self.expression()? });
            if !self.eat(";") {
                return Ok(steps);
            }
        }
    }

    /// An optional `<...>` directly after a name.
    pub fn type_arguments(&mut self) -> Checked<Vec<TypeArgument>> {
        if !self.eat_attached("<") {
            return Ok(Vec::new());
        }
        self.separated(">", |cursor| {
            let mut argument = TypeArgument { name: cursor.name()?, family: Vec::new() };
            if cursor.eat(":") {
                while argument.family.is_empty() || !(cursor.at(",") || cursor.at(">")) {
                    argument.family.push(cursor.name()?);
                }
            }
            Ok(argument)
        })
    }

    fn descend(&mut self) -> Checked<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return self.span().fail(format!("expressions nest at most {MAX_NESTING} deep"));
        }
        Ok(())
    }

    fn binary(&mut self, level: usize) -> Checked<Expr> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.unary() };
        let outer_depth = self.depth;
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.at(operator)) {
            let span = self.span();
            self.eat(operator);
            self.descend()?;
            left = Expr {
                form: Form::Binary((*operator).to_owned(), Box::new(left), Box::new(self.binary(level + 1)?)),
                span,
            };
        }
        self.depth = outer_depth;
        Ok(left)
    }

    fn unary(&mut self) -> Checked<Expr> {
        self.descend()?;
        let span = self.span();
        let form = if let Some(operator) = ["-", "~", "!"].into_iter().find(|operator| self.eat(operator)) {
            match (operator, self.unary()?) {
                ("-", Expr { form: Form::Number(value), .. }) => Form::Number(-value),
                (_, inner) => Form::Unary(operator.to_owned(), Box::new(inner)),
            }
        } else if let Some(word) = QUALIFIERS.into_iter().find(|word| self.eat(word)) {
            Form::Qualified(word.to_owned(), Box::new(self.unary()?))
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            inner.form
        } else if self.peek().is_some_and(|token| token.kind == TokenKind::Number) {
            Form::Number(self.word()?.number()?)
        } else {
            self.named()?
        };
        self.depth -= 1;
        Ok(Expr { form, span })
    }

    fn named(&mut self) -> Checked<Form> {
        let name = self.name()?;
        if self.eat("@") {
            return Ok(Form::Bind(name, Box::new(self.unary()?)));
        }
        let types = self.type_arguments()?;
        if !self.eat("(") {
            return Ok(Form::Variable(name, types));
        }
        let span = name.span;
        let form = Form::Call(name, types, self.separated(")", Self::expression)?);
        if self.eat(".") {
            return Ok(Form::Output(Box::new(Expr { form, span }), self.word()?.number()? as usize));
        }
        Ok(form)
    }
}
