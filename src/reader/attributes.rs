//! Attributes of functions, parameters and results. Each is honoured, refused by name, or known to
//! be only a promise to the optimiser.

use std::borrow::Cow;

use super::lexer::Lexer;
use super::types::Types;
use crate::builder::Parameter;
use crate::dag::{Extension, FrameFacts, ValueType};
use crate::error::{Error, Result};

/// Keywords that ask for code that seldag does not make.
const REFUSED_KEYWORDS: [&str; 5] =
    ["fn_ret_thunk_extern", "safestack", "shadowcallstack", "speculative_load_hardening", "alignstack"];
/// Likewise for strings, unless their value is one of `HARMLESS_VALUES`.
const REFUSED_STRINGS: [&str; 19] = [
    "split-stack",
    "zero-call-used-regs",
    "patchable-function",
    "patchable-function-entry",
    "patchable-function-prefix",
    "fentry-call",
    "instrument-function-entry-inlined",
    "instrument-function-exit-inlined",
    "function-instrument",
    "xray-instruction-threshold",
    "use-soft-float",
    "no_caller_saved_registers",
    "no_callee_saved_registers",
    "stackrealign",
    "branch-protection-pauth-lr",
    "ptrauth-returns",
    "ptrauth-calls",
    "hw-shadow-stack",
    "interrupt",
];
const HARMLESS_VALUES: [&str; 5] = ["none", "false", "0", "skip", "xray-never"];

#[derive(Clone, Debug, Default)]
pub struct FunctionAttributes<'a> {
    pub cpu: Option<Cow<'a, [u8]>>,
    pub features: Option<Cow<'a, [u8]>>,
    pub flags: FunctionFlags,
    /// Why a function with these attributes cannot be defined.
    pub refusal: Option<Error>,
}

/// What also matters at a call.
#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionFlags(u16);

impl FunctionFlags {
    pub const RETURNS_TWICE: u16 = 1;
    pub const COLD: u16 = 1 << 1;
    pub const NO_LAZY_BINDING: u16 = 1 << 2;
    pub const NO_OPTIMIZATION: u16 = 1 << 3;
    pub const FRAME_POINTER: u16 = 1 << 4;
    pub const FRAME_POINTER_IF_IT_CALLS: u16 = 1 << 5;
    pub const NO_TAIL_CALLS: u16 = 1 << 6;
    pub const NO_JUMP_TABLES: u16 = 1 << 7;
    pub const NAKED: u16 = 1 << 8;
    pub const PROBED: u16 = 1 << 9;
    pub const PROTECTED_IF_IT_ALLOCATES: u16 = 1 << 10;
    pub const PROTECTED: u16 = 1 << 11;
    pub const MARKS_BRANCH_TARGETS: u16 = 1 << 12;
    pub const SIGNS_SAVED_RETURN_ADDRESS: u16 = 1 << 13;
    pub const SIGNS_ANY_RETURN_ADDRESS: u16 = 1 << 14;

    pub fn has(self, flag: u16) -> bool {
        self.0 & flag != 0
    }

    pub fn add(&mut self, other: FunctionFlags) {
        self.0 |= other.0;
    }

    pub fn add_if(&mut self, is_set: bool, flag: u16) {
        self.0 |= if is_set { flag } else { 0 };
    }

    pub fn frame_facts(self) -> FrameFacts {
        FrameFacts {
            needs_frame_pointer: self.has(Self::FRAME_POINTER),
            needs_frame_pointer_if_it_calls: self.has(Self::FRAME_POINTER_IF_IT_CALLS),
            is_naked: self.has(Self::NAKED),
            is_probed: self.has(Self::PROBED),
            marks_branch_targets: self.has(Self::MARKS_BRANCH_TARGETS),
            signs_saved_return_address: self.has(Self::SIGNS_SAVED_RETURN_ADDRESS),
            signs_any_return_address: self.has(Self::SIGNS_ANY_RETURN_ADDRESS),
            ..FrameFacts::default()
        }
    }
}

/// Keywords that are function attributes and change nothing here.
fn is_promise(word: &[u8]) -> bool {
    const PROMISES: &str = "allockind allocsize alwaysinline argmemonly builtin convergent coro_elide_safe coro_only_destroy_when_complete \
        denormal_fpenv disable_sanitizer_instrumentation hot hybrid_patchable inaccessiblemem_or_argmemonly inaccessiblememonly inlinehint \
        jumptable memory minsize mustprogress nobuiltin nocallback nocf_check nocreateundeforpoison nodivergencesource noduplicate nofree \
        noimplicitfloat noinline nomerge nooutline noprofile norecurse noredzone noreturn nosanitize_bounds nosanitize_coverage nosync nounwind \
        null_pointer_is_valid optdebug optforfuzzing optsize presplitcoroutine readnone readonly skipprofile speculatable strictfp uwtable \
        vscale_range willreturn writeonly";
    word.starts_with(b"sanitize_") || PROMISES.as_bytes().split(|&byte| byte == b' ').any(|known| known == word)
}

impl<'a> FunctionAttributes<'a> {
    pub fn merge(&mut self, other: &Self) {
        self.cpu = self.cpu.take().or_else(|| other.cpu.clone());
        self.features = self.features.take().or_else(|| other.features.clone());
        self.refusal = self.refusal.take().or_else(|| other.refusal.clone());
        self.flags.add(other.flags);
    }

    /// Reads one attribute that is written out, if one comes next.
    pub fn parse_one(&mut self, lexer: &mut Lexer<'a>) -> Result<bool> {
        let start = lexer.offset;
        let mut refuse = |name: &[u8]| {
            self.refusal = Some(Error::unsupported(format_args!("the attribute `{}`", name.escape_ascii())).at(start))
        };
        if lexer.peek() == b'"' {
            let mut ahead = *lexer;
            let key = ahead.string()?;
            if ahead.peek() == b':' {
                return Ok(false);
            }
            *lexer = ahead;
            let value = if lexer.eat(b'=') { lexer.string()? } else { Cow::Borrowed(&b""[..]) };
            let is_in = |list: &[&str], text: &[u8]| list.iter().any(|known| known.as_bytes() == text);
            match (&*key, &*value) {
                (b"target-cpu", _) => self.cpu = Some(value).filter(|cpu| !cpu.is_empty()),
                (b"target-features", _) => self.features = Some(value),
                (b"frame-pointer", b"all" | b"reserved") => self.flags.0 |= FunctionFlags::FRAME_POINTER,
                (b"frame-pointer", b"non-leaf" | b"non-leaf-no-reserve") => {
                    self.flags.0 |= FunctionFlags::FRAME_POINTER_IF_IT_CALLS
                }
                (b"disable-tail-calls", b"true") => self.flags.0 |= FunctionFlags::NO_TAIL_CALLS,
                (b"no-jump-tables", b"true") => self.flags.0 |= FunctionFlags::NO_JUMP_TABLES,
                (b"probe-stack", _) => self.flags.0 |= FunctionFlags::PROBED,
                (b"stack-probe-size", size) if size.len() < 4 || size.len() == 4 && size < b"4096".as_slice() => {
                    refuse(&key)
                }
                (b"branch-target-enforcement", b"" | b"true") => self.flags.0 |= FunctionFlags::MARKS_BRANCH_TARGETS,
                (b"sign-return-address", b"non-leaf") => self.flags.0 |= FunctionFlags::SIGNS_SAVED_RETURN_ADDRESS,
                (b"sign-return-address", b"all") => self.flags.0 |= FunctionFlags::SIGNS_ANY_RETURN_ADDRESS,
                (b"sign-return-address-key", b"b_key") => refuse(&key),
                _ if is_in(&REFUSED_STRINGS, &key) && !is_in(&HARMLESS_VALUES, &value) => refuse(&key),
                _ => {}
            }
            return Ok(true);
        }
        let word = lexer.peek_word();
        match word {
            _ if word.is_empty() || lexer.at_label() => return Ok(false),
            b"returns_twice" => self.flags.0 |= FunctionFlags::RETURNS_TWICE,
            b"cold" => self.flags.0 |= FunctionFlags::COLD,
            b"nonlazybind" => self.flags.0 |= FunctionFlags::NO_LAZY_BINDING,
            b"optnone" => self.flags.0 |= FunctionFlags::NO_OPTIMIZATION,
            b"naked" => self.flags.0 |= FunctionFlags::NAKED,
            b"ssp" | b"sspstrong" => self.flags.0 |= FunctionFlags::PROTECTED_IF_IT_ALLOCATES,
            b"sspreq" => self.flags.0 |= FunctionFlags::PROTECTED,
            // What usually follows a call or a declaration is not worth a search.
            b"store" | b"br" | b"call" | b"tail" | b"ret" | b"invoke" | b"to" | b"unreachable" | b"switch"
            | b"resume" | b"define" | b"declare" => return Ok(false),
            _ if REFUSED_KEYWORDS.iter().any(|known| known.as_bytes() == word) => refuse(word),
            _ if is_promise(word) => {}
            _ => return Ok(false),
        }
        lexer.advance(word.len());
        if lexer.peek() == b'(' || lexer.eat(b'=') {
            lexer.skip_token()?;
        }
        Ok(true)
    }
}

/// Whether an attribute of a parameter or a result only promises something that no phase makes use of.
#[inline]
pub fn is_parameter_promise(word: &[u8]) -> bool {
    matches!(
        word,
        b"noundef"
            | b"nonnull"
            | b"readonly"
            | b"captures"
            | b"dereferenceable"
            | b"range"
            | b"writeonly"
            | b"nocapture"
            | b"readnone"
            | b"initializes"
            | b"dereferenceable_or_null"
            | b"immarg"
            | b"returned"
            | b"nofree"
            | b"allocalign"
            | b"allocptr"
            | b"writable"
            | b"dead_on_unwind"
            | b"dead_on_return"
            | b"nofpclass"
            | b"elementtype"
            | b"noext"
    )
}

/// Reads the attributes that stand before a result's type, or after a parameter's. The type is left as a pointer.
#[inline]
pub fn parameter_attributes<'a>(lexer: &mut Lexer<'a>, types: &mut Types<'_, 'a>) -> Result<Parameter> {
    let mut parameter = Parameter::new(ValueType::POINTER);
    let mut align = None;
    while lexer.peek().is_ascii_lowercase() || lexer.peek() == b'"' {
        let (start, word) = (lexer.offset, lexer.peek_word());
        match word {
            _ if is_parameter_promise(word) => {}
            b"byval" | b"align" | b"alignstack" => {}
            b"zeroext" => parameter.extension = Some(Extension::Zero),
            b"signext" => parameter.extension = Some(Extension::Sign),
            b"noalias" => parameter.is_unaliased = true,
            b"sret" => parameter.is_result_address = true,
            b"inreg" | b"nest" | b"inalloca" | b"preallocated" | b"byref" | b"swiftself" | b"swiftasync"
            | b"swifterror" => {
                return Err(Error::unsupported(format_args!("the attribute `{}`", word.escape_ascii())).at(start));
            }
            b"" => {
                FunctionAttributes::default()
                    .parse_one(lexer)?
                    .then_some(())
                    .ok_or_else(|| lexer.expected("an attribute"))?;
                continue;
            }
            _ => break,
        }
        lexer.advance(word.len());
        if word.starts_with(b"align") {
            let is_bracketed = lexer.eat(b'(');
            align = Some(lexer.alignment()?);
            is_bracketed.then(|| lexer.expect(b')')).transpose()?;
        } else if word == b"byval" {
            lexer.expect(b'(')?;
            let ty = types.parse(lexer)?;
            parameter.by_value = Some((types.size(ty), types.align(ty)));
            lexer.expect(b')')?;
        } else if lexer.peek() == b'(' {
            lexer.skip_group()?;
        }
    }
    parameter.by_value = parameter.by_value.map(|(size, natural)| (size, align.unwrap_or(natural)));
    parameter.align = align.unwrap_or(1);
    Ok(parameter)
}

/// Passes a calling convention, and returns whether it guarantees tail calls. Those that are accepted all mean the C one.
#[inline]
pub fn calling_convention(lexer: &mut Lexer<'_>) -> Result<bool> {
    let (start, word) = (lexer.offset, lexer.peek_word());
    match word {
        b"fastcc" | b"ccc" | b"coldcc" | b"tailcc" | b"x86_64_sysvcc" => lexer.advance(word.len()),
        word if word.ends_with(b"cc")
            || word.starts_with(b"aarch64_")
            || word.starts_with(b"riscv_")
            || word.starts_with(b"cc")
            || word.starts_with(b"amdgpu_")
            || word.starts_with(b"spir_")
            || word.starts_with(b"ptx_") =>
        {
            return Err(Error::unsupported(format_args!("the calling convention `{}`", word.escape_ascii())).at(start));
        }
        _ => {}
    }
    Ok(word == b"tailcc")
}
