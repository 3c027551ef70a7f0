//! Where the time went, and what the combiner did.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// What time is charged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Reading the text and building the DAG, which happen together.
    Read,
    /// Every run of the combiner.
    Combine,
    /// Legalizing types and operations.
    Legalize,
    /// Ordering nodes.
    Schedule,
    /// Selecting instructions.
    Select,
    /// Allocating registers.
    Allocate,
    /// Frames, the order of blocks, and branches.
    Layout,
    /// Encoding or printing functions.
    Emit,
    /// Joining them into one file.
    Write,
    /// Verifying and dumping.
    Inspect,
}

impl Phase {
    /// Every phase, in order.
    pub const ALL: [Phase; 10] = [
        Self::Read,
        Self::Combine,
        Self::Legalize,
        Self::Schedule,
        Self::Select,
        Self::Allocate,
        Self::Layout,
        Self::Emit,
        Self::Write,
        Self::Inspect,
    ];

    /// Such as `combine`.
    pub fn name(self) -> &'static str {
        ["read", "combine", "legalize", "schedule", "select", "allocate", "layout", "emit", "write", "inspect"]
            [self as usize]
    }
}

/// Where the time went, summed over threads, and what the combiner did.
#[derive(Clone, Debug)]
pub struct Statistics {
    times: [Duration; Phase::ALL.len()],
    last_lap: Instant,
    /// How many nodes were built, before any was combined.
    pub nodes: u64,
    /// How often each combine fired, by name, if it did.
    pub rules: BTreeMap<String, u64>,
    /// Under a combine limit: the last rule that fired, and its function.
    pub last_rewrite: Option<(String, String)>,
}

impl Statistics {
    pub(super) fn start() -> Self {
        Self {
            times: Default::default(),
            last_lap: Instant::now(),
            nodes: 0,
            rules: BTreeMap::new(),
            last_rewrite: None,
        }
    }

    /// The time since the last lap was none of ours.
    pub(crate) fn resume(&mut self) {
        self.last_lap = Instant::now();
    }

    /// Charges the time since the last lap to `phase`.
    pub(super) fn lap(&mut self, phase: Phase) {
        let now = Instant::now();
        self.times[phase as usize] += now - std::mem::replace(&mut self.last_lap, now);
    }

    /// Takes in a thread's share, which covers the time since the last lap.
    pub(super) fn add(&mut self, share: &Statistics) {
        self.times.iter_mut().zip(share.times).for_each(|(total, time)| *total += time);
        self.nodes += share.nodes;
        self.last_rewrite.clone_from(&share.last_rewrite);
        share.rules.iter().for_each(|(name, count)| *self.rules.entry(name.clone()).or_default() += count);
        self.last_lap = Instant::now();
    }

    /// The time that went to `phase`.
    pub fn time(&self, phase: Phase) -> Duration {
        self.times[phase as usize]
    }

    /// The table that `--time-passes` prints.
    pub fn table(&self) -> String {
        let total = self.times.iter().sum::<Duration>().as_secs_f64();
        let row = |name: &str, seconds: f64| {
            format!("{name:<10} {seconds:>10.6} {:>6.1}%\n", 100.0 * seconds / total.max(f64::MIN_POSITIVE))
        };
        let rows: String = Phase::ALL.iter().map(|&phase| row(phase.name(), self.time(phase).as_secs_f64())).collect();
        format!("{:<10} {:>10} {:>7}\n{rows}{}", "phase", "seconds", "share", row("total", total))
    }
}
