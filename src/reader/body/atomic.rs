//! Fences, and instructions that read, modify and write.

use super::instruction::check_domain;
use super::{Body, Value};
use crate::builder::Update;
use crate::dag::{MemOperand, Opcode, Ordering, SDValue, ValueType};
use crate::error::{Result, bail};

fn update_named(word: &[u8]) -> Option<Update> {
    Some(Update::Binary(match word {
        b"xchg" => return Some(Update::Exchange),
        b"nand" => return Some(Update::Nand),
        b"uinc_wrap" => return Some(Update::IncrementWrap),
        b"udec_wrap" => return Some(Update::DecrementWrap),
        b"usub_cond" => return Some(Update::SubtractIfEnough),
        b"max" => Opcode::Smax,
        b"min" => Opcode::Smin,
        b"fmax" | b"fmaximumnum" => Opcode::Fmaxnum,
        b"fmin" | b"fminimumnum" => Opcode::Fminnum,
        b"add" | b"sub" | b"and" | b"or" | b"xor" | b"umax" | b"umin" | b"usub_sat" | b"fadd" | b"fsub"
        | b"fmaximum" | b"fminimum" => Opcode::ALL.into_iter().find(|opcode| opcode.name().as_bytes() == word)?,
        _ => return None,
    }))
}

impl Body<'_, '_, '_> {
    /// An optional scope and an ordering. Within one thread, only the compiler can reorder anything.
    pub(super) fn read_ordering(&mut self) -> Result<(Ordering, bool)> {
        let mut is_single_threaded = false;
        if self.lexer.eat_word("syncscope") {
            self.lexer.expect(b'(')?;
            is_single_threaded = &*self.lexer.string()? == b"singlethread";
            self.lexer.expect(b')')?;
        }
        let start = self.lexer;
        let ordering = match self.lexer.word() {
            b"unordered" | b"monotonic" => Ordering::Relaxed,
            b"acquire" => Ordering::Acquire,
            b"release" => Ordering::Release,
            b"acq_rel" => Ordering::AcquireRelease,
            b"seq_cst" => Ordering::SequentiallyConsistent,
            _ => return Err(start.expected("an atomic ordering")),
        };
        Ok((ordering, is_single_threaded))
    }

    pub(super) fn read_fence(&mut self) -> Result<Value> {
        let (ordering, is_single_threaded) = self.read_ordering()?;
        self.builder.fence(if is_single_threaded { Ordering::NotAtomic } else { ordering });
        Ok(Value::Void)
    }

    /// What follows the last value: so many orderings, and an alignment.
    fn read_atomic_access(&mut self, ty: ValueType, orderings: usize, is_volatile: bool) -> Result<MemOperand> {
        let ordering =
            (0..orderings).try_fold(Ordering::Relaxed, |all, _| self.read_ordering().map(|own| all.with(own.0)))?;
        let memory = MemOperand::aligned(self.read_alignment()?.unwrap_or(ty.bytes().into())).atomic(ordering);
        Ok(if is_volatile { memory.volatile() } else { memory })
    }

    pub(super) fn read_atomic_update(&mut self) -> Result<SDValue> {
        let (is_volatile, start) = (self.lexer.eat_word("volatile"), self.lexer);
        let update = update_named(self.lexer.word()).ok_or_else(|| start.expected("an atomic operation"))?;
        let address = self.scalar_of(ValueType::POINTER)?;
        let operand = self.lexer.expect(b',').and_then(|()| self.typed_scalar())?;
        let ty = self.builder.dag.ty(operand);
        match update {
            Update::Exchange => {}
            Update::Binary(opcode) if ty.is_float() => check_domain(opcode, ty)?,
            _ if ty.is_float() || ty.is_vector() => bail!("this atomic operation does not work on {ty}"),
            Update::Binary(opcode) => check_domain(opcode, ty)?,
            _ => {}
        }
        let memory = self.read_atomic_access(ty, 1, is_volatile)?;
        self.builder.atomic_update(update, address, operand, memory)
    }

    pub(super) fn read_compare_exchange(&mut self) -> Result<Value> {
        self.lexer.eat_word("weak");
        let (is_volatile, address) = (self.lexer.eat_word("volatile"), self.scalar_of(ValueType::POINTER)?);
        let expected = self.lexer.expect(b',').and_then(|()| self.typed_scalar())?;
        let ty = self.builder.dag.ty(expected);
        if ty.is_float() || ty.is_vector() {
            bail!("`cmpxchg` needs an integer or a pointer");
        }
        let new = self.lexer.expect(b',').and_then(|()| self.scalar_of(ty))?;
        let memory = self.read_atomic_access(ty, 2, is_volatile)?;
        let results = self.builder.compare_exchange(address, expected, new, memory)?;
        Ok(self.scratch.locals.aggregate(results))
    }
}
