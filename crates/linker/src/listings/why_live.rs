//! `--why-live`. It marks again, breadth first on one thread, to find a shortest chain from a root to each section.

use std::collections::VecDeque;
use std::fmt::{Result, Write};

use hashbrown::HashMap;

use super::live::{DefinedSymbol, defined_symbols, placed};
use crate::base::elf::RelocationFields;
use crate::base::glob::Glob;
use crate::base::ids::SectionId;
use crate::plan::Plan;
use crate::resolve::{SymbolFlags, SymbolUses};
use crate::sections::SectionRole;

#[derive(Clone, Copy)]
enum LiveReason {
    /// With the words for it.
    Root(&'static str),
    ReferencedBy(SectionId),
}

pub(super) fn write(plan: &Plan<'_>, out: &mut String) -> Result {
    let link = plan.link;
    let reasons = reasons(plan);
    let globs: Vec<Glob> = link.options.listings.why_live.iter().map(|glob| Glob::new(glob)).collect();
    for DefinedSymbol { mut section, name, .. } in defined_symbols(plan) {
        if !globs.iter().any(|glob| glob.matches(name)) {
            continue;
        }
        write!(out, "live symbol: {}:({})", link.files[section.file].input.name, link.spell(name))?;
        while let Some(&LiveReason::ReferencedBy(user)) = reasons.get(&section) {
            write!(out, "\n>>> referenced by: {}", link.describe(user))?;
            section = user;
        }
        match reasons.get(&section) {
            Some(LiveReason::Root(why)) => writeln!(out, " ({why})")?,
            _ => writeln!(out, " (kept with another section)")?,
        }
    }
    Ok(())
}

fn roots(plan: &Plan<'_>) -> HashMap<SectionId, LiveReason> {
    let link = plan.link;
    let mut roots = HashMap::new();
    for (name, binding) in link.bindings.of_name.entries().filter(|(_, binding)| binding.section.is_some()) {
        if link.resolution.symbols[name].uses.contains(SymbolUses::FORCED) {
            roots.insert(binding.section, LiveReason::Root("named by an option or a script"));
        } else if binding.flags.contains(SymbolFlags::EXPORTED) {
            roots.insert(binding.section, LiveReason::Root("externally visible symbol"));
        }
    }
    for section in placed(plan) {
        let role = plan.sections[section].role;
        if role.contains(SectionRole::ROOT | SectionRole::ALLOCATED) && !role.contains(SectionRole::EH_FRAME) {
            roots.entry(section).or_insert(LiveReason::Root("always kept"));
        }
    }
    roots
}

fn reasons(plan: &Plan<'_>) -> HashMap<SectionId, LiveReason> {
    let mut reasons = roots(plan);
    let mut queue: VecDeque<SectionId> = placed(plan).filter(|section| reasons.contains_key(section)).collect();
    while let Some(section) = queue.pop_front() {
        let scanner = plan.scanner().in_file(section.file);
        let fdes = scanner.sections.fdes_of(section.index);
        let of_fdes = fdes.flat_map(|fde| &scanner.relocations(fde.record.section)[fde.record.relocations()]);
        for relocation in scanner.relocations(section.index).iter().chain(of_fdes) {
            if let Some(target) = scanner.target_of(relocation.symbol())
                && target.section.is_some()
                && reasons.try_insert(target.section, LiveReason::ReferencedBy(section)).is_ok()
            {
                queue.push_back(target.section);
            }
        }
    }
    reasons
}
