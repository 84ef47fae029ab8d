//! Finds archives on disk.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use offld_bundler::TargetId;
use offld_bundler::kpack::TARGET_PLACEHOLDER;

/// Whether the runtime can ask for this target. It never asks for SPIR-V.
pub(super) fn is_target(text: &str) -> bool {
    // An underscore would let the archives of one name pass for those of a shorter one.
    text.starts_with("gfx") && !text.contains('_') && text.parse::<TargetId>().is_ok()
}

/// The files that a search path leads to from `folder`, on any device. They are sorted.
pub(crate) fn archives_matching(folder: &Path, search_path: &str) -> io::Result<Vec<PathBuf>> {
    let Some((before, after)) = search_path.split_once(TARGET_PLACEHOLDER) else {
        let path = folder.join(search_path);
        return Ok(if path.is_file() { vec![path] } else { Vec::new() });
    };
    // The placeholder may also be in the name of a folder.
    let (parent, prefix) = before.split_at(before.rfind('/').map_or(0, |slash| slash + 1));
    let suffix = after.split('/').next().unwrap_or_default();
    let listing = match fs::read_dir(folder.join(parent)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?,
    };
    let mut paths = Vec::new();
    for entry in listing {
        let name = entry?.file_name();
        let target = name.to_str().and_then(|name| name.strip_prefix(prefix)?.strip_suffix(suffix));
        if let Some(target) = target
            && is_target(target)
        {
            paths.push(folder.join(format!("{before}{target}{after}")));
        }
    }
    paths.retain(|path| path.is_file());
    paths.sort();
    Ok(paths)
}
