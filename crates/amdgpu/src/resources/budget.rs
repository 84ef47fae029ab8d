//! Turns a kernel's needs into its figures, within the limits of the processor.
//!
//! What is known must fit, or the link fails. What is only a bound is cut down to the limit, since code that needed
//! more could not run anyway.

use offld_linker::Diagnostics;

use super::Analysis;
use super::graph::NodeId;
use crate::descriptor::{Descriptor, Figures};
use crate::processor::Family;
use crate::program::KernelId;

/// What a kernel without launch bounds states.
const LARGEST_WORKGROUP: u32 = 1024;
/// The registers that one kind of operand can name, before gfx1250.
const ADDRESSABLE_VGPRS: u32 = 256;
/// The hardware writes the work-item ids here, whether or not the code names them.
const LEAST_VGPRS: u32 = 3;
/// The largest frame that LLVM accepts for every processor.
const LARGEST_STACK: u64 = 131_056;
/// The runtime gives a dynamic stack this much, or the fixed size if that is more.
const DEFAULT_STACK_LIMIT: u32 = 1024;
/// HIP 6.3 cuts a dynamic stack down to this, whatever the fixed size. A larger stack must therefore be a fixed one.
const LARGEST_DYNAMIC_STACK: u64 = 16_384;
/// Before code object version 5 the runtime adds nothing, so LLVM allows this for recursion and for `alloca`.
const OLD_RECURSION_ALLOWANCE: u64 = 16_384;
const OLD_ALLOCA_ALLOWANCE: u64 = 4096;

impl Analysis<'_, '_> {
    /// What the compiler gave a kernel. The note has exact counts, where the descriptor has rounded ones.
    pub(super) fn stated_figures(&self, kernel: KernelId) -> Figures {
        let mut figures = self.program[kernel].descriptor.figures(self.processor);
        figures.max_workgroup_size = LARGEST_WORKGROUP;
        if let Some(entry) = self.metadata.of(kernel) {
            let total = entry.vgprs.min(self.program[kernel].descriptor.allocated_vgprs(self.processor));
            figures.agprs = entry.agprs.min(total);
            figures.vgprs = if self.processor.has_unified_registers() { total - figures.agprs } else { total };
            figures.sgprs = entry.sgprs.min(self.processor.numbered_sgprs() + self.processor.special_sgprs());
            if entry.max_workgroup_size > 0 {
                figures.max_workgroup_size = entry.max_workgroup_size;
            }
        }
        figures
    }

    /// Adds an error to `diagnostics` for each limit that the kernel exceeds.
    pub(super) fn figures(
        &self,
        kernel: KernelId,
        entry: NodeId,
        stated: &Figures,
        lds: u64,
        diagnostics: &mut Diagnostics,
    ) -> Figures {
        let mut figures = *stated;
        let needs = &self.needs[entry.0];
        let wave_size = self.program[kernel].descriptor.wave_size();
        if lds > self.processor.lds_limit().into() {
            diagnostics.add_error(self.too_much_lds(entry, lds));
        } else {
            figures.lds = lds as u32;
        }
        if self.is_finished(kernel, entry) {
            if stated.dynamic_stack && !self.graph[entry].callees.is_empty() {
                self.raise_stack(entry, wave_size, &mut figures);
            }
        } else if needs.wave_sizes != wave_size && self.processor.has_two_wave_sizes() {
            diagnostics.add_error(self.mixed_waves(entry, wave_size));
        } else if !(needs.has_missing_code && self.policy.is_relocatable()) {
            // A kernel with imports is left for the link that resolves them.
            self.set_registers(kernel, entry, &mut figures, diagnostics);
            self.set_stack(entry, wave_size, &mut figures, diagnostics);
        }
        figures
    }

    fn set_registers(&self, kernel: KernelId, entry: NodeId, figures: &mut Figures, diagnostics: &mut Diagnostics) {
        let (processor, needs) = (self.processor, &self.needs[entry.0]);
        let descriptor = &self.program[kernel].descriptor;
        let limit_for = |size| processor.vgpr_limit(descriptor.wave_size(), size, descriptor.simds(processor));
        let addressable = if processor.family >= Family::Gfx125 { limit_for(1) } else { ADDRESSABLE_VGPRS };
        // The bound keeps a corrupt count from overflowing.
        let [vgprs, agprs] = [needs.registers.vgprs.max(LEAST_VGPRS), needs.registers.agprs].map(|it| it.min(1 << 16));
        let total = processor.total_vgprs(vgprs, agprs);

        let mut limit = limit_for(figures.max_workgroup_size);
        if total > limit || vgprs.max(agprs) > addressable {
            let mut sizes = (1..=LARGEST_WORKGROUP / 64).rev().map(|waves| 64 * waves);
            let fitting = sizes.find(|&size| total <= limit_for(size) && vgprs.max(agprs) <= addressable);
            let message = self.too_many_registers(entry, total, limit, figures.max_workgroup_size, fitting);
            // On these processors a kernel without launch bounds has a mere 64 registers, and whole-program LTO
            // oversteps that without a word. Such code works with smaller workgroups, so the note is made to say so.
            let is_customary = processor.family <= Family::Gfx9 && figures.max_workgroup_size == LARGEST_WORKGROUP;
            let Some(size) = fitting.filter(|_| is_customary) else { return diagnostics.add_error(message) };
            diagnostics.add_warning(message);
            (figures.max_workgroup_size, limit) = (size, limit_for(size));
        }

        let (mut most_vgprs, mut most_agprs, mut sgprs) = (needs.unnamed_vgprs, 0, needs.registers.sgprs);
        if needs.has_unknown_registers {
            (most_vgprs, sgprs) = (addressable, processor.numbered_sgprs());
            most_agprs = if processor.has_accumulation_registers() { addressable } else { 0 };
        }
        if processor.has_unified_registers() {
            // Code that may use both kinds is compiled to take half of its budget for each.
            let reserved = agprs.max(most_agprs.min(limit / 2));
            figures.vgprs = vgprs.max(most_vgprs.min(addressable).min((limit - reserved) / 4 * 4));
            figures.agprs = agprs.max(most_agprs.min(limit - figures.vgprs.next_multiple_of(4)));
        } else {
            (figures.vgprs, figures.agprs) = (vgprs.max(most_vgprs.min(limit)), agprs.max(most_agprs.min(limit)));
        }
        figures.sgprs = figures.sgprs.max(sgprs.min(processor.numbered_sgprs()) + processor.special_sgprs());
    }

    fn set_stack(&self, entry: NodeId, wave_size: u32, figures: &mut Figures, diagnostics: &mut Diagnostics) {
        let needs = &self.needs[entry.0];
        let limit = u64::from(self.processor.scratch_limit(wave_size));
        if needs.stack > limit {
            return diagnostics.add_error(self.too_much_stack(entry, limit));
        }
        let mut wanted = needs.stack_with_cycles;
        let is_unbounded = needs.is_recursive || needs.has_dynamic_frame;
        let has_dynamic_stacks = self.program.header.code_object_version() >= 5;
        if !has_dynamic_stacks {
            wanted += u64::from(needs.is_recursive) * OLD_RECURSION_ALLOWANCE;
            wanted += u64::from(needs.has_dynamic_frame) * OLD_ALLOCA_ALLOWANCE;
        }
        if needs.has_unknown_frame {
            wanted = match self.policy.options.layout.stack_size {
                0 => wanted.max(LARGEST_STACK),
                assumed => wanted.saturating_add(assumed),
            };
        }
        // An older runtime ignores the bit, but it is kept where the compiler set it.
        figures.dynamic_stack = is_unbounded && (has_dynamic_stacks || figures.dynamic_stack);
        if is_unbounded && has_dynamic_stacks && wanted > LARGEST_DYNAMIC_STACK {
            (wanted, figures.dynamic_stack) = (wanted.max(LARGEST_STACK), false);
        }
        figures.scratch = wanted.min(limit) as u32;
        if is_unbounded && has_dynamic_stacks && figures.scratch > DEFAULT_STACK_LIMIT {
            diagnostics.add_warning(self.unbounded_stack(entry, figures));
        }
    }

    /// The compiler counts no stack for a call through a pointer, even to a function that it has compiled.
    fn raise_stack(&self, entry: NodeId, wave_size: u32, figures: &mut Figures) {
        let needs = &self.needs[entry.0];
        let known = needs.stack.min(self.processor.scratch_limit(wave_size).into());
        if known > figures.scratch.into() {
            figures.scratch = known as u32;
            figures.dynamic_stack = known <= LARGEST_DYNAMIC_STACK
                || needs.is_recursive
                || needs.has_dynamic_frame
                || needs.has_unknown_frame;
        }
    }

    pub(super) fn descriptor(&self, kernel: KernelId, stated: &Figures, figures: &Figures) -> Descriptor {
        let descriptor = self.program[kernel].descriptor;
        // To cap its waves per SIMD, a kernel may be given more registers than it uses. That stays so.
        let allocated = descriptor.allocated_vgprs(self.processor);
        let used = self.processor.total_vgprs(stated.vgprs, stated.agprs).max(1);
        let is_padded = allocated >= used + self.processor.vgpr_granule(descriptor.wave_size());
        descriptor.with_figures(figures, if is_padded { allocated } else { 0 }, self.processor)
    }
}
