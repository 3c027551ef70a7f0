//! Checks across rules: one that can never fire, and a table entry that no rule serves.

use super::rules::Instance;
use super::scope::{Scope, Ty};
use crate::model::Model;
use crate::model::types::Type;
use crate::source::Checked;
use crate::syntax::ast::{Expr, Form, TypeArgument};

/// What a pattern demands, without its names.
#[derive(Default, PartialEq)]
pub struct Outline {
    /// A node, a number, an enum member, `const`, or a qualifier; none matches anything.
    head: Option<String>,
    types: Vec<Option<Type>>,
    operands: Vec<Outline>,
}

impl Outline {
    pub fn of(scope: &Scope<'_>, pattern: &Expr) -> Outline {
        let known = |types: &[TypeArgument]| -> Vec<Option<Type>> {
            types
                .iter()
                .map(|each| if let Some(Ty::Known(ty)) = scope.find_type(&each.name.text) { Some(ty) } else { None })
                .collect()
        };
        let (head, types, operands) = match &pattern.form {
            Form::Number(number) => (Some(number.to_string()), Vec::new(), Vec::new()),
            Form::Variable(name, types) => {
                let is_member = name.text != "_" && !scope.variables.contains_key(&name.text);
                (is_member.then(|| name.text.clone()), known(types), Vec::new())
            }
            Form::Call(name, types, arguments) => {
                (Some(name.text.clone()), known(types), arguments.iter().map(|each| Outline::of(scope, each)).collect())
            }
            Form::Qualified(word, inner) => {
                (Some(word.trim_start_matches('u').to_owned()), Vec::new(), vec![Outline::of(scope, inner)])
            }
            Form::Bind(_, inner) => return Outline::of(scope, inner),
            _ => return Outline::default(),
        };
        Outline { head, types, operands }
    }

    fn covers(&self, other: &Outline) -> bool {
        let types = self.types.iter().enumerate().all(|(index, ty)| ty.is_none() || other.types.get(index) == Some(ty));
        let is_qualified = matches!(other.head.as_deref(), Some("once" | "exact" | "disjoint"));
        match &self.head {
            None => types,
            head if *head == other.head => {
                types && self.operands.iter().zip(&other.operands).all(|(own, other)| own.covers(other))
            }
            _ => is_qualified && self.covers(&other.operands[0]),
        }
    }
}

/// Whether `earlier` takes everything that `later` would match.
pub fn shadows(earlier: &Instance<'_>, later: &Instance<'_>) -> bool {
    !earlier.guarded && earlier.features & !later.features == 0 && earlier.outline.covers(&later.outline)
}

/// Every entry with `action` needs a rule for its operation and types that its features allow.
pub fn check_patterns_exist(model: &Model, action: &str, instances: &[Instance<'_>]) -> Checked<()> {
    let known = |key: &Option<Ty>| if let Some(Ty::Known(ty)) = key { Some(*ty) } else { None };
    let required = model.machine.feature_set(&model.machine.required_features)?;
    for entry in model.legality.iter().filter(|entry| entry.action.text == action) {
        let cell = &entry.cell;
        let serves = |each: &Instance<'_>| {
            each.root == Some(&cell.operation)
                && known(&each.keys.ty).is_none_or(|ty| ty == cell.ty)
                && known(&each.keys.from).zip(cell.from).is_none_or(|(ty, lane)| ty.lane() == lane)
                && each.features & !(entry.features | required) == 0
        };
        let is_only_a_row = model.find_node(&cell.operation).is_some_and(|node| node.is("leaf"));
        if !is_only_a_row && !instances.iter().any(serves) {
            let keyword = if action == "custom" { "expand" } else { "select" };
            return entry.action.span.fail(format!("{cell} is {action}, but no `{keyword}` rule matches it"));
        }
    }
    Ok(())
}
