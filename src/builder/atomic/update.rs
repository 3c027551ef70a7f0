//! What each read-modify-write operation computes.

use crate::dag::{IntCond, Opcode, SDValue, SelectionDAG};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Exchange,
    /// This node, on the old value and the operand.
    Binary(Opcode),
    Nand,
    /// Counts up, and back to zero from the operand or above.
    IncrementWrap,
    /// Counts down, and back to the operand from zero or from above it.
    DecrementWrap,
    /// Subtracts unless that would borrow.
    SubtractIfEnough,
}

impl Update {
    /// Its node, or at least its row of the table.
    pub(super) fn opcode(self) -> Opcode {
        match self {
            Self::Exchange => Opcode::AtomicXchg,
            Self::Nand => Opcode::AtomicNand,
            Self::Binary(Opcode::Add) => Opcode::AtomicAdd,
            Self::Binary(Opcode::Sub) => Opcode::AtomicSub,
            Self::Binary(Opcode::And) => Opcode::AtomicAnd,
            Self::Binary(Opcode::Or) => Opcode::AtomicOr,
            Self::Binary(Opcode::Xor) => Opcode::AtomicXor,
            Self::Binary(Opcode::Smin) => Opcode::AtomicSmin,
            Self::Binary(Opcode::Smax) => Opcode::AtomicSmax,
            Self::Binary(Opcode::Umin) => Opcode::AtomicUmin,
            Self::Binary(Opcode::Umax) => Opcode::AtomicUmax,
            _ => Opcode::AtomicOther,
        }
    }

    /// What follows `__atomic_` in the name of the function that does it.
    pub(super) fn helper(self) -> Option<&'static str> {
        Some(match self {
            Self::Exchange => "exchange",
            Self::Nand => "fetch_nand",
            Self::Binary(Opcode::Add) => "fetch_add",
            Self::Binary(Opcode::Sub) => "fetch_sub",
            Self::Binary(Opcode::And) => "fetch_and",
            Self::Binary(Opcode::Or) => "fetch_or",
            Self::Binary(Opcode::Xor) => "fetch_xor",
            _ => return None,
        })
    }

    /// The new bits, from the old bits and an operand of any type of their size.
    pub(super) fn apply(self, dag: &mut SelectionDAG, old_bits: SDValue, operand: SDValue) -> SDValue {
        let ty = dag.ty(operand);
        let old = dag.bitcast(old_bits, ty);
        let new = match self {
            Self::Exchange => operand,
            Self::Binary(opcode) => dag.binary(opcode, old, operand),
            Self::Nand => {
                let both = dag.binary(Opcode::And, old, operand);
                dag.binary_constant(Opcode::Xor, both, -1)
            }
            Self::IncrementWrap => {
                let (wraps, zero) = (dag.icmp(IntCond::Uge, old, operand), dag.constant(ty, 0));
                let next = dag.binary_constant(Opcode::Add, old, 1);
                dag.select(wraps, zero, next)
            }
            // Zero goes to the greatest value, so one comparison covers both cases.
            Self::DecrementWrap => {
                let next = dag.binary_constant(Opcode::Add, old, -1);
                dag.binary(Opcode::Umin, next, operand)
            }
            Self::SubtractIfEnough => {
                let (is_enough, rest) = (dag.icmp(IntCond::Uge, old, operand), dag.binary(Opcode::Sub, old, operand));
                dag.select(is_enough, rest, old)
            }
        };
        dag.bitcast(new, dag.ty(old_bits))
    }
}
