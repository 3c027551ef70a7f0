//! What functions, variables and aliases have in common as symbols, and the first pass over the last two.

use super::scan::skip_type;
use super::{ModuleText, Pending, linker_name};
use crate::error::{Error, Result, bail};
use crate::module::{Binding, Chunk, Data, Initializer, Module, Symbol, SymbolId, SymbolKind, Visibility};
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
                | b"unnamed_addr"
                | b"local_unnamed_addr" => {}
                b"externally_initialized" => linkage.is_externally_initialized = true,
                word @ (b"thread_local" | b"addrspace" | b"ifunc") => {
                    return Err(Error::unsupported(format_args!("`{}`", word.escape_ascii())).at(lexer.offset));
                }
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
        Ok(())
    }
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
                group = match lexer.name(b'$')? {
                    Name::Text(text) => self.module.symbol(linker_name(&text)),
                    number => self.module.symbol(number.to_string().as_bytes()),
                };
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
            b"alias" => SymbolKind::Alias { target: symbol, offset: 0 },
            _ => return Err(keyword.expected("`global`, `constant` or `alias`")),
        };
        let mut pending =
            Pending { symbol, offset: lexer.offset, is_aligned: false, may_change: linkage.is_externally_initialized };
        skip_type(lexer)?;
        if keyword.at_word("alias") {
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
        data.kind = kind;
        match &*data.name {
            b"llvm.global_ctors" | b"llvm.global_dtors" => {
                self.initializer_lists.push((pending.offset, data.name.ends_with(b"dtors")))
            }
            // Nothing is ever dropped, so there is no need to be told what to keep.
            _ if data.name.starts_with(b"llvm.") || data.section.as_deref() == Some(b"llvm.metadata") => {}
            _ => {
                linkage
                    .apply(data, !linkage.is_external && !linkage.is_only_for_inlining)
                    .map_err(|error| error.at(start.offset))?;
                if data.is_defined {
                    if keyword.at_word("alias") { &mut self.aliases } else { &mut self.variables }.push(pending);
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
                if offset % ENTRY_BYTES == 8 {
                    list.push(Initializer { function: address.symbol, priority: priority?, at_exit });
                }
                offset += u64::from(address.bytes);
            }
        }
    }
    offset.is_multiple_of(ENTRY_BYTES).then_some(list)
}

/// Makes an alias of an alias name the definition itself.
pub(super) fn settle_alias(module: &mut Module, alias: SymbolId) -> Result<()> {
    let (mut target, mut total) = (alias, 0i64);
    for _ in 0..crate::reader::types::MAX_NESTING {
        let SymbolKind::Alias { target: next, offset } = module.symbols[target].kind else {
            if !module.symbols[target].is_defined || module.symbols[target].binding == Binding::Common {
                break;
            }
            module.symbols[alias].kind = SymbolKind::Alias { target, offset: total };
            return Ok(());
        };
        (target, total) = (next, total.wrapping_add(offset));
    }
    bail!("this alias does not lead to a definition")
}
