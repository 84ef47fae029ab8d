//! Asks the clang that started us which programs it runs.
//!
//! Its command line alone does not tell: configuration files, search paths and the version all have a say. So we
//! repeat it with `-###`, which prints each job and runs none.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::arguments::{expand_response_files, split_words};

/// The options with which the link step of the old driver has device links.
const RELOCATABLE_DEVICE_CODE: [&str; 2] = ["-fgpu-rdc", "-fcuda-rdc"];

/// One program that clang runs.
pub(crate) struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
}

/// What one run of clang does. Its temporary files have other names than in the real run.
pub(crate) struct Jobs {
    pub all: Vec<Job>,
    temporary_folder: PathBuf,
}

/// A running clang or flang, whose command line can be repeated with a question.
pub(super) struct ClangDriver {
    program: PathBuf,
    /// What it was started as, which may choose its language and its target.
    name: OsString,
    pub arguments: Vec<OsString>,
}

impl ClangDriver {
    fn of_process(process: u32) -> Option<Self> {
        let program = program_of(process)?;
        // Any other program would take the question as a reason to do its work again.
        if !is_clang(program.file_name()?.to_str()?) {
            return None;
        }
        let line = fs::read(format!("/proc/{process}/cmdline")).ok()?;
        let words = line.strip_suffix(b"\0")?.split(|byte| *byte == 0);
        let mut words = words.map(|word| OsStr::from_bytes(word).to_owned());
        let name = words.next()?;
        let arguments: Vec<_> = words.collect();
        if arguments.iter().any(|word| names_a_pipe(word)) { None } else { Some(Self { program, name, arguments }) }
    }

    /// `process`, or its parent if it is LLVM's `clang-linker-wrapper`, which runs the linker that clang chose.
    pub fn above(process: u32) -> Option<Self> {
        if !program_of(process)?.file_name()?.as_bytes().starts_with(b"clang-linker-wrapper") {
            return Self::of_process(process);
        }
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Self::of_process(parent.trim().parse().ok()?)
    }

    /// Starts it again, with no arguments yet.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg0(&self.name);
        command
    }
}

fn program_of(process: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{process}/exe")).ok()
}

impl Job {
    pub fn is_offld(&self) -> bool {
        let Ok(program) = fs::canonicalize(&self.program) else { return false };
        let Ok(own) = env::current_exe() else { return false };
        // A bare name is one that clang did not find.
        self.program.components().count() > 1 && program == own
    }

    /// The file after `-o`, or the bundler's last `-output=`.
    pub fn output(&self) -> Option<&Path> {
        if let Some(pair) = self.arguments.windows(2).rfind(|pair| pair[0] == "-o") {
            return Some(Path::new(&pair[1]));
        }
        let joined = self.arguments.iter().rev().find_map(|word| word.as_bytes().strip_prefix(b"-output="))?;
        Some(Path::new(OsStr::from_bytes(joined)))
    }

    fn mentions(&self, file: &Path) -> bool {
        self.arguments.iter().any(|word| word.as_bytes().ends_with(file.as_os_str().as_bytes()))
    }
}

impl Jobs {
    /// `None` unless our parent is a clang that was given `-fgpu-rdc`, and answers.
    pub fn of_parent() -> Option<Self> {
        let clang = ClangDriver::of_process(parent_id())?;
        if !has_device_links(&clang.arguments) {
            return None;
        }

        let scratch = tempfile::tempdir().ok()?;
        let mut command = clang.command();
        command.arg("-###").args(&clang.arguments);
        let answer = command.env("TMPDIR", scratch.path()).stdin(Stdio::null()).output().ok()?;
        if !answer.status.success() {
            return None;
        }
        Some(Self { all: read_jobs(&answer.stderr)?, temporary_folder: scratch.path().to_owned() })
    }

    /// Whether the bundler takes the output of an `lld` step as a code object.
    pub fn bundles_a_link(&self) -> bool {
        let links = self.all.iter().filter(|job| job.arguments.starts_with(&["-flavor".into(), "gnu".into()]));
        let bundlers = || self.all.iter().filter(|job| job.arguments.iter().any(|word| word == "-type=o"));
        links.filter_map(Job::output).any(|file| bundlers().any(|bundler| bundler.mentions(file)))
    }

    /// The job that reads what job `index` writes, if there is just one and clang deletes the file afterwards.
    pub fn only_reader_of(&self, index: usize) -> Option<usize> {
        let file = self.all[index].output()?;
        if !file.starts_with(&self.temporary_folder) {
            return None;
        }
        let readers: Vec<_> = (index + 1..self.all.len()).filter(|&later| self.all[later].mentions(file)).collect();
        match readers[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}

/// Whether this is clang's or flang's driver, with or without a version.
fn is_clang(file_name: &str) -> bool {
    let name = file_name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.' || letter == '-');
    ["clang", "clang++", "flang", "flang-new"].contains(&name)
}

/// Clang has emptied such a response file, so a second run would see another command line.
fn names_a_pipe(word: &OsStr) -> bool {
    let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
    path.is_some_and(|path| fs::metadata(path).is_ok_and(|found| !found.is_file()))
}

/// Spares a plain compile the second run.
fn has_device_links(arguments: &[OsString]) -> bool {
    let words = expand_response_files(arguments).unwrap_or_default();
    RELOCATABLE_DEVICE_CODE.iter().any(|option| words.iter().any(|word| word == option))
}

/// A job is a line of quoted words, after one space. The other lines are the version and warnings.
fn read_jobs(text: &[u8]) -> Option<Vec<Job>> {
    let mut jobs = Vec::new();
    for line in text.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b" \"")) {
        let mut words = split_words(line).ok()?.into_iter();
        jobs.push(Job { program: words.next()?.into(), arguments: words.collect() });
    }
    Some(jobs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_compiler_itself_is_asked() {
        for name in ["clang", "clang++", "clang-22", "clang++-15", "clang-19.1"] {
            assert!(is_clang(name), "{name}");
        }
        for name in ["clang-linker-wrapper", "clang-tidy-22", "clangd", "python3", "bash"] {
            assert!(!is_clang(name), "{name}");
        }
    }
}
