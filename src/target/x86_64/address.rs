//! Addressing modes: matching `anchor + base + index * scale + displacement` in the DAG, and its syntax.
//!
//! An anchor with no register is reached relative to the instruction. With a register it is an
//! absolute address, which only a program linked at a fixed address can use.

use super::tables::XMM0;
use crate::dag::{NodeFlags, Opcode, SDValue, ValueType};
use crate::emit::Printer;
use crate::isa::Reg;
use crate::machine::{Address, Anchor};
use crate::select::Selector;

/// Marks on `scale`: the index is a vector of 32 or 64 bytes.
pub const YMM_INDEX: u8 = 0x40;
pub const ZMM_INDEX: u8 = 0x80;

const MAX_DEPTH: u32 = 3;
/// The small code model leaves this much room round every symbol.
const MAX_SYMBOL_OFFSET: i64 = 1 << 24;
/// Leaves room for the offset of a frame slot.
const MAX_DISPLACEMENT: i64 = 1 << 29;

#[derive(Clone, Copy, Default)]
struct Terms {
    anchor: Anchor,
    base: Option<SDValue>,
    index: Option<(SDValue, u8)>,
    displacement: i64,
}

impl Terms {
    fn with_register(mut self, value: SDValue) -> Option<Self> {
        match (self.base, self.index) {
            (None, _) if !matches!(self.anchor, Anchor::Slot(_)) => self.base = Some(value),
            (_, None) => self.index = Some((value, 1)),
            _ => return None,
        }
        Some(self)
    }

    fn is_encodable(&self, cx: &Selector<'_>) -> bool {
        match self.anchor {
            Anchor::None => self.displacement.abs() < MAX_DISPLACEMENT,
            Anchor::Slot(_) => self.base.is_none() && self.displacement.abs() < MAX_DISPLACEMENT,
            _ => {
                self.displacement.abs() < MAX_SYMBOL_OFFSET
                    && (self.base.is_none() && self.index.is_none() || cx.is_static())
            }
        }
    }

    fn into_address(self, cx: &mut Selector<'_>) -> Address {
        let (base, (index, scale)) = match (self.base, self.index) {
            // An index without a base needs a 32-bit displacement.
            (None, Some((doubled, 2))) if self.anchor == Anchor::None => (Some(doubled), (Some(doubled), 1)),
            (base, index) => (base, index.map_or((None, 1), |(index, scale)| (Some(index), scale))),
        };
        let [base, index] = [base, index].map(|term| term.map_or(Reg::NONE, |value| cx.reg(value)));
        Address { anchor: self.anchor, base, index, scale, displacement: self.displacement as i32 }
    }
}

fn add_operands(cx: &Selector<'_>, terms: Terms, sum: SDValue, depth: u32, is_lea: bool) -> Option<Terms> {
    let [a, b] = [0, 1].map(|index| cx.dag.operand(sum, index));
    let both = |first, second, depths: [u32; 2]| {
        add_term(cx, add_term(cx, terms, first, depths[0], is_lea)?, second, depths[1], is_lea)
    };
    // A leaf that cannot be an anchor beside a register can still be a register itself.
    both(b, a, [depth; 2])
        .or_else(|| both(a, b, [depth; 2]))
        .or_else(|| both(b, a, [depth, 0]))
        .or_else(|| both(a, b, [depth, 0]))
        .or_else(|| both(a, b, [0; 2]))
}

/// Whether to take a sum apart, at the price of keeping its operands alive in its place.
fn is_worth_opening(cx: &Selector<'_>, sum: SDValue, is_lea: bool) -> bool {
    let [a, b] = [0, 1].map(|index| cx.dag[cx.dag.operand(sum, index)].is_leaf());
    match (a, b) {
        (true, true) => true,
        _ if cx.dag.has_one_use(sum) && !is_lea => b || cx.can_fold(sum),
        _ if is_lea => cx.dag.has_one_use(sum) && cx.can_fold(sum),
        // After a counter's step, its old value should be dead.
        (_, true) => !cx.feeds_phi(sum),
        _ => cx.is_near(sum) && !cx.is_in_register(sum),
    }
}

fn add_term(cx: &Selector<'_>, terms: Terms, value: SDValue, depth: u32, is_lea: bool) -> Option<Terms> {
    let (dag, node) = (cx.dag, &cx.dag[value]);
    let opened = match node.opcode {
        _ if depth == 0 => None,
        Opcode::Constant => terms
            .displacement
            .checked_add(node.payload())
            .filter(|&sum| sum != i64::MIN)
            .map(|displacement| Terms { displacement, ..terms }),
        Opcode::GlobalAddress | Opcode::FrameAddress | Opcode::TableAddress if terms.anchor == Anchor::None => {
            match (node.opcode, terms.base, terms.index) {
                (Opcode::FrameAddress, Some(base), None) => {
                    Some(Terms { anchor: cx.anchor_of(value), base: None, index: Some((base, 1)), ..terms })
                }
                _ => Some(Terms { anchor: cx.anchor_of(value), ..terms }),
            }
        }
        Opcode::Add | Opcode::Or
            if (node.opcode == Opcode::Add || node.has(NodeFlags::DISJOINT)) && is_worth_opening(cx, value, is_lea) =>
        {
            add_operands(cx, terms, value, depth - 1, is_lea)
        }
        Opcode::Shl if terms.index.is_none() && cx.can_fold(value) => dag
            .unsigned_constant(dag.operand(value, 1))
            .filter(|amount| *amount <= 3)
            .map(|amount| Terms { index: Some((dag.operand(value, 0), 1 << amount)), ..terms }),
        _ => None,
    };
    opened
        .filter(|terms| terms.is_encodable(cx))
        .or_else(|| terms.with_register(value).filter(|terms| terms.is_encodable(cx)))
}

fn terms_of(cx: &Selector<'_>, value: SDValue, displacement: i64) -> Terms {
    let start = Terms { displacement, ..Terms::default() };
    add_term(cx, start, value, MAX_DEPTH + 1, false).unwrap_or(Terms { base: Some(value), ..start })
}

pub fn address(cx: &mut Selector<'_>, value: SDValue) -> Address {
    offset_address(cx, value, 0)
}

pub fn offset_address(cx: &mut Selector<'_>, value: SDValue, offset: i128) -> Address {
    terms_of(cx, value, offset as i64).into_address(cx)
}

pub fn sum_address(cx: &mut Selector<'_>, sum: SDValue) -> Address {
    add_operands(cx, Terms::default(), sum, MAX_DEPTH, true).unwrap_or_default().into_address(cx)
}

pub fn scaled_sum(cx: &mut Selector<'_>, value: SDValue, scale: i128) -> Address {
    let reg = cx.reg(value);
    Address { base: reg, index: reg, scale: scale as u8, ..Address::at(Anchor::None) }
}

/// Takes a base that all lanes share, and a scale, out of a vector of addresses.
pub fn lane_addresses(cx: &mut Selector<'_>, value: SDValue) -> Address {
    let dag = cx.dag;
    let shared = |&[a, b]: &[SDValue; 2]| Some((dag.matching(a, Opcode::Splat)?[0], b));
    let terms = dag.matching(value, Opcode::Add).filter(|_| cx.can_fold(value));
    let split = terms.and_then(|terms| [[terms[0], terms[1]], [terms[1], terms[0]]].iter().find_map(shared));
    let (base, index) = split.map_or((Reg::NONE, value), |(base, index)| (cx.reg(base), index));
    let shift = dag.matching(index, Opcode::Shl).and_then(|shift| Some((shift[0], dag.unsigned_constant(shift[1])?)));
    let (index, amount) = shift.filter(|&(_, amount)| amount <= 3).unwrap_or((index, 0));
    with_vector_index(base, cx.reg(index), dag.ty(value), 1 << amount)
}

pub fn indexed_by(cx: &mut Selector<'_>, base: SDValue, index: SDValue, ty: ValueType, scale: i128) -> Address {
    with_vector_index(cx.reg(base), cx.reg(index), ty, 1 << scale.trailing_zeros().min(3))
}

fn with_vector_index(base: Reg, index: Reg, ty: ValueType, scale: u8) -> Address {
    let mark = [0, YMM_INDEX, ZMM_INDEX][ty.bytes() as usize / 32];
    Address { base, index, scale: scale | mark, ..Address::at(Anchor::None) }
}

pub fn print(printer: &mut Printer<'_>, address: Address) {
    match address.anchor {
        Anchor::None if address.displacement == 0 && address.has_registers() => &mut *printer,
        Anchor::None => printer.show(address.displacement),
        Anchor::Got(_) => printer.anchor(address.anchor).str("@GOTPCREL"),
        _ => printer.anchor(address.anchor).addend(address.displacement.into()),
    };
    if address.has_registers() {
        printer.str("(");
        if address.base != Reg::NONE {
            printer.register(address.base, u8::MAX);
        }
        if address.index != Reg::NONE {
            let spelling =
                if address.index >= XMM0 && address.index.is_physical() { address.scale / YMM_INDEX } else { u8::MAX };
            printer.str(",").register(address.index, spelling).str(",").show(address.scale % YMM_INDEX);
        }
        printer.str(")");
    } else if !matches!(address.anchor, Anchor::None | Anchor::Slot(_)) {
        printer.str("(%rip)");
    }
}
