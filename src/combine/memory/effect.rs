//! What a node does to memory, as far as moving or dropping another access is concerned.

use super::address::Span;
use crate::dag::{NodeFlags, NodeId, Opcode, OpcodeInfo, SDValue, SelectionDAG};

#[derive(Clone, Copy)]
pub enum Effect {
    None,
    Load(Span),
    Store(Span),
    /// A masked load, which reads some of these bytes.
    MayRead(Span),
    /// A masked store.
    MayWrite(Span),
    /// A call of `memset`, with its byte.
    Fill(Span, SDValue),
    /// A call of `memcpy` or `memmove`, with its source.
    Copy(Span, Span),
    /// It may do anything, or no access may pass it.
    Barrier,
}

impl Effect {
    #[inline]
    pub fn of(dag: &SelectionDAG, node: NodeId) -> Effect {
        let opcode = dag[node].opcode;
        if !opcode.is(OpcodeInfo::READS | OpcodeInfo::EFFECT) {
            return Effect::None;
        }
        let span = |address: usize| Span::of(dag, node, dag.operand(node.value(), address));
        match opcode {
            Opcode::Call => Self::of_call(dag, node).unwrap_or(Effect::Barrier),
            _ if !opcode.accesses_memory() || !dag.mem_operand(node).is_plain() => Effect::Barrier,
            Opcode::Load | Opcode::ZextLoad | Opcode::SextLoad => Effect::Load(span(1)),
            Opcode::Store | Opcode::TruncStore => Effect::Store(span(2)),
            Opcode::MaskedLoad | Opcode::MaskedZextLoad | Opcode::MaskedSextLoad => Effect::MayRead(span(1)),
            Opcode::MaskedStore => Effect::MayWrite(span(2)),
            _ => Effect::Barrier,
        }
    }

    fn of_call(dag: &SelectionDAG, call: NodeId) -> Option<Effect> {
        let &[_, _, target, source, size] = dag.operands(call) else { return None };
        let span = |address: SDValue| Some(Span::at(dag, address, dag.unsigned_constant(size)?.try_into().ok()?));
        if dag[call].has(NodeFlags::FILLS) {
            Some(Effect::Fill(span(target)?, source))
        } else if dag[call].has(NodeFlags::COPIES) {
            Some(Effect::Copy(span(target)?, span(source)?))
        } else {
            None
        }
    }

    /// Whether it may change any byte of `span`.
    pub fn may_write(&self, span: &Span, dag: &SelectionDAG) -> bool {
        match self {
            Effect::None | Effect::Load(_) | Effect::MayRead(_) => false,
            Effect::Store(own) | Effect::MayWrite(own) | Effect::Fill(own, _) | Effect::Copy(own, _) => {
                own.may_alias(span, dag)
            }
            Effect::Barrier => true,
        }
    }
}
