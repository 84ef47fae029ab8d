//! The environment variables that add to a link's command line.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use offld_linker::{Diagnostics, Result};

use crate::arguments;

/// The command line and `OFFLD_FLAGS`, which comes last so that it wins, with response files expanded.
pub(crate) fn all_words(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut words = arguments::expand_response_files(arguments)?;
    if let Some(flags) = env::var_os("OFFLD_FLAGS") {
        let flags = arguments::split_words(flags.as_bytes());
        let flags = flags.map_err(|cause| Diagnostics::error(format!("OFFLD_FLAGS: {cause}")))?;
        words.extend(arguments::expand_response_files(&flags)?);
    }
    Ok(words)
}

/// The default for `--reproduce`.
pub(super) fn reproducer_path() -> Option<PathBuf> {
    let path = env::var_os("LLD_REPRODUCE")?;
    if path.is_empty() { None } else { Some(path.into()) }
}
