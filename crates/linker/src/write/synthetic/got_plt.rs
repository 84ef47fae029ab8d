//! Writes `.got`, `.got.plt`, the PLT and its relocations.

use super::dynamic_relocations::RelocationWriter;
use crate::base::elf::Cursor;
use crate::layout::Image;
use crate::synthetic::{GotSlot, SyntheticSection};
use crate::target::x86_64::{self, plt};
use crate::write::outcome::FillOutcome;

pub(super) fn write_got(image: &Image<'_, '_>, buffer: &mut [u8]) {
    let options = &image.plan.link.options.dynamic;
    let mut cursor = Cursor(buffer);
    for entry in &image.plan.synthetic.got_plt.got {
        let is_packed = options.pack_relative && entry.relocation == Some(image.plan.target.relative);
        let is_stored =
            entry.relocation.is_none() || is_packed || options.apply_relocations || options.implicit_addends;
        cursor.u64(if is_stored { image.got_value(entry) } else { 0 });
    }
}

pub(super) fn write_got_plt(image: &Image<'_, '_>, buffer: &mut [u8]) {
    let got_plt = &image.plan.synthetic.got_plt;
    let mut cursor = Cursor(buffer);
    cursor.u64(image.layout.synthetic_address(SyntheticSection::Dynamic));
    // The loader fills the next two words.
    cursor.u64(0);
    cursor.u64(0);
    let binding_offset =
        if got_plt.has_retpolines { plt::RETPOLINE_BINDING_OFFSET } else { plt::binding_offset(got_plt.has_ibt) };
    for (index, &symbol) in got_plt.plt.iter().enumerate() {
        if index < got_plt.bound_count {
            cursor.u64(lazy_entry_address(image, index) + binding_offset);
        } else {
            cursor.u64(image.defined_address(symbol));
        }
    }
}

/// Writes `.plt` or `.plt.sec`.
pub(super) fn write_plt(
    image: &Image<'_, '_>,
    synthetic: SyntheticSection,
    buffer: &mut [u8],
    outcome: &mut FillOutcome,
) {
    match plt_code(image, synthetic) {
        Some(code) => buffer.copy_from_slice(&code),
        None => outcome.fail_to_reach(
            "the PLT cannot reach .got.plt",
            image.layout.synthetic_address(synthetic),
            image.layout.synthetic_address(SyntheticSection::GotPlt),
        ),
    }
}

/// `None` if a slot is out of reach.
fn plt_code(image: &Image<'_, '_>, synthetic: SyntheticSection) -> Option<Vec<u8>> {
    let got_plt = &image.plan.synthetic.got_plt;
    let start = image.layout.synthetic_address(synthetic);
    let mut code = Vec::new();
    if synthetic == SyntheticSection::Plt {
        let header = if got_plt.has_retpolines { plt::retpoline_header } else { plt::header };
        code.extend(header(start, image.layout.synthetic_address(SyntheticSection::GotPlt))?);
    }
    for index in 0..got_plt.plt.len() {
        let slot = image.layout.slot(GotSlot::Plt(index));
        let entry = if got_plt.has_retpolines {
            plt::retpoline_entry(lazy_entry_address(image, index), slot, index as u32, start)
        } else if synthetic == SyntheticSection::Plt {
            let own_slot = if got_plt.has_ibt { None } else { Some(slot) };
            plt::lazy_entry(lazy_entry_address(image, index), own_slot, index as u32, start)
        } else {
            plt::plt_sec_entry(start + plt::ENTRY_SIZE * index as u64, slot)
        };
        code.extend(entry?);
    }
    Some(code)
}

pub(super) fn write_relocations(image: &Image<'_, '_>, buffer: &mut [u8]) {
    let got_plt = &image.plan.synthetic.got_plt;
    let mut writer = RelocationWriter::new(image, buffer);
    for (index, &symbol) in got_plt.plt.iter().enumerate() {
        let slot = image.layout.slot(GotSlot::Plt(index));
        if index < got_plt.bound_count {
            writer.put(slot, x86_64::R_X86_64_JUMP_SLOT, Some(symbol), 0);
        } else {
            writer.put(slot, x86_64::R_X86_64_IRELATIVE, None, image.defined_address(symbol));
        }
    }
}

fn lazy_entry_address(image: &Image<'_, '_>, index: usize) -> u64 {
    image.layout.synthetic_address(SyntheticSection::Plt)
        + image.plan.synthetic.got_plt.entry_size() * (1 + index as u64)
}
