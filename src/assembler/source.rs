//! Cuts assembly text into labels and statements, without comments.

use super::{Cursor, Dialect};
use crate::error::{Result, bail};

/// Of brackets in an expression, and of repeats.
pub const MAX_NESTING: u32 = 64;

/// The name of the label that stands before each statement which mentions its own place.
const HERE: &str = ".";

pub struct Line {
    /// A label's name, or a whole statement.
    pub text: String,
    pub is_label: bool,
}

impl Line {
    /// A number may be defined again and again, and so may the present place.
    pub fn recurring_label(&self) -> Option<&str> {
        let recurs = self.text == HERE || self.text.bytes().all(|byte| byte.is_ascii_digit());
        (self.is_label && recurs).then_some(&self.text)
    }

    /// The first word of a statement, and the rest.
    pub fn split(&self) -> (&str, &str) {
        if self.is_label { ("", "") } else { first_word(&self.text) }
    }

    pub fn switches_section(&self) -> bool {
        matches!(self.split().0, ".text" | ".data" | ".bss" | ".section" | ".pushsection" | ".popsection" | ".previous")
    }
}

pub fn first_word(text: &str) -> (&str, &str) {
    let is_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '.' | '_');
    let (word, rest) = text.split_at(text.find(|letter| !is_word(letter)).unwrap_or(text.len()));
    (word, rest.trim())
}

/// The size of each of a data directive's numbers.
pub fn data_bytes(directive: &str, dialect: &Dialect) -> Option<u8> {
    Some(match directive {
        ".byte" => 1,
        ".2byte" | ".short" | ".hword" | ".half" | ".value" => 2,
        ".4byte" | ".long" | ".int" | ".inst" => 4,
        ".8byte" | ".quad" | ".xword" | ".dword" => 8,
        ".word" => dialect.word_bytes,
        _ => return None,
    })
}

/// The pieces between commas that are outside brackets and strings.
pub fn operands(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = find_outside(text, ',').unwrap_or(text.len());
        let (operand, was_empty) = (text[..end].trim(), text.trim().is_empty());
        text = text.get(end + 1..).unwrap_or_default();
        (!was_empty).then_some(operand)
    })
}

pub fn find_outside(text: &str, wanted: char) -> Option<usize> {
    let (mut depth, mut offset) = (0usize, 0);
    while let Some(letter) = text[offset..].chars().next() {
        match letter {
            _ if letter == wanted && depth == 0 => return Some(offset),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        offset += token_length(&text[offset..]);
    }
    None
}

/// Of a string or a quoted character; else of one character.
fn token_length(text: &str) -> usize {
    let mut cursor = Cursor::new(text);
    match text.starts_with('"') && cursor.string().is_some() || text.starts_with('\'') && cursor.character().is_some() {
        true => text[..text.len() - cursor.rest().len()].trim_end().len(),
        false => text.chars().next().map_or(1, char::len_utf8),
    }
}

pub fn lines(mut text: &str, dialect: &Dialect) -> Result<Vec<Line>> {
    let (mut lines, mut statement) = (Vec::new(), String::new());
    while !text.is_empty() {
        let is_comment = text.starts_with(dialect.comment)
            || text.starts_with("//")
            || text.starts_with('#') && statement.trim().is_empty();
        let length = if is_comment {
            text.find('\n').unwrap_or(text.len())
        } else if let Some(comment) = text.strip_prefix("/*") {
            statement.push(' ');
            let Some(end) = comment.find("*/") else { bail!("a comment in the assembly text is never closed") };
            end + 4
        } else if text.starts_with(['\n', ';']) {
            add_statement(&mut lines, &std::mem::take(&mut statement), dialect);
            1
        } else {
            statement.push_str(&text[..token_length(text)]);
            token_length(text)
        };
        text = &text[length..];
    }
    add_statement(&mut lines, &statement, dialect);
    Ok(lines)
}

fn add_statement(lines: &mut Vec<Line>, text: &str, dialect: &Dialect) {
    let mut cursor = Cursor::new(text);
    loop {
        let mut ahead = cursor;
        match ahead.name() {
            Some(name) if ahead.eat(":") => lines.push(Line { text: name.into_owned(), is_label: true }),
            Some(name) if ahead.eat("=") => return add_whole(lines, format!(".set \"{name}\", {}", ahead.rest())),
            _ => break,
        }
        cursor = ahead;
    }
    match first_word(cursor.rest()) {
        ("", "") => {}
        // Each number has a place of its own.
        (directive, rest) if data_bytes(directive, dialect).is_some() => {
            operands(rest).for_each(|operand| add_whole(lines, format!("{directive} {operand}")))
        }
        _ => add_whole(lines, cursor.rest().trim_end().to_owned()),
    }
}

fn add_whole(lines: &mut Vec<Line>, text: String) {
    if Cursor::new(first_word(&text).1).names().any(|name| name == HERE) {
        lines.push(Line { text: HERE.to_owned(), is_label: true });
    }
    lines.push(Line { text, is_label: false });
}

/// The lines before the `.endr` that closes a repeat which has begun.
pub fn repeated(lines: &[Line]) -> Result<&[Line]> {
    let mut depth = 1;
    let end = lines.iter().position(|line| {
        depth += i32::from(line.split().0 == ".rept") - i32::from(line.split().0 == ".endr");
        depth == 0
    });
    let Some(end) = end else { bail!("`.rept` has no `.endr`") };
    Ok(&lines[..end])
}
