//! The order in which bundles get registers, and which register each gets.
//!
//! Short bundles go first, in program order, which packs them into the same few registers. Long ones
//! follow by weight against length, so that what is used in hot code wins a register there.

use super::Allocator;
use super::coalesce::Bundles;
use super::liveness::Mention;
use super::result::{Allocation, Home};
use super::split::Problem;
use crate::isa::{Description, Reg, RegSet};
use crate::machine::MachineFunction;

/// In slots.
const SHORT: u32 = 24;

/// The best of `free` for a bundle: its hint, a partner's register, or the first in the class's order.
#[inline]
pub fn choose(
    bundle: usize,
    free: RegSet,
    bundles: &Bundles,
    allocation: &Allocation,
    description: &Description,
) -> Option<Reg> {
    let data = &bundles.list[bundle];
    let partners = bundles.partners(bundle).map(|partner| match allocation.homes[partner] {
        Home::Register(reg) => reg,
        _ => bundles.list[partner].hint.0,
    });
    let order = description.classes[usize::from(data.class)].order.iter().copied();
    std::iter::once(data.hint.0).chain(partners).chain(order).find(|&reg| free.contains(reg))
}

impl Allocator {
    pub(super) fn assign_all(&mut self, function: &MachineFunction, description: &Description, optimize: bool) {
        let mut queue = std::mem::take(&mut self.queue);
        queue.clear();
        // Selection numbered the registers from the end of the function.
        for bundle in (0..self.bundles.list.len()).rev() {
            let (data, segments) = (&self.bundles.list[bundle], self.bundles.segments(bundle, &self.liveness));
            if !self.bundles.is_leader(bundle) || segments.is_empty() {
                continue;
            }
            let length: u32 = segments.iter().map(|segment| segment.end - segment.start).sum();
            let discount = if data.recipe.is_some() { 0.5 } else { 1.0 };
            let priority = if data.is_local && length <= SHORT {
                u32::MAX
            } else {
                (discount * data.weight / (length as f32).sqrt()).to_bits()
            };
            let wants_hint =
                data.hint.0 != Reg::NONE && (priority == u32::MAX || self.is_never_much_hotter(bundle, function));
            if !(wants_hint && self.try_whole(bundle, RegSet::of(data.hint.0), description)) {
                queue.push((priority, bundle as u32));
            }
        }
        let volatile = !description.convention.preserved;
        queue.retain_mut(|(priority, bundle)| {
            let is_short = *priority == u32::MAX;
            if is_short {
                *priority = (self.bundles.list[*bundle as usize].weight / (SHORT as f32).sqrt()).to_bits();
            }
            !(is_short && self.try_whole(*bundle as usize, volatile, description))
        });
        queue.sort_unstable_by_key(|&(priority, bundle)| !(u64::from(priority) << 32 | u64::from(bundle)));
        for &(_, bundle) in &queue {
            if !self.try_whole(bundle as usize, !RegSet::EMPTY, description) {
                let problem = Problem {
                    function,
                    description,
                    liveness: &self.liveness,
                    bundles: &self.bundles,
                    bundle: bundle as usize,
                    optimize,
                };
                self.splitter.split(&problem, &mut self.occupancy, &mut self.allocation);
            }
        }
        self.allocation.name_homes(&self.bundles);
        self.queue = queue;
    }

    /// Whether the bundle passes through no code that would have a much better use for its register.
    fn is_never_much_hotter(&self, bundle: usize, function: &MachineFunction) -> bool {
        let block_at = |slot: u32| self.liveness.block_of[slot as usize / 2] as usize;
        let mut blocks = self
            .bundles
            .segments(bundle, &self.liveness)
            .iter()
            .flat_map(|segment| &function.blocks[block_at(segment.start)..=block_at(segment.end - 1)]);
        blocks.by_ref().take(64).all(|block| block.frequency <= 2.0 * self.bundles.list[bundle].weight)
            && blocks.next().is_none()
    }

    /// Gives the bundle one of `allowed` for all of its life, if one is free.
    #[inline]
    fn try_whole(&mut self, bundle: usize, allowed: RegSet, description: &Description) -> bool {
        let (class, segments) = (self.bundles.list[bundle].class, self.bundles.segments(bundle, &self.liveness));
        let view = self.occupancy.view(class, self.bundles.list[bundle].bytes, description);
        let mut free = view.members & allowed;
        for segment in segments {
            let busy = self.occupancy.busy(segment.start, segment.end);
            free = free & !busy;
            if free.is_empty() || !(busy & view.closed).is_empty() {
                return false;
            }
        }
        let Some(reg) = choose(bundle, free, &self.bundles, &self.allocation, description) else { return false };
        for mention in self.bundles.members(bundle).flat_map(|member| self.liveness.mentions(member)) {
            if mention.flags & Mention::NEEDS_REGISTER != 0 {
                self.occupancy.satisfy(mention.inst, class, 1);
            }
        }
        segments.iter().for_each(|&segment| self.occupancy.take(segment, reg, class));
        self.allocation.homes[bundle] = Home::Register(reg);
        self.allocation.used |= RegSet::of(reg);
        true
    }
}
