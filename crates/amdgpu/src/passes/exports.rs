//! Decides which symbols of the machine code stay global, and which kernels the runtime is told of.
//!
//! This takes two steps around liveness. [`Claims`] are what the options say, and give the roots. Some symbols stay
//! only if device code reaches them, so [`Exports`] are settled afterwards. A kernel's function and descriptor
//! always share one fate.

use std::collections::{BTreeMap, HashSet};

use offld_linker::options::Name;

use crate::bitcode::Withheld;
use crate::code_object::lds_symbols;
use crate::code_object::program::{Kernel, KernelId, Program, SymbolId};
use crate::options::policy::Policy;
use crate::passes::liveness::Liveness;
use crate::passes::note::Metadata;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    /// It is alive and exported, even if its visibility or a version script says otherwise.
    Exported,
    /// The same, if device code reaches it. If not, it goes.
    IfReached,
    /// It is not exported.
    Internal,
    /// It is what its object and the engine make of it.
    Unchanged,
}

pub(crate) struct Claims {
    /// By kernel.
    kernels: Vec<Claim>,
    /// The global definitions that are not part of a kernel.
    others: Vec<(SymbolId, Claim)>,
}

/// What is done to a definition, and to every mention of its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    Export,
    Hide,
}

#[derive(Default)]
pub(crate) struct Exports {
    pub changes: BTreeMap<SymbolId, Change>,
    /// By kernel: whether the note lists it.
    pub listed: Vec<bool>,
    pub dropped_kernels: Vec<Name>,
    pub dropped_variables: Vec<Name>,
}

/// Whether the engine, left to itself, shows a definition to whatever uses the output.
fn is_public(program: &Program<'_>, policy: &Policy, symbol: SymbolId) -> bool {
    if policy.is_shared() { program.is_exported(symbol) } else { program[symbol].is_visible() }
}

impl Claims {
    pub fn new(program: &Program<'_>, metadata: &Metadata<'_>, policy: &Policy, withheld: &Withheld<'_>) -> Self {
        let unused: HashSet<_> = withheld.kernels.iter().collect();
        let claim_kernel = |(id, kernel): (KernelId, &Kernel<'_>)| {
            let is_public = kernel.symbols().any(|symbol| is_public(program, policy, symbol));
            let is_run_unasked = metadata.of(id).is_some_and(|entry| entry.is_init_or_fini);
            if !kernel.prevails {
                Claim::Unchanged
            } else if is_run_unasked || policy.exports_kernel(kernel.name) {
                Claim::Exported
            } else if unused.contains(&kernel.name) || is_public && !policy.host_launches(kernel.name) {
                Claim::IfReached
            } else if is_public {
                Claim::Exported
            } else {
                Claim::Unchanged
            }
        };
        let of_kernels: HashSet<_> = program.kernels.iter().flat_map(Kernel::symbols).collect();
        let others =
            program.global_definitions().filter(|(id, it)| !of_kernels.contains(id) && !lds_symbols::is_variable(it));
        let others = others.map(|(id, symbol)| {
            let is_function = program.place_of(id).is_some_and(|place| program.section_at(place).is_code());
            let claim = if policy.exports(symbol.name) {
                Claim::Exported
            } else if is_function && (policy.internalizes() || withheld.internal.contains(symbol.name)) {
                Claim::Internal
            } else if !is_public(program, policy, id) {
                Claim::Unchanged
            } else if is_function || policy.host_looks_up(symbol.name) {
                Claim::Exported
            } else {
                Claim::IfReached
            };
            (id, claim)
        });
        Self { kernels: program.kernels().map(claim_kernel).collect(), others: others.collect() }
    }

    /// The symbols that are alive whatever refers to them. As in lld, a relocatable output has none of its own
    /// accord: only `-u` and its kin make roots there.
    pub fn roots(&self, program: &Program<'_>, policy: &Policy) -> Vec<SymbolId> {
        if policy.is_relocatable() && !policy.internalizes() {
            return Vec::new();
        }
        let is_root = |claim: Claim| claim == Claim::Exported || policy.is_relocatable() && claim == Claim::Unchanged;
        let kernels = program.kernels.iter().zip(&self.kernels).filter(|(it, claim)| it.prevails && is_root(**claim));
        let others = self.others.iter().filter(|(_, claim)| is_root(*claim)).map(|&(symbol, _)| symbol);
        kernels.flat_map(|(kernel, _)| kernel.symbols()).chain(others).collect()
    }

    pub fn settle(&self, program: &Program<'_>, live: &Liveness, policy: &Policy, withheld: &Withheld<'_>) -> Exports {
        let mut exports = Exports::default();
        for ((id, kernel), &claim) in program.kernels().zip(&self.kernels) {
            let is_live = kernel.prevails && live.holds_kernel(id);
            let is_listed = match claim {
                Claim::Exported | Claim::IfReached => is_live,
                // A kernel that its own source hides keeps its entry, as with lld, unless it is collected.
                _ if policy.is_shared() => {
                    is_live && !policy.collects_garbage() && !program[kernel.descriptor_symbol].is_visible()
                }
                _ => is_live,
            };
            kernel.symbols().for_each(|symbol| exports.apply(claim, is_live, symbol, program, policy));
            exports.listed.push(is_listed);
            if kernel.prevails && !is_live {
                exports.dropped_kernels.push(kernel.name.to_vec());
            }
        }
        for &(symbol, claim) in &self.others {
            let is_live = live.holds_symbol(program, symbol);
            exports.apply(claim, is_live, symbol, program, policy);
            if claim == Claim::IfReached && !is_live {
                exports.dropped_variables.push(program[symbol].name.to_vec());
            }
        }
        exports.add_dropped_from_bitcode(program, live, withheld);
        exports
    }
}

impl Exports {
    fn apply(&mut self, claim: Claim, is_live: bool, symbol: SymbolId, program: &Program<'_>, policy: &Policy) {
        let is_public = is_public(program, policy, symbol);
        let change = match claim {
            Claim::Unchanged => None,
            Claim::Exported | Claim::IfReached if is_live => (!is_public).then_some(Change::Export),
            Claim::Exported => None,
            // In a relocatable output even a hidden symbol is global, and would clash.
            Claim::IfReached | Claim::Internal => (is_public || policy.is_relocatable()).then_some(Change::Hide),
        };
        self.changes.extend(change.map(|change| (symbol, change)));
    }

    /// The compiler drops most of what it need not keep, and leaves the rest as local symbols.
    fn add_dropped_from_bitcode(&mut self, program: &Program<'_>, live: &Liveness, withheld: &Withheld<'_>) {
        if withheld.kernels.is_empty() && withheld.variables.is_empty() {
            return;
        }
        let alive = program.symbols().filter(|&(id, _)| live.holds_symbol(program, id));
        let alive: HashSet<_> = alive.map(|(_, symbol)| symbol.name).collect();
        for (dropped, names) in
            [(&mut self.dropped_kernels, &withheld.kernels), (&mut self.dropped_variables, &withheld.variables)]
        {
            dropped.extend(names.iter().filter(|&name| !alive.contains(name)).map(|name| name.to_vec()));
            dropped.sort_unstable();
            dropped.dedup();
        }
    }
}
