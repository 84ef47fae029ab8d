//! Sums up the call graph: what a function needs together with all that it may call.
//!
//! Functions that may call each other form a component and have the same needs. Tarjan's algorithm finds the
//! components callees first, so one pass is enough. It keeps its own stack, as call chains may be of any length.

use super::graph::{Graph, Node, NodeId, Subject};
use crate::decode::Registers;
use crate::program::{ObjectId, Program};

#[derive(Clone, Copy, Default)]
pub(super) struct Needs {
    pub registers: Registers,
    pub unnamed_vgprs: u32,
    pub has_unknown_registers: bool,
    /// The bytes of the deepest chain of frames, where recursion counts as its largest frame.
    pub stack: u64,
    /// The same, where recursion counts as all its frames once.
    pub stack_with_cycles: u64,
    /// Where the deepest chain goes on, outside of this component.
    pub deepest: Option<NodeId>,
    pub has_unknown_frame: bool,
    pub has_dynamic_frame: bool,
    pub is_recursive: bool,
    /// Whether this very component is recursive, and not just something that it calls.
    pub is_cycle: bool,
    /// The wave sizes, each of which is a bit of its own.
    pub wave_sizes: u32,
    pub has_lds_variables: bool,
    pub has_fixed_lds: bool,
    pub has_missing_code: bool,
    pub origin: Origin,
}

/// Whether one run of the compiler saw all of some code.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Origin {
    #[default]
    NoCode,
    Object(ObjectId),
    Several,
}

impl Needs {
    fn of(node: &Node, program: &Program<'_>) -> Self {
        Self {
            registers: node.registers,
            unnamed_vgprs: node.unnamed_vgprs,
            has_unknown_registers: node.has_unknown_registers,
            has_unknown_frame: node.has_unknown_frame,
            has_dynamic_frame: node.has_dynamic_frame,
            wave_sizes: node.wave_size.unwrap_or(0),
            has_lds_variables: !node.lds_variables.is_empty(),
            has_fixed_lds: node.has_fixed_lds,
            has_missing_code: matches!(node.subject, Subject::Missing(_)),
            origin: match node.subject {
                Subject::IndirectCall => Origin::NoCode,
                Subject::Function(function) if !node.is_unfinished => Origin::Object(program[function].place.object),
                _ => Origin::Several,
            },
            ..Self::default()
        }
    }

    fn include(&mut self, other: &Self) {
        self.registers = self.registers.max(other.registers);
        self.unnamed_vgprs = self.unnamed_vgprs.max(other.unnamed_vgprs);
        self.has_unknown_registers |= other.has_unknown_registers;
        self.stack = self.stack.max(other.stack);
        self.stack_with_cycles = self.stack_with_cycles.max(other.stack_with_cycles);
        self.has_unknown_frame |= other.has_unknown_frame;
        self.has_dynamic_frame |= other.has_dynamic_frame;
        self.is_recursive |= other.is_recursive;
        self.wave_sizes |= other.wave_sizes;
        self.has_lds_variables |= other.has_lds_variables;
        self.has_fixed_lds |= other.has_fixed_lds;
        self.has_missing_code |= other.has_missing_code;
        self.origin = match (self.origin, other.origin) {
            (Origin::NoCode, origin) | (origin, Origin::NoCode) => origin,
            (ours, theirs) if ours == theirs => ours,
            _ => Origin::Several,
        };
    }
}

/// By node.
pub(super) fn sum_up(graph: &Graph, program: &Program<'_>) -> Vec<Needs> {
    let mut needs: Vec<Option<Needs>> = vec![None; graph.nodes.len()];
    for component in components(graph.nodes.len(), |node| &graph[node].callees) {
        let mut sum = Needs::default();
        for &member in &component {
            sum.include(&Needs::of(&graph[member], program));
            for &callee in &graph[member].callees {
                // Only the members of this component have no needs yet.
                let Some(theirs) = &needs[callee.0] else {
                    (sum.is_recursive, sum.is_cycle) = (true, true);
                    continue;
                };
                if theirs.stack > sum.stack {
                    sum.deepest = Some(callee);
                }
                sum.include(theirs);
            }
        }
        let frames = component.iter().map(|&member| u64::from(graph[member].frame));
        sum.stack += frames.clone().max().unwrap_or(0);
        sum.stack_with_cycles += frames.sum::<u64>();
        component.iter().for_each(|member| needs[member.0] = Some(sum));
    }
    needs.into_iter().flatten().collect()
}

/// The strongly connected components, each after all that it reaches.
fn components<'g>(count: usize, callees: impl Fn(NodeId) -> &'g [NodeId]) -> Vec<Vec<NodeId>> {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;
    let mut components = Vec::new();
    // For an open node, the least height in `open`, from 1, of a node that it is known to reach.
    let mut lowest = vec![UNSEEN; count];
    let mut open = Vec::new();
    let mut path = Vec::new();
    for start in (0..count).map(NodeId) {
        let mut next = Some(start).filter(|start| lowest[start.0] == UNSEEN);
        loop {
            if let Some(node) = next.take() {
                open.push(node);
                lowest[node.0] = open.len();
                path.push((node, open.len(), callees(node)));
            }
            let Some((node, height, rest)) = path.last_mut() else { break };
            match rest.first() {
                Some(&callee) if lowest[callee.0] == UNSEEN => next = Some(callee),
                Some(&callee) => {
                    lowest[node.0] = lowest[node.0].min(lowest[callee.0]);
                    *rest = &rest[1..];
                }
                None => {
                    if lowest[node.0] == *height {
                        let component = open.split_off(*height - 1);
                        component.iter().for_each(|member| lowest[member.0] = DONE);
                        components.push(component);
                    }
                    path.pop();
                }
            }
        }
    }
    components
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_agree_with_reachability_in_all_graphs_of_four_nodes() {
        for edges in 0..=u16::MAX {
            let mut reaches: [[bool; 4]; 4] =
                std::array::from_fn(|a| std::array::from_fn(|b| edges >> (4 * a + b) & 1 != 0));
            let lists = reaches.map(|row| (0..4).filter(|&b| row[b]).map(NodeId).collect::<Vec<_>>());
            for (via, a, b) in (0..64).map(|n| (n / 16, n / 4 % 4, n % 4)) {
                reaches[a][b] |= a == b || reaches[a][via] && reaches[via][b];
            }
            let found = components(4, |node| &lists[node.0]);
            let rank = |node| found.iter().position(|component| component.contains(&NodeId(node))).unwrap();
            for (a, b) in (0..16).map(|n| (n / 4, n % 4)) {
                assert_eq!(rank(a) == rank(b), reaches[a][b] && reaches[b][a], "{edges:#x}");
                assert!(!reaches[a][b] || rank(b) <= rank(a), "{edges:#x}");
            }
        }
    }

    #[test]
    fn a_long_chain_needs_no_recursion() {
        let next: Vec<_> = (1..=200_000).map(|node| [NodeId(node % 200_000)]).collect();
        assert_eq!(components(next.len(), |node| &next[node.0]).len(), 1);
    }
}
