//! Metadata. Branch weights are kept, module flags that ask for hardening or another ABI are refused,
//! and the rest, debug information included, is passed over.

use super::ModuleText;
use crate::error::{Error, Result};
use crate::reader::lexer::{Lexer, Name};

/// Module flags, each with the value that asks for nothing.
const REFUSED_FLAGS: [(&str, u64); 12] = [
    ("cf-protection-branch", 0),
    ("cf-protection-return", 0),
    ("kcfi", 0),
    ("branch-target-enforcement", 0),
    ("sign-return-address", 0),
    ("guarded-control-stack", 0),
    ("branch-protection-pauth-lr", 0),
    ("function_return_thunk_extern", 0),
    ("indirect_branch_cs_prefix", 0),
    ("override-stack-alignment", 16),
    ("SkipRaxSetup", 0),
    ("Code Model", 1),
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
        if let (Name::Number(number), Some(offset)) = (name, weights_in_place(inside)) {
            self.branch_weights.insert(number, offset);
        }
        // A module flag is `!{i32 behaviour, !"name", i32 value}`.
        let start = inside.offset;
        let is_flag = inside.eat(b'!')
            && inside.eat(b'{')
            && inside.eat_word("i32")
            && inside.number().is_ok()
            && inside.eat(b',');
        let name = is_flag.then(|| metadata_string(&mut inside)).flatten();
        if name.as_deref() == Some(b"target-abi") && inside.eat(b',') {
            self.abi = metadata_string(&mut inside).map(|abi| (String::from_utf8_lossy(&abi).into_owned(), start));
        }
        if name.as_deref() == Some(b"SemanticInterposition") && inside.eat(b',') && inside.eat_word("i32") {
            self.allows_interposition = inside.number().ok() != Some(0);
        }
        match REFUSED_FLAGS.iter().find(|(known, _)| name.as_deref() == Some(known.as_bytes())) {
            Some((name, harmless))
                if inside.eat(b',') && inside.eat_word("i32") && inside.number().ok() != Some(*harmless) =>
            {
                Err(Error::unsupported(format_args!("the module flag `{name}`")).at(start))
            }
            _ => Ok(()),
        }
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
