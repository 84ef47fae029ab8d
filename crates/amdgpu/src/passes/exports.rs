//! Decides which symbols of the machine code stay global, and which kernels the runtime is told of.
//!
//! This takes two steps around liveness. [`ExportClaims`] are what the options say, and give the roots. Some symbols stay
//! only if device code reaches them, so [`Exports`] are settled afterwards. A kernel's function and descriptor
//! always share one fate.

use std::collections::{BTreeMap, HashSet};

use offld_linker::options::Name;

use super::liveness::Liveness;
use super::note::LinkMetadata;
use crate::bitcode::WithheldSymbols;
use crate::code_object::lds_symbols;
use crate::code_object::program::{Kernel, Program, SymbolId};
use crate::options::settings::LinkSettings;

#[derive(Clone, Copy, PartialEq, Eq)]
enum ExportClaim {
    /// It is alive and exported, even if its visibility or a version script says otherwise.
    Exported,
    /// The same, if device code reaches it. If not, it goes.
    IfReached,
    /// It is not exported.
    Internal,
    /// It is what its object and the engine make of it.
    Unchanged,
}

pub(crate) struct ExportClaims {
    /// By kernel.
    kernels: Vec<ExportClaim>,
    /// The global definitions that are not part of a kernel.
    others: Vec<(SymbolId, ExportClaim)>,
}

/// What is done to a definition, and to every mention of its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExportChange {
    Export,
    Hide,
}

#[derive(Default)]
pub(crate) struct Exports {
    pub changes: BTreeMap<SymbolId, ExportChange>,
    /// By kernel: whether the note lists it.
    pub listed: Vec<bool>,
    pub dropped_kernels: Vec<Name>,
    pub dropped_variables: Vec<Name>,
}

/// Whether the engine, left to itself, shows a definition to whatever uses the output.
fn is_public(program: &Program<'_>, settings: &LinkSettings, symbol: SymbolId) -> bool {
    if settings.is_shared() { program.is_exported(symbol) } else { program[symbol].is_visible() }
}

impl ExportClaims {
    pub fn new(
        program: &Program<'_>,
        metadata: &LinkMetadata<'_>,
        settings: &LinkSettings,
        withheld: &WithheldSymbols<'_>,
    ) -> Self {
        let withheld_kernels: HashSet<_> = withheld.kernels.iter().collect();
        let mut kernels = Vec::with_capacity(program.kernels.len());
        for (id, kernel) in program.kernels() {
            let is_public = kernel.symbols().any(|symbol| is_public(program, settings, symbol));
            let is_run_unasked = metadata.of(id).is_some_and(|entry| entry.is_init_or_fini);
            let claim = if !kernel.prevails {
                ExportClaim::Unchanged
            } else if is_run_unasked || settings.exports_kernel(kernel.name) {
                ExportClaim::Exported
            } else if withheld_kernels.contains(&kernel.name) || (is_public && !settings.host_launches(kernel.name)) {
                ExportClaim::IfReached
            } else if is_public {
                ExportClaim::Exported
            } else {
                ExportClaim::Unchanged
            };
            kernels.push(claim);
        }

        let kernel_symbols: HashSet<_> = program.kernels.iter().flat_map(Kernel::symbols).collect();
        let mut others = Vec::new();
        for (id, symbol) in program.global_definitions() {
            if kernel_symbols.contains(&id) || lds_symbols::is_variable(symbol) {
                continue;
            }
            let is_function = program.location_of(id).is_some_and(|location| program.section_at(location).is_code());
            let claim = if settings.exports(symbol.name) {
                ExportClaim::Exported
            } else if is_function && (settings.internalizes() || withheld.internal.contains(symbol.name)) {
                ExportClaim::Internal
            } else if !is_public(program, settings, id) {
                ExportClaim::Unchanged
            } else if is_function || settings.host_looks_up(symbol.name) {
                ExportClaim::Exported
            } else {
                ExportClaim::IfReached
            };
            others.push((id, claim));
        }
        Self { kernels, others }
    }

    /// The symbols that are alive whatever refers to them. As in lld, a relocatable output has none of its own
    /// accord: only `-u` and its kin make roots there.
    pub fn roots(&self, program: &Program<'_>, settings: &LinkSettings) -> Vec<SymbolId> {
        if settings.is_relocatable() && !settings.internalizes() {
            return Vec::new();
        }
        let is_root = |claim: ExportClaim| {
            claim == ExportClaim::Exported || (settings.is_relocatable() && claim == ExportClaim::Unchanged)
        };
        let mut roots = Vec::new();
        for (kernel, &claim) in program.kernels.iter().zip(&self.kernels) {
            if kernel.prevails && is_root(claim) {
                roots.extend(kernel.symbols());
            }
        }
        for &(symbol, claim) in &self.others {
            if is_root(claim) {
                roots.push(symbol);
            }
        }
        roots
    }

    pub fn settle(
        &self,
        program: &Program<'_>,
        live: &Liveness,
        settings: &LinkSettings,
        withheld: &WithheldSymbols<'_>,
    ) -> Exports {
        let mut exports = Exports::default();
        for ((id, kernel), &claim) in program.kernels().zip(&self.kernels) {
            let is_live = kernel.prevails && live.holds_kernel(id);
            let is_listed = match claim {
                ExportClaim::Exported | ExportClaim::IfReached => is_live,
                // A kernel that its own source hides keeps its entry, as with lld, unless it is collected.
                _ if settings.is_shared() => {
                    is_live && !settings.collects_garbage() && !program[kernel.descriptor_symbol].is_visible()
                }
                _ => is_live,
            };
            for symbol in kernel.symbols() {
                exports.apply(claim, is_live, symbol, program, settings);
            }
            exports.listed.push(is_listed);
            if kernel.prevails && !is_live {
                exports.dropped_kernels.push(kernel.name.to_vec());
            }
        }
        for &(symbol, claim) in &self.others {
            let is_live = live.holds_symbol(program, symbol);
            exports.apply(claim, is_live, symbol, program, settings);
            if claim == ExportClaim::IfReached && !is_live {
                exports.dropped_variables.push(program[symbol].name.to_vec());
            }
        }
        exports.add_dropped_from_bitcode(program, live, withheld);
        exports
    }
}

impl Exports {
    fn apply(
        &mut self,
        claim: ExportClaim,
        is_live: bool,
        symbol: SymbolId,
        program: &Program<'_>,
        settings: &LinkSettings,
    ) {
        let is_public = is_public(program, settings, symbol);
        let is_wanted = is_live && matches!(claim, ExportClaim::Exported | ExportClaim::IfReached);
        if is_wanted {
            if !is_public {
                self.changes.insert(symbol, ExportChange::Export);
            }
        } else if matches!(claim, ExportClaim::IfReached | ExportClaim::Internal) {
            // In a relocatable output even a hidden symbol is global, and would clash.
            if is_public || settings.is_relocatable() {
                self.changes.insert(symbol, ExportChange::Hide);
            }
        }
    }

    /// The compiler drops most of what it need not keep, and leaves the rest as local symbols.
    fn add_dropped_from_bitcode(&mut self, program: &Program<'_>, live: &Liveness, withheld: &WithheldSymbols<'_>) {
        if withheld.kernels.is_empty() && withheld.variables.is_empty() {
            return;
        }
        let alive = program.symbols().filter(|&(id, _)| live.holds_symbol(program, id));
        let alive: HashSet<_> = alive.map(|(_, symbol)| symbol.name).collect();
        let add = |dropped: &mut Vec<Name>, names: &[&[u8]]| {
            dropped.extend(names.iter().filter(|&name| !alive.contains(name)).map(|name| name.to_vec()));
            dropped.sort_unstable();
            dropped.dedup();
        };
        add(&mut self.dropped_kernels, &withheld.kernels);
        add(&mut self.dropped_variables, &withheld.variables);
    }
}
