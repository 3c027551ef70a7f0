//! Instruction selection: covers the DAG with the target's `select` rules.
//!
//! Nodes are visited from the end of the function to its start, users before operands. A node is
//! selected only if it has an effect or a selected instruction has asked for it in a register, so
//! whatever was folded into all of its users costs nothing. A rule names an operand's register before
//! that is known, by a stand-in that holds the node's number; the last pass fills these in.

mod folding;
mod leaf;
mod schedule;
mod skeleton;

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use smallvec::SmallVec;

pub use schedule::schedule;

use crate::dag::{Block, NodeId, Opcode, SDValue, SelectionDAG, ValueType};
use crate::error::{Error, Result};
use crate::isa::{Description, Features, InstInfo, Legality, Reg, RegSet, RelocationModel, Subtarget};
use crate::machine::{Anchor, Inst, MachineFunction, Marker, PoolEntry, VirtualReg};
use crate::module::Module;

/// A target's `select` rules. They return the register that holds the node's value.
pub type SelectRules = fn(&mut Selector<'_>, SDValue) -> Option<Reg>;

/// The bit that makes a register number a stand-in for a node's.
const STAND_IN: u32 = 1 << 31;

#[derive(Clone, Copy)]
struct NodeState {
    /// Where its value is, once it is selected.
    reg: Reg,
    /// Two nodes with the same number are in one block, with no side effect between them.
    epoch: u32,
    is_needed: bool,
    feeds_phi: bool,
}

/// What selection keeps from function to function, for its memory.
#[derive(Default)]
pub struct SelectorMemory {
    nodes: Vec<NodeState>,
    /// Arguments and call results that are needed, and not yet copied out of their registers.
    arrivals: Vec<NodeId>,
    /// Constants that are made before a loop: the register of each, and the instructions for each block.
    hoisted_regs: HashMap<(SDValue, Block), Reg>,
    hoisted_insts: HashMap<Block, SmallVec<[Inst; 2]>>,
    /// The leaf that was last made where it is used, and its register.
    last_leaf: Option<(SDValue, Reg)>,
    pool: HashMap<PoolEntry, u32>,
}

/// What a rule works with.
pub struct Selector<'a> {
    pub dag: &'a SelectionDAG,
    pub subtarget: &'a Subtarget,
    pub legality: &'a Legality,
    pub features: Features,
    module: &'a Module,
    description: &'static Description,
    rules: SelectRules,
    optimize: bool,
    out: &'a mut MachineFunction,
    memory: &'a mut SelectorMemory,
    /// The node being selected.
    root: NodeId,
    /// Where the root's instructions start.
    group_start: usize,
    has_deleted: bool,
    /// A node that no rule matched.
    failure: Option<NodeId>,
}

/// Fills `out` with the machine code of `dag`, which must be legal.
pub fn select(
    dag: &SelectionDAG,
    module: &Module,
    subtarget: &Subtarget,
    rules: SelectRules,
    optimize: bool,
    memory: &mut SelectorMemory,
    out: &mut MachineFunction,
) -> Result<()> {
    let (description, features, root) = (subtarget.description, subtarget.features, NodeId::new(0));
    let mut selector = Selector {
        dag,
        subtarget,
        legality: &subtarget.legality,
        features,
        module,
        description,
        rules,
        optimize,
        out,
        memory,
        root,
        group_start: 0,
        has_deleted: false,
        failure: None,
    };
    selector.build_skeleton();
    for &block in dag.blocks().iter().rev() {
        selector.select_block(block);
    }
    match selector.failure {
        Some(node) => Err(Error::new(format!("no instruction matches `{}`", dag.node_text(node)))),
        None => {
            selector.finish();
            Ok(())
        }
    }
}

impl Selector<'_> {
    #[inline]
    fn state(&self, value: SDValue) -> &NodeState {
        &self.memory.nodes[value.node().index()]
    }

    /// Instructions are gathered backwards: each node's are emitted in order, and then turned round.
    fn select_block(&mut self, block: Block) {
        let (dag, start) = (self.dag, self.out.insts.len());
        let (entry, terminator) = (dag.entry_token(block).node(), dag.last_node(block));
        let mut node = terminator;
        while node != entry {
            if self.state(node.value()).is_needed || dag[node].is_pinned() {
                (self.root, self.group_start) = (node, self.out.insts.len());
                self.select_node(node);
                if dag.has_tags() {
                    let line = dag.tag(node);
                    self.out.insts[self.group_start..]
                        .iter_mut()
                        .filter(|inst| inst.line == 0)
                        .for_each(|inst| inst.line = line);
                }
                self.out.insts[self.group_start..].reverse();
            }
            if node == terminator && !self.memory.hoisted_insts.is_empty() {
                self.out.insts.extend(self.memory.hoisted_insts.remove(&block).into_iter().flatten());
            }
            node = dag.previous(node);
        }
        if std::mem::take(&mut self.has_deleted) {
            self.out.insts.extract_if(start.., |inst| *inst == Inst::DELETED).for_each(drop);
        }
        self.copy_arrivals_of(Opcode::CallResult);
        self.copy_arrivals_of(Opcode::Argument);
        self.emit(Inst::marking(Marker::Label { block: dag[block].position, align: 1 }));
        self.out.blocks[dag[block].position as usize].insts = start as u32..self.out.insts.len() as u32;
    }

    fn select_node(&mut self, node: NodeId) {
        let (dag, value) = (self.dag, node.value());
        let stack_pointer = self.description.convention.stack_pointer;
        let reg = match dag[node].opcode {
            Opcode::Phi => return,
            Opcode::Argument | Opcode::CallResult => return self.memory.arrivals.push(node),
            Opcode::Jump => return self.emit(Inst::new(self.description.jump)),
            Opcode::Unreachable => return self.emit(Inst::new(Inst::UNREACHABLE)),
            Opcode::WriteStackPointer => return self.pass(stack_pointer, dag.operand(value, 1)),
            Opcode::Call
            | Opcode::Invoke
            | Opcode::TailCall
            | Opcode::Ret
            | Opcode::Assembly
            | Opcode::ExchangePair => {
                return self.select_transfer(node);
            }
            Opcode::FramePointer => self.copy_from(self.description.convention.frame_pointer, ValueType::POINTER),
            Opcode::ReadStackPointer => self.copy_from(stack_pointer, ValueType::POINTER),
            Opcode::Freeze => self.reg(dag.operand(value, 0)),
            _ => self.apply_rules(value),
        };
        if dag[node].opcode.accesses_memory() && !dag.mem_operand(node).is_plain() {
            let accesses = self.out.insts[self.group_start..]
                .iter_mut()
                .filter(|inst| self.description.instructions[usize::from(inst.opcode)].memory_bytes > 0);
            accesses.for_each(|inst| inst.cond = Inst::ORDERED);
        }
        self.memory.nodes[node.index()].reg = reg;
    }

    #[inline]
    fn apply_rules(&mut self, value: SDValue) -> Reg {
        (self.rules)(self, value).unwrap_or_else(|| {
            self.failure = Some(value.node());
            self.define(Inst::new(Inst::COPY), ValueType::POINTER)
        })
    }

    fn select_transfer(&mut self, node: NodeId) {
        let (dag, mut passed) = (self.dag, RegSet::EMPTY);
        let (operands, registers) = (dag.operands(node), dag.list(node));
        let values = || {
            registers
                .iter()
                .map(|&number| Reg::physical(number as u32))
                .zip(&operands[operands.len() - registers.len()..])
        };
        // Constants come last, so that the other values may still be in any of these registers.
        for is_leaf in [false, true] {
            for (reg, &value) in
                values().filter(|(_, value)| dag[**value].is_leaf() == is_leaf && dag[**value].opcode != Opcode::Undef)
            {
                self.pass(reg, value);
                passed |= RegSet::of(reg);
            }
        }
        match dag[node].opcode {
            Opcode::Assembly => {
                self.emit(Inst { displacement: dag[operands[1]].payload() as i32, ..Inst::new(Inst::ASSEMBLY) })
            }
            _ => _ = self.apply_rules(node.value()),
        }
        self.out.clobbered |= passed;
        if let Some(transfer) = self.out.insts.last_mut() {
            transfer.imm = passed.0 as i64;
            let vectors = values().map(|(_, &value)| dag.ty(value)).filter(|ty| ty.is_vector());
            transfer.shape = vectors.max_by_key(|ty| ty.bits()).unwrap_or(transfer.shape);
        }
        self.out.has_calls |= matches!(dag[node].opcode, Opcode::Call | Opcode::Invoke);
        if node != dag.last_node(dag[node].block) {
            self.copy_arrivals_of(Opcode::CallResult);
        }
    }

    fn copy_arrivals_of(&mut self, opcode: Opcode) {
        let mut index = 0;
        while let Some(&node) = self.memory.arrivals.get(index) {
            if self.dag[node].opcode == opcode {
                self.memory.arrivals.swap_remove(index);
                self.memory.nodes[node.index()].reg =
                    self.copy_from(Reg::physical(self.dag[node].immediate), self.dag[node].ty);
                if let Some((trace, copy)) = self.dag.trace.as_ref().zip(self.out.insts.last_mut()) {
                    copy.line = trace.origin(node).as_u32();
                }
            } else {
                index += 1;
            }
        }
    }

    /// Whether the program will be linked at a fixed address.
    pub fn is_static(&self) -> bool {
        self.subtarget.relocation_model == RelocationModel::Static
    }

    /// The register that holds `value`.
    #[inline]
    pub fn reg(&mut self, value: SDValue) -> Reg {
        if self.dag[value].is_leaf() {
            return self.leaf_reg(value);
        }
        self.memory.nodes[value.node().index()].is_needed = true;
        Reg(STAND_IN | value.node().as_u32())
    }

    /// Like [`reg`](Self::reg), but `zero` for a constant of all zero bits. It must not become a rule's result.
    #[inline]
    pub fn reg_or_zero(&mut self, value: SDValue, zero: Reg) -> Reg {
        if self.dag[value].opcode == Opcode::Constant && self.dag[value].payload() == 0 {
            zero
        } else {
            self.reg(value)
        }
    }

    #[inline]
    pub fn emit(&mut self, inst: Inst) {
        self.out.insts.push(inst);
    }

    #[inline]
    fn new_reg(&mut self, ty: ValueType) -> Reg {
        self.out.virtual_regs.push(VirtualReg {
            class: self.description.class_of(ty),
            bytes: ty.bytes() as u8,
            recipe: None,
        });
        Reg::virtual_at(self.out.virtual_regs.len() - 1)
    }

    /// Emits `inst` with a new register for its result.
    pub fn define(&mut self, mut inst: Inst, ty: ValueType) -> Reg {
        inst.regs[0] = self.new_reg(ty);
        if inst.regs[1..] == [Reg::NONE; 4] {
            let info = &self.description.instructions[usize::from(inst.opcode)];
            let is_constant = info.memory_bytes == 0 || matches!(inst.anchor, Anchor::Pool(_) | Anchor::Got(_));
            if is_constant
                && !info.is(InstInfo::SETS_FLAGS | InstInfo::READS_FLAGS | InstInfo::EFFECT)
                && info.fixed_uses.is_empty()
            {
                self.out.virtual_regs[inst.regs[0].index()].recipe = Some(self.out.recipes.len() as u32);
                self.out.recipes.push(inst);
            }
        }
        self.emit(inst);
        inst.regs[0]
    }

    pub fn copy_from(&mut self, physical: Reg, ty: ValueType) -> Reg {
        self.define(Inst::unary(Inst::COPY, Reg::NONE, physical), ty)
    }

    pub fn copy_to(&mut self, physical: Reg, source: Reg) {
        self.emit(Inst::unary(Inst::COPY, physical, source));
    }

    /// The virtual register behind a stand-in. It is widened to all of the types that it is seen as.
    #[inline]
    fn resolve(&mut self, reg: Reg) -> Reg {
        let is_stand_in = |reg: Reg| (STAND_IN..u32::MAX).contains(&reg.0);
        let (mut found, mut bytes) = (reg, 0);
        while is_stand_in(found) {
            let node = NodeId::from_u32(found.0 & !STAND_IN);
            (found, bytes) = (self.memory.nodes[node.index()].reg, bytes.max(self.dag[node].ty.bytes() as u8));
        }
        if found != reg {
            self.memory.nodes[(reg.0 & !STAND_IN) as usize].reg = found;
            let size = &mut self.out.virtual_regs[found.index()].bytes;
            *size = bytes.max(*size);
        }
        found
    }

    fn finish(&mut self) {
        let mut insts = std::mem::take(&mut self.out.insts);
        insts.reverse();
        for reg in insts.iter_mut().flat_map(|inst| &mut inst.regs[1..]).filter(|reg| **reg != Reg::NONE) {
            *reg = self.resolve(*reg);
        }
        for index in 0..self.out.phi_operands.len() {
            self.out.phi_operands[index] = self.resolve(self.out.phi_operands[index]);
        }
        let count = insts.len() as u32;
        self.out.blocks.iter_mut().for_each(|block| block.insts = count - block.insts.end..count - block.insts.start);
        self.out.insts = insts;
    }
}
