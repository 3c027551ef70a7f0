//! The reader of LLVM's text IR, versions 15 to 22.
//!
//! A first pass over the file notes where every definition is, and skips its text. Types, signatures
//! and initializers are then read with all names known. What remains is read-only, so each function's
//! body can be read on any thread, straight into a DAG, and be dropped once it is compiled.
//!
//! The input is bytes: nothing is decoded, and a name is whatever bytes spell it.

mod attributes;
mod body;
mod intrinsic;
mod lexer;
mod literal;
mod module;
mod signature;
mod types;

pub use attributes::is_parameter_promise;
pub use body::BodyReader;
pub use module::{Function, ModuleText};

use crate::error::Error;

/// How much of a long line is shown on each side of an error.
const CONTEXT: usize = 100;

/// Turns an error's offset into `name:line:column`, and adds the line with a mark under the place.
/// Text that is not the source, but was decoded from it, has no numbered lines.
pub fn locate(error: Error, name: &str, text: &[u8], is_source: bool) -> Error {
    let Some(offset) = error.offset().map(|offset| offset.min(text.len())) else {
        return Error::new(format!("{name}: {error}"));
    };
    let start = memchr::memrchr(b'\n', &text[..offset]).map_or(0, |newline| newline + 1);
    let end = memchr::memchr(b'\n', &text[offset..]).map_or(text.len(), |length| offset + length);
    let line = 1 + memchr::memchr_iter(b'\n', &text[..start]).count();
    let column = 1 + String::from_utf8_lossy(&text[start..offset]).chars().count();
    let shown = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(char::is_control, " ");
    let (before, after) = (
        shown(&text[start.max(offset.saturating_sub(CONTEXT))..offset]),
        shown(&text[offset..end.min(offset + CONTEXT)]),
    );
    let place = if is_source { format!(":{line}:{column}") } else { String::new() };
    Error::new(format!(
        "{name}{place}: {error}\n{}\n{}^",
        format!("{before}{after}").trim_end(),
        " ".repeat(before.chars().count())
    ))
}
