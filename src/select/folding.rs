//! Whether an operand may become part of its user's instruction.

use super::Selector;
use crate::dag::{FrameSlot, NodeFlags, Opcode, SDValue, ValueType};
use crate::machine::{Address, Anchor};
use crate::module::SymbolId;

/// Of a constant that is added to a symbol or a slot.
const MAX_OFFSET: u64 = 1 << 20;

impl Selector<'_> {
    /// Whether the pure node `value` may be done again at the root: anywhere but deeper in a loop.
    #[inline]
    pub fn can_fold(&self, value: SDValue) -> bool {
        let (home, here) = (self.dag[value].block, self.dag[self.root].block);
        home == here || self.dag[value].is_leaf() || self.dag[here].loop_depth <= self.dag[home].loop_depth
    }

    /// Whether the load `value` may move down to the root, and then be done nowhere else.
    #[inline]
    pub fn can_fold_load(&self, value: SDValue) -> bool {
        let state = self.state(value);
        state.epoch == self.state(self.root.value()).epoch
            && !state.is_needed
            && self.dag.has_one_use(value)
            && self.dag.mem_operand(value.node()).is_plain()
    }

    /// Whether the root alone looks inside `value`.
    #[inline]
    pub fn is_sole_reader(&self, value: SDValue) -> bool {
        value.node() == self.root || self.dag.has_one_use(value)
    }

    /// Whether `value` will be in a register whatever the root does.
    #[inline]
    pub fn is_in_register(&self, value: SDValue) -> bool {
        self.state(value).is_needed
    }

    #[inline]
    pub fn feeds_phi(&self, value: SDValue) -> bool {
        self.state(value).feeds_phi
    }

    /// Whether `value` is in the root's block.
    #[inline]
    pub fn is_near(&self, value: SDValue) -> bool {
        self.dag[value].block == self.dag[self.root].block
    }

    /// What the address of a leaf is relative to.
    pub fn anchor_of(&self, leaf: SDValue) -> Anchor {
        let number = self.dag[leaf].immediate;
        match self.dag[leaf].opcode {
            Opcode::GlobalAddress => Anchor::Symbol(SymbolId::from_u32(number)),
            Opcode::GotAddress => Anchor::Got(SymbolId::from_u32(number)),
            Opcode::FrameAddress => Anchor::Slot(FrameSlot::from_u32(number)),
            Opcode::TableAddress => Anchor::Table(number),
            _ => Anchor::None,
        }
    }

    /// `value` as an anchor or a register, plus a constant. `fits` says whether an offset can go with
    /// a register. A symbol is used only if it and the offset are multiples of `symbol_align`, and not
    /// where a loop keeps it in a register.
    pub fn base_and_offset(
        &mut self,
        value: SDValue,
        symbol_align: Option<u64>,
        fits: impl Fn(i64) -> bool,
    ) -> Address {
        let dag = self.dag;
        let is_sum =
            dag[value].opcode == Opcode::Add || dag[value].opcode == Opcode::Or && dag[value].has(NodeFlags::DISJOINT);
        let offset = is_sum
            .then(|| dag.signed_constant(dag.operand(value, 1)))
            .flatten()
            .filter(|offset| offset.unsigned_abs() < MAX_OFFSET);
        let (base, displacement) = offset.map_or((value, 0), |offset| (dag.operand(value, 0), offset as i32));
        let is_anchor = match dag[base].opcode {
            Opcode::GlobalAddress => {
                symbol_align.is_some_and(|align| {
                    (self.module.symbols[SymbolId::from_u32(dag[base].immediate)].align | displacement as u64)
                        .is_multiple_of(align)
                }) && (value.node() == self.root || self.hoisting_place(base).is_none())
            }
            opcode => opcode == Opcode::FrameAddress,
        };
        // After a counter's step, its old value should be dead.
        let is_worth_it = dag.has_one_use(value) || !self.feeds_phi(value);
        match offset {
            _ if is_anchor => Address { displacement, ..Address::at(self.anchor_of(base)) },
            Some(offset) if fits(offset) && is_worth_it => {
                Address { base: self.reg(base), displacement, ..Address::at(Anchor::None) }
            }
            _ => Address { base: self.reg(value), ..Address::at(Anchor::None) },
        }
    }

    /// The operands of a commutative instruction, with one that could come from memory second.
    #[inline]
    pub fn load_second(&self, a: SDValue, b: SDValue) -> (SDValue, SDValue) {
        let is_foldable = |value: SDValue| self.dag[value].opcode == Opcode::Load && self.can_fold_load(value);
        if is_foldable(a) && !is_foldable(b) && !self.dag[b].is_leaf() { (b, a) } else { (a, b) }
    }

    /// Where an instruction can read the low `bytes` of `value` from. An operand wider than a word
    /// must be aligned to its size, unless the table says otherwise.
    #[inline]
    pub fn as_memory(
        &mut self,
        value: SDValue,
        bytes: u32,
        is_sole_reader: bool,
        address: fn(&mut Selector<'_>, SDValue) -> Address,
    ) -> Option<Address> {
        let node = &self.dag[value];
        match node.opcode {
            Opcode::Load
                if is_sole_reader
                    && node.ty.bytes() >= bytes
                    && node.ty != ValueType::I1
                    && self.can_fold_load(value) =>
            {
                let is_aligned = bytes <= 8
                    || self.dag.mem_operand(value.node()).align() >= bytes.into()
                    || self.legality.is_legal(Opcode::MisalignedOperand, node.ty);
                is_aligned.then(|| address(self, self.dag.operand(value, 1)))
            }
            Opcode::Constant | Opcode::ConstantVector if node.ty.is_float() || node.ty.is_vector() => {
                self.constant_in_memory(value, bytes)
            }
            _ => None,
        }
    }

    fn constant_in_memory(&mut self, value: SDValue, bytes: u32) -> Option<Address> {
        let mut entry = self
            .dag
            .constant_bytes(value)
            .filter(|entry| entry.iter().any(|&byte| byte != 0) && self.hoisting_place(value).is_none())?;
        entry.resize(entry.len().max(bytes as usize), 0);
        Some(self.pool_address(entry))
    }
}
