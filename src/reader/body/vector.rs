//! Intrinsics on the lanes of vectors. Each function here gives nothing if the arguments have the wrong types.

use super::Body;
use crate::abi::Parts;
use crate::dag::{IntCond, MemOperand, Opcode, SDValue, SelectionDAG, ValueType};
use crate::reader::intrinsic::{Grouping, Movement, Spacing};

impl Body<'_, '_, '_> {
    /// The arguments after the address, without the alignment that LLVM passed as one before version 22.
    fn masked_operands<'v>(
        &self,
        spacing: Spacing,
        arguments: &'v [SDValue],
        address: usize,
    ) -> Option<(&'v [SDValue], MemOperand)> {
        let (rest, dag) = (arguments.get(address + 1..)?, &*self.builder.dag);
        let (rest, align) = match rest.split_first() {
            Some((&align, rest)) if dag.ty(align) == ValueType::I32 => (rest, dag.unsigned_constant(align)?.max(1)),
            _ => (rest, self.scratch.signature.parameters[address].align),
        };
        let memory = MemOperand::aligned(align);
        Some((rest, if spacing == Spacing::Dense { memory.expanding() } else { memory }))
    }

    fn are_masked_operands(&self, spacing: Spacing, [address, mask, data]: [SDValue; 3]) -> bool {
        let [address, mask, ty] = [address, mask, data].map(|value| self.builder.dag.ty(value));
        let pointers =
            if spacing == Spacing::Scattered { ty.with_lane(ValueType::POINTER) } else { ValueType::POINTER };
        ty.is_vector() && mask == ty.as_bool() && address == pointers
    }

    pub(super) fn masked_load(&mut self, spacing: Spacing, arguments: &[SDValue]) -> Option<SDValue> {
        let (&[mask, passthrough], memory) = self.masked_operands(spacing, arguments, 0)? else { return None };
        self.are_masked_operands(spacing, [arguments[0], mask, passthrough])
            .then(|| self.builder.masked_load(arguments[0], mask, passthrough, memory))
    }

    pub(super) fn masked_store(&mut self, spacing: Spacing, arguments: &[SDValue]) -> Option<()> {
        let (&[mask], memory) = self.masked_operands(spacing, arguments, 1)? else { return None };
        self.are_masked_operands(spacing, [arguments[1], mask, arguments[0]])
            .then(|| self.builder.masked_store(arguments[0], arguments[1], mask, memory))
    }

    /// The number of the first lane that is not zero, or else how many there are.
    pub(super) fn first_lane(&mut self, vector: SDValue, ty: ValueType) -> SDValue {
        let dag = &mut *self.builder.dag;
        let (mask, bits) = (dag.icmp_constant(IntCond::Ne, vector, 0), ValueType::int(dag.ty(vector).lanes()));
        let packed = dag.bitcast(mask, bits);
        let count = dag.node(Opcode::Cttz, bits, &[packed]);
        dag.resize(Opcode::Zext, count, ty)
    }

    /// The vectors among the arguments of a group's access, and the lane that follows them.
    fn group_arguments<'v>(&self, before_address: &'v [SDValue], grouping: Grouping) -> Option<(&'v [SDValue], u32)> {
        let dag = &*self.builder.dag;
        let (vectors, lane) = match grouping {
            Grouping::OneLane => {
                before_address.split_last().and_then(|(&lane, rest)| Some((rest, dag.unsigned_constant(lane)?)))?
            }
            _ => (before_address, 0),
        };
        let ty = dag.ty(*vectors.first()?);
        let fits = ty.is_vector() && ty.bits() <= 128 && lane < ty.lanes().into() && (2..=4).contains(&vectors.len());
        (fits && vectors.iter().all(|&each| dag.ty(each) == ty)).then_some((vectors, lane as u32))
    }

    pub(super) fn load_group(
        &mut self,
        arguments: &[SDValue],
        ty: ValueType,
        count: u32,
        grouping: Grouping,
    ) -> Option<Parts> {
        let (&address, others) = arguments.split_last().filter(|_| ty.is_vector() && ty.bits() <= 128)?;
        let (vectors, lane) = self.group_arguments(others, grouping).unwrap_or((others, 0));
        let wanted = if grouping == Grouping::OneLane { count as usize } else { 0 };
        (vectors.len() == wanted && vectors.iter().all(|&each| self.builder.dag.ty(each) == ty)).then_some(())?;
        if let Grouping::OneLane | Grouping::Replicated = grouping {
            let each = (0..count).map(|index| {
                let address = self.builder.dag.offset_address(address, (index * ty.lane().bytes()).into());
                let value = self.builder.load(ty.lane(), address, MemOperand::aligned(1));
                match vectors.get(index as usize) {
                    Some(&old) => self.builder.dag.node_with(Opcode::InsertLane, ty, &[old, value], lane),
                    None => self.builder.dag.node(Opcode::Splat, ty, &[value]),
                }
            });
            return Some(each.collect());
        }
        let whole = ty.vector(ty.lanes() * count);
        let (all, dag) = (self.builder.load(whole, address, MemOperand::aligned(1)), &mut *self.builder.dag);
        match grouping {
            Grouping::Interleaved => deinterleave(dag, all, whole, ty),
            _ => Some((0..count).map(|index| dag.subvector(all, index * ty.lanes(), ty.lanes())).collect()),
        }
    }

    pub(super) fn store_group(&mut self, arguments: &[SDValue], grouping: Grouping) -> Option<()> {
        let (&address, others) = arguments.split_last()?;
        let ((vectors, lane), dag) = (self.group_arguments(others, grouping)?, &mut *self.builder.dag);
        let ty = dag.ty(vectors[0]);
        let values = match grouping {
            Grouping::Interleaved => vec![interleave(dag, vectors, ty.vector(ty.lanes() * vectors.len() as u32))],
            Grouping::OneLane => vectors.iter().map(|&each| dag.extract_lane(each, lane)).collect(),
            _ => vectors.to_vec(),
        };
        for (value, index) in values.into_iter().zip(0..) {
            let offset = index * u64::from(self.builder.dag.ty(value).bytes());
            let address = self.builder.dag.offset_address(address, offset);
            self.builder.store(value, address, MemOperand::aligned(1));
        }
        Some(())
    }

    pub(super) fn move_lanes(&mut self, movement: Movement, arguments: &[SDValue], ty: ValueType) -> Option<SDValue> {
        let (dag, lanes) = (&mut *self.builder.dag, u64::from(ty.lanes()));
        let types: Vec<ValueType> = arguments.iter().map(|&argument| dag.ty(argument)).collect();
        let number = arguments.last().and_then(|&last| dag.signed_constant(last));
        let is_like = |other: ValueType| other.is_vector() && other.lane() == ty.lane();
        let picked: Vec<u64> = match (movement, types.as_slice()) {
            _ if !ty.is_vector() => return None,
            (Movement::Count, []) if ty.is_int() => {
                return Some(dag.constant_lanes(ty, (0..lanes).map(|lane| Some(lane.into()))));
            }
            (Movement::Compress, &[a, mask, b]) if [a, b] == [ty; 2] && mask == ty.as_bool() => {
                return Some(self.builder.compress(arguments[0], arguments[1], arguments[2]));
            }
            (Movement::Interleave, &[first, _, ..]) if is_like(first) && types.iter().all(|&each| each == first) => {
                return (first.lanes() * types.len() as u32 == ty.lanes()).then(|| interleave(dag, arguments, ty));
            }
            (Movement::Reverse, &[from]) if from == ty => (0..lanes).rev().collect(),
            (Movement::Splice | Movement::SpliceLeft | Movement::SpliceRight, &[a, b, _]) if [a, b] == [ty; 2] => {
                let distance = Some(number?.unsigned_abs()).filter(|&distance| distance <= lanes)?;
                let start = if movement == Movement::SpliceRight || number? < 0 { lanes - distance } else { distance };
                return Some(dag.shuffle(arguments[0], arguments[1], &(start..start + lanes).collect::<Vec<_>>()));
            }
            (Movement::Extract, &[from, _]) if is_like(from) => {
                let start = u64::try_from(number?).ok().filter(|start| start + lanes <= from.lanes().into())?;
                (start..start + lanes).collect()
            }
            (Movement::Insert, &[into, part, _]) if into == ty && is_like(part) => {
                let start = u64::try_from(number?).ok().filter(|start| start + u64::from(part.lanes()) <= lanes)?;
                let (place, widened) =
                    (start..start + u64::from(part.lanes()), dag.subvector(arguments[1], 0, ty.lanes()));
                let picked: Vec<u64> =
                    (0..lanes).map(|lane| if place.contains(&lane) { lanes + lane - start } else { lane }).collect();
                return Some(dag.shuffle(arguments[0], widened, &picked));
            }
            _ => return None,
        };
        Some(dag.shuffle(arguments[0], arguments[0], &picked))
    }
}

/// Puts the lanes of each vector in their places in turn.
fn interleave(dag: &mut SelectionDAG, vectors: &[SDValue], ty: ValueType) -> SDValue {
    let (count, each) = (vectors.len() as u64, u64::from(dag.ty(vectors[0]).lanes()));
    let pick = |lanes: u64, lane: &dyn Fn(u64, u64) -> u64| {
        (0..lanes).map(|place| lane(place % count, place / count)).collect::<Vec<_>>()
    };
    let lanes = u64::from(ty.lanes());
    let pair = pick(lanes, &|index, lane| if index < 2 { index * each + lane } else { SelectionDAG::ANY_LANE });
    (2..).zip(&vectors[2..]).fold(dag.shuffle(vectors[0], vectors[1], &pair), |total, (own, &vector)| {
        let widened = dag.subvector(vector, 0, ty.lanes());
        dag.shuffle(
            total,
            widened,
            &pick(lanes, &|index, lane| if index == own { lanes + lane } else { lane * count + index }),
        )
    })
}

/// `ty` is the type of each result.
pub fn deinterleave(dag: &mut SelectionDAG, vector: SDValue, from: ValueType, ty: ValueType) -> Option<Parts> {
    (ty.is_vector() && from.lane() == ty.lane() && from.lanes().is_multiple_of(ty.lanes())).then_some(())?;
    let count = u64::from(from.lanes() / ty.lanes());
    let every = |first: u64| (0..ty.lanes().into()).map(|lane: u64| first + lane * count).collect::<Vec<_>>();
    Some((0..count).map(|first| dag.shuffle(vector, vector, &every(first))).collect())
}

/// The sum is not to wrap, so each lane's number is compared with what is left.
pub fn active_lanes(dag: &mut SelectionDAG, base: SDValue, limit: SDValue, ty: ValueType) -> Option<SDValue> {
    let lane = ValueType::int(dag.ty(base).bits().max(16));
    let wide = Some(ty.with_lane(lane)).filter(|wide| wide.bits() <= ValueType::MAX_BITS)?;
    let left = dag.binary(Opcode::UsubSat, limit, base);
    let left = dag.resize(Opcode::Zext, left, lane);
    let (numbers, limits) = (
        dag.constant_lanes(wide, (0..ty.lanes()).map(|lane| Some(lane.into()))),
        dag.node(Opcode::Splat, wide, &[left]),
    );
    Some(dag.icmp(IntCond::Ugt, limits, numbers))
}
