//! Loads and stores of illegal types, as several that together touch exactly the same bytes.

use super::Legalizer;
use crate::abi::Parts;
use crate::dag::{Extension, Load, NodeId, Opcode, SDValue, Store, ValueType};
use crate::isa::TypeAction;

/// How a value of an illegal type lies in memory.
enum Layout {
    /// As this integer does.
    Integer(ValueType),
    /// In a legal register of this type, extended on the way in.
    Narrow(ValueType),
    /// As two integers or two vectors, the second after the first.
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
        } else {
            self.masked_access(node)
        }
    }

    fn layout(&self, ty: ValueType) -> Option<Layout> {
        let bits = ty.bits();
        Some(match self.legality.type_action(ty) {
            _ if ty.is_mask() => Layout::Integer(ValueType::int(bits)),
            TypeAction::Legal => return None,
            TypeAction::Promote(_) if ty.is_vector() => Layout::Integer(ValueType::int(bits)),
            TypeAction::Promote(_) if !bits.is_multiple_of(8) => Layout::Integer(ValueType::int(ty.bytes() * 8)),
            TypeAction::Promote(wide) if bits.is_power_of_two() => Layout::Narrow(wide),
            TypeAction::Promote(_) => {
                let low = if bits > 64 { bits / 64 * 64 } else { 1 << bits.ilog2() };
                Layout::Halves(ValueType::int(low), ValueType::int(bits - low))
            }
            TypeAction::Split { part, count: 1 } if part.is_vector() && bits > 64 => {
                let low = 1 << ty.lanes().ilog2();
                Layout::Halves(ty.vector(low), ty.vector(ty.lanes() - low))
            }
            TypeAction::Split { part, count } if !part.bits().is_multiple_of(8) || count == 1 && part.is_vector() => {
                Layout::Integer(ValueType::int(bits))
            }
            TypeAction::Split { part, count } => {
                let lanes = (bits - (count - 1) * part.bits()) / part.lane_bits();
                Layout::Parts { part, count, last: if part.is_vector() { part.vector(lanes) } else { part } }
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
        if let Some(extension) = load.extension {
            return Some(self.split_extending_load(load, extension));
        }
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
                let halves: Parts = loads.iter().map(|node| node.value()).collect();
                (
                    if ty.is_vector() {
                        self.concatenate_lanes(ty, halves)
                    } else {
                        self.concatenate(ty, &halves, low.bits())
                    },
                    loads,
                )
            }
            Layout::Parts { part, count, last } => {
                let loads: Vec<NodeId> = (0..count)
                    .map(|index| {
                        self.load_at(&load, if index + 1 == count { last } else { part }, index * part.bytes())
                    })
                    .collect();
                let mut parts: Parts = loads.iter().map(|node| node.value()).collect();
                if let Some(tail) = parts.last_mut().filter(|_| last != part) {
                    *tail = self.dag.subvector(*tail, 0, part.lanes());
                }
                (self.assemble(ty, &parts), loads)
            }
        };
        let chains: Parts = loads.iter().map(|node| node.result(1)).collect();
        Some([value, self.dag.token_factor(&chains)])
    }

    /// One for each part if the table has those, and otherwise a plain load that is then extended.
    fn split_extending_load(&mut self, load: Load, (kind, narrow): (Extension, ValueType)) -> [SDValue; 2] {
        let is_possible = |part: &ValueType| {
            load.ty.lanes().is_multiple_of(part.lanes())
                && self.legality.is_legal_from(kind.load_opcode(), *part, narrow)
        };
        let Some(part) = self.packed_part(load.ty).filter(is_possible) else {
            let node = self.load_at(&load, narrow, 0);
            return [self.dag.node(kind.opcode(), load.ty, &[node.value()]), node.result(1)];
        };
        let each = narrow.vector(part.lanes());
        let loads = (0..u64::from(narrow.bytes())).step_by(each.bytes() as usize).map(|offset| {
            let (address, memory) = (self.dag.offset_address(load.address, offset), load.memory.offset_by(offset));
            let node = self.dag.load(Load { address, ty: part, extension: Some((kind, each)), memory, ..load });
            (node.value(), node.result(1))
        });
        let (parts, chains): (Parts, Parts) = loads.unzip();
        [self.assemble(load.ty, &parts), self.dag.token_factor(&chains)]
    }

    fn split_store(&mut self, store: Store) -> Option<SDValue> {
        if store.memory_type != self.dag.ty(store.value) {
            let value = self.dag.node(Opcode::Trunc, store.memory_type, &[store.value]);
            return Some(self.dag.store(Store { value, ..store }));
        }
        let pieces: Vec<(SDValue, u32)> = match self.layout(self.dag.ty(store.value))? {
            Layout::Integer(integer) => vec![(self.reinterpret(store.value, integer), 0)],
            Layout::Narrow(_) => {
                let value = self.promoted(store.value);
                return Some(self.dag.store(Store { value, ..store }));
            }
            Layout::Halves(low, high) if low.is_vector() => vec![
                (self.piece(store.value, 0, low.lanes()), 0),
                (self.piece(store.value, low.lanes(), high.lanes()), low.bytes()),
            ],
            Layout::Halves(low, high) => {
                let held = self.promoted(store.value);
                vec![(self.dag.bit_field(held, 0, low), 0), (self.dag.bit_field(held, low.bits(), high), low.bytes())]
            }
            Layout::Parts { part, last, .. } => {
                let mut parts = self.parts(store.value);
                if let Some(tail) = parts.last_mut().filter(|_| last != part) {
                    *tail = self.dag.subvector(*tail, 0, last.lanes());
                }
                parts.into_iter().zip((0..).step_by(part.bytes() as usize)).collect()
            }
        };
        let chains: Parts = pieces.into_iter().map(|(value, offset)| self.store_at(&store, value, offset)).collect();
        Some(self.dag.token_factor(&chains))
    }
}
