//! Keeps the new bundles of a large file on disk until the file is written, so that memory does not grow with its size.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use offld_bundler::Pieces;
use offld_linker::Store;

/// This much stays in memory, which spares most files a second copy.
const KEPT_SIZE: u64 = 64 << 20;
/// Each piece on disk takes one of the 65,530 maps that a process may have.
const SMALLEST_PIECE: usize = 64 << 10;

pub(super) struct Spool<'s> {
    pub folder: &'s Path,
    store: &'s Store,
    /// Of all that it has been offered.
    size: AtomicU64,
}

impl<'s> Spool<'s> {
    pub fn new(folder: &'s Path, store: &'s Store) -> Self {
        Self { folder, store, size: AtomicU64::new(0) }
    }

    pub fn set_aside(&self, pieces: &mut Pieces<'s>) {
        for piece in pieces {
            let Cow::Owned(bytes) = piece else { continue };
            let is_over = self.size.fetch_add(bytes.len() as u64, Ordering::Relaxed) >= KEPT_SIZE;
            // If the disk is full, writing the file itself will say so.
            if is_over
                && bytes.len() >= SMALLEST_PIECE
                && let Ok(mapped) = self.write(bytes)
            {
                *piece = Cow::Borrowed(mapped);
            }
        }
    }

    fn write(&self, bytes: &[u8]) -> io::Result<&'s [u8]> {
        let mut file = tempfile::tempfile_in(self.folder)?;
        file.write_all(bytes)?;
        Ok(self.store.adopt(file, self.folder)?.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_pieces_go_to_disk_once_the_bound_is_passed() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::default();
        let spool = Spool::new(folder.path(), &store);
        let large = vec![7; SMALLEST_PIECE];
        let mut pieces: Pieces<'_> = vec![vec![0; KEPT_SIZE as usize].into(), vec![1].into(), large.clone().into()];
        spool.set_aside(&mut pieces);
        assert!(matches!(&pieces[..], [Cow::Owned(_), Cow::Owned(_), Cow::Borrowed(bytes)] if *bytes == large));
    }
}
