//! `--reproduce`: a tar file in lld's layout, from which `offld @response.txt` repeats the link anywhere.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{self, Component, Path, PathBuf};

use offld_linker::{Diagnostics, Result};

use crate::arguments::{self, PathRole, manual};
use crate::options::{LinkCommand, OffloadOptions};
use crate::support::output::{FileMode, OutputFile};

/// `command` is what `words` mean. The paths in `files` start with its `--chroot`.
pub(super) fn write(path: &Path, words: &[OsString], command: &LinkCommand, files: &[PathBuf]) -> Result<()> {
    let response = response_file(words, &command.offload);
    let mut members = BTreeMap::new();
    for file in files {
        members.insert(member_name(file, command.search.chroot.as_deref()), file.as_path());
    }
    write_archive(path, &response, &members)
        .map_err(|error| Diagnostics::io(format_args!("--reproduce: cannot write {}", path.display()), &error))
}

fn member_name(file: &Path, chroot: Option<&Path>) -> PathBuf {
    if let Some(root) = chroot
        && let Ok(inside) = file.strip_prefix(root)
    {
        return relocated(&Path::new("/").join(inside));
    }
    relocated(file)
}

/// `members` has the file for each name in the archive.
fn write_archive(path: &Path, response: &[u8], members: &BTreeMap<PathBuf, &Path>) -> io::Result<()> {
    let folder = Path::new(path.file_stem().unwrap_or("repro".as_ref()));
    let output = OutputFile::open(path, FileMode::Data)?;
    let mut archive = tar::Builder::new(BufWriter::new(output.file()));
    for (name, text) in [("response.txt", response), ("version.txt", manual::VERSION.as_bytes())] {
        append(&mut archive, &folder.join(name), text.len() as u64, text)?;
    }
    for (name, source) in members {
        // A pipe has been drained, and opening it again would wait for ever.
        if source.is_file() {
            let file = File::open(source)?;
            append(&mut archive, &folder.join(name), file.metadata()?.len(), file)?;
        }
    }
    archive.into_inner()?.flush()?;
    output.finish()
}

fn append(archive: &mut tar::Builder<impl Write>, name: &Path, size: u64, contents: impl Read) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o644);
    header.set_size(size);
    archive.append_data(&mut header, name, contents.take(size))
}

fn response_file(words: &[OsString], offload: &OffloadOptions) -> Vec<u8> {
    let left_out = ["reproduce", "repro", "chroot", "rsp-quoting", "offload-linker-arg", "offload-triple-linker-arg"];
    let relocate = |path: &Path, role| match role {
        // A path within the sysroot moves with it.
        PathRole::Input if path.to_string_lossy().starts_with('=') || path.starts_with("$SYSROOT") => path.to_owned(),
        PathRole::Input if path.as_os_str().is_empty() => PathBuf::new(),
        PathRole::Input => relocated(path),
        PathRole::Output => path.file_name().map_or_else(|| path.to_owned(), PathBuf::from),
    };
    let mut arguments = arguments::rewrite_paths(words, &left_out, relocate);
    // Those for the device links are a command line of their own.
    let mut pass_on = |option: &str, words: &[OsString]| {
        for word in arguments::rewrite_paths(words, &[], relocate).into_iter().flatten() {
            arguments.push(vec![OsString::from_iter([option.into(), word])]);
        }
    };
    pass_on("--offload-linker-arg=", &offload.linker_arguments);
    for (triple, words) in offload.lines_by_triple() {
        pass_on(&format!("--offload-triple-linker-arg={triple}="), &words);
    }
    // This makes the absolute paths in linker scripts lead into the archive.
    let mut text = b"--chroot .\n".to_vec();
    for words in arguments {
        let quoted: Vec<_> = words.iter().map(|word| arguments::quote(word)).collect();
        text.extend(quoted.join(&b' '));
        text.push(b'\n');
    }
    text
}

/// Where a file is in the archive: its absolute path, without the root and without dots.
fn relocated(path: &Path) -> PathBuf {
    let mut relative = PathBuf::new();
    for component in path::absolute(path).as_deref().unwrap_or(path).components() {
        match component {
            Component::Normal(name) => relative.push(name),
            Component::ParentDir => {
                relative.pop();
            }
            _ => {}
        }
    }
    if relative.as_os_str().is_empty() { ".".into() } else { relative }
}
