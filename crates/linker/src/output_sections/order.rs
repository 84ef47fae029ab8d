//! The order of the output sections: by rank and then by first member, unless a script says otherwise.

use super::list::Outputs;
use super::section::{MemberSource, Output, Step};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, show};
use crate::base::ids::{Id, OutputId};
use crate::options::Options;
use crate::plan::Plan;
use crate::script::Command;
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
    let by_name = match &output.name[..] {
        b".got" | b".dynamic" | b".data.rel.ro" | b".bss.rel.ro" | b".ctors" | b".dtors" | b".jcr" | b".eh_frame" => {
            true
        }
        b".preinit_array" | b".relro_padding" => true,
        b".got.plt" => options.dynamic.bind_now,
        _ => false,
    };
    let by_type = matches!(output.shape.kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY);
    !options.layout.no_relro
        && output.shape.flags.contains(elf::SHF_ALLOC | elf::SHF_WRITE)
        && (by_name || by_type || output.has(elf::SHF_TLS))
}

fn rank(output: &Output<'_>, plan: &Plan<'_>) -> Rank {
    let options = plan.link.options;
    let is_large = output.has(elf::SHF_LARGE) && plan.target.is_host();
    let by_contents = |data, zeros| if output.occupies_file() { data } else { zeros };

    match (output.has(elf::SHF_WRITE), output.has(elf::SHF_EXECINSTR), options.section_start(&output.name)) {
        _ if !output.is_allocated() => Rank::Unallocated,
        (.., Some(address)) => Rank::AtAddress(address),
        _ if *output.name == *TAIL_NAME => Rank::Tail,
        _ if output.has(elf::SHF_TLS) => by_contents(Rank::ThreadData, Rank::ThreadZeros),
        (true, true, _) => Rank::WritableCode,
        (false, true, _) if is_large => Rank::LargeCode,
        (false, true, _) => Rank::Code,
        (true, ..) if is_relro(output, options) => by_contents(Rank::RelroData, Rank::RelroZeros),
        (true, ..) if is_large => by_contents(Rank::LargeData, Rank::LargeZeros),
        (true, ..) => by_contents(Rank::Data, Rank::Zeros),
        _ if is_large && options.layout.large_read_only_last => Rank::LargeReadOnlyLast,
        _ if is_large => Rank::LargeReadOnly,
        _ if *output.name == *b".interp" => Rank::Interpreter,
        _ if output.shape.kind == elf::SHT_NOTE => Rank::Note,
        _ if matches!(output.shape.kind, elf::SHT_PROGBITS | elf::SHT_NOBITS) => Rank::ReadOnly,
        _ => Rank::LoaderTable,
    }
}

pub(super) fn run<'a>(plan: &Plan<'a>, outputs: &mut Outputs<'a>, found: &mut Diagnostics) {
    let (options, script) = (plan.link.options, &plan.link.options.script);
    let mut steps = to_steps(&script.commands);
    let insertions: Vec<Vec<Step<'_>>> =
        script.insertions.iter().map(|insertion| to_steps(&insertion.commands)).collect();
    let is_placed =
        |id| steps.iter().chain(insertions.iter().flatten()).any(|step| matches!(step, Step::Output(it) if *it == id));
    let mut orphans: Vec<OutputId> = outputs
        .list
        .entries()
        .filter(|(id, it)| it.is_present && !(it.rule.is_some() && is_placed(*id)))
        .map(|it| it.0)
        .collect();
    if !options.is_relocatable() {
        orphans.sort_by_cached_key(|&id| (rank(&outputs.list[id], plan), outputs.list[id].position));
    }
    if script.has_sections && !options.is_relocatable() {
        for alike in orphans.chunk_by(|&one, &next| rank(&outputs.list[one], plan) == rank(&outputs.list[next], plan)) {
            let place = orphan_place(plan, outputs, &steps, alike[0]);
            steps.splice(place..place, alike.iter().copied().map(Step::Output));
        }
    } else {
        steps.extend(orphans.into_iter().map(Step::Output));
    }
    for (insertion, inserted) in script.insertions.iter().zip(insertions) {
        let anchor = steps
            .iter()
            .position(|step| matches!(step, Step::Output(id) if outputs.list[*id].name == insertion.anchor));
        let place = anchor.map(|anchor| anchor + usize::from(insertion.after));
        match place.or_else(|| place_of_absent(plan, outputs, &steps, &insertion.anchor)) {
            Some(place) => drop(steps.splice(place..place, inserted)),
            None => {
                let first = inserted
                    .iter()
                    .find_map(|step| if let Step::Output(id) = step { Some(&outputs.list[*id].name) } else { None });
                let (side, anchor) = (if insertion.after { "after" } else { "before" }, show(&insertion.anchor));
                found.add_error(format!(
                    "unable to insert {} {side} {anchor}",
                    show(first.map_or(b"commands", |name| name))
                ));
            }
        }
    }
    outputs.steps = steps;
    if !options.is_relocatable() {
        pad_relro(plan, outputs);
        find_tail(outputs);
    }
}

fn to_steps(commands: &[Command]) -> Vec<Step<'_>> {
    commands
        .iter()
        .map(|it| if let Command::Output(index) = it { Step::Output(OutputId::new(*index)) } else { Step::Command(it) })
        .collect()
}

/// Each present section's index in `steps`, and its rank.
fn ranked(plan: &Plan<'_>, outputs: &Outputs<'_>, steps: &[Step<'_>]) -> Vec<(usize, Rank)> {
    let of_step = |(index, step): (usize, &Step<'_>)| match step {
        Step::Output(id) if outputs.list[*id].is_present => Some((index, rank(&outputs.list[*id], plan))),
        _ => None,
    };
    steps.iter().enumerate().filter_map(of_step).collect()
}

/// After the last of the sections most like it, and after the symbols that mark that one's end.
fn orphan_place(plan: &Plan<'_>, outputs: &Outputs<'_>, steps: &[Step<'_>], orphan: OutputId) -> usize {
    let (own, ranked, script) =
        (rank(&outputs.list[orphan], plan), ranked(plan, outputs, steps), &plan.link.options.script);
    let before = ranked.iter().filter(|(_, rank)| *rank <= own).max_by_key(|&&(index, rank)| (rank, index));
    let start = match (before, ranked.first()) {
        _ if own >= Rank::Tail => return steps.len(),
        (Some(&(index, _)), _) => index + 1,
        (None, None) => return steps.len(),
        // It takes its region and segments from the section before it, so there must be one.
        (None, Some(&(index, _))) if !script.regions.is_empty() || !script.segments.is_empty() => index + 1,
        (None, Some(&(index, _))) => return index,
    };
    if !ranked.iter().any(|&(index, rank)| index >= start && rank != Rank::Unallocated) {
        return ranked.iter().find(|&&(index, _)| index >= start).map_or(steps.len(), |&(index, _)| index);
    }
    let is_symbol = |step: &&Step<'_>| match step {
        Step::Command(Command::Assign(index)) => !script.assignments[*index].is_to_dot(),
        _ => false,
    };
    start + steps[start..].iter().take_while(is_symbol).count()
}

/// Where a usual section would be. Scripts that insert after `.bss` should not fail for want of one.
fn place_of_absent(plan: &Plan<'_>, outputs: &Outputs<'_>, steps: &[Step<'_>], name: &[u8]) -> Option<usize> {
    let own = match name {
        b".rodata" => Rank::ReadOnly,
        b".text" => Rank::Code,
        b".data" => Rank::Data,
        b".bss" => Rank::Zeros,
        _ => return None,
    };
    Some(ranked(plan, outputs, steps).into_iter().find(|&(_, rank)| rank > own).map_or(steps.len(), |(index, _)| index))
}

/// The loader protects whole pages, so the last one must hold nothing else.
fn pad_relro<'a>(plan: &Plan<'a>, outputs: &mut Outputs<'a>) {
    let options = plan.link.options;
    let is_protected = |output: &Output<'_>| output.is_present && is_relro(output, options);
    let is_last = |step: &Step<'_>| matches!(step, Step::Output(id) if is_protected(&outputs.list[*id]));
    if let Some(last) = outputs.steps.iter().rposition(is_last).filter(|_| !options.script.has_sections) {
        let padding = outputs.add_table(plan, Table::RelroPadding, vec![0]);
        outputs.steps.insert(last + 1, Step::Output(padding));
    }
}

fn find_tail(outputs: &mut Outputs<'_>) {
    let is_all_payload = |output: &Output<'_>| {
        output.members().next().is_some() && output.members().all(|it| matches!(it.source, MemberSource::Payload(_)))
    };
    let last = outputs.allocated().next_back();
    outputs.tail = last.filter(|&id| is_all_payload(&outputs.list[id]) && outputs.list[id].occupies_file());
    if let Some(tail) = outputs.tail {
        let shape = &mut outputs.list[tail].shape;
        shape.alignment = shape.alignment.max(TAIL_ALIGNMENT);
    }
}
