//! The registers of a kernel.
//!
//! What is known to be needed must fit, or the link fails. What is only a bound is cut down to the limit, since code
//! that needed more could not run anyway.

use super::analysis::ResourceAnalysis;
use super::function::{Doubts, ExaminedFunction};
use super::kernel::{KernelCalls, LARGEST_WORKGROUP};
use super::problem::{RegisterShortage, ResourceProblem};
use super::update::KernelUpdate;
use crate::code_object::descriptor::RegisterCounts;
use crate::code_object::program::Program;
use crate::passes::liveness::Liveness;
use crate::target::processor::Family;

/// The hardware writes the work-item ids here, whether or not the code names them.
const LEAST_VGPRS: u32 = 3;
/// Far over every limit. It keeps a corrupt count from overflowing.
const ABSURD_COUNT: u32 = 1 << 16;

/// By object: the most registers of any function of its module. All generated code counts as one module.
///
/// That is what LLVM charges for a call through a pointer, so it is what a callee in another code object has had.
pub(super) fn of_modules(
    program: &Program<'_>,
    live: &Liveness,
    functions: &[ExaminedFunction<'_>],
) -> Vec<RegisterCounts> {
    let mut is_kernel = vec![false; functions.len()];
    for entry in program.kernels.iter().filter_map(|kernel| kernel.entry) {
        is_kernel[entry.0] = true;
    }
    let mut most = vec![RegisterCounts::default(); program.objects.len()];
    for id in program.function_ids().filter(|&id| !is_kernel[id.0] && live.holds(program, program[id].location)) {
        let object = program[id].location.object.0;
        most[object] = most[object].max(functions[id.0].usage.registers);
    }
    let generated: Vec<_> = program.object_ids().filter(|&object| program.is_generated(object)).collect();
    let of_bitcode = generated.iter().fold(RegisterCounts::default(), |sum, object| sum.max(most[object.0]));
    for object in generated {
        most[object.0] = of_bitcode;
    }
    most
}

pub(super) fn check_wave_size(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    problems: &mut Vec<ResourceProblem>,
) {
    let wave_size = kernel.descriptor.wave_size();
    if analysis.processor.has_two_wave_sizes() && kernel.all.wave_sizes != wave_size {
        problems.push(ResourceProblem::MixedWaveSizes { is_certain: kernel.direct.wave_sizes != wave_size });
    }
}

pub(super) fn assign_registers(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    update: &mut KernelUpdate,
    problems: &mut Vec<ResourceProblem>,
) {
    let stated = kernel.stated.registers;
    let needed = known_registers(kernel, kernel.all.registers);
    let is_as_stated = kernel.is_hand_written && total_vgprs(analysis, needed) <= total_vgprs(analysis, stated);
    if !is_as_stated && !fits(analysis, kernel, needed, kernel.stated.max_workgroup_size) {
        let shortage = describe_shortage(analysis, kernel, needed);
        problems.push(ResourceProblem::TooManyRegisters(shortage));
        match shortage.fitting_workgroup_size {
            Some(size) if !shortage.is_error => update.usage.max_workgroup_size = size,
            _ => return,
        }
    }

    let is_proved = !kernel.is_hand_written && !kernel.all.doubts.intersects(Doubts::UNSEEN_CODE);
    let mut limit = vgpr_limit(analysis, kernel, update.usage.max_workgroup_size).max(total_vgprs(analysis, needed));
    let mut registers = needed;
    if !is_proved {
        limit = limit.max(total_vgprs(analysis, stated));
        registers = raise_within(analysis, registers, stated, limit);
    }
    let bound = register_bound(analysis, kernel);
    registers = raise_within(analysis, registers, bound, limit);
    let numbered_sgprs = needed.sgprs.max(bound.sgprs).min(analysis.processor.numbered_sgprs());
    registers.sgprs = stated.sgprs.max(numbered_sgprs + analysis.processor.special_sgprs());

    set_registers(analysis, kernel, registers, is_proved, update);
}

/// Without proof, the descriptor keeps at least the vector registers that it has.
pub(super) fn set_registers(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    registers: RegisterCounts,
    is_proved: bool,
    update: &mut KernelUpdate,
) {
    let stated = kernel.stated.registers;
    if registers == stated {
        return;
    }
    // To cap its waves per SIMD, a kernel may be given more registers than it uses. That stays so.
    let allocated = kernel.descriptor.allocated_vgprs(analysis.processor);
    let granule = analysis.processor.vgpr_granule(kernel.descriptor.wave_size());
    let is_padded = allocated >= total_vgprs(analysis, stated).max(1) + granule;
    let least = if is_padded || !is_proved { allocated } else { 0 };
    update.descriptor.set_registers(registers, least, analysis.processor);
    update.usage.registers = registers;
}

/// `summed` with what the kernel needs and the call graph does not show.
fn known_registers(kernel: &KernelCalls<'_>, summed: RegisterCounts) -> RegisterCounts {
    let own = if kernel.is_hand_written {
        RegisterCounts { sgprs: 0, ..kernel.stated.registers }
    } else {
        RegisterCounts { vgprs: LEAST_VGPRS, ..RegisterCounts::default() }
    };
    let known = summed.max(own);
    RegisterCounts { vgprs: known.vgprs.min(ABSURD_COUNT), agprs: known.agprs.min(ABSURD_COUNT), ..known }
}

/// What the kernel may use beyond what is known.
fn register_bound(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>) -> RegisterCounts {
    let doubts = kernel.all.doubts;
    if doubts.intersects(Doubts::UNDECODED | Doubts::UNDEFINED) {
        let vgprs = analysis.processor.addressable_vgprs();
        let agprs = if analysis.processor.has_accumulation_registers() { vgprs } else { 0 };
        return RegisterCounts { vgprs, agprs, sgprs: analysis.processor.numbered_sgprs() };
    }
    let unnamed = RegisterCounts { vgprs: kernel.all.unnamed_vgprs, ..RegisterCounts::default() };
    if doubts.contains(Doubts::POINTER_CALL) {
        unnamed.max(analysis.module_registers[kernel.object.0])
    } else {
        unnamed
    }
}

/// Raises the vector registers of `known` toward those of `wanted`, as far as `limit` lets them.
fn raise_within(
    analysis: &ResourceAnalysis<'_, '_>,
    known: RegisterCounts,
    wanted: RegisterCounts,
    limit: u32,
) -> RegisterCounts {
    let addressable = analysis.processor.addressable_vgprs();
    let mut vgprs = wanted.vgprs.min(addressable).min(limit);
    let mut agprs = wanted.agprs.min(addressable).min(limit);
    if analysis.processor.has_unified_registers() && total_vgprs(analysis, known.max(wanted)) > limit {
        // Code that may use both kinds is compiled to take half of its budget for each.
        let reserved = known.agprs.max(agprs.min(limit / 2));
        vgprs = vgprs.min(limit.saturating_sub(reserved) / 4 * 4);
        agprs = agprs.min(limit.saturating_sub(known.vgprs.max(vgprs).next_multiple_of(4)));
    }
    known.max(RegisterCounts { vgprs, agprs, sgprs: 0 })
}

fn describe_shortage(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    needed: RegisterCounts,
) -> RegisterShortage {
    let size = kernel.stated.max_workgroup_size;
    let mut sizes = (1..=LARGEST_WORKGROUP / 64).rev().map(|waves| 64 * waves);
    let fitting_workgroup_size = sizes.find(|&size| fits(analysis, kernel, needed, size));
    // On these processors a kernel without launch bounds has a mere 64 registers, and whole-program LTO
    // oversteps that without a word. Such code works with smaller workgroups, so the note is made to say so.
    let is_customary = analysis.processor.family <= Family::Gfx9 && size == LARGEST_WORKGROUP;
    // No pointer need ever lead to the function that is too large.
    let is_uncertain = fits(analysis, kernel, known_registers(kernel, kernel.direct.registers), size);
    RegisterShortage {
        needed: total_vgprs(analysis, needed),
        limit: vgpr_limit(analysis, kernel, size),
        fitting_workgroup_size,
        is_error: fitting_workgroup_size.is_none() || (!is_customary && !is_uncertain),
    }
}

pub(super) fn fits(
    analysis: &ResourceAnalysis<'_, '_>,
    kernel: &KernelCalls<'_>,
    registers: RegisterCounts,
    workgroup_size: u32,
) -> bool {
    total_vgprs(analysis, registers) <= vgpr_limit(analysis, kernel, workgroup_size)
        && registers.vgprs.max(registers.agprs) <= analysis.processor.addressable_vgprs()
}

fn vgpr_limit(analysis: &ResourceAnalysis<'_, '_>, kernel: &KernelCalls<'_>, workgroup_size: u32) -> u32 {
    let simds = kernel.descriptor.simds(analysis.processor);
    analysis.processor.vgpr_limit(kernel.descriptor.wave_size(), workgroup_size, simds)
}

fn total_vgprs(analysis: &ResourceAnalysis<'_, '_>, registers: RegisterCounts) -> u32 {
    analysis.processor.total_vgprs(registers.vgprs, registers.agprs)
}
