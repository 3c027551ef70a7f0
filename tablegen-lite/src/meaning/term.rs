//! Terms over bit vectors. One whose operands are constants is a constant, so the same code both
//! states a formula and computes a result. A truth is one bit.

use std::rc::Rc;

use num_bigint::{BigInt, BigUint};

use super::float::FloatOperation;

/// They mean what SMT-LIB's do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Add,
    Sub,
    Mul,
    Udiv,
    And,
    Or,
    Xor,
    Shl,
    Lshr,
    Ashr,
    Equal,
    Ult,
    Slt,
    Choose,
    /// Either may also truncate.
    ZeroExtend,
    SignExtend,
    Float(FloatOperation),
}

#[derive(Debug)]
pub enum Form {
    Constant(BigUint),
    Variable(String),
    Apply(Operation, Vec<Term>),
}

#[derive(Clone, Debug)]
pub struct Term {
    pub width: u32,
    pub form: Rc<Form>,
}

pub fn ones(width: u32) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

pub fn as_signed(bits: &BigUint, width: u32) -> BigInt {
    BigInt::from(bits.clone()) - (BigInt::from(u8::from(bits.bit(u64::from(width) - 1))) << width)
}

pub fn wrap(number: BigInt, width: u32) -> BigUint {
    (number & BigInt::from(ones(width))).into_parts().1
}

fn compute(operation: Operation, width: u32, operands: &[&BigUint], from: u32) -> BigUint {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    let amount = || u32::try_from(b).unwrap_or(width).min(width);
    match operation {
        Operation::Add => a + b,
        Operation::Sub => a + ones(width) + 1u8 - b,
        Operation::Mul => a * b,
        Operation::Udiv if b.bits() == 0 => ones(width),
        Operation::Udiv => a / b,
        Operation::And => a & b,
        Operation::Or => a | b,
        Operation::Xor => a ^ b,
        Operation::Shl => a << amount(),
        Operation::Lshr => a >> amount(),
        Operation::Ashr => wrap(as_signed(a, width) >> amount(), width),
        Operation::Equal => u8::from(a == b).into(),
        Operation::Ult => u8::from(a < b).into(),
        Operation::Slt => u8::from(as_signed(a, from) < as_signed(b, from)).into(),
        Operation::Choose => operands[if a.bit(0) { 1 } else { 2 }].clone(),
        Operation::ZeroExtend => a.clone(),
        Operation::SignExtend => wrap(as_signed(a, from), width),
        Operation::Float(operation) => operation.compute(operands, from, width),
    }
}

impl Term {
    pub fn constant(width: u32, bits: BigUint) -> Self {
        let bits = if bits.bits() > width.into() { bits & ones(width) } else { bits };
        Self { width, form: Rc::new(Form::Constant(bits)) }
    }

    pub fn number(width: u32, number: i128) -> Self {
        Self::constant(width, u128::try_from(number).map_or_else(|_| wrap(number.into(), width), BigUint::from))
    }

    pub fn truth(holds: bool) -> Self {
        Self::number(1, holds.into())
    }

    pub fn variable(width: u32, name: String) -> Self {
        Self { width, form: Rc::new(Form::Variable(name)) }
    }

    pub fn bits(&self) -> Option<&BigUint> {
        if let Form::Constant(bits) = &*self.form { Some(bits) } else { None }
    }

    /// Whether it is certain to be zero.
    pub fn is_false(&self) -> bool {
        self.bits().is_some_and(|bits| bits.bits() == 0)
    }

    /// Whether it is certain to be all ones.
    pub fn is_true(&self) -> bool {
        self.bits().is_some_and(|bits| bits.count_ones() == self.width.into())
    }

    pub fn apply(operation: Operation, width: u32, operands: &[&Term]) -> Self {
        match (operation, operands) {
            (Operation::And, [a, b] | [b, a]) if a.is_false() || b.is_true() => (*a).clone(),
            (Operation::Or, [a, b] | [b, a]) if a.is_true() || b.is_false() => (*a).clone(),
            (Operation::Choose, [test, yes, no]) if test.bits().is_some() => {
                (*if test.is_true() { yes } else { no }).clone()
            }
            (Operation::Choose, [_, yes, no]) if yes.is_false() && no.is_false() => (*yes).clone(),
            (Operation::ZeroExtend | Operation::SignExtend, [a]) if a.width == width => (*a).clone(),
            _ => match operands.iter().map(|term| term.bits()).collect::<Option<Vec<_>>>() {
                Some(all) => Self::constant(width, compute(operation, width, &all, operands[0].width)),
                None => {
                    Self { width, form: Rc::new(Form::Apply(operation, operands.iter().copied().cloned().collect())) }
                }
            },
        }
    }

    pub fn with(&self, operation: Operation, other: &Term) -> Self {
        let is_test = matches!(operation, Operation::Equal | Operation::Ult | Operation::Slt);
        Self::apply(operation, if is_test { 1 } else { self.width }, &[self, other])
    }

    pub fn with_number(&self, operation: Operation, number: i128) -> Self {
        self.with(operation, &Self::number(self.width, number))
    }

    pub fn and(&self, other: &Term) -> Self {
        self.with(Operation::And, other)
    }

    pub fn or(&self, other: &Term) -> Self {
        self.with(Operation::Or, other)
    }

    pub fn inverted(&self) -> Self {
        self.with_number(Operation::Xor, -1)
    }

    pub fn choose(&self, yes: &Term, no: &Term) -> Self {
        Self::apply(Operation::Choose, yes.width, &[self, yes, no])
    }

    pub fn resize(&self, width: u32, is_signed: bool) -> Self {
        Self::apply(if is_signed { Operation::SignExtend } else { Operation::ZeroExtend }, width, &[self])
    }
}
