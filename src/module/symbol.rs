//! Symbols, as the linker will see them.

/// A symbol of a [`Module`](super::Module).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(u32);
cranelift_entity::entity_impl!(SymbolId, "symbol");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Variable,
    Constant,
    /// Another name for a place in a symbol that this module defines.
    Alias {
        target: SymbolId,
        offset: i64,
    },
    /// A block whose address is taken.
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Global,
    Weak,
    /// A zeroed variable that the linker merges with others of its name.
    Common,
    /// Seen in this object only.
    Internal,
    /// Internal, and left out of the symbol table.
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: Box<[u8]>,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
    pub is_defined: bool,
    /// It resolves inside the executable or library being linked, so code need not go through the GOT.
    pub is_local: bool,
    /// In bytes; a power of two.
    pub align: u64,
    pub section: Option<Box<[u8]>>,
    /// The group of sections that the linker keeps one copy of, by its signature symbol.
    pub comdat: Option<SymbolId>,
    /// Its place among the module's variables, if it is a constant that nothing can replace or change.
    pub final_variable: Option<u32>,
}

impl Symbol {
    pub(super) fn external(name: &[u8]) -> Self {
        Self {
            name: name.into(),
            kind: SymbolKind::Function,
            binding: Binding::Global,
            visibility: Visibility::Default,
            is_defined: false,
            is_local: false,
            align: 1,
            section: None,
            comdat: None,
            final_variable: None,
        }
    }

    /// Whether no other symbol can name the same bytes, however the program is linked.
    pub fn is_distinct_object(&self) -> bool {
        self.is_defined
            && self.is_local
            && self.kind == SymbolKind::Variable
            && !matches!(self.binding, Binding::Weak | Binding::Common)
    }
}
