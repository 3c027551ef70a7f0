//! Shuffles of sixteen bytes that no one instruction does, as a few that need no list of lanes.
//!
//! Each method makes a vector that has the wanted lanes nearer to their places, and leaves an easier shuffle of that.

use smallvec::SmallVec;

use super::Legalizer;
use super::pieces::BLOCK_BITS;
use super::shuffle::{Source, defined, distinct_vectors};
use crate::dag::{Opcode, SDValue, ValueType};

/// With fewer lanes, moving them one by one is as short as a detour through wider ones.
const MIN_WIDENED_LANES: usize = 4;

/// The numbers of the pairs of lanes that `sources` read, in the order of their first use.
fn pairs_read(sources: &[Source]) -> SmallVec<[u64; 4]> {
    let mut pairs = SmallVec::new();
    for (_, _, lane) in defined(sources) {
        pairs.extend((!pairs.contains(&(lane / 2))).then_some(lane / 2));
    }
    pairs
}

/// The same lanes, read from `vector`, which holds `held`.
fn read_from(vector: SDValue, held: &[Source], sources: &[Source]) -> Vec<Source> {
    let place = |source: &Source| held.iter().position(|each| source.is_some() && each == source);
    sources.iter().map(|source| place(source).map(|lane| (vector, lane as u64))).collect()
}

impl Legalizer<'_> {
    pub(super) fn shuffle_in_steps(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
        let vectors = distinct_vectors(sources);
        let is_in_place = defined(sources).all(|(place, _, lane)| place == lane);
        let needs_only_a_blend = is_in_place && (ty.lanes() > 4 || self.legality.is_legal(Opcode::Blend, ty));
        if ty.bits() != BLOCK_BITS || needs_only_a_blend || vectors.iter().any(|&vector| self.dag[vector].is_leaf()) {
            return None;
        }
        let has_words = self.legality.is_legal(Opcode::PickInHalf, ValueType::I16.vector(8));
        match (ty.lanes(), &vectors[..]) {
            (4, _) if self.legality.is_legal(Opcode::PickHalves, ty) => self.shuffle_four(ty, sources),
            (8, &[vector]) if has_words && ty.is_int() => self.shuffle_words(vector, sources),
            (16, &[vector]) if has_words => self.shuffle_bytes_as_words(vector, sources),
            (4 | 8 | 16, &[a, b]) if has_words || self.legality.is_legal(Opcode::LaneMove, ty) => {
                self.shuffle_joined([a, b], sources)
            }
            _ => None,
        }
    }

    /// One instruction fills each half from one vector, so the lanes of a half that mixes two are first brought together.
    fn shuffle_four(&mut self, ty: ValueType, sources: &[Source]) -> Option<SDValue> {
        let mut sources = sources.to_vec();
        let is_mixed = |half: &[Source]| distinct_vectors(half).len() == 2;
        if sources.chunks(2).all(is_mixed) && distinct_vectors(&sources).len() == 2 {
            let mut held = sources.clone();
            held.sort_by_key(|source| source.map(|(vector, _)| vector == sources[0].map_or(vector, |first| first.0)));
            sources = read_from(self.legal_shuffle(ty, &held)?, &held, &sources);
        }
        for half in sources.chunks_mut(2).filter(|half| is_mixed(half)) {
            let held = [half[0], None, half[1], None];
            let joined = read_from(self.legal_shuffle(ty, &held)?, &held, half);
            half.copy_from_slice(&joined);
        }
        self.legal_shuffle(ty, &sources)
    }

    /// If each vector gives lanes of just one of its halves, those two halves make one vector.
    fn shuffle_joined(&mut self, vectors: [SDValue; 2], sources: &[Source]) -> Option<SDValue> {
        let (ty, half) = (self.dag.ty(vectors[0]), sources.len() as u64 / 2);
        let mut held = Vec::new();
        for vector in vectors {
            let mut halves = defined(sources).filter(|source| source.1 == vector).map(|(_, _, lane)| lane / half);
            let own = halves.next().filter(|&own| halves.all(|other| other == own))?;
            held.extend((own * half..(own + 1) * half).map(|lane| Some((vector, lane))));
        }
        let joined = self.legal_shuffle(ty, &held)?;
        self.legal_shuffle(ty, &read_from(joined, &held, sources))
    }

    /// `sources` keep each lane in its half.
    fn pick_in_halves(&mut self, mut vector: SDValue, sources: &[Source]) -> SDValue {
        for (upper, half) in (0..).zip(sources.chunks(4)) {
            if defined(half).any(|(place, _, lane)| place != lane % 4) {
                let order = defined(half).fold(upper << 8, |order, (place, _, lane)| order | (lane % 4) << (2 * place));
                vector = self.dag.node_with(Opcode::PickInHalf, self.dag.ty(vector), &[vector], order as u32);
            }
        }
        vector
    }

    /// Eight lanes move within their halves, and between them only in pairs.
    fn shuffle_words(&mut self, vector: SDValue, sources: &[Source]) -> Option<SDValue> {
        let (ty, lane_of) = (self.dag.ty(vector), |lane: u64| Some((vector, lane)));
        let has_few_pairs = |sources: &[Source]| sources.chunks(4).all(|half| pairs_read(half).len() <= 2);
        if defined(sources).all(|(place, _, lane)| place / 4 == lane / 4) {
            return Some(self.pick_in_halves(vector, sources));
        }
        if has_few_pairs(sources) {
            let (mut held, mut rest) = (Vec::new(), Vec::new());
            for half in sources.chunks(4) {
                let mut own: Vec<Source> =
                    pairs_read(half).iter().flat_map(|pair| [2 * pair, 2 * pair + 1]).map(lane_of).collect();
                own.resize(4, None);
                rest.extend(read_from(vector, &own, half));
                held.extend(own);
            }
            return self.legal_shuffle(ty, &held).map(|moved| self.pick_in_halves(moved, &rest));
        }
        // Lanes that go to the same half become neighbours.
        let mut held: Vec<Source> = (0..8).map(lane_of).collect();
        let destination = |lane: &Source| (!sources[..4].contains(lane), sources[4..].contains(lane));
        held.chunks_mut(4).for_each(|half| half.sort_by_key(destination));
        if has_few_pairs(&read_from(vector, &held, sources)) {
            let grouped = self.pick_in_halves(vector, &held);
            return self.legal_shuffle(ty, &read_from(grouped, &held, sources));
        }
        let in_first_pairs = |half: &[Source]| -> Vec<bool> {
            let first = pairs_read(half);
            half.iter()
                .map(|source| source.is_none_or(|(_, lane)| first.iter().take(2).any(|&pair| pair == lane / 2)))
                .collect()
        };
        self.blend_two_shuffles(ty, sources, &sources.chunks(4).flat_map(in_first_pairs).collect::<Vec<_>>())
    }

    /// Doubles every byte, shuffles those words, and halves them again.
    fn shuffle_bytes_as_words(&mut self, vector: SDValue, sources: &[Source]) -> Option<SDValue> {
        let (ty, words) = (self.dag.ty(vector), ValueType::I16.vector(8));
        defined(sources).nth(MIN_WIDENED_LANES - 1)?;
        let doubled = [Opcode::InterleaveLow, Opcode::InterleaveHigh].map(|opcode| {
            let bytes = self.dag.binary(opcode, vector, vector);
            self.dag.bitcast(bytes, words)
        });
        let as_words: Vec<Source> =
            sources.iter().map(|source| source.map(|(_, lane)| (doubled[lane as usize / 8], lane % 8))).collect();
        let low = self.legal_shuffle(words, &as_words[..8])?;
        let high =
            if defined(&as_words[8..]).next().is_some() { self.legal_shuffle(words, &as_words[8..])? } else { low };
        let [low, high] = [low, high].map(|half| self.dag.bitcast(half, ty));
        Some(self.dag.binary(Opcode::EvenLanes, low, high))
    }
}
