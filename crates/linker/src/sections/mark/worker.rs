//! One thread's share of the mark pass: it visits sections and follows their relocations.

use std::sync::atomic::Ordering::Relaxed;

use rayon::Scope;

use super::marker::{Marker, SWEPT_SECTIONS};
use super::marks::SectionState;
use super::results::{RelativeCount, ScanResults};
use crate::base::elf::{self, Rela, RelocationFields, SymbolFields};
use crate::base::ids::SectionId;
use crate::base::parallel::{lock, task};
use crate::base::prefetch;
use crate::sections::input_section::SectionRole;
use crate::sections::plain_uses::PlainUses;
use crate::sections::scanner::{FileScanner, RelocationAction};

/// A worker with a longer stack gives half of it away, unless there is work for every thread already.
const LONGEST_STACK: usize = 64;
/// How many sections are fetched from memory together.
const BATCH: usize = 12;

pub(super) struct MarkWorker<'s, 'p, 'r, 'a> {
    pub marker: &'s Marker<'r, 'a>,
    pub scope: &'p Scope<'s>,
    pub stack: Vec<SectionId>,
    pub scan: ScanResults,
}

impl<'s> MarkWorker<'s, '_, '_, '_> {
    pub fn sweep_from(&mut self, first: SectionId) {
        let scanner = self.marker.scanner.in_file(first.file);
        if first.index == 0 {
            prefetch::all(&scanner.object.symbols[..scanner.object.first_global]);
            prefetch::all(scanner.names);
        }
        let states = &self.marker.states.0[first.file];
        let mut batch = Vec::with_capacity(BATCH);
        for (index, state) in states.iter().enumerate().skip(first.index as usize).take(SWEPT_SECTIONS) {
            if state.get() & (SectionState::LIVE | SectionState::VISITED) == SectionState::LIVE {
                batch.push(SectionId::new(first.file, index));
            }
            if batch.len() == BATCH {
                self.visit_all(&mut batch);
            }
        }
        self.visit_all(&mut batch);
        self.drain();
    }

    pub fn drain(&mut self) {
        let mut batch = Vec::with_capacity(BATCH);
        while !self.stack.is_empty() {
            batch.extend(self.stack.drain(self.stack.len().saturating_sub(BATCH)..));
            self.visit_all(&mut batch);
            let marker = self.marker;
            if self.stack.len() > LONGEST_STACK && marker.offered.load(Relaxed) < rayon::current_num_threads() {
                let half = self.stack.drain(..self.stack.len() / 2).collect();
                marker.offered.fetch_add(1, Relaxed);
                self.scope.spawn(move |scope| {
                    marker.offered.fetch_sub(1, Relaxed);
                    marker.work(scope, half, |_| {});
                });
            }
        }
    }

    /// Empties `batch`.
    fn visit_all(&mut self, batch: &mut Vec<SectionId>) {
        let marker = self.marker;
        batch.retain(|&section| marker.states[section].claim(SectionState::VISITED));
        marker.scanner.prefetch(batch.iter().copied());
        for section in batch.drain(..) {
            self.visit(&marker.scanner.in_file(section.file), section.index);
        }
    }

    fn visit(&mut self, scanner: &FileScanner<'_, '_>, index: u32) {
        let role = scanner.sections.sections[index as usize].role;
        if role.contains(SectionRole::ALLOCATED) && !role.contains(SectionRole::EH_FRAME) {
            self.follow(scanner, index, scanner.relocations(index));
        }
        if role.contains(SectionRole::HAS_UNWIND_EDGES) {
            self.follow_fdes(scanner, index);
        }
        if role.contains(SectionRole::HAS_DEPENDENTS) {
            for index in scanner.sections.dependents(index) {
                self.reach(SectionId { file: scanner.file, index });
            }
        }
    }

    /// An FDE is an edge from its function to an exception table and a personality routine.
    fn follow_fdes(&mut self, scanner: &FileScanner<'_, '_>, index: u32) {
        for fde in scanner.sections.fdes_of(index) {
            let relocations = scanner.relocations(fde.record.section);
            self.follow(scanner, fde.record.section, &relocations[fde.record.relocations()][1..]);
            let is_visited = &self.marker.visited_cies[scanner.file][fde.cie as usize];
            if !is_visited.load(Relaxed) && !is_visited.swap(true, Relaxed) {
                let cie = &scanner.sections.eh_frame.cies[fde.cie as usize];
                self.follow(scanner, cie.section, &relocations[cie.relocations()]);
            }
        }
    }

    /// False if the section is not part of the link.
    #[inline]
    pub(super) fn reach(&mut self, section: SectionId) -> bool {
        let shared = &self.marker.states[section];
        let state = shared.get();
        if state.contains(SectionState::PLACED) && shared.claim(SectionState::LIVE) {
            self.stack.push(section);
        }
        state.contains(SectionState::LIVE) || !state.contains(SectionState::DISCARDED)
    }

    /// The uses of a symbol of which one more would add nothing.
    #[inline(always)]
    fn settled(&self, scanner: &FileScanner<'_, '_>, index: usize) -> PlainUses {
        if let Some(global) = index.checked_sub(scanner.object.first_global) {
            return scanner.names.get(global).map_or(PlainUses::empty(), |&name| self.marker.settled(name));
        }
        let symbol = &scanner.object.symbols[index];
        let section = SectionId::new(scanner.file, scanner.object.section_of(index, symbol));
        let is_plain = self.marker.states[section].get().is_live_and_ordinary()
            && !matches!(symbol.kind(), elf::STT_TLS | elf::STT_GNU_IFUNC);
        if is_plain { PlainUses::OF_OWN_ADDRESS } else { PlainUses::empty() }
    }

    #[inline(never)]
    fn follow(&mut self, scanner: &FileScanner<'_, '_>, index: u32, relocations: &[Rela]) {
        let section = SectionId { file: scanner.file, index };
        let mut relative = RelativeCount { section, plain: 0, packed: 0 };
        let symbolic_before = self.scan.symbolic.len();
        let words = scanner.decide_words(index);
        let known = match words {
            _ if self.marker.ignore.is_some() => PlainUses::empty(),
            RelocationAction::Direct | RelocationAction::Relative => PlainUses::all(),
            _ => !PlainUses::WORD,
        };
        let mut rest = relocations.iter();
        while let Some(relocation) = rest.next() {
            prefetch::item(rest.as_slice(), 24);
            let usage = scanner.use_of(relocation) & known;
            if !self.settled(scanner, relocation.symbol()).intersects(usage) {
                // A copy is lent, so that `rest` can stay in registers.
                let mut later = rest.clone();
                self.decide(scanner, relocation, &mut later, &mut relative);
                rest = later;
            } else if usage == PlainUses::WORD && words == RelocationAction::Relative {
                self.count_relative(scanner, relocation, &mut relative);
            }
        }
        let has_relative = relative.plain + relative.packed > 0;
        if has_relative {
            self.scan.relative.push(relative);
        }
        let has_dynamic = has_relative || self.scan.symbolic.len() > symbolic_before;
        if has_dynamic && !scanner.sections.sections[index as usize].role.contains(SectionRole::WRITABLE) {
            self.scan.has_text_relocations = true;
        }
    }
}

impl<'r, 'a> Marker<'r, 'a> {
    /// Runs one worker: `start`, and then all that is on its stack.
    pub(super) fn work<'s>(
        &'s self,
        scope: &Scope<'s>,
        stack: Vec<SectionId>,
        start: impl FnOnce(&mut MarkWorker<'s, '_, 'r, 'a>),
    ) {
        let _span = task();
        let mut worker = MarkWorker { marker: self, scope, stack, scan: ScanResults::default() };
        start(&mut worker);
        worker.drain();
        lock(&self.scan).push(worker.scan);
    }
}
