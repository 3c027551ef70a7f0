//! Orders moves that must happen as if all at once.
//!
//! A move is ready when nothing still has to read its destination. When none is, the rest form
//! cycles, and one is opened by setting a value aside.

use smallvec::SmallVec;

use super::result::{Move, Place};

/// `moves` have distinct destinations. `spare` gives a place to set a value of a class aside in.
pub fn sequence(moves: &mut [Move], mut spare: impl FnMut(u8) -> Place, out: &mut Vec<Move>) {
    if let [only] = moves {
        return out.push(*only);
    }
    moves.sort_unstable_by_key(|each| each.to);
    let overwriter = |each: &Move| moves.binary_search_by_key(&each.from, |other| other.to).ok();
    let blocked: SmallVec<[Option<usize>; 8]> = moves.iter().map(overwriter).collect();
    let mut readers = SmallVec::<[u32; 8]>::from_elem(0, moves.len());
    blocked.iter().flatten().for_each(|&index| readers[index] += 1);
    const DONE: u32 = u32::MAX;
    for first in 0..moves.len() {
        let mut next = Some(first);
        while let Some(index) = next.filter(|&index| readers[index] == 0) {
            out.push(moves[index]);
            readers[index] = DONE;
            next = blocked[index].inspect(|&other| readers[other] -= 1);
        }
    }
    for first in 0..moves.len() {
        if readers[first] == DONE {
            continue;
        }
        let aside = spare(moves[first].class);
        out.push(Move { to: aside, ..moves[first] });
        let mut next = blocked[first];
        while let Some(index) = next.filter(|&index| index != first) {
            out.push(moves[index]);
            (readers[index], next) = (DONE, blocked[index]);
        }
        out.push(Move { from: aside, ..moves[first] });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every way of filling four places from those four.
    #[test]
    fn any_parallel_move_keeps_its_meaning() {
        for code in 0..256u32 {
            let source = |to: u32| code >> (2 * to) & 3;
            let mut moves: Vec<Move> = (0..4)
                .filter(|&to| source(to) != to)
                .map(|to| Move { to: Place::Slot(to), from: Place::Slot(source(to)), class: 0, bytes: 8 })
                .collect();
            let mut ordered = Vec::new();
            sequence(&mut moves, |_| Place::Slot(4), &mut ordered);
            let mut values = [0, 1, 2, 3, 4];
            for each in ordered {
                let (Place::Slot(to), Place::Slot(from)) = (each.to, each.from) else { panic!("{each:?}") };
                values[to as usize] = values[from as usize];
            }
            assert_eq!(values[..4], [0, 1, 2, 3].map(source), "case {code}");
        }
    }
}
