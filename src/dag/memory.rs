//! Memory nodes: what they carry, typed views of them, and making them.

use super::{NodeId, Opcode, Ordering, SDValue, SelectionDAG, ValueType};

/// How a value is made wider than it is in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// With zeros.
    Zero,
    /// With its sign.
    Sign,
}

impl Extension {
    /// The node that extends a value in this way.
    pub fn opcode(self) -> Opcode {
        [Opcode::Zext, Opcode::Sext][self as usize]
    }

    pub(crate) fn load_opcode(self) -> Opcode {
        [Opcode::ZextLoad, Opcode::SextLoad][self as usize]
    }

    pub(crate) fn masked_load_opcode(self) -> Opcode {
        [Opcode::MaskedZextLoad, Opcode::MaskedSextLoad][self as usize]
    }
}

/// The alignment, volatility and ordering of an access, and the width in memory of a narrow one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemOperand(pub(super) u32);

const ALIGN: u32 = 0x1f;
const VOLATILE: u32 = 1 << 5;
const ORDERING_SHIFT: u32 = 6;
const ORDERING: u32 = 7 << ORDERING_SHIFT;
const EXPANDING: u32 = 1 << 9;
const NARROW_SHIFT: u32 = 10;

impl MemOperand {
    /// A plain access at an address that is a multiple of `align`.
    pub fn aligned(align: u64) -> Self {
        Self(align.trailing_zeros().min(ALIGN))
    }

    pub(crate) fn with_align(self, align: u64) -> Self {
        Self(self.0 & !ALIGN | Self::aligned(align).0)
    }

    /// The same access, which is never merged, moved or dropped.
    pub fn volatile(self) -> Self {
        Self(self.0 | VOLATILE)
    }

    /// The same access, with this ordering.
    pub fn atomic(self, ordering: Ordering) -> Self {
        Self(self.0 & !ORDERING | (ordering as u32) << ORDERING_SHIFT)
    }

    /// Of a masked access: the enabled lanes lie side by side in memory.
    #[doc(hidden)]
    pub fn expanding(self) -> Self {
        Self(self.0 | EXPANDING)
    }

    /// The same kind of access, `offset` bytes further on.
    #[doc(hidden)]
    pub fn offset_by(self, offset: u64) -> Self {
        Self(self.0 & !ALIGN | offset.trailing_zeros().min(self.0 & ALIGN))
    }

    /// What its address is a multiple of.
    pub fn align(self) -> u64 {
        1 << (self.0 & ALIGN)
    }

    /// Whether it is volatile.
    pub fn is_volatile(self) -> bool {
        self.0 & VOLATILE != 0
    }

    #[doc(hidden)]
    pub fn is_expanding(self) -> bool {
        self.0 & EXPANDING != 0
    }

    /// Its atomic ordering, or `NotAtomic`.
    pub fn ordering(self) -> Ordering {
        Ordering::ALL[(self.0 & ORDERING) as usize >> ORDERING_SHIFT]
    }

    /// Neither volatile nor atomic, so that it may be merged, narrowed, moved or dropped.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.0 & (VOLATILE | ORDERING) == 0
    }

    pub(super) fn narrow_lane(self) -> ValueType {
        ValueType::int(self.0 >> NARROW_SHIFT)
    }

    /// As the immediate of a node, with the type in memory of a narrow one.
    pub fn immediate(self, narrow: Option<ValueType>) -> u32 {
        self.0 & ((1 << NARROW_SHIFT) - 1) | narrow.map_or(0, ValueType::lane_bits) << NARROW_SHIFT
    }
}

/// A `load`, `zext_load` or `sext_load`. Its results are the value and a chain.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// What it waits on.
    pub chain: SDValue,
    /// Where it reads.
    pub address: SDValue,
    /// The type of its value.
    pub ty: ValueType,
    /// The kind of extension, and the type in memory.
    pub extension: Option<(Extension, ValueType)>,
    /// Its alignment, volatility and ordering.
    pub memory: MemOperand,
}

impl Load {
    /// A load that does not extend.
    pub fn new(chain: SDValue, address: SDValue, ty: ValueType, memory: MemOperand) -> Self {
        Self { chain, address, ty, extension: None, memory }
    }

    /// The type that it reads.
    pub fn memory_type(&self) -> ValueType {
        self.extension.map_or(self.ty, |(_, narrow)| narrow)
    }
}

/// A load of the lanes that `mask` enables; the others come from `passthrough`, and are not touched.
#[derive(Clone, Copy, Debug)]
pub struct MaskedLoad {
    /// The access as a whole.
    pub load: Load,
    /// An `i1` for each lane.
    pub mask: SDValue,
    /// The value of the lanes that are not read.
    pub passthrough: SDValue,
}

/// A `store`, or a `trunc_store` if `memory_type` is narrower than the value. Its result is a chain.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    /// What it waits on.
    pub chain: SDValue,
    /// What it writes.
    pub value: SDValue,
    /// Where it writes.
    pub address: SDValue,
    /// The type that it writes.
    pub memory_type: ValueType,
    /// Its alignment, volatility and ordering.
    pub memory: MemOperand,
}

/// A store of the lanes that `mask` enables.
#[derive(Clone, Copy, Debug)]
pub struct MaskedStore {
    /// The access as a whole.
    pub store: Store,
    /// An `i1` for each lane.
    pub mask: SDValue,
}

impl SelectionDAG {
    /// Of a node whose opcode accesses memory.
    #[inline]
    pub fn mem_operand(&self, node: NodeId) -> MemOperand {
        MemOperand(self[node].immediate)
    }

    #[inline]
    fn load_view(&self, node: NodeId, [plain, zero, sign]: [Opcode; 3]) -> Option<Load> {
        let extension = match self[node].opcode {
            opcode if opcode == plain => None,
            opcode if opcode == zero => Some((Extension::Zero, self.source_type(node))),
            opcode if opcode == sign => Some((Extension::Sign, self.source_type(node))),
            _ => return None,
        };
        let operands = self.operands(node);
        Some(Load {
            chain: operands[0],
            address: operands[1],
            ty: self[node].ty,
            extension,
            memory: self.mem_operand(node),
        })
    }

    /// `node`, if it is a load.
    #[inline]
    pub fn as_load(&self, node: NodeId) -> Option<Load> {
        self.load_view(node, [Opcode::Load, Opcode::ZextLoad, Opcode::SextLoad])
    }

    /// `node`, if it is a masked load.
    pub fn as_masked_load(&self, node: NodeId) -> Option<MaskedLoad> {
        let load = self.load_view(node, [Opcode::MaskedLoad, Opcode::MaskedZextLoad, Opcode::MaskedSextLoad])?;
        Some(MaskedLoad { load, mask: self.operands(node)[2], passthrough: self.operands(node)[3] })
    }

    #[inline]
    fn store_view(&self, node: NodeId) -> Store {
        let operands = self.operands(node);
        Store {
            chain: operands[0],
            value: operands[1],
            address: operands[2],
            memory_type: self.source_type(node),
            memory: self.mem_operand(node),
        }
    }

    /// `node`, if it is a store.
    #[inline]
    pub fn as_store(&self, node: NodeId) -> Option<Store> {
        matches!(self[node].opcode, Opcode::Store | Opcode::TruncStore).then(|| self.store_view(node))
    }

    /// `node`, if it is a masked store.
    pub fn as_masked_store(&self, node: NodeId) -> Option<MaskedStore> {
        (self[node].opcode == Opcode::MaskedStore)
            .then(|| MaskedStore { store: self.store_view(node), mask: self.operands(node)[3] })
    }

    /// Makes a load at the cursor.
    #[inline]
    pub fn load(&mut self, load: Load) -> NodeId {
        let opcode = load.extension.map_or(Opcode::Load, |(kind, _)| kind.load_opcode());
        let immediate = load.memory.immediate(load.extension.map(|(_, narrow)| narrow));
        self.node_with(opcode, load.ty, &[load.chain, load.address], immediate).node()
    }

    /// Makes a masked load at the cursor.
    pub fn masked_load(&mut self, MaskedLoad { load, mask, passthrough }: MaskedLoad) -> NodeId {
        let opcode = load.extension.map_or(Opcode::MaskedLoad, |(kind, _)| kind.masked_load_opcode());
        let immediate = load.memory.immediate(load.extension.map(|(_, narrow)| narrow));
        self.node_with(opcode, load.ty, &[load.chain, load.address, mask, passthrough], immediate).node()
    }

    /// Returns the store's chain.
    #[inline]
    pub fn store(&mut self, store: Store) -> SDValue {
        let narrow = Some(store.memory_type).filter(|&ty| ty != self.ty(store.value));
        let opcode = if narrow.is_some() { Opcode::TruncStore } else { Opcode::Store };
        self.node_with(
            opcode,
            ValueType::CHAIN,
            &[store.chain, store.value, store.address],
            store.memory.immediate(narrow),
        )
    }

    /// A store of the whole of `value`.
    #[inline]
    #[doc(hidden)]
    pub fn store_value(&mut self, chain: SDValue, value: SDValue, address: SDValue, memory: MemOperand) -> SDValue {
        self.store(Store { chain, value, address, memory_type: self.ty(value), memory })
    }

    /// Makes a masked store at the cursor, and returns its chain.
    pub fn masked_store(&mut self, MaskedStore { store, mask }: MaskedStore) -> SDValue {
        self.node_with(
            Opcode::MaskedStore,
            ValueType::CHAIN,
            &[store.chain, store.value, store.address, mask],
            store.memory.immediate(None),
        )
    }

    /// A load of each lane that `mask` enables from its own address. `load.address` is a vector.
    pub(crate) fn gather(&mut self, MaskedLoad { load, mask, passthrough }: MaskedLoad) -> NodeId {
        let operands = [load.chain, load.address, mask, passthrough];
        self.node_with(Opcode::Gather, load.ty, &operands, load.memory.immediate(None)).node()
    }

    /// Likewise for a store. Where addresses are equal, the later lane is the one that stays.
    pub(crate) fn scatter(&mut self, MaskedStore { store, mask }: MaskedStore) -> SDValue {
        let operands = [store.chain, store.value, store.address, mask];
        self.node_with(Opcode::Scatter, ValueType::CHAIN, &operands, store.memory.immediate(None))
    }

    /// The address `offset` bytes after `address`.
    #[doc(hidden)]
    pub fn offset_address(&mut self, address: SDValue, offset: u64) -> SDValue {
        self.binary_constant(Opcode::Add, address, (offset as i64).into())
    }

    /// The byte offset of lane `index` of a vector of type `ty`. An index that is poison or out of
    /// range still gives an offset inside the vector.
    pub(crate) fn lane_offset(&mut self, index: SDValue, ty: ValueType) -> SDValue {
        let frozen = self.node(Opcode::Freeze, ValueType::I64, &[index]);
        let clamp = if ty.lanes().is_power_of_two() { Opcode::And } else { Opcode::Umin };
        let clamped = self.binary_constant(clamp, frozen, (ty.lanes() - 1).into());
        match ty.lane().bytes() {
            bytes if bytes.is_power_of_two() => self.binary_constant(Opcode::Shl, clamped, bytes.ilog2().into()),
            bytes => self.binary_constant(Opcode::Mul, clamped, bytes.into()),
        }
    }
}
