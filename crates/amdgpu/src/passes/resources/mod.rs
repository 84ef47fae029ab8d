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
mod problem;
mod registers;
mod report;
mod stack;
mod summary;
mod update;

use std::collections::BTreeMap;

pub(crate) use info::{INFO_SECTION, SIGNATURE_SECTION, without_records_of_losers};
pub(crate) use lds::LdsAddresses;
use offld_linker::objects::{Symbol, SymbolSection};
use offld_linker::{Diagnostics, Result};
use rayon::prelude::*;

use self::analysis::Analysis;
use self::function::Examiner;
use self::graph::CallGraph;
use self::kernel::KernelCalls;
use self::problem::Problem;
use self::summary::{Edges, Summaries};
pub(crate) use self::update::KernelUpdate;
use crate::code_object::code::Code;
use crate::code_object::descriptor::KernelDescriptor;
use crate::code_object::lds_symbols;
use crate::code_object::program::{KernelId, Program, SymbolId};
use crate::metadata::hidden_arguments::ArgumentChanges;
use crate::options::policy::Policy;
use crate::passes::liveness::Liveness;
use crate::passes::note::Metadata;

#[derive(Default)]
pub(crate) struct Resources {
    /// The kernels that change.
    pub kernels: BTreeMap<KernelId, KernelUpdate>,
    pub lds_addresses: LdsAddresses,
    /// Errors and warnings.
    pub diagnostics: Diagnostics,
    /// Why the generated code should be compiled as a whole, if it was not.
    pub reason_for_full_lto: Option<String>,
}

/// Whether some kernel could have wrong figures. This is quick, and false for most links.
pub(crate) fn may_change(program: &Program<'_>, is_one_compilation: bool) -> bool {
    let has_info = program.objects.iter().any(|object| object.has_section(INFO_SECTION));
    let has_callees = program.functions.len() > program.kernels.len();
    let is_open = |(_, symbol): (SymbolId, &Symbol<'_>)| {
        lds_symbols::is_variable(symbol) || !symbol.is_local() && symbol.section == SymbolSection::Undefined
    };
    let stack_may_change = |descriptor: &KernelDescriptor| {
        kernel::states_unbounded_stack(descriptor, program)
            && (has_callees || stack::is_cut_by_runtime(descriptor.stack()))
    };
    !program.kernels.is_empty()
        && (has_info
            || has_callees && !is_one_compilation
            || program.kernels.iter().any(|kernel| stack_may_change(&kernel.descriptor))
            || program.symbols().any(is_open))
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
    let live_kernels = program.kernels().filter(|&(id, kernel)| kernel.prevails && live.holds_kernel(id));
    let live_kernels: Vec<_> = live_kernels.map(|(id, _)| id).collect();
    let Some(processor) = program.processor else {
        let diagnostics = messages::unknown_processor(program, &live_kernels, is_one_compilation);
        return Ok(Resources { diagnostics, ..Resources::default() });
    };

    let records = info::Records::read(program, |object| metadata.is_from_one_compilation(object))?;
    let functions = Examiner { program, processor, code, metadata, policy, records: &records }.examine_all();
    let module_registers = registers::of_modules(program, live, &functions);
    let graph = CallGraph::build(program, policy, &records, live, functions);
    let (direct, all) = rayon::join(|| Summaries::new(&graph, Edges::Direct), || Summaries::new(&graph, Edges::All));
    let analysis = Analysis { program, processor, code, metadata, policy, graph, direct, all, module_registers };

    let kernels: Vec<_> = live_kernels.into_iter().filter_map(|id| kernel::kernel_calls(&analysis, id)).collect();
    let lds = lds::place_lds(&analysis, &kernels);
    let updates = kernels.par_iter().zip(&lds.kernels).map(|(kernel, lds)| update_kernel(&analysis, kernel, lds));
    let (updates, problems): (Vec<_>, Vec<_>) = updates.unzip();

    let mut resources = Resources { lds_addresses: lds.addresses, ..Resources::default() };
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
    analysis: &Analysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    lds: &lds::KernelLds,
) -> (KernelUpdate, Vec<Problem>) {
    let mut problems = Vec::new();
    let mut update = KernelUpdate {
        stated: kernel.stated,
        usage: kernel.stated,
        descriptor: *kernel.descriptor,
        hidden_arguments: ArgumentChanges::default(),
    };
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
