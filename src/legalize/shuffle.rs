//! Shuffles: cut into shuffles of legal vectors, those brought to one length, and matched with what
//! the hardware has. Last, the lanes are moved one by one.

use smallvec::SmallVec;

use super::Legalizer;
use super::pieces::BLOCK_BITS;
use crate::abi::Parts;
use crate::dag::{Opcode, SDValue, ValueType};
use crate::isa::TypeAction;

/// Where a lane comes from; nowhere if it is undefined.
pub type Source = Option<(SDValue, u64)>;

/// For a lane's number and the count of lanes: the operand that it comes from, and which lane if that is fixed.
type Pattern = fn(u64, u64) -> (u64, Option<u64>);

/// Each lane that is defined: its place, and the vector and lane that it comes from.
pub(super) fn defined(sources: &[Source]) -> impl Iterator<Item = (u64, SDValue, u64)> + Clone + '_ {
    (0..).zip(sources).filter_map(|(place, source)| source.map(|(vector, lane)| (place, vector, lane)))
}

pub(super) fn distinct_vectors(sources: &[Source]) -> SmallVec<[SDValue; 4]> {
    let mut vectors = SmallVec::new();
    for (_, vector, _) in defined(sources) {
        if !vectors.contains(&vector) {
            vectors.push(vector);
        }
    }
    vectors
}

/// The two operands with which an operation gives `sources`, if its lane `n` is `expected(n)`: an
/// operand and a lane of it.
fn operands_for(sources: &[Source], expected: impl Fn(u64, u64) -> (u64, Option<u64>)) -> Option<[SDValue; 2]> {
    let mut operands = [None; 2];
    for (place, vector, lane) in defined(sources) {
        let (operand, wanted) = expected(place, sources.len() as u64);
        (*operands[operand as usize].get_or_insert(vector) == vector && wanted.is_none_or(|wanted| wanted == lane))
            .then_some(())?;
    }
    Some([operands[0].or(operands[1])?, operands[1].or(operands[0])?])
}

/// The vector and the distance, if all lanes move down that far from one vector. Up is negative.
fn signed_slide(sources: &[Source]) -> Option<(SDValue, i64)> {
    let distance = defined(sources).next().map(|(place, _, lane)| lane as i64 - place as i64)?;
    operands_for(sources, |place, _| (0, Some(place.wrapping_add_signed(distance))))
        .map(|[vector, _]| (vector, distance))
}

/// The same, if they do not move up.
fn slide(sources: &[Source]) -> Option<(SDValue, u64)> {
    signed_slide(sources).and_then(|(vector, distance)| Some((vector, distance.try_into().ok()?)))
}

impl Legalizer<'_> {
    pub(super) fn shuffle(&mut self, value: SDValue) -> SDValue {
        let (ty, from) = (self.dag.ty(value), self.dag.source_type(value.node()));
        let (operands, picked) = (self.operands(value), self.dag.list(value.node()).to_vec());
        let lanes = u64::from(from.lanes());
        let source = |&lane: &u64| {
            operands
                .get((lane / lanes) as usize)
                .filter(|&&vector| self.dag[vector].opcode != Opcode::Undef)
                .map(|&vector| (vector, lane % lanes))
        };
        let mut sources: Vec<Source> = picked.iter().map(source).collect();
        if defined(&sources).all(|(_, vector, _)| self.dag[vector].is_leaf()) {
            return self.gather_lanes(ty, &sources);
        }
        if let (TypeAction::Promote(_), TypeAction::Promote(_)) =
            (self.legality.type_action(ty), self.legality.type_action(from))
        {
            let model = self.promoted(operands[usize::from(self.dag[operands[0]].is_leaf())]);
            let (wide, extension) = (self.dag.ty(model), if ty.is_mask() { Opcode::Sext } else { Opcode::Anyext });
            let a = self.dag.node(extension, wide, &operands[..1]);
            let b = self.dag.node(extension, wide, &operands[1..]);
            let held = self.dag.shuffle(a, b, &picked);
            return self.assemble(ty, &[held]);
        }
        let (Some(part), Some(source_part)) = (self.vector_part(ty), self.vector_part(from)) else {
            return self.gather_lanes(ty, &sources);
        };
        if let Some(shuffled) = ty.is_mask().then(|| self.shuffle_masks_as_bytes(value, &sources)).flatten() {
            return shuffled;
        }
        let (split, each) = ([0, 1].map(|index| self.parts(operands[index])), u64::from(source_part.lanes()));
        for (vector, lane) in sources.iter_mut().flatten() {
            (*vector, *lane) = (split[usize::from(*vector != operands[0])][(*lane / each) as usize], *lane % each);
        }
        sources.resize(sources.len().next_multiple_of(part.lanes() as usize), None);
        let parts: Parts =
            sources.chunks(part.lanes() as usize).map(|sources| self.shuffle_into(part, sources)).collect();
        self.assemble(ty, &parts)
    }

    fn gather_lanes(&mut self, ty: ValueType, sources: &[Source]) -> SDValue {
        let undef = self.dag.undef(ty.lane());
        let lanes: Parts = sources
            .iter()
            .map(|source| source.map_or(undef, |(vector, lane)| self.dag.extract_lane(vector, lane as u32)))
            .collect();
        self.dag.build_vector(ty, &lanes)
    }

    /// The legal `vector` as a longer or shorter legal one.
    pub(super) fn low_part(&mut self, vector: SDValue, ty: ValueType) -> SDValue {
        match self.dag.ty(vector) {
            from if from == ty => vector,
            _ if self.dag[vector].is_leaf() => self.leaf_as(vector, ty, 0),
            _ => self.dag.node(Opcode::LowPart, ty, &[vector]),
        }
    }

    /// `ty` is legal, and so is the one type that the sources have.
    fn shuffle_into(&mut self, ty: ValueType, sources: &[Source]) -> SDValue {
        let Some((_, vector, _)) = defined(sources).next() else { return self.dag.undef(ty) };
        if ty.is_mask() {
            return self.shuffle_legal_masks(ty, sources);
        }
        match slide(sources) {
            Some((vector, 0)) => self.low_part(vector, ty),
            _ if self.dag.ty(vector).lanes() > ty.lanes() => self.shuffle_of_longer(ty, self.dag.ty(vector), sources),
            _ if self.dag.ty(vector) != ty => self.shuffle_of_shorter(ty, sources),
            _ => match self.legal_shuffle(ty, sources) {
                Some(shuffled) => shuffled,
                None if ty.bits() > BLOCK_BITS => self.shuffle_each_half(ty, sources),
                None => self.gather_widest_lanes(ty, sources),
            },
        }
    }

    fn shuffle_of_longer(&mut self, ty: ValueType, from: ValueType, sources: &[Source]) -> SDValue {
        let half = u64::from(from.lanes() / 2);
        let is_in = |upper: bool| defined(sources).any(|(_, _, lane)| (lane >= half) == upper);
        let is_one_step = match slide(sources) {
            Some(_) if self.legality.is_legal(Opcode::SlideDown, from) => true,
            _ => is_in(false) && is_in(true) && self.can_permute(from, sources),
        };
        let padded: Vec<Source> =
            sources.iter().copied().chain(std::iter::repeat(None)).take(from.lanes() as usize).collect();
        if let Some(whole) = is_one_step.then(|| self.legal_shuffle(from, &padded)).flatten() {
            return self.low_part(whole, ty);
        }
        let in_halves = sources.iter().map(|source| {
            let (vector, lane) = (*source)?;
            let own = match lane < half {
                true => self.low_part(vector, from.half()),
                false if self.dag[vector].is_leaf() => self.leaf_as(vector, from.half(), half as u32),
                false => self.dag.node(Opcode::HighHalf, from.half(), &[vector]),
            };
            Some((own, lane % half))
        });
        let in_halves: Vec<Source> = in_halves.collect();
        self.shuffle_into(ty, &in_halves)
    }

    fn shuffle_of_shorter(&mut self, ty: ValueType, sources: &[Source]) -> SDValue {
        let (low, high) = sources.split_at(sources.len() / 2);
        let is_plain = |half: &[Source]| slide(half).is_some_and(|(_, distance)| distance == 0);
        if defined(high).next().is_none() || is_plain(low) && is_plain(high) || !self.can_permute(ty, sources) {
            return self.shuffle_each_half(ty, sources);
        }
        let widened: Vec<Source> =
            sources.iter().map(|source| source.map(|(vector, lane)| (self.low_part(vector, ty), lane))).collect();
        self.shuffle_into(ty, &widened)
    }

    fn shuffle_each_half(&mut self, ty: ValueType, sources: &[Source]) -> SDValue {
        let (low, high) = sources.split_at(sources.len() / 2);
        let [low, high] = [low, high].map(|half| self.shuffle_into(ty.half(), half));
        if self.dag[high].opcode == Opcode::Undef {
            self.low_part(low, ty)
        } else {
            self.dag.node(Opcode::JoinHalves, ty, &[low, high])
        }
    }

    /// Whether one instruction can put any lanes of these vectors anywhere in a `ty`.
    fn can_permute(&self, ty: ValueType, sources: &[Source]) -> bool {
        match distinct_vectors(sources).len() {
            1 => self.legality.is_legal(Opcode::Permute, ty),
            count => count == 2 && self.legality.is_legal(Opcode::PermutePair, ty),
        }
    }

    /// The sources have the legal type `ty` too.
    pub(super) fn legal_shuffle(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
        match slide(sources) {
            Some((vector, 0)) => Some(vector),
            _ if defined(sources).next().is_none() => Some(self.dag.undef(ty)),
            _ => self
                .fixed_shuffle(ty, sources)
                .or_else(|| self.shuffle_pairs(ty, sources))
                .or_else(|| self.replace_one_lane(ty, sources))
                .or_else(|| self.shuffle_by_table(ty, sources))
                .or_else(|| self.shuffle_in_steps(ty, sources))
                .or_else(|| self.shuffle_and_blend(ty, sources)),
        }
    }

    /// One instruction that needs no list of lanes in a register.
    fn fixed_shuffle(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
        let legality = self.legality;
        let fitting =
            |opcode: Opcode, pattern: Pattern| legality.is_legal(opcode, ty).then(|| operands_for(sources, pattern))?;
        if let Some(operands) = fitting(Opcode::PickHalves, |place, count| (2 * place / count, None)) {
            let order = sources
                .iter()
                .rev()
                .fold(0, |order, source| order * ty.lanes() + source.map_or(0, |(_, lane)| lane as u32));
            return Some(self.dag.node_with(Opcode::PickHalves, ty, &operands, order));
        }
        if let Some((vector, distance)) = signed_slide(sources) {
            let opcode = if distance < 0 { Opcode::SlideUp } else { Opcode::SlideDown };
            if legality.is_legal(opcode, ty) {
                return Some(self.dag.node_with(opcode, ty, &[vector], distance.unsigned_abs() as u32));
            }
        }
        let fixed: [(Opcode, Pattern); 8] = [
            (Opcode::InterleaveLow, |place, _| (place % 2, Some(place / 2))),
            (Opcode::InterleaveHigh, |place, count| (place % 2, Some((count + place) / 2))),
            (Opcode::EvenLanes, |place, count| (2 * place / count, Some(2 * place % count))),
            (Opcode::OddLanes, |place, count| (2 * place / count, Some(2 * place % count + 1))),
            (Opcode::InterleaveEven, |place, _| (place % 2, Some(place & !1))),
            (Opcode::InterleaveOdd, |place, _| (place % 2, Some(place | 1))),
            (Opcode::SwapNeighbours, |place, _| (0, Some(place ^ 1))),
            (Opcode::ReverseLanes, |place, count| (0, Some(count - 1 - place))),
        ];
        if let Some((opcode, operands)) =
            fixed.into_iter().find_map(|(opcode, pattern)| Some((opcode, fitting(opcode, pattern)?)))
        {
            return Some(self.dag.node(opcode, ty, &operands[..opcode.info().operands.len()]));
        }
        let ((place, vector, lane), count) = (defined(sources).next()?, sources.len() as u64);
        let distance = (count + lane - place) % count;
        let slid = operands_for(sources, |place, _| ((place + distance) / count, Some((place + distance) % count)));
        if let Some(operands) = slid.filter(|_| distance > 0 && legality.is_legal(Opcode::SlidePair, ty)) {
            return Some(self.dag.node_with(Opcode::SlidePair, ty, &operands, distance as u32));
        }
        let is_splat = defined(sources).all(|(_, other, own)| (other, own) == (vector, lane));
        (is_splat && defined(sources).nth(1).is_some() && legality.is_legal(Opcode::Splat, ty)).then_some(())?;
        let lane = self.dag.extract_lane(vector, lane as u32);
        Some(self.dag.node(Opcode::Splat, ty, &[lane]))
    }

    /// Where a lane can go straight from one vector to another.
    fn replace_one_lane(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
        self.legality.is_legal(Opcode::LaneMove, ty).then_some(())?;
        let (kept, (place, from, lane)) = distinct_vectors(sources).into_iter().find_map(|kept| {
            let mut moved = defined(sources).filter(|&(place, vector, lane)| (vector, lane) != (kept, place));
            Some((kept, moved.next().filter(|_| moved.next().is_none())?))
        })?;
        let value = self.dag.extract_lane(from, lane as u32);
        Some(self.dag.node_with(Opcode::InsertLane, ty, &[kept, value], place as u32))
    }

    /// The same shuffle on lanes of twice the width, if they move in aligned pairs.
    fn in_pairs(&mut self, ty: ValueType, sources: &[Source]) -> Option<(ValueType, Vec<Source>)> {
        let wide = Some(ValueType::int(ty.lane_bits() * 2).vector(ty.lanes() / 2))
            .filter(|&wide| self.legality.is_legal_type(wide))?;
        let pairs = sources.chunks(2).map(|pair| match (pair[0], pair[1]) {
            (None, None) => Some(None),
            (Some((vector, lane)), high) if lane % 2 == 0 && high.is_none_or(|high| high == (vector, lane + 1)) => {
                Some(Some((vector, lane / 2)))
            }
            (None, Some((vector, lane))) if lane % 2 == 1 => Some(Some((vector, lane / 2))),
            _ => None,
        });
        let mut pairs: Vec<Source> = pairs.collect::<Option<_>>()?;
        pairs.iter_mut().flatten().for_each(|(vector, _)| *vector = self.dag.bitcast(*vector, wide));
        Some((wide, pairs))
    }

    fn shuffle_pairs(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
        let (wide, pairs) = self.in_pairs(ty, sources)?;
        self.legal_shuffle(wide, &pairs).map(|shuffled| self.dag.bitcast(shuffled, ty))
    }

    fn gather_widest_lanes(&mut self, ty: ValueType, sources: &[Source]) -> SDValue {
        let Some((wide, pairs)) = self.in_pairs(ty, sources) else { return self.gather_lanes(ty, sources) };
        let gathered = self.gather_widest_lanes(wide, &pairs);
        self.dag.bitcast(gathered, ty)
    }

    /// One instruction that reads a list of lanes from a register.
    fn shuffle_by_table(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
        let mut operands = distinct_vectors(sources);
        if operands.iter().all(|&vector| self.dag[vector].is_leaf()) {
            return Some(self.gather_lanes(ty, sources));
        }
        let (size, block) = (u64::from(ty.lane().bytes()), u64::from(BLOCK_BITS / ty.lane_bits()));
        let stays_in_block = defined(sources).all(|(place, _, lane)| place / block == lane / block);
        let (opcode, list) = if operands.len() == 1 && stays_in_block && self.legality.is_legal(Opcode::PickBytes, ty) {
            let bytes = sources.iter().flat_map(|source| {
                (0..size).map(move |byte| source.map(|(_, lane)| (lane % block * size + byte).into()))
            });
            (Opcode::PickBytes, self.dag.constant_lanes(ValueType::I8.vector(ty.bytes()), bytes))
        } else {
            // Lanes that are all in their places need only a blend.
            (self.can_permute(ty, sources) && defined(sources).any(|(place, _, lane)| place != lane)).then_some(())?;
            let number = |(vector, lane): (SDValue, u64)| {
                i128::from(lane) + i128::from(vector != operands[0]) * i128::from(ty.lanes())
            };
            let list = self.dag.constant_lanes(ty.as_int(), sources.iter().map(|source| source.map(number)));
            ([Opcode::Permute, Opcode::PermutePair][operands.len() - 1], list)
        };
        operands.push(list);
        Some(self.dag.node(opcode, ty, &operands))
    }

    /// Puts the lanes of the first vector in place, and those of the others, and blends the two.
    fn shuffle_and_blend(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
        let &[first, _, ..] = &distinct_vectors(sources)[..] else { return None };
        let is_first: Vec<bool> =
            sources.iter().map(|source| source.is_none_or(|(vector, _)| vector == first)).collect();
        self.blend_two_shuffles(ty, sources, &is_first)
    }

    pub(super) fn blend_two_shuffles(
        &mut self,
        ty: ValueType,
        sources: &[Source],
        is_first: &[bool],
    ) -> Option<SDValue> {
        (self.working_type(ty) == ty).then_some(())?;
        let [own, others] = [true, false].map(|side| {
            sources.iter().zip(is_first).map(|(source, &own)| source.filter(|_| own == side)).collect::<Vec<_>>()
        });
        let (own, others) = (self.legal_shuffle(ty, &own)?, self.legal_shuffle(ty, &others)?);
        let has_masks = self.legality.is_legal(Opcode::SelectLanes, ty) && !self.legality.is_legal(Opcode::Blend, ty);
        let (opcode, mask) = if has_masks { (Opcode::SelectLanes, ty.as_bool()) } else { (Opcode::Blend, ty.as_int()) };
        let mask = self.dag.constant_lanes(mask, is_first.iter().map(|&own| Some(-i128::from(own))));
        Some(self.dag.node(opcode, ty, &[mask, own, others]))
    }
}
