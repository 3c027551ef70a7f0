//! What nodes and helpers compute, from their `means` items.
//!
//! A value is a list of lanes, each with its bits and whether it is poison. Both are terms: constants
//! for an interpreter, and formulas for a proof.

pub(crate) mod evaluate;
pub(crate) mod float;
mod primitive;
pub(crate) mod term;

use std::fmt;

use num_bigint::BigUint;

use crate::Description;
use crate::model::node::Shape;
use crate::model::types::Type;
use crate::source::Error;
use evaluate::{Application, Evaluator, Inputs, Item};
use term::{Operation, Term};

/// A type of any width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Zero for a scalar.
    pub lanes: u32,
    /// Of one lane.
    pub bits: u32,
    /// The bits below a float's exponent; zero for an integer.
    pub fraction: u32,
}

impl Layout {
    pub const fn int(bits: u32) -> Self {
        Self { lanes: 0, bits, fraction: 0 }
    }

    /// An IEEE float, or the x87's.
    pub const fn float(bits: u32) -> Self {
        let fraction = match bits {
            16 => 10,
            32 => 23,
            64 => 52,
            80 => 64,
            _ => 112,
        };
        Self { lanes: 0, bits, fraction }
    }

    pub fn lane(self) -> Self {
        Self { lanes: 0, ..self }
    }

    pub fn count(self) -> u32 {
        self.lanes.max(1)
    }

    pub(crate) fn of(ty: Type) -> Self {
        Self { lanes: ty.lanes, ..if ty.float { Self::float(ty.bits) } else { Self::int(ty.bits) } }
    }

    /// The type that `shape` stands for when this is the node's `T`.
    pub(crate) fn shaped(self, shape: Shape) -> Option<Self> {
        match shape {
            Shape::T => Some(self),
            Shape::Lane => Some(self.lane()),
            Shape::Bool => Some(Self { lanes: self.lanes, ..Self::int(1) }),
            Shape::Bits => Some(Self { fraction: 0, ..self }),
            Shape::Pointer => Some(Self::int(64)),
            Shape::U | Shape::Chain | Shape::Any => None,
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lanes > 0 {
            write!(formatter, "v{}", self.lanes)?;
        }
        write!(
            formatter,
            "{}{}",
            match self.fraction {
                0 => "i",
                7 => "bf",
                _ => "f",
            },
            self.bits
        )
    }
}

#[derive(Clone, Debug)]
pub struct Lane {
    pub(crate) bits: Term,
    pub(crate) poison: Term,
}

impl Lane {
    pub fn new(width: u32, bits: BigUint, is_poison: bool) -> Self {
        Self { bits: Term::constant(width, bits), poison: Term::truth(is_poison) }
    }

    pub(crate) fn defined(bits: Term) -> Self {
        Self { bits, poison: Term::truth(false) }
    }

    /// Of poison, the bits that a machine might have there.
    pub fn bits(&self) -> BigUint {
        self.bits.bits().cloned().unwrap_or_default()
    }

    pub fn is_poison(&self) -> bool {
        self.poison.is_true()
    }
}

#[derive(Clone, Debug)]
pub struct Value {
    pub layout: Layout,
    pub lanes: Vec<Lane>,
}

impl Value {
    /// The same bits as another type. A lane is poison if any of its bits comes from one that is.
    pub fn reinterpret(&self, layout: Layout) -> Value {
        let (from, to) = (self.layout.bits, layout.bits);
        let lane = |index: u32| {
            let start = index * to;
            (start / from..(start + to).div_ceil(from)).fold(Lane::defined(Term::number(to, 0)), |all, source| {
                let (piece, place) = (&self.lanes[source as usize], source * from);
                let lowered =
                    piece.bits.with_number(Operation::Lshr, start.saturating_sub(place).into()).resize(to, false);
                let placed = lowered.with_number(Operation::Shl, place.saturating_sub(start).into());
                Lane { bits: all.bits.or(&placed), poison: all.poison.or(&piece.poison) }
            })
        };
        Value { layout, lanes: if from == to { self.lanes.clone() } else { (0..layout.count()).map(lane).collect() } }
    }
}

/// A node to evaluate.
pub struct Node<'a> {
    pub name: &'a str,
    /// Its `T` and `U`.
    pub types: [Layout; 2],
    pub immediate: u32,
    /// Those of `exact` and `disjoint` that it has.
    pub flags: &'a [&'a str],
    pub operands: &'a [Value],
}

/// An argument or the result of a `pure` helper. A truth and a member of an enum are numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    Number(i128),
    Type(Layout),
}

impl Description {
    /// The node's value, or nothing if its behaviour is undefined. `seed` settles what the meaning leaves open.
    pub fn evaluate(&self, node: &Node<'_>, seed: u64) -> Result<Option<Value>, Error> {
        let mut evaluator = Evaluator::new(&self.model, Inputs::Sampled(seed));
        let declared =
            self.model.find_node(node.name).ok_or_else(|| Error::new(format!("unknown node `{}`", node.name)))?;
        let immediate = declared.immediate.as_ref().map(|kind| Item::of_kind(&kind.text, node.immediate.into()));
        let application = Application { node: declared, types: node.types, immediate, flags: node.flags };
        let value = evaluator.apply(&application, node.operands).map_err(|stop| Error::new(stop.to_string()))?;
        if !evaluator.malformed.is_false() {
            return Err(Error::new(format!("`{}` does not take these types or this immediate", node.name)));
        }
        Ok(evaluator.undefined.is_false().then_some(value))
    }

    /// What a `pure` helper is declared to give.
    pub fn evaluate_helper(&self, name: &str, arguments: &[Constant]) -> Option<Constant> {
        let kinds = &self.model.helpers.get(name)?.signature.parameters;
        let items = kinds.iter().zip(arguments).map(|(kind, argument)| match *argument {
            Constant::Number(number) => Item::of_kind(&kind.text, number),
            Constant::Type(layout) => Item::Type(layout),
        });
        match Evaluator::new(&self.model, Inputs::Sampled(0)).call(name, items.collect()).ok()? {
            Item::Type(layout) => Some(Constant::Type(layout)),
            other => other.number().ok().map(Constant::Number),
        }
    }
}
