//! seldag is a SelectionDAG-style compiler back end: builder calls or LLVM IR in, machine code out.
//!
#![cfg_attr(feature = "jit", doc = concat!("```\n", include_str!("../examples/jit.rs"), "```"))]
//!
//! | To | Start at |
//! | --- | --- |
//! | Build functions and data | [`Context`], [`Module`], [`FunctionBuilder`] |
//! | Run them | `Jit` |
//! | Write an object or assembly text | [`Module::finish`] |
//! | Read or rewrite the DAG | [`StagedFunction`], [`dag`], [`DAGCombiner::add`] |
//! | Allocate registers and emit by yourself | [`StagedFunction::select`] |
//! | Describe another processor | [`include_target!`] |
//! | Compile LLVM IR | `compile`, `explain` |
//! | Build parallel code | `openmp` |
//!
//! The cargo features are `jit`, `llvm` for the readers of IR, `program` for the command line, and `openmp`.
//! All but the last are on by default.

#![deny(missing_docs, unsafe_code)]
#![cfg_attr(
    not(all(feature = "llvm", feature = "jit")),
    allow(dead_code, unused_imports, reason = "only those clients use it")
)]

// In the order of the pipeline; each depends only on earlier ones. Those that are public but hidden serve
// the code that tablegen-lite generates in other packages, and this package's tests. They may change.

mod error;

#[doc(hidden)]
pub mod module;

pub mod dag;

#[doc(hidden)]
pub mod isa;

#[doc(hidden)]
pub mod abi;

mod builder;

#[doc(hidden)]
pub mod machine;

mod assembler;

#[cfg(feature = "llvm")]
mod bitcode;

#[cfg(feature = "llvm")]
mod reader;

#[doc(hidden)]
pub mod rewrite;

mod combine;

#[doc(hidden)]
pub mod legalize;

#[doc(hidden)]
pub mod select;

mod regalloc;

mod layout;

mod emit;

mod target;

mod dump;

mod driver;

mod frontend;

#[cfg(feature = "jit")]
mod jit;

#[cfg(feature = "openmp")]
pub mod openmp;

#[doc(inline)]
pub use abi::{CType, Signature};
pub use combine::{CustomCombine, DAGCombiner};
#[doc(no_inline)]
pub use dag::{FloatCond, IntCond, Opcode, Ordering, ValueType};
pub use driver::{Dumps, FileType, Options, Phase, Statistics};
#[cfg(feature = "llvm")]
pub use driver::{Explanation, Output, compile, explain};
pub use dump::{Dump, Stage};
pub use error::{Error, Result};
pub use frontend::{
    Access, Block, Closure, Context, Data, FunctionBuilder, Linkage, Module, Operand, SourceFile, StagedFunction,
    Storage, Symbol, Value, Variable, selected,
};
#[doc(inline)]
pub use isa::RelocationModel;
#[cfg(feature = "jit")]
pub use jit::{Code, Jit};
pub use target::Target;
#[doc(hidden)]
pub use target::helpers;
