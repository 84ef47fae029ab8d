//! Reads `.debug_names`, as section 6.1.1 of DWARF 5 gives it.

use gimli::{DwForm, DwIdx, EndianSlice, LittleEndian, Reader};
use hashbrown::HashMap;

use crate::base::elf::u32_at;

type IndexReader<'d> = gimli::EndianSlice<'d, gimli::LittleEndian>;

/// One index. A section may hold several, end to end.
pub(crate) struct NameIndex<'d> {
    /// Offsets in `.debug_info`.
    pub units: Vec<u32>,
    pub augmentation: &'d [u8],
    pub abbreviations: Vec<NameAbbreviation>,
    pub names: Vec<IndexedName<'d>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct NameAbbreviation {
    pub tag: u64,
    pub attributes: Vec<(DwIdx, DwForm)>,
}

pub(crate) struct IndexedName<'d> {
    pub hash: u32,
    /// An offset in `.debug_str`.
    pub string: u32,
    pub entries: Vec<NameEntry<'d>>,
}

pub(crate) struct NameEntry<'d> {
    /// In the pool of entries.
    pub offset: u32,
    /// An index in [`NameIndex::abbreviations`].
    pub abbreviation: usize,
    /// An index in [`NameIndex::units`].
    pub unit: u32,
    /// The bytes of the attributes other than the unit and the parent.
    pub values: Vec<&'d [u8]>,
    /// The offset of the parent's entry.
    pub parent: Option<u32>,
}

/// Cuts a section into its indexes. `None` if it is damaged, or 64-bit.
pub(crate) fn split_name_indexes(mut section: &[u8]) -> Option<Vec<&[u8]>> {
    let mut indexes = Vec::new();
    while !section.is_empty() {
        let length = u32_at(section, 0)? as usize;
        let index = section.split_off(..4 + length)?;
        if length > 0 {
            indexes.push(&index[4..]);
        }
    }
    Some(indexes)
}

impl<'d> NameIndex<'d> {
    /// `bytes` follow the length. `None` if the index is damaged, lists type units or has no hashes.
    pub fn read(bytes: &'d [u8]) -> Option<Self> {
        let mut reader = EndianSlice::new(bytes, LittleEndian);
        let &[
            version,
            unit_count,
            local_types,
            foreign_types,
            bucket_count,
            name_count,
            abbreviations_size,
            augmentation_size,
        ] = &words(&mut reader, 8)?[..]
        else {
            return None;
        };
        if version & 0xffff != 5 || local_types != 0 || foreign_types != 0 || (bucket_count == 0 && name_count != 0) {
            return None;
        }
        let augmentation = reader.split((augmentation_size as usize).next_multiple_of(4)).ok()?.slice();
        let units = words(&mut reader, unit_count)?;
        reader.skip(4 * bucket_count as usize).ok()?;
        let hashes = words(&mut reader, name_count)?;
        let strings = words(&mut reader, name_count)?;
        let starts = words(&mut reader, name_count)?;
        let mut index = Self { units, augmentation, abbreviations: Vec::new(), names: Vec::new() };
        let codes = index.read_abbreviations(reader.split(abbreviations_size as usize).ok()?)?;
        // Each list of entries is read once, so together they cannot be longer than the pool.
        let mut room = reader.len();
        for ((hash, string), start) in hashes.into_iter().zip(strings).zip(starts) {
            let entries = index.read_entries(reader, start, &codes)?;
            room = room.checked_sub(entries.len())?;
            index.names.push(IndexedName { hash, string, entries });
        }
        Some(index)
    }

    /// Gives the index of the abbreviation that each code stands for.
    fn read_abbreviations(&mut self, mut reader: IndexReader<'_>) -> Option<HashMap<u64, usize>> {
        let mut codes = HashMap::new();
        while let code @ 1.. = reader.read_uleb128().ok()? {
            let mut abbreviation = NameAbbreviation { tag: reader.read_uleb128().ok()?, attributes: Vec::new() };
            loop {
                let meaning = reader.read_uleb128_u16().ok()?;
                let form = reader.read_uleb128_u16().ok()?;
                if meaning == 0 {
                    break;
                }
                abbreviation.attributes.push((DwIdx(meaning), DwForm(form)));
            }
            codes.insert(code, self.abbreviations.len());
            self.abbreviations.push(abbreviation);
        }
        Some(codes)
    }

    fn read_entries(
        &self,
        pool: IndexReader<'d>,
        start: u32,
        codes: &HashMap<u64, usize>,
    ) -> Option<Vec<NameEntry<'d>>> {
        let mut reader = pool;
        reader.skip(start as usize).ok()?;
        let mut entries = Vec::new();
        loop {
            let offset = (pool.len() - reader.len()) as u32;
            let code = reader.read_uleb128().ok()?;
            if code == 0 {
                return Some(entries);
            }
            let mut entry =
                NameEntry { offset, abbreviation: *codes.get(&code)?, unit: 0, values: Vec::new(), parent: None };
            for &(meaning, form) in &self.abbreviations[entry.abbreviation].attributes {
                let before = reader.slice();
                let value = read_value(&mut reader, form)?;
                match meaning {
                    gimli::DW_IDX_compile_unit => entry.unit = value.try_into().ok()?,
                    gimli::DW_IDX_parent if form == gimli::DW_FORM_flag_present => {}
                    gimli::DW_IDX_parent => entry.parent = Some(value.try_into().ok()?),
                    _ => entry.values.push(&before[..before.len() - reader.len()]),
                }
            }
            if entry.unit as usize >= self.units.len() {
                return None;
            }
            entries.push(entry);
        }
    }
}

fn words(reader: &mut IndexReader<'_>, count: u32) -> Option<Vec<u32>> {
    let bytes = reader.split(4 * count as usize).ok()?.slice();
    Some(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

fn read_value(reader: &mut IndexReader<'_>, form: DwForm) -> Option<u64> {
    let value = match form {
        gimli::DW_FORM_flag_present => Ok(1),
        gimli::DW_FORM_data1 | gimli::DW_FORM_ref1 => reader.read_uint(1),
        gimli::DW_FORM_data2 | gimli::DW_FORM_ref2 => reader.read_uint(2),
        gimli::DW_FORM_data4 | gimli::DW_FORM_ref4 => reader.read_uint(4),
        gimli::DW_FORM_data8 | gimli::DW_FORM_ref8 => reader.read_uint(8),
        gimli::DW_FORM_udata | gimli::DW_FORM_ref_udata => reader.read_uleb128(),
        _ => return None,
    };
    value.ok()
}
