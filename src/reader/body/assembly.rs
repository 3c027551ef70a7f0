//! Calls of inline assembly, and `callbr`.

use super::{Body, Value};
use crate::dag::{Block, IntCond};
use crate::error::{Error, Result, bail};
use crate::reader::module::InlineText;
use crate::reader::types::Type;

impl Body<'_, '_, '_> {
    /// Returns the result; and where a `callbr` goes on if it does not jump.
    pub(super) fn read_inline_assembly(&mut self, result: Type, is_branch: bool) -> Result<(Value, Option<Block>)> {
        let (start, inline) = (self.lexer.offset, InlineText::parse(&mut self.lexer)?);
        let (template, constraints) = inline.parts();
        self.read_arguments_of_call()?;
        self.read_call_attributes(false)?;
        let (mut next, mut exits, mut is_first) = (None, Vec::new(), true);
        if is_branch {
            next = Some(self.lexer.expect_word("to").and_then(|()| self.label())?);
            self.lexer.expect(b'[')?;
            while self.lexer.next_in_list(b']', &mut is_first)? {
                exits.push(self.label()?);
            }
        }
        if exits.len() != template.exits {
            bail!("inline assembly needs one `!i` for each block that it may jump to");
        }
        let (Some(mnemonics), Some(declared)) = (&self.module.mnemonics, self.module.inline_assembly.get(&start))
        else {
            return Err(Error::new("expected a space before `asm`").at(start));
        };
        let results: Vec<_> = self.scratch.types.leaves(result)?.iter().map(|leaf| leaf.0).collect();
        let (statements, text) = (&mut self.scratch.statements, (template, &constraints, declared));
        let built = mnemonics.build(&mut self.builder, text, &self.scratch.arguments, &results, statements.len());
        let (mut statement, mut values) = built.map_err(|error| error.at(start))?;
        statement.may_call |= inline.needs_aligned_stack;
        statements.push(statement);
        if let Some(taken) = values.get(results.len()).copied() {
            values.pop();
            for (exit, number) in exits.into_iter().zip(1..) {
                let is_taken = self.builder.dag.icmp_constant(IntCond::Eq, taken, number);
                self.builder.exit_if(is_taken, exit);
            }
        }
        Ok((self.scratch.locals.pack(result, values), next))
    }
}
