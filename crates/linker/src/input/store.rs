//! Owns the memory of input files.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::ops::DerefMut;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use elsa::sync::FrozenVec;
use memmap2::{Mmap, MmapOptions, UncheckedAdvice};
use rayon::prelude::*;

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::input::{FileOrigin, Input};
use crate::base::parallel::{Traced, lock};

/// Below this, one `read` costs less than a mapping, its page fault and its removal.
const SMALLEST_MAPPED: u64 = 16 << 10;

const RELEASED_AT_ONCE: usize = 4 << 20;

/// What is not a file has no size, and need not end.
const LARGEST_PIPE: u64 = 4 << 30;
const LARGEST_DEVICE: u64 = 16 << 20;

/// Owns the maps and buffers that [`Input`]s borrow. It can be shared among threads.
#[derive(Default)]
pub struct Store {
    maps: FrozenVec<Box<Mmap>>,
    /// Indexes in `maps`.
    by_address: Mutex<BTreeMap<usize, usize>>,
    buffers: FrozenVec<Vec<u8>>,
    paths: FrozenVec<Box<Path>>,
    /// Each mapped file as it was then.
    mapped: Mutex<Vec<(PathBuf, Metadata)>>,
}

impl Store {
    /// Maps a file, and records its path.
    pub fn open(&self, path: &Path) -> io::Result<Input<'_>> {
        self.adopt(File::open(path)?, path)
    }

    /// Like [`open`](Self::open), for a file that is open and at its start. It need not have `path` as its name yet.
    #[doc(hidden)]
    pub fn adopt(&self, mut file: File, path: &Path) -> io::Result<Input<'_>> {
        let metadata = file.metadata()?;
        let is_mapped = metadata.is_file() && metadata.len() >= SMALLEST_MAPPED;
        let bytes = if is_mapped {
            // SAFETY: the map is only read. Like every linker, we rely on inputs not changing during the link.
            let map = unsafe { MmapOptions::new().len(metadata.len() as usize).map(&file)? };
            let address = map.as_ptr().addr();
            let index = self.maps.push_get_index(Box::new(map));
            lock(&self.by_address).insert(address, index);
            lock(&self.mapped).push((path.to_owned(), metadata.clone()));
            self.maps.get(index).map_or(&[][..], |map| map)
        } else if metadata.is_file() && metadata.len() > 0 {
            let mut bytes = vec![0; metadata.len() as usize];
            file.read_exact(&mut bytes)?;
            self.keep(bytes)
        } else {
            self.keep(read_stream(file, &metadata)?)
        };
        let path = self.paths.push_get(path.into());
        let mut input = Input::new(path, bytes);
        if is_mapped {
            input.origin = Some(FileOrigin::start_of(path, &metadata));
        }
        Ok(input)
    }

    /// Keeps bytes alive for as long as the store.
    pub fn keep(&self, bytes: Vec<u8>) -> &[u8] {
        self.buffers.push_get(bytes)
    }

    /// The paths of all files opened so far, sorted.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self.paths.iter().map(Path::to_path_buf).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// Fails if a mapped file has shrunk. What was cut from its last page has read as zeros, with no signal.
    pub fn check_whole(&self) -> Result<()> {
        let has_shrunk = |(path, then): &&(PathBuf, Metadata)| {
            path.metadata()
                .is_ok_and(|now| (now.dev(), now.ino()) == (then.dev(), then.ino()) && now.len() < then.len())
        };
        let mapped = lock(&self.mapped).clone();
        // Outside a pool, rayon would start its global one.
        let shrunk: Vec<_> = match rayon::current_thread_index() {
            Some(_) => mapped.par_iter().with_min_len(256).filter(has_shrunk).collect(),
            None => mapped.iter().filter(has_shrunk).collect(),
        };
        match shrunk.into_iter().map(|(path, _)| path).min() {
            Some(path) => Err(Diagnostics::error(format!("{}: the file shrank during the link", path.display()))),
            None => Ok(()),
        }
    }

    /// Drops the pages of all mapped files, on the threads of the pool. At a process's exit, the kernel uses one.
    #[doc(hidden)]
    pub fn release_all(&self) {
        let _span = tracing::info_span!("unmap").entered();
        let maps = (0..).map_while(|index| self.maps.get(index));
        let pieces: Vec<&[u8]> = maps.flat_map(|map| map.chunks(RELEASED_AT_ONCE)).collect();
        let grain = pieces.len().div_ceil(256).max(1);
        pieces.into_par_iter().with_max_len(grain).traced().for_each(|piece| self.release(piece));
    }

    /// Drops the pages of `bytes` from this process, if they are part of a mapped file. They stay readable.
    pub fn release(&self, bytes: &[u8]) {
        let start = bytes.as_ptr().addr();
        let below = lock(&self.by_address).range(..=start).next_back().map(|(_, &index)| index);
        let Some(map) = below.and_then(|index| self.maps.get(index)) else { return };
        if bytes.as_ptr_range().end > map.as_ptr_range().end {
            return;
        }
        let offset = start - map.as_ptr().addr();
        // SAFETY: the map is of a file and never written, so dropped pages come back with the same contents.
        // A refusal only leaves them in memory.
        let _ = unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, bytes.len()) };
    }
}

impl Input<'_> {
    /// A copy of `part` that takes memory only for the pages that are changed. `None` unless that is a slice of this
    /// input, and the input is a file that can be mapped again.
    #[doc(hidden)]
    pub fn lazy_copy(&self, part: &[u8]) -> Option<impl DerefMut<Target = [u8]> + use<>> {
        let origin = self.origin_of(part)?;
        // SAFETY: changes stay in this process. As for any input, we rely on the file not changing during the link.
        unsafe { MmapOptions::new().offset(origin.offset).len(part.len()).map_copy(&origin.reopen()?) }.ok()
    }
}

fn read_stream(file: File, metadata: &Metadata) -> io::Result<Vec<u8>> {
    let is_device = metadata.file_type().is_char_device();
    let (kind, limit) = if is_device { ("device", LARGEST_DEVICE) } else { ("pipe", LARGEST_PIPE) };
    let mut bytes = Vec::new();
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("a {kind} may give at most {} MiB; pass a file", limit >> 20)));
    }
    Ok(bytes)
}
