//! Groups the output sections into segments. This comes before addresses, which depend on how many there are.

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, PF_R, PF_W, PF_X, ProgramFlags, ProgramType, show};
use crate::base::ids::{FileId, OutputSectionId};
use crate::options::{Options, Stack};
use crate::output_sections::{
    LayoutStep, MemberSource, OutputSection, OutputSections, SectionMember, SectionStep, is_relro,
};
use crate::plan::Plan;
use crate::script::OutputSectionDescription;
use crate::synthetic::SyntheticSection;

/// `e_phnum` has 16 bits, and its last value is an escape that loaders do not follow.
const MAXIMUM_SEGMENTS: usize = 0xfffe;

#[derive(Clone, Debug, Default)]
pub(crate) struct Segment {
    pub kind: ProgramType,
    pub flags: ProgramFlags,
    pub outputs: Vec<OutputSectionId>,
    /// Whether it starts with the ELF header and the program headers.
    pub has_headers: bool,
    pub stated_load_address: Option<u64>,
    // The rest is set with the file offsets.
    pub offset: u64,
    pub address: u64,
    pub load_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub alignment: u64,
}

impl Segment {
    fn new(kind: ProgramType, flags: ProgramFlags, outputs: Vec<OutputSectionId>) -> Self {
        Self { kind, flags, outputs, ..Self::default() }
    }
}

pub(super) fn plan(plan: &Plan<'_>, outputs: &OutputSections<'_>, loads_headers: bool) -> Result<Vec<Segment>> {
    let options = plan.link.options;
    if options.is_relocatable() {
        return Ok(Vec::new());
    }
    if !options.script.segments.is_empty() {
        return from_script(options, outputs);
    }
    let mut relro = Vec::new();
    if has_room_for_relro(options) {
        relro.extend(outputs.allocated().filter(|&id| is_relro(&outputs.list[id], options)));
    }
    let thread_data: Vec<OutputSectionId> =
        outputs.allocated().filter(|&id| outputs.list[id].has(elf::SHF_TLS)).collect();
    check_contiguous(outputs, &relro, "relro")?;
    check_contiguous(outputs, &thread_data, "TLS")?;

    let holding = |kind, id: OutputSectionId| Segment::new(kind, rights(&outputs.list[id]), vec![id]);
    let mut segments = Vec::new();
    if loads_headers {
        segments.push(Segment::new(elf::PT_PHDR, PF_R, Vec::new()));
    }
    if let Some(id) = outputs.allocated().find(|&id| *outputs.list[id].name == *b".interp") {
        segments.push(holding(elf::PT_INTERP, id));
    }
    segments.extend(loads(options, outputs, loads_headers));
    if !thread_data.is_empty() {
        segments.push(Segment::new(elf::PT_TLS, PF_R, thread_data));
    }
    if let Some(id) = outputs.of_synthetic(SyntheticSection::Dynamic) {
        segments.push(holding(elf::PT_DYNAMIC, id));
    }
    if !relro.is_empty() {
        segments.push(Segment::new(elf::PT_GNU_RELRO, PF_R, relro));
    }
    if let Some(id) = outputs.of_synthetic(SyntheticSection::EhFrameHeader) {
        segments.push(holding(elf::PT_GNU_EH_FRAME, id));
    }
    let is_requested = stack_requester(plan).is_some();
    match if is_requested { Stack::Executable } else { options.layout.stack } {
        Stack::NotExecutable => segments.push(Segment::new(elf::PT_GNU_STACK, PF_R | PF_W, Vec::new())),
        Stack::Executable => segments.push(Segment::new(elf::PT_GNU_STACK, PF_R | PF_W | PF_X, Vec::new())),
        Stack::Unstated => {}
    }
    if let Some(id) = outputs.of_synthetic(SyntheticSection::Properties) {
        segments.push(holding(elf::PT_GNU_PROPERTY, id));
    }
    segments.extend(notes(outputs));
    if segments.len() > MAXIMUM_SEGMENTS {
        return Err(Diagnostics::error(format!("the output needs over {MAXIMUM_SEGMENTS} segments")));
    }
    Ok(segments)
}

/// A script for GNU ld sets pages aside for RELRO with `DATA_SEGMENT_RELRO_END`. Without that, variables may lie there.
fn has_room_for_relro(options: &Options) -> bool {
    let script = &options.script;
    !options.is_gnu() || !script.has_sections || script.outputs.iter().any(|output| output.is_relro)
}

/// The first object that makes the stack executable.
pub(super) fn stack_requester(plan: &Plan<'_>) -> Option<FileId> {
    if !plan.link.options.layout.stack_on_request {
        return None;
    }
    plan.link.resolution.objects.iter().copied().find(|&file| plan.sections.of_file[file].needs_executable_stack)
}

fn rights(output: &OutputSection<'_>) -> ProgramFlags {
    let mut flags = PF_R;
    if output.has(elf::SHF_WRITE) {
        flags |= PF_W;
    }
    if output.has(elf::SHF_EXECINSTR) {
        flags |= PF_X;
    }
    flags
}

/// The rights of the `PT_LOAD` that holds a section, which options can widen.
fn load_rights(options: &Options, output: &OutputSection<'_>) -> ProgramFlags {
    if options.layout.omagic {
        PF_R | PF_W | PF_X
    } else if options.layout.no_read_only_segment && !output.has(elf::SHF_WRITE) {
        PF_R | PF_X
    } else {
        rights(output)
    }
}

fn check_contiguous(outputs: &OutputSections<'_>, members: &[OutputSectionId], what: &str) -> Result<()> {
    let from_first = outputs.allocated().skip_while(|id| Some(id) != members.first());
    match from_first.zip(members).find(|(found, wanted)| found != *wanted) {
        None => Ok(()),
        Some((_, &id)) => {
            let name = show(&outputs.list[id].name);
            Err(Diagnostics::error(format!("section: {name} is not contiguous with other {what} sections")))
        }
    }
}

fn loads(options: &Options, outputs: &OutputSections<'_>, loads_headers: bool) -> Vec<Segment> {
    let flags = if options.layout.no_read_only_segment { PF_R | PF_X } else { PF_R };
    let mut loads = Vec::new();
    if loads_headers {
        loads.push(Segment { has_headers: true, ..Segment::new(elf::PT_LOAD, flags, Vec::new()) });
    }
    let mut before: Option<&OutputSection<'_>> = None;
    for id in outputs.allocated() {
        let output = &outputs.list[id];
        let flags = load_rights(options, &outputs.list[id]);
        let is_apart = outputs.tail.contains(&id)
            || options.section_start(&output.name).is_some()
            || before.is_some_and(|before| must_part(options, before, output));
        match loads.last_mut() {
            Some(load) if load.flags == flags && !is_apart => load.outputs.push(id),
            _ => loads.push(Segment::new(elf::PT_LOAD, flags, vec![id])),
        }
        before = Some(output);
    }
    loads.retain(|load| load.has_headers || !load.outputs.iter().all(|&id| is_empty(&outputs.list[id])));
    loads
}

/// Whether two neighbours with the same rights still need a segment each.
fn must_part(options: &Options, before: &OutputSection<'_>, output: &OutputSection<'_>) -> bool {
    if let Some(description) = output.description {
        let changes_region = |before: &OutputSectionDescription| {
            before.region != description.region || before.load_region != description.load_region
        };
        if description.address.is_some()
            || description.load_address.is_some()
            || before.description.is_some_and(changes_region)
        {
            return true;
        }
    }
    let follows_zeros = !before.occupies_file() && !before.has(elf::SHF_TLS) && output.occupies_file();
    follows_zeros || (is_relro(before, options) && !is_relro(output, options))
}

fn is_empty(output: &OutputSection<'_>) -> bool {
    let is_nothing = |member: &SectionMember| member.size == 0 && matches!(member.source, MemberSource::Section(_));
    output.items.iter().all(|item| matches!(item, SectionStep::Members(members) if members.iter().all(is_nothing)))
}

/// A reader steps through notes by the segment's alignment, so each run of one alignment has its own.
fn notes(outputs: &OutputSections<'_>) -> Vec<Segment> {
    let all: Vec<OutputSectionId> = outputs.allocated().collect();
    let key = |id: OutputSectionId| (outputs.list[id].attributes.kind, outputs.list[id].attributes.alignment);
    let is_note = |id: OutputSectionId| outputs.list[id].attributes.kind == elf::SHT_NOTE;
    let runs = all.chunk_by(|&one, &next| key(one) == key(next)).filter(|run| is_note(run[0]));
    runs.map(|run| Segment::new(elf::PT_NOTE, PF_R, run.to_vec())).collect()
}

/// `PHDRS`. A section that names no segment goes in those of the section before it.
fn from_script(options: &Options, outputs: &OutputSections<'_>) -> Result<Vec<Segment>> {
    let descriptions = &options.script.segments;
    let mut segments: Vec<Segment> = descriptions
        .iter()
        .map(|description| Segment {
            has_headers: description.has_headers,
            ..Segment::new(description.kind, PF_R, Vec::new())
        })
        .collect();
    let mut names = descriptions
        .iter()
        .find(|description| description.kind == elf::PT_LOAD)
        .map_or(&[][..], |description| std::slice::from_ref(&description.name));
    for id in outputs.steps.iter().filter_map(LayoutStep::output) {
        let output = &outputs.list[id];
        let stated = output.description.map_or(&[][..], |description| &description.segments);
        // Even a section that got nothing passes its segments on.
        if !stated.is_empty() && (output.is_allocated() || !output.is_present) {
            names = stated;
        }
        if !output.is_present {
            continue;
        }
        let own = if output.is_allocated() { names } else { stated };
        for name in own.iter().filter(|name| *name != b"NONE") {
            let index = descriptions.iter().position(|description| description.name == *name).ok_or_else(|| {
                let location = output.description.map_or("", |description| &description.location);
                Diagnostics::error(format!("{location}: program header '{}' is not listed in PHDRS", show(name)))
            })?;
            if !output.is_allocated() && segments[index].kind == elf::PT_LOAD {
                continue;
            }
            segments[index].outputs.push(id);
            segments[index].flags |= rights(output);
        }
    }
    let mut allocated = outputs.allocated().map(|id| &outputs.list[id]);
    if !segments.iter().any(|segment| segment.kind == elf::PT_TLS)
        && let Some(output) = allocated.find(|output| output.has(elf::SHF_TLS) && !is_empty(output))
    {
        let name = show(&output.name);
        return Err(Diagnostics::error(format!(
            "section {name} is thread-local, but PHDRS has no PT_TLS segment; add one"
        )));
    }
    Ok(segments)
}
