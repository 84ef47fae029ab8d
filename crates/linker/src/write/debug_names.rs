//! `--debug-names`: makes one index of the many in `.debug_names`, so that a debugger looks a name up once.

use gimli::{DwForm, DwIdx};
use hashbrown::HashMap;
use rayon::prelude::*;

use super::contents::SectionContents;
use super::errors::report_write_errors;
use super::outcome::FillOutcome;
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::string_at;
use crate::base::ids::OutputSectionId;
use crate::base::parallel::prefix_sums;
use crate::elf_file::name_index::{IndexedName, NameAbbreviation, NameIndex, split_name_indexes};

const FIRST_RESERVED_LENGTH: u32 = 0xffff_fff0;

/// The section and its new contents. `None` leaves it as it is, which debuggers can read too.
pub(crate) fn merge(
    contents: &SectionContents<'_, '_, '_>,
    diagnostics: &mut Diagnostics,
) -> Option<(OutputSectionId, Vec<u8>)> {
    let _span = tracing::info_span!("debug names").entered();
    let image = contents.image;
    let find = |name: &[u8]| {
        image
            .outputs
            .named(name)
            .filter(|&id| image.outputs.list[id].is_present && !image.outputs.list[id].is_allocated())
    };
    let id = find(b".debug_names")?;
    let mut outcome = FillOutcome::default();
    let mut relocated = |id: OutputSectionId| {
        let mut bytes = vec![0; image.layout.extents[id].size as usize];
        contents.fill(id, 0, &mut bytes, &mut outcome);
        bytes
    };
    let section = relocated(id);
    let strings = relocated(find(b".debug_str")?);
    report_write_errors(image, outcome.errors.into_iter(), diagnostics);
    let Some(merged) = merge_section(&section, &strings) else {
        diagnostics.add_warning(
            "--debug-names: the indexes stay apart, since one has type units, is 64-bit or cannot be read",
        );
        return None;
    };
    Some((id, merged))
}

/// The lists of entries that one name has, each with the number of its index.
type NameSources<'n> = Vec<(usize, &'n IndexedName<'n>)>;

fn merge_section(section: &[u8], strings: &[u8]) -> Option<Vec<u8>> {
    let indexes: Vec<NameIndex<'_>> =
        split_name_indexes(section)?.into_par_iter().map(NameIndex::read).collect::<Option<_>>()?;
    let mut names = distinct_names(&indexes, strings);
    let bucket_count = u32::try_from(names.len() / 2 + 1).ok()?;
    let hash_of = |sources: &NameSources<'_>| sources[0].1.hash;
    names.sort_by_key(|sources| (hash_of(sources) % bucket_count, hash_of(sources)));
    let mut buckets = vec![0; bucket_count as usize];
    for (position, sources) in names.iter().enumerate().rev() {
        buckets[(hash_of(sources) % bucket_count) as usize] = position as u32 + 1;
    }

    let abbreviations = Abbreviations::new(&indexes);
    let pool = EntryPool::new(&indexes, &names, &abbreviations)?;
    let units: Vec<u32> = indexes.iter().flat_map(|index| &index.units).copied().collect();
    // It names the producer, whose habits a debugger may count on.
    let stated = indexes.first()?.augmentation;
    let augmentation = if indexes.iter().all(|index| index.augmentation == stated) { stated } else { &[] };

    // The length, which is set last, the version, and the sizes of what follows.
    let header = [0, 5, units.len(), 0, 0, buckets.len(), names.len(), abbreviations.table.len(), augmentation.len()];
    let mut bytes: Vec<u8> = header.into_iter().flat_map(|word| (word as u32).to_le_bytes()).collect();
    bytes.extend(augmentation);
    let hashes = names.iter().map(hash_of).collect();
    let string_offsets = names.iter().map(|sources| sources[0].1.string).collect();
    for table in [units, buckets, hashes, string_offsets, pool.starts] {
        bytes.extend(table.into_iter().flat_map(u32::to_le_bytes));
    }
    bytes.extend(abbreviations.table);
    bytes.extend(pool.bytes);
    let length = u32::try_from(bytes.len() - 4).ok().filter(|&length| length < FIRST_RESERVED_LENGTH)?;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    Some(bytes)
}

/// In order of first appearance.
fn distinct_names<'n>(indexes: &'n [NameIndex<'n>], strings: &[u8]) -> Vec<NameSources<'n>> {
    let mut names: Vec<NameSources<'n>> = Vec::new();
    let mut position_of = HashMap::new();
    for (number, index) in indexes.iter().enumerate() {
        for name in &index.names {
            let position = *position_of.entry(string_at(strings, name.string as usize)).or_insert(names.len());
            if position == names.len() {
                names.push(Vec::new());
            }
            names[position].push((number, name));
        }
    }
    names
}

struct Abbreviations {
    table: Vec<u8>,
    /// For each index, the new code of each of its abbreviations.
    codes: Vec<Vec<u64>>,
}

impl Abbreviations {
    fn new(indexes: &[NameIndex<'_>]) -> Self {
        let mut table = Vec::new();
        let mut known = HashMap::new();
        let mut code_of = |old: &NameAbbreviation| {
            let next = known.len() as u64 + 1;
            *known.entry(rewritten(old)).or_insert_with_key(|new| {
                let attributes = new.attributes.iter().flat_map(|(meaning, form)| [meaning.0.into(), form.0.into()]);
                for number in [next, new.tag].into_iter().chain(attributes).chain([0, 0]) {
                    put_uleb128(&mut table, number);
                }
                next
            })
        };
        let codes = indexes.iter().map(|index| index.abbreviations.iter().map(&mut code_of).collect()).collect();
        table.push(0);
        Self { table, codes }
    }
}

/// The attributes as [`EntryPool`] writes them: the unit, those that are copied, and the parent.
fn rewritten(old: &NameAbbreviation) -> NameAbbreviation {
    let mut attributes: Vec<(DwIdx, DwForm)> = vec![(gimli::DW_IDX_compile_unit, gimli::DW_FORM_udata)];
    let mut parent = None;
    for &(meaning, form) in &old.attributes {
        match meaning {
            gimli::DW_IDX_compile_unit => {}
            gimli::DW_IDX_parent if form != gimli::DW_FORM_flag_present => {
                parent = Some((meaning, gimli::DW_FORM_ref4))
            }
            _ => attributes.push((meaning, form)),
        }
    }
    attributes.extend(parent);
    NameAbbreviation { tag: old.tag, attributes }
}

#[derive(Default)]
struct EntryPool {
    bytes: Vec<u8>,
    /// Where the entries of each name start.
    starts: Vec<u32>,
}

impl EntryPool {
    /// `None` if an entry's parent is missing.
    fn new(indexes: &[NameIndex<'_>], names: &[NameSources<'_>], abbreviations: &Abbreviations) -> Option<Self> {
        let first_units = prefix_sums(indexes.iter().map(|index| index.units.len()));
        let mut pool = Self::default();
        let mut new_offsets = HashMap::new();
        let mut parent_fields = Vec::new();
        for sources in names {
            pool.starts.push(pool.bytes.len() as u32);
            for &(number, name) in sources {
                for entry in &name.entries {
                    new_offsets.insert((number, entry.offset), pool.bytes.len() as u32);
                    put_uleb128(&mut pool.bytes, abbreviations.codes[number][entry.abbreviation]);
                    put_uleb128(&mut pool.bytes, first_units[number] as u64 + u64::from(entry.unit));
                    pool.bytes.extend(entry.values.iter().copied().flatten());
                    if let Some(parent) = entry.parent {
                        parent_fields.push((pool.bytes.len(), (number, parent)));
                        pool.bytes.extend([0; 4]);
                    }
                }
            }
            pool.bytes.push(0);
        }
        for (field, parent) in parent_fields {
            pool.bytes[field..field + 4].copy_from_slice(&new_offsets.get(&parent)?.to_le_bytes());
        }
        Some(pool)
    }
}

fn put_uleb128(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
