//! The description of a machine to link for.

use super::relocation_type::RelocationType;
use crate::base::elf;

/// A machine to link for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// What errors call it, as lld's `-m` does.
    pub name: &'static str,
    /// `e_machine`, which every input must have.
    pub machine: u16,
    /// `e_flags` of the output.
    pub flags: u32,
    /// `EI_OSABI` of the output. With 0, the first object that states another decides.
    pub os_abi: u8,
    /// `EI_ABIVERSION` of the output.
    pub abi_version: u8,
    /// What fills the gaps between sections of code.
    pub code_filler: [u8; 4],
    /// The relocation types, indexed by their numbers.
    pub relocations: &'static [RelocationType],
    /// The dynamic relocation that adds the load address.
    pub relative: u32,
    /// The relocation, static and dynamic, that stores a symbol's 64-bit address plus an addend.
    pub absolute: u32,
    /// The dynamic relocation that fills a GOT slot.
    pub got_slot: u32,
}

impl Target {
    #[inline]
    pub(crate) fn relocation(&self, number: u32) -> &'static RelocationType {
        self.relocations.get(number as usize).unwrap_or(&RelocationType::UNKNOWN)
    }

    /// Whether it has a PLT, TLS and copy relocations.
    pub(crate) fn is_host(&self) -> bool {
        self.machine == elf::EM_X86_64.0
    }
}
