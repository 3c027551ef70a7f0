//! Tells the module of the symbols in its assembly text, and assembles what stands outside functions.

use super::{ModuleText, global};
use crate::assembler::{Assembler, Constraints, Declarer, Dialect, Mnemonics, Template};
use crate::error::{Error, Result};
use crate::machine::Listing;
use crate::module::SymbolId;
use crate::reader::lexer::Lexer;

/// What follows `asm` in a call.
pub(in crate::reader) struct InlineText {
    text: String,
    constraints: String,
    is_intel: bool,
    pub needs_aligned_stack: bool,
}

fn decoded(lexer: &mut Lexer<'_>) -> Result<String> {
    let start = *lexer;
    String::from_utf8(lexer.string()?.into_owned()).map_err(|_| start.error("assembly text must be UTF-8"))
}

impl InlineText {
    pub fn parse(lexer: &mut Lexer<'_>) -> Result<Self> {
        lexer.expect_word("asm")?;
        let [_, needs_aligned_stack, is_intel] =
            ["sideeffect", "alignstack", "inteldialect"].map(|word| lexer.eat_word(word));
        if lexer.at_word("unwind") {
            return Err(Error::unsupported("inline assembly that may unwind").at(lexer.offset));
        }
        let text = decoded(lexer)?;
        Ok(Self { text, constraints: lexer.expect(b',').and_then(|()| decoded(lexer))?, is_intel, needs_aligned_stack })
    }

    pub fn parts(&self) -> (Template<'_>, Constraints<'_>) {
        let constraints = Constraints::parse(&self.constraints);
        (Template { text: &self.text, is_intel: self.is_intel, exits: constraints.exits() }, constraints)
    }
}

impl ModuleText<'_> {
    pub(super) fn scan_module_assembly(&mut self, lexer: &mut Lexer<'_>) -> Result<()> {
        let (text, _) = self.assembly.get_or_insert((String::new(), lexer.offset));
        text.extend([&decoded(lexer)?, "\n"]);
        Ok(())
    }

    /// Returns the module's own assembly, by section.
    pub fn read_assembly(&mut self, dialect: &'static Dialect) -> Result<Vec<(SymbolId, Listing)>> {
        let may_have_inline = self.inline_is_possible();
        let functions = self.functions.iter().filter(|_| may_have_inline);
        let calls: Vec<usize> = functions.flat_map(|function| self.keywords_in(function, "asm")).collect();
        if calls.is_empty() && self.assembly.is_none() {
            return Ok(Vec::new());
        }
        let mnemonics = self.mnemonics.insert(Mnemonics::new(dialect));
        let mut declarer = Declarer::new(mnemonics, &mut self.module);
        let (text, start) = self.assembly.take().unwrap_or_default();
        let own = declarer.declare(&text, false).map_err(|error| error.at(start))?;
        for offset in calls {
            let inline = InlineText::parse(&mut Lexer::new(self.text, offset))?;
            let declared =
                inline.parts().0.outline(declarer.next_number()).and_then(|text| declarer.declare(&text, true));
            self.inline_assembly.insert(offset, declared.map_err(|error| error.at(offset))?);
        }
        for alias in declarer.finish() {
            global::settle_alias(&mut self.module, alias).map_err(|error| error.at(start))?;
        }
        Ok(Assembler::run(mnemonics, &self.module, &own, &text, false).map_err(|error| error.at(start))?.fragments)
    }

    /// One search of the whole text is quicker than one for each function.
    fn inline_is_possible(&self) -> bool {
        memchr::memmem::find(self.text, b"asm").is_some()
    }
}
