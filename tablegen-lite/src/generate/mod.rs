//! The model as Rust: tables for declarations, and one function of plain tests per opcode for rules.
//!
//! Each file is `include!`d by a module that supplies the names it uses. Rules are type-checked as
//! they are written, so checking a description is generating it and dropping the text.

mod coverage;
mod emit;
mod expression;
mod instructions;
mod machine;
mod nodes;
mod pattern;
mod rewrite;
mod rules;
mod scope;

#[cfg(feature = "meanings")]
pub use pattern::root_name;

use crate::model::Model;
use crate::source::{Checked, Sources};
use crate::syntax::ast::RuleKind;

/// One generated file.
pub struct RustFile {
    /// Its name, such as `nodes.rs` or `x86_64_select.rs`.
    pub name: String,
    /// Its source.
    pub text: String,
}

pub fn generate(model: &Model, sources: &Sources) -> Checked<Vec<RustFile>> {
    let (shared, own) = model.rules.split_at(model.shared_rules);
    let file = |name: &str, text: String| RustFile { name: format!("{name}.rs"), text };
    let misplaced = shared.iter().find(|rule| matches!(rule.kind, RuleKind::Select | RuleKind::Condition));
    if let Some(rule) = misplaced {
        return rule.pattern.span.fail("this kind of rule belongs after `target`");
    }
    if let Some(rule) = own.iter().find(|rule| matches!(rule.kind, RuleKind::Combine | RuleKind::Promote)) {
        return rule.pattern.span.fail("this kind of rule is shared by all targets, and belongs before `target`");
    }
    let mut rewrites = String::new();
    for kind in [RuleKind::Combine, RuleKind::Expand, RuleKind::Promote] {
        rewrites += &rules::rule_sources(shared, kind, sources)?;
        rewrites += &rules::compile(model, shared, kind)?.text;
    }
    let Some(target) = &model.machine.name else {
        return Ok(vec![
            file("nodes", nodes::nodes(model, sources)),
            file("libcalls", nodes::libcalls(model)),
            file("rewrites", rewrites),
        ]);
    };
    let select = rules::compile(model, own, RuleKind::Select)?;
    let custom = rules::compile(model, own, RuleKind::Expand)?;
    for action in ["legal", "linked_loop", "cas_loop_if_read"] {
        coverage::check_patterns_exist(model, action, &select.instances)?;
    }
    coverage::check_patterns_exist(model, "custom", &custom.instances)?;
    let conditions = rules::compile(model, own, RuleKind::Condition)?;
    // A target without condition codes has no type for them.
    let conditions = if conditions.instances.is_empty() { "" } else { &conditions.text };
    let target = &target.text;
    Ok(vec![
        file(
            &format!("{target}_description"),
            machine::description(model)?
                + &instructions::tables(model)?
                + &machine::intrinsics(model, &select.instances),
        ),
        file(&format!("{target}_encode"), instructions::encoder(model)?),
        file(&format!("{target}_select"), select.text + conditions),
        file(&format!("{target}_custom"), rules::rule_sources(own, RuleKind::Expand, sources)? + &custom.text),
    ])
}

/// `[a, b, c]`
fn list(elements: impl IntoIterator<Item = impl ToString>) -> String {
    format!("[{}]", elements.into_iter().map(|element| element.to_string()).collect::<Vec<_>>().join(", "))
}

/// `Owner::A | Owner::B`, usable in a constant.
fn flag_set(owner: &str, flags: &[&str]) -> String {
    let each = flags.iter().map(|flag| format!("{owner}::{}", flag.to_uppercase()));
    each.reduce(|set, flag| format!("{set} | {flag}")).unwrap_or("0".to_owned())
}
