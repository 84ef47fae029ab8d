//! Applies the words of a command line, one after the other.

use std::ffi::OsString;
use std::path::PathBuf;

use offld_linker::options::Flavor;
use offld_linker::{Diagnostics, Result, Source};

use super::finish::finish;
use super::flavor::seed_gnu_defaults;
use super::lexer::{Lexer, Token};
use super::response::expand_response_files;
use super::state::ParseState;
use super::text;
use crate::options::{Invocation, LinkCommand, Query};

/// Parses a command line whose response files are expanded already, and reads the text files that it names.
pub(crate) fn parse(words: &[OsString]) -> Invocation {
    let mut state = apply_all(words);
    let mut text_files = Vec::new();
    // Build systems ask for the version with a whole link line, whose files need not exist.
    if state.settings.query < Some(Query::Version) {
        finish(&mut state);
        text_files = text::read_pending(&mut state);
        text_files.extend(device_text_files(&state.command.offload.linker_arguments));
        for words in state.command.offload.lines_by_triple().values() {
            text_files.extend(device_text_files(words));
        }
    }
    Invocation { command: state.command, settings: state.settings, text_files, diagnostics: state.diagnostics }
}

/// Parses the command line of a device link inside a host link. An error in it fails the link.
pub(crate) fn parse_device_line(words: &[OsString]) -> Result<Invocation> {
    let mut invocation = parse(&expand_response_files(words)?);
    invocation.diagnostics.check()?;
    Ok(invocation)
}

/// The link that `words` describe, for a caller that has no use for settings, and the warnings about them.
pub(crate) fn parse_link(words: &[OsString]) -> Result<(LinkCommand, Diagnostics)> {
    let invocation = parse_device_line(words)?;
    Ok((invocation.command, invocation.diagnostics))
}

fn apply_all(words: &[OsString]) -> ParseState {
    let mut state = ParseState::default();
    let lexer = Lexer::new(words);
    if lexer.flavor == Flavor::Gnu {
        seed_gnu_defaults(&mut state);
    }
    for token in lexer {
        match token {
            Token::File(path) if state.position.binary => state.request(Source::Binary(path.into())),
            Token::File(path) => state.request(Source::File(path.into())),
            Token::Option(row, argument) => {
                row.apply(&mut state, &argument);
                if let Some(message) = argument.into_error() {
                    state.diagnostics.add_error(message);
                }
            }
            Token::Warning(message) => state.diagnostics.add_warning(message),
            Token::Error(message) => state.diagnostics.add_error(message),
        }
    }
    state
}

/// The text files that `--offload-linker-arg` names. A link that has device code reports what is wrong with them.
fn device_text_files(words: &[OsString]) -> Vec<PathBuf> {
    // Most links have none, and need not pay for a second lexer.
    if words.is_empty() {
        return Vec::new();
    }
    let device = apply_all(words);
    let paths = device.pending.texts.iter().map(|file| text::locate(file, &device.command));
    paths.filter(|path| path.exists()).collect()
}
