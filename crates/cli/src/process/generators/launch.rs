//! The parent's side of a child process that generates code.
//!
//! The job goes out in a file in memory, the child's standard input, and the child appends the objects to it. What
//! it prints goes to two more such files: warnings to its standard output, and the rest to its standard error.
//! So there are no pipes to drain and no files to remove.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::fs::{Access, MemfdFlags, access, memfd_create};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};

use super::child::CHILD_FLAG;
use crate::link::codegen::job::{Generated, Job, Route, read_frames};

/// Starts children, and can stop those that run.
#[derive(Debug, Default)]
pub(crate) struct Launcher(Mutex<Children>);

#[derive(Debug, Default)]
struct Children {
    running: Vec<Pid>,
    is_cancelled: bool,
}

impl Launcher {
    /// Runs a job on up to `threads` threads. The error says how the generator ended, and then what it printed.
    /// Its kind is `InvalidData` if the generator refused the job, as it would again.
    pub fn run(&self, job: &Job<'_>, threads: usize, jobserver: Option<&jobserver::Client>) -> io::Result<Generated> {
        let mut exchange = file_in_memory("job")?;
        let mut warned = file_in_memory("warnings")?;
        let mut printed = file_in_memory("messages")?;
        let mut writer = BufWriter::new(&exchange);
        job.write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        let job_size = exchange.stream_position()?;

        // The child makes this folder, so that there is never one without a process that will remove it.
        let temporary = temporary_folder();
        let scratch = temporary.join(format!("offld-{:016x}", RandomState::new().hash_one(())));
        let mut command = Command::new("/proc/self/exe");
        command.arg0("offld").arg(CHILD_FLAG).arg(std::process::id().to_string()).arg(threads.to_string());
        command.arg(&scratch).stdin(exchange.try_clone()?).stdout(warned.try_clone()?).stderr(printed.try_clone()?);
        // In a group of its own it survives a kill of ours for long enough to clean up.
        command.process_group(0);
        // LLVM allocates through glibc, and runs about 5% faster on huge pages.
        if std::env::var_os("GLIBC_TUNABLES").is_none() {
            command.env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
        }
        if let Some(client) = jobserver
            && job.recipe.route == Route::GccPlugin
        {
            client.configure_make(&mut command);
        }
        let status = self.wait(self.spawn(&mut command)?)?;

        let warnings = read_text(&mut warned)?;
        let remarks = read_text(&mut printed)?;
        if status.signal().is_some() {
            let _ = std::fs::remove_dir_all(&scratch);
        }
        if !status.success() {
            let messages = format!("{warnings}\n{remarks}");
            let messages = messages.trim();
            let mut cause = format!("{}\n{messages}", describe_end(status));
            // The compiler's own text is the only sign of this that we get.
            let is_out_of_space = messages.contains("No space left");
            if is_out_of_space {
                cause += &format!("\n{} may be full; set TMPDIR to another folder", temporary.display());
            }
            let is_refusal = !is_out_of_space && signal_of(status).is_none();
            let kind = if is_refusal { io::ErrorKind::InvalidData } else { io::ErrorKind::Other };
            return Err(io::Error::new(kind, cause));
        }
        let results = read_from(&mut exchange, job_size)?;
        let objects = read_frames(&results).ok_or_else(|| io::Error::other("its output is cut short"))?;
        Ok(Generated { objects: objects.into_iter().map(<[u8]>::to_vec).collect(), warnings, remarks })
    }

    /// Stops all children, and starts no more.
    pub fn cancel(&self) {
        let mut children = self.children();
        children.is_cancelled = true;
        for pid in &children.running {
            let _ = kill_process(*pid, Signal::TERM);
        }
    }

    fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut children = self.children();
        if children.is_cancelled {
            return Err(io::Error::other("the link has failed already"));
        }
        let child = command.spawn()?;
        children.running.push(Pid::from_child(&child));
        Ok(child)
    }

    /// Waits for a child, and kills all that it left running.
    fn wait(&self, mut child: Child) -> io::Result<ExitStatus> {
        let pid = Pid::from_child(&child);
        // Until the child is reaped, its id cannot pass to another process.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        let _ = kill_process_group(pid, Signal::KILL);
        self.children().running.retain(|running| *running != pid);
        child.wait()
    }

    fn children(&self) -> MutexGuard<'_, Children> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `TMPDIR`, if a generator can use it. LLVM puts random digits in place of each `%` of a temporary path.
pub(crate) fn temporary_folder() -> PathBuf {
    let folder = std::env::temp_dir();
    let is_writable = folder.is_dir() && access(&folder, Access::WRITE_OK).is_ok();
    if is_writable && !folder.to_string_lossy().contains('%') { folder } else { "/tmp".into() }
}

/// A status over 128 stands for a signal, as in a shell.
fn signal_of(status: ExitStatus) -> Option<i32> {
    match status.code() {
        Some(code @ 129..=192) => Some(code - 128),
        _ => status.signal(),
    }
}

/// How a process that failed ended.
pub(crate) fn describe_end(status: ExitStatus) -> String {
    match signal_of(status) {
        Some(libc::SIGKILL) => {
            "it was killed by signal 9; if memory ran out, lower --offload-jobs or --offload-memory".into()
        }
        Some(signal) => format!("it was killed by signal {signal}"),
        None => format!("it exited with status {}", status.code().unwrap_or_default()),
    }
}

pub(crate) fn file_in_memory(name: &str) -> io::Result<File> {
    Ok(memfd_create(name, MemfdFlags::CLOEXEC)?.into())
}

pub(crate) fn read_text(file: &mut File) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read_from(file, 0)?).trim_end().to_owned())
}

fn read_from(file: &mut File, offset: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
