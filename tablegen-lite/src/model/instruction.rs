//! Machine instructions, one for each type of a family and each side of a `T|mem` operand.
//!
//! Operands get their places in the machine instruction record here: register slot 0 is the
//! result, sources follow, and an address takes the last two slots.
//!
//! A name that is declared again, with the same operands and more features, is a later *form* of the
//! instruction, which takes the place of the earlier ones where those features are present.

use super::Model;
use super::machine::FeatureSet;
use super::properties::Properties;
use super::types::Type;
use crate::source::Checked;
use crate::syntax::ast::{self, Name, Step};

/// Properties that become flags of the instruction in Rust.
pub const FLAGS: [&str; 12] = [
    "tied",
    "commutative",
    "sets_flags",
    "reads_flags",
    "tests_result",
    "effect",
    "call",
    "terminator",
    "leaves",
    "dependent",
    "early",
    "passes",
];
/// Properties that give an instruction a job in the shared code.
pub const ROLES: [&str; 4] = ["copy", "reload", "spill", "jump"];

#[derive(Clone, Debug)]
pub enum OperandKind {
    Register {
        ty: Type,
        slot: usize,
    },
    Fixed {
        ty: Type,
        register: usize,
    },
    /// `bytes` is zero when the address is computed but not accessed.
    Address {
        bytes: u32,
    },
    /// An instruction with no address may have a second one.
    Immediate {
        min: i128,
        max: i128,
        is_second: bool,
    },
    /// A member of the named enum.
    Condition(Name),
    /// A type, which goes with the instruction for the target's own use.
    Shape,
    Label,
    Symbol,
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub name: Name,
    pub kind: OperandKind,
    /// Written as `T|mem`.
    pub either: bool,
}

pub struct Instruction {
    pub name: Name,
    pub family: Option<(String, Type)>,
    pub is_memory_form: bool,
    /// How many forms of it come before.
    pub earlier_forms: usize,
    pub operands: Vec<Operand>,
    pub outputs: Vec<Operand>,
    pub syntax: Name,
    pub encoding: Vec<Step>,
    pub flags: Vec<&'static str>,
    pub roles: Vec<&'static str>,
    pub features: FeatureSet,
    pub clobbers: Vec<usize>,
}

impl Instruction {
    /// The name of the Rust constant that holds its opcode.
    pub fn constant(&self) -> String {
        let ty = self.family.as_ref().map_or(String::new(), |(_, ty)| format!("_{ty}"));
        let form = if self.earlier_forms == 0 { String::new() } else { format!("_form{}", self.earlier_forms) };
        format!("{}{ty}{form}{}", self.name.text, if self.is_memory_form { "_mem" } else { "" }).to_uppercase()
    }

    pub fn is_form_of(&self, other: &Instruction) -> bool {
        let key = |each: &Instruction| (each.family.as_ref().map(|(_, ty)| *ty), each.is_memory_form);
        self.name.text == other.name.text && key(self) == key(other)
    }

    /// Whether a rule that was written for `earlier` can use this instead.
    fn can_replace(&self, earlier: &Instruction) -> bool {
        let kinds = |each: &Instruction| -> Vec<_> {
            let all = each.operands.iter().chain(&each.outputs);
            all.map(|operand| (std::mem::discriminant(&operand.kind), operand.either)).collect()
        };
        self.features != earlier.features && earlier.features & !self.features == 0 && kinds(self) == kinds(earlier)
    }

    pub fn is(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    pub fn either(&self) -> Option<usize> {
        self.operands.iter().position(|operand| operand.either)
    }

    /// The twin that takes memory directly follows the register form.
    pub fn has_memory_twin(&self) -> bool {
        self.either().is_some() && !self.is_memory_form
    }
}

impl Model {
    pub(super) fn declare_instruction(&mut self, written: &ast::Instruction) -> Checked<()> {
        let known: Vec<&str> = FLAGS.into_iter().chain(ROLES).chain(["requires", "clobbers"]).collect();
        let properties = Properties::new(&written.properties, written.name.span, &known)?;
        written.name.unique(self.helpers.contains_key(&written.name.text))?;
        // No rule can name one that only assembly text uses.
        let mut name = written.name.clone();
        if name.text == "_" {
            name.text = format!("unnamed{}", self.instructions.len());
        }
        let members: Vec<Option<(String, Type)>> = match &written.family {
            Some(family) => {
                self.types(&family.family)?.into_iter().map(|ty| Some((family.name.text.clone(), ty))).collect()
            }
            None => vec![None],
        };
        let twins = written.operands.iter().filter(|operand| operand.or_memory).count();
        let has_address = twins > 0
            || written.operands.iter().any(|operand| matches!(operand.kind.text.as_str(), "mem" | "addr" | "symbol"));
        if twins > 1 {
            return written.name.span.fail("only one operand may be `|mem`");
        }
        for family in members {
            for is_memory_form in [false, true].into_iter().take(twins + 1) {
                let mut instruction = Instruction {
                    name: name.clone(),
                    operands: self.operands(
                        &written.operands,
                        &family,
                        is_memory_form,
                        1..if has_address { 3 } else { 5 },
                    )?,
                    outputs: self.operands(&written.outputs, &family, false, 0..1)?,
                    family: family.clone(),
                    is_memory_form,
                    earlier_forms: 0,
                    syntax: written.syntax.clone(),
                    encoding: written.encoding.clone(),
                    flags: FLAGS.into_iter().filter(|flag| properties.has(flag)).collect(),
                    roles: ROLES.into_iter().filter(|role| properties.has(role)).collect(),
                    features: self.machine.feature_set(properties.all("requires"))?,
                    clobbers: self.machine.register_list(properties.all("clobbers"))?,
                };
                if let Some(earlier) = self.instructions.iter().rfind(|other| other.is_form_of(&instruction)) {
                    written.name.unique(!instruction.can_replace(earlier))?;
                    instruction.earlier_forms = earlier.earlier_forms + 1;
                }
                self.instructions.push(instruction);
            }
        }
        Ok(())
    }

    fn operands(
        &self,
        written: &[ast::Operand],
        family: &Option<(String, Type)>,
        memory: bool,
        mut slots: std::ops::Range<usize>,
    ) -> Checked<Vec<Operand>> {
        let type_named = |name: &Name| match family {
            Some((variable, ty)) if *variable == name.text => Ok(*ty),
            _ => name.as_type(),
        };
        let mut operands: Vec<Operand> = Vec::new();
        for operand in written {
            let is_second = operands.iter().any(|earlier| matches!(earlier.kind, OperandKind::Immediate { .. }));
            let signed =
                |bits: u32| OperandKind::Immediate { min: -(1 << (bits - 1)), max: (1 << (bits - 1)) - 1, is_second };
            let argument = || {
                type_named(
                    operand
                        .argument
                        .as_ref()
                        .ok_or_else(|| operand.kind.span.fault("this needs a type, as in `mem<i32>`"))?,
                )
            };
            let width = operand
                .kind
                .text
                .get(1..)
                .and_then(|digits| digits.parse::<u32>().ok())
                .filter(|bits| (1..=64).contains(bits));
            let kind = match (operand.kind.text.as_str(), width) {
                ("addr", _) => OperandKind::Address { bytes: 0 },
                ("mem", _) => OperandKind::Address { bytes: argument()?.bytes() },
                ("imm", _) => signed(argument()?.bits.min(32)),
                ("shift", _) => OperandKind::Immediate { min: 0, max: (argument()?.bits - 1).into(), is_second },
                ("right_shift", _) => OperandKind::Immediate { min: 1, max: argument()?.bits.into(), is_second },
                ("type", _) => OperandKind::Shape,
                ("label", _) => OperandKind::Label,
                ("symbol", _) => OperandKind::Symbol,
                (name, Some(bits)) if name.starts_with('s') => signed(bits),
                (name, Some(bits)) if name.starts_with('u') => {
                    OperandKind::Immediate { min: 0, max: (1 << bits) - 1, is_second }
                }
                (name, _) if self.members(name).is_some() => OperandKind::Condition(operand.kind.clone()),
                _ => {
                    let ty = type_named(&operand.kind)?;
                    if self.machine.class_of(ty).is_none() {
                        return operand.kind.span.fail(format!("no register class holds {ty}"));
                    }
                    match &operand.fixed {
                        Some(register) => OperandKind::Fixed { ty, register: self.machine.register(register)? },
                        None => {
                            // In a register, an operand that may be memory takes the place of the address.
                            let in_address = (operand.or_memory && slots.end == 3).then_some(3);
                            let slot = slots
                                .next()
                                .or(in_address)
                                .ok_or_else(|| operand.name.span.fault("too many register operands"))?;
                            if memory && operand.or_memory {
                                OperandKind::Address { bytes: ty.bytes() }
                            } else {
                                OperandKind::Register { ty, slot }
                            }
                        }
                    }
                }
            };
            operands.push(Operand { name: operand.name.clone(), kind, either: operand.or_memory });
        }
        Ok(operands)
    }
}
