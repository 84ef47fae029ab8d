//! `offld extract`: writes the device code of a file to a directory.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use offld_bundler::TargetId;
use offld_linker::{Diagnostics, Result, Store};

use crate::device_code::{self, Part};
use crate::elf::strip;
use crate::errors::damaged;
use crate::output::{file_name_part, write_into_directory};
use crate::{files, messages};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A library, program, object, archive, bundle or code object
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
    let (store, mut warnings) = (Store::default(), Diagnostics::default());
    let input = files::open(&store, &arguments.file)?;
    let groups = device_code::find(&store, &input, &mut warnings)?;
    messages::warn(&warnings);

    let digits = groups.len().saturating_sub(1).to_string().len();
    let prefix = |index| if groups.len() > 1 { format!("{index:0digits$}-") } else { String::new() };
    let write =
        |index, parts: &[Part<'_>]| write_parts(&select(parts, &arguments.targets), &arguments.output, &prefix(index));
    let paths = device_code::visit_all("extracting", &groups, &store, write)?.concat();
    if paths.is_empty() {
        let which = if arguments.targets.is_empty() { "" } else { " for the named targets" };
        return Err(damaged(&input, format!("there is no device code{which} to extract")));
    }
    messages::print(&paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\n"].concat()).collect::<Vec<_>>())
}

fn select<'p, 'a>(parts: &'p [Part<'a>], names: &[TargetId]) -> Vec<&'p Part<'a>> {
    let target_of = |part: &Part<'_>| part.target().parse::<TargetId>().ok();
    let device_code = parts.iter().filter(|part| part.is_device_code());
    let targets: Vec<_> = device_code.clone().filter_map(target_of).collect();
    let kept: HashSet<_> = names.iter().flat_map(|name| name.select(&targets)).map(|index| &targets[index]).collect();
    device_code
        .filter(|part| names.is_empty() || target_of(part).is_some_and(|target| kept.contains(&target)))
        .collect()
}

fn write_parts(parts: &[&Part<'_>], directory: &Path, prefix: &str) -> Result<Vec<PathBuf>> {
    let mut stems = HashSet::new();
    let write = |(index, part): (usize, &&Part<'_>)| {
        let stem = format!("{prefix}{}", file_name_part(&part.target()));
        let distinction = if stems.insert(stem.clone()) { String::new() } else { format!(".{index}") };
        let path = directory.join(format!("{stem}{distinction}.{}", extension(part.bytes)));
        write_into_directory(&path, part.bytes).map(|()| path)
    };
    parts.iter().enumerate().map(write).collect()
}

fn extension(bytes: &[u8]) -> &'static str {
    match bytes {
        _ if strip::is_code_object(bytes) => "co",
        _ if files::is_bitcode(bytes) => "bc",
        [0x7f, b'E', b'L', b'F', ..] => "o",
        [0x03, 0x02, 0x23, 0x07, ..] => "spv",
        _ => "bin",
    }
}
