//! The one error type of the library.

use std::fmt;

/// Why a module could not be compiled. Its text names the cause, and the place where there is one.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    message: String,
    /// A byte of the input, until the reader renders the line round it.
    offset: Option<usize>,
    is_unsupported: bool,
}

/// The result of a library call.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error of your own, for a closure that builds a function to return.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), offset: None, is_unsupported: false }))
    }

    /// Valid input that seldag cannot compile.
    #[cold]
    pub(crate) fn unsupported(what: impl fmt::Display) -> Self {
        let mut error = Self::new(format!("{what} is not supported"));
        error.0.is_unsupported = true;
        error
    }

    /// Gives the error a place in the input, unless it has one.
    #[cold]
    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }

    pub(crate) fn is_unsupported(&self) -> bool {
        self.0.is_unsupported
    }

    pub(crate) fn offset(&self) -> Option<usize> {
        self.0.offset
    }

    pub(crate) fn in_function(mut self, name: &[u8]) -> Self {
        self.0.message = format!("in function `{}`: {}", String::from_utf8_lossy(name), self.0.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// Returns an error with a formatted message.
macro_rules! bail {
    ($($argument:tt)*) => { return Err($crate::error::Error::new(format!($($argument)*))) };
}
pub(crate) use bail;
