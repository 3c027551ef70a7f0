//! What a caller may choose about a compilation. The defaults are llc's.

use std::num::NonZeroUsize;

use crate::dump::Dump;
use crate::emit;
use crate::error::Result;
use crate::isa::{Features, RelocationModel, Subtarget};
use crate::module::Module;
use crate::target::Target;

/// What a module becomes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    /// Text for the GNU assembler.
    #[default]
    Assembly,
    /// A relocatable ELF object.
    Object,
    /// Code that the JIT loads into this process.
    Memory,
    /// Compile, and write nothing.
    Null,
}

/// Where to show each function after each phase, up to register allocation.
#[derive(Clone)]
pub struct Dumps<'a> {
    /// The one function to show; without it, all.
    pub only: Option<String>,
    /// It is called on the threads that compile.
    pub receiver: &'a (dyn Fn(&Dump<'_>) -> std::io::Result<()> + Sync),
}

/// What to compile for, and how. The defaults are llc's.
#[derive(Clone)]
pub struct Options<'a> {
    /// Without it, the combiner, the scheduler and block placement are left out.
    pub optimize: bool,
    /// Without one, the module's; without that, the host's.
    pub triple: Option<String>,
    /// For functions that name none. `native` is this machine's.
    pub cpu: Option<String>,
    /// Such as `+popcnt,-bmi`.
    pub features: String,
    /// If given, it must be the target's own.
    pub abi: Option<String>,
    /// Code in memory is always position-independent.
    pub relocation_model: RelocationModel,
    /// What the module becomes.
    pub file_type: FileType,
    /// Each function gets a section of its own.
    pub function_sections: bool,
    /// Each variable gets a section of its own.
    pub data_sections: bool,
    /// The program has one thread, so atomic operations become plain ones.
    pub single_threaded: bool,
    /// How many threads compile LLVM IR. Without it, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// Runs the DAG verifier after each phase, and the allocation checker.
    pub verify: bool,
    /// Stops combining after so many rewrites, counted through the module's functions in order.
    pub combine_limit: Option<u64>,
    /// The names of combines that must not fire.
    pub disabled_rules: Vec<String>,
    /// Who is shown the functions on their way.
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

impl Options<'_> {
    /// Code for the JIT, with all that this machine's processor has.
    pub fn jit() -> Self {
        Self { file_type: FileType::Memory, cpu: Some("native".into()), ..Self::default() }
    }

    /// A position-independent object for this kind of machine, which `cc` links without further options.
    pub fn object() -> Self {
        Self { file_type: FileType::Object, relocation_model: RelocationModel::Pic, ..Self::default() }
    }

    fn effective_relocation_model(&self) -> RelocationModel {
        if self.file_type == FileType::Memory { RelocationModel::Pic } else { self.relocation_model }
    }

    /// As in llc, a function's own CPU overrides the option, and the option's features override its own.
    pub(crate) fn subtarget(&self, target: &Target, own_cpu: Option<&str>, own_features: &str) -> Result<Subtarget> {
        let (cpu, detected) = match own_cpu.or(self.cpu.as_deref()) {
            Some("native") => (None, target.host_features()?),
            cpu => (cpu, String::new()),
        };
        // Those helpers are only in a static library.
        let is_for_jit = self.file_type == FileType::Memory;
        let changes =
            [detected.as_str(), own_features, &self.features, if is_for_jit { "-outline-atomics" } else { "" }]
                .join(",");
        let features = target.description.resolve_features(cpu, &changes)?;
        let plain = Subtarget::new(target.description, features, self.effective_relocation_model());
        Ok(Subtarget { is_single_threaded: self.single_threaded, is_for_jit, ..plain })
    }

    pub(crate) fn output_context<'m>(
        &self,
        target: &'static Target,
        module: &'m Module,
        features: Features,
    ) -> emit::Context<'m> {
        emit::Context {
            module,
            description: target.description,
            format: &target.format,
            relocation_model: self.effective_relocation_model(),
            features,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
        }
    }
}
