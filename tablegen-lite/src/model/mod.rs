//! Declarations with their names resolved. A name is declared before it is used, except by rules.

pub mod instruction;
pub mod intrinsic;
pub mod legality;
pub mod machine;
pub mod node;
mod properties;
pub mod types;

use std::collections::HashMap;

use crate::source::Checked;
use crate::syntax::ast::{Access, Item, Meaning, Name, Rule, Signature};
use instruction::Instruction;
use legality::{Entry, Libcall};
use machine::Machine;
use node::Node;
use types::Type;

/// The version of the language that this compiler reads.
const VERSION: i128 = 1;

/// A function written in Rust that rules and encodings may call.
pub struct Helper {
    pub access: Access,
    pub signature: Signature,
}

#[derive(Default)]
pub struct Model {
    type_sets: HashMap<String, Vec<Type>>,
    pub enums: Vec<(Name, Vec<Name>)>,
    pub nodes: Vec<Node>,
    pub helpers: HashMap<String, Helper>,
    pub meanings: HashMap<String, Meaning>,
    pub libcalls: Vec<Libcall>,
    pub machine: Machine,
    pub legality: Vec<Entry>,
    pub instructions: Vec<Instruction>,
    pub intrinsics: Vec<intrinsic::Intrinsic>,
    pub aliases: Vec<(Name, Name)>,
    pub rules: Vec<Rule>,
    /// How many of `rules` precede the `target` item, and so belong to all targets.
    pub shared_rules: usize,
    /// Likewise for `enums`.
    pub shared_enums: usize,
}

impl Model {
    pub fn resolve(items: Vec<Item>) -> Checked<Model> {
        let mut model = Model::default();
        for item in items {
            model.declare(item)?;
        }
        Ok(model)
    }

    fn declare(&mut self, item: Item) -> Checked<()> {
        match item {
            Item::Include(_) => {}
            Item::Version(version) if version.number()? == VERSION => {}
            Item::Version(version) => {
                return version.span.fail(format!("this tablegen-lite reads version {VERSION} of the language"));
            }
            Item::Features(name, members) => self.machine.declare_feature_set(name, &members)?,
            Item::Types(name, members, features) => {
                let (types, features) = (self.types(&members)?, self.machine.feature_set(&features)?);
                types.iter().for_each(|&ty| *self.machine.type_features.entry(ty).or_default() |= features);
                name.unique(self.type_sets.insert(name.text.clone(), types).is_some())?;
            }
            Item::Enum(name, members) => {
                name.unique(self.members(&name.text).is_some())?;
                self.enums.push((name, members));
                self.shared_enums += usize::from(self.machine.name.is_none());
            }
            Item::Node(signature, properties) => {
                signature.name.unique(self.find_node(&signature.name.text).is_some())?;
                self.nodes.push(Node::resolve(self, signature, &properties)?);
            }
            Item::Helper(access, signature) => {
                let name = signature.name.clone();
                name.unique(self.helpers.insert(name.text.clone(), Helper { access, signature }).is_some())?;
            }
            Item::Libcall { operation, ty, from, symbol } => {
                self.declare_libcall(&operation, &ty, from.as_ref(), symbol)?
            }
            Item::Target(name, properties) => self.machine.declare_target(name, &properties)?,
            Item::Feature(name, implied) => self.machine.declare_feature(name, &implied)?,
            Item::Cpu(names, features) => self.machine.declare_cpu(names, &features)?,
            Item::Register(name, properties) => self.machine.declare_register(name, &properties)?,
            Item::Class(name, properties) => self.declare_class(name, &properties)?,
            Item::Convention(properties) => self.machine.declare_convention(&properties)?,
            Item::Legalize(legalize) => self.declare_legality(&legalize)?,
            Item::Instruction(instruction) => self.declare_instruction(&instruction)?,
            Item::Intrinsic(intrinsic) => self.declare_intrinsic(intrinsic)?,
            Item::Meaning(meaning) => {
                let name = meaning.name.clone();
                let of_node =
                    self.find_node(&name.text).map(|node| node.operands.len() + usize::from(node.immediate.is_some()));
                let wanted = of_node.or(self.helpers.get(&name.text).map(|helper| helper.signature.parameters.len()));
                if let Some(wanted) = wanted.filter(|&wanted| wanted != meaning.parameters.len()) {
                    return name.span.fail(format!("`{}` takes {wanted} operands", name.text));
                }
                name.unique(self.meanings.insert(name.text.clone(), meaning).is_some())?;
            }
            Item::Alias(written, meaning) => {
                let mut holes = meaning.text.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
                if let Some((hole, _)) = holes.find(|(hole, _)| !written.text.contains(&format!("{{{hole}}}"))) {
                    return meaning.span.fail(format!("`{hole}` is not an operand"));
                }
                self.aliases.push((written, meaning));
            }
            Item::Rule(rule) => {
                self.rules.push(rule);
                self.shared_rules += usize::from(self.machine.name.is_none());
            }
        }
        Ok(())
    }

    /// The types that a list of type names and set names stands for.
    pub fn types(&self, names: &[Name]) -> Checked<Vec<Type>> {
        let mut types = Vec::new();
        for name in names {
            match self.type_sets.get(&name.text) {
                Some(set) => types.extend(set),
                None => types.push(name.as_type()?),
            }
        }
        Ok(types)
    }

    pub fn members(&self, enum_name: &str) -> Option<&[Name]> {
        self.enums.iter().find(|(name, _)| name.text == enum_name).map(|(_, members)| members.as_slice())
    }

    pub fn find_node(&self, name: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.name.text == name)
    }

    pub fn node(&self, name: &Name) -> Checked<&Node> {
        self.find_node(&name.text).ok_or_else(|| name.unknown("node"))
    }
}

impl Name {
    fn unique(&self, taken: bool) -> Checked<()> {
        if taken { self.span.fail(format!("`{}` is declared twice", self.text)) } else { Ok(()) }
    }

    pub fn unknown(&self, what: &str) -> crate::source::Fault {
        self.span.fault(format!("unknown {what} `{}`", self.text))
    }

    pub fn as_type(&self) -> Checked<Type> {
        Type::parse(&self.text).ok_or_else(|| self.unknown("type"))
    }

    /// `sext_inreg` as `SextInreg`.
    pub fn camel_case(&self) -> String {
        self.text
            .split('_')
            .flat_map(|word| word.chars().take(1).map(|first| first.to_ascii_uppercase()).chain(word.chars().skip(1)))
            .collect()
    }
}
