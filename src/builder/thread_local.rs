//! The addresses of thread-local variables, each by the cheapest model that is certain to work.

use super::Builder;
use crate::dag::{Opcode, SDValue, ValueType};
use crate::isa::RelocationModel;
use crate::module::{SymbolId, ThreadModel};

impl Builder<'_> {
    pub fn thread_pointer(&mut self) -> SDValue {
        self.dag.node(Opcode::ThreadPointer, ValueType::POINTER, &[])
    }

    pub(super) fn thread_local_address(&mut self, id: SymbolId, declared: ThreadModel) -> SDValue {
        let in_executable = self.subtarget.relocation_model == RelocationModel::Static || self.module.is_for_executable;
        let symbol = &self.module.symbols[id];
        let known = match in_executable {
            true if symbol.is_local || symbol.is_defined => ThreadModel::LocalExec,
            true => ThreadModel::InitialExec,
            false => ThreadModel::Dynamic,
        };
        let node = |builder: &mut Self, opcode: Opcode, operands: &[SDValue]| {
            builder.dag.node_with(opcode, ValueType::POINTER, operands, id.as_u32())
        };
        match if self.subtarget.is_for_jit { ThreadModel::Dynamic } else { declared.max(known) } {
            ThreadModel::Dynamic => node(self, Opcode::ThreadAddress, &[]),
            ThreadModel::InitialExec => {
                let (thread, offset) = (self.thread_pointer(), node(self, Opcode::ThreadOffset, &[]));
                self.dag.binary(Opcode::Add, thread, offset)
            }
            ThreadModel::LocalExec => {
                let thread = self.thread_pointer();
                node(self, Opcode::AddThreadOffset, &[thread])
            }
        }
    }
}
