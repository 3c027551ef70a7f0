//! Assembly text, once it is assembled into instructions.

use super::{Anchor, Inst, MachineBlock, MachineFunction, Marker};
use crate::isa::RegSet;
use crate::module::{Chunk, SymbolId};

/// A run of instructions and data. A branch in it leads to a block that is an index into `labels`.
#[derive(Clone, Default)]
pub struct Listing {
    pub code: Vec<Inst>,
    /// The symbol of each label marker; one that only aligns has none.
    pub labels: Vec<Option<SymbolId>>,
    pub data: Vec<Chunk>,
}

/// One statement of inline assembly, with its operands in place.
#[derive(Clone, Default)]
pub struct Statement {
    pub listing: Listing,
    /// What it puts in other sections, each under the nameless symbol that says which.
    pub fragments: Vec<(SymbolId, Listing)>,
    pub writes: RegSet,
    /// It needs an aligned stack, and the return address saved.
    pub may_call: bool,
}

impl Listing {
    /// Appends its code to `out`, and gives `function` its labels and data.
    pub fn splice(&self, function: &mut MachineFunction, out: &mut Vec<Inst>) {
        let (first_block, first_chunk) = (function.blocks.len() as u32, function.data.len() as i32);
        function.blocks.extend(self.labels.iter().map(|&label| MachineBlock { label, ..MachineBlock::default() }));
        function.data.extend_from_slice(&self.data);
        out.extend(self.code.iter().map(|&inst| match (inst.marker(), inst.anchor) {
            (Some(Marker::Label { block, align }), _) => {
                Inst::marking(Marker::Label { block: first_block + block, align })
            }
            (_, Anchor::Block(block)) => inst.leading_to(first_block + block),
            _ if inst.opcode == Inst::DATA => Inst { displacement: first_chunk + inst.displacement, ..inst },
            _ => inst,
        }));
    }
}
