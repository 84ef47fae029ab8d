//! `.symtab` and `.strtab`: the objects' local symbols in link order, then the global symbols that became local,
//! then the others, in order of first appearance.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::{PART_ENTRIES, Table};
use crate::diagnostics::{Diagnostics, Result};
use crate::elf::{self, Cursor, HeaderFields, LE, RelocationFields, Sym, SymbolFields, SymbolSection};
use crate::ids::{FileId, Id, NameId, OutputId, SectionId, SymbolId};
use crate::image::Image;
use crate::options::{Discard, Strip};
use crate::outputs::Outputs;
use crate::parallel::{Traced, prefix_sums, runs_by_weight, task};
use crate::plan::Plan;
use crate::resolve::{Facts, Kind, Resolved, Uses};

/// Symbols, each with the length of its name.
type Part = Vec<(SymbolId, u32)>;

#[derive(Default)]
pub(crate) struct SymbolTable {
    /// The sections that have a symbol, after the null one. Only kept relocations need them.
    sections: Vec<OutputId>,
    parts: Vec<Part>,
    string_starts: Vec<usize>,
    pub local_count: usize,
    /// Only if relocations are kept.
    indexes: HashMap<SymbolId, u32>,
    section_indexes: HashMap<OutputId, u32>,
    is_present: bool,
}

impl SymbolTable {
    pub fn new(plan: &Plan<'_>, outputs: &Outputs<'_>) -> Result<Self> {
        let _span = tracing::info_span!("symbols").entered();
        let (link, options) = (plan.link, plan.link.options);
        if options.sections.strip == Strip::All && !options.keeps_relocations() {
            return Ok(Self::default());
        }
        let chooser = Chooser { plan, outputs };
        let objects = &link.resolution.objects;
        let files = runs_by_weight(objects.len(), PART_ENTRIES, |index| link.files[objects[index]].object.first_global);
        let names = (0..link.names.text.len()).into_par_iter().step_by(PART_ENTRIES);
        let (mut parts, (localized, global)): (Vec<_>, (Vec<_>, Vec<_>)) = rayon::join(
            || files.into_par_iter().map(|run| chooser.locals(&objects[run])).collect(),
            || names.map(|start| chooser.globals(start..(start + PART_ENTRIES).min(link.names.text.len()))).unzip(),
        );
        parts.extend(localized);
        let sections: Vec<OutputId> =
            outputs.in_order().filter(|&id| options.keeps_relocations() && outputs.list[id].has_symbol()).collect();
        let local_count = 1 + sections.len() + parts.iter().map(Vec::len).sum::<usize>();
        parts.extend(global);
        let sizes: Vec<usize> =
            parts.par_iter().traced().map(|part| part.iter().map(|&(_, length)| length as usize + 1).sum()).collect();
        let string_starts = prefix_sums(sizes.into_iter());
        if u32::try_from(1 + string_starts[parts.len()]).is_err() {
            return Err(Diagnostics::error("the names of the symbols pass 4 GiB; link with -x or -s"));
        }
        let mut table = Self { sections, parts, string_starts, local_count, is_present: true, ..Self::default() };
        if options.keeps_relocations() {
            table.section_indexes = table.sections.iter().copied().zip(1..).collect();
            table.indexes = table
                .parts
                .iter()
                .flatten()
                .map(|&(symbol, _)| symbol)
                .zip(1 + table.sections.len() as u32..)
                .collect();
        }
        Ok(table)
    }

    pub fn index_of(&self, symbol: SymbolId) -> Option<u32> {
        self.indexes.get(&symbol).copied()
    }

    pub fn index_of_section(&self, output: OutputId) -> Option<u32> {
        self.section_indexes.get(&output).copied()
    }

    /// The first part of each table is what comes before the symbols of the inputs.
    pub fn part_sizes(&self, table: Table) -> Vec<u64> {
        let counts = [1 + self.sections.len()].into_iter().chain(self.parts.iter().map(Vec::len));
        let sizes: Vec<usize> = match table {
            _ if !self.is_present => Vec::new(),
            Table::Symbols => counts.map(|count| count * size_of::<Sym>()).collect(),
            Table::SymbolSectionIndexes => counts.map(|count| count * 4).collect(),
            _ => [1].into_iter().chain(self.string_starts.windows(2).map(|pair| pair[1] - pair[0])).collect(),
        };
        sizes.into_iter().map(|size| size as u64).collect()
    }

    /// Writes a part of `.symtab`, or of the table of the section indexes that do not fit in it.
    pub(super) fn write_symbols(&self, image: &Image<'_, '_>, table: Table, part: usize, buffer: &mut [u8]) {
        let mut cursor = Cursor(buffer);
        let mut put = |symbol: &Sym, section: u32| match table {
            Table::Symbols => cursor.record(symbol),
            _ => cursor.u32(if symbol.raw_section() == elf::SHN_XINDEX { section } else { 0 }),
        };
        let Some(part) = part.checked_sub(1) else {
            put(&elf::blank_symbol(elf::STB_LOCAL, elf::STT_NOTYPE), 0);
            for &output in &self.sections {
                let (mut symbol, section) =
                    (elf::blank_symbol(elf::STB_LOCAL, elf::STT_SECTION), image.outputs.list[output].index);
                symbol.st_shndx.set(LE, SymbolSection::new(section));
                symbol.st_value.set(LE, image.layout.extents[output].address);
                put(&symbol, section);
            }
            return;
        };
        let mut string = 1 + self.string_starts[part] as u32;
        for &(id, length) in &self.parts[part] {
            let (mut symbol, section) = image.output_symbol(id);
            symbol.st_name.set(LE, string);
            put(&symbol, section);
            string += length + 1;
        }
    }

    pub(super) fn write_strings(&self, link: &Resolved<'_>, part: usize, buffer: &mut [u8]) {
        let mut cursor = Cursor(buffer);
        for &(symbol, length) in part.checked_sub(1).map_or(&[][..], |part| &self.parts[part]) {
            let text = match symbol {
                SymbolId::Global(name) => written_name(link, name),
                SymbolId::Local(file, index) => {
                    link.files[file].object.symbol_text(&link.files[file].object.symbols[index as usize])
                }
            };
            cursor.string(&text[..length as usize]);
        }
    }
}

/// `-r` must pass versions on.
#[inline]
fn written_name<'a>(link: &Resolved<'a>, name: NameId) -> &'a [u8] {
    if link.resolution.versioned.is_empty() || link.resolution.versioned.binary_search(&name).is_err() {
        return link.names.text[name];
    }
    let symbol = &link.resolution.symbols[name];
    match link.definition(name).filter(|_| symbol.kind.is_defined()) {
        Some(_) if link.options.is_relocatable() => link.files[symbol.file].full_global_name(symbol.index as usize),
        _ => link.names.text[name],
    }
}

struct Chooser<'r, 'a> {
    plan: &'r Plan<'a>,
    outputs: &'r Outputs<'r>,
}

impl Chooser<'_, '_> {
    fn locals(&self, files: &[FileId]) -> Part {
        let _span = task();
        let (mut entries, discard) = (Vec::new(), self.plan.link.options.symbols.discard);
        for &file in files.iter().filter(|&&file| !self.plan.link.files[file].input.flags.just_symbols) {
            let (object, needed) = (&self.plan.link.files[file].object, self.needed_locals(file));
            for (index, symbol) in object.symbols[..object.first_global].iter().enumerate().skip(1) {
                let section = object.section_of(index, symbol);
                let is_signature = || {
                    needed.contains(&index)
                        && self.outputs.of_section(self.plan, SectionId::new(file, section)).is_some()
                };
                let is_kept = || {
                    if section == 0 {
                        symbol.raw_section() == elf::SHN_ABS
                    } else {
                        self.plan.keeps_byte(SectionId::new(file, section), || symbol.value()) || is_signature()
                    }
                };
                if symbol.kind() == elf::STT_SECTION || !is_kept() {
                    continue;
                }
                let is_temporary = object.symbol_text(symbol).starts_with(b".L");
                let is_discarded = match discard {
                    Discard::None => false,
                    Discard::Default => is_temporary && object.headers[section].has(elf::SHF_MERGE),
                    Discard::Temporary => is_temporary,
                    Discard::All => true,
                };
                if !is_discarded || needed.contains(&index) {
                    entries.push((SymbolId::Local(file, index as u32), object.symbol_name(symbol).len() as u32));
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
        let rules = self.plan.rules().in_file(file);
        let live = (0..).zip(self.plan.marks.live_in(file)).filter(|&(_, is_live)| is_live);
        let relocated = live.flat_map(|(index, _)| rules.relocations(index)).map(RelocationFields::symbol);
        let signatures = rules.object.groups.iter().map(|group| rules.object.headers[group.section as usize].info());
        relocated.chain(signatures).filter(|&symbol| symbol < rules.object.first_global).collect()
    }

    /// Those that become local, and the others.
    fn globals(&self, names: Range<usize>) -> (Part, Part) {
        let _span = task();
        let (plan, link) = (self.plan, self.plan.link);
        let (mut localized, mut global) = (Vec::new(), Vec::new());
        for name in names.map(NameId::new) {
            let (symbol, binding) = (&link.resolution.symbols[name], &link.bindings.of_name[name]);
            let is_reserved = || plan.tables.reserved.places.contains_key(&name);
            let is_kept = match symbol.kind {
                Kind::Common => link.options.is_relocatable() || is_reserved(),
                kind if kind.is_defined() => {
                    !binding.section.is_some()
                        || plan.keeps_byte(binding.section, || link.definition(name).map_or(0, Sym::value))
                }
                Kind::Undefined if link.options.is_relocatable() && symbol.uses.contains(Uses::FORCED) => true,
                _ => plan.marks.is_used(link, name) || (symbol.kind == Kind::Shared && is_reserved()),
            };
            if is_kept {
                let list = if binding.facts.contains(Facts::LOCALIZED) { &mut localized } else { &mut global };
                list.push((SymbolId::Global(name), written_name(link, name).len() as u32));
            }
        }
        (localized, global)
    }
}
