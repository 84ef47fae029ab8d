//! What can be wrong with the way that input sections were put together.

use rayon::prelude::*;

use super::list::OutputSections;
use super::section::{MemberSource, OutputSection};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, HeaderFields, Name, RelocationFields, show};
use crate::base::ids::{OutputSectionId, SectionId};
use crate::plan::Plan;
use crate::sections::describe;

pub(super) fn run(plan: &Plan<'_>, outputs: &OutputSections<'_>, diagnostics: &mut Diagnostics) {
    for (id, output) in outputs.list.entries() {
        if output.has(elf::SHF_TLS) {
            check_all_thread_local(plan, output, diagnostics);
        }
        check_cross_references(plan, outputs, id, diagnostics);
    }
}

fn input_sections(output: &OutputSection<'_>) -> Vec<SectionId> {
    let mut sections = Vec::new();
    for member in output.members() {
        if let MemberSource::Section(section) = member.source {
            sections.push(section);
        }
    }
    sections
}

fn check_all_thread_local(plan: &Plan<'_>, output: &OutputSection<'_>, diagnostics: &mut Diagnostics) {
    let link = plan.link;
    let is_plain = |&section: &SectionId| !link.header(section).has(elf::SHF_TLS) && link.header(section).size() > 0;
    if let Some(plain) = input_sections(output).into_iter().find(is_plain) {
        diagnostics.add_error(format!(
            "incompatible section flags for {}\n>>> it is thread-local, and {} is not; give them different sections",
            show(&output.name),
            link.describe(plain)
        ));
    }
}

/// `NOCROSSREFS` and `NOCROSSREFS_TO`.
fn check_cross_references(
    plan: &Plan<'_>,
    outputs: &OutputSections<'_>,
    id: OutputSectionId,
    diagnostics: &mut Diagnostics,
) {
    let link = plan.link;
    let output = &outputs.list[id];
    let bans = link.options.script.cross_reference_bans.iter();
    let own_bans = bans.filter(|ban| ban.from.iter().any(|name| **name == *output.name));
    let banned: Vec<&Name> = own_bans.flat_map(|ban| &ban.to).collect();
    if banned.is_empty() {
        return;
    }
    let errors_of = |section: SectionId| {
        let scanner = plan.scanner().in_file(section.file);
        let mut errors = Vec::new();
        for relocation in scanner.relocations(section.index) {
            if let Some(target) = scanner.target_of(relocation.symbol())
                && let Some(other) = outputs.of_section(plan, target.section)
                && other != id
                && banned.iter().any(|name| ***name == *outputs.list[other].name)
            {
                errors.push(format!(
                    "{}: prohibited cross reference from '{}' to {} in '{}'",
                    link.location(section, relocation.offset()).heading(),
                    show(&output.name),
                    describe(link, target.symbol),
                    show(&outputs.list[other].name)
                ));
            }
        }
        errors
    };
    let errors: Vec<String> = input_sections(output).into_par_iter().flat_map_iter(errors_of).collect();
    for error in errors {
        diagnostics.add(link.options.checks.error_policy(), error);
    }
}
