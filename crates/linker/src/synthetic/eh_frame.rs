//! Plans `.eh_frame`. Each object gives a part: the CIEs that it is the first to use, then the FDEs of its live
//! functions.

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::base::elf::{Rela, RelocationFields};
use crate::base::ids::{FileId, SectionId, SymbolId};
use crate::base::parallel::Traced;
use crate::sections::{EhRecord, Fde, FileScanner, LiveMarks, RelocationScanner};

/// A zero length ends the section.
const TERMINATOR_SIZE: u64 = 4;

/// What comes before the rows of `.eh_frame_hdr`.
const HEADER_SIZE: u64 = 12;

#[derive(Default)]
pub(crate) struct EhFrame {
    pub parts: Vec<EhFramePart>,
}

/// The records that one object gives. Offsets count from the start of the output's `.eh_frame`.
#[derive(Default)]
pub(crate) struct EhFramePart {
    pub file: FileId,
    /// Symbols in the object's `.eh_frame` point here.
    pub offset: u64,
    pub size: u64,
    /// For each CIE of the file that is used, the offset of the copy that is kept.
    cie_offsets: Vec<Option<u64>>,
    /// The CIEs that are kept here.
    own_cies: Vec<usize>,
    pub fde_count: usize,
    pub fde_size: u64,
}

/// A CIE or an FDE in the output.
pub(crate) struct PlacedRecord<'r> {
    pub record: &'r EhRecord,
    pub offset: u64,
    /// For an FDE: that, and the offset of its CIE.
    pub fde: Option<(&'r Fde, u64)>,
}

/// What two CIEs must have in common for one to stand for the other.
#[derive(PartialEq, Eq, Hash)]
struct CieKey<'r> {
    bytes: &'r [u8],
    relocations: Vec<CieRelocation>,
}

#[derive(PartialEq, Eq, Hash)]
struct CieRelocation {
    /// From the start of the CIE.
    offset: u64,
    kind: u32,
    symbol: Option<SymbolId>,
    addend: i64,
}

pub(crate) fn live_fdes<'r>(
    scanner: &FileScanner<'r, '_>,
    marks: &'r LiveMarks,
) -> impl Iterator<Item = &'r Fde> + use<'r> {
    let file = scanner.file;
    scanner.sections.eh_frame.fdes.iter().filter(move |fde| marks.is_live(SectionId { file, index: fde.function }))
}

impl EhFramePart {
    /// Counts the live FDEs, and gives each CIE that they use an offset of 0 for now.
    fn measure(scanner: &FileScanner<'_, '_>, marks: &LiveMarks) -> Self {
        let cie_offsets = vec![None; scanner.sections.eh_frame.cies.len()];
        let mut part = Self { file: scanner.file, cie_offsets, ..Self::default() };
        for fde in live_fdes(scanner, marks) {
            part.cie_offsets[fde.cie as usize] = Some(0);
            part.fde_count += 1;
            part.fde_size += u64::from(fde.record.size);
        }
        part
    }

    pub fn records<'r>(
        &'r self,
        scanner: &FileScanner<'r, '_>,
        marks: &'r LiveMarks,
    ) -> impl Iterator<Item = PlacedRecord<'r>> + use<'r> {
        let sections = scanner.sections;
        let cies = self.own_cies.iter().map(move |&index| (&sections.eh_frame.cies[index], None));
        let fdes =
            live_fdes(scanner, marks).map(|fde| (&fde.record, Some(fde).zip(self.cie_offsets[fde.cie as usize])));
        let mut next = self.offset;
        cies.chain(fdes).map(move |(record, fde)| {
            let offset = next;
            next += u64::from(record.size);
            PlacedRecord { record, offset, fde }
        })
    }
}

impl EhFrame {
    pub(super) fn new(scanner: RelocationScanner<'_, '_>, marks: &LiveMarks) -> Self {
        let measure = |&file: &FileId| {
            let scanner = scanner.in_file(file);
            let records = &scanner.sections.eh_frame;
            if records.sections.is_empty() {
                return None;
            }
            let keys: Vec<CieKey<'_>> = records.cies.iter().map(|cie| cie_key(&scanner, cie)).collect();
            Some((EhFramePart::measure(&scanner, marks), keys))
        };
        let measured: Vec<_> = scanner.link.resolution.objects.par_iter().traced().filter_map(measure).collect();

        let mut kept_cies = HashMap::new();
        let mut parts = Vec::new();
        let mut end = 0;
        for (mut part, keys) in measured {
            part.offset = end;
            for (index, key) in keys.into_iter().enumerate() {
                if part.cie_offsets[index].is_none() {
                    continue;
                }
                let size = key.bytes.len() as u64;
                let offset = *kept_cies.entry(key).or_insert(end);
                if offset == end {
                    part.own_cies.push(index);
                    end += size;
                }
                part.cie_offsets[index] = Some(offset);
            }
            end += part.fde_size;
            part.size = end - part.offset;
            parts.push(part);
        }
        Self { parts }
    }

    pub(super) fn part_sizes(&self) -> Vec<u64> {
        let mut sizes: Vec<u64> = self.parts.iter().map(|part| part.size).collect();
        if !sizes.is_empty() {
            sizes.push(TERMINATOR_SIZE);
        }
        sizes
    }

    /// The size of `.eh_frame_hdr`.
    pub(super) fn header_size(&self) -> u64 {
        if self.parts.is_empty() {
            return 0;
        }
        let rows: usize = self.parts.iter().map(|part| part.fde_count).sum();
        HEADER_SIZE + 8 * rows as u64
    }
}

fn cie_key<'r>(scanner: &FileScanner<'r, '_>, cie: &EhRecord) -> CieKey<'r> {
    let describe = |relocation: &Rela| CieRelocation {
        offset: relocation.offset() - u64::from(cie.offset),
        kind: relocation.kind(),
        symbol: scanner.target_of(relocation.symbol()).map(|target| target.symbol),
        addend: relocation.addend(),
    };
    let relocations = scanner.relocations(cie.section)[cie.relocations()].iter().map(describe).collect();
    CieKey { bytes: cie.bytes(scanner.object), relocations }
}
