//! Loads, stores and block copies. An atomic access must come through `atomic_load` or `atomic_store`.

use smallvec::SmallVec;

use super::Builder;
use crate::dag::{IntCond, Load, MaskedLoad, MaskedStore, MemOperand, NodeFlags, Opcode, SDValue, Store, ValueType};
use crate::error::{Result, bail};

/// A copy or fill of known size is done in place if it takes no more accesses than this.
const MAX_INLINE_ACCESSES: usize = 8;
const MAX_BYTES_IN_PLACE: u64 = 1 << 20;

type Pieces = SmallVec<[(u64, ValueType); MAX_INLINE_ACCESSES]>;

impl Builder<'_> {
    /// Makes a node that reads memory, from the chain that it must wait on.
    #[inline]
    fn read(&mut self, memory: MemOperand, make: impl FnOnce(&mut Self, SDValue) -> crate::dag::NodeId) -> SDValue {
        let chain = if memory.is_plain() { self.state.root } else { self.flush() };
        let known = self.dag.node_bound();
        let node = make(self, chain);
        if !memory.is_plain() {
            self.state.root = node.result(1);
        } else if self.dag.node_bound() > known {
            self.state.pending_loads.push(node.result(1));
        }
        node.value()
    }

    #[inline]
    pub fn load(&mut self, ty: ValueType, address: SDValue, memory: MemOperand) -> SDValue {
        self.read(memory, |builder, chain| builder.dag.load(Load::new(chain, address, ty, memory)))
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
        let chain = self.flush();
        self.state.root = self.dag.store_value(chain, value, address, memory);
    }

    /// A scatter, if `address` is a vector.
    pub fn masked_store(&mut self, value: SDValue, address: SDValue, mask: SDValue, memory: MemOperand) {
        let store = Store { chain: self.flush(), value, address, memory_type: self.dag.ty(value), memory };
        let masked = MaskedStore { store, mask };
        self.state.root =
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
            self.dag.mark(self.state.root.node(), meaning);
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

    /// A copy from the pointer `source`, or a fill with that byte, that must not become a call.
    pub fn write_block_in_place(
        &mut self,
        target: SDValue,
        source: SDValue,
        size: u64,
        memory: MemOperand,
    ) -> Result<()> {
        if size > MAX_BYTES_IN_PLACE {
            bail!("a block that is written in place has at most {MAX_BYTES_IN_PLACE} bytes");
        }
        let mut offset = 0;
        while let Some(ty) = self.subtarget.legality.raw_types().find(|ty| {
            u64::from(ty.bytes()) <= size - offset
                && self.subtarget.legality.allows_access(*ty, memory.offset_by(offset))
        }) {
            let value = if self.dag.ty(source) == ValueType::I8 {
                self.dag.repeat_byte(source, ty)
            } else {
                let address = self.dag.offset_address(source, offset);
                self.load(ty, address, memory.offset_by(offset))
            };
            let address = self.dag.offset_address(target, offset);
            self.store(value, address, memory.offset_by(offset));
            offset += u64::from(ty.bytes());
        }
        Ok(())
    }

    /// Stores `value` `count` times, `stride` bytes apart.
    pub fn fill_with_pattern(
        &mut self,
        target: SDValue,
        value: SDValue,
        stride: u64,
        count: SDValue,
        memory: MemOperand,
    ) -> Result<()> {
        let count = self.dag.resize(Opcode::Zext, count, ValueType::I64);
        let (size, is_empty) = (
            self.dag.binary_constant(Opcode::Mul, count, stride.into()),
            self.dag.icmp_constant(IntCond::Eq, count, 0),
        );
        let (end, after) = (self.dag.index_pointer(target, size), self.continuation());
        self.exit_if(is_empty, after);
        self.repeat(target, |builder, address| {
            builder.store(value, address, memory.offset_by(stride));
            let next = builder.dag.offset_address(address, stride);
            Ok([next, builder.dag.icmp(IntCond::Ne, next, end)])
        })?;
        self.jump(after);
        self.switch_to(after);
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
}
