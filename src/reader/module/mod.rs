//! A module, read as far as it can be without reading function bodies.

mod assembly;
mod debug;
mod global;
mod metadata;
mod scan;

pub(super) use assembly::InlineText;
pub(super) use scan::group_number;

use cranelift_entity::SecondaryMap;
use hashbrown::{HashMap, HashSet};

use super::attributes::{FunctionAttributes, FunctionFlags};
use super::body::BodyReader;
use super::intrinsic::Intrinsic;
use super::lexer::{Lexer, Name};
use super::signature::parse_header;
use super::types::{NamedTypes, Types};
use crate::assembler::{Declared, Mnemonics};
use crate::builder::Signature;
use crate::error::{Error, Result};
use crate::isa::Subtarget;
use crate::module::{Binding, Chunk, Module, SymbolId, SymbolKind};

/// A function, declared or defined.
pub struct Function<'a> {
    pub symbol: SymbolId,
    /// Where its calling convention or result type starts.
    pub(super) header: usize,
    /// The text of its body, braces included.
    pub body: Option<std::ops::Range<usize>>,
    pub(super) attributes: FunctionAttributes<'a>,
    /// The attribute groups that it names, and where.
    groups: Vec<(u32, usize)>,
    /// Absent if its types are not supported, which matters only if it is used.
    pub(super) signature: Option<Signature>,
    pub(super) intrinsic: Option<Intrinsic>,
    /// Where its personality is named, and its debug information.
    pub(super) personality: Option<usize>,
    pub(super) subprogram: Option<usize>,
}

impl Function<'_> {
    pub fn cpu(&self) -> Option<&[u8]> {
        self.attributes.cpu.as_deref()
    }

    pub fn features(&self) -> Option<&[u8]> {
        self.attributes.features.as_deref()
    }

    pub fn may_be_optimized(&self) -> bool {
        !self.attributes.flags.has(FunctionFlags::NO_OPTIMIZATION)
    }

    pub fn offset(&self) -> usize {
        self.header
    }
}

/// A variable or an alias whose type and value have yet to be read.
struct Pending {
    symbol: SymbolId,
    offset: usize,
    is_aligned: bool,
    /// Something outside the program may give it another value.
    may_change: bool,
}

/// A module's text, and all that is known of it.
pub struct ModuleText<'a> {
    pub(super) text: &'a [u8],
    pub module: Module,
    pub triple: Option<String>,
    /// The data layout string and the `target-abi` flag, each with its offset.
    pub data_layout: Option<(String, usize)>,
    pub abi: Option<(String, usize)>,
    pub functions: Vec<Function<'a>>,
    pub(super) types: NamedTypes<'a>,
    numbered_symbols: HashMap<u32, SymbolId>,
    /// Whether the text declares a symbol, and, for a function, its index in `functions`.
    declarations: SecondaryMap<SymbolId, Option<Option<u32>>>,
    pub(super) attribute_groups: HashMap<u32, FunctionAttributes<'a>>,
    /// Where the weights of each `branch_weights` node start.
    pub(super) branch_weights: HashMap<u32, usize>,
    /// For each function, the blocks whose addresses are taken.
    pub(super) labels: HashMap<SymbolId, HashMap<Name<'a>, (SymbolId, usize)>>,
    variables: Vec<Pending>,
    /// Another library's definition of a symbol may differ from this module's, and take its place.
    allows_interposition: bool,
    aliases: Vec<Pending>,
    /// `llvm.global_ctors` and `llvm.global_dtors`: where each starts, and whether it is for exit.
    initializer_lists: Vec<(usize, bool)>,
    /// Where `llvm.used` starts.
    retained_list: Option<usize>,
    /// Comdats of which the linker keeps every copy, and which so need no group.
    ungrouped: Vec<Name<'a>>,
    /// What module flags ask of every function.
    pub(super) common_flags: FunctionFlags,
    debug: debug::DebugNodes,
    /// The text of `module asm`, and where it starts.
    assembly: Option<(String, usize)>,
    /// By the offset of the word `asm`.
    pub(super) inline_assembly: HashMap<usize, Declared>,
    /// Present if there is any assembly text.
    pub(super) mnemonics: Option<Mnemonics>,
}

impl<'a> ModuleText<'a> {
    /// Finds every definition, and reads the types and the functions' headers.
    pub fn scan(text: &'a [u8]) -> Result<Self> {
        let mut module = Self {
            text,
            module: Module::default(),
            triple: None,
            data_layout: None,
            abi: None,
            functions: Vec::new(),
            types: NamedTypes::new(),
            numbered_symbols: HashMap::new(),
            declarations: SecondaryMap::new(),
            attribute_groups: HashMap::new(),
            branch_weights: HashMap::new(),
            labels: HashMap::new(),
            variables: Vec::new(),
            allows_interposition: false,
            aliases: Vec::new(),
            initializer_lists: Vec::new(),
            retained_list: None,
            ungrouped: Vec::new(),
            common_flags: FunctionFlags::default(),
            debug: Default::default(),
            assembly: None,
            inline_assembly: HashMap::new(),
            mnemonics: None,
        };
        module.scan_definitions()?;
        module.types.resolve(text)?;
        module.read_headers()?;
        module.find_labels();
        module.read_source_files();
        let ungrouped: HashSet<SymbolId> =
            std::mem::take(&mut module.ungrouped).iter().map(|name| module.group_symbol(name)).collect();
        for symbol in module.module.symbols.values_mut() {
            symbol.comdat = symbol.comdat.filter(|group| !ungrouped.contains(group));
            symbol.is_mergeable &= symbol.section.is_none() && symbol.comdat.is_none();
        }
        Ok(module)
    }

    fn read_headers(&mut self) -> Result<()> {
        let mut types = Types::new(&self.types);
        for function in &mut self.functions {
            for &(number, offset) in &function.groups {
                let group = self
                    .attribute_groups
                    .get(&number)
                    .ok_or_else(|| Error::new(format!("the attribute group `#{number}` is not defined")).at(offset))?;
                function.attributes.merge(group);
            }
            function.intrinsic = Intrinsic::named(&self.module.symbols[function.symbol].name);
            let mut signature = Signature::default();
            match parse_header(&mut Lexer::new(self.text, function.header), &mut types, &mut signature, |_, _| {}) {
                Ok(_) => function.signature = Some(signature),
                Err(error) if error.is_unsupported() => {}
                Err(error) => return Err(error),
            }
            types.forget_since(0);
        }
        Ok(())
    }

    /// Gives a symbol to each block that a `blockaddress` names, since any function or variable may use it.
    fn find_labels(&mut self) {
        for start in memchr::memmem::find_iter(self.text, "blockaddress") {
            let mut lexer = Lexer::new(self.text, start + "blockaddress".len());
            if let Ok((function, block)) = self.block_address(&mut lexer) {
                self.labels
                    .entry(function)
                    .or_default()
                    .entry(block)
                    .or_insert_with(|| (self.module.anonymous_symbol(SymbolKind::Label), start));
            }
        }
    }

    /// Whether `offset` is outside any string or comment of its line.
    pub(super) fn is_code(&self, offset: usize) -> bool {
        let line = &self.text[memchr::memrchr(b'\n', &self.text[..offset]).unwrap_or(0)..offset];
        let pieces: Vec<&[u8]> = line.split(|&byte| byte == b'"').collect();
        pieces.len() % 2 == 1 && !pieces.iter().step_by(2).any(|code| code.contains(&b';'))
    }

    /// Where a word stands in the body of `function`, other than in a name, a string or a comment.
    pub(super) fn keywords_in<'s>(
        &'s self,
        function: &Function<'_>,
        word: &'s str,
    ) -> impl Iterator<Item = usize> + use<'s, 'a> {
        let body = function.body.clone().unwrap_or_default();
        let found = memchr::memmem::find_iter(&self.text[body.clone()], word).map(move |offset| body.start + offset);
        found.filter(move |&offset| {
            let follows_token =
                self.text[offset - 1].is_ascii_whitespace() || b"=)}>]{:".contains(&self.text[offset - 1]);
            follows_token && Lexer::new(self.text, offset).at_word(word) && self.is_code(offset)
        })
    }

    /// What follows `blockaddress`.
    pub(super) fn block_address(&self, lexer: &mut Lexer<'a>) -> Result<(SymbolId, Name<'a>)> {
        lexer.expect(b'(')?;
        let (start, function) = (*lexer, self.symbol(lexer)?);
        if self.function(function).is_none_or(|function| function.body.is_none()) {
            return Err(start.expected("a function that this module defines"));
        }
        lexer.expect(b',')?;
        let block = lexer.name(b'%')?;
        lexer.expect(b')').map(|()| (function, block))
    }

    /// The symbol whose `@name` comes next.
    #[inline]
    pub(super) fn symbol(&self, lexer: &mut Lexer<'a>) -> Result<SymbolId> {
        let (start, name) = (*lexer, lexer.name(b'@')?);
        let found = match &name {
            Name::Number(number) => self.numbered_symbols.get(number).copied(),
            Name::Text(text) => self.module.find(linker_name(text)),
        };
        found
            .filter(|&symbol| self.declarations[symbol].is_some())
            .ok_or_else(|| start.error(format!("`@{name}` is not declared")))
    }

    #[inline]
    pub(super) fn function(&self, symbol: SymbolId) -> Option<&Function<'a>> {
        self.declarations[symbol].flatten().map(|index| &self.functions[index as usize])
    }

    /// Reads the variables' initial values, the aliases, and the lists of initializers into `module`.
    pub fn read_variables(&mut self, subtarget: &Subtarget) -> Result<()> {
        crate::abi::declare_runtime(&mut self.module, subtarget.description);
        super::intrinsic::declare_math(&mut self.module);
        let mut reader = BodyReader::new(self);
        let (mut variables, mut aliases, mut initializers) = (Vec::new(), Vec::new(), Vec::new());
        for pending in &self.variables {
            variables.push(reader.read_variable(pending.offset, subtarget)?);
        }
        for pending in &self.aliases {
            aliases.push(reader.read_aliasee(pending.offset, subtarget)?);
        }
        for &(offset, at_exit) in &self.initializer_lists {
            initializers.extend(
                global::initializers(&reader.read_variable(offset, subtarget)?.0, at_exit)
                    .ok_or_else(|| Error::new("expected an array of `{ i32, ptr, ptr }`").at(offset))?,
            );
        }
        let retained = self.retained_list.map(|offset| reader.read_variable(offset, subtarget)).transpose()?;
        for chunk in retained.iter().flat_map(|(list, _)| list.chunks()) {
            if let Chunk::Address(address) = chunk {
                let symbol = &mut self.module.symbols[address.symbol];
                (symbol.is_retained, symbol.is_mergeable) = (true, false);
            }
        }
        for (pending, (data, align)) in self.variables.iter().zip(variables) {
            let symbol = &mut self.module.symbols[pending.symbol];
            let may_be_replaced = symbol.binding == Binding::Weak || self.allows_interposition && !symbol.is_local;
            symbol.final_variable = (symbol.kind == SymbolKind::Constant && !pending.may_change && !may_be_replaced)
                .then_some(self.module.variables.len() as u32);
            if !pending.is_aligned {
                // The System V ABI promises this of large arrays.
                symbol.align = if data.size() >= 16 { align.max(16) } else { align };
            }
            self.module.variables.push((pending.symbol, data));
        }
        for (pending, (target, offset)) in self.aliases.iter().zip(aliases) {
            self.module.symbols[pending.symbol].kind = SymbolKind::Alias { target, offset };
        }
        self.module.initializers = initializers;
        self.aliases.iter().try_for_each(|pending| {
            global::settle_alias(&mut self.module, pending.symbol).map_err(|error| error.at(pending.offset))
        })
    }
}

/// A leading `\01` asks for a name without any prefix, which ELF never adds.
fn linker_name(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"\x01").unwrap_or(name)
}
