//! Forwards known values to loads, and drops stores that change nothing or that nothing can read.
//!
//! One walk takes the blocks in reverse postorder, carrying what memory is known to hold. A block
//! starts with the facts that all of its predecessors end with, so their values dominate it and no
//! path holds a write to them; the header of a loop starts with none. Any call, fence, or volatile or
//! atomic access forgets everything.

use std::ops::Range;

use super::address::Span;
use super::bytes::is_whole_bytes;
use super::effect::Effect;
use super::known::{Fact, KnownMemory, Origin};
use crate::combine::Handwritten;
use crate::dag::{Block, NodeId, Opcode, SDValue, SelectionDAG, ValueType, low_mask};
use crate::isa::Legality;
use crate::module::Module;
use crate::rewrite::{Ledger, Rewriter};

/// How many stores are watched for being overwritten.
const MAX_UNREAD: usize = 32;

/// A store of this block that nothing can have read yet.
struct Unread {
    node: NodeId,
    span: Span,
    /// A bit for each byte that has not been written again.
    surviving: u64,
}

#[derive(Default)]
pub struct Forwarder {
    known: KnownMemory,
    unread: Vec<Unread>,
    /// For each block that has been walked, its facts in `at_exits`.
    exits: Vec<Range<usize>>,
    at_exits: Vec<Fact>,
}

struct Pass<'a> {
    dag: &'a mut SelectionDAG,
    legality: &'a Legality,
    module: &'a Module,
    known: &'a mut KnownMemory,
    unread: &'a mut Vec<Unread>,
    ledger: &'a mut Ledger,
    has_forwarded: &'a mut bool,
}

impl Forwarder {
    /// The DAG must not be legalized yet. Returns whether any load got a value.
    pub(in crate::combine) fn run(&mut self, cx: &mut Rewriter<'_>, module: &Module) -> bool {
        let (dag, legality, mut has_forwarded) = (&mut *cx.dag, cx.legality, false);
        self.exits.clear();
        self.at_exits.clear();
        for index in 0..dag.blocks().len() {
            let block = dag.blocks()[index];
            self.enter(dag, block);
            let (mut node, end) = (dag.next(dag.entry_token(block).node()), dag.last_node(block));
            let mut pass = Pass {
                dag,
                legality,
                module,
                known: &mut self.known,
                unread: &mut self.unread,
                ledger: cx.ledger,
                has_forwarded: &mut has_forwarded,
            };
            while node != end {
                // A later node can die with a phi, and still leads on to the rest.
                if !pass.dag[node].is_dead() {
                    pass.visit(node);
                }
                node = pass.dag.next(node);
            }
            if dag[end].opcode == Opcode::Invoke {
                self.known.facts.clear();
            }
            self.exits.push(self.at_exits.len()..self.at_exits.len() + self.known.facts.len());
            self.at_exits.extend_from_slice(&self.known.facts);
        }
        has_forwarded
    }

    fn enter(&mut self, dag: &SelectionDAG, block: Block) {
        self.unread.clear();
        self.known.facts.clear();
        if self.at_exits.is_empty() {
            return;
        }
        let at_exit = |&other: &Block| match self.exits.get(dag[other].position as usize) {
            Some(range) => &self.at_exits[range.clone()],
            None => &[][..],
        };
        let mut inherited = dag[block].predecessors.iter().map(at_exit);
        self.known.facts.extend_from_slice(inherited.next().unwrap_or_default());
        while !self.known.facts.is_empty()
            && let Some(facts) = inherited.next()
        {
            self.known.facts.retain(|fact| facts.contains(fact));
        }
    }
}

impl Pass<'_> {
    #[inline]
    fn visit(&mut self, node: NodeId) {
        match Effect::of(self.dag, node) {
            Effect::None => {}
            Effect::Load(span) => self.load(node, span),
            Effect::Store(span) => self.store(node, span),
            Effect::MayRead(span) => self.read(&span),
            Effect::MayWrite(span) => self.known.forget(&span, self.dag),
            Effect::Fill(span, byte) => self.write(span, Some(Fact::new(span, Origin::Repeated(byte)))),
            Effect::Copy(span, source) => {
                self.read(&source);
                self.write(span, Fact::of_constant(span, &source, self.dag, self.module));
            }
            Effect::Barrier => {
                self.known.facts.clear();
                self.unread.clear();
            }
        }
    }

    fn read(&mut self, span: &Span) {
        self.unread.retain(|store| !store.span.may_alias(span, self.dag));
    }

    fn write(&mut self, span: Span, fact: Option<Fact>) {
        self.unread.retain_mut(|store| {
            let Some(bytes) = store.span.overlap(&span) else { return true };
            store.surviving &= !(low_mask(bytes.len() as u32) << bytes.start);
            if store.surviving == 0 && Handwritten::OverwrittenStore.fire(self.ledger, self.dag, store.node).is_some() {
                remove_store(self.dag, store.node);
            }
            store.surviving != 0
        });
        self.known.forget(&span, self.dag);
        fact.into_iter().for_each(|fact| self.known.add(fact));
    }

    fn load(&mut self, node: NodeId, span: Span) {
        let Some(load) = self.dag.as_load(node) else { return };
        let ty = load.memory_type();
        self.dag.insert_before(node);
        let found = match Fact::of_constant(span, &span, self.dag, self.module) {
            Some(fact) => self.constant(node, fact, ty).map(|value| (value, Handwritten::LoadOfConstant)),
            None => self
                .known
                .value(&span, ty, self.dag, self.legality, self.module)
                .map(|value| (value, Handwritten::ForwardToLoad)),
        };
        if let Some((value, _)) = found.filter(|&(_, rule)| rule.fire(self.ledger, self.dag, node).is_some()) {
            let value = load.extension.map_or(value, |(kind, _)| self.dag.node(kind.opcode(), load.ty, &[value]));
            self.dag.replace_node(node, &[value]);
            *self.has_forwarded = true;
            return;
        }
        self.read(&span);
        if is_whole_bytes(ty) && (load.extension.is_none() || !ty.is_vector()) {
            self.known.add(Fact::new(span, Origin::Loaded(node.value())));
        }
    }

    /// The value of a load from a constant, unless it is only copied and is dearer to make than to load.
    fn constant(&mut self, load: NodeId, fact: Fact, ty: ValueType) -> Option<SDValue> {
        let value = is_whole_bytes(ty).then(|| fact.value(ty, self.dag, self.module)).flatten()?;
        let (dag, made) = (&*self.dag, &self.dag[value]);
        let is_cheap = match made.opcode {
            Opcode::Constant => made.payload() == 0 || !ty.is_vector() && i32::try_from(made.payload()).is_ok(),
            opcode => opcode != Opcode::ConstantVector,
        };
        let is_copied = dag.users(load.value()).all(|(user, index)| dag[user].opcode == Opcode::Store && index == 1);
        (is_cheap || !is_copied).then_some(value)
    }

    fn store(&mut self, node: NodeId, span: Span) {
        let Some(store) = self.dag.as_store(node) else { return };
        let is_low_bytes = is_whole_bytes(store.memory_type)
            && (self.dag[node].opcode == Opcode::Store || !store.memory_type.is_vector());
        if is_low_bytes
            && self.known.holds(&span, store.value, self.dag)
            && Handwritten::StoreOfKnownValue.fire(self.ledger, self.dag, node).is_some()
        {
            return remove_store(self.dag, node);
        }
        self.write(span, is_low_bytes.then(|| Fact::of_store(span, store.value, self.dag, self.module)));
        if self.unread.len() == MAX_UNREAD {
            self.unread.remove(0);
        }
        self.unread.extend((span.size <= u64::BITS).then(|| Unread { node, span, surviving: low_mask(span.size) }));
    }
}

fn remove_store(dag: &mut SelectionDAG, store: NodeId) {
    dag.replace_node(store, &[dag.operand(store.value(), 0)]);
}
