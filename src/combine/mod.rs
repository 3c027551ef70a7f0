//! The DAG combiner.
//!
//! One walk visits operands before their users. At each node it tries CSE, the algebraic rules of
//! `targets/common/combine`, and the memory combines; what they make is visited next. Rules only make
//! the DAG cheaper, so the walk ends without a fixed-point loop. Known values are then forwarded to
//! loads, and the walk is made once more if any was. Last, stores are merged block by block.

mod memory;
mod vector;

use crate::dag::{NodeId, Opcode, SDValue, SelectionDAG, Walk};
use crate::isa::Legality;
use crate::module::Module;
use crate::rewrite::{Rewriter, rules};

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

/// A value that equals the node being visited, and the combine that found it.
type Found = Option<(SDValue, Handwritten)>;

/// Rewrites DAGs, and counts how often each rule fires.
pub struct DAGCombiner {
    walk: Walk,
    forwarder: memory::Forwarder,
    merger: memory::StoreMerger,
    /// The rules of the DSL, and then the handwritten ones.
    fired: Vec<u64>,
}

impl Default for DAGCombiner {
    fn default() -> Self {
        Self {
            walk: Walk::default(),
            forwarder: memory::Forwarder::default(),
            merger: memory::StoreMerger::default(),
            fired: vec![0; rules::RULE_NAMES.len() + HANDWRITTEN_NAMES.len()],
        }
    }
}

impl DAGCombiner {
    /// Combines `dag`, whose symbols are those of `module`. If it `is_legalized`, only legal nodes are made.
    pub fn run(&mut self, dag: &mut SelectionDAG, module: &Module, legality: &Legality, is_legalized: bool) {
        let mut cx = Rewriter { dag, legality, is_legalized };
        self.rewrite_each_node(&mut cx);
        let mut has_forwarded = false;
        if !is_legalized {
            self.forwarder.run(&mut cx, module, |rule| {
                self.fired[rules::RULE_NAMES.len() + rule as usize] += 1;
                has_forwarded |= matches!(rule, Handwritten::ForwardToLoad | Handwritten::LoadOfConstant);
            });
        }
        if has_forwarded {
            self.rewrite_each_node(&mut cx);
        }
        self.merger.run(&mut cx, &mut |rule| self.fired[rules::RULE_NAMES.len() + rule as usize] += 1);
    }

    fn rewrite_each_node(&mut self, cx: &mut Rewriter<'_>) {
        let (declared, handwritten) = self.fired.split_at_mut(rules::RULE_NAMES.len());
        self.walk.start(cx.dag);
        while let Some(node) = self.walk.next(cx.dag) {
            if cx.dag.is_unused(node) {
                cx.dag.remove(node);
            } else if let Some(equal) = cx.dag.equivalent(node) {
                let has_chain = cx.dag[node].opcode.accesses_memory();
                cx.dag.replace_node(node, &[equal, equal.node().result(1)][..1 + usize::from(has_chain)]);
            } else if let Some((value, rule)) = rules::combine(cx, node.value()) {
                declared[rule] += 1;
                cx.dag.replace_node(node, &[value]);
            } else if let Some((value, rule)) = combine_by_hand(cx, node) {
                handwritten[rule as usize] += 1;
                cx.dag.replace_node(node, &[value]);
            }
        }
    }

    /// Every rule's name, with how often it has fired.
    pub fn rule_counts(&self) -> impl Iterator<Item = (&'static str, u64)> + '_ {
        rules::RULE_NAMES.iter().chain(&HANDWRITTEN_NAMES).copied().zip(self.fired.iter().copied())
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
        Opcode::Phi => redundant_phi(cx.dag, value),
        _ => None,
    }
}

/// A phi of one value, and perhaps of itself, is that value.
fn redundant_phi(dag: &SelectionDAG, phi: SDValue) -> Found {
    let mut others = dag.operands(phi.node()).iter().copied().filter(|&operand| operand != phi);
    let first = others.next()?;
    others.all(|operand| operand == first).then_some((first, Handwritten::RedundantPhi))
}
