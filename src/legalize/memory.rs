//! Loads and stores of illegal types, as several that together touch exactly the same bytes; and
//! masked accesses, as one access for each lane.

use super::Legalizer;
use crate::abi::Parts;
use crate::dag::{Extension, Load, MaskedLoad, MaskedStore, MemOperand, NodeId, Opcode, SDValue, Store, ValueType};
use crate::isa::TypeAction;

/// How a value of an illegal type lies in memory.
enum Layout {
    /// As this integer does.
    Integer(ValueType),
    /// In a legal register of this type, extended on the way in.
    Narrow(ValueType),
    /// As two integers, the second after the first.
    Halves(ValueType, ValueType),
    /// As its parts do, except that the last holds only this type.
    Parts { part: ValueType, count: u32, last: ValueType },
}

impl Legalizer<'_> {
    /// The results that replace a memory node's.
    pub(super) fn access(&mut self, node: NodeId) -> Option<Parts> {
        if let Some(load) = self.dag.as_load(node) {
            self.split_load(load).map(|results| Parts::from_slice(&results))
        } else if let Some(store) = self.dag.as_store(node) {
            self.split_store(store).map(|chain| Parts::from_slice(&[chain]))
        } else if let Some(masked) = self.dag.as_masked_load(node) {
            self.load_each_lane(masked).map(|results| Parts::from_slice(&results))
        } else {
            self.store_each_lane(self.dag.as_masked_store(node)?).map(|chain| Parts::from_slice(&[chain]))
        }
    }

    fn layout(&self, ty: ValueType) -> Option<Layout> {
        let bits = ty.bits();
        Some(match self.legality.type_action(ty) {
            TypeAction::Legal => return None,
            TypeAction::Promote(_) if ty.is_vector() => Layout::Integer(ValueType::int(bits)),
            TypeAction::Promote(_) if !bits.is_multiple_of(8) => Layout::Integer(ValueType::int(ty.bytes() * 8)),
            TypeAction::Promote(wide) if bits.is_power_of_two() => Layout::Narrow(wide),
            TypeAction::Promote(_) => {
                let low = if bits > 64 { bits / 64 * 64 } else { 1 << bits.ilog2() };
                Layout::Halves(ValueType::int(low), ValueType::int(bits - low))
            }
            TypeAction::Split { part, count } if !part.bits().is_multiple_of(8) || count == 1 && part.is_vector() => {
                Layout::Integer(ValueType::int(bits))
            }
            TypeAction::Split { part, count } => {
                let lanes = (bits - (count - 1) * part.bits()) / part.lane_bits();
                Layout::Parts { part, count, last: if lanes == 1 { part.lane() } else { part.vector(lanes) } }
            }
        })
    }

    fn load_at(&mut self, load: &Load, ty: ValueType, offset: u32) -> NodeId {
        let address = self.dag.offset_address(load.address, offset.into());
        self.dag.load(Load::new(load.chain, address, ty, load.memory.offset_by(offset.into())))
    }

    fn store_at(&mut self, store: &Store, value: SDValue, offset: u32) -> SDValue {
        let address = self.dag.offset_address(store.address, offset.into());
        self.dag.store_value(store.chain, value, address, store.memory.offset_by(offset.into()))
    }

    /// Between an integer and the type that it stands for in memory, either way.
    fn reinterpret(&mut self, value: SDValue, ty: ValueType) -> SDValue {
        if self.dag.ty(value).bits() == ty.bits() {
            self.dag.bitcast(value, ty)
        } else {
            self.dag.resize(Opcode::Zext, value, ty)
        }
    }

    fn split_load(&mut self, load: Load) -> Option<[SDValue; 2]> {
        let ty = load.ty;
        let (value, loads) = match self.layout(ty)? {
            Layout::Integer(integer) => {
                let node = self.load_at(&load, integer, 0);
                (self.reinterpret(node.value(), ty), vec![node])
            }
            Layout::Narrow(wide) => {
                let node = self.dag.load(Load { ty: wide, extension: Some((Extension::Zero, ty)), ..load });
                (self.assemble(ty, &[node.value()]), vec![node])
            }
            Layout::Halves(low, high) => {
                let loads = vec![self.load_at(&load, low, 0), self.load_at(&load, high, low.bytes())];
                (self.concatenate(ty, &[loads[0].value(), loads[1].value()], low.bits()), loads)
            }
            Layout::Parts { part, count, last } => {
                let loads: Vec<NodeId> = (0..count)
                    .map(|index| {
                        self.load_at(&load, if index + 1 == count { last } else { part }, index * part.bytes())
                    })
                    .collect();
                let mut parts: Parts = loads.iter().map(|node| node.value()).collect();
                if let Some(tail) = parts.last_mut().filter(|_| last != part) {
                    *tail =
                        self.dag.node(if last.is_vector() { Opcode::Part } else { Opcode::LowLane }, part, &[*tail]);
                }
                (self.assemble(ty, &parts), loads)
            }
        };
        let chains: Parts = loads.iter().map(|node| node.result(1)).collect();
        Some([value, self.dag.token_factor(&chains)])
    }

    fn split_store(&mut self, store: Store) -> Option<SDValue> {
        let pieces: Vec<(SDValue, u32)> = match self.layout(self.dag.ty(store.value))? {
            Layout::Integer(integer) => vec![(self.reinterpret(store.value, integer), 0)],
            Layout::Narrow(_) => {
                let value = self.promoted(store.value);
                return Some(self.dag.store(Store { value, ..store }));
            }
            Layout::Halves(low, high) => {
                let held = self.promoted(store.value);
                vec![(self.bit_field(held, 0, low), 0), (self.bit_field(held, low.bits(), high), low.bytes())]
            }
            Layout::Parts { part, last, .. } => {
                let mut parts = self.parts(store.value);
                if let Some(tail) = parts.last_mut().filter(|_| last != part) {
                    *tail =
                        if last.is_vector() { self.assemble(last, &[*tail]) } else { self.dag.extract_lane(*tail, 0) };
                }
                parts.into_iter().zip((0..).step_by(part.bytes() as usize)).collect()
            }
        };
        let chains: Parts = pieces.into_iter().map(|(value, offset)| self.store_at(&store, value, offset)).collect();
        Some(self.dag.token_factor(&chains))
    }

    /// Where each lane is accessed. A lane that is masked off goes to a scratch slot, so it cannot fault.
    fn lane_addresses(
        &mut self,
        mut address: SDValue,
        mask: SDValue,
        ty: ValueType,
        memory: MemOperand,
    ) -> Option<Parts> {
        let bytes = Some(u64::from(ty.lane().bytes())).filter(|_| ty.lane_bits().is_multiple_of(8))?;
        let slot = self.dag.add_slot(bytes, self.subtarget.description.convention.stack_align);
        let scratch = self.dag.frame_address(slot);
        let addresses = (0..ty.lanes()).map(|lane| {
            let (is_on, next) = (self.dag.extract_lane(mask, lane), self.dag.offset_address(address, bytes));
            let own = self.dag.select(is_on, address, scratch);
            address = if memory.is_expanding() { self.dag.select(is_on, next, address) } else { next };
            own
        });
        Some(addresses.collect())
    }

    fn load_each_lane(&mut self, MaskedLoad { load, mask, passthrough }: MaskedLoad) -> Option<[SDValue; 2]> {
        let (ty, memory) = (load.memory_type(), MemOperand::aligned(1));
        let addresses = self.lane_addresses(load.address, mask, ty, load.memory)?;
        let loads: Vec<NodeId> = addresses
            .into_iter()
            .map(|address| self.dag.load(Load::new(load.chain, address, ty.lane(), memory)))
            .collect();
        let (lanes, chains): (Parts, Parts) = loads.iter().map(|node| (node.value(), node.result(1))).unzip();
        let narrow = self.dag.build_vector(ty, &lanes);
        let loaded = load.extension.map_or(narrow, |(kind, _)| self.dag.node(kind.opcode(), load.ty, &[narrow]));
        Some([self.dag.select(mask, loaded, passthrough), self.dag.token_factor(&chains)])
    }

    fn store_each_lane(&mut self, MaskedStore { store, mask }: MaskedStore) -> Option<SDValue> {
        let addresses = self.lane_addresses(store.address, mask, store.memory_type, store.memory)?;
        let chains = (0..).zip(addresses).map(|(lane, address)| {
            let value = self.dag.extract_lane(store.value, lane);
            self.dag.store_value(store.chain, value, address, MemOperand::aligned(1))
        });
        let chains: Parts = chains.collect();
        Some(self.dag.token_factor(&chains))
    }
}
