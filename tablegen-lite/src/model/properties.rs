//! Checked access to the `{ key values, ... }` part of a declaration.

use crate::source::{Checked, Span};
use crate::syntax::ast::{Name, Property};

pub struct Properties<'a> {
    list: &'a [Property],
    owner: Span,
}

impl<'a> Properties<'a> {
    pub fn new(list: &'a [Property], owner: Span, known: &[&str]) -> Checked<Self> {
        match list.iter().find(|property| !known.contains(&property.key.text.as_str())) {
            Some(Property { key, .. }) => {
                key.span.fail(format!("unknown property `{}`; the known ones are {}", key.text, known.join(", ")))
            }
            None => Ok(Self { list, owner }),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.list.iter().any(|property| property.key.text == key)
    }

    /// The values of `key`; none if it is absent.
    pub fn all(&self, key: &str) -> &'a [Name] {
        self.list.iter().find(|property| property.key.text == key).map_or(&[], |property| &property.values)
    }

    pub fn one(&self, key: &str) -> Checked<&'a Name> {
        match self.all(key) {
            [value] => Ok(value),
            _ => self.owner.fail(format!("this needs one value for `{key}`")),
        }
    }
}
