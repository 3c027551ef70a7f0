//! Combines on lists of lanes, which a rule's fixed shape cannot match.

use super::{Found, Handwritten};
use crate::dag::{Opcode, SDValue, SelectionDAG};
use crate::rewrite::Rewriter;

/// Reads a lane from where the vector got it.
pub fn lane_of_built_vector(cx: &mut Rewriter<'_>, extract: SDValue) -> Found {
    let (vector, lane) = (cx.dag.operand(extract, 0), cx.dag[extract].immediate as usize);
    let value = match cx.dag[vector].opcode {
        Opcode::BuildVector => cx.dag.operand(vector, lane),
        Opcode::Shuffle => {
            let (picked, lanes) =
                (cx.dag.list(vector.node())[lane], u64::from(cx.dag.source_type(vector.node()).lanes()));
            (picked != SelectionDAG::ANY_LANE).then_some(())?;
            cx.dag.extract_lane(cx.dag.operand(vector, (picked / lanes) as usize), (picked % lanes) as u32)
        }
        _ => return None,
    };
    cx.fire(Handwritten::LaneOfBuiltVector).map(|()| value)
}

/// Turns the last of a run of inserts into one `build_vector`, if the run starts from a leaf.
pub fn build_vector_of_inserts(cx: &mut Rewriter<'_>, last: SDValue) -> Found {
    let dag = &mut *cx.dag;
    let ty = dag.ty(last);
    let is_continued = dag.has_one_use(last) && dag.users(last).any(|(user, _)| dag[user].opcode == Opcode::InsertLane);
    if cx.is_legalized || is_continued {
        return None;
    }
    let (mut inserted, mut vector) = (Vec::new(), last);
    while let Some(&[rest, value]) =
        dag.matching(vector, Opcode::InsertLane).filter(|_| vector == last || dag.has_one_use(vector))
    {
        inserted.push((dag[vector].immediate as usize, value));
        vector = rest;
    }
    if !dag[vector].is_leaf() {
        return None;
    }
    Handwritten::BuildVectorOfInserts.fire(cx.ledger, dag, last.node())?;
    let mut lanes: Vec<SDValue> = (0..ty.lanes()).map(|lane| dag.extract_lane(vector, lane)).collect();
    inserted.into_iter().rev().for_each(|(lane, value)| lanes[lane] = value);
    Some(dag.build_vector(ty, &lanes))
}
