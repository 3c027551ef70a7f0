//! Shares the instructions that blocks end with.
//!
//! Blocks are sorted by a hash of their successors and their last instruction. Of those that agree, the
//! most frequent keep their code, and each of the others jumps into the one that it has most in common
//! with. A block that ends in a jump loses nothing by that. Any other gains a jump, so it must be cold
//! and share more.

use crate::isa::Description;
use crate::machine::{Inst, MachineBlock, MachineEdge, MachineFunction};

/// How many of the blocks before it each is compared with.
const MAX_KEEPERS: usize = 6;
/// For a block that gains a jump: how many instructions it must share, and how often it may run.
const MIN_SHARED: u32 = 2;
const MAX_FREQUENCY: f32 = 1.0;

/// A block's code from one instruction on is that of a keeper from another on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    keeper: u32,
    kept_from: u32,
    block: u32,
    from: u32,
}

#[derive(Default)]
pub struct TailMerger {
    keys: Vec<(u64, u32)>,
    keepers: Vec<u32>,
    matches: Vec<Match>,
}

/// The instructions before the terminator, last first.
fn body<'a>(function: &'a MachineFunction, block: &MachineBlock) -> impl Iterator<Item = (u32, &'a Inst)> + use<'a> {
    let all = (block.insts.start..block.last()).zip(&function.insts[block.range()]);
    all.rev().filter(|(_, inst)| inst.opcode != Inst::DELETED.opcode)
}

/// The labels of inline assembly are its own.
fn is_same(a: &Inst, b: &Inst) -> bool {
    *a == Inst { line: a.line, ..*b } && a.opcode != Inst::ASSEMBLY
}

/// The hash, above the frequency from high to low.
fn key(function: &MachineFunction, block: &MachineBlock) -> Option<u64> {
    let (_, last) = body(function, block).next()?;
    let [result, source, ..] = last.regs;
    let parts =
        [last.opcode.into(), result.0, source.0, last.imm as u32, last.displacement as u32, last.anchor.number()];
    let all = block.successors.iter().map(|edge| edge.block).chain(parts);
    let hash = all.fold(0u32, |hash, part| (hash.rotate_left(7) ^ part).wrapping_mul(0x9e37_79b9));
    Some(u64::from(hash) << 32 | u64::from(!block.frequency.to_bits()))
}

impl TailMerger {
    /// Takes the blocks for which `is_used`, and returns whether any changed.
    pub fn run(
        &mut self,
        function: &mut MachineFunction,
        description: &Description,
        is_used: impl Fn(u32) -> bool,
    ) -> bool {
        self.keys.clear();
        self.matches.clear();
        let is_dispatch = |block: &MachineBlock| block.indirect.is_some();
        let has_dispatch = function.blocks.iter().any(is_dispatch);
        let is_near_dispatch = |block: &MachineBlock| {
            is_dispatch(block) || block.successors.iter().any(|edge| is_dispatch(&function.blocks[edge.block as usize]))
        };
        let used = (0..)
            .zip(&function.blocks)
            .filter(|(number, block)| is_used(*number) && !(has_dispatch && is_near_dispatch(block)));
        self.keys.extend(used.filter_map(|(number, block)| Some((key(function, block)?, number))));
        self.keys.sort_unstable();
        for group in self.keys.chunk_by(|a, b| a.0 >> 32 == b.0 >> 32).filter(|group| group.len() > 1) {
            self.keepers.clear();
            for &(_, block) in group {
                let candidates = self.keepers.iter().rev().take(MAX_KEEPERS);
                match candidates
                    .filter_map(|&keeper| compare(function, description, keeper, block))
                    .max_by_key(|(count, _)| *count)
                {
                    Some((_, found)) => self.matches.push(found),
                    None => self.keepers.push(block),
                }
            }
        }
        self.matches.sort_unstable();
        for into_one in self.matches.chunk_by(|a, b| a.keeper == b.keeper) {
            let mut tail = into_one[0].keeper;
            for found in into_one {
                tail = cut(function, description, tail, found.kept_from);
                redirect(function, description, found, tail);
            }
        }
        !self.matches.is_empty()
    }
}

/// How many instructions `block` shares with `keeper`, if it should jump there.
fn compare(function: &MachineFunction, description: &Description, keeper: u32, block: u32) -> Option<(u32, Match)> {
    let (kept, own) = (&function.blocks[keeper as usize], &function.blocks[block as usize]);
    let terminator = &function.insts[own.last() as usize];
    let lead_alike = kept.successors.iter().map(|edge| edge.block).eq(own.successors.iter().map(|edge| edge.block));
    (lead_alike && kept.action == own.action && is_same(&function.insts[kept.last() as usize], terminator))
        .then_some(())?;
    let shared = body(function, kept).zip(body(function, own)).take_while(|((_, a), (_, b))| is_same(a, b));
    let (((kept_from, _), (from, _)), count) = shared.zip(1..).last()?;
    // Nothing may jump to the entry block, which starts with the prologue.
    let is_possible = keeper != 0 || body(function, kept).any(|(index, _)| index < kept_from);
    let is_free = terminator.opcode == description.jump || from == own.insts.start;
    (is_possible && (is_free || count >= MIN_SHARED && own.frequency <= MAX_FREQUENCY))
        .then_some((count, Match { keeper, kept_from, block, from }))
}

fn jump_to(target: u32, frequency: f32) -> smallvec::SmallVec<[MachineEdge; 2]> {
    smallvec::smallvec![MachineEdge { block: target, frequency }]
}

/// The block that starts at instruction `at` of block `number`.
fn cut(function: &mut MachineFunction, description: &Description, number: u32, at: u32) -> u32 {
    let (tail, start) = (function.blocks.len() as u32, function.insts.len() as u32);
    let head = &mut function.blocks[number as usize];
    if at == head.insts.start {
        return number;
    }
    function.insts.extend_from_within(head.insts.start as usize..at as usize);
    function.insts.push(Inst::new(description.jump));
    let rest = MachineBlock {
        insts: at..std::mem::replace(&mut head.insts, start..function.insts.len() as u32).end,
        successors: std::mem::replace(&mut head.successors, jump_to(tail, head.frequency)),
        frequency: head.frequency,
        action: head.action.take(),
        ..MachineBlock::default()
    };
    function.blocks.push(rest);
    tail
}

fn redirect(function: &mut MachineFunction, description: &Description, found: &Match, tail: u32) {
    let Ok([block, shared]) = function.blocks.get_disjoint_mut([found.block as usize, tail as usize]) else { return };
    // Code that stands for two lines belongs to neither.
    if !function.locations.is_empty()
        && function.insts[block.last() as usize - 1].line != function.insts[shared.last() as usize - 1].line
    {
        function.insts[shared.range()].iter_mut().for_each(|inst| inst.line = 0);
    }
    shared.frequency += block.frequency;
    shared.successors.iter_mut().zip(&block.successors).for_each(|(edge, own)| edge.frequency += own.frequency);
    function.insts[found.from as usize] = Inst::new(description.jump);
    (block.insts.end, block.successors, block.action) = (found.from + 1, jump_to(tail, block.frequency), None);
}
