//! Jumps and branches.

use cranelift_entity::SecondaryMap;

use super::Builder;
use crate::dag::{Block, Edge, FloatCond, IntCond, Opcode, SDValue, ValueType};
use crate::error::Result;

/// The odds of two things being equal, or of a number being negative, when nothing else is known.
const UNLIKELY: f32 = 0.375;
/// The immediate of an `indirect_jump` that goes through no jump table.
pub(super) const NO_TABLE: u32 = u32::MAX;

impl Builder<'_> {
    pub(super) fn terminate(&mut self, opcode: Opcode, operand: Option<SDValue>, immediate: u32, edges: &[Edge]) {
        let (chain, block) = (self.flush(), self.dag.current_block());
        self.dag.node_with(
            opcode,
            ValueType::CHAIN,
            &[chain, operand.unwrap_or(chain)][..1 + usize::from(operand.is_some())],
            immediate,
        );
        self.dag[block].successors.clear();
        self.dag[block].successors.extend_from_slice(edges);
    }

    pub fn jump(&mut self, target: Block) {
        self.terminate(Opcode::Jump, None, 0, &[Edge { target, weight: 1.0 }]);
    }

    pub fn unreachable(&mut self) {
        self.terminate(Opcode::Unreachable, None, 0, &[]);
    }

    /// The probability of `condition`, judging by its form.
    fn guess(&self, condition: SDValue) -> f32 {
        let node = &self.dag[condition];
        match node.opcode {
            Opcode::Icmp => {
                let right = self.dag.operand(condition, 1);
                let is_near_zero = self.dag.signed_constant(right).is_some_and(|constant| (-1..=1).contains(&constant));
                match IntCond::ALL[node.immediate as usize] {
                    IntCond::Eq if is_near_zero || self.dag.ty(right) == ValueType::POINTER => UNLIKELY,
                    IntCond::Ne if is_near_zero || self.dag.ty(right) == ValueType::POINTER => 1.0 - UNLIKELY,
                    IntCond::Slt if is_near_zero => UNLIKELY,
                    IntCond::Sgt if is_near_zero => 1.0 - UNLIKELY,
                    _ => 0.5,
                }
            }
            Opcode::Fcmp if node.immediate == FloatCond::Uno as u32 => 0.01,
            Opcode::Fcmp if node.immediate == FloatCond::Ord as u32 => 0.99,
            _ => 0.5,
        }
    }

    pub(super) fn weighted_branch(&mut self, condition: SDValue, [yes, no]: [Block; 2], weights: [f32; 2]) {
        match self.dag.signed_constant(condition) {
            Some(0) => self.jump(no),
            constant if constant.is_some() || yes == no => self.jump(yes),
            _ => self.terminate(
                Opcode::Branch,
                Some(condition),
                0,
                &[Edge { target: yes, weight: weights[0] }, Edge { target: no, weight: weights[1] }],
            ),
        }
    }

    /// Goes to the first target if `condition` is true. `weights` are positive, and come from a profile.
    pub fn branch(&mut self, condition: SDValue, targets: [Block; 2], weights: Option<[f32; 2]>) {
        // This is how the answer of `llvm.is.constant` is used, and no later phase removes a block.
        let is_false = |value: &&SDValue| self.dag.is_constant(**value, 0);
        let condition = *self
            .dag
            .matching(condition, Opcode::And)
            .and_then(|both| both.iter().find(is_false))
            .unwrap_or(&condition);
        let (block, guess) = (self.dag.current_block(), self.guess(condition));
        self.dag[block].has_measured_weights = weights.is_some();
        self.weighted_branch(condition, targets, weights.unwrap_or([guess, 1.0 - guess]));
    }

    /// Goes to `target` if `condition` is true, and otherwise carries on with the current block.
    pub fn exit_if(&mut self, condition: SDValue, target: Block) {
        let rest = self.continuation();
        self.branch(condition, [target, rest], None);
        self.switch_to(rest);
    }

    /// A loop that seldom goes round twice. `round` takes a value, at first `first`, and gives the next
    /// one and whether to go again. Returns the last.
    pub(super) fn repeat(
        &mut self,
        first: SDValue,
        round: impl FnOnce(&mut Self, SDValue) -> Result<[SDValue; 2]>,
    ) -> Result<SDValue> {
        let (before, head, after) = (self.origin(self.dag.current_block()), self.dag.add_block(), self.continuation());
        self.jump(head);
        self.switch_to(head);
        let awaited = self.placeholder(self.dag.ty(first));
        let current = self.phi(self.dag.ty(first), [(before, first), (head, awaited)]);
        let [next, goes_again] = round(self, current)?;
        self.define(awaited, next);
        self.branch(goes_again, [head, after], Some([1.0, 8.0]));
        self.switch_to(after);
        Ok(next)
    }

    /// Jumps to `address`, which is the label of one of `targets`.
    pub fn indirect_jump(&mut self, address: SDValue, targets: &[Block]) {
        let (block, chain) = (self.dag.current_block(), self.flush());
        self.state.indirect_jumps.push((block, chain, address, targets.to_vec()));
    }

    /// Code for an edge goes where its label points, so a label can serve one indirect jump only. Any
    /// other that may go there compares its address first.
    pub(super) fn lower_indirect_jumps(&mut self) {
        let mut is_taken = SecondaryMap::new();
        for (block, chain, address, targets) in std::mem::take(&mut self.state.indirect_jumps) {
            self.switch_to(block);
            self.state.root = chain;
            self.lower_indirect_jump(address, targets, &mut is_taken);
        }
    }

    fn lower_indirect_jump(
        &mut self,
        address: SDValue,
        mut targets: Vec<Block>,
        is_taken: &mut SecondaryMap<Block, bool>,
    ) {
        targets.sort_unstable();
        targets.dedup();
        let mut edges = Vec::new();
        for target in targets {
            let Some(label) = self.dag[target].label else { continue };
            if std::mem::replace(&mut is_taken[target], true) {
                let label = self.symbol_address(label);
                let is_target = self.dag.icmp(IntCond::Eq, address, label);
                self.exit_if(is_target, target);
            } else {
                edges.push(Edge { target, weight: 1.0 });
            }
        }
        if edges.is_empty() {
            self.unreachable()
        } else {
            self.terminate(Opcode::IndirectJump, Some(address), NO_TABLE, &edges)
        }
    }

    /// The two halves of a condition that is their `and` (true) or their `or` (false).
    fn halves(&self, condition: SDValue) -> Option<(SDValue, SDValue, bool)> {
        match (self.dag[condition].opcode, self.dag.operands(condition.node())) {
            (Opcode::And, &[a, b]) => Some((a, b, true)),
            (Opcode::Or, &[a, b]) => Some((a, b, false)),
            (Opcode::Select, &[a, b, no]) if self.dag.is_constant(no, 0) => Some((a, b, true)),
            (Opcode::Select, &[a, yes, b]) if self.dag.is_constant(yes, 1) => Some((a, b, false)),
            _ => None,
        }
    }

    /// Turns a branch on `a && b` or `a || b` into two, so that neither need be put in a register.
    /// Returns whether it did.
    pub(super) fn split_condition(&mut self, block: Block, is_half: bool) -> bool {
        let branch = self.dag.last_node(block);
        let Some(&[_, condition]) = self.dag.matching(branch.value(), Opcode::Branch) else { return false };
        let Some((first, second, is_and)) = self.halves(condition) else { return false };
        // A half of a condition that was split is still used by that condition, which is now dead.
        let is_shared = self.dag.use_count(condition) > 1 + u32::from(is_half)
            || self.origin(self.dag[condition].block) != self.origin(block);
        if is_shared || self.dag[first].is_leaf() || self.dag[second].is_leaf() {
            return false;
        }
        self.dag.append_to(block);
        let rest = self.continuation();
        // Each half takes an equal share of the edge that either can decide.
        let (decided, mut edges) = (usize::from(is_and), self.dag[block].successors.clone());
        edges[decided].weight /= 2.0;
        self.dag[rest].has_measured_weights = self.dag[block].has_measured_weights;
        self.dag[block].successors[decided] = edges[decided];
        self.dag[block].successors[1 - decided] = Edge { target: rest, weight: edges[0].weight + edges[1].weight };
        self.dag.set_operand(branch, 1, first);
        self.switch_to(rest);
        self.terminate(Opcode::Branch, Some(second), 0, &edges);
        true
    }
}
