//! The child process that generates code. LLVM's options and the plugin interface are process-wide, and a compiler
//! can crash, so each job has a process to itself.

mod compiler;
mod plugin;
mod supervisor;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use crate::link::codegen::job::{Job, Route, write_frame};
use crate::support::errors::{cannot, into_cause};

/// The first argument that makes offld such a child. Its parent's id, a thread count and a scratch folder follow.
pub(crate) const CHILD_FLAG: &str = "--code-generator-child";

/// What a generator works with.
struct Workplace {
    job: Job<'static>,
    threads: usize,
    /// Removed when the job ends, however it ends.
    scratch: PathBuf,
    exchange: File,
    /// Where a plugin's warnings go. This was standard output.
    warnings: File,
}

/// Runs the job on standard input. `arguments` are those after [`CHILD_FLAG`].
pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let status = Workplace::receive(arguments).and_then(|(parent, workplace)| {
        let workplace = &*Box::leak(Box::new(workplace));
        let status = supervisor::supervise(parent, &workplace.scratch, || generate(workplace).unwrap_or_else(complain));
        let delivered = status.and_then(|status| {
            if status.success() && workplace.job.recipe.is_final {
                workplace.deliver(&workplace.final_output())?;
            }
            Ok(exit_code(status))
        });
        let _ = std::fs::remove_dir_all(&workplace.scratch);
        delivered
    });
    ExitCode::from(status.unwrap_or_else(complain))
}

fn generate(workplace: &'static Workplace) -> io::Result<u8> {
    match workplace.job.recipe.route {
        Route::LlvmPlugin | Route::GccPlugin => plugin::generate(workplace).map(|()| 0),
        Route::Compiler | Route::OldCompiler => compiler::generate(workplace).map(exit_code),
    }
}

fn complain(error: io::Error) -> u8 {
    eprintln!("{error}");
    1
}

/// A status as a shell gives it, so that a signal is still known after passing through our processes.
fn exit_code(status: ExitStatus) -> u8 {
    status.signal().map_or_else(|| status.code().unwrap_or(1), |signal| 128 + signal) as u8
}

impl Workplace {
    #[allow(unsafe_code)]
    fn receive(arguments: &[OsString]) -> io::Result<(i32, Self)> {
        let misuse = || io::Error::other(format!("{CHILD_FLAG} is for offld's own use"));
        let [parent, threads, scratch] = arguments else { return Err(misuse()) };
        let parent = parent.to_string_lossy().parse().map_err(|_| misuse())?;
        let threads = threads.to_string_lossy().parse().map_err(|_| misuse())?;
        let exchange = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        // SAFETY: the parent has finished writing this file in memory, and from here on it is only appended to.
        let map = Box::leak(Box::new(unsafe { memmap2::Mmap::map(&exchange)? }));
        let job = Job::read(map).ok_or_else(misuse)?;
        let warnings = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        rustix::stdio::dup2_stdout(io::stderr())?;
        Ok((parent, Self { job, threads, scratch: scratch.into(), exchange, warnings }))
    }

    /// Where a generator writes a result that is the link's whole output.
    fn final_output(&self) -> PathBuf {
        self.scratch.join("output")
    }

    /// Sends a generated file to the parent.
    fn deliver(&self, path: &Path) -> io::Result<()> {
        let bytes = std::fs::read(path).map_err(|error| in_file("read", path, &error))?;
        write_frame(&mut &self.exchange, &bytes)
    }

    /// Puts bytes in the scratch folder, for a generator that wants a path.
    fn stage(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let path = self.scratch.join(name);
        std::fs::write(&path, bytes).map_err(|error| in_file("write", &path, &error))?;
        Ok(path)
    }
}

fn in_file(action: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(into_cause(cannot(action, path, error)))
}
