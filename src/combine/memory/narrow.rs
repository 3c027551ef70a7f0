//! Loads only the bytes that are used. The load is plain and has no other user; the bytes are whole
//! and come from memory, not from an extension, and their alignment is worked out afresh.

use super::reload;
use crate::combine::{Found, Handwritten};
use crate::dag::{Extension, Load, Opcode, SDValue, SelectionDAG, Store, ValueType};
use crate::rewrite::Rewriter;

fn narrowable_load(dag: &SelectionDAG, value: SDValue) -> Option<Load> {
    dag.as_load(value.node()).filter(|load| load.memory.is_plain() && dag.has_one_use(value))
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
        Opcode::Load | Opcode::ZextLoad | Opcode::SextLoad => (source, 0),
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
    load_field(cx, loaded, shift, bits, extension)
}

/// A load that is shifted right by whole bytes.
#[inline]
pub fn narrow_shifted_load(cx: &mut Rewriter<'_>, shift: SDValue) -> Found {
    let (dag, loaded) = (&*cx.dag, cx.dag.operand(shift, 0));
    let amount = dag.matching(loaded, Opcode::Load).and_then(|_| dag.unsigned_constant(dag.operand(shift, 1)))?;
    let bits = u64::from(dag.ty(shift).bits()).checked_sub(amount)? as u32;
    let extension = if dag[shift].opcode == Opcode::Ashr { Extension::Sign } else { Extension::Zero };
    load_field(cx, loaded, amount, bits, Some(extension))
}

/// Loads `bits` bits of `loaded` from bit `shift` on: as they are, or extended to its type.
fn load_field(cx: &mut Rewriter<'_>, loaded: SDValue, shift: u64, bits: u32, extension: Option<Extension>) -> Found {
    let (load, narrow) = (narrowable_load(cx.dag, loaded)?, ValueType::int(bits));
    let in_memory = load.memory_type().bits();
    let is_inside =
        bits >= 8 && bits < load.ty.bits() && shift.is_multiple_of(8) && shift <= in_memory.checked_sub(bits)?.into();
    let is_legal = extension.is_none_or(|kind| cx.legality.is_legal_from(kind.load_opcode(), load.ty, narrow));
    (!load.ty.is_vector()
        && is_inside
        && is_legal
        && cx.legality.allows_access(narrow, load.memory.offset_by(shift / 8)))
    .then_some(())?;
    let ty = if extension.is_some() { load.ty } else { narrow };
    let load = Load { ty, extension: extension.map(|kind| (kind, narrow)), ..load };
    cx.fire(Handwritten::NarrowScalarLoad)?;
    Some(reload(cx.dag, loaded.node(), load, shift / 8))
}

/// A store of a truncation becomes a truncating store.
#[inline]
pub fn truncate_in_store(cx: &mut Rewriter<'_>, root: SDValue) -> Found {
    let narrow = cx.dag.operand(root, 1);
    let &[value] = cx.dag.matching(narrow, Opcode::Trunc).filter(|_| cx.dag.has_one_use(narrow))? else { return None };
    let store = cx.dag.as_store(root.node()).filter(|store| store.memory.is_plain())?;
    cx.legality.is_legal_from(Opcode::TruncStore, cx.dag.ty(value), store.memory_type).then_some(())?;
    cx.fire(Handwritten::TruncateInStore)?;
    Some(cx.dag.store(Store { value, ..store }))
}

/// A lane, a run of lanes, or a lane at a variable index of a loaded vector.
pub fn narrow_vector_load(cx: &mut Rewriter<'_>, root: SDValue) -> Found {
    let (vector, node) = (cx.dag.operand(root, 0), cx.dag[root]);
    let load = narrowable_load(cx.dag, vector)
        .filter(|load| load.extension.is_none() && load.ty.lane_bits().is_multiple_of(8))?;
    let lane_bytes = u64::from(load.ty.lane().bytes());
    let first: u64 = match node.opcode {
        Opcode::ExtractLane => node.immediate.into(),
        Opcode::Shuffle => cx.dag.subvector_start(root).filter(|_| node.ty.lanes() < load.ty.lanes())?.into(),
        _ => return narrow_to_variable_lane(cx, root, load),
    };
    can_load(cx, &load, node.ty, first * lane_bytes).then_some(())?;
    cx.fire(Handwritten::NarrowVectorLoad)?;
    Some(reload(cx.dag, vector.node(), Load { ty: node.ty, ..load }, first * lane_bytes))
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
    if !is_earlier {
        let mut between =
            std::iter::successors(Some(dag.next(vector.node())), |&node| Some(dag.next(node))).take(MAX_DISTANCE);
        let is_barrier = |node: crate::dag::NodeId| dag[node].is_pinned() || dag[node].opcode == Opcode::TokenFactor;
        between.find(|&node| node == root.node() || is_barrier(node)).filter(|&node| node == root.node())?;
    }
    Handwritten::NarrowVectorLoad.fire(cx.ledger, dag, root.node())?;
    dag.insert_before(if is_earlier { vector } else { root }.node());
    let offset = dag.lane_offset(index, load.ty);
    let address = dag.index_pointer(load.address, offset);
    let node = dag.load(Load { address, ty, memory: load.memory.offset_by(lane_bytes), ..load });
    dag.replace_all_uses(vector.node().result(1), node.result(1));
    Some(node.value())
}

/// How many nodes a load may move down past.
const MAX_DISTANCE: usize = 64;
