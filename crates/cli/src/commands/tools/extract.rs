//! `offld extract`: writes the device code of a file to a directory.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::elf::ELFMAG;
use offld_bundler::TargetId;
use offld_linker::{Diagnostics, Result, Store};

use crate::process::{Terminal, messages};
use crate::repack::device_code::{self, Part};
use crate::support::elf::strip;
use crate::support::errors::damaged;
use crate::support::files;
use crate::support::output::{file_name_part, write_into_directory};

const SPIRV_MAGIC: &[u8] = b"\x03\x02\x23\x07";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A library, program, object, archive, bundle, code object or kpack archive
    file: PathBuf,
    /// The directory to write to; it is made if it is missing
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Only what the runtime would load on these targets
    #[arg(long = "offload-arch", value_name = "LIST", value_delimiter = ',')]
    targets: Vec<TargetId>,
}

/// Writes the files, and prints their paths.
pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let store = Store::default();
    let mut warnings = Diagnostics::default();
    let input = files::open(&store, &arguments.file)?;
    let groups = device_code::find_with_archives(&store, &input, &mut warnings)?;
    messages::warn(&warnings);

    let digits = groups.len().saturating_sub(1).to_string().len();
    let extract = |index: usize, parts: &[Part<'_>]| {
        let prefix = if groups.len() > 1 { format!("{index:0digits$}-") } else { String::new() };
        write_parts(&select(parts, &arguments.targets), &arguments.output, &prefix)
    };
    let paths = device_code::visit_all("extracting", &groups, &store, &Terminal, extract)?.concat();
    if paths.is_empty() {
        let which = if arguments.targets.is_empty() { "" } else { " for the named targets" };
        return Err(damaged(&input, format!("there is no device code{which} to extract")));
    }
    let mut listing = Vec::new();
    for path in paths {
        listing.extend(path.as_os_str().as_bytes());
        listing.push(b'\n');
    }
    messages::print(&listing)
}

/// The device code that the runtime would load on the named targets; all of it if there are no names.
fn select<'p, 'a>(parts: &'p [Part<'a>], names: &[TargetId]) -> Vec<&'p Part<'a>> {
    let mut selected: Vec<_> = parts.iter().filter(|part| part.is_device_code()).collect();
    if names.is_empty() {
        return selected;
    }
    let target_of = |part: &Part<'_>| part.target().parse::<TargetId>().ok();
    let targets: Vec<_> = selected.iter().filter_map(|part| target_of(part)).collect();
    let kept: HashSet<_> = names.iter().flat_map(|name| name.select(&targets)).map(|index| &targets[index]).collect();
    selected.retain(|part| target_of(part).is_some_and(|target| kept.contains(&target)));
    selected
}

fn write_parts(parts: &[&Part<'_>], directory: &Path, prefix: &str) -> Result<Vec<PathBuf>> {
    let mut stems = HashSet::new();
    let mut paths = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let mut stem = format!("{prefix}{}", file_name_part(&part.target()));
        // Entries of different kinds may have the same target.
        if !stems.insert(stem.clone()) {
            stem += &format!(".{index}");
        }
        let path = directory.join(format!("{stem}.{}", extension(part.bytes)));
        write_into_directory(&path, part.bytes)?;
        paths.push(path);
    }
    Ok(paths)
}

fn extension(bytes: &[u8]) -> &'static str {
    if strip::is_code_object(bytes) {
        "co"
    } else if files::is_bitcode(bytes) {
        "bc"
    } else if bytes.starts_with(&ELFMAG) {
        "o"
    } else if bytes.starts_with(SPIRV_MAGIC) {
        "spv"
    } else {
        "bin"
    }
}
