//! What a function takes and returns. An aggregate is one parameter for each of its scalars.

use crate::abi::Role;
use crate::dag::{Extension, ValueType};

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub ty: ValueType,
    /// How the sender widens a narrow integer.
    pub extension: Option<Extension>,
    /// The size and alignment of the bytes that this pointer stands for, which are passed on the stack.
    pub by_value: Option<(u64, u64)>,
    /// What this pointer is promised to be a multiple of; or the alignment of this array on the stack.
    pub align: u64,
    /// On the first element of an array, how many it has.
    pub array_length: u32,
    /// This pointer says where the result goes.
    pub is_result_address: bool,
    /// Nothing that the function reaches through this pointer is reached in another way.
    pub is_unaliased: bool,
    /// Of a result: its place in the aggregate, in case that must be returned in memory.
    pub offset: u64,
}

impl Parameter {
    pub(super) fn result_address() -> Self {
        Self { is_result_address: true, ..Self::new(ValueType::POINTER) }
    }

    pub(super) fn role(&self, is_named: bool) -> Role {
        Role {
            ty: self.ty,
            is_named,
            is_result_address: self.is_result_address,
            array: (self.array_length > 0).then_some((self.array_length, self.align)),
        }
    }

    pub fn new(ty: ValueType) -> Self {
        Self {
            ty,
            extension: None,
            by_value: None,
            align: 1,
            array_length: 0,
            is_result_address: false,
            is_unaliased: false,
            offset: 0,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// At a variadic call, the unnamed arguments too.
    pub parameters: Vec<Parameter>,
    pub results: Vec<Parameter>,
    /// If it is variadic, how many of the parameters are named.
    pub named: Option<usize>,
}
