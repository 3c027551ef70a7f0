//! What only some functions need in their final list of instructions: inline assembly, the marks where
//! indirect branches land, the bounds of call sites, and lines of the source.
//!
//! These come last, so that none of them changes which instructions are chosen or merged.

use crate::isa::{Description, InstInfo};
use crate::machine::{Inst, MachineFunction, Marker, Site};

/// The instructions that may be the target of an indirect call, and of an indirect jump.
#[derive(Clone, Copy)]
pub struct Landings {
    pub call: u16,
    pub jump: u16,
}

pub fn is_needed(function: &MachineFunction) -> bool {
    !function.statements.is_empty()
        || !function.locations.is_empty()
        || function.frame.marks_branch_targets
        || function.blocks.iter().any(|block| block.action.is_some())
}

/// For each block, whether anything but a direct branch leads to it.
fn indirect_targets(function: &MachineFunction, code: &[Inst]) -> Vec<bool> {
    let mut found: Vec<bool> = function.blocks.iter().map(|block| block.label.is_some()).collect();
    let pads =
        code.iter().filter_map(|inst| if let Some(Marker::Site(site)) = inst.marker() { Some(site.pad) } else { None });
    function.jump_tables.iter().flatten().copied().chain(pads).for_each(|block| found[block as usize] = true);
    found
}

/// In `code`, a site's marker stands before each call that has a landing pad, and holds for that call alone.
pub fn annotate(
    function: &mut MachineFunction,
    description: &Description,
    landings: Option<Landings>,
    code: &[Inst],
    out: &mut Vec<Inst>,
) {
    let landings = landings.filter(|_| function.frame.marks_branch_targets);
    let is_target = if landings.is_some() { indirect_targets(function, code) } else { Vec::new() };
    let landing = landings.map(|landings| Inst::new(landings.jump));
    let mut statements = std::mem::take(&mut function.statements);
    let (mut site, mut next_site, mut location) = (Site::default(), Site::default(), None);
    out.extend(landings.filter(|_| !function.frame.is_naked).map(|landings| Inst::new(landings.call)));
    for &inst in code {
        let own = inst.line.checked_sub(1).and_then(|entry| function.locations.get(entry as usize).copied());
        if own.is_some_and(|own| own.line != 0) && std::mem::replace(&mut location, own) != own {
            out.push(Inst::marking(Marker::Line(inst.line - 1)));
        }
        match inst.marker() {
            Some(Marker::Site(own)) => next_site = own,
            Some(Marker::Label { block, .. }) => {
                out.push(inst);
                out.extend(landing.filter(|_| is_target[block as usize]));
            }
            None if inst.opcode == Inst::ASSEMBLY => {
                let statement = std::mem::take(&mut statements[inst.displacement as usize]);
                statement.listing.splice(function, out);
                function.fragments.extend(statement.fragments);
            }
            None if description.instructions[usize::from(inst.opcode)].is(InstInfo::CALL) => {
                if std::mem::replace(&mut site, next_site) != next_site {
                    out.push(Inst::marking(Marker::Site(site)));
                }
                next_site = Site::default();
                out.push(inst);
                // `longjmp` comes back by an indirect jump.
                out.extend(landing.filter(|_| function.frame.returns_twice));
            }
            _ => out.push(inst),
        }
    }
}
