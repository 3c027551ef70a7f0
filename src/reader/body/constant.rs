//! Constants as nodes.

use super::instruction::Operation;
use super::{Body, Value};
use crate::dag::{SDValue, ValueType};
use crate::error::{Error, Result};
use crate::reader::literal;
use crate::reader::types::{MAX_NESTING, Members, Type, too_deep};

impl Body<'_, '_, '_> {
    /// Runs `read` one level deeper in a constant.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(too_deep(&self.lexer));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    #[inline]
    pub(super) fn scalar_constant(&mut self, ty: ValueType) -> Result<SDValue> {
        if ty.is_int()
            && !ty.is_vector()
            && let Some(number) = self.lexer.small_integer()
        {
            return Ok(self.builder.dag.constant(ty, number));
        }
        let start = self.lexer.offset;
        self.other_constant(ty).map_err(|error| error.at(start))
    }

    fn other_constant(&mut self, ty: ValueType) -> Result<SDValue> {
        let (start, word, is_pointer) = (self.lexer, self.lexer.peek_word(), ty == ValueType::POINTER);
        let mismatch = || start.expected(&format!("a value of type {ty}"));
        match (self.lexer.peek(), word) {
            (b'@', _) if is_pointer => {
                let symbol = self.module.symbol(&mut self.lexer)?;
                // Outside a function, it is what an alias names.
                return Ok(match self.variadics {
                    Some(_) => self.builder.symbol_address(symbol),
                    None => crate::abi::symbol_address(self.builder.dag, self.builder.module, symbol),
                });
            }
            (b'<', _) => return self.read_lanes(ty).map(|lanes| self.builder.dag.build_vector(ty, &lanes)),
            (b'0'..=b'9' | b'-' | b'+', _) if ty.is_float() && !ty.is_vector() => {
                return literal::float(&mut self.lexer, ty).map(|bits| self.builder.dag.constant(ty, bits as i128));
            }
            (b'0'..=b'9' | b'-', _) | (_, [b's' | b'u', b'0', b'x', ..]) if !ty.is_vector() && ty.is_int() => {
                let pieces = literal::wide_integer(&mut self.lexer)?;
                return Ok(if ty.bits() <= 64 {
                    self.builder.dag.constant(ty, pieces[0].into())
                } else {
                    self.builder.dag.wide_constant(ty, &pieces)
                });
            }
            _ => self.lexer.advance(word.len()),
        }
        let value = match word {
            b"null" if is_pointer => self.builder.dag.constant(ty, 0),
            b"zeroinitializer" => self.builder.dag.constant(ty, 0),
            b"true" | b"false" if ty == ValueType::I1 => self.builder.dag.constant(ty, (word == b"true").into()),
            b"undef" | b"poison" => self.builder.dag.undef(ty),
            b"splat" if ty.is_vector() => {
                let lane = self.lexer.expect(b'(').and_then(|()| self.nested(|body| body.scalar_of(ty.lane())))?;
                self.lexer.expect(b')')?;
                self.builder.dag.build_vector(ty, &vec![lane; ty.lanes() as usize])
            }
            b"blockaddress" => {
                let (function, block) = self.module.block_address(&mut self.lexer)?;
                let label =
                    self.module.labels.get(&function).and_then(|labels| labels.get(&block)).ok_or_else(mismatch)?;
                self.builder.symbol_address(label.0)
            }
            b"no_cfi" => self.nested(|body| body.scalar(ValueType::POINTER))?,
            b"select" => match self.lexer.expect(b'(').and_then(|()| self.nested(Self::read_select))? {
                Value::Scalar(value) => self.lexer.expect(b')').map(|()| value)?,
                _ => return Err(mismatch()),
            },
            b"asm" => return Err(Error::unsupported("inline assembly")),
            b"dso_local_equivalent" | b"ptrauth" | b"addrspacecast" => {
                return Err(Error::unsupported(format_args!("`{}`", word.escape_ascii())));
            }
            _ => {
                let operation = Operation::named(word).ok_or_else(mismatch)?;
                self.nested(|body| body.read_operation(operation, true))?
            }
        };
        if self.builder.dag.ty(value) == ty { Ok(value) } else { Err(mismatch()) }
    }

    /// `<lane, ...>`
    pub(super) fn read_lanes(&mut self, ty: ValueType) -> Result<Vec<SDValue>> {
        let (start, mut lanes, mut is_first) = (self.lexer, Vec::new(), true);
        self.lexer.expect(b'<')?;
        while self.lexer.next_in_list(b'>', &mut is_first)? {
            lanes.push(self.nested(|body| body.scalar_of(ty.lane()))?);
        }
        if ty.is_vector() && lanes.len() == ty.lanes() as usize {
            Ok(lanes)
        } else {
            Err(start.expected(&format!("a value of type {ty}")))
        }
    }

    /// Whether a constant that stands for all zeros, or for anything, comes next; if so, it is passed.
    pub(super) fn eat_blank(&mut self) -> bool {
        ["zeroinitializer", "undef", "poison"].iter().any(|word| self.lexer.eat_word(word))
    }

    /// Reads `[...]`, `{...}` or `<{...}>`. `member` reads each value, given its type and its offset.
    pub(super) fn read_members(
        &mut self,
        ty: Type,
        mut member: impl FnMut(&mut Self, Type, u64) -> Result<()>,
    ) -> Result<()> {
        let start = self.lexer;
        let is_array = matches!(ty, Type::Aggregate(index) if matches!(self.scratch.types.aggregate(index).members, Members::Array(..)));
        let (is_packed, (open, close)) =
            (!is_array && self.lexer.eat(b'<'), if is_array { (b'[', b']') } else { (b'{', b'}') });
        self.lexer.expect(open)?;
        let (mut count, mut is_first) = (0, true);
        while self.lexer.next_in_list(close, &mut is_first)? {
            let (here, mark) = (self.lexer, self.scratch.types.mark());
            let (declared, offset, _) =
                self.scratch.types.member(ty, count).ok_or_else(|| here.error("this constant has too many members"))?;
            let written = self.ty()?;
            if !self.scratch.types.are_alike(written, declared) {
                return Err(here.error("this member has another type than its place"));
            }
            self.scratch.types.forget_since(mark);
            self.nested(|body| member(body, declared, offset))?;
            count += 1;
        }
        if self.scratch.types.member(ty, count).is_some() {
            return Err(start.error("this constant has too few members"));
        }
        if is_packed { self.lexer.expect(b'>') } else { Ok(()) }
    }

    /// The bytes of `c"..."`, if that comes next.
    pub(super) fn read_text(&mut self, ty: Type) -> Result<Option<Vec<u8>>> {
        let start = self.lexer;
        if start.peek() != b'c' || start.peek_second() != b'"' {
            return Ok(None);
        }
        self.lexer.advance(1);
        let bytes = self.lexer.string()?.into_owned();
        match ty {
            Type::Aggregate(index) if matches!(self.scratch.types.aggregate(index).members, Members::Array(Type::Value(ValueType::I8), count) if count == bytes.len() as u64) => {
                Ok(Some(bytes))
            }
            _ => Err(start.error(format!("this string has the type [{} x i8]", bytes.len()))),
        }
    }

    pub(super) fn aggregate_constant(&mut self, ty: Type) -> Result<Value> {
        let leaves = self.scratch.types.leaves(ty)?;
        let (mut scalars, is_zero) = (Vec::with_capacity(leaves.len()), self.lexer.at_word("zeroinitializer"));
        if self.eat_blank() {
            scalars.extend(leaves.iter().map(|&(leaf, _)| {
                if is_zero { self.builder.dag.constant(leaf, 0) } else { self.builder.dag.undef(leaf) }
            }));
        } else if let Some(bytes) = self.read_text(ty)? {
            scalars.extend(bytes.into_iter().map(|byte| self.builder.dag.constant(ValueType::I8, byte.into())));
        } else {
            self.read_members(ty, |body, member, _| {
                body.value(member).map(|value| scalars.extend_from_slice(body.scratch.locals.scalars(&value)))
            })?;
        }
        Ok(self.scratch.locals.pack(ty, scalars))
    }
}
