//! Type and operation legalization, in one walk.
//!
//! A node that the tables call legal costs one lookup. Any other is rewritten one step, into nodes
//! that may be illegal themselves and are visited next. A value of an illegal type ends up as a
//! `join` of its promoted value or of its parts. Since operands are visited first, a user always
//! finds such an operand to be a `join` or a leaf; once its last user is rewritten the `join` is gone.
//!
//! The bits of a promoted value above its width hold anything, except in a mask (a vector of `i1`),
//! whose lanes are all ones or all zeros, at whatever width suited the node that made it.
//!
//! A vector is widened, split or promoted until its type is legal, and an operation on it is then
//! expanded, or done on halves. Only last is it done lane by lane.

mod bitcast;
mod convert;
mod convert_lanes;
mod lanes;
mod lanewise;
mod mask;
mod masked;
mod memory;
mod pieces;
mod shuffle;
mod shuffle_steps;
mod soft_float;
mod wide;

use crate::abi::{self, Parts};
use crate::dag::{FrameSlot, NodeId, Opcode, OpcodeInfo, SDValue, SelectionDAG, ValueType, Walk};
use crate::error::{Error, Result};
use crate::isa::{Action, Legality, Subtarget, TypeAction};
use crate::module::Module;
use crate::rewrite::{Ledger, Rewriter, rules};

/// A target's own `expand` rules, for table entries that say `custom`.
pub type CustomRules = fn(&mut Rewriter<'_>, SDValue) -> Option<SDValue>;

struct Legalizer<'a> {
    dag: &'a mut SelectionDAG,
    legality: &'a Legality,
    subtarget: &'a Subtarget,
    module: &'a Module,
    custom: CustomRules,
    ledger: Ledger,
    /// Phis of illegal types, with the phis of their registers, which get their operands last.
    split_phis: Vec<(NodeId, Parts)>,
    extended_slot: Option<FrameSlot>,
}

/// Leaves only legal nodes in `dag`, and returns whether it had any others.
pub fn legalize(dag: &mut SelectionDAG, subtarget: &Subtarget, module: &Module, custom: CustomRules) -> Result<bool> {
    let (known, mut walk) = (dag.node_bound(), Walk::default());
    walk.start(dag);
    let mut legalizer = Legalizer {
        dag,
        legality: &subtarget.legality,
        subtarget,
        module,
        custom,
        ledger: Ledger::new(0),
        split_phis: Vec::new(),
        extended_slot: None,
    };
    legalizer.visit_all(&mut walk)?;
    for (phi, parts) in std::mem::take(&mut legalizer.split_phis) {
        legalizer.complete_phi(phi, &parts);
        legalizer.visit_all(&mut walk)?;
    }
    Ok(dag.node_bound() != known)
}

/// Whether `node` is one that selection can take.
#[inline]
pub fn is_legal(dag: &SelectionDAG, legality: &Legality, node: NodeId) -> bool {
    let data = &dag[node];
    if data.opcode.is(OpcodeInfo::STRUCTURAL | OpcodeInfo::MASKED) {
        if data.opcode.is(OpcodeInfo::MASKED) {
            return masked::is_legal(dag, legality, node);
        }
        return data.opcode != Opcode::Part && (data.ty == ValueType::CHAIN || legality.is_legal_type(data.ty));
    }
    legality.is_legal_from(data.opcode, dag.key_type(node), dag.source_type(node))
}

impl Legalizer<'_> {
    fn visit_all(&mut self, walk: &mut Walk) -> Result<()> {
        while let Some(node) = walk.next(self.dag) {
            if !is_legal(self.dag, self.legality, node) {
                self.visit(node)?;
            }
        }
        Ok(())
    }

    fn visit(&mut self, node: NodeId) -> Result<()> {
        let opcode = self.dag[node].opcode;
        if self.dag.is_unused(node) {
            self.dag.remove(node);
        } else if opcode == Opcode::Phi {
            self.split_phi(node);
        } else if self.legality.is_one_instruction(opcode, self.dag[node].ty) {
        } else if self.has_soft_type(node) {
            let results = self.soften(node)?.ok_or_else(|| self.no_lowering(node))?;
            self.dag.replace_node(node, &results);
        } else if opcode.accesses_memory() {
            let results = self.access(node).ok_or_else(|| self.no_lowering(node))?;
            self.dag.replace_node(node, &results);
        } else if opcode != Opcode::Join {
            let value = self.rewrite(node.value())?.ok_or_else(|| self.no_lowering(node))?;
            self.dag.replace_node(node, &[value]);
        }
        Ok(())
    }

    fn no_lowering(&self, node: NodeId) -> Error {
        let (name, key, source) = (self.dag[node].opcode.name(), self.dag.key_type(node), self.dag.source_type(node));
        let origin = if source == key { String::new() } else { format!(" from {source}") };
        Error::unsupported(format_args!("`{name}` on {key}{origin}"))
    }

    /// One step towards legality for a node that has one result.
    fn rewrite(&mut self, value: SDValue) -> Result<Option<SDValue>> {
        let (opcode, key, source) =
            (self.dag[value].opcode, self.dag.key_type(value.node()), self.dag.source_type(value.node()));
        let has_legal_types = self.legality.is_legal_type(key) && self.legality.is_legal_type(source);
        let found = match opcode {
            Opcode::Part => Some(self.part(value)),
            Opcode::ThreadAddress => Some(abi::thread_address(self.dag, self.subtarget, self.module, value)?),
            Opcode::Bitcast => Some(self.bitcast(value)),
            Opcode::Shuffle => Some(self.shuffle(value)),
            Opcode::Zext | Opcode::Sext | Opcode::Anyext | Opcode::Trunc => self.resize(value),
            Opcode::BuildVector
            | Opcode::Splat
            | Opcode::ExtractLane
            | Opcode::InsertLane
            | Opcode::ExtractElement
            | Opcode::InsertElement => self.move_lanes(value),
            _ if key.is_vector() => self.vector_operation(value),
            _ if has_legal_types => self.by_table(value),
            _ => self.on_illegal_scalar(value),
        };
        if found.is_some() { Ok(found) } else { self.call_or_expand(value) }
    }

    fn call_or_expand(&mut self, value: SDValue) -> Result<Option<SDValue>> {
        let (opcode, key, source) =
            (self.dag[value].opcode, self.dag.key_type(value.node()), self.dag.source_type(value.node()));
        let Some(name) = abi::libcall_name(opcode, key, source) else { return Ok(self.expand(value)) };
        let (callee, arguments) = (abi::runtime_address(self.dag, self.module, name)?, self.operands(value));
        Ok(Some(abi::pure_call(self.dag, self.subtarget, callee, &arguments, key)))
    }

    /// Follows the table for an operation on legal types. A library call is left to the caller.
    fn by_table(&mut self, value: SDValue) -> Option<SDValue> {
        let (opcode, key, source) =
            (self.dag[value].opcode, self.dag.key_type(value.node()), self.dag.source_type(value.node()));
        match self.legality.action(opcode, key, source) {
            Action::Promote => {
                let wide = self
                    .legality
                    .wider_types(key)
                    .find(|&wide| self.legality.action(opcode, wide, wide) != Action::Promote)?;
                self.promote(value, wide)
            }
            Action::Custom => (self.custom)(&mut self.rewriter(), value),
            Action::Expand => self.expand(value),
            _ => None,
        }
    }

    fn on_illegal_scalar(&mut self, value: SDValue) -> Option<SDValue> {
        let (opcode, key, source) =
            (self.dag[value].opcode, self.dag.key_type(value.node()), self.dag.source_type(value.node()));
        match (self.legality.type_action(key), self.legality.type_action(source)) {
            (TypeAction::Promote(wide), _) => self.promote(value, wide),
            (TypeAction::Split { .. }, _) => self.on_limbs(value),
            (_, TypeAction::Promote(wide)) => {
                // A zero-extended value is in the wider type's signed range.
                let extension = if opcode == Opcode::Sitofp { Opcode::Sext } else { Opcode::Zext };
                let wide = self.dag.node(extension, wide, &[self.dag.operand(value, 0)]);
                Some(self.dag.node(Opcode::Sitofp, key, &[wide]))
            }
            _ => None,
        }
    }

    fn rewriter(&mut self) -> Rewriter<'_> {
        Rewriter { dag: self.dag, legality: self.legality, ledger: &mut self.ledger, is_legalized: false }
    }

    fn expand(&mut self, value: SDValue) -> Option<SDValue> {
        rules::expand(&mut self.rewriter(), value)
    }

    fn promote(&mut self, value: SDValue, wide: ValueType) -> Option<SDValue> {
        rules::promote(&mut self.rewriter(), value, wide)
    }

    fn operands(&self, value: SDValue) -> Parts {
        Parts::from_slice(self.dag.operands(value.node()))
    }

    /// A node like `value`'s, on other operands.
    fn copy_of(&mut self, value: SDValue, ty: ValueType, operands: &[SDValue]) -> SDValue {
        self.dag.node_with(self.dag[value].opcode, ty, operands, self.dag[value].immediate)
    }

    /// The lanes from `first` on of the leaf `value`, as a leaf of type `ty`.
    fn leaf_as(&mut self, value: SDValue, ty: ValueType, first: u32) -> SDValue {
        let lanes = (first..first + ty.lanes()).map(|lane| match self.dag.constant_lane(value, lane) {
            Some(bits) => self.dag.constant(ty.lane(), bits.into()),
            None => self.dag.undef(ty.lane()),
        });
        let lanes: Parts = lanes.collect();
        if ty.is_vector() { self.dag.build_vector(ty, &lanes) } else { lanes[0] }
    }

    /// The wider value that holds an operand whose type is promoted.
    fn promoted(&mut self, value: SDValue) -> SDValue {
        match self.legality.type_action(self.dag.ty(value)) {
            TypeAction::Promote(wide) if self.dag[value].is_leaf() => self.leaf_as(value, wide, 0),
            TypeAction::Promote(_) => self.dag.operand(value, 0),
            _ => value,
        }
    }

    /// The parts of an operand whose type is split. A legal value is its own one part.
    fn parts(&mut self, value: SDValue) -> Parts {
        let ty = self.dag.ty(value);
        let TypeAction::Split { part, count } = self.legality.type_action(ty) else {
            return Parts::from_slice(&[value]);
        };
        if !self.dag[value].is_leaf() {
            return self.operands(value);
        }
        let leaf = |index: u32| match self.dag.constant_lane(value, 0) {
            Some(low) if !ty.is_vector() && index > 0 => self.dag.constant(part, (low >> 63).into()),
            _ => self.leaf_as(value, part, index * part.lanes()),
        };
        (0..count).map(leaf).collect()
    }

    /// The value of type `ty` that has these parts, or this promoted value.
    fn assemble(&mut self, ty: ValueType, parts: &[SDValue]) -> SDValue {
        if self.legality.is_legal_type(ty) { parts[0] } else { self.dag.node(Opcode::Join, ty, parts) }
    }

    fn part(&mut self, value: SDValue) -> SDValue {
        let (whole, index) = (self.dag.operand(value, 0), self.dag[value].immediate);
        let (inner, index) = match self.legality.type_action(self.dag.ty(whole)) {
            TypeAction::Legal => return whole,
            TypeAction::Promote(wide) => {
                let held = self.promoted(whole);
                (self.dag.resize(Opcode::Sext, held, wide), index)
            }
            TypeAction::Split { part, .. } => {
                let each = self.legality.registers(part).1;
                let part = if self.dag[whole].is_leaf() {
                    self.parts(whole)[(index / each) as usize]
                } else {
                    self.dag.operand(whole, (index / each) as usize)
                };
                (part, index % each)
            }
        };
        self.dag.node_with(Opcode::Part, self.dag.ty(value), &[inner], index)
    }

    /// The old phi stays until the end, to keep track of its operands as they are legalized.
    fn split_phi(&mut self, phi: NodeId) {
        let ty = self.dag[phi].ty;
        let (register, count) = self.legality.registers(ty);
        let parts: Parts = (0..count).map(|_| self.dag.node(Opcode::Phi, register, &[])).collect();
        let joined = abi::join(self.dag, self.legality, ty, &parts);
        self.dag.replace_all_uses(phi.value(), joined);
        self.split_phis.push((phi, parts));
    }

    fn complete_phi(&mut self, phi: NodeId, parts: &[SDValue]) {
        let mut operands = vec![Vec::new(); parts.len()];
        for (index, incoming) in self.operands(phi.value()).into_iter().enumerate() {
            self.dag.insert_before(self.dag.last_node(self.dag[self.dag[phi].block].predecessors[index]));
            operands
                .iter_mut()
                .zip(abi::split(self.dag, self.legality, incoming))
                .for_each(|(list, register)| list.push(register));
        }
        for (&part, operands) in parts.iter().zip(&operands) {
            if !self.dag[part].is_dead() {
                self.dag.set_phi_operands(part.node(), operands);
            }
        }
        self.dag.remove(phi);
    }
}
