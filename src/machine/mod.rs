//! Machine instructions and functions: the second and last representation.

mod function;
mod inst;

pub use function::{MachineBlock, MachineEdge, MachineFunction, Phi, PoolEntry, VirtualReg};
pub use inst::{Address, Anchor, Branch, Inst, Marker, Unwind};
