//! Leaves in registers. Each is one instruction, made where it is used, or before the loop that uses
//! it if it is costly. The allocator may make it again anywhere.

use cranelift_entity::EntityRef;

use super::Selector;
use crate::dag::{Block, Opcode, SDValue};
use crate::isa::{InstInfo, Reg};
use crate::machine::{Address, Anchor, Inst, PoolEntry};

/// In instructions.
const MAX_SHARING_DISTANCE: usize = 16;

impl Selector<'_> {
    fn materialize(&mut self, leaf: SDValue) -> Reg {
        let reg = self.apply_rules(leaf);
        let bytes = &mut self.out.virtual_regs[reg.index()].bytes;
        *bytes = (self.dag.ty(leaf).bytes() as u8).max(*bytes);
        reg
    }

    /// The block before the loop that the root is in, if `leaf` is worth a register throughout it.
    pub(super) fn hoisting_place(&self, leaf: SDValue) -> Option<Block> {
        let (node, block) = (&self.dag[leaf], &self.dag[self.dag[self.root].block]);
        let place = self.dag[block.loop_header.filter(|_| self.optimize)?].dominator;
        let is_cheap = match node.opcode {
            Opcode::Constant => {
                node.payload() == 0
                    || node.ty.is_int()
                        && !node.ty.is_vector()
                        && self.subtarget.description.cheap_constants.contains(&node.payload())
            }
            opcode => matches!(opcode, Opcode::Undef | Opcode::FrameAddress),
        };
        (!is_cheap && block.frequency > 2.0 * self.dag[place].frequency).then_some(place)
    }

    /// If the leaf was just made for a later node, with no call between, that moves up to here.
    fn local_leaf_reg(&mut self, leaf: SDValue) -> Reg {
        let instructions = self.description.instructions;
        let zero_bits = |value: SDValue| {
            let node = &self.dag[value];
            (node.ty.is_vector() && !node.ty.is_mask() && node.opcode == Opcode::Constant && node.payload() == 0)
                .then(|| node.ty.bits())
        };
        let is_same = |last: SDValue| last == leaf || zero_bits(leaf).is_some_and(|bits| zero_bits(last) == Some(bits));
        if let Some((_, reg)) = self.memory.last_leaf.filter(|&(last, _)| is_same(last))
            && !matches!(self.dag[self.root].opcode, Opcode::Call | Opcode::Assembly)
            && let Some(later) = self.out.insts[..self.group_start]
                .iter_mut()
                .rev()
                .take(MAX_SHARING_DISTANCE)
                .take_while(|inst| {
                    inst.opcode != Inst::MARKER
                        && !instructions[usize::from(inst.opcode)].is(InstInfo::CALL | InstInfo::PASSES)
                })
                .find(|inst| inst.regs[0] == reg)
        {
            let inst = std::mem::replace(later, Inst::DELETED);
            self.has_deleted = true;
            self.emit(inst);
            return reg;
        }
        let reg = self.materialize(leaf);
        self.memory.last_leaf = Some((leaf, reg));
        reg
    }

    pub(super) fn leaf_reg(&mut self, leaf: SDValue) -> Reg {
        let Some(place) = self.hoisting_place(leaf) else { return self.local_leaf_reg(leaf) };
        if let Some(&reg) = self.memory.hoisted_regs.get(&(leaf, place)) {
            return reg;
        }
        let reg = self.materialize(leaf);
        self.memory.hoisted_regs.insert((leaf, place), reg);
        self.memory.hoisted_insts.entry(place).or_default().extend(self.out.insts.pop());
        reg
    }

    /// A register for a phi's operand, which has a recipe and no definition.
    pub(super) fn leaf_recipe(&mut self, leaf: SDValue) -> Reg {
        if self.state(leaf).reg == Reg::NONE && self.dag[leaf].opcode != Opcode::Undef {
            self.memory.nodes[leaf.node().index()].reg = self.materialize(leaf);
            self.out.insts.pop();
        }
        self.state(leaf).reg
    }

    /// Puts `value` in a physical register.
    pub(super) fn pass(&mut self, physical: Reg, value: SDValue) {
        if !self.dag[value].is_leaf() {
            let source = self.reg(value);
            return self.copy_to(physical, source);
        }
        let known = (self.out.virtual_regs.len(), self.out.recipes.len());
        self.apply_rules(value);
        self.out.virtual_regs.truncate(known.0);
        self.out.recipes.truncate(known.1);
        if let Some(inst) = self.out.insts.last_mut() {
            inst.regs[0] = physical;
        }
    }

    /// The address of a read-only copy of `bytes`.
    pub fn pool_address(&mut self, bytes: PoolEntry) -> Address {
        let pool = &mut self.out.pool;
        let index = self.memory.pool.entry(bytes).or_insert_with_key(|bytes| {
            pool.push(bytes.clone());
            pool.len() as u32 - 1
        });
        Address::at(Anchor::Pool(*index))
    }
}
