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
use std::path::PathBuf;

use offld_linker::{Diagnostics, Result};

use self::draft::Draft;
pub(crate) use self::lexer::{Role, rewrite_paths};
pub(crate) use self::response::{expand_response_files, quote, split_words};
use crate::options::LinkCommand;
use crate::process::messages::MessageStyle;

/// A parsed command line.
#[derive(Debug)]
pub(crate) struct Invocation {
    pub command: LinkCommand,
    pub settings: Settings,
    /// The version scripts, symbol lists and the like that were read.
    pub text_files: Vec<PathBuf>,
    /// What is wrong with the command line. `settings` say how to print it.
    pub diagnostics: Diagnostics,
}

/// The options that do not change the output's bytes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// What to print instead of linking, or before it.
    pub query: Option<Query>,
    pub no_fork: bool,
    pub style: MessageStyle,
    /// Where listings go. `-` is standard output.
    pub map: Option<PathBuf>,
    pub why_extract: Option<PathBuf>,
    pub archive_statistics: Option<PathBuf>,
    pub collected: Option<PathBuf>,
    pub dependency_file: Option<PathBuf>,
    /// An empty path stands for one beside the output.
    pub reproduce: Option<PathBuf>,
    /// An empty path stands for one beside the output.
    pub time_trace: Option<PathBuf>,
    /// In microseconds.
    pub time_trace_granularity: u64,
}

/// A question about the linker itself. Of several, the greatest is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Query {
    /// `-v`: the link goes on, if there is anything to link.
    Banner,
    /// `-V`: the same, with the emulations.
    Emulations,
    Version,
    Help,
}

/// Parses a command line whose response files are expanded already, and reads the text files that it names.
pub(crate) fn parse(words: &[OsString]) -> Invocation {
    let mut draft = Draft::default();
    lexer::Lexer::new(words).for_each(|token| draft.apply(token));
    draft.finish()
}

/// The link that `words` describe, for a caller that has no use for settings, and the warnings about them.
pub(crate) fn parse_link(words: &[OsString]) -> Result<(LinkCommand, Diagnostics)> {
    let mut invocation = parse(&expand_response_files(words)?);
    invocation.diagnostics.check()?;
    Ok((invocation.command, invocation.diagnostics))
}
