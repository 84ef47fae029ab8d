//! The stack of a kernel.
//!
//! A stack with a proved bound gets just that. Any other gets the known bytes and is dynamic, so that the runtime
//! gives it `hipLimitStackSize` if that is more. Where a dynamic stack is or may be too small, it is a fixed one.

use super::analysis::ResourceAnalysis;
use super::function::Doubts;
use super::kernel::{ASSUMED_CALLEE_STACK, KernelCalls};
use super::problem::ResourceProblem;
use super::update::KernelUpdate;
use crate::code_object::descriptor::StackSize;

/// The runtime's default for `hipLimitStackSize`.
const DEFAULT_STACK_LIMIT: u64 = 1024;
/// HIP 6.3 cuts a dynamic stack down to this, whatever the fixed size, and whatever the code object version.
const LARGEST_DYNAMIC_STACK: u64 = 16_384;
/// Before code object version 5, LLVM allows this for `alloca`.
const ASSUMED_ALLOCA_STACK: u64 = 4096;
/// The largest frame that LLVM accepts for every processor.
const LARGEST_FRAME: u64 = 131_056;
/// ROCr takes all scratch from a pool of 4 GiB, and holds back 140 MiB of that for small kernels.
const SCRATCH_POOL: u64 = (4 << 30) - (256 << 20);
/// The waves of one compute unit that can have scratch at once.
const SCRATCH_SLOTS: u32 = 32;
/// ROCr rounds the bytes of a work-item up to this at most.
const SCRATCH_GRANULE: u64 = 32;

pub(super) fn is_cut_by_runtime(stack: StackSize) -> bool {
    stack.is_dynamic && u64::from(stack.fixed) > LARGEST_DYNAMIC_STACK
}

pub(super) fn assign_stack(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    update: &mut KernelUpdate,
    problems: &mut Vec<ResourceProblem>,
) {
    let limit = analysis.processor.scratch_limit(kernel.descriptor.wave_size());
    if kernel.direct.stack > limit.into() {
        problems.push(ResourceProblem::TooMuchStack { limit });
        return;
    }
    let stack = stack_size(analysis, kernel, update.usage.max_workgroup_size, limit, problems);
    if stack != kernel.stated.stack {
        update.usage.stack = stack;
        update.descriptor.set_stack(stack);
    }
}

fn stack_size(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    workgroup_size: u32,
    limit: u32,
    problems: &mut Vec<ResourceProblem>,
) -> StackSize {
    let doubts = kernel.all.doubts;
    let stated = kernel.stated.stack;
    let within_limit = |bytes: u64| bytes.min(limit.into()) as u32;
    let known = known_bytes(kernel);
    if doubts.is_empty() && !kernel.is_hand_written && !kernel.author_saw_direct_callees {
        return StackSize { fixed: within_limit(known), is_dynamic: false };
    }

    let has_dynamic_stacks = analysis.program.header.has_dynamic_stacks();
    let is_unbounded = if is_compiled_whole_but_undecoded(kernel) {
        stated.is_dynamic
    } else {
        doubts.intersects(Doubts::GROWING_STACK | Doubts::POINTER_CALL | Doubts::UNDEFINED)
    };
    // An older compiler's figure includes what it assumed.
    let counted = if has_dynamic_stacks { known.max(stated.fixed.into()) } else { known };
    let has_unknown_frame = has_unknown_frame(kernel);
    let needs_fixed_stack = has_unknown_frame || (is_unbounded && counted > LARGEST_DYNAMIC_STACK);

    // `-z stack-size` promises how much is needed beyond what is known.
    let promised = analysis.settings.options.layout.stack_size;
    let wanted = if !needs_fixed_stack {
        known + assumed_bytes(analysis, kernel, known)
    } else if promised > 0 {
        known.saturating_add(promised)
    } else if has_unknown_frame || doubts.intersects(Doubts::GROWING_STACK) {
        largest_safe_stack(analysis, kernel, workgroup_size)
    } else {
        // A callee in another code object gets what a dynamic stack could have given it.
        let with_callee = kernel.all.stack_at_exit.unwrap_or(0) + LARGEST_DYNAMIC_STACK;
        known.max(with_callee).min(largest_safe_stack(analysis, kernel, workgroup_size))
    };
    let fixed = within_limit(wanted).max(stated.fixed);
    let mut stack = StackSize { fixed, is_dynamic: stated.is_dynamic || (is_unbounded && has_dynamic_stacks) };
    let is_only_assumed =
        fixed == stated.fixed && counted <= LARGEST_DYNAMIC_STACK && !doubts.contains(Doubts::UNKNOWN_FRAME);
    if is_cut_by_runtime(stack) && !is_only_assumed {
        stack.is_dynamic = false;
    }

    if needs_fixed_stack {
        if promised == 0 && has_unknown_frame {
            problems.push(ResourceProblem::UnknownFrame { stack: fixed });
        } else if promised == 0 {
            problems.push(ResourceProblem::FixedStack { stack: fixed });
        }
    } else if has_dynamic_stacks
        && doubts.intersects(Doubts::GROWING_STACK)
        && known > DEFAULT_STACK_LIMIT
        && !kernel.author_saw_all
    {
        problems.push(ResourceProblem::NoRoomToGrow { stack: fixed });
    }
    stack
}

/// What stands in for a dynamic stack before code object version 5.
fn assumed_bytes(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>, known: u64) -> u64 {
    let doubts = kernel.all.doubts;
    if analysis.program.header.has_dynamic_stacks() || kernel.author_saw_all {
        return 0;
    }
    let mut assumed = 0;
    if doubts.contains(Doubts::RECURSION) {
        assumed += ASSUMED_CALLEE_STACK;
    } else if doubts.intersects(Doubts::POINTER_CALL | Doubts::UNDEFINED) {
        assumed += ASSUMED_CALLEE_STACK.saturating_sub(known);
    }
    if doubts.contains(Doubts::ALLOCA) {
        assumed += ASSUMED_ALLOCA_STACK;
    }
    assumed
}

/// The most that ROCr can allot on the largest GPU, or what is certainly needed if that is more.
///
/// ROCr first asks for a stack for every wave that the GPU can hold. If that fails it runs fewer waves, down to
/// one workgroup on each compute unit, and then aborts. It runs no fewer for a cooperative launch or under
/// `HSA_NO_SCRATCH_RECLAIM`, so only a stack that is known to be large counts on that.
fn largest_safe_stack(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>, workgroup_size: u32) -> u64 {
    let wave_size = kernel.descriptor.wave_size();
    let share_of = |waves: u32| {
        let work_items = u64::from(analysis.processor.most_compute_units() * waves * wave_size);
        (SCRATCH_POOL / work_items / SCRATCH_GRANULE * SCRATCH_GRANULE).min(LARGEST_FRAME)
    };
    let for_every_wave = share_of(SCRATCH_SLOTS);
    let for_one_workgroup = share_of(workgroup_size.div_ceil(wave_size).clamp(1, SCRATCH_SLOTS));

    let certain = kernel.all.stack.max(kernel.direct.stack_with_cycles);
    let grows = kernel.all.doubts.intersects(Doubts::GROWING_STACK);
    let is_large = certain >= for_every_wave || (grows && certain > LARGEST_DYNAMIC_STACK);
    certain.max(if is_large { for_one_workgroup } else { for_every_wave })
}

/// Code that cannot be decoded seems to be all one recursion through pointers. Where its compiler saw all of it, only
/// what that compiler stated shows whether it is.
fn is_compiled_whole_but_undecoded(kernel: &KernelCalls<'_>) -> bool {
    kernel.author_saw_all && kernel.all.doubts.contains(Doubts::UNDECODED)
}

/// The deepest chain of known frames, with each frame of a recursion once.
fn known_bytes(kernel: &KernelCalls<'_>) -> u64 {
    if is_compiled_whole_but_undecoded(kernel) { kernel.all.stack } else { kernel.all.stack_with_cycles }
}

/// Whether a frame may be in use whose size neither the link nor the kernel's compiler has counted.
fn has_unknown_frame(kernel: &KernelCalls<'_>) -> bool {
    let doubts = kernel.all.doubts;
    if is_compiled_whole_but_undecoded(kernel) {
        false
    } else if kernel.author_saw_direct_callees {
        doubts.contains(Doubts::UNCOUNTED_FRAME)
    } else {
        doubts.intersects(Doubts::UNKNOWN_FRAME | Doubts::UNDECODED)
    }
}
