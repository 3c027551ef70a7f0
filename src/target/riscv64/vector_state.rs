//! Places `vsetvli`, after allocation, only where the vector unit is not yet in a shape that will do.
//!
//! A shape of `n` lanes always has the same ratio of lane width to register group, so an access or an
//! operation on masks can run in any shape of its length. Where the width is free like that, the next
//! instruction that minds chooses it. The first shape of a loop is set before the loop is entered.

use super::tables::*;
use crate::dag::ValueType;
use crate::isa::{InstInfo, Reg};
use crate::machine::{Inst, MachineBlock, MachineFunction};

const VECTOR_CLASS: u8 = 2;
/// The least length of a register that V allows, and what a value's pair of them holds.
const REGISTER_BITS: u32 = 128;
const PAIR: ValueType = ValueType::I64.vector(4);
/// How many instructions on a choice of width looks.
const LOOKAHEAD: usize = 32;

/// Nothing if the shape is not known.
type Shape = Option<ValueType>;

#[derive(Clone, Copy)]
enum Need {
    /// Any shape, so long as one has been set.
    Any,
    /// One that covers this vector's bytes, within its pair of registers.
    Covering(ValueType),
    Lanes(u32),
    Exactly(ValueType),
}

impl Need {
    fn of(inst: &Inst) -> Option<Need> {
        Some(match inst.opcode {
            VCOPY => Need::Any,
            VRELOAD | VSPILL => Need::Lanes(PAIR.lanes()),
            VCLEAR => Need::Covering(inst.shape.as_int()),
            _ if !inst.shape.is_vector() => return None,
            _ if inst.shape.is_mask() => Need::Lanes(inst.shape.lanes()),
            _ => Need::Exactly(inst.shape.as_int()),
        })
    }

    fn is_met_by(self, shape: ValueType) -> bool {
        match self {
            Need::Any => true,
            Need::Covering(ty) => (ty.bits()..=PAIR.bits()).contains(&shape.bits()),
            Need::Lanes(lanes) => shape.lanes() == lanes,
            Need::Exactly(ty) => shape == ty,
        }
    }

    fn simplest(self) -> ValueType {
        match self {
            Need::Any => ValueType::I8.vector(2),
            Need::Lanes(lanes) => ValueType::I8.vector(lanes),
            Need::Covering(ty) | Need::Exactly(ty) => ty,
        }
    }
}

/// Assembly text may set any shape, as a call may.
fn is_call(inst: &Inst) -> bool {
    inst.opcode == Inst::ASSEMBLY || DESCRIPTION.instructions[usize::from(inst.opcode)].is(InstInfo::CALL)
}

/// The shape that meets the longest run of needs at the start of `insts`.
fn best_shape(insts: &[Inst]) -> Shape {
    let needs = || insts.iter().take(LOOKAHEAD).take_while(|inst| !is_call(inst)).filter_map(Need::of);
    let first = needs().next()?;
    let candidates = needs().map(Need::simplest).filter(|&shape| first.is_met_by(shape));
    candidates.min_by_key(|&shape| std::cmp::Reverse(needs().take_while(|need| need.is_met_by(shape)).count()))
}

fn switch(from: Shape, to: ValueType, out: &mut Vec<Inst>) {
    let (width, lanes) = (to.lane().bytes().ilog2() as usize, to.lanes());
    let group = (8 * to.bits() / REGISTER_BITS).ilog2() as u8;
    let by_register =
        |count: Reg| Inst::unary([VSETVLI_8, VSETVLI_16, VSETVLI_32, VSETVLI_64][width], Reg::NONE, count);
    let inst = if from.is_some_and(|from| from.lanes() == lanes) {
        by_register(ZERO)
    } else if lanes < 32 {
        Inst { imm: lanes.into(), ..Inst::new([VSETIVLI_8, VSETIVLI_16, VSETIVLI_32, VSETIVLI_64][width]) }
    } else {
        out.push(Inst { imm: lanes.into(), ..Inst::unary(LI, T6, Reg::NONE) });
        by_register(T6)
    };
    out.push(Inst { cond: group, ..inst });
}

/// The instructions of the loop that `block` leads into, if it does nothing but enter one.
fn loop_entered<'a>(function: &'a MachineFunction, block: &MachineBlock) -> Option<&'a [Inst]> {
    let [edge] = block.successors[..] else { return None };
    let next = &function.blocks[edge.block as usize];
    (block.indirect.is_none() && next.frequency > 2.0 * block.frequency).then(|| &function.insts[next.range()])
}

fn rewrite(function: &MachineFunction, block: &MachineBlock, mut shape: Shape, out: &mut Vec<Inst>) -> Shape {
    let insts = &function.insts[block.range()];
    for (index, inst) in insts.iter().enumerate() {
        let wanted = match Need::of(inst) {
            Some(need) if !shape.is_some_and(|shape| need.is_met_by(shape)) => best_shape(&insts[index..]),
            None if index + 1 == insts.len() => {
                loop_entered(function, block).and_then(steady_shape).filter(|&steady| shape != Some(steady))
            }
            _ => None,
        };
        if let Some(wanted) = wanted {
            switch(shape.replace(wanted), wanted, out);
        }
        shape = shape.filter(|_| !is_call(inst));
        out.push(*inst);
    }
    shape
}

/// The shape that a loop's first block both starts and ends in.
fn steady_shape(insts: &[Inst]) -> Shape {
    let is_calm = !insts.iter().any(is_call);
    let last = insts.iter().rev().filter_map(Need::of).find(|need| matches!(need, Need::Exactly(_)));
    let first = insts.iter().find_map(Need::of)?;
    last.map(Need::simplest).or_else(|| best_shape(insts)).filter(|&shape| is_calm && first.is_met_by(shape))
}

pub fn place_settings(function: &mut MachineFunction) {
    if function.features.contains(FEATURE_V) && function.virtual_regs.iter().any(|reg| reg.class == VECTOR_CLASS) {
        crate::target::modes::settle(function, [None; 2], rewrite);
    }
}
