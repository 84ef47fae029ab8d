//! What the path of a loose file says: who reads it, and for which processor it is.
//!
//! Only the data files of ROCm's own libraries are judged by name. A header or a note may have a processor in its name too.

use std::path::Path;

use offld_bundler::TargetId;

/// The libraries whose kernels Tensile generates. Each keeps them in a folder `library`.
const TENSILE_USERS: [&str; 3] = ["rocblas", "hipblaslt", "hipsparselt"];
const TENSILE_PREFIXES: [&str; 2] = ["TensileLibrary", "Kernels.so-"];
const TENSILE_DATA: [&str; 3] = [".dat", ".dat.zlib", ".yaml"];
const TENSILE_CODE: [&str; 2] = [".co", ".hsaco"];
/// Their names start with the processor, and then its number of compute units.
const MIOPEN_DATA: [&str; 7] = [".kdb", ".kdb.bz2", ".db", ".db.txt", ".fdb.txt", ".fdb.txt.bz2", ".model"];

/// The longest name of a processor, such as `gfx10-3-generic`.
const LONGEST_PROCESSOR: usize = 15;

/// The length of `HASH` in the name of a debug file.
const DEBUG_HASH_DIGITS: usize = 32;

/// Whether it is a code object that Tensile gives to `hipModuleLoad`, which takes a compressed bundle as well.
pub(super) fn is_loaded_by_hip(path: &Path) -> bool {
    is_from_tensile(path) && ends_with_any(file_name(path), &TENSILE_CODE)
}

/// Whether it is named as the files in an `--offload-debug-dir` are: `ID.debug`, or `TARGET-HASH.co`.
pub(super) fn is_debug_file(path: &Path) -> bool {
    let name = file_name(path);
    let is_hash = |text: &str| text.len() == DEBUG_HASH_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match name.strip_suffix(".co").and_then(|stem| stem.rsplit_once('-')) {
        Some((target, hash)) => target.starts_with("gfx") && is_hash(hash),
        None => name.ends_with(".debug"),
    }
}

/// The processors that a data file of Tensile, MIOpen, AOTriton or kpack is for. Any other file has none.
pub(super) fn targets_of_data_file(path: &Path) -> Vec<TargetId> {
    let name = file_name(path);
    if name.starts_with("gfx") && ends_with_any(name, &MIOPEN_DATA) {
        return Vec::from_iter(processor_at_start(name));
    }
    if name.ends_with(".kpack") {
        return targets_in_name(path);
    }
    let is_tensile_data = is_from_tensile(path) && ends_with_any(name, &TENSILE_DATA);
    if is_tensile_data && name.contains("gfx") {
        return targets_in_name(path);
    }
    if is_tensile_data {
        return folders(path).next().map(processors_in).unwrap_or_default();
    }
    if name.ends_with(".aks2") {
        return folders(path).find(|folder| folder.starts_with("amd-gfx")).map(processors_in).unwrap_or_default();
    }
    Vec::new()
}

/// The processors in the name of any file.
pub(super) fn targets_in_name(path: &Path) -> Vec<TargetId> {
    processors_in(file_name(path))
}

fn is_from_tensile(path: &Path) -> bool {
    if TENSILE_PREFIXES.iter().any(|prefix| file_name(path).starts_with(prefix)) {
        return true;
    }
    // A folder for the processor may lie below `library`, and one for the version above it.
    let Some(library) = folders(path).take(2).position(|folder| folder == "library") else { return false };
    folders(path).skip(library + 1).take(2).any(|folder| TENSILE_USERS.contains(&folder))
}

/// None if one of them is unknown, or is a family such as `gfx110x`: the text may then stand for any.
fn processors_in(text: &str) -> Vec<TargetId> {
    let mut targets = Vec::new();
    for (start, _) in text.match_indices("gfx") {
        let rest = &text[start..];
        let Some(target) = processor_at_start(rest) else { return Vec::new() };
        if rest[target.processor.len()..].starts_with(char::is_alphanumeric) {
            return Vec::new();
        }
        targets.push(target);
    }
    targets
}

/// Features are left open, so that a file stays for every device with its processor.
fn processor_at_start(text: &str) -> Option<TargetId> {
    let mut prefixes = (1..=LONGEST_PROCESSOR).rev().filter_map(|length| text.get(..length));
    let known = prefixes.find_map(offld_amdgpu::TargetId::parse)?;
    known.processor().parse().ok()
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The names of the folders that hold `path`, from the innermost.
fn folders(path: &Path) -> impl Iterator<Item = &str> {
    path.ancestors().skip(1).map(file_name)
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_data_files_have_targets() {
        let cases = [
            ("a/TensileLibrary_lazy_gfx90a.dat", "gfx90a"),
            ("a/TensileLibrary_Type_DD_gfx90a-xnack+.dat", "gfx90a"),
            ("a/TensileLibrary_lazy_gfx11-generic.dat", "gfx11-generic"),
            ("gfx906/TensileLibrary_Type_DD_gfx1100.dat", "gfx1100"),
            ("rocblas/5.2/library/gfx942/table.dat", "gfx942"),
            ("db/gfx90878.kdb", "gfx908"),
            ("db/gfx1030_36.HIP.fdb.txt", "gfx1030"),
            ("aotriton.images/amd-gfx942/flash/a.aks2", "gfx942"),
            (".kpack/blas_lib_gfx942:xnack-.kpack", "gfx942"),
            ("a/TensileLibrary_Type_DD_fallback.dat", ""),
            ("a/TensileLibrary_lazy_gfx9999.dat", ""),
            ("aotriton.images/amd-gfx110x/flash/a.aks2", ""),
            ("include/gfx908_tiles.hpp", ""),
            ("results_gfx908.dat", ""),
        ];
        for (path, expected) in cases {
            let targets: Vec<_> = targets_of_data_file(Path::new(path)).iter().map(TargetId::to_string).collect();
            assert_eq!(targets.join(" "), expected, "{path}");
        }
    }
}
