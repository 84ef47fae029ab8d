//! Finds the strongly connected components of the call graph: the sets of functions that may call each other.
//!
//! This is Tarjan's algorithm. It keeps its own stack, as call chains may be of any length.

use super::graph::NodeId;

/// A node on the path of the search.
struct PathStep<'g> {
    node: NodeId,
    /// Its height among the open nodes, from 1.
    height: usize,
    /// The callees that are still to be looked at.
    rest: &'g [NodeId],
}

/// The strongly connected components, each after all that it reaches.
pub(super) fn components<'g>(count: usize, callees: impl Fn(NodeId) -> &'g [NodeId]) -> Vec<Vec<NodeId>> {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;
    let mut components = Vec::new();
    // For an open node, the least height in `open`, from 1, of a node that it is known to reach.
    let mut lowest = vec![UNSEEN; count];
    let mut open = Vec::new();
    let mut path = Vec::new();
    for start in (0..count).map(NodeId) {
        if lowest[start.0] != UNSEEN {
            continue;
        }
        let mut next = Some(start);
        loop {
            if let Some(node) = next.take() {
                open.push(node);
                lowest[node.0] = open.len();
                path.push(PathStep { node, height: open.len(), rest: callees(node) });
            }
            let Some(PathStep { node, height, rest }) = path.last_mut() else { break };
            match rest.first() {
                Some(&callee) if lowest[callee.0] == UNSEEN => next = Some(callee),
                Some(&callee) => {
                    lowest[node.0] = lowest[node.0].min(lowest[callee.0]);
                    *rest = &rest[1..];
                }
                None => {
                    if lowest[node.0] == *height {
                        let component = open.split_off(*height - 1);
                        for member in &component {
                            lowest[member.0] = DONE;
                        }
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
