//! What functions, variables and aliases have in common as symbols, and the first pass over the last two.

use super::scan::skip_type;
use super::{ModuleText, Pending, linker_name};
use crate::error::{Error, Result, bail};
use crate::module::{Binding, Chunk, Data, Initializer, Module, Symbol, SymbolId, SymbolKind, ThreadModel, Visibility};
use crate::reader::lexer::{Lexer, Name};

pub(super) struct Linkage {
    binding: Binding,
    visibility: Visibility,
    is_local: bool,
    /// `external` or `extern_weak` is written out, so a variable has no initializer.
    is_external: bool,
    /// `available_externally`: the definition is a copy of one elsewhere.
    pub is_only_for_inlining: bool,
    is_externally_initialized: bool,
    is_unnamed: bool,
    thread_model: Option<ThreadModel>,
}

impl Linkage {
    pub fn parse(lexer: &mut Lexer<'_>) -> Result<Linkage> {
        let mut linkage = Linkage {
            binding: Binding::Global,
            visibility: Visibility::Default,
            is_local: false,
            is_external: false,
            is_only_for_inlining: false,
            is_externally_initialized: false,
            is_unnamed: false,
            thread_model: None,
        };
        loop {
            match lexer.peek_word() {
                b"private" => linkage.binding = Binding::Private,
                b"internal" => linkage.binding = Binding::Internal,
                b"linkonce" | b"linkonce_odr" | b"weak" | b"weak_odr" => linkage.binding = Binding::Weak,
                b"common" => linkage.binding = Binding::Common,
                b"extern_weak" => (linkage.binding, linkage.is_external) = (Binding::Weak, true),
                b"external" => linkage.is_external = true,
                b"available_externally" => linkage.is_only_for_inlining = true,
                b"dso_local" => linkage.is_local = true,
                b"hidden" => linkage.visibility = Visibility::Hidden,
                b"protected" => linkage.visibility = Visibility::Protected,
                b"appending"
                | b"dso_preemptable"
                | b"default"
                | b"dllimport"
                | b"dllexport"
                | b"local_unnamed_addr" => {}
                b"externally_initialized" => linkage.is_externally_initialized = true,
                b"unnamed_addr" => linkage.is_unnamed = true,
                b"thread_local" => {
                    linkage.thread_model = Some(thread_model(lexer)?);
                    continue;
                }
                b"addrspace" => return Err(Error::unsupported("`addrspace`").at(lexer.offset)),
                _ => return Ok(linkage),
            }
            lexer.word();
        }
    }

    pub fn apply(&self, symbol: &mut Symbol, is_defined: bool) -> Result<()> {
        let is_internal = matches!(self.binding, Binding::Internal | Binding::Private);
        if !is_defined && (is_internal || self.binding == Binding::Common)
            || self.binding == Binding::Common && symbol.kind != SymbolKind::Variable
        {
            bail!("this linkage is for a definition{}", if is_internal { "" } else { " of a variable" });
        }
        // A weak symbol that is missing has the address zero, which may be out of reach of the code.
        let may_be_missing = !is_defined && self.binding == Binding::Weak;
        symbol.is_local = (self.is_local || is_internal || self.visibility != Visibility::Default) && !may_be_missing;
        (symbol.binding, symbol.visibility, symbol.is_defined) = (self.binding, self.visibility, is_defined);
        (symbol.thread_model, symbol.is_mergeable) =
            (self.thread_model, self.is_unnamed && self.binding == Binding::Private);
        Ok(())
    }
}

/// Reads `thread_local`, with any model after it. The general dynamic model serves for the local one too.
fn thread_model(lexer: &mut Lexer<'_>) -> Result<ThreadModel> {
    lexer.word();
    if !lexer.eat(b'(') {
        return Ok(ThreadModel::Dynamic);
    }
    let start = *lexer;
    let model = match lexer.word() {
        b"localdynamic" => ThreadModel::Dynamic,
        b"initialexec" => ThreadModel::InitialExec,
        b"localexec" => ThreadModel::LocalExec,
        _ => return Err(start.expected("a model of thread-local storage")),
    };
    lexer.expect(b')').map(|()| model)
}

/// Passes a constant without reading it: any operator and flags, and then one token.
fn skip_constant(lexer: &mut Lexer<'_>) -> Result<()> {
    loop {
        match lexer.peek_word() {
            [] if lexer.peek() != b'+' => return lexer.skip_token(),
            []
            | [b'0'..=b'9' | b'-', ..]
            | [b's' | b'u', b'0', b'x', ..]
            | b"zeroinitializer"
            | b"null"
            | b"undef"
            | b"poison"
            | b"true"
            | b"false"
            | b"none" => {
                lexer.float_text();
                return Ok(());
            }
            word => {
                lexer.advance(word.len());
                if word == b"inrange" {
                    lexer.skip_token()?;
                }
            }
        }
    }
}

impl<'a> ModuleText<'a> {
    /// The symbol for a name that is being declared, which must be its only declaration.
    pub(super) fn declare(&mut self, start: &Lexer<'a>, name: &Name<'a>, function: Option<u32>) -> Result<SymbolId> {
        let symbol = match name {
            Name::Text(text) if linker_name(text).is_empty() || text.contains(&0) => {
                return Err(start.expected("a name without zero bytes"));
            }
            Name::Text(text) => self.module.symbol(linker_name(text)),
            Name::Number(number) => *self
                .numbered_symbols
                .entry(*number)
                .or_insert_with(|| self.module.symbol(format!("__unnamed.{number}").as_bytes())),
        };
        match self.declarations[symbol].replace(function) {
            Some(_) => Err(start.error(format!("`@{name}` is declared twice"))),
            None => Ok(symbol),
        }
    }

    pub(super) fn group_symbol(&mut self, name: &Name<'a>) -> SymbolId {
        match name {
            Name::Text(text) => self.module.symbol(linker_name(text)),
            number => self.module.symbol(number.to_string().as_bytes()),
        }
    }

    /// Reads a section, an alignment or a comdat, if one comes next.
    pub(super) fn scan_placement(&mut self, lexer: &mut Lexer<'a>, symbol: SymbolId) -> Result<bool> {
        if lexer.eat_word("align") {
            self.module.symbols[symbol].align = lexer.alignment()?;
        } else if lexer.eat_word("section") {
            let (start, name) = (*lexer, lexer.string()?);
            if name.contains(&0) {
                return Err(start.expected("a name without zero bytes"));
            }
            self.module.symbols[symbol].section = (!name.is_empty()).then(|| name.into());
        } else if lexer.eat_word("comdat") {
            let mut group = symbol;
            if lexer.eat(b'(') {
                group = self.group_symbol(&lexer.name(b'$')?);
                lexer.expect(b')')?;
            }
            self.module.symbols[symbol].comdat = Some(group);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn scan_global(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let (start, name) = (*lexer, lexer.name(b'@')?);
        let symbol = self.declare(&start, &name, None)?;
        lexer.expect(b'=')?;
        let (linkage, keyword) = (Linkage::parse(lexer)?, *lexer);
        let kind = match lexer.word() {
            b"global" => SymbolKind::Variable,
            b"constant" => SymbolKind::Constant,
            b"alias" | b"ifunc" => SymbolKind::Alias { target: symbol, offset: 0 },
            _ => return Err(keyword.expected("`global`, `constant`, `alias` or `ifunc`")),
        };
        let mut pending =
            Pending { symbol, offset: lexer.offset, is_aligned: false, may_change: linkage.is_externally_initialized };
        skip_type(lexer)?;
        let is_alias = matches!(kind, SymbolKind::Alias { .. });
        if is_alias {
            lexer.expect(b',')?;
            pending.offset = lexer.offset;
            lexer.eat_word("ptr");
            skip_constant(lexer)?;
        } else if !linkage.is_external {
            skip_constant(lexer)?;
        }
        while lexer.eat(b',') {
            pending.is_aligned |= lexer.at_word("align");
            match (lexer.peek(), lexer.peek_word()) {
                (b'!', _) => lexer.skip_token().and_then(|()| lexer.skip_metadata())?,
                (_, b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit") => {
                    _ = lexer.word()
                }
                (_, word @ (b"partition" | b"code_model" | b"sanitize_memtag")) => {
                    return Err(Error::unsupported(format_args!("`{}`", word.escape_ascii())).at(lexer.offset));
                }
                _ if self.scan_placement(lexer, symbol)? => {}
                _ => return Err(lexer.expected("a property of a variable")),
            }
        }
        while lexer.peek() == b'#' {
            lexer.skip_token()?;
        }
        let data = &mut self.module.symbols[symbol];
        (data.kind, data.is_indirect) = (kind, keyword.at_word("ifunc"));
        match &*data.name {
            b"llvm.global_ctors" | b"llvm.global_dtors" => {
                self.initializer_lists.push((pending.offset, data.name.ends_with(b"dtors")))
            }
            b"llvm.used" => self.retained_list = Some(pending.offset),
            _ if data.name.starts_with(b"llvm.") || data.section.as_deref() == Some(b"llvm.metadata") => {}
            _ => {
                linkage
                    .apply(data, !linkage.is_external && !linkage.is_only_for_inlining)
                    .map_err(|error| error.at(start.offset))?;
                if data.is_defined {
                    if is_alias { &mut self.aliases } else { &mut self.variables }.push(pending);
                }
            }
        }
        Ok(())
    }
}

/// The entries of `llvm.global_ctors` or `llvm.global_dtors`: a priority, a function and a pointer each.
pub(super) fn initializers(data: &Data, at_exit: bool) -> Option<Vec<Initializer>> {
    const ENTRY_BYTES: u64 = 24;
    let (mut list, mut offset, mut priority) = (Vec::new(), 0, None);
    for chunk in data.chunks() {
        match chunk {
            Chunk::Bytes(bytes) => {
                priority = bytes.last_chunk::<8>().map(|field| u64::from_le_bytes(*field) as u32);
                offset += bytes.len() as u64;
            }
            Chunk::Zeros(count) => offset += count,
            Chunk::Address(address) => {
                match offset % ENTRY_BYTES {
                    8 => list.push(Initializer { function: address.symbol, priority: priority?, at_exit, owner: None }),
                    _ => list.last_mut()?.owner = Some(address.symbol),
                }
                offset += u64::from(address.bytes);
            }
        }
    }
    offset.is_multiple_of(ENTRY_BYTES).then_some(list)
}

/// Makes an alias of an alias name the definition itself.
pub(super) fn settle_alias(module: &mut Module, alias: SymbolId) -> Result<()> {
    let (mut target, mut total, mut is_indirect) = (alias, 0i64, false);
    for _ in 0..crate::reader::types::MAX_NESTING {
        let SymbolKind::Alias { target: next, offset } = module.symbols[target].kind else {
            if !module.symbols[target].is_defined || module.symbols[target].binding == Binding::Common {
                break;
            }
            module.symbols[alias].kind = SymbolKind::Alias { target, offset: total };
            module.symbols[alias].is_indirect = is_indirect;
            module.symbols[target].is_mergeable = false;
            return Ok(());
        };
        is_indirect |= module.symbols[target].is_indirect;
        (target, total) = (next, total.wrapping_add(offset));
    }
    bail!("this alias does not lead to a definition")
}
