//! The 64-byte kernel descriptor, from which the hardware learns what to give each wave.
//! The fields have the names of AMDGPUUsage.

use crate::target::processor::{Family, Processor};

pub(crate) const SIZE: u64 = 64;
/// The offset of the field that holds the distance to the kernel's code.
pub(crate) const KERNEL_CODE_ENTRY_BYTE_OFFSET: u64 = 16;

/// Some bits of one word.
#[derive(Clone, Copy)]
struct DescriptorField {
    byte_offset: usize,
    position: u32,
    width: u32,
}

impl DescriptorField {
    fn mask(self) -> u32 {
        (u32::MAX >> (32 - self.width)) << self.position
    }
}

const fn field(byte_offset: usize, position: u32, width: u32) -> DescriptorField {
    DescriptorField { byte_offset, position, width }
}

const GROUP_SEGMENT_FIXED_SIZE: DescriptorField = field(0, 0, 32);
const PRIVATE_SEGMENT_FIXED_SIZE: DescriptorField = field(4, 0, 32);
const ACCUM_OFFSET: DescriptorField = field(44, 0, 6);
const GRANULATED_WORKITEM_VGPR_COUNT: DescriptorField = field(48, 0, 6);
const GRANULATED_WAVEFRONT_SGPR_COUNT: DescriptorField = field(48, 6, 4);
const WGP_MODE: DescriptorField = field(48, 29, 1);
const ENABLE_PRIVATE_SEGMENT: DescriptorField = field(52, 0, 1);
const ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER: DescriptorField = field(56, 0, 1);
const ENABLE_SGPR_DISPATCH_PTR: DescriptorField = field(56, 1, 1);
const ENABLE_SGPR_QUEUE_PTR: DescriptorField = field(56, 2, 1);
const ENABLE_SGPR_KERNARG_SEGMENT_PTR: DescriptorField = field(56, 3, 1);
const ENABLE_SGPR_FLAT_SCRATCH_INIT: DescriptorField = field(56, 5, 1);
const ENABLE_WAVEFRONT_SIZE32: DescriptorField = field(56, 10, 1);
const USES_DYNAMIC_STACK: DescriptorField = field(56, 11, 1);

const SGPR_GRANULE: u32 = 8;
const ACCUM_GRANULE: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KernelDescriptor(pub [u8; SIZE as usize]);

/// Numbers of registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RegisterCounts {
    /// Accumulation registers not included.
    pub vgprs: u32,
    pub agprs: u32,
    pub sgprs: u32,
}

impl RegisterCounts {
    pub fn max(self, other: Self) -> Self {
        Self {
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            sgprs: self.sgprs.max(other.sgprs),
        }
    }
}

/// The private segment of each work-item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct StackSize {
    pub fixed: u32,
    /// Whether the runtime is to give its own stack limit instead, if that is more.
    pub is_dynamic: bool,
}

/// What a kernel is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ResourceUsage {
    /// The special scalar registers are included.
    pub registers: RegisterCounts,
    pub stack: StackSize,
    pub lds: u32,
    /// Only the metadata has this.
    pub max_workgroup_size: u32,
}

impl KernelDescriptor {
    fn word(&self, field: DescriptorField) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[field.byte_offset / 4])
    }

    fn get(&self, field: DescriptorField) -> u32 {
        (self.word(field) & field.mask()) >> field.position
    }

    fn set(&mut self, field: DescriptorField, value: u32) {
        let word = (self.word(field) & !field.mask()) | ((value << field.position) & field.mask());
        self.0.as_chunks_mut().0[field.byte_offset / 4] = word.to_le_bytes();
    }

    pub fn lds(&self) -> u32 {
        self.get(GROUP_SEGMENT_FIXED_SIZE)
    }

    pub fn set_lds(&mut self, size: u32) {
        self.set(GROUP_SEGMENT_FIXED_SIZE, size);
    }

    pub fn stack(&self) -> StackSize {
        StackSize { fixed: self.get(PRIVATE_SEGMENT_FIXED_SIZE), is_dynamic: self.get(USES_DYNAMIC_STACK) != 0 }
    }

    pub fn set_stack(&mut self, stack: StackSize) {
        self.set(PRIVATE_SEGMENT_FIXED_SIZE, stack.fixed);
        self.set(USES_DYNAMIC_STACK, stack.is_dynamic.into());
        // The bit is never cleared, since it decides which scalar registers the kernel's code starts with.
        if stack != StackSize::default() {
            self.set(ENABLE_PRIVATE_SEGMENT, 1);
        }
    }

    /// Whether the kernel asks for the buffer through which a stack that is not flat is reached.
    pub fn has_scratch_buffer(&self) -> bool {
        self.get(ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER) != 0
    }

    pub fn initializes_flat_scratch(&self) -> bool {
        self.get(ENABLE_SGPR_FLAT_SCRATCH_INIT) != 0
    }

    /// The first of the two scalar registers in which the kernel gets the address of its arguments.
    pub fn kernarg_register(&self) -> Option<u8> {
        if self.get(ENABLE_SGPR_KERNARG_SEGMENT_PTR) == 0 {
            return None;
        }
        let before = 4 * self.get(ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER)
            + 2 * self.get(ENABLE_SGPR_DISPATCH_PTR)
            + 2 * self.get(ENABLE_SGPR_QUEUE_PTR);
        Some(before as u8)
    }

    pub fn wave_size(&self) -> u32 {
        if self.get(ENABLE_WAVEFRONT_SIZE32) != 0 { 32 } else { 64 }
    }

    /// How many SIMDs the waves of one workgroup are spread over.
    pub fn simds(&self, processor: &Processor) -> u32 {
        let states_mode = (Family::Gfx10..=Family::Gfx12).contains(&processor.family);
        if states_mode && self.get(WGP_MODE) == 0 { 2 } else { 4 }
    }

    /// The vector registers of both kinds that each wave gets.
    pub fn allocated_vgprs(&self, processor: &Processor) -> u32 {
        (self.get(GRANULATED_WORKITEM_VGPR_COUNT) + 1) * processor.vgpr_granule(self.wave_size())
    }

    /// The registers that each wave gets, which are rounded up to the descriptor's units.
    pub fn registers(&self, processor: &Processor) -> RegisterCounts {
        let total = self.allocated_vgprs(processor);
        let sgprs = (self.get(GRANULATED_WAVEFRONT_SGPR_COUNT) + 1) * SGPR_GRANULE;
        if processor.has_unified_registers() {
            let vgprs = (self.get(ACCUM_OFFSET) + 1) * ACCUM_GRANULE;
            RegisterCounts { vgprs, agprs: total.saturating_sub(vgprs), sgprs }
        } else {
            RegisterCounts { vgprs: total, agprs: 0, sgprs }
        }
    }

    /// `registers` are within the processor's limits. Each wave gets at least `least_vgprs` vector registers.
    pub fn set_registers(&mut self, registers: RegisterCounts, least_vgprs: u32, processor: &Processor) {
        let granulated = |count: u32, granule| count.max(1).div_ceil(granule) - 1;
        let total = processor.total_vgprs(registers.vgprs, registers.agprs).max(least_vgprs);
        self.set(GRANULATED_WORKITEM_VGPR_COUNT, granulated(total, processor.vgpr_granule(self.wave_size())));
        if processor.has_unified_registers() {
            self.set(ACCUM_OFFSET, granulated(registers.vgprs, ACCUM_GRANULE));
        }
        // Later processors give every wave all the scalar registers.
        if processor.family < Family::Gfx10 {
            let sgprs = granulated(registers.sgprs, SGPR_GRANULE).max(self.get(GRANULATED_WAVEFRONT_SGPR_COUNT));
            self.set(GRANULATED_WAVEFRONT_SGPR_COUNT, sgprs);
        }
    }
}
