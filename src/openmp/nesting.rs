//! Which construct may stand directly in which. Each body is a region of the builder that bears its construct's name.
//! An outlined body is a new function, so the regions that are seen are those up to the nearest `parallel`, `task` or `target`.

use crate::{Error, FunctionBuilder, Result};

pub const LOOP: &str = "workshare";
pub const ORDERED_LOOP: &str = "ordered workshare";

/// Regions that only some of a team's threads run, or that they run at different times.
const PARTIAL: [&str; 10] =
    [LOOP, ORDERED_LOOP, "sections", "single", "task", "atomic", "combiner", "masked", "ordered", "critical"];

/// The construct's name without that of a lock.
fn construct(region: &str) -> &str {
    region.split_once('(').map_or(region, |(construct, _)| construct)
}

fn refuse_inside(f: &FunctionBuilder<'_>, name: &str, is_refused: impl Fn(&str) -> bool) -> Result<()> {
    match f.regions().find(|&region| is_refused(region)) {
        Some(region) => Err(Error::new(format!("`{name}` cannot be inside `{region}`"))),
        None => Ok(()),
    }
}

/// For a construct that all threads of the team must reach.
pub fn check_whole_team(f: &FunctionBuilder<'_>, name: &str) -> Result<()> {
    refuse_inside(f, name, |region| PARTIAL.contains(&construct(region)))
}

pub fn check_masked(f: &FunctionBuilder<'_>) -> Result<()> {
    refuse_inside(f, "masked", |region| PARTIAL.contains(&region) && !matches!(region, "masked" | "ordered"))
}

/// A thread cannot take a lock that it holds.
pub fn check_critical(f: &FunctionBuilder<'_>, own: &str) -> Result<()> {
    refuse_inside(f, own, |region| region == own)
}

pub fn check_ordered(f: &FunctionBuilder<'_>) -> Result<()> {
    if !f.regions().any(|region| region == ORDERED_LOOP) {
        return Err(Error::new("`ordered` is outside a loop that is `ordered`"));
    }
    refuse_inside(f, "ordered", |region| matches!(construct(region), "ordered" | "critical" | "atomic"))
}
