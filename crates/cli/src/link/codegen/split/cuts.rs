//! Where kernels share their callees: which calls may lead from one part into another, and which functions are small
//! enough to be compiled again in each part that calls them.
//!
//! LLVM compiles a callee before its callers, and lets those keep values in the registers that it leaves alone. So a
//! cut never changes a callee's code, but may change the caller's. Only a kernel's calls are cut, because for a kernel
//! the link can tell afterwards whether that has cost anything.

use super::global::Kind;
use super::module::{GlobalId, IrModule};
use super::uses::UseGraph;

/// A function with fewer instructions than this, with those of its callees, has too few registers to hide the cost of
/// a cut.
const LEAST_WEIGHT: usize = 256;
/// Copies may add one instruction for so many of the module's.
const COPY_SHARE: usize = 20;

/// Both tables are by global.
pub(super) struct Cuts {
    /// Whether a kernel's call of it may be cut.
    is_separable: Vec<bool>,
    /// Whether the stack of all that it calls is bounded, and known to LLVM to be so.
    is_bounded: Vec<bool>,
    pub is_copied: Vec<bool>,
}

impl Cuts {
    /// `order` has callers before callees. `is_crowded` says if a global is in a group that is worth breaking up.
    pub fn choose(
        module: &IrModule<'_>,
        graph: &UseGraph,
        order: &[GlobalId],
        is_crowded: impl Fn(GlobalId) -> bool,
        parts: usize,
    ) -> Self {
        let count = module.globals.len();
        let mut weights = vec![0_usize; count];
        let mut cuts =
            Self { is_separable: vec![false; count], is_bounded: vec![false; count], is_copied: vec![false; count] };
        for &id in order.iter().rev() {
            let global = &module.globals[id];
            let users = graph.users[id];
            weights[id] =
                graph.callees(id).fold(graph.uses[id].weight, |sum, callee| sum.saturating_add(weights[callee]));
            cuts.is_bounded[id] = !graph.uses[id].calls_pointer
                && graph.callees(id).all(|callee| cuts.is_bounded[callee] && module.has_attribute(callee, "norecurse"));
            // Any other function saves no registers for its callers, as long as it is local.
            let follows_convention = !global.is_local() || users.has_tail_call || users.is_address_taken;
            cuts.is_separable[id] = global.kind == Kind::Function
                && follows_convention
                && weights[id] >= LEAST_WEIGHT
                && is_crowded(id)
                && !module.has_attribute(id, "alwaysinline");
        }

        let instances = cuts.instances(module, graph, order, parts);
        let mut shared: Vec<_> = (0..count).filter(|&id| instances[id] > 1 && is_crowded(id)).collect();
        shared.sort_by_key(|&id| (weights[id], module.globals[id].name));
        let mut budget = graph.uses.iter().map(|uses| uses.weight).sum::<usize>() / COPY_SHARE;
        for id in shared {
            let cost = graph.uses[id].weight * (instances[id] - 1);
            if cost <= budget && cuts.can_copy(module, graph, id) {
                budget -= cost;
                cuts.is_copied[id] = true;
            }
        }
        cuts
    }

    pub fn is_cut(&self, module: &IrModule<'_>, caller: GlobalId, callee: GlobalId) -> bool {
        module.globals[caller].kind == Kind::Kernel
            && self.is_bounded[caller]
            && self.is_separable[callee]
            && !self.is_copied[callee]
    }

    /// By global: in how many parts it could be needed at most.
    fn instances(&self, module: &IrModule<'_>, graph: &UseGraph, order: &[GlobalId], parts: usize) -> Vec<usize> {
        let mut instances = vec![0; order.len()];
        for &caller in order {
            let own = instances[caller].max(1);
            for callee in graph.callees(caller).filter(|&callee| !self.is_cut(module, caller, callee)) {
                instances[callee] = parts.min(instances[callee] + own);
            }
        }
        instances
    }

    /// A copy must have the same code as the original, and nobody may be able to tell them apart.
    fn can_copy(&self, module: &IrModule<'_>, graph: &UseGraph, id: GlobalId) -> bool {
        let users = graph.users[id];
        let uses = &graph.uses[id];
        let is_tied =
            |&used: &GlobalId| module.globals[used].is_definition && module.globals[used].kind != Kind::Variable;
        module.globals[id].is_local()
            && !(users.is_address_taken || users.is_in_metadata || users.is_in_assembly)
            && users.has_tail_call != users.has_plain_call
            && uses.in_assembly.is_empty()
            && !uses.addresses.iter().any(is_tied)
            && graph.callees(id).all(|callee| self.is_copied[callee])
    }
}
