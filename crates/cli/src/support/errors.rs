//! The forms that errors and warnings take in every part of the program.

use std::fmt::Display;
use std::io;
use std::path::Path;

use offld_linker::{Diagnostics, Input, Report};

/// `cannot ACTION PATH: CAUSE`.
pub(crate) fn cannot(action: &str, path: impl AsRef<Path>, error: &io::Error) -> Diagnostics {
    Diagnostics::io(format_args!("cannot {action} {}", path.as_ref().display()), error)
}

/// An error about a file as a whole.
pub(crate) fn damaged(input: &Input<'_>, cause: impl Display) -> Diagnostics {
    Diagnostics::error(format!("{}: {cause}", input.name))
}

/// An error from reading `part` of `input`, with the file's name and the offset in that file.
pub(crate) fn locate(input: &Input<'_>, part: &[u8], error: offld_bundler::Error) -> Diagnostics {
    let error = error.offset_by(offset_in(input.bytes, part).unwrap_or(0) as u64);
    damaged(input, error)
}

/// The text of errors that are to become the cause in another.
pub(crate) fn into_cause(errors: Diagnostics) -> String {
    errors.0.into_iter().map(|error| error.message).collect::<Vec<_>>().join("; ")
}

/// Where `part` starts in `whole`, if it is a slice of it.
pub(crate) fn offset_in(whole: &[u8], part: &[u8]) -> Option<usize> {
    let start = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
    if start + part.len() <= whole.len() { Some(start) } else { None }
}

/// Puts earlier warnings before those of a report.
pub(crate) fn with_warnings(earlier: Diagnostics, mut report: Report) -> Report {
    report.prepend_warnings(earlier.into());
    report
}
