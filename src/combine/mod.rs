//! The DAG combiner.
//!
//! One walk visits operands before their users. At each node it tries CSE, the algebraic rules of
//! `targets/common/combine`, and the memory combines; what they make is visited next. Rules only make
//! the DAG cheaper, so the walk ends without a fixed-point loop. Known values are then forwarded to
//! loads, and the walk is made once more if any was. Last, stores are merged block by block.

mod memory;
mod vector;

use crate::dag::{NodeId, Opcode, SDValue, SelectionDAG, Walk};
use crate::error::{Result, bail};
use crate::isa::Legality;
use crate::module::Module;
use crate::rewrite::{Ledger, Rewriter, rules};

/// The combines that are written in Rust.
#[derive(Clone, Copy)]
enum Handwritten {
    ExtendLoad,
    ExtendMaskedLoad,
    ExtendMaskedLoadInRegister,
    NarrowScalarLoad,
    NarrowVectorLoad,
    MergeStoresOfConstants,
    MergeStoresOfLoads,
    MergeStoresOfPieces,
    MergeLoads,
    TruncateInStore,
    ForwardToLoad,
    LoadOfConstant,
    StoreOfKnownValue,
    OverwrittenStore,
    RedundantPhi,
    BuildVectorOfInserts,
    LaneOfBuiltVector,
}

const HANDWRITTEN_NAMES: [&str; 17] = [
    "extend_load",
    "extend_masked_load",
    "extend_masked_load_inreg",
    "narrow_scalar_load",
    "narrow_vector_load",
    "merge_stores_of_constants",
    "merge_stores_of_loads",
    "merge_stores_of_pieces",
    "merge_loads",
    "truncate_in_store",
    "forward_to_load",
    "load_of_constant",
    "store_of_known_value",
    "overwritten_store",
    "redundant_phi",
    "build_vector_of_inserts",
    "lane_of_built_vector",
];

impl From<Handwritten> for usize {
    fn from(rule: Handwritten) -> usize {
        rules::RULE_NAMES.len() + rule as usize
    }
}

/// A value that equals the node being visited.
type Found = Option<SDValue>;

/// Rewrites DAGs, and counts how often each rule fires.
pub struct DAGCombiner {
    walk: Walk,
    forwarder: memory::Forwarder,
    merger: memory::StoreMerger,
    ledger: Ledger,
}

impl Default for DAGCombiner {
    fn default() -> Self {
        let (walk, forwarder, merger) = Default::default();
        Self { walk, forwarder, merger, ledger: Ledger::new(Self::rule_names().count()) }
    }
}

impl DAGCombiner {
    /// Combines `dag`, whose symbols are those of `module`. If it `is_legalized`, only legal nodes are made.
    pub fn run(&mut self, dag: &mut SelectionDAG, module: &Module, legality: &Legality, is_legalized: bool) {
        let mut cx = Rewriter { dag, legality, ledger: &mut self.ledger, is_legalized };
        rewrite_each_node(&mut self.walk, &mut cx);
        if !is_legalized && self.forwarder.run(&mut cx, module) {
            rewrite_each_node(&mut self.walk, &mut cx);
        }
        self.merger.run(&mut cx);
    }

    /// The rules of the DSL, and then the handwritten ones.
    pub fn rule_names() -> impl Iterator<Item = &'static str> {
        rules::RULE_NAMES.iter().chain(&HANDWRITTEN_NAMES).copied()
    }

    /// Every rule's name, with how often it has fired.
    pub fn rule_counts(&self) -> impl Iterator<Item = (&'static str, u64)> + '_ {
        Self::rule_names().zip(self.ledger.counts.iter().copied())
    }

    /// Keeps the rule of that name from firing.
    pub fn disable(&mut self, name: &str) -> Result<()> {
        let Some(rule) = Self::rule_names().position(|known| known == name) else {
            bail!("no combine is named `{name}`")
        };
        self.ledger.is_disabled[rule] = true;
        Ok(())
    }

    /// Allows so many more rewrites, over all runs.
    pub fn limit(&mut self, rewrites: u64) {
        self.ledger.remaining = rewrites;
    }

    /// The rule that fired last, if any has since this was last asked.
    pub fn take_last_rule(&mut self) -> Option<&'static str> {
        Self::rule_names().nth(self.ledger.last.take()?)
    }
}

fn rewrite_each_node(walk: &mut Walk, cx: &mut Rewriter<'_>) {
    walk.start(cx.dag);
    while let Some(node) = walk.next(cx.dag) {
        if cx.dag.is_unused(node) {
            cx.dag.remove(node);
        } else if let Some(equal) = cx.dag.equivalent(node) {
            let has_chain = cx.dag[node].opcode.accesses_memory();
            cx.dag.replace_node(node, &[equal, equal.node().result(1)][..1 + usize::from(has_chain)]);
        } else if let Some(value) = rules::combine(cx, node.value()).or_else(|| combine_by_hand(cx, node)) {
            cx.dag.replace_node(node, &[value]);
        }
    }
}

#[inline]
fn combine_by_hand(cx: &mut Rewriter<'_>, node: NodeId) -> Found {
    let value = node.value();
    match cx.dag[node].opcode {
        Opcode::Zext | Opcode::Sext | Opcode::Anyext => {
            memory::extend_load(cx, value).or_else(|| memory::extend_masked_load(cx, value))
        }
        Opcode::SextInreg | Opcode::And => {
            memory::extend_masked_load_in_register(cx, value).or_else(|| memory::narrow_scalar_load(cx, value))
        }
        Opcode::Lshr | Opcode::Ashr => memory::narrow_shifted_load(cx, value),
        Opcode::Or | Opcode::Add | Opcode::Xor => memory::merge_loads(cx, value),
        Opcode::Store => memory::truncate_in_store(cx, value),
        Opcode::Trunc => memory::narrow_scalar_load(cx, value),
        Opcode::ExtractLane => {
            vector::lane_of_built_vector(cx, value).or_else(|| memory::narrow_vector_load(cx, value))
        }
        Opcode::ExtractElement | Opcode::Shuffle => memory::narrow_vector_load(cx, value),
        Opcode::InsertLane => vector::build_vector_of_inserts(cx, value),
        Opcode::Phi => redundant_phi(cx, value),
        _ => None,
    }
}

/// A phi of one value, and perhaps of itself, is that value.
fn redundant_phi(cx: &mut Rewriter<'_>, phi: SDValue) -> Found {
    let mut others = cx.dag.operands(phi.node()).iter().copied().filter(|&operand| operand != phi);
    let first = others.next()?;
    others.all(|operand| operand == first).then_some(())?;
    cx.ledger.fire(Handwritten::RedundantPhi).map(|()| first)
}
