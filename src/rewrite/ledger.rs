//! Which combines may fire, and which have.

/// Rules are known by their numbers.
pub struct Ledger {
    pub counts: Vec<u64>,
    pub is_disabled: Vec<bool>,
    /// How many more rewrites there may be.
    pub remaining: u64,
    pub last: Option<usize>,
}

impl Ledger {
    pub fn new(rules: usize) -> Self {
        Self { counts: vec![0; rules], is_disabled: vec![false; rules], remaining: u64::MAX, last: None }
    }

    /// Returns its number.
    pub fn add_rule(&mut self) -> usize {
        self.counts.push(0);
        self.is_disabled.push(false);
        self.counts.len() - 1
    }

    /// A rule asks this once it is sure to apply, and before it changes anything.
    #[inline]
    pub fn fire(&mut self, rule: usize) -> Option<()> {
        (self.remaining > 0 && !self.is_disabled[rule]).then_some(())?;
        (self.remaining, self.last) = (self.remaining - 1, Some(rule));
        self.counts[rule] += 1;
        Some(())
    }
}
