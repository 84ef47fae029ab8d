//! `--why-live`. It marks again, breadth first on one thread, to find a shortest chain from a root to each section.

use std::collections::VecDeque;
use std::fmt::{Result, Write};

use hashbrown::HashMap;

use super::live::{defined_symbols, placed};
use crate::base::elf;
use crate::base::glob::Glob;
use crate::base::ids::SectionId;
use crate::plan::Plan;
use crate::resolve::{Facts, Uses};
use crate::sections::Role;

pub(super) fn write(plan: &Plan<'_>, out: &mut String) -> Result {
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
