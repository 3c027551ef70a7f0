//! The stack: allocation, the chain of frames, and the protector that guards the return address.

use super::Builder;
use crate::abi;
use crate::dag::{FrameFacts, IntCond, MemOperand, Opcode, SDValue, ValueType};
use crate::error::Result;
use crate::isa::Convention;

/// A signature lies above these bits of a return address.
const ADDRESS_BITS: u32 = 48;

impl Builder<'_> {
    fn stack_align(&self) -> u64 {
        self.subtarget.description.convention.stack_align.into()
    }

    /// The first multiple of `align` at or after `address`, which is aligned as the stack is.
    fn align_up(&mut self, address: SDValue, align: u64) -> SDValue {
        if align <= self.stack_align() {
            return address;
        }
        let raised = self.dag.offset_address(address, align - self.stack_align());
        self.dag.binary_constant(Opcode::And, raised, -i128::from(align))
    }

    /// Memory that lasts as long as the call. The stack is never realigned: a slot has room to spare instead.
    pub fn static_allocation(&mut self, size: u64, align: u64) -> SDValue {
        let slot = self.dag.add_slot(
            size.max(1).saturating_add(align.saturating_sub(self.stack_align())),
            align.min(self.stack_align()) as u32,
        );
        let address = self.dag.frame_address(slot);
        self.align_up(address, align)
    }

    /// Memory below the frame, which lasts until the stack pointer is restored.
    pub fn dynamic_allocation(&mut self, size: SDValue, align: u64) -> Result<SDValue> {
        let (top, stack_align) = (self.save_stack_pointer(), self.stack_align());
        let room = self.dag.offset_address(size, align.saturating_sub(stack_align));
        let unaligned = self.dag.binary(Opcode::Sub, top, room);
        let bottom = self.dag.binary_constant(Opcode::And, unaligned, -i128::from(stack_align));
        if self.dag.frame.is_probed {
            self.probe_down(top, bottom)?;
        } else {
            self.restore_stack_pointer(bottom);
        }
        // Outgoing arguments move down with the stack pointer, and the allocation takes their place.
        let outgoing_size = self.state.outgoing_size.unwrap_or_else(|| self.placeholder(ValueType::I64));
        self.state.outgoing_size = Some(outgoing_size);
        let address = self.dag.binary(Opcode::Add, bottom, outgoing_size);
        Ok(self.align_up(address, align))
    }

    pub fn save_stack_pointer(&mut self) -> SDValue {
        self.effect_with(Opcode::ReadStackPointer, ValueType::POINTER, &[], 0)
    }

    pub fn restore_stack_pointer(&mut self, value: SDValue) {
        self.effect_with(Opcode::WriteStackPointer, ValueType::CHAIN, &[value], 0);
        self.dag.frame.moves_stack_pointer = true;
    }

    /// Lowers the stack pointer a page at a time, and touches each.
    fn probe_down(&mut self, top: SDValue, bottom: SDValue) -> Result<()> {
        let lower = |builder: &mut Self, last: SDValue| {
            let below = builder.dag.offset_address(last, u64::from(FrameFacts::PAGE).wrapping_neg());
            let next = builder.dag.binary(Opcode::Smax, below, bottom);
            builder.restore_stack_pointer(next);
            builder.load(ValueType::I8, next, MemOperand::aligned(1).volatile());
            Ok([next, builder.dag.icmp(IntCond::Ne, next, bottom)])
        };
        self.repeat(top, lower).map(drop)
    }

    /// The address of the record in which a frame keeps its caller's frame pointer and its return address.
    fn frame_record(&mut self, frame: SDValue) -> SDValue {
        let is_below = self.subtarget.description.convention.has(Convention::FRAME_POINTER_AT_TOP);
        self.dag.offset_address(frame, if is_below { 16u64.wrapping_neg() } else { 0 })
    }

    /// The frame pointer of the function that is `depth` calls further out.
    pub fn frame_address(&mut self, depth: u8) -> SDValue {
        self.dag.frame.needs_frame_pointer = true;
        let own = self.dag.node(Opcode::FramePointer, ValueType::POINTER, &[]);
        (0..depth).fold(own, |frame, _| {
            let record = self.frame_record(frame);
            self.load(ValueType::POINTER, record, MemOperand::aligned(8))
        })
    }

    pub fn address_of_return_address(&mut self, depth: u8) -> SDValue {
        let frame = self.frame_address(depth);
        let record = self.frame_record(frame);
        self.dag.offset_address(record, 8)
    }

    pub fn return_address(&mut self, depth: u8) -> SDValue {
        let (place, facts) = (self.address_of_return_address(depth), self.dag.frame);
        let address = self.load(ValueType::POINTER, place, MemOperand::aligned(8));
        match facts.signs_saved_return_address || facts.signs_any_return_address {
            true => self.dag.binary_constant(Opcode::And, address, (1 << ADDRESS_BITS) - 1),
            false => address,
        }
    }

    /// It is read afresh each time, so that no copy of it lies in the frame.
    fn stack_guard(&mut self) -> Result<SDValue> {
        if !self.subtarget.legality.is_legal(Opcode::StackGuard, ValueType::POINTER) {
            let address = abi::runtime_address(self.dag, self.module, "__stack_chk_guard")?;
            return Ok(self.load(ValueType::POINTER, address, MemOperand::aligned(8).volatile()));
        }
        Ok(self.effect_with(Opcode::StackGuard, ValueType::POINTER, &[], 0))
    }

    /// Puts the guard above the function's variables, right after its arguments are declared. Each return then checks it.
    pub fn protect_stack(&mut self) -> Result<()> {
        let (slot, guard) = (self.dag.add_slot(8, 8), self.stack_guard()?);
        let address = self.dag.frame_address(slot);
        self.store(guard, address, MemOperand::aligned(8).volatile());
        self.dag.frame.guard = Some(slot);
        Ok(())
    }

    pub(super) fn check_stack_guard(&mut self) -> Result<()> {
        let Some(slot) = self.dag.frame.guard else { return Ok(()) };
        let (address, guard) = (self.dag.frame_address(slot), self.stack_guard()?);
        let copy = self.load(ValueType::POINTER, address, MemOperand::aligned(8).volatile());
        let (is_broken, rest) = (self.dag.icmp(IntCond::Ne, guard, copy), self.continuation());
        let (known, failure) =
            (self.state.guard_failure, self.state.guard_failure.unwrap_or_else(|| self.dag.add_block()));
        self.branch(is_broken, [failure, rest], None);
        if known.is_none() {
            self.state.guard_failure = Some(failure);
            self.switch_to(failure);
            self.call_runtime("__stack_chk_fail", &[], None)?;
            self.unreachable();
        }
        self.switch_to(rest);
        Ok(())
    }
}
