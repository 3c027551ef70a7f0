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

impl Chunk {
    pub fn size(&self) -> u64 {
        match self {
            Chunk::Bytes(bytes) => bytes.len() as u64,
            Chunk::Zeros(count) => *count,
            Chunk::Address(address) => address.bytes.into(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Data {
    chunks: Vec<Chunk>,
    /// Where each chunk starts.
    starts: Vec<u64>,
    size: u64,
}

impl Data {
    /// The limit of a variable that is all zeros, and of any other.
    pub const MAX_ZERO_BYTES: u64 = 1 << 40;
    pub const MAX_WRITTEN_BYTES: u64 = 1 << 31;
    /// Shorter runs of zeros, such as padding, are cheaper as bytes.
    const SHORTEST_RUN: u64 = 64;

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The chunk that holds the byte at `offset`, and how far into it that is.
    fn chunk_at(&self, offset: u64) -> Option<(&Chunk, u64)> {
        let index =
            self.starts.partition_point(|&start| start <= offset).checked_sub(1).filter(|_| offset < self.size)?;
        Some((&self.chunks[index], offset - self.starts[index]))
    }

    /// Gives nothing if the linker fills in any of them.
    pub fn bytes_at(&self, offset: u64, count: usize) -> Option<Vec<u8>> {
        let byte = |offset: u64| match self.chunk_at(offset)? {
            (Chunk::Bytes(bytes), place) => bytes.get(place as usize).copied(),
            (Chunk::Zeros(_), _) => Some(0),
            (Chunk::Address(_), _) => None,
        };
        (offset..).take(count).map(byte).collect()
    }

    /// The symbol and the addend of the whole pointer at `offset`.
    pub fn address_at(&self, offset: u64) -> Option<(SymbolId, i64)> {
        match self.chunk_at(offset)? {
            (&Chunk::Address(DataRelocation { symbol, minus: None, addend, bytes: 8 }), 0) => Some((symbol, addend)),
            _ => None,
        }
    }

    fn start_chunk(&mut self, chunk: Chunk) {
        self.starts.push(self.size);
        self.chunks.push(chunk);
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) {
        match self.chunks.last_mut() {
            Some(Chunk::Bytes(last)) => last.extend_from_slice(bytes),
            _ => self.start_chunk(Chunk::Bytes(bytes.to_vec())),
        }
        self.size += bytes.len() as u64;
    }

    pub fn push_address(&mut self, relocation: DataRelocation) {
        self.start_chunk(Chunk::Address(relocation));
        self.size += u64::from(relocation.bytes);
    }

    /// Appends zeros until the data is `size` bytes long.
    pub fn pad_to(&mut self, size: u64) {
        match size.saturating_sub(self.size) {
            0 => {}
            count @ ..Self::SHORTEST_RUN => self.push_bytes(&[0; Self::SHORTEST_RUN as usize][..count as usize]),
            count => {
                self.start_chunk(Chunk::Zeros(count));
                self.size = size;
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

    /// Whether its last byte is its only zero.
    pub fn is_string(&self) -> bool {
        matches!(&self.chunks[..], [Chunk::Bytes(bytes)] if memchr::memchr(0, bytes).is_some_and(|end| end + 1 == bytes.len()))
    }

    /// Whether the loader must write to it when the program is position-independent.
    pub fn has_absolute_addresses(&self) -> bool {
        self.chunks.iter().any(|chunk| matches!(chunk, Chunk::Address(DataRelocation { minus: None, .. })))
    }
}
