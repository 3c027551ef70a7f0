//! A module's variables and constants.

use super::module::Kind;
use super::{Linkage, Module, Symbol};
use crate::error::{Result, bail};
use crate::module::{self, DataRelocation};

/// No object format or loader aligns further.
const MAX_ALIGN: u64 = 1 << 29;

/// What kind of memory data is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Read-only. Loads from it are folded in functions that are defined after it.
    Constant,
    /// Writable.
    Mutable,
    /// Writable, with a copy for each thread.
    ThreadLocal,
}

/// The initial contents of data: `Data::aligned(8).bytes(&7u64.to_le_bytes()).address(other, 0).zeros(16)`.
#[derive(Clone, Debug)]
pub struct Data {
    align: u64,
    contents: module::Data,
    symbols: Vec<Symbol>,
}

impl Data {
    /// Nothing yet, at a multiple of `align`, which is a power of two.
    pub fn aligned(align: u64) -> Self {
        Self { align, contents: module::Data::default(), symbols: Vec::new() }
    }

    /// Appends bytes.
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.contents.push_bytes(bytes);
        self
    }

    /// Appends zeros, which cost no memory while compiling.
    pub fn zeros(mut self, count: u64) -> Self {
        self.contents.pad_to(self.contents.size().saturating_add(count).min(module::Data::MAX_ZERO_BYTES + 1));
        self
    }

    /// Appends the eight bytes of the address `offset` bytes into `symbol`.
    pub fn address(mut self, symbol: Symbol, offset: i64) -> Self {
        self.contents.push_address(DataRelocation { symbol: symbol.id, minus: None, addend: offset, bytes: 8 });
        self.symbols.push(symbol);
        self
    }
}

impl Module<'_> {
    /// Declares data, so that its address can be taken. Declaring it again in the same way, or as an import, gives the
    /// same symbol.
    pub fn declare_data(&mut self, name: &str, linkage: Linkage, storage: Storage) -> Result<Symbol> {
        self.declare(name, linkage, Kind::Data(storage))
    }

    /// Gives declared data its contents.
    pub fn define_data(&mut self, symbol: Symbol, data: Data) -> Result<()> {
        let context = &mut *self.context;
        context.check_undefined("define_data", symbol)?;
        let (name, declaration) = (context.name_of(symbol.id), context.declaration("define_data", symbol)?);
        let Kind::Data(storage) = declaration.kind else { bail!("`define_data`: `{name}` is a function") };
        let limit = if data.contents.is_zero() && storage != Storage::Constant {
            module::Data::MAX_ZERO_BYTES
        } else {
            module::Data::MAX_WRITTEN_BYTES
        };
        if data.contents.size() > limit {
            bail!("`define_data`: `{name}` has more than {limit} bytes");
        }
        if !data.align.is_power_of_two() || data.align > MAX_ALIGN {
            bail!("`define_data`: the alignment of `{name}` is {}, not a power of two up to {MAX_ALIGN}", data.align);
        }
        for &other in &data.symbols {
            if context.declaration("define_data", other)?.kind == Kind::Data(Storage::ThreadLocal) {
                bail!(
                    "`define_data`: `{name}` cannot hold the address of the thread-local `{}`",
                    context.name_of(other.id)
                );
            }
        }
        let is_final = storage == Storage::Constant && declaration.linkage != Linkage::Weak;
        let own = &mut context.module.symbols[symbol.id];
        (own.align, own.final_variable) = (data.align, is_final.then_some(context.module.variables.len() as u32));
        context.module.variables.push((symbol.id, data.contents));
        context.mark_defined(symbol.id);
        Ok(())
    }

    /// Declares and defines data that has no name.
    pub fn data(&mut self, storage: Storage, data: Data) -> Result<Symbol> {
        let symbol = self.declare_data("", Linkage::Local, storage)?;
        self.define_data(symbol, data).inspect_err(|_| self.context.abandon(symbol.id)).map(|()| symbol)
    }

    /// A constant with the bytes of `text`, and then a zero.
    pub fn string(&mut self, text: &str) -> Result<Symbol> {
        self.data(Storage::Constant, Data::aligned(1).bytes(text.as_bytes()).zeros(1))
    }
}
