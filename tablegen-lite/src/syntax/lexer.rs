//! Text to tokens.

use logos::Logos;

use crate::source::{Checked, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
pub enum TokenKind {
    #[regex(r"[A-Za-z_$][A-Za-z0-9_$]*")]
    Name,
    #[regex(r"[0-9]+|0x[0-9a-fA-F_]+")]
    Number,
    #[regex(r#""[^"\n]*""#)]
    Text,
    #[regex(r"=>|->|==|!=|<=|>=|<<|>>|&&|\|\||\.\.\.|[-+*/&|^~!<>=(){}\[\],:;@.]")]
    Symbol,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    /// Without the quotes, for a text.
    pub text: String,
    pub span: Span,
    /// No space precedes it. This tells `add<T>` from `a < b`.
    pub attached: bool,
}

impl Token {
    pub fn is(&self, word: &str) -> bool {
        self.kind != TokenKind::Text && self.text == word
    }
}

pub fn tokenize(text: &str, file: usize) -> Checked<Vec<Token>> {
    let mut tokens: Vec<Token> = Vec::new();
    for (kind, range) in TokenKind::lexer(text).spanned() {
        let span = Span { file, start: range.start, end: range.end };
        let kind = kind.map_err(|()| span.fault("unexpected character"))?;
        let attached = tokens.last().is_some_and(|last| last.span.end == span.start);
        tokens.push(Token { kind, text: text[range].trim_matches('"').to_owned(), span, attached });
    }
    Ok(tokens)
}
