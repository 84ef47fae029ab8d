//! The hidden arguments of a kernel. The runtime fills only those that the note lists.
//!
//! A compiler lists the printf buffer only if the kernel's own file has formats, so a callee may lack it. It lists the
//! hostcall buffer for any callee that it cannot see, and without PCIe atomics HIP refuses to launch such a kernel.

use super::analysis::ResourceAnalysis;
use super::function::Doubts;
use super::hidden_argument_use::HiddenArgumentUse;
use super::kernel::KernelCalls;
use super::problem::ResourceProblem;
use crate::code_object::decode::{ArgumentPointer, HiddenReads};
use crate::metadata::hidden_arguments::{ArgumentChanges, HiddenArguments, HiddenBlock};

pub(super) fn assign_hidden_arguments(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    problems: &mut Vec<ResourceProblem>,
) -> ArgumentChanges {
    let mut changes = ArgumentChanges::default();
    let header = analysis.program.header;
    let of_callees = kernel.all.hidden_arguments;
    let Some(block) = analysis.metadata.hidden_block(kernel.id, header) else {
        if !kernel.direct.hidden_arguments.certain.is_empty() {
            problems.push(ResourceProblem::NoHiddenArguments);
        }
        return changes;
    };
    let used = of_callees.union(own_use(analysis, kernel, &block));
    let may_call_unseen_code = kernel.all.doubts.intersects(Doubts::UNSEEN_CODE);

    // The printf buffer costs nothing, and full LTO lists it for every kernel.
    let mut wanted = of_callees.certain - HiddenArguments::PRINTF_BUFFER;
    let may_print = of_callees.possible.contains(HiddenArguments::PRINTF_BUFFER)
        || (may_call_unseen_code && !HiddenArguments::buffers_share_a_slot(header));
    wanted.set(HiddenArguments::PRINTF_BUFFER, may_print && analysis.metadata.has_any_printf_formats());
    changes.added = (wanted - block.listed) & block.available;

    let prints = (block.listed | changes.added).contains(HiddenArguments::PRINTF_BUFFER);
    if prints && HiddenArguments::buffers_share_a_slot(header) {
        if used.certain.contains(HiddenArguments::HOSTCALL_BUFFER) {
            problems.push(ResourceProblem::TwoKindsOfPrintf);
        }
        changes.added -= HiddenArguments::HOSTCALL_BUFFER;
        changes.removed = block.listed & HiddenArguments::HOSTCALL_BUFFER;
    } else if block.listed.contains(HiddenArguments::HOSTCALL_BUFFER)
        && !kernel.is_hand_written
        && !may_call_unseen_code
    {
        if !used.possible.contains(HiddenArguments::HOSTCALL_BUFFER) {
            changes.removed = HiddenArguments::HOSTCALL_BUFFER;
        } else if !used.certain.contains(HiddenArguments::HOSTCALL_BUFFER) {
            problems.push(ResourceProblem::HostcallBufferMayBeUnused);
        }
    }
    changes
}

/// A kernel reaches its hidden arguments through the address of its explicit ones.
fn own_use(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>, block: &HiddenBlock) -> HiddenArgumentUse {
    let reads = match kernel.descriptor.kernarg_register() {
        Some(register) => {
            analysis.code.hidden_reads(kernel.function, ArgumentPointer { register, hidden_offset: block.offset })
        }
        None => HiddenReads::UNKNOWN,
    };
    HiddenArgumentUse::new(reads, analysis.program.header, block.listed.contains(HiddenArguments::PRINTF_BUFFER))
}
