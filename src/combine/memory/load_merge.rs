//! Combines narrow loads that are shifted and joined into one load, reversed if need be.
//!
//! Each byte of the joined value is traced to a zero or to a byte of a plain load. Every node on the
//! way has one use, so all of them go. The new load takes the place of the last old one, and no write
//! that may alias lies between the others and there.

use smallvec::SmallVec;

use super::address::Span;
use super::bytes::Reversal;
use super::effect::Effect;
use crate::combine::{Found, Handwritten};
use crate::dag::{Extension, Load, NodeId, Opcode, SDValue, SelectionDAG, ValueType};
use crate::rewrite::Rewriter;

const MAX_DEPTH: u32 = 12;
/// How many nodes may lie between the first load and the joined value.
const MAX_DISTANCE: usize = 256;

/// For each byte of a value, lowest first: a load and a byte of it, or nothing for a zero.
type Sources = [Option<(NodeId, u8)>; 8];

fn trace(dag: &SelectionDAG, value: SDValue, depth: u32) -> Option<Sources> {
    let (node, mut sources) = (&dag[value], Sources::default());
    let size =
        Some(node.ty.bytes() as usize).filter(|&size| size <= 8 && node.ty == ValueType::int(8 * size as u32))?;
    let operand = |index: usize| {
        Some(dag.operand(value, index))
            .filter(|&operand| depth > 0 && dag.has_one_use(operand))
            .and_then(|operand| trace(dag, operand, depth - 1))
    };
    match node.opcode {
        Opcode::Load | Opcode::ZextLoad if dag.mem_operand(value.node()).is_plain() => {
            let loaded = dag.source_type(value.node()).bytes() as u8;
            (0..loaded).for_each(|byte| sources[usize::from(byte)] = Some((value.node(), byte)));
        }
        Opcode::Or | Opcode::Add | Opcode::Xor => {
            sources = operand(1)?;
            for (own, other) in sources.iter_mut().zip(operand(0)?) {
                *own = (own.is_none() || other.is_none()).then(|| own.or(other))?;
            }
        }
        Opcode::Shl | Opcode::Rotl => {
            let amount = dag.unsigned_constant(dag.operand(value, 1));
            let by = amount.filter(|amount| amount.is_multiple_of(8) && amount / 8 < size as u64)? as usize / 8;
            sources = operand(0)?;
            sources[..size].rotate_right(by);
            sources[..if node.opcode == Opcode::Shl { by } else { 0 }].fill(None);
        }
        Opcode::Bswap => {
            sources = operand(0)?;
            sources[..size].reverse();
        }
        Opcode::Zext => sources = operand(0)?,
        _ => return None,
    }
    Some(sources)
}

/// The last of `loads`, if all are shortly before `root` and may move down to that one.
fn meeting_place(dag: &SelectionDAG, root: NodeId, loads: &[NodeId], whole: &Span) -> Option<NodeId> {
    let (mut last, mut missing, mut node) = (None, loads.len(), root);
    for _ in 0..MAX_DISTANCE {
        node = dag.previous(node);
        if loads.contains(&node) {
            (last, missing) = (last.or(Some(node)), missing - 1);
        } else if dag[node].opcode == Opcode::BlockEntry
            || last.is_some() && Effect::of(dag, node).may_write(whole, dag)
        {
            return None;
        }
        if missing == 0 {
            return last;
        }
    }
    None
}

/// `root` is an `or`, or a sum or `xor` that may turn out to be one.
#[inline]
pub fn merge_loads(cx: &mut Rewriter<'_>, root: SDValue) -> Found {
    let is_placed = |&operand: &SDValue| matches!(cx.dag[operand].opcode, Opcode::Shl | Opcode::Or);
    cx.dag.operands(root.node()).iter().any(is_placed).then(|| merge_traced_loads(cx, root)).flatten()
}

fn merge_traced_loads(cx: &mut Rewriter<'_>, root: SDValue) -> Found {
    let (dag, ty) = (&*cx.dag, cx.dag.ty(root));
    let sources = trace(dag, root, MAX_DEPTH)?;
    let (first, last) = (sources.iter().position(Option::is_some)?, sources.iter().rposition(Option::is_some)?);
    let sources: SmallVec<[(NodeId, u8); 8]> = sources[first..=last].iter().copied().collect::<Option<_>>()?;
    let bytes: SmallVec<[Span; 8]> = sources
        .iter()
        .map(|&(load, byte)| Span::of(dag, load, dag.operand(load.value(), 1)).part(byte.into(), 1))
        .collect();
    let (narrow, count) = (ValueType::int(8 * bytes.len() as u32), bytes.len());

    // The value is made of runs that are each in order, and that come in the opposite order.
    let run = 1 + bytes.windows(2).take_while(|pair| pair[0].is_followed_by(&pair[1])).count();
    let (lowest, whole) = (sources[count - run], bytes[count - run].part(0, count as u32));
    let in_memory = bytes.chunks(run).rev().flatten().zip(0..);
    let is_at = |(byte, place): (&Span, u32)| whole.overlap(byte) == Some(place..place + 1);
    (count.is_multiple_of(run) && lowest.1 == 0 && in_memory.into_iter().all(is_at)).then_some(())?;
    let reversal = if run == count { None } else { Some(Reversal::of(cx, narrow, run as u32)?) };

    let mut loads: SmallVec<[NodeId; 8]> = sources.iter().map(|source| source.0).collect();
    loads.sort_unstable();
    loads.dedup();
    let low = dag.as_load(lowest.0).filter(|low| loads.len() > 1 && cx.legality.allows_access(narrow, low.memory))?;
    let place = meeting_place(dag, root.node(), &loads, &whole)?;
    cx.fire(Handwritten::MergeLoads)?;

    let dag = &mut *cx.dag;
    let mut chains: SmallVec<[SDValue; 8]> = loads.iter().map(|load| dag.operand(load.value(), 0)).collect();
    chains.sort_unstable();
    chains.dedup();
    dag.insert_before(place);
    let chain = dag.token_factor(&chains);
    let extension = (reversal.is_none() && narrow != ty).then_some((Extension::Zero, narrow));
    let load = dag.load(Load { chain, ty: if extension.is_some() { ty } else { narrow }, extension, ..low });
    dag.replace_all_uses(place.result(1), load.result(1));
    dag.insert_before(root.node());
    let value = reversal.map_or(load.value(), |reversal| reversal.apply(dag, load.value()));
    let wide = dag.resize(Opcode::Zext, value, ty);
    Some(dag.binary_constant(Opcode::Shl, wide, 8 * first as i128))
}
