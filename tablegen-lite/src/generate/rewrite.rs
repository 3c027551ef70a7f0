//! The right side of a combine, expansion or promotion: calls that build nodes.
//!
//! A node's `T` is the written one, else that of its first operand that has a type of its own, else
//! the one wanted of its result. An integer in the place of a value is a constant of the wanted type.

use super::scope::{Kind, Scope, Stage, Term, Ty, check_arity};
use crate::model::node::Shape;
use crate::source::Checked;
use crate::syntax::ast::{Expr, Name, TypeArgument};

impl Scope<'_> {
    pub fn value(&mut self, expr: &Expr, wanted: Option<&Ty>) -> Checked<Term> {
        let term = self.term(expr, wanted)?;
        self.coerce(term, wanted, expr)
    }

    fn coerce(&mut self, term: Term, wanted: Option<&Ty>, place: &Expr) -> Checked<Term> {
        match (&term.kind, wanted) {
            (Kind::Value { .. }, None) => Ok(term),
            (Kind::Value { ty, .. }, Some(wanted)) => ty.require(wanted, place.span).map(|()| term),
            (Kind::Int, Some(ty)) => {
                let code = self.perform(&format!("cx.dag.constant({}, {})", ty.rust(), term.code));
                Ok(Term { code, kind: Kind::value(ty.clone()) })
            }
            (Kind::Int, None) => place.span.fail("the type of this constant is not known"),
            (kind, _) => place.span.fail(format!("expected value, found {}", kind.name())),
        }
    }

    pub fn build_node(
        &mut self,
        name: &Name,
        types: &[TypeArgument],
        arguments: &[Expr],
        wanted: Option<&Ty>,
    ) -> Checked<Term> {
        let node = self.model.find_node(&name.text).ok_or_else(|| name.unknown("node or helper"))?;
        if node.position(Shape::Chain).is_some() || node.variadic || node.is("leaf") {
            return name.span.fail(format!("a rule cannot build `{}`", name.text));
        }
        let skipped = usize::from(node.immediate.is_some());
        check_arity(name, node.operands.len() + skipped, arguments.len())?;
        let immediate = match &node.immediate {
            Some(kind) => format!("{} as u32", self.of_kind(&arguments[0], &kind.text)?.code),
            None => "0".to_owned(),
        };
        let mut key = types.first().map(|written| self.type_named(&written.name)).transpose()?;
        let hint = wanted.filter(|_| node.results[0] == Shape::T);
        let mut terms = Vec::new();
        for (shape, argument) in node.operands.iter().zip(&arguments[skipped..]) {
            let term = self.term(argument, key.as_ref().or(hint).and_then(|key| key.shaped(*shape)).as_ref())?;
            if let (Shape::T, Kind::Value { ty, .. }) = (shape, &term.kind) {
                key.get_or_insert(ty.clone());
            }
            terms.push(term);
        }
        let key = key
            .or(hint.cloned())
            .ok_or_else(|| name.span.fault(format!("write the type, as in `{}<T>`", name.text)))?;
        if let Ty::Known(ty) = key {
            node.check_domain(ty, name)?;
        }
        let (mut operands, mut from) = (Vec::new(), key.clone());
        for ((shape, argument), term) in node.operands.iter().zip(&arguments[skipped..]).zip(terms) {
            let term = self.coerce(term, key.shaped(*shape).as_ref(), argument)?;
            if let (Shape::U, Kind::Value { ty, .. }) = (shape, &term.kind) {
                from = ty.clone();
            }
            operands.push(term.code);
        }
        let result = key
            .shaped(node.results[0])
            .ok_or_else(|| name.span.fault(format!("a rule cannot build `{}`", name.text)))?;
        if self.stage == (Stage::Rewrite { checked: true }) {
            self.test(&format!("cx.can_make({}, {}, {})", node.rust(), key.rust(), from.rust()));
        }
        let code = self.perform(&format!(
            "cx.dag.node_with({}, {}, &[{}], {immediate})",
            node.rust(),
            result.rust(),
            operands.join(", ")
        ));
        Ok(Term { code, kind: Kind::value(result) })
    }
}
