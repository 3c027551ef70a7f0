//! Kinds of DAG node and their type signatures.
//!
//! A signature speaks of two types. `T` keys the legality table; `U` is a conversion's source or, on
//! a node marked `narrow_memory`, the type in memory.

use super::Model;
use super::properties::Properties;
use super::types::Type;
use crate::source::Checked;
use crate::syntax::ast::{Name, Property, Signature};

/// Properties that become flags of the opcode in Rust.
pub const FLAGS: [&str; 11] = [
    "commutative",
    "int",
    "float",
    "leaf",
    "lanewise",
    "structural",
    "effect",
    "terminator",
    "reads",
    "narrow_memory",
    "masked",
];

/// The type of an operand or a result, in terms of `T` and `U`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    T,
    U,
    /// One lane of `T`.
    Lane,
    /// `i1`, in as many lanes as `T` has.
    Bool,
    /// Integers as wide as `T`'s lanes.
    Bits,
    Pointer,
    Chain,
    Any,
}

pub struct Node {
    pub name: Name,
    /// The kind of the immediate, if the node has one that rules may see.
    pub immediate: Option<Name>,
    pub operands: Vec<Shape>,
    pub variadic: bool,
    pub results: Vec<Shape>,
    pub flags: Vec<&'static str>,
}

fn shape(name: &Name) -> Checked<Shape> {
    Ok(match name.text.as_str() {
        "T" => Shape::T,
        "U" => Shape::U,
        "lane" => Shape::Lane,
        "bool" => Shape::Bool,
        "bits" => Shape::Bits,
        "ptr" => Shape::Pointer,
        "chain" => Shape::Chain,
        "any" => Shape::Any,
        _ => return Err(name.unknown("operand shape")),
    })
}

impl Node {
    pub(super) fn resolve(model: &Model, signature: Signature, properties: &[Property]) -> Checked<Node> {
        let Signature { name, mut parameters, results } = signature;
        let properties = Properties::new(properties, name.span, &FLAGS)?;
        let variadic = parameters.pop_if(|last| last.text == "...").is_some();
        let has_immediate =
            parameters.first().is_some_and(|first| first.text == "int" || model.members(&first.text).is_some());
        if !(1..=2).contains(&results.len()) {
            return name.span.fail("a node has one or two results");
        }
        Ok(Node {
            immediate: has_immediate.then(|| parameters.remove(0)),
            operands: parameters.iter().map(shape).collect::<Checked<_>>()?,
            results: results.iter().map(shape).collect::<Checked<_>>()?,
            flags: FLAGS.into_iter().filter(|flag| properties.has(flag)).collect(),
            name,
            variadic,
        })
    }

    pub fn is(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    pub fn position(&self, shape: Shape) -> Option<usize> {
        self.operands.iter().position(|operand| *operand == shape)
    }

    pub fn has_second_type(&self) -> bool {
        self.is("narrow_memory") || self.position(Shape::U).is_some()
    }

    /// The operands that rules spell out, with their positions: all but the chain.
    pub fn visible_operands(&self) -> Vec<(usize, Shape)> {
        self.operands.iter().copied().enumerate().filter(|(_, shape)| *shape != Shape::Chain).collect()
    }

    /// Refuses a `T` outside the node's domain.
    pub fn check_domain(&self, ty: Type, place: &Name) -> Checked<()> {
        if self.is(if ty.float { "int" } else { "float" }) {
            return place.span.fail(format!("`{}` does not work on {ty}", self.name.text));
        }
        Ok(())
    }

    pub fn rust(&self) -> String {
        format!("Opcode::{}", self.name.camel_case())
    }
}
