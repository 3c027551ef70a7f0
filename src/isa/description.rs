//! A target's description, as static tables.

use super::{InstInfo, LegalityEntry, Reg, RegSet, SyntaxTable};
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

/// An instruction that copies, reloads or spills a register.
pub struct Mover {
    pub bytes: u8,
    pub opcode: u16,
    pub features: Features,
}

impl Mover {
    /// The narrowest of `table` that moves `bytes`. A description has one for each of its legal types.
    #[inline]
    pub fn find(table: &[Mover], bytes: u8, features: Features) -> &Mover {
        table.iter().find(|each| each.bytes >= bytes && features.contains(each.features)).unwrap_or(&table[0])
    }
}

/// Registers that can stand in for each other.
pub struct RegClass {
    pub types: &'static [ValueType],
    /// For each of the types, the features without which it is not legal.
    pub type_features: &'static [Features],
    pub sizes: &'static [u8],
    /// The registers that may be allocated, the most favoured first.
    pub order: &'static [Reg],
    pub members: RegSet,
    /// How much of a preserved register a call preserves.
    pub preserved_bytes: u8,
    /// From narrow to wide.
    pub copies: &'static [Mover],
    pub reloads: &'static [Mover],
    pub spills: &'static [Mover],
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
    /// Where the address of a result in memory goes, if not in the first argument.
    pub result_address: Option<Reg>,
    /// For `exchange_pair`: the halves of the expected value, those of the new one, and the address.
    pub pair_registers: &'static [Reg],
    pub traits: u16,
}

impl Convention {
    /// An `i128` is never divided between registers and the stack.
    pub const WHOLE_PAIRS: u16 = 1;
    /// An `i128` starts at an even register. Without whole pairs, only an unnamed one does.
    pub const EVEN_PAIRS: u16 = 1 << 1;
    /// An array goes wholly in registers, or else packed on the stack.
    pub const WHOLE_ARRAYS: u16 = 1 << 2;
    /// A float that is unnamed, or finds no register of its class, is passed as an integer.
    pub const FLOATS_OVERFLOW: u16 = 1 << 3;
    /// A vector of 64 bits is passed as an `f64`.
    pub const SHORT_VECTORS_AS_FLOATS: u16 = 1 << 4;
    pub const RETURNS_RESULT_ADDRESS: u16 = 1 << 5;
    /// It has `f80`, which is passed in memory and returned on a stack of registers.
    pub const EXTENDED_FLOATS: u16 = 1 << 6;
    /// A vector is passed as its lanes, even where a register could hold it.
    pub const VECTORS_AS_LANES: u16 = 1 << 7;
    /// The frame pointer points above the return address, instead of at the saved frame pointer.
    pub const FRAME_POINTER_AT_TOP: u16 = 1 << 8;
    /// A small struct goes eight bytes to a register of their class, and any other on the stack.
    pub const STRUCTS_BY_EIGHTBYTES: u16 = 1 << 9;
    /// A struct of up to four like floats goes as an array of them.
    pub const HOMOGENEOUS_STRUCTS: u16 = 1 << 10;
    /// A struct of a float and at most one other number goes as those.
    pub const FLATTENED_STRUCTS: u16 = 1 << 11;

    #[inline]
    pub fn has(&self, flag: u16) -> bool {
        self.traits & flag != 0
    }
}

pub struct IntrinsicInfo {
    /// Without `llvm.`, and without any types.
    pub name: &'static str,
    /// Each type; or that it is a constant of any.
    pub parameters: &'static [(ValueType, bool)],
    pub result: Option<ValueType>,
    pub has_effect: bool,
    pub features: Features,
}

pub struct Description {
    pub name: &'static str,
    /// Each with the set of itself and all that it implies.
    pub features: &'static [(&'static str, Features)],
    pub required_features: Features,
    pub unused_features: &'static [&'static str],
    /// The parts of a data layout that a module may leave out, but not contradict.
    pub data_layout: &'static [&'static str],
    /// The integers that are as quick to make as to keep in a register.
    pub cheap_constants: std::ops::Range<i64>,
    pub vector_setup_cost: u32,
    /// What the names of the helpers for `outline` atomic operations start with.
    pub outline_prefix: &'static str,
    /// The first is the default.
    pub cpus: &'static [(&'static str, Features)],
    pub registers: &'static [RegInfo],
    /// The first holds pointers.
    pub classes: &'static [RegClass],
    pub convention: Convention,
    pub legality: &'static [LegalityEntry],
    pub instructions: &'static [InstInfo],
    pub syntax: SyntaxTable,
    pub intrinsics: &'static [IntrinsicInfo],
    /// Assembly text with `{name}` for each operand, and the statements that it stands for.
    pub aliases: &'static [(&'static str, &'static str)],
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

    /// Refuses a data layout string that says something else of a matter that the target fixes.
    pub fn check_data_layout(&self, layout: &str) -> Result<()> {
        // `p:64:64` is about `p`, `n32:64` about `n`, and `e` and `E` about the same thing.
        let matter = |part: &str| match part.as_bytes() {
            [b'n' | b'S', b'0'..=b'9', ..] => part[..1].to_owned(),
            _ => part.split(':').next().unwrap_or(part).replace('E', "e"),
        };
        for (part, own) in layout.split('-').flat_map(|part| self.data_layout.iter().map(move |own| (part, *own))) {
            if matter(part) == matter(own)
                && !part.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
            {
                bail!("the data layout has `{part}`, where {} has `{own}`", self.name);
            }
        }
        Ok(())
    }

    /// The last feature of `wanted` that is not among those `present`.
    pub fn missing_feature(&self, wanted: Features, present: Features) -> Option<&'static str> {
        Some(self.features.get((wanted.0 & !present.0).checked_ilog2()? as usize)?.0)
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
        if let Some(name) = self.missing_feature(self.required_features, Features(set)) {
            bail!("{} without the feature `{name}` is not supported", self.name);
        }
        Ok(Features(set))
    }
}
