//! The combines that are written in Rust, as rules that can be named, counted and switched off.

use std::panic::Location;

use crate::dag::{NodeId, RuleSource, SelectionDAG};
use crate::rewrite::{Ledger, Rewriter, rules};

macro_rules! handwritten {
    ($($variant:ident $name:literal $summary:literal)*) => {
        #[derive(Clone, Copy)]
        pub enum Handwritten { $($variant),* }

        /// Each one's name, and what it does.
        pub const HANDWRITTEN: &[(&str, &str)] = &[$(($name, $summary)),*];
    };
}

handwritten! {
    ExtendLoad "extend_load" "An extension of a load is an extending load."
    ExtendMaskedLoad "extend_masked_load" "An extension of a masked load is an extending masked load."
    ExtendMaskedLoadInRegister "extend_masked_load_inreg" "A masked load that is extended again in its register extends that way itself."
    NarrowScalarLoad "narrow_scalar_load" "Only the bytes that are used are loaded."
    NarrowVectorLoad "narrow_vector_load" "Only the lanes that are used are loaded."
    MergeStoresOfConstants "merge_stores_of_constants" "Adjacent stores of constants are one store."
    MergeStoresOfLoads "merge_stores_of_loads" "Adjacent copies are one load and one store."
    MergeStoresOfPieces "merge_stores_of_pieces" "Adjacent stores of the pieces of a value are one store."
    MergeLoads "merge_loads" "Adjacent loads that are put together are one load."
    TruncateInStore "truncate_in_store" "A store of a truncated value is a truncating store."
    ForwardToLoad "forward_to_load" "A load of known memory is the value that is there."
    LoadOfConstant "load_of_constant" "A load from a constant is its bytes."
    StoreOfKnownValue "store_of_known_value" "A store of what is already there is removed."
    OverwrittenStore "overwritten_store" "A store that is overwritten before any read is removed."
    RedundantPhi "redundant_phi" "A phi of one value is that value."
    BuildVectorOfInserts "build_vector_of_inserts" "Inserts into every lane build a vector."
    LaneOfBuiltVector "lane_of_built_vector" "A lane of a vector that was put together is what went into it."
}

impl Handwritten {
    /// A rule asks this once it is sure to apply to `root`, and before it changes anything.
    #[inline]
    #[track_caller]
    pub fn fire(self, ledger: &mut Ledger, dag: &mut SelectionDAG, root: NodeId) -> Option<()> {
        ledger.fire(rules::COMBINE_RULES.len() + self as usize)?;
        let ((name, text), place) = (HANDWRITTEN[self as usize], Location::caller());
        dag.note(root, || RuleSource { name: name.into(), file: place.file(), line: place.line(), text });
        Some(())
    }
}

impl Rewriter<'_> {
    /// Fires `rule` on the node at the cursor.
    #[inline]
    #[track_caller]
    pub(super) fn fire(&mut self, rule: Handwritten) -> Option<()> {
        rule.fire(self.ledger, self.dag, self.dag.cursor())
    }
}
