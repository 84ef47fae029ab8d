//! `--reproduce`: a tar file in lld's layout, from which `offld @response.txt` repeats the link anywhere.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{self, Component, Path, PathBuf};

use offld_linker::{Diagnostics, Result};

use crate::arguments::{self, Role, manual};
use crate::options::LinkCommand;
use crate::support::output::{Mode, Output};

/// `command` is what `words` mean. The paths in `files` start with its `--chroot`.
pub(super) fn write(path: &Path, words: &[OsString], command: &LinkCommand, files: &[PathBuf]) -> Result<()> {
    let (root, response) = (command.search.chroot.as_deref(), response_file(words, &command.offload.linker_arguments));
    let folder = Path::new(path.file_stem().unwrap_or("repro".as_ref()));
    let member = |file: &Path| match root.and_then(|root| file.strip_prefix(root).ok()) {
        Some(inside) => relocated(&Path::new("/").join(inside)),
        None => relocated(file),
    };
    let members: BTreeMap<PathBuf, &Path> = files.iter().map(|file| (member(file), file.as_path())).collect();
    let write_archive = || -> io::Result<()> {
        let output = Output::open(path, Mode::Data)?;
        let mut archive = tar::Builder::new(BufWriter::new(output.file()));
        for (name, text) in [("response.txt", &response[..]), ("version.txt", manual::VERSION.as_bytes())] {
            append(&mut archive, &folder.join(name), text.len() as u64, text)?;
        }
        // A pipe has been drained, and opening it again would wait for ever.
        for (name, source) in members.iter().filter(|(_, source)| source.is_file()) {
            let file = File::open(source)?;
            append(&mut archive, &folder.join(name), file.metadata()?.len(), file)?;
        }
        archive.into_inner()?.flush()?;
        output.finish()
    };
    write_archive()
        .map_err(|error| Diagnostics::io(format_args!("--reproduce: cannot write {}", path.display()), &error))
}

fn append(archive: &mut tar::Builder<impl Write>, name: &Path, size: u64, contents: impl Read) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o644);
    header.set_size(size);
    archive.append_data(&mut header, name, contents.take(size))
}

fn response_file(words: &[OsString], device_words: &[OsString]) -> Vec<u8> {
    let left_out = ["reproduce", "repro", "chroot", "rsp-quoting", "flavor", "offload-linker-arg"];
    let relocate = |path: &Path, role| match role {
        // A path within the sysroot moves with it.
        Role::Input if path.to_string_lossy().starts_with('=') || path.starts_with("$SYSROOT") => path.to_owned(),
        Role::Input if path.as_os_str().is_empty() => PathBuf::new(),
        Role::Input => relocated(path),
        Role::Output => path.file_name().map_or_else(|| path.to_owned(), PathBuf::from),
    };
    let mut arguments = arguments::rewrite_paths(words, &left_out, relocate);
    // Those for the device links are a command line of their own.
    let for_devices = arguments::rewrite_paths(device_words, &[], relocate).into_iter().flatten();
    arguments.extend(for_devices.map(|word| vec![OsString::from_iter(["--offload-linker-arg=".into(), word])]));
    // For the absolute paths in linker scripts.
    let mut text = b"--chroot .\n".to_vec();
    for words in arguments {
        text.extend(words.iter().map(|word| arguments::quote(word)).collect::<Vec<_>>().join(&b' '));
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
            Component::ParentDir => _ = relative.pop(),
            _ => {}
        }
    }
    if relative.as_os_str().is_empty() { ".".into() } else { relative }
}
