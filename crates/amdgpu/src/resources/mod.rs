//! Gives each kernel the registers, stack and LDS that it and its callees need.
//!
//! A compiler fixes a kernel's figures when it compiles the kernel, and guesses at callees in other files. This
//! pass builds the call graph of the whole link, sums the needs over it, and replaces the guesses. A kernel that one
//! compilation saw with all its callees keeps its figures. Results and messages follow the order of the kernels.

mod budget;
mod code;
mod graph;
mod info;
mod needs;
mod report;

use std::collections::BTreeMap;

pub(crate) use code::{Code, is_section_bound};
use graph::{Builder, Graph, NodeId, Subject};
pub(crate) use info::{INFO_SECTION, SIGNATURE_SECTION};
use needs::{Needs, Origin};
use offld_linker::{Diagnostics, Result};
use rayon::prelude::*;

use crate::descriptor::{Descriptor, Figures};
use crate::elf::{Home, Symbol};
use crate::lds;
use crate::liveness::Liveness;
use crate::note::Metadata;
use crate::policy::Policy;
use crate::processor::Processor;
use crate::program::{FunctionId, KernelId, ObjectId, Program, SymbolId};

#[derive(Default)]
pub(crate) struct Resources {
    /// The kernels whose figures change.
    pub kernels: BTreeMap<KernelId, (Figures, Descriptor)>,
    pub lds_addresses: BTreeMap<SymbolId, u64>,
    pub warnings: Diagnostics,
}

/// All that is known once the graph is summed up.
struct Analysis<'p, 'a> {
    program: &'p Program<'a>,
    processor: &'p Processor,
    metadata: &'p Metadata<'a>,
    policy: &'p Policy,
    graph: Graph,
    /// By node.
    needs: Vec<Needs>,
}

/// Whether some kernel could have wrong figures. This is quick, and false for most links.
pub(crate) fn may_change(program: &Program<'_>, is_one_compilation: bool) -> bool {
    let has_info = program.objects.iter().any(|object| object.sections_named(INFO_SECTION).next().is_some());
    let has_callees = program.functions.len() > program.kernels.len();
    let is_open = |(_, symbol): (SymbolId, &Symbol<'_>)| {
        lds::is_variable(symbol) || !symbol.is_local() && symbol.home == Home::Undefined
    };
    // The compiler counts no stack for a call through a pointer, and makes the stack dynamic instead.
    let has_dynamic_stack = program.kernels.iter().any(|kernel| kernel.descriptor.has_dynamic_stack());
    !program.kernels.is_empty()
        && (has_info || has_callees && (!is_one_compilation || has_dynamic_stack) || program.symbols().any(is_open))
}

pub(crate) fn assign<'a>(
    program: &Program<'a>,
    code: &Code<'_, 'a>,
    metadata: &Metadata<'a>,
    live: &Liveness,
    policy: &Policy,
) -> Result<Resources> {
    let is_one_compilation = program.object_ids().all(|id| id.0 == 0 && metadata.is_from_one_compilation(id));
    if !may_change(program, is_one_compilation) {
        return Ok(Resources::default());
    }
    let Some(processor) = program.processor else { return report::unknown_processor(program) };
    let records = info::Records::read(program, |object| metadata.is_from_one_compilation(object))?;
    let graph = Builder { program, processor, code, records: &records, live }.build();
    let needs = needs::sum_up(&graph, program);
    let analysis = Analysis { program, processor, metadata, policy, graph, needs };

    let kernels = program.kernels().filter(|&(id, kernel)| kernel.prevails && live.holds_kernel(id));
    let kernels: Vec<_> = kernels.filter_map(|(id, kernel)| Some((id, kernel.entry?))).collect();
    let users: Vec<_> = kernels.par_iter().map(|&(id, entry)| analysis.lds_user(id, entry)).collect();
    let layout = lds::lay_out(&lds::variables(program), &users);

    let mut resources = Resources { lds_addresses: layout.addresses, ..Resources::default() };
    for (&(id, entry), &lds) in kernels.iter().zip(&layout.sizes) {
        let stated = analysis.stated_figures(id);
        let figures = analysis.figures(id, entry.into(), &stated, lds, &mut resources.warnings);
        if figures != stated {
            resources.kernels.insert(id, (figures, analysis.descriptor(id, &stated, &figures)));
        }
    }
    let open = Vec::from_iter(kernels.into_iter().filter(|&(id, entry)| !analysis.is_finished(id, entry.into())));
    analysis.warn_of_doubts(&open, &mut resources.warnings);
    resources.warnings.check()?;
    Ok(resources)
}

impl Analysis<'_, '_> {
    /// Whether the compiler that wrote the descriptor saw all that the kernel may call. A kernel that calls nothing
    /// is, unless the compiler left the sum to us.
    fn is_finished(&self, kernel: KernelId, entry: NodeId) -> bool {
        let object = self.program[kernel].place.object;
        self.needs[entry.0].origin == Origin::Object(object)
            && (self.graph[entry].callees.is_empty() || self.metadata.is_from_one_compilation(object))
    }

    fn object_of(&self, node: NodeId) -> Option<ObjectId> {
        let Subject::Function(function) = self.graph[node].subject else { return None };
        Some(self.program[function].place.object)
    }

    /// Whether `node` accesses LDS at addresses that were chosen without a thought of `kernel`.
    fn has_foreign_lds(&self, kernel: KernelId, node: NodeId) -> bool {
        let kernel = &self.program[kernel];
        self.graph[node].has_fixed_lds
            && kernel.entry.map(NodeId::from) != Some(node)
            && self.object_of(node) != Some(kernel.place.object)
    }

    fn lds_user(&self, kernel: KernelId, entry: FunctionId) -> lds::User {
        let mut user = lds::User { placed: self.program[kernel].descriptor.lds().into(), variables: Vec::new() };
        let is_finished = self.is_finished(kernel, entry.into());
        let matters =
            |node: NodeId| self.needs[node.0].has_lds_variables || !is_finished && self.needs[node.0].has_fixed_lds;
        for (node, _) in self.graph.search([entry.into()], matters) {
            // A relocatable output leaves its variables for the link that finishes it.
            if !self.policy.is_relocatable() {
                user.variables.extend(&self.graph[node].lds_variables);
            }
            if let Some(object) = self.object_of(node).filter(|_| self.has_foreign_lds(kernel, node)) {
                // The callee's addresses are below what the kernels compiled with it have.
                let neighbours = self.program.kernels_in(object);
                user.placed = neighbours.map(|it| self.program[it].descriptor.lds().into()).fold(user.placed, u64::max);
            }
        }
        user.variables.sort_unstable();
        user.variables.dedup();
        user
    }
}
