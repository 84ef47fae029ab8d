//! `--why-live`. It marks again, breadth first on one thread, to find a shortest chain from a root to each section.

use std::collections::VecDeque;
use std::fmt::{Result, Write};

use hashbrown::HashMap;

use super::live::{DefinedSymbol, defined_symbols, placed};
use crate::base::elf::RelocationFields;
use crate::base::glob::Glob;
use crate::base::ids::SectionId;
use crate::plan::Plan;
use crate::resolve::{Facts, Uses};
use crate::sections::Role;

#[derive(Clone, Copy)]
enum Reason {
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
        while let Some(&Reason::ReferencedBy(user)) = reasons.get(&section) {
            write!(out, "\n>>> referenced by: {}", link.describe(user))?;
            section = user;
        }
        match reasons.get(&section) {
            Some(Reason::Root(why)) => writeln!(out, " ({why})")?,
            _ => writeln!(out, " (kept with another section)")?,
        }
    }
    Ok(())
}

fn roots(plan: &Plan<'_>) -> HashMap<SectionId, Reason> {
    let link = plan.link;
    let mut roots = HashMap::new();
    for (name, binding) in link.bindings.of_name.entries().filter(|(_, binding)| binding.section.is_some()) {
        if link.resolution.symbols[name].uses.contains(Uses::FORCED) {
            roots.insert(binding.section, Reason::Root("named by an option or a script"));
        } else if binding.facts.contains(Facts::EXPORTED) {
            roots.insert(binding.section, Reason::Root("externally visible symbol"));
        }
    }
    for section in placed(plan) {
        let role = plan.sections[section].role;
        if role.contains(Role::ROOT | Role::ALLOCATED) && !role.contains(Role::UNWIND) {
            roots.entry(section).or_insert(Reason::Root("always kept"));
        }
    }
    roots
}

fn reasons(plan: &Plan<'_>) -> HashMap<SectionId, Reason> {
    let mut reasons = roots(plan);
    let mut queue: VecDeque<SectionId> = placed(plan).filter(|section| reasons.contains_key(section)).collect();
    while let Some(section) = queue.pop_front() {
        let rules = plan.rules().in_file(section.file);
        let fdes = rules.sections.fdes_of(section.index);
        let of_fdes = fdes.flat_map(|fde| &rules.relocations(fde.record.section)[fde.record.relocations()]);
        for relocation in rules.relocations(section.index).iter().chain(of_fdes) {
            if let Some(referent) = rules.referent(relocation.symbol())
                && referent.section.is_some()
                && reasons.try_insert(referent.section, Reason::ReferencedBy(section)).is_ok()
            {
                queue.push_back(referent.section);
            }
        }
    }
    reasons
}
