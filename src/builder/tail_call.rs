//! Turns a call whose results are returned at once into a jump, also where the `ret` is in a block
//! of its own.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Builder, CallKind, Flaw};
use crate::dag::{Block, NodeFlags, NodeId, Opcode, SDValue, ValueType};

/// The operand that each phi of a returning block has for each origin.
type ReturnedValues = HashMap<(NodeId, Block), SDValue>;

impl Builder<'_> {
    pub(super) fn form_tail_calls(&mut self) -> Result<(), Flaw> {
        if self.state.tail_calls.is_empty() {
            return Ok(());
        }
        let (mut returned, mut start) = (ReturnedValues::new(), 0);
        for &(phi, end) in &self.state.phis {
            if self.dag[self.dag.next(phi)].opcode == Opcode::Ret {
                returned.extend(
                    self.state.incoming[start..end]
                        .iter()
                        .map(|&(origin, value)| ((phi, origin), self.resolved(value))),
                );
            }
            start = end;
        }
        for index in 0..self.state.tail_calls.len() {
            let (call, kind) = self.state.tail_calls[index];
            if self.dag[call].has(NodeFlags::TAIL)
                && !self.dag.frame.returns_twice
                && self.only_returns_results(call, &returned)
            {
                self.replace_with_jump(call);
            } else if kind == CallKind::MustTail {
                return Err(Flaw {
                    node: call,
                    cause: "a `musttail` call with more stack arguments than its caller, or with converted results, is not supported",
                });
            }
        }
        Ok(())
    }

    fn only_returns_results(&self, call: NodeId, returned: &ReturnedValues) -> bool {
        let (dag, block) = (&*self.dag, self.dag[call].block);
        let mut exit = dag.next(call);
        while dag[exit].opcode == Opcode::CallResult || self.keeps_register(exit) {
            exit = dag.next(exit);
        }
        if dag[exit].opcode == Opcode::Jump {
            let entry = dag.entry_token(dag[block].successors[0].target).node();
            let first = dag.next(entry);
            exit = if dag[first].opcode == Opcode::Phi { dag.next(first) } else { first };
        }
        let is_result = |(&value, &register): (&SDValue, &u64)| {
            let value = returned
                .get(&(value.node(), self.origin(block)))
                .filter(|_| dag[value].block != block)
                .map_or(value, |value| *value);
            let value = if self.keeps_register(value.node()) { dag.operands(value.node())[0] } else { value };
            dag.matching(value, Opcode::CallResult) == Some(&[call.value()])
                && u64::from(dag[value].immediate) == register
        };
        dag[exit].opcode == Opcode::Ret && dag.operands(exit)[1..].iter().zip(dag.list(exit)).all(is_result)
    }

    /// Whether returning this conversion of a call's result promises no more than the callee did.
    fn keeps_register(&self, node: NodeId) -> bool {
        match self.dag[node].opcode {
            Opcode::Trunc => !self.dag.ty(node.value()).is_vector(),
            // Where arguments are extended to 64 bits, a result that arrives as an `i32` is sign-extended.
            Opcode::Sext => {
                self.subtarget.description.convention.extend_to == ValueType::I64
                    && self.dag.ty(self.dag.operands(node)[0]) == ValueType::I32
            }
            _ => false,
        }
    }

    fn replace_with_jump(&mut self, call: NodeId) {
        let block = self.dag[call].block;
        let operands = SmallVec::<[SDValue; 10]>::from_slice(self.dag.operands(call));
        self.dag.insert_before(call);
        let jump = self.dag.node_with(Opcode::TailCall, ValueType::CHAIN, &operands, self.dag[call].immediate).node();
        while self.dag.last_node(block) != jump {
            self.dag.remove(self.dag.last_node(block));
        }
        self.dag[block].successors.clear();
    }
}
