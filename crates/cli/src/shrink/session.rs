//! What the work on one file shares with the rest of the run, and what it has to itself.

use std::borrow::Cow;
use std::path::Path;

use offld_bundler::fat_binary::RejoinedFatBinary;
use offld_bundler::{Pieces, total_size};
use offld_linker::{Diagnostics, Result, Severity, Store};

use super::spool::Spool;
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
        self.options.strip_debug || self.options.build_id
    }
}

pub(super) struct FileSession<'s> {
    pub run: &'s Session<'s>,
    pub store: &'s Store,
    /// Its side files are written before the file is replaced.
    pub repacker: Repacker<'s>,
    pub spool: Spool<'s>,
}

impl<'s> FileSession<'s> {
    /// `scratch` is a folder with room for the new file.
    pub fn new(run: &'s Session<'s>, store: &'s Store, scratch: &'s Path) -> Result<Self> {
        Ok(Self { run, store, repacker: Repacker::new(&run.options)?, spool: Spool::new(scratch, store) })
    }

    /// Like [`Repacker::repack`], but a fat binary that is not understood is an error.
    pub fn repack(&self, fat_binaries: &[FatBinary<'_, 's>]) -> Result<Vec<Option<RejoinedFatBinary<'s>>>> {
        let mut warnings = Diagnostics::default();
        let set_aside = |pieces: &mut Pieces<'s>| self.spool.set_aside(pieces);
        let mut repacked = self.repacker.repack_and_set_aside(
            fat_binaries,
            self.store,
            self.run.observer,
            &mut warnings,
            &set_aside,
        )?;
        for warning in &mut warnings.0 {
            warning.severity = Severity::Error;
        }
        warnings.check()?;
        // A bundle that is compressed again in the same way comes back as it was.
        for (old, new) in fat_binaries.iter().zip(&mut repacked) {
            new.take_if(|new| is_same(old.bytes, &new.pieces, self.store));
        }
        Ok(repacked)
    }
}

/// Whether `pieces` make up `bytes`. Only a part of what is mapped is in memory at a time.
pub(super) fn is_same(bytes: &[u8], pieces: &[Cow<'_, [u8]>], store: &Store) -> bool {
    const STEP: usize = 8 << 20;
    if total_size(pieces) != bytes.len() as u64 {
        return false;
    }
    let mut rest = bytes;
    pieces.iter().flat_map(|piece| piece.chunks(STEP)).all(|new| {
        let (old, later) = rest.split_at(new.len());
        rest = later;
        let is_equal = old == new;
        store.release(old);
        store.release(new);
        is_equal
    })
}
