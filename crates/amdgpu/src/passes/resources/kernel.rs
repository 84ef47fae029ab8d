//! What a kernel states, what it calls, and how much of that its author saw.

use super::analysis::ResourceAnalysis;
use super::graph::NodeId;
use super::summary::{CodeOrigin, UsageSummary};
use crate::code_object::descriptor::{KernelDescriptor, ResourceUsage};
use crate::code_object::program::{FunctionId, KernelId, ObjectId, Program};

/// What a kernel without launch bounds states.
pub(super) const LARGEST_WORKGROUP: u32 = 1024;
/// Before code object version 5, LLVM allows this for recursion and for a callee that it cannot see.
pub(super) const ASSUMED_CALLEE_STACK: u64 = 16_384;

pub(super) struct KernelCalls<'k> {
    pub id: KernelId,
    pub function: FunctionId,
    pub object: ObjectId,
    pub descriptor: &'k KernelDescriptor,
    pub stated: ResourceUsage,
    /// The sum over the calls that certainly exist.
    pub direct: &'k UsageSummary,
    /// The same, with the calls that pointers may make within the link.
    pub all: &'k UsageSummary,
    pub is_hand_written: bool,
    /// Whether what it states covers every function that it calls directly.
    pub author_saw_direct_callees: bool,
    /// Whether its author also saw every function of the link that a pointer may lead to.
    pub author_saw_all: bool,
    /// Whether its author left nothing open, so that it keeps its descriptor.
    pub is_settled: bool,
}

impl KernelCalls<'_> {
    pub fn node(&self) -> NodeId {
        self.function.into()
    }
}

/// Whether the descriptor allows for callees that its author could not bound. A compiler does that for recursion,
/// `alloca`, calls through pointers and calls into other files.
pub(super) fn states_unbounded_stack(descriptor: &KernelDescriptor, program: &Program<'_>) -> bool {
    let stack = descriptor.stack();
    // A relocatable output may have been given a fixed stack in place of a dynamic one.
    let may_be_assumed = !program.header.has_dynamic_stacks() || program.functions.len() > program.kernels.len();
    stack.is_dynamic || (may_be_assumed && u64::from(stack.fixed) >= ASSUMED_CALLEE_STACK)
}

/// `None` for a descriptor that leads to no code.
pub(super) fn kernel_calls<'k>(analysis: &'k ResourceAnalysis<'_, '_>, id: KernelId) -> Option<KernelCalls<'k>> {
    let kernel = &analysis.program[id];
    let function = kernel.entry?;
    let object = kernel.location.object;
    let usage = &analysis.graph[function.into()].usage;
    let direct = &analysis.direct[function.into()];
    let all = &analysis.all[function.into()];

    let author_saw_direct_callees = direct.origin == CodeOrigin::Object(object);
    let is_closed = usage.is_hand_written || !states_unbounded_stack(&kernel.descriptor, analysis.program);
    let is_settled = author_saw_direct_callees && is_closed;
    // The optimizer of a cut module saw every function that a pointer may lead to.
    let saw_pointer_targets = (all.origin == CodeOrigin::Object(object) && !usage.is_in_joined_object)
        || (author_saw_direct_callees && analysis.program.is_cut());
    Some(KernelCalls {
        id,
        function,
        object,
        descriptor: &kernel.descriptor,
        stated: stated_usage(analysis, id, usage.is_hand_written),
        direct,
        all: if is_settled { direct } else { all },
        is_hand_written: usage.is_hand_written,
        author_saw_direct_callees,
        author_saw_all: is_settled || saw_pointer_targets,
        is_settled,
    })
}

/// A compiler's note has exact counts of registers, where the descriptor has rounded ones. A hand-written note
/// need not agree with the descriptor, which is what the hardware reads.
fn stated_usage(analysis: &ResourceAnalysis<'_, '_>, id: KernelId, is_hand_written: bool) -> ResourceUsage {
    let processor = analysis.processor;
    let descriptor = &analysis.program[id].descriptor;
    let mut usage = ResourceUsage {
        registers: descriptor.registers(processor),
        stack: descriptor.stack(),
        lds: descriptor.lds(),
        max_workgroup_size: LARGEST_WORKGROUP,
    };
    let Some(entry) = analysis.metadata.of(id) else { return usage };
    if entry.max_workgroup_size > 0 {
        usage.max_workgroup_size = entry.max_workgroup_size;
    }
    let registers = &mut usage.registers;
    registers.sgprs = entry.sgprs.min(processor.numbered_sgprs() + processor.special_sgprs());
    if !is_hand_written {
        let total = entry.vgprs.min(descriptor.allocated_vgprs(processor));
        registers.agprs = entry.agprs.min(total);
        registers.vgprs = if processor.has_unified_registers() { total - registers.agprs } else { total };
    }
    usage
}
