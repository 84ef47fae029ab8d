//! What can be wrong with one input file.

use crate::base::elf::show;
use crate::base::input::Input;

/// The caller adds the file's name.
pub(crate) struct ParseError {
    /// The section at fault, if the message should start with it.
    section: Option<String>,
    cause: String,
    /// Whether the file is broken, and not just unsuitable.
    is_damage: bool,
}

pub(crate) type ParseResult<T> = std::result::Result<T, ParseError>;

impl ParseError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { section: None, cause: cause.into(), is_damage: false }
    }

    pub fn in_section(self, name: &[u8]) -> Self {
        Self { section: Some(show(name).into_owned()), ..self }
    }

    /// What is wrong, with no file and no remedy.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// `file: cause`, or `file:(section): cause`.
    pub fn message(&self, input: &Input<'_>) -> String {
        let cause = if self.is_damage {
            &format!("the file is cut short or damaged ({}); rebuild it", self.cause)
        } else {
            &self.cause
        };
        match &self.section {
            Some(section) => format!("{}:({section}): {cause}", input.name),
            None => format!("{}: {cause}", input.name),
        }
    }
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> ParseError {
    ParseError { section: None, cause: cause.to_string(), is_damage: true }
}
