//! The state of compiling one rule or encoding: its variables, its tests and its statements.
//!
//! A rule becomes `'rule: { tests; body; return Some(result) }`. Tests leave by `break 'rule` and
//! change nothing; the body cannot fail.

use std::collections::HashMap;

use crate::model::Model;
use crate::model::machine::FeatureSet;
use crate::model::node::Shape;
use crate::model::types::Type;
use crate::source::{Checked, Span};
use crate::syntax::ast::Name;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Nodes to nodes; `checked` if the new nodes must be ones that the phase may make.
    Rewrite {
        checked: bool,
    },
    Select,
    Encode,
}

/// A value type, as far as it is known when the rule is compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    Known(Type),
    /// A Rust variable. Two different ones may hold different types.
    Variable(String),
    /// A Rust expression, about which nothing is claimed.
    Computed(String),
}

impl Ty {
    pub fn rust(&self) -> String {
        match self {
            Ty::Known(ty) => ty.rust(),
            Ty::Variable(code) | Ty::Computed(code) => code.clone(),
        }
    }

    /// The type that `shape` stands for when `self` is the node's `T`.
    pub fn shaped(&self, shape: Shape) -> Option<Ty> {
        Some(match (shape, self) {
            (Shape::T, _) => self.clone(),
            (Shape::Pointer, _) => Ty::Known(Type::POINTER),
            (Shape::Lane, Ty::Known(ty)) => Ty::Known(ty.lane()),
            (Shape::Bool, Ty::Known(ty)) => Ty::Known(Type { lanes: ty.lanes, ..Type::BOOL }),
            (Shape::Bits, Ty::Known(ty)) => Ty::Known(Type { float: false, ..*ty }),
            (Shape::Lane, _) => Ty::Computed(format!("{}.lane()", self.rust())),
            (Shape::Bool, _) => Ty::Computed(format!("{}.as_bool()", self.rust())),
            (Shape::Bits, _) => Ty::Computed(format!("{}.as_int()", self.rust())),
            (Shape::U | Shape::Chain | Shape::Any, _) => return None,
        })
    }

    pub fn require(&self, wanted: &Ty, place: Span) -> Checked<()> {
        match (self, wanted) {
            (Ty::Known(found), Ty::Known(wanted)) if found != wanted => {
                place.fail(format!("expected {wanted}, found {found}"))
            }
            (Ty::Variable(found), Ty::Variable(wanted)) if found != wanted => {
                place.fail("this value need not have the type that is wanted here")
            }
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Bool,
    Type(Ty),
    Enum(String),
    /// A DAG value. `sole` is Rust for whether this rule is the only one that looks at it.
    Value {
        ty: Ty,
        sole: String,
    },
    Register(Type),
    Address,
    Label,
    Unit,
}

impl Kind {
    pub fn value(ty: Ty) -> Kind {
        Kind::Value { ty, sole: "false".to_owned() }
    }

    pub fn name(&self) -> &str {
        match self {
            Kind::Int => "int",
            Kind::Bool => "bool",
            Kind::Type(_) => "type",
            Kind::Enum(name) => name,
            Kind::Value { .. } => "value",
            Kind::Register(_) => "register",
            Kind::Address => "address",
            Kind::Label => "label",
            Kind::Unit => "nothing",
        }
    }
}

/// A Rust expression and what it yields.
#[derive(Clone, Debug)]
pub struct Term {
    pub code: String,
    pub kind: Kind,
}

pub struct Scope<'a> {
    pub model: &'a Model,
    pub stage: Stage,
    pub variables: HashMap<String, Term>,
    pub types: HashMap<String, Ty>,
    pub tests: String,
    /// Those that the tests demand of the root's own operands.
    pub operand_opcodes: Vec<String>,
    pub body: String,
    /// What the instructions in the body require.
    pub features: FeatureSet,
    /// Whether a test other than the pattern's shape can reject the rule.
    pub guarded: bool,
    temporaries: usize,
}

impl<'a> Scope<'a> {
    pub fn new(model: &'a Model, stage: Stage) -> Self {
        Self {
            model,
            stage,
            variables: HashMap::new(),
            operand_opcodes: Vec::new(),
            types: HashMap::new(),
            tests: String::new(),
            body: String::new(),
            features: 0,
            guarded: false,
            temporaries: 0,
        }
    }

    pub fn fresh(&mut self) -> String {
        self.temporaries += 1;
        format!("v{}", self.temporaries)
    }

    pub fn test(&mut self, condition: &str) {
        self.tests += &format!("if !({condition}) {{ break 'rule; }}\n");
    }

    /// Names `code` among the tests.
    pub fn inspect(&mut self, code: &str) -> String {
        let name = self.fresh();
        self.tests += &format!("let {name} = {code};\n");
        name
    }

    /// Runs `code` in the body, and names its result.
    pub fn perform(&mut self, code: &str) -> String {
        let name = self.fresh();
        self.body += &format!("let {name} = {code};\n");
        name
    }

    pub fn bind(&mut self, name: &Name, term: Term) -> Checked<()> {
        match self.variables.insert(name.text.clone(), term) {
            Some(_) => name.span.fail(format!("`{}` is bound twice", name.text)),
            None => Ok(()),
        }
    }

    pub fn find_type(&self, name: &str) -> Option<Ty> {
        match self.variables.get(name) {
            Some(Term { kind: Kind::Type(ty), .. }) => Some(ty.clone()),
            _ => self.types.get(name).cloned().or(Type::parse(name).map(Ty::Known)),
        }
    }

    pub fn type_named(&self, name: &Name) -> Checked<Ty> {
        self.find_type(&name.text).ok_or_else(|| name.unknown("type"))
    }

    /// `name` as a member of the enum `owner`.
    pub fn member(&self, owner: &str, name: &Name) -> Option<Term> {
        self.model.members(owner)?.iter().find(|member| member.text == name.text)?;
        Some(Term { code: format!("{owner}::{}", name.camel_case()), kind: Kind::Enum(owner.to_owned()) })
    }
}

pub fn check_arity(name: &Name, wanted: usize, found: usize) -> Checked<()> {
    if wanted == found {
        Ok(())
    } else {
        name.span.fail(format!("`{}` takes {wanted} operands, not {found}", name.text))
    }
}
