//! Orders sections by a profile of calls, so that hot callers and callees share pages.
//!
//! This is call-chain clustering, from Ottoni and Maher, "Optimizing Function Placement for Large-Scale Data-Center
//! Applications" (CGO 2017).

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::base::elf::{self, HeaderFields, RelocationFields};
use crate::base::ids::{FileId, SectionId};
use crate::plan::Plan;

/// A cluster gains nothing by growing past a huge page.
const LARGEST_CLUSTER: u64 = 2 << 20;

/// How often code in one section calls code in another.
pub(super) struct Call {
    pub caller: SectionId,
    pub callee: SectionId,
    pub count: u64,
}

/// The calls that the compiler recorded. A profile is a list of counts, with two relocations for each.
pub(super) fn recorded_calls(plan: &Plan<'_>) -> Vec<Call> {
    let profile_of = |&file: &FileId| Some(SectionId { file, index: plan.sections.of_file[file].call_profile? });
    let profiles: Vec<SectionId> = plan.link.resolution.objects.iter().filter_map(profile_of).collect();
    let calls_in = |profile: SectionId| {
        let scanner = plan.scanner().in_file(profile.file);
        let counts = scanner.object.raw_contents(plan.link.header(profile));
        let mut calls = Vec::new();
        for (index, ends) in scanner.relocations(profile.index).chunks(2).enumerate() {
            if let [caller, callee] = ends
                && let Some(caller) = scanner.target_of(caller.symbol())
                && let Some(callee) = scanner.target_of(callee.symbol())
                && let Some(count) = elf::u64_at(counts, 8 * index)
            {
                calls.push(Call { caller: caller.section, callee: callee.section, count });
            }
        }
        calls
    };
    profiles.into_par_iter().flat_map_iter(calls_in).collect()
}

/// A section, and the cluster that it starts.
#[derive(Default)]
struct Node {
    section: SectionId,
    /// The node that calls it most, and how often.
    likeliest_caller: Option<(usize, u64)>,
    /// A node earlier in its cluster, or itself if it is the first.
    leader: usize,
    next: Option<usize>,
    // The rest describes the cluster, and is up to date in its first node.
    last: usize,
    calls: u64,
    size: u64,
}

/// The sections that take part in `calls`, hottest cluster first.
pub(super) fn order(plan: &Plan<'_>, calls: &[Call]) -> Vec<SectionId> {
    let mut nodes = nodes_of(plan, calls);
    let mut by_heat: Vec<usize> = (0..nodes.len()).collect();
    by_heat.sort_by_key(|&index| Reverse(nodes[index].calls));
    for callee in by_heat {
        let Some((caller, _)) = nodes[callee].likeliest_caller else { continue };
        // Only this step puts a node behind another, so `callee` still starts its cluster.
        let first = first_of_cluster(&mut nodes, caller);
        let size = nodes[first].size.saturating_add(nodes[callee].size);
        if first == callee || size > LARGEST_CLUSTER {
            continue;
        }
        let last = nodes[first].last;
        nodes[last].next = Some(callee);
        nodes[callee].leader = first;
        nodes[first].last = nodes[callee].last;
        nodes[first].calls = nodes[first].calls.saturating_add(nodes[callee].calls);
        nodes[first].size = size;
    }
    let mut clusters: Vec<usize> = (0..nodes.len()).filter(|&index| nodes[index].leader == index).collect();
    clusters.sort_by(|&one, &other| compare_density(&nodes[other], &nodes[one]));
    let members = |first| std::iter::successors(Some(first), |&index: &usize| nodes[index].next);
    clusters.into_iter().flat_map(members).map(|index| nodes[index].section).collect()
}

/// In the order of the files.
fn nodes_of(plan: &Plan<'_>, calls: &[Call]) -> Vec<Node> {
    let kept = |section: SectionId| {
        if section.is_none() || !plan.is_kept(section) {
            return None;
        }
        Some(plan.folded.get(&section).copied().unwrap_or(section))
    };
    let mut counts: BTreeMap<[SectionId; 2], u64> = BTreeMap::new();
    for call in calls {
        // Sections of different bins cannot be neighbours.
        if let Some(caller) = kept(call.caller)
            && let Some(callee) = kept(call.callee)
            && plan.sections[caller].bin == plan.sections[callee].bin
        {
            let count = counts.entry([caller, callee]).or_default();
            *count = count.saturating_add(call.count);
        }
    }
    let mut sections: Vec<SectionId> = counts.keys().flatten().copied().collect();
    sections.sort_unstable();
    sections.dedup();
    let mut nodes = Vec::new();
    for (index, &section) in sections.iter().enumerate() {
        let size = plan.link.header(section).size().max(1);
        nodes.push(Node { section, leader: index, last: index, size, ..Node::default() });
    }
    let index_of = |section| sections.partition_point(|&other| other < section);
    for ([caller, callee], count) in counts {
        let node = &mut nodes[index_of(callee)];
        node.calls = node.calls.saturating_add(count);
        if caller != callee && node.likeliest_caller.is_none_or(|(_, most)| count > most) {
            node.likeliest_caller = Some((index_of(caller), count));
        }
    }
    nodes
}

/// Shortens the path as it goes.
fn first_of_cluster(nodes: &mut [Node], mut index: usize) -> usize {
    while nodes[index].leader != index {
        nodes[index].leader = nodes[nodes[index].leader].leader;
        index = nodes[index].leader;
    }
    index
}

/// By calls for each byte.
fn compare_density(one: &Node, other: &Node) -> Ordering {
    let product = |calls: u64, size: u64| u128::from(calls) * u128::from(size);
    product(one.calls, other.size).cmp(&product(other.calls, one.size))
}
