//! What the work on one file shares with the rest of the run, and what it has to itself.

use std::borrow::Cow;

use offld_bundler::fat_binary::RejoinedFatBinary;
use offld_linker::{Diagnostics, Result, Severity, Store};

use super::targets::Targets;
use crate::options::OffloadOptions;
use crate::repack::{FatBinary, Repacker};
use crate::support::observer::Observer;

/// How much memory the bundles in progress may take together, over all files.
pub(super) const MEMORY_BUDGET: u64 = 256 << 20;

/// One run of `shrink`.
pub(super) struct Session<'s> {
    pub options: OffloadOptions,
    pub targets: Targets,
    pub observer: &'s dyn Observer,
    /// Whether the options ask for no more than a smaller file. One that gets no smaller is then not rewritten.
    pub only_compresses: bool,
}

impl Session<'_> {
    /// Whether a code object that stays may differ from the old one, in what is not loaded.
    pub fn edits_code_objects(&self) -> bool {
        self.options.strip_debug
    }
}

pub(super) struct FileSession<'s> {
    pub run: &'s Session<'s>,
    pub store: &'s Store,
    /// Its side files are written before the file is replaced.
    pub repacker: Repacker<'s>,
}

impl<'s> FileSession<'s> {
    pub fn new(run: &'s Session<'s>, store: &'s Store) -> Result<Self> {
        Ok(Self { run, store, repacker: Repacker::new(&run.options)? })
    }

    /// Like [`Repacker::repack`], but a fat binary that is not understood is an error.
    pub fn repack<'a>(&self, fat_binaries: &[FatBinary<'_, 'a>]) -> Result<Vec<Option<RejoinedFatBinary<'a>>>> {
        let mut warnings = Diagnostics::default();
        let mut repacked = self.repacker.repack(fat_binaries, self.store, self.run.observer, &mut warnings)?;
        for warning in &mut warnings.0 {
            warning.severity = Severity::Error;
        }
        warnings.check()?;
        // A bundle that is compressed again in the same way comes back as it was.
        for (old, new) in fat_binaries.iter().zip(&mut repacked) {
            new.take_if(|new| is_same(old.bytes, &new.pieces));
        }
        Ok(repacked)
    }
}

/// Whether `pieces` make up `bytes`.
pub(super) fn is_same(bytes: &[u8], pieces: &[Cow<'_, [u8]>]) -> bool {
    offld_bundler::total_size(pieces) == bytes.len() as u64
        && pieces.iter().try_fold(bytes, |rest, piece| rest.strip_prefix(&piece[..])).is_some()
}
