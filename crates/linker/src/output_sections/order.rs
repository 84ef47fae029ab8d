//! The order of the output sections: by rank and then by first member, unless a script says otherwise.

use hashbrown::HashSet;

use super::list::OutputSections;
use super::section::{LayoutStep, MemberSource, OutputSection};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, show};
use crate::base::ids::{Id, OutputSectionId};
use crate::options::Options;
use crate::plan::Plan;
use crate::script::{BinaryOperator, Expression, InsertCommand, Script, ScriptCommand};
use crate::sections::{HIP_FAT_BINARY, TAIL_NAMES};
use crate::synthetic::SyntheticSection;

const TAIL_ALIGNMENT: u64 = 4096;

/// Large sections stand at the ends, so that they never come between code and the data that it reaches in 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum SectionRank {
    /// `--section-start`.
    AtAddress(u64),
    Interpreter,
    Note,
    LoaderTable,
    LargeReadOnly,
    ReadOnly,
    Code,
    LargeCode,
    WritableCode,
    ThreadData,
    ThreadZeros,
    RelroData,
    RelroZeros,
    Data,
    Zeros,
    LargeReadOnlyLast,
    LargeData,
    LargeZeros,
    Tail,
    /// HIP's fat binary, whose size is known last.
    EndOfTail,
    Unallocated,
}

impl SectionRank {
    fn is_writable(self) -> bool {
        (Self::WritableCode..Self::Tail).contains(&self) && self != Self::LargeReadOnlyLast
    }
}

/// Whether the loader can make a section read-only once it has relocated it.
pub(crate) fn is_relro(output: &OutputSection<'_>, options: &Options) -> bool {
    if options.layout.no_relro || !output.attributes.flags.contains(elf::SHF_ALLOC | elf::SHF_WRITE) {
        return false;
    }
    let is_array = matches!(output.attributes.kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY);
    if is_array || output.has(elf::SHF_TLS) || output.description.is_some_and(|description| description.is_relro) {
        return true;
    }
    match &output.name[..] {
        b".got" | b".dynamic" | b".data.rel.ro" | b".bss.rel.ro" | b".eh_frame" | b".relro_padding" => true,
        b".ctors" | b".dtors" | b".jcr" | b".preinit_array" | b".data.rel.ro.hot" | b".data.rel.ro.unlikely" => true,
        b".got.plt" => options.dynamic.bind_now,
        _ => false,
    }
}

fn rank(output: &OutputSection<'_>, plan: &Plan<'_>) -> SectionRank {
    let options = plan.link.options;
    let is_large = output.has(elf::SHF_X86_64_LARGE) && plan.target.is_host();
    let by_contents = |data, zeros| if output.occupies_file() { data } else { zeros };
    if !output.is_allocated() {
        SectionRank::Unallocated
    } else if let Some(address) = options.section_start(&output.name) {
        SectionRank::AtAddress(address)
    } else if *output.name == *HIP_FAT_BINARY {
        SectionRank::EndOfTail
    } else if TAIL_NAMES.contains(&&output.name[..]) {
        SectionRank::Tail
    } else if output.has(elf::SHF_TLS) {
        by_contents(SectionRank::ThreadData, SectionRank::ThreadZeros)
    } else if output.has(elf::SHF_EXECINSTR) {
        if output.has(elf::SHF_WRITE) {
            SectionRank::WritableCode
        } else if is_large {
            SectionRank::LargeCode
        } else {
            SectionRank::Code
        }
    } else if is_relro(output, options) {
        by_contents(SectionRank::RelroData, SectionRank::RelroZeros)
    } else if output.has(elf::SHF_WRITE) {
        if is_large {
            by_contents(SectionRank::LargeData, SectionRank::LargeZeros)
        } else {
            by_contents(SectionRank::Data, SectionRank::Zeros)
        }
    } else if is_large {
        if options.layout.large_read_only_last { SectionRank::LargeReadOnlyLast } else { SectionRank::LargeReadOnly }
    } else if *output.name == *b".interp" {
        SectionRank::Interpreter
    } else {
        match output.attributes.kind {
            elf::SHT_NOTE => SectionRank::Note,
            elf::SHT_PROGBITS | elf::SHT_NOBITS => SectionRank::ReadOnly,
            _ => SectionRank::LoaderTable,
        }
    }
}

pub(super) fn run<'a>(plan: &Plan<'a>, outputs: &mut OutputSections<'a>, diagnostics: &mut Diagnostics) {
    let options = plan.link.options;
    let script = &options.script;
    let mut steps = to_steps(&script.commands);
    let insertions: Vec<Vec<LayoutStep<'_>>> =
        script.insertions.iter().map(|insertion| to_steps(&insertion.commands)).collect();
    let placed: HashSet<OutputSectionId> =
        steps.iter().chain(insertions.iter().flatten()).filter_map(LayoutStep::output).collect();
    let mut orphans: Vec<OutputSectionId> =
        outputs.list.ids().filter(|id| outputs.list[*id].is_present && !placed.contains(id)).collect();
    let rank_of = |id: OutputSectionId| rank(&outputs.list[id], plan);
    if !options.is_relocatable() {
        orphans.sort_by_cached_key(|&id| (rank_of(id), outputs.list[id].position));
    }
    if script.has_sections && !options.is_relocatable() {
        for alike in orphans.chunk_by(|&one, &next| rank_of(one) == rank_of(next)) {
            let place = orphan_place(plan, outputs, &steps, rank_of(alike[0]));
            steps.splice(place..place, alike.iter().copied().map(LayoutStep::Output));
        }
    } else {
        steps.extend(orphans.into_iter().map(LayoutStep::Output));
    }
    for (insertion, inserted) in script.insertions.iter().zip(insertions) {
        if let Some(place) = insertion_place(plan, outputs, &steps, insertion) {
            steps.splice(place..place, inserted);
            continue;
        }
        let first = inserted.iter().find_map(LayoutStep::output);
        let what = first.map_or("commands".into(), |id| show(&outputs.list[id].name));
        let side = if insertion.after { "after" } else { "before" };
        diagnostics.add_error(format!("unable to insert {what} {side} {}", show(&insertion.anchor)));
    }
    outputs.steps = steps;
    if !options.is_relocatable() {
        pad_relro(plan, outputs);
        find_tail(outputs);
    }
}

fn to_steps(commands: &[ScriptCommand]) -> Vec<LayoutStep<'_>> {
    let to_step = |command| match command {
        &ScriptCommand::Output(index) => LayoutStep::Output(OutputSectionId::new(index)),
        _ => LayoutStep::Command(command),
    };
    commands.iter().map(to_step).collect()
}

/// A section that is present.
struct RankedStep {
    /// In the list of steps.
    index: usize,
    rank: SectionRank,
}

/// In the order of `steps`.
fn ranked(plan: &Plan<'_>, outputs: &OutputSections<'_>, steps: &[LayoutStep<'_>]) -> Vec<RankedStep> {
    let mut ranked = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        if let Some(id) = step.output()
            && outputs.list[id].is_present
        {
            ranked.push(RankedStep { index, rank: rank(&outputs.list[id], plan) });
        }
    }
    ranked
}

/// An orphan goes after the last of the sections most like it, and after the symbols that mark that one's end.
fn orphan_place(plan: &Plan<'_>, outputs: &OutputSections<'_>, steps: &[LayoutStep<'_>], own: SectionRank) -> usize {
    let script = &plan.link.options.script;
    let ranked = ranked(plan, outputs, steps);
    if own >= SectionRank::Tail || ranked.is_empty() {
        return steps.len();
    }
    let mut most_alike = ranked.iter().filter(|step| step.rank <= own).max_by_key(|step| (step.rank, step.index));
    // It takes its region and segments from the section before it, which should be as writable as it is.
    let inherits = !script.regions.is_empty() || !script.segments.is_empty();
    let has_same_rights =
        |step: &&RankedStep| step.rank < SectionRank::Tail && step.rank.is_writable() == own.is_writable();
    if inherits && !most_alike.as_ref().is_some_and(has_same_rights) {
        most_alike = ranked.iter().filter(has_same_rights).min_by_key(|step| step.rank).or(most_alike);
    }
    let start = match most_alike {
        Some(step) => step.index + 1,
        None if inherits => ranked[0].index + 1,
        None => return place_before_first(script, &steps[..ranked[0].index]),
    };
    // After the last section in memory, it also follows the commands that close the layout.
    let later = &ranked[ranked.partition_point(|step| step.index < start)..];
    if later.iter().all(|step| step.rank == SectionRank::Unallocated) {
        return later.first().map_or(steps.len(), |step| step.index);
    }
    let is_symbol = |step: &&LayoutStep<'_>| match step {
        LayoutStep::Command(ScriptCommand::Assign(index)) => !script.assignments[*index].is_to_dot(),
        _ => false,
    };
    start + steps[start..].iter().take_while(is_symbol).count()
}

/// `steps` lead up to the first section. The first move of the location counter sets where the image starts, and so
/// does one that skips the headers. Any other is meant for that section, and orphans go before it.
fn place_before_first(script: &Script, steps: &[LayoutStep<'_>]) -> usize {
    let mut is_started = false;
    for (place, step) in steps.iter().enumerate() {
        let LayoutStep::Command(ScriptCommand::Assign(index)) = step else { continue };
        let assignment = &script.assignments[*index];
        if !assignment.is_to_dot() {
            continue;
        }
        let skips_headers = matches!(&assignment.value,
            Expression::Binary(BinaryOperator::Add, operands) if matches!(operands[1], Expression::SizeOfHeaders));
        if is_started && !skips_headers {
            return place;
        }
        is_started = true;
    }
    steps.len()
}

/// Where the commands of an `INSERT` go.
fn insertion_place(
    plan: &Plan<'_>,
    outputs: &OutputSections<'_>,
    steps: &[LayoutStep<'_>],
    insertion: &InsertCommand,
) -> Option<usize> {
    let is_anchor = |step: &LayoutStep<'_>| step.output().is_some_and(|id| outputs.list[id].name == insertion.anchor);
    if let Some(anchor) = steps.iter().position(is_anchor) {
        return Some(if insertion.after { anchor + 1 } else { anchor });
    }
    // A script that inserts after a usual section should not fail for want of it.
    let own = match &insertion.anchor[..] {
        b".rodata" => SectionRank::ReadOnly,
        b".text" => SectionRank::Code,
        b".data" => SectionRank::Data,
        b".bss" => SectionRank::Zeros,
        _ => return None,
    };
    let next = ranked(plan, outputs, steps).into_iter().find(|step| step.rank > own);
    Some(next.map_or(steps.len(), |step| step.index))
}

/// The loader protects whole pages, so the last one must hold nothing else.
fn pad_relro<'a>(plan: &Plan<'a>, outputs: &mut OutputSections<'a>) {
    let options = plan.link.options;
    let is_protected = |output: &OutputSection<'_>| output.is_present && is_relro(output, options);
    let is_last = |step: &LayoutStep<'_>| matches!(step, LayoutStep::Output(id) if is_protected(&outputs.list[*id]));
    if !options.script.has_sections
        && let Some(last) = outputs.steps.iter().rposition(is_last)
    {
        let padding = outputs.add_synthetic(plan, SyntheticSection::RelroPadding, vec![0]);
        outputs.steps.insert(last + 1, LayoutStep::Output(padding));
    }
}

fn find_tail(outputs: &mut OutputSections<'_>) {
    let is_fat_binary = |&id: &OutputSectionId| {
        let output = &outputs.list[id];
        let has_members = output.members().next().is_some();
        let is_all_payload = output.members().all(|member| matches!(member.source, MemberSource::Payload(_)));
        has_members && is_all_payload && output.occupies_file()
    };
    let mut tail: Vec<_> = outputs.allocated().rev().take_while(is_fat_binary).collect();
    tail.reverse();
    for &id in &tail {
        let attributes = &mut outputs.list[id].attributes;
        attributes.alignment = attributes.alignment.max(TAIL_ALIGNMENT);
    }
    outputs.tail = tail;
}
