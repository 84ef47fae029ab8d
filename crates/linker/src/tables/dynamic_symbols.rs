//! `.dynsym` and `.dynstr`. Imports come first; the rest are sorted by hash bucket, as `.gnu.hash` requires.

use rayon::prelude::*;

use super::versions::Versions;
use super::{PART_ENTRIES, Reserved, Table, hashes};
use crate::diagnostics::{Diagnostics, Result};
use crate::elf::{self, Cursor, DynamicTag, LE, Sym};
use crate::ids::{FileId, IdVec, NameId, SymbolId};
use crate::image::Image;
use crate::mark::{Marks, Needs};
use crate::options::{HashStyle, Options};
use crate::parallel::{Traced, prefix_sums};
use crate::resolve::{Facts, Resolved, Uses, split_version};

#[derive(Default)]
pub(crate) struct DynamicSymbols {
    /// Without the null symbol.
    pub(super) entries: Vec<Entry>,
    pub(super) import_count: usize,
    index_of_name: IdVec<NameId, u32>,
    /// The start of `.dynstr`: all but the names of symbols.
    head: Strings,
    /// Where the names of each part of `entries` start, from the end of `head`; and where they all end.
    string_starts: Vec<usize>,
    /// The entries of `.dynamic` whose values are offsets in `.dynstr`.
    pub(super) tags: Vec<(DynamicTag, u64)>,
    pub versions: Versions,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub name: NameId,
    /// Of its name without any version.
    length: u32,
    pub hash: u32,
}

/// A string table being built.
#[derive(Default)]
pub(super) struct Strings(Vec<u8>);

impl Strings {
    pub fn add(&mut self, text: &[u8]) -> u32 {
        self.0.extend(text.iter().chain(&[0]));
        (self.0.len() - text.len() - 1) as u32
    }
}

impl Entry {
    pub fn text<'a>(&self, link: &Resolved<'a>) -> &'a [u8] {
        &link.names.text[self.name][..self.length as usize]
    }
}

impl DynamicSymbols {
    pub(super) fn new(link: &Resolved<'_>, marks: &Marks, reserved: &Reserved) -> Result<Self> {
        if !link.bindings.is_dynamic {
            return Ok(Self::default());
        }
        let (mut entries, own) = choose(link, marks, reserved);
        let (import_count, buckets) = (entries.len(), hashes::bucket_count(own.len()));
        // A counting sort.
        let mut counts = vec![0; buckets as usize];
        own.iter().for_each(|entry| counts[(entry.hash % buckets) as usize] += 1);
        let mut next = prefix_sums(counts.into_iter());
        entries.extend(&own);
        for entry in own {
            let place = &mut next[(entry.hash % buckets) as usize];
            entries[import_count + *place] = entry;
            *place += 1;
        }
        let mut index_of_name: IdVec<NameId, u32> = vec![0; link.names.text.len()].into();
        (1..).zip(&entries).for_each(|(index, entry)| index_of_name[entry.name] = index);
        let string_starts =
            prefix_sums(entries.chunks(PART_ENTRIES).map(|part| part.iter().map(|it| it.length as usize + 1).sum()));

        let mut head = Strings(vec![0]);
        let needed = needed_libraries(link, marks, &entries);
        let sonames = needed.iter().filter_map(|&file| Some((file, head.add(&link.files[file].library()?.soname))));
        let sonames: Vec<(FileId, u32)> = sonames.collect();
        let tags = string_tags(link.options, &sonames, &mut head);
        let versions = Versions::new(link, &entries, &sonames, &mut head)?;
        if u32::try_from(head.0.len() + string_starts[string_starts.len() - 1]).is_err() {
            return Err(Diagnostics::error(
                "the names of the dynamic symbols pass 4 GiB; hide some with a version script",
            ));
        }
        Ok(Self { entries, import_count, index_of_name, head, string_starts, tags, versions })
    }

    #[inline]
    pub fn index_of(&self, name: NameId) -> u32 {
        self.index_of_name[name]
    }

    /// The first part of each table is what comes before the symbols.
    pub(super) fn part_sizes(&self, table: Table, options: &Options) -> Vec<u64> {
        let (count, style) = (self.entries.len(), options.dynamic.hash_style);
        let sizes: Vec<usize> = match table {
            Table::DynamicSymbols => [1]
                .into_iter()
                .chain(self.entries.chunks(PART_ENTRIES).map(<[_]>::len))
                .map(|it| it * size_of::<Sym>())
                .collect(),
            Table::DynamicStrings => {
                [self.head.0.len()].into_iter().chain(self.string_starts.windows(2).map(|it| it[1] - it[0])).collect()
            }
            Table::SymbolVersions if self.versions.is_needed() => vec![2 * (1 + count)],
            Table::GnuHash if style != HashStyle::Sysv => vec![hashes::gnu_size(count - self.import_count)],
            Table::SysvHash if style != HashStyle::Gnu => vec![hashes::sysv_size(count)],
            _ => Vec::new(),
        };
        sizes.into_iter().map(|size| size as u64).collect()
    }

    fn part(&self, index: usize) -> &[Entry] {
        self.entries.chunks(PART_ENTRIES).nth(index).unwrap_or_default()
    }

    pub(super) fn write_symbols(&self, image: &Image<'_, '_>, part: usize, buffer: &mut [u8]) {
        let Some(part) = part.checked_sub(1) else { return };
        let (mut cursor, mut string) = (Cursor(buffer), (self.head.0.len() + self.string_starts[part]) as u32);
        for entry in self.part(part) {
            let (mut symbol, _) = image.output_symbol(SymbolId::Global(entry.name));
            symbol.st_name.set(LE, string);
            cursor.record(&symbol);
            string += entry.length + 1;
        }
    }

    pub(super) fn write_strings(&self, link: &Resolved<'_>, part: usize, buffer: &mut [u8]) {
        let mut cursor = Cursor(buffer);
        match part.checked_sub(1) {
            None => cursor.bytes(&self.head.0),
            Some(part) => self.part(part).iter().for_each(|entry| cursor.string(entry.text(link))),
        }
    }
}

/// The imports, and the symbols that other modules may look up here.
fn choose(link: &Resolved<'_>, marks: &Marks, reserved: &Reserved) -> (Vec<Entry>, Vec<Entry>) {
    let has_versions = !link.resolution.versioned.is_empty();
    let choose_name = |name: NameId| {
        let (facts, needs) = (link.bindings.of_name[name].facts, marks.needs(name));
        let is_copied = || !reserved.copies.is_empty() && link.is_imported(name) && reserved.places.contains_key(&name);
        let is_own = facts.contains(Facts::EXPORTED)
            || (facts.contains(Facts::IMPORTED) && needs.contains(Needs::CANONICAL))
            || is_copied();
        // A program names what nothing defines only if a relocation is left that uses it.
        let is_moot = facts.contains(Facts::MISSING) && needs.is_empty() && !link.options.is_shared();
        if !is_own && (is_moot || !facts.contains(Facts::PREEMPTIBLE) || !marks.is_used(link, name)) {
            return None;
        }
        let text = if has_versions { split_version(link.names.text[name]).0 } else { link.names.text[name] };
        let entry = Entry { name, length: text.len() as u32, hash: if is_own { hashes::gnu(text) } else { 0 } };
        Some(if is_own { rayon::iter::Either::Right(entry) } else { rayon::iter::Either::Left(entry) })
    };
    link.names.text.par_ids().with_min_len(4096).traced().filter_map(choose_name).partition_map(|entry| entry)
}

/// An `--as-needed` library is needed if live code depends on a symbol of it.
fn needed_libraries(link: &Resolved<'_>, marks: &Marks, entries: &[Entry]) -> Vec<FileId> {
    let mut is_used: IdVec<FileId, bool> = vec![false; link.files.len()].into();
    let has_choice = link.resolution.libraries.iter().any(|&(_, as_needed)| as_needed);
    for name in entries.iter().map(|entry| entry.name).filter(|&name| has_choice && link.is_imported(name)) {
        let symbol = &link.resolution.symbols[name];
        is_used[symbol.file] |=
            symbol.uses.contains(Uses::STRONGLY) || marks.needs(name).intersects(Needs::COPY | Needs::CANONICAL);
    }
    link.resolution
        .libraries
        .iter()
        .filter(|&&(file, as_needed)| !as_needed || is_used[file])
        .map(|&(file, _)| file)
        .collect()
}

fn string_tags(options: &Options, sonames: &[(FileId, u32)], head: &mut Strings) -> Vec<(DynamicTag, u64)> {
    let dynamic = &options.dynamic;
    let mut tags: Vec<_> = dynamic.filters.iter().map(|name| (elf::DT_FILTER, head.add(name))).collect();
    tags.extend(dynamic.auxiliary.iter().map(|name| (elf::DT_AUXILIARY, head.add(name))));
    if !dynamic.run_paths.is_empty() {
        tags.push((
            if dynamic.old_tags { elf::DT_RPATH } else { elf::DT_RUNPATH },
            head.add(&dynamic.run_paths.join(&b':')),
        ));
    }
    tags.extend(sonames.iter().map(|&(_, offset)| (elf::DT_NEEDED, offset)));
    tags.extend(dynamic.soname.iter().map(|name| (elf::DT_SONAME, head.add(name))));
    tags.into_iter().map(|(tag, offset)| (tag, offset.into())).collect()
}
