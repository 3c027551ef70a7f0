//! Addressing modes: matching them in the DAG, and their syntax.
//!
//! An address has an offset or an index, never both. Its `scale` is 1 or the size of the access, with
//! one of the marks below.

use crate::dag::{Opcode, SDValue, ValueType};
use crate::emit::Printer;
use crate::isa::Reg;
use crate::machine::{Address, Anchor};
use crate::select::Selector;

/// The index is 32 bits, to be extended.
pub const UNSIGNED_WORD: u8 = 0x40;
pub const SIGNED_WORD: u8 = 0x80;
/// These two are whole values of `scale`: the offset is also added to the base, before or after the access.
pub const PRE_INDEXED: u8 = 0x20;
pub const POST_INDEXED: u8 = 0x21;

/// Whether an access of `bytes` can have this offset: a small one, or a multiple of its size.
pub fn fits(offset: i64, bytes: u32) -> bool {
    (-256..256).contains(&offset) || offset >= 0 && offset % i64::from(bytes) == 0 && offset / i64::from(bytes) < 4096
}

/// `term` as an index: what is left once a shift and an extension are taken into the scale.
fn index_of(cx: &Selector<'_>, mut term: SDValue, bytes: u32) -> (SDValue, u8) {
    let (dag, mut scale) = (cx.dag, 1);
    if dag.matching(term, Opcode::Shl).is_some_and(|shift| dag.is_constant(shift[1], bytes.ilog2().into()))
        && cx.can_fold(term)
    {
        (term, scale) = (dag.operand(term, 0), bytes as u8);
    }
    match dag[term].opcode {
        opcode @ (Opcode::Zext | Opcode::Sext)
            if dag.source_type(term.node()) == ValueType::I32 && cx.can_fold(term) =>
        {
            (dag.operand(term, 0), scale | if opcode == Opcode::Zext { UNSIGNED_WORD } else { SIGNED_WORD })
        }
        _ => (term, scale),
    }
}

pub fn at(cx: &mut Selector<'_>, value: SDValue, ty: ValueType) -> Address {
    let (dag, bytes) = (cx.dag, ty.bytes());
    let is_worth_opening = |cx: &Selector<'_>| {
        if dag.has_one_use(value) { cx.can_fold(value) } else { cx.is_near(value) && !cx.is_in_register(value) }
    };
    match dag.matching(value, Opcode::Add) {
        Some(&[a, b]) if dag[b].opcode != Opcode::Constant && is_worth_opening(cx) => {
            let (base, index) =
                if index_of(cx, b, bytes).1 == 1 && index_of(cx, a, bytes).1 != 1 { (b, a) } else { (a, b) };
            let (index, scale) = index_of(cx, index, bytes);
            Address { base: cx.reg(base), index: cx.reg(index), scale, ..Address::at(Anchor::None) }
        }
        // The low bits of a symbol's address are scaled like any offset, so it must be aligned, whatever the access claims.
        _ => cx.base_and_offset(value, Some(bytes.into()), |offset| fits(offset, bytes)),
    }
}

pub fn print(printer: &mut Printer<'_>, Address { anchor, base, index, scale, displacement }: Address) {
    printer.str("[");
    if base != Reg::NONE {
        printer.register(base, 1);
    }
    match (anchor, scale) {
        (Anchor::None, PRE_INDEXED) => printer.show(format_args!(", #{displacement}]!")),
        (Anchor::None, POST_INDEXED) => printer.show(format_args!("], #{displacement}")),
        (Anchor::None, _) if index != Reg::NONE => {
            let (spelling, extension) = [(1, "lsl"), (0, "uxtw"), (0, "sxtw")][usize::from(scale / UNSIGNED_WORD)];
            printer.str(", ").register(index, spelling);
            match (scale % UNSIGNED_WORD, spelling) {
                (1, 1) => printer.str("]"),
                (1, _) => printer.show(format_args!(", {extension}]")),
                (size, _) => printer.show(format_args!(", {extension} #{}]", size.ilog2())),
            }
        }
        (Anchor::None, _) if displacement == 0 => printer.str("]"),
        (Anchor::None, _) => printer.show(format_args!(", #{displacement}]")),
        (Anchor::Got(_), _) => printer.str(", :got_lo12:").anchor(anchor).str("]"),
        _ => printer.str(", :lo12:").anchor(anchor).addend(displacement.into()).str("]"),
    };
}
