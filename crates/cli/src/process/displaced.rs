//! Finds the tool that would have run a step, had offld not been put in its place.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use super::clang_jobs::ClangDriver;
use crate::arguments::expand_response_files;

/// A search for one tool.
pub(crate) struct ToolSearch<'a> {
    /// Such as `ld.bfd` or `clang-linker-wrapper`.
    pub name: &'a str,
    /// Whether the caller found offld in `PATH`, as a shell does. A compiler looks elsewhere first.
    pub is_from_path: bool,
    /// The process that started offld.
    pub caller: u32,
    /// Tells a tool that leads back to offld.
    pub leads_back: &'a dyn Fn(&Path) -> bool,
}

impl ToolSearch<'_> {
    pub fn find(&self) -> Option<PathBuf> {
        if self.is_from_path {
            return self.look_in("PATH", self.name);
        }
        // gcc leaves all its folders in COMPILER_PATH. Clang has more, and tries names with its target in front.
        self.ask_clang()
            .or_else(|| self.look_in("COMPILER_PATH", self.name))
            .or_else(|| self.look_in("PATH", &format!("{}-{}", target_of_cross_gcc()?, self.name)))
            .or_else(|| self.look_in("PATH", self.name))
    }

    fn look_in(&self, variable: &str, name: &str) -> Option<PathBuf> {
        // An empty entry stands for the current folder.
        folders(variable).iter().map(|folder| Path::new(".").join(folder).join(name)).find(|path| self.is_usable(path))
    }

    /// Repeats the command line of the clang that started us, without the folders that lead to offld.
    fn ask_clang(&self) -> Option<PathBuf> {
        let clang = ClangDriver::above(self.caller)?;
        let mut command = clang.command();
        command.arg(format!("-print-prog-name={}", self.name));
        command.args(self.without_own_prefixes(expand_response_files(&clang.arguments).ok()?));
        for variable in ["COMPILER_PATH", "PATH"] {
            let kept: Vec<_> = folders(variable).into_iter().filter(|folder| !self.is_own_folder(folder)).collect();
            if kept.is_empty() {
                command.env_remove(variable);
            } else {
                command.env(variable, env::join_paths(kept).ok()?);
            }
        }
        let path = PathBuf::from(first_line(&mut command)?);
        // A bare name is one that clang did not find.
        if path.components().count() > 1 && self.is_usable(&path) { Some(path) } else { None }
    }

    fn without_own_prefixes(&self, words: Vec<OsString>) -> Vec<OsString> {
        let mut kept: Vec<OsString> = Vec::new();
        for word in words {
            let joined = word.as_bytes().strip_prefix(b"-B").or(word.as_bytes().strip_prefix(b"--prefix="));
            let follows_option = kept.last().is_some_and(|last| last == "-B" || last == "--prefix");
            if follows_option && self.is_own_folder(word.as_ref()) {
                kept.pop();
            } else if !joined.is_some_and(|folder| self.is_own_folder(OsStr::from_bytes(folder).as_ref())) {
                kept.push(word);
            }
        }
        kept
    }

    fn is_own_folder(&self, folder: &Path) -> bool {
        let tool = folder.join(self.name);
        is_offld(&tool) || (self.leads_back)(&tool)
    }

    fn is_usable(&self, path: &Path) -> bool {
        let is_program = path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
        is_program && !is_offld(path) && !(self.leads_back)(path)
    }
}

/// Whether a path leads to this program.
pub(crate) fn is_offld(program: &Path) -> bool {
    let Ok(own_path) = env::current_exe() else { return false };
    fs::canonicalize(program).is_ok_and(|path| path == own_path)
}

fn folders(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map(|value| env::split_paths(&value).collect()).unwrap_or_default()
}

/// A cross gcc, which names itself in the environment, looks in `PATH` for tools with its target in front.
fn target_of_cross_gcc() -> Option<String> {
    let target = first_line(Command::new(env::var_os("COLLECT_GCC")?).arg("-dumpmachine"))?.into_string().ok()?;
    let is_native = target.starts_with("x86_64-") && target.contains("-linux");
    if is_native { None } else { Some(target) }
}

fn first_line(command: &mut Command) -> Option<OsString> {
    let answer = command.stdin(Stdio::null()).output().ok()?;
    let line = answer.stdout.split(|byte| *byte == b'\n').next()?;
    if answer.status.success() { Some(OsString::from_vec(line.to_vec())) } else { None }
}
