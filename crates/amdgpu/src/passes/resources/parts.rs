//! The kernels of a module that was optimized as a whole, and then cut into parts between kernels and their callees.
//!
//! LDS and hidden arguments were settled before the cut, and each callee has the code that it has under full LTO. What
//! is left is to give a kernel the registers and the stack that LLVM would have summed up. If that cannot be shown to
//! be what it would have had, the module must be split without cuts.

use super::analysis::ResourceAnalysis;
use super::function::Doubts;
use super::kernel::KernelCalls;
use super::problem::ResourceProblem;
use super::update::KernelUpdate;
use super::{registers, stack};
use crate::code_object::descriptor::RegisterCounts;

/// The pair that holds `vcc`, and with it the pair for the XNACK mask.
const VCC_SGPRS: u32 = 2;
const XNACK_SGPRS: u32 = 4;

pub(super) fn assign(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    update: &mut KernelUpdate,
    problems: &mut Vec<ResourceProblem>,
) {
    if kernel.is_settled {
        return;
    }
    match registers_when_whole(analysis, kernel) {
        Some(registers) if registers::fits(analysis, kernel, registers, kernel.stated.max_workgroup_size) => {
            registers::set_registers(analysis, kernel, registers, true, update);
        }
        _ => problems.push(ResourceProblem::CostlyCut),
    }
    stack::assign_stack(analysis, kernel, update, problems);
}

fn registers_when_whole(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>) -> Option<RegisterCounts> {
    if kernel.all.doubts.contains(Doubts::UNDECODED) {
        return None;
    }
    let stated = kernel.stated.registers;
    let registers = if !kernel.author_saw_direct_callees {
        registers_of_callees(analysis, kernel)?
    } else if kernel.all.doubts.contains(Doubts::POINTER_CALL) {
        let largest = analysis.module_registers[kernel.object.0];
        stated.max(RegisterCounts { sgprs: largest.sgprs + analysis.processor.special_sgprs(), ..largest })
    } else {
        return Some(stated);
    };
    // Of the registers that code reaches by an index, only its compiler knows the number.
    Some(registers).filter(|registers| registers.vgprs >= kernel.all.unnamed_vgprs)
}

/// The cut has changed only the kernel's own code. That costs nothing if it spills nothing, and has no more registers
/// of any kind than its callees have anyway.
fn registers_of_callees(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>) -> Option<RegisterCounts> {
    let node = &analysis.graph[kernel.node()];
    let of_each = node.callees().iter().map(|&callee| analysis.all[callee].registers);
    let largest = of_each.fold(RegisterCounts::default(), RegisterCounts::max);
    let is_free = kernel.all.doubts.is_empty()
        && largest.max(node.usage.registers) == largest
        && analysis.metadata.of(kernel.id)?.spilled_vgprs == 0
        && kernel.stated.registers.sgprs <= largest.sgprs + analysis.processor.special_sgprs();
    if is_free {
        Some(RegisterCounts { sgprs: largest.sgprs + special_sgprs(analysis, kernel), ..largest })
    } else {
        None
    }
}

/// LLVM counts the special registers up to the last pair that is in use.
fn special_sgprs(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>) -> u32 {
    let processor = analysis.processor;
    let is_xnack_off = analysis.program.header.target_id().is_some_and(|target| target.xnack == Some(false));
    if kernel.descriptor.initializes_flat_scratch() || processor.has_flat_stack() {
        processor.special_sgprs()
    } else if processor.has_xnack() && !is_xnack_off {
        XNACK_SGPRS.min(processor.special_sgprs())
    } else {
        VCC_SGPRS
    }
}
