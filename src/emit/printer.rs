//! Instructions and names as assembly text, from the syntax in the target's table.

use std::fmt::Display;
use std::io::Write;

use super::Context;
use crate::isa::{Piece, Reg};
use crate::machine::{Address, Anchor, Inst};
use crate::module::{Binding, Symbol, SymbolId};

/// Whether the GNU assembler can take `name`. No quoting gets these bytes through an operand, and it
/// keeps names that start with `.L` to itself.
pub(super) fn is_writable(name: &[u8]) -> bool {
    !name.iter().any(|byte| b"\n\",;@".contains(byte)) && !name.starts_with(b".L")
}

/// Whether a symbol goes by a local label alone. An internal one does if its name cannot be written.
pub(super) fn is_nameless(symbol: &Symbol) -> bool {
    symbol.binding == Binding::Private || symbol.binding == Binding::Internal && !is_writable(&symbol.name)
}

pub struct Printer<'a> {
    pub(super) context: Context<'a>,
    /// The function whose blocks, constants and tables are meant.
    pub(super) function: SymbolId,
    pub text: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub fn new(context: Context<'a>, function: SymbolId) -> Self {
        Self { context, function, text: Vec::new() }
    }

    #[inline]
    pub fn str(&mut self, text: &str) -> &mut Self {
        self.text.extend_from_slice(text.as_bytes());
        self
    }

    pub fn show(&mut self, value: impl Display) -> &mut Self {
        _ = write!(self.text, "{value}");
        self
    }

    /// In quotes, with any byte that is not plain ASCII escaped.
    pub(super) fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.str("\"");
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => self.text.push(byte),
                _ => self.text.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
            }
        }
        self.str("\"")
    }

    /// A name as the assembler reads it, in quotes unless it is an ordinary identifier.
    pub(super) fn name(&mut self, name: &[u8]) -> &mut Self {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.');
        if name.iter().all(is_plain) && !matches!(name, [b'0'..=b'9', ..] | b".") {
            self.text.extend_from_slice(name);
            return self;
        }
        self.str("\"");
        for &byte in name {
            self.text.extend((byte == b'\\').then_some(b'\\').into_iter().chain([byte]));
        }
        self.str("\"")
    }

    pub(super) fn symbol(&mut self, id: SymbolId) -> &mut Self {
        let symbol = &self.context.module.symbols[id];
        if is_nameless(symbol) { self.own_definition(id) } else { self.name(&symbol.name) }
    }

    /// The local label at a symbol's definition.
    pub(super) fn own_definition(&mut self, id: SymbolId) -> &mut Self {
        self.str(".Lsymbol").show(id.as_u32())
    }

    pub(super) fn direct_reference(&mut self, id: SymbolId) -> &mut Self {
        if self.context.binds_to_own_definition(id) { self.own_definition(id) } else { self.symbol(id) }
    }

    pub(super) fn local_label(&mut self, kind: &str, number: u32) -> &mut Self {
        let function = self.function.as_u32();
        self.str(".L").str(kind).show(function).str("_").show(number)
    }

    pub fn anchor(&mut self, anchor: Anchor) -> &mut Self {
        match anchor {
            Anchor::None => self,
            Anchor::Previous => self.str("1b"),
            Anchor::Block(block) => self.local_label("block", block),
            Anchor::Symbol(id) => self.direct_reference(id),
            Anchor::Got(id) => self.symbol(id),
            Anchor::Slot(slot) => self.show(slot),
            Anchor::Pool(index) => self.local_label("constant", index),
            Anchor::Table(index) => self.local_label("table", index),
        }
    }

    /// A signed addend, or nothing for zero.
    pub fn addend(&mut self, addend: i64) -> &mut Self {
        if addend == 0 { self } else { self.show(format_args!("{addend:+}")) }
    }

    /// `spelling` picks among the register's names; past them it means the widest.
    pub fn register(&mut self, reg: Reg, spelling: u8) -> &mut Self {
        match self.context.description.registers.get(reg.number()) {
            Some(info) => self.str(info.names[usize::from(spelling).min(info.names.len() - 1)]),
            None => self.show(format_args!("%{reg:?}")),
        }
    }

    /// `[base+index*scale+displacement]`, for a target without a syntax of its own.
    pub(super) fn plain_address(&mut self, Address { anchor, base, index, scale, displacement }: Address) -> &mut Self {
        let mut is_first = anchor == Anchor::None;
        self.str("[").anchor(anchor);
        for (reg, scale) in [(base, 1), (index, scale)].into_iter().filter(|(reg, _)| *reg != Reg::NONE) {
            self.str(if std::mem::take(&mut is_first) { "" } else { "+" }).register(reg, u8::MAX);
            if scale > 1 {
                self.str("*").show(scale);
            }
        }
        if is_first { self.show(displacement) } else { self.addend(displacement.into()) }.str("]")
    }

    pub fn instruction(&mut self, inst: &Inst) -> &mut Self {
        for piece in self.context.description.syntax.of(inst.opcode) {
            match piece {
                Piece::Text(text) => _ = self.str(text),
                Piece::Register { slot, spelling } => _ = self.register(inst.regs[usize::from(slot)], spelling),
                Piece::Address => (self.context.format.print_address)(self, inst.address()),
                Piece::Symbol => _ = self.anchor(inst.anchor).addend(inst.displacement.into()),
                Piece::Label => _ = self.anchor(inst.anchor),
                Piece::Immediate { is_second, .. } => {
                    _ = self.show(if is_second { inst.displacement.into() } else { inst.imm })
                }
                Piece::Condition(names) => _ = self.str(names[usize::from(inst.cond)]),
            }
        }
        self
    }
}
