//! A target's intrinsics. Each is a row of a table, and a `select` rule for the node with that row's number.

use super::Model;
use super::types::Type;
use crate::source::Checked;
use crate::syntax::ast::{self, Expr, Form, Name, Rule, RuleKind};

/// The nodes for one that is pure, one with an effect, and one without a result.
pub const NODES: [&str; 3] = ["intrinsic", "effect_intrinsic", "void_intrinsic"];

pub struct Intrinsic {
    pub name: String,
    /// Nothing stands for a constant.
    pub parameters: Vec<Option<Type>>,
    pub result: Option<Type>,
    pub has_effect: bool,
}

impl Model {
    pub(super) fn declare_intrinsic(&mut self, written: ast::Intrinsic) -> Checked<()> {
        let ast::Intrinsic { name, has_effect, parameters, result, steps } = written;
        let expression = |form: Form| Expr { form, span: name.span };
        let (mut arguments, mut types) = (vec![expression(Form::Number(self.intrinsics.len() as i128))], Vec::new());
        for parameter in parameters {
            let (variable, is_constant) =
                (expression(Form::Variable(parameter.name, Vec::new())), parameter.kind.text == "imm");
            types.push((!is_constant).then(|| parameter.kind.as_type()).transpose()?);
            arguments.push(if is_constant {
                expression(Form::Qualified("uconst".to_owned(), Box::new(variable)))
            } else {
                variable
            });
        }
        let result = result.as_ref().map(Name::as_type).transpose()?;
        let node = Name {
            text: NODES[if result.is_none() { 2 } else { usize::from(has_effect) }].to_owned(),
            span: name.span,
        };
        let pattern = expression(Form::Call(node, Vec::new(), arguments));
        self.rules.push(Rule { span: pattern.span, kind: RuleKind::Select, name: None, pattern, guard: None, steps });
        self.intrinsics.push(Intrinsic { name: name.text, parameters: types, result, has_effect });
        Ok(())
    }
}
