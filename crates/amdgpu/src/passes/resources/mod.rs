//! Gives each kernel the registers, stack, LDS and hidden arguments that it and its callees need.
//!
//! A compiler fixes a kernel's resource usage when it compiles the kernel, and guesses at callees in other files.
//! This pass builds the call graph of the whole link and sums the needs over it. One rule then holds for every
//! resource:
//!
//! - The kernel gets at least what is known to be needed.
//! - What the compiler stated is lowered only on proof, which is a sum without a doubt that bears on that resource.
//! - A doubt that could leave the kernel short is a problem. It is reported with the kernel's name, or it sends
//!   bitcode back to full LTO.
//!
//! Results and messages follow the order of the kernels.

mod analysis;
mod components;
mod function;
mod graph;
mod hidden_argument_use;
mod hidden_arguments;
mod info;
mod kernel;
mod lds;
mod lds_layout;
mod messages;
mod parts;
mod problem;
mod registers;
mod report;
mod stack;
mod summary;
mod update;

use std::collections::BTreeMap;

pub(crate) use self::info::{INFO_SECTION, SIGNATURE_SECTION, without_records_of_losers};
pub(crate) use self::lds::LdsAddresses;
use offld_linker::objects::{Symbol, SymbolSection};
use offld_linker::{Diagnostics, Result};
use rayon::prelude::*;

use self::analysis::ResourceAnalysis;
use self::function::FunctionExaminer;
use self::graph::CallGraph;
use self::kernel::KernelCalls;
use self::problem::ResourceProblem;
use self::summary::{CallEdges, UsageSummaries};
pub(crate) use self::update::KernelUpdate;
use super::liveness::Liveness;
use super::note::LinkMetadata;
use crate::code_object::descriptor::KernelDescriptor;
use crate::code_object::disassembly::Disassembly;
use crate::code_object::lds_symbols;
use crate::code_object::program::{KernelId, Program, SymbolId};
use crate::metadata::hidden_arguments::ArgumentChanges;
use crate::options::settings::LinkSettings;

#[derive(Default)]
pub(crate) struct ResourceAssignment {
    /// The kernels that change.
    pub kernels: BTreeMap<KernelId, KernelUpdate>,
    pub lds_addresses: LdsAddresses,
    /// Errors and warnings.
    pub diagnostics: Diagnostics,
    /// Why the generated code should be compiled as a whole, if it was not.
    pub reason_for_full_lto: Option<String>,
}

/// Whether some kernel could have the wrong resource usage. This is quick, and false for most links.
pub(crate) fn may_change(program: &Program<'_>, is_one_compilation: bool) -> bool {
    if program.kernels.is_empty() {
        return false;
    }
    let has_info = program.objects.iter().any(|object| object.has_section(INFO_SECTION));
    let has_callees = program.functions.len() > program.kernels.len();
    if has_info || (has_callees && !is_one_compilation) {
        return true;
    }
    let stack_may_change = |descriptor: &KernelDescriptor| {
        kernel::states_unbounded_stack(descriptor, program)
            && (has_callees || stack::is_cut_by_runtime(descriptor.stack()))
    };
    let is_left_to_the_link = |(_, symbol): (SymbolId, &Symbol<'_>)| {
        lds_symbols::is_variable(symbol) || (!symbol.is_local() && symbol.section == SymbolSection::Undefined)
    };
    program.kernels.iter().any(|kernel| stack_may_change(&kernel.descriptor))
        || program.symbols().any(is_left_to_the_link)
}

pub(crate) fn assign<'a>(
    program: &Program<'a>,
    code: &Disassembly<'_, 'a>,
    metadata: &LinkMetadata<'a>,
    live: &Liveness,
    settings: &LinkSettings,
) -> Result<ResourceAssignment> {
    let is_one_compilation = program.object_ids().all(|id| id.0 == 0 && metadata.is_from_one_compilation(id));
    if !may_change(program, is_one_compilation) {
        return Ok(ResourceAssignment::default());
    }
    let live_kernels = program.kernels().filter(|&(id, kernel)| kernel.prevails && live.holds_kernel(id));
    let live_kernels: Vec<_> = live_kernels.map(|(id, _)| id).collect();
    let Some(processor) = program.processor else {
        let diagnostics = messages::unknown_processor(program, &live_kernels, is_one_compilation);
        return Ok(ResourceAssignment { diagnostics, ..ResourceAssignment::default() });
    };

    let records = info::CompilerRecords::read(program, |object| metadata.is_from_one_compilation(object))?;
    let functions = FunctionExaminer { program, processor, code, metadata, settings, records: &records }.examine_all();
    let module_registers = registers::of_modules(program, live, &functions);
    let graph = CallGraph::build(program, settings, &records, live, functions);
    let (direct, all) =
        rayon::join(|| UsageSummaries::new(&graph, CallEdges::Direct), || UsageSummaries::new(&graph, CallEdges::All));
    let analysis =
        ResourceAnalysis { program, processor, code, metadata, settings, graph, direct, all, module_registers };

    let kernels: Vec<_> = live_kernels.into_iter().filter_map(|id| kernel::kernel_calls(&analysis, id)).collect();
    let lds = lds::place_lds(&analysis, &kernels);
    let updates = kernels.par_iter().zip(&lds.kernels).map(|(kernel, lds)| update_kernel(&analysis, kernel, lds));
    let (updates, problems): (Vec<_>, Vec<_>) = updates.unzip();

    let mut resources = ResourceAssignment { lds_addresses: lds.addresses, ..ResourceAssignment::default() };
    for (kernel, update) in kernels.iter().zip(updates) {
        if update.usage != update.stated || update.hidden_arguments != ArgumentChanges::default() {
            resources.kernels.insert(kernel.id, update);
        }
    }
    let report = report::report(&analysis, &kernels, &problems);
    resources.diagnostics = report.diagnostics;
    resources.reason_for_full_lto = report.reason_for_full_lto;
    Ok(resources)
}

fn update_kernel(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    lds: &lds::KernelLds,
) -> (KernelUpdate, Vec<ResourceProblem>) {
    let mut problems = Vec::new();
    let mut update = KernelUpdate {
        stated: kernel.stated,
        usage: kernel.stated,
        descriptor: *kernel.descriptor,
        hidden_arguments: ArgumentChanges::default(),
    };
    if analysis.program.is_cut() {
        parts::assign(analysis, kernel, &mut update, &mut problems);
        return (update, problems);
    }
    lds::assign_lds(analysis, kernel, lds, &mut update, &mut problems);
    if !kernel.author_saw_all {
        registers::check_wave_size(analysis, kernel, &mut problems);
        registers::assign_registers(analysis, kernel, &mut update, &mut problems);
        update.hidden_arguments = hidden_arguments::assign_hidden_arguments(analysis, kernel, &mut problems);
    }
    // A compiler counts no stack for a call through a pointer, even to a function that it has compiled.
    if !kernel.is_settled {
        stack::assign_stack(analysis, kernel, &mut update, &mut problems);
    }
    (update, problems)
}
