//! What a child has to work with: its job, a scratch folder, and the way back to its parent.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use crate::link::codegen::job::{Job, write_frame};
use crate::support::errors::{cannot, into_cause};

pub(super) struct Workplace {
    pub job: Job<'static>,
    pub threads: usize,
    /// Removed when the job ends, however it ends.
    pub scratch: PathBuf,
    /// The file in memory that brought the job, and takes the objects back.
    pub exchange: File,
    /// Where a plugin's warnings go. This was standard output.
    pub warnings: File,
}

impl Workplace {
    /// Reads the job on standard input. `None` if that is no job.
    #[allow(unsafe_code)]
    pub fn receive(threads: usize, scratch: PathBuf) -> io::Result<Option<Self>> {
        let exchange = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        // SAFETY: the parent has finished writing this file in memory, and from here on it is only appended to.
        let map = Box::leak(Box::new(unsafe { memmap2::Mmap::map(&exchange)? }));
        let Some(job) = Job::read(map) else { return Ok(None) };
        let warnings = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok(Some(Self { job, threads, scratch, exchange, warnings }))
    }

    /// Where a generator writes a result that is the link's whole output.
    pub fn final_output(&self) -> PathBuf {
        self.scratch.join("output")
    }

    /// Sends a generated file to the parent.
    pub fn deliver(&self, path: &Path) -> io::Result<()> {
        let bytes = std::fs::read(path).map_err(|error| in_file("read", path, &error))?;
        write_frame(&mut &self.exchange, &bytes)
    }

    /// Puts bytes in the scratch folder, for a generator that wants a path.
    pub fn stage(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let path = self.scratch.join(name);
        std::fs::write(&path, bytes).map_err(|error| in_file("write", &path, &error))?;
        Ok(path)
    }
}

pub(crate) fn in_file(action: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(into_cause(cannot(action, path, error)))
}

/// Prints an error for the parent to quote, and gives the status to exit with.
pub(super) fn complain(error: io::Error) -> u8 {
    eprintln!("{error}");
    1
}
