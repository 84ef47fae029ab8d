//! Where the code objects of one output go, and under which keys.
//!
//! A key is the name and a wrapper's index. Outputs that share a name must differ in their indexes, without knowing of
//! each other and whichever links first. So each counts from a hash of its path, unless the name is its own.

use std::io;
use std::path::{self, Component, Path, PathBuf};

use offld_bundler::kpack::{Marker, TARGET_PLACEHOLDER};
use offld_linker::{Diagnostics, Result};

use crate::options::KpackOptions;
use crate::support::errors::cannot;

/// A first index is below this, so that the last one fits in 31 bits.
const FIRST_INDEX_LIMIT: u32 = (1 << 31) - (1 << 24);

#[derive(Clone)]
pub(crate) struct Destination {
    pub(super) directory: PathBuf,
    pub(super) marker: Marker,
    /// The path of the output, from the directory.
    pub(super) output: String,
    first_index: u32,
}

/// Refuses options that cannot be right for any output.
pub(crate) fn check_options(options: &KpackOptions) -> Result<()> {
    if options.directory.is_none() && (options.name.is_some() || !options.search_paths.is_empty()) {
        return Err(Diagnostics::error(
            "--offload-kpack-name and --offload-kpack-search-path need --offload-kpack-dir",
        ));
    }
    if options.search_paths.iter().any(String::is_empty) {
        return Err(Diagnostics::error("--offload-kpack-search-path needs the path of an archive"));
    }
    options.name.as_deref().map_or(Ok(()), check_name)
}

fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.contains(['/', '\0']) || name.contains(TARGET_PLACEHOLDER) {
        return Err(Diagnostics::error(format!(
            "'{name}' cannot name kpack archives\n\
             >>> give --offload-kpack-name the start of a file name, without / or {TARGET_PLACEHOLDER}"
        )));
    }
    Ok(())
}

impl Destination {
    /// `None` if the options ask for no archives. Nothing is written, and neither path need exist.
    pub fn new(options: &KpackOptions, output: &Path) -> Result<Option<Self>> {
        let Some(directory) = &options.directory else { return Ok(None) };
        let file_name = output.file_name().unwrap_or_default();
        let name = options.name.clone().unwrap_or_else(|| file_name.to_string_lossy().into_owned());
        check_name(&name)?;

        // The runtime learns the library's path from the kernel, which has followed all links.
        let real = |path: &Path| real_path(path).map_err(|error| cannot("find", path, &error));
        let real_directory = real(directory)?;
        let real_folder = real(&output.with_file_name("."))?;
        let mut search_paths = options.search_paths.clone();
        if search_paths.is_empty() {
            let path = relative(&real_directory, &real_folder).join(archive_name(&name, TARGET_PLACEHOLDER));
            search_paths.push(path.into_os_string().into_string().map_err(|path| {
                Diagnostics::error(format!("the kpack search path {} is not UTF-8", path.display()))
            })?);
        }
        let output = relative(&real_folder, &real_directory).join(file_name).to_string_lossy().into_owned();
        let first_index = if file_name == name.as_str() { 0 } else { first_index_for(&output) };
        let marker = Marker { kernel_name: name, kpack_search_paths: search_paths };
        Ok(Some(Self { directory: directory.clone(), marker, output, first_index }))
    }

    /// What the wrappers of the output point to.
    pub fn marker(&self) -> Result<Vec<u8>> {
        self.marker.to_bytes().map_err(|error| Diagnostics::error(error.to_string()))
    }

    /// What the wrappers hold whose bundle is the one with this number in the output.
    pub fn index(&self, bundle: usize) -> u32 {
        self.first_index + bundle as u32
    }

    pub(super) fn archive_name(&self, target: &str) -> String {
        archive_name(&self.marker.kernel_name, target)
    }
}

fn archive_name(name: &str, target: &str) -> String {
    format!("{name}_{target}.kpack")
}

fn first_index_for(output: &str) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(output.as_bytes()).as_bytes();
    u32::from_le_bytes([a, b, c, d]) % FIRST_INDEX_LIMIT
}

/// An absolute path without links or `..`, of something that may not exist yet.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for component in path::absolute(path)?.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(component);
        real = real.canonicalize().unwrap_or(real);
    }
    Ok(real)
}

/// The way to `path` from `folder`. Both are real paths.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn destination(root: &Path, directory: &str, name: Option<&str>, output: &str) -> Destination {
        let name = name.map(str::to_owned);
        let options = KpackOptions { directory: Some(root.join(directory)), name, search_paths: Vec::new() };
        Destination::new(&options, &root.join(output)).unwrap().unwrap()
    }

    #[test]
    fn the_search_path_starts_where_the_library_really_is() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("usr/lib")).unwrap();
        std::os::unix::fs::symlink("usr/lib", root.path().join("lib")).unwrap();
        let found = destination(root.path(), "new/../.kpack", None, "lib/x.so");
        assert_eq!(found.marker.kpack_search_paths, ["../../.kpack/x.so_@GFXARCH@.kpack"]);
        assert_eq!(found.output, "../usr/lib/x.so");
        assert_eq!(found.index(2), 2);
    }

    #[test]
    fn outputs_that_share_a_name_count_from_different_indexes_wherever_the_build_is() {
        let index = |root: &str, output| destination(Path::new(root), "k", Some("blas"), output).index(0);
        assert_ne!(index("/build", "a.so"), index("/build", "b.so"));
        assert_eq!(index("/build", "a.so"), index("/elsewhere", "a.so"));
    }
}
