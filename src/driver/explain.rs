//! The web pages that tell the stories of a module's functions.

use super::{Options, Pipeline, Unit};
use crate::dump::{InputLine, Page};
use crate::error::Result;
use crate::reader::BodyReader;

/// One function's input, its DAG after each phase, its instructions and its rewrites, as a web page.
pub struct Explanation {
    /// The function's name.
    pub function: String,
    /// That name, made safe as a file's and different from the others.
    pub file_stem: String,
    /// A whole page, which needs no other file and no network.
    pub html: String,
}

impl Explanation {
    /// A page that links to others, given as each one's function and the name of its file.
    pub fn index(title: &str, pages: &[(String, String)]) -> String {
        Page::index(title, pages.iter().map(|(function, file)| (function.as_str(), file.as_str())))
    }
}

/// Compiles the function `only` of some LLVM IR, or each function, and hands its page to `receiver`.
pub fn explain(
    name: &str,
    input: &[u8],
    options: &Options<'_>,
    only: Option<&str>,
    mut receiver: impl FnMut(Explanation) -> Result<()>,
) -> Result<()> {
    Unit::read(name, input, options, |unit| {
        unit.check_defined(only)?;
        let (mut reader, mut pipeline) = (BodyReader::new(unit.module), Pipeline::new(options)?);
        for task @ (job, function) in
            unit.jobs.iter().filter(|(job, _)| only.is_none_or(|only| job.name() == only.as_bytes()))
        {
            receiver(Unit::take_up(task, &mut reader, &mut pipeline, |reader, pipeline| {
                let lines: Vec<_> = reader
                    .tied_lines(function)
                    .into_iter()
                    .map(|(pieces, nodes)| InputLine { pieces, nodes })
                    .collect();
                let html = pipeline.explain(job, &mut reader.dag, &lines)?;
                let dump = pipeline.dump(job, &reader.dag);
                Ok(Explanation { function: dump.function_name(), file_stem: dump.file_stem(), html })
            })?)?;
        }
        Ok(())
    })
}
