//! Calls.

use super::{Body, Value};
use crate::builder::{CallKind, Parameter, Signature};
use crate::dag::{Block, Opcode, ValueType};
use crate::error::{Error, Result};
use crate::reader::attributes::{FunctionAttributes, FunctionFlags, calling_convention, parameter_attributes};
use crate::reader::intrinsic::Intrinsic;
use crate::reader::lexer::Name;
use crate::reader::module::{Function, group_number};
use crate::reader::signature::flatten;
use crate::reader::types::Type;

/// A call may leave out how the function that it names wants a value passed.
fn inherit(written: &mut [Parameter], declared: &[Parameter]) {
    for (written, declared) in
        written.iter_mut().zip(declared).take_while(|(written, declared)| written.ty == declared.ty)
    {
        (written.extension, written.by_value) =
            (written.extension.or(declared.extension), written.by_value.or(declared.by_value));
    }
}

impl<'m, 'a> Body<'_, 'm, 'a> {
    /// `first` is the word that the instruction starts with.
    pub(super) fn read_call(&mut self, first: &[u8]) -> Result<Value> {
        if first.ends_with(b"tail") {
            self.lexer.expect_word("call")?;
        }
        let (value, next) = self.read_callee_and_arguments(first)?;
        if first == b"invoke" || first == b"callbr" {
            // An intrinsic never unwinds, so its edges have yet to be read.
            let next = next.map_or_else(|| self.read_invoke_edges().map(|edges| edges[0]), Ok)?;
            self.builder.jump(next);
        }
        Ok(value)
    }

    fn read_invoke_edges(&mut self) -> Result<[Block; 2]> {
        let next = self.lexer.expect_word("to").and_then(|()| self.label())?;
        Ok([next, self.lexer.expect_word("unwind").and_then(|()| self.label())?])
    }

    /// Returns the result; and where an `invoke` goes on, if that has been read.
    fn read_callee_and_arguments(&mut self, first: &[u8]) -> Result<(Value, Option<Block>)> {
        self.read_flags()?;
        let guarantees_jump = calling_convention(&mut self.lexer)?;
        let result_attributes = parameter_attributes(&mut self.lexer, &mut self.scratch.types)?;
        let (result, named) = (self.ty()?, self.read_function_type()?);

        let start = self.lexer;
        if start.at_word("asm") || first == b"callbr" {
            return self.read_inline_assembly(result, first == b"callbr");
        }
        let symbol = match (start.peek() == b'@').then(|| self.module.symbol(&mut self.lexer)).transpose() {
            // Since LLVM 21 an intrinsic need not be declared.
            Err(error) => match { start }.name(b'@')? {
                Name::Text(name) if name.starts_with(b"llvm.") => {
                    return Ok((self.read_intrinsic_call(Intrinsic::named(&name), &name, start.offset, result)?, None));
                }
                _ => return Err(error),
            },
            Ok(symbol) => symbol,
        };
        let function: Option<&'m Function<'a>> = symbol.and_then(|symbol| self.module.function(symbol));
        if let Some(name) =
            symbol.map(|symbol| &self.module.module.symbols[symbol].name).filter(|name| name.starts_with(b"llvm."))
        {
            let intrinsic = function.and_then(|function| function.intrinsic);
            return Ok((self.read_intrinsic_call(intrinsic, name, start.offset, result)?, None));
        }
        let mut callee = match symbol {
            Some(symbol) => self.builder.symbol_address(symbol),
            None => self.scalar(ValueType::POINTER)?,
        };
        self.read_arguments_of_call()?;
        let mut flags = self.read_call_attributes(false)?;
        let edges = (first == b"invoke").then(|| self.read_invoke_edges()).transpose()?;

        let Signature { parameters, results, named: written_named } = &mut self.scratch.signature;
        *written_named = named;
        results.clear();
        flatten(&self.scratch.types, result, result_attributes, results)?;
        if let Some(Function { signature: Some(declared), attributes, .. }) = function {
            inherit(parameters, &declared.parameters);
            inherit(results, &declared.results);
            *written_named = named.or(declared.named);
            flags.add(attributes.flags);
        }
        let dag = &mut *self.builder.dag;
        let block = dag.current_block();
        dag[block].is_cold |= flags.has(FunctionFlags::COLD);
        dag.frame.returns_twice |= flags.has(FunctionFlags::RETURNS_TWICE);
        if flags.has(FunctionFlags::NO_LAZY_BINDING) && dag[callee].opcode == Opcode::GotAddress {
            // As an opaque value, it is loaded from the GOT and not called through the PLT.
            callee = dag.node(Opcode::Freeze, ValueType::POINTER, &[callee]);
        }
        let kind = match first {
            _ if let Some([_, pad]) = edges => CallKind::Invoke(pad),
            b"musttail" => CallKind::MustTail,
            b"tail" if guarantees_jump && self.is_return_next() => CallKind::MustTail,
            b"tail" if !self.flags.has(FunctionFlags::NO_TAIL_CALLS) => CallKind::Tail,
            _ => CallKind::Normal,
        };
        let values = self.builder.call(callee, &self.scratch.signature, &self.scratch.arguments, kind)?;
        Ok((self.scratch.locals.pack(result, values), edges.map(|edges| edges[0])))
    }

    /// Whether the next instruction returns nothing, or what may be the result of this one.
    fn is_return_next(&self) -> bool {
        let mut ahead = self.lexer;
        while ahead.eat(b',') && ahead.skip_token().and_then(|()| ahead.skip_metadata()).is_ok() {}
        ahead.eat_word("ret") && (ahead.at_word("void") || ahead.skip_token().is_ok() && ahead.peek() == b'%')
    }

    /// Passes the parameter types that a call may spell out, and, if they end in `...`, returns how many scalars they have.
    fn read_function_type(&mut self) -> Result<Option<usize>> {
        let (mut is_variadic, mut is_first, mut named) = (false, true, 0usize);
        if self.lexer.eat(b'(') {
            while self.lexer.next_in_list(b')', &mut is_first)? {
                is_variadic = self.lexer.eat_word("...");
                let ty = if is_variadic { Type::Void } else { self.ty()? };
                named = named.saturating_add(self.scratch.types.leaf_count(ty) as usize);
            }
        }
        Ok(is_variadic.then_some(named))
    }

    pub(super) fn read_arguments_of_call(&mut self) -> Result<()> {
        self.scratch.signature.parameters.clear();
        self.scratch.arguments.clear();
        self.lexer.expect(b'(')?;
        let mut is_first = true;
        while self.lexer.next_in_list(b')', &mut is_first)? {
            if self.lexer.at_word("...") {
                return Err(Error::unsupported("passing on variadic arguments").at(self.lexer.offset));
            }
            let ty = self.ty()?;
            let attributes = parameter_attributes(&mut self.lexer, &mut self.scratch.types)?;
            if attributes.by_value.is_some() && ty != Type::Value(ValueType::POINTER) {
                return Err(self.lexer.error("`byval` needs a pointer"));
            }
            let value = self.value(ty)?;
            flatten(&self.scratch.types, ty, attributes, &mut self.scratch.signature.parameters)?;
            self.scratch.arguments.extend_from_slice(self.scratch.locals.scalars(&value));
        }
        Ok(())
    }

    /// What follows the arguments. Bundles are for the optimiser only on an intrinsic that does nothing.
    pub(super) fn read_call_attributes(&mut self, may_have_bundles: bool) -> Result<FunctionFlags> {
        let mut flags = FunctionFlags::default();
        loop {
            let start = self.lexer;
            match start.peek() {
                b'#' if start.peek_second().is_ascii_digit() => {
                    let number = group_number(&mut self.lexer)?;
                    flags.add(
                        self.module
                            .attribute_groups
                            .get(&number)
                            .ok_or_else(|| start.error(format!("the attribute group `#{number}` is not defined")))?
                            .flags,
                    );
                }
                b'[' if may_have_bundles => self.lexer.skip_group()?,
                b'[' => return Err(Error::unsupported("an operand bundle").at(start.offset)),
                b'%' | b',' => return Ok(flags),
                _ => {
                    let mut written = FunctionAttributes::default();
                    if !written.parse_one(&mut self.lexer)? {
                        return Ok(flags);
                    }
                    flags.add(written.flags);
                }
            }
        }
    }

    fn read_intrinsic_call(
        &mut self,
        intrinsic: Option<Intrinsic>,
        name: &[u8],
        offset: usize,
        result: Type,
    ) -> Result<Value> {
        let (start, name) = (self.lexer, String::from_utf8_lossy(&name["llvm.".len()..]));
        if intrinsic == Some(Intrinsic::Ignored) {
            if self.lexer.peek() != b'(' {
                return Err(self.lexer.expected("`(`"));
            }
            return self.lexer.skip_group().and_then(|()| self.read_call_attributes(true)).map(|_| Value::Void);
        } else if let Some(operation) = name.strip_prefix("experimental.constrained.") {
            let value = self.read_constrained(operation, result)?;
            return self.read_call_attributes(false).map(|_| value);
        } else if intrinsic.is_none()
            && !self.builder.subtarget.description.intrinsics.iter().any(|each| each.is_named(&name))
        {
            return Err(Error::unsupported(format_args!("the intrinsic `llvm.{}`", name.escape_debug())).at(offset));
        }
        self.read_arguments_of_call()?;
        self.read_call_attributes(false)?;
        let arguments = smallvec::SmallVec::<[_; 5]>::from_slice(&self.scratch.arguments);
        let wanted = self.scratch.types.leaves(result)?;
        let ty = wanted.first().map(|leaf| leaf.0);
        let values = match intrinsic {
            Some(intrinsic) => self.build_intrinsic(intrinsic, &arguments, ty)?,
            None => {
                let results: Vec<_> = wanted.iter().map(|leaf| leaf.0).collect();
                Some(self.build_target_intrinsic(&name, &arguments, &results).map_err(|error| error.at(offset))?)
            }
        };
        match values.filter(|values| {
            values.iter().map(|&value| self.builder.dag.ty(value)).eq(wanted.iter().map(|leaf| leaf.0))
        }) {
            Some(values) => Ok(self.scratch.locals.pack(result, values)),
            None => Err(start.error("these are not the types that the intrinsic takes and gives")),
        }
    }
}
