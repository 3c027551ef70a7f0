//! Shuffles: cut into shuffles of legal vectors, and those matched with what the hardware has.

use smallvec::SmallVec;

use super::Legalizer;
use crate::abi::Parts;
use crate::dag::{Opcode, SDValue, ValueType};
use crate::isa::TypeAction;

/// Where a lane comes from; nowhere if it is undefined.
type Source = Option<(SDValue, u64)>;

/// For a lane's number and the count of lanes: the operand that it comes from, and which lane if that is fixed.
type Pattern = fn(u64, u64) -> (u64, Option<u64>);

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
        if let (TypeAction::Promote(_), TypeAction::Promote(_)) =
            (self.legality.type_action(ty), self.legality.type_action(from))
        {
            let a = self.promoted(operands[0]);
            let b =
                self.dag.node(if ty.is_mask() { Opcode::Sext } else { Opcode::Anyext }, self.dag.ty(a), &operands[1..]);
            let held = self.dag.shuffle(a, b, &picked);
            return self.assemble(ty, &[held]);
        }
        let Some(part) = self.packed_part(ty).filter(|&part| self.packed_part(from) == Some(part)) else {
            return self.gather_lanes(ty, &sources);
        };
        let (split, each) = ([0, 1].map(|index| self.parts(operands[index])), u64::from(part.lanes()));
        for (vector, lane) in sources.iter_mut().flatten() {
            (*vector, *lane) = (split[usize::from(*vector != operands[0])][(*lane / each) as usize], *lane % each);
        }
        sources.resize(sources.len().next_multiple_of(each as usize), None);
        let parts: Parts = sources
            .chunks(each as usize)
            .map(|sources| self.legal_shuffle(part, sources).unwrap_or_else(|| self.gather_lanes(part, sources)))
            .collect();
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

    /// The two operands with which an operation gives `sources`, if its lane `n` is `expected(n)`:
    /// an operand and a lane of it.
    fn operands_for(sources: &[Source], expected: impl Fn(u64, u64) -> (u64, Option<u64>)) -> Option<[SDValue; 2]> {
        let mut operands = [None; 2];
        for (index, source) in sources.iter().enumerate() {
            let Some((vector, lane)) = *source else { continue };
            let (operand, wanted) = expected(index as u64, sources.len() as u64);
            (*operands[operand as usize].get_or_insert(vector) == vector && wanted.is_none_or(|wanted| wanted == lane))
                .then_some(())?;
        }
        Some([operands[0].or(operands[1])?, operands[1].or(operands[0])?])
    }

    fn legal_shuffle(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
        let Some((place, (vector, lane))) =
            sources.iter().enumerate().find_map(|(place, source)| Some((place as u64, (*source)?)))
        else {
            return Some(self.dag.undef(ty));
        };
        let slid_by = |distance: u64| Self::operands_for(sources, |index, _| (0, Some(index + distance))).is_some();
        if slid_by(0) {
            return Some(vector);
        }
        let fixed: [(Opcode, Pattern); 3] = [
            (Opcode::InterleaveLow, |index, _| (index % 2, Some(index / 2))),
            (Opcode::InterleaveHigh, |index, count| (index % 2, Some((count + index) / 2))),
            (Opcode::EvenLanes, |index, count| (2 * index / count, Some(2 * index % count))),
        ];
        if let Some(operands) = Self::operands_for(sources, |index, count| (2 * index / count, None))
            .filter(|_| self.legality.is_legal(Opcode::PickHalves, ty))
        {
            let order = sources
                .iter()
                .rev()
                .fold(0, |order, source| order * ty.lanes() + source.map_or(0, |(_, lane)| lane as u32));
            return Some(self.dag.node_with(Opcode::PickHalves, ty, &operands, order));
        }
        if lane > place && slid_by(lane - place) && self.legality.is_legal(Opcode::SlideDown, ty) {
            return Some(self.dag.node_with(Opcode::SlideDown, ty, &[vector], (lane - place) as u32));
        }
        for (opcode, expected) in fixed {
            if let Some(operands) = Self::operands_for(sources, expected).filter(|_| self.legality.is_legal(opcode, ty))
            {
                return Some(self.dag.node(opcode, ty, &operands));
            }
        }
        self.shuffle_pairs(ty, sources).or_else(|| self.shuffle_and_blend(ty, sources, vector))
    }

    /// If lanes move in aligned pairs, shuffles lanes of twice the width.
    fn shuffle_pairs(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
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
        let mut pairs: SmallVec<[Source; 8]> = pairs.collect::<Option<_>>()?;
        pairs.iter_mut().flatten().for_each(|(vector, _)| *vector = self.dag.bitcast(*vector, wide));
        let shuffled = self.legal_shuffle(wide, &pairs).unwrap_or_else(|| self.gather_lanes(wide, &pairs));
        Some(self.dag.bitcast(shuffled, ty))
    }

    /// Puts the lanes of `first` in place, and those of the other vectors, and blends the two.
    fn shuffle_and_blend(&mut self, ty: ValueType, sources: &[Source], first: SDValue) -> Option<SDValue> {
        let is_first = |source: &Source| source.is_none_or(|(vector, _)| vector == first);
        if sources.iter().all(is_first) {
            return None;
        }
        let [own, others] = [true, false]
            .map(|side| sources.iter().map(|source| source.filter(|_| is_first(source) == side)).collect::<Vec<_>>());
        let (own, others) = (self.legal_shuffle(ty, &own)?, self.legal_shuffle(ty, &others)?);
        let lanes: Parts =
            sources.iter().map(|source| self.dag.constant(ty.lane().as_int(), -i128::from(is_first(source)))).collect();
        let mask = self.dag.build_vector(ty.as_int(), &lanes);
        Some(self.dag.node(Opcode::Blend, ty, &[mask, own, others]))
    }
}
