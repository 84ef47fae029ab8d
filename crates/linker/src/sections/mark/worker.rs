//! One thread's share of the mark pass: it visits sections and follows their relocations.

use std::sync::atomic::Ordering::Relaxed;

use rayon::Scope;

use super::marker::{Marker, SWEPT_SECTIONS, claim};
use super::results::{Findings, Needs, Refusal, RelativeCount, SymbolicRelocation, UndefinedReference};
use crate::base::elf::{self, Rela, RelocationFields, Sym, SymbolFields};
use crate::base::ids::{SectionId, SymbolId};
use crate::base::parallel::{lock, task, warm};
use crate::resolve::Facts;
use crate::sections::input_section::Role;
use crate::sections::scanner::{Action, FileRules, Referent, is_packable};
use crate::target::x86_64::relax::Rewrite;

/// A worker with a longer stack gives half of it away.
const LONGEST_STACK: usize = 1024;

pub(super) struct Worker<'s, 'p, 'r, 'a> {
    pub marker: &'s Marker<'r, 'a>,
    pub scope: &'p Scope<'s>,
    pub stack: Vec<SectionId>,
    pub findings: Findings,
}

impl<'s> Worker<'s, '_, '_, '_> {
    pub fn sweep_from(&mut self, first: SectionId) {
        let rules = self.marker.rules.in_file(first.file);
        if first.index == 0 {
            let bindings = &self.marker.rules.link.bindings.of_name;
            let needs = &self.marker.needs;
            warm(rules.names.iter().map(|&name| bindings[name].version as u8 ^ needs[name].load(Relaxed)));
            warm(rules.object.symbols[..rules.object.first_global].iter().map(|symbol| symbol.st_info.0));
        }
        let flags = &self.marker.live.0[first.file];
        for (index, live) in flags.iter().enumerate().skip(first.index as usize).take(SWEPT_SECTIONS) {
            if live.load(Relaxed) {
                self.visit(&rules, index as u32);
            }
        }
        self.drain();
    }

    pub fn drain(&mut self) {
        while let Some(section) = self.stack.pop() {
            self.visit(&self.marker.rules.in_file(section.file), section.index);
            if self.stack.len() > LONGEST_STACK {
                let marker = self.marker;
                let half = self.stack.split_off(self.stack.len() / 2);
                self.scope.spawn(move |scope| marker.work(scope, half, |_| {}));
            }
        }
    }

    fn visit(&mut self, rules: &FileRules<'_, '_>, index: u32) {
        let id = SectionId { file: rules.file, index };
        if !claim(&self.marker.visited[id]) {
            return;
        }
        let role = rules.sections.sections[index as usize].role;
        if role.contains(Role::ALLOCATED) && !role.contains(Role::UNWIND) {
            self.follow(rules, index, rules.relocations(index));
        }
        // An FDE is an edge from its function to an exception table and a personality routine.
        for fde in rules.sections.fdes_of(index) {
            let relocations = rules.relocations(fde.record.section);
            if fde.record.relocations().len() > 1 {
                self.follow(rules, fde.record.section, &relocations[fde.record.relocations()][1..]);
            }
            if claim(&self.marker.visited_cies[rules.file][fde.cie as usize]) {
                let cie = &rules.sections.unwind.cies[fde.cie as usize];
                self.follow(rules, cie.section, &relocations[cie.relocations()]);
            }
        }
        if role.contains(Role::HAS_DEPENDENTS) {
            for index in rules.sections.dependents(index) {
                self.reach(SectionId { file: rules.file, index });
            }
        }
    }

    /// False if the section is not part of the link.
    #[inline]
    fn reach(&mut self, section: SectionId) -> bool {
        let live = &self.marker.live[section];
        if live.load(Relaxed) {
            return true;
        }
        let role = self.marker.rules.sections[section].role;
        if role.contains(Role::PLACED) {
            live.store(true, Relaxed);
            self.stack.push(section);
        }
        !role.contains(Role::DISCARDED)
    }

    #[inline(never)]
    fn follow(&mut self, rules: &FileRules<'_, '_>, index: u32, relocations: &[Rela]) {
        let section = SectionId { file: rules.file, index };
        let mut relative = RelativeCount { section, plain: 0, packed: 0 };
        let packs = self.marker.rules.link.options.dynamic.pack_relative;
        let symbolic_before = self.findings.symbolic.len();
        rules.walk(
            index,
            relocations,
            #[inline(always)]
            |relocation, kind, referent, action| {
                if self.marker.ignore.is_some_and(|ignore| ignore(section.file, index as usize, relocation.offset())) {
                    return;
                }
                let needs = match action {
                    Action::Direct => Needs::empty(),
                    Action::Plt => Needs::PLT,
                    Action::Relative => {
                        if packs && is_packable(rules.object, index, relocation.offset()) {
                            relative.packed += 1;
                        } else {
                            relative.plain += 1;
                        }
                        Needs::empty()
                    }
                    _ => self.needs_of(section, relocation, referent, action),
                };
                self.findings.needs_got_base |= kind.formula.uses_got_base();
                self.record(section, relocation, referent, needs);
            },
        );
        let has_relative = relative.plain + relative.packed > 0;
        if has_relative {
            self.findings.relative.push(relative);
        }
        let has_dynamic = has_relative || self.findings.symbolic.len() > symbolic_before;
        if has_dynamic && !rules.sections.sections[index as usize].role.contains(Role::WRITABLE) {
            self.findings.has_text_relocations = true;
        }
    }

    /// What a relocation needs of its symbol. What it needs of the output as a whole is recorded here.
    fn needs_of(&mut self, section: SectionId, relocation: &Rela, referent: Referent, action: Action) -> Needs {
        match action {
            Action::Got => return Needs::GOT,
            Action::Copy => return Needs::COPY,
            Action::CanonicalPlt => return Needs::PLT | Needs::CANONICAL,
            Action::TlsPair => return Needs::TLS_PAIR,
            Action::TlsDescriptor => return Needs::TLS_DESCRIPTOR,
            Action::TlsSlot | Action::Rewrite(Rewrite::DynamicToInitialExec(_) | Rewrite::DescriptorToInitialExec) => {
                return Needs::TLS_SLOT;
            }
            Action::TlsModule => self.findings.needs_tls_module = true,
            Action::Symbolic => {
                if let SymbolId::Global(name) = referent.symbol {
                    let word =
                        SymbolicRelocation { name, section, offset: relocation.offset(), addend: relocation.addend() };
                    self.findings.symbolic.push(word);
                }
            }
            Action::Refuse(fault) => {
                self.findings.refusals.push(Refusal { section, relocation: *relocation, referent, fault: Some(fault) });
            }
            _ => {}
        }
        Needs::empty()
    }

    /// Records what a relocation needs of its target, and keeps the target's section.
    #[inline(always)]
    fn record(&mut self, section: SectionId, relocation: &Rela, referent: Referent, mut needs: Needs) {
        if referent.facts.contains(Facts::INDIRECT) {
            // Calls and GOT loads can use what the resolver returns. Any other use needs one fixed address.
            needs |= if needs.is_empty() { Needs::PLT | Needs::CANONICAL } else { Needs::PLT };
        }
        let is_present = match referent.symbol {
            SymbolId::Local(file, index) => {
                if !needs.is_empty() {
                    self.findings.local_needs.push((referent.symbol, needs));
                }
                if referent.section.is_some() {
                    self.marker.use_piece(referent.section, || {
                        let symbol = &self.marker.rules.link.files[file].object.symbols[index as usize];
                        let addend = if symbol.kind() == elf::STT_SECTION { relocation.addend() } else { 0 };
                        symbol.value().wrapping_add_signed(addend)
                    });
                }
                !referent.section.is_some() || self.reach(referent.section)
            }
            SymbolId::Global(name) => {
                if referent.facts.contains(Facts::MISSING) {
                    self.findings.missing.push(UndefinedReference { name, section, offset: relocation.offset() });
                }
                let known = &self.marker.needs[name];
                let needs = (needs | Needs::REACHED).bits();
                if known.load(Relaxed) & needs == needs {
                    return;
                }
                if referent.section.is_some() {
                    let link = self.marker.rules.link;
                    self.marker.use_piece(referent.section, || link.definition(name).map_or(0, Sym::value));
                }
                let is_present = !referent.section.is_some() || self.reach(referent.section);
                if is_present {
                    known.fetch_or(needs, Relaxed);
                }
                is_present
            }
        };
        if !is_present {
            self.findings.refusals.push(Refusal { section, relocation: *relocation, referent, fault: None });
        }
    }
}

impl<'r, 'a> Marker<'r, 'a> {
    /// Runs one worker: `start`, and then all that is on its stack.
    pub(super) fn work<'s>(
        &'s self,
        scope: &Scope<'s>,
        stack: Vec<SectionId>,
        start: impl FnOnce(&mut Worker<'s, '_, 'r, 'a>),
    ) {
        let _span = task();
        let mut worker = Worker { marker: self, scope, stack, findings: Findings::default() };
        start(&mut worker);
        worker.drain();
        lock(&self.findings).push(worker.findings);
    }
}
