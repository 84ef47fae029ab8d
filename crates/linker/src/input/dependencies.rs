//! Follows the `DT_NEEDED` entries of shared libraries, as GNU ld does.
//!
//! A program must export what those further libraries use. With `--copy-dt-needed-entries` they define symbols too.
//! One that is not found is left to the loader.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hashbrown::HashSet;

use super::file::{is_shared_library, machine_of};
use super::foreign::is_foreign_elf;
use super::search::FileFinder;
use super::store::Store;
use crate::base::elf::Name;
use crate::base::glob::Glob;
use crate::base::input::{Input, InputFlags};
use crate::elf_file::SharedFile;
use crate::options::Options;

/// How deep the loader's configuration files may include each other.
const MAXIMUM_NESTING: usize = 2;

/// Appends the libraries that those among `inputs` lead to.
pub(super) fn add<'a>(store: &'a Store, finder: &FileFinder<'_>, options: &Options, inputs: &mut Vec<Input<'a>>) {
    let follows_all = options.is_gnu() && !options.is_shared() && !options.is_relocatable();
    if !follows_all && !inputs.iter().any(|input| input.flags.copy_needed) {
        return;
    }
    let mut known: HashSet<Name> = HashSet::new();
    let mut users = VecDeque::new();
    for input in inputs.iter().filter(|input| input.name.member.is_none() && !input.flags.just_symbols) {
        if let Some(library) = parse(input) {
            known.insert(library.soname.clone());
            users.push_back((input.clone(), library));
        }
    }
    let group = inputs.last().map_or(0, |input| input.flags.group);
    // A library that is reached both ways is to define symbols, so those that copy go first.
    users.make_contiguous().sort_by_key(|(input, _)| !input.flags.copy_needed);
    while let Some((user, library)) = users.pop_front() {
        let copy_needed = user.flags.copy_needed;
        if !follows_all && !copy_needed {
            continue;
        }
        let flags = InputFlags {
            as_needed: true,
            searched: true,
            copy_needed,
            indirect: !copy_needed,
            group,
            ..InputFlags::default()
        };
        for &name in &library.needed {
            if !known.insert(name.to_vec()) {
                continue;
            }
            let found = candidates(finder, &user.name.path, library.run_path, name).find_map(|path| {
                let input = Input { flags, ..store.open(&path).ok()? };
                let dependency = parse(&input)?;
                if machine_of(input.bytes) == machine_of(user.bytes) { Some((input, dependency)) } else { None }
            });
            let Some(found) = found else { continue };
            inputs.push(found.0.clone());
            if copy_needed { users.push_front(found) } else { users.push_back(found) }
        }
    }
}

fn parse<'a>(input: &Input<'a>) -> Option<SharedFile<'a>> {
    if !is_shared_library(input.bytes) || is_foreign_elf(input.bytes) {
        return None;
    }
    SharedFile::parse(input.bytes, input.name.path.file_name()?.as_bytes()).ok()
}

/// The files that may be the library `name`, which `user` needs, in GNU ld's order.
fn candidates(finder: &FileFinder<'_>, user: &Path, run_path: &[u8], name: &[u8]) -> impl Iterator<Item = PathBuf> {
    let mut first = Vec::new();
    if name.contains(&b'/') {
        first.push(PathBuf::new());
    }
    first.extend(finder.search.dependency_directories.iter().map(|directory| finder.locate(directory)));
    for directory in run_path.split(|&byte| byte == b':').filter(|directory| !directory.is_empty()) {
        first.push(match directory.strip_prefix(b"$ORIGIN").or(directory.strip_prefix(b"${ORIGIN}")) {
            Some(rest) => user.with_file_name(OsStr::from_bytes(&[b".", rest].concat())),
            None => in_sysroot(finder, directory),
        });
    }
    // The files are read only if the library is not found before.
    let configured = [b"/etc/ld.so.conf"].into_iter().flat_map(|path| configured(finder, &in_sysroot(finder, path), 0));
    let directories = first.into_iter().chain(configured).chain(finder.all_directories());
    directories.map(|directory| directory.join(OsStr::from_bytes(name))).filter(|path| path.is_file())
}

fn in_sysroot(finder: &FileFinder<'_>, path: &[u8]) -> PathBuf {
    let prefix: &[u8] = if path.starts_with(b"/") { b"=" } else { b"" };
    finder.locate(Path::new(OsStr::from_bytes(&[prefix, path].concat())))
}

/// The directories that one of the loader's configuration files lists.
fn configured(finder: &FileFinder<'_>, file: &Path, depth: usize) -> Vec<PathBuf> {
    let mut directories = Vec::new();
    for line in fs::read(file).unwrap_or_default().split(|&byte| byte == b'\n') {
        let line = line.split(|&byte| byte == b'#').next().unwrap_or_default().trim_ascii();
        if let Some(pattern) = line.strip_prefix(b"include ")
            && depth < MAXIMUM_NESTING
        {
            let pattern = pattern.trim_ascii();
            let pattern = if pattern.starts_with(b"/") {
                in_sysroot(finder, pattern)
            } else {
                file.with_file_name(OsStr::from_bytes(pattern))
            };
            for included in matching_files(&pattern) {
                directories.extend(configured(finder, &included, depth + 1));
            }
        } else if line.starts_with(b"/") {
            directories.push(in_sysroot(finder, line));
        }
    }
    directories
}

/// Only the file name may have wildcards.
fn matching_files(pattern: &Path) -> Vec<PathBuf> {
    let glob = Glob::new(pattern.file_name().unwrap_or_default().as_bytes());
    let entries = fs::read_dir(pattern.with_file_name(".")).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> =
        entries.filter(|entry| glob.matches(entry.file_name().as_bytes())).map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
