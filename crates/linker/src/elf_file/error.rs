//! What can be wrong with one input file.

use crate::base::elf::show;
use crate::base::input::Input;

/// The caller adds the file's name.
pub(crate) struct ParseError {
    /// The section at fault, if the message should start with it.
    section: Option<String>,
    cause: String,
}

pub(crate) type ParseResult<T> = std::result::Result<T, ParseError>;

impl ParseError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { section: None, cause: cause.into() }
    }

    pub fn in_section(self, name: &[u8]) -> Self {
        Self { section: Some(show(name).into_owned()), ..self }
    }

    /// `file: cause`, or `file:(section): cause`.
    pub fn message(&self, input: &Input<'_>) -> String {
        match &self.section {
            Some(section) => format!("{}:({section}): {}", input.name, self.cause),
            None => format!("{}: {}", input.name, self.cause),
        }
    }
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> ParseError {
    ParseError::new(format!("the file is cut short or damaged ({cause}); rebuild it"))
}
