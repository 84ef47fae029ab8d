//! Plans `.symtab` and `.strtab`: the objects' local symbols in link order, then the global symbols that became local,
//! then the others, in order of first appearance.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::list::OutputSections;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, HeaderFields, Name, RelocationFields, Sym, SymbolFields};
use crate::base::ids::{FileId, Id, NameId, OutputSectionId, SectionId, SymbolId};
use crate::base::parallel::{Traced, prefix_sums, runs_by_weight, task};
use crate::base::prefetch;
use crate::base::text::listed_names;
use crate::options::{Discard, Icf, Strip};
use crate::plan::Plan;
use crate::resolve::{Resolved, SymbolFlags, SymbolKind, SymbolUses};
use crate::sections::SectionState;
use crate::synthetic::{PART_ENTRIES, SyntheticSection};

#[derive(Clone, Copy)]
pub(crate) struct SymtabEntry {
    pub symbol: SymbolId,
    pub name_length: u32,
}

type SymtabPart = Vec<SymtabEntry>;

#[derive(Default)]
pub(crate) struct SymbolTable {
    /// The sections that have a symbol, after the null one. Only kept relocations need them.
    pub sections: Vec<OutputSectionId>,
    pub parts: Vec<SymtabPart>,
    /// Where the names of each part start, after the first byte of `.strtab`; and where they all end.
    pub string_starts: Vec<usize>,
    pub local_count: usize,
    /// Only if relocations are kept.
    indexes: HashMap<SymbolId, u32>,
    section_indexes: HashMap<OutputSectionId, u32>,
    is_present: bool,
}

impl SymbolTable {
    pub fn new(plan: &Plan<'_>, outputs: &OutputSections<'_>) -> Result<Self> {
        let _span = tracing::info_span!("symbols").entered();
        let link = plan.link;
        let keeps_relocations = link.options.keeps_relocations();
        if link.options.sections.strip == Strip::All && !keeps_relocations {
            return Ok(Self::default());
        }
        let retained = match &link.options.symbols.retain {
            Some(text) if link.options.is_gnu() && !keeps_relocations => {
                Some(listed_names(&text.bytes).into_iter().collect())
            }
            _ => None,
        };
        let chooser = SymbolChooser { plan, outputs, retained };
        let objects = &link.resolution.objects;
        let choose_locals = || -> Vec<SymtabPart> {
            let runs =
                runs_by_weight(objects.len(), PART_ENTRIES, |index| link.files[objects[index]].object.first_global);
            runs.into_par_iter().map(|run| chooser.locals(&objects[run])).collect()
        };
        let choose_globals = || -> (Vec<SymtabPart>, Vec<SymtabPart>) {
            let count = link.names.text.len();
            let starts = (0..count).into_par_iter().step_by(PART_ENTRIES);
            starts.map(|start| chooser.globals(start..count.min(start + PART_ENTRIES))).unzip()
        };
        let (mut parts, (localized, global)) = rayon::join(choose_locals, choose_globals);

        let mut sections = Vec::new();
        if keeps_relocations {
            sections.extend(outputs.in_order().filter(|&id| outputs.list[id].has_symbol()));
        }
        parts.extend(localized);
        let local_count = 1 + sections.len() + parts.iter().map(Vec::len).sum::<usize>();
        parts.extend(global);

        let names_size = |part: &SymtabPart| part.iter().map(|entry| entry.name_length as usize + 1).sum();
        let sizes: Vec<usize> = parts.par_iter().traced().map(names_size).collect();
        let string_starts = prefix_sums(sizes.into_iter());
        if u32::try_from(1 + string_starts[parts.len()]).is_err() {
            return Err(Diagnostics::error("the names of the symbols pass 4 GiB; link with -x or -s"));
        }
        let mut symtab = Self { sections, parts, string_starts, local_count, is_present: true, ..Self::default() };
        if keeps_relocations {
            let first_index = 1 + symtab.sections.len() as u32;
            symtab.section_indexes = symtab.sections.iter().copied().zip(1..).collect();
            symtab.indexes = symtab.parts.iter().flatten().map(|entry| entry.symbol).zip(first_index..).collect();
        }
        Ok(symtab)
    }

    pub fn index_of(&self, symbol: SymbolId) -> Option<u32> {
        self.indexes.get(&symbol).copied()
    }

    pub fn index_of_section(&self, output: OutputSectionId) -> Option<u32> {
        self.section_indexes.get(&output).copied()
    }

    /// The first part of each section is what comes before the symbols of the inputs.
    pub fn part_sizes(&self, synthetic: SyntheticSection) -> Vec<u64> {
        if !self.is_present {
            return Vec::new();
        }
        let counts = [1 + self.sections.len()].into_iter().chain(self.parts.iter().map(Vec::len));
        let sizes: Vec<usize> = match synthetic {
            SyntheticSection::Symbols => counts.map(|count| count * size_of::<Sym>()).collect(),
            SyntheticSection::SymbolSectionIndexes => counts.map(|count| count * 4).collect(),
            _ => [1].into_iter().chain(self.string_starts.windows(2).map(|pair| pair[1] - pair[0])).collect(),
        };
        sizes.into_iter().map(|size| size as u64).collect()
    }
}

/// The name of a global symbol in `.symtab`. `-r` must pass versions on.
#[inline]
pub(crate) fn written_name<'r>(link: &'r Resolved<'_>, name: NameId) -> &'r [u8] {
    if link.options.is_relocatable() && link.resolution.versioned.binary_search(&name).is_ok() {
        if let Some(spelling) = link.resolution.script_spellings.get(&name) {
            return spelling;
        }
        let symbol = &link.resolution.symbols[name];
        if symbol.kind.is_defined() && link.definition(name).is_some() {
            return link.files[symbol.file].full_global_name(symbol.index as usize);
        }
    }
    link.names.text[name]
}

struct SymbolChooser<'r, 'a> {
    plan: &'r Plan<'a>,
    outputs: &'r OutputSections<'r>,
    /// `--retain-symbols-file`, as GNU ld reads it.
    retained: Option<HashSet<Name>>,
}

impl SymbolChooser<'_, '_> {
    #[inline]
    fn is_retained(&self, name: &[u8]) -> bool {
        self.retained.as_ref().is_none_or(|retained| retained.contains(name))
    }

    /// Under `--icf=all`, local C++ names go with their sections. They are long and many, 4% of a large library, and the
    /// address still has the name of the section that is kept.
    #[inline]
    fn is_folded_away(&self, section: SectionId, name: &[u8]) -> bool {
        let options = self.plan.link.options;
        options.sections.icf == Icf::All
            && options.symbols.discard != Discard::None
            && !options.keeps_relocations()
            && section.is_some()
            && !self.plan.marks.is_live(section)
            && name.starts_with(b"_Z")
    }

    /// Whether `-x`, `-X` or their default drops a local symbol. `text` starts with its name.
    #[inline]
    fn is_discarded(&self, section: SectionId, text: &[u8]) -> bool {
        let link = self.plan.link;
        let is_mergeable = || {
            self.plan.marks.state(section).contains(SectionState::MERGED) || link.header(section).has(elf::SHF_MERGE)
        };
        match link.options.symbols.discard {
            Discard::None => false,
            Discard::Default => text.starts_with(b".L") && is_mergeable(),
            Discard::Temporary => text.starts_with(b".L"),
            Discard::All => true,
        }
    }

    fn locals(&self, files: &[FileId]) -> SymtabPart {
        let _span = task();
        let link = self.plan.link;
        let mut entries = Vec::new();
        for &file in files {
            if link.files[file].input.flags.just_symbols {
                continue;
            }
            let object = &link.files[file].object;
            let needed = self.needed_locals(file);
            for (index, symbol) in object.symbols[..object.first_global].iter().enumerate().skip(1) {
                prefetch::item(object.symbols, index + 64);
                if let Some(later) = object.symbols.get(index + 16) {
                    prefetch::item(object.symbol_text(later), 0);
                }
                if symbol.kind() == elf::STT_SECTION {
                    continue;
                }
                let section = SectionId::new(file, object.section_of(index, symbol));
                let is_needed = !needed.is_empty() && needed.contains(&index);
                if !is_needed && self.is_discarded(section, object.symbol_text(symbol)) {
                    continue;
                }
                let is_in_output = if section.is_some() {
                    // A group's signature may be defined in the `SHT_GROUP` section itself.
                    self.plan.keeps_byte(section, || symbol.value())
                        || (is_needed && self.outputs.of_section(self.plan, section).is_some())
                } else {
                    symbol.raw_section() == elf::SHN_ABS
                };
                if is_in_output {
                    let name = object.symbol_name(symbol);
                    if self.is_retained(name) && !self.is_folded_away(section, name) {
                        let name_length = name.len() as u32;
                        entries.push(SymtabEntry { symbol: SymbolId::Local(file, index as u32), name_length });
                    }
                }
            }
        }
        entries
    }

    /// The local symbols that kept relocations and groups name.
    fn needed_locals(&self, file: FileId) -> HashSet<usize> {
        if !self.plan.link.options.keeps_relocations() {
            return HashSet::new();
        }
        let scanner = self.plan.scanner().in_file(file);
        let live = (0..).zip(self.plan.marks.live_in(file)).filter(|&(_, is_live)| is_live);
        let relocated = live.flat_map(|(index, _)| scanner.relocations(index)).map(RelocationFields::symbol);
        let signatures =
            scanner.object.groups.iter().map(|group| scanner.object.headers[group.section as usize].info());
        relocated.chain(signatures).filter(|&symbol| symbol < scanner.object.first_global).collect()
    }

    /// Those that become local, and the others.
    fn globals(&self, names: Range<usize>) -> (SymtabPart, SymtabPart) {
        let _span = task();
        let plan = self.plan;
        let link = self.plan.link;
        let mut localized = Vec::new();
        let mut global = Vec::new();
        for name in names.map(NameId::new) {
            let symbol = &link.resolution.symbols[name];
            let binding = &link.bindings.of_name[name];
            let is_reserved = || plan.synthetic.reserved.places.contains_key(&name);
            let is_kept = match symbol.kind {
                SymbolKind::Common => link.options.is_relocatable() || is_reserved(),
                kind if kind.is_defined() => {
                    binding.section.is_none()
                        || plan.keeps_byte(binding.section, || link.definition(name).map_or(0, Sym::value))
                }
                SymbolKind::Undefined if link.options.is_relocatable() && symbol.uses.contains(SymbolUses::FORCED) => {
                    true
                }
                _ => plan.marks.is_used(link, name) || (symbol.kind == SymbolKind::Shared && is_reserved()),
            };
            let is_local = binding.flags.contains(SymbolFlags::LOCALIZED);
            if is_local && self.is_folded_away(binding.section, link.names.text[name]) {
                continue;
            }
            if is_kept && self.is_retained(link.names.text[name]) {
                let list = if is_local { &mut localized } else { &mut global };
                let name_length = written_name(link, name).len() as u32;
                list.push(SymtabEntry { symbol: SymbolId::Global(name), name_length });
            }
        }
        (localized, global)
    }
}
