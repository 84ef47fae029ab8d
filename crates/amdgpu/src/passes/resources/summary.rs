//! Sums up the call graph: what a function needs together with all that it may call.
//!
//! Functions that may call each other form a component and share one summary. Components come callees first, so
//! one pass is enough.

use std::ops::Index;

use super::components::components;
use super::function::Doubts;
use super::graph::{CallGraph, CallNode, NodeId, NodeKind};
use super::hidden_argument_use::HiddenArgumentUse;
use crate::code_object::descriptor::RegisterCounts;
use crate::code_object::program::ObjectId;

#[derive(Clone, Copy, Default)]
pub(super) struct UsageSummary {
    pub registers: RegisterCounts,
    pub unnamed_vgprs: u32,
    /// The bytes of the deepest chain of frames, where recursion counts as its largest frame.
    pub stack: u64,
    /// The same, where recursion counts as all its frames once.
    pub stack_with_cycles: u64,
    /// The most bytes that are in use at a call that may leave the link.
    pub stack_at_exit: Option<u64>,
    /// Where the deepest chain goes on, outside of this component.
    pub deepest: Option<NodeId>,
    /// Whether this very component is recursive, and not just something that it calls.
    pub is_cycle: bool,
    pub doubts: Doubts,
    /// The wave sizes, each of which is a bit of its own.
    pub wave_sizes: u32,
    pub hidden_arguments: HiddenArgumentUse,
    pub origin: CodeOrigin,
    /// If LDS is accessed at addresses that a compiler chose, a size that those lie within.
    fixed_lds: Option<u32>,
    fixed_lds_origin: CodeOrigin,
    /// The same, for the accesses behind a call that the caller's compiler did not see through.
    pub unseen_fixed_lds: Option<u32>,
    pub may_hold_lds_address: bool,
}

/// Whether one run of the compiler saw all of some code.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum CodeOrigin {
    #[default]
    NoCode,
    Object(ObjectId),
    Several,
}

impl CodeOrigin {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::NoCode, origin) | (origin, Self::NoCode) => origin,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

impl UsageSummary {
    fn of(node: &CallNode) -> Self {
        let usage = &node.usage;
        let own_origin = node.object().map_or(CodeOrigin::NoCode, CodeOrigin::Object);
        let is_unfinished = usage.has_unseen_callees || matches!(node.kind, NodeKind::Undefined(_));
        Self {
            registers: usage.registers,
            unnamed_vgprs: usage.unnamed_vgprs,
            stack: node.outgoing_arguments.into(),
            stack_with_cycles: node.outgoing_arguments.into(),
            stack_at_exit: if node.object().is_none() { Some(0) } else { None },
            doubts: usage.doubts,
            wave_sizes: usage.wave_size.unwrap_or(0),
            hidden_arguments: usage.hidden_arguments,
            origin: if is_unfinished { CodeOrigin::Several } else { own_origin },
            fixed_lds: usage.fixed_lds,
            fixed_lds_origin: if usage.fixed_lds.is_some() { own_origin } else { CodeOrigin::NoCode },
            may_hold_lds_address: usage.may_hold_lds_address,
            ..Self::default()
        }
    }

    fn include(&mut self, other: &Self) {
        self.registers = self.registers.max(other.registers);
        self.unnamed_vgprs = self.unnamed_vgprs.max(other.unnamed_vgprs);
        self.stack = self.stack.max(other.stack);
        self.stack_with_cycles = self.stack_with_cycles.max(other.stack_with_cycles);
        self.stack_at_exit = self.stack_at_exit.max(other.stack_at_exit);
        self.doubts |= other.doubts;
        self.wave_sizes |= other.wave_sizes;
        self.hidden_arguments = self.hidden_arguments.union(other.hidden_arguments);
        self.origin = self.origin.join(other.origin);
        self.fixed_lds = self.fixed_lds.max(other.fixed_lds);
        self.fixed_lds_origin = self.fixed_lds_origin.join(other.fixed_lds_origin);
        self.unseen_fixed_lds = self.unseen_fixed_lds.max(other.unseen_fixed_lds);
        self.may_hold_lds_address |= other.may_hold_lds_address;
    }
}

/// Which calls a sum follows.
#[derive(Clone, Copy)]
pub(super) enum CallEdges {
    Direct,
    All,
}

pub(super) struct UsageSummaries {
    /// Each comes after all that it reaches.
    pub components: Vec<Vec<NodeId>>,
    /// By node: the index of its component.
    pub component_of: Vec<usize>,
    /// By component.
    summaries: Vec<UsageSummary>,
}

impl UsageSummaries {
    pub fn new(graph: &CallGraph, edges: CallEdges) -> Self {
        let callees = |node: NodeId| match edges {
            CallEdges::Direct => graph[node].direct_callees(),
            CallEdges::All => graph[node].callees(),
        };
        let components = components(graph.nodes.len(), callees);
        let mut component_of = vec![0; graph.nodes.len()];
        for (index, members) in components.iter().enumerate() {
            for member in members {
                component_of[member.0] = index;
            }
        }
        let mut sums = Self { summaries: Vec::with_capacity(components.len()), components, component_of };
        for index in 0..sums.components.len() {
            sums.summaries.push(sums.sum_up(graph, index, callees));
        }
        sums
    }

    fn sum_up<'g>(
        &self,
        graph: &CallGraph,
        component: usize,
        callees: impl Fn(NodeId) -> &'g [NodeId],
    ) -> UsageSummary {
        let members = &self.components[component];
        let mut sum = UsageSummary::default();
        for &member in members {
            sum.include(&UsageSummary::of(&graph[member]));
            for &callee in callees(member) {
                if self.component_of[callee.0] == component {
                    sum.is_cycle = true;
                    sum.doubts |= Doubts::RECURSION;
                    continue;
                }
                if self[callee].stack > sum.stack {
                    sum.deepest = Some(callee);
                }
                sum.include(&self[callee]);
            }
        }
        let frames = members.iter().map(|&member| u64::from(graph[member].usage.frame));
        let largest_frame = frames.clone().max().unwrap_or(0);
        sum.stack += largest_frame;
        sum.stack_at_exit = sum.stack_at_exit.map(|bytes| bytes + largest_frame);
        sum.stack_with_cycles += frames.sum::<u64>();

        for &member in members {
            if graph[member].kind == NodeKind::Pointer
                && sum.doubts.intersects(Doubts::UNKNOWN_FRAME | Doubts::UNDECODED)
            {
                sum.doubts |= Doubts::UNCOUNTED_FRAME;
            }
            for &callee in callees(member) {
                let behind = if self.component_of[callee.0] == component { sum } else { self[callee] };
                if hides_lds(&graph[member], &graph[callee], &behind) {
                    sum.unseen_fixed_lds = sum.unseen_fixed_lds.max(behind.fixed_lds);
                }
            }
        }
        sum
    }
}

/// Whether the compiler of `caller` could not know of the LDS that is accessed behind a call.
fn hides_lds(caller: &CallNode, callee: &CallNode, behind: &UsageSummary) -> bool {
    let Some(object) = caller.object() else { return false };
    let is_in_same_object = match callee.kind {
        NodeKind::Pointer => behind.fixed_lds_origin == CodeOrigin::Object(object),
        _ => callee.object() == Some(object),
    };
    !is_in_same_object || caller.usage.is_in_joined_object
}

impl Index<NodeId> for UsageSummaries {
    type Output = UsageSummary;

    fn index(&self, node: NodeId) -> &UsageSummary {
        &self.summaries[self.component_of[node.0]]
    }
}
