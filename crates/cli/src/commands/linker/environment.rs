//! The environment variables that add to a link's command line.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use offld_linker::options::Flavor;
use offld_linker::{Diagnostics, Result};

use crate::arguments;
use crate::options::LinkCommand;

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

/// For GNU ld, `LD_RUN_PATH` is the default for `-rpath`. The libraries that other libraries need are looked for in
/// `-rpath-link`, then in that path, then in `LD_LIBRARY_PATH`.
pub(super) fn add_library_paths(command: &mut LinkCommand) {
    let options = &mut command.options;
    if options.flavor == Flavor::Gnu
        && options.dynamic.run_paths.is_empty()
        && let Some(path) = env::var_os("LD_RUN_PATH")
        && !path.is_empty()
    {
        options.dynamic.run_paths.push(path.as_bytes().to_vec());
    }
    let directories = &mut command.search.dependency_directories;
    for directory in options.dynamic.run_paths.iter().flat_map(|path| env::split_paths(OsStr::from_bytes(path))) {
        match directory.strip_prefix("$ORIGIN").or(directory.strip_prefix("${ORIGIN}")) {
            Ok(rest) => directories.push(options.output.with_file_name(".").join(rest)),
            Err(_) => directories.push(directory),
        }
    }
    if let Some(path) = env::var_os("LD_LIBRARY_PATH") {
        directories.extend(env::split_paths(&path));
    }
}

/// The default for `--reproduce`.
pub(super) fn reproducer_path() -> Option<PathBuf> {
    let path = env::var_os("LLD_REPRODUCE")?;
    if path.is_empty() { None } else { Some(path.into()) }
}
