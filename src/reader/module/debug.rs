//! Debug information, as far as lines and functions go. Its nodes are read only when they are asked for.
//!
//! It is advice to a debugger, so what is missing from it or malformed is left out and stops nothing.

use hashbrown::HashMap;

use super::ModuleText;
use crate::module::{Location, SourceFile, Subprogram};
use crate::reader::lexer::Lexer;

#[derive(Default)]
pub struct DebugNodes {
    /// Where each node that matters starts, by its number.
    offsets: HashMap<u32, usize>,
    file_nodes: Vec<u32>,
    /// For each of those, its place among the module's source files.
    files: HashMap<u32, u32>,
}

impl DebugNodes {
    pub(super) fn note(&mut self, number: u32, mut node: Lexer<'_>) {
        let offset = node.offset;
        node.advance(1);
        match node.peek_word() {
            b"DIFile" => self.file_nodes.push(number),
            b"DILocation" | b"DISubprogram" | b"DILexicalBlock" | b"DILexicalBlockFile" | b"DICompileUnit" => {}
            _ => return,
        }
        self.offsets.insert(number, offset);
    }
}

/// A string that DWARF can hold.
fn text(value: Option<Lexer<'_>>) -> Vec<u8> {
    let bytes = value.and_then(|mut value| value.string().ok()).unwrap_or_default();
    bytes.split(|&byte| byte == 0).next().unwrap_or_default().to_vec()
}

fn number(value: Option<Lexer<'_>>) -> u32 {
    value.and_then(|mut value| value.number().ok()).unwrap_or(0) as u32
}

impl<'a> ModuleText<'a> {
    /// The values of some fields of the node that comes next, in place or by its number.
    fn fields<const N: usize>(&self, mut node: Lexer<'a>, keys: [&str; N]) -> Option<[Option<Lexer<'a>>; N]> {
        if let Some(number) = node.numbered_name() {
            node = Lexer::new(self.text, *self.debug.offsets.get(&number)?);
        }
        node.skip_token().ok().filter(|()| node.eat(b'('))?;
        let mut values = [None; N];
        while !node.eat(b')') && values.iter().any(Option::is_none) {
            let key = node.word();
            node.expect(b':').ok()?;
            keys.iter()
                .position(|known| known.as_bytes() == key)
                .into_iter()
                .for_each(|index| values[index] = Some(node));
            while node.peek() != b')' && !node.eat(b',') {
                node.skip_token().ok()?;
            }
        }
        Some(values)
    }

    /// Files are numbered in the order of their paths, which does not depend on the form of the input.
    pub(super) fn read_source_files(&mut self) {
        let file = |node: u32| {
            let [name, directory] =
                self.fields(Lexer::new(self.text, self.debug.offsets[&node]), ["filename", "directory"])?;
            let file = SourceFile { name: text(name), directory: text(directory) };
            (!file.name.is_empty()).then(|| (file.path(), file, node))
        };
        let mut files: Vec<_> = self.debug.file_nodes.iter().copied().filter_map(file).collect();
        files.sort_unstable();
        for (same, index) in files.chunk_by(|a, b| a.0 == b.0).zip(0..) {
            self.module.source_files.push(same[0].1.clone());
            self.debug.files.extend(same.iter().map(|each| (each.2, index)));
        }
    }

    fn file(&self, value: Option<Lexer<'a>>) -> Option<u32> {
        self.debug.files.get(&value?.numbered_name()?).copied()
    }

    /// `last_scope` remembers the file of one scope, by its number.
    pub(in crate::reader) fn location(&self, node: Lexer<'a>, last_scope: &mut Option<(u32, u32)>) -> Option<Location> {
        let [line, column, scope] = self.fields(node, ["line", "column", "scope"])?;
        let scope_number = scope?.numbered_name()?;
        if last_scope.is_none_or(|(known, _)| known != scope_number) {
            *last_scope = Some((scope_number, self.file(self.fields(scope?, ["file"])?[0])?));
        }
        Some(Location { file: last_scope.as_ref()?.1, line: number(line), column: number(column) })
    }

    pub(in crate::reader) fn subprogram(&self, node: Lexer<'a>) -> Option<Subprogram> {
        let [name, file, line, unit] = self.fields(node, ["name", "file", "line", "unit"])?;
        let [unit_file, language, kind] = self.fields(unit?, ["file", "language", "emissionKind"])?;
        kind.filter(|kind| !kind.at_word("NoDebug"))?;
        let spelled = |word: &[u8]| {
            (0..0x80).find(|&code| gimli::DwLang(code).static_string().is_some_and(|name| name.as_bytes() == word))
        };
        Some(Subprogram {
            name: text(name),
            location: Location { file: self.file(file)?, line: number(line), column: 0 },
            unit_file: self.file(unit_file)?,
            language: language.and_then(|word| spelled(word.peek_word())).unwrap_or(number(language) as u16),
        })
    }
}
