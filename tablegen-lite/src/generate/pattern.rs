//! Patterns as tests on the DAG. Types flow from the root to the leaves.

use super::scope::{Kind, Scope, Stage, Term, Ty, check_arity};
use crate::model::node::{Node, Shape};
use crate::source::Checked;
use crate::syntax::ast::{Expr, Form, Name, TypeArgument};

/// The value that a pattern is matched against.
#[derive(Clone)]
pub struct Subject {
    pub code: String,
    pub ty: Ty,
    /// Rust for whether every node between the root and it has one use.
    pub sole: String,
    /// The caller has dispatched on its opcode.
    pub is_root: bool,
    pub is_operand_of_root: bool,
}

/// The `T` and `U` of a matched node.
#[derive(Clone, Default)]
pub struct Keys {
    pub ty: Option<Ty>,
    pub from: Option<Ty>,
}

impl Scope<'_> {
    pub fn pattern(&mut self, pattern: &Expr, subject: &Subject) -> Checked<Keys> {
        let value = &subject.code;
        match &pattern.form {
            Form::Number(number) => self.test(&format!("cx.dag.is_constant({value}, {number})")),
            Form::Variable(name, types) => {
                let ty = self.constrain(types.first(), subject.ty.clone())?;
                self.variable(
                    name,
                    Term { code: value.clone(), kind: Kind::Value { ty, sole: subject.sole.clone() } },
                )?;
            }
            Form::Bind(name, inner) => {
                let keys = self.pattern(inner, subject)?;
                let ty = self.result_type(inner, &keys).unwrap_or_else(|| subject.ty.clone());
                self.variable(
                    name,
                    Term { code: value.clone(), kind: Kind::Value { ty, sole: subject.sole.clone() } },
                )?;
                return Ok(keys);
            }
            Form::Qualified(word, inner) if word.ends_with("const") => {
                let Form::Variable(name, types) = &inner.form else {
                    return inner.span.fail("expected a name for the constant");
                };
                let ty = self.constrain(types.first(), subject.ty.clone())?;
                let (code, reader) =
                    (self.fresh(), if word == "const" { "signed_constant" } else { "unsigned_constant" });
                self.tests +=
                    &format!("let Some({code}) = cx.dag.{reader}({value}).map(i128::from) else {{ break 'rule; }};\n");
                self.variable(name, Term { code, kind: Kind::Int })?;
                return Ok(Keys { ty: Some(ty), from: None });
            }
            Form::Qualified(word, inner) => {
                let keys = self.pattern(inner, subject)?;
                match word.as_str() {
                    "once" => self.test(&format!("cx.dag.has_one_use({value})")),
                    flag => self.test(&format!("cx.dag[{value}].has(NodeFlags::{})", flag.to_uppercase())),
                }
                return Ok(keys);
            }
            Form::Call(name, types, arguments) => {
                return self.node_pattern(self.model.node(name)?, name, types, arguments, subject);
            }
            _ => return pattern.span.fail("this is not a pattern"),
        }
        Ok(Keys::default())
    }

    /// The type of the value that a node pattern matched.
    pub fn result_type(&self, pattern: &Expr, keys: &Keys) -> Option<Ty> {
        keys.ty.as_ref()?.shaped(self.model.find_node(&root_name(pattern)?.text)?.results[0])
    }

    /// Binds `name`, or tests for equality if it is bound already.
    fn variable(&mut self, name: &Name, term: Term) -> Checked<()> {
        match self.variables.get(&name.text).cloned() {
            _ if name.text == "_" => Ok(()),
            Some(earlier) if earlier.kind.name() == term.kind.name() => {
                self.test(&format!("{} == {}", earlier.code, term.code));
                self.guarded = true;
                Ok(())
            }
            _ => self.bind(name, term),
        }
    }

    /// Applies a written type to a type that is found, and returns the better known of the two.
    fn constrain(&mut self, written: Option<&TypeArgument>, found: Ty) -> Checked<Ty> {
        let Some(TypeArgument { name, .. }) = written else { return Ok(found) };
        let Some(wanted) = self.find_type(&name.text) else {
            if !name.text.starts_with(|first: char| first.is_ascii_uppercase()) {
                return Err(name.unknown("type"));
            }
            self.types.insert(name.text.clone(), found.clone());
            return Ok(found);
        };
        if let (Ty::Known(_), Ty::Known(_)) = (&found, &wanted) {
            found.require(&wanted, name.span)?;
        } else if found != wanted {
            self.test(&format!("{} == {}", found.rust(), wanted.rust()));
            self.guarded |= !matches!(wanted, Ty::Known(_));
        }
        Ok(if matches!(found, Ty::Known(_)) { found } else { wanted })
    }

    fn node_pattern(
        &mut self,
        node: &Node,
        name: &Name,
        types: &[TypeArgument],
        arguments: &[Expr],
        subject: &Subject,
    ) -> Checked<Keys> {
        let value = &subject.code;
        let mut operands = node.visible_operands();
        let further = arguments.len().saturating_sub(operands.len() + usize::from(node.immediate.is_some()));
        operands.extend((node.operands.len()..).map(|index| (index, Shape::Any)).take(if node.variadic {
            further
        } else {
            0
        }));
        check_arity(name, operands.len() + usize::from(node.immediate.is_some()), arguments.len())?;
        if !subject.is_root {
            self.test(&format!("cx.dag[{value}].opcode == {}", node.rust()));
            self.operand_opcodes.extend(subject.is_operand_of_root.then(|| node.rust()));
        }
        let key = match node.position(Shape::T) {
            Some(index) if node.results[0] != Shape::T => {
                Ty::Variable(self.inspect(&format!("cx.dag.ty(cx.dag.operand({value}, {index}))")))
            }
            _ => subject.ty.clone(),
        };
        let key = self.constrain(types.first(), key)?;
        if let Ty::Known(ty) = key {
            node.check_domain(ty, name)?;
        }
        let mut from = None;
        if node.has_second_type() {
            let found = Ty::Variable(self.inspect(&format!("cx.dag.source_type({value}.node())")));
            from = Some(self.constrain(types.get(1), found)?);
        }
        let mut sole = subject.sole.clone();
        if self.stage == Stage::Select && !subject.is_root {
            self.test(&if node.is("reads") {
                format!("{sole} && cx.can_fold_load({value})")
            } else {
                format!("cx.can_fold({value})")
            });
            sole = format!("{sole} && cx.dag.has_one_use({value})");
        }
        let mut arguments = arguments.iter();
        if let Some((kind, argument)) = node.immediate.as_ref().and_then(|kind| Some((kind, arguments.next()?))) {
            self.immediate_pattern(&kind.text, argument, &format!("cx.dag[{value}].immediate"))?;
        }
        for ((index, shape), argument) in operands.into_iter().zip(arguments) {
            let code = self.inspect(&format!("cx.dag.operand({value}, {index})"));
            let ty = if shape == Shape::U { from.clone() } else { key.shaped(shape) };
            let ty = ty.unwrap_or_else(|| Ty::Computed(format!("cx.dag.ty({code})")));
            self.pattern(
                argument,
                &Subject { code, ty, sole: sole.clone(), is_root: false, is_operand_of_root: subject.is_root },
            )?;
            if let (Shape::U, Form::Variable(_, written)) = (shape, &argument.form) {
                from = written.first().and_then(|written| self.find_type(&written.name.text)).or(from);
            }
        }
        Ok(Keys { ty: Some(key), from })
    }

    fn immediate_pattern(&mut self, kind: &str, pattern: &Expr, field: &str) -> Checked<()> {
        match &pattern.form {
            Form::Number(number) if kind == "int" => self.test(&format!("{field} == {number}")),
            Form::Variable(name, _) => match self.member(kind, name) {
                Some(member) => self.test(&format!("{field} == {} as u32", member.code)),
                None if kind == "int" => {
                    let code = self.inspect(&format!("i128::from({field})"));
                    self.variable(name, Term { code, kind: Kind::Int })?;
                }
                None => {
                    let code = self.inspect(&format!("{kind}::ALL[{field} as usize]"));
                    self.variable(name, Term { code, kind: Kind::Enum(kind.to_owned()) })?;
                }
            },
            _ => return pattern.span.fail(format!("expected a name or a value of `{kind}`")),
        }
        Ok(())
    }
}

/// The node at the top of a pattern.
pub fn root_name(pattern: &Expr) -> Option<&Name> {
    match &pattern.form {
        Form::Call(name, ..) => Some(name),
        Form::Qualified(_, inner) | Form::Bind(_, inner) => root_name(inner),
        _ => None,
    }
}
