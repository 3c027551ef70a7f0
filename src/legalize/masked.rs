//! Masked loads and stores, gathers and scatters. A lane that is masked off is never touched.
//!
//! If the hardware has the access, it is cut into pieces of a legal type, whose spare lanes are masked
//! off. Otherwise each lane is accessed on its own, with no branch: at its address if it is on, and
//! else in a scratch slot, which for a load holds the pass-through.

use super::Legalizer;
use super::pieces::BLOCK_BITS;
use crate::abi::Parts;
use crate::dag::{
    IntCond, Load, MaskedLoad, MaskedStore, MemOperand, NodeId, Opcode, OpcodeInfo, SDValue, SelectionDAG, Store,
    ValueType,
};
use crate::isa::Legality;

/// The operands of a node that is marked `masked`.
#[derive(Clone, Copy)]
struct Masked {
    node: NodeId,
    is_load: bool,
    chain: SDValue,
    /// One address, or one for each lane.
    address: SDValue,
    mask: SDValue,
    /// The pass-through, or what is stored.
    data: SDValue,
    memory: MemOperand,
    /// One lane, as it is in memory.
    lane: ValueType,
}

impl Masked {
    fn of(dag: &SelectionDAG, node: NodeId) -> Masked {
        let is_load = dag[node].opcode.is(OpcodeInfo::READS);
        let [chain, address, mask, data] =
            if is_load { [0, 1, 2, 3] } else { [0, 2, 3, 1] }.map(|index| dag.operand(node.value(), index));
        Masked {
            node,
            is_load,
            chain,
            address,
            mask,
            data,
            memory: dag.mem_operand(node),
            lane: dag.source_type(node).lane(),
        }
    }

    /// Whether one instruction does an access like this one on a `ty`.
    fn is_native(&self, ty: ValueType, dag: &SelectionDAG, legality: &Legality) -> bool {
        let can_be_dense = || self.lane == ty.lane() && legality.is_legal(Opcode::DenseAccess, ty);
        legality.is_legal_from(dag[self.node].opcode, ty, self.lane)
            && legality.allows_lanes(self.lane, self.memory)
            && (!self.memory.is_expanding() || can_be_dense())
    }
}

/// The legal form has its mask in a mask register, or else in lanes as wide as its own.
pub fn is_legal(dag: &SelectionDAG, legality: &Legality, node: NodeId) -> bool {
    let masked = Masked::of(dag, node);
    masked.is_native(dag.key_type(node), dag, legality) && legality.is_legal_type(dag.ty(masked.mask))
}

impl Legalizer<'_> {
    /// The results that replace those of a masked node.
    pub(super) fn masked_access(&mut self, node: NodeId) -> Option<Parts> {
        let (masked, ty) = (Masked::of(self.dag, node), self.dag.key_type(node));
        let native: Vec<ValueType> = self
            .legality
            .vectors_of(ty.lane())
            .filter(|&part| masked.is_native(part, self.dag, self.legality))
            .collect();
        let is_contiguous = !self.dag.ty(masked.address).is_vector();
        let (value, chain) = match native.iter().find(|part| part.lanes() >= ty.lanes()).or(native.last()) {
            Some(&part) => self.masked_in_pieces(masked, part),
            None if masked.lane != ty.lane() => self.extend_after_loading(self.dag.as_masked_load(node)?),
            None if is_contiguous && !masked.lane.bits().is_multiple_of(8) => self.masked_as_bytes(masked)?,
            None => self.each_lane(masked),
        };
        Some(value.into_iter().chain([chain]).collect())
    }

    fn masked_in_pieces(&mut self, masked: Masked, part: ValueType) -> (Option<SDValue>, SDValue) {
        let (ty, count, node) = (self.dag.ty(masked.data), part.lanes(), self.dag[masked.node]);
        let (mut values, mut chains, mut address) = (Parts::new(), Parts::new(), masked.address);
        for first in (0..ty.lanes()).step_by(count as usize) {
            let (data, own) = (self.piece(masked.data, first, count), self.piece(address, first, count));
            let lanes = self.mask_piece(masked.mask, first, count);
            let is_in_register = self.legality.is_legal_type(part.as_bool());
            let mask = if is_in_register { lanes } else { self.dag.node(Opcode::Sext, part.as_int(), &[lanes]) };
            let step = u64::from(masked.lane.bytes()) * if masked.memory.is_expanding() { 1 } else { u64::from(count) };
            let immediate = masked
                .memory
                .offset_by(if first == 0 { 0 } else { step })
                .immediate(Some(masked.lane).filter(|&lane| lane != ty.lane()));
            if masked.is_load {
                let load = self.dag.node_with(node.opcode, part, &[masked.chain, own, mask, data], immediate);
                values.push(load);
                chains.push(load.node().result(1));
            } else {
                // The later of two lanes of a scatter wins.
                let chain = chains.pop().unwrap_or(masked.chain);
                chains.push(self.dag.node_with(node.opcode, ValueType::CHAIN, &[chain, data, own, mask], immediate));
            }
            if first + count < ty.lanes() && !self.dag.ty(address).is_vector() {
                address = self.address_after(address, lanes, step, masked.memory);
            }
        }
        (masked.is_load.then(|| self.concatenate_lanes(ty, values)), self.dag.token_factor(&chains))
    }

    fn mask_piece(&mut self, mask: SDValue, first: u32, count: u32) -> SDValue {
        let ty = self.dag.ty(mask);
        if first + count <= ty.lanes() {
            return self.piece(mask, first, count);
        }
        let off = self.dag.constant(ty, 0);
        self.dag.shuffle(mask, off, &(first..first + count).map(|lane| lane.min(ty.lanes()).into()).collect::<Vec<_>>())
    }

    /// `step` bytes on; or so many for each lane of `mask` that is on, if the access is dense.
    fn address_after(&mut self, address: SDValue, mask: SDValue, step: u64, memory: MemOperand) -> SDValue {
        if !memory.is_expanding() {
            return self.dag.offset_address(address, step);
        }
        let bits = self.dag.bitcast(mask, ValueType::int(self.dag.ty(mask).lanes()));
        let wide = self.dag.resize(Opcode::Zext, bits, ValueType::I64);
        let count =
            if self.dag.ty(mask).is_vector() { self.dag.node(Opcode::Ctpop, ValueType::I64, &[wide]) } else { wide };
        let bytes = self.dag.binary_constant(Opcode::Mul, count, step.into());
        self.dag.index_pointer(address, bytes)
    }

    fn extend_after_loading(
        &mut self,
        MaskedLoad { load, mask, passthrough }: MaskedLoad,
    ) -> (Option<SDValue>, SDValue) {
        let (narrow, undef) =
            (Load { ty: load.memory_type(), extension: None, ..load }, self.dag.undef(load.memory_type()));
        let node = self.dag.masked_load(MaskedLoad { load: narrow, mask, passthrough: undef });
        let wide =
            load.extension.map_or(node.value(), |(kind, _)| self.dag.node(kind.opcode(), load.ty, &[node.value()]));
        (Some(self.dag.select(mask, wide, passthrough)), node.result(1))
    }

    /// Lanes that share bytes. Just the bytes that hold a lane which is on are read, and written back.
    fn masked_as_bytes(&mut self, masked: Masked) -> Option<(Option<SDValue>, SDValue)> {
        let (ty, dag) = (self.dag.ty(masked.data), &mut *self.dag);
        (!masked.memory.is_expanding() && ty.bytes() <= ValueType::MAX_LANES).then_some(())?;
        let (bytes, exact, whole) =
            (ValueType::I8.vector(ty.bytes()), ValueType::int(ty.bits()), ValueType::int(8 * ty.bytes()));
        let as_bytes = |dag: &mut SelectionDAG, lanes: SDValue| {
            let bits = dag.bitcast(lanes, exact);
            let padded = dag.resize(Opcode::Zext, bits, whole);
            dag.bitcast(padded, bytes)
        };
        let spread = dag.resize(Opcode::Sext, masked.mask, ty);
        let (chosen, data, zero) = (as_bytes(dag, spread), as_bytes(dag, masked.data), dag.constant(bytes, 0));
        let (mask, load) =
            (dag.icmp(IntCond::Ne, chosen, zero), Load::new(masked.chain, masked.address, bytes, masked.memory));
        let old = dag.masked_load(MaskedLoad { load, mask, passthrough: zero });
        let (inside, outside) = if masked.is_load { (old.value(), data) } else { (data, old.value()) };
        let difference = dag.binary(Opcode::Xor, inside, outside);
        let change = dag.binary(Opcode::And, difference, chosen);
        let merged = dag.binary(Opcode::Xor, outside, change);
        if masked.is_load {
            let bits = dag.bitcast(merged, whole);
            return Some((Some(dag.bit_field(bits, 0, ty)), old.result(1)));
        }
        let store = Store {
            chain: old.result(1),
            value: merged,
            address: masked.address,
            memory_type: bytes,
            memory: masked.memory,
        };
        Some((None, dag.masked_store(MaskedStore { store, mask })))
    }

    /// A slot with room for a `ty`.
    pub(super) fn scratch_slot(&mut self, ty: ValueType) -> (SDValue, MemOperand) {
        let align = self.subtarget.description.convention.stack_align;
        let slot = self.dag.add_slot(ty.bytes().into(), align);
        self.dag.slots[slot].is_scratch = true;
        (self.dag.frame_address(slot), MemOperand::aligned(align.into()))
    }

    fn each_lane(&mut self, masked: Masked) -> (Option<SDValue>, SDValue) {
        let (ty, size) = (self.dag.ty(masked.data), u64::from(masked.lane.bytes()));
        let padded =
            if masked.lane.bits().is_multiple_of(8) { ty } else { ty.with_lane(ValueType::int(8 * size as u32)) };
        let (scratch, scratch_memory) = self.scratch_slot(padded);
        let mut chain = masked.chain;
        if masked.is_load && self.dag[masked.data].opcode != Opcode::Undef && !self.dag.is_constant(masked.mask, -1) {
            let passthrough = self.dag.resize(Opcode::Zext, masked.data, padded);
            chain = self.dag.store_value(chain, passthrough, scratch, scratch_memory);
        }
        let bits = (ty.lanes() <= 64).then(|| self.mask_to_integer(masked.mask)).flatten();
        let bits =
            bits.map(|bits| self.dag.resize(Opcode::Anyext, bits, ValueType::int(ty.lanes().next_multiple_of(32))));
        let block = self.packed_part(ty).map_or(ty.lanes(), |_| BLOCK_BITS / ty.lane_bits());
        let (mut next, mut pieces, mut loads) = (masked.address, Parts::new(), Parts::new());
        for first in (0..ty.lanes()).step_by(block as usize) {
            let count = block.min(ty.lanes() - first);
            let stored = (!masked.is_load).then(|| self.piece(masked.data, first, count));
            let (addresses, mut vector) =
                (self.piece(masked.address, first, count), self.start_vector(ty.vector(count)));
            for lane in first..first + count {
                let (is_on, offset) = (self.is_lane_on(masked.mask, bits, lane), size * u64::from(lane));
                let address = if masked.memory.is_expanding() || self.dag.ty(addresses).is_vector() {
                    let own = if masked.memory.is_expanding() {
                        next
                    } else {
                        self.dag.extract_lane(addresses, lane - first)
                    };
                    let aside = self.dag.offset_address(scratch, if masked.is_load { offset } else { 0 });
                    self.dag.select(is_on, own, aside)
                } else {
                    let base = self.dag.select(is_on, masked.address, scratch);
                    self.dag.offset_address(base, offset)
                };
                if masked.memory.is_expanding() {
                    next = self.address_after(next, is_on, size, masked.memory);
                }
                let memory = masked.memory.offset_by(size);
                if let Some(stored) = stored {
                    let value = self.dag.extract_lane(stored, lane - first);
                    chain = self.dag.store_value(chain, value, address, memory);
                } else {
                    let load = self.dag.load(Load::new(chain, address, masked.lane, memory));
                    loads.push(load.result(1));
                    self.add_lane(&mut vector, load.value());
                }
            }
            pieces.extend(masked.is_load.then(|| self.finish_vector(vector)));
        }
        match masked.is_load {
            true => (Some(self.concatenate_lanes(ty, pieces)), self.dag.token_factor(&loads)),
            false => (None, chain),
        }
    }

    fn is_lane_on(&mut self, mask: SDValue, bits: Option<SDValue>, lane: u32) -> SDValue {
        let Some(bits) = bits else { return self.dag.extract_lane(mask, lane) };
        let bit = self.dag.binary_constant(Opcode::And, bits, 1 << lane);
        self.dag.icmp_constant(IntCond::Ne, bit, 0)
    }
}
