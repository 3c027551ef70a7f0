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

use std::path::Path;

pub use generate::RustFile;
pub use source::Error;

/// A description that has passed every check.
pub struct Description {
    model: model::Model,
    rust: Vec<RustFile>,
    #[cfg_attr(not(feature = "meanings"), allow(dead_code, reason = "only proofs name places"))]
    sources: source::Sources,
}

impl Description {
    /// Reads and checks the file at `path` with everything that it includes.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let mut sources = source::Sources::default();
        let root =
            sources.read(path).map_err(|cause| Error::new(format!("cannot read {}: {cause}", path.display())))?;
        let compiled = syntax::parse(&mut sources, root).and_then(model::Model::resolve).and_then(|model| {
            let rust = generate::generate(&model)?;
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
