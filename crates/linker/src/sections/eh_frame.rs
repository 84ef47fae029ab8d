//! Splits `.eh_frame` sections into their records, and finds the function that each FDE describes.

use std::ops::Range;

use crate::base::elf::{self, Rela, RelocationFields, SymbolFields};
use crate::base::prefetch;
use crate::elf_file::ObjectFile;
use crate::target::{RelocationExpression, RelocationField, Target};

#[derive(Default)]
pub(crate) struct EhFrameRecords {
    /// The indexes of the `.eh_frame` sections.
    pub sections: Vec<u32>,
    pub cies: Vec<EhRecord>,
    /// Sorted by function.
    pub fdes: Vec<Fde>,
}

/// A CIE or an FDE.
#[derive(Clone, Copy)]
pub(crate) struct EhRecord {
    /// The index of its `.eh_frame`.
    pub section: u32,
    pub offset: u32,
    /// With the length field.
    pub size: u32,
    first_relocation: u32,
    end_relocation: u32,
}

pub(crate) struct Fde {
    /// Its first relocation is that of the function's address.
    pub record: EhRecord,
    /// The index of the function's section.
    pub function: u32,
    /// An index in `cies`.
    pub cie: u32,
    /// The function's offset in its section, if the FDE gives it in the usual 32 bits from its own place.
    /// Writing then need not read the relocation again.
    pub usual_start: Option<u32>,
}

/// Where in an FDE the function's address is.
pub(crate) const FUNCTION_FIELD: u32 = 8;

impl EhRecord {
    /// Indexes in the relocations of its section.
    pub fn relocations(&self) -> Range<usize> {
        self.first_relocation as usize..self.end_relocation as usize
    }

    pub fn bytes<'a>(&self, object: &ObjectFile<'a>) -> &'a [u8] {
        &object.raw_contents(&object.headers[self.section as usize])[self.offset as usize..][..self.size as usize]
    }
}

/// `relocations` must be sorted.
pub(super) fn read(
    object: &ObjectFile<'_>,
    section: usize,
    relocations: &[Rela],
    target: &Target,
    records: &mut EhFrameRecords,
) -> Result<(), &'static str> {
    let bytes = object.raw_contents(&object.headers[section]);
    u32::try_from(bytes.len()).map_err(|_| "the section is over 4 GiB")?;
    let first_cie = records.cies.len();
    let mut offset = 0;
    let mut next = 0;
    records.fdes.reserve(relocations.len());
    while offset < bytes.len() {
        prefetch::item(bytes, offset + 1024);
        prefetch::item(relocations, next + 32);
        if let Some(later) = relocations.get(next + 12) {
            prefetch::item(object.symbols, later.symbol());
        }
        let length = elf::u32_at(bytes, offset).ok_or("CIE/FDE too small")? as usize;
        let end = offset + 4 + length;
        let first = next;
        next += relocations[next..].iter().take_while(|relocation| relocation.offset() < end as u64).count();
        let record = EhRecord {
            section: section as u32,
            offset: offset as u32,
            size: (end - offset) as u32,
            first_relocation: first as u32,
            end_relocation: next as u32,
        };
        // A length of 0 is a terminator. `-r` can leave one in the middle.
        if length != 0 {
            if end > bytes.len() || length < 4 {
                return Err("CIE/FDE ends past the end of the section");
            }
            // An FDE holds the distance back to its CIE here, and a CIE holds 0.
            let distance = elf::u32_at(bytes, offset + 4).unwrap_or(0) as usize;
            if distance == 0 {
                if !matches!(bytes[..end].get(offset + 8), Some(1 | 3 | 4)) {
                    return Err("a CIE has an unknown version");
                }
                records.cies.push(record);
            } else {
                let cie_offset = (offset + 4).checked_sub(distance).ok_or("invalid CIE reference")?;
                let own_cies = &records.cies[first_cie..];
                let Ok(cie) = own_cies.binary_search_by_key(&cie_offset, |cie| cie.offset as usize) else {
                    return Err("invalid CIE reference");
                };
                if let Some((function, usual_start)) = find_function(object, &record, relocations, target) {
                    records.fdes.push(Fde { record, function, cie: (first_cie + cie) as u32, usual_start });
                }
            }
        }
        offset = end;
    }
    Ok(())
}

/// The section of the function that an FDE describes, and its [`Fde::usual_start`].
/// `None` if an earlier `-r` dropped the function.
#[inline]
fn find_function(
    object: &ObjectFile<'_>,
    fde: &EhRecord,
    relocations: &[Rela],
    target: &Target,
) -> Option<(u32, Option<u32>)> {
    let first = relocations[fde.relocations()].first()?;
    if first.offset() != u64::from(fde.offset) + u64::from(FUNCTION_FIELD) || first.kind() == 0 {
        return None;
    }
    let symbol = object.symbols.get(first.symbol())?;
    let kind = target.relocation(first.kind());
    let is_usual = kind.formula == RelocationExpression::PcRelative && kind.field == RelocationField::Signed32;
    let start = u32::try_from(symbol.value().wrapping_add_signed(first.addend())).ok();
    match object.section_of(first.symbol(), symbol) {
        0 => None,
        section => Some((section as u32, start.filter(|_| is_usual))),
    }
}
