//! The targets: each one's generated tables and rules, and the Rust for what the DSL cannot say.

/// Declares the modules `tables`, `rules` and `encodings` of a target, from what its description compiled to.
macro_rules! generated_modules {
    ($target:literal) => {
        #[allow(unused, clippy::all, reason = "generated")]
        mod tables {
            use crate::dag::{Opcode, ValueType};
            use crate::isa::*;
            use crate::machine::Inst;

            include!(concat!(env!("OUT_DIR"), "/", $target, "_description.rs"));
        }

        #[allow(unused, clippy::all, reason = "generated")]
        mod rules {
            use super::select as helpers;
            use super::tables::*;
            use crate::dag::{Extended, FloatCond, IntCond, NodeFlags, Opcode, Ordering, SDValue, ValueType};
            use crate::isa::{Features, Reg};
            use crate::machine::Inst;
            use crate::rewrite::Rewriter;
            use crate::select::Selector;

            include!(concat!(env!("OUT_DIR"), "/", $target, "_select.rs"));
            include!(concat!(env!("OUT_DIR"), "/", $target, "_custom.rs"));
        }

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
mod helpers;
mod link_frame;
mod modes;
mod riscv64;
mod samples;
mod x86_64;

use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, Environment, OperatingSystem, Triple};

use crate::assembler::Dialect;
use crate::builder::Variadics;
use crate::emit::CodeFormat;
use crate::error::{Result, bail};
use crate::isa::Description;
use crate::layout::LayoutRules;
use crate::legalize::CustomRules;
use crate::machine::{Inst, MachineFunction};
use crate::select::SelectRules;

/// Everything that the phases need of one target.
pub struct Target {
    pub description: &'static Description,
    /// The names that `-target-abi` may give.
    abis: &'static [&'static str],
    pub variadics: Variadics,
    pub(crate) dialect: &'static Dialect,
    pub custom: CustomRules,
    pub(crate) select: SelectRules,
    /// What can be done only once registers are known: shorter instructions, and switches of mode.
    pub(crate) improve: fn(&mut MachineFunction),
    pub(crate) layout: LayoutRules,
    pub(crate) format: CodeFormat,
    /// Gives a made-up instruction operands that it can have. The number tells instances apart.
    make_sample_valid: fn(&mut Inst, usize),
}

impl Target {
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
