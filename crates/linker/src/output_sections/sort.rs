//! Orders the members of each bin, where link order is not the last word.

use std::cmp::Reverse;

use hashbrown::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::section::{BinContents, Member, MemberSource};
use crate::base::diagnostics::{Diagnostics, Policy};
use crate::base::elf::{HeaderFields, SHF_LINK_ORDER, show};
use crate::base::glob::Glob;
use crate::base::ids::{BinId, FileId, Id, IdVec, SectionId};
use crate::base::text::listed_names;
use crate::plan::Plan;
use crate::script::SortKey;
use crate::sections::{Bin, marker_of, priority_of};

pub(super) fn run(plan: &Plan<'_>, bins: &mut IdVec<BinId, BinContents>, found: &mut Diagnostics) {
    let options = plan.link.options;
    let sorter = Sorter { plan, priorities: symbol_priorities(plan, found) };
    for (bin, contents) in plan.sections.bins.list().into_iter().zip(bins.iter_mut()) {
        let (name, rule) = match bin {
            Bin::Named(name, _) => (name, None),
            Bin::Rule(index) => {
                let rule = &options.script.inputs[index];
                (&options.script.outputs[rule.output].name[..], Some(rule))
            }
        };
        let mut keys = rule.map_or_else(Vec::new, |rule| {
            rule.sort.iter().copied().chain(options.sections.sort.filter(|_| !rule.is_unsorted)).collect()
        });
        if rule.is_none() && matches!(name, b".init_array" | b".fini_array") {
            keys.push(SortKey::InitPriority);
        }
        let is_old_list = rule.is_none() && matches!(name, b".ctors" | b".dtors") && !options.is_relocatable();
        let is_reversed = rule.is_some_and(|rule| rule.reverse);
        let sorts_files = rule.is_some_and(|rule| rule.sorts_files);
        // The pieces of `.init` and `.fini` make up one function each.
        let may_reorder = !is_old_list && !matches!(name, b".init" | b".fini") && sorter.is_asked_to_reorder();
        if contents.shape.is_none() || (keys.is_empty() && !sorts_files && !is_old_list && !is_reversed && !may_reorder)
        {
            continue;
        }
        let mut members = contents.runs.concat();
        if may_reorder {
            sorter.reorder(&mut members);
        }
        keys.iter().rev().for_each(|&key| sorter.sort_by(key, &mut members));
        if sorts_files {
            sorter.sort_by_file(&mut members);
        }
        if is_old_list {
            sorter.sort_old_list(&mut members);
        }
        if is_reversed {
            members.reverse();
        }
        // The parts of a table must stay together and in order.
        members.sort_by_key(|member| {
            if let MemberSource::Table(table, part) = member.source { Some((table, part)) } else { None }
        });
        contents.runs = vec![members];
    }
    sort_followers(plan, bins);
}

/// Sections with `SHF_LINK_ORDER` stand in the order of those that they follow.
fn sort_followers(plan: &Plan<'_>, bins: &mut IdVec<BinId, BinContents>) {
    let follows = |contents: &BinContents| contents.shape.is_some_and(|shape| shape.flags.contains(SHF_LINK_ORDER));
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
            let followed = member
                .source
                .section(plan)
                .map(|section| SectionId::new(section.file, plan.link.header(section).link()));
            let place = followed.and_then(|section| places.get(&section));
            (place.is_none(), place)
        });
        contents.runs = vec![members];
    }
}

struct Sorter<'r, 'a> {
    plan: &'r Plan<'a>,
    /// The line of the ordering file that first names a symbol of a section.
    priorities: HashMap<SectionId, usize>,
}

impl<'a> Sorter<'_, 'a> {
    fn name(&self, member: &Member) -> &'a [u8] {
        let link = self.plan.link;
        member
            .source
            .section(self.plan)
            .map_or(&[], |section| link.files[section.file].object.name(link.header(section)))
    }

    fn is_asked_to_reorder(&self) -> bool {
        !self.priorities.is_empty() || !self.plan.link.options.sections.shuffle.is_empty()
    }

    fn sort_by(&self, key: SortKey, members: &mut [Member]) {
        match key {
            SortKey::Name => members.sort_by_cached_key(|member| self.name(member)),
            SortKey::Alignment => members.sort_by_key(|member| Reverse(member.alignment_bits)),
            SortKey::InitPriority => members.sort_by_cached_key(|member| priority_of(self.name(member))),
        }
    }

    fn sort_by_file(&self, members: &mut [Member]) {
        members.sort_by_cached_key(|member| {
            let name = &self.plan.link.files[member.source.section(self.plan)?.file].input.name;
            Some((name.path.as_os_str(), name.member.as_deref()))
        });
    }

    /// The list is walked from its 0 back to its -1, so those stand at its ends whatever their files are called.
    fn sort_old_list(&self, members: &mut [Member]) {
        members.sort_by_cached_key(|member| {
            let marker = member.source.section(self.plan).and_then(|section| {
                let rules = self.plan.rules().in_file(section.file);
                marker_of(rules.object, self.plan.link.header(section), rules.relocations(section.index).len())
            });
            (marker.map_or(0, |marker| 2 * marker + 1), Reverse(priority_of(self.name(member))))
        });
    }

    /// `--shuffle-sections`, then `--symbol-ordering-file`.
    fn reorder(&self, members: &mut [Member]) {
        for (glob, seed) in &self.plan.link.options.sections.shuffle {
            let glob = Glob::new(glob);
            let places: Vec<usize> =
                (0..members.len()).filter(|&index| glob.matches(self.name(&members[index]))).collect();
            let mut order = places.clone();
            order.sort_by_cached_key(|&index| {
                if *seed == -1 { !index as u64 } else { xxh3_64_with_seed(&(index as u64).to_le_bytes(), *seed as u64) }
            });
            let moved: Vec<Member> = order.into_iter().map(|index| members[index]).collect();
            places.into_iter().zip(moved).for_each(|(place, member)| members[place] = member);
        }
        let priority = |member: &Member| {
            member.source.section(self.plan).and_then(|section| self.priorities.get(&section).copied())
        };
        members.par_sort_by_cached_key(|member| priority(member).unwrap_or(usize::MAX));
    }
}

fn symbol_priorities(plan: &Plan<'_>, found: &mut Diagnostics) -> HashMap<SectionId, usize> {
    let (link, options) = (plan.link, plan.link.options);
    let Some(text) = &options.sections.symbol_order else { return HashMap::new() };
    let policy = if options.checks.quiet_symbol_order { Policy::Ignore } else { Policy::Warn };
    let (names, mut lines) = (listed_names(&text.bytes), HashMap::new());
    for (line, name) in names.iter().enumerate() {
        if *lines.entry(&name[..]).or_insert(line) != line {
            found.add(policy, format!("{}: duplicate ordered symbol: {}", text.name, show(name)));
        }
    }
    let locals_of = |&file: &FileId| {
        let (object, lines) = (&link.files[file].object, &lines);
        let locals = object.symbols[..object.first_global].iter().enumerate().skip(1);
        locals.filter_map(move |(index, symbol)| {
            Some((*lines.get(object.symbol_name(symbol))?, SectionId::new(file, object.section_of(index, symbol))))
        })
    };
    let mut named: Vec<(usize, SectionId)> = link.resolution.objects.par_iter().flat_map_iter(locals_of).collect();
    named.extend(
        lines.iter().filter_map(|(name, &line)| Some((line, link.bindings.of_name[link.names.find(name)?].section))),
    );
    named.sort_unstable_by_key(|&(line, section)| (line, section.file.index(), section.index));
    let mut priorities = HashMap::new();
    for (line, name) in names.iter().enumerate().filter(|&(line, name)| lines[&name[..]] == line) {
        let sections = &named[named.partition_point(|it| it.0 < line)..named.partition_point(|it| it.0 <= line)];
        if sections.is_empty() {
            found.add(policy, format!("symbol ordering file: no such symbol: {}", show(name)));
        }
        for &(_, section) in sections {
            if section.is_some() {
                priorities.entry(plan.folded.get(&section).copied().unwrap_or(section)).or_insert(line);
            } else {
                found.add(policy, format!("unable to order undefined, absolute or shared symbol: {}", show(name)));
            }
        }
    }
    priorities
}
