//! Proves that each `combine`, `expand` and `promote` rule refines its left side.
//!
//! A rule is taken at each choice of types in turn. Once the solver fails to finish one, the rule is
//! listed, and its wider instances are tested on edge values instead.

mod instance;
mod solver;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, io};

use crate::Description;
use crate::meaning::evaluate::{Inputs, Stop};
use crate::model::Model;
use crate::source::Error;
use crate::syntax::ast::{Access, Form, Rule, RuleKind};
use instance::{Absent, Claim, Decisions};
use solver::{Answer, Solver};

const SAMPLES: u64 = 400;
/// Instances up to this width always go to the solver, which is as good as trying every value.
const SMALL_BITS: u32 = 8;

#[derive(Default)]
pub struct Settings {
    /// Takes the widths of registers and a few others, instead of every width up to 64 and some beyond.
    pub is_quick: bool,
    /// Takes only the rules whose name or place holds this.
    pub only: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    /// With the reason.
    Listed(String),
    /// With a counterexample.
    Wrong(String),
}

/// Each rule's name and place, with its verdict.
pub struct Report(pub Vec<(String, Verdict)>);

impl Report {
    pub fn proved(&self) -> usize {
        self.0.iter().filter(|(_, verdict)| *verdict == Verdict::Proved).count()
    }

    pub fn wrong(&self) -> impl Iterator<Item = &(String, Verdict)> {
        self.0.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Wrong(_)))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, verdict) in &self.0 {
            match verdict {
                Verdict::Proved => {}
                Verdict::Listed(reason) => writeln!(formatter, "not proved: {name}: {reason}")?,
                Verdict::Wrong(example) => writeln!(formatter, "WRONG: {name}: {example}")?,
            }
        }
        writeln!(
            formatter,
            "{} of {} rules are proved, and {} are wrong",
            self.proved(),
            self.0.len(),
            self.wrong().count()
        )
    }
}

fn counterexample(claim: &Claim, values: &str) -> Verdict {
    let flaw = claim.flaw.as_ref().map(|flaw| format!(": {flaw}")).unwrap_or_default();
    Verdict::Wrong(format!("at {}{}{values}{flaw}", claim.title, if values.is_empty() { "" } else { ", with " }))
}

fn test_on_samples(model: &Model, rule: &Rule, decisions: &mut Decisions) -> Option<Verdict> {
    (0..SAMPLES).find_map(|seed| {
        let claim = instance::claim(model, rule, decisions, Inputs::Sampled(seed)).ok()?;
        claim
            .failures
            .iter()
            .any(|failure| failure.is_true())
            .then(|| counterexample(&claim, &format!("the values of sample {seed}")))
    })
}

/// The nodes and helpers on both sides.
fn called_by(rule: &Rule) -> Vec<&str> {
    let mut names = Vec::new();
    for side in rule.steps.iter().map(|step| &step.value).chain([&rule.pattern]) {
        side.walk(&mut |expr| {
            if let Form::Call(name, ..) = &expr.form {
                names.push(name.text.as_str());
            }
        });
    }
    names
}

fn judge(model: &Model, rule: &Rule, is_quick: bool, solver: &mut Solver) -> io::Result<Verdict> {
    let called = called_by(rule);
    if let Some(helper) =
        called.iter().find(|name| model.helpers.get(**name).is_some_and(|helper| helper.access == Access::Action))
    {
        return Ok(Verdict::Listed(format!("it rests on the Rust helper `{helper}`")));
    }
    let (mut decisions, mut unfinished, mut applies) = (Decisions::default(), None, false);
    decisions.is_quick = is_quick;
    decisions.is_lanewise = called.iter().filter_map(|name| model.find_node(name)).all(|node| node.is("lanewise"));
    loop {
        match instance::claim(model, rule, &mut decisions, Inputs::Symbolic) {
            Err(Absent::DoesNotApply) => {}
            Err(Absent::Stopped(Stop::NeedsConstant)) if !decisions.lists_immediates => {
                decisions.lists_immediates = true;
                decisions.restart();
                continue;
            }
            Err(Absent::Stopped(stop @ Stop::Invalid(_))) => return Ok(Verdict::Wrong(stop.to_string())),
            Err(Absent::Stopped(stop)) => return Ok(Verdict::Listed(stop.to_string())),
            Ok(claim) => {
                // A rule that can never apply would be proved for nothing.
                applies = applies || !matches!(solver.satisfy(&claim.premise)?, Answer::Impossible);
                let mut is_settled = unfinished.is_none() || claim.widest <= SMALL_BITS;
                for failure in claim.failures.iter().map(|failure| claim.premise.and(failure)) {
                    match is_settled.then(|| solver.satisfy(&failure)).transpose()? {
                        Some(Answer::Impossible) => {}
                        Some(Answer::Possible(values)) => return Ok(counterexample(&claim, &values)),
                        _ => is_settled = false,
                    }
                }
                if !is_settled {
                    unfinished.get_or_insert(claim.title);
                    if let Some(wrong) = test_on_samples(model, rule, &mut decisions) {
                        return Ok(wrong);
                    }
                }
            }
        }
        if !decisions.advance() {
            return Ok(match unfinished {
                _ if !applies => Verdict::Listed("it applies at none of the types that are tried".to_owned()),
                Some(title) => {
                    Verdict::Listed(format!("the solver does not finish at {title}; tested on edge values from there"))
                }
                None => Verdict::Proved,
            });
        }
    }
}

impl Description {
    /// Judges every rewrite rule, on all cores. It needs `z3` on the path.
    pub fn verify(&self, settings: &Settings) -> Result<Report, Error> {
        let named = self.model.rules.iter().filter_map(|rule| {
            let kind = match rule.kind {
                RuleKind::Combine => "combine",
                RuleKind::Expand => "expand",
                RuleKind::Promote => "promote",
                _ => return None,
            };
            let name = rule.name.as_ref().or(crate::generate::root_name(&rule.pattern))?;
            Some((format!("{kind} {} ({})", name.text, self.sources.place(rule.pattern.span)), rule))
        });
        let rules: Vec<_> =
            named.filter(|(name, _)| settings.only.as_ref().is_none_or(|part| name.contains(part))).collect();
        let next = AtomicUsize::new(0);
        let work = || -> io::Result<Vec<(usize, Verdict)>> {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|&number| number < rules.len());
            numbers
                .map(|number| {
                    Ok((number, judge(&self.model, rules[number].1, settings.is_quick, &mut Solver::start()?)?))
                })
                .collect()
        };
        let shares: io::Result<Vec<_>> = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..std::thread::available_parallelism().map_or(1, usize::from)).map(|_| scope.spawn(work)).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        let shares = shares
            .map_err(|cause| Error::new(format!("cannot run z3, from Debian's `z3` or PyPI's `z3-solver`: {cause}")))?;
        let mut verdicts: Vec<_> = shares.into_iter().flatten().collect();
        verdicts.sort_by_key(|(number, _)| *number);
        Ok(Report(rules.into_iter().zip(verdicts).map(|((name, _), (_, verdict))| (name, verdict)).collect()))
    }
}
