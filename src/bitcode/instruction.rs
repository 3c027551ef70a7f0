//! One instruction's record, as a line of text.
//!
//! An operand is the distance back to its value. One that lies ahead is followed by its type, where
//! that is not implied.

use super::constants::{BINARY, CASTS, write_comparison};
use super::function::Decoder;
use super::malformed;
use super::module::write_convention;
use super::stream::{Record, signed};
use super::text::Text;
use super::types::{Shape, Types};
use crate::error::{Error, Result};

const CALL: u64 = 34;
const INVOKE: u64 = 13;
const BRANCHING_CALL: u64 = 57;

const ORDERINGS: [&str; 7] = ["", " unordered", " monotonic", " acquire", " release", " acq_rel", " seq_cst"];
const UPDATES: [&str; 21] = [
    "xchg ",
    "add ",
    "sub ",
    "and ",
    "nand ",
    "or ",
    "xor ",
    "max ",
    "min ",
    "umax ",
    "umin ",
    "fadd ",
    "fsub ",
    "fmax ",
    "fmin ",
    "uinc_wrap ",
    "udec_wrap ",
    "usub_cond ",
    "usub_sat ",
    "fmaximum ",
    "fminimum ",
];

/// A value's number and type.
#[derive(Clone, Copy)]
struct Operand(usize, u64);

struct Writer<'w, 'm> {
    decoder: &'w mut Decoder<'m>,
    types: &'m Types,
    fields: &'w [u64],
}

/// Returns whether the instruction ends its block.
#[inline]
pub fn write(decoder: &mut Decoder<'_>, record: &Record<'_>) -> Result<bool> {
    let mut writer = Writer { types: &decoder.module.types, decoder, fields: &record.fields };
    match record.code {
        10 | 11 | 12 | 15 | 31 | 39 => writer.terminator(record.code).map(|()| true),
        CALL | INVOKE | BRANCHING_CALL => writer.call(record.code).map(|()| record.code != CALL),
        36 | 44 | 45 => writer.effect(record.code).map(|()| false),
        code => {
            let name = writer.name_result();
            let ty = writer.operation(code)?;
            decoder.values.add_local(ty, name);
            Ok(false)
        }
    }
}

impl Writer<'_, '_> {
    #[inline]
    fn field(&mut self) -> u64 {
        self.fields.split_off_first().copied().unwrap_or(0)
    }

    #[inline(always)]
    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Text {
        self.decoder.text.put(text)
    }

    #[inline]
    fn name_result(&mut self) -> usize {
        let name = self.decoder.values.count().wrapping_add(self.decoder.shift);
        self.decoder.text.local(name).put("=");
        name
    }

    #[inline]
    fn relative(&mut self) -> usize {
        (self.decoder.values.count() as u32).wrapping_sub(self.field() as u32) as usize
    }

    #[inline]
    fn operand(&mut self) -> Operand {
        let number = self.relative();
        Operand(number, self.decoder.values.type_of(number).unwrap_or_else(|| self.field()))
    }

    #[inline]
    fn operand_of(&mut self, ty: u64) -> Operand {
        Operand(self.relative(), ty)
    }

    #[inline]
    fn value(&mut self, number: usize) -> Result<()> {
        let Decoder { values, text, shift, .. } = self.decoder;
        if number >= values.count() {
            text.local(number.wrapping_add(*shift));
            return Ok(());
        }
        values.write(number, self.types, text)
    }

    #[inline]
    fn typed(&mut self, Operand(number, ty): Operand) -> Result<()> {
        self.decoder.text.put_padded(self.types.padded(ty)).put(" ");
        self.value(number)
    }

    #[inline]
    fn list<const N: usize>(&mut self, operands: [Operand; N]) -> Result<()> {
        operands.into_iter().enumerate().try_for_each(|(index, operand)| {
            self.decoder.text.put_if(index > 0, ",");
            self.typed(operand)
        })
    }

    #[inline]
    fn label(&mut self, before: &str, block: u64) {
        self.put(before).put("label ").local(block as usize);
    }

    fn labels(&mut self, blocks: &[u64]) {
        self.put("[");
        blocks.iter().enumerate().for_each(|(index, &block)| self.label(if index > 0 { "," } else { "" }, block));
        self.put("]");
    }

    /// Scope zero is that of a single thread.
    fn ordering(&mut self, ordering: u64, scope: u64) -> &mut Text {
        self.decoder.text.put_if(scope == 0, " syncscope(\"singlethread\")").word(&ORDERINGS, ordering)
    }

    fn terminator(&mut self, code: u64) -> Result<()> {
        match (code, self.fields) {
            (10, []) => _ = self.put("ret void"),
            (10 | 39, _) => {
                let value = self.operand();
                self.put(if code == 10 { "ret " } else { "resume " });
                self.typed(value)?;
            }
            (11, &[target]) => self.label("br ", target),
            (11, _) => {
                let (yes, no, condition) = (self.field(), self.field(), self.relative());
                self.put("br i1 ");
                self.value(condition)?;
                [yes, no].into_iter().for_each(|target| self.label(",", target));
            }
            (15, _) => _ = self.put("unreachable"),
            _ => {
                let ty = self.field();
                let value = self.operand_of(ty);
                self.put(if code == 12 { "switch " } else { "indirectbr " });
                self.typed(value)?;
                self.put(",");
                let Some((&default, cases)) = self.fields.split_first().filter(|_| code == 12) else {
                    self.labels(self.fields);
                    return Ok(());
                };
                self.label("", default);
                self.put("[");
                for &[case, target] in cases.as_chunks().0 {
                    self.put(" ");
                    self.typed(Operand(case as usize, ty))?;
                    self.label(",", target);
                }
                self.put("]");
            }
        }
        Ok(())
    }

    fn effect(&mut self, code: u64) -> Result<()> {
        if code == 36 {
            let (ordering, scope) = (self.field(), self.field());
            self.put("fence");
            self.ordering(ordering, scope);
            return Ok(());
        }
        let (address, value, alignment, is_volatile) =
            (self.operand(), self.operand(), self.field(), self.field() != 0);
        self.put(if code == 45 { "store atomic " } else { "store " }).put_if(is_volatile, "volatile ");
        self.list([value, address])?;
        self.end_access(code == 45, alignment);
        Ok(())
    }

    #[inline]
    fn end_access(&mut self, is_atomic: bool, alignment: u64) {
        if is_atomic {
            let (ordering, scope) = (self.field(), self.field());
            self.ordering(ordering, scope);
        }
        self.decoder.text.alignment(",align ", alignment);
    }

    fn is_float(&self, ty: u64) -> bool {
        match *self.types.shape(ty) {
            Shape::Vector { lane, .. } => matches!(self.types.shape(lane), Shape::Float(_)),
            ref shape => matches!(shape, Shape::Float(_)),
        }
    }

    /// Writes an instruction that has a result, and returns its type.
    #[inline]
    fn operation(&mut self, code: u64) -> Result<u64> {
        let types = self.types;
        match code {
            2 | 28 => {
                let (a, b, opcode, flags) = (self.operand(), self.relative(), self.field(), self.field());
                let (is_float, text) = (self.is_float(a.1), &mut self.decoder.text);
                match opcode {
                    _ if code == 28 => write_comparison(text, opcode),
                    _ if is_float => text.word(&["fadd ", "fsub ", "fmul ", "", "fdiv ", "", "frem "], opcode),
                    0..=2 | 7 => text.word(&BINARY, opcode),
                    _ => text.word(&BINARY, opcode).flags(&[if opcode == 11 { "disjoint " } else { "exact " }], flags),
                };
                self.typed(a)?;
                self.put(",");
                self.value(b).map(|()| if code == 28 { types.with_lanes_of(a.1, types.boolean) } else { a.1 })
            }
            3 => {
                let (value, ty, opcode, flags) = (self.operand(), self.field(), self.field(), self.field());
                self.decoder.text.word(&CASTS, opcode).put_if(matches!(opcode, 1 | 5) && flags & 1 == 1, "nneg ");
                self.typed(value)?;
                self.put(" to ").put_padded(types.padded(ty));
                Ok(ty)
            }
            43 => {
                let (_, pointee, base) = (self.field(), self.field(), self.operand());
                self.put("getelementptr ").put_padded(types.padded(pointee)).put(",");
                let mut ty = self.typed(base).map(|()| base.1)?;
                while !self.fields.is_empty() {
                    let index = self.operand();
                    self.put(",");
                    self.typed(index)?;
                    ty = if matches!(types.shape(ty), Shape::Vector { .. }) {
                        ty
                    } else {
                        types.with_lanes_of(index.1, ty)
                    };
                }
                Ok(ty)
            }
            20 | 41 => {
                let (address, ty, alignment, is_volatile) =
                    (self.operand(), self.field(), self.field(), self.field() != 0);
                self.put(if code == 41 { "load atomic " } else { "load " })
                    .put_if(is_volatile, "volatile ")
                    .put_padded(types.padded(ty))
                    .put(",");
                self.typed(address)?;
                self.end_access(code == 41, alignment);
                Ok(ty)
            }
            16 => {
                let (ty, here) = (self.field(), self.decoder.values.count());
                self.put("phi ").put_padded(types.padded(ty));
                for (index, &[distance, block]) in self.fields.as_chunks().0.iter().enumerate() {
                    self.put(if index == 0 { " [" } else { ",[" });
                    self.value(here.wrapping_sub(signed(distance) as usize))?;
                    self.put(",").local(block as usize).put("]");
                }
                Ok(ty)
            }
            29 => {
                let yes = self.operand();
                let (no, condition) = (self.operand_of(yes.1), self.operand());
                self.put("select ");
                self.list([condition, yes, no]).map(|()| yes.1)
            }
            _ => self.rare_operation(code),
        }
    }

    fn rare_operation(&mut self, code: u64) -> Result<u64> {
        let types = self.types;
        match code {
            19 => {
                let [ty, count_type, count, packed, space] = [(); 5].map(|()| self.field());
                self.put("alloca ").flags(&["inalloca ", "", "swifterror "], packed >> 5).put_padded(types.padded(ty));
                // LLVM prints no count of one, and reading one would make a constant of its own.
                let start = self.decoder.text.bytes.len();
                self.put(",");
                self.typed(Operand(count as usize, count_type))?;
                if self.decoder.text.bytes[start..] == *b",i32 1" {
                    self.decoder.text.bytes.truncate(start);
                }
                self.decoder.text.alignment(",align ", packed & 31 | (packed >> 8 & 7) << 5);
                self.decoder.text.put_if(space != 0, ",addrspace(1)");
                Ok(types.find(&Shape::Pointer))
            }
            23 => {
                let list_type = self.field();
                let (list, ty) = (self.operand_of(list_type), self.field());
                self.put("va_arg ");
                self.typed(list)?;
                self.put(",").put_padded(types.padded(ty));
                Ok(ty)
            }
            47 => {
                let (ty, is_cleanup) = (self.field(), self.field() != 0);
                self.put("landingpad ").put_padded(types.padded(ty)).put_if(is_cleanup, " cleanup");
                self.field();
                while !self.fields.is_empty() {
                    let (is_filter, clause) = (self.field() != 0, self.operand());
                    self.put(if is_filter { " filter " } else { " catch " });
                    self.typed(clause)?;
                }
                Ok(ty)
            }
            6 | 7 | 8 | 26 | 27 | 46 | 56 | 58 | 59 => {
                let first = self.operand();
                self.operation_on(code, first)
            }
            48..=52 => Err(Error::unsupported("Windows exception handling")),
            _ => Err(Error::unsupported(format_args!("the instruction with the code {code}"))),
        }
    }

    fn operation_on(&mut self, code: u64, first: Operand) -> Result<u64> {
        let (types, lane) = (self.types, self.types.member(first.1, 0));
        match code {
            6 => {
                let index = self.operand();
                self.put("extractelement ");
                self.list([first, index]).map(|()| lane)
            }
            7 | 8 => {
                let (second, last) = (self.operand_of(if code == 7 { lane } else { first.1 }), self.operand());
                self.put(if code == 7 { "insertelement " } else { "shufflevector " });
                self.list([first, second, last])
                    .map(|()| if code == 7 { first.1 } else { types.with_lanes_of(last.1, lane) })
            }
            26 | 27 => {
                if code == 26 {
                    self.put("extractvalue ");
                    self.typed(first)?;
                } else {
                    let member = self.operand();
                    self.put("insertvalue ");
                    self.list([first, member])?;
                }
                self.fields.iter().for_each(|&index| _ = self.decoder.text.put(",").number(index));
                Ok(self.fields.iter().filter(|_| code == 26).fold(first.1, |ty, &index| types.member(ty, index)))
            }
            46 => {
                let expected = self.operand();
                let new = self.operand_of(expected.1);
                let [is_volatile, success, scope, failure, is_weak, alignment] = [(); 6].map(|()| self.field());
                self.put("cmpxchg ").put_if(is_weak != 0, "weak ").put_if(is_volatile != 0, "volatile ");
                self.list([first, expected, new])?;
                self.ordering(success, scope).word(&ORDERINGS, failure).alignment(",align ", alignment);
                Ok(types.find(&Shape::Struct([expected.1, types.boolean].into())))
            }
            59 => {
                let value = self.operand();
                let [update, is_volatile, ordering, scope, alignment] = [(); 5].map(|()| self.field());
                self.put("atomicrmw ").put_if(is_volatile != 0, "volatile ").word(&UPDATES, update);
                self.list([first, value])?;
                self.ordering(ordering, scope).alignment(",align ", alignment);
                Ok(value.1)
            }
            _ => {
                self.put(if code == 56 { "fneg " } else { "freeze " });
                self.typed(first).map(|()| first.1)
            }
        }
    }

    fn call(&mut self, code: u64) -> Result<()> {
        let (types, module) = (self.types, self.decoder.module);
        let (attributes, marks) = (module.attributes.list(self.field()), self.field());
        let (has, mut targets) = (|bit: u32| marks >> bit & 1 == 1, [&[][..]; 2]);
        let (name, convention) = match code {
            CALL => {
                // Its fast-math flags.
                if has(17) {
                    self.field();
                }
                (
                    if has(14) {
                        "musttail call "
                    } else if has(0) {
                        "tail call "
                    } else {
                        "call "
                    },
                    marks >> 1,
                )
            }
            INVOKE => {
                targets = [(); 2].map(|()| self.fields.split_off(..1).unwrap_or_default());
                ("invoke ", marks)
            }
            _ => {
                let (next, count) = (self.fields.split_off(..1).unwrap_or_default(), self.field());
                targets = [next, self.fields.split_off(..count as usize).unwrap_or_default()];
                ("callbr ", marks >> 1)
            }
        };
        let Shape::Function { result, parameters, is_variadic } = types.shape(self.field()) else {
            return Err(malformed("a call's type is not that of a function"));
        };
        let (callee, own_name) = (self.operand(), (*types.shape(*result) != Shape::Void).then(|| self.name_result()));
        write_convention(self.put(name), convention & 0x3ff).put(attributes.result()).put_padded(types.padded(*result));
        if *is_variadic {
            parameters.iter().fold(self.put(" ("), |text, &ty| text.put_padded(types.padded(ty)).put(",")).put("...)");
        }
        self.put(" ");
        self.value(callee.0)?;
        self.put("(");
        for index in (0..).take(self.fields.len()) {
            let argument = match parameters.get(index) {
                Some(&ty) => self.operand_of(ty),
                None if self.fields.is_empty() => break,
                None => self.operand(),
            };
            self.decoder
                .text
                .put_if(index > 0, ",")
                .put_padded(types.padded(argument.1))
                .put(" ")
                .put(attributes.parameter(index));
            match (types.shape(argument.1), self.decoder.metadata.string(argument.0 as u64)) {
                (Shape::Metadata, Some(string)) => _ = self.put("!").string(string),
                (Shape::Metadata, None) => _ = self.put("!{}"),
                _ => self.value(argument.0)?,
            }
        }
        let has_bundle = std::mem::take(&mut self.decoder.has_bundle);
        self.put(") ").put(attributes.function()).put_if(has_bundle, "[] ");
        if let [&[next], others] = targets {
            self.label("to ", next);
            if code == INVOKE {
                others.iter().for_each(|&pad| self.label(" unwind ", pad))
            } else {
                self.labels(others)
            }
        }
        own_name.into_iter().for_each(|name| self.decoder.values.add_local(*result, name));
        Ok(())
    }
}
