//! The folder for the files of jobs that go out, and the programs that work on it.
//!
//! Neither outlives the link. A keeper process leads the group of those programs and reads a pipe from us. When that
//! closes, as it does however we end, the keeper kills the group and removes the folder.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::{Signal, getpgrp, getpid, kill_current_process_group};

use super::order::digest;
use crate::process::generators::child::{abandon, block_termination, in_file};
use crate::process::generators::launch::{file_in_memory, read_text, temporary_folder};

/// The first argument that makes offld a keeper. The folder follows.
pub(crate) const KEEPER_FLAG: &str = "--job-folder-keeper";
/// How often a wait looks whether it is still wanted.
const POLL: Duration = Duration::from_millis(10);

pub(super) struct JobFolder<'a> {
    path: PathBuf,
    /// What the commands of jobs put before the name of a file in it.
    prefix: String,
    keeper: Child,
    is_cancelled: &'a AtomicBool,
}

/// How a program ended.
pub(super) struct Ending {
    /// `None` if we stopped it.
    pub status: Option<ExitStatus>,
    pub printed: String,
}

impl<'a> JobFolder<'a> {
    /// For commands that run in the link's own folder. They get relative paths, which are the same from one link to
    /// the next unless several run there at once.
    pub fn in_current_folder(is_cancelled: &'a AtomicBool) -> io::Result<Self> {
        let mut number = 0;
        loop {
            let name = format!("offld-jobs.{number}");
            match fs::create_dir(&name) {
                Ok(()) => return Self::keep(name.clone().into(), name + "/", is_cancelled),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                Err(error) => return Err(in_file("create", &Path::new(".").join(name), &error)),
            }
        }
    }

    /// For commands that run in this folder itself.
    pub fn temporary(is_cancelled: &'a AtomicBool) -> io::Result<Self> {
        let mut parent = std::path::absolute(temporary_folder())?;
        // BuildBox's client takes a colon for the end of a path.
        if parent.as_os_str().as_encoded_bytes().contains(&b':') {
            parent = "/tmp".into();
        }
        let made =
            tempfile::Builder::new().prefix("offld-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent);
        Self::keep(made?.keep(), String::new(), is_cancelled)
    }

    fn keep(path: PathBuf, prefix: String, is_cancelled: &'a AtomicBool) -> io::Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0("offld").arg(KEEPER_FLAG).arg(&path).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let keeper = command.spawn().inspect_err(|_| _ = fs::remove_dir(&path))?;
        Ok(Self { path, prefix, keeper, is_cancelled })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What a command calls a file of the folder.
    pub fn refer_to(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.path.join(name);
        fs::write(&path, bytes).map_err(|error| in_file("write", &path, &error))
    }

    pub fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let path = self.path.join(name);
        fs::read(&path).map_err(|error| in_file("read", &path, &error))
    }

    /// Stores a file under a name that its contents decide, and gives that name.
    pub fn add(&self, bytes: &[u8], extension: &str) -> io::Result<String> {
        let name = format!("{}.{extension}", digest(bytes));
        if !self.path.join(&name).exists() {
            self.write(&name, bytes)?;
        }
        Ok(name)
    }

    /// Runs a program until it ends, or `is_unwanted` says so, given what it has printed. It is an error if the link is
    /// cancelled.
    pub fn run(&self, command: &mut Command, is_unwanted: impl Fn(&[u8]) -> bool) -> io::Result<Ending> {
        let mut printed = file_in_memory("messages")?;
        command.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(printed.try_clone()?);
        command.process_group(self.keeper.id().cast_signed());
        self.check_cancelled()?;
        let mut child = command
            .spawn()
            .map_err(|error| io::Error::new(error.kind(), in_file("run", command.get_program().as_ref(), &error)))?;
        let mut status = child.try_wait()?;
        let mut so_far = Vec::new();
        let mut more = [0; 4096];
        while status.is_none() {
            // The program shares the file's position, so that must not move.
            let count = printed.read_at(&mut more, so_far.len() as u64).unwrap_or(0);
            so_far.extend_from_slice(&more[..count]);
            if self.is_cancelled() || is_unwanted(&so_far) {
                child.kill()?;
                child.wait()?;
                self.check_cancelled()?;
                break;
            }
            std::thread::sleep(POLL);
            status = child.try_wait()?;
        }
        Ok(Ending { status, printed: read_text(&mut printed)? })
    }

    /// Leaves the folder there when the link ends.
    pub fn spare(&mut self) -> io::Result<()> {
        self.keeper.stdin.as_mut().map_or(Ok(()), |pipe| pipe.write_all(b"spare"))
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    fn check_cancelled(&self) -> io::Result<()> {
        if self.is_cancelled() {
            return Err(io::Error::other("the link has failed already"));
        }
        Ok(())
    }
}

impl Drop for JobFolder<'_> {
    fn drop(&mut self) {
        // This closes the pipe first.
        let _ = self.keeper.wait();
    }
}

/// What a keeper does. `arguments` are those after [`KEEPER_FLAG`].
pub(crate) fn keeper_main(arguments: &[OsString]) -> ExitCode {
    let is_job_folder =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"offld-"));
    let path = match arguments {
        [path] if is_job_folder(path.as_ref()) && getpgrp() == getpid() => Path::new(path),
        _ => {
            eprintln!("{KEEPER_FLAG} is for offld's own use");
            return ExitCode::FAILURE;
        }
    };
    block_termination();
    let mut said = Vec::new();
    let _ = io::stdin().read_to_end(&mut said);
    if said.is_empty() {
        abandon(path);
    }
    let _ = kill_current_process_group(Signal::KILL);
    ExitCode::SUCCESS
}
