//! Blocks, what ends them, and the structured forms that are made of those.

use super::operand::fits;
use super::{FunctionBuilder, Operand, Value};
use crate::builder::SwitchCase;
use crate::dag::{self, Edge, IntCond, Opcode, ValueType, low_mask};
use crate::error::{Result, bail};

/// A basic block. Blocks are filled in any order, each once, and end with a jump, a branch, a switch or a return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    function: u32,
    block: dag::Block,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BlockState {
    /// The number of the region that it was made in.
    region: Option<u32>,
    is_started: bool,
}

impl FunctionBuilder<'_> {
    fn region_number(&self) -> Option<u32> {
        self.frame().regions.last().map(|region| region.0)
    }

    /// A new, empty block.
    pub fn block(&mut self) -> Block {
        let (region, frame) = (self.region_number(), self.frame_mut());
        let block = frame.dag.add_block();
        frame.blocks[block].region = region;
        Block { function: frame.stamp, block }
    }

    fn own_block(&self, operation: &str, Block { function, block }: Block) -> Result<dag::Block> {
        let frame = self.frame();
        match frame.regions.last() {
            _ if function == frame.stamp && frame.blocks[block].region == self.region_number() => Ok(block),
            Some((_, name)) => bail!("`{operation}` crosses the border of the region `{name}`"),
            None if function == frame.stamp => bail!("`{operation}` enters a region from outside"),
            None => bail!("`{operation}` got a block of another function"),
        }
    }

    /// Starts filling `block`. The current block must have been ended.
    pub fn switch_to(&mut self, block: Block) -> Result<()> {
        let block = self.own_block("switch_to", block)?;
        let frame = self.frame_mut();
        if frame.is_open {
            bail!("`switch_to` leaves a block that has not been ended");
        }
        if std::mem::replace(&mut frame.blocks[block].is_started, true) {
            bail!("`switch_to` goes back to a block that has been filled");
        }
        frame.is_open = true;
        self.builder().switch_to(block);
        Ok(())
    }

    /// Whether the current block has yet to be ended.
    pub fn is_open(&self) -> bool {
        self.frame().is_open
    }

    pub(super) fn close(&mut self) -> Result<()> {
        self.frame_mut().is_open = false;
        Ok(())
    }

    /// Ends the block by going to `target`.
    pub fn jump(&mut self, target: Block) -> Result<()> {
        self.check_open("jump")?;
        let target = self.own_block("jump", target)?;
        self.builder().jump(target);
        self.close()
    }

    /// Starts filling `block`. If the current block has not been ended, it goes on there.
    pub fn fall_into(&mut self, block: Block) -> Result<()> {
        if self.is_open() {
            self.jump(block)?;
        }
        self.switch_to(block)
    }

    fn branch_with(&mut self, condition: Operand, [yes, no]: [Block; 2], weights: Option<[f32; 2]>) -> Result<()> {
        let condition = self.typed("branch", condition, ValueType::I1)?;
        let targets = [self.own_block("branch", yes)?, self.own_block("branch", no)?];
        self.builder().branch(condition, targets, weights);
        self.close()
    }

    /// Ends the block by going to `yes` if the `i1` is true, and otherwise to `no`.
    pub fn branch(&mut self, condition: impl Into<Operand>, yes: Block, no: Block) -> Result<()> {
        self.branch_with(condition.into(), [yes, no], None)
    }

    /// A branch whose condition is true with that probability, which guides layout and register allocation.
    pub fn branch_likely(
        &mut self,
        condition: impl Into<Operand>,
        yes: Block,
        no: Block,
        probability: f32,
    ) -> Result<()> {
        const LEAST: f32 = 1e-4;
        if !(0.0..=1.0).contains(&probability) {
            bail!("`branch_likely` got the probability {probability}");
        }
        self.branch_with(
            condition.into(),
            [yes, no],
            Some([probability, 1.0 - probability].map(|weight| weight.max(LEAST))),
        )
    }

    /// Ends the block by going to the block of the case that an integer of at most 64 bits equals, or else to `default`.
    pub fn switch(&mut self, value: impl Into<Operand>, cases: &[(i64, Block)], default: Block) -> Result<()> {
        let (value, ty) = self.untyped("switch", value)?;
        if !ty.is_int() || ty.is_vector() || ty.bits() > 64 {
            bail!("`switch` needs an integer of at most 64 bits, but got {ty}");
        }
        let case = |&(number, target): &(i64, Block)| match fits(number.into(), ty.bits()) {
            true => Ok(SwitchCase {
                value: number as u64 & low_mask(ty.bits()),
                target: self.own_block("switch", target)?,
                weight: 1.0,
            }),
            false => bail!("`switch` on {ty} has a case for {number}"),
        };
        let (cases, default) = (cases.iter().map(case).collect::<Result<_>>()?, self.own_block("switch", default)?);
        self.builder().switch(value, Edge { target: default, weight: 1.0 }, cases, false)?;
        self.close()
    }

    /// Ends a block that is never run.
    pub fn unreachable(&mut self) -> Result<()> {
        self.check_open("unreachable")?;
        self.builder().unreachable();
        self.close()
    }

    /// Ends the block with an instruction that stops the program.
    pub fn trap(&mut self) -> Result<()> {
        self.check_open("trap")?;
        self.builder().effect_with(Opcode::Trap, ValueType::CHAIN, &[], 0);
        self.unreachable()
    }

    /// `if condition { then }`. The closure may end its block, as by returning.
    pub fn if_then(&mut self, condition: impl Into<Operand>, then: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (yes, after) = (self.block(), self.block());
        self.branch(condition, yes, after)?;
        self.switch_to(yes)?;
        then(self)?;
        self.fall_into(after)
    }

    /// `if condition { then } else { otherwise }`. Either closure may end its block.
    pub fn if_else(
        &mut self,
        condition: impl Into<Operand>,
        then: impl FnOnce(&mut Self) -> Result<()>,
        otherwise: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (yes, no, after) = (self.block(), self.block(), self.block());
        self.branch(condition, yes, no)?;
        self.switch_to(yes)?;
        then(self)?;
        if self.is_open() {
            self.jump(after)?;
        }
        self.switch_to(no)?;
        otherwise(self)?;
        self.fall_into(after)
    }

    /// `while condition { body }`
    pub fn while_loop(
        &mut self,
        condition: impl FnOnce(&mut Self) -> Result<Value>,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (head, inside, after) = (self.block(), self.block(), self.block());
        self.jump(head)?;
        self.switch_to(head)?;
        let goes_on = condition(self)?;
        self.branch(goes_on, inside, after)?;
        self.switch_to(inside)?;
        body(self)?;
        if self.is_open() {
            self.jump(head)?;
        }
        self.switch_to(after)
    }

    /// `for index in start..end { body }`, on signed integers.
    pub fn for_range(
        &mut self,
        start: impl Into<Operand>,
        end: impl Into<Operand>,
        body: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let (start, end) = (start.into(), end.into());
        let ty = start.ty().or(end.ty()).unwrap_or(ValueType::I64);
        let (counter, end) = (self.variable(ty, start)?, self.typed("for_range", end, ty).map(|end| self.value(end))?);
        let (inside, after, has_trips) = (self.block(), self.block(), self.icmp(IntCond::Slt, counter, end)?);
        self.branch(has_trips, inside, after)?;
        self.switch_to(inside)?;
        let index = self.get(counter)?;
        body(self, index)?;
        if self.is_open() {
            let next = self.add(index, 1)?;
            self.set(counter, next)?;
            let goes_on = self.icmp(IntCond::Ne, next, end)?;
            self.branch(goes_on, inside, after)?;
        }
        self.switch_to(after)
    }

    /// Builds code that is entered only at its start and left only at its end, as a lock or a cleanup needs.
    /// A jump across its border or a return from it is an error that gives `name`.
    pub fn region<T>(&mut self, name: &str, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check_open(name)?;
        let number = self.context.new_stamp();
        self.frame_mut().regions.push((number, name.into()));
        let result = body(self);
        self.frame_mut().regions.pop();
        if !self.is_open() {
            let never_run = self.block();
            self.switch_to(never_run)?;
        }
        result
    }

    /// The names of the regions of this function that are being built, innermost first.
    pub fn regions(&self) -> impl Iterator<Item = &str> {
        self.frame().regions.iter().rev().map(|region| &*region.1)
    }
}
