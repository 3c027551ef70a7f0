//! Landing pads, and going on from them.

use super::{Body, Value};
use crate::dag::{Opcode, SDValue, ValueType};
use crate::error::{Error, Result, bail};
use crate::module::{Caught, Clause, SymbolId};

impl Body<'_, '_, '_> {
    pub(super) fn caught(&self, value: SDValue) -> Result<Caught> {
        match self.builder.dag[value].opcode {
            Opcode::GlobalAddress | Opcode::GotAddress => {
                Ok(Some(SymbolId::from_u32(self.builder.dag[value].immediate)))
            }
            _ if self.builder.dag.is_constant(value, 0) => Ok(None),
            _ => Err(Error::new("a type of exception is a symbol or null")),
        }
    }

    fn read_caught_types(&mut self) -> Result<Vec<Caught>> {
        let value = self.ty().and_then(|ty| self.value(ty))?;
        self.scratch.locals.scalars(&value).iter().map(|&each| self.caught(each)).collect()
    }

    pub(super) fn read_landing_pad(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        if !self.scratch.types.leaves(ty)?.iter().map(|leaf| leaf.0).eq([ValueType::POINTER, ValueType::I32]) {
            return Err(Error::unsupported("a `landingpad` of another type than `{ ptr, i32 }`"));
        }
        let (cleanup, mut clauses) = (self.lexer.eat_word("cleanup").then_some(Clause::Cleanup), Vec::new());
        loop {
            if self.lexer.eat_word("catch") {
                clauses.extend(self.read_caught_types()?.into_iter().map(Clause::Catch));
            } else if self.lexer.eat_word("filter") {
                clauses.push(Clause::Filter(self.read_caught_types()?));
            } else {
                break;
            }
        }
        clauses.extend(cleanup);
        let results = self.builder.landing_pad(clauses)?;
        Ok(self.scratch.locals.aggregate(results))
    }

    pub(super) fn read_resume(&mut self) -> Result<()> {
        let value = self.ty().and_then(|ty| self.value(ty))?;
        match *self.scratch.locals.scalars(&value) {
            [exception, _] if self.builder.dag.ty(exception) == ValueType::POINTER => self.builder.resume(exception),
            _ => bail!("`resume` takes what a `landingpad` gives"),
        }
    }
}
