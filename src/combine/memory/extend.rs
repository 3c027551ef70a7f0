//! Folds extensions into loads and masked loads.

use super::reload;
use crate::combine::{Found, Handwritten};
use crate::dag::{Extension, Load, MaskedLoad, NodeId, Opcode, SDValue, ValueType, low_mask};
use crate::isa::TypeAction;
use crate::rewrite::Rewriter;

fn extension_of(opcode: Opcode) -> Extension {
    if opcode == Opcode::Sext { Extension::Sign } else { Extension::Zero }
}

/// Whether the table has this extending load, for `ty` or for each of the whole vectors that it is split into.
fn has_form(cx: &Rewriter<'_>, opcode: Opcode, ty: ValueType, narrow: ValueType) -> bool {
    let part = match cx.legality.type_action(ty) {
        TypeAction::Split { part, count } if part.is_vector() && count * part.lanes() == ty.lanes() => part,
        _ => ty,
    };
    cx.legality.is_legal_from(opcode, part, narrow)
}

/// `ext(load)` becomes an extending load. Other users of the load get its truncation, which is free.
pub fn extend_load(cx: &mut Rewriter<'_>, extension: SDValue) -> Found {
    let (narrow, ty) = (cx.dag.operand(extension, 0), cx.dag.ty(extension));
    let load = cx.dag.as_load(narrow.node()).filter(|load| load.memory.is_plain())?;
    let kind = match (extension_of(cx.dag[extension].opcode), load.extension) {
        (Extension::Zero, Some((Extension::Sign, _))) => return None,
        (_, Some((kind, _))) | (kind, None) => kind,
    };
    let is_shared = !cx.dag.has_one_use(narrow);
    // A wider signed load would cost the other users the knowledge that their upper bits are clear.
    if !has_form(cx, kind.load_opcode(), ty, load.memory_type())
        || ty.is_vector() && !cx.legality.allows_lanes(load.memory_type(), load.memory)
        || is_shared && (ty.is_vector() || load.ty.bits() >= 32 && kind == Extension::Sign)
    {
        return None;
    }
    cx.fire(Handwritten::ExtendLoad)?;
    let wide = reload(cx.dag, narrow.node(), Load { ty, extension: Some((kind, load.memory_type())), ..load }, 0);
    if is_shared {
        let truncated = cx.dag.node(Opcode::Trunc, load.ty, &[wide]);
        cx.dag.replace_node(narrow.node(), &[truncated]);
    }
    Some(wide)
}

/// The masked load that makes `value`, if nothing else needs that value and it may be changed.
fn sole_masked_load(cx: &Rewriter<'_>, value: SDValue) -> Option<MaskedLoad> {
    cx.dag.as_masked_load(value.node()).filter(|masked| masked.load.memory.is_plain() && cx.dag.has_one_use(value))
}

/// Does `new` instead of the masked load `old`. The cursor is at `old`.
fn replace_masked_load(cx: &mut Rewriter<'_>, old: NodeId, new: MaskedLoad) -> SDValue {
    let node = cx.dag.masked_load(new);
    cx.dag.replace_all_uses(old.result(1), node.result(1));
    node.value()
}

/// `ext(masked_load)` becomes an extending masked load, whose pass-through is extended alike.
pub fn extend_masked_load(cx: &mut Rewriter<'_>, extension: SDValue) -> Found {
    let (narrow, ty) = (cx.dag.operand(extension, 0), cx.dag.ty(extension));
    let MaskedLoad { load, mask, passthrough } =
        sole_masked_load(cx, narrow).filter(|masked| masked.load.extension.is_none())?;
    let kind = extension_of(cx.dag[extension].opcode);
    // An expanding load that extends is for the legalizer to judge.
    let is_possible =
        cx.legality.allows_lanes(load.ty, load.memory) && !(cx.is_legalized && load.memory.is_expanding());
    if !is_possible || !has_form(cx, kind.masked_load_opcode(), ty, load.ty) || !cx.can_make(kind.opcode(), ty, load.ty)
    {
        return None;
    }
    cx.fire(Handwritten::ExtendMaskedLoad)?;
    cx.dag.insert_before(narrow.node());
    let passthrough = cx.dag.node(kind.opcode(), ty, &[passthrough]);
    let load = Load { ty, extension: Some((kind, load.ty)), ..load };
    Some(replace_masked_load(cx, narrow.node(), MaskedLoad { load, mask, passthrough }))
}

/// `sext_inreg`, or an `and` with a low mask, of an extending masked load changes the kind of its
/// extension, if it extends from the memory type. The pass-through lanes need the operation too.
pub fn extend_masked_load_in_register(cx: &mut Rewriter<'_>, root: SDValue) -> Found {
    let (loaded, node) = (cx.dag.operand(root, 0), cx.dag[root]);
    let MaskedLoad { load, mask, passthrough } = sole_masked_load(cx, loaded)?;
    let (_, memory_type) = load.extension?;
    let (kind, is_from_memory_type) = match node.opcode {
        Opcode::SextInreg => (Extension::Sign, node.immediate == memory_type.lane_bits()),
        _ => (
            Extension::Zero,
            cx.dag.unsigned_constant(cx.dag.operand(root, 1)) == Some(low_mask(memory_type.lane_bits())),
        ),
    };
    if !is_from_memory_type || !has_form(cx, kind.masked_load_opcode(), node.ty, memory_type) {
        return None;
    }
    cx.fire(Handwritten::ExtendMaskedLoadInRegister)?;
    let mut operands = cx.dag.operands(root.node()).to_vec();
    operands[0] = passthrough;
    cx.dag.insert_before(loaded.node());
    let passthrough = cx.dag.node_with(node.opcode, node.ty, &operands, node.immediate);
    let load = Load { extension: Some((kind, memory_type)), ..load };
    Some(replace_masked_load(cx, loaded.node(), MaskedLoad { load, mask, passthrough }))
}
