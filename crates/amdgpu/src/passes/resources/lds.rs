//! The LDS of a kernel: the variables that it reaches, and the start of its dynamic LDS.
//!
//! Nothing here searches the graph once for each kernel. Kernels that reach the same shared variables have one set
//! of them, and a variable that one kernel reaches is in no set.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::analysis::ResourceAnalysis;
use super::graph::{NodeId, NodeKind};
use super::kernel::KernelCalls;
use super::lds_layout::{self, LdsDemand};
use super::problem::ResourceProblem;
use super::update::KernelUpdate;
use crate::code_object::lds_symbols::{self, LdsShape};
use crate::code_object::program::{FunctionId, SymbolId};
use crate::metadata::hidden_arguments::HiddenArguments;

#[derive(Default)]
pub(crate) struct LdsAddresses {
    /// A variable that no kernel uses is absent.
    pub variables: BTreeMap<SymbolId, u64>,
    /// Where dynamic LDS starts, for each function that refers to it. Unrelated kernels often give it one name, and
    /// must not pay for each other's fixed variables.
    pub dynamic: BTreeMap<FunctionId, u64>,
}

pub(super) struct KernelLds {
    /// What compilers have placed, from address 0.
    placed: u64,
    size: u64,
    /// Whether variables of other kernels take room from its dynamic LDS.
    is_padded: bool,
}

pub(super) struct LdsPlacement {
    pub addresses: LdsAddresses,
    /// In the order of the kernels.
    pub kernels: Vec<KernelLds>,
}

/// The kernels that reach a function or a variable.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum KernelUsers {
    #[default]
    None,
    One(usize),
    Several,
}

impl KernelUsers {
    fn include(&mut self, other: Self) {
        *self = match (*self, other) {
            (Self::None, users) | (users, Self::None) => users,
            _ if *self == other => other,
            _ => Self::Several,
        };
    }
}

/// Distinct sets of variables. The first is empty.
struct VariableSets {
    sets: Vec<Vec<SymbolId>>,
    /// By set: the bytes of its variables, each with its padding.
    sizes: Vec<u64>,
    indices: HashMap<Vec<SymbolId>, usize>,
    /// By component, for those that have one: the index of the set that it reaches.
    set_of: Vec<usize>,
}

/// Sets of components that must agree on the start of dynamic LDS, as a union-find forest.
struct DynamicGroups {
    /// By component, if it reaches dynamic LDS.
    parents: Vec<Option<usize>>,
}

impl DynamicGroups {
    fn root(&mut self, mut component: usize) -> Option<usize> {
        loop {
            let parent = self.parents[component]?;
            if parent == component {
                return Some(component);
            }
            self.parents[component] = self.parents[parent];
            component = parent;
        }
    }
}

fn padded_size(variables: &[SymbolId], shapes: &BTreeMap<SymbolId, LdsShape>) -> u64 {
    variables.iter().map(|variable| shapes[variable].size.next_multiple_of(shapes[variable].alignment)).sum()
}

pub(super) fn place_lds(analysis: &ResourceAnalysis<'_, '_>, kernels: &[KernelCalls<'_>]) -> LdsPlacement {
    let unplaced = |kernel: &KernelCalls<'_>| {
        // A callee's addresses are below what the kernels compiled with it have.
        let placed = kernel.stated.lds.max(kernel.all.unseen_fixed_lds.unwrap_or(0)).into();
        KernelLds { placed, size: placed, is_padded: false }
    };
    let mut placement =
        LdsPlacement { addresses: LdsAddresses::default(), kernels: kernels.iter().map(unplaced).collect() };
    let shapes = lds_symbols::variables(analysis.program);
    // A relocatable output leaves its variables for the link that finishes it.
    if !shapes.is_empty() && !analysis.settings.is_relocatable() {
        let users = users_of_components(analysis, kernels);
        place_fixed_variables(analysis, kernels, &shapes, &users, &mut placement);
        place_dynamic_variables(analysis, kernels, &shapes, &users, &mut placement);
    }
    placement
}

fn component_of(analysis: &ResourceAnalysis<'_, '_>, node: NodeId) -> usize {
    analysis.all.component_of[node.0]
}

fn callee_components(analysis: &ResourceAnalysis<'_, '_>, component: usize) -> impl Iterator<Item = usize> {
    let callees = analysis.all.components[component].iter().flat_map(|&member| analysis.graph[member].callees());
    callees.map(|&callee| component_of(analysis, callee)).filter(move |&callee| callee != component)
}

fn variables_of(analysis: &ResourceAnalysis<'_, '_>, component: usize) -> impl Iterator<Item = SymbolId> {
    analysis.all.components[component]
        .iter()
        .flat_map(|&member| analysis.graph[member].usage.lds_variables.iter().copied())
}

fn users_of_components(analysis: &ResourceAnalysis<'_, '_>, kernels: &[KernelCalls<'_>]) -> Vec<KernelUsers> {
    let mut users = vec![KernelUsers::None; analysis.all.components.len()];
    for (index, kernel) in kernels.iter().enumerate() {
        users[component_of(analysis, kernel.node())].include(KernelUsers::One(index));
    }
    for component in (0..users.len()).rev() {
        let of_caller = users[component];
        for callee in callee_components(analysis, component) {
            users[callee].include(of_caller);
        }
    }
    users
}

fn place_fixed_variables(
    analysis: &ResourceAnalysis<'_, '_>,
    kernels: &[KernelCalls<'_>],
    shapes: &BTreeMap<SymbolId, LdsShape>,
    users: &[KernelUsers],
    placement: &mut LdsPlacement,
) {
    let mut users_of: BTreeMap<SymbolId, KernelUsers> = BTreeMap::new();
    for (component, &of_component) in users.iter().enumerate() {
        for variable in variables_of(analysis, component).filter(|variable| !shapes[variable].is_dynamic()) {
            users_of.entry(variable).or_default().include(of_component);
        }
    }
    let is_shared = |variable: &SymbolId| users_of.get(variable) == Some(&KernelUsers::Several);
    let sets = shared_sets(analysis, kernels, shapes, users, is_shared);
    let demands = kernels.iter().zip(&placement.kernels).map(|(kernel, lds)| LdsDemand {
        placed: lds.placed,
        shared_set: sets.set_of[component_of(analysis, kernel.node())],
        private: Vec::new(),
    });
    let mut demands: Vec<_> = demands.collect();
    for (&variable, &users) in &users_of {
        if let KernelUsers::One(kernel) = users {
            demands[kernel].private.push(variable);
        }
    }
    let layout = lds_layout::lay_out(shapes, &sets.sets, &demands);
    for ((lds, demand), size) in placement.kernels.iter_mut().zip(&demands).zip(layout.sizes) {
        lds.size = size;
        lds.is_padded = size > demand.placed + sets.sizes[demand.shared_set] + padded_size(&demand.private, shapes);
    }
    placement.addresses.variables = layout.addresses;
}

/// The shared variables that a component reaches, before they are made one set.
#[derive(Default)]
struct ReachedVariables {
    variables: Vec<SymbolId>,
    sets: Vec<usize>,
}

impl ReachedVariables {
    /// The shorter list moves, so a long chain of calls stays linear.
    fn absorb(&mut self, mut other: Self) {
        if other.variables.len() + other.sets.len() > self.variables.len() + self.sets.len() {
            std::mem::swap(self, &mut other);
        }
        self.variables.append(&mut other.variables);
        self.sets.append(&mut other.sets);
    }
}

/// By component: whether it is a kernel or has several callers. Any other hands its variables to its one caller.
fn components_with_sets(
    analysis: &ResourceAnalysis<'_, '_>,
    kernels: &[KernelCalls<'_>],
    users: &[KernelUsers],
) -> Vec<bool> {
    let mut has_set = vec![false; users.len()];
    let mut first_caller = vec![None; users.len()];
    for component in (0..users.len()).filter(|&component| users[component] != KernelUsers::None) {
        for callee in callee_components(analysis, component) {
            has_set[callee] |= *first_caller[callee].get_or_insert(component) != component;
        }
    }
    for kernel in kernels {
        has_set[component_of(analysis, kernel.node())] = true;
    }
    has_set
}

/// Finds the shared variables that each kernel reaches.
fn shared_sets(
    analysis: &ResourceAnalysis<'_, '_>,
    kernels: &[KernelCalls<'_>],
    shapes: &BTreeMap<SymbolId, LdsShape>,
    users: &[KernelUsers],
    is_shared: impl Fn(&SymbolId) -> bool,
) -> VariableSets {
    let mut sets =
        VariableSets { sets: vec![Vec::new()], sizes: vec![0], indices: HashMap::new(), set_of: vec![0; users.len()] };
    let has_set = components_with_sets(analysis, kernels, users);
    let mut handed_on: HashMap<usize, ReachedVariables> = HashMap::new();
    for component in (0..users.len()).filter(|&component| users[component] != KernelUsers::None) {
        let variables = variables_of(analysis, component).filter(&is_shared).collect();
        let mut reached = ReachedVariables { variables, sets: Vec::new() };
        for callee in callee_components(analysis, component) {
            if has_set[callee] {
                reached.sets.push(sets.set_of[callee]);
            } else if let Some(of_callee) = handed_on.remove(&callee) {
                reached.absorb(of_callee);
            }
        }
        if !has_set[component] {
            handed_on.insert(component, reached);
            continue;
        }
        let of_callees = BTreeSet::from_iter(reached.sets);
        let largest = of_callees.iter().copied().max_by_key(|&set| sets.sizes[set]).unwrap_or(0);
        sets.set_of[component] = largest;
        // Far past the limit, the link fails whatever else is added.
        if sets.sizes[largest] > 16 * u64::from(analysis.processor.lds_limit()) {
            continue;
        }
        let others = of_callees.iter().filter(|&&set| set != largest).flat_map(|&set| &sets.sets[set]).copied();
        let candidates = reached.variables.into_iter().chain(others);
        let mut union: Vec<_> =
            candidates.filter(|variable| sets.sets[largest].binary_search(variable).is_err()).collect();
        if union.is_empty() {
            continue;
        }
        union.extend(&sets.sets[largest]);
        union.sort();
        union.dedup();
        sets.set_of[component] = *sets.indices.entry(union).or_insert_with_key(|union| {
            sets.sizes.push(padded_size(union, shapes));
            sets.sets.push(union.clone());
            sets.sets.len() - 1
        });
    }
    sets
}

/// Dynamic LDS starts where a kernel's fixed size ends. A function has one address for it, so all the kernels that
/// reach the function get the largest fixed size among them.
fn place_dynamic_variables(
    analysis: &ResourceAnalysis<'_, '_>,
    kernels: &[KernelCalls<'_>],
    shapes: &BTreeMap<SymbolId, LdsShape>,
    users: &[KernelUsers],
    placement: &mut LdsPlacement,
) {
    let dynamic_variables =
        |component| variables_of(analysis, component).filter(|variable| shapes[variable].is_dynamic());
    let reached = || (0..users.len()).filter(|&component| users[component] != KernelUsers::None);
    let mut groups = DynamicGroups { parents: vec![None; users.len()] };
    for component in reached() {
        if dynamic_variables(component).next().is_some() {
            groups.parents[component] = Some(component);
        }
        for callee in callee_components(analysis, component) {
            let Some(theirs) = groups.root(callee) else { continue };
            let ours = groups.root(component).unwrap_or(component);
            groups.parents[ours] = Some(theirs);
        }
    }

    // By the root of each group.
    let mut alignments = vec![1; users.len()];
    let mut starts = vec![0; users.len()];
    for component in reached() {
        let Some(root) = groups.root(component) else { continue };
        for variable in dynamic_variables(component) {
            alignments[root] = alignments[root].max(shapes[&variable].alignment);
        }
    }
    let roots: Vec<_> = kernels.iter().map(|kernel| groups.root(component_of(analysis, kernel.node()))).collect();
    for (lds, root) in placement.kernels.iter().zip(&roots) {
        if let &Some(root) = root {
            starts[root] = lds.size.next_multiple_of(alignments[root]).max(starts[root]);
        }
    }
    for (lds, &root) in placement.kernels.iter_mut().zip(&roots) {
        match root {
            Some(root) => {
                lds.is_padded |= starts[root] > lds.size.next_multiple_of(alignments[root]);
                lds.size = starts[root];
            }
            None => lds.is_padded = false,
        }
    }

    for component in reached() {
        let Some(root) = groups.root(component) else { continue };
        for &member in &analysis.all.components[component] {
            let node = &analysis.graph[member];
            let NodeKind::Function(function, _) = node.kind else { continue };
            for variable in node.usage.lds_variables.iter().filter(|variable| shapes[variable].is_dynamic()) {
                placement.addresses.variables.entry(*variable).or_insert(starts[root]);
                placement.addresses.dynamic.insert(function, starts[root]);
            }
        }
    }
}

pub(super) fn assign_lds(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    lds: &KernelLds,
    update: &mut KernelUpdate,
    problems: &mut Vec<ResourceProblem>,
) {
    if kernel.all.unseen_fixed_lds.is_some() {
        problems.push(ResourceProblem::ForeignLds);
    }
    if lds.size == kernel.stated.lds.into() {
        return;
    }
    if lds.size > analysis.processor.lds_limit().into() {
        problems.push(ResourceProblem::TooMuchLds { size: lds.size });
        return;
    }
    update.usage.lds = lds.size as u32;
    update.descriptor.set_lds(update.usage.lds);
    if lds.is_padded {
        problems.push(ResourceProblem::PaddedLds);
    }
    // Without object linking, the start of dynamic LDS is a constant in the code: the size that the kernel stated.
    let has_constant_start = analysis.graph[kernel.node()].usage.may_hold_lds_address
        || (kernel.all.may_hold_lds_address && kernel.stated.lds > 0);
    if lds.size > lds.placed && kernel.all.may_hold_lds_address {
        let block = analysis.metadata.hidden_block(kernel.id, analysis.program.header);
        let uses_dynamic_lds = block.is_some_and(|block| block.listed.contains(HiddenArguments::DYNAMIC_LDS_SIZE));
        if uses_dynamic_lds || has_constant_start {
            problems.push(ResourceProblem::DynamicLdsOverlaps { is_certain: uses_dynamic_lds });
        }
    }
}
