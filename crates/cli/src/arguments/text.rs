//! Finds and reads the text files that options name.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use offld_linker::options::{Flavor, Text};
use offld_linker::{Search, decode_text};

use super::state::{ParseState, TextFile, TextKind};
use crate::options::LinkCommand;
use crate::support::errors::cannot;

/// Far above any real export list, and low enough that `/dev/zero` is refused at once.
const SIZE_LIMIT: u64 = 256 << 20;

/// Reads each file that an option has named into the link's options, and gives their paths.
pub(super) fn read_pending(state: &mut ParseState) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for file in mem::take(&mut state.pending.texts) {
        let path = locate(&file, &state.command);
        match File::open(&path).and_then(|opened| read(&opened)) {
            Ok(bytes) => store(state, file.kind, Text { name: file.name.display().to_string(), bytes }),
            Err(_) if file.kind == TextKind::VersionScript && !path.exists() => {
                state.diagnostics.add_error(format!("cannot find version script {}", file.name.display()));
            }
            Err(error) => state.diagnostics.append(cannot("open", &file.name, &error)),
        }
        paths.push(path);
    }
    paths
}

/// Like linker scripts, version scripts are also looked for where libraries are. GNU ld does so for lists too.
pub(super) fn locate(file: &TextFile, command: &LinkCommand) -> PathBuf {
    let search = &command.search;
    let is_searched = match file.kind {
        TextKind::VersionScript => true,
        TextKind::DynamicList | TextKind::ExportList => command.options.flavor == Flavor::Gnu,
        _ => false,
    };
    let direct = under_chroot(&file.name, search);
    if !is_searched || direct.exists() {
        return direct;
    }
    let mut candidates =
        search.directories.iter().map(|directory| library_directory(directory, search).join(&file.name));
    candidates.find(|path| path.exists()).unwrap_or(direct)
}

/// A leading `=` or `$SYSROOT` stands for the sysroot.
fn library_directory(directory: &Path, search: &Search) -> PathBuf {
    let bytes = directory.as_os_str().as_bytes();
    let Some(rest) = bytes.strip_prefix(b"=").or(bytes.strip_prefix(b"$SYSROOT")) else {
        return under_chroot(directory, search);
    };
    let sysroot = search.sysroot.clone().unwrap_or_default();
    OsString::from_iter([sysroot.as_os_str(), OsStr::from_bytes(rest)]).into()
}

fn under_chroot(path: &Path, search: &Search) -> PathBuf {
    if let Some(root) = &search.chroot
        && let Ok(relative) = path.strip_prefix("/")
    {
        return root.join(relative);
    }
    path.to_owned()
}

fn store(state: &mut ParseState, kind: TextKind, text: Text) {
    let options = &mut state.command.options;
    match kind {
        TextKind::VersionScript => options.symbols.version_scripts.push(text),
        TextKind::DynamicList => options.symbols.dynamic_lists.push(text),
        TextKind::ExportList => options.symbols.export_lists.push(text),
        TextKind::RetainedSymbols => options.symbols.retain = Some(text),
        TextKind::SymbolOrder => options.sections.symbol_order = Some(text),
        TextKind::CallGraph => options.sections.call_graph = Some(text),
        TextKind::Remappings => {
            for (index, line) in decode_text(&text.bytes).split(|&byte| byte == b'\n').enumerate() {
                let rule = line.trim_ascii();
                if !rule.is_empty() && !rule.starts_with(b"#") {
                    state.remap(rule, &format!("{}:{}", text.name, index + 1));
                }
            }
        }
    }
}

/// The bytes of a file or pipe.
pub(super) fn read(file: &File) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("a text file may hold at most {} MiB", SIZE_LIMIT >> 20));
    let size = file.metadata()?.len();
    if size > SIZE_LIMIT {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    // A pipe does not state its size, so one byte more than the limit tells that it is too large.
    file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err(too_large());
    }
    Ok(bytes)
}
