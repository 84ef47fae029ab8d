//! What a run did to each file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use offld_linker::Diagnostics;

/// One file, with all its hard links, or one member of a wheel.
pub(crate) struct FileReport {
    pub name: String,
    pub before: u64,
    pub after: u64,
    pub outcome: Outcome,
    /// Those of a wheel. Their sizes are the unpacked ones.
    pub members: Vec<FileReport>,
    /// The HIP runtimes that a rewritten file needs, as they would be named beside it.
    pub runtimes: BTreeSet<PathBuf>,
}

pub(crate) enum Outcome {
    NoDeviceCode,
    /// It is as the options would make it.
    Unchanged,
    Rewritten,
    /// It was for other targets.
    Removed,
    /// It is understood, and this is why it stays as it is.
    Left(String),
    /// It is not understood or cannot be shrunk so, and stays as it is.
    Refused(Diagnostics),
    /// Reading, writing or checking failed. The old file is as it was.
    Failed(Diagnostics),
}

impl FileReport {
    /// A report of a file whose size has not changed, unless it was removed.
    pub(super) fn new(name: impl ToString, size: u64, outcome: Outcome) -> Self {
        let after = if matches!(outcome, Outcome::Removed) { 0 } else { size };
        Self { name: name.to_string(), before: size, after, outcome, members: Vec::new(), runtimes: BTreeSet::new() }
    }
}
