//! Calls that may unwind, and where they land.
//!
//! An `invoke` ends its block, and each of its two edges leads to a new block that nothing else does.
//! The moves for an edge then come after the call, whichever way it is left. The block on the unwinding
//! edge takes the exception out of its registers, and hands it to the landing pad's two phis.

use hashbrown::HashMap;

use super::{Builder, Flaw};
use crate::dag::{Block, Edge, NodeId, Opcode, SDValue, ValueType};
use crate::error::{Result, bail};
use crate::module::Clause;

const UNWINDING_ODDS: f32 = 1e-6;
const PAIR: [ValueType; 2] = [ValueType::POINTER, ValueType::I32];

pub(super) struct Invocation {
    node: NodeId,
    pad: Block,
    exception: [SDValue; 2],
}

pub(super) struct LandingPad {
    block: Block,
    phis: [SDValue; 2],
    action: u32,
}

impl Builder<'_> {
    /// Gives the `invoke` that ends the block its edges, and goes on where it returns to.
    pub(super) fn leave_invocation(&mut self, pad: Block) {
        let (node, block) = (self.state.root.node(), self.dag.current_block());
        let [returned, unwound] = [(); 2].map(|()| self.continuation());
        let edges = [Edge { target: returned, weight: 1.0 }, Edge { target: unwound, weight: UNWINDING_ODDS }];
        (self.dag[block].successors, self.dag[block].has_measured_weights) = (edges.into(), true);
        self.switch_to(unwound);
        let mut registers = self.assigner(true).free(ValueType::POINTER);
        let exception = PAIR.map(|ty| {
            let held = registers.next().map(|reg| self.result_in(reg, ValueType::POINTER));
            held.map_or(self.state.root, |held| self.dag.resize(Opcode::Trunc, held, ty))
        });
        self.state.invocations.push(Invocation { node, pad, exception });
        self.jump(pad);
        self.switch_to(returned);
    }

    /// Makes the current block a landing pad, and returns the exception and the number of its type.
    pub fn landing_pad(&mut self, clauses: Vec<Clause>) -> Result<[SDValue; 2]> {
        if self.dag.handlers.personality.is_none() {
            bail!("a function with a landing pad needs a personality");
        }
        let (block, action) = (self.dag.current_block(), self.dag.handlers.action(clauses));
        let phis = PAIR.map(|ty| self.dag.node(Opcode::Phi, ty, &[]));
        self.state.landing_pads.push(LandingPad { block, phis, action });
        Ok(phis)
    }

    /// Ends the block by unwinding further.
    pub fn resume(&mut self, exception: SDValue) -> Result<()> {
        self.call_runtime("_Unwind_Resume", &[exception], None)?;
        self.unreachable();
        Ok(())
    }

    pub(super) fn connect_landing_pads(&mut self) -> std::result::Result<(), Flaw> {
        let mut arrivals = HashMap::<Block, Vec<Invocation>>::new();
        for invocation in std::mem::take(&mut self.state.invocations) {
            arrivals.entry(invocation.pad).or_default().push(invocation);
        }
        for pad in std::mem::take(&mut self.state.landing_pads) {
            let own = arrivals.remove(&pad.block).unwrap_or_default();
            for (index, phi) in pad.phis.into_iter().enumerate() {
                for invocation in &own {
                    let block = self.dag[invocation.node].block;
                    self.dag[block].action = Some(pad.action);
                    self.state.incoming.push((self.origin(block), invocation.exception[index]));
                }
                self.state.phis.push((phi.node(), self.state.incoming.len()));
            }
        }
        match arrivals.values().map(|stray| stray[0].node).min() {
            Some(node) => Err(Flaw { node, cause: "an `invoke` must unwind to a block with a `landingpad`" }),
            None => Ok(()),
        }
    }
}
