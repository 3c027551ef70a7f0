//! Building vectors, and moving lanes in and out of them.

use super::Legalizer;
use super::pieces::BLOCK_BITS;
use crate::abi::Parts;
use crate::dag::{IntCond, Load, Opcode, SDValue, ValueType, low_mask};
use crate::isa::TypeAction;

/// A vector that gets its lanes in order. If it can, it takes each as soon as that is made, so that
/// they need not all wait in registers.
pub struct GrowingVector {
    ty: ValueType,
    /// The legal vector that they are inserted in.
    part: Option<ValueType>,
    /// That vector after each lane; without one, the lanes.
    values: Parts,
}

impl Legalizer<'_> {
    pub(super) fn move_lanes(&mut self, value: SDValue) -> Option<SDValue> {
        let (opcode, ty) = (self.dag[value].opcode, self.dag.key_type(value.node()));
        match self.legality.type_action(ty) {
            _ if matches!(opcode, Opcode::ExtractElement | Opcode::InsertElement) => {
                Some(self.at_variable_index(value))
            }
            TypeAction::Promote(wide) => Some(self.move_promoted_lanes(value, wide)),
            TypeAction::Split { part, count } => Some(self.move_split_lanes(value, part, count)),
            TypeAction::Legal if ty.is_mask() => Some(self.move_mask_lanes(value)),
            TypeAction::Legal if ty.bits() > BLOCK_BITS && !self.legality.is_legal(Opcode::InsertLane, ty) => {
                Some(self.move_lanes_of_halves(value, ty))
            }
            TypeAction::Legal if opcode == Opcode::BuildVector => self.build_legal_vector(ty, self.operands(value)),
            TypeAction::Legal => self.by_table(value).or_else(|| self.insert_by_shuffle(value)),
        }
    }

    pub(super) fn start_vector(&self, ty: ValueType) -> GrowingVector {
        let part = self.packed_part(ty).filter(|&part| {
            let is_one = part.lanes() >= ty.lanes() && !self.legality.is_legal(Opcode::ShiftIn, part);
            is_one && self.legality.is_legal(Opcode::InsertLane, part)
        });
        GrowingVector { ty, part, values: Parts::new() }
    }

    pub(super) fn add_lane(&mut self, vector: &mut GrowingVector, lane: SDValue) {
        let value = match (vector.part, vector.values.last()) {
            (None, _) => lane,
            (Some(part), None) => self.dag.node(Opcode::LowLane, part, &[lane]),
            (Some(part), Some(&last)) => {
                self.dag.node_with(Opcode::InsertLane, part, &[last, lane], vector.values.len() as u32)
            }
        };
        vector.values.push(value);
    }

    pub(super) fn finish_vector(&mut self, GrowingVector { ty, part, values }: GrowingVector) -> SDValue {
        if part.is_some() { self.assemble(ty, &values[values.len() - 1..]) } else { self.dag.build_vector(ty, &values) }
    }

    /// For a vector whose lanes are reached only through its halves.
    fn move_lanes_of_halves(&mut self, value: SDValue, ty: ValueType) -> SDValue {
        let (node, operands, count) = (self.dag[value], self.operands(value), ty.lanes() / 2);
        let (index, lane) = ((node.immediate / count) as usize, node.immediate % count);
        let halves: Parts = match node.opcode {
            Opcode::ExtractLane => {
                let half = self.piece(operands[0], node.immediate - lane, count);
                return self.dag.extract_lane(half, lane);
            }
            Opcode::InsertLane => {
                let mut halves = [0, count].map(|first| self.piece(operands[0], first, count));
                halves[index] = self.dag.node_with(Opcode::InsertLane, ty.half(), &[halves[index], operands[1]], lane);
                Parts::from_slice(&halves)
            }
            Opcode::Splat => Parts::from_elem(self.dag.node(Opcode::Splat, ty.half(), &operands), 2),
            _ => operands.chunks(count as usize).map(|lanes| self.dag.build_vector(ty.half(), lanes)).collect(),
        };
        self.concatenate_lanes(ty, halves)
    }

    /// No index can reach outside the vector.
    fn at_variable_index(&mut self, value: SDValue) -> SDValue {
        let operands = self.operands(value);
        let (vector, index) = (operands[0], operands[operands.len() - 1]);
        let (ty, inserts) = (self.dag.ty(vector), self.dag[value].opcode == Opcode::InsertElement);
        if inserts && self.packed_part(ty).is_some() && u64::from(ty.lanes() - 1) <= low_mask(ty.lane_bits()) {
            let numbers = self.dag.constant_lanes(ty.as_int(), (0..ty.lanes()).map(|lane| Some(lane.into())));
            let narrow = self.dag.resize(Opcode::Trunc, index, ty.lane().as_int());
            let (indices, copies) = (
                self.dag.node(Opcode::Splat, ty.as_int(), &[narrow]),
                self.dag.node(Opcode::Splat, ty, &operands[1..2]),
            );
            let is_chosen = self.dag.icmp(IntCond::Eq, indices, numbers);
            return self.dag.select(is_chosen, copies, vector);
        }
        if !inserts && ty.lanes() > 2 && ty.lane_bits().is_multiple_of(8) {
            let ((slot, memory), start) = (self.scratch_slot(ty), self.dag.entry_token(self.dag.current_block()));
            let (stored, offset) = (self.dag.store_value(start, vector, slot, memory), self.dag.lane_offset(index, ty));
            let address = self.dag.index_pointer(slot, offset);
            return self
                .dag
                .load(Load::new(stored, address, ty.lane(), memory.offset_by(ty.lane().bytes().into())))
                .value();
        }
        let lanes: Vec<[SDValue; 2]> = (0..ty.lanes())
            .map(|lane| [self.dag.icmp_constant(IntCond::Eq, index, lane.into()), self.dag.extract_lane(vector, lane)])
            .collect();
        if !inserts {
            return lanes[1..]
                .iter()
                .fold(lanes[0][1], |other, &[is_chosen, lane]| self.dag.select(is_chosen, lane, other));
        }
        let lanes: Parts =
            lanes.into_iter().map(|[is_chosen, lane]| self.dag.select(is_chosen, operands[1], lane)).collect();
        self.dag.build_vector(ty, &lanes)
    }

    fn move_promoted_lanes(&mut self, value: SDValue, mut wide: ValueType) -> SDValue {
        let (opcode, ty, mut operands) = (self.dag[value].opcode, self.dag.ty(value), self.operands(value));
        for operand in &mut operands {
            if self.dag.ty(*operand).is_vector() {
                *operand = self.promoted(*operand);
                wide = self.dag.ty(*operand);
            } else {
                *operand =
                    self.dag.node(if ty.is_mask() { Opcode::Sext } else { Opcode::Anyext }, wide.lane(), &[*operand]);
            }
        }
        if opcode == Opcode::ExtractLane {
            let lane = self.copy_of(value, wide.lane(), &operands);
            return self.dag.node(Opcode::Trunc, ty, &[lane]);
        }
        let held = self.copy_of(value, wide, &operands);
        self.assemble(ty, &[held])
    }

    fn move_split_lanes(&mut self, value: SDValue, part: ValueType, count: u32) -> SDValue {
        let (node, first) = (self.dag[value], self.dag.operand(value, 0));
        let (index, lane) = ((node.immediate / part.lanes()) as usize, node.immediate % part.lanes());
        let parts = match node.opcode {
            Opcode::ExtractLane => {
                let holder =
                    if self.dag[first].is_leaf() { self.parts(first)[index] } else { self.dag.operand(first, index) };
                return if part.is_vector() { self.dag.extract_lane(holder, lane) } else { holder };
            }
            Opcode::InsertLane => {
                let (mut parts, inserted) = (self.parts(first), self.dag.operand(value, 1));
                parts[index] = if part.is_vector() {
                    self.dag.node_with(Opcode::InsertLane, part, &[parts[index], inserted], lane)
                } else {
                    inserted
                };
                parts
            }
            Opcode::Splat => Parts::from_elem(
                if part.is_vector() { self.dag.node(Opcode::Splat, part, &[first]) } else { first },
                count as usize,
            ),
            _ if part.is_vector() => {
                let mut lanes = self.operands(value);
                lanes.resize((count * part.lanes()) as usize, self.dag.undef(part.lane()));
                lanes.chunks(part.lanes() as usize).map(|lanes| self.dag.build_vector(part, lanes)).collect()
            }
            _ => self.operands(value),
        };
        self.assemble(node.ty, &parts)
    }

    fn is_undef(&self, value: SDValue) -> bool {
        self.dag[value].opcode == Opcode::Undef
    }

    fn build_legal_vector(&mut self, ty: ValueType, mut lanes: Parts) -> Option<SDValue> {
        if lanes.iter().all(|&lane| matches!(self.dag[lane].opcode, Opcode::Constant | Opcode::Undef)) {
            return Some(self.dag.build_vector(ty, &lanes));
        }
        if lanes[1..].iter().all(|&lane| self.is_undef(lane)) {
            return Some(self.dag.node(Opcode::LowLane, ty, &lanes[..1]));
        }
        if self.legality.is_legal(Opcode::ShiftIn, ty) {
            let undef = self.dag.undef(ty);
            return Some(lanes.iter().fold(undef, |vector, &lane| self.dag.node(Opcode::ShiftIn, ty, &[vector, lane])));
        }
        if self.legality.is_legal(Opcode::InsertLane, ty) {
            return Some(self.build_by_inserting(ty, &lanes));
        }
        if ty.lane_bits() == 8 {
            let pairs: Parts = lanes.chunks(2).map(|pair| self.pair_bytes(pair[0], pair[1])).collect();
            let words = self.dag.build_vector(ValueType::I16.vector(ty.lanes() / 2), &pairs);
            return Some(self.dag.bitcast(words, ty));
        }
        // Each round interleaves the first half of the list with the second.
        self.legality.is_legal(Opcode::InterleaveLow, ty).then_some(())?;
        lanes.iter_mut().for_each(|lane| {
            *lane = if self.is_undef(*lane) { self.dag.undef(ty) } else { self.dag.node(Opcode::LowLane, ty, &[*lane]) }
        });
        while lanes.len() > 1 {
            let (first, second) = lanes.split_at(lanes.len() / 2);
            let interleaved = first.iter().zip(second).map(|(&a, &b)| {
                let is_complete = self.is_undef(b) && matches!(self.dag[a].opcode, Opcode::Undef | Opcode::LowLane);
                if is_complete { a } else { self.dag.binary(Opcode::InterleaveLow, a, b) }
            });
            lanes = interleaved.collect();
        }
        Some(lanes[0])
    }

    fn pair_bytes(&mut self, low: SDValue, high: SDValue) -> SDValue {
        if self.is_undef(high) {
            return self.dag.node(Opcode::Anyext, ValueType::I16, &[low]);
        }
        let (low, high) = (
            self.dag.node(Opcode::Zext, ValueType::I16, &[low]),
            self.dag.node(Opcode::Anyext, ValueType::I16, &[high]),
        );
        let raised = self.dag.binary_constant(Opcode::Shl, high, 8);
        self.dag.binary(Opcode::Or, low, raised)
    }

    fn build_by_inserting(&mut self, ty: ValueType, lanes: &[SDValue]) -> SDValue {
        let undef = self.dag.undef(ty.lane());
        let constants: Parts =
            lanes.iter().map(|&lane| if self.dag[lane].opcode == Opcode::Constant { lane } else { undef }).collect();
        let mut vector = self.dag.build_vector(ty, &constants);
        for (index, &lane) in lanes.iter().enumerate().filter(|(index, lane)| constants[*index] != **lane) {
            let is_first = index == 0 && self.is_undef(vector);
            vector = if is_first {
                self.dag.node(Opcode::LowLane, ty, &[lane])
            } else {
                self.dag.node_with(Opcode::InsertLane, ty, &[vector, lane], index as u32)
            };
        }
        vector
    }

    fn insert_by_shuffle(&mut self, value: SDValue) -> Option<SDValue> {
        let &[vector, inserted] = self.dag.matching(value, Opcode::InsertLane)? else { return None };
        let (ty, place) = (self.dag.ty(value), self.dag[value].immediate);
        let low = self.dag.node(Opcode::LowLane, ty, &[inserted]);
        let picked: Vec<u64> =
            (0..ty.lanes()).map(|lane| if lane == place { ty.lanes() } else { lane }.into()).collect();
        Some(self.dag.shuffle(vector, low, &picked))
    }
}
