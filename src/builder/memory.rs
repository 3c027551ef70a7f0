//! Loads, stores, block copies and stack allocation.

use smallvec::SmallVec;

use super::Builder;
use crate::dag::{Load, MaskedLoad, MaskedStore, MemOperand, NodeFlags, Opcode, Ordering, SDValue, Store, ValueType};
use crate::error::Result;
use crate::isa::Convention;

/// A copy or fill of known size is done in place if it takes no more accesses than this.
const MAX_INLINE_ACCESSES: usize = 8;

type Pieces = SmallVec<[(u64, ValueType); MAX_INLINE_ACCESSES]>;

fn is_ordering(memory: MemOperand) -> bool {
    !matches!(memory.ordering(), Ordering::NotAtomic | Ordering::Relaxed)
}

impl Builder<'_> {
    /// Whether an access needs fences round it to acquire or release.
    fn has_weak_order(&self) -> bool {
        !self.subtarget.description.convention.has(Convention::TOTAL_STORE_ORDER)
    }

    /// Makes a node that reads memory, from the chain that it must wait on.
    #[inline]
    fn read(&mut self, memory: MemOperand, make: impl FnOnce(&mut Self, SDValue) -> crate::dag::NodeId) -> SDValue {
        let chain = if memory.is_plain() { self.root } else { self.flush() };
        let known = self.dag.node_bound();
        let node = make(self, chain);
        if !memory.is_plain() {
            self.root = node.result(1);
        } else if self.dag.node_bound() > known {
            self.memory.pending_loads.push(node.result(1));
        }
        node.value()
    }

    #[inline]
    pub fn load(&mut self, ty: ValueType, address: SDValue, memory: MemOperand) -> SDValue {
        let is_fenced = !memory.is_plain() && self.has_weak_order();
        if is_fenced && memory.ordering() == Ordering::SequentiallyConsistent {
            self.fence(Ordering::SequentiallyConsistent);
        }
        let value = self.read(memory, |builder, chain| builder.dag.load(Load::new(chain, address, ty, memory)));
        if is_fenced && is_ordering(memory) {
            self.fence(Ordering::Acquire);
        }
        value
    }

    /// A gather, if `address` is a vector.
    pub fn masked_load(
        &mut self,
        address: SDValue,
        mask: SDValue,
        passthrough: SDValue,
        memory: MemOperand,
    ) -> SDValue {
        let ty = self.dag.ty(passthrough);
        self.read(memory, |builder, chain| {
            let masked = MaskedLoad { load: Load::new(chain, address, ty, memory), mask, passthrough };
            if builder.dag.ty(address).is_vector() {
                builder.dag.gather(masked)
            } else {
                builder.dag.masked_load(masked)
            }
        })
    }

    #[inline]
    pub fn store(&mut self, value: SDValue, address: SDValue, memory: MemOperand) {
        if !memory.is_plain() && self.has_weak_order() && is_ordering(memory) {
            self.fence(Ordering::Release);
        }
        let chain = self.flush();
        self.root = self.dag.store_value(chain, value, address, memory);
        // Without it a later load could pass the store, even on hardware that orders all else.
        if memory.ordering() == Ordering::SequentiallyConsistent {
            self.fence(Ordering::SequentiallyConsistent);
        }
    }

    pub fn fence(&mut self, ordering: Ordering) {
        let chain = self.flush();
        self.root = self.dag.node_with(Opcode::Fence, ValueType::CHAIN, &[chain], ordering as u32);
    }

    /// A scatter, if `address` is a vector.
    pub fn masked_store(&mut self, value: SDValue, address: SDValue, mask: SDValue, memory: MemOperand) {
        let store = Store { chain: self.flush(), value, address, memory_type: self.dag.ty(value), memory };
        let masked = MaskedStore { store, mask };
        self.root =
            if self.dag.ty(address).is_vector() { self.dag.scatter(masked) } else { self.dag.masked_store(masked) };
    }

    /// The accesses that cover `size` bytes, if they are few. The last may overlap the one before.
    fn pieces(&self, size: SDValue, memory: MemOperand) -> Option<Pieces> {
        let size = self.dag.unsigned_constant(size).filter(|_| memory.is_plain())?;
        let legality = &self.subtarget.legality;
        let (mut pieces, mut offset) = (Pieces::new(), 0);
        while offset < size && pieces.len() < MAX_INLINE_ACCESSES {
            let fits = |ty: &ValueType, start: u64| legality.allows_access(*ty, memory.offset_by(start));
            let bytes = |ty: &ValueType| u64::from(ty.bytes());
            let overlapping = legality.raw_types().find(|ty| {
                bytes(ty) == (size - offset).next_power_of_two() && bytes(ty) <= size && fits(ty, size - bytes(ty))
            });
            let piece = match overlapping {
                Some(ty) => (size - bytes(&ty), ty),
                None => (offset, legality.raw_types().find(|ty| bytes(ty) <= size - offset && fits(ty, offset))?),
            };
            offset = piece.0 + bytes(&piece.1);
            pieces.push(piece);
        }
        (offset == size).then_some(pieces)
    }

    /// `meaning` lets the combiner see through the call.
    fn call_on_block(
        &mut self,
        name: &str,
        arguments: [SDValue; 3],
        memory: MemOperand,
        meaning: NodeFlags,
    ) -> Result<()> {
        self.call_runtime(name, &arguments, None)?;
        if memory.is_plain() {
            self.dag.mark(self.root.node(), meaning);
        }
        Ok(())
    }

    /// Copies `size` bytes. `memory` has the alignment that both ends share.
    pub fn copy_memory(
        &mut self,
        target: SDValue,
        source: SDValue,
        size: SDValue,
        memory: MemOperand,
        may_overlap: bool,
    ) -> Result<()> {
        let Some(pieces) = self.pieces(size, memory) else {
            let size = self.dag.resize(Opcode::Zext, size, ValueType::I64);
            let name = if may_overlap { "memmove" } else { "memcpy" };
            return self.call_on_block(name, [target, source, size], memory, NodeFlags::COPIES);
        };
        for batch in pieces.chunks(if may_overlap { MAX_INLINE_ACCESSES } else { 4 }) {
            let mut values = SmallVec::<[SDValue; MAX_INLINE_ACCESSES]>::new();
            for &(offset, ty) in batch {
                let address = self.dag.offset_address(source, offset);
                values.push(self.load(ty, address, memory.offset_by(offset)));
            }
            for (&(offset, _), value) in batch.iter().zip(values) {
                let address = self.dag.offset_address(target, offset);
                self.store(value, address, memory.offset_by(offset));
            }
        }
        Ok(())
    }

    /// Sets `size` bytes to the `i8` value `byte`.
    pub fn fill_memory(&mut self, target: SDValue, byte: SDValue, size: SDValue, memory: MemOperand) -> Result<()> {
        let Some(pieces) = self.pieces(size, memory) else {
            let arguments = [
                target,
                self.dag.resize(Opcode::Zext, byte, ValueType::I32),
                self.dag.resize(Opcode::Zext, size, ValueType::I64),
            ];
            return self.call_on_block("memset", arguments, memory, NodeFlags::FILLS);
        };
        let widest = pieces.iter().map(|piece| piece.1).filter(|ty| !ty.is_vector()).max_by_key(|ty| ty.bits());
        for (offset, ty) in pieces {
            let repeated =
                self.dag.repeat_byte(byte, widest.filter(|_| !ty.is_vector() && ty.bytes() > 1).unwrap_or(ty));
            let value = self.dag.resize(Opcode::Trunc, repeated, ty);
            let address = self.dag.offset_address(target, offset);
            self.store(value, address, memory.offset_by(offset));
        }
        Ok(())
    }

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
    pub fn dynamic_allocation(&mut self, size: SDValue, align: u64) -> SDValue {
        let (top, stack_align) = (self.save_stack_pointer(), self.stack_align());
        let room = self.dag.offset_address(size, align.saturating_sub(stack_align));
        let unaligned = self.dag.binary(Opcode::Sub, top, room);
        let bottom = self.dag.binary_constant(Opcode::And, unaligned, -i128::from(stack_align));
        self.restore_stack_pointer(bottom);
        // Outgoing arguments move down with the stack pointer, and the allocation takes their place.
        let outgoing_size = self.outgoing_size.unwrap_or_else(|| self.placeholder(ValueType::I64));
        self.outgoing_size = Some(outgoing_size);
        let address = self.dag.binary(Opcode::Add, bottom, outgoing_size);
        self.align_up(address, align)
    }

    pub fn save_stack_pointer(&mut self) -> SDValue {
        let chain = self.flush();
        let value = self.dag.node(Opcode::ReadStackPointer, ValueType::POINTER, &[chain]);
        self.root = value.node().result(1);
        value
    }

    pub fn restore_stack_pointer(&mut self, value: SDValue) {
        let chain = self.flush();
        self.root = self.dag.node(Opcode::WriteStackPointer, ValueType::CHAIN, &[chain, value]);
        self.dag.frame.moves_stack_pointer = true;
    }
}
