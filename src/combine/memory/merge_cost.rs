//! Whether one vector store is fewer instructions than the integer stores that could stand for it.

use super::address::Span;
use crate::dag::{MemOperand, ValueType};
use crate::isa::Legality;

/// Stores that together fill a vector.
pub struct Run<'a> {
    pub legality: &'a Legality,
    pub ty: ValueType,
    pub count: u32,
    /// The lowest store; for a copy, then the lowest load.
    pub ends: &'a [(Span, MemOperand)],
}

impl Run<'_> {
    /// How many stores would be left by merging into integers alone.
    fn integer_stores(&self) -> u32 {
        let is_allowed = |ty: &ValueType| self.ends.iter().all(|&(_, memory)| self.legality.allows_access(*ty, memory));
        let widest = self.legality.raw_types().filter(|ty| !ty.is_vector()).find(is_allowed);
        (self.ty.bytes() / widest.map_or(1, ValueType::bytes)).clamp(1, self.count)
    }

    /// A vector unit that must be set up also takes no offsets in its addresses.
    fn vector_accesses(&self) -> u32 {
        let offsets = self.ends.iter().filter(|(span, _)| span.offset != 0).count() as u32;
        self.ends.len() as u32 + self.legality.vector_setup_cost * (1 + offsets)
    }

    pub fn pays_as_copy(&self, is_reversed: bool) -> bool {
        if is_reversed {
            // The order of the lanes may have to be loaded.
            self.vector_accesses() + 2 + 2 * self.legality.vector_setup_cost < 2 * self.count
        } else {
            self.vector_accesses() < 2 * self.integer_stores()
        }
    }

    pub fn pays_as_constant(&self, bytes: &[u8]) -> bool {
        let (setup, stores) = (self.legality.vector_setup_cost, self.integer_stores());
        if bytes.iter().all(|&byte| byte == 0) {
            return self.vector_accesses() < stores;
        }
        let mut numbers: Vec<&[u8]> = bytes.chunks(bytes.len().div_ceil(stores as usize)).collect();
        numbers.dedup();
        let cost = |number: &&[u8]| match number.iter().rposition(|&byte| byte != 0) {
            None => 0,
            Some(0) => setup,
            Some(1..4) => 2 * setup,
            Some(_) => 1 + setup,
        };
        let to_make = if bytes.iter().all(|&byte| byte == bytes[0]) { 1 } else { 1 + 2 * setup };
        self.vector_accesses() + to_make < stores + numbers.iter().map(cost).sum::<u32>()
    }
}
