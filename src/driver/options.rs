//! What a caller may choose about a compilation. The defaults are llc's.

use std::num::NonZeroUsize;

use crate::dump::Dump;
use crate::isa::RelocationModel;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    #[default]
    Assembly,
    Object,
    /// Compile, and write nothing.
    Null,
}

/// Where to show each function after each phase.
pub struct Dumps<'a> {
    /// The one function to show; without it, all.
    pub only: Option<String>,
    /// It is called on the threads that compile.
    pub receiver: &'a (dyn Fn(&Dump<'_>) -> std::io::Result<()> + Sync),
}

pub struct Options<'a> {
    /// Without it, the combiner, the scheduler and block placement are left out.
    pub optimize: bool,
    /// Without one, the module's; without that, the host's.
    pub triple: Option<String>,
    /// For functions that name none.
    pub cpu: Option<String>,
    /// Such as `+popcnt,-bmi`.
    pub features: String,
    pub abi: Option<String>,
    pub relocation_model: RelocationModel,
    pub file_type: FileType,
    /// Each function, or each variable, gets a section of its own.
    pub function_sections: bool,
    pub data_sections: bool,
    /// The program has one thread, so atomic operations become plain ones.
    pub single_threaded: bool,
    /// Without it, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// Runs the DAG verifier after each phase, and the allocation checker.
    pub verify: bool,
    /// Stops combining after so many rewrites, counted through the module's functions in order.
    pub combine_limit: Option<u64>,
    /// The names of combines that must not fire.
    pub disabled_rules: Vec<String>,
    pub dumps: Option<Dumps<'a>>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        let (triple, cpu, features, abi, relocation_model, file_type, threads) = Default::default();
        Self {
            optimize: true,
            triple,
            cpu,
            features,
            abi,
            relocation_model,
            file_type,
            function_sections: false,
            data_sections: false,
            single_threaded: false,
            threads,
            verify: false,
            combine_limit: None,
            disabled_rules: Vec::new(),
            dumps: None,
        }
    }
}
