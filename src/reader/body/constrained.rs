//! `llvm.experimental.constrained.*`: floating point that depends on the rounding mode, or whose flags are read.
//!
//! Operands and result pass through volatile memory, so the operation stays between the calls that
//! change or test the environment, and is neither shared nor dropped.

use super::instruction::{Operation, check_domain};
use super::{Body, Value};
use crate::dag::{FloatCond, MemOperand, Opcode, SDValue, ValueType};
use crate::error::{Error, Result};
use crate::reader::attributes::parameter_attributes;
use crate::reader::intrinsic::Intrinsic;
use crate::reader::types::Type;

/// Their expansions may raise flags that the operation does not, or miss one.
const INEXACT_FLAGS: [&str; 7] = ["fcmps", "fptoui", "uitofp", "minnum", "maxnum", "minimum", "maximum"];

impl Body<'_, '_, '_> {
    fn pin(&mut self, value: SDValue) -> SDValue {
        let (ty, memory) = (self.builder.dag.ty(value), MemOperand::aligned(16).volatile());
        let slot = self.builder.static_allocation(ty.bytes().into(), 16);
        self.builder.store(value, slot, memory);
        self.builder.load(ty, slot, memory)
    }

    /// `name` is what follows `constrained.`, and the arguments come next.
    pub(super) fn read_constrained(&mut self, name: &str, result: Type) -> Result<Value> {
        let (ty, mut values, mut words, mut is_first) =
            (self.scratch.types.value_type(result)?, Vec::new(), Vec::new(), true);
        self.lexer.expect(b'(')?;
        while self.lexer.next_in_list(b')', &mut is_first)? {
            if self.lexer.eat_word("metadata") {
                words.push(self.lexer.expect(b'!').and_then(|()| self.lexer.string())?);
            } else {
                let own = self.value_type()?;
                parameter_attributes(&mut self.lexer, &mut self.scratch.types)?;
                let value = self.scalar(own)?;
                values.push(self.pin(value));
            }
        }
        let name = name.split('.').next().unwrap_or_default();
        let types: Vec<ValueType> = values.iter().map(|&value| self.builder.dag.ty(value)).collect();
        let is_expanded =
            INEXACT_FLAGS.contains(&name) || types.iter().chain([&ty]).any(|ty| ty.is_float() && ty.lane_bits() == 16);
        if is_expanded && words.last().is_some_and(|word| **word != *b"fpexcept.ignore") {
            return Err(Error::unsupported(format_args!("`{name}` with strict floating-point exceptions")));
        }
        let value = match (Operation::named(name.trim_end_matches('s').as_bytes()), types.as_slice()) {
            (Some(Operation::Binary(opcode)), &[a, b]) if [a, b] == [ty; 2] && check_domain(opcode, ty).is_ok() => {
                Some(self.builder.dag.binary(opcode, values[0], values[1]))
            }
            (Some(Operation::Cast(opcode)), &[from]) if opcode.converts(from, ty) => {
                Some(self.builder.dag.node(opcode, ty, &values))
            }
            (Some(Operation::FloatCompare), &[a, b]) if a == b && a.is_float() && ty == a.as_bool() => {
                let is_named = |each: &FloatCond| words.first().is_some_and(|word| **word == *each.name().as_bytes());
                let condition = FloatCond::ALL[1..15].iter().copied().find(is_named);
                condition.map(|condition| self.builder.dag.node_with(Opcode::Fcmp, ty, &values, condition as u32))
            }
            _ => match Intrinsic::named(format!("llvm.{name}").as_bytes()) {
                Some(intrinsic @ (Intrinsic::Node(_) | Intrinsic::Math(_) | Intrinsic::MultiplyAdd)) => {
                    self.build_intrinsic(intrinsic, &values, Some(ty))?.map(|results| results[0])
                }
                _ => None,
            },
        };
        let value = value.ok_or_else(|| Error::unsupported(format_args!("a constrained `{name}` of these types")))?;
        Ok(Value::Scalar(self.pin(value)))
    }
}
