//! The shared rules of `targets/common`, compiled, with the context and the helpers that they run on.

mod division;
pub mod helpers;
mod ledger;

pub use ledger::Ledger;

use crate::dag::{Opcode, SelectionDAG, ValueType};
use crate::isa::Legality;

/// What a rule rewrites. New nodes go at the DAG's cursor, which is just before the rule's root.
pub struct Rewriter<'a> {
    pub dag: &'a mut SelectionDAG,
    pub legality: &'a Legality,
    /// Only combines are entered in it.
    pub ledger: &'a mut Ledger,
    /// The legalizer has run, and will not run again.
    pub is_legalized: bool,
}

impl Rewriter<'_> {
    /// Whether a combine may make such a node now.
    #[inline]
    pub fn can_make(&self, opcode: Opcode, ty: ValueType, from: ValueType) -> bool {
        !self.is_legalized || self.legality.is_legal_from(opcode, ty, from)
    }
}

#[allow(unused, clippy::all, reason = "generated")]
pub mod rules {
    use super::{Rewriter, helpers};
    use crate::dag::{FloatCond, IntCond, NodeFlags, Opcode, RuleSource, SDValue, ValueType};
    use std::borrow::Cow;

    include!(concat!(env!("OUT_DIR"), "/rewrites.rs"));
}
