//! Deals groups out to parts, so that the parts are about equal and an edit moves almost nothing.
//!
//! A part holds the groups whose keys start with the same bits, and a key is the hash of a name. Starting from one
//! part, the heaviest is halved at the next bit until there are enough. So an edit changes the part that it is in, and
//! at times which parts are halved last.

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use super::global::Kind;
use super::groups::Groups;
use super::module::IrModule;
use super::uses::UseGraph;

/// By default a part has about this many instructions. Starting clang then adds about a tenth to its time.
const PART_WEIGHT: usize = 4096;
const FEWEST_PARTS: usize = 16;
const MOST_PARTS: usize = 1024;

pub(super) struct Partition {
    pub count: usize,
    /// By global: the part that defines it. Each part that uses any other global has a copy.
    pub part_of: Vec<Option<usize>>,
    /// The part with the variables.
    pub data: usize,
}

/// One group, as far as its place depends on it.
#[derive(Default)]
struct Group<'t> {
    weight: usize,
    calls_out: bool,
    first_kernel: Option<&'t str>,
    first_function: Option<&'t str>,
}

struct KeyedGroup {
    key: u64,
    weight: usize,
    index: usize,
}

/// The number of parts without `--offload-partitions`.
pub(super) fn default_count(graph: &UseGraph) -> usize {
    (graph.uses.iter().map(|uses| uses.weight).sum::<usize>() / PART_WEIGHT).clamp(FEWEST_PARTS, MOST_PARTS)
}

impl Partition {
    /// There are fewer than `wanted` parts only if there are fewer groups.
    pub fn new(module: &IrModule<'_>, graph: &UseGraph, groups: &Groups, wanted: usize) -> Self {
        let keyed = keyed_groups(module, graph, groups);
        let ranges = halve(&keyed, wanted);
        let mut part_of_group = vec![0; module.globals.len() + 1];
        for (part, range) in ranges.iter().enumerate() {
            keyed[range.clone()].iter().for_each(|group| part_of_group[group.index] = part);
        }
        let part_of = groups.group_of.iter().map(|group| group.map(|group| part_of_group[group])).collect();
        Self { count: ranges.len(), part_of, data: part_of_group[groups.data] }
    }
}

/// Sorted by key.
fn keyed_groups(module: &IrModule<'_>, graph: &UseGraph, groups: &Groups) -> Vec<KeyedGroup> {
    let mut by_index = BTreeMap::<usize, Group<'_>>::new();
    for (id, global) in module.globals.iter().enumerate() {
        let Some(index) = groups.group_of[id] else { continue };
        let group = by_index.entry(index).or_default();
        group.weight += graph.uses[id].weight;
        group.calls_out |= groups.calls_out[id];
        let first = match global.kind {
            Kind::Kernel => &mut group.first_kernel,
            Kind::Function => &mut group.first_function,
            Kind::Variable | Kind::Alias => continue,
        };
        *first = Some(first.map_or(global.name, |first| first.min(global.name)));
    }
    let keyed = by_index.into_iter().map(|(index, group)| KeyedGroup { key: group.key(), weight: group.weight, index });
    let mut keyed: Vec<_> = keyed.collect();
    keyed.sort_by_key(|group| group.key);
    keyed
}

impl Group<'_> {
    /// LLVM charges a call out of a part with the registers of the part's largest function. So the top bit keeps the
    /// kernels that make such calls away from the large functions of others.
    fn key(&self) -> u64 {
        let name = self.first_kernel.or(self.first_function).unwrap_or_default();
        let hash = blake3::hash(name.as_bytes());
        let bits = hash.as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        u64::from(self.calls_out) << 63 | bits >> 1
    }
}

/// The groups of each part, in the order of the keys.
fn halve(groups: &[KeyedGroup], wanted: usize) -> Vec<Range<usize>> {
    let entry =
        |start: usize, end: usize| (groups[start..end].iter().map(|group| group.weight).sum::<usize>(), start, end);
    let mut heaviest_first = BinaryHeap::from([entry(0, groups.len())]);
    let mut parts = Vec::new();
    while let Some((_, start, end)) = heaviest_first.pop() {
        let members = &groups[start..end];
        let differences = members.first().zip(members.last()).map_or(0, |(first, last)| first.key ^ last.key);
        if differences == 0 || parts.len() + heaviest_first.len() + 1 >= wanted {
            parts.push(start..end);
            continue;
        }
        let middle = start + members.partition_point(|group| group.key >> differences.ilog2() & 1 == 0);
        heaviest_first.extend([entry(start, middle), entry(middle, end)]);
    }
    parts.sort_by_key(|part| part.start);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heaviest_part_is_halved_first() {
        let weights = [1, 1, 1, 1, 9, 9, 1, 1].into_iter().enumerate();
        let groups: Vec<_> = weights.map(|(index, weight)| KeyedGroup { key: index as u64, weight, index }).collect();
        assert_eq!(halve(&groups, 4), [0..4, 4..5, 5..6, 6..8]);
        assert_eq!(halve(&groups, 100).len(), 8);
    }
}
