//! A target's description, as static tables.

use super::{InstInfo, LegalityEntry, Reg, RegSet};
use crate::dag::ValueType;
use crate::error::{Error, Result, bail};

/// One bit for each feature of a description.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(pub u128);

impl Features {
    #[inline]
    pub fn contains(self, other: Features) -> bool {
        other.0 & !self.0 == 0
    }
}

pub struct RegInfo {
    pub encoding: u8,
    pub dwarf: u16,
    /// Its name at each of its class's sizes.
    pub names: &'static [&'static str],
}

/// Registers that can stand in for each other.
pub struct RegClass {
    pub types: &'static [ValueType],
    pub sizes: &'static [u8],
    /// The registers that may be allocated, the most favoured first.
    pub order: &'static [Reg],
    pub members: RegSet,
    /// `(bytes, opcode)`, from narrow to wide.
    pub copies: &'static [(u8, u16)],
    pub reloads: &'static [(u8, u16)],
    pub spills: &'static [(u8, u16)],
}

pub struct Convention {
    /// Of all classes; a value takes the next one of its own.
    pub arguments: &'static [Reg],
    pub results: &'static [Reg],
    pub preserved: RegSet,
    pub stack_pointer: Reg,
    pub frame_pointer: Reg,
    pub stack_align: u32,
    /// What `signext` and `zeroext` widen to.
    pub extend_to: ValueType,
    /// Where a variadic call says how many vector registers it uses.
    pub vector_count: Option<Reg>,
}

pub struct Description {
    pub name: &'static str,
    /// Each with the set of itself and all that it implies.
    pub features: &'static [(&'static str, Features)],
    pub required_features: Features,
    pub unused_features: &'static [&'static str],
    /// The first is the default.
    pub cpus: &'static [(&'static str, Features)],
    pub registers: &'static [RegInfo],
    /// The first holds pointers.
    pub classes: &'static [RegClass],
    pub convention: Convention,
    pub legality: &'static [LegalityEntry],
    pub instructions: &'static [InstInfo],
    pub jump: u16,
}

fn unknown(what: &str, name: &str, known: &[(&str, Features)]) -> Error {
    let known: Vec<&str> = known.iter().map(|(name, _)| *name).collect();
    Error::new(format!("unknown or unsupported {what} `{name}`; the known ones are {}", known.join(", ")))
}

impl Description {
    /// The class whose registers hold `ty`, which must be legal.
    #[inline]
    pub fn class_of(&self, ty: ValueType) -> u8 {
        self.classes.iter().position(|class| class.types.contains(&ty)).unwrap_or(0) as u8
    }

    /// The features of `cpu` (or of the default CPU), changed by a list such as `+a,-b`.
    pub fn resolve_features(&self, cpu: Option<&str>, changes: &str) -> Result<Features> {
        let found = self.cpus.iter().find(|(name, _)| cpu.is_none_or(|cpu| cpu == *name));
        let mut set = found.ok_or_else(|| unknown("CPU", cpu.unwrap_or_default(), self.cpus))?.1.0;
        for change in changes.split(',').map(str::trim).filter(|change| !change.is_empty()) {
            let (name, is_removal) = (change.trim_start_matches(['+', '-']), change.starts_with('-'));
            match self.features.iter().position(|(known, _)| *known == name) {
                Some(index) if is_removal => {
                    let dependents =
                        self.features.iter().enumerate().filter(|(_, (_, implied))| implied.0 >> index & 1 == 1);
                    set = dependents.fold(set, |set, (dependent, _)| set & !(1 << dependent));
                }
                Some(index) => set |= self.features[index].1.0,
                // Going without something that is never used is always honoured.
                None if is_removal || self.unused_features.contains(&name) => {}
                None => return Err(unknown("feature", name, self.features)),
            }
        }
        if let Some((name, _)) = self.features.get((self.required_features.0 & !set).trailing_zeros() as usize) {
            bail!("{} without the feature `{name}` is not supported", self.name);
        }
        Ok(Features(set))
    }
}
