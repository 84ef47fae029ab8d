//! Finds the sections that may be folded.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, HeaderFields};
use crate::base::ids::{FileId, PerSection, SectionId};
use crate::base::parallel::{Traced, defaults};
use crate::options::Icf;
use crate::resolve::SymbolFlags;
use crate::sections::input_section::SectionRole;
use crate::sections::mark::LiveMarks;
use crate::sections::scanner::{FileScanner, RelocationScanner};

/// In link order.
pub(super) fn find(
    scanner: RelocationScanner<'_, '_>,
    marks: &LiveMarks,
    diagnostics: &mut Diagnostics,
) -> Vec<SectionId> {
    let is_unique = unique_sections(scanner, diagnostics);
    let is_candidate = |&section: &SectionId| !is_unique[section].load(Relaxed) && is_foldable(scanner, section);
    let in_file = |&file: &FileId| {
        let live = marks.live_in(file).enumerate().filter(|&(_, is_live)| is_live);
        live.map(move |(index, _)| SectionId::new(file, index)).filter(is_candidate)
    };
    scanner.link.resolution.objects.par_iter().traced().flat_map_iter(in_file).collect()
}

/// The sections that must keep addresses of their own.
fn unique_sections(scanner: RelocationScanner<'_, '_>, diagnostics: &mut Diagnostics) -> PerSection<AtomicBool> {
    let link = scanner.link;
    let options = &link.options.sections;
    let is_unique: PerSection<AtomicBool> =
        PerSection(scanner.sections.of_file.par_map(|_, file| defaults(file.sections.len())));
    let note_compared = |section: SectionId| {
        if section.is_none() || is_unique[section].load(Relaxed) {
            return;
        }
        // `--icf=all` gives the promise up for code.
        let is_code = scanner.sections[section].role.contains(SectionRole::CODE);
        if options.icf != Icf::All || !(is_code || options.ignore_data_address_equality) {
            is_unique[section].store(true, Relaxed);
        }
    };
    link.bindings.of_name.par_map(|_, binding| {
        if binding.flags.contains(SymbolFlags::EXPORTED) {
            note_compared(binding.section);
        }
    });
    let in_file = |&file: &FileId| visit_significant(&scanner.in_file(file), note_compared);
    link.resolution.objects.par_iter().traced().for_each(in_file);
    for name in &options.keep_unique {
        match link.find_defined(name).map(|name| link.bindings.of_name[name].section) {
            Some(section) if section.is_some() => is_unique[section].store(true, Relaxed),
            Some(_) => {}
            None => diagnostics.add_warning(format!("could not find symbol {} to keep unique", elf::show(name))),
        }
    }
    is_unique
}

/// Visits the sections whose addresses a file may compare. Without a table that lists them, it may compare any.
fn visit_significant(scanner: &FileScanner<'_, '_>, visit: impl Fn(SectionId)) {
    let visit_symbol = |index: usize| {
        if let Some(target) = scanner.target_of(index) {
            visit(target.section);
        }
    };
    // Compilers put the table near the end.
    let table =
        scanner.object.headers.iter().rfind(|header| header.kind() == elf::SHT_LLVM_ADDRSIG && header.link() != 0);
    let Some(table) = table else { return (0..scanner.object.symbols.len()).for_each(visit_symbol) };
    let mut bytes = object::Bytes(scanner.object.raw_contents(table));
    while let Ok(index) = bytes.read_uleb128() {
        visit_symbol(index as usize);
    }
}

fn is_foldable(scanner: RelocationScanner<'_, '_>, section: SectionId) -> bool {
    let role = scanner.sections[section].role;
    let special = SectionRole::MERGED
        | SectionRole::TAIL
        | SectionRole::EH_FRAME
        | SectionRole::THREAD_LOCAL
        | SectionRole::REVERSED;
    if !role.contains(SectionRole::ALLOCATED) || role.intersects(special) {
        return false;
    }
    let sections = &scanner.sections.of_file[section.file];
    // The same code can have different exception tables.
    if sections.fdes_of(section.index).any(|fde| fde.record.relocations().len() != 1) {
        return false;
    }
    let header = scanner.link.header(section);
    let is_follower = |index| scanner.link.header(SectionId { index, ..section }).has(elf::SHF_LINK_ORDER);
    if header.kind() != elf::SHT_PROGBITS
        || header.has(elf::SHF_LINK_ORDER)
        || (role.contains(SectionRole::HAS_DEPENDENTS) && sections.dependents(section.index).any(is_follower))
    {
        return false;
    }
    let object = &scanner.link.files[section.file].object;
    if role.contains(SectionRole::WRITABLE) {
        return object.unterminated_name(header).starts_with(b".data.rel.ro");
    }
    // Names of functions' sections are long, and only their start matters.
    if object.unterminated_name(header).starts_with(b".text") {
        return true;
    }
    let name = object.name(header);
    !matches!(name, b".init" | b".fini" | b".ctors" | b".dtors") && !elf::is_c_identifier(name)
}
