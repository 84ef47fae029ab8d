//! The mark pass: one walk over the relocations finds the live sections and what each symbol needs.
//!
//! A reachable set and bits that are ORed together have no order, and the lists are sorted at the end, so the result
//! does not depend on which thread got where first. Without `--gc-sections` every section is a root.

mod findings;
mod worker;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use bitflags::bitflags;
use hashbrown::HashMap;
use rayon::Scope;
use rayon::prelude::*;

pub(crate) use self::findings::{Findings, Refusal, RelativeCount};
use self::worker::Worker;
use crate::elf::{self, HeaderFields, Sym, SymbolFields};
use crate::ids::{FileId, IdVec, NameId, PerSection, SectionId};
use crate::parallel::{Traced, filled, runs_by_weight, task};
use crate::relocation::Rules;
use crate::resolve::{Facts, Provided, Resolved, Uses};
use crate::sections::Role;

/// How many sections make one task of the sweep.
const SWEPT_SECTIONS: usize = 4096;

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
        marker.keep_bounded_sections();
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
    fn keep_bounded_sections(&self) {
        let link = self.rules.link;
        let mut bounds: Vec<(NameId, &[u8])> = link
            .resolution
            .provided
            .iter()
            .filter_map(|(name, provided)| match provided {
                Provided::Start(section) | Provided::Stop(section) if elf::is_c_identifier(section) => {
                    Some((*name, &section[..]))
                }
                _ => None,
            })
            .collect();
        let members = if bounds.is_empty() { HashMap::new() } else { self.boundable_sections() };
        loop {
            let mut has_changed = false;
            for (name, section) in bounds.extract_if(.., |(name, _)| self.needs[*name].load(Relaxed) != 0) {
                let members = members.get(section).map_or(&[][..], Vec::as_slice);
                let is_known = section.starts_with(b"__libc_") || memchr::memmem::find(section, b"offload").is_some();
                let is_strong = link.resolution.symbols[name].uses.contains(Uses::STRONGLY);
                let is_gone = is_strong && !members.iter().any(|&member| self.live[member].load(Relaxed));
                if link.options.sections.keep_start_stop || is_known || is_gone {
                    members.iter().for_each(|&member| has_changed |= claim(&self.live[member]));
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
        let Rules { link, sections, .. } = self.rules;
        let by_file = sections.of_file.par_map(|file, classified| {
            let object = &link.files[file].object;
            let placed = classified
                .sections
                .iter()
                .zip(object.headers)
                .enumerate()
                .filter(|(_, (it, _))| it.role.contains(Role::PLACED));
            let undotted = placed.filter(|(_, (_, header))| !object.name_onward(header).starts_with(b"."));
            undotted.map(|(index, (_, header))| (object.name(header), SectionId::new(file, index))).collect::<Vec<_>>()
        });
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        by_file.into_iter().flatten().for_each(|(name, section)| by_name.entry(name).or_default().push(section));
        by_name
    }
}
