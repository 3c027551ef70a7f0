//! The API for code generators: a [`Context`] makes a [`Module`], whose functions a [`FunctionBuilder`] fills.
//!
//! This layer checks what the user asks for, and `builder` makes the nodes. Every handle carries the stamp
//! of its module or function, so that one from elsewhere is an error. All state lives in the context; a module
//! and a builder are views of it. A function that is being built has a `Frame`, and those of the functions that
//! are built inside it lie above that.

mod arithmetic;
mod calls;
mod closure;
mod control;
mod data;
mod function;
mod memory;
mod module;
mod operand;
pub mod selected;
mod staged;

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashMap;

pub use closure::Closure;
pub use control::Block;
pub use data::{Data, Storage};
pub use function::{FunctionBuilder, SourceFile};
pub use memory::Access;
pub(crate) use module::NeededLibrary;
pub use module::{Linkage, Module, Symbol};
pub use operand::{Operand, Value, Variable};
pub use staged::StagedFunction;

use crate::combine::DAGCombiner;
use crate::driver::{FileType, Options, Pipeline, Statistics};
use crate::emit::{self, Compiled, FunctionCode, FunctionText};
use crate::error::Result;
use crate::isa::Subtarget;
use crate::module::SymbolId;
use crate::target::Target;
use function::Frame;
use module::Declaration;

/// A target, its options, and the memory in which modules are compiled.
///
/// Keep one for each thread, and make module after module from it: the arenas of the DAG, the selector and the
/// register allocator keep their size, and the tables are resolved once.
pub struct Context {
    target: &'static Target,
    subtarget: Subtarget,
    options: Options<'static>,
    pipeline: Pipeline,
    frames: Vec<Frame>,
    last_stamp: u32,
    /// How many symbols every module starts with, for the calls that the back end makes of its own accord.
    runtime_symbols: usize,

    // The rest is the current module.
    stamp: u32,
    module: crate::module::Module,
    declarations: HashMap<SymbolId, Declaration>,
    libraries: Vec<NeededLibrary>,
    code: Vec<Compiled<FunctionCode>>,
    text: Vec<Compiled<FunctionText>>,
}

impl Context {
    /// For the built-in target that `options` name. [`Options::jit`] and [`Options::object`] are the usual ones.
    pub fn new(options: Options<'static>) -> Result<Self> {
        Self::for_target(Target::for_triple(options.triple.as_deref())?, options)
    }

    /// For any target, such as one from [`include_target!`](crate::include_target). The options' triple is not read.
    pub fn for_target(target: &'static Target, options: Options<'static>) -> Result<Self> {
        options.abi.iter().try_for_each(|abi| target.check_abi(abi))?;
        let (mut module, frames, declarations, libraries, code, text) = Default::default();
        crate::abi::declare_runtime(&mut module, target.description);
        Ok(Self {
            target,
            subtarget: options.subtarget(target, None, "")?,
            pipeline: Pipeline::new(&options)?,
            options,
            frames,
            // So that two contexts' stamps differ.
            last_stamp: RandomState::new().hash_one(()) as u32,
            runtime_symbols: module.symbols.len(),
            stamp: 0,
            module,
            declarations,
            libraries,
            code,
            text,
        })
    }

    /// Starts an empty module. Whatever is left of the last one is dropped.
    pub fn module(&mut self) -> Module<'_> {
        let changed =
            self.declarations.drain().map(|(id, _)| id).filter(|id| (id.as_u32() as usize) < self.runtime_symbols);
        self.module.reset(self.runtime_symbols, changed);
        self.libraries.clear();
        self.code.clear();
        self.text.clear();
        self.stamp = self.new_stamp();
        Module { context: self, depth: 0 }
    }

    /// To add rules of your own, switch rules off, or count how often they fire.
    pub fn combiner(&mut self) -> &mut DAGCombiner {
        &mut self.pipeline.combiner
    }

    /// The time of each phase and the number of nodes, over all modules so far. [`combiner`](Self::combiner) counts the rules.
    pub fn statistics(&self) -> &Statistics {
        &self.pipeline.statistics
    }

    fn new_stamp(&mut self) -> u32 {
        self.last_stamp = self.last_stamp.wrapping_add(1);
        self.last_stamp
    }

    fn output_context(&self) -> emit::Context<'_> {
        self.options.output_context(self.target, &self.module, self.subtarget.features)
    }

    fn is_for_jit(&self) -> bool {
        self.options.file_type == FileType::Memory
    }
}
