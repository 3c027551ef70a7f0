//! Atomic operations, each by the strategy that the legality table gives for it at its width.
//!
//! They are done on integers; a float or a vector goes in and out as its bits. Every loop gets its new
//! value from [`Update::apply`], and compares bits. Loops of load-linked and store-conditional are not
//! made here: each is one instruction until registers are allocated.

mod library;
mod masked;
mod update;

use hashbrown::HashSet;

pub use update::Update;

use super::Builder;
use crate::abi;
use crate::dag::{Block, IntCond, MemOperand, NodeFlags, Opcode, Ordering, SDValue, ValueType};
use crate::error::{Result, bail};
use crate::isa::Action;

/// A place in memory, and how it is accessed.
#[derive(Clone, Copy)]
struct Cell {
    address: SDValue,
    /// An integer.
    ty: ValueType,
    memory: MemOperand,
}

impl Cell {
    fn new(address: SDValue, ty: ValueType, memory: MemOperand) -> Result<Cell> {
        if ty.bits() < 8 || !ty.bits().is_power_of_two() {
            bail!("an atomic access is of a power of two bytes, which {ty} is not");
        }
        Ok(Cell { address, ty: ValueType::int(ty.bits()), memory })
    }

    /// Otherwise only the library's functions that take a size and pointers will do.
    fn is_usual(self) -> bool {
        self.ty.bytes() <= 16 && self.memory.align() >= self.ty.bytes().into()
    }
}

/// An update that waits until it is known whether its result is read.
pub(super) struct Deferred {
    /// The block that it will fill, and the one to go on to.
    blocks: [Block; 2],
    cell: Cell,
    update: Update,
    operand: SDValue,
    result: SDValue,
}

impl Builder<'_> {
    /// Gives nothing where plain code will do.
    fn strategy(&self, row: Opcode, cell: Cell) -> Option<Action> {
        let action =
            if cell.is_usual() { self.subtarget.legality.action(row, cell.ty, cell.ty) } else { Action::Expand };
        (!self.subtarget.is_single_threaded).then_some(action)
    }

    fn load_plainly(&mut self, cell: Cell) -> SDValue {
        self.load(cell.ty, cell.address, cell.memory.atomic(Ordering::NotAtomic))
    }

    fn store_plainly(&mut self, cell: Cell, value: SDValue) {
        self.store(value, cell.address, cell.memory.atomic(Ordering::NotAtomic));
    }

    /// `not_atomic` holds back the compiler alone.
    pub fn fence(&mut self, ordering: Ordering) {
        let ordering = if self.subtarget.is_single_threaded { Ordering::NotAtomic } else { ordering };
        self.effect_with(Opcode::Fence, ValueType::CHAIN, &[], ordering as u32);
    }

    fn fence_if(&mut self, is_needed: bool, ordering: Ordering) {
        if is_needed {
            self.fence(ordering);
        }
    }

    pub fn atomic_load(&mut self, ty: ValueType, address: SDValue, memory: MemOperand) -> Result<SDValue> {
        let (cell, ordering) = (Cell::new(address, ty, memory)?, memory.ordering());
        let bits = match self.strategy(Opcode::AtomicLoad, cell) {
            None => self.load_plainly(cell),
            Some(Action::Legal) => self.load(cell.ty, address, memory),
            Some(Action::Fenced) => {
                self.fence_if(ordering == Ordering::SequentiallyConsistent, ordering);
                let bits = self.load(cell.ty, address, memory);
                self.fence_if(ordering.acquires(), Ordering::Acquire);
                bits
            }
            Some(Action::CasLoop) => {
                let zero = self.dag.constant(cell.ty, 0);
                self.exchange_if_equal(cell, zero, zero)?
            }
            Some(_) => self.call_to_access("load", cell, None)?,
        };
        Ok(self.dag.bitcast(bits, ty))
    }

    pub fn atomic_store(&mut self, value: SDValue, address: SDValue, memory: MemOperand) -> Result<()> {
        let (cell, ordering) = (Cell::new(address, self.dag.ty(value), memory)?, memory.ordering());
        let bits = self.dag.bitcast(value, cell.ty);
        match self.strategy(Opcode::AtomicStore, cell) {
            None => self.store_plainly(cell, bits),
            Some(Action::Legal) => self.store(bits, address, memory),
            Some(Action::Fenced) => {
                self.fence_if(ordering.releases(), Ordering::Release);
                self.store(bits, address, memory);
                self.fence_if(ordering == Ordering::SequentiallyConsistent, ordering);
            }
            Some(Action::CasLoop) => _ = self.update_in_loop(cell, Update::Exchange, bits)?,
            Some(_) => _ = self.call_to_access("store", cell, Some(bits))?,
        }
        Ok(())
    }

    /// Returns what was there, and whether that was `expected`. It never fails for no reason, so it
    /// serves for a weak one too. `memory` has the stronger of the orderings for success and failure.
    pub fn compare_exchange(
        &mut self,
        address: SDValue,
        expected: SDValue,
        new: SDValue,
        memory: MemOperand,
    ) -> Result<[SDValue; 2]> {
        let old = self.exchange_if_equal(Cell::new(address, self.dag.ty(new), memory)?, expected, new)?;
        Ok([old, self.dag.icmp(IntCond::Eq, old, expected)])
    }

    /// Returns what was there before.
    pub fn atomic_update(
        &mut self,
        update: Update,
        address: SDValue,
        operand: SDValue,
        memory: MemOperand,
    ) -> Result<SDValue> {
        let ty = self.dag.ty(operand);
        let cell = Cell::new(address, ty, memory)?;
        let operand = if update == Update::Exchange { self.dag.bitcast(operand, cell.ty) } else { operand };
        let old = self.update_cell(cell, update, operand)?;
        Ok(self.dag.bitcast(old, ty))
    }

    fn atomic_node(&mut self, opcode: Opcode, cell: Cell, values: &[SDValue]) -> SDValue {
        self.effect_with(opcode, cell.ty, &[&[cell.address], values].concat(), cell.memory.immediate(None))
    }

    fn exchange_if_equal(&mut self, cell: Cell, expected: SDValue, new: SDValue) -> Result<SDValue> {
        Ok(match self.strategy(Opcode::AtomicCmpxchg, cell) {
            None => {
                let old = self.load_plainly(cell);
                let is_equal = self.dag.icmp(IntCond::Eq, old, expected);
                let chosen = self.dag.select(is_equal, new, old);
                self.store_plainly(cell, chosen);
                old
            }
            Some(Action::Legal | Action::LinkedLoop) => self.atomic_node(Opcode::AtomicCmpxchg, cell, &[expected, new]),
            Some(Action::Pair) => self.exchange_pair(cell, expected, new),
            Some(Action::MaskedWord) => self.exchange_field(cell, expected, new)?,
            Some(Action::Outline) => self.call_outlined("cas", cell, &[expected, new])?,
            Some(_) => self.call_to_exchange(cell, expected, new)?,
        })
    }

    fn exchange_pair(&mut self, cell: Cell, expected: SDValue, new: SDValue) -> SDValue {
        let (legality, registers) = (&self.subtarget.legality, self.subtarget.description.convention.pair_registers);
        let halves = [expected, new].map(|value| abi::split(self.dag, legality, value));
        let values = halves.into_iter().flatten().chain([cell.address]);
        let (passed, chain): (Vec<_>, _) = (registers.iter().copied().zip(values).collect(), self.flush());
        self.state.root = abi::transfer(self.dag, Opcode::ExchangePair, &[chain], &passed, NodeFlags::NONE);
        let old = [0, 1].map(|index| self.result_in(registers[index], ValueType::I64));
        abi::join(self.dag, legality, cell.ty, &old)
    }

    fn update_cell(&mut self, cell: Cell, update: Update, operand: SDValue) -> Result<SDValue> {
        match (self.strategy(update.opcode(), cell), update.helper()) {
            (None, _) => {
                let old = self.load_plainly(cell);
                let new = update.apply(self.dag, old, operand);
                self.store_plainly(cell, new);
                Ok(old)
            }
            (Some(Action::Legal | Action::LinkedLoop), _) => Ok(self.atomic_node(update.opcode(), cell, &[operand])),
            (Some(Action::CasLoopIfRead), _) => {
                let (blocks, result) = ([self.dag.add_block(), self.continuation()], self.placeholder(cell.ty));
                self.state.deferred.push(Deferred { blocks, cell, update, operand, result });
                self.jump(blocks[0]);
                self.switch_to(blocks[1]);
                Ok(result)
            }
            (Some(Action::MaskedWord), _) => self.update_field(cell, update, operand),
            (Some(Action::Outline), _) => self.call_outlined_update(cell, update, operand),
            (Some(Action::Expand), Some(name)) if update == Update::Exchange || cell.is_usual() => {
                self.call_to_access(name, cell, Some(operand))
            }
            _ => self.update_in_loop(cell, update, operand),
        }
    }

    /// Tries to put `change` of the old value in its place, until no other change has come between.
    fn change_in_loop(&mut self, cell: Cell, change: impl FnOnce(&mut Self, SDValue) -> SDValue) -> Result<SDValue> {
        // This is only a guess, so it may be torn.
        let guess = self.load_plainly(cell);
        self.repeat(guess, |builder, expected| {
            let new = change(builder, expected);
            let old = builder.exchange_if_equal(cell, expected, new)?;
            Ok([old, builder.dag.icmp(IntCond::Ne, old, expected)])
        })
    }

    fn update_in_loop(&mut self, cell: Cell, update: Update, operand: SDValue) -> Result<SDValue> {
        self.change_in_loop(cell, |builder, old| update.apply(builder.dag, old, operand))
    }

    pub(super) fn lower_deferred_updates(&mut self) {
        let deferred = std::mem::take(&mut self.state.deferred);
        if deferred.is_empty() {
            return;
        }
        // Those that no node uses yet, though one will.
        let mut awaited: HashSet<SDValue> = self.state.incoming.iter().map(|&(_, value)| value).collect();
        awaited.extend(self.state.placeholders.iter().filter(|(own, value)| own != value).map(|&(_, value)| value));
        awaited.extend(self.state.variables.written_values());
        awaited.extend(deferred.iter().flat_map(|each| [each.operand, each.cell.address]));
        for Deferred { blocks: [own, after], cell, update, operand, result } in deferred {
            self.switch_to(own);
            let is_read = self.dag.use_count(result) > 0 || awaited.contains(&result);
            // At a width that the hardware updates, the loop calls nothing and cannot fail.
            let in_loop = is_read.then(|| self.update_in_loop(cell, update, operand).ok()).flatten();
            let old = in_loop.unwrap_or_else(|| self.atomic_node(update.opcode(), cell, &[operand]));
            self.define(result, old);
            self.jump(after);
        }
    }
}
