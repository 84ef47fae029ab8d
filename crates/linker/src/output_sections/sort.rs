//! Orders the members of each bin, where link order is not the last word.

use std::cmp::Reverse;

use hashbrown::HashMap;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use super::call_graph::{self, Call};
use super::section::{BinContents, MemberSource, SectionMember};
use crate::base::diagnostics::{Diagnostics, Policy};
use crate::base::elf::{HeaderFields, SHF_LINK_ORDER, show};
use crate::base::glob::Glob;
use crate::base::ids::{BinId, FileId, IdVec, SectionId};
use crate::base::text::{Text, decode_text, listed_names};
use crate::plan::Plan;
use crate::resolve::Resolved;
use crate::script::SortKey;
use crate::sections::{Bin, marker_of, priority_of};

/// GNU ld lays out by a script even if none is given, so `--sort-section` applies to what its patterns gather.
const SORTED_BY_GNU_LD: [&[u8]; 11] = [
    b".text",
    b".rodata",
    b".data.rel.ro",
    b".data",
    b".bss",
    b".tdata",
    b".tbss",
    b".gcc_except_table",
    b".lrodata",
    b".ldata",
    b".lbss",
];

pub(super) fn run(plan: &Plan<'_>, bins: &mut IdVec<BinId, BinContents>, diagnostics: &mut Diagnostics) {
    let mut priorities = symbol_priorities(plan, diagnostics);
    let after_listed = priorities.values().max().map_or(0, |last| last + 1);
    for (priority, section) in (after_listed..).zip(profile_order(plan, diagnostics)) {
        priorities.entry(section).or_insert(priority);
    }
    let sorter = MemberSorter { plan, priorities };
    for (bin, contents) in plan.sections.bins.list().into_iter().zip(bins.iter_mut()) {
        if contents.attributes.is_none() {
            continue;
        }
        let sorts = sorter.sorts_for(bin);
        if sorts.is_empty() {
            continue;
        }
        let mut members = contents.runs.concat();
        for sort in sorts {
            sorter.apply(sort, &mut members);
        }
        // The parts of a synthetic section must stay together and in order.
        members.sort_by_key(|member| match member.source {
            MemberSource::Synthetic(synthetic, part) => Some((synthetic, part)),
            _ => None,
        });
        contents.runs = vec![members];
    }
    sort_followers(plan, bins);
}

/// Sections with `SHF_LINK_ORDER` stand in the order of those that they follow.
fn sort_followers(plan: &Plan<'_>, bins: &mut IdVec<BinId, BinContents>) {
    let follows = |contents: &BinContents| {
        contents.attributes.is_some_and(|attributes| attributes.flags.contains(SHF_LINK_ORDER))
    };
    if plan.link.options.is_relocatable() || !bins.iter().any(follows) {
        return;
    }
    let mut places = HashMap::new();
    for contents in bins.iter() {
        let sections = contents.runs.iter().flatten().filter_map(|member| member.source.section(plan));
        places.extend(sections.zip(0_usize..).map(|(section, index)| (section, (contents.position, index))));
    }
    for contents in bins.iter_mut().filter(|contents| follows(contents)) {
        let mut members = contents.runs.concat();
        members.sort_by_cached_key(|member| {
            let followed = |section: SectionId| SectionId::new(section.file, plan.link.header(section).link());
            let place = member.source.section(plan).and_then(|section| places.get(&followed(section)));
            // What follows nothing goes last.
            (place.is_none(), place)
        });
        contents.runs = vec![members];
    }
}

#[derive(Clone, Copy)]
enum MemberSort {
    /// `--shuffle-sections` and `--symbol-ordering-file`.
    Requested,
    Key(SortKey),
    File,
    /// A `.ctors` or `.dtors` that start files walk.
    OldList,
    Reverse,
}

struct MemberSorter<'r, 'a> {
    plan: &'r Plan<'a>,
    /// For each section, the place in the ordering file of the first of its symbols. Those that a profile orders
    /// come after these.
    priorities: HashMap<SectionId, usize>,
}

impl<'a> MemberSorter<'_, 'a> {
    fn name(&self, member: &SectionMember) -> &'a [u8] {
        let link = self.plan.link;
        member
            .source
            .section(self.plan)
            .map_or(&[], |section| link.files[section.file].object.name(link.header(section)))
    }

    fn is_asked_to_reorder(&self) -> bool {
        !self.priorities.is_empty() || !self.plan.link.options.sections.shuffle.is_empty()
    }

    /// The sorts of a bin, in the order in which they are applied. All are stable, so the last counts most.
    fn sorts_for(&self, bin: Bin<'_>) -> Vec<MemberSort> {
        let options = self.plan.link.options;
        let name = match bin {
            Bin::Named(name, _) => name,
            Bin::Described(index) => &options.script.outputs[options.script.inputs[index].output].name,
        };
        if matches!(bin, Bin::Named(b".ctors" | b".dtors", _)) && !options.is_relocatable() {
            return vec![MemberSort::OldList];
        }
        let mut sorts = Vec::new();
        // The pieces of `.init` and `.fini` make up one function each.
        if self.is_asked_to_reorder() && !matches!(name, b".init" | b".fini") {
            sorts.push(MemberSort::Requested);
        }
        match bin {
            Bin::Named(b".init_array" | b".fini_array", _) => sorts.push(MemberSort::Key(SortKey::InitPriority)),
            Bin::Named(name, _) => {
                if options.is_gnu() && !options.script.has_sections && SORTED_BY_GNU_LD.contains(&name) {
                    sorts.extend(options.sections.sort.map(MemberSort::Key));
                }
            }
            Bin::Described(index) => {
                let description = &options.script.inputs[index];
                if !description.is_unsorted
                    && let Some(key) = options.sections.sort
                {
                    sorts.push(MemberSort::Key(key));
                }
                sorts.extend(description.sort.iter().rev().map(|&key| MemberSort::Key(key)));
                if description.sorts_files {
                    sorts.push(MemberSort::File);
                }
                if description.reverse {
                    sorts.push(MemberSort::Reverse);
                }
            }
        }
        sorts
    }

    fn apply(&self, sort: MemberSort, members: &mut [SectionMember]) {
        match sort {
            MemberSort::Requested => self.reorder(members),
            MemberSort::Key(SortKey::Name) => members.sort_by_cached_key(|member| self.name(member)),
            MemberSort::Key(SortKey::Alignment) => members.sort_by_key(|member| Reverse(member.alignment_bits)),
            MemberSort::Key(SortKey::InitPriority) => {
                members.sort_by_cached_key(|member| priority_of(self.name(member)))
            }
            MemberSort::File => self.sort_by_file(members),
            MemberSort::OldList => self.sort_old_list(members),
            MemberSort::Reverse => members.reverse(),
        }
    }

    fn sort_by_file(&self, members: &mut [SectionMember]) {
        members.sort_by_cached_key(|member| {
            let name = &self.plan.link.files[member.source.section(self.plan)?.file].input.name;
            Some((name.path.as_os_str(), name.member.as_deref()))
        });
    }

    /// The list is walked from its 0 back to its -1, so those stand at its ends whatever their files are called.
    fn sort_old_list(&self, members: &mut [SectionMember]) {
        members.sort_by_cached_key(|member| {
            let marker = member.source.section(self.plan).and_then(|section| {
                let scanner = self.plan.scanner().in_file(section.file);
                marker_of(scanner.object, self.plan.link.header(section), scanner.relocations(section.index).len())
            });
            let place = match marker {
                Some(-1) => 0,
                None => 1,
                Some(_) => 2,
            };
            (place, Reverse(priority_of(self.name(member))))
        });
    }

    /// `--shuffle-sections`, then `--symbol-ordering-file`.
    fn reorder(&self, members: &mut [SectionMember]) {
        for (glob, seed) in &self.plan.link.options.sections.shuffle {
            let glob = Glob::new(glob);
            let places: Vec<usize> =
                (0..members.len()).filter(|&index| glob.matches(self.name(&members[index]))).collect();
            let mut order = places.clone();
            if *seed == -1 {
                order.reverse();
            } else {
                order.sort_by_cached_key(|&index| {
                    XxHash3_64::oneshot_with_seed(*seed as u64, &(index as u64).to_le_bytes())
                });
            }
            let moved: Vec<SectionMember> = order.into_iter().map(|index| members[index]).collect();
            for (place, member) in places.into_iter().zip(moved) {
                members[place] = member;
            }
        }
        let priority = |member: &SectionMember| {
            member.source.section(self.plan).and_then(|section| self.priorities.get(&section).copied())
        };
        members.par_sort_by_cached_key(|member| priority(member).unwrap_or(usize::MAX));
    }
}

fn symbol_priorities(plan: &Plan<'_>, diagnostics: &mut Diagnostics) -> HashMap<SectionId, usize> {
    let options = plan.link.options;
    let Some(text) = &options.sections.symbol_order else { return HashMap::new() };
    let policy = if options.checks.quiet_symbol_order { Policy::Ignore } else { Policy::Warn };
    let lines = listed_names(&text.bytes);
    let mut names = Vec::new();
    let mut priority_of_name = HashMap::new();
    for name in &lines {
        if priority_of_name.try_insert(&name[..], names.len()).is_ok() {
            names.push(&name[..]);
        } else {
            diagnostics.add(policy, format!("{}: duplicate ordered symbol: {}", text.name, show(name)));
        }
    }
    let mut priorities = HashMap::new();
    for (priority, sections) in sections_of_symbols(plan.link, &names, &priority_of_name).into_iter().enumerate() {
        let name = show(names[priority]);
        if sections.is_empty() {
            diagnostics.add(policy, format!("symbol ordering file: no such symbol: {name}"));
        }
        for section in sections {
            if section.is_some() {
                priorities.entry(plan.folded.get(&section).copied().unwrap_or(section)).or_insert(priority);
            } else {
                diagnostics.add(policy, format!("unable to order undefined, absolute or shared symbol: {name}"));
            }
        }
    }
    priorities
}

fn profile_order(plan: &Plan<'_>, diagnostics: &mut Diagnostics) -> Vec<SectionId> {
    let options = plan.link.options;
    if options.sections.no_call_graph_sort || options.is_relocatable() {
        return Vec::new();
    }
    let calls = match &options.sections.call_graph {
        Some(text) => listed_calls(plan.link, text, diagnostics),
        None => call_graph::recorded_calls(plan),
    };
    call_graph::order(plan, &calls)
}

/// `--call-graph-ordering-file`: each line has a caller, a callee and a count.
fn listed_calls(link: &Resolved<'_>, text: &Text, diagnostics: &mut Diagnostics) -> Vec<Call> {
    let bytes = decode_text(&text.bytes);
    let mut names = Vec::new();
    let mut index_of = HashMap::new();
    let mut lines = Vec::new();
    for (number, line) in (1..).zip(bytes.split(|&byte| byte == b'\n')) {
        let words: Vec<&[u8]> = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
        if words.first().is_none_or(|word| word.starts_with(b"#")) {
            continue;
        }
        if let [caller, callee, count] = words[..]
            && let Ok(count) = show(count).parse::<u64>()
        {
            let ends = [caller, callee].map(|name| {
                *index_of.entry(name).or_insert_with(|| {
                    names.push(name);
                    names.len() - 1
                })
            });
            lines.push((ends, count));
        } else {
            diagnostics
                .add_error(format!("{}:{number}: parse error: a caller, a callee and a count expected", text.name));
        }
    }
    let sections = sections_of_symbols(link, &names, &index_of);
    for (name, sections) in names.iter().zip(&sections) {
        if sections.is_empty() && !link.options.checks.quiet_symbol_order {
            diagnostics.add_warning(format!("{}: no such symbol: {}", text.name, show(name)));
        }
    }
    let section_of = |name: usize| sections[name].last().copied().unwrap_or_default();
    lines
        .into_iter()
        .map(|([caller, callee], count)| Call { caller: section_of(caller), callee: section_of(callee), count })
        .collect()
}

/// For each name, the section of every symbol, local or global, that has it.
fn sections_of_symbols(link: &Resolved<'_>, names: &[&[u8]], index_of: &HashMap<&[u8], usize>) -> Vec<Vec<SectionId>> {
    let locals_of = |&file: &FileId| {
        let object = &link.files[file].object;
        let mut listed = Vec::new();
        for (index, symbol) in object.symbols[..object.first_global].iter().enumerate().skip(1) {
            if let Some(&name) = index_of.get(object.symbol_name(symbol)) {
                listed.push((name, SectionId::new(file, object.section_of(index, symbol))));
            }
        }
        listed
    };
    let locals: Vec<_> = link.resolution.objects.par_iter().flat_map_iter(locals_of).collect();
    let mut sections = vec![Vec::new(); names.len()];
    for (name, section) in locals {
        sections[name].push(section);
    }
    for (name, sections) in names.iter().zip(&mut sections) {
        if let Some(name) = link.names.find(name) {
            sections.push(link.bindings.of_name[name].section);
        }
    }
    sections
}
