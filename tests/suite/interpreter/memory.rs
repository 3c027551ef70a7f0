//! Objects far apart from each other. Any byte outside them faults.

use std::collections::BTreeSet;

use tablegen_lite::meaning::Lane;

use crate::tools::Outcome;

/// An address is the number of its object, and then so many bits.
const OFFSET_BITS: u32 = 24;

#[derive(Default)]
pub struct Memory {
    objects: Vec<Vec<Lane>>,
    /// The bytes that have been read and those that have been written.
    pub touched: [BTreeSet<u64>; 2],
    /// Each byte of each volatile access, in order, and whether it was written.
    pub volatile: Vec<(u64, bool)>,
}

impl Memory {
    pub fn add(&mut self, bytes: &[u8]) -> u64 {
        let all: Vec<Lane> = (0..=u8::MAX).map(|byte| Lane::new(8, byte.into(), false)).collect();
        self.objects.push(bytes.iter().map(|&byte| all[usize::from(byte)].clone()).collect());
        (self.objects.len() as u64) << OFFSET_BITS
    }

    pub fn object(&self, address: u64) -> &[Lane] {
        &self.objects[(address >> OFFSET_BITS) as usize - 1]
    }

    pub fn access(&mut self, address: u64, count: usize, is_write: bool) -> Outcome<&mut [Lane]> {
        let (object, offset) = ((address >> OFFSET_BITS) as usize, address as usize % (1 << OFFSET_BITS));
        let bytes = self
            .objects
            .get_mut(object.wrapping_sub(1))
            .and_then(|bytes| bytes.get_mut(offset..offset.checked_add(count)?));
        let bytes = bytes.ok_or(format!("a fault on {count} bytes at {address:#x}"))?;
        self.touched[usize::from(is_write)].extend(address..address + count as u64);
        Ok(bytes)
    }
}
