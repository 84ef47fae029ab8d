//! The mark pass: one walk over the relocations finds the live sections and what each symbol needs.
//!
//! A reachable set and bits that are ORed together have no order, and the lists are sorted at the end, so the result
//! does not depend on which thread got where first. Without `--gc-sections` every section is a root.

mod marker;
mod marks;
mod record;
mod results;
mod worker;

use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use rayon::prelude::*;

pub(crate) use self::marker::IgnoredRelocations;
use self::marker::{Marker, SWEPT_SECTIONS};
pub(crate) use self::marks::{LiveMarks, SectionState};
pub(crate) use self::results::{RejectedRelocation, RelativeCount, ScanResults, SymbolNeeds, UndefinedReference};
use super::input_section::SectionRole;
use super::scanner::RelocationScanner;
use crate::base::elf::{self, Sym, SymbolFields};
use crate::base::ids::{FileId, NameId, SectionId};
use crate::base::parallel::runs_by_weight;
use crate::resolve::{LinkerDefined, LinkerDefinedSymbol, SymbolFlags, SymbolUses};

pub(crate) fn run(scanner: RelocationScanner<'_, '_>, ignore: Option<IgnoredRelocations<'_>>) -> LiveMarks {
    let _span = tracing::info_span!("mark").entered();
    let marker = Marker::new(scanner, ignore);
    marker.mark_roots();
    marker.sweep();
    if scanner.link.options.sections.gc || ignore.is_some() {
        marker.keep_bounded_sections();
    }
    let Marker { states, needs, used_bytes, scan, .. } = marker;
    let scan = ScanResults::join(scan.into_inner().unwrap_or_else(PoisonError::into_inner));
    LiveMarks { states, needs, used_bytes, scan }
}

impl<'r, 'a> Marker<'r, 'a> {
    /// Marks what names keep. The sections that are roots themselves start out live.
    fn mark_roots(&self) {
        let link = self.scanner.link;
        link.bindings.of_name.par_map(|name, binding| {
            if binding.flags.contains(SymbolFlags::EXPORTED)
                || link.resolution.symbols[name].uses.contains(SymbolUses::FORCED)
                || (link.options.sections.keep_visible
                    && !binding
                        .flags
                        .intersects(SymbolFlags::LOCALIZED | SymbolFlags::UNDEFINED | SymbolFlags::IMPORTED))
            {
                let is_placed =
                    binding.section.is_some() && self.states[binding.section].get().contains(SectionState::PLACED);
                if is_placed {
                    self.states[binding.section].claim(SectionState::LIVE);
                    self.use_piece(binding.section, || link.definition(name).map_or(0, Sym::value));
                }
                // A reference to a section that was discarded must still be noticed.
                if is_placed || binding.section.is_none() {
                    self.needs[name].store(SymbolNeeds::REACHED.bits(), Relaxed);
                    self.settle(name, binding.flags, SymbolNeeds::REACHED);
                }
            }
        });
    }

    /// Visits the live sections in file order, which reads the inputs from front to back, and all that they reach.
    fn sweep(&self) {
        let objects = &self.scanner.link.resolution.objects;
        // One object, such as the result of LTO, can be most of the link.
        let parts_of = |&file: &FileId| {
            (0..self.states.0[file].len()).step_by(SWEPT_SECTIONS).map(move |index| SectionId::new(file, index))
        };
        let parts: Vec<SectionId> = objects.iter().flat_map(parts_of).collect();
        let runs = runs_by_weight(parts.len(), SWEPT_SECTIONS, |index| {
            self.states.0[parts[index].file].len() - parts[index].index as usize
        });
        rayon::in_place_scope(|scope| {
            runs.into_par_iter().with_max_len(1).for_each(|run| {
                self.work(scope, Vec::new(), |worker| {
                    for &first in &parts[run] {
                        worker.sweep_from(first);
                    }
                });
            });
        });
    }

    /// As in lld, a use of `__start_NAME` does not keep the sections called `NAME`. It does for the tables that are
    /// known to rely on that, and wherever lld would fail because no such section is left.
    fn keep_bounded_sections(&self) {
        let link = self.scanner.link;
        let mut bounds: Vec<(NameId, &[u8])> = Vec::new();
        for LinkerDefinedSymbol { name, meaning } in &link.resolution.linker_defined {
            if let LinkerDefined::Start(section) | LinkerDefined::Stop(section) = meaning
                && elf::is_c_identifier(section)
            {
                bounds.push((*name, section));
            }
        }
        if bounds.is_empty() {
            return;
        }
        let by_name = self.boundable_sections();
        // The sections that one round keeps may use more bounds.
        loop {
            let mut has_changed = false;
            for (name, section) in bounds.extract_if(.., |(name, _)| self.needs[*name].load(Relaxed) != 0) {
                let members = by_name.get(section).map_or(&[][..], Vec::as_slice);
                let is_known = section.starts_with(b"__libc_") || memchr::memmem::find(section, b"offload").is_some();
                let is_strong = link.resolution.symbols[name].uses.contains(SymbolUses::STRONGLY);
                let is_gone = is_strong && !members.iter().any(|&member| self.states[member].is_live());
                if link.options.sections.keep_start_stop || is_known || is_gone {
                    for &member in members {
                        has_changed |= self.states[member].claim(SectionState::LIVE);
                    }
                }
            }
            if !has_changed {
                return;
            }
            self.sweep();
        }
    }

    /// The sections whose names C can spell, by name.
    fn boundable_sections(&self) -> HashMap<&'a [u8], Vec<SectionId>> {
        let RelocationScanner { link, sections, .. } = self.scanner;
        let by_file = sections.of_file.par_map(|file, classified| {
            let object = &link.files[file].object;
            let mut named = Vec::new();
            for (index, (section, header)) in classified.sections.iter().zip(object.headers).enumerate() {
                if section.role.contains(SectionRole::PLACED) && !object.unterminated_name(header).starts_with(b".") {
                    named.push((object.name(header), SectionId::new(file, index)));
                }
            }
            named
        });
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (name, section) in by_file.into_iter().flatten() {
            by_name.entry(name).or_default().push(section);
        }
        by_name
    }
}
