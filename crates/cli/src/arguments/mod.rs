//! lld's command line, turned into a [`LinkCommand`] and the settings of the process around it.
//!
//! `response` expands `@file`, `lexer` finds each word's row in `table`, the rows change a `draft`, and the finished
//! draft is checked as a whole. `manual` renders the same table as `--help` and as documents.

mod argument;
mod draft;
mod lexer;
pub(crate) mod manual;
mod response;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::ffi::OsString;

use offld_linker::{Diagnostics, Result};

use self::draft::Draft;
pub(crate) use self::lexer::{Role, rewrite_paths};
pub(crate) use self::response::{expand_response_files, quote, split_words};
use crate::options::LinkCommand;
pub(crate) use crate::options::{Invocation, Query, Settings};

/// Parses a command line whose response files are expanded already, and reads the text files that it names.
pub(crate) fn parse(words: &[OsString]) -> Invocation {
    let mut draft = Draft::default();
    lexer::Lexer::new(words).for_each(|token| draft.apply(token));
    draft.finish()
}

/// Parses the command line of a device link inside a host link. An error in it fails the link.
pub(crate) fn parse_device_line(words: &[OsString]) -> Result<Invocation> {
    let mut invocation = parse(&expand_response_files(words)?);
    invocation.diagnostics.check()?;
    Ok(invocation)
}

/// The link that `words` describe, for a caller that has no use for settings, and the warnings about them.
pub(crate) fn parse_link(words: &[OsString]) -> Result<(LinkCommand, Diagnostics)> {
    let mut invocation = parse(&expand_response_files(words)?);
    invocation.diagnostics.check()?;
    Ok((invocation.command, invocation.diagnostics))
}
