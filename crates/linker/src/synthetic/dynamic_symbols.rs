//! Plans `.dynsym` and `.dynstr`. Imports come first. In `.dynsym` the rest are sorted by hash bucket, as `.gnu.hash`
//! requires. In `.dynstr` they keep the order of their names' ids, in which the inputs are read from front to back.

use rayon::iter::Either;
use rayon::prelude::*;

use super::dynamic_entry::{DynamicSymbol, NeededLibrary, StringTable};
use super::hashes;
use super::kinds::{PART_ENTRIES, SyntheticSection};
use super::reserved::ReservedSpace;
use super::versions::SymbolVersions;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, DynamicTag, Sym};
use crate::base::ids::{FileId, Id, IdVec, NameId};
use crate::base::parallel::{Traced, prefix_sums};
use crate::base::prefetch;
use crate::options::{HashStyle, Options};
use crate::resolve::{LoadedLibrary, Resolved, SymbolFlags, SymbolUses, split_version};
use crate::sections::{LiveMarks, SymbolNeeds};

#[derive(Default)]
pub(crate) struct DynamicSymbols {
    /// In the order of `.dynsym`, without the null symbol.
    pub entries: Vec<DynamicSymbol>,
    /// The same in the order of `.dynstr`.
    pub unsorted: Vec<DynamicSymbol>,
    pub import_count: usize,
    index_of_name: IdVec<NameId, u32>,
    /// The start of `.dynstr`: all but the names of symbols.
    pub head: StringTable,
    /// Where the names of each part of `unsorted` start, from the end of `head`; and where they all end.
    pub string_starts: Vec<usize>,
    /// The entries of `.dynamic` whose values are offsets in `.dynstr`.
    pub tags: Vec<(DynamicTag, u32)>,
    pub versions: SymbolVersions,
}

impl DynamicSymbols {
    pub(super) fn new(link: &Resolved<'_>, marks: &LiveMarks, reserved: &ReservedSpace) -> Result<Self> {
        if !link.bindings.is_dynamic {
            return Ok(Self::default());
        }
        let (mut unsorted, exports) = imports_and_exports(link, marks, reserved);
        let import_count = unsorted.len();
        unsorted.extend(&exports);
        let mut entries = unsorted.clone();
        sort_by_bucket(&exports, &mut entries[import_count..]);

        let mut index_of_name: IdVec<NameId, u32> = vec![0; link.names.text.len()].into();
        for (index, entry) in (1..).zip(&entries) {
            index_of_name[entry.name] = index;
        }
        let names_size = |part: &[DynamicSymbol]| part.iter().map(|entry| entry.length as usize + 1).sum();
        let string_starts = prefix_sums(unsorted.chunks(PART_ENTRIES).map(names_size));

        let mut head = StringTable(vec![0]);
        let needed = needed_libraries(link, marks, &unsorted, &mut head);
        let tags = string_tags(link.options, &needed, &mut head);
        let versions = SymbolVersions::new(link, &unsorted, &index_of_name, &needed, &mut head)?;
        if u32::try_from(head.0.len() + string_starts[string_starts.len() - 1]).is_err() {
            return Err(Diagnostics::error(
                "the names of the dynamic symbols pass 4 GiB; hide some with a version script",
            ));
        }
        Ok(Self { entries, unsorted, import_count, index_of_name, head, string_starts, tags, versions })
    }

    #[inline]
    pub fn index_of(&self, name: NameId) -> u32 {
        self.index_of_name[name]
    }

    /// The first part of `.dynstr` is what comes before the symbols.
    pub(super) fn part_sizes(&self, synthetic: SyntheticSection, options: &Options) -> Vec<u64> {
        let count = self.entries.len();
        let style = options.dynamic.hash_style;
        let mut sizes = Vec::new();
        match synthetic {
            SyntheticSection::DynamicSymbols => sizes.push((1 + count) * size_of::<Sym>()),
            SyntheticSection::DynamicStrings => {
                sizes.push(self.head.0.len());
                sizes.extend(self.string_starts.windows(2).map(|pair| pair[1] - pair[0]));
            }
            SyntheticSection::SymbolVersions if self.versions.is_needed() => sizes.push(2 * (1 + count)),
            SyntheticSection::GnuHash if style != HashStyle::Sysv => {
                sizes.push(hashes::gnu_size(count - self.import_count))
            }
            SyntheticSection::SysvHash if style != HashStyle::Gnu => sizes.push(hashes::sysv_size(count)),
            _ => {}
        }
        sizes.into_iter().map(|size| size as u64).collect()
    }

    pub fn part(&self, index: usize) -> &[DynamicSymbol] {
        self.unsorted.chunks(PART_ENTRIES).nth(index).unwrap_or_default()
    }
}

/// The exports are all that other modules may look up here, which includes copied variables and canonical PLT entries.
fn imports_and_exports(
    link: &Resolved<'_>,
    marks: &LiveMarks,
    reserved: &ReservedSpace,
) -> (Vec<DynamicSymbol>, Vec<DynamicSymbol>) {
    let has_versions = !link.resolution.versioned.is_empty();
    let text_of =
        |name: NameId| if has_versions { split_version(link.names.text[name]).base } else { link.names.text[name] };
    let entry_of = |name: NameId| {
        let flags = link.bindings.of_name[name].flags;
        let needs = marks.needs(name);
        if let Some(later) = link.bindings.of_name.get(name.index() + 16)
            && later.flags.contains(SymbolFlags::EXPORTED)
        {
            prefetch::start_of(link.names.text[NameId::new(name.index() + 16)], 2);
        }
        let is_copied = || !reserved.copies.is_empty() && link.is_imported(name) && reserved.places.contains_key(&name);
        let is_canonical = flags.contains(SymbolFlags::IMPORTED) && needs.contains(SymbolNeeds::CANONICAL);
        if flags.contains(SymbolFlags::EXPORTED) || is_canonical || is_copied() {
            let text = text_of(name);
            return Some(Either::Right(DynamicSymbol { name, length: text.len() as u32, hash: hashes::gnu(text) }));
        }
        // A program names what nothing defines only if a relocation is left that uses it.
        let is_moot = flags.contains(SymbolFlags::MISSING) && needs.is_empty() && !link.options.is_shared();
        if is_moot || !flags.contains(SymbolFlags::PREEMPTIBLE) || !marks.is_used(link, name) {
            return None;
        }
        Some(Either::Left(DynamicSymbol { name, length: text_of(name).len() as u32, hash: 0 }))
    };
    link.names.text.par_ids().with_min_len(4096).traced().filter_map(entry_of).partition_map(|entry| entry)
}

/// A counting sort, which keeps the order within a bucket.
fn sort_by_bucket(entries: &[DynamicSymbol], sorted: &mut [DynamicSymbol]) {
    let buckets = hashes::bucket_count(entries.len());
    let mut counts = vec![0; buckets as usize];
    for entry in entries {
        counts[(entry.hash % buckets) as usize] += 1;
    }
    let mut next = prefix_sums(counts.into_iter());
    for entry in entries {
        let place = &mut next[(entry.hash % buckets) as usize];
        sorted[*place] = *entry;
        *place += 1;
    }
}

/// An `--as-needed` library is needed if live code depends on a symbol of it.
fn needed_libraries(
    link: &Resolved<'_>,
    marks: &LiveMarks,
    entries: &[DynamicSymbol],
    strings: &mut StringTable,
) -> Vec<NeededLibrary> {
    let libraries = &link.resolution.libraries;
    let mut is_used: IdVec<FileId, bool> = vec![false; link.files.len()].into();
    if libraries.iter().any(|library| library.as_needed) {
        for entry in entries.iter().filter(|entry| link.is_imported(entry.name)) {
            let symbol = &link.resolution.symbols[entry.name];
            is_used[symbol.file] |= symbol.uses.contains(SymbolUses::STRONGLY)
                || marks.needs(entry.name).intersects(SymbolNeeds::COPY | SymbolNeeds::CANONICAL);
        }
    }
    let mut needed = Vec::new();
    for &LoadedLibrary { file, as_needed } in libraries {
        if (!as_needed || is_used[file])
            && let Some(library) = link.files[file].library()
        {
            needed.push(NeededLibrary { file, soname: strings.add(&library.soname) });
        }
    }
    needed
}

fn string_tags(options: &Options, needed: &[NeededLibrary], strings: &mut StringTable) -> Vec<(DynamicTag, u32)> {
    let dynamic = &options.dynamic;
    let mut tags = Vec::new();
    for name in &dynamic.filters {
        tags.push((elf::DT_FILTER, strings.add(name)));
    }
    for name in &dynamic.auxiliary {
        tags.push((elf::DT_AUXILIARY, strings.add(name)));
    }
    for (tag, names) in [(elf::DT_AUDIT, &dynamic.auditors), (elf::DT_DEPAUDIT, &dynamic.dependency_auditors)] {
        if !names.is_empty() {
            tags.push((tag, strings.add(&names.join(&b':'))));
        }
    }
    if !dynamic.run_paths.is_empty() {
        let tag = if dynamic.old_tags { elf::DT_RPATH } else { elf::DT_RUNPATH };
        tags.push((tag, strings.add(&dynamic.run_paths.join(&b':'))));
    }
    for library in needed {
        tags.push((elf::DT_NEEDED, library.soname));
    }
    if let Some(name) = &dynamic.soname {
        tags.push((elf::DT_SONAME, strings.add(name)));
    }
    tags
}
