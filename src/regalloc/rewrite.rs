//! Applies an allocation: physical registers for virtual ones, and instructions for moves.

use super::result::{Allocation, EdgeBlock, Move, Place};
use crate::dag::FrameSlot;
use crate::isa::{Description, Features, InstInfo, Mover, Reg};
use crate::machine::{Address, Anchor, Inst, MachineBlock, MachineEdge, MachineFunction};

fn slot_address(slot: u32) -> Address {
    Address::at(Anchor::Slot(FrameSlot::from_u32(slot)))
}

struct Writer<'a> {
    description: &'a Description,
    features: Features,
    recipes: &'a [Inst],
    out: &'a mut Vec<Inst>,
}

impl Writer<'_> {
    fn perform(&mut self, Move { to, from, class, bytes }: Move) {
        let class = &self.description.classes[usize::from(class)];
        let sized = |table: &[Mover]| Mover::find(table, bytes, self.features).opcode;
        self.out.push(match (to, from) {
            (Place::Register(to), Place::Register(from)) if to != from => Inst::unary(sized(class.copies), to, from),
            (Place::Register(to), Place::Slot(slot)) => {
                Inst::unary(sized(class.reloads), to, Reg::NONE).with_address(slot_address(slot))
            }
            (Place::Slot(slot), Place::Register(from)) => {
                Inst::unary(sized(class.spills), Reg::NONE, from).with_address(slot_address(slot))
            }
            (Place::Register(to), Place::Recipe(recipe)) => {
                Inst { regs: Inst::unary(0, to, Reg::NONE).regs, ..self.recipes[recipe as usize] }
            }
            _ => return,
        });
    }

    #[inline]
    fn instruction(&mut self, mut inst: Inst, index: u32, function: &MachineFunction, allocation: &Allocation) {
        if inst.opcode == Inst::COPY || self.description.instructions[usize::from(inst.opcode)].is(InstInfo::TIED) {
            let [result, source, ..] = inst.regs;
            let (to, from) = (allocation.place(result, index), allocation.place(source, index));
            if to != from {
                let data = &function.virtual_regs[if source.is_virtual() { source } else { result }.index()];
                self.perform(Move { to, from, class: data.class, bytes: data.bytes });
            }
            if inst.opcode == Inst::COPY {
                return;
            }
            inst.regs[1] = result;
        }
        for slot in 0..inst.regs.len() {
            if inst.regs[slot].is_virtual() {
                match allocation.place(inst.regs[slot], index) {
                    Place::Register(reg) => inst.regs[slot] = reg,
                    Place::Slot(number) => {
                        inst.regs[slot] = Reg::NONE;
                        inst.use_memory_twin(slot_address(number));
                    }
                    // The definition of a value that is made where it is used.
                    Place::Recipe(_) => return,
                }
            }
        }
        self.out.push(inst);
    }
}

pub fn rewrite(
    function: &mut MachineFunction,
    description: &Description,
    allocation: &Allocation,
    spare: &mut Vec<Inst>,
) {
    spare.clear();
    spare.reserve(function.insts.len() + allocation.edits.len());
    let mut blocks = std::mem::take(&mut function.blocks);
    let mut writer = Writer { description, features: function.features, recipes: &function.recipes, out: spare };
    let mut edits = allocation.edits.iter().peekable();
    for block in &mut blocks {
        let start = writer.out.len() as u32;
        for index in block.insts.start + 1..block.insts.end {
            while let Some(edit) = edits.next_if(|edit| edit.before == index) {
                writer.perform(edit.action);
            }
            writer.instruction(function.insts[index as usize], index, function, allocation);
        }
        (block.insts, block.phis) = (start..writer.out.len() as u32, 0..0);
    }
    for edges in allocation.edge_blocks.chunk_by(|a, b| a.from == b.from) {
        let first = blocks.len() as u32;
        for EdgeBlock { moves, .. } in edges {
            let start = writer.out.len() as u32;
            moves.iter().for_each(|&action| writer.perform(action));
            writer.out.push(Inst::new(description.jump));
            blocks.push(MachineBlock { insts: start..writer.out.len() as u32, ..MachineBlock::default() });
        }
        divert(&mut blocks, &mut function.jump_tables, edges, first);
    }
    function.blocks = blocks;
    std::mem::swap(&mut function.insts, spare);
}

/// Leads the edges out of one block through their own blocks, which are numbered from `first`.
fn divert(blocks: &mut [MachineBlock], jump_tables: &mut [Vec<u32>], edges: &[EdgeBlock], first: u32) {
    let from = edges[0].from as usize;
    let detour =
        |target: u32| edges.binary_search_by_key(&target, |edge| edge.to).ok().map(|index| first + index as u32);
    for index in 0..blocks[from].successors.len() {
        let edge = blocks[from].successors[index];
        let Some(block) = detour(edge.block) else { continue };
        blocks[from].successors[index] = MachineEdge { block, ..edge };
        let label = if blocks[from].indirect == Some(None) { blocks[edge.block as usize].label.take() } else { None };
        let own = &mut blocks[block as usize];
        (own.frequency, own.label) = (edge.frequency, label);
        own.successors.push(edge);
    }
    if let Some(Some(table)) = blocks[from].indirect {
        jump_tables[table as usize].iter_mut().for_each(|target| *target = detour(*target).unwrap_or(*target));
    }
}
