//! The groups of globals that must be compiled together for each kernel to come out as under full LTO.

use std::collections::HashMap;

use super::cuts::Cuts;
use super::global::Kind;
use super::module::{GlobalId, IrModule};
use super::uses::UseGraph;

/// Before this, LLVM's code generator takes the attributes of a function from all its callers.
const EARLY_ATTRIBUTES_LLVM: u32 = 18;
/// Before this, LLVM gives the LDS of functions to each kernel that has a call or inline assembly.
const REACHED_LDS_LLVM: u32 = 16;
/// A group is worth breaking up if it has more than one in so many of the module's instructions.
const CROWDED_SHARE: usize = 8;

/// What is known of a link, beyond its module.
#[derive(Clone, Copy)]
pub(super) struct Circumstances {
    pub llvm_version: u32,
    pub has_machine_code: bool,
    /// Whether LLVM is done with LDS, even if it has left variables for the link to place.
    pub is_lds_lowered: bool,
    pub may_cut: bool,
}

pub(super) struct Groups {
    /// By global: the group that defines it. Each part that uses any other global has a copy.
    pub group_of: Vec<Option<usize>>,
    /// The group of the variables.
    pub data: usize,
    /// By global: whether it is a kernel that calls into another group directly.
    pub calls_out: Vec<bool>,
    /// Whether a kernel may be without a function that it calls, directly or through a pointer.
    pub is_cut: bool,
}

impl Groups {
    pub fn find(module: &IrModule<'_>, graph: &UseGraph, circumstances: Circumstances, parts: usize) -> Self {
        let grouper = Grouper { module, graph, circumstances };
        let order = graph.callers_first();
        let whole = grouper.group(None, order.is_none());
        let Some(order) = order.filter(|_| parts > 1 && grouper.allows_cuts()) else { return whole };

        let mut weights = vec![0; module.globals.len() + 1];
        for (group, uses) in whole.group_of.iter().zip(&graph.uses) {
            group.iter().for_each(|&group| weights[group] += uses.weight);
        }
        let limit = weights.iter().sum::<usize>() / CROWDED_SHARE;
        let is_crowded = |id: GlobalId| {
            module.globals[id].kind == Kind::Function && whole.group_of[id].is_some_and(|group| weights[group] > limit)
        };
        if !(0..module.globals.len()).any(is_crowded) {
            return whole;
        }
        grouper.group(Some(&Cuts::choose(module, graph, &order, is_crowded, parts)), false)
    }
}

struct Grouper<'m, 't> {
    module: &'m IrModule<'t>,
    graph: &'m UseGraph,
    circumstances: Circumstances,
}

impl Grouper<'_, '_> {
    fn ids(&self) -> std::ops::Range<GlobalId> {
        0..self.module.globals.len()
    }

    fn allows_cuts(&self) -> bool {
        self.circumstances.may_cut
            && self.circumstances.llvm_version >= EARLY_ATTRIBUTES_LLVM
            && !self.circumstances.has_machine_code
            && !self.has_constructors()
            && !self.graph.uses.iter().any(|uses| uses.calls_unknown)
            && !self.unplaced_lds().contains(&true)
    }

    fn has_constructors(&self) -> bool {
        ["@llvm.global_ctors", "@llvm.global_dtors"].iter().any(|name| self.module.ids.contains_key(name))
    }

    /// By global: whether it is an LDS variable that more than kernels use, and that LLVM has yet to place.
    fn unplaced_lds(&self) -> Vec<bool> {
        let globals = &self.module.globals;
        let mut is_unplaced = vec![false; globals.len()];
        if self.circumstances.is_lds_lowered {
            return is_unplaced;
        }
        for (user, uses) in globals.iter().zip(&self.graph.uses) {
            if user.kind != Kind::Kernel && !user.is_used_list() {
                uses.addresses
                    .iter()
                    .for_each(|&id| is_unplaced[id] |= globals[id].is_lds() && !globals[id].is_placed());
            }
        }
        is_unplaced
    }

    fn is_copied(&self, id: GlobalId, cuts: Option<&Cuts>) -> bool {
        let global = &self.module.globals[id];
        let is_tied = |&used: &GlobalId| self.module.globals[used].kind != Kind::Variable;
        let is_plain_literal = global.is_literal()
            && !self.graph.users[id].is_in_assembly
            && !self.graph.uses[id].addresses.iter().any(is_tied);
        !global.is_definition
            || global.is_lds()
            || global.is_lds_table()
            || global.is_used_list()
            || is_plain_literal
            || cuts.is_some_and(|cuts| cuts.is_copied[id])
    }

    fn group(&self, cuts: Option<&Cuts>, has_recursion: bool) -> Groups {
        let globals = &self.module.globals;
        let data = globals.len();
        let is_owned: Vec<_> = self.ids().map(|id| !self.is_copied(id, cuts)).collect();
        let mut sets = DisjointSets::new(data + 1);
        let mut calls_out = vec![false; data];
        let mut comdats = HashMap::new();
        for id in self.ids().filter(|&id| is_owned[id]) {
            for callee in self.graph.callees(id).filter(|&callee| is_owned[callee]) {
                if cuts.is_some_and(|cuts| cuts.is_cut(self.module, id, callee)) {
                    calls_out[id] = true;
                } else {
                    sets.join(id, callee);
                }
            }
            self.ties_of(id).filter(|&other| is_owned[other]).for_each(|other| sets.join(id, other));
            if let Some(comdat) = globals[id].comdat.filter(|_| !globals[id].is_local()) {
                sets.join(id, *comdats.entry(comdat).or_insert(id));
            }
        }
        // Variables stay apart from code where they can, so that an edit to either leaves the other's part as it was.
        let mut has_code = vec![false; data + 1];
        self.ids().filter(|&id| globals[id].is_code()).for_each(|id| has_code[sets.find(id)] = true);
        let variables: Vec<_> = self.ids().filter(|&id| is_owned[id] && !has_code[sets.find(id)]).collect();
        variables.into_iter().for_each(|id| sets.join(data, id));

        if cuts.is_none() {
            let mut entangled = self.entangled(has_recursion);
            entangled.retain(|&id| is_owned[id]);
            entangled.iter().for_each(|&id| sets.join(entangled[0], id));
        }
        let group_of = self.ids().map(|id| if is_owned[id] { Some(sets.find(id)) } else { None }).collect();
        Groups { group_of, data: sets.find(data), calls_out, is_cut: cuts.is_some() }
    }

    /// What must be in the same part as `id`, apart from its callees.
    fn ties_of(&self, id: GlobalId) -> impl Iterator<Item = GlobalId> {
        let user = &self.module.globals[id];
        let uses = &self.graph.uses[id];
        let is_tied = move |&used: &GlobalId| {
            let used = &self.module.globals[used];
            match used.kind {
                Kind::Alias => true,
                Kind::Kernel => used.is_local() || user.kind != Kind::Variable,
                Kind::Function => user.kind != Kind::Variable,
                Kind::Variable => user.kind == Kind::Alias,
            }
        };
        uses.addresses.iter().copied().filter(is_tied).chain(uses.in_assembly.iter().copied())
    }

    /// The globals whose code or resources depend on one another without a direct call.
    fn entangled(&self, has_recursion: bool) -> Vec<GlobalId> {
        let globals = &self.module.globals;
        let uses = &self.graph.uses;
        let is_unplaced = self.unplaced_lds();
        let any_call_brings_lds = self.circumstances.llvm_version < REACHED_LDS_LLVM && is_unplaced.contains(&true);
        // For a call that it cannot follow, LLVM charges the registers of the module's largest function. The kernels
        // that it adds to run constructors make such calls.
        let is_open = |id: GlobalId| uses[id].calls_pointer || uses[id].calls_unknown;
        let needs_all_functions =
            has_recursion || self.circumstances.has_machine_code || self.has_constructors() || self.ids().any(is_open);
        let is_entangled = |&id: &GlobalId| {
            is_open(id)
                || (needs_all_functions && globals[id].kind == Kind::Function)
                || (any_call_brings_lds && (uses[id].has_assembly || !uses[id].calls.is_empty()))
                || globals[id].linkage == "appending"
                || uses[id].addresses.iter().any(|&used| is_unplaced[used])
        };
        self.ids().filter(is_entangled).collect()
    }
}

/// A union-find forest.
struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    fn join(&mut self, first: usize, second: usize) {
        let root = self.find(second);
        self.parents[root] = self.find(first);
    }
}
