//! Terminators and phis.

use super::{Body, Value};
use crate::builder::SwitchCase;
use crate::dag::{Block, Edge, IntCond, SDValue, ValueType, low_mask};
use crate::error::{Result, bail};
use crate::reader::types::Type;

impl Body<'_, '_, '_> {
    #[inline]
    pub(super) fn label(&mut self) -> Result<Block> {
        self.lexer.expect_word("label")?;
        self.block_name()
    }

    #[inline]
    fn comma_and_label(&mut self) -> Result<Block> {
        self.lexer.expect(b',')?;
        self.label()
    }

    /// The weights in the `!prof` metadata that follows, if there are `count` of them.
    #[inline]
    fn weights(&self, count: usize) -> Option<Vec<f32>> {
        let mut lexer = self.lexer;
        while lexer.eat(b',') && lexer.eat(b'!') {
            if lexer.word() == b"prof" {
                return self.module.weights(lexer).filter(|weights| weights.len() == count);
            }
            lexer.skip_metadata().ok()?;
        }
        None
    }

    #[inline]
    pub(super) fn read_branch(&mut self) -> Result<()> {
        if self.lexer.peek() == b'l' {
            return self.label().map(|target| self.builder.jump(target));
        }
        let (condition, targets) = (self.scalar_of(ValueType::I1)?, [self.comma_and_label()?, self.comma_and_label()?]);
        let weights = self.weights(2).map(|weights| [weights[0], weights[1]]);
        self.builder.branch(condition, targets, weights);
        Ok(())
    }

    pub(super) fn read_switch(&mut self) -> Result<()> {
        let value = self.typed_scalar()?;
        let (ty, default) = (self.builder.dag.ty(value), self.comma_and_label()?);
        if !ty.is_int() || ty.is_vector() {
            bail!("`switch` needs an integer");
        }
        self.lexer.expect(b'[')?;
        let mut cases = Vec::new();
        while !self.lexer.eat(b']') {
            let (start, case) = (self.lexer, self.nested(|body| body.scalar_of(ty))?);
            let target = self.comma_and_label()?;
            if ty.bits() > 64 {
                let is_equal = self.builder.dag.icmp(IntCond::Eq, value, case);
                self.builder.exit_if(is_equal, target);
            } else {
                let value =
                    self.builder.dag.unsigned_constant(case).ok_or_else(|| start.expected("an integer constant"))?
                        & low_mask(ty.bits());
                cases.push(SwitchCase { value, target, weight: 1.0 });
            }
        }
        let weights = self.weights(cases.len() + 1);
        cases.iter_mut().zip(weights.iter().flatten().skip(1)).for_each(|(case, &weight)| case.weight = weight);
        self.builder.switch(
            value,
            Edge { target: default, weight: weights.as_ref().map_or(1.0, |weights| weights[0]) },
            cases,
            weights.is_some(),
        )
    }

    pub(super) fn read_indirect_branch(&mut self) -> Result<()> {
        let address = self.scalar_of(ValueType::POINTER)?;
        self.lexer.expect(b',').and_then(|()| self.lexer.expect(b'['))?;
        let (mut targets, mut is_first) = (Vec::new(), true);
        while self.lexer.next_in_list(b']', &mut is_first)? {
            targets.push(self.label()?);
        }
        self.builder.indirect_jump(address, &targets);
        Ok(())
    }

    pub(super) fn read_return(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let value = if ty == Type::Void { Value::Void } else { self.value(ty)? };
        self.builder.ret(self.scratch.locals.scalars(&value))
    }

    /// Whether the constant that comes next makes no node in any block.
    fn is_leaf_next(&self, ty: Type) -> bool {
        let is_small = matches!(ty, Type::Value(ty) if ty.bits() <= 64);
        match self.lexer.peek() {
            b'%' => true,
            b'@' => self
                .module
                .symbol(&mut { self.lexer })
                .is_ok_and(|id| self.builder.module.symbols[id].thread_model.is_none()),
            b'0'..=b'9' | b'-' => is_small,
            _ => matches!(
                self.lexer.peek_word(),
                b"null" | b"undef" | b"poison" | b"true" | b"false" | b"zeroinitializer"
            ),
        }
    }

    pub(super) fn read_phi(&mut self) -> Result<Value> {
        if self.phi_limit < self.scratch.places.len() {
            bail!("a phi must come before the other instructions of its block");
        }
        self.phi_limit += 1;
        self.read_flags()?;
        let ty = self.ty()?;
        self.scratch.incoming.clear();
        while self.lexer.eat(b'[') {
            let current = (!self.is_leaf_next(ty)).then(|| self.builder.begin_edge_value());
            let value = self.value(ty)?;
            let predecessor = self.lexer.expect(b',').and_then(|()| self.block_name())?;
            self.lexer.expect(b']')?;
            current.into_iter().for_each(|current| self.builder.end_edge_value(predecessor, current));
            self.scratch.incoming.push((predecessor, value));
            if !self.eat_operand_comma() {
                break;
            }
        }
        let (locals, incoming) = (&mut self.scratch.locals, &self.scratch.incoming);
        let mut phi = |index: usize, ty: ValueType| {
            self.builder.phi(ty, incoming.iter().map(|(block, value)| (*block, locals.scalars(value)[index])))
        };
        if let Type::Value(ty) = ty {
            return Ok(Value::Scalar(phi(0, ty)));
        }
        let phis: Vec<SDValue> =
            self.scratch.types.leaves(ty)?.iter().enumerate().map(|(index, leaf)| phi(index, leaf.0)).collect();
        Ok(locals.pack(ty, phis))
    }
}
