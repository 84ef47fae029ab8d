//! Gives addresses to LDS variables of a fixed size.
//!
//! Functions are shared among kernels, so each variable gets one address for all of them. Variables that no kernel
//! uses together may overlap.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::code_object::lds_symbols::LdsShape;
use crate::code_object::program::SymbolId;

/// What one kernel needs.
pub(super) struct LdsDemand {
    /// What the compiler has placed already, from address 0.
    pub placed: u64,
    /// The index of the set of variables that it shares with other kernels.
    pub shared_set: usize,
    /// The variables that only this kernel reaches.
    pub private: Vec<SymbolId>,
}

#[derive(Default)]
pub(super) struct LdsLayout {
    /// A variable that no kernel uses is absent.
    pub addresses: BTreeMap<SymbolId, u64>,
    /// By demand.
    pub sizes: Vec<u64>,
}

/// The kernels that have the same shared variables above the same start. They are laid out as one.
struct KernelGroup {
    kernels: usize,
    end: u64,
}

/// Each variable goes just above all that its kernels have so far. Those with the most kernels go first, since every
/// one of these pays for the space below.
pub(super) fn lay_out(
    shapes: &BTreeMap<SymbolId, LdsShape>,
    sets: &[Vec<SymbolId>],
    demands: &[LdsDemand],
) -> LdsLayout {
    let mut groups = Vec::new();
    let mut group_of = BTreeMap::new();
    let mut users: BTreeMap<SymbolId, Vec<usize>> = BTreeMap::new();
    for demand in demands {
        let group = *group_of.entry((demand.shared_set, demand.placed)).or_insert_with(|| {
            for &variable in &sets[demand.shared_set] {
                users.entry(variable).or_default().push(groups.len());
            }
            groups.push(KernelGroup { kernels: 0, end: demand.placed });
            groups.len() - 1
        });
        groups[group].kernels += 1;
    }

    let packing_order = |variable: &SymbolId| (Reverse(shapes[variable].alignment), shapes[variable].size, *variable);
    let mut shared = Vec::from_iter(users);
    shared.sort_by_cached_key(|(variable, users)| {
        (Reverse(users.iter().map(|&user| groups[user].kernels).sum::<usize>()), packing_order(variable))
    });
    let mut layout = LdsLayout::default();
    for (variable, users) in shared {
        let below = users.iter().map(|&user| groups[user].end).max().unwrap_or(0);
        let end = layout.place(variable, shapes[&variable], below);
        for user in users {
            groups[user].end = end;
        }
    }

    for demand in demands {
        let mut private = demand.private.clone();
        private.sort_by_key(packing_order);
        let mut end = groups[group_of[&(demand.shared_set, demand.placed)]].end;
        for variable in private {
            end = layout.place(variable, shapes[&variable], end);
        }
        layout.sizes.push(end);
    }
    layout
}

impl LdsLayout {
    /// Puts a variable at `lowest` or just above, and gives its end.
    fn place(&mut self, variable: SymbolId, shape: LdsShape, lowest: u64) -> u64 {
        let address = lowest.next_multiple_of(shape.alignment);
        self.addresses.insert(variable, address);
        address + shape.size
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code_object::program::ObjectId;

    #[test]
    fn no_kernel_sees_two_variables_overlap() {
        let mut state = 1u64;
        let mut random = |bound: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) % bound
        };
        let variable = |index| SymbolId { object: ObjectId(0), index };
        for _ in 0..500 {
            let shapes =
                (0..14).map(|index| (variable(index), LdsShape { alignment: 1 << random(6), size: 1 + random(90) }));
            let shapes: BTreeMap<_, _> = shapes.collect();
            let sets: Vec<Vec<_>> = (0..3).map(|_| (0..8).filter(|_| random(3) == 0).map(variable).collect()).collect();
            let demand = |kernel: usize| LdsDemand {
                placed: random(2) * 36,
                shared_set: random(3) as usize,
                private: vec![variable(8 + kernel)],
            };
            let demands: Vec<_> = (0..6).map(demand).collect();
            let layout = lay_out(&shapes, &sets, &demands);
            for (demand, &size) in demands.iter().zip(&layout.sizes) {
                let variables = sets[demand.shared_set].iter().chain(&demand.private);
                let mut parts: Vec<_> =
                    variables.map(|variable| (layout.addresses[variable], shapes[variable])).collect();
                parts.sort_by_key(|(address, _)| *address);
                let mut end = demand.placed;
                for (address, shape) in parts {
                    assert!(address >= end && address % shape.alignment == 0);
                    end = address + shape.size;
                }
                assert_eq!(end, size);
            }
        }
    }
}
