//! The library functions that stand in for operations, from `targets/common/libcalls.tdl`.

use crate::dag::{Opcode, ValueType};
use crate::isa::Description;
use crate::module::Module;

include!(concat!(env!("OUT_DIR"), "/libcalls.rs"));

/// Each operation with its `T` and `U`, and its function.
pub fn libcalls() -> &'static [(Opcode, ValueType, ValueType, &'static str)] {
    LIBCALLS
}

pub fn libcall_name(opcode: Opcode, ty: ValueType, from: ValueType) -> Option<&'static str> {
    LIBCALLS.iter().find(|row| (row.0, row.1, row.2) == (opcode, ty, from)).map(|row| row.3)
}

/// How the name of an outlined atomic operation ends: by whether it acquires, and twice whether it releases.
pub const OUTLINE_ORDERINGS: [&str; 4] = ["relax", "acq", "rel", "acq_rel"];

/// It takes what the GOT holds for a thread-local variable, and gives the address of this thread's copy.
pub const JIT_THREAD_ADDRESS: &str = "__seldag_thread_address";

const OTHERS: [&str; 13] = [
    JIT_THREAD_ADDRESS,
    "memcpy",
    "memmove",
    "memset",
    "_Unwind_Resume",
    "__stack_chk_fail",
    "__stack_chk_guard",
    "__tls_get_addr",
    "__clear_cache",
    "__atomic_load",
    "__atomic_store",
    "__atomic_exchange",
    "__atomic_compare_exchange",
];
const SIZED_ATOMICS: [&str; 10] = [
    "load",
    "store",
    "exchange",
    "compare_exchange",
    "fetch_add",
    "fetch_sub",
    "fetch_and",
    "fetch_nand",
    "fetch_or",
    "fetch_xor",
];

/// Gives a symbol to everything that building or legalizing may use without being asked to.
pub fn declare_runtime(module: &mut Module, description: &Description) {
    let mut declare = |parts: &[&str]| _ = module.symbol(parts.concat().as_bytes());
    LIBCALLS.iter().map(|row| row.3).chain(OTHERS).for_each(|name| declare(&[name]));
    for size in ["1", "2", "4", "8", "16"] {
        SIZED_ATOMICS.iter().for_each(|name| declare(&["__atomic_", name, "_", size]));
        for name in ["cas", "swp", "ldadd", "ldclr", "ldeor", "ldset"] {
            let orderings = OUTLINE_ORDERINGS.iter().filter(|_| !description.outline_prefix.is_empty());
            orderings.for_each(|ordering| declare(&[description.outline_prefix, name, size, "_", ordering]));
        }
    }
}
