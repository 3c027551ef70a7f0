//! The compiler of seldag's description language; `docs/dsl.md` is its reference.
//!
//! A description goes through three stages: `syntax` turns files into items, `model` resolves the
//! declarations, and `generate` type-checks the rules while it writes them as Rust. `meaning` evaluates
//! nodes as the description defines them, and `prove` checks the rules against that.

mod generate;
#[cfg(feature = "meanings")]
pub mod meaning;
mod model;
#[cfg(feature = "meanings")]
pub mod prove;
mod source;
mod syntax;
mod table;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use generate::RustFile;
pub use source::Error;

/// A description that has passed every check.
pub struct Description {
    model: model::Model,
    rust: Vec<RustFile>,
    sources: source::Sources,
}

impl Description {
    /// Reads and checks the file at `path` with everything that it includes.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::load_with(path, None)
    }

    /// Like [`load`](Self::load). An included file that is not beside its includer is looked for in `library`.
    pub fn load_with(path: &Path, library: Option<&Path>) -> Result<Self, Error> {
        let mut sources = source::Sources::default();
        let root =
            sources.read(path).map_err(|cause| Error::new(format!("cannot read {}: {cause}", path.display())))?;
        let compiled = syntax::parse(&mut sources, root, library).and_then(model::Model::resolve).and_then(|model| {
            let rust = generate::generate(&model, &sources)?;
            Ok((model, rust))
        });
        match compiled {
            Ok((model, rust)) => Ok(Self { model, rust, sources }),
            Err(fault) => Err(sources.render(&fault)),
        }
    }

    /// The generated Rust: the shared files, or the target's if the description names one.
    pub fn rust(&self) -> &[RustFile] {
        &self.rust
    }

    /// The legality table, as Markdown, for a CPU and a list of `+feature` and `-feature` changes.
    pub fn legality_table(&self, cpu: Option<&str>, changes: &[&str]) -> Result<String, Error> {
        table::render(&self.model, cpu, changes)
    }
}

/// For a build script: compiles the description at `path` into `OUT_DIR`, and has cargo watch its files.
///
/// In a package that depends on `seldag`, the description can include seldag's `common/common.tdl`.
/// A fault is printed, and the script should end with the status that is returned.
pub fn build(path: impl AsRef<Path>) -> ExitCode {
    let attempt = || -> Result<(), Box<dyn std::error::Error>> {
        let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
        let library = std::env::var_os("DEP_SELDAG_DESCRIPTIONS").map(PathBuf::from);
        let description = Description::load_with(path.as_ref(), library.as_deref())?;
        description.sources.paths().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
        Ok(description.rust.iter().try_for_each(|file| std::fs::write(out.join(&file.name), &file.text))?)
    };
    attempt().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
