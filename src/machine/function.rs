//! A function of machine instructions.
//!
//! After selection it is in SSA form over virtual registers, its blocks are in reverse postorder, and
//! each starts with a label marker and ends with one terminator. Allocation leaves only physical
//! registers, and drops the phis and the markers.

use std::ops::Range;

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::{Inst, Listing, Statement};
use crate::dag::{FrameFacts, FrameSlot, SlotData};
use crate::error::{Result, bail};
use crate::isa::{Description, Features, Mover, Reg, RegSet};
use crate::module::{Chunk, Location, SymbolId};

#[derive(Clone, Copy, Debug)]
pub struct MachineEdge {
    /// The block at the other end.
    pub block: u32,
    pub frequency: f32,
}

#[derive(Clone, Debug, Default)]
pub struct MachineBlock {
    pub insts: Range<u32>,
    pub phis: Range<u32>,
    /// A conditional branch goes to the first when its condition holds.
    pub successors: SmallVec<[MachineEdge; 2]>,
    pub predecessors: SmallVec<[MachineEdge; 2]>,
    pub frequency: f32,
    pub label: Option<SymbolId>,
    /// It ends by jumping to a computed address: through this jump table, or to a label.
    pub indirect: Option<Option<u32>>,
    /// It ends with a call that unwinds to its second successor, for this action.
    pub action: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Phi {
    pub result: Reg,
    /// Where its operands start in `phi_operands`. An undefined one is [`Reg::NONE`].
    pub operands: u32,
    /// As in [`Inst`].
    pub line: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct VirtualReg {
    pub class: u8,
    /// How much of the register matters.
    pub bytes: u8,
    /// The entry of `recipes` that makes its value anywhere. As a phi's operand it needs no other definition.
    pub recipe: Option<u32>,
}

/// A constant that code loads from memory. It is aligned to its size.
pub type PoolEntry = SmallVec<[u8; 16]>;

#[derive(Clone, Default)]
pub struct MachineFunction {
    pub insts: Vec<Inst>,
    pub blocks: Vec<MachineBlock>,
    pub phis: Vec<Phi>,
    pub phi_operands: Vec<Reg>,
    pub virtual_regs: Vec<VirtualReg>,
    /// Instructions that read no register and leave the flags alone.
    pub recipes: Vec<Inst>,
    pub pool: Vec<PoolEntry>,
    pub jump_tables: Vec<Vec<u32>>,
    /// The labels of blocks that cannot be reached, which must still have some address.
    pub stray_labels: Vec<SymbolId>,
    pub slots: PrimaryMap<FrameSlot, SlotData>,
    pub frame: FrameFacts,
    pub has_calls: bool,
    pub features: Features,
    /// Registers that instructions write by name, whether or not they are allocated.
    pub clobbered: RegSet,
    pub statements: Vec<Statement>,
    /// What assembly text puts between instructions.
    pub data: Vec<Chunk>,
    /// Those of the statements that have been laid out.
    pub fragments: Vec<(SymbolId, Listing)>,
    pub locations: Vec<Location>,
}

impl MachineBlock {
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.insts.start as usize..self.insts.end as usize
    }

    /// The index of its terminator.
    #[inline]
    pub fn last(&self) -> u32 {
        self.insts.end - 1
    }
}

impl MachineFunction {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.blocks.clear();
        self.phis.clear();
        self.phi_operands.clear();
        self.virtual_regs.clear();
        self.recipes.clear();
        self.pool.clear();
        self.jump_tables.clear();
        self.stray_labels.clear();
        self.slots.clear();
        self.statements.clear();
        self.data.clear();
        self.locations.clear();
        (self.has_calls, self.clobbered) = (false, RegSet::EMPTY);
    }

    #[inline]
    pub fn phis_of(&self, block: &MachineBlock) -> &[Phi] {
        &self.phis[block.phis.start as usize..block.phis.end as usize]
    }

    /// Each edge into `block`, with the operand that `phi` has for it.
    #[inline]
    pub fn incoming<'a>(
        &'a self,
        block: &'a MachineBlock,
        phi: &Phi,
    ) -> impl Iterator<Item = (MachineEdge, Reg)> + use<'a> {
        block.predecessors.iter().copied().zip(self.phi_operands[phi.operands as usize..].iter().copied())
    }

    #[inline]
    pub fn recipe(&self, reg: Reg) -> Option<u32> {
        self.virtual_regs[reg.index()].recipe
    }

    /// The stack slot that a spill of so many bytes of a register needs.
    pub fn spill_slot(&self, description: &Description, class: u8, bytes: u8) -> SlotData {
        let written = Mover::find(description.classes[usize::from(class)].spills, bytes, self.features).bytes;
        let size = u32::from(written).next_power_of_two().max(8);
        SlotData { size: size.into(), align: size.min(description.convention.stack_align), is_scratch: false }
    }

    /// Takes the inline assembly that its instructions stand for.
    pub fn adopt_statements(&mut self, statements: &mut Vec<Statement>, description: &Description) -> Result<()> {
        self.statements.append(statements);
        self.has_calls |= self.statements.iter().any(|statement| statement.may_call) && !self.frame.is_naked;
        let overwrites = |statement: &Statement| statement.writes.contains(description.convention.frame_pointer);
        if self.uses_frame_pointer() && self.statements.iter().any(overwrites) {
            bail!("inline assembly overwrites the frame pointer, which this function needs");
        }
        Ok(())
    }

    /// If so, its register is not allocated.
    pub fn uses_frame_pointer(&self) -> bool {
        self.frame.needs_frame_pointer
            || self.frame.moves_stack_pointer
            || self.frame.needs_frame_pointer_if_it_calls && self.has_calls
    }
}
