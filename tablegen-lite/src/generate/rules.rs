//! Rules as functions. A rule has one instance for each choice of its type families and each order
//! of its commutative operands. Instances are grouped by root opcode, and the first to match wins.

use std::collections::HashSet;

use super::coverage::{self, Outline};
use super::list;
use super::pattern::{Keys, Subject, root_name};
use super::scope::{Kind, Scope, Stage, Term, Ty};
use crate::model::Model;
use crate::model::machine::FeatureSet;
use crate::model::node::Shape;
use crate::model::types::Type;
use crate::source::{Checked, Sources};
use crate::syntax::ast::{Expr, Form, Rule, RuleKind};

const MAX_INSTANCES: usize = 4096;

pub struct Instance<'a> {
    /// The node at the root; none if the rule matches any value.
    pub root: Option<&'a str>,
    pub keys: Keys,
    pub outline: Outline,
    pub guarded: bool,
    pub features: FeatureSet,
    operand_opcodes: Vec<String>,
    code: String,
}

pub struct Compiled<'a> {
    pub text: String,
    pub instances: Vec<Instance<'a>>,
}

/// The table of where each rule of `kind` is written. A rule without a name goes by its kind and its root.
pub fn rule_sources(rules: &[Rule], kind: RuleKind, sources: &Sources) -> Checked<String> {
    let (mut seen, own) = (HashSet::new(), || rules.iter().filter(|rule| rule.kind == kind));
    if let Some(name) = own().filter_map(|rule| rule.name.as_ref()).find(|name| !seen.insert(&name.text)) {
        return name.span.fail(format!("two rules are named `{}`", name.text));
    }
    let word = format!("{kind:?}").to_lowercase();
    let rows = own().map(|rule| {
        let root = root_name(&rule.pattern).map_or("", |root| &root.text);
        format!(
            "RuleSource {{ name: Cow::Borrowed({:?}), file: {:?}, line: {}, text: {:?} }}\n",
            rule.name.as_ref().map_or_else(|| format!("{word} {root}"), |name| name.text.clone()),
            sources.path(rule.span.file).display().to_string(),
            sources.line(rule.span),
            sources.lines(rule.span),
        )
    });
    Ok(format!("pub static {}_RULES: &[RuleSource] = &{};\n", word.to_uppercase(), list(rows)))
}

/// Every assignment of types to the pattern's families.
fn family_choices(model: &Model, pattern: &Expr) -> Checked<Vec<Vec<(String, Type)>>> {
    let mut families = Vec::new();
    pattern.walk(&mut |expr| {
        if let Form::Variable(_, types) | Form::Call(_, types, _) = &expr.form {
            families.extend(types.iter().filter(|argument| !argument.family.is_empty()));
        }
    });
    let mut choices = vec![Vec::new()];
    for family in families {
        let types = model.types(&family.family)?;
        if choices.len() * types.len() > MAX_INSTANCES {
            return pattern.span.fail(format!("a rule has at most {MAX_INSTANCES} instances"));
        }
        choices = choices
            .iter()
            .flat_map(|choice| {
                types.iter().map(move |ty| [choice.as_slice(), &[(family.name.text.clone(), *ty)]].concat())
            })
            .collect();
    }
    Ok(choices)
}

/// The pattern in every operand order that can occur. The DAG keeps constants on the right.
fn commuted_forms(model: &Model, pattern: &Expr) -> Vec<Expr> {
    let rebuilt = |form| Expr { form, span: pattern.span };
    match &pattern.form {
        Form::Qualified(word, inner) => commuted_forms(model, inner)
            .into_iter()
            .map(|inner| rebuilt(Form::Qualified(word.clone(), Box::new(inner))))
            .collect(),
        Form::Bind(name, inner) => commuted_forms(model, inner)
            .into_iter()
            .map(|inner| rebuilt(Form::Bind(name.clone(), Box::new(inner))))
            .collect(),
        Form::Call(name, types, arguments) => {
            let mut orders: Vec<Vec<Expr>> = vec![Vec::new()];
            for argument in arguments {
                let forms = commuted_forms(model, argument);
                orders = orders
                    .iter()
                    .flat_map(|order| {
                        forms.iter().map(move |form| [order.as_slice(), std::slice::from_ref(form)].concat())
                    })
                    .take(MAX_INSTANCES)
                    .collect();
            }
            let is_constant = |expr: &Expr| {
                matches!(&expr.form, Form::Number(_))
                    || matches!(&expr.form, Form::Qualified(word, _) if word.ends_with("const"))
            };
            if model.find_node(&name.text).is_some_and(|node| node.is("commutative"))
                && !arguments.iter().any(is_constant)
            {
                orders.extend(orders.clone().into_iter().map(|order| order.into_iter().rev().collect::<Vec<_>>()));
            }
            orders.into_iter().map(|order| rebuilt(Form::Call(name.clone(), types.clone(), order))).collect()
        }
        _ => vec![pattern.clone()],
    }
}

/// A load that the right side names twice must be done once, into a register.
fn forbid_folding_twice(scope: &mut Scope<'_>, rule: &Rule) {
    let mut seen = HashSet::new();
    for step in &rule.steps {
        step.value.walk(&mut |expr| {
            if let Form::Variable(name, _) = &expr.form
                && !seen.insert(&name.text)
                && let Some(Term { kind: Kind::Value { sole, .. }, .. }) = scope.variables.get_mut(&name.text)
            {
                *sole = "false".to_owned();
            }
        });
    }
}

fn instantiate<'a>(
    model: &Model,
    rule: &'a Rule,
    number: usize,
    pattern: &Expr,
    choice: &[(String, Type)],
) -> Checked<Instance<'a>> {
    let stage = match rule.kind {
        RuleKind::Select | RuleKind::Condition => Stage::Select,
        kind => Stage::Rewrite { checked: kind == RuleKind::Combine },
    };
    let mut scope = Scope::new(model, stage);
    scope.types.extend(choice.iter().map(|(name, ty)| (name.clone(), Ty::Known(*ty))));
    if rule.kind == RuleKind::Promote {
        scope.types.insert("W".to_owned(), Ty::Variable("wide".to_owned()));
    }
    let root = root_name(&rule.pattern);
    if root.is_none() && rule.kind != RuleKind::Condition {
        return pattern.span.fail("a pattern starts with a node");
    }
    let (ty, sole) = if rule.kind == RuleKind::Condition {
        (Ty::Known(Type::BOOL), "sole")
    } else {
        (Ty::Variable("ty".to_owned()), "true")
    };
    let subject =
        Subject { code: "root".to_owned(), ty, sole: sole.to_owned(), is_root: true, is_operand_of_root: false };
    let keys = scope.pattern(pattern, &subject)?;
    if let Some(key) = &keys.ty {
        scope.types.entry("T".to_owned()).or_insert(key.clone());
    }
    let outline = Outline::of(&scope, pattern);
    if let Some(guard) = &rule.guard {
        let condition = scope.of_kind(guard, "bool")?;
        if !scope.body.is_empty() {
            return guard.span.fail("a guard cannot build anything");
        }
        scope.test(&condition.code);
        scope.guarded = true;
    }
    forbid_folding_twice(&mut scope, rule);
    let result_type = scope.result_type(pattern, &keys).unwrap_or(subject.ty);
    let (last, earlier) = rule.steps.split_last().ok_or_else(|| pattern.span.fault("this rule has no result"))?;
    let result = match rule.kind {
        RuleKind::Combine | RuleKind::Expand | RuleKind::Promote => scope.steps(&rule.steps, Some(&result_type))?.code,
        RuleKind::Condition => {
            scope.steps(earlier, None)?;
            scope.of_kind(&last.value, "Condition")?.code
        }
        RuleKind::Select => {
            let term = scope.steps(&rule.steps, None)?;
            let has_value =
                root.and_then(|name| model.find_node(&name.text)).is_some_and(|node| node.results[0] != Shape::Chain);
            match (has_value, &term.kind) {
                (false, Kind::Unit) => format!("{{ {}; Reg::NONE }}", term.code),
                (false, _) => return last.value.span.fail("the node has no value, but this has"),
                (true, _) => {
                    scope.register(&term, if let Ty::Known(ty) = result_type { Some(ty) } else { None }, &last.value)?
                }
            }
        }
    };
    if scope.features != 0 {
        scope.test(&format!("cx.features.contains(Features({:#x}))", scope.features));
    }
    if rule.kind == RuleKind::Combine {
        scope.test(&format!("cx.ledger.fire({number}usize).is_some()"));
    }
    let table = format!("{:?}_RULES", rule.kind).to_uppercase();
    let note = if stage == Stage::Select {
        String::new()
    } else {
        format!("cx.dag.note(root.node(), || {table}[{number}].clone());\n")
    };
    let code = format!("'rule: {{\n{}{note}{}return Some({result});\n}}\n", scope.tests, scope.body);
    Ok(Instance {
        root: root.map(|name| name.text.as_str()),
        keys,
        outline,
        guarded: scope.guarded,
        features: scope.features,
        operand_opcodes: scope.operand_opcodes,
        code,
    })
}

/// Their code, in order. One test passes over a whole run of them that need an operand with the same opcode.
fn in_runs(mut instances: &[&Instance]) -> String {
    const MIN_RUN: usize = 3;
    let mut text = String::new();
    while let Some(first) = instances.first() {
        let length =
            |opcode: &String| instances.iter().take_while(|each| each.operand_opcodes.contains(opcode)).count();
        let shared =
            first.operand_opcodes.iter().max_by_key(|opcode| length(opcode)).filter(|opcode| length(opcode) >= MIN_RUN);
        let (run, rest) = instances.split_at(shared.map_or(1, length));
        let code: String = run.iter().map(|each| each.code.as_str()).collect();
        text += &match shared {
            Some(opcode) => format!(
                "if cx.dag.operands(root.node()).iter().any(|&each| cx.dag[each].opcode == {opcode}) {{\n{code}}}\n"
            ),
            None => code,
        };
        instances = rest;
    }
    text
}

/// Compiles the rules of one kind into a function named after the kind.
pub fn compile<'a>(model: &Model, rules: &'a [Rule], kind: RuleKind) -> Checked<Compiled<'a>> {
    let mut instances: Vec<Instance> = Vec::new();
    for (number, rule) in rules.iter().filter(|rule| rule.kind == kind).enumerate() {
        let before = instances.len();
        for choice in family_choices(model, &rule.pattern)? {
            for pattern in commuted_forms(model, &rule.pattern) {
                let instance = instantiate(model, rule, number, &pattern, &choice)?;
                if !instances.iter().any(|earlier| coverage::shadows(earlier, &instance)) {
                    instances.push(instance);
                }
            }
        }
        if instances.len() == before {
            return rule.pattern.span.fail("this rule is shadowed: an earlier one matches all that it matches");
        }
    }
    let (name, context, extra, result) = match kind {
        RuleKind::Combine => ("combine", "Rewriter", "", "SDValue"),
        RuleKind::Expand => ("expand", "Rewriter", "", "SDValue"),
        RuleKind::Promote => ("promote", "Rewriter", "wide: ValueType", "SDValue"),
        RuleKind::Select => ("select", "Selector", "", "Reg"),
        RuleKind::Condition => ("condition", "Selector", "sole: bool", "Condition"),
    };
    let header =
        |name: &str| format!("fn {name}(cx: &mut {context}<'_>, root: SDValue, {extra}) -> Option<{result}> {{\n");
    let passed = extra.split(':').next().unwrap_or_default();
    let code_for = |root: Option<&str>| -> String {
        in_runs(&instances.iter().filter(|each| each.root.is_none() || each.root == root).collect::<Vec<_>>())
    };
    let mut dispatch = format!("#[inline]\npub {}match cx.dag[root].opcode {{\n", header(name));
    let mut text = String::new();
    for node in model.nodes.iter().filter(|node| instances.iter().any(|each| each.root == Some(&node.name.text))) {
        let function = format!("{name}_{}", node.name.text);
        dispatch += &format!("{} => {function}(cx, root, {passed}),\n", node.rust());
        text += &format!(
            "#[inline(never)]\n{}let ty = cx.dag[root].ty;\n{}None\n}}\n",
            header(&function),
            code_for(Some(&node.name.text))
        );
    }
    text += &format!("{dispatch}_ => {{\n{}None\n}}\n}}\n}}\n", code_for(None));
    Ok(Compiled { text, instances })
}
