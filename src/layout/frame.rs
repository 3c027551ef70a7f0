//! The stack frame. Outgoing arguments lie at the stack pointer, and the slots above them from small
//! to large, so that most are reached by short offsets. The target adds its saved registers.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::dag::FrameSlot;
use crate::error::{Result, bail};
use crate::isa::{Description, Reg, RegSet};
use crate::machine::{Anchor, Inst, MachineFunction};

/// Offsets into a frame, plus those folded into an address, must fit 32 bits.
const MAX_FRAME_BYTES: u64 = 1 << 30;

/// What a frame must hold.
pub struct FrameShape {
    /// The slots and the outgoing arguments.
    pub bytes: u32,
    pub saved: RegSet,
    /// The stack pointer must be aligned as the convention says.
    pub is_aligned: bool,
    pub has_calls: bool,
    pub saved_argument_bytes: u32,
    pub uses_frame_pointer: bool,
    pub moves_stack_pointer: bool,
    pub is_probed: bool,
    pub signs_return_address: bool,
}

/// How a target builds that frame.
pub struct FrameCode {
    pub prologue: Vec<Inst>,
    /// Up to, but without, the return.
    pub epilogue: Vec<Inst>,
    /// The register that slots are reached by, and the offsets from it of their bottom and of the
    /// incoming arguments.
    pub base: Reg,
    pub bottom: i32,
    pub incoming: i32,
}

pub(super) struct Frame {
    pub code: FrameCode,
    stack_pointer: Reg,
    offsets: SecondaryMap<FrameSlot, i32>,
    order: Vec<FrameSlot>,
}

impl Default for Frame {
    fn default() -> Self {
        let code = FrameCode { prologue: Vec::new(), epilogue: Vec::new(), base: Reg::NONE, bottom: 0, incoming: 0 };
        Self { code, stack_pointer: Reg::NONE, offsets: SecondaryMap::new(), order: Vec::new() }
    }
}

impl Frame {
    pub fn plan(
        &mut self,
        function: &MachineFunction,
        description: &Description,
        build: fn(&FrameShape, &mut FrameCode),
        used: RegSet,
    ) -> Result<()> {
        self.order.clear();
        self.order.extend(function.slots.keys().skip(FrameSlot::OUTGOING.index() + 1));
        // Among equals, spill slots come first: they were made last.
        self.order.sort_unstable_by_key(|&slot| {
            (Some(slot) == function.frame.guard, function.slots[slot].size.max(8), std::cmp::Reverse(slot))
        });
        let (mut bytes, mut align) = (function.slots[FrameSlot::OUTGOING].size, 1);
        for &slot in &self.order {
            let data = function.slots[slot];
            let offset = bytes.min(MAX_FRAME_BYTES + 1).next_multiple_of(data.align.into());
            (bytes, align, self.offsets[slot]) =
                (offset.saturating_add(data.size), align.max(data.align), offset as i32);
        }
        if bytes > MAX_FRAME_BYTES {
            bail!("the stack frame is larger than the limit of {MAX_FRAME_BYTES} bytes");
        }
        let (convention, facts) = (&description.convention, &function.frame);
        let base = if function.uses_frame_pointer() { convention.frame_pointer } else { convention.stack_pointer };
        let reserved = RegSet::of(convention.stack_pointer) | RegSet::of(base);
        let shape = FrameShape {
            bytes: bytes as u32,
            saved: used & description.convention.preserved & !reserved,
            is_aligned: function.has_calls || function.frame.moves_stack_pointer || align > 8,
            has_calls: function.has_calls,
            saved_argument_bytes: function.frame.saved_argument_bytes,
            uses_frame_pointer: function.uses_frame_pointer(),
            moves_stack_pointer: function.frame.moves_stack_pointer,
            is_probed: facts.is_probed,
            signs_return_address: facts.signs_any_return_address
                || facts.signs_saved_return_address && (function.has_calls || function.uses_frame_pointer()),
        };
        self.code.prologue.clear();
        self.code.epilogue.clear();
        self.stack_pointer = description.convention.stack_pointer;
        if facts.is_naked && bytes > 0 {
            bail!("a naked function has no frame to keep values in");
        } else if !facts.is_naked {
            build(&shape, &mut self.code);
        }
        Ok(())
    }

    /// `inst` with a register and an offset in place of any slot.
    #[inline]
    pub fn resolve(&self, mut inst: Inst) -> Inst {
        if let Anchor::Slot(slot) = inst.anchor {
            let (base, offset) = match slot {
                FrameSlot::OUTGOING => (self.stack_pointer, 0),
                FrameSlot::INCOMING => (self.code.base, self.code.incoming),
                _ => (self.code.base, self.code.bottom + self.offsets[slot]),
            };
            (inst.anchor, inst.regs[Inst::BASE], inst.displacement) = (Anchor::None, base, inst.displacement + offset);
        }
        inst
    }
}
