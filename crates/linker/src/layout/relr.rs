//! `.relr.dyn`. Its size depends on addresses, so each round of layout makes it anew.

use object::U64;
use rayon::prelude::*;

use super::placement::Layout;
use crate::base::elf::LE;
use crate::base::ids::SectionId;
use crate::base::parallel::Traced;
use crate::plan::Plan;
use crate::synthetic::GotSlot;

/// The contents of `.relr.dyn`.
pub(super) fn pack(plan: &Plan<'_>, layout: &Layout) -> Vec<U64<LE>> {
    let address_of = |&(section, offset): &(SectionId, u64)| layout.section(section).wrapping_add(offset);
    let packed = &plan.synthetic.dynamic_relocations.packed;
    let mut places: Vec<u64> = packed.par_iter().with_min_len(1 << 14).traced().map(address_of).collect();
    for (index, _) in plan.synthetic.got_plt.relocated_entries(plan.target.relative, true) {
        places.push(layout.slot(GotSlot::Got(index)));
    }
    // They are nearly in order, which this sort makes use of.
    places.par_sort();
    encode(places).into_iter().map(|word| U64::new(LE, word)).collect()
}

/// Encodes sorted places as addresses, each followed by bitmaps of which of the next 63 words to relocate too.
fn encode(places: Vec<u64>) -> Vec<u64> {
    const BITMAP_SPAN: u64 = 63 * 8;
    let mut words = Vec::new();
    let mut places = places.into_iter().peekable();
    while let Some(first) = places.next() {
        words.push(first);
        let mut base = first.wrapping_add(8);
        loop {
            let is_covered = |place: &u64| {
                let distance = place.wrapping_sub(base);
                distance < BITMAP_SPAN && distance.is_multiple_of(8)
            };
            let mut bitmap = 0;
            while let Some(place) = places.next_if(is_covered) {
                bitmap |= 1 << ((place - base) / 8);
            }
            if bitmap == 0 {
                break;
            }
            // The lowest bit tells a bitmap from an address.
            words.push(bitmap << 1 | 1);
            base = base.wrapping_add(BITMAP_SPAN);
        }
    }
    words
}
