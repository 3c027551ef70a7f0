//! Reaching unnamed arguments.
//!
//! A `va_list` has a pointer to the next stack argument and, for each bank of argument registers, a
//! pointer to where they are saved and an offset from it that counts up. With no banks, the general
//! registers are saved just below the stack arguments, so that the one pointer serves for all.

use super::Builder;
use crate::abi::{Assigner, Parts};
use crate::dag::{FrameSlot, IntCond, MemOperand, NodeFlags, Opcode, SDValue, ValueType};
use crate::error::{Error, Result};
use crate::isa::Convention;

/// The argument registers of one class. Fields are offsets into the `va_list`.
pub struct Bank {
    /// What each is saved as.
    pub ty: ValueType,
    pub offset_field: u64,
    pub area_field: u64,
    /// The value of the offset when none is left.
    pub end_offset: i64,
}

/// A target's `va_list`.
pub struct Variadics {
    pub list_bytes: u64,
    pub stack_field: u64,
    pub banks: &'static [Bank],
}

fn unnamed_bytes(named: &Assigner, ty: ValueType) -> i64 {
    named.free(ty).count() as i64 * i64::from(ty.bytes())
}

impl Builder<'_> {
    fn store_field(&mut self, start: SDValue, offset: u64, value: SDValue) {
        let address = self.dag.offset_address(start, offset);
        self.store(value, address, MemOperand::aligned(4));
    }

    fn load_field(&mut self, start: SDValue, offset: u64, ty: ValueType) -> SDValue {
        let address = self.dag.offset_address(start, offset);
        self.load(ty, address, MemOperand::aligned(4))
    }

    /// Stores the free registers for `ty` so that they end `end` bytes into `slot`.
    fn save_registers(&mut self, named: &Assigner, ty: ValueType, slot: FrameSlot, end: i64) {
        let area = self.dag.frame_address(slot);
        for (reg, offset) in named.free(ty).zip((end - unnamed_bytes(named, ty)..).step_by(ty.bytes() as usize)) {
            let value = self.register_argument(reg, ty, NodeFlags::NONE);
            self.store_field(area, offset as u64, value);
        }
    }

    /// Each bank, with the end of its part of the save area.
    fn bank_ends<'v>(&self, variadics: &'v Variadics) -> Vec<(&'v Bank, i64)> {
        let (all, mut end) = (self.assigner(false), 0);
        let with_end = |bank: &'v Bank| {
            end += unnamed_bytes(&all, bank.ty);
            (bank, end)
        };
        variadics.banks.iter().map(with_end).collect()
    }

    pub(super) fn save_unnamed_arguments(&mut self, variadics: &Variadics, named: Assigner) {
        let banks = self.bank_ends(variadics);
        let slot = banks.last().map_or(FrameSlot::INCOMING, |&(_, end)| self.dag.add_slot(end as u64, 16));
        banks.iter().for_each(|&(bank, end)| self.save_registers(&named, bank.ty, slot, end));
        if banks.is_empty() {
            self.save_registers(&named, ValueType::POINTER, slot, 0);
            self.dag.frame.saved_argument_bytes = unnamed_bytes(&named, ValueType::POINTER) as u32;
        }
        self.state.variadic = Some((named, slot));
    }

    /// `va_start`
    pub fn start_unnamed_arguments(&mut self, variadics: &Variadics, list: SDValue) -> Result<()> {
        let (named, slot) =
            self.state.variadic.ok_or_else(|| Error::new("`va_start` is in a function that is not variadic"))?;
        let [incoming, area] = [FrameSlot::INCOMING, slot].map(|slot| self.dag.frame_address(slot));
        for (bank, end) in self.bank_ends(variadics) {
            let offset = self.dag.constant(ValueType::I32, (bank.end_offset - unnamed_bytes(&named, bank.ty)).into());
            let origin = self.dag.offset_address(area, (end - bank.end_offset) as u64);
            self.store_field(list, bank.offset_field, offset);
            self.store_field(list, bank.area_field, origin);
        }
        let first = self
            .dag
            .offset_address(incoming, named.stack_size.wrapping_sub(self.dag.frame.saved_argument_bytes.into()));
        self.store_field(list, variadics.stack_field, first);
        Ok(())
    }

    /// `va_arg`: advances `list` past a scalar, and returns its address.
    pub fn next_unnamed_argument(&mut self, variadics: &Variadics, list: SDValue, ty: ValueType) -> SDValue {
        let size = u64::from(ty.bytes().next_power_of_two());
        let (on_stack, addresses) =
            self.next_unnamed(variadics, list, &[(0, ty)][..usize::from(ty != ValueType::F80)], size, size);
        addresses.first().copied().unwrap_or(on_stack)
    }

    /// Advances `list` past an argument that came as `parts`, each with its offset, if there were registers for them
    /// all. Returns where it would be on the stack, and where each part is.
    pub(super) fn next_unnamed(
        &mut self,
        variadics: &Variadics,
        list: SDValue,
        parts: &[(u64, ValueType)],
        size: u64,
        align: u64,
    ) -> (SDValue, Parts) {
        let stack = self.load_field(list, variadics.stack_field, ValueType::POINTER);
        let start = self.round_up(stack, align);
        let mut next_stack = self.dag.offset_address(start, size.next_multiple_of(8));
        let mut addresses: Parts = parts.iter().map(|&(offset, _)| self.dag.offset_address(start, offset)).collect();
        let convention = &self.subtarget.description.convention;
        let (mut saved, mut offsets, mut is_saved) = (addresses.clone(), Vec::new(), None);
        for (number, bank) in variadics.banks.iter().enumerate() {
            let is_own =
                |(_, (_, ty)): &(usize, &(u64, ValueType))| usize::from(ty.is_float() || ty.is_vector()) == number;
            if !parts.iter().enumerate().any(|part| is_own(&part)) {
                continue;
            }
            let old = self.load_field(list, bank.offset_field, ValueType::I32);
            let area = self.load_field(list, bank.area_field, ValueType::POINTER);
            let mut offset = if convention.has(Convention::EVEN_PAIRS) { self.round_up(old, align) } else { old };
            for (index, &(_, ty)) in parts.iter().enumerate().filter(is_own) {
                let wide_offset = self.dag.node(Opcode::Sext, ValueType::I64, &[offset]);
                saved[index] = self.dag.binary(Opcode::Add, area, wide_offset);
                offset = self.dag.offset_address(offset, ty.bytes().max(bank.ty.bytes()).into());
            }
            let fits = self.dag.icmp_constant(IntCond::Sle, offset, bank.end_offset.into());
            is_saved = Some(is_saved.map_or(fits, |others| self.dag.binary(Opcode::And, others, fits)));
            offsets.push((bank, old, offset));
        }
        if let Some(is_saved) = is_saved {
            for (bank, old, advanced) in offsets {
                // Where an argument that does not fit closes its bank, later ones follow it on the stack.
                let end = self.dag.constant(ValueType::I32, bank.end_offset.into());
                let next = self.dag.select(
                    is_saved,
                    advanced,
                    if convention.has(Convention::WHOLE_ARRAYS) { end } else { old },
                );
                self.store_field(list, bank.offset_field, next);
            }
            addresses
                .iter_mut()
                .zip(saved)
                .for_each(|(address, saved)| *address = self.dag.select(is_saved, saved, *address));
            next_stack = self.dag.select(is_saved, stack, next_stack);
        }
        self.store_field(list, variadics.stack_field, next_stack);
        (start, addresses)
    }

    /// `position` is a multiple of eight.
    fn round_up(&mut self, position: SDValue, align: u64) -> SDValue {
        if align <= 8 {
            return position;
        }
        let raised = self.dag.offset_address(position, align - 1);
        self.dag.binary_constant(Opcode::And, raised, -i128::from(align))
    }
}
