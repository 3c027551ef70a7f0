//! The initial value of a variable. Runs of zeros are counted, not stored.

use super::SymbolId;

/// The address of `symbol` plus `addend`, less the address of `minus` if there is one.
#[derive(Clone, Copy, Debug)]
pub struct DataRelocation {
    pub symbol: SymbolId,
    pub minus: Option<SymbolId>,
    pub addend: i64,
    /// 4 or 8.
    pub bytes: u8,
}

#[derive(Clone, Debug)]
pub enum Chunk {
    Bytes(Vec<u8>),
    Zeros(u64),
    Address(DataRelocation),
}

#[derive(Clone, Debug, Default)]
pub struct Data {
    chunks: Vec<Chunk>,
    size: u64,
}

impl Data {
    /// Shorter runs of zeros, such as padding, are cheaper as bytes.
    const SHORTEST_RUN: u64 = 64;

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.size += bytes.len() as u64;
        match self.chunks.last_mut() {
            Some(Chunk::Bytes(last)) => last.extend_from_slice(bytes),
            _ => self.chunks.push(Chunk::Bytes(bytes.to_vec())),
        }
    }

    pub fn push_address(&mut self, relocation: DataRelocation) {
        self.size += u64::from(relocation.bytes);
        self.chunks.push(Chunk::Address(relocation));
    }

    /// Appends zeros until the data is `size` bytes long.
    pub fn pad_to(&mut self, size: u64) {
        match size.saturating_sub(self.size) {
            0 => {}
            count @ ..Self::SHORTEST_RUN => self.push_bytes(&[0; Self::SHORTEST_RUN as usize][..count as usize]),
            count => {
                self.size = size;
                self.chunks.push(Chunk::Zeros(count));
            }
        }
    }

    pub fn is_zero(&self) -> bool {
        self.chunks.iter().all(|chunk| match chunk {
            Chunk::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
            Chunk::Zeros(_) => true,
            Chunk::Address(_) => false,
        })
    }

    /// Whether the loader must write to it when the program is position-independent.
    pub fn has_absolute_addresses(&self) -> bool {
        self.chunks.iter().any(|chunk| matches!(chunk, Chunk::Address(DataRelocation { minus: None, .. })))
    }
}
