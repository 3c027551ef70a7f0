//! Floats that no register is for. Each is held as its bits, so moving one is moving an integer.
//!
//! Arithmetic on 16 bits is done in `f32` by shared rules, that on `f128` by library calls, and that
//! on `f80` in memory. One slot serves all of the last: their nodes have effects, and so keep their order.

use super::Legalizer;
use crate::abi::{self, Parts};
use crate::dag::{Extended, FloatCond, NodeId, Opcode, OpcodeInfo, SDValue, ValueType};
use crate::error::Result;
use crate::isa::Convention;

impl Legalizer<'_> {
    pub(super) fn has_soft_type(&self, node: NodeId) -> bool {
        !matches!(self.dag[node].opcode, Opcode::Join | Opcode::Part)
            && (self.dag.key_type(node).is_soft() || self.dag.source_type(node).is_soft())
    }

    /// The results that replace those of such a node.
    pub(super) fn soften(&mut self, node: NodeId) -> Result<Option<Parts>> {
        let (value, opcode) = (node.value(), self.dag[node].opcode);
        let (key, source) = (self.dag.key_type(node), self.dag.source_type(node));
        if !opcode.is(OpcodeInfo::FLOAT | OpcodeInfo::INT) {
            return Ok(Some(self.move_bits(node)));
        }
        let found = if key.is_vector() {
            let are_narrow = [key, source].iter().all(|ty| !ty.is_soft() || ty.lane_bits() == 16);
            let fits = key.lanes() * 128 <= ValueType::MAX_BITS;
            (are_narrow && fits).then(|| self.expand(value)).flatten().or_else(|| Some(self.scalarize(value)))
        } else if key == ValueType::F80 || source == ValueType::F80 {
            self.in_memory(value).or_else(|| self.expand(value))
        } else {
            self.call_or_expand(value)?
        };
        Ok(found.map(|found| Parts::from_slice(&[found])))
    }

    fn move_bits(&mut self, node: NodeId) -> Parts {
        let (opcode, ty, mut operands) = (self.dag[node].opcode, self.dag[node].ty, self.operands(node.value()));
        for operand in &mut operands {
            if self.dag.ty(*operand).is_soft() {
                *operand = self.promoted(*operand);
            }
        }
        let held = if ty.is_soft() { ty.as_int() } else { ty };
        let bits = match opcode {
            Opcode::Bitcast => self.dag.bitcast(operands[0], held),
            Opcode::BuildVector => self.dag.build_vector(held, &operands),
            _ => self.copy_of(node.value(), held, &operands),
        };
        let value = if ty.is_soft() { self.assemble(ty, &[bits]) } else { bits };
        [value].into_iter().chain(opcode.is(OpcodeInfo::READS).then(|| bits.node().result(1))).collect()
    }

    fn in_memory(&mut self, value: SDValue) -> Option<SDValue> {
        self.subtarget.description.convention.has(Convention::EXTENDED_FLOATS).then_some(())?;
        let (node, operands) = (self.dag[value], self.operands(value));
        let operation = match (node.opcode, self.dag.ty(operands[0]), node.ty) {
            (Opcode::Fadd, ..) => Extended::Add,
            (Opcode::Fsub, ..) => Extended::Sub,
            (Opcode::Fmul, ..) => Extended::Mul,
            (Opcode::Fdiv, ..) => Extended::Div,
            (Opcode::Fsqrt, ..) => Extended::Sqrt,
            (Opcode::Fcmp, ..) => Extended::Compare,
            (Opcode::Fpext, ValueType::F32, _) => Extended::FromF32,
            (Opcode::Fpext, ValueType::F64, _) => Extended::FromF64,
            (Opcode::Sitofp, ValueType::I64, _) => Extended::FromI64,
            (Opcode::Fptrunc, _, ValueType::F32) => Extended::ToF32,
            (Opcode::Fptrunc, _, ValueType::F64) => Extended::ToF64,
            (Opcode::Fptosi, _, ValueType::I64) => Extended::ToI64,
            _ => return None,
        };
        let slot = *self.extended_slot.get_or_insert_with(|| abi::extended_slot(self.dag));
        let chain = self.dag.entry_token(self.dag.current_block());
        let chain = abi::extended(self.dag, operation, chain, slot, &operands);
        let result = abi::extended_result(
            self.dag,
            chain,
            slot,
            if operation == Extended::Compare { ValueType::I16 } else { node.ty },
        );
        Some(if operation == Extended::Compare {
            self.test_status(result, FloatCond::ALL[node.immediate as usize])
        } else {
            result
        })
    }

    /// Bits 8 and 14 of the status word are clear for "greater", and one, the other or both are set for
    /// "less", "equal" and "unordered".
    fn test_status(&mut self, status: SDValue, condition: FloatCond) -> SDValue {
        let dag = &mut *self.dag;
        let status = dag.node(Opcode::Zext, ValueType::I32, &[status]);
        let [less, equal] = [(8, 1), (13, 2)].map(|(shift, bit)| {
            let lowered = dag.binary_constant(Opcode::Lshr, status, shift);
            dag.binary_constant(Opcode::And, lowered, bit)
        });
        let (outcome, truths) = (dag.binary(Opcode::Or, less, equal), condition as i128);
        let table = dag.constant(ValueType::I32, truths >> 1 & 3 | (truths & 1) << 2 | truths & 8);
        let holds = dag.binary(Opcode::Lshr, table, outcome);
        dag.node(Opcode::Trunc, ValueType::I1, &[holds])
    }
}
