//! `.eh_frame` and `.eh_frame_hdr`. Each object gives a part: the CIEs that it is the first to use, then the FDEs of
//! its live functions.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::Table;
use crate::elf::{Cursor, Rela, RelocationFields};
use crate::ids::{FileId, SectionId};
use crate::image::Image;
use crate::mark::Marks;
use crate::parallel::Traced;
use crate::plan::Plan;
use crate::relocation::{FileRules, Rules};
use crate::sections::{Fde, Record};
use crate::write::{Outcome, relocate};

/// A zero length ends the section.
const TERMINATOR_SIZE: u64 = 4;

/// Version 1; then the encodings of the pointer to `.eh_frame` (`pcrel | sdata4`), of the count (`udata4`) and of
/// the table (`datarel | sdata4`), which is the only one that unwinders search quickly.
const HEADER_START: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

#[derive(Default)]
pub(crate) struct Unwind {
    parts: Vec<Part>,
}

struct Part {
    file: FileId,
    /// From the start of the table.
    offset: u64,
    size: u64,
    /// For each CIE of the file that is used, the offset from the start of the table of the copy that is kept.
    cie_offsets: Vec<Option<u64>>,
    /// The CIEs that are kept here.
    own_cies: Vec<usize>,
    fde_count: usize,
    fde_size: u64,
}

fn live_fdes<'r>(rules: &FileRules<'r, '_>, marks: &'r Marks) -> impl Iterator<Item = &'r Fde> + use<'r> {
    let file = rules.file;
    rules.sections.unwind.fdes.iter().filter(move |fde| marks.is_live(SectionId { file, index: fde.function }))
}

impl Part {
    /// Each record with its offset in the table and, for an FDE, that of its CIE.
    fn records<'r>(
        &'r self,
        rules: &FileRules<'r, '_>,
        marks: &'r Marks,
    ) -> impl Iterator<Item = (u64, &'r Record, Option<u64>)> + use<'r> {
        let (sections, mut end) = (rules.sections, self.offset);
        let cies = self.own_cies.iter().map(move |&index| (&sections.unwind.cies[index], None));
        let fdes = live_fdes(rules, marks).map(|fde| (&fde.record, self.cie_offsets[fde.cie as usize]));
        cies.chain(fdes).map(move |(record, cie)| {
            end += u64::from(record.size);
            (end - u64::from(record.size), record, cie)
        })
    }
}

impl Unwind {
    pub(super) fn new(rules: Rules<'_, '_>, marks: &Marks) -> Self {
        let measure = |&file: &FileId| {
            let rules = rules.in_file(file);
            let records = &rules.sections.unwind;
            let cie_offsets = vec![None; records.cies.len()];
            let mut part =
                Part { file, offset: 0, size: 0, cie_offsets, own_cies: Vec::new(), fde_count: 0, fde_size: 0 };
            for fde in live_fdes(&rules, marks) {
                part.cie_offsets[fde.cie as usize] = Some(0);
                part.fde_count += 1;
                part.fde_size += u64::from(fde.record.size);
            }
            let identity = |cie: &Record| {
                let relocations = rules.relocations(cie.section)[cie.relocations()].iter();
                let targets = relocations.map(|it| {
                    (
                        it.offset() - u64::from(cie.offset),
                        it.kind(),
                        rules.referent(it.symbol()).map(|to| to.symbol),
                        it.addend(),
                    )
                });
                (cie.bytes(rules.object).to_vec(), targets.collect::<Vec<_>>())
            };
            (!records.sections.is_empty()).then(|| (part, records.cies.iter().map(identity).collect::<Vec<_>>()))
        };
        let measured: Vec<_> = rules.link.resolution.objects.par_iter().traced().filter_map(measure).collect();
        let (mut kept, mut end, mut parts) = (HashMap::new(), 0, Vec::new());
        for (mut part, identities) in measured {
            part.offset = end;
            for (index, (offset, identity)) in
                part.cie_offsets.iter_mut().zip(identities).enumerate().filter(|(_, it)| it.0.is_some())
            {
                *offset = Some(*kept.entry(identity).or_insert_with_key(|(bytes, _)| {
                    part.own_cies.push(index);
                    end += bytes.len() as u64;
                    end - bytes.len() as u64
                }));
            }
            end += part.fde_size;
            part.size = end - part.offset;
            parts.push(part);
        }
        Self { parts }
    }

    pub(super) fn part_sizes(&self) -> Vec<u64> {
        self.parts.iter().map(|part| part.size).chain(self.parts.first().map(|_| TERMINATOR_SIZE)).collect()
    }

    pub(super) fn header_size(&self) -> u64 {
        if self.parts.is_empty() {
            0
        } else {
            12 + 8 * self.parts.iter().map(|part| part.fde_count as u64).sum::<u64>()
        }
    }

    /// Each object with the offset of its part, which is where symbols in its `.eh_frame` point.
    pub fn part_offsets(&self) -> impl Iterator<Item = (FileId, u64)> {
        self.parts.iter().map(|part| (part.file, part.offset))
    }

    pub(super) fn write(&self, image: &Image<'_, '_>, part: usize, buffer: &mut [u8], outcome: &mut Outcome) {
        let Some(part) = self.parts.get(part) else { return };
        let (rules, start) = (image.plan.rules().in_file(part.file), image.layout.table(Table::Unwind));
        let mut rest = buffer;
        for (offset, record, cie) in part.records(&rules, &image.plan.marks) {
            let Some(bytes) = rest.split_off_mut(..record.size as usize) else { return };
            bytes.copy_from_slice(record.bytes(rules.object));
            if let Some(cie) = cie {
                let Ok(distance) = i32::try_from(offset + 4 - cie) else {
                    return outcome.fail_to_reach("an FDE cannot reach its CIE", start + offset, start + cie);
                };
                bytes[4..8].copy_from_slice(&distance.to_le_bytes());
            }
            relocate::unwind_record(image, &rules, record, cie.is_some(), start + offset, bytes, outcome);
        }
    }

    /// The relocations of a part, each with its file and its offset in the table.
    pub fn relocations<'p>(&'p self, plan: &'p Plan<'_>, part: usize) -> impl Iterator<Item = (FileId, u64, &'p Rela)> {
        self.parts.get(part).into_iter().flat_map(|part| {
            let rules = plan.rules().in_file(part.file);
            part.records(&rules, &plan.marks).flat_map(move |(offset, record, _)| {
                let relocations = rules.relocations(record.section)[record.relocations()].iter();
                relocations.map(move |relocation| {
                    (part.file, offset + relocation.offset() - u64::from(record.offset), relocation)
                })
            })
        })
    }

    pub(super) fn write_header(&self, image: &Image<'_, '_>, buffer: &mut [u8], outcome: &mut Outcome) {
        let (header, start) = (image.layout.table(Table::UnwindHeader), image.layout.table(Table::Unwind));
        let distance = |to: u64| i32::try_from(to.wrapping_sub(header) as i64).map_err(|_| to);
        let rows_of = |part: &Part| {
            let rules = image.plan.rules().in_file(part.file);
            let (mut next, mut rows) =
                (start + part.offset + part.size - part.fde_size, Vec::with_capacity(part.fde_count));
            for fde in live_fdes(&rules, &image.plan.marks) {
                let function = relocate::function_of(image, &rules, &fde.record);
                let in_function = |to| (SectionId { file: part.file, index: fde.function }, to);
                rows.push((distance(function).map_err(in_function)?, distance(next).map_err(in_function)?));
                next += u64::from(fde.record.size);
            }
            Ok(rows)
        };
        let parts: Vec<Result<_, (SectionId, u64)>> = self.parts.par_iter().with_min_len(64).map(rows_of).collect();
        let (mut rows, pointer) =
            match (parts.into_iter().collect::<Result<Vec<_>, _>>(), distance(start.wrapping_sub(4))) {
                (Ok(rows), Ok(pointer)) => (rows.concat(), pointer),
                (Err((section, to)), _) => {
                    let what =
                        format!("{}: PC offset is too large for .eh_frame_hdr", image.plan.link.describe(section));
                    return outcome.fail_to_reach(&what, header, to);
                }
                (_, Err(_)) => return outcome.fail_to_reach(".eh_frame_hdr cannot reach .eh_frame", header, start),
            };
        // The rows are nearly in order, which this sort makes use of.
        rows.sort();
        let mut cursor = Cursor(buffer);
        cursor.bytes(&HEADER_START);
        cursor.u32(pointer as u32);
        cursor.u32(rows.len() as u32);
        rows.into_iter().flat_map(<[i32; 2]>::from).for_each(|word| cursor.u32(word as u32));
    }
}
