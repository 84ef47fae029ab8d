//! The mark pass: one walk over the relocations finds the live sections and what each symbol needs.
//!
//! A reachable set and bits that are ORed together have no order, and the lists are sorted at the end, so the result
//! does not depend on which thread got where first. Without `--gc-sections` every section is a root.

use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use bitflags::bitflags;
use rayon::Scope;
use rayon::prelude::*;

use crate::elf::{self, HeaderFields, Rela, RelocationFields, Sym, SymbolFields};
use crate::ids::{FileId, IdVec, NameId, PerSection, SectionId, SymbolId};
use crate::parallel::{Traced, filled, runs_by_weight, task};
use crate::relocation::{Action, Fault, FileRules, Referent, Rules, is_packable};
use crate::resolve::{Facts, Provided, Resolved, Uses};
use crate::sections::Role;
use crate::x86_64::relax::Rewrite;

/// How many sections make one task of the sweep.
const SWEPT_SECTIONS: usize = 4096;

/// A worker with a longer stack gives half of it away.
const LONGEST_STACK: usize = 1024;

bitflags! {
    /// What the live code asks of a symbol.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub(crate) struct Needs: u8 {
        const REACHED = 1;
        const GOT = 1 << 1;
        const PLT = 1 << 2;
        /// Its PLT entry is its address.
        const CANONICAL = 1 << 3;
        const COPY = 1 << 4;
        const TLS_PAIR = 1 << 5;
        const TLS_SLOT = 1 << 6;
        const TLS_DESCRIPTOR = 1 << 7;
    }
}

pub(crate) struct Marks {
    live: PerSection<AtomicBool>,
    needs: IdVec<NameId, AtomicU8>,
    used_bytes: UsedBytes,
    pub findings: Findings,
}

/// For each file and each of its mergeable sections, a bit for each byte that something refers to.
/// Empty for a section whose pieces are all kept.
type UsedBytes = IdVec<FileId, Vec<Vec<AtomicU64>>>;

/// What the walk found, apart from bits. All lists are sorted.
#[derive(Default)]
pub(crate) struct Findings {
    /// The local symbols that need a slot, with repeats.
    pub local_needs: Vec<(SymbolId, Needs)>,
    pub relative: Vec<RelativeCount>,
    pub symbolic: Vec<Symbolic>,
    /// References to names that are not defined.
    pub missing: Vec<(NameId, SectionId, u64)>,
    pub refusals: Vec<Refusal>,
    pub needs_tls_module: bool,
    pub needs_got_base: bool,
    pub has_text_relocations: bool,
}

/// How many relative relocations a section has.
#[derive(Clone, Copy)]
pub(crate) struct RelativeCount {
    pub section: SectionId,
    pub plain: u32,
    pub packed: u32,
}

/// A word that the loader fills with a symbol's address. Sorting by name lets it reuse its last look-up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Symbolic {
    pub name: NameId,
    pub section: SectionId,
    pub offset: u64,
    pub addend: i64,
}

/// A relocation that cannot be carried out.
pub(crate) struct Refusal {
    pub section: SectionId,
    pub relocation: Rela,
    pub referent: Referent,
    /// `None` if it refers to a discarded section.
    pub fault: Option<Fault>,
}

impl Marks {
    #[inline]
    pub fn is_live(&self, section: SectionId) -> bool {
        self.live[section].load(Relaxed)
    }

    pub fn has_section(&self, section: SectionId) -> bool {
        (section.index as usize) < self.live.0[section.file].len()
    }

    /// By ELF index.
    #[inline]
    pub fn live_in(&self, file: FileId) -> impl Iterator<Item = bool> {
        self.live.0[file].iter().map(|live| live.load(Relaxed))
    }

    #[inline]
    pub fn needs(&self, name: NameId) -> Needs {
        Needs::from_bits_retain(self.needs[name].load(Relaxed))
    }

    /// Whether anything refers to a range of a mergeable section, which is number `detail` in its file.
    #[inline]
    pub fn is_piece_used(&self, file: FileId, detail: u32, range: Range<usize>) -> bool {
        let words = &self.used_bytes[file][detail as usize];
        words.is_empty() || range.into_iter().any(|byte| words[byte / 64].load(Relaxed) >> (byte % 64) & 1 != 0)
    }

    /// The names that need any of these, in order.
    pub fn names_that_need(&self, needs: Needs) -> Vec<NameId> {
        self.needs.par_ids().with_min_len(1 << 16).traced().filter(|&name| self.needs(name).intersects(needs)).collect()
    }

    /// Whether what is left of the objects refers to a name.
    #[inline]
    pub fn is_used(&self, link: &Resolved<'_>, name: NameId) -> bool {
        link.resolution.symbols[name].uses.contains(Uses::REFERENCED | Uses::IN_OBJECT)
            && (!link.options.sections.gc || self.needs(name).contains(Needs::REACHED))
    }

    /// Takes sections out of the link after all, with their dynamic relocations.
    pub fn remove(&mut self, sections: impl Iterator<Item = SectionId>) {
        sections.for_each(|section| self.live[section].store(false, Relaxed));
        let Self { live, findings, .. } = self;
        findings.relative.retain(|count| live[count.section].load(Relaxed));
        findings.symbolic.retain(|word| live[word.section].load(Relaxed));
    }
}

/// Says of a file, a section index and an offset that the relocation there is not to be followed.
pub(crate) type Ignore<'i> = &'i (dyn Fn(FileId, usize, u64) -> bool + Sync);

pub(crate) fn run(rules: Rules<'_, '_>, ignore: Option<Ignore<'_>>) -> Marks {
    let _span = tracing::info_span!("mark").entered();
    let (link, sections) = (rules.link, rules.sections);
    let flags = |count: usize| std::iter::repeat_with(AtomicBool::default).take(count).collect();
    let marker = Marker {
        rules,
        ignore,
        live: PerSection(sections.of_file.par_map(|_, file| flags(file.sections.len()))),
        visited: PerSection(sections.of_file.par_map(|_, file| flags(file.sections.len()))),
        visited_cies: sections.of_file.iter().map(|file| flags(file.unwind.cies.len())).collect(),
        needs: filled(link.names.text.len(), AtomicU8::default).into(),
        used_bytes: sections.of_file.par_map(|id, file| {
            let bits = |&index: &u32| {
                let is_collected = file.sections[index as usize].role
                    & (Role::ALLOCATED | Role::ROOT | Role::HAS_DEPENDENTS)
                    == Role::ALLOCATED;
                let size = link.header(SectionId { file: id, index }).size() as usize;
                std::iter::repeat_with(AtomicU64::default)
                    .take(if is_collected { size.div_ceil(64) } else { 0 })
                    .collect()
            };
            file.mergeable.iter().map(bits).collect()
        }),
        findings: Mutex::default(),
    };
    marker.mark_roots();
    marker.sweep();
    if link.options.sections.gc || ignore.is_some() {
        while marker.keep_bounded_sections() {
            marker.sweep();
        }
    }
    let Marker { live, needs, used_bytes, findings, .. } = marker;
    Marks {
        live,
        needs,
        used_bytes,
        findings: Findings::join(findings.into_inner().unwrap_or_else(PoisonError::into_inner)),
    }
}

struct Marker<'r, 'a> {
    rules: Rules<'r, 'a>,
    ignore: Option<Ignore<'r>>,
    live: PerSection<AtomicBool>,
    visited: PerSection<AtomicBool>,
    visited_cies: IdVec<FileId, Vec<AtomicBool>>,
    needs: IdVec<NameId, AtomicU8>,
    used_bytes: UsedBytes,
    findings: Mutex<Vec<Findings>>,
}

/// Sets a flag, and says whether it was clear. Reading first keeps hot cache lines shared.
#[inline]
fn claim(flag: &AtomicBool) -> bool {
    !flag.load(Relaxed) && !flag.swap(true, Relaxed)
}

impl<'r, 'a> Marker<'r, 'a> {
    fn mark_roots(&self) {
        let Rules { link, sections, .. } = self.rules;
        sections.of_file.par_map(|id, file| {
            let roots =
                file.sections.iter().zip(&self.live.0[id]).filter(|(section, _)| section.role.contains(Role::ROOT));
            roots.for_each(|(_, live)| live.store(true, Relaxed));
        });
        link.bindings.of_name.par_map(|name, binding| {
            if binding.facts.contains(Facts::EXPORTED) || link.resolution.symbols[name].uses.contains(Uses::FORCED) {
                let is_placed = binding.section.is_some() && sections[binding.section].role.contains(Role::PLACED);
                if is_placed {
                    self.live[binding.section].store(true, Relaxed);
                    self.use_piece(binding.section, || link.definition(name).map_or(0, Sym::value));
                }
                // A reference to a section that was discarded must still be noticed.
                if is_placed || !binding.section.is_some() {
                    self.needs[name].store(Needs::REACHED.bits(), Relaxed);
                }
            }
        });
    }

    #[inline]
    fn use_piece(&self, id: SectionId, offset: impl FnOnce() -> u64) {
        let section = &self.rules.sections[id];
        if section.role.contains(Role::MERGED) {
            // The end of a section counts as its last byte.
            let byte = offset().min(self.rules.link.header(id).size() - 1);
            if let Some(word) = self.used_bytes[id.file][section.detail as usize].get(byte as usize / 64) {
                word.fetch_or(1 << (byte % 64), Relaxed);
            }
        }
    }

    /// Visits the live sections in file order, which reads the inputs from front to back, and all that they reach.
    fn sweep(&self) {
        let objects = &self.rules.link.resolution.objects;
        // One object, such as the result of LTO, can be most of the link.
        let parts_of = |&file: &FileId| {
            (0..self.live.0[file].len()).step_by(SWEPT_SECTIONS).map(move |index| SectionId::new(file, index))
        };
        let parts: Vec<SectionId> = objects.iter().flat_map(parts_of).collect();
        let runs = runs_by_weight(parts.len(), SWEPT_SECTIONS, |index| {
            self.live.0[parts[index].file].len() - parts[index].index as usize
        });
        rayon::in_place_scope(|scope| {
            runs.into_par_iter().with_max_len(1).for_each(|run| {
                self.work(scope, Vec::new(), |worker| parts[run].iter().for_each(|&first| worker.sweep_from(first)));
            });
        });
    }

    fn work<'s>(&'s self, scope: &Scope<'s>, stack: Vec<SectionId>, start: impl FnOnce(&mut Worker<'s, '_, 'r, 'a>)) {
        let _span = task();
        let mut worker = Worker { marker: self, scope, stack, findings: Findings::default() };
        start(&mut worker);
        worker.drain();
        self.findings.lock().unwrap_or_else(PoisonError::into_inner).push(worker.findings);
    }

    /// As in lld, a use of `__start_NAME` does not keep the sections called `NAME`. It does for the tables that are
    /// known to rely on that, and wherever lld would fail because no such section is left.
    fn keep_bounded_sections(&self) -> bool {
        let Rules { link, sections, .. } = self.rules;
        let mut has_changed = false;
        for (name, provided) in &link.resolution.provided {
            let (Provided::Start(section) | Provided::Stop(section)) = provided else { continue };
            if !elf::is_c_identifier(section) || self.needs[*name].load(Relaxed) == 0 {
                continue;
            }
            let in_file =
                |&file: &FileId| link.files[file].object.named(section).map(move |index| SectionId::new(file, index));
            let mut members: Vec<SectionId> = link.resolution.objects.par_iter().flat_map_iter(in_file).collect();
            members.retain(|&id| {
                sections.of_file[id.file]
                    .sections
                    .get(id.index as usize)
                    .is_some_and(|it| it.role.contains(Role::PLACED))
            });
            let is_known = section.starts_with(b"__libc_") || memchr::memmem::find(section, b"offload").is_some();
            let is_strong = link.resolution.symbols[*name].uses.contains(Uses::STRONGLY);
            let is_gone = is_strong && !members.iter().any(|&member| self.live[member].load(Relaxed));
            if link.options.sections.keep_start_stop || is_known || is_gone {
                members.into_iter().for_each(|member| has_changed |= claim(&self.live[member]));
            }
        }
        has_changed
    }
}

struct Worker<'s, 'p, 'r, 'a> {
    marker: &'s Marker<'r, 'a>,
    scope: &'p Scope<'s>,
    stack: Vec<SectionId>,
    findings: Findings,
}

impl<'s> Worker<'s, '_, '_, '_> {
    fn sweep_from(&mut self, first: SectionId) {
        let rules = self.marker.rules.in_file(first.file);
        if first.index == 0 {
            // These loads do not wait for each other, as they would among the branches of the walk.
            let bindings = &self.marker.rules.link.bindings.of_name;
            black_box(
                rules.names.iter().fold(0, |sum, &name| {
                    sum ^ bindings[name].version ^ u16::from(self.marker.needs[name].load(Relaxed))
                }),
            );
        }
        for (index, live) in
            self.marker.live.0[first.file].iter().enumerate().skip(first.index as usize).take(SWEPT_SECTIONS)
        {
            if live.load(Relaxed) {
                self.visit(&rules, index as u32);
            }
        }
        self.drain();
    }

    fn drain(&mut self) {
        while let Some(section) = self.stack.pop() {
            self.visit(&self.marker.rules.in_file(section.file), section.index);
            if self.stack.len() > LONGEST_STACK {
                let (marker, half) = (self.marker, self.stack.split_off(self.stack.len() / 2));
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
        if role & (Role::ALLOCATED | Role::UNWIND) == Role::ALLOCATED {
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
            rules.sections.dependents(index).for_each(|index| _ = self.reach(SectionId { file: rules.file, index }));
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
        let (packs, symbolic) = (self.marker.rules.link.options.dynamic.pack_relative, self.findings.symbolic.len());
        rules.walk(index, relocations, |relocation, kind, referent, action| {
            if self.marker.ignore.is_some_and(|ignore| ignore(section.file, index as usize, relocation.offset())) {
                return;
            }
            let needs = match action {
                Action::Direct => Needs::empty(),
                Action::Plt => Needs::PLT,
                Action::Relative => {
                    let is_packed = packs && is_packable(rules.object, index, relocation.offset());
                    *(if is_packed { &mut relative.packed } else { &mut relative.plain }) += 1;
                    Needs::empty()
                }
                _ => self.needs_of(section, relocation, referent, action),
            };
            self.findings.needs_got_base |= kind.formula.uses_got_base();
            self.note(section, relocation, referent, needs);
        });
        if relative.plain + relative.packed > 0 {
            self.findings.relative.push(relative);
        }
        let is_dynamic = relative.plain + relative.packed > 0 || self.findings.symbolic.len() > symbolic;
        self.findings.has_text_relocations |=
            is_dynamic && !rules.sections.sections[index as usize].role.contains(Role::WRITABLE);
    }

    fn needs_of(&mut self, section: SectionId, relocation: &Rela, referent: Referent, action: Action) -> Needs {
        match (action, referent.symbol) {
            (Action::Got, _) => return Needs::GOT,
            (Action::Copy, _) => return Needs::COPY,
            (Action::CanonicalPlt, _) => return Needs::PLT | Needs::CANONICAL,
            (Action::TlsPair, _) => return Needs::TLS_PAIR,
            (Action::TlsDescriptor, _) => return Needs::TLS_DESCRIPTOR,
            (
                Action::TlsSlot | Action::Rewrite(Rewrite::DynamicToInitialExec(_) | Rewrite::DescriptorToInitialExec),
                _,
            ) => {
                return Needs::TLS_SLOT;
            }
            (Action::TlsModule, _) => self.findings.needs_tls_module = true,
            (Action::Symbolic, SymbolId::Global(name)) => {
                self.findings.symbolic.push(Symbolic {
                    name,
                    section,
                    offset: relocation.offset(),
                    addend: relocation.addend(),
                });
            }
            (Action::Refuse(fault), _) => {
                self.findings.refusals.push(Refusal { section, relocation: *relocation, referent, fault: Some(fault) });
            }
            _ => {}
        }
        Needs::empty()
    }

    #[inline(always)]
    fn note(&mut self, section: SectionId, relocation: &Rela, referent: Referent, mut needs: Needs) {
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
                        symbol.value().wrapping_add_signed(if symbol.kind() == elf::STT_SECTION {
                            relocation.addend()
                        } else {
                            0
                        })
                    });
                }
                !referent.section.is_some() || self.reach(referent.section)
            }
            SymbolId::Global(name) => {
                if referent.facts.contains(Facts::MISSING) {
                    self.findings.missing.push((name, section, relocation.offset()));
                }
                let (known, needs) = (&self.marker.needs[name], (needs | Needs::REACHED).bits());
                if known.load(Relaxed) & needs == needs {
                    return;
                }
                if referent.section.is_some() {
                    self.marker
                        .use_piece(referent.section, || self.marker.rules.link.definition(name).map_or(0, Sym::value));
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

impl Findings {
    fn join(parts: Vec<Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.local_needs.extend(part.local_needs);
            all.relative.extend(part.relative);
            all.symbolic.extend(part.symbolic);
            all.missing.extend(part.missing);
            all.refusals.extend(part.refusals);
            all.needs_tls_module |= part.needs_tls_module;
            all.needs_got_base |= part.needs_got_base;
            all.has_text_relocations |= part.has_text_relocations;
        }
        all.local_needs.par_sort_unstable();
        all.relative.par_sort_unstable_by_key(|count| count.section);
        all.symbolic.par_sort_unstable();
        all.missing.sort_unstable();
        all.refusals.sort_by_key(|refusal| (refusal.section, refusal.relocation.offset()));
        all
    }
}
