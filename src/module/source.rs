//! What a debugger is told of the source.

/// A place in the source. Line zero is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// An index into the module's `source_files`.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceFile {
    /// Where the compiler ran, which a relative `name` starts from.
    pub directory: Vec<u8>,
    pub name: Vec<u8>,
}

impl SourceFile {
    pub fn path(&self) -> Vec<u8> {
        let is_whole = self.name.starts_with(b"/") || self.directory.is_empty();
        if is_whole { self.name.clone() } else { [&self.directory[..], b"/", &self.name].concat() }
    }
}

/// A function as the source has it.
#[derive(Clone, Debug, Default)]
pub struct Subprogram {
    pub name: Vec<u8>,
    pub location: Location,
    /// The main file of its compilation, and the DWARF number of that file's language.
    pub unit_file: u32,
    pub language: u16,
}
