//! Tally's syntax tree, and its parser.

use seldag::{Error, Result};

pub enum Item {
    Struct { name: String, fields: Vec<String> },
    Function(Function),
}

/// A parameter or a result is an integer, unless it names a struct.
pub struct Function {
    pub line: u32,
    pub name: String,
    pub parameters: Vec<(String, Option<String>)>,
    pub result: Option<String>,
    pub body: Block,
}

/// Each statement with its line.
pub type Block = Vec<(u32, Statement)>;

pub enum Statement {
    Let(String, Expr),
    Assign(Expr, Expr),
    If(Expr, Block, Block),
    While(Expr, Block),
    Return(Expr),
    Expr(Expr),
}

pub enum Expr {
    Number(i64),
    Name(String),
    Field(Box<Expr>, String),
    /// Of a function, or of a struct's constructor.
    Call(String, Vec<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 3] = [&["<", "=="], &["+", "-"], &["*", "/", "%"]];

struct Parser<'a> {
    rest: &'a str,
    line: u32,
}

impl<'a> Parser<'a> {
    /// The next token: a word, a number or a sign.
    fn peek(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        self.line += self.rest[..self.rest.len() - rest.len()].matches('\n').count() as u32;
        self.rest = rest;
        match rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len()) {
            0 if rest.starts_with("==") || rest.starts_with("->") => &rest[..2],
            0 => &rest[..rest.ceil_char_boundary(1)],
            length => &rest[..length],
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        self.rest = &self.rest[if is_next { token.len() } else { 0 }..];
        is_next
    }

    fn expected<T>(&mut self, what: &str) -> Result<T> {
        let found = self.peek();
        Err(Error::new(format!("line {}: expected {what}, found `{found}`", self.line)))
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    fn name(&mut self) -> Result<String> {
        let token = self.peek();
        if token.starts_with(char::is_alphabetic) && self.eat(token) {
            Ok(token.into())
        } else {
            self.expected("a name")
        }
    }

    fn name_after(&mut self, sign: &str) -> Result<Option<String>> {
        self.eat(sign).then(|| self.name()).transpose()
    }

    fn list<T>(&mut self, [open, between, close]: [&str; 3], element: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut elements = self.expect(open).map(|()| Vec::new())?;
        while !self.eat(close) {
            if !elements.is_empty() && !between.is_empty() {
                self.expect(between)?;
            }
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    fn item(&mut self) -> Result<Item> {
        if self.eat("struct") {
            return Ok(Item::Struct { name: self.name()?, fields: self.list(["{", ",", "}"], Self::name)? });
        }
        self.expect("fn")?;
        Ok(Item::Function(Function {
            line: self.line,
            name: self.name()?,
            parameters: self.list(["(", ",", ")"], |parser| Ok((parser.name()?, parser.name_after(":")?)))?,
            result: self.name_after("->")?,
            body: self.block()?,
        }))
    }

    fn block(&mut self) -> Result<Block> {
        self.list(["{", "", "}"], |parser| Ok((parser.line, parser.statement()?)))
    }

    fn statement(&mut self) -> Result<Statement> {
        let statement = if self.eat("if") {
            let (condition, then) = (self.expression(0)?, self.block()?);
            return Ok(Statement::If(condition, then, if self.eat("else") { self.block()? } else { Vec::new() }));
        } else if self.eat("while") {
            return Ok(Statement::While(self.expression(0)?, self.block()?));
        } else if let Some(name) = self.name_after("let")? {
            Statement::Let(name, self.expect("=").and_then(|()| self.expression(0))?)
        } else if self.eat("return") {
            Statement::Return(self.expression(0)?)
        } else {
            let first = self.expression(0)?;
            if self.eat("=") { Statement::Assign(first, self.expression(0)?) } else { Statement::Expr(first) }
        };
        self.expect(";").map(|()| statement)
    }

    fn expression(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = Expr::Binary(operator, Box::new(left), Box::new(self.expression(level + 1)?));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr> {
        let token = self.peek();
        let mut operand = if let Ok(number) = token.parse() {
            self.expect(token).map(|()| Expr::Number(number))?
        } else if self.eat("(") {
            self.expression(0).and_then(|inner| self.expect(")").map(|()| inner))?
        } else {
            let name = self.name()?;
            if self.peek() == "(" {
                Expr::Call(name, self.list(["(", ",", ")"], |parser| parser.expression(0))?)
            } else {
                Expr::Name(name)
            }
        };
        while let Some(field) = self.name_after(".")? {
            operand = Expr::Field(Box::new(operand), field);
        }
        Ok(operand)
    }
}

pub fn parse(text: &str) -> Result<Vec<Item>> {
    let (mut parser, mut items) = (Parser { rest: text.trim_start_matches('\u{feff}'), line: 1 }, Vec::new());
    while !parser.peek().is_empty() {
        items.push(parser.item()?);
    }
    Ok(items)
}
