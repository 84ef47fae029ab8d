//! `.gdb_index`, version 7: the compilation units and their address ranges, the type units, and the names that `-ggnu-pubnames` lists.

use gimli::Relocate;
use rayon::prelude::*;

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, u32_at};
use crate::base::ids::{FileId, SectionId};
use crate::base::parallel::Traced;
use crate::elf_file::{DebugInfo, DebugSection};
use crate::layout::Image;

const VERSION: u32 = 7;

/// Where sections that were dropped are put, to tell their ranges from real ones.
const GONE: u64 = 1 << 62;

/// What one object gives. Units are numbered within it.
#[derive(Default)]
struct ObjectIndex {
    units: Vec<CompilationUnit>,
    type_units: Vec<TypeUnit>,
    ranges: Vec<AddressRange>,
    names: Vec<PublicName>,
}

struct PublicName {
    /// It sorts most names without a look at their text.
    hash: u32,
    text: Vec<u8>,
    /// Its kind in the top byte and its unit below.
    entry: u32,
}

/// A compilation unit.
struct CompilationUnit {
    /// In the output's `.debug_info`.
    offset: u64,
    size: u64,
}

/// What `-fdebug-types-section` makes of one type.
struct TypeUnit {
    /// DWARF 4 has them in `.debug_types`, and DWARF 5 in `.debug_info`.
    is_in_debug_info: bool,
    /// In that section of the output.
    offset: u64,
    /// In the unit.
    type_offset: u64,
    signature: u64,
}

struct AddressRange {
    low: u64,
    high: u64,
    unit: u32,
}

pub(crate) fn build(image: &Image<'_, '_>, diagnostics: &mut Diagnostics) -> Result<Vec<u8>> {
    let _span = tracing::info_span!("gdb index").entered();
    let link = image.plan.link;
    let shares: Vec<Option<ObjectIndex>> =
        link.resolution.objects.par_iter().with_max_len(4).traced().map(|&file| read(image, file)).collect();
    let mut unit_count = 0;
    let mut units = Vec::new();
    let mut type_units = Vec::new();
    let mut ranges = Vec::new();
    let mut names = Vec::new();
    for (share, &file) in shares.into_iter().zip(&link.resolution.objects) {
        let Some(share) = share else {
            let name = &link.files[file].input.name;
            diagnostics
                .add_warning(format!("{name}: its debug information cannot be read, so .gdb_index leaves it out"));
            continue;
        };
        let first_unit = unit_count as u32;
        unit_count += share.units.len();
        for unit in share.units {
            units.extend(unit.offset.to_le_bytes());
            units.extend(unit.size.to_le_bytes());
        }
        type_units.extend(share.type_units);
        for range in share.ranges {
            ranges.extend(range.low.to_le_bytes());
            ranges.extend(range.high.to_le_bytes());
            ranges.extend((first_unit + range.unit).to_le_bytes());
        }
        names.extend(share.names.into_iter().map(|name| PublicName { entry: first_unit + name.entry, ..name }));
    }
    let (mut table, pool) = hash_table(names);
    if type_units.iter().any(|unit| unit.is_in_debug_info != type_units[0].is_in_debug_info) {
        diagnostics.add_warning(
            "--gdb-index: the index cannot list type units of both DWARF 4 and DWARF 5, so gdb will not use it; \
             compile all files with one -gdwarf version",
        );
        // gdb reads the DWARF itself if the index has no symbol table.
        table.clear();
    }
    type_units.sort_by_key(|unit| unit.offset);
    let type_words = type_units.iter().flat_map(|unit| [unit.offset, unit.type_offset, unit.signature]);
    let areas = [units, type_words.flat_map(u64::to_le_bytes).collect(), ranges, table, pool];

    // The header is the version and the offset of each area.
    let mut bytes = VERSION.to_le_bytes().to_vec();
    let mut end = 4 * (1 + areas.len());
    for area in &areas {
        bytes.extend((end as u32).to_le_bytes());
        end += area.len();
    }
    if end > u32::MAX as usize || unit_count >= 1 << 24 {
        return Err(Diagnostics::error("--gdb-index: the index is too large for its format; link without it"));
    }
    for area in areas {
        bytes.extend(area);
    }
    Ok(bytes)
}

/// The symbol table, and the constant pool that it points into.
fn hash_table(mut names: Vec<PublicName>) -> (Vec<u8>, Vec<u8>) {
    names.par_sort_by(|one, other| (one.hash, &one.text).cmp(&(other.hash, &other.text)));
    let by_name: Vec<&[PublicName]> = names.par_chunk_by(|one, other| one.text == other.text).collect();
    let mut slots = vec![[0_u32; 2]; (by_name.len() * 4 / 3 + 1).next_power_of_two().max(1024)];
    let mut vectors = Vec::new();
    let mut strings = Vec::new();
    let mask = slots.len() - 1;
    let first_string = 4 * (by_name.len() + names.len());
    for mentions in by_name {
        let PublicName { hash, text, .. } = &mentions[0];
        let mut slot = *hash as usize & mask;
        let step = hash.wrapping_mul(17) as usize & mask | 1;
        while slots[slot] != [0, 0] {
            slot = (slot + step) & mask;
        }
        slots[slot] = [(first_string + strings.len()) as u32, vectors.len() as u32];
        vectors.extend((mentions.len() as u32).to_le_bytes());
        vectors.extend(mentions.iter().flat_map(|mention| mention.entry.to_le_bytes()));
        strings.extend_from_slice(text);
        strings.push(0);
    }
    (slots.into_iter().flatten().flat_map(u32::to_le_bytes).collect(), [vectors, strings].concat())
}

/// The hash that gdb's manual gives for version 5 and later.
fn hash_of(name: &[u8]) -> u32 {
    let mut hash = 0_u32;
    for byte in name {
        hash = hash.wrapping_mul(67).wrapping_add(byte.to_ascii_lowercase().into()).wrapping_sub(113);
    }
    hash
}

/// `None` if the object's debug information is damaged.
fn read(image: &Image<'_, '_>, file: FileId) -> Option<ObjectIndex> {
    let plan = image.plan;
    let object = &image.plan.link.files[file].object;
    let is_live = |index: usize| {
        plan.marks.has_section(SectionId::new(file, index)) && plan.marks.is_live(SectionId::new(file, index))
    };
    if plan.sections.of_file[file].sections.is_empty() {
        return Some(ObjectIndex::default());
    }
    let address_of = |index| if is_live(index) { image.layout.section(SectionId::new(file, index)) } else { GONE };
    let debug_info = DebugInfo::read(object, plan.target, &address_of)?;
    let Some(info) = debug_info.section(b".debug_info").filter(|info| is_live(info.index)) else {
        return Some(ObjectIndex::default());
    };
    let dwarf = debug_info.dwarf();
    let start = address_of(info.index);
    let mut share = ObjectIndex::default();
    for index in debug_info.indexes().filter(|&index| is_live(index)) {
        let header = &object.headers[index];
        let name = object.name(header);
        if index == info.index {
            read_type_units(&info.bytes, true, start, &mut share)?;
        } else if name == b".debug_info" || name == b".debug_types" {
            read_type_units(&object.contents(header).ok()?, name == b".debug_info", address_of(index), &mut share)?;
        }
    }
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        if matches!(header.type_(), gimli::UnitType::Type { .. } | gimli::UnitType::SplitType { .. }) {
            continue;
        }
        let mut ranges = dwarf.unit_ranges(&dwarf.unit(header.clone()).ok()?).ok()?;
        while let Some(range) = ranges.next().ok()? {
            if range.begin < range.end && range.begin < GONE {
                share.ranges.push(AddressRange { low: range.begin, high: range.end, unit: share.units.len() as u32 });
            }
        }
        let offset = start + header.debug_info_offset()?.0 as u64;
        share.units.push(CompilationUnit { offset, size: header.length_including_self() as u64 });
    }
    for name in [&b".debug_gnu_pubnames"[..], b".debug_gnu_pubtypes"] {
        if let Some(section) = debug_info.section(name) {
            read_names(&debug_info, section, start, &mut share)?;
        }
    }
    Some(share)
}

/// Lists the type units of a section that is at `start` in its output section. That needs no relocation.
fn read_type_units(bytes: &[u8], is_in_debug_info: bool, start: u64, share: &mut ObjectIndex) -> Option<()> {
    let mut in_info = gimli::DebugInfo::new(bytes, gimli::LittleEndian).units();
    let mut in_types = gimli::DebugTypes::new(bytes, gimli::LittleEndian).units();
    let mut offset = start;
    while let Some(header) = if is_in_debug_info { in_info.next() } else { in_types.next() }.ok()? {
        if let gimli::UnitType::Type { type_signature, type_offset } = header.type_() {
            let type_offset = type_offset.0 as u64;
            share.type_units.push(TypeUnit { is_in_debug_info, offset, type_offset, signature: type_signature.0 });
        }
        offset += header.length_including_self() as u64;
    }
    Some(())
}

/// A set has a length, a version, its unit's offset and size; then an offset, a kind and a name for each entry.
/// In 64-bit DWARF a mark comes before the length, and lengths and offsets take 8 bytes.
fn read_names(info: &DebugInfo<'_>, section: &DebugSection<'_>, start: u64, share: &mut ObjectIndex) -> Option<()> {
    let mut bytes = &section.bytes[..];
    while !bytes.is_empty() {
        let mut width = 4;
        if let Some(rest) = bytes.strip_prefix(&[0xff; 4]) {
            bytes = rest;
            width = 8;
        }
        let word_at =
            |bytes: &[u8], at| if width == 8 { elf::u64_at(bytes, at) } else { u32_at(bytes, at).map(u64::from) };
        let length = word_at(bytes, 0)? as usize;
        let set_offset = section.bytes.len() - bytes.len();
        let set = bytes.split_off(..length.checked_add(width)?)?;
        let unit_offset = info.relocator(section).relocate_address(set_offset + width + 2, word_at(set, width + 2)?);
        let offset = start.checked_add(unit_offset.ok()?)?;
        let unit = share.units.binary_search_by_key(&offset, |unit| unit.offset).ok()? as u32;
        let mut entries = set.get(3 * width + 2..)?;
        while word_at(entries, 0).is_some_and(|offset| offset != 0) {
            let name = elf::string_at(entries, width + 1);
            let entry = u32::from(*entries.get(width)?) << 24 | unit;
            share.names.push(PublicName { hash: hash_of(name), text: name.to_vec(), entry });
            entries = entries.get(width + 2 + name.len()..)?;
        }
    }
    Some(())
}
