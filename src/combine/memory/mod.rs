//! Combines on loads and stores.
//!
//! None changes the number, width or order of volatile or atomic accesses, and none touches a byte
//! that the program did not. They find what an access depends on by asking the alias query about its
//! neighbours in the block's list, a bounded number of them, so unrelated accesses in the chain stop
//! nothing. A load that replaces one load takes its place in the list and its place in the chain.
//! Memory is little-endian.

mod address;
mod bytes;
mod effect;
mod extend;
mod forward;
mod known;
mod load_merge;
mod merge_cost;
mod narrow;
mod store_merge;

pub use extend::{extend_load, extend_masked_load, extend_masked_load_in_register};
pub use forward::Forwarder;
pub use load_merge::merge_loads;
pub use narrow::{narrow_scalar_load, narrow_shifted_load, narrow_vector_load, truncate_in_store};
pub use store_merge::StoreMerger;

use crate::dag::{Load, NodeId, SDValue, SelectionDAG};

/// Does `new` instead of the load `old`, `offset` bytes further on, and returns its value.
fn reload(dag: &mut SelectionDAG, old: NodeId, new: Load, offset: u64) -> SDValue {
    dag.insert_before(old);
    let address = dag.offset_address(new.address, offset);
    let node = dag.load(Load { address, memory: new.memory.offset_by(offset), ..new });
    dag.replace_all_uses(old.result(1), node.result(1));
    node.value()
}
