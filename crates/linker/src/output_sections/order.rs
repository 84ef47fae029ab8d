//! The order of the output sections: by rank and then by first member, unless a script says otherwise.

use hashbrown::HashSet;

use super::list::Outputs;
use super::section::{MemberSource, Output, Step};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, show};
use crate::base::ids::{Id, OutputId};
use crate::options::Options;
use crate::plan::Plan;
use crate::script::{Command, Insertion};
use crate::sections::TAIL_NAME;
use crate::synthetic::Table;

const TAIL_ALIGNMENT: u64 = 4096;

/// Large sections stand at the ends, so that they never come between code and the data that it reaches in 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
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
    Unallocated,
}

/// Whether the loader can make a section read-only once it has relocated it.
pub(crate) fn is_relro(output: &Output<'_>, options: &Options) -> bool {
    if options.layout.no_relro || !output.shape.flags.contains(elf::SHF_ALLOC | elf::SHF_WRITE) {
        return false;
    }
    let is_array = matches!(output.shape.kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY);
    if is_array || output.has(elf::SHF_TLS) {
        return true;
    }
    match &output.name[..] {
        b".got" | b".dynamic" | b".data.rel.ro" | b".bss.rel.ro" | b".eh_frame" | b".relro_padding" => true,
        b".ctors" | b".dtors" | b".jcr" | b".preinit_array" => true,
        b".got.plt" => options.dynamic.bind_now,
        _ => false,
    }
}

fn rank(output: &Output<'_>, plan: &Plan<'_>) -> Rank {
    let options = plan.link.options;
    let is_large = output.has(elf::SHF_LARGE) && plan.target.is_host();
    let by_contents = |data, zeros| if output.occupies_file() { data } else { zeros };
    if !output.is_allocated() {
        Rank::Unallocated
    } else if let Some(address) = options.section_start(&output.name) {
        Rank::AtAddress(address)
    } else if *output.name == *TAIL_NAME {
        Rank::Tail
    } else if output.has(elf::SHF_TLS) {
        by_contents(Rank::ThreadData, Rank::ThreadZeros)
    } else if output.has(elf::SHF_EXECINSTR) {
        if output.has(elf::SHF_WRITE) {
            Rank::WritableCode
        } else if is_large {
            Rank::LargeCode
        } else {
            Rank::Code
        }
    } else if is_relro(output, options) {
        by_contents(Rank::RelroData, Rank::RelroZeros)
    } else if output.has(elf::SHF_WRITE) {
        if is_large { by_contents(Rank::LargeData, Rank::LargeZeros) } else { by_contents(Rank::Data, Rank::Zeros) }
    } else if is_large {
        if options.layout.large_read_only_last { Rank::LargeReadOnlyLast } else { Rank::LargeReadOnly }
    } else if *output.name == *b".interp" {
        Rank::Interpreter
    } else {
        match output.shape.kind {
            elf::SHT_NOTE => Rank::Note,
            elf::SHT_PROGBITS | elf::SHT_NOBITS => Rank::ReadOnly,
            _ => Rank::LoaderTable,
        }
    }
}

pub(super) fn run<'a>(plan: &Plan<'a>, outputs: &mut Outputs<'a>, found: &mut Diagnostics) {
    let options = plan.link.options;
    let script = &options.script;
    let mut steps = to_steps(&script.commands);
    let insertions: Vec<Vec<Step<'_>>> =
        script.insertions.iter().map(|insertion| to_steps(&insertion.commands)).collect();
    let placed: HashSet<OutputId> = steps.iter().chain(insertions.iter().flatten()).filter_map(Step::output).collect();
    let mut orphans: Vec<OutputId> =
        outputs.list.ids().filter(|id| outputs.list[*id].is_present && !placed.contains(id)).collect();
    let rank_of = |id: OutputId| rank(&outputs.list[id], plan);
    if !options.is_relocatable() {
        orphans.sort_by_cached_key(|&id| (rank_of(id), outputs.list[id].position));
    }
    if script.has_sections && !options.is_relocatable() {
        for alike in orphans.chunk_by(|&one, &next| rank_of(one) == rank_of(next)) {
            let place = orphan_place(plan, outputs, &steps, rank_of(alike[0]));
            steps.splice(place..place, alike.iter().copied().map(Step::Output));
        }
    } else {
        steps.extend(orphans.into_iter().map(Step::Output));
    }
    for (insertion, inserted) in script.insertions.iter().zip(insertions) {
        if let Some(place) = insertion_place(plan, outputs, &steps, insertion) {
            steps.splice(place..place, inserted);
            continue;
        }
        let first = inserted.iter().find_map(Step::output);
        let what = first.map_or("commands".into(), |id| show(&outputs.list[id].name));
        let side = if insertion.after { "after" } else { "before" };
        found.add_error(format!("unable to insert {what} {side} {}", show(&insertion.anchor)));
    }
    outputs.steps = steps;
    if !options.is_relocatable() {
        pad_relro(plan, outputs);
        find_tail(outputs);
    }
}

fn to_steps(commands: &[Command]) -> Vec<Step<'_>> {
    let to_step = |command| match command {
        &Command::Output(index) => Step::Output(OutputId::new(index)),
        _ => Step::Command(command),
    };
    commands.iter().map(to_step).collect()
}

/// A section that is present.
struct RankedStep {
    /// In the list of steps.
    index: usize,
    rank: Rank,
}

/// In the order of `steps`.
fn ranked(plan: &Plan<'_>, outputs: &Outputs<'_>, steps: &[Step<'_>]) -> Vec<RankedStep> {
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
fn orphan_place(plan: &Plan<'_>, outputs: &Outputs<'_>, steps: &[Step<'_>], own: Rank) -> usize {
    let script = &plan.link.options.script;
    let ranked = ranked(plan, outputs, steps);
    if own >= Rank::Tail || ranked.is_empty() {
        return steps.len();
    }
    let most_alike = ranked.iter().filter(|step| step.rank <= own).max_by_key(|step| (step.rank, step.index));
    let start = match most_alike {
        Some(step) => step.index + 1,
        // It takes its region and segments from the section before it, so there must be one.
        None if !script.regions.is_empty() || !script.segments.is_empty() => ranked[0].index + 1,
        None => return ranked[0].index,
    };
    // After the last section in memory, it also follows the commands that close the layout.
    let later = &ranked[ranked.partition_point(|step| step.index < start)..];
    if later.iter().all(|step| step.rank == Rank::Unallocated) {
        return later.first().map_or(steps.len(), |step| step.index);
    }
    let is_symbol = |step: &&Step<'_>| match step {
        Step::Command(Command::Assign(index)) => !script.assignments[*index].is_to_dot(),
        _ => false,
    };
    start + steps[start..].iter().take_while(is_symbol).count()
}

/// Where the commands of an `INSERT` go.
fn insertion_place(plan: &Plan<'_>, outputs: &Outputs<'_>, steps: &[Step<'_>], insertion: &Insertion) -> Option<usize> {
    let is_anchor = |step: &Step<'_>| step.output().is_some_and(|id| outputs.list[id].name == insertion.anchor);
    if let Some(anchor) = steps.iter().position(is_anchor) {
        return Some(if insertion.after { anchor + 1 } else { anchor });
    }
    // A script that inserts after a usual section should not fail for want of it.
    let own = match &insertion.anchor[..] {
        b".rodata" => Rank::ReadOnly,
        b".text" => Rank::Code,
        b".data" => Rank::Data,
        b".bss" => Rank::Zeros,
        _ => return None,
    };
    let next = ranked(plan, outputs, steps).into_iter().find(|step| step.rank > own);
    Some(next.map_or(steps.len(), |step| step.index))
}

/// The loader protects whole pages, so the last one must hold nothing else.
fn pad_relro<'a>(plan: &Plan<'a>, outputs: &mut Outputs<'a>) {
    let options = plan.link.options;
    let is_protected = |output: &Output<'_>| output.is_present && is_relro(output, options);
    let is_last = |step: &Step<'_>| matches!(step, Step::Output(id) if is_protected(&outputs.list[*id]));
    if !options.script.has_sections
        && let Some(last) = outputs.steps.iter().rposition(is_last)
    {
        let padding = outputs.add_table(plan, Table::RelroPadding, vec![0]);
        outputs.steps.insert(last + 1, Step::Output(padding));
    }
}

fn find_tail(outputs: &mut Outputs<'_>) {
    let Some(last) = outputs.allocated().next_back() else { return };
    let output = &mut outputs.list[last];
    let has_members = output.members().next().is_some();
    let is_all_payload = output.members().all(|member| matches!(member.source, MemberSource::Payload(_)));
    if has_members && is_all_payload && output.occupies_file() {
        output.shape.alignment = output.shape.alignment.max(TAIL_ALIGNMENT);
        outputs.tail = Some(last);
    }
}
