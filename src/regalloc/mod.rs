//! Register allocation.
//!
//! 1. `liveness` finds where each virtual register is live, as segments of *slots*: instruction `i`
//!    reads in slot `2i` and writes in slot `2i + 1`.
//! 2. `coalesce` joins registers that a phi or a tied operand relates into *bundles*.
//! 3. `assign` gives bundles registers: short ones first, then by use frequency against length.
//! 4. `split` takes a bundle for which no one register is free, and keeps it in registers only in the
//!    regions where that saves more than entering and leaving them costs.
//! 5. `edges` reconciles the two ends of each control-flow edge, and `rewrite` applies it all.
//!
//! Nothing is ever evicted. Instead `occupancy` closes an instruction to bundles that merely pass it
//! once its free registers are only just enough for its own operands, so those always find one.

mod assign;
mod checker;
mod coalesce;
mod edges;
mod liveness;
mod moves;
mod occupancy;
mod result;
mod rewrite;
mod split;

pub use checker::check;
pub use result::Allocation;

use crate::isa::{Description, InstInfo, RegSet};
use crate::machine::{Inst, MachineFunction};

/// The physical registers that `inst` reads and writes, whether it names them or not.
#[inline]
fn fixed_registers(function: &MachineFunction, description: &Description, inst: &Inst) -> (RegSet, RegSet) {
    let info = &description.instructions[usize::from(inst.opcode)];
    let (mut reads, mut writes) = (info.fixed_uses, info.fixed_defs);
    if info.is(InstInfo::CALL | InstInfo::LEAVES | InstInfo::PASSES) {
        reads |= inst.passed_registers();
        if info.is(InstInfo::CALL) {
            writes |= !description.convention.preserved;
        } else if inst.opcode == Inst::ASSEMBLY {
            writes |= function.statements[inst.displacement as usize].writes;
        }
    }
    if inst.regs[0].is_physical() {
        writes |= RegSet::of(inst.regs[0]);
    }
    if inst.regs[1].is_physical() {
        reads |= RegSet::of(inst.regs[1]);
    }
    (reads, writes)
}

/// The allocator's memory, kept from function to function.
#[derive(Default)]
pub struct Allocator {
    liveness: liveness::Liveness,
    bundles: coalesce::Bundles,
    occupancy: occupancy::Occupancy,
    splitter: split::Splitter,
    queue: Vec<(u32, u32)>,
    edges: edges::EdgeResolver,
    allocation: Allocation,
}

impl Allocator {
    /// Decides where every value lives. `function` gains spill slots, and may have operands commuted.
    pub fn allocate(
        &mut self,
        function: &mut MachineFunction,
        description: &Description,
        optimize: bool,
    ) -> &Allocation {
        self.liveness.compute(function, description);
        self.bundles.coalesce(function, description, &self.liveness);
        self.occupancy.reset(function, description, &self.liveness);
        self.allocation.reset(function);
        self.splitter.forget_function();
        self.assign_all(function, description, optimize);
        self.allocation.share_slots(function, description, &self.bundles);
        self.edges.resolve(function, description, &self.bundles, &mut self.occupancy, &mut self.allocation);
        &self.allocation
    }

    /// Applies the last allocation to its function, and returns the registers that it uses. The function takes the
    /// memory of `spare`, and leaves its own there.
    pub fn rewrite(&self, function: &mut MachineFunction, description: &Description, spare: &mut Vec<Inst>) -> RegSet {
        rewrite::rewrite(function, description, &self.allocation, spare);
        function.statements.iter().fold(self.allocation.used | function.clobbered, |all, each| all | each.writes)
    }
}
