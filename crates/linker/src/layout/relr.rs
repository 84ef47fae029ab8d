//! `.relr.dyn`. Its size depends on addresses, so each round of layout makes it anew.

use object::U64;
use rayon::prelude::*;

use super::placement::Layout;
use crate::base::elf::{LE, RelocationFields};
use crate::plan::Plan;
use crate::sections::RelativeCount;
use crate::synthetic::{GotSlot, for_each_relative};

/// The contents of `.relr.dyn`.
pub(super) fn pack(plan: &Plan<'_>, layout: &Layout) -> Vec<U64<LE>> {
    let places_in_section = |count: &RelativeCount| {
        let start = layout.section(count.section);
        let mut places = Vec::new();
        for_each_relative(plan.scanner(), count.section, true, |relocation, _| {
            places.push(start.wrapping_add(relocation.offset()));
        });
        places
    };
    let mut places: Vec<u64> = plan.marks.scan.relative.par_iter().flat_map_iter(places_in_section).collect();
    for (index, _) in plan.synthetic.got_plt.relocated_entries(plan.target.relative, true) {
        places.push(layout.slot(GotSlot::Got(index)));
    }
    places.par_sort_unstable();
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
