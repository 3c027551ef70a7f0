//! OpenMP's constructs, as calls to LLVM's runtime. Each takes its body as a closure.
//!
//! The JIT loads the runtime by itself. An object is linked with `-lomp`, and `-lomptarget` if it offloads.
//!
//! The body of [`parallel`], [`task`] or [`target`] becomes a function of its own. It may use any value from outside, and read
//! any variable: those are copied when the construct starts, so they are *firstprivate*. Memory is *shared*, stack slots too.
//! What the body makes for itself is *private*. No body may be left by a jump or a return, and a construct in a place that
//! OpenMP forbids is an error.

// All of this is written on the public API, and keeps no state. What a module needs once is found again by its name, and
// the builder's regions say what a construct is nested in.

mod atomic;
mod device_image;
mod loops;
mod nesting;
mod offload;
mod parallel;
mod reduction;
mod runtime;
mod sharing;
mod synchronize;
mod task;

pub use atomic::{Updated, atomic_compare, atomic_read, atomic_update, atomic_update_with, atomic_write};
pub use loops::{Loop, Range, Schedule, parallel_for, sections, workshare};
pub use offload::{Map, Offload, target, target_data, target_enter, target_exit, target_update};
pub use parallel::{Parallel, ProcBind, parallel, thread_count, thread_number};
pub use reduction::{Operator, Reduction, reduce};
pub use synchronize::{Wait, barrier, critical, masked, ordered, single, single_copyprivate};
pub use task::{Depend, Task, task, taskgroup, taskwait};
