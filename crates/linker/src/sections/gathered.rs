//! Sections that a program can find by their place in the output, with no relocation that leads to them.

use super::input_section::{InputSections, SectionRole};
use crate::base::elf::{self, HeaderFields};
use crate::resolve::Resolved;

/// Compilers put functions and variables in these, or in these with a suffix. The linker defines no symbols that would
/// let a program walk through the members of one.
const ORDINARY: [&[u8]; 11] = [
    b".text",
    b".rodata",
    b".data",
    b".bss",
    b".tdata",
    b".tbss",
    b".ltext",
    b".lrodata",
    b".ldata",
    b".lbss",
    b".gcc_except_table",
];

/// Makes a root of each such section, for a link that keeps every section.
pub(crate) fn make_gathered_roots(link: &Resolved<'_>, sections: &mut InputSections<'_>) {
    // A script can put symbols around any sections, and sorting can put them between two others.
    let is_arranged = !link.options.script.inputs.is_empty() || link.options.sections.sort.is_some();
    for (id, file) in link.files.entries() {
        for (section, header) in sections.of_file[id].sections.iter_mut().zip(file.object.headers) {
            // One that is tied to another only describes it, and lives if that does.
            if !section.role.contains(SectionRole::PLACED | SectionRole::ALLOCATED) || header.has(elf::SHF_LINK_ORDER) {
                continue;
            }
            if is_arranged || !is_ordinary(file.object.name(header)) {
                section.role |= SectionRole::ROOT;
            }
        }
    }
}

fn is_ordinary(name: &[u8]) -> bool {
    ORDINARY.iter().any(|start| matches!(name.strip_prefix(*start), Some([] | [b'.', ..])))
}
