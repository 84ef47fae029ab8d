//! Groups the output sections into segments. This comes before addresses, which depend on how many there are.

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, PF_R, PF_W, PF_X, ProgramFlags, ProgramType, show};
use crate::base::ids::OutputId;
use crate::options::{Options, Stack};
use crate::output_sections::{Item, Member, MemberSource, Output, Outputs, is_relro};
use crate::plan::Plan;
use crate::script::OutputRule;
use crate::synthetic::Table;

/// `e_phnum` has 16 bits, and its last value is an escape that loaders do not follow.
const MAXIMUM_SEGMENTS: usize = 0xfffe;

#[derive(Clone, Debug, Default)]
pub(crate) struct Segment {
    pub kind: ProgramType,
    pub flags: ProgramFlags,
    pub outputs: Vec<OutputId>,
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
    fn new(kind: ProgramType, flags: ProgramFlags, outputs: Vec<OutputId>) -> Self {
        Self { kind, flags, outputs, ..Self::default() }
    }
}

pub(super) fn plan(plan: &Plan<'_>, outputs: &Outputs<'_>, loads_headers: bool) -> Result<Vec<Segment>> {
    let options = plan.link.options;
    if options.is_relocatable() {
        return Ok(Vec::new());
    }
    if !options.script.segments.is_empty() {
        return from_script(options, outputs);
    }
    let holding = |kind, id: Option<OutputId>| {
        id.map(|id| Segment::new(kind, rights(options, &outputs.list[id], false), vec![id]))
    };
    let all_with = |is_in: &dyn Fn(&Output<'_>) -> bool| {
        outputs.allocated().filter(|&id| is_in(&outputs.list[id])).collect::<Vec<_>>()
    };
    let (thread_data, relro) = (all_with(&|it| it.has(elf::SHF_TLS)), all_with(&|it| is_relro(it, options)));
    check_contiguous(outputs, &relro, "relro")?;
    check_contiguous(outputs, &thread_data, "TLS")?;
    let stack = match options.layout.stack {
        Stack::NotExecutable => Some(PF_R | PF_W),
        Stack::Executable => Some(PF_R | PF_W | PF_X),
        Stack::Unstated => None,
    };
    let mut segments = Vec::from_iter(loads_headers.then(|| Segment::new(elf::PT_PHDR, PF_R, Vec::new())));
    segments.extend(holding(elf::PT_INTERP, outputs.allocated().find(|&id| *outputs.list[id].name == *b".interp")));
    segments.extend(loads(options, outputs, loads_headers));
    segments.extend((!thread_data.is_empty()).then(|| Segment::new(elf::PT_TLS, PF_R, thread_data)));
    segments.extend(holding(elf::PT_DYNAMIC, outputs.of_table(Table::Dynamic)));
    segments.extend((!relro.is_empty()).then(|| Segment::new(elf::PT_GNU_RELRO, PF_R, relro)));
    segments.extend(holding(elf::PT_GNU_EH_FRAME, outputs.of_table(Table::UnwindHeader)));
    segments.extend(stack.map(|flags| Segment::new(elf::PT_GNU_STACK, flags, Vec::new())));
    segments.extend(holding(elf::PT_GNU_PROPERTY, outputs.of_table(Table::Properties)));
    segments.extend(notes(outputs));
    if segments.len() > MAXIMUM_SEGMENTS {
        return Err(Diagnostics::error(format!("the output needs over {MAXIMUM_SEGMENTS} segments")));
    }
    Ok(segments)
}

fn rights(options: &Options, output: &Output<'_>, is_loaded: bool) -> ProgramFlags {
    match (output.has(elf::SHF_WRITE), output.has(elf::SHF_EXECINSTR)) {
        _ if is_loaded && options.layout.omagic => PF_R | PF_W | PF_X,
        (true, true) => PF_R | PF_W | PF_X,
        (true, false) => PF_R | PF_W,
        (false, false) if !(is_loaded && options.layout.no_read_only_segment) => PF_R,
        (false, _) => PF_R | PF_X,
    }
}

fn check_contiguous(outputs: &Outputs<'_>, members: &[OutputId], what: &str) -> Result<()> {
    let from_first = outputs.allocated().skip_while(|id| Some(id) != members.first());
    match from_first.zip(members).find(|(found, wanted)| found != *wanted) {
        None => Ok(()),
        Some((_, &id)) => {
            let name = show(&outputs.list[id].name);
            Err(Diagnostics::error(format!("section: {name} is not contiguous with other {what} sections")))
        }
    }
}

fn loads(options: &Options, outputs: &Outputs<'_>, loads_headers: bool) -> Vec<Segment> {
    let flags = if options.layout.no_read_only_segment { PF_R | PF_X } else { PF_R };
    let mut loads = Vec::from_iter(
        loads_headers.then(|| Segment { has_headers: true, ..Segment::new(elf::PT_LOAD, flags, Vec::new()) }),
    );
    let mut before: Option<&Output<'_>> = None;
    for id in outputs.allocated() {
        let (output, flags) = (&outputs.list[id], rights(options, &outputs.list[id], true));
        let is_apart = Some(id) == outputs.tail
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
fn must_part(options: &Options, before: &Output<'_>, output: &Output<'_>) -> bool {
    let is_moved = output.rule.is_some_and(|rule| {
        let regions = |rule: &'_ OutputRule| (rule.region.clone(), rule.load_region.clone());
        rule.address.is_some()
            || rule.load_address.is_some()
            || before.rule.is_some_and(|before| regions(before) != regions(rule))
    });
    let follows_zeros = !before.occupies_file() && !before.has(elf::SHF_TLS) && output.occupies_file();
    is_moved || follows_zeros || (is_relro(before, options) && !is_relro(output, options))
}

fn is_empty(output: &Output<'_>) -> bool {
    let is_nothing = |member: &Member| member.size == 0 && matches!(member.source, MemberSource::Section(_));
    output.items.iter().all(|item| matches!(item, Item::Members(members) if members.iter().all(is_nothing)))
}

/// A reader steps through notes by the segment's alignment, so each run of one alignment has its own.
fn notes(outputs: &Outputs<'_>) -> Vec<Segment> {
    let all: Vec<OutputId> = outputs.allocated().collect();
    let key = |id: OutputId| (outputs.list[id].shape.kind, outputs.list[id].shape.alignment);
    let runs = all.chunk_by(|&one, &next| key(one) == key(next)).filter(|run| key(run[0]).0 == elf::SHT_NOTE);
    runs.map(|run| Segment::new(elf::PT_NOTE, PF_R, run.to_vec())).collect()
}

/// `PHDRS`. A section that names no segment goes in those of the section before it.
fn from_script(options: &Options, outputs: &Outputs<'_>) -> Result<Vec<Segment>> {
    let rules = &options.script.segments;
    let mut segments: Vec<Segment> = rules
        .iter()
        .map(|rule| Segment { has_headers: rule.has_headers, ..Segment::new(rule.kind, PF_R, Vec::new()) })
        .collect();
    let mut names =
        rules.iter().find(|rule| rule.kind == elf::PT_LOAD).map_or(&[][..], |rule| std::slice::from_ref(&rule.name));
    for id in outputs.allocated() {
        let output = &outputs.list[id];
        names = output.rule.map(|rule| &rule.segments[..]).filter(|own| !own.is_empty()).unwrap_or(names);
        for name in names.iter().filter(|name| *name != b"NONE") {
            let index = rules.iter().position(|rule| rule.name == *name).ok_or_else(|| {
                let location = output.rule.map_or("", |rule| &rule.location);
                Diagnostics::error(format!("{location}: program header '{}' is not listed in PHDRS", show(name)))
            })?;
            segments[index].outputs.push(id);
            segments[index].flags |= rights(options, output, false);
        }
    }
    Ok(segments)
}
