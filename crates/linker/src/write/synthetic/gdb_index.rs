//! `.gdb_index`, version 7: the compilation units, their address ranges, and the names that `-ggnu-pubnames` lists.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, u32_at};
use crate::base::ids::{FileId, SectionId};
use crate::elf_file::{DebugInfo, main_section, relocated};
use crate::layout::Image;

const VERSION: u32 = 7;

/// Where sections that were dropped are put, to tell their ranges from real ones.
const GONE: u64 = 1 << 62;

/// What one object gives. Units are numbered within it.
#[derive(Default)]
struct Share {
    /// Offsets in the output's `.debug_info`, and sizes.
    units: Vec<(u64, u64)>,
    ranges: Vec<(u64, u64, u32)>,
    /// Each with its kind in the top byte and its unit below.
    names: Vec<(Vec<u8>, u32)>,
}

pub(crate) fn build(image: &Image<'_, '_>, found: &mut Diagnostics) -> Result<Vec<u8>> {
    let _span = tracing::info_span!("gdb index").entered();
    let link = image.plan.link;
    let shares: Vec<Option<Share>> = link.resolution.objects.par_iter().map(|&file| read(image, file)).collect();
    let (mut units, mut ranges, mut names) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<u32>>::new());
    for (share, &file) in shares.into_iter().zip(&link.resolution.objects) {
        let Some(share) = share else {
            found.add_warning(format!(
                "{}: its debug information cannot be read, so .gdb_index leaves it out",
                link.files[file].input.name
            ));
            continue;
        };
        let first = (units.len() / 16) as u32;
        units.extend(share.units.into_iter().flat_map(<[u64; 2]>::from).flat_map(u64::to_le_bytes));
        for (low, high, unit) in share.ranges {
            ranges.extend(low.to_le_bytes().into_iter().chain(high.to_le_bytes()).chain((first + unit).to_le_bytes()));
        }
        share.names.into_iter().for_each(|(name, entry)| names.entry(name).or_default().push(entry + first));
    }
    let (table, pool) = hash_table(names);
    let (mut header, mut end) = (vec![VERSION], 24);
    for area in [&units, &Vec::new(), &ranges, &table, &pool] {
        header.push(end as u32);
        end += area.len();
    }
    if end > u32::MAX as usize || units.len() / 16 >= 1 << 24 {
        return Err(Diagnostics::error("--gdb-index: the index is too large for its format; link without it"));
    }
    Ok([header.into_iter().flat_map(u32::to_le_bytes).collect(), units, ranges, table, pool].concat())
}

/// The symbol table, and the constant pool that it points into.
fn hash_table(names: BTreeMap<Vec<u8>, Vec<u32>>) -> (Vec<u8>, Vec<u8>) {
    let mut slots = vec![[0_u32; 2]; (names.len() * 4 / 3 + 1).next_power_of_two().max(1024)];
    let (mut vectors, mut strings, mask) = (Vec::new(), Vec::new(), slots.len() - 1);
    let first_string: usize = names.values().map(|entries| 4 + 4 * entries.len()).sum();
    for (name, entries) in names {
        let hash = name.iter().fold(0_u32, |hash, byte| {
            hash.wrapping_mul(67).wrapping_add(byte.to_ascii_lowercase().into()).wrapping_sub(113)
        });
        let (mut slot, step) = (hash as usize & mask, hash.wrapping_mul(17) as usize & mask | 1);
        while slots[slot] != [0, 0] {
            slot = (slot + step) & mask;
        }
        slots[slot] = [(first_string + strings.len()) as u32, vectors.len() as u32];
        vectors.extend([entries.len() as u32].into_iter().chain(entries).flat_map(u32::to_le_bytes));
        strings.extend(name.into_iter().chain([0]));
    }
    (slots.into_iter().flatten().flat_map(u32::to_le_bytes).collect(), [vectors, strings].concat())
}

fn read(image: &Image<'_, '_>, file: FileId) -> Option<Share> {
    let (plan, object) = (image.plan, &image.plan.link.files[file].object);
    let is_live = |index: usize| {
        plan.marks.has_section(SectionId::new(file, index)) && plan.marks.is_live(SectionId::new(file, index))
    };
    let Some(info) = main_section(object, b".debug_info").filter(|&index| is_live(index)) else {
        return Some(Share::default());
    };
    let address_of = |index| {
        Some(SectionId::new(file, index))
            .filter(|&it| plan.marks.is_live(it))
            .map_or(GONE, |it| image.layout.section(it))
    };
    let debug_info = DebugInfo::read(object, plan.target, &address_of)?;
    let (dwarf, start, mut share) = (debug_info.dwarf(), address_of(info), Share::default());
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        if matches!(header.type_(), gimli::UnitType::Type { .. } | gimli::UnitType::SplitType { .. }) {
            continue;
        }
        let mut ranges = dwarf.unit_ranges(&dwarf.unit(header).ok()?).ok()?;
        while let Some(range) = ranges.next().ok()? {
            share.ranges.extend((range.begin < range.end && range.begin < GONE).then_some((
                range.begin,
                range.end,
                share.units.len() as u32,
            )));
        }
        share.units.push((start + header.debug_info_offset()?.0 as u64, header.length_including_self() as u64));
    }
    for name in [&b".debug_gnu_pubnames"[..], b".debug_gnu_pubtypes"] {
        read_names(&relocated(object, name, plan.target, &address_of)?, start, &mut share)?;
    }
    Some(share)
}

/// A set has a length, a version, its unit's offset and size; then an offset, a kind and a name for each entry.
fn read_names(mut bytes: &[u8], start: u64, share: &mut Share) -> Option<()> {
    while !bytes.is_empty() {
        let set;
        (set, bytes) = bytes.split_at_checked(4 + u32_at(bytes, 0)? as usize)?;
        let offset = start + u64::from(u32_at(set, 6)?);
        let unit = share.units.iter().position(|unit| unit.0 == offset)? as u32;
        let mut entries = set.get(14..)?;
        while u32_at(entries, 0).is_some_and(|offset| offset != 0) {
            let name = elf::string_at(entries, 5);
            share.names.push((name.to_vec(), u32::from(*entries.get(4)?) << 24 | unit));
            entries = entries.get(6 + name.len()..)?;
        }
    }
    Some(())
}
