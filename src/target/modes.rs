//! Inserts the instructions that switch a mode of the processor, once registers are allocated.
//!
//! The mode at the start of a block is the one that all its predecessors end in, or else `mixed`. It
//! changes at most twice, so each block is walked a fixed number of times.

use crate::machine::{Inst, MachineBlock, MachineFunction};

/// `rewrite` copies a block that starts in a mode, with what it needs added, and returns the mode at its end.
pub fn settle<M: Copy + PartialEq>(
    function: &mut MachineFunction,
    [entry, mixed]: [M; 2],
    rewrite: impl Fn(&MachineFunction, &MachineBlock, M, &mut Vec<Inst>) -> M,
) {
    let mut modes = vec![None; function.blocks.len()];
    modes[0] = Some(entry);
    let (mut work, mut insts) = (std::collections::BTreeSet::from([0]), Vec::new());
    while let Some(index) = work.pop_first() {
        let block = &function.blocks[index];
        let last = rewrite(function, block, modes[index].unwrap_or(mixed), &mut insts);
        insts.clear();
        for next in block.successors.iter().map(|edge| edge.block as usize) {
            let met = Some(if modes[next].is_none_or(|known| known == last) { last } else { mixed });
            if std::mem::replace(&mut modes[next], met) != met {
                work.insert(next);
            }
        }
    }
    let mut ends = Vec::with_capacity(modes.len());
    for (block, mode) in function.blocks.iter().zip(modes) {
        rewrite(function, block, mode.unwrap_or(mixed), &mut insts);
        ends.push(insts.len() as u32);
    }
    let mut start = 0;
    function.blocks.iter_mut().zip(ends).for_each(|(block, end)| block.insts = std::mem::replace(&mut start, end)..end);
    function.insts = insts;
}
