//! The 64-byte kernel descriptor, from which the hardware learns what to give each wave.

use crate::processor::{Family, Processor};

pub(crate) const SIZE: u64 = 64;
/// The field that holds the distance to the kernel's code.
pub(crate) const ENTRY_OFFSET: u64 = 16;

/// The byte offset of a word, and the position and width of some bits in it.
#[derive(Clone, Copy)]
struct Field(usize, u32, u32);

const LDS_BYTES: Field = Field(0, 0, 32);
const SCRATCH_BYTES: Field = Field(4, 0, 32);
const ACCUMULATION_OFFSET: Field = Field(44, 0, 6);
const VGPR_BLOCKS: Field = Field(48, 0, 6);
const SGPR_BLOCKS: Field = Field(48, 6, 4);
const WORKGROUP_PROCESSOR_MODE: Field = Field(48, 29, 1);
const ENABLE_SCRATCH: Field = Field(52, 0, 1);
const SCRATCH_BUFFER: Field = Field(56, 0, 1);
const WAVE32: Field = Field(56, 10, 1);
const DYNAMIC_STACK: Field = Field(56, 11, 1);

const SGPR_GRANULE: u32 = 8;
const ACCUMULATION_GRANULE: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Descriptor(pub [u8; SIZE as usize]);

/// What a kernel is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Figures {
    /// Accumulation registers not included.
    pub vgprs: u32,
    pub agprs: u32,
    /// The special ones included.
    pub sgprs: u32,
    pub scratch: u32,
    pub dynamic_stack: bool,
    pub lds: u32,
    /// Only the metadata has this.
    pub max_workgroup_size: u32,
}

impl Descriptor {
    fn word(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[offset / 4])
    }

    fn get(&self, Field(offset, position, width): Field) -> u32 {
        self.word(offset) >> position & u32::MAX >> (32 - width)
    }

    fn set(&mut self, field @ Field(offset, position, width): Field, value: u32) {
        let changes = (self.get(field) ^ value) & u32::MAX >> (32 - width);
        self.0.as_chunks_mut().0[offset / 4] = (self.word(offset) ^ changes << position).to_le_bytes();
    }

    pub fn lds(&self) -> u32 {
        self.get(LDS_BYTES)
    }

    pub fn has_dynamic_stack(&self) -> bool {
        self.get(DYNAMIC_STACK) != 0
    }

    /// Whether the kernel asks for the buffer through which a stack that is not flat is reached.
    pub fn has_scratch_buffer(&self) -> bool {
        self.get(SCRATCH_BUFFER) != 0
    }

    pub fn wave_size(&self) -> u32 {
        64 >> self.get(WAVE32)
    }

    /// How many SIMDs the waves of one workgroup are spread over.
    pub fn simds(&self, processor: &Processor) -> u32 {
        let has_modes = (Family::Gfx10..=Family::Gfx12).contains(&processor.family);
        if has_modes && self.get(WORKGROUP_PROCESSOR_MODE) == 0 { 2 } else { 4 }
    }

    /// The vector registers of both kinds that each wave gets.
    pub fn allocated_vgprs(&self, processor: &Processor) -> u32 {
        (self.get(VGPR_BLOCKS) + 1) * processor.vgpr_granule(self.wave_size())
    }

    /// What it states, with registers rounded up to its units.
    pub fn figures(&self, processor: &Processor) -> Figures {
        let total = self.allocated_vgprs(processor);
        let vgprs = match processor.has_unified_registers() {
            true => (self.get(ACCUMULATION_OFFSET) + 1) * ACCUMULATION_GRANULE,
            false => total,
        };
        Figures {
            vgprs,
            agprs: total.saturating_sub(vgprs),
            sgprs: (self.get(SGPR_BLOCKS) + 1) * SGPR_GRANULE,
            scratch: self.get(SCRATCH_BYTES),
            dynamic_stack: self.has_dynamic_stack(),
            lds: self.lds(),
            max_workgroup_size: 0,
        }
    }

    /// The same descriptor with other figures, which are within the processor's limits. Each wave gets at least
    /// `least_vgprs` vector registers.
    pub fn with_figures(mut self, figures: &Figures, least_vgprs: u32, processor: &Processor) -> Self {
        let blocks = |count: u32, granule| count.max(1).div_ceil(granule) - 1;
        let total = processor.total_vgprs(figures.vgprs, figures.agprs).max(least_vgprs);
        self.set(VGPR_BLOCKS, blocks(total, processor.vgpr_granule(self.wave_size())));
        if processor.has_unified_registers() {
            self.set(ACCUMULATION_OFFSET, blocks(figures.vgprs, ACCUMULATION_GRANULE));
        }
        // Later processors give every wave all the scalar registers.
        if processor.family < Family::Gfx10 {
            self.set(SGPR_BLOCKS, self.get(SGPR_BLOCKS).max(blocks(figures.sgprs, SGPR_GRANULE)));
        }
        self.set(LDS_BYTES, figures.lds);
        self.set(SCRATCH_BYTES, figures.scratch);
        self.set(DYNAMIC_STACK, figures.dynamic_stack.into());
        // The bit is never cleared, since it decides which scalar registers the kernel's code starts with.
        if figures.scratch > 0 || figures.dynamic_stack {
            self.set(ENABLE_SCRATCH, 1);
        }
        self
    }
}
