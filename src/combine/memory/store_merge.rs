//! Merges consecutive stores into wider ones: of constants, of consecutive loads, and of the pieces
//! or lanes of one value.
//!
//! Each block's plain accesses are read in order into a window of bounded size, which any other side
//! effect ends. Within it, stores are sorted by address and cut into groups that fill a legal type.
//! A group becomes one store at the place of its last, with any load just before it. So its stores
//! and loads move down, and the merge is done only if none of them passes an access that it may
//! alias. Its values are constants, loads with no other user, or cut from a value that precedes the
//! whole group, and its address is the lowest store's, so nothing that the new store needs can
//! depend on an old one.

use smallvec::SmallVec;

use super::address::Span;
use super::bytes::{Piece, Reversal, is_whole_bytes};
use super::merge_cost::Run;
use crate::combine::Handwritten;
use crate::dag::{Load, MemOperand, NodeId, Opcode, SDValue, SelectionDAG, Store, ValueType};
use crate::rewrite::Rewriter;

const WINDOW: usize = 128;

#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// The access is a load.
    Read,
    Constant,
    /// A store of what the access at this place in the window loaded.
    Copy(usize),
    Piece(Piece),
    Other,
    /// It has been merged into a later access.
    Gone,
}

#[derive(Clone, Copy)]
struct Access {
    node: NodeId,
    span: Span,
    content: Content,
    /// For a merged copy, the bytes that it reads just before it writes.
    also_reads: Option<Span>,
}

/// Where the value of a merged store comes from.
enum Source {
    Constant(SmallVec<[u8; 16]>),
    /// A load at the address of the one at this place in the window.
    Load(usize),
    Piece(Piece),
}

#[derive(Default)]
pub struct StoreMerger {
    nodes: Vec<NodeId>,
    window: Vec<Access>,
    /// Places in the window of the stores that might merge, by address.
    sorted: Vec<usize>,
}

/// A first look at a stored value, to spare most windows a second.
#[inline]
fn may_merge(dag: &SelectionDAG, value: SDValue) -> bool {
    use Opcode::*;
    matches!(
        dag[value].opcode,
        Constant | ConstantVector | Load | ZextLoad | SextLoad | Trunc | Lshr | Ashr | ExtractLane | Shuffle | Bitcast
    ) || !dag.has_one_use(value) && dag.users(value).take(4).any(|(user, _)| matches!(dag[user].opcode, Lshr | Ashr))
}

/// `earlier` are the accesses of the window before the store.
fn content_of(dag: &SelectionDAG, store: &Store, earlier: &[NodeId]) -> Content {
    let (ty, value) = (store.memory_type, store.value);
    if !is_whole_bytes(ty) || ty.is_vector() && ty != dag.ty(value) {
        return Content::Other;
    }
    if matches!(dag[value].opcode, Opcode::Constant | Opcode::ConstantVector) && dag.ty(value).lane_bits() <= 64 {
        return Content::Constant;
    }
    let is_copy = dag.has_one_use(value) && dag.as_load(value.node()).is_some_and(|load| load.memory_type() == ty);
    match is_copy.then(|| earlier.iter().rposition(|&other| other == value.node())).flatten() {
        Some(place) => Content::Copy(place),
        None => Some(Piece { source: value, offset: 0 }.traced(dag, ty.bytes()))
            .filter(|piece| dag.ty(piece.source).bytes() > ty.bytes())
            .map_or(Content::Other, Content::Piece),
    }
}

impl StoreMerger {
    pub(in crate::combine) fn run(&mut self, cx: &mut Rewriter<'_>) {
        for index in 0..cx.dag.blocks().len() {
            let entry = cx.dag.entry_token(cx.dag.blocks()[index]).node();
            let (mut node, mut candidates, mut is_numbered) = (cx.dag.next(entry), 0, false);
            while node != entry {
                let data = &cx.dag[node];
                let is_store = matches!(data.opcode, Opcode::Store | Opcode::TruncStore);
                let is_plain = (is_store || matches!(data.opcode, Opcode::Load | Opcode::ZextLoad | Opcode::SextLoad))
                    && cx.dag.mem_operand(node).is_plain();
                let ends_window = if is_plain {
                    self.nodes.len() + 1 == WINDOW
                } else {
                    data.is_pinned() || data.opcode.accesses_memory()
                };
                if is_plain {
                    self.nodes.push(node);
                    candidates += usize::from(is_store && may_merge(cx.dag, cx.dag.operand(node.value(), 1)));
                }
                // Merging removes nodes up to this one only.
                node = cx.dag.next(node);
                if ends_window {
                    if std::mem::take(&mut candidates) > 1 {
                        if !std::mem::replace(&mut is_numbered, true) {
                            cx.dag.renumber(cx.dag[entry].block);
                        }
                        self.merge_window(cx);
                    }
                    self.nodes.clear();
                }
            }
        }
    }

    fn read_window(&mut self, dag: &SelectionDAG) {
        self.window.clear();
        for (place, &node) in self.nodes.iter().enumerate() {
            let (address, content) = match dag.as_store(node) {
                None => (dag.operand(node.value(), 1), Content::Read),
                Some(store) => (store.address, content_of(dag, &store, &self.nodes[..place])),
            };
            self.window.push(Access { node, span: Span::of(dag, node, address), content, also_reads: None });
        }
    }

    fn merge_window(&mut self, cx: &mut Rewriter<'_>) {
        self.read_window(cx.dag);
        let mut sorted = std::mem::take(&mut self.sorted);
        sorted.clear();
        sorted.extend((0..self.window.len()).filter(|&place| {
            matches!(self.window[place].content, Content::Constant | Content::Copy(_) | Content::Piece(_))
        }));
        sorted.sort_unstable_by_key(|&place| (self.window[place].span.root, self.window[place].span.offset, place));
        let mut rest = sorted.as_slice();
        while rest.len() > 1 {
            let merged = cx.legality.raw_types().find_map(|ty| {
                let group = self.group(rest, ty)?;
                self.merge(cx, group, ty).map(|()| group.len())
            });
            rest = &rest[merged.unwrap_or(1)..];
        }
        self.sorted = sorted;
    }

    /// The first two or more of `stores`, if they are of one kind and fill exactly the bytes of `ty`.
    fn group<'s>(&self, stores: &'s [usize], ty: ValueType) -> Option<&'s [usize]> {
        let (mut count, mut size) = (1, self.window[stores[0]].span.size);
        while size < ty.bytes() {
            let (last, next) = (&self.window[stores[count - 1]], &self.window[*stores.get(count)?]);
            (last.span.is_followed_by(&next.span)
                && std::mem::discriminant(&last.content) == std::mem::discriminant(&next.content))
            .then_some(())?;
            (count, size) = (count + 1, size + next.span.size);
        }
        (count > 1 && size == ty.bytes()).then(|| &stores[..count])
    }

    fn merge(&mut self, cx: &mut Rewriter<'_>, group: &[usize], ty: ValueType) -> Option<()> {
        let lowest =
            cx.dag.as_store(self.window[group[0]].node).filter(|store| cx.legality.allows_access(ty, store.memory))?;
        let last = *group.iter().max()?;
        let loads: SmallVec<[usize; 16]> = group
            .iter()
            .filter_map(|&place| if let Content::Copy(load) = self.window[place].content { Some(load) } else { None })
            .collect();
        let (source, reversal) = match self.window[group[0]].content {
            Content::Constant => (Source::Constant(self.constant_bytes(cx, group, ty)?), None),
            Content::Copy(_) => self.wide_load(cx, group, &loads, ty)?,
            _ => self.wide_piece(cx, group, ty)?,
        };
        if !group.iter().chain(&loads).all(|&place| self.can_sink(cx.dag, place, last, group)) {
            return None;
        }
        let last_node = self.window[last].node;
        cx.dag.insert_before(last_node);
        cx.fire(match source {
            Source::Constant(_) => Handwritten::MergeStoresOfConstants,
            Source::Piece(_) => Handwritten::MergeStoresOfPieces,
            Source::Load(_) => Handwritten::MergeStoresOfLoads,
        })?;

        let dag = &mut *cx.dag;
        let mut chain = self.detach(dag, group, &loads, last);
        let (value, also_reads) = match source {
            Source::Constant(bytes) => (dag.constant_from_bytes(ty, &bytes), None),
            Source::Piece(piece) => {
                // Lanes stay lanes, and are stored from their own register.
                let from = dag.ty(piece.source);
                let is_lanes = from.is_vector() && reversal.is_none() && from.lane().bytes() < ty.bytes();
                let ty = if is_lanes && !cx.is_legalized { from.vector(ty.bits() / from.lane_bits()) } else { ty };
                (piece.cut(dag, ty), None)
            }
            Source::Load(first) => {
                let narrow = dag.as_load(self.window[first].node)?;
                let load = dag.load(Load::new(chain, narrow.address, ty, narrow.memory));
                chain = load.result(1);
                (load.value(), Some(self.window[first].span.part(0, ty.bytes())))
            }
        };
        let value = reversal.map_or(value, |reversal| reversal.apply(dag, value));
        let store = dag.store_value(chain, value, lowest.address, lowest.memory);
        let span = self.window[group[0]].span.part(0, ty.bytes());
        for &place in group {
            dag.replace_node(self.window[place].node, &[store]);
        }
        group.iter().chain(&loads).for_each(|&place| self.window[place].content = Content::Gone);
        self.window[last] = Access { node: store.node(), span, content: Content::Other, also_reads };
        Some(())
    }

    fn end(&self, dag: &SelectionDAG, place: usize) -> (Span, MemOperand) {
        (self.window[place].span, dag.mem_operand(self.window[place].node))
    }

    /// The member of `group` whose source comes first, if each source is followed by the next one's;
    /// or by the one before's, and one operation can then restore the order.
    fn first_source(
        &self,
        cx: &Rewriter<'_>,
        group: &[usize],
        ty: ValueType,
        is_followed: impl Fn(usize, usize) -> bool,
    ) -> Option<(usize, Option<Reversal>)> {
        if (1..group.len()).all(|member| is_followed(member - 1, member)) {
            return Some((0, None));
        }
        let size = |member: usize| self.window[group[member]].span.size;
        (1..group.len()).all(|member| is_followed(member, member - 1) && size(member) == size(0)).then_some(())?;
        Some((group.len() - 1, Some(Reversal::of(cx, ty, size(0))?)))
    }

    fn wide_load(
        &self,
        cx: &Rewriter<'_>,
        group: &[usize],
        loads: &[usize],
        ty: ValueType,
    ) -> Option<(Source, Option<Reversal>)> {
        let span = |member: usize| &self.window[loads[member]].span;
        let (first, reversal) = self.first_source(cx, group, ty, |a, b| span(a).is_followed_by(span(b)))?;
        let ends = [group[0], loads[first]].map(|place| self.end(cx.dag, place));
        let run = Run { legality: cx.legality, ty, count: group.len() as u32, ends: &ends };
        (cx.legality.allows_access(ty, ends[1].1) && (!ty.is_vector() || run.pays_as_copy(reversal.is_some())))
            .then_some((Source::Load(loads[first]), reversal))
    }

    fn wide_piece(&self, cx: &Rewriter<'_>, group: &[usize], ty: ValueType) -> Option<(Source, Option<Reversal>)> {
        let piece = |member: usize| {
            if let Content::Piece(piece) = self.window[group[member]].content { Some(piece) } else { None }
        };
        let after = |member: usize| {
            piece(member).map(|piece| Piece { offset: piece.offset + self.window[group[member]].span.size, ..piece })
        };
        let (first, reversal) = self.first_source(cx, group, ty, |a, b| after(a) == piece(b))?;
        let piece = piece(first)?;
        let (from, legality) = (cx.dag.ty(piece.source), cx.legality);
        let can_cut = match from.is_vector() {
            _ if cx.is_legalized && from.bits() == ty.bits() => {
                legality.is_legal_from(Opcode::Bitcast, ty, from) || from == ty
            }
            // A vector that no register holds is in lanes already.
            true => {
                !cx.is_legalized
                    && legality.vectors_of(from.lane()).next().is_some()
                    && piece.is_easily_cut(cx.dag, ty.bytes())
            }
            false => !ty.is_vector() && (!cx.is_legalized || legality.is_legal(Opcode::Lshr, from)),
        };
        can_cut.then_some((Source::Piece(piece), reversal))
    }

    /// The bytes that a group of constant stores writes, if one store of them is no dearer.
    fn constant_bytes(&self, cx: &Rewriter<'_>, group: &[usize], ty: ValueType) -> Option<SmallVec<[u8; 16]>> {
        let mut bytes = SmallVec::<[u8; 16]>::new();
        for access in group.iter().map(|&place| &self.window[place]) {
            let own = cx.dag.constant_bytes(cx.dag.operand(access.node.value(), 1))?;
            bytes.extend_from_slice(&own[..access.span.size as usize]);
        }
        let ends = [self.end(cx.dag, group[0])];
        let is_of_vectors = self.window[group[0]].span.size > 8;
        let run = Run { legality: cx.legality, ty, count: group.len() as u32, ends: &ends };
        (!ty.is_vector() || is_of_vectors || run.pays_as_constant(&bytes)).then_some(bytes)
    }

    /// Whether the access at `place` may happen at `last` instead. The group's loads all stay before
    /// its stores, so a load need not pass those; a store must pass the group's later loads.
    fn can_sink(&self, dag: &SelectionDAG, place: usize, last: usize, group: &[usize]) -> bool {
        let moved = &self.window[place];
        let is_load = moved.content == Content::Read;
        (place + 1..last).all(|between| {
            let other = &self.window[between];
            let is_harmless =
                other.content == Content::Gone || is_load && other.content == Content::Read || group.contains(&between);
            let is_read_by_merged = !is_load && other.also_reads.is_some_and(|read| moved.span.may_alias(&read, dag));
            is_harmless || !is_read_by_merged && !moved.span.may_alias(&other.span, dag)
        })
    }

    /// Takes the group out of the chain up to `last`, and returns a chain that waits on all that it
    /// waited on. Users of an old store that come later keep it, until the new store replaces it.
    fn detach(&self, dag: &mut SelectionDAG, group: &[usize], loads: &[usize], last: usize) -> SDValue {
        let mut places: SmallVec<[usize; 32]> = group.iter().chain(loads).copied().collect();
        places.sort_unstable();
        let (last_node, mut chains) = (self.window[last].node, SmallVec::<[SDValue; 8]>::new());
        let limit = dag[last_node].order;
        for place in places {
            let node = self.window[place].node;
            let (input, output) =
                (dag.operand(node.value(), 0), node.result(u32::from(self.window[place].content == Content::Read)));
            let earlier: SmallVec<[(NodeId, usize); 4]> =
                dag.users(output).filter(|&(user, _)| node != last_node && dag[user].order <= limit).collect();
            if !chains.contains(&input) {
                chains.push(input);
            }
            earlier.into_iter().for_each(|(user, index)| dag.set_operand(user, index, input));
        }
        dag.token_factor(&chains)
    }
}
