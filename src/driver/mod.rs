//! Takes functions through the phases: the options, the pipeline, and whole modules of LLVM IR.

#[cfg(feature = "llvm")]
mod explain;
mod options;
mod pipeline;
mod statistics;
#[cfg(feature = "llvm")]
mod unit;

#[cfg(feature = "llvm")]
pub use explain::{Explanation, explain};
pub use options::{Dumps, FileType, Options};
pub use pipeline::{Job, Pipeline};
pub use statistics::{Phase, Statistics};
#[cfg(feature = "llvm")]
pub use unit::{Output, Unit, compile};
