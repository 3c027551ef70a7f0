//! Files to items: tokens, `for` repetition, then recursive descent.

pub mod ast;
mod cursor;
mod expression;
mod item;
mod lexer;
mod repeat;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::source::{Checked, Sources};
use ast::Item;

/// The deepest nesting of expressions and of `for` blocks.
const MAX_NESTING: usize = 64;

/// The items of `root` in order, with each included file's in its place. A file is included once.
pub fn parse(sources: &mut Sources, root: usize, library: Option<&Path>) -> Checked<Vec<Item>> {
    let mut items = Vec::new();
    let mut seen: HashSet<PathBuf> = sources.path(root).canonicalize().into_iter().collect();
    let mut open = vec![parse_file(sources, root)?.into_iter()];
    while let Some(file) = open.last_mut() {
        match file.next() {
            Some(Item::Include(name)) => {
                let beside = sources.path(name.span.file).with_file_name("").join(&name.text);
                let path = library
                    .map(|folder| folder.join(&name.text))
                    .filter(|path| !beside.exists() && path.exists())
                    .unwrap_or(beside);
                let unreadable = |cause| name.span.fault(format!("cannot read {}: {cause}", path.display()));
                if seen.insert(path.canonicalize().map_err(unreadable)?) {
                    let file = sources.read(&path).map_err(unreadable)?;
                    open.push(parse_file(sources, file)?.into_iter());
                }
            }
            Some(item) => items.push(item),
            None => drop(open.pop()),
        }
    }
    Ok(items)
}

fn parse_file(sources: &Sources, file: usize) -> Checked<Vec<Item>> {
    let tokens = lexer::tokenize(sources.text(file), file)?;
    cursor::Cursor::new(repeat::unroll(&tokens)?).items()
}
