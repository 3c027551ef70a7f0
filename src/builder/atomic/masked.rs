//! Atomic operations on a field of the aligned word that holds it. The rest of the word stays as it is.

use super::{Builder, Cell, Update};
use crate::dag::{IntCond, Opcode, SDValue, SelectionDAG, ValueType};
use crate::error::Result;

const WORD: ValueType = ValueType::I32;

#[derive(Clone, Copy)]
struct Field {
    word: Cell,
    ty: ValueType,
    shift: SDValue,
    /// The bits of the word that are not its own.
    others: SDValue,
}

impl Field {
    fn of(dag: &mut SelectionDAG, cell: Cell) -> Field {
        let (address, low) =
            (dag.binary_constant(Opcode::And, cell.address, -4), dag.node(Opcode::Trunc, WORD, &[cell.address]));
        let byte = dag.binary_constant(Opcode::And, low, 3);
        let (shift, ones) = (dag.binary_constant(Opcode::Shl, byte, 3), dag.constant(WORD, (1 << cell.ty.bits()) - 1));
        let own = dag.binary(Opcode::Shl, ones, shift);
        let word = Cell { address, ty: WORD, memory: cell.memory.with_align(4) };
        Field { word, ty: cell.ty, shift, others: dag.binary_constant(Opcode::Xor, own, -1) }
    }

    fn read(self, dag: &mut SelectionDAG, word: SDValue) -> SDValue {
        let lowered = dag.binary(Opcode::Lshr, word, self.shift);
        dag.node(Opcode::Trunc, self.ty, &[lowered])
    }

    /// `value` in its place, among the other bits of `word`.
    fn written(self, dag: &mut SelectionDAG, word: SDValue, value: SDValue) -> SDValue {
        let (wide, rest) = (dag.node(Opcode::Zext, WORD, &[value]), dag.binary(Opcode::And, word, self.others));
        let placed = dag.binary(Opcode::Shl, wide, self.shift);
        dag.binary(Opcode::Or, rest, placed)
    }
}

impl Builder<'_> {
    pub(super) fn update_field(&mut self, cell: Cell, update: Update, operand: SDValue) -> Result<SDValue> {
        let field = Field::of(self.dag, cell);
        let old = if let Update::Binary(opcode @ (Opcode::And | Opcode::Or | Opcode::Xor)) = update {
            let neutral = self.dag.constant(WORD, -i128::from(opcode == Opcode::And));
            let widened = field.written(self.dag, neutral, operand);
            self.update_cell(field.word, update, widened)?
        } else {
            self.change_in_loop(field.word, |builder, word| {
                let old = field.read(builder.dag, word);
                let new = update.apply(builder.dag, old, operand);
                field.written(builder.dag, word, new)
            })?
        };
        Ok(field.read(self.dag, old))
    }

    /// It tries again if only a neighbour has changed.
    pub(super) fn exchange_field(&mut self, cell: Cell, expected: SDValue, new: SDValue) -> Result<SDValue> {
        let field = Field::of(self.dag, cell);
        let guess = self.load_plainly(field.word);
        let old = self.repeat(guess, |builder, word| {
            let [before, after] = [expected, new].map(|value| field.written(builder.dag, word, value));
            let old = builder.exchange_if_equal(field.word, before, after)?;
            let (has_failed, own) = (builder.dag.icmp(IntCond::Ne, old, before), field.read(builder.dag, old));
            let was_expected = builder.dag.icmp(IntCond::Eq, own, expected);
            Ok([old, builder.dag.binary(Opcode::And, has_failed, was_expected)])
        })?;
        Ok(field.read(self.dag, old))
    }
}
