//! The right side of a selection rule: calls that emit machine instructions.
//!
//! The generator does the chores. It tests that immediates fit and that features are present, folds
//! a load into a `T|mem` operand, and copies values into and out of fixed registers.

use super::scope::{Kind, Scope, Term, Ty, check_arity};
use crate::model::instruction::{Instruction, Operand, OperandKind};
use crate::model::types::Type;
use crate::source::Checked;
use crate::syntax::ast::{Expr, Form, Name, TypeArgument};

impl<'a> Scope<'a> {
    /// `condition(c)` sets the flags from a boolean, and yields the condition code that is then true.
    pub fn condition(&mut self, name: &Name, arguments: &[Expr]) -> Checked<Term> {
        check_arity(name, 1, arguments.len())?;
        let Term { code, kind } = self.of_kind(&arguments[0], "value")?;
        let sole = if let Kind::Value { sole, .. } = &kind { sole.as_str() } else { "false" };
        let code = self.perform(&format!("condition(cx, {code}, {sole} && cx.is_sole_reader({code}))?"));
        Ok(Term { code, kind: Kind::Enum("Condition".to_owned()) })
    }

    fn instruction(&self, name: &Name, types: &[TypeArgument]) -> Checked<&'a Instruction> {
        let ty = match types.first().map(|written| self.type_named(&written.name)).transpose()? {
            Some(Ty::Known(ty)) => Some(ty),
            Some(_) => return name.span.fail("an instruction's type must come from a family, as in `<T: i32 i64>`"),
            None => None,
        };
        let found = self
            .model
            .instructions
            .iter()
            .find(|each| each.name.text == name.text && each.family.as_ref().map(|(_, ty)| *ty) == ty);
        found.ok_or_else(|| {
            name.span.fault(format!(
                "unknown instruction or helper `{}{}`",
                name.text,
                ty.map_or(String::new(), |ty| format!("<{ty}>"))
            ))
        })
    }

    /// Rust for `term` in a register of `wanted`'s class.
    pub fn register(&mut self, term: &Term, wanted: Option<Type>, place: &Expr) -> Checked<String> {
        let (code, found) = match &term.kind {
            Kind::Register(ty) => (term.code.clone(), Some(*ty)),
            Kind::Value { ty, .. } => {
                (format!("cx.reg({})", term.code), if let Ty::Known(ty) = ty { Some(*ty) } else { None })
            }
            other => return place.span.fail(format!("expected a value or a register, found {}", other.name())),
        };
        match (found, wanted) {
            (Some(found), Some(wanted))
                if self.model.machine.class_of(found) != self.model.machine.class_of(wanted) =>
            {
                place.span.fail(format!("expected a register that holds {wanted}, found {found}"))
            }
            _ => Ok(code),
        }
    }

    pub fn emit_instruction(
        &mut self,
        name: &Name,
        types: &[TypeArgument],
        arguments: &[Expr],
        output: usize,
    ) -> Checked<Term> {
        let instruction = self.instruction(name, types)?;
        let operands: Vec<&Operand> =
            instruction.operands.iter().filter(|operand| !matches!(operand.kind, OperandKind::Label)).collect();
        check_arity(name, operands.len(), arguments.len())?;
        self.features |= instruction.features;
        let mut terms = Vec::new();
        for (operand, argument) in operands.iter().zip(arguments) {
            terms.push(match &operand.kind {
                OperandKind::Immediate { .. } => self.of_kind(argument, "int")?,
                OperandKind::Condition(owner) => self.of_kind(argument, &owner.text)?,
                OperandKind::Shape => self.of_kind(argument, "type")?,
                _ => self.term(argument, None)?,
            });
        }
        if instruction.is("commutative") && instruction.has_memory_twin() {
            self.put_load_second(&mut terms);
        }
        let inst = self.fresh();
        let forms = self.model.instructions.iter().filter(|other| other.is_form_of(instruction)).skip(1);
        let opcode = forms.fold(instruction.constant(), |earlier, form| {
            format!(
                "if cx.features.contains(Features({:#x})) {{ {} }} else {{ {earlier} }}",
                form.features,
                form.constant()
            )
        });
        self.body += &format!("let mut {inst} = Inst::new({opcode});\n");
        for ((operand, term), argument) in operands.iter().zip(&terms).zip(arguments) {
            let statement = self.set_operand(&inst, operand, term, argument)?;
            self.body += &statement;
        }
        let (code, ty) = match instruction.outputs.get(output).map(|output| &output.kind) {
            Some(OperandKind::Register { ty, .. }) => (format!("cx.define({inst}, {})", ty.rust()), *ty),
            Some(OperandKind::Fixed { ty, register }) => {
                (format!("{{ cx.emit({inst}); cx.copy_from(Reg::physical({register}), {}) }}", ty.rust()), *ty)
            }
            _ if output == 0 => return Ok(Term { code: self.perform(&format!("cx.emit({inst})")), kind: Kind::Unit }),
            _ => return name.span.fail(format!("`{}` has no output {output}", name.text)),
        };
        Ok(Term { code: self.perform(&code), kind: Kind::Register(ty) })
    }

    fn put_load_second(&mut self, terms: &mut [Term]) {
        if let [
            Term { code: left, kind: Kind::Value { sole: left_sole, .. } },
            Term { code: right, kind: Kind::Value { sole: right_sole, .. } },
        ] = terms
            && left_sole == right_sole
        {
            let pair = self.perform(&format!("cx.load_second({left}, {right})"));
            (*left, *right) = (format!("{pair}.0"), format!("{pair}.1"));
        }
    }

    fn set_operand(&mut self, inst: &str, operand: &Operand, term: &Term, place: &Expr) -> Checked<String> {
        let code = &term.code;
        Ok(match (&operand.kind, &term.kind) {
            (OperandKind::Register { .. }, Kind::Address) if operand.either => {
                format!("{inst}.use_memory_twin({code});\n")
            }
            (OperandKind::Register { ty, slot }, kind) => {
                let in_register = format!("{inst}.regs[{slot}] = {};\n", self.register(term, Some(*ty), place)?);
                match kind {
                    Kind::Value { sole, .. } if operand.either => format!(
                        "match cx.as_memory({code}, {}, {sole}, helpers::address) {{\nSome(address) => {inst}.use_memory_twin(address),\nNone => {{ {in_register} }}\n}}\n",
                        ty.bytes()
                    ),
                    _ => in_register,
                }
            }
            (OperandKind::Fixed { ty, register }, _) => {
                let source = self.register(term, Some(*ty), place)?;
                format!("let source = {source};\ncx.copy_to(Reg::physical({register}), source);\n")
            }
            (OperandKind::Address { .. } | OperandKind::Symbol, Kind::Address) => {
                format!("{inst}.set_address({code});\n")
            }
            (OperandKind::Address { .. } | OperandKind::Symbol, Kind::Value { .. }) => {
                format!("{inst}.set_address(helpers::address(cx, {code}));\n")
            }
            (OperandKind::Immediate { min, max, is_second }, _) => {
                match place.form {
                    Form::Number(number) if !(*min..=*max).contains(&number) => {
                        return place.span.fail(format!("this must lie between {min} and {max}"));
                    }
                    Form::Number(_) => {}
                    _ if *min == i128::from(i64::MIN) => {}
                    _ => {
                        self.test(&format!("({min}..={max}).contains(&{code})"));
                        self.guarded = true;
                    }
                }
                format!("{inst}.{} = {code} as _;\n", if *is_second { "displacement" } else { "imm" })
            }
            (OperandKind::Shape, _) => format!("{inst}.shape = {code};\n"),
            (OperandKind::Condition(_), _) => format!("{inst}.cond = {code} as u8;\n"),
            (_, kind) => return place.span.fail(format!("expected an address, found {}", kind.name())),
        })
    }
}
