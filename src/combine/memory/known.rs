//! What memory is known to hold at one place in a function.
//!
//! Each fact says where some bytes came from. A write at a known distance cuts its bytes out of a
//! fact, and any other write that may alias drops it, so every fact that is left is true.

use smallvec::SmallVec;

use super::address::Span;
use super::bytes::{Piece, is_whole_bytes};
use crate::dag::{Opcode, SDValue, SelectionDAG, ValueType};
use crate::isa::Legality;
use crate::module::{Module, SymbolId};

/// Past this the oldest is forgotten, which keeps the cost of an access constant.
const MAX_FACTS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Stored(SDValue),
    Loaded(SDValue),
    /// The low byte of this value, over and over.
    Repeated(SDValue),
    /// The initializer of a constant.
    Constant(SymbolId),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Fact {
    span: Span,
    origin: Origin,
    /// Where in the origin the first byte is.
    start: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Byte {
    Constant(u8),
    LowOf(SDValue),
}

impl Fact {
    pub fn new(span: Span, origin: Origin) -> Fact {
        Fact { span, origin, start: 0 }
    }

    /// That `span` holds what `source` does, if that is in a constant that nothing can replace.
    #[inline]
    pub fn of_constant(span: Span, source: &Span, dag: &SelectionDAG, module: &Module) -> Option<Fact> {
        let base = &dag[source.root.base];
        (matches!(base.opcode, Opcode::GlobalAddress | Opcode::GotAddress) && source.root.index.is_none())
            .then_some(())?;
        let (symbol, start) = (SymbolId::from_u32(base.immediate), u32::try_from(source.offset).ok()?);
        let end = start.checked_add(span.size)?;
        (u64::from(end) <= module.final_contents(symbol)?.size()).then_some(Fact {
            span,
            origin: Origin::Constant(symbol),
            start,
        })
    }

    /// That `value` has been stored to `span`. The pieces of a fill or a copy are seen for what they are.
    #[inline]
    pub fn of_store(span: Span, value: SDValue, dag: &SelectionDAG, module: &Module) -> Fact {
        let copied = dag.matching(value, Opcode::Load).filter(|_| dag.mem_operand(value.node()).is_plain());
        copied.and_then(|load| Fact::of_constant(span, &Span::at(dag, load[1], span.size), dag, module)).unwrap_or_else(
            || Fact::new(span, dag.repeated_byte(value).map_or(Origin::Stored(value), Origin::Repeated)),
        )
    }

    fn part(self, bytes: std::ops::Range<u32>) -> Fact {
        Fact { span: self.span.part(bytes.start, bytes.len() as u32), start: self.start + bytes.start, ..self }
    }

    /// The part of it that is about `span`. Its value may have gone since, as a load does that loses its last user.
    #[inline]
    fn within(&self, span: &Span, dag: &SelectionDAG) -> Option<Fact> {
        let bytes = self.span.overlap(span)?;
        let is_gone = matches!(self.origin, Origin::Stored(value) | Origin::Loaded(value) | Origin::Repeated(value) if dag[value].is_dead());
        (!is_gone).then(|| self.part(bytes))
    }

    fn bytes(&self, dag: &SelectionDAG, module: &Module) -> Option<SmallVec<[Byte; 16]>> {
        let (start, size) = (self.start as usize, self.span.size as usize);
        let constant = |bytes: &[u8]| bytes.iter().copied().map(Byte::Constant).collect();
        Some(match self.origin {
            Origin::Stored(value) | Origin::Loaded(value) => constant(&dag.constant_bytes(value)?[start..start + size]),
            Origin::Repeated(value) => SmallVec::from_elem(
                dag.signed_constant(value).map_or(Byte::LowOf(value), |byte| Byte::Constant(byte as u8)),
                size,
            ),
            Origin::Constant(symbol) => constant(&module.final_contents(symbol)?.bytes_at(start as u64, size)?),
        })
    }

    /// What a load of exactly its span gives, made at the cursor.
    pub fn value(&self, ty: ValueType, dag: &mut SelectionDAG, module: &Module) -> Option<SDValue> {
        match self.origin {
            Origin::Stored(source) | Origin::Loaded(source) => self
                .bytes(dag, module)
                .and_then(|bytes| value_of(&bytes, ty, dag))
                .or_else(|| self.cut(source, ty, dag)),
            Origin::Constant(symbol)
                if ty == ValueType::POINTER
                    && let Some((target, addend)) = module.final_contents(symbol)?.address_at(self.start.into()) =>
            {
                let address = crate::abi::symbol_address(dag, module, target);
                Some(dag.offset_address(address, addend as u64))
            }
            _ => value_of(&self.bytes(dag, module)?, ty, dag),
        }
    }

    /// A load that follows a store waits for it, but one that follows a load costs one instruction.
    fn is_worth_using(&self, dag: &SelectionDAG, legality: &Legality) -> bool {
        let Origin::Loaded(source) = self.origin else { return true };
        let (ty, register) = (dag.ty(source), legality.registers(dag.ty(source)).0);
        match self.start % register.bytes() {
            0 if register.is_vector() => self.span.size > ty.lane().bytes() || ty.is_float(),
            0 => ty.is_int() || self.span.size >= register.bytes(),
            _ => legality.is_legal(Opcode::BitField, register),
        }
    }

    fn cut(&self, source: SDValue, ty: ValueType, dag: &mut SelectionDAG) -> Option<SDValue> {
        let piece = Piece { source, offset: self.start };
        piece.is_easily_cut(dag, self.span.size).then(|| piece.cut(dag, ty))
    }
}

fn value_of(bytes: &[Byte], ty: ValueType, dag: &mut SelectionDAG) -> Option<SDValue> {
    if let Byte::LowOf(value) = bytes[0] {
        (bytes.iter().all(|&byte| byte == bytes[0]) && (ty.is_vector() || ty.bits() <= 64)).then_some(())?;
        // The copies of an undefined byte must agree.
        let byte = dag.resize(Opcode::Trunc, value, ValueType::I8);
        let frozen = dag.node(Opcode::Freeze, ValueType::I8, &[byte]);
        return Some(dag.repeat_byte(frozen, ty));
    }
    let constant = |byte: &Byte| if let Byte::Constant(number) = *byte { Some(number) } else { None };
    let numbers: SmallVec<[u8; 16]> = bytes.iter().map(constant).collect::<Option<_>>()?;
    (ty.lane_bits() <= 64).then(|| dag.constant_from_bytes(ty, &numbers))
}

#[derive(Default)]
pub struct KnownMemory {
    /// Oldest first.
    pub facts: Vec<Fact>,
}

impl KnownMemory {
    #[inline]
    pub fn add(&mut self, fact: Fact) {
        if self.facts.len() >= MAX_FACTS {
            self.facts.drain(..=self.facts.len() - MAX_FACTS);
        }
        self.facts.push(fact);
    }

    /// Something may have written to `written`.
    #[inline]
    pub fn forget(&mut self, written: &Span, dag: &SelectionDAG) {
        let mut tails = SmallVec::<[Fact; 2]>::new();
        self.facts.retain_mut(|fact| {
            let Some(lost) = fact.span.overlap(written) else { return !fact.span.may_alias(written, dag) };
            tails.extend((lost.end < fact.span.size).then(|| fact.part(lost.end..fact.span.size)));
            *fact = fact.part(0..lost.start);
            lost.start > 0
        });
        tails.into_iter().for_each(|tail| self.add(tail));
    }

    /// What a load of `span` as `ty` gives, made at the cursor.
    #[inline]
    pub fn value(
        &self,
        span: &Span,
        ty: ValueType,
        dag: &mut SelectionDAG,
        legality: &Legality,
        module: &Module,
    ) -> Option<SDValue> {
        let mut known = SmallVec::<[Fact; 2]>::new();
        known.extend(self.facts.iter().rev().filter_map(|fact| fact.within(span, dag)));
        (!known.is_empty() && is_whole_bytes(ty)).then_some(())?;
        if let Some(whole) = known.iter().find(|fact| fact.span.size == span.size && fact.is_worth_using(dag, legality))
        {
            return whole.value(ty, dag, module);
        }
        let mut bytes = SmallVec::<[Option<Byte>; 16]>::from_elem(None, span.size as usize);
        for fact in &known {
            let own = bytes[span.overlap(&fact.span)?.start as usize..].iter_mut();
            own.zip(fact.bytes(dag, module).into_iter().flatten()).for_each(|(place, byte)| *place = Some(byte));
        }
        value_of(&bytes.into_iter().collect::<Option<Vec<Byte>>>()?, ty, dag)
    }

    /// Whether `span` is certain to hold the low bytes of `value` already.
    #[inline]
    pub fn holds(&self, span: &Span, value: SDValue, dag: &SelectionDAG) -> bool {
        let traced = |source: SDValue, offset: u32| Piece { source, offset }.traced(dag, span.size);
        self.facts.iter().filter_map(|fact| fact.within(span, dag)).any(|fact| {
            fact.span.size == span.size
                && matches!(fact.origin, Origin::Stored(held) | Origin::Loaded(held) if traced(held, fact.start) == traced(value, 0))
        })
    }
}
