//! Combines that a user adds. Nothing proves them, so what they make is checked, and so is their number.

use cranelift_entity::EntityRef;

use crate::dag::{NodeId, RuleSource, SDValue, SelectionDAG, ValueType};
use crate::error::{Error, Result, bail};
use crate::rewrite::Rewriter;

/// Rules that fire more often than this for each node are taken to be in a loop.
const MAX_REWRITES_PER_NODE: usize = 64;

/// A function that [`DAGCombiner::add`](super::DAGCombiner::add) takes.
pub trait CustomCombine: FnMut(&mut SelectionDAG, SDValue) -> Option<SDValue> + Send + 'static {}

impl<F: FnMut(&mut SelectionDAG, SDValue) -> Option<SDValue> + Send + 'static> CustomCombine for F {}

struct Rule {
    name: String,
    /// Its place in the ledger.
    number: usize,
    apply: Box<dyn CustomCombine>,
}

#[derive(Default)]
pub struct CustomRules {
    rules: Vec<Rule>,
    remaining: usize,
    last: Option<usize>,
}

impl CustomRules {
    pub fn add(&mut self, name: &str, number: usize, rule: impl CustomCombine) {
        self.rules.push(Rule { name: name.to_owned(), number, apply: Box::new(rule) });
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|rule| rule.name.as_str())
    }

    pub fn start(&mut self, cx: &Rewriter<'_>) {
        (self.remaining, self.last) = (MAX_REWRITES_PER_NODE * cx.dag.node_bound(), None);
    }

    /// Returns whether `node` was replaced.
    pub fn apply(&mut self, cx: &mut Rewriter<'_>, node: NodeId) -> Result<bool> {
        let root = node.value();
        if cx.dag[node].is_pinned() || cx.dag.ty(root) == ValueType::CHAIN {
            return Ok(false);
        }
        for (index, Rule { name, number, apply }) in self.rules.iter_mut().enumerate() {
            let first_new = cx.dag.node_bound();
            let found = (!cx.ledger.is_disabled[*number]).then(|| apply(cx.dag, root)).flatten();
            let Some(value) = found.filter(|&value| value != root && cx.ledger.fire(*number).is_some()) else {
                continue;
            };
            let blame = |error: Error| {
                Error::new(format!("the combine `{name}` is wrong at `{}`: {error}", cx.dag.node_text(node)))
            };
            check_replacement(cx.dag, root, value, first_new).map_err(blame)?;
            self.remaining = self.remaining.checked_sub(1).ok_or_else(|| blame(Error::new("it never stops firing")))?;
            self.last = Some(index);
            cx.dag.note(node, || RuleSource {
                name: name.clone().into(),
                file: "",
                line: 0,
                text: "A combine of your own.",
            });
            cx.dag.replace_node(node, &[value]);
            return Ok(true);
        }
        Ok(false)
    }

    pub fn check(&self, dag: &SelectionDAG) -> Result<()> {
        self.last.map_or(Ok(()), |last| {
            dag.verify().map_err(|error| Error::new(format!("after the combine `{}`: {error}", self.rules[last].name)))
        })
    }
}

fn check_replacement(dag: &SelectionDAG, root: SDValue, value: SDValue, first_new: usize) -> Result<()> {
    if value.node().index() >= dag.node_bound() || dag[value].is_dead() {
        bail!("it returns a value that is not in the DAG");
    }
    if dag.ty(value) != dag.ty(root) {
        bail!("it returns {} for {}", dag.ty(value), dag.ty(root));
    }
    for node in (first_new..dag.node_bound()).map(NodeId::new) {
        if dag.operands(node).contains(&root) {
            bail!("it uses the value that it replaces");
        }
        dag.verify_types(node)?;
    }
    Ok(())
}
