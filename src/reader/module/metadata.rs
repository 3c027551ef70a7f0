//! Metadata. Branch weights, module flags and where the debug information lies are kept, and the rest is passed over.

use super::ModuleText;
use crate::error::{Error, Result};
use crate::reader::attributes::FunctionFlags;
use crate::reader::lexer::{Lexer, Name};

/// Module flags that ask for hardening or another ABI, each with the value that asks for nothing.
const REFUSED_FLAGS: [(&str, &str); 14] = [
    ("kcfi", "0"),
    ("sign-return-address-with-bkey", "0"),
    ("branch-protection-pauth-lr", "0"),
    ("function_return_thunk_extern", "0"),
    ("indirect_branch_cs_prefix", "0"),
    ("override-stack-alignment", "16"),
    ("SkipRaxSetup", "0"),
    ("Code Model", "1"),
    ("stack-protector-guard", ""),
    ("stack-protector-guard-reg", ""),
    ("stack-protector-guard-symbol", ""),
    ("stack-protector-guard-offset", ""),
    ("ptrauth-elf-got", "0"),
    ("ptrauth-sign-personality", "0"),
];

/// Passes `!"name"` and returns the name, if a string comes next.
fn metadata_string<'a>(lexer: &mut Lexer<'a>) -> Option<std::borrow::Cow<'a, [u8]>> {
    (lexer.peek_second() == b'"' && lexer.eat(b'!')).then(|| lexer.string().ok()).flatten()
}

impl<'a> ModuleText<'a> {
    pub(super) fn scan_metadata(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let name = lexer.name(b'!')?;
        lexer.expect(b'=')?;
        lexer.eat_word("distinct");
        let mut inside = *lexer;
        lexer.skip_metadata()?;
        if let Name::Number(number) = name {
            if inside.peek_second() == b'D' {
                self.debug.note(number, inside);
                return Ok(());
            }
            self.branch_weights.extend(weights_in_place(inside).map(|offset| (number, offset)));
        }
        // A module flag is `!{i32 behaviour, !"name", value}`.
        let start = inside.offset;
        let is_flag = inside.eat(b'!')
            && inside.eat(b'{')
            && inside.eat_word("i32")
            && inside.number().is_ok()
            && inside.eat(b',');
        let Some(name) = is_flag.then(|| metadata_string(&mut inside)).flatten().filter(|_| inside.eat(b',')) else {
            return Ok(());
        };
        let value = if inside.eat_word("i32") { Some(inside.word().into()) } else { metadata_string(&mut inside) };
        value.map_or(Ok(()), |value| self.apply_flag(&name, &value, start))
    }

    fn apply_flag(&mut self, name: &[u8], value: &[u8], offset: usize) -> Result<()> {
        let (is_set, protection) = (value != b"0", &mut self.module.protection);
        match name {
            b"target-abi" => self.abi = Some((String::from_utf8_lossy(value).into_owned(), offset)),
            b"SemanticInterposition" => self.allows_interposition = is_set,
            b"PIE Level" => self.module.is_for_executable = is_set,
            b"cf-protection-branch" | b"branch-target-enforcement" => {
                protection.marks_branch_targets |= is_set;
                self.common_flags.add_if(is_set, FunctionFlags::MARKS_BRANCH_TARGETS);
            }
            b"cf-protection-return" | b"guarded-control-stack" => protection.suits_shadow_stack |= is_set,
            b"sign-return-address" => {
                protection.signs_return_addresses |= is_set;
                self.common_flags.add_if(is_set, FunctionFlags::SIGNS_SAVED_RETURN_ADDRESS);
            }
            b"sign-return-address-all" => self.common_flags.add_if(is_set, FunctionFlags::SIGNS_ANY_RETURN_ADDRESS),
            _ if REFUSED_FLAGS
                .iter()
                .any(|(known, harmless)| known.as_bytes() == name && harmless.as_bytes() != value) =>
            {
                return Err(Error::unsupported(format_args!("the module flag `{}`", name.escape_ascii())).at(offset));
            }
            _ => {}
        }
        Ok(())
    }

    /// The weights of the `!prof` attachment whose node comes next. They are all positive.
    pub(in crate::reader) fn weights(&self, mut node: Lexer<'a>) -> Option<Vec<f32>> {
        let offset = weights_in_place(node).or_else(|| self.branch_weights.get(&node.numbered_name()?).copied())?;
        let (mut lexer, mut weights) = (Lexer::new(self.text, offset), Vec::new());
        while lexer.eat(b',') {
            if metadata_string(&mut lexer).is_none() {
                lexer.word();
                weights.push((lexer.small_integer()? as u32).max(1) as f32);
            }
        }
        Some(weights)
    }
}

/// Where the weights start, if `node` is `!{!"branch_weights", ...}`.
fn weights_in_place(mut node: Lexer<'_>) -> Option<usize> {
    (node.eat(b'!') && node.eat(b'{') && metadata_string(&mut node).as_deref() == Some(b"branch_weights"))
        .then_some(node.offset)
}
