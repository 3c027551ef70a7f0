//! The DAG combiner.
//!
//! One walk visits operands before their users. At each node it tries CSE, the algebraic rules of
//! `targets/common/combine`, and the memory combines; what they make is visited next. Rules only make
//! the DAG cheaper, so the walk ends without a fixed-point loop. Known values are then forwarded to
//! loads, and the walk is made once more if any was. Last, stores are merged block by block.

mod custom;
mod handwritten;
mod memory;
mod vector;

pub use custom::CustomCombine;
use handwritten::{HANDWRITTEN, Handwritten};

use crate::dag::{NodeId, Opcode, SDValue, SelectionDAG, Walk};
use crate::error::{Result, bail};
use crate::isa::Legality;
use crate::module::Module;
use crate::rewrite::{Ledger, Rewriter, rules};

/// A value that equals the node being visited.
type Found = Option<SDValue>;

/// Rewrites DAGs, and counts how often each rule fires.
pub struct DAGCombiner {
    walk: Walk,
    forwarder: memory::Forwarder,
    merger: memory::StoreMerger,
    ledger: Ledger,
    custom: custom::CustomRules,
}

impl Default for DAGCombiner {
    fn default() -> Self {
        let (walk, forwarder, merger, custom) = Default::default();
        Self { walk, forwarder, merger, ledger: Ledger::new(rules::COMBINE_RULES.len() + HANDWRITTEN.len()), custom }
    }
}

impl DAGCombiner {
    /// Combines `dag`, whose symbols are those of `module`. If it `is_legalized`, only legal nodes are made.
    #[doc(hidden)]
    pub fn run(
        &mut self,
        dag: &mut SelectionDAG,
        module: &Module,
        legality: &Legality,
        is_legalized: bool,
    ) -> Result<()> {
        let mut cx = Rewriter { dag, legality, ledger: &mut self.ledger, is_legalized };
        self.custom.start(&cx);
        rewrite_each_node(&mut self.walk, &mut self.custom, &mut cx)?;
        if !is_legalized && self.forwarder.run(&mut cx, module) {
            rewrite_each_node(&mut self.walk, &mut self.custom, &mut cx)?;
        }
        self.merger.run(&mut cx);
        self.custom.check(cx.dag)
    }

    /// Adds a combine of your own, which is tried before the built-in ones at each node, until the DAG is legalized.
    ///
    /// `rule` gets the DAG and a value that has no side effect, and returns a cheaper value that equals it, or nothing.
    /// Nodes that it makes go just before that value. Compiling fails with the rule's name if it returns
    /// another type, leaves an invalid DAG, or never stops undoing another rule.
    pub fn add(&mut self, name: &str, rule: impl CustomCombine) -> Result<()> {
        if self.rule_names().any(|known| known == name) {
            bail!("a combine is already named `{name}`");
        }
        self.custom.add(name, self.ledger.add_rule(), rule);
        Ok(())
    }

    fn rule_names(&self) -> impl Iterator<Item = &str> {
        let built_in = rules::COMBINE_RULES.iter().map(|rule| &*rule.name).chain(HANDWRITTEN.iter().map(|rule| rule.0));
        built_in.chain(self.custom.names())
    }

    /// Every rule's name, with how often it has fired.
    pub fn rule_counts(&self) -> impl Iterator<Item = (&str, u64)> {
        self.rule_names().zip(self.ledger.counts.iter().copied())
    }

    /// Keeps the rule of that name from firing.
    pub fn disable(&mut self, name: &str) -> Result<()> {
        let Some(rule) = self.rule_names().position(|known| known == name) else {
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
    pub(crate) fn take_last_rule(&mut self) -> Option<&str> {
        let last = self.ledger.last.take()?;
        self.rule_names().nth(last)
    }
}

fn rewrite_each_node(walk: &mut Walk, custom: &mut custom::CustomRules, cx: &mut Rewriter<'_>) -> Result<()> {
    walk.start(cx.dag);
    let has_custom = custom.names().next().is_some() && !cx.is_legalized;
    while let Some(node) = walk.next(cx.dag) {
        if cx.dag.is_unused(node) {
            cx.dag.remove(node);
        } else if let Some(equal) = cx.dag.equivalent(node) {
            let has_chain = cx.dag[node].opcode.accesses_memory();
            cx.dag.replace_node(node, &[equal, equal.node().result(1)][..1 + usize::from(has_chain)]);
        } else if has_custom && custom.apply(cx, node)? {
            continue;
        } else if let Some(value) = rules::combine(cx, node.value()).or_else(|| combine_by_hand(cx, node)) {
            cx.dag.replace_node(node, &[value]);
        }
    }
    Ok(())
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
    cx.fire(Handwritten::RedundantPhi).map(|()| first)
}
