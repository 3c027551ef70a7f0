//! Constraints, and the registers, addresses and constants that inline assembly gets for its operands.
//!
//! Each operand is given its register here, before allocation, so that the text can be assembled at
//! once. To the allocator a statement is then like a call with a convention of its own.

use super::instruction::class_of;
use super::template::{Operand, exit_label};
use super::{Assembler, Declared, Dialect, Mnemonics, Template};
use crate::abi::{self, Parts};
use crate::builder::Builder;
use crate::dag::{MemOperand, Opcode, SDValue, ValueType};
use crate::error::{Error, Result, bail};
use crate::isa::{Reg, RegSet};
use crate::machine::Statement;
use crate::module::SymbolId;

/// What a target says of the operands of inline assembly.
pub struct Inline {
    /// The letters of constraints, each with a class and the numbers of the registers that it allows.
    pub registers: &'static [(&'static str, u8, std::ops::Range<usize>)],
    /// Further letters, beyond those of all targets, for memory and for constants.
    pub memory_letters: &'static str,
    pub constant_letters: &'static str,
    /// A modifier and a class, and which of a register's names they pick.
    pub spellings: &'static [(&'static str, u8, u8)],
    /// A memory operand, with `{}` for its base.
    pub memory: &'static str,
    pub immediate_prefix: &'static str,
    /// Statements that put a number in a register, leaving the flags alone; that put there whether a
    /// condition holds; and that jump. They have `{d}` for the register and `{a}` for the rest.
    pub set_number: &'static str,
    pub set_flag: &'static str,
    pub jump: &'static str,
    pub link_register: Option<Reg>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Output,
    Input,
    Exit,
}

struct Constraint<'a> {
    role: Role,
    /// It is written before all inputs have been read.
    is_early: bool,
    /// Its argument is an address.
    is_indirect: bool,
    codes: &'a str,
}

pub struct Constraints<'a> {
    operands: Vec<Constraint<'a>>,
    clobbers: Vec<&'a str>,
}

impl<'a> Constraints<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (clobbers, operands): (Vec<&str>, _) =
            text.split(',').filter(|each| !each.is_empty()).partition(|each| each.starts_with('~'));
        let operands = operands.into_iter().map(|each: &str| {
            let codes = each.trim_start_matches(['=', '&', '*', '%', '!']);
            let has = |mark: char| each[..each.len() - codes.len()].contains(mark);
            let role = if has('=') {
                Role::Output
            } else if has('!') {
                Role::Exit
            } else {
                Role::Input
            };
            Constraint { role, is_early: has('&'), is_indirect: has('*'), codes }
        });
        let clobbers = clobbers.into_iter().map(|each| each.trim_matches(['~', '{', '}'])).collect();
        Self { operands: operands.collect(), clobbers }
    }

    pub fn exits(&self) -> usize {
        self.operands.iter().filter(|each| each.role == Role::Exit).count()
    }
}

impl Constraint<'_> {
    fn named_register(&self) -> Option<&str> {
        self.codes.strip_prefix('{')?.split('}').next()
    }

    fn flag(&self) -> Option<&str> {
        self.named_register()?.strip_prefix("@cc")
    }

    fn tied_to(&self) -> Option<usize> {
        self.codes.split('|').next()?.parse().ok()
    }

    /// `^` starts a code of two letters, and `@3` one of three.
    fn allows(&self, letters: &str) -> bool {
        let single = self.codes.split(['^', '@', '{']).next().unwrap_or_default();
        single.contains(|letter| letters.contains(letter)) || letters.contains('s') && self.codes.contains("^Ws")
    }
}

/// What a call gives for a constraint: the type of a result, or an argument.
#[derive(Clone, Copy)]
enum Argument {
    Result(ValueType),
    Value(SDValue),
    Nothing,
}

/// A statement whose operands are being placed.
struct Placer<'p, 'b> {
    builder: &'p mut Builder<'b>,
    mnemonics: &'p Mnemonics,
    dialect: &'static Dialect,
    /// The registers that are taken when the statement starts, and those taken when it ends.
    before: RegSet,
    after: RegSet,
    passed: Vec<(Reg, SDValue)>,
}

impl Mnemonics {
    /// Adds a statement to the function, as its statement `index`. Returns it with its results, the last
    /// of which, if it has exits, is zero or one more than the exit taken.
    pub fn build(
        &self,
        builder: &mut Builder<'_>,
        (template, constraints, declared): (Template<'_>, &Constraints<'_>, &Declared),
        arguments: &[SDValue],
        results: &[ValueType],
        index: usize,
    ) -> Result<(Statement, Parts)> {
        let (dialect, given) = (self.dialect, constraints.pair_with(arguments, results)?);
        let clobbered = constraints.clobbers.iter().filter_map(|name| self.named(name, true));
        let clobbered = clobbered.fold(RegSet::EMPTY, |all, reg| all | RegSet::of(reg));
        let mut placer =
            Placer { builder, mnemonics: self, dialect, before: clobbered, after: clobbered, passed: Vec::new() };
        let operands = placer.place(constraints, &given)?;

        let mut text = template.fill(dialect, declared.number, &operands)?;
        let mut outputs = Vec::new();
        let mut append = |statement: &str, reg: Option<Reg>, operand: &str| {
            let name = reg.and_then(|reg| dialect.description.registers[reg.number()].names.last()).unwrap_or(&"");
            let low = reg.map_or("", |reg| dialect.description.registers[reg.number()].names[0]);
            text += if dialect.from_intel.is_some() { "\n.att_syntax\n" } else { "\n" };
            text += &statement.replace("{d}", name).replace("{d:0}", low).replace("{a}", operand);
        };
        for ((constraint, argument), operand) in constraints.operands.iter().zip(&given).zip(&operands) {
            if let (&Argument::Result(ty), &Operand::Register(reg, _)) = (argument, operand) {
                constraint.flag().into_iter().for_each(|flag| append(dialect.inline.set_flag, Some(reg), flag));
                outputs.push((reg, ty));
            }
        }
        if template.exits > 0 {
            let chooser = placer.free_register(dialect.description.classes[0].order, [false, true])?;
            for exit in 0..=template.exits {
                append(dialect.inline.set_number, Some(chooser), &exit.to_string());
                if exit < template.exits {
                    append(dialect.inline.jump, None, &exit_label(declared.number, template.exits));
                }
                append("{a}:", None, &exit_label(declared.number, exit));
            }
            outputs.push((chooser, ValueType::I32));
        }

        let Placer { builder, after, passed, .. } = placer;
        let mut statement = Assembler::run(self, builder.module, declared, &text, template.is_intel)?;
        statement.may_call |= dialect.inline.link_register.is_some_and(|link| after.contains(link));
        let members = dialect.description.classes.iter().fold(RegSet::EMPTY, |all, class| all | class.members);
        statement.writes = after & members;
        builder.assembly(index, &passed);
        let values = outputs.into_iter().map(|(reg, ty)| {
            let (held, register) = held_types(builder, reg, ty)?;
            let register = if register.is_int() && !register.is_vector() { ValueType::I64 } else { register };
            let value = builder.result_in(reg, register);
            let value = abi::join(builder.dag, &builder.subtarget.legality, held, &[value]);
            Ok(abi::from_carrier(builder.dag, value, ty))
        });
        Ok((statement, values.collect::<Result<_>>()?))
    }

    /// A register as a constraint names it. One that is never used here need not be known to be clobbered.
    fn named(&self, name: &str, is_clobber: bool) -> Option<Reg> {
        let name = name.to_ascii_lowercase();
        let find = |name: &str| self.registers.get(name).copied().or_else(|| (self.dialect.other_register)(name));
        let part = || (self.dialect.containing_register)(&name).filter(|_| is_clobber);
        find(&name).or_else(|| find(&format!("%{name}"))).map(|(reg, _)| reg).or_else(part)
    }
}

impl Constraints<'_> {
    fn pair_with(&self, arguments: &[SDValue], results: &[ValueType]) -> Result<Vec<Argument>> {
        let (mut arguments, mut results) = (arguments.iter().copied(), results.iter().copied());
        let given = self.operands.iter().map(|each| match each.role {
            Role::Output if !each.is_indirect => results.next().map(Argument::Result),
            Role::Exit => Some(Argument::Nothing),
            _ => arguments.next().map(Argument::Value),
        });
        match given.collect() {
            Some(given) if arguments.next().is_none() && results.next().is_none() => Ok(given),
            _ => bail!("the constraints do not match the arguments and the results"),
        }
    }
}

/// The type that a `ty` is seen as in `reg`, and the legal type that holds that.
fn held_types(builder: &Builder<'_>, reg: Reg, ty: ValueType) -> Result<(ValueType, ValueType)> {
    let (description, legality) = (builder.subtarget.description, &builder.subtarget.legality);
    let class = class_of(description, reg);
    let fits = |&held: &ValueType| {
        let (register, count) = legality.registers(held);
        count == 1 && description.class_of(register) == class && register.lane_bits() >= held.lane_bits()
    };
    let others = match ty.bits() {
        _ if class == 0 => [ValueType::I64, ValueType::I64],
        ..=32 => [ValueType::F32, ValueType::I1.vector(ty.bits().max(2))],
        64 => [ValueType::F64, ValueType::I1.vector(64)],
        _ => [ValueType::I64.vector(2), ValueType::I64.vector(2)],
    };
    let own = Some(ty)
        .filter(|ty| class != 0 && !ty.is_soft() && (!ty.is_vector() || legality.registers(*ty).0.lane() == ty.lane()));
    match own.into_iter().chain(others).filter(|held| held.bits() >= ty.bits()).find(fits) {
        Some(held) if reg.number() < 64 && ty != ValueType::F80 => Ok((held, legality.registers(held).0)),
        _ => Err(Error::unsupported(format_args!("an operand of type {ty} in that register"))),
    }
}

impl Placer<'_, '_> {
    /// Registers that are asked for by name are placed first, and outputs before inputs.
    fn place(&mut self, constraints: &Constraints<'_>, given: &[Argument]) -> Result<Vec<Operand>> {
        let (all, mut exits) = (&constraints.operands, 0..);
        let mut operands: Vec<Operand> = all
            .iter()
            .map(|each| Operand::Exit(if each.role == Role::Exit { exits.next().unwrap_or(0) } else { 0 }))
            .collect();
        let mut order: Vec<usize> = (0..all.len()).filter(|&index| all[index].role != Role::Exit).collect();
        order.sort_by_key(|&index| {
            let each = &all[index];
            (
                each.tied_to().is_some(),
                each.named_register().is_none() || each.flag().is_some(),
                each.role != Role::Output,
            )
        });
        let tied: Vec<usize> = all.iter().filter_map(Constraint::tied_to).collect();
        for index in order {
            let constraint = &all[index];
            let is_read = constraint.role == Role::Input || constraint.is_early || tied.contains(&index);
            operands[index] = match (given[index], constraint.tied_to()) {
                (Argument::Value(value), Some(output))
                    if all.get(output).is_some_and(|each| each.role == Role::Output) =>
                {
                    self.tie(value, operands[output], given[output])?
                }
                (Argument::Value(value), _) => self.place_argument(constraint, value)?,
                (Argument::Result(ty), _) => {
                    Operand::Register(self.register_for(constraint, ty, [is_read, true])?, ty.bytes())
                }
                (Argument::Nothing, _) => continue,
            };
        }
        Ok(operands)
    }

    fn tie(&mut self, value: SDValue, output: Operand, given: Argument) -> Result<Operand> {
        match (output, given) {
            (Operand::Register(reg, _), _) => return self.pass(reg, value),
            (_, Argument::Value(address)) => self.builder.store(value, address, MemOperand::aligned(1)),
            _ => {}
        }
        Ok(output)
    }

    fn place_argument(&mut self, constraint: &Constraint<'_>, value: SDValue) -> Result<Operand> {
        let (inline, ty) = (&self.dialect.inline, self.builder.dag.ty(value));
        let takes_memory = constraint.allows("moVgX<>") || constraint.allows(inline.memory_letters);
        let takes_register = constraint.named_register().is_some() || !self.candidates(constraint, ty).is_empty();
        let constant = self.constant(value).filter(|&(symbol, number)| match takes_register {
            _ if constraint.is_indirect => false,
            // The limits of the target's own letters need not be known where a register will do.
            true => {
                constraint.allows("X") || constraint.allows("ing") && symbol.is_none() && (0..128).contains(&number)
            }
            false => constraint.allows("insX") || constraint.allows(inline.constant_letters),
        });
        if let Some((symbol, number)) = constant {
            return Ok(Operand::Constant(symbol, number));
        } else if takes_register && !constraint.is_indirect {
            let reg = self.register_for(constraint, ty, [true, false])?;
            return self.pass(reg, value);
        } else if !takes_memory || constraint.is_indirect && ty != ValueType::POINTER {
            bail!("the constraint `{}` is not supported, or does not suit its operand", constraint.codes);
        }
        let mut address = value;
        if !constraint.is_indirect {
            address = self.builder.static_allocation(ty.bytes().next_power_of_two().into(), 16);
            self.builder.store(value, address, MemOperand::aligned(16));
        }
        let reg = self.free_register(self.dialect.description.classes[0].order, [true, false])?;
        self.passed.push((reg, address));
        Ok(Operand::Memory(reg))
    }

    fn constant(&self, value: SDValue) -> Option<(Option<SymbolId>, i64)> {
        let dag = &*self.builder.dag;
        let sum = dag.matching(value, Opcode::Add).and_then(|sum| Some((sum[0], dag.signed_constant(sum[1])?)));
        let (base, offset) = sum.unwrap_or((value, 0));
        match dag[base].opcode {
            Opcode::GlobalAddress | Opcode::GotAddress => Some((Some(SymbolId::from_u32(dag[base].immediate)), offset)),
            _ if dag.ty(value) == ValueType::I1 => Some((None, dag.signed_constant(value)? & 1)),
            _ => Some((None, dag.signed_constant(value).filter(|_| !dag.ty(value).is_vector())?)),
        }
    }

    fn pass(&mut self, reg: Reg, value: SDValue) -> Result<Operand> {
        let ty = self.builder.dag.ty(value);
        let (held, _) = held_types(self.builder, reg, ty)?;
        let (dag, legality) = (&mut *self.builder.dag, &self.builder.subtarget.legality);
        let value = if held.bits() == ty.bits() {
            dag.bitcast(value, held)
        } else if held == ValueType::F32 && ty.is_soft() {
            abi::to_carrier(dag, &self.dialect.description.convention, value)
        } else {
            // A word is extended as the registers of some targets hold it.
            let bits = dag.bitcast(value, ValueType::int(ty.bits()));
            let wide = dag.resize(if ty == ValueType::I32 { Opcode::Sext } else { Opcode::Zext }, bits, held.as_int());
            dag.bitcast(wide, held)
        };
        self.passed.push((reg, abi::split(dag, legality, value)[0]));
        Ok(Operand::Register(reg, ty.bytes()))
    }

    /// The registers that a constraint's letters allow, best first.
    fn candidates(&self, constraint: &Constraint<'_>, ty: ValueType) -> Vec<Reg> {
        let (classes, wanted) = (self.dialect.description.classes, u8::from(!ty.is_int() || ty.is_vector()));
        let allowed = self.dialect.inline.registers.iter().filter(|(letters, class, _)| {
            let is_any = constraint.allows("X") && *class == wanted;
            is_any
                || constraint.allows(letters)
                || *class == 0 && (constraint.allows("g") || constraint.flag().is_some())
        });
        let best = allowed.min_by_key(|(_, class, _)| *class != wanted);
        best.map_or(Vec::new(), |(_, class, numbers)| {
            classes[usize::from(*class)].order.iter().copied().filter(|reg| numbers.contains(&reg.number())).collect()
        })
    }

    /// `times` say whether the register is needed when the statement starts, and when it ends.
    fn register_for(&mut self, constraint: &Constraint<'_>, ty: ValueType, times: [bool; 2]) -> Result<Reg> {
        let description = self.dialect.description;
        let Some(name) = constraint.named_register().filter(|_| constraint.flag().is_none()) else {
            let candidates = self.candidates(constraint, ty);
            if candidates.is_empty() {
                return Err(Error::unsupported(format_args!("the constraint `{}`", constraint.codes)));
            }
            return self.free_register(&candidates, times);
        };
        let is_usable = |reg: &Reg| {
            *reg == description.convention.stack_pointer
                || description.classes.iter().any(|class| class.members.contains(*reg))
        };
        let reg = self.mnemonics.named(name, false).filter(is_usable);
        Ok(self
            .take(reg.ok_or_else(|| Error::unsupported(format_args!("an operand in the register `{name}`")))?, times))
    }

    /// One that nothing else has, if there is one; else one that is free at those times.
    fn free_register(&mut self, candidates: &[Reg], times: [bool; 2]) -> Result<Reg> {
        let frame_pointer = self.dialect.description.convention.frame_pointer;
        let find = |[before, after]: [bool; 2]| {
            let is_taken = |reg: Reg| before && self.before.contains(reg) || after && self.after.contains(reg);
            candidates.iter().copied().find(|&reg| reg != frame_pointer && reg.number() < 64 && !is_taken(reg))
        };
        let Some(reg) = find([true; 2]).or_else(|| find(times)) else {
            bail!("inline assembly needs more registers than there are")
        };
        Ok(self.take(reg, times))
    }

    fn take(&mut self, reg: Reg, times: [bool; 2]) -> Reg {
        for (set, is_needed) in [&mut self.before, &mut self.after].into_iter().zip(times) {
            *set |= if is_needed { RegSet::of(reg) } else { RegSet::EMPTY };
        }
        reg
    }
}
