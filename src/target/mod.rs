//! The targets: each one's generated tables and rules, and the Rust for what the DSL cannot say.

mod samples;
mod x86_64;

use target_lexicon::{Architecture, BinaryFormat, Environment, OperatingSystem, Triple};

use crate::builder::Variadics;
use crate::emit::CodeFormat;
use crate::error::{Error, Result};
use crate::isa::Description;
use crate::layout::FrameRules;
use crate::legalize::CustomRules;
use crate::machine::Inst;
use crate::select::SelectRules;

/// Everything that the phases need of one target.
pub struct Target {
    pub description: &'static Description,
    /// The names that `-target-abi` may give.
    pub abis: &'static [&'static str],
    pub variadics: Variadics,
    pub custom: CustomRules,
    pub select: SelectRules,
    /// Improves the instructions of one block, after allocation.
    pub peephole: fn(&mut [Inst]),
    pub frame: FrameRules,
    pub format: CodeFormat,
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
        let is_elf = |triple: &Triple| {
            triple.binary_format == BinaryFormat::Elf || triple.operating_system == OperatingSystem::Unknown
        };
        match fields.join("-").parse::<Triple>() {
            Ok(triple)
                if triple.architecture == Architecture::X86_64
                    && is_elf(&triple)
                    && triple.environment != Environment::Gnux32 =>
            {
                Ok(&x86_64::TARGET)
            }
            _ => Err(Error::new(format!(
                "unknown or unsupported triple `{name}`; the known one is x86_64-unknown-linux-gnu"
            ))),
        }
    }
}
