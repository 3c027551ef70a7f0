//! Instructions that reach memory or work out addresses.

use super::{Body, Value};
use crate::dag::{Block, MemOperand, Opcode, Ordering, SDValue, ValueType};
use crate::error::{Error, Result, bail};
use crate::reader::types::{Members, Type, address_space};

impl Body<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn read_alignment(&mut self) -> Result<Option<u64>> {
        self.eat_operand_comma()
            .then(|| self.lexer.expect_word("align").and_then(|()| self.lexer.alignment()))
            .transpose()
    }

    /// What follows the type or the value of an access: its address, ordering and alignment.
    #[inline(always)]
    fn read_access(&mut self, ty: Type, is_atomic: bool, is_volatile: bool) -> Result<(SDValue, MemOperand)> {
        self.lexer.expect(b',')?;
        let address = self.scalar_of(ValueType::POINTER)?;
        let ordering = if is_atomic { self.read_ordering()?.0 } else { Ordering::NotAtomic };
        let align = self.read_alignment()?.unwrap_or_else(|| self.scratch.types.align(ty));
        let memory = MemOperand::aligned(align).atomic(ordering);
        Ok((address, if is_volatile { memory.volatile() } else { memory }))
    }

    #[inline]
    pub(super) fn read_load(&mut self) -> Result<Value> {
        let (is_atomic, is_volatile, ty) = (self.lexer.eat_word("atomic"), self.lexer.eat_word("volatile"), self.ty()?);
        let (address, memory) = self.read_access(ty, is_atomic, is_volatile)?;
        if is_atomic {
            return self.builder.atomic_load(self.scratch.types.value_type(ty)?, address, memory).map(Value::Scalar);
        } else if let Type::Value(ty) = ty {
            return Ok(Value::Scalar(self.builder.load(ty, address, memory)));
        }
        let loads = self.scratch.types.leaves(ty)?.into_iter().map(|(leaf, offset)| {
            let address = self.builder.dag.offset_address(address, offset);
            self.builder.load(leaf, address, memory.offset_by(offset))
        });
        Ok(self.scratch.locals.pack(ty, loads))
    }

    #[inline]
    pub(super) fn read_store(&mut self) -> Result<Value> {
        let (is_atomic, is_volatile, ty) = (self.lexer.eat_word("atomic"), self.lexer.eat_word("volatile"), self.ty()?);
        let value = self.value(ty)?;
        let (address, memory) = self.read_access(ty, is_atomic, is_volatile)?;
        match value {
            Value::Scalar(value) if is_atomic => {
                return self.builder.atomic_store(value, address, memory).map(|()| Value::Void);
            }
            Value::Scalar(value) => {
                self.builder.store(value, address, memory);
                return Ok(Value::Void);
            }
            _ if is_atomic => bail!("an aggregate cannot be stored atomically"),
            _ => {}
        }
        for (&scalar, (_, offset)) in self.scratch.locals.scalars(&value).iter().zip(self.scratch.types.leaves(ty)?) {
            let address = self.builder.dag.offset_address(address, offset);
            self.builder.store(scalar, address, memory.offset_by(offset));
        }
        Ok(Value::Void)
    }

    pub(super) fn read_alloca(&mut self) -> Result<SDValue> {
        if self.lexer.at_word("inalloca") || self.lexer.at_word("swifterror") {
            return Err(Error::unsupported(format_args!("`alloca {}`", self.lexer.peek_word().escape_ascii())));
        }
        let ty = self.ty()?;
        let (size, mut align, mut count) = (self.scratch.types.size(ty), self.scratch.types.align(ty), None);
        while self.eat_operand_comma() {
            if self.lexer.eat_word("align") {
                align = self.lexer.alignment()?;
            } else if !self.lexer.at_word("addrspace") {
                count = Some(self.read_index(Opcode::Zext)?).filter(|&count| !self.builder.dag.ty(count).is_vector());
            } else if address_space(&mut self.lexer)? != 0 {
                return Err(Error::unsupported("`alloca` in another address space"));
            }
        }
        let dag = &mut *self.builder.dag;
        let count = count.unwrap_or_else(|| dag.constant(ValueType::I64, 1));
        Ok(match dag.unsigned_constant(count) {
            Some(count) if self.block == Block::ENTRY => {
                self.builder.static_allocation(size.saturating_mul(count), align)
            }
            _ => {
                let bytes = dag.binary_constant(Opcode::Mul, count, size.into());
                self.builder.dynamic_allocation(bytes, align)?
            }
        })
    }

    /// An integer with its type, made as wide as a pointer.
    #[inline]
    fn read_index(&mut self, extension: Opcode) -> Result<SDValue> {
        let (start, index) = (self.lexer, self.typed_scalar()?);
        let ty = self.builder.dag.ty(index);
        if !ty.is_int() || ty.lanes() * 64 > ValueType::MAX_BITS {
            return Err(start.expected("an integer"));
        }
        Ok(self.builder.dag.resize(extension, index, ty.with_lane(ValueType::I64)))
    }

    /// Constant steps are summed and added last, where an addressing mode can take them.
    #[inline]
    pub(super) fn read_element_pointer(&mut self) -> Result<SDValue> {
        let mut ty = self.ty()?;
        self.lexer.expect(b',')?;
        let mut address = self.typed_scalar()?;
        if self.builder.dag.ty(address).lane() != ValueType::POINTER {
            bail!("`getelementptr` needs a pointer");
        }
        let (mut offset, mut is_first) = (0u64, true);
        while self.eat_operand_comma() {
            self.lexer.eat_word("inrange");
            let start = self.lexer;
            // A literal needs no node.
            let literal = self
                .value_type()
                .ok()
                .filter(|ty| ty.is_int() && !ty.is_vector())
                .and_then(|ty| Some(crate::dag::sign_extend(self.lexer.small_integer()? as u64, ty.bits())));
            let index = match literal {
                Some(_) => None,
                None => {
                    self.lexer = start;
                    Some(self.read_index(Opcode::Sext)?)
                }
            };
            let (types, dag) = (&self.scratch.types, &mut *self.builder.dag);
            let constant = literal.or_else(|| dag.signed_constant(index?));
            if let Some(index) = index.filter(|&index| dag.ty(index).is_vector() && dag.ty(index) != dag.ty(address)) {
                if dag.ty(address).is_vector() {
                    return Err(start.error("these vectors differ in length"));
                }
                address = dag.node(Opcode::Splat, dag.ty(index), &[address]);
            }
            ty = match ty {
                _ if std::mem::take(&mut is_first) => ty,
                Type::Value(vector) if vector.is_vector() => Type::Value(vector.lane()),
                Type::Aggregate(aggregate) if let Members::Array(element, _) = types.aggregate(aggregate).members => {
                    element
                }
                _ => {
                    let (field, field_offset, _) = constant
                        .and_then(|index| types.member(ty, index as u64))
                        .ok_or_else(|| start.error("there is no such member"))?;
                    (ty, offset) = (field, offset.wrapping_add(field_offset));
                    continue;
                }
            };
            match (constant, index, types.size(ty)) {
                (Some(count), _, size) => offset = offset.wrapping_add((count as u64).wrapping_mul(size)),
                (None, Some(index), size @ 1..) => {
                    let step = if size.is_power_of_two() {
                        dag.binary_constant(Opcode::Shl, index, size.ilog2().into())
                    } else {
                        dag.binary_constant(Opcode::Mul, index, size.into())
                    };
                    let step = if dag.ty(step) == dag.ty(address) {
                        step
                    } else {
                        dag.node(Opcode::Splat, dag.ty(address), &[step])
                    };
                    address = dag.index_pointer(address, step);
                }
                _ => {}
            }
        }
        Ok(self.builder.dag.offset_address(address, offset))
    }

    pub(super) fn read_va_arg(&mut self) -> Result<SDValue> {
        let list = self.scalar_of(ValueType::POINTER)?;
        self.lexer.expect(b',')?;
        let ty = self.value_type()?;
        let variadics = self
            .variadics
            .filter(|_| self.builder.subtarget.legality.is_legal_type(ty) && self.builder.is_passed_whole(ty))
            .ok_or_else(|| Error::unsupported(format_args!("`va_arg` of {ty}")))?;
        let address = self.builder.next_unnamed_argument(variadics, list, ty);
        Ok(self.builder.load(ty, address, MemOperand::aligned(8)))
    }
}
