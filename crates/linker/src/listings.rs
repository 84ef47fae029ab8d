//! The listings that need a plan or a layout: `-Map`, `--print-gc-sections`, `--print-icf-sections`, `--why-live` and
//! `--print-memory-usage`.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::{Result, Write};

use hashbrown::HashMap;

use crate::elf::{self, SymbolFields, show};
use crate::glob::Glob;
use crate::ids::{SectionId, SymbolId};
use crate::image::Image;
use crate::outputs::{Item, Member, Source, Step};
use crate::plan::Plan;
use crate::report::Report;
use crate::resolve::{Facts, Uses};
use crate::script::Command;
use crate::sections::Role;

pub(crate) fn list(image: &Image<'_, '_>, report: &mut Report) -> Result {
    let (plan, listings) = (image.plan, &image.plan.link.options.listings);
    plan.link.list(report)?;
    if listings.collected {
        collected(plan, &mut report.collected)?;
    }
    if listings.folded {
        folded(plan, &mut report.messages)?;
    }
    if !listings.why_live.is_empty() {
        why_live(plan, &mut report.messages)?;
    }
    if listings.memory_usage {
        memory_usage(image, &mut report.messages)?;
    }
    if listings.map {
        MapWriter { image, symbols: symbols_by_section(image), out: &mut report.map }.write()?;
    }
    Ok(())
}

/// Every section that could be placed, in link order.
fn placed<'p>(plan: &'p Plan<'_>) -> impl Iterator<Item = SectionId> + 'p {
    let in_file = |&file| (0..plan.sections.of_file[file].sections.len()).map(move |index| SectionId::new(file, index));
    plan.link
        .resolution
        .objects
        .iter()
        .flat_map(in_file)
        .filter(|&section| plan.sections[section].role.contains(Role::PLACED))
}

/// The symbols in sections that are kept, in link order, each with its section, size and name.
fn defined_symbols<'p>(plan: &'p Plan<'_>) -> impl Iterator<Item = (SectionId, SymbolId, u64, &'p [u8])> {
    plan.link.resolution.objects.iter().filter(|&&file| !plan.sections.of_file[file].sections.is_empty()).flat_map(
        move |&file| {
            let rules = plan.rules().in_file(file);
            rules.object.symbols.iter().enumerate().filter_map(move |(index, symbol)| {
                let (section, referent) =
                    (SectionId::new(file, rules.object.section_of(index, symbol)), rules.referent(index)?);
                let is_own = section.is_some() && referent.section == section && symbol.kind() != elf::STT_SECTION;
                (is_own && plan.is_kept(section))
                    .then(|| (section, referent.symbol, symbol.size(), rules.object.symbol_name(symbol)))
            })
        },
    )
}

fn collected(plan: &Plan<'_>, out: &mut String) -> Result {
    let mut gone = placed(plan).filter(|&section| plan.link.options.sections.gc && !plan.is_kept(section));
    gone.try_for_each(|section| writeln!(out, "removing unused section {}", plan.link.describe(section)))
}

fn folded(plan: &Plan<'_>, out: &mut String) -> Result {
    let mut classes: BTreeMap<SectionId, Vec<SectionId>> = BTreeMap::new();
    placed(plan)
        .filter_map(|section| Some((section, *plan.folded.get(&section)?)))
        .for_each(|(section, twin)| classes.entry(twin).or_default().push(section));
    for (kept, others) in classes {
        writeln!(out, "selected section {}", plan.link.describe(kept))?;
        others
            .into_iter()
            .try_for_each(|other| writeln!(out, "  removing identical section {}", plan.link.describe(other)))?;
    }
    Ok(())
}

/// Marks again, breadth first on one thread, to find a shortest chain from a root to each section.
fn why_live(plan: &Plan<'_>, out: &mut String) -> Result {
    let link = plan.link;
    let mut reasons: HashMap<SectionId, std::result::Result<SectionId, &str>> = HashMap::new();
    for (name, binding) in link.bindings.of_name.entries().filter(|(_, binding)| binding.section.is_some()) {
        if link.resolution.symbols[name].uses.contains(Uses::FORCED) {
            reasons.insert(binding.section, Err("named by an option or a script"));
        } else if binding.facts.contains(Facts::EXPORTED) {
            reasons.insert(binding.section, Err("externally visible symbol"));
        }
    }
    let is_root = |&section: &SectionId| {
        plan.sections[section].role & (Role::ROOT | Role::ALLOCATED | Role::UNWIND) == Role::ROOT | Role::ALLOCATED
    };
    placed(plan).filter(is_root).for_each(|section| _ = reasons.entry(section).or_insert(Err("always kept")));
    let mut queue: VecDeque<SectionId> = placed(plan).filter(|section| reasons.contains_key(section)).collect();
    while let Some(section) = queue.pop_front() {
        let rules = plan.rules().in_file(section.file);
        let unwinding = rules
            .sections
            .fdes_of(section.index)
            .flat_map(|fde| &rules.relocations(fde.record.section)[fde.record.relocations()]);
        let targets = rules
            .relocations(section.index)
            .iter()
            .chain(unwinding)
            .filter_map(|it| rules.referent(elf::RelocationFields::symbol(it)));
        for target in targets.map(|referent| referent.section).filter(|target| target.is_some()) {
            if reasons.try_insert(target, Ok(section)).is_ok() {
                queue.push_back(target);
            }
        }
    }
    let globs: Vec<Glob> = link.options.listings.why_live.iter().map(|glob| Glob::new(glob)).collect();
    for (mut section, _, _, name) in
        defined_symbols(plan).filter(|(.., name)| globs.iter().any(|glob| glob.matches(name)))
    {
        write!(out, "live symbol: {}:({})", link.files[section.file].input.name, link.spell(name))?;
        while let Some(&Ok(user)) = reasons.get(&section) {
            write!(out, "\n>>> referenced by: {}", link.describe(user))?;
            section = user;
        }
        writeln!(
            out,
            " ({})",
            reasons.get(&section).and_then(|reason| reason.err()).unwrap_or("kept with another section")
        )?;
    }
    Ok(())
}

fn memory_usage(image: &Image<'_, '_>, out: &mut String) -> Result {
    writeln!(out, "Memory region         Used Size  Region Size  %age Used")?;
    for (region, &[origin, length, next]) in image.plan.link.options.script.regions.iter().zip(&image.layout.regions) {
        let (name, used) = (show(&region.names[0]), next.wrapping_sub(origin));
        let amount = |bytes: u64| {
            let unit = [(30, "GB"), (20, "MB"), (10, "KB")]
                .into_iter()
                .find(|&(bits, _)| bytes != 0 && bytes.trailing_zeros() >= bits);
            unit.map_or_else(|| format!("{bytes} B"), |(bits, unit)| format!("{} {unit}", bytes >> bits))
        };
        let share = 100.0 * used as f64 / length.max(1) as f64;
        writeln!(out, "{name:>16}: {:>13} {:>12} {share:>9.2}%", amount(used), amount(length))?;
    }
    Ok(())
}

/// An address, a size and a name.
type MapSymbol = (u64, u64, String);

fn symbols_by_section(image: &Image<'_, '_>) -> HashMap<SectionId, Vec<MapSymbol>> {
    let (plan, mut all) = (image.plan, HashMap::<_, Vec<MapSymbol>>::new());
    for (section, id, size, name) in defined_symbols(plan) {
        let place = if plan.sections[section].role.contains(Role::MERGED) {
            plan.merged.pools[plan.merged.pieces(section.file, plan.sections[section].detail).pool as usize].first
        } else {
            plan.folded.get(&section).copied().unwrap_or(section)
        };
        all.entry(place).or_default().push((image.defined_address(id), size, plan.link.spell(name)));
    }
    all.values_mut().for_each(|symbols| symbols.sort_by_key(|symbol| symbol.0));
    all
}

struct MapWriter<'m, 'i, 'a> {
    image: &'m Image<'i, 'a>,
    symbols: HashMap<SectionId, Vec<MapSymbol>>,
    out: &'m mut String,
}

impl MapWriter<'_, '_, '_> {
    fn write(&mut self) -> Result {
        writeln!(self.out, "             VMA              LMA     Size Align Out     In      Symbol")?;
        for step in &self.image.outputs.steps {
            let id = match step {
                Step::Output(id) if self.image.outputs.list[*id].is_present => *id,
                Step::Output(_) => continue,
                Step::Command(command) => {
                    self.command(command, 0)?;
                    continue;
                }
            };
            let (output, extent) = (&self.image.outputs.list[id], self.image.layout.extents[id]);
            let shift = extent.load_address.wrapping_sub(extent.address);
            self.line([extent.address, shift, extent.size, extent.alignment], 0, &show(&output.name))?;
            for item in &output.items {
                match item {
                    Item::Command(command) => self.command(command, 1)?,
                    Item::Members(members) => {
                        members.iter().try_for_each(|member| self.member(member, extent.address, shift))?
                    }
                }
            }
        }
        Ok(())
    }

    fn line(&mut self, [address, shift, size, alignment]: [u64; 4], depth: usize, text: &str) -> Result {
        let (load_address, indent) = (address.wrapping_add(shift), 8 * depth);
        writeln!(self.out, "{address:16x} {load_address:16x} {size:8x} {alignment:5} {:indent$}{text}", "")
    }

    fn command(&mut self, command: &Command, depth: usize) -> Result {
        let link = self.image.plan.link;
        let Command::Assign(index) = command else { return Ok(()) };
        let Some(&name) = link.resolution.assigned.get(index) else { return Ok(()) };
        let address = self.image.address_of(SymbolId::Global(name));
        self.line([address, 0, 0, 1], depth, &format!("{} = {address:#x}", show(link.names.text[name])))
    }

    fn member(&mut self, member: &Member, start: u64, shift: u64) -> Result {
        let (plan, link) = (self.image.plan, self.image.plan.link);
        let (text, size) = match member.source {
            Source::Section(section) | Source::Payload(section) => (link.describe(section), member.size),
            Source::Pool(pool) => {
                (format!("<internal>:({})", link.section_name(plan.merged.pools[pool as usize].first)), member.size)
            }
            Source::Table(table, 0) => {
                (format!("<internal>:({})", show(table.describe(link.options).0)), self.image.layout.table_size(table))
            }
            Source::Table(..) | Source::Data(_) | Source::RelocationsOf(_) | Source::Group => return Ok(()),
        };
        self.line([start.wrapping_add(member.offset), shift, size, 1 << member.alignment_bits], 1, &text)?;
        let mut symbols =
            member.source.section(plan).and_then(|section| self.symbols.remove(&section)).unwrap_or_default();
        if let Source::Table(table, _) = member.source {
            let reserved =
                plan.tables.reserved.places.iter().filter(|(_, place)| place.0 == table).map(|(&name, _)| name);
            let describe = |name| {
                (
                    self.image.address_of(SymbolId::Global(name)),
                    self.image.size_of(SymbolId::Global(name)),
                    link.spell_global(name),
                )
            };
            symbols.extend(reserved.map(describe));
            symbols.sort();
        }
        symbols.into_iter().try_for_each(|(address, size, name)| self.line([address, shift, size, 1], 2, &name))
    }
}
