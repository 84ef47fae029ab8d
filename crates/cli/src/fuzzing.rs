//! Ways in to this crate's private parsers, for the targets in `fuzz/`.

use offld_linker::{Input, Options};

use crate::arguments;
use crate::commands::tools;
use crate::support::elf::strip;

/// The engine's options for a command line written as a response file; `None` if it is refused.
pub fn parse_options(text: &[u8]) -> Option<Options> {
    let invocation = arguments::parse(&arguments::split_words(&offld_linker::decode_text(text)).ok()?);
    (!invocation.diagnostics.has_errors()).then_some(invocation.command.options)
}

/// What `offld inspect` prints for a file; `None` if it is refused.
pub fn inspect(bytes: &[u8]) -> Option<String> {
    tools::inspect::tables(&Input::new("input", bytes)).ok()
}

/// A code object without its debug sections; `None` if it has none or is refused.
pub fn strip_debug(bytes: &[u8]) -> Option<Vec<u8>> {
    strip::is_code_object(bytes).then(|| strip::strip_debug(bytes).ok()?).flatten().map(|pieces| pieces.concat())
}
