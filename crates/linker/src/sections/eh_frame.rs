//! Splits `.eh_frame` sections into their records, and ties each FDE to the function that it describes.

use std::ops::Range;

use crate::base::elf::{self, Rela, RelocationFields};
use crate::elf_file::Object;

#[derive(Default)]
pub(crate) struct UnwindRecords {
    /// The indexes of the `.eh_frame` sections.
    pub sections: Vec<u32>,
    pub cies: Vec<Record>,
    /// Sorted by function.
    pub fdes: Vec<Fde>,
}

/// A CIE or an FDE.
#[derive(Clone, Copy)]
pub(crate) struct Record {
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
    pub record: Record,
    /// The index of the function's section.
    pub function: u32,
    /// An index in `cies`.
    pub cie: u32,
}

impl Record {
    /// Indexes in the relocations of its section.
    pub fn relocations(&self) -> Range<usize> {
        self.first_relocation as usize..self.end_relocation as usize
    }

    pub fn bytes<'a>(&self, object: &Object<'a>) -> &'a [u8] {
        &object.raw_contents(&object.headers[self.section as usize])[self.offset as usize..][..self.size as usize]
    }
}

pub(super) fn read(
    object: &Object<'_>,
    section: usize,
    relocations: &[Rela],
    records: &mut UnwindRecords,
) -> Result<(), &'static str> {
    let bytes = object.raw_contents(&object.headers[section]);
    u32::try_from(bytes.len()).map_err(|_| "the section is over 4 GiB")?;
    let (first_cie, mut offset, mut next) = (records.cies.len(), 0, 0);
    while offset < bytes.len() {
        let length = elf::u32_at(bytes, offset).ok_or("CIE/FDE too small")? as usize;
        let end = offset + 4 + length;
        let first = next;
        next += relocations[next..].iter().take_while(|relocation| relocation.offset() < end as u64).count();
        let record = Record {
            section: section as u32,
            offset: offset as u32,
            size: (end - offset) as u32,
            first_relocation: first as u32,
            end_relocation: next as u32,
        };
        match elf::u32_at(bytes, offset + 4) {
            // A terminator. `-r` can leave one in the middle.
            _ if length == 0 => {}
            _ if end > bytes.len() || length < 4 => return Err("CIE/FDE ends past the end of the section"),
            Some(0) | None => records.cies.push(record),
            Some(distance) => {
                let cie = (offset + 4).checked_sub(distance as usize).ok_or("invalid CIE reference")?;
                let cie = records.cies[first_cie..].binary_search_by_key(&cie, |cie| cie.offset as usize);
                let cie = (first_cie + cie.map_err(|_| "invalid CIE reference")?) as u32;
                // An FDE without this relocation is for a function that an earlier `-r` dropped.
                let start =
                    relocations[first..next].first().filter(|it| it.offset() == offset as u64 + 8 && it.kind() != 0);
                let function =
                    start.and_then(|it| Some(object.section_of(it.symbol(), object.symbols.get(it.symbol())?)));
                if let Some(function) = function.filter(|&function| function != 0) {
                    records.fdes.push(Fde { record, function: function as u32, cie });
                }
            }
        }
        offset = end;
    }
    Ok(())
}
