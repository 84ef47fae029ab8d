//! The files that a generator writes for the user: optimization records, split DWARF, statistics and the like.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::plugin_options::{last_value, split};
use crate::options::{LinkCommand, LtoOptions};

/// Options that name a file of optimization records.
const RECORDS: [&str; 3] = ["opt-remarks-filename", "-lto-pass-remarks-output", "-pass-remarks-output"];
/// Options that name another file.
const REPORTS: [&str; 3] = ["stats-file", "time-trace", "-info-output-file"];
/// Names the folder for split DWARF.
const DWARF_FOLDER: &str = "dwo_dir";

/// Whether a plugin option makes the generator write files for the user.
pub(crate) fn is_writer(option: &OsStr) -> bool {
    let (name, _) = split(option);
    RECORDS.contains(&name) || REPORTS.contains(&name) || [DWARF_FOLDER, "save-temps", "cache-dir"].contains(&name)
}

/// Puts `tag` in the name of each file that one of `others` would write too.
pub(crate) fn keep_apart(lto: &mut LtoOptions, others: &[&LtoOptions], tag: &str) {
    for index in 0..lto.plugin_options.len() {
        let option = &lto.plugin_options[index];
        if others.iter().any(|other| other.plugin_options.contains(option)) {
            lto.plugin_options[index] = tagged(option, &lto.plugin_options, tag);
        }
    }
    if let Some(path) = &mut lto.object_path
        && others.iter().any(|other| other.object_path.as_ref() == Some(path))
    {
        path.as_mut_os_string().push(format!(".{tag}"));
    }
}

/// The same command, for a second run over the same bitcode, which must repeat no file, remark or warning of clang's.
pub(crate) fn silenced(command: &LinkCommand) -> LinkCommand {
    let mut command = command.clone();
    command.lto.no_warnings = true;
    command.lto.plugin_options.retain(|option| !is_writer(option) && !split(option).0.starts_with("-pass-remarks"));
    command
}

/// The same options, with `tag` in the name of every file.
pub(super) fn all_tagged(options: &[OsString], tag: &str) -> Vec<OsString> {
    options.iter().map(|option| tagged(option, options, tag)).collect()
}

/// Records get their format's extension after the tag, as ThinLTO names them. An option that names no file stays.
fn tagged(option: &OsStr, options: &[OsString], tag: &str) -> OsString {
    let (name, _) = split(option);
    let mut option = option.to_owned();
    if name == DWARF_FOLDER {
        option = Path::new(&option).join(tag).into();
    } else if REPORTS.contains(&name) {
        option.push(format!(".{tag}"));
    } else if RECORDS.contains(&name) {
        let format = last_value(options, "opt-remarks-format");
        option.push(format!(".{tag}."));
        option.push(format.unwrap_or("yaml".as_ref()));
    }
    option
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lto(options: &[&str]) -> LtoOptions {
        LtoOptions { plugin_options: options.iter().map(OsString::from).collect(), ..Default::default() }
    }

    #[test]
    fn only_shared_files_are_renamed() {
        let mut own = lto(&["dwo_dir=d", "opt-remarks-filename=r", "stats-file=own", "mcpu=gfx900"]);
        keep_apart(&mut own, &[&lto(&["dwo_dir=d", "opt-remarks-filename=r", "stats-file=s", "mcpu=gfx900"])], "t");
        assert_eq!(
            own.plugin_options,
            ["dwo_dir=d/t", "opt-remarks-filename=r.t.yaml", "stats-file=own", "mcpu=gfx900"]
        );
    }
}
