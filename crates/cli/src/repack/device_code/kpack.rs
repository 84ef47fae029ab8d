//! Finds the code objects in a kpack archive, and in the archives that a library's marker leads to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use object::read::elf::SectionHeader;
use offld_bundler::kpack::{self, ArchiveEntry, Marker};
use offld_linker::{Diagnostics, Input, Result, Store};

use crate::repack::kpack::{archives_matching, wrapper};
use crate::support::elf::{LE, sections};
use crate::support::errors::{cannot, damaged, locate};

/// The entries that have one key: the code of one wrapper, for each target.
pub(super) type Module<'a> = Vec<ArchiveEntry<'a>>;

/// The modules of an archive, by name and then by index.
pub(super) fn in_archive<'a>(input: &Input<'a>) -> Result<Vec<Module<'a>>> {
    let mut modules: BTreeMap<_, Module<'a>> = BTreeMap::new();
    for entry in read(input)? {
        let (name, index) = entry.key.split_at(entry.key.rfind('#').unwrap_or(entry.key.len()));
        // Shorter first, so that 9 comes before 10.
        modules.entry((name.to_owned(), index.len(), index.to_owned())).or_default().push(entry);
    }
    Ok(modules.into_values().collect())
}

/// The modules that the wrappers of a linked file ask for, by index. A file in another form has none.
pub(super) fn of_library<'a>(
    store: &'a Store,
    input: &Input<'a>,
    warnings: &mut Diagnostics,
) -> Result<Vec<Module<'a>>> {
    let Some(Request { marker, indexes }) = read_request(input)? else { return Ok(Vec::new()) };
    // The runtime follows symbolic links first, too.
    let path = input.name.path.canonicalize().unwrap_or_default();
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut by_key: BTreeMap<String, Module<'a>> = BTreeMap::new();
    for search_path in &marker.kpack_search_paths {
        let archives = archives_matching(folder, search_path);
        for archive in archives.map_err(|error| cannot("list", folder.join(search_path), &error))? {
            for entry in read(&store.open(&archive).map_err(|error| cannot("open", &archive, &error))?)? {
                let module = by_key.entry(entry.key.clone()).or_default();
                // The first archive that has a target wins.
                if module.iter().all(|known| known.target != entry.target) {
                    module.push(entry);
                }
            }
        }
    }
    let modules: Vec<_> = indexes.iter().filter_map(|&index| by_key.remove(&marker.key(index))).collect();
    if modules.len() < indexes.len() {
        warnings.add_warning(format!(
            "{}: no kpack archive has the device code for {} of its {} bundles\n>>> it looks in {:?}",
            input.name,
            indexes.len() - modules.len(),
            indexes.len(),
            marker.kpack_search_paths,
        ));
    }
    Ok(modules)
}

fn read<'a>(archive: &Input<'a>) -> Result<Vec<ArchiveEntry<'a>>> {
    kpack::read_archive(archive.bytes).map_err(|error| locate(archive, archive.bytes, error))
}

/// What a file in kpack form asks of the runtime.
struct Request {
    marker: Marker,
    indexes: BTreeSet<u32>,
}

fn read_request(input: &Input<'_>) -> Result<Option<Request>> {
    let Ok(sections) = sections(input.bytes) else { return Ok(None) };
    let contents = |name: &[u8]| match sections.section_by_name(LE, name) {
        Some((_, section)) => section.data(LE, input.bytes).map_err(|error| damaged(input, error)),
        None => Ok(&[][..]),
    };
    let indexes: BTreeSet<_> = contents(wrapper::SECTION)?.chunks(wrapper::SIZE).filter_map(wrapper::index).collect();
    if indexes.is_empty() {
        return Ok(None);
    }
    let bytes = contents(kpack::MARKER_SECTION.as_bytes())?;
    let marker = Marker::read(bytes).map_err(|error| locate(input, bytes, error))?;
    Ok(Some(Request { marker, indexes }))
}
