//! A target's features, CPUs, registers, register classes and calling convention.

use std::collections::HashMap;

use super::Model;
use super::properties::Properties;
use super::types::Type;
use crate::source::Checked;
use crate::syntax::ast::{Name, Property};

/// Properties of a convention that become its flags in Rust.
const TRAITS: [&str; 12] = [
    "whole_pairs",
    "even_pairs",
    "whole_arrays",
    "floats_overflow",
    "short_vectors_as_floats",
    "vectors_as_lanes",
    "returns_result_address",
    "extended_floats",
    "frame_pointer_at_top",
    "structs_by_eightbytes",
    "homogeneous_structs",
    "flattened_structs",
];

/// One bit per feature, in order of declaration.
pub type FeatureSet = u128;

pub struct Feature {
    pub name: Name,
    /// Itself and all that it implies.
    pub closure: FeatureSet,
}

pub struct Register {
    pub name: Name,
    pub encoding: i128,
    pub dwarf: i128,
    /// One for each of its class's `sizes`, and any more that syntax picks by number.
    pub spellings: Vec<Name>,
}

pub struct Class {
    pub types: Vec<Type>,
    pub sizes: Vec<i128>,
    pub order: Vec<usize>,
    pub preserved_bytes: i128,
}

#[derive(Default)]
pub struct Convention {
    pub arguments: Vec<usize>,
    pub results: Vec<usize>,
    pub preserved: Vec<usize>,
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    pub stack_align: i128,
    pub extend_to: Option<Type>,
    pub vector_count: Option<usize>,
    pub result_address: Option<usize>,
    pub pair_registers: Vec<usize>,
    pub traits: Vec<&'static str>,
}

#[derive(Default)]
pub struct Machine {
    pub name: Option<Name>,
    pub unused_features: Vec<Name>,
    pub required_features: Vec<Name>,
    pub data_layout: Vec<Name>,
    pub cheap_constant_bits: i128,
    pub suffixes: Vec<(Type, String)>,
    pub vector_setup_cost: i128,
    pub outline_prefix: String,
    pub features: Vec<Feature>,
    feature_sets: HashMap<String, FeatureSet>,
    pub(super) type_features: HashMap<Type, FeatureSet>,
    pub cpus: Vec<(Name, FeatureSet)>,
    pub registers: Vec<Register>,
    pub classes: Vec<Class>,
    pub convention: Convention,
}

impl Machine {
    pub(super) fn declare_target(&mut self, name: Name, properties: &[Property]) -> Checked<()> {
        name.unique(self.name.is_some())?;
        let properties = Properties::new(
            properties,
            name.span,
            &[
                "suffixes",
                "unused_features",
                "required_features",
                "data_layout",
                "cheap_constant_bits",
                "vector_setup_cost",
                "outline_prefix",
            ],
        )?;
        for pair in properties.all("suffixes").chunks(2) {
            let [ty, suffix] = pair else { return pair[0].span.fail("expected a type and then its suffix") };
            self.suffixes.push((ty.as_type()?, suffix.text.clone()));
        }
        self.unused_features = properties.all("unused_features").to_vec();
        self.required_features = properties.all("required_features").to_vec();
        self.data_layout = properties.all("data_layout").to_vec();
        self.cheap_constant_bits =
            properties.all("cheap_constant_bits").first().map_or(Ok(12), Name::number)?.clamp(1, 63);
        self.outline_prefix = properties.all("outline_prefix").first().map_or(String::new(), |name| name.text.clone());
        self.vector_setup_cost = properties.all("vector_setup_cost").first().map_or(Ok(0), Name::number)?.clamp(0, 255);
        self.name = Some(name);
        Ok(())
    }

    pub fn feature(&self, name: &str) -> Option<usize> {
        self.features.iter().position(|feature| feature.name.text == name)
    }

    /// The named features with all that they imply.
    pub fn feature_set(&self, names: &[Name]) -> Checked<FeatureSet> {
        names.iter().try_fold(0, |set, name| {
            let single = self.feature(&name.text).map(|index| self.features[index].closure);
            Ok(set | single.or(self.feature_sets.get(&name.text).copied()).ok_or_else(|| name.unknown("feature"))?)
        })
    }

    pub(super) fn declare_feature_set(&mut self, name: Name, members: &[Name]) -> Checked<()> {
        let set = self.feature_set(members)?;
        name.unique(self.feature(&name.text).is_some() || self.feature_sets.insert(name.text.clone(), set).is_some())
    }

    /// The features without which no register holds `ty`.
    pub fn features_of(&self, ty: Type) -> FeatureSet {
        self.type_features.get(&ty).copied().unwrap_or(0)
    }

    pub(super) fn declare_feature(&mut self, name: Name, implied: &[Name]) -> Checked<()> {
        name.unique(self.feature(&name.text).is_some())?;
        let bit = FeatureSet::checked_shl(1, self.features.len() as u32)
            .ok_or_else(|| name.span.fault("a target has at most 128 features"))?;
        self.features.push(Feature { closure: bit | self.feature_set(implied)?, name });
        Ok(())
    }

    pub(super) fn declare_cpu(&mut self, names: Vec<Name>, features: &[Name]) -> Checked<()> {
        let mut set = 0;
        for name in features {
            // An earlier CPU stands for its features.
            set |= match self.cpus.iter().find(|(cpu, _)| cpu.text == name.text) {
                Some((_, inherited)) => *inherited,
                None => self.feature_set(std::slice::from_ref(name))?,
            };
        }
        self.cpus.extend(names.into_iter().map(|name| (name, set)));
        Ok(())
    }

    pub fn register(&self, name: &Name) -> Checked<usize> {
        self.registers
            .iter()
            .position(|register| register.name.text == name.text)
            .ok_or_else(|| name.unknown("register"))
    }

    pub fn register_list(&self, names: &[Name]) -> Checked<Vec<usize>> {
        names.iter().map(|name| self.register(name)).collect()
    }

    pub(super) fn declare_register(&mut self, name: Name, properties: &[Property]) -> Checked<()> {
        name.unique(self.register(&name).is_ok())?;
        if self.registers.len() == 128 {
            return name.span.fail("a target has at most 128 registers");
        }
        let properties = Properties::new(properties, name.span, &["encoding", "dwarf", "names"])?;
        let (encoding, dwarf) = (properties.one("encoding")?.number()?, properties.one("dwarf")?.number()?);
        self.registers.push(Register { name, encoding, dwarf, spellings: properties.all("names").to_vec() });
        Ok(())
    }

    pub fn class_of(&self, ty: Type) -> Option<usize> {
        self.classes.iter().position(|class| class.types.contains(&ty))
    }

    pub(super) fn declare_convention(&mut self, properties: &[Property]) -> Checked<()> {
        let known = [
            "arguments",
            "results",
            "preserved",
            "stack_pointer",
            "frame_pointer",
            "stack_align",
            "extend_to",
            "vector_count",
            "result_address",
            "pair_registers",
        ];
        let known = [&known[..], &TRAITS].concat();
        let properties =
            Properties::new(properties, properties.first().map(|first| first.key.span).unwrap_or_default(), &known)?;
        self.convention = Convention {
            arguments: self.register_list(properties.all("arguments"))?,
            results: self.register_list(properties.all("results"))?,
            preserved: self.register_list(properties.all("preserved"))?,
            stack_pointer: self.register(properties.one("stack_pointer")?)?,
            frame_pointer: self.register(properties.one("frame_pointer")?)?,
            stack_align: properties.one("stack_align")?.number()?,
            extend_to: Some(properties.one("extend_to")?.as_type()?),
            vector_count: self.register_list(properties.all("vector_count"))?.pop(),
            result_address: self.register_list(properties.all("result_address"))?.pop(),
            pair_registers: self.register_list(properties.all("pair_registers"))?,
            traits: TRAITS.into_iter().filter(|name| properties.has(name)).collect(),
        };
        let mut passed = ["arguments", "results", "vector_count", "result_address", "pair_registers"]
            .into_iter()
            .flat_map(|key| properties.all(key));
        match passed.find(|name| self.register(name).is_ok_and(|index| index >= 64)) {
            Some(name) => name.span.fail("only the first 64 registers can be passed in a call"),
            None => Ok(()),
        }
    }
}

impl Model {
    pub(super) fn declare_class(&mut self, name: Name, properties: &[Property]) -> Checked<()> {
        let properties = Properties::new(properties, name.span, &["types", "sizes", "order", "preserved_bytes"])?;
        let class = Class {
            types: self.types(properties.all("types"))?,
            sizes: properties.all("sizes").iter().map(Name::number).collect::<Checked<_>>()?,
            order: self.machine.register_list(properties.all("order"))?,
            preserved_bytes: properties.all("preserved_bytes").first().map_or(Ok(u8::MAX.into()), Name::number)?,
        };
        if let Some(register) = class
            .order
            .iter()
            .map(|&index| &self.machine.registers[index])
            .find(|register| register.spellings.len() < class.sizes.len())
        {
            return register
                .name
                .span
                .fail(format!("this register needs a name for each size of class `{}`", name.text));
        }
        self.machine.classes.push(class);
        Ok(())
    }
}
