//! Checks an allocation against the SSA code, knowing nothing of how it was found.
//!
//! It runs the function backwards on *claims*: "this place must hold this value". A use makes a claim,
//! a move carries it to its source, a phi renames it, and the value's definition must settle it.
//! Anything else that writes the place, and any claim that reaches the entry, is a fault.

use std::collections::{BTreeMap, BTreeSet};

use super::result::{Allocation, Move, Place};
use crate::error::{Error, Result, bail};
use crate::isa::{Description, InstInfo, Reg, RegSet};
use crate::machine::{Inst, MachineFunction};

/// A value is a virtual register, or a physical one as the SSA code uses it. The number is how many
/// of its bytes are wanted.
type Claims = BTreeSet<(Place, Reg, u8)>;

struct Checker<'a> {
    function: &'a MachineFunction,
    description: &'a Description,
    allocation: &'a Allocation,
}

/// Removes and returns the claims on `place`.
fn take(claims: &mut Claims, place: Place) -> Vec<(Place, Reg, u8)> {
    claims.extract_if((place, Reg::physical(0), 0)..=(place, Reg::NONE, 0), |_| true).collect()
}

impl Checker<'_> {
    fn bytes(&self, reg: Reg) -> u8 {
        if reg.is_virtual() { self.function.virtual_regs[reg.index()].bytes } else { 0 }
    }

    fn undo_move(&self, claims: &mut Claims, action: &Move) -> Result<()> {
        for (_, value, bytes) in take(claims, action.to) {
            if action.bytes < bytes && !matches!(action.from, Place::Recipe(_)) {
                bail!("a move of {} bytes cuts {value:?} short", action.bytes);
            }
            claims.insert((action.from, value, bytes));
        }
        Ok(())
    }

    /// Something writes `value`, or nothing of use, to `place`.
    fn undo_write(&self, claims: &mut Claims, place: Place, value: Reg) -> Result<()> {
        match take(claims, place).into_iter().find(|claim| claim.1 != value) {
            Some((_, lost, _)) => bail!("{lost:?} is overwritten in {place:?}"),
            None => Ok(()),
        }
    }

    fn place(&self, reg: Reg, index: u32) -> Result<Place> {
        let place = self.allocation.place(reg, index);
        match place {
            Place::Register(physical)
                if reg.is_virtual()
                    && !self.description.classes[usize::from(self.function.virtual_regs[reg.index()].class)]
                        .members
                        .contains(physical) =>
            {
                bail!("{reg:?} has no register of its class")
            }
            _ => Ok(place),
        }
    }

    fn undo_inst(&self, claims: &mut Claims, index: u32) -> Result<()> {
        let inst = &self.function.insts[index as usize];
        let info = &self.description.instructions[usize::from(inst.opcode)];
        let (reads, writes) = super::fixed_registers(self.function, self.description, inst);
        let allocatable = self.description.classes.iter().fold(RegSet::EMPTY, |all, class| all | class.members);
        let is_move = inst.opcode == Inst::COPY;
        let result = inst.regs[0].is_virtual().then(|| self.place(inst.regs[0], index)).transpose()?;
        match result {
            Some(Place::Slot(_)) if !is_move => bail!("a result is not in a register"),
            Some(Place::Recipe(_)) | None => {}
            Some(place) => self.undo_write(claims, place, inst.regs[0])?,
        }
        for reg in (writes & allocatable).iter() {
            self.undo_write(claims, Place::Register(reg), reg)?;
        }
        let is_cut_by_call = |&&(place, _, bytes): &&(Place, Reg, u8)| {
            self.description.classes.iter().any(|class| {
                matches!(place, Place::Register(reg) if class.members.contains(reg)) && bytes > class.preserved_bytes
            })
        };
        if let Some((place, value, _)) = info
            .is(InstInfo::CALL)
            .then(|| claims.range(..(Place::Slot(0), Reg::physical(0), 0)).find(is_cut_by_call))
            .flatten()
        {
            bail!("a call preserves only part of {value:?} in {place:?}");
        }
        claims.extend((reads & allocatable).iter().map(|reg| (Place::Register(reg), reg, 0)));
        for (slot, &reg) in inst.regs.iter().enumerate().skip(1).filter(|(_, reg)| reg.is_virtual()) {
            let place = if slot == 1 && info.is(InstInfo::TIED) {
                result.unwrap_or(Place::Register(Reg::NONE))
            } else {
                self.place(reg, index)?
            };
            let is_folded = matches!(place, Place::Slot(_)) && info.foldable_slot == Some(slot as u8);
            if !(matches!(place, Place::Register(_)) || is_move || is_folded) {
                bail!("{reg:?} is not in a register");
            }
            if info.is(InstInfo::EARLY) && slot > usize::from(info.is(InstInfo::TIED)) && Some(place) == result {
                bail!("{reg:?} shares its register with an early result");
            }
            claims.insert((place, reg, self.bytes(reg)));
        }
        match result.filter(|_| info.is(InstInfo::TIED)) {
            Some(to) => {
                self.undo_move(claims, &Move { to, from: self.place(inst.regs[1], index)?, class: 0, bytes: u8::MAX })
            }
            None => Ok(()),
        }
    }

    /// A claim on a recipe is settled if that recipe makes the value. One on a phi's result waits to be renamed.
    fn settle_recipes(&self, claims: &mut Claims) {
        let is_made = |&(place, value, _): &(Place, Reg, u8)| {
            value.is_virtual() && self.function.recipe(value).map(Place::Recipe) == Some(place)
        };
        claims.extract_if((Place::Recipe(0), Reg::physical(0), 0).., is_made).for_each(drop);
    }

    /// From the claims at the end of a block to those at its start, before its phis.
    fn undo_block(&self, claims: &mut Claims, block: usize) -> Result<()> {
        let insts = self.function.blocks[block].insts.clone();
        let edits = &self.allocation.edits;
        let mut edits = edits[..edits.partition_point(|edit| edit.before < insts.end)].iter().rev().peekable();
        for index in insts.skip(1).rev() {
            let blame = |error: Error| Error::new(format!("{error}, at instruction {index}"));
            self.undo_inst(claims, index).map_err(blame)?;
            while let Some(edit) = edits.next_if(|edit| edit.before == index) {
                self.undo_move(claims, &edit.action).map_err(blame)?;
            }
            self.settle_recipes(claims);
        }
        Ok(())
    }

    /// From the claims at the start of `block` to those at the end of its `index`th predecessor.
    fn undo_edge(&self, claims: &Claims, block: usize, index: usize, phis: &BTreeMap<Reg, u32>) -> Result<Claims> {
        let rename = |value: Reg| {
            phis.get(&value).map_or(value, |&operands| self.function.phi_operands[operands as usize + index])
        };
        let mut claims: Claims = claims
            .iter()
            .map(|&(place, value, bytes)| (place, rename(value), bytes.min(self.bytes(rename(value)))))
            .filter(|claim| claim.1 != Reg::NONE)
            .collect();
        let edge = (self.function.blocks[block].predecessors[index].block, block as u32);
        if let Ok(found) = self.allocation.edge_blocks.binary_search_by_key(&edge, |own| (own.from, own.to)) {
            self.allocation.edge_blocks[found]
                .moves
                .iter()
                .rev()
                .try_for_each(|action| self.undo_move(&mut claims, action))?;
        }
        self.settle_recipes(&mut claims);
        Ok(claims)
    }

    fn run(&self) -> Result<()> {
        let blocks = &self.function.blocks;
        let mut at_end = vec![Claims::new(); blocks.len()];
        let mut work: BTreeSet<usize> = (0..blocks.len()).collect();
        while let Some(block) = work.pop_last() {
            let mut claims = at_end[block].clone();
            self.undo_block(&mut claims, block)?;
            let is_argument = |&&(place, value, _): &&(Place, Reg, u8)| place == Place::Register(value);
            if let Some((place, value, _)) = claims.iter().find(|claim| block == 0 && !is_argument(claim)) {
                bail!("{value:?} is never put in {place:?}");
            }
            let phis = self.function.phis_of(&blocks[block]).iter().map(|phi| (phi.result, phi.operands)).collect();
            for (index, edge) in blocks[block].predecessors.iter().enumerate() {
                let known = at_end[edge.block as usize].len();
                at_end[edge.block as usize].extend(self.undo_edge(&claims, block, index, &phis)?);
                if at_end[edge.block as usize].len() > known {
                    work.insert(edge.block as usize);
                }
            }
        }
        Ok(())
    }
}

/// Returns the first place at which `allocation` would make `function` use a wrong value.
pub fn check(function: &MachineFunction, description: &Description, allocation: &Allocation) -> Result<()> {
    Checker { function, description, allocation }
        .run()
        .map_err(|error| Error::new(format!("invalid register allocation: {error}")))
}

#[cfg(test)]
mod tests {
    use super::super::Allocator;
    use super::super::result::Home;
    use super::*;
    use crate::isa::{RelocationModel, Subtarget};
    use crate::reader::{BodyReader, ModuleText};
    use crate::target::Target;

    /// Two floats that swap in a loop with a call, so that they are spilled, reloaded and moved on an edge.
    const TEXT: &[u8] = b"define double @f(double %a, double %b, ptr %g, i64 %n) {
        br label %loop
      loop:
        %x = phi double [ %a, %0 ], [ %y, %loop ]
        %y = phi double [ %b, %0 ], [ %sum, %loop ]
        %done = call i1 %g(i64 %n)
        %sum = fsub double %x, %y
        br i1 %done, label %exit, label %loop
      exit:
        ret double %sum
    }";

    #[test]
    fn every_planted_fault_is_found() {
        let target = Target::for_triple(Some("x86_64-linux-gnu")).unwrap();
        let (description, module) = (target.description, ModuleText::scan(TEXT).unwrap());
        let subtarget =
            Subtarget::new(description, description.resolve_features(None, "").unwrap(), RelocationModel::Pic);
        let (mut reader, mut function) = (BodyReader::new(&module), MachineFunction::default());
        reader.read(&module.functions[0], &subtarget, &target.variadics, true).unwrap();
        let memory = &mut Default::default();
        crate::select::select(&reader.dag, &module.module, &subtarget, target.select, true, memory, &mut function)
            .unwrap();
        let sound = Allocator::default().allocate(&mut function, description, true).clone();
        check(&function, description, &sound).unwrap();

        let moves = sound.edits.len() + sound.edge_blocks.len();
        assert!(moves >= 2);
        for index in 0..moves {
            let mut broken = sound.clone();
            match index.checked_sub(sound.edits.len()) {
                None => _ = broken.edits.remove(index),
                Some(index) => _ = broken.edge_blocks.remove(index),
            }
            assert!(check(&function, description, &broken).is_err(), "without move {index}");
        }
        let is_preserved =
            |home: &Home| matches!(home, Home::Register(reg) if description.convention.preserved.contains(*reg));
        let mut broken = sound.clone();
        *broken.homes.iter_mut().find(|home| is_preserved(home)).unwrap() =
            Home::Register(description.convention.results[0]);
        assert!(check(&function, description, &broken).unwrap_err().to_string().contains("overwritten"));
    }
}
