//! Commands for other machines, in the shape of LLVM's DTLTO job file.

use std::ffi::OsStr;
use std::io;

use serde::Serialize;

/// Commands that start with the same words. All files are named as the commands see them.
#[derive(Debug, Default)]
pub(super) struct Batch {
    /// The compiler, then the arguments that all share.
    pub arguments: Vec<String>,
    /// The files that all need.
    pub inputs: Vec<String>,
    pub commands: Vec<RemoteCommand>,
}

#[derive(Debug, Serialize)]
pub(super) struct RemoteCommand {
    /// These follow those of the batch.
    #[serde(rename = "args")]
    pub arguments: Vec<String>,
    /// The bitcode comes first.
    pub inputs: Vec<String>,
    pub outputs: [String; 1],
}

/// JSON and the Remote Execution API carry nothing but Unicode.
pub(super) fn text_of(word: impl AsRef<OsStr>) -> io::Result<String> {
    let word = word.as_ref();
    match word.to_str() {
        Some(text) => Ok(text.to_owned()),
        None => Err(io::Error::other(format!("{} is not UTF-8, so it cannot go to another machine", word.display()))),
    }
}
