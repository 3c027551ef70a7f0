//! Items as they are written. Patterns, guards, results and encodings share one expression form.

use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// `T`, `i32`, or a family such as `T: i32 i64`.
#[derive(Clone, Debug)]
pub struct TypeArgument {
    pub name: Name,
    pub family: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Form {
    Number(i128),
    Variable(Name, Vec<TypeArgument>),
    Call(Name, Vec<TypeArgument>, Vec<Expr>),
    Unary(String, Box<Expr>),
    Binary(String, Box<Expr>, Box<Expr>),
    /// `const c`, `uconst c`, `once p`, or a node flag before a pattern.
    Qualified(String, Box<Expr>),
    /// `name @ pattern`
    Bind(Name, Box<Expr>),
    /// `div(a, b).1`
    Output(Box<Expr>, usize),
}

/// An expression whose value may be named by `let`.
#[derive(Clone, Debug)]
pub struct Step {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Combine,
    Expand,
    Promote,
    Select,
    Condition,
}

#[derive(Debug)]
pub struct Rule {
    pub kind: RuleKind,
    pub name: Option<Name>,
    pub pattern: Expr,
    pub guard: Option<Expr>,
    pub steps: Vec<Step>,
    /// From its pattern to its end.
    pub span: Span,
}

/// What a Rust function may touch: nothing, the DAG for reading, or the whole context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Pure,
    Query,
    Action,
}

#[derive(Debug)]
pub struct Signature {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub results: Vec<Name>,
}

/// `key [values]` or `key value`, as found between braces.
#[derive(Debug)]
pub struct Property {
    pub key: Name,
    pub values: Vec<Name>,
}

#[derive(Debug)]
pub struct Operand {
    pub name: Name,
    pub kind: Name,
    pub argument: Option<Name>,
    pub or_memory: bool,
    pub fixed: Option<Name>,
}

#[derive(Debug)]
pub struct Instruction {
    pub name: Name,
    pub family: Option<TypeArgument>,
    pub operands: Vec<Operand>,
    pub outputs: Vec<Operand>,
    pub syntax: Name,
    pub encoding: Vec<Step>,
    pub properties: Vec<Property>,
}

#[derive(Debug)]
pub struct Legalize {
    pub operations: Vec<Name>,
    pub types: Vec<Name>,
    pub from: Vec<Name>,
    pub action: Name,
    pub features: Vec<Name>,
    pub otherwise: Option<Name>,
}

#[derive(Debug)]
pub enum Item {
    Version(Name),
    Include(Name),
    /// A name, its members, and the features without which no register holds them.
    Types(Name, Vec<Name>, Vec<Name>),
    Features(Name, Vec<Name>),
    Enum(Name, Vec<Name>),
    Node(Signature, Vec<Property>),
    Helper(Access, Signature),
    Libcall {
        operation: Name,
        ty: Name,
        from: Option<Name>,
        symbol: Name,
    },
    Target(Name, Vec<Property>),
    Feature(Name, Vec<Name>),
    Cpu(Vec<Name>, Vec<Name>),
    Register(Name, Vec<Property>),
    Class(Name, Vec<Property>),
    Convention(Vec<Property>),
    Legalize(Legalize),
    Instruction(Box<Instruction>),
    Rule(Rule),
    Intrinsic(Intrinsic),
    Meaning(Meaning),
    /// Assembly text, and what it stands for.
    Alias(Name, Name),
}

/// What a node or a helper computes.
#[derive(Debug)]
#[cfg_attr(not(feature = "meanings"), allow(dead_code, reason = "it is read, and not evaluated"))]
pub struct Meaning {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub guard: Option<Expr>,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Intrinsic {
    pub name: Name,
    pub has_effect: bool,
    pub parameters: Vec<Operand>,
    pub result: Option<Name>,
    pub steps: Vec<Step>,
}

impl Expr {
    /// Calls `visit` on this expression and on everything inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        match &self.form {
            Form::Number(_) | Form::Variable(..) => {}
            Form::Call(_, _, arguments) => arguments.iter().for_each(|argument| argument.walk(visit)),
            Form::Unary(_, inner) | Form::Qualified(_, inner) | Form::Bind(_, inner) | Form::Output(inner, _) => {
                inner.walk(visit)
            }
            Form::Binary(_, left, right) => {
                left.walk(visit);
                right.walk(visit);
            }
        }
    }
}
