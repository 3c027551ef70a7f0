//! Turns allocated blocks into one list of instructions: with a frame, in a good order, and with only
//! the branches that this order needs.

mod annotate;
mod frame;
mod order;
mod reach;
mod tails;

pub use annotate::Landings;
pub use frame::{FrameCode, FrameShape};
pub use reach::Reach;

use crate::error::{Result, bail};
use crate::isa::{Description, InstInfo, RegSet};
use crate::machine::{Inst, Listing, MachineBlock, MachineFunction, Marker, Site, Unwind};
use frame::Frame;

/// A block that jumps to an indirect jump gets its own copy of one no longer than this, so that the
/// processor can predict each from its own history.
const MAX_COPIED_DISPATCH: usize = 16;
/// Likewise a return, if with its epilogue it is no longer than this.
const MAX_COPIED_RETURN: usize = 2;
/// Every target's longest jump reaches across this many.
const MAX_INSTRUCTIONS: usize = 1 << 24;
/// A loop is aligned if it runs this many times for each call, and is seldom entered through the padding.
const HOT: f32 = 4.0;

/// What a target says of frames and of the final order of instructions.
pub struct LayoutRules {
    /// Fills in an empty [`FrameCode`].
    pub frame: fn(&FrameShape, &mut FrameCode),
    /// Appends an instruction, as several if its constant or offset needs that, or merges it with the last.
    pub append: fn(&mut Vec<Inst>, Inst),
    pub loop_align: u32,
    pub landings: Option<Landings>,
    /// Absent if every branch can reach across any function.
    pub reach: Option<Reach>,
}

/// What layout keeps from function to function, for its memory.
#[derive(Default)]
pub struct Layout {
    orderer: order::Orderer,
    frame: Frame,
    /// One block's instructions, which the target has yet to append.
    pending: Vec<Inst>,
    spare: Vec<Inst>,
    /// The result.
    pub code: Vec<Inst>,
}

impl Layout {
    /// `used` are the registers that allocation gave out.
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        description: &Description,
        rules: &LayoutRules,
        used: RegSet,
        optimize: bool,
    ) -> Result<()> {
        self.frame.plan(function, description, rules.frame, used)?;
        self.orderer.arrange(function, description, optimize);
        self.code.clear();
        self.pending.extend_from_slice(&self.frame.code.prologue);
        let order = std::mem::take(&mut self.orderer.order);
        for (place, &number) in order.iter().enumerate() {
            let (block, next) = (&function.blocks[number as usize], order.get(place + 1).copied());
            let previous = place.checked_sub(1).map(|previous| &function.blocks[order[previous] as usize]);
            let falls_in = previous
                .and_then(|previous| previous.successors.iter().find(|edge| edge.block == number))
                .map_or(0.0, |edge| edge.frequency);
            let is_aligned = optimize
                && self.orderer.is_loop_top[number as usize]
                && block.frequency >= HOT
                && falls_in < 0.25 * block.frequency;
            self.pending.push(Inst::marking(Marker::Label {
                block: number,
                align: if is_aligned { rules.loop_align } else { 1 },
            }));
            self.add_block(function, description, block, next, optimize);
            self.append_pending(rules, !function.locations.is_empty());
        }
        self.orderer.order = order;
        if annotate::is_needed(function) {
            std::mem::swap(&mut self.code, &mut self.spare);
            self.code.clear();
            annotate::annotate(function, description, rules.landings, &self.spare, &mut self.code);
        }
        self.finish(function, description, rules)
    }

    /// Lays out assembly text that stands outside any function.
    pub fn run_on_listing(
        &mut self,
        listing: &Listing,
        function: &mut MachineFunction,
        description: &Description,
        rules: &LayoutRules,
    ) -> Result<()> {
        function.clear();
        self.code.clear();
        listing.splice(function, &mut self.code);
        self.finish(function, description, rules)
    }

    fn finish(&mut self, function: &mut MachineFunction, description: &Description, rules: &LayoutRules) -> Result<()> {
        if self.code.len() > MAX_INSTRUCTIONS {
            bail!("the function has more than the limit of {MAX_INSTRUCTIONS} instructions");
        }
        if let Some(reach) = &rules.reach {
            reach.extend_branches(&mut self.code, &mut self.spare, function, description);
        }
        Ok(())
    }

    fn append_pending(&mut self, rules: &LayoutRules, has_lines: bool) {
        for inst in &self.pending {
            let first = self.code.len();
            (rules.append)(&mut self.code, *inst);
            if has_lines {
                self.code.iter_mut().skip(first).for_each(|each| each.line = inst.line);
            }
        }
        self.pending.clear();
    }

    fn add_block(
        &mut self,
        function: &MachineFunction,
        description: &Description,
        block: &MachineBlock,
        next: Option<u32>,
        optimize: bool,
    ) {
        let Some((terminator, body)) = function.insts[block.range()].split_last() else { return };
        self.pending.extend(
            body.iter().filter(|inst| inst.opcode != Inst::DELETED.opcode).map(|inst| self.frame.resolve(*inst)),
        );
        let target = match *block.successors.as_slice() {
            [normal, pad] if let Some(action) = block.action => {
                let site = Inst::marking(Marker::Site(Site { pad: pad.block, action }));
                self.pending.extend([site, self.frame.resolve(*terminator)]);
                normal.block
            }
            [yes, no] if block.indirect.is_none() && yes.block != no.block => {
                let is_inverted = Some(yes.block) == next || Some(no.block) != next && no.frequency > yes.frequency;
                let (taken, other) = if is_inverted { (no, yes) } else { (yes, no) };
                self.pending
                    .push(Inst { cond: terminator.cond ^ u8::from(is_inverted), ..terminator.leading_to(taken.block) });
                other.block
            }
            [only, ..] if block.indirect.is_none() => only.block,
            _ => return self.add_exit(description, terminator, next.is_some()),
        };
        let successor = &function.blocks[target as usize];
        let leaves = description.instructions[usize::from(function.insts[successor.last() as usize].opcode)]
            .is(InstInfo::LEAVES);
        let is_worth_copying = match successor.indirect {
            Some(_) => successor.range().len() <= MAX_COPIED_DISPATCH && successor.frequency >= HOT,
            None => leaves && successor.range().len() + self.frame.code.epilogue.len() <= MAX_COPIED_RETURN,
        };
        if Some(target) == next {
        } else if optimize
            && is_worth_copying
            // Its labels would be defined twice.
            && function.insts[successor.range()].iter().all(|inst| inst.opcode != Inst::ASSEMBLY)
        {
            self.add_block(function, description, successor, next, optimize);
        } else {
            self.pending.push(Inst { line: terminator.line, ..Inst::new(description.jump).leading_to(target) });
        }
    }

    /// A terminator that names no block.
    fn add_exit(&mut self, description: &Description, terminator: &Inst, is_followed: bool) {
        let leaves = description.instructions[usize::from(terminator.opcode)].is(InstInfo::LEAVES);
        let epilogue = if leaves { self.frame.code.epilogue.as_slice() } else { &[] };
        let unwinding =
            |change: Unwind| (is_followed && !epilogue.is_empty()).then(|| Inst::marking(Marker::Unwind(change)));
        self.pending.extend(unwinding(Unwind::Remember));
        self.pending.extend(epilogue.iter().map(|&inst| Inst { line: terminator.line, ..inst }));
        self.pending.extend((terminator.opcode != Inst::UNREACHABLE).then(|| self.frame.resolve(*terminator)));
        self.pending.extend(unwinding(Unwind::Restore));
    }
}
