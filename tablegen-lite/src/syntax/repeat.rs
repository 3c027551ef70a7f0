//! Unrolls `for A B in [a1 b1, a2 b2] { ... }` on tokens, so that it works round any item.
//!
//! `$A` alone becomes the row's token; inside a name or a text it is pasted in. Tokens keep their
//! place in the body, which is where errors point.

use super::MAX_NESTING;
use super::lexer::{Token, TokenKind};
use crate::source::Checked;

const MAX_TOKENS: usize = 2_000_000;

pub fn unroll(tokens: &[Token]) -> Checked<Vec<Token>> {
    let mut output = Vec::new();
    unroll_into(tokens, &mut output, &mut 0, 0)?;
    Ok(output)
}

fn unroll_into(mut rest: &[Token], output: &mut Vec<Token>, work: &mut usize, depth: usize) -> Checked<()> {
    while let Some((first, after)) = rest.split_first() {
        rest = after;
        if !first.is("for") {
            output.push(first.clone());
            continue;
        }
        let malformed = || first.span.fault("expected `for NAMES in [ROWS] { ... }`");
        let names = rest.iter().position(|token| token.is("in")).map(|end| &rest[..end]).ok_or_else(malformed)?;
        let (rows, after) = bracketed(&rest[names.len() + 1..], "[", "]").ok_or_else(malformed)?;
        let (body, after) = bracketed(after, "{", "}").ok_or_else(malformed)?;
        rest = after;
        for row in rows.split(|token| token.is(",")).filter(|row| !row.is_empty()) {
            if row.len() != names.len() {
                return row[0].span.fail(format!("this row has {} entries, not {}", row.len(), names.len()));
            }
            *work += body.len();
            if depth == MAX_NESTING || *work > MAX_TOKENS {
                return first.span.fail(format!("`for` is limited to {MAX_NESTING} levels and {MAX_TOKENS} tokens"));
            }
            let copy: Vec<Token> = body.iter().map(|token| substitute(token, names, row)).collect();
            unroll_into(&copy, output, work, depth + 1)?;
        }
    }
    Ok(())
}

/// What stands inside the bracket that `tokens` starts with, and what follows it.
fn bracketed<'a>(tokens: &'a [Token], open: &str, close: &str) -> Option<(&'a [Token], &'a [Token])> {
    tokens.first().filter(|token| token.is(open))?;
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(token.is(open)) - i32::from(token.is(close));
        depth == 0
    })?;
    Some((&tokens[1..end], &tokens[end + 1..]))
}

fn substitute(token: &Token, names: &[Token], row: &[Token]) -> Token {
    let mut pieces = token.text.split('$');
    let mut result = Token { text: pieces.next().unwrap_or_default().to_owned(), ..token.clone() };
    for piece in pieces {
        let (name, tail) = piece.split_at(piece.find(|c: char| !c.is_ascii_uppercase()).unwrap_or(piece.len()));
        match names.iter().position(|candidate| candidate.text == name) {
            Some(index) => {
                if token.kind == TokenKind::Name && token.text.len() == name.len() + 1 {
                    result.kind = row[index].kind;
                }
                result.text.extend([&row[index].text, tail]);
            }
            None => result.text.extend(["$", piece]),
        }
    }
    result
}
