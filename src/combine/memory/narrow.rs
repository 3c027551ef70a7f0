//! Loads only the bytes that are used. The load is plain, does not extend, and has no other user;
//! the bytes are whole, and their alignment is worked out afresh.

use super::reload;
use crate::combine::{Found, Handwritten};
use crate::dag::{Extension, Load, Opcode, SDValue, SelectionDAG, ValueType};
use crate::rewrite::Rewriter;

fn narrowable_load(dag: &SelectionDAG, value: SDValue) -> Option<Load> {
    dag.as_load(value.node())
        .filter(|load| load.memory.is_plain() && load.extension.is_none() && dag.has_one_use(value))
}

/// Whether a load of `ty` at `offset` into `load` is one that this phase may make, and no slower.
fn can_load(cx: &Rewriter<'_>, load: &Load, ty: ValueType, offset: u64) -> bool {
    cx.legality.allows_access(ty, load.memory.offset_by(offset)) || !cx.is_legalized && !cx.legality.is_legal_type(ty)
}

/// A truncation, low mask or `sext_inreg` of a load, or of a load shifted right by whole bytes.
pub fn narrow_scalar_load(cx: &mut Rewriter<'_>, root: SDValue) -> Found {
    let (dag, node) = (&*cx.dag, cx.dag[root]);
    let source = dag.operand(root, 0);
    let (loaded, shift) = match dag[source].opcode {
        Opcode::Load => (source, 0),
        Opcode::Lshr | Opcode::Ashr if dag.has_one_use(source) => {
            (dag.operand(source, 0), dag.unsigned_constant(dag.operand(source, 1))?)
        }
        _ => return None,
    };
    let (bits, extension) = match node.opcode {
        Opcode::Trunc => (node.ty.bits(), None),
        Opcode::SextInreg => (node.immediate, Some(Extension::Sign)),
        _ => {
            let mask = dag.unsigned_constant(dag.operand(root, 1))?;
            (Some(mask.count_ones()).filter(|&count| count == mask.trailing_ones())?, Some(Extension::Zero))
        }
    };
    let (load, narrow) = (narrowable_load(dag, loaded)?, ValueType::int(bits));
    let is_inside =
        bits >= 8 && bits < load.ty.bits() && shift.is_multiple_of(8) && shift <= (load.ty.bits() - bits).into();
    let is_legal = extension.is_none_or(|kind| cx.legality.is_legal_from(kind.load_opcode(), node.ty, narrow));
    if node.ty.is_vector()
        || !is_inside
        || !is_legal
        || !cx.legality.allows_access(narrow, load.memory.offset_by(shift / 8))
    {
        return None;
    }
    let load = Load { ty: node.ty, extension: extension.map(|kind| (kind, narrow)), ..load };
    Some((reload(cx.dag, loaded.node(), load, shift / 8), Handwritten::NarrowScalarLoad))
}

/// A lane, a run of lanes, or a lane at a variable index of a loaded vector.
pub fn narrow_vector_load(cx: &mut Rewriter<'_>, root: SDValue) -> Found {
    let (vector, node) = (cx.dag.operand(root, 0), cx.dag[root]);
    let load = narrowable_load(cx.dag, vector).filter(|load| load.ty.lane_bits().is_multiple_of(8))?;
    let lane_bytes = u64::from(load.ty.lane().bytes());
    let first = match node.opcode {
        Opcode::ExtractLane => node.immediate.into(),
        Opcode::Shuffle => run_start(cx.dag.list(root.node()), load.ty.lanes().into())?,
        _ => return narrow_to_variable_lane(cx, root, load),
    };
    can_load(cx, &load, node.ty, first * lane_bytes).then_some(())?;
    Some((
        reload(cx.dag, vector.node(), Load { ty: node.ty, ..load }, first * lane_bytes),
        Handwritten::NarrowVectorLoad,
    ))
}

/// Where `picked` starts, if it is some but not all of the first `lanes` lanes, in order.
fn run_start(picked: &[u64], lanes: u64) -> Option<u64> {
    let (first, count) = (picked[0], picked.len() as u64);
    (count < lanes && first <= lanes - count && picked.iter().copied().eq(first..first + count)).then_some(first)
}

fn narrow_to_variable_lane(cx: &mut Rewriter<'_>, root: SDValue, load: Load) -> Found {
    let (vector, index, ty) = (cx.dag.operand(root, 0), cx.dag.operand(root, 1), cx.dag.ty(root));
    let lane_bytes = u64::from(ty.bytes());
    (!cx.is_legalized && can_load(cx, &load, ty, lane_bytes)).then_some(())?;
    // The new load needs the index. If that comes after the old load, the load moves down to the
    // extract, which is right only if no side effect lies between.
    let dag = &mut *cx.dag;
    let is_earlier = dag[index].is_leaf()
        || if dag[index].block == dag[vector].block {
            dag[index].order < dag[vector].order
        } else {
            dag.dominates(dag[index].block, dag[vector].block)
        };
    if is_earlier {
        dag.insert_before(vector.node());
    } else {
        let mut between =
            std::iter::successors(Some(dag.next(vector.node())), |&node| Some(dag.next(node))).take(MAX_DISTANCE);
        let is_barrier = |node: crate::dag::NodeId| dag[node].is_pinned() || dag[node].opcode == Opcode::TokenFactor;
        between.find(|&node| node == root.node() || is_barrier(node)).filter(|&node| node == root.node())?;
    }
    let offset = dag.lane_offset(index, load.ty);
    let address = dag.binary(Opcode::Add, load.address, offset);
    let node = dag.load(Load { address, ty, memory: load.memory.offset_by(lane_bytes), ..load });
    dag.replace_all_uses(vector.node().result(1), node.result(1));
    Some((node.value(), Handwritten::NarrowVectorLoad))
}

/// How many nodes a load may move down past.
const MAX_DISTANCE: usize = 64;
