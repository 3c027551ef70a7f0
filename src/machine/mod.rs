//! Machine instructions and functions: the second and last representation.

mod function;
mod inst;
mod listing;

pub use function::{MachineBlock, MachineEdge, MachineFunction, Phi, PoolEntry, VirtualReg};
pub use inst::{Address, Anchor, Branch, Inst, Marker, Site, Unwind};
pub use listing::{Listing, Statement};
