//! The library functions that stand in for operations, from `targets/common/libcalls.tdl`.

use crate::dag::{Opcode, ValueType};

include!(concat!(env!("OUT_DIR"), "/libcalls.rs"));

pub fn libcall_name(opcode: Opcode, ty: ValueType, from: ValueType) -> Option<&'static str> {
    LIBCALLS.iter().find(|row| (row.0, row.1, row.2) == (opcode, ty, from)).map(|row| row.3)
}

/// Every function that building or legalizing may call without being asked to.
pub fn libcall_names() -> impl Iterator<Item = &'static str> {
    LIBCALLS.iter().map(|row| row.3).chain(["memcpy", "memmove", "memset"])
}
