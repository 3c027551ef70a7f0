//! Guards, arithmetic and calls of Rust helpers. Integers are `i128`, which holds a 64-bit constant
//! of either sign. Only what has an effect becomes a statement; the rest is pasted where it is used.

use super::scope::{Kind, Scope, Stage, Term, Ty, check_arity};
use crate::model::Helper;
use crate::source::Checked;
use crate::syntax::ast::{Access, Expr, Form, Name, Step};

impl Scope<'_> {
    /// Compiles `steps`, and returns the last one's term. `wanted` is the type of value it should be.
    pub fn steps(&mut self, steps: &[Step], wanted: Option<&Ty>) -> Checked<Term> {
        let mut last = Term { code: "()".to_owned(), kind: Kind::Unit };
        for (index, step) in steps.iter().enumerate() {
            last = match wanted {
                Some(ty) if index + 1 == steps.len() => self.value(&step.value, Some(ty))?,
                _ => self.term(&step.value, None)?,
            };
            if let Some(name) = &step.name {
                self.bind(name, last.clone())?;
            }
        }
        Ok(last)
    }

    /// Compiles `expr`, which must be of the named kind.
    pub fn of_kind(&mut self, expr: &Expr, kind: &str) -> Checked<Term> {
        if let Form::Variable(name, _) = &expr.form
            && let Some(member) = self.member(kind, name).filter(|_| !self.variables.contains_key(&name.text))
        {
            return Ok(member);
        }
        let term = self.term(expr, None)?;
        let either = kind == "operand" && matches!(term.kind, Kind::Register(_) | Kind::Address);
        if either || term.kind.name() == kind {
            Ok(term)
        } else {
            expr.span.fail(format!("expected {kind}, found {}", term.kind.name()))
        }
    }

    pub fn term(&mut self, expr: &Expr, wanted: Option<&Ty>) -> Checked<Term> {
        match &expr.form {
            Form::Number(number) => Ok(Term { code: format!("({number}i128)"), kind: Kind::Int }),
            Form::Variable(name, _) => match self.variables.get(&name.text) {
                Some(term) => Ok(term.clone()),
                None => {
                    let ty = self.find_type(&name.text).ok_or_else(|| name.unknown("variable"))?;
                    Ok(Term { code: ty.rust(), kind: Kind::Type(ty) })
                }
            },
            Form::Unary(operator, inner) => {
                let Term { code, kind } = self.of_kind(inner, if operator == "!" { "bool" } else { "int" })?;
                Ok(Term { code: format!("({}{code})", operator.replace('~', "!")), kind })
            }
            Form::Binary(operator, left, right) => self.binary(operator, left, right),
            Form::Call(name, _, arguments) if name.text == "legal" => self.legal(name, arguments),
            Form::Call(name, _, arguments) if name.text == "is_static" && self.stage == Stage::Select => {
                check_arity(name, 0, arguments.len())
                    .map(|()| Term { code: "cx.is_static()".to_owned(), kind: Kind::Bool })
            }
            Form::Call(name, _, arguments) if name.text == "condition" && self.stage == Stage::Select => {
                self.condition(name, arguments)
            }
            Form::Call(name, types, arguments) => match (self.model.helpers.get(&name.text), self.stage) {
                (Some(helper), _) => self.call_helper(helper, name, arguments),
                (None, Stage::Rewrite { .. }) => self.build_node(name, types, arguments, wanted),
                (None, Stage::Select) => self.emit_instruction(name, types, arguments, 0),
                (None, Stage::Encode) => Err(name.unknown("helper")),
            },
            Form::Output(call, index) => match &call.form {
                Form::Call(name, types, arguments) if self.stage == Stage::Select => {
                    self.emit_instruction(name, types, arguments, *index)
                }
                _ => expr.span.fail("only an instruction has numbered outputs"),
            },
            Form::Qualified(..) | Form::Bind(..) => expr.span.fail("this belongs in a pattern"),
        }
    }

    fn binary(&mut self, operator: &str, left: &Expr, right: &Expr) -> Checked<Term> {
        let left = match operator {
            "&&" | "||" => self.of_kind(left, "bool")?,
            "==" | "!=" => self.term(left, None)?,
            _ => self.of_kind(left, "int")?,
        };
        let right = self.of_kind(right, left.kind.name())?;
        let is_test = matches!(operator, "&&" | "||" | "==" | "!=" | "<" | "<=" | ">" | ">=");
        let code = if operator == "*" {
            format!("{}.wrapping_mul({})", left.code, right.code)
        } else {
            format!("({} {operator} {})", left.code, right.code)
        };
        Ok(Term { code, kind: if is_test { Kind::Bool } else { Kind::Int } })
    }

    /// `legal(node, T)` asks the legality table.
    fn legal(&mut self, name: &Name, arguments: &[Expr]) -> Checked<Term> {
        let [Expr { form: Form::Variable(node, _), .. }, ty] = arguments else {
            return name.span.fail("expected `legal(node, type)`");
        };
        let code =
            format!("cx.legality.is_legal({}, {})", self.model.node(node)?.rust(), self.of_kind(ty, "type")?.code);
        Ok(Term { code, kind: Kind::Bool })
    }

    fn call_helper(&mut self, helper: &Helper, name: &Name, arguments: &[Expr]) -> Checked<Term> {
        let signature = &helper.signature;
        check_arity(name, signature.parameters.len(), arguments.len())?;
        let mut codes: Vec<String> = match helper.access {
            Access::Pure => Vec::new(),
            Access::Query => vec!["&*cx.dag".to_owned()],
            Access::Action => vec!["cx".to_owned()],
        };
        let mut first_value = None;
        for (parameter, argument) in signature.parameters.iter().zip(arguments) {
            let term = self.of_kind(argument, &parameter.text)?;
            if let Kind::Value { ty, .. } = &term.kind {
                first_value.get_or_insert(ty.clone());
            }
            codes.push(if parameter.text == "operand" { format!("{}.into()", term.code) } else { term.code });
        }
        let mut code = format!("helpers::{}({})", name.text, codes.join(", "));
        if helper.access == Access::Action {
            code = self.perform(&code);
        }
        let Some(result) = signature.results.first() else { return Ok(Term { code, kind: Kind::Unit }) };
        let kind = match (result.text.as_str(), first_value) {
            ("int", _) => Kind::Int,
            ("bool", _) => Kind::Bool,
            ("address", _) => Kind::Address,
            ("register", _) => Kind::Register(crate::model::types::Type::POINTER),
            ("type", _) => Kind::Type(Ty::Computed(code.clone())),
            ("value", Some(ty)) => Kind::value(ty),
            (other, _) if self.model.members(other).is_some() => Kind::Enum(other.to_owned()),
            _ => return Err(result.unknown("kind of result")),
        };
        Ok(Term { code, kind })
    }
}
