//! Source files, places in them, and errors that point at a place.

use std::fmt;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

/// A fault that has not been rendered yet.
#[derive(Debug)]
pub struct Fault {
    span: Span,
    message: String,
}

pub type Checked<T> = Result<T, Fault>;

impl Span {
    pub fn fault(self, message: impl Into<String>) -> Fault {
        Fault { span: self, message: message.into() }
    }

    pub fn fail<T>(self, message: impl Into<String>) -> Checked<T> {
        Err(self.fault(message))
    }
}

/// Why a description was refused, with `file:line:column` and the line where there is one.
#[derive(Debug)]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self(format!("error: {message}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

#[derive(Default)]
pub struct Sources {
    files: Vec<(PathBuf, String)>,
}

impl Sources {
    pub fn read(&mut self, path: &Path) -> std::io::Result<usize> {
        let text = std::fs::read_to_string(path)?;
        self.files.push((path.to_owned(), text.trim_start_matches('\u{feff}').to_owned()));
        Ok(self.files.len() - 1)
    }

    pub fn path(&self, file: usize) -> &Path {
        &self.files[file].0
    }

    pub fn text(&self, file: usize) -> &str {
        &self.files[file].1
    }

    pub fn line(&self, span: Span) -> usize {
        1 + self.text(span.file)[..span.start].matches('\n').count()
    }

    /// The whole lines that `span` touches.
    pub fn lines(&self, span: Span) -> &str {
        let text = self.text(span.file);
        let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
        text[start..text[span.end..].find('\n').map_or(text.len(), |length| span.end + length)].trim()
    }

    /// `path:line`
    #[cfg(feature = "meanings")]
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.path(span.file).display(), self.line(span))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(path, _)| path.as_path())
    }

    pub fn render(&self, fault: &Fault) -> Error {
        let Span { file, start, end } = fault.span;
        let path = self.path(file).display().to_string();
        let snippet = Snippet::source(self.text(file)).path(&path).annotation(AnnotationKind::Primary.span(start..end));
        Error(Renderer::plain().render(&[Level::ERROR.primary_title(&fault.message).element(snippet)]))
    }
}
