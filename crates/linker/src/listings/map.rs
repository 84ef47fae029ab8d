//! `-Map`: where each section and symbol went, in lld's format.

use std::fmt::{Result, Write};

use hashbrown::HashMap;

use super::live::{DefinedSymbol, defined_symbols};
use crate::base::elf::show;
use crate::base::ids::{SectionId, SymbolId};
use crate::layout::Image;
use crate::output_sections::{LayoutStep, MemberSource, SectionMember, SectionStep};
use crate::script::ScriptCommand;
use crate::sections::SectionRole;

pub(super) fn write(image: &Image<'_, '_>, out: &mut String) -> Result {
    MapWriter { image, symbols: symbols_by_section(image), out }.write()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MapSymbol {
    address: u64,
    size: u64,
    name: String,
}

fn symbols_by_section(image: &Image<'_, '_>) -> HashMap<SectionId, Vec<MapSymbol>> {
    let plan = image.plan;
    let mut all = HashMap::<_, Vec<MapSymbol>>::new();
    for DefinedSymbol { id, section, size, name } in defined_symbols(plan) {
        let place = if plan.sections[section].role.contains(SectionRole::MERGED) {
            let pool = plan.merged.pieces(section.file, plan.sections[section].side_index).pool;
            plan.merged.pools[pool as usize].first
        } else {
            plan.folded.get(&section).copied().unwrap_or(section)
        };
        let symbol = MapSymbol { address: image.defined_address(id), size, name: plan.link.spell(name) };
        all.entry(place).or_default().push(symbol);
    }
    for symbols in all.values_mut() {
        symbols.sort_by_key(|symbol| symbol.address);
    }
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
                LayoutStep::Output(id) if self.image.outputs.list[*id].is_present => *id,
                LayoutStep::Output(_) => continue,
                LayoutStep::Command(command) => {
                    self.command(command, 0)?;
                    continue;
                }
            };
            let output = &self.image.outputs.list[id];
            let extent = self.image.layout.extents[id];
            let shift = extent.load_address.wrapping_sub(extent.address);
            self.line([extent.address, shift, extent.size, extent.alignment], 0, &show(&output.name))?;
            for item in &output.items {
                match item {
                    SectionStep::Command(command) => self.command(command, 1)?,
                    SectionStep::Members(members) => {
                        for member in members {
                            self.member(member, extent.address, shift)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// `shift` is the load address less the address.
    fn line(&mut self, [address, shift, size, alignment]: [u64; 4], depth: usize, text: &str) -> Result {
        let load_address = address.wrapping_add(shift);
        let indent = 8 * depth;
        writeln!(self.out, "{address:16x} {load_address:16x} {size:8x} {alignment:5} {:indent$}{text}", "")
    }

    fn command(&mut self, command: &ScriptCommand, depth: usize) -> Result {
        let link = self.image.plan.link;
        let ScriptCommand::Assign(index) = command else { return Ok(()) };
        let Some(&name) = link.resolution.assigned.get(index) else { return Ok(()) };
        let address = self.image.address_of(SymbolId::Global(name));
        self.line([address, 0, 0, 1], depth, &format!("{} = {address:#x}", show(link.names.text[name])))
    }

    fn member(&mut self, member: &SectionMember, start: u64, shift: u64) -> Result {
        let plan = self.image.plan;
        let link = self.image.plan.link;
        let (text, size) = match member.source {
            MemberSource::Section(section) | MemberSource::Payload(section) => (link.describe(section), member.size),
            MemberSource::Pool(pool) => {
                (format!("<internal>:({})", link.section_name(plan.merged.pools[pool as usize].first)), member.size)
            }
            MemberSource::Synthetic(synthetic, 0) => (
                format!("<internal>:({})", show(synthetic.name(link.options))),
                self.image.layout.synthetic_size(synthetic),
            ),
            MemberSource::Commons(_) => ("<internal>:(COMMON)".to_owned(), member.size),
            MemberSource::Synthetic(..)
            | MemberSource::Data(_)
            | MemberSource::RelocationsOf(_)
            | MemberSource::Group => {
                return Ok(());
            }
        };
        self.line([start.wrapping_add(member.offset), shift, size, 1 << member.alignment_bits], 1, &text)?;
        let mut symbols =
            member.source.section(plan).and_then(|section| self.symbols.remove(&section)).unwrap_or_default();
        if matches!(member.source, MemberSource::Synthetic(..) | MemberSource::Commons(_)) {
            for (&name, place) in &plan.synthetic.reserved.places {
                let holder = match place.group {
                    Some(group) => MemberSource::Commons(group as u32),
                    None => MemberSource::Synthetic(place.section, 0),
                };
                if holder == member.source {
                    let id = SymbolId::Global(name);
                    symbols.push(MapSymbol {
                        address: self.image.address_of(id),
                        size: self.image.size_of(id),
                        name: link.spell_global(name),
                    });
                }
            }
            symbols.sort();
        }
        for MapSymbol { address, size, name } in symbols {
            self.line([address, shift, size, 1], 2, &name)?;
        }
        Ok(())
    }
}
