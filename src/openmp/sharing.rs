//! The `private` and `firstprivate` clauses: copies of memory, which lie one after another as the fields of a struct.

use super::runtime::{self, clause};
use crate::{CType, FunctionBuilder, Operand, Result, Value, ValueType};

#[derive(Clone, Debug, Default)]
pub struct Copies {
    types: Vec<CType>,
    originals: Vec<Option<Operand>>,
}

/// Gives a set of clauses that has `copies` its methods for them.
macro_rules! copy_clauses {
    () => {
        /// Gives the body room of its own for a `ty`. It gets the addresses of all such copies, in the order of the clauses.
        pub fn private(mut self, ty: &$crate::CType) -> Self {
            self.copies.add(None, ty);
            self
        }

        /// Like [`private`](Self::private), but the room starts as a copy of what is at `address`.
        pub fn firstprivate(mut self, address: impl Into<$crate::Operand>, ty: &$crate::CType) -> Self {
            self.copies.add(Some(address.into()), ty);
            self
        }
    };
}
pub(super) use copy_clauses;

impl Copies {
    pub fn add(&mut self, original: Option<Operand>, ty: &CType) {
        self.originals.push(original);
        self.types.push(ty.clone());
    }

    pub fn has_originals(&self) -> bool {
        self.originals.iter().any(Option::is_some)
    }

    pub fn size(&self) -> u64 {
        CType::structure(&self.types).size()
    }

    /// Those of the copies that lie at `start`.
    pub fn addresses(&self, f: &mut FunctionBuilder<'_>, start: Value) -> Result<Vec<Value>> {
        runtime::fields(f, &CType::structure(&self.types), start)
    }

    /// Fills those that are firstprivate.
    pub fn initialize(&self, f: &mut FunctionBuilder<'_>, addresses: &[Value]) -> Result<()> {
        for ((original, ty), &address) in self.originals.iter().zip(&self.types).zip(addresses) {
            if let &Some(original) = original {
                let original = clause(f, "firstprivate", original, ValueType::POINTER)?;
                f.copy_memory(address, original, ty.size())?;
            }
        }
        Ok(())
    }

    /// Makes and fills them in the current function.
    pub fn on_stack(&self, f: &mut FunctionBuilder<'_>) -> Result<Vec<Value>> {
        let addresses = self.types.iter().map(|ty| f.stack_slot(ty)).collect::<Result<Vec<_>>>()?;
        self.initialize(f, &addresses).map(|()| addresses)
    }
}
