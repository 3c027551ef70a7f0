//! Merges consecutive stores of constants, or of consecutive loads, into wider ones.
//!
//! Each block's plain accesses are read in order into a window of bounded size, which any other side
//! effect ends. Within it, stores are sorted by address and cut into groups that fill a legal type.
//! A group becomes one store at the place of its last, with one load just before it. So its stores
//! and loads move down, and the merge is done only if none of them passes an access that it may
//! alias. Its values are constants or loads with no other user, and its address is the lowest
//! store's, so nothing that the new store needs can depend on an old one.

use smallvec::SmallVec;

use super::address::Span;
use crate::combine::Handwritten;
use crate::dag::{Load, NodeId, Opcode, SDValue, SelectionDAG, ValueType};
use crate::rewrite::Rewriter;

const WINDOW: usize = 128;

#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// The access is a load.
    Read,
    Constant,
    /// A store of what the access at this place in the window loaded.
    Copy(usize),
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

/// How the wide value differs from the bytes that are loaded.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    Same,
    Reversed,
}

#[derive(Default)]
pub struct StoreMerger {
    nodes: Vec<NodeId>,
    window: Vec<Access>,
    /// Places in the window of the stores that might merge, by address.
    sorted: Vec<usize>,
}

impl StoreMerger {
    pub(in crate::combine) fn run(&mut self, cx: &mut Rewriter<'_>, fired: &mut impl FnMut(Handwritten)) {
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
                    candidates += usize::from(
                        is_store
                            && matches!(
                                cx.dag[cx.dag.operand(node.value(), 1)].opcode,
                                Opcode::Constant | Opcode::Load
                            ),
                    );
                }
                // Merging removes nodes up to this one only.
                node = cx.dag.next(node);
                if ends_window {
                    if std::mem::take(&mut candidates) > 1 {
                        if !std::mem::replace(&mut is_numbered, true) {
                            cx.dag.renumber(cx.dag[entry].block);
                        }
                        self.merge_window(cx, fired);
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
                Some(store) if !store.memory_type.lane_bits().is_multiple_of(8) => (store.address, Content::Other),
                Some(store)
                    if dag[store.value].opcode == Opcode::Constant
                        && store.memory_type.bits() <= 64
                        && !store.memory_type.is_vector() =>
                {
                    (store.address, Content::Constant)
                }
                Some(store) => {
                    let is_copy = dag[store.value].opcode == Opcode::Load
                        && dag.has_one_use(store.value)
                        && dag.ty(store.value) == store.memory_type;
                    let source = is_copy
                        .then(|| self.nodes[..place].iter().rposition(|&other| other == store.value.node()))
                        .flatten();
                    (store.address, source.map_or(Content::Other, Content::Copy))
                }
            };
            self.window.push(Access { node, span: Span::of(dag, node, address), content, also_reads: None });
        }
    }

    fn merge_window(&mut self, cx: &mut Rewriter<'_>, fired: &mut impl FnMut(Handwritten)) {
        self.read_window(cx.dag);
        let mut sorted = std::mem::take(&mut self.sorted);
        sorted.clear();
        sorted.extend(
            (0..self.window.len())
                .filter(|&place| matches!(self.window[place].content, Content::Constant | Content::Copy(_))),
        );
        sorted.sort_unstable_by_key(|&place| (self.window[place].span.root, self.window[place].span.offset, place));
        let mut rest = sorted.as_slice();
        while rest.len() > 1 {
            let merged = cx.legality.raw_types().find_map(|ty| {
                let group = self.group(rest, ty)?;
                self.merge(cx, group, ty).inspect(|&rule| fired(rule)).map(|_| group.len())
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
                && (last.content == Content::Constant) == (next.content == Content::Constant))
                .then_some(())?;
            (count, size) = (count + 1, size + next.span.size);
        }
        (count > 1 && size == ty.bytes()).then(|| &stores[..count])
    }

    fn merge(&mut self, cx: &mut Rewriter<'_>, group: &[usize], ty: ValueType) -> Option<Handwritten> {
        let lowest =
            cx.dag.as_store(self.window[group[0]].node).filter(|store| cx.legality.allows_access(ty, store.memory))?;
        let last = *group.iter().max()?;
        let loads: SmallVec<[usize; 16]> = group
            .iter()
            .filter_map(|&place| if let Content::Copy(load) = self.window[place].content { Some(load) } else { None })
            .collect();
        let source = if loads.is_empty() { None } else { Some(self.wide_source(cx, &loads, ty)?) };
        let bytes = if loads.is_empty() { self.constant_bytes(cx.dag, group, ty)? } else { SmallVec::new() };
        if !group.iter().chain(&loads).all(|&place| self.can_sink(cx.dag, place, last, group)) {
            return None;
        }

        let dag = &mut *cx.dag;
        let last_node = self.window[last].node;
        dag.insert_before(last_node);
        let mut chain = self.detach(dag, group, &loads, last);
        let (value, also_reads) = match source {
            None => (dag.constant_from_bytes(ty, &bytes), None),
            Some((first, order)) => {
                let narrow = dag.as_load(self.window[first].node)?;
                let load = dag.load(Load::new(chain, narrow.address, ty, narrow.memory));
                chain = load.result(1);
                let value = match order {
                    Order::Same => load.value(),
                    Order::Reversed if loads.len() == 2 => {
                        dag.binary_constant(Opcode::Rotl, load.value(), (ty.bits() / 2).into())
                    }
                    Order::Reversed => dag.node(Opcode::Bswap, ty, &[load.value()]),
                };
                (value, Some(Span { size: ty.bytes(), ..self.window[first].span }))
            }
        };
        let store = dag.store_value(chain, value, lowest.address, lowest.memory);
        let span = Span { size: ty.bytes(), ..self.window[group[0]].span };
        for &place in group {
            dag.replace_node(self.window[place].node, &[store]);
        }
        group.iter().chain(&loads).for_each(|&place| self.window[place].content = Content::Gone);
        self.window[last] = Access { node: store.node(), span, content: Content::Other, also_reads };
        Some(if loads.is_empty() { Handwritten::MergeStoresOfConstants } else { Handwritten::MergeStoresOfLoads })
    }

    /// The load at the lowest address, if `loads` are consecutive in an order that one operation can restore.
    fn wide_source(&self, cx: &Rewriter<'_>, loads: &[usize], ty: ValueType) -> Option<(usize, Order)> {
        let span = |place: usize| &self.window[place].span;
        let found = if loads.windows(2).all(|pair| span(pair[0]).is_followed_by(span(pair[1]))) {
            (loads[0], Order::Same)
        } else {
            let size = span(loads[0]).size;
            let is_reversed =
                loads.windows(2).all(|pair| span(pair[1]).is_followed_by(span(pair[0])) && span(pair[1]).size == size);
            let restore = if loads.len() == 2 { Opcode::Rotl } else { Opcode::Bswap };
            (is_reversed && !ty.is_vector() && (loads.len() == 2 || size == 1) && cx.legality.is_legal(restore, ty))
                .then_some((loads[loads.len() - 1], Order::Reversed))?
        };
        cx.legality.allows_access(ty, cx.dag.mem_operand(self.window[found.0].node)).then_some(found)
    }

    /// The bytes that a group of constant stores writes, if one store of them is no dearer.
    fn constant_bytes(&self, dag: &SelectionDAG, group: &[usize], ty: ValueType) -> Option<SmallVec<[u8; 16]>> {
        let mut bytes = SmallVec::<[u8; 16]>::new();
        for access in group.iter().map(|&place| &self.window[place]) {
            bytes.extend_from_slice(
                &dag[dag.operand(access.node.value(), 1)].payload().to_le_bytes()[..access.span.size as usize],
            );
        }
        // Any other vector constant is loaded from memory, which pays only for several stores.
        (!ty.is_vector() || group.len() > 2 || bytes.iter().all(|&byte| byte == 0)).then_some(bytes)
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
