//! Evaluates the expressions of meanings and of rules.
//!
//! A rule's `int` is a signed value of 128 bits that takes on the type of whatever it meets.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use num_bigint::BigUint;

use super::term::{Operation, Term, as_signed, ones};
use super::{Lane, Layout, Value};
use crate::model::Model;
use crate::model::node::{Node, Shape};
use crate::model::types::Type;
use crate::syntax::ast::{Expr, Form, Meaning, Step, TypeArgument};

pub const INT_BITS: u32 = 128;
const MAX_CALL_DEPTH: u32 = 32;

/// Why an evaluation gave nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    NoMeaning(String),
    /// A type or a lane depends on an unknown.
    NeedsConstant,
    Invalid(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::NoMeaning(name) => write!(formatter, "`{name}` has no meaning"),
            Stop::NeedsConstant => formatter.write_str("a type or a lane depends on a value"),
            Stop::Invalid(message) => formatter.write_str(message),
        }
    }
}

pub type Evaluated<T> = Result<T, Stop>;

pub fn invalid<T>(message: impl Into<String>) -> Evaluated<T> {
    Err(Stop::Invalid(message.into()))
}

#[derive(Clone, Debug)]
pub enum Item<'m> {
    Int(Lane),
    Value(Value),
    Type(Layout),
    /// The name of an enum, and the number of a member.
    Member(&'m str, i128),
}

impl<'m> Item<'m> {
    pub fn int(number: i128) -> Self {
        Item::Int(Lane::defined(Term::number(INT_BITS, number)))
    }

    pub fn of_kind(kind: &'m str, number: i128) -> Self {
        if kind == "int" { Self::int(number) } else { Item::Member(kind, number) }
    }

    pub fn scalar(layout: Layout, lane: Lane) -> Self {
        Item::Value(Value { layout, lanes: vec![lane] })
    }

    pub fn truth(holds: Term) -> Self {
        Self::scalar(Layout::int(1), Lane::defined(holds))
    }

    pub fn lane(&self) -> Evaluated<Lane> {
        match self {
            Item::Int(lane) => Ok(lane.clone()),
            Item::Value(value) if value.lanes.len() == 1 => Ok(value.lanes[0].clone()),
            Item::Member(_, number) => Ok(Lane::defined(Term::number(INT_BITS, *number))),
            _ => invalid("expected a scalar"),
        }
    }

    pub fn test(&self) -> Evaluated<Lane> {
        self.lane().and_then(|lane| if lane.bits.width == 1 { Ok(lane) } else { invalid("expected a truth") })
    }

    pub fn number(&self) -> Evaluated<i128> {
        let bits = self.lane()?.bits.resize(INT_BITS, false);
        i128::try_from(as_signed(bits.bits().ok_or(Stop::NeedsConstant)?, INT_BITS)).or(Err(Stop::NeedsConstant))
    }

    pub fn layout(&self) -> Evaluated<Layout> {
        match self {
            Item::Type(layout) | Item::Value(Value { layout, .. }) => Ok(*layout),
            _ => invalid("the type of a number is not known"),
        }
    }

    /// As a value of that type.
    pub fn typed(self, layout: Layout) -> Evaluated<Value> {
        match self {
            Item::Int(Lane { bits, poison }) => Ok(Value {
                layout,
                lanes: vec![Lane { bits: bits.resize(layout.bits, true), poison }; layout.count() as usize],
            }),
            Item::Value(value) if value.layout == layout => Ok(value),
            other => invalid(format!("expected {layout}, found {}", other.layout()?)),
        }
    }
}

/// Where unknowns come from.
#[derive(Clone, Copy)]
pub enum Inputs {
    Symbolic,
    /// Each is a constant, often an extreme one, that depends on its name and this seed.
    Sampled(u64),
}

/// What is wanted of an expression, for a number or a name that does not say.
#[derive(Clone, Copy, Default)]
pub struct Hint<'m> {
    pub layout: Option<Layout>,
    pub owner: Option<&'m str>,
}

pub struct Application<'m, 'a> {
    pub node: &'m Node,
    pub types: [Layout; 2],
    pub immediate: Option<Item<'m>>,
    pub flags: &'a [&'a str],
}

pub type Bindings<'m> = Vec<(&'m str, Item<'m>)>;

pub struct Evaluator<'m> {
    pub model: &'m Model,
    inputs: Inputs,
    pub bindings: Bindings<'m>,
    /// The result type of the node whose meaning is being evaluated.
    pub(super) result: Layout,
    pub(super) flags: Vec<String>,
    depth: u32,
    /// When the expression at hand is reached.
    pub(super) path: Term,
    /// When there has been undefined behaviour; when a node has had types or an immediate that it does
    /// not take, or a rule's arithmetic has overflowed; and what analyses have promised.
    pub undefined: Term,
    pub malformed: Term,
    pub promised: Term,
    /// How many open choices there have been, and what to take for them instead of unknowns.
    pub choices: usize,
    pub witness: Option<Value>,
    pub(super) current_lane: usize,
}

fn sample(seed: u64, name: &str, layout: Layout) -> BigUint {
    let random = |salt: u32| {
        let mut hasher = DefaultHasher::new();
        (seed, name, salt).hash(&mut hasher);
        hasher.finish()
    };
    let edge = |width: u32, salt: u32| {
        let noise = (0..width.div_ceil(64))
            .fold(BigUint::ZERO, |all, piece| all << 64 | BigUint::from(random(salt + 2 + piece)));
        let (place, all) = ((random(salt) % u64::from(width)) as u32, ones(width));
        &all & match random(salt + 1) % 12 {
            0 => BigUint::from(place % 12),
            1 => &all ^ BigUint::from(place % 4),
            2 => ones(place) + 1u8,
            3 => ones(place),
            4 => ones(place) + 2u8,
            5 => ones(width - 1) + place % 3,
            6 => &all << place,
            7 | 8 => (noise & &all) >> place,
            9 => noise << place,
            _ => noise,
        }
    };
    if layout.fraction == 0 {
        return edge(layout.bits, 0);
    }
    let exponent_bits = layout.bits - 1 - layout.fraction;
    let near_one =
        (ones(exponent_bits - 1) + random(100) % [4, 70, 140][random(101) as usize % 3]) & ones(exponent_bits);
    let exponent = if random(102) % 3 == 0 { edge(exponent_bits, 200) } else { near_one };
    let mut bits =
        (BigUint::from(random(103) % 2) << exponent_bits | &exponent) << layout.fraction | edge(layout.fraction, 300);
    if layout.bits == 80 {
        bits.set_bit(63, exponent.bits() > 0);
    }
    bits
}

impl<'m> Evaluator<'m> {
    pub fn new(model: &'m Model, inputs: Inputs) -> Self {
        let (yes, no) = (Term::truth(true), Term::truth(false));
        Self {
            model,
            inputs,
            bindings: Vec::new(),
            result: Layout::int(1),
            flags: Vec::new(),
            depth: 0,
            path: yes.clone(),
            undefined: no.clone(),
            malformed: no,
            promised: yes,
            choices: 0,
            witness: None,
            current_lane: 0,
        }
    }

    pub fn unknown(&self, name: String, layout: Layout) -> Term {
        match self.inputs {
            Inputs::Symbolic => Term::variable(layout.bits, name),
            Inputs::Sampled(seed) => Term::constant(layout.bits, sample(seed, &name, layout)),
        }
    }

    /// Any lane that may be poison.
    pub fn unknown_lane(&self, name: String, layout: Layout) -> Lane {
        let poison = match self.inputs {
            Inputs::Symbolic => Term::variable(1, format!("{name} is poison")),
            Inputs::Sampled(_) => Term::truth(false),
        };
        Lane { bits: self.unknown(name, layout), poison }
    }

    /// Bits that a meaning leaves open.
    pub(super) fn choice(&mut self, width: u32) -> Term {
        self.choices += 1;
        match &self.witness {
            Some(value) => value.lanes[self.current_lane % value.lanes.len()].bits.resize(width, false),
            None => self.unknown(format!("choice {}", self.choices), Layout::int(width)),
        }
    }

    pub fn find(&self, name: &str) -> Option<&Item<'m>> {
        self.bindings.iter().rev().find(|binding| binding.0 == name).map(|binding| &binding.1)
    }

    pub fn find_type(&self, name: &str) -> Option<Layout> {
        self.find(name).and_then(|item| item.layout().ok()).or(Type::parse(name).map(Layout::of))
    }

    pub fn member(&self, owner: &'m str, name: &str) -> Option<Item<'m>> {
        Some(Item::Member(owner, self.model.members(owner)?.iter().position(|member| member.text == name)? as i128))
    }

    pub fn steps(&mut self, steps: &'m [Step], hint: Hint<'m>) -> Evaluated<Item<'m>> {
        let mut last = Item::int(0);
        for (index, step) in steps.iter().enumerate() {
            last = self.expression(&step.value, if index + 1 == steps.len() { hint } else { Hint::default() })?;
            self.bindings.extend(step.name.as_ref().map(|name| (name.text.as_str(), last.clone())));
        }
        Ok(last)
    }

    pub fn plain(&mut self, expr: &'m Expr) -> Evaluated<Item<'m>> {
        self.expression(expr, Hint::default())
    }

    pub(super) fn expression(&mut self, expr: &'m Expr, hint: Hint<'m>) -> Evaluated<Item<'m>> {
        match &expr.form {
            Form::Number(number) => Ok(Item::int(*number)),
            Form::Variable(name, _) => {
                let found = self.find(&name.text).cloned().or_else(|| self.member(hint.owner?, &name.text));
                found
                    .or_else(|| self.find_type(&name.text).map(Item::Type))
                    .ok_or_else(|| Stop::Invalid(format!("unknown variable `{}`", name.text)))
            }
            Form::Unary(operator, inner) => match (operator.as_str(), self.plain(inner)?) {
                ("-", item) => self.operate("-", Item::int(0), item),
                (_, item) => self.operate("^", item, Item::int(-1)),
            },
            Form::Binary(operator, left, right) => self.binary(operator, left, right),
            Form::Call(name, types, arguments) => {
                match (self.model.find_node(&name.text), self.model.helpers.get(&name.text)) {
                    (Some(node), _) => self.build(node, types, arguments, hint.layout).map(Item::Value),
                    (None, None) if !self.model.meanings.contains_key(&name.text) => {
                        self.primitive(&name.text, types, arguments, hint)
                    }
                    (None, helper) => {
                        let kind = |index: usize| Some(helper?.signature.parameters.get(index)?.text.as_str());
                        let each = arguments
                            .iter()
                            .enumerate()
                            .map(|(index, each)| self.expression(each, Hint { owner: kind(index), layout: None }));
                        let items = each.collect::<Evaluated<_>>()?;
                        self.call(&name.text, items)
                    }
                }
            }
            _ => invalid("this belongs in a pattern"),
        }
    }

    /// Runs `work` as if only where `test` holds.
    pub(super) fn under<T>(&mut self, test: &Term, work: impl FnOnce(&mut Self) -> T) -> T {
        let inner = self.path.and(test);
        let outer = std::mem::replace(&mut self.path, inner);
        (work(self), self.path = outer).0
    }

    fn binary(&mut self, operator: &str, left: &'m Expr, right: &'m Expr) -> Evaluated<Item<'m>> {
        let left = self.plain(left)?;
        if let "&&" | "||" = operator {
            let test = left.test()?;
            let goes_on = if operator == "&&" { test.bits.clone() } else { test.bits.inverted() };
            if goes_on.is_false() {
                return Ok(left);
            }
            let right = self.under(&goes_on, |this| this.plain(right))?;
            return self.operate(&operator[1..], left, right);
        }
        let owner = if let Item::Member(owner, _) = left { Some(owner) } else { None };
        let right = self.expression(right, Hint { owner, layout: None })?;
        self.operate(operator, left, right)
    }

    /// The lanes of two scalars at one width, and their type unless both are numbers.
    pub(super) fn unify(left: Item<'m>, right: Item<'m>) -> Evaluated<(Lane, Lane, Option<Layout>)> {
        let layout = left.layout().or(right.layout()).ok();
        let fit = |item: Item<'m>| match (item.lane()?, layout) {
            (lane, Some(layout)) if lane.bits.width != layout.bits => Ok(item.typed(layout)?.lanes.remove(0)),
            (lane, _) => Ok(lane),
        };
        Ok((fit(left)?, fit(right)?, layout))
    }

    /// Numbers are signed, and values are not.
    pub(super) fn operate(&mut self, operator: &str, left: Item<'m>, right: Item<'m>) -> Evaluated<Item<'m>> {
        let (left, right, layout) = Self::unify(left, right)?;
        let (a, b, poison) = (&left.bits, &right.bits, left.poison.or(&right.poison));
        let (less, down) =
            if layout.is_some() { (Operation::Ult, Operation::Lshr) } else { (Operation::Slt, Operation::Ashr) };
        let overflows = match operator {
            "<<" | ">>" if layout.is_none() => b.with_number(Operation::Ult, INT_BITS.into()).inverted(),
            "/" if layout.is_none() => a.or(b).with_number(Operation::Slt, 0).or(&b.with_number(Operation::Equal, 0)),
            _ => Term::truth(false),
        };
        self.malformed = self.malformed.or(&self.path.and(&overflows));
        let bits = match operator {
            "+" => a.with(Operation::Add, b),
            "-" => a.with(Operation::Sub, b),
            "*" => a.with(Operation::Mul, b),
            "/" => a.with(Operation::Udiv, b),
            "&" => a.and(b),
            "|" => a.or(b),
            "^" => a.with(Operation::Xor, b),
            "<<" => a.with(Operation::Shl, b),
            ">>" => a.with(down, b),
            "shift_signed" => a.with(Operation::Ashr, b),
            _ => {
                let bits = match operator {
                    "==" => a.with(Operation::Equal, b),
                    "!=" => a.with(Operation::Equal, b).inverted(),
                    "<" => a.with(less, b),
                    ">" => b.with(less, a),
                    "<=" => b.with(less, a).inverted(),
                    ">=" => a.with(less, b).inverted(),
                    _ => a.with(Operation::Slt, b),
                };
                return Ok(Item::scalar(Layout::int(1), Lane { bits, poison }));
            }
        };
        Ok(layout.map_or(Item::Int(Lane { bits: bits.clone(), poison: poison.clone() }), |layout| {
            Item::scalar(layout, Lane { bits, poison })
        }))
    }

    fn meaning(&self, name: &str) -> Evaluated<&'m Meaning> {
        self.model.meanings.get(name).ok_or_else(|| Stop::NoMeaning(name.to_owned()))
    }

    /// Runs `work` where only `bindings` are seen.
    fn inside<T>(&mut self, bindings: Bindings<'m>, work: impl FnOnce(&mut Self) -> Evaluated<T>) -> Evaluated<T> {
        if self.depth > MAX_CALL_DEPTH {
            return invalid("a meaning rests on itself");
        }
        let outer = std::mem::replace(&mut self.bindings, bindings);
        self.depth += 1;
        let result = work(self);
        (self.bindings, self.depth) = (outer, self.depth - 1);
        result
    }

    /// A helper, or a function that only meanings use.
    pub fn call(&mut self, name: &str, arguments: Vec<Item<'m>>) -> Evaluated<Item<'m>> {
        let meaning = self.meaning(name)?;
        let owner = self
            .model
            .helpers
            .get(name)
            .and_then(|helper| helper.signature.results.first())
            .map(|kind| kind.text.as_str());
        let bindings = meaning.parameters.iter().map(|name| name.text.as_str()).zip(arguments).collect();
        self.inside(bindings, |this| this.steps(&meaning.steps, Hint { owner, layout: None }))
    }

    /// A node's `T` is the written one, else that of its first operand that has a type, else the wanted one.
    fn build(
        &mut self,
        node: &'m Node,
        types: &[TypeArgument],
        arguments: &'m [Expr],
        wanted: Option<Layout>,
    ) -> Evaluated<Value> {
        let Some((first, arguments)) = arguments.split_at_checked(usize::from(node.immediate.is_some())) else {
            return invalid(format!("`{}` lacks its immediate", node.name.text));
        };
        let kind = node.immediate.as_ref().map(|kind| Hint { owner: Some(&kind.text), layout: None });
        let immediate = kind.map(|hint| self.expression(&first[0], hint)).transpose()?;
        let (mut key, wanted) = (
            types.first().and_then(|written| self.find_type(&written.name.text)),
            wanted.filter(|_| node.results[0] == Shape::T),
        );
        let mut items = Vec::new();
        for (&shape, argument) in node.operands.iter().zip(arguments) {
            let item = self
                .expression(argument, Hint { layout: key.or(wanted).and_then(|key| key.shaped(shape)), owner: None })?;
            key = key.or(item.layout().ok().filter(|_| shape == Shape::T));
            items.push((shape, item));
        }
        let key =
            key.or(wanted).ok_or_else(|| Stop::Invalid(format!("the type of `{}` is not known", node.name.text)))?;
        let source = items.iter().find(|(shape, _)| *shape == Shape::U).map_or(Ok(key), |(_, item)| item.layout())?;
        let operands = items.into_iter().map(|(shape, item)| {
            let layout = if shape == Shape::Any { item.layout()? } else { key.shaped(shape).unwrap_or(source) };
            item.typed(layout)
        });
        let operands: Vec<Value> = operands.collect::<Evaluated<_>>()?;
        self.apply(&Application { node, types: [key, source], immediate, flags: &[] }, &operands)
    }

    /// The names that a node's meaning sees, but for its operands.
    fn context(application: &Application<'m, '_>, meaning: &'m Meaning, [key, source]: [Layout; 2]) -> Bindings<'m> {
        let immediate = meaning.parameters.first().map(|name| name.text.as_str()).zip(application.immediate.clone());
        [("T", Item::Type(key)), ("U", Item::Type(source))].into_iter().chain(immediate).collect()
    }

    /// When the node takes these types and this immediate.
    pub fn admits(&mut self, application: &Application<'m, '_>) -> Evaluated<Term> {
        let (node, [key, source]) = (application.node, application.types);
        let meaning = self.meaning(&node.name.text)?;
        let needs_vector = node.operands.iter().chain(&node.results).any(|&shape| shape == Shape::Lane);
        if node.is(if key.fraction == 0 { "float" } else { "int" })
            || node.is("lanewise") && key.lanes != source.lanes
            || needs_vector && key.lanes == 0
        {
            return Ok(Term::truth(false));
        }
        let Some(guard) = &meaning.guard else { return Ok(Term::truth(true)) };
        Ok(self.inside(Self::context(application, meaning, application.types), |this| this.plain(guard))?.test()?.bits)
    }

    pub fn apply(&mut self, application: &Application<'m, '_>, operands: &[Value]) -> Evaluated<Value> {
        let (node, meaning, admitted) =
            (application.node, self.meaning(&application.node.name.text)?, self.admits(application)?);
        let [key, source] = application.types;
        let Some(layout) = key.shaped(node.results[0]).filter(|_| !admitted.is_false()) else {
            return invalid(format!("`{}` does not work on {key} from {source}", node.name.text));
        };
        self.malformed = self.malformed.or(&self.path.and(&admitted.inverted()));
        let flags = application.flags.iter().map(|&flag| flag.to_owned()).collect();
        let outer = (self.result, std::mem::replace(&mut self.flags, flags), self.current_lane);
        let names =
            || meaning.parameters.iter().skip(usize::from(node.immediate.is_some())).map(|name| name.text.as_str());
        let mut run = |types: [Layout; 2], result: Layout, lane: usize, operands: Vec<Item<'m>>| {
            let mut bindings = Self::context(application, meaning, types);
            bindings.extend(names().zip(operands));
            (self.result, self.current_lane) = (result, lane);
            match self
                .inside(bindings, |this| this.steps(&meaning.steps, Hint { layout: Some(result), owner: None }))?
            {
                // A float is worked on as its bits.
                Item::Value(value) if (value.layout.lanes, value.layout.bits) == (result.lanes, result.bits) => {
                    Ok(value.lanes)
                }
                other => other.typed(result).map(|value| value.lanes),
            }
        };
        let lanes = if node.is("lanewise") && layout.lanes > 0 {
            let each = (0..layout.lanes as usize).map(|lane| {
                let scalars = operands
                    .iter()
                    .map(|value| Item::scalar(value.layout.lane(), value.lanes[lane % value.lanes.len()].clone()));
                run([key.lane(), source.lane()], layout.lane(), lane, scalars.collect())
            });
            each.collect::<Evaluated<Vec<_>>>()?.concat()
        } else {
            run(application.types, layout, outer.2, operands.iter().cloned().map(Item::Value).collect())?
        };
        (self.result, self.flags, self.current_lane) = outer;
        Ok(Value { layout, lanes })
    }
}
