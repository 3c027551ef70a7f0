//! seldag is a SelectionDAG-style compiler back end: LLVM IR in, machine code out.
//!
//! ```
//! let text = b"define i32 @twice(i32 %x) {\n  %y = mul i32 %x, 2\n  ret i32 %y\n}";
//! let options = seldag::Options { triple: Some("x86_64-linux-gnu".into()), ..Default::default() };
//! let output = seldag::compile("twice.ll", text, &options)?;
//! assert!(String::from_utf8_lossy(&output.bytes).contains("leal (%rdi,%rdi,1), %eax"));
//! # Ok::<(), seldag::Error>(())
//! ```
//!
//! [`compile`] runs the whole pipeline. The [`dag`] can also be built, [`combine`]d and [`legalize`]d
//! on its own. Modules are listed in the order of the pipeline, and each depends only on earlier ones.

mod error;

pub mod module;

pub mod dag;

pub mod isa;

pub mod abi;

pub mod builder;

mod machine;

mod assembler;

mod bitcode;

mod reader;

#[doc(hidden)]
pub mod rewrite;

pub mod combine;

pub mod legalize;

mod select;

mod regalloc;

mod layout;

mod emit;

mod target;

mod dump;

mod driver;

pub use driver::{Dumps, FileType, Options, Output, Phase, Statistics, compile};
pub use dump::Dump;
pub use error::{Error, Result};
pub use isa::RelocationModel;
pub use target::Target;
