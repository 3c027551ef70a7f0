//! Declaring a module's symbols, defining its functions, and finishing it.

use super::function::Frame;
use super::{Context, FunctionBuilder, StagedFunction, Storage};
use crate::abi::Signature;
use crate::driver::FileType;
use crate::emit::{self, Compiled, FunctionCode};
use crate::error::{Result, bail};
use crate::module::{Binding, Initializer, SymbolId, SymbolKind, ThreadModel};
use crate::target::Target;

/// The functions and data of one object file, or of one load into the JIT. [`Context::module`] starts one.
pub struct Module<'a> {
    pub(super) context: &'a mut Context,
    /// How many functions are being built round this view.
    pub(super) depth: usize,
}

/// A function or a piece of data of a [`Module`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub(super) module: u32,
    pub(super) id: SymbolId,
}

/// Where a symbol is defined, and who sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Elsewhere.
    Import,
    /// Here, for this module alone. Its name may be empty.
    Local,
    /// Here, for all.
    Export,
    /// Here, unless the linker finds another definition.
    Weak,
}

#[derive(Clone, PartialEq)]
pub(super) enum Kind {
    Function(Signature),
    Data(Storage),
}

pub(super) struct Declaration {
    pub kind: Kind,
    pub linkage: Linkage,
    pub awaits_definition: bool,
}

type Loadable<'a> = (emit::Context<'a>, &'a [Compiled<FunctionCode>], &'a [NeededLibrary]);

pub struct NeededLibrary {
    pub file: String,
    pub advice: String,
}

impl Context {
    pub(super) fn name_of(&self, id: SymbolId) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.module.symbols[id].name)
    }

    pub(super) fn declaration(&self, operation: &str, symbol: Symbol) -> Result<&Declaration> {
        match self.declarations.get(&symbol.id).filter(|_| symbol.module == self.stamp) {
            Some(declaration) => Ok(declaration),
            None => bail!("`{operation}` got a symbol of another module"),
        }
    }

    pub(super) fn signature(&self, operation: &str, function: Symbol) -> Result<&Signature> {
        match &self.declaration(operation, function)?.kind {
            Kind::Function(signature) => Ok(signature),
            Kind::Data(_) => bail!("`{operation}` needs a function, but `{}` is data", self.name_of(function.id)),
        }
    }

    pub(super) fn check_undefined(&self, operation: &str, symbol: Symbol) -> Result<()> {
        match self.declaration(operation, symbol)? {
            Declaration { awaits_definition: true, .. } => Ok(()),
            Declaration { linkage: Linkage::Import, .. } => {
                bail!("`{operation}`: `{}` is imported", self.name_of(symbol.id))
            }
            _ => bail!("`{operation}`: `{}` is already defined", self.name_of(symbol.id)),
        }
    }

    /// Takes back a declaration that the user never got to see.
    pub(super) fn abandon(&mut self, id: SymbolId) {
        self.declarations.remove(&id);
        self.module.symbols[id].is_defined = false;
    }

    pub(super) fn mark_defined(&mut self, id: SymbolId) {
        self.declarations.entry(id).and_modify(|declaration| declaration.awaits_definition = false);
    }
}

impl<'a> Module<'a> {
    /// What it is compiled for.
    pub fn target(&self) -> &'static Target {
        self.context.target
    }

    /// Declares a function, so that it can be called. Declaring it again in the same way, or as an import, gives the
    /// same symbol.
    pub fn declare_function(&mut self, name: &str, linkage: Linkage, signature: &Signature) -> Result<Symbol> {
        super::calls::check_signature(name, signature)?;
        self.declare(name, linkage, Kind::Function(signature.clone()))
    }

    /// Declares a function that is defined elsewhere, such as in the C library.
    pub fn import(&mut self, name: &str, signature: &Signature) -> Result<Symbol> {
        self.declare_function(name, Linkage::Import, signature)
    }

    /// Declares, exports and [defines](Self::define) a function.
    pub fn function(
        &mut self,
        name: &str,
        signature: &Signature,
        body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
    ) -> Result<Symbol> {
        let function = self.declare_function(name, Linkage::Export, signature)?;
        self.define(function, body).map(|()| function)
    }

    /// Compiles the function that `body` builds. If that fails, the function can be defined again.
    pub fn define(
        &mut self,
        function: Symbol,
        body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
    ) -> Result<()> {
        self.build(function, body)?.finish()
    }

    /// Like [`define`](Self::define), but stops when the DAG is built, so that you can take it through the phases.
    pub fn build(
        &mut self,
        function: Symbol,
        body: impl FnOnce(&mut FunctionBuilder<'_>) -> Result<()>,
    ) -> Result<StagedFunction<'_>> {
        let (context, depth) = (&mut *self.context, self.depth);
        let signature = context.signature("define", function)?.clone();
        context.check_undefined("define", function)?;
        if context.frames[..depth].iter().any(|frame| frame.symbol == function.id) {
            bail!("`define`: `{}` is being defined", context.name_of(function.id));
        }
        let frame = |context: &mut Context| {
            let mut builder = Frame::start(context, depth, function.id, signature)?;
            body(&mut builder)?;
            builder.finish()
        };
        frame(context).map_err(|error| error.in_function(&context.module.symbols[function.id].name))?;
        StagedFunction::start(context, depth)
    }

    /// Has `function` run before `main`, or when the JIT loads the module. It takes and returns nothing.
    pub fn run_at_start(&mut self, function: Symbol) -> Result<()> {
        self.add_initializer("run_at_start", function, false)
    }

    /// Has `function` run when the program exits, or before the JIT's code is dropped.
    pub fn run_at_exit(&mut self, function: Symbol) -> Result<()> {
        self.add_initializer("run_at_exit", function, true)
    }

    fn add_initializer(&mut self, operation: &str, function: Symbol, at_exit: bool) -> Result<()> {
        let signature = self.context.signature(operation, function)?;
        if !signature.parameters.is_empty() || signature.result.value_type().is_some() {
            bail!("`{operation}` needs a function that takes and returns nothing");
        }
        self.context.module.initializers.push(Initializer {
            function: function.id,
            priority: 65535,
            at_exit,
            owner: None,
        });
        Ok(())
    }

    /// Names a shared library that the JIT loads if nothing else defines an import. If it cannot, its error ends
    /// with `advice`. Whoever links an object file must add the library there.
    pub fn needs_library(&mut self, file: &str, advice: &str) {
        if self.context.libraries.iter().all(|library| library.file != file) {
            self.context.libraries.push(NeededLibrary { file: file.into(), advice: advice.into() });
        }
    }

    /// The symbol that has been declared with this name.
    pub fn find(&self, name: &str) -> Option<Symbol> {
        let id = self.context.module.find(name.as_bytes()).filter(|id| self.context.declarations.contains_key(id))?;
        Some(Symbol { module: self.context.stamp, id })
    }

    pub(super) fn declare(&mut self, name: &str, linkage: Linkage, kind: Kind) -> Result<Symbol> {
        if name.contains('\0') || name.is_empty() && linkage != Linkage::Local {
            bail!("{name:?} cannot be the name of a symbol");
        }
        if let Some(known) = self.find(name) {
            let earlier = &self.context.declarations[&known.id];
            if earlier.kind != kind || earlier.linkage != linkage && linkage != Linkage::Import {
                bail!("`{name}` is already declared, with another type or linkage");
            }
            return Ok(known);
        }
        let (is_for_jit, module) = (self.context.is_for_jit(), &mut self.context.module);
        let id = if name.is_empty() {
            module.anonymous_symbol(SymbolKind::Function)
        } else {
            module.symbol(name.as_bytes())
        };
        let symbol = &mut module.symbols[id];
        symbol.binding = match linkage {
            Linkage::Local if name.is_empty() => Binding::Private,
            Linkage::Local => Binding::Internal,
            Linkage::Import | Linkage::Export => Binding::Global,
            Linkage::Weak => Binding::Weak,
        };
        symbol.is_defined = linkage != Linkage::Import;
        // An executable may take over a library's exported data by copying it.
        let is_bound = linkage == Linkage::Local || linkage == Linkage::Export && matches!(kind, Kind::Function(_));
        symbol.is_local = is_bound || is_for_jit && symbol.is_defined;
        if let Kind::Data(storage) = kind {
            symbol.kind = if storage == Storage::Constant { SymbolKind::Constant } else { SymbolKind::Variable };
            symbol.thread_model = (storage == Storage::ThreadLocal).then_some(ThreadModel::Dynamic);
        }
        self.context
            .declarations
            .insert(id, Declaration { kind, linkage, awaits_definition: linkage != Linkage::Import });
        Ok(Symbol { module: self.context.stamp, id })
    }

    fn check_complete(&self) -> Result<()> {
        if self.depth > 0 {
            bail!("a module cannot be finished while one of its functions is being built");
        }
        let missing = self.context.declarations.iter().filter(|(_, declaration)| declaration.awaits_definition);
        match missing.map(|(&id, _)| id).min() {
            Some(id) => bail!("`{}` is declared but not defined", self.context.name_of(id)),
            None => Ok(()),
        }
    }

    /// The object file or the assembly text, as the options' file type says. For code in memory, give the module to the JIT.
    pub fn finish(self) -> Result<Vec<u8>> {
        self.check_complete()?;
        let context = &*self.context;
        context.target.finishing()?;
        match context.options.file_type {
            FileType::Assembly => emit::write_assembly(context.output_context(), &context.text),
            FileType::Object => emit::write_object(context.output_context(), &context.code),
            FileType::Null => Ok(Vec::new()),
            FileType::Memory => bail!("a module that is compiled for the JIT goes to `Jit::load`"),
        }
    }

    pub(crate) fn into_code(self) -> Result<Loadable<'a>> {
        self.check_complete()?;
        if !self.context.is_for_jit() {
            bail!("the JIT needs a module from a context with `Options::jit()`");
        }
        Ok((self.context.output_context(), &self.context.code, &self.context.libraries))
    }
}
