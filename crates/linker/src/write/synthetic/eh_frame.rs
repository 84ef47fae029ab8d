//! Writes `.eh_frame` and `.eh_frame_hdr`.

use rayon::prelude::*;

use crate::base::elf::Cursor;
use crate::base::ids::SectionId;
use crate::base::parallel::Traced;
use crate::base::prefetch;
use crate::layout::Image;
use crate::synthetic::{EhFramePart, PlacedRecord, SyntheticSection, live_fdes};
use crate::write::outcome::FillOutcome;
use crate::write::relocate;

/// Version 1; then the encodings of the pointer to `.eh_frame` (`pcrel | sdata4`), of the count (`udata4`) and of
/// the table (`datarel | sdata4`), which is the only one that unwinders search quickly.
const HEADER_START: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

/// A row of the search table. Both offsets count from `.eh_frame_hdr`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SearchTableRow {
    function: i32,
    fde: i32,
}

/// An address that the row of a function cannot reach.
struct FarAddress {
    function: SectionId,
    address: u64,
}

pub(super) fn write(image: &Image<'_, '_>, part: usize, mut buffer: &mut [u8], outcome: &mut FillOutcome) {
    // The part after the last is the terminator, which is zero.
    let Some(part) = image.plan.synthetic.eh_frame.parts.get(part) else { return };
    let scanner = image.plan.scanner().in_file(part.file);
    let start = image.layout.synthetic_address(SyntheticSection::EhFrame);
    for PlacedRecord { record, offset, fde } in part.records(&scanner, &image.plan.marks) {
        let Some(bytes) = buffer.split_off_mut(..record.size as usize) else { return };
        let contents = scanner.object.raw_contents(&scanner.object.headers[record.section as usize]);
        prefetch::item(contents, record.offset as usize + 1024);
        bytes.copy_from_slice(&contents[record.offset as usize..][..bytes.len()]);
        if let Some((_, cie_offset)) = fde {
            let Ok(distance) = i32::try_from(offset + 4 - cie_offset) else {
                return outcome.fail_to_reach("an FDE cannot reach its CIE", start + offset, start + cie_offset);
            };
            bytes[4..8].copy_from_slice(&distance.to_le_bytes());
        }
        relocate::eh_frame_record(image, &scanner, record, fde.map(|(fde, _)| fde), start + offset, bytes, outcome);
    }
}

pub(super) fn write_header(image: &Image<'_, '_>, buffer: &mut [u8], outcome: &mut FillOutcome) {
    let header = image.layout.synthetic_address(SyntheticSection::EhFrameHeader);
    let start = image.layout.synthetic_address(SyntheticSection::EhFrame);
    let parts = &image.plan.synthetic.eh_frame.parts;
    let rows_by_part: Vec<_> = parts.par_iter().with_min_len(64).traced().map(|part| rows_of(image, part)).collect();
    let mut rows = Vec::with_capacity(buffer.len() / size_of::<SearchTableRow>());
    for result in rows_by_part {
        match result {
            Ok(more) => rows.extend(more),
            Err(FarAddress { function, address }) => {
                let what = format!("{}: PC offset is too large for .eh_frame_hdr", image.plan.link.describe(function));
                return outcome.fail_to_reach(&what, header, address);
            }
        }
    }
    let Some(pointer) = offset_between(header.wrapping_add(4), start) else {
        return outcome.fail_to_reach(".eh_frame_hdr cannot reach .eh_frame", header, start);
    };
    // The rows are nearly in order, which this sort makes use of.
    rows.sort();
    let mut cursor = Cursor(buffer);
    cursor.bytes(&HEADER_START);
    cursor.u32(pointer as u32);
    cursor.u32(rows.len() as u32);
    for row in rows {
        cursor.u32(row.function as u32);
        cursor.u32(row.fde as u32);
    }
}

fn rows_of(image: &Image<'_, '_>, part: &EhFramePart) -> std::result::Result<Vec<SearchTableRow>, FarAddress> {
    let scanner = image.plan.scanner().in_file(part.file);
    let header = image.layout.synthetic_address(SyntheticSection::EhFrameHeader);
    let mut fde_address =
        image.layout.synthetic_address(SyntheticSection::EhFrame) + part.offset + part.size - part.fde_size;
    let mut rows = Vec::with_capacity(part.fde_count);
    for fde in live_fdes(&scanner, &image.plan.marks) {
        let function = SectionId { file: part.file, index: fde.function };
        let offset_to = |address| offset_between(header, address).ok_or(FarAddress { function, address });
        let function_address = relocate::function_of(image, &scanner, fde);
        rows.push(SearchTableRow { function: offset_to(function_address)?, fde: offset_to(fde_address)? });
        fde_address += u64::from(fde.record.size);
    }
    Ok(rows)
}

fn offset_between(from: u64, to: u64) -> Option<i32> {
    i32::try_from(to.wrapping_sub(from) as i64).ok()
}
