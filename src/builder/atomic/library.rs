//! Atomic operations as calls: of libatomic, or of the helpers that choose instructions when they run.

use super::{Builder, Cell, Update};
use crate::abi::OUTLINE_ORDERINGS;
use crate::dag::{MemOperand, Opcode, Ordering, SDValue, ValueType};
use crate::error::Result;

impl Builder<'_> {
    /// As C numbers it.
    fn ordering_argument(&mut self, ordering: Ordering) -> SDValue {
        self.dag.constant(ValueType::I32, [0, 0, 2, 3, 4, 5][ordering as usize])
    }

    fn integer_argument(&mut self, value: SDValue) -> SDValue {
        self.dag.resize(Opcode::Zext, value, ValueType::int(self.dag.ty(value).bits().max(32)))
    }

    /// A slot for a value of the cell, perhaps with one in it.
    fn buffer(&mut self, cell: Cell, value: Option<SDValue>) -> SDValue {
        let address = self.static_allocation(cell.ty.bytes().into(), 16);
        value.into_iter().for_each(|value| self.store(value, address, MemOperand::aligned(16)));
        address
    }

    fn call_libatomic(
        &mut self,
        name: &str,
        cell: Cell,
        rest: &[SDValue],
        result: Option<ValueType>,
    ) -> Result<SDValue> {
        let (name, size) = match cell.is_usual() {
            true => (format!("__atomic_{name}_{}", cell.ty.bytes()), None),
            false => (format!("__atomic_{name}"), Some(self.dag.constant(ValueType::I64, cell.ty.bytes().into()))),
        };
        let arguments = [size.as_slice(), &[cell.address], rest].concat();
        Ok(self.call_runtime(&name, &arguments, result)?.first().copied().unwrap_or(self.state.root))
    }

    /// Returns the old value, unless it is a store.
    pub(super) fn call_to_access(&mut self, name: &str, cell: Cell, value: Option<SDValue>) -> Result<SDValue> {
        let (ordering, result) = (self.ordering_argument(cell.memory.ordering()), (name != "store").then_some(cell.ty));
        if cell.is_usual() {
            let value = value.map(|value| self.integer_argument(value));
            return self.call_libatomic(name, cell, &[value.as_slice(), &[ordering]].concat(), result);
        }
        let (given, taken) =
            (value.map(|value| self.buffer(cell, Some(value))), result.map(|_| self.buffer(cell, None)));
        let chain =
            self.call_libatomic(name, cell, &[given.as_slice(), taken.as_slice(), &[ordering]].concat(), None)?;
        Ok(taken.map_or(chain, |taken| self.load(cell.ty, taken, MemOperand::aligned(16))))
    }

    pub(super) fn call_to_exchange(&mut self, cell: Cell, expected: SDValue, new: SDValue) -> Result<SDValue> {
        let success = cell.memory.ordering();
        let failure = match success {
            Ordering::Release => Ordering::Relaxed,
            Ordering::AcquireRelease => Ordering::Acquire,
            same => same,
        };
        let old = self.buffer(cell, Some(expected));
        let new = if cell.is_usual() { self.integer_argument(new) } else { self.buffer(cell, Some(new)) };
        let arguments = [old, new, self.ordering_argument(success), self.ordering_argument(failure)];
        self.call_libatomic("compare_exchange", cell, &arguments, None)?;
        Ok(self.load(cell.ty, old, MemOperand::aligned(16)))
    }

    pub(super) fn call_outlined(&mut self, name: &str, cell: Cell, values: &[SDValue]) -> Result<SDValue> {
        let (prefix, ordering) = (self.subtarget.description.outline_prefix, cell.memory.ordering());
        let suffix = OUTLINE_ORDERINGS[usize::from(ordering.acquires()) + 2 * usize::from(ordering.releases())];
        let mut arguments: Vec<SDValue> = values.iter().map(|&value| self.integer_argument(value)).collect();
        arguments.push(cell.address);
        Ok(self.call_runtime(&format!("{prefix}{name}{}_{suffix}", cell.ty.bytes()), &arguments, Some(cell.ty))?[0])
    }

    pub(super) fn call_outlined_update(&mut self, cell: Cell, update: Update, operand: SDValue) -> Result<SDValue> {
        let (name, operand) = match update {
            Update::Exchange => ("swp", operand),
            Update::Binary(Opcode::Add) => ("ldadd", operand),
            Update::Binary(Opcode::Sub) => ("ldadd", self.dag.binary_constant(Opcode::Mul, operand, -1)),
            Update::Binary(Opcode::And) => ("ldclr", self.dag.binary_constant(Opcode::Xor, operand, -1)),
            Update::Binary(Opcode::Or) => ("ldset", operand),
            Update::Binary(Opcode::Xor) => ("ldeor", operand),
            _ => return self.update_in_loop(cell, update, operand),
        };
        self.call_outlined(name, cell, &[operand])
    }
}
