//! One rule at one choice of types, conditions and immediates, as a claim to prove.
//!
//! The claim is refinement. Where the left side is defined, the right side is well formed and has no
//! undefined behaviour; and where a lane on the left is not poison, the one on the right is the same.
//! Whatever the left side leaves open, such as the top of an `anyext`, is taken from the right side's result.

use crate::meaning::evaluate::{Application, Evaluator, Hint, INT_BITS, Inputs, Item, Stop};
use crate::meaning::term::{Operation, Term};
use crate::meaning::{Lane, Layout, Value};
use crate::model::Model;
use crate::model::node::{Node, Shape};
use crate::syntax::ast::{Expr, Form, Rule, RuleKind, TypeArgument};

/// The widths of registers, one of each kind between them, and some beyond.
const USUAL_WIDTHS: [u32; 11] = [1, 2, 7, 8, 16, 24, 32, 33, 64, 128, 192];
const FURTHER_WIDTHS: [u32; 4] = [65, 127, 129, 256];

/// Goes through every sequence of decisions, like an odometer whose wheels are found on the way.
#[derive(Default)]
pub struct Decisions {
    /// Each decision, and how many it is one of.
    taken: Vec<(usize, usize)>,
    next: usize,
    pub is_quick: bool,
    /// A type or a lane depends on an immediate, so those cannot be left to the solver.
    pub lists_immediates: bool,
    /// No lane of the rule depends on another, so one stands for all.
    pub is_lanewise: bool,
}

impl Decisions {
    fn one_of<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        if self.next == self.taken.len() {
            self.taken.push((0, choices.len()));
        }
        self.next += 1;
        choices.get(self.taken[self.next - 1].0).copied()
    }

    /// Returns whether there is another sequence.
    pub fn advance(&mut self) -> bool {
        while self.taken.pop_if(|(index, count)| *index + 1 >= *count).is_some() {}
        self.taken.last_mut().map(|(index, _)| *index += 1).is_some()
    }

    pub fn restart(&mut self) {
        self.taken.clear();
    }
}

pub struct Claim {
    /// The types and the other decisions, for a person.
    pub title: String,
    /// When the rule applies and its left side is defined.
    pub premise: Term,
    /// For each lane, when the rule fails there.
    pub failures: Vec<Term>,
    /// What is wrong with the right side, if it cannot be built at all.
    pub flaw: Option<String>,
    pub widest: u32,
}

/// Why there is no claim.
pub enum Absent {
    DoesNotApply,
    Stopped(Stop),
}

impl From<Stop> for Absent {
    fn from(stop: Stop) -> Self {
        Absent::Stopped(stop)
    }
}

type Matched<T> = Result<T, Absent>;

fn require(holds: bool) -> Matched<()> {
    holds.then_some(()).ok_or(Absent::DoesNotApply)
}

struct Matcher<'m, 'd> {
    evaluator: Evaluator<'m>,
    decisions: &'d mut Decisions,
    rule: &'m Rule,
    /// What the pattern asks of its constants.
    premise: Term,
    title: Vec<String>,
    /// To keep the count down, one type at most has an unusual width.
    has_unusual_width: bool,
    widest: u32,
    blanks: usize,
}

fn all_types(with_unusual: bool) -> Vec<Layout> {
    let unusual = (1..=64).chain(FURTHER_WIDTHS).filter(|bits| with_unusual && !USUAL_WIDTHS.contains(bits));
    let mut ints: Vec<u32> = USUAL_WIDTHS.into_iter().chain(unusual).collect();
    ints.sort_unstable();
    let floats =
        [Layout { fraction: 7, ..Layout::float(16) }].into_iter().chain([16, 32, 64, 80, 128].map(Layout::float));
    let lanes = [1, 8, 16, 32, 64].map(Layout::int).into_iter().chain([16, 32, 64].map(Layout::float));
    let vectors = lanes
        .flat_map(|lane| [2, 4].map(|lanes| Layout { lanes, ..lane }))
        .chain([Layout { lanes: 8, ..Layout::int(8) }]);
    ints.into_iter().map(Layout::int).chain(floats).chain(vectors).collect()
}

/// Whether the guard cannot hold unless `name` is a power of two.
fn demands_power_of_two(guard: &Expr, name: &str) -> bool {
    match &guard.form {
        Form::Binary(operator, left, right) if operator == "&&" => {
            [left, right].iter().any(|side| demands_power_of_two(side, name))
        }
        Form::Call(helper, _, arguments) if helper.text == "is_pow2" => {
            matches!(&arguments[0].form, Form::Variable(argument, _) if argument.text == name)
        }
        _ => false,
    }
}

impl<'m> Matcher<'m, '_> {
    fn decide_type(&mut self, written: Option<&'m TypeArgument>, fits: impl Fn(Layout) -> bool) -> Matched<Layout> {
        let mut choices = match written.and_then(|written| self.evaluator.find_type(&written.name.text)) {
            Some(known) => vec![known],
            None => all_types(!self.decisions.is_quick && !self.has_unusual_width),
        };
        choices.retain(|&layout| fits(layout) && (layout.lanes <= 2 || !self.decisions.is_lanewise));
        let layout = self.decisions.one_of(&choices).ok_or(Absent::DoesNotApply)?;
        self.has_unusual_width |= layout.fraction == 0 && !USUAL_WIDTHS.contains(&layout.bits);
        self.widest = self.widest.max(layout.bits);
        self.title.push(layout.to_string());
        self.constrain(written, layout).map(|()| layout)
    }

    fn constrain(&mut self, written: Option<&'m TypeArgument>, layout: Layout) -> Matched<()> {
        let Some(TypeArgument { name, family }) = written else { return Ok(()) };
        let members = self.evaluator.model.types(family).unwrap_or_default();
        require(family.is_empty() || members.into_iter().any(|ty| Layout::of(ty) == layout))?;
        match self.evaluator.find_type(&name.text) {
            Some(known) => require(known == layout),
            None => {
                self.evaluator.bindings.push((&name.text, Item::Type(layout)));
                Ok(())
            }
        }
    }

    fn decide_number(&mut self, name: &str, choices: &[i128]) -> Matched<i128> {
        let number = self.decisions.one_of(choices).ok_or(Absent::DoesNotApply)?;
        self.title.push(format!("{name} = {number}"));
        Ok(number)
    }

    /// What `name` already stands for, or else what `make` gives.
    fn variable(
        &mut self,
        name: &'m str,
        make: impl FnOnce(&mut Self, String) -> Matched<Item<'m>>,
    ) -> Matched<Item<'m>> {
        if name == "_" {
            self.blanks += 1;
            return make(self, format!("_{}", self.blanks));
        }
        let item = self.evaluator.find(name).cloned().map_or_else(|| make(self, name.to_owned()), Ok)?;
        self.evaluator.bindings.push((name, item.clone()));
        Ok(item)
    }

    fn constant(&mut self, name: &'m str, layout: Layout, is_signed: bool) -> Matched<Value> {
        require(layout.fraction == 0 && layout.bits <= 64)?;
        let number = self.variable(name, |this, name| {
            // The solver is slow to divide by an unknown, and there are few of these.
            if this.rule.guard.as_ref().is_some_and(|guard| demands_power_of_two(guard, &name)) {
                return this
                    .decide_number(&name, &(0..layout.bits).map(|power| 1 << power).collect::<Vec<_>>())
                    .map(Item::int);
            }
            Ok(Item::Int(Lane::defined(this.evaluator.unknown(name, layout.lane()).resize(INT_BITS, is_signed))))
        })?;
        let value = number.clone().typed(layout)?;
        self.premise = self
            .premise
            .and(&value.lanes[0].bits.resize(INT_BITS, is_signed).with(Operation::Equal, &number.lane()?.bits));
        Ok(value)
    }

    fn immediate(&mut self, kind: &'m str, pattern: &'m Expr, key: Layout) -> Matched<Item<'m>> {
        let Form::Variable(name, _) = &pattern.form else { return Ok(self.evaluator.plain(pattern)?) };
        let (member, members) = (self.evaluator.member(kind, &name.text), self.evaluator.model.members(kind));
        member.map(Ok).unwrap_or_else(|| {
            self.variable(&name.text, |this, name| match members {
                Some(members) => {
                    let index =
                        this.decisions.one_of(&(0..members.len()).collect::<Vec<_>>()).ok_or(Absent::DoesNotApply)?;
                    this.title.push(format!("{name} = {}", members[index].text));
                    Ok(Item::Member(kind, index as i128))
                }
                None if this.decisions.lists_immediates => {
                    this.decide_number(&name, &(0..key.bits.max(key.lanes).into()).collect::<Vec<_>>()).map(Item::int)
                }
                None => {
                    Ok(Item::Int(Lane::defined(this.evaluator.unknown(name, Layout::int(10)).resize(INT_BITS, false))))
                }
            })
        })
    }

    /// Any value that matches. Only the root has no type yet.
    fn pattern(&mut self, pattern: &'m Expr, wanted: Option<Layout>, flags: &[&str]) -> Matched<Value> {
        match (&pattern.form, wanted) {
            (Form::Number(number), Some(layout)) => {
                require(layout.fraction == 0).and(Ok(Item::int(*number).typed(layout)?))
            }
            (Form::Variable(name, types), Some(layout)) => {
                self.constrain(types.first(), layout)?;
                let item = self.variable(&name.text, |this, name| {
                    let place = |lane: u32| {
                        if layout.lanes == 0 || this.decisions.is_lanewise {
                            name.clone()
                        } else {
                            format!("{name}[{lane}]")
                        }
                    };
                    let lanes = (0..layout.count()).map(|lane| this.evaluator.unknown_lane(place(lane), layout.lane()));
                    Ok(Item::Value(Value { layout, lanes: lanes.collect() }))
                })?;
                item.typed(layout).or(Err(Absent::DoesNotApply))
            }
            (Form::Bind(name, inner), _) => {
                let value = self.pattern(inner, wanted, flags)?;
                self.evaluator.bindings.push((&name.text, Item::Value(value.clone())));
                Ok(value)
            }
            (Form::Qualified(word, inner), _) => match (&inner.form, wanted) {
                (Form::Variable(name, types), Some(layout)) if word.ends_with("const") => {
                    self.constrain(types.first(), layout)?;
                    self.constant(&name.text, layout, word == "const")
                }
                _ => self.pattern(inner, wanted, &[flags, &[word.as_str()]].concat()),
            },
            (Form::Call(name, types, arguments), _) => {
                let node =
                    self.evaluator.model.find_node(&name.text).ok_or_else(|| Stop::NoMeaning(name.text.clone()))?;
                self.node(node, types, arguments, wanted, flags)
            }
            _ => Err(Absent::DoesNotApply),
        }
    }

    fn node(
        &mut self,
        node: &'m Node,
        types: &'m [TypeArgument],
        arguments: &'m [Expr],
        wanted: Option<Layout>,
        flags: &[&str],
    ) -> Matched<Value> {
        let key = match wanted {
            Some(layout) if node.results[0] == Shape::T => self.constrain(types.first(), layout).map(|()| layout)?,
            _ => self.decide_type(types.first(), |key| {
                wanted.is_none_or(|wanted| key.shaped(node.results[0]) == Some(wanted))
                    && !node.is(if key.fraction == 0 { "float" } else { "int" })
            })?,
        };
        let source = match node.has_second_type() {
            true => self.decide_type(types.get(1), |source| !node.is("lanewise") || source.lanes == key.lanes)?,
            false => key,
        };
        let (first, arguments) = arguments.split_at(usize::from(node.immediate.is_some()));
        let immediate = node.immediate.as_ref().map(|kind| self.immediate(&kind.text, &first[0], key)).transpose()?;
        let application = Application { node, types: [key, source], immediate, flags };
        require(!self.evaluator.admits(&application)?.is_false())?;
        let mut operands = Vec::new();
        for (&shape, argument) in node.operands.iter().zip(arguments) {
            let layout = match shape {
                Shape::Any => {
                    self.decide_type(None, |test| test == Layout::int(1) || Some(test) == key.shaped(Shape::Bool))?
                }
                _ => key.shaped(shape).unwrap_or(source),
            };
            operands.push(self.pattern(argument, Some(layout), &[])?);
        }
        if wanted.is_none() && self.evaluator.find("T").is_none() {
            self.evaluator.bindings.push(("T", Item::Type(key)));
        }
        Ok(self.evaluator.apply(&application, &operands)?)
    }

    /// The claim, and the right side's result if the left side left anything open.
    fn claim(mut self) -> Matched<(Claim, Option<Value>)> {
        let left = self.pattern(&self.rule.pattern, None, &[])?;
        if self.rule.kind == RuleKind::Promote {
            let key = self.evaluator.find_type("T").filter(|key| key.fraction == 0).ok_or(Absent::DoesNotApply)?;
            let is_register = |bits: u32| bits.is_multiple_of(64) || bits >= 8 && bits.is_power_of_two();
            let is_near = |bits: u32| bits <= 64 || bits < key.bits + 64;
            let wide = self.decide_type(None, |wide| {
                wide == Layout { bits: wide.bits, ..key }
                    && wide.bits > key.bits
                    && is_register(wide.bits)
                    && is_near(wide.bits)
            })?;
            self.evaluator.bindings.push(("W", Item::Type(wide)));
        }
        let evaluator = &mut self.evaluator;
        let is_open = (evaluator.choices > 0, evaluator.witness = None).0;
        let mut premise = self.premise.and(&std::mem::replace(&mut evaluator.malformed, Term::truth(false)).inverted());
        let is_defined = std::mem::replace(&mut evaluator.undefined, Term::truth(false)).inverted();
        if let Some(guard) = &self.rule.guard {
            let holds = evaluator.plain(guard)?.test()?.bits;
            premise = premise.and(&holds.or(&evaluator.malformed)).and(&evaluator.promised);
        }
        require(!premise.is_false())?;
        let mut claim = Claim {
            title: self.title.join(", "),
            premise,
            failures: vec![Term::truth(true)],
            flaw: None,
            widest: self.widest,
        };
        let right = evaluator.steps(&self.rule.steps, Hint { layout: Some(left.layout), owner: None });
        let right = match right.and_then(|item| item.typed(left.layout)) {
            Err(Stop::Invalid(flaw)) => return Ok((Claim { flaw: Some(flaw), ..claim }, None)),
            other => other?,
        };
        let failure = |(left, right): (&Lane, &Lane)| {
            let differs = right.poison.or(&left.bits.with(Operation::Equal, &right.bits).inverted());
            evaluator.malformed.or(&is_defined.and(&evaluator.undefined.or(&left.poison.inverted().and(&differs))))
        };
        claim.failures = left
            .lanes
            .iter()
            .zip(&right.lanes)
            .map(failure)
            .take(if self.decisions.is_lanewise { 1 } else { usize::MAX })
            .collect();
        Ok((claim, is_open.then_some(right)))
    }
}

pub fn claim(model: &Model, rule: &Rule, decisions: &mut Decisions, inputs: Inputs) -> Matched<Claim> {
    let mut attempt = |witness: Option<Value>| {
        decisions.next = 0;
        let mut evaluator = Evaluator::new(model, inputs);
        evaluator.witness = witness;
        let (premise, title) = (Term::truth(true), Vec::new());
        Matcher { evaluator, decisions, rule, premise, title, has_unusual_width: false, widest: 0, blanks: 0 }.claim()
    };
    match attempt(None)? {
        (claim, None) => Ok(claim),
        (_, witness) => attempt(witness).map(|(claim, _)| claim),
    }
}
