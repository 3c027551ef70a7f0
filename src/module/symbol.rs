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

/// How much is known of a thread-local variable's place, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadModel {
    Dynamic,
    /// Its offset from the thread pointer is fixed when the program starts.
    InitialExec,
    /// Likewise when it is linked.
    LocalExec,
}

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contents {
    Code,
    ReadOnly,
    /// Strings of bytes that the linker may merge.
    Strings,
    Writable,
    Zeros,
    ThreadData,
    ThreadZeros,
    Initializers,
    Finalizers,
    EarlyInitializers,
    Note,
    /// These two are for tools, and are not loaded.
    Unloaded,
    UnloadedNote,
}

impl Contents {
    /// What a section holds if its name gives it a meaning.
    pub fn by_name(name: &[u8]) -> Option<Contents> {
        const KNOWN: [(&[u8], Contents); 8] = [
            (b".bss", Contents::Zeros),
            (b".tdata", Contents::ThreadData),
            (b".tbss", Contents::ThreadZeros),
            (b".init_array", Contents::Initializers),
            (b".fini_array", Contents::Finalizers),
            (b".preinit_array", Contents::EarlyInitializers),
            (b".note", Contents::Note),
            (b".text", Contents::Code),
        ];
        let is_named = |prefix: &[u8]| name.strip_prefix(prefix).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
        KNOWN.iter().find(|(prefix, _)| is_named(prefix)).map(|(_, contents)| *contents)
    }

    pub fn is_zeros(self) -> bool {
        matches!(self, Self::Zeros | Self::ThreadZeros)
    }
}

/// The size that assembly text gives a symbol.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    Bytes(u64),
    UpTo(SymbolId),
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
    pub thread_model: Option<ThreadModel>,
    /// An alias of a function that returns the address which the symbol stands for.
    pub is_indirect: bool,
    /// The linker keeps it even if nothing refers to it.
    pub is_retained: bool,
    /// It may share its address with an equal constant.
    pub is_mergeable: bool,
    /// What assembly text says of its section and its size.
    pub contents: Option<Contents>,
    pub extent: Option<Extent>,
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
            thread_model: None,
            is_indirect: false,
            is_retained: false,
            is_mergeable: false,
            contents: None,
            extent: None,
        }
    }

    pub fn is_internal(&self) -> bool {
        matches!(self.binding, Binding::Internal | Binding::Private)
    }

    /// Whether no other symbol can name the same bytes, however the program is linked.
    pub fn is_distinct_object(&self) -> bool {
        self.is_defined
            && self.is_local
            && self.kind == SymbolKind::Variable
            && !matches!(self.binding, Binding::Weak | Binding::Common)
    }
}
