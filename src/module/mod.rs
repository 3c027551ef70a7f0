//! What a module holds besides function bodies: symbols, and the bytes of its variables.

mod data;
mod handlers;
mod source;
mod symbol;

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;

pub use data::{Chunk, Data, DataRelocation};
pub use handlers::{Caught, Clause, Handlers};
pub use source::{Location, SourceFile, Subprogram};
pub use symbol::{Binding, Contents, Extent, Symbol, SymbolId, SymbolKind, ThreadModel, Visibility};

/// A function that runs before `main` or at exit.
#[derive(Clone, Copy, Debug)]
pub struct Initializer {
    pub function: SymbolId,
    /// Lower runs earlier at start-up; 65535 is the default.
    pub priority: u32,
    pub at_exit: bool,
    /// It is dropped if the linker drops this symbol's group.
    pub owner: Option<SymbolId>,
}

/// What all of a module's code keeps to, so that the loader may have the processor enforce it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Protection {
    pub marks_branch_targets: bool,
    pub suits_shadow_stack: bool,
    pub signs_return_addresses: bool,
}

/// The symbols and variables of one object file.
#[derive(Default)]
pub struct Module {
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    pub variables: Vec<(SymbolId, Data)>,
    pub initializers: Vec<Initializer>,
    pub source_name: Vec<u8>,
    pub source_files: Vec<SourceFile>,
    pub protection: Protection,
    /// Symbols, each with a name such as `f@V1` that it also goes by.
    pub versions: Vec<(SymbolId, Vec<u8>)>,
    /// It will be part of an executable, even if its code is position-independent.
    pub is_for_executable: bool,
    by_name: HashMap<Box<[u8]>, SymbolId>,
}

impl Module {
    /// The symbol called `name`. A new one is an external function until it is changed.
    pub fn symbol(&mut self, name: &[u8]) -> SymbolId {
        match self.find(name) {
            Some(id) => id,
            None => *self.by_name.entry(name.into()).or_insert(self.symbols.push(Symbol::external(name))),
        }
    }

    pub fn find(&self, name: &[u8]) -> Option<SymbolId> {
        self.by_name.get(name).copied()
    }

    /// Forgets everything but the first `count` symbols, of which those in `changed` are external again.
    pub fn reset(&mut self, count: usize, changed: impl Iterator<Item = SymbolId>) {
        changed.for_each(|id| self.symbols[id] = Symbol::external(&self.symbols[id].name));
        let mut symbols: Vec<Symbol> = std::mem::take(&mut self.symbols).into();
        symbols.drain(count..).for_each(|symbol| _ = self.by_name.remove(&symbol.name));
        *self = Self { symbols: symbols.into(), by_name: std::mem::take(&mut self.by_name), ..Self::default() };
    }

    /// The bytes that a symbol is certain to hold when the program runs.
    #[inline]
    pub fn final_contents(&self, id: SymbolId) -> Option<&Data> {
        Some(&self.variables.get(self.symbols.get(id)?.final_variable? as usize)?.1)
    }

    /// A new private symbol that has no name to be found by.
    pub fn anonymous_symbol(&mut self, kind: SymbolKind) -> SymbolId {
        self.symbols.push(Symbol { kind, binding: Binding::Private, is_local: true, ..Symbol::external(b"") })
    }
}
