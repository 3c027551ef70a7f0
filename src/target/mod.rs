//! The targets: each one's generated tables and rules, and the Rust for what the DSL cannot say.

/// Declares the modules `tables` and `rules`, from what a description compiled to. `$helpers` has what its rules call.
#[doc(hidden)]
#[macro_export]
macro_rules! selection_modules {
    ($target:literal, $helpers:ident) => {
        #[allow(unused, clippy::all, reason = "generated")]
        pub(crate) mod tables {
            use $crate::dag::{Opcode, ValueType};
            use $crate::isa::*;
            use $crate::machine::Inst;

            include!(concat!(env!("OUT_DIR"), "/", $target, "_description.rs"));
        }

        #[allow(unused, clippy::all, reason = "generated")]
        mod rules {
            use std::borrow::Cow;

            use super::tables::*;
            use super::$helpers as helpers;
            use $crate::dag::{
                Extended, FloatCond, IntCond, NodeFlags, Opcode, Ordering, RuleSource, SDValue, ValueType,
            };
            use $crate::isa::{Features, Reg};
            use $crate::machine::Inst;
            use $crate::rewrite::Rewriter;
            use $crate::select::Selector;

            include!(concat!(env!("OUT_DIR"), "/", $target, "_select.rs"));
            include!(concat!(env!("OUT_DIR"), "/", $target, "_custom.rs"));
        }
    };
}

/// Defines `pub static TARGET: Target` from a description that your build script gave to `tablegen_lite::build`.
///
/// The arguments are the name in its `target` item, and a module beside the call that has the helpers which its rules
/// use. That module starts with `pub use seldag::helpers::*;`. Such a target legalizes and selects; its
/// functions stop at [`Stage::Selected`](crate::Stage::Selected).
#[macro_export]
macro_rules! include_target {
    ($target:literal, $helpers:ident) => {
        $crate::selection_modules!($target, $helpers);

        /// The target, for `Context::for_target`.
        pub static TARGET: $crate::Target =
            $crate::Target::described(&tables::DESCRIPTION, rules::expand, rules::select);
    };
}

/// Those, and the module `encodings`.
macro_rules! generated_modules {
    ($target:literal) => {
        selection_modules!($target, select);

        #[allow(unused, clippy::all, reason = "generated")]
        mod encodings {
            use super::encode as helpers;
            use super::tables::*;
            use crate::dag::ValueType;
            use crate::emit::CodeBuffer;
            use crate::isa::Reg;
            use crate::machine::Inst;

            include!(concat!(env!("OUT_DIR"), "/", $target, "_encode.rs"));
        }
    };
}

mod aarch64;
#[doc(hidden)]
pub mod helpers;
mod host;
mod link_frame;
mod modes;
mod riscv64;
mod samples;
mod x86_64;

use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, Environment, OperatingSystem, Triple};

use crate::assembler::Dialect;
use crate::builder::Variadics;
use crate::emit::CodeFormat;
use crate::error::{Error, Result, bail};
use crate::isa::Description;
use crate::layout::LayoutRules;
use crate::legalize::CustomRules;
use crate::machine::{Inst, MachineFunction};
use crate::select::SelectRules;

/// A processor and its calling convention: one of the three that are built in, or one from [`include_target!`](crate::include_target).
pub struct Target {
    #[doc(hidden)]
    pub description: &'static Description,
    /// The names that `-target-abi` may give.
    abis: &'static [&'static str],
    pub(crate) variadics: Variadics,
    #[doc(hidden)]
    pub custom: CustomRules,
    pub(crate) select: SelectRules,
    pub(crate) format: CodeFormat,
    finishing: Option<Finishing>,
}

/// What it takes to go on from selected instructions to bytes.
pub(crate) struct Finishing {
    pub dialect: &'static Dialect,
    /// What can be done only once registers are known: shorter instructions, and switches of mode.
    pub improve: fn(&mut MachineFunction),
    pub layout: LayoutRules,
    /// Gives a made-up instruction operands that it can have. The number tells instances apart.
    make_sample_valid: fn(&mut Inst, usize),
}

impl Target {
    #[doc(hidden)]
    pub const fn described(description: &'static Description, custom: CustomRules, select: SelectRules) -> Self {
        let variadics = Variadics { list_bytes: 8, stack_field: 0, banks: &[] };
        Self { description, abis: &[], variadics, custom, select, format: CodeFormat::UNENCODED, finishing: None }
    }

    /// Such as `x86_64`.
    pub fn name(&self) -> &'static str {
        self.description.name
    }

    pub(crate) fn finishing(&self) -> Result<&Finishing> {
        let refusal = || Error::new(format!("the target `{}` stops after selection", self.name()));
        self.finishing.as_ref().ok_or_else(refusal)
    }

    /// The features that this machine has, as a list such as `+a,+b`.
    pub(crate) fn host_features(&self) -> Result<String> {
        if !Self::for_triple(None).is_ok_and(|host| std::ptr::eq(host, self)) {
            bail!("this machine is not {}, so that has no native CPU here", self.name());
        }
        Ok(host::features()
            .into_iter()
            .filter(|(_, is_present)| *is_present)
            .map(|(name, _)| format!("+{name},"))
            .collect())
    }

    /// The target that a triple such as `x86_64-unknown-linux-gnu` names; with none, the host.
    pub fn for_triple(name: Option<&str>) -> Result<&'static Target> {
        let host = Triple::host().to_string();
        let name = name.unwrap_or(&host);
        // A vendor changes nothing, and distributions name their own.
        let mut fields: Vec<&str> = name.split('-').collect();
        if fields.get(2) == Some(&"linux") {
            fields[1] = "unknown";
        }
        let is_usual = |triple: &Triple| {
            let is_elf =
                triple.binary_format == BinaryFormat::Elf || triple.operating_system == OperatingSystem::Unknown;
            is_elf && !matches!(triple.environment, Environment::Gnux32 | Environment::GnuIlp32 | Environment::Android)
        };
        Ok(match fields.join("-").parse::<Triple>().ok().filter(is_usual).map(|triple| triple.architecture) {
            Some(Architecture::X86_64) => &x86_64::TARGET,
            Some(Architecture::Aarch64(Aarch64Architecture::Aarch64)) => &aarch64::TARGET,
            Some(Architecture::Riscv64(_)) => &riscv64::TARGET,
            _ => bail!(
                "unknown or unsupported triple `{name}`; the known ones are x86_64-unknown-linux-gnu, aarch64-unknown-linux-gnu, riscv64-unknown-linux-gnu"
            ),
        })
    }

    pub(crate) fn check_abi(&self, abi: &str) -> Result<()> {
        if !self.abis.contains(&abi) {
            bail!("unknown or unsupported ABI `{abi}`; the known ones are {}", self.abis.join(", "));
        }
        Ok(())
    }
}
