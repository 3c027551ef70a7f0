//! Loads, stores, atomic operations and the stack.

use super::operand::check_type;
use super::{FunctionBuilder, Operand, Value};
use crate::abi::CType;
use crate::builder::Update;
use crate::dag::{MemOperand, Opcode, Ordering, SDValue, ValueType};
use crate::error::{Result, bail};

/// How memory is read or written. The default is a plain access at any address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    align: Option<u64>,
    is_volatile: bool,
    ordering: Option<Ordering>,
}

impl Access {
    /// A plain access at a multiple of `align`, which is a power of two.
    pub fn aligned(align: u64) -> Self {
        Self { align: Some(align), ..Self::default() }
    }

    /// An atomic access at a multiple of its size.
    pub fn atomic(ordering: Ordering) -> Self {
        Self { ordering: Some(ordering).filter(|&ordering| ordering != Ordering::NotAtomic), ..Self::default() }
    }

    /// The same, but never merged, split, moved or dropped.
    pub fn volatile(self) -> Self {
        Self { is_volatile: true, ..self }
    }

    fn natural(ty: ValueType) -> Self {
        Self::aligned(CType::scalar(ty.lane()).align())
    }

    /// `refused` are the orderings that make no sense for the operation.
    fn operand(self, operation: &str, ty: ValueType, refused: impl Fn(Ordering) -> bool) -> Result<MemOperand> {
        let ordering = self.ordering.unwrap_or(Ordering::NotAtomic);
        let align =
            self.align.unwrap_or(if self.ordering.is_some() { ty.bytes().next_power_of_two().into() } else { 1 });
        if !align.is_power_of_two() {
            bail!("`{operation}` got the alignment {align}, which is no power of two");
        }
        if refused(ordering) {
            bail!("`{operation}` of {ty} cannot be `{}`", ordering.name());
        }
        let memory = MemOperand::aligned(align).atomic(ordering);
        Ok(if self.is_volatile { memory.volatile() } else { memory })
    }
}

fn is_atomic(ordering: Ordering) -> bool {
    ordering != Ordering::NotAtomic
}

impl FunctionBuilder<'_> {
    fn pointer(&mut self, operation: &str, address: impl Into<Operand>) -> Result<SDValue> {
        self.typed(operation, address, ValueType::POINTER)
    }

    /// The address of room for a `ty`, which lasts until the function returns. It is the same each time round a loop.
    pub fn stack_slot(&mut self, ty: &CType) -> Result<Value> {
        self.check_open("stack_slot")?;
        super::calls::check_size("stack_slot", ty)?;
        let node = self.builder().static_allocation(ty.size(), ty.align());
        Ok(self.value(node))
    }

    /// The address of `size` new bytes on the stack, aligned to 16, which last until the function returns.
    pub fn alloca(&mut self, size: impl Into<Operand>) -> Result<Value> {
        let size = self.typed("alloca", size, ValueType::I64)?;
        self.builder().dynamic_allocation(size, 16).map(|node| self.value(node))
    }

    /// `address + bytes`, which must point into the same object. That lets accesses to different objects pass each other.
    pub fn offset(&mut self, address: impl Into<Operand>, bytes: impl Into<Operand>) -> Result<Value> {
        let (address, bytes) = (self.pointer("offset", address)?, self.typed("offset", bytes, ValueType::I64)?);
        let node = if self.dag().is_constant(bytes, 0) { address } else { self.dag().index_pointer(address, bytes) };
        Ok(self.value(node))
    }

    /// The address of field `index` of the struct at `address`.
    pub fn field(&mut self, address: impl Into<Operand>, ty: &CType, index: usize) -> Result<Value> {
        match ty.offsets().get(index) {
            Some(&offset) => self.offset(address, offset),
            None => bail!("`field` {index} is asked of a type that has {}", ty.offsets().len()),
        }
    }

    /// The address of element `index`, an `i64`, of an array of `element`s.
    pub fn element(
        &mut self,
        address: impl Into<Operand>,
        element: &CType,
        index: impl Into<Operand>,
    ) -> Result<Value> {
        let index = self.typed("element", index, ValueType::I64)?;
        let bytes = self.dag().binary_constant(Opcode::Mul, index, element.size().into());
        self.offset(address, self.value(bytes))
    }

    /// Reads a `ty` from an address that is aligned as C aligns one of its lanes.
    pub fn load(&mut self, ty: ValueType, address: impl Into<Operand>) -> Result<Value> {
        self.load_with(ty, address, Access::natural(ty))
    }

    /// Writes `value` to such an address.
    pub fn store(&mut self, value: impl Into<Operand>, address: impl Into<Operand>) -> Result<()> {
        let value = value.into();
        self.store_with(value, address, value.ty().map(Access::natural).unwrap_or_default())
    }

    /// A load that may be unaligned, volatile or atomic.
    pub fn load_with(&mut self, ty: ValueType, address: impl Into<Operand>, access: Access) -> Result<Value> {
        check_type("load", ty)?;
        let memory =
            access.operand("load", ty, |ordering| matches!(ordering, Ordering::Release | Ordering::AcquireRelease))?;
        let address = self.pointer("load", address)?;
        let node = match is_atomic(memory.ordering()) {
            true => self.builder().atomic_load(ty, address, memory)?,
            false => self.builder().load(ty, address, memory),
        };
        Ok(self.value(node))
    }

    /// A store that may be unaligned, volatile or atomic.
    pub fn store_with(&mut self, value: impl Into<Operand>, address: impl Into<Operand>, access: Access) -> Result<()> {
        let ((value, ty), address) = (self.untyped("store", value)?, self.pointer("store", address)?);
        let memory =
            access.operand("store", ty, |ordering| matches!(ordering, Ordering::Acquire | Ordering::AcquireRelease))?;
        if is_atomic(memory.ordering()) {
            return self.builder().atomic_store(value, address, memory);
        }
        self.builder().store(value, address, memory);
        Ok(())
    }

    /// The address and the mask of an access to a `ty`.
    fn masked(
        &mut self,
        operation: &str,
        ty: ValueType,
        address: Operand,
        mask: Operand,
    ) -> Result<(SDValue, SDValue, MemOperand)> {
        if !ty.is_vector() || !ty.lane_bits().is_multiple_of(8) {
            bail!("`{operation}` needs a vector of whole bytes, but got {ty}");
        }
        let addresses = Some(ty.with_lane(ValueType::POINTER)).filter(|&each| address.ty() == Some(each));
        let address = self.typed(operation, address, addresses.unwrap_or(ValueType::POINTER))?;
        Ok((
            address,
            self.typed(operation, mask, ty.as_bool())?,
            Access::natural(ty).operand(operation, ty, is_atomic)?,
        ))
    }

    /// Reads the lanes that `mask` enables, and takes the others from `passthrough` without touching their memory.
    /// With a vector of addresses it is a gather.
    pub fn masked_load(
        &mut self,
        address: impl Into<Operand>,
        mask: impl Into<Operand>,
        passthrough: impl Into<Operand>,
    ) -> Result<Value> {
        let (passthrough, ty) = self.untyped("masked_load", passthrough)?;
        let (address, mask, memory) = self.masked("masked_load", ty, address.into(), mask.into())?;
        let node = self.builder().masked_load(address, mask, passthrough, memory);
        Ok(self.value(node))
    }

    /// Writes the lanes that `mask` enables. With a vector of addresses it is a scatter.
    pub fn masked_store(
        &mut self,
        value: impl Into<Operand>,
        address: impl Into<Operand>,
        mask: impl Into<Operand>,
    ) -> Result<()> {
        let (value, ty) = self.untyped("masked_store", value)?;
        let (address, mask, memory) = self.masked("masked_store", ty, address.into(), mask.into())?;
        self.builder().masked_store(value, address, mask, memory);
        Ok(())
    }

    /// Copies `size` bytes, as `memmove` does. A short copy of known size is done in place.
    pub fn copy_memory(
        &mut self,
        target: impl Into<Operand>,
        source: impl Into<Operand>,
        size: impl Into<Operand>,
    ) -> Result<()> {
        let (target, source) = (self.pointer("copy_memory", target)?, self.pointer("copy_memory", source)?);
        let size = self.typed("copy_memory", size, ValueType::I64)?;
        self.builder().copy_memory(target, source, size, MemOperand::aligned(1), true)
    }

    /// Sets `size` bytes to the `i8` value `byte`, as `memset` does.
    pub fn fill_memory(
        &mut self,
        target: impl Into<Operand>,
        byte: impl Into<Operand>,
        size: impl Into<Operand>,
    ) -> Result<()> {
        let (target, byte) = (self.pointer("fill_memory", target)?, self.typed("fill_memory", byte, ValueType::I8)?);
        let size = self.typed("fill_memory", size, ValueType::I64)?;
        self.builder().fill_memory(target, byte, size, MemOperand::aligned(1))
    }

    fn atomic_update(
        &mut self,
        name: &str,
        update: Update,
        address: Operand,
        operand: Operand,
        ordering: Ordering,
    ) -> Result<Value> {
        let ((operand, ty), address) = (self.untyped(name, operand)?, self.pointer(name, address)?);
        let memory = Access::atomic(ordering).operand(name, ty, |ordering| !is_atomic(ordering))?;
        self.builder().atomic_update(update, address, operand, memory).map(|old| self.value(old))
    }

    /// Atomically replaces `x` at `address` with `x opcode operand`, and returns `x`. The opcode is one of `Add`, `Sub`,
    /// `And`, `Or`, `Xor`, the four minima and maxima, `Fadd`, `Fsub`, `Fminnum` and `Fmaxnum`.
    pub fn atomic_rmw(
        &mut self,
        opcode: Opcode,
        address: impl Into<Operand>,
        operand: impl Into<Operand>,
        ordering: Ordering,
    ) -> Result<Value> {
        use Opcode::*;
        let operand = operand.into();
        let suits = operand.ty().is_none_or(|ty| match opcode {
            Add | Sub | And | Or | Xor | Smin | Smax | Umin | Umax => ty.is_int() && !ty.is_vector(),
            Fadd | Fsub | Fminnum | Fmaxnum => ty.is_float(),
            _ => false,
        });
        if !suits {
            bail!("`atomic_rmw` cannot do `{}` on {}", opcode.name(), operand.describe());
        }
        self.atomic_update("atomic_rmw", Update::Binary(opcode), address.into(), operand, ordering)
    }

    /// Atomically stores `value`, and returns what was there.
    pub fn atomic_exchange(
        &mut self,
        address: impl Into<Operand>,
        value: impl Into<Operand>,
        ordering: Ordering,
    ) -> Result<Value> {
        self.atomic_update("atomic_exchange", Update::Exchange, address.into(), value.into(), ordering)
    }

    /// Atomically stores `new` if the bits of `expected` are there. Returns what was there, and whether it was stored.
    pub fn compare_exchange(
        &mut self,
        address: impl Into<Operand>,
        expected: impl Into<Operand>,
        new: impl Into<Operand>,
        ordering: Ordering,
    ) -> Result<(Value, Value)> {
        const NAME: &str = "compare_exchange";
        let ((expected, ty), address) = (self.untyped(NAME, expected)?, self.pointer(NAME, address)?);
        let (new, memory) =
            (self.typed(NAME, new, ty)?, Access::atomic(ordering).operand(NAME, ty, |ordering| !is_atomic(ordering))?);
        let [expected, new] = [expected, new].map(|value| self.dag().bitcast(value, ValueType::int(ty.bits())));
        let [old, is_equal] = self.builder().compare_exchange(address, expected, new, memory)?;
        let old = self.dag().bitcast(old, ty);
        Ok((self.value(old), self.value(is_equal)))
    }

    /// A fence. With `NotAtomic` it holds back the compiler alone.
    pub fn fence(&mut self, ordering: Ordering) -> Result<()> {
        self.check_open("fence")?;
        if ordering == Ordering::Relaxed {
            bail!("`fence` cannot be `relaxed`");
        }
        self.builder().fence(ordering);
        Ok(())
    }
}
