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
        let process = PathBuf::from(format!("/proc/{}", parent_id()));
        let program = fs::read_link(process.join("exe")).ok()?;
        // Any other program would take -### as a reason to do its work again.
        if !is_clang(program.file_name()?.to_str()?) {
            return None;
        }
        let line = fs::read(process.join("cmdline")).ok()?;
        let words = line.strip_suffix(b"\0")?.split(|byte| *byte == 0);
        let words: Vec<_> = words.map(|word| OsStr::from_bytes(word).to_owned()).collect();
        let (name, arguments) = words.split_first()?;
        if arguments.iter().any(|word| names_a_pipe(word)) || !has_device_links(arguments) {
            return None;
        }

        let scratch = tempfile::tempdir().ok()?;
        let mut command = Command::new(program);
        command.arg0(name).arg("-###").args(arguments);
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

/// Whether this is `clang` or `clang++`, with or without a version.
fn is_clang(file_name: &str) -> bool {
    let name = file_name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.' || letter == '-');
    name == "clang" || name == "clang++"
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
