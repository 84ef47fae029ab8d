//! The x86-64 target: its relocations, the instructions that may be rewritten, its PLT and its property notes.

pub(crate) mod plt;
pub(crate) mod properties;
pub(crate) mod relax;
pub(crate) mod split_stack;

use super::machine::Target;
use super::relocation_type::{RelocationExpression, RelocationField, RelocationType};
use crate::base::elf;

// The dynamic relocations that only this target has.
pub(crate) const R_X86_64_COPY: u32 = 5;
pub(crate) const R_X86_64_JUMP_SLOT: u32 = 7;
pub(crate) const R_X86_64_DTPMOD64: u32 = 16;
pub(crate) const R_X86_64_DTPOFF64: u32 = 17;
pub(crate) const R_X86_64_TPOFF64: u32 = 18;
pub(crate) const R_X86_64_TLSDESC: u32 = 36;
pub(crate) const R_X86_64_IRELATIVE: u32 = 37;

/// The x86-64 target.
pub const X86_64: Target = Target {
    name: "elf_x86_64",
    machine: elf::EM_X86_64.0,
    flags: 0,
    os_abi: 0,
    abi_version: 0,
    code_filler: [0xcc; 4],
    relocations: &RELOCATIONS,
    relative: 8,
    absolute: 1,
    got_slot: 6,
};

macro_rules! relocations {
    ($($number:literal $name:literal $formula:ident $field:ident,)*) => {{
        let mut table = [RelocationType::UNKNOWN; 52];
        $(table[$number] = RelocationType::new(concat!("R_X86_64_", $name), RelocationExpression::$formula, RelocationField::$field);)*
        table
    }};
}

const RELOCATIONS: [RelocationType; 52] = relocations! {
    0 "NONE" None None,
    1 "64" Absolute Word64,
    2 "PC32" PcRelative Signed32,
    3 "GOT32" GotSlotOffset Signed32,
    4 "PLT32" PltPcRelative Signed32,
    9 "GOTPCREL" GotPcRelative Signed32,
    10 "32" Absolute Unsigned32,
    11 "32S" Absolute Signed32,
    12 "16" Absolute Either16,
    13 "PC16" PcRelative Signed16,
    14 "8" Absolute Either8,
    15 "PC8" PcRelative Signed8,
    17 "DTPOFF64" TlsModuleOffset Word64,
    18 "TPOFF64" TlsLocalExec Word64,
    19 "TLSGD" TlsGeneralDynamic Signed32,
    20 "TLSLD" TlsLocalDynamic Signed32,
    21 "DTPOFF32" TlsModuleOffset Signed32,
    22 "GOTTPOFF" TlsInitialExec Signed32,
    23 "TPOFF32" TlsLocalExec Signed32,
    24 "PC64" PcRelative Word64,
    25 "GOTOFF64" GotRelative Word64,
    26 "GOTPC32" GotBasePcRelative Signed32,
    27 "GOT64" GotSlotOffset Word64,
    28 "GOTPCREL64" GotPcRelative Word64,
    29 "GOTPC64" GotBasePcRelative Word64,
    30 "GOTPLT64" GotSlotOffset Word64,
    31 "PLTOFF64" PltGotRelative Word64,
    32 "SIZE32" Size Either32,
    33 "SIZE64" Size Word64,
    34 "GOTPC32_TLSDESC" TlsDescriptor Signed32,
    35 "TLSDESC_CALL" TlsDescriptorCall None,
    41 "GOTPCRELX" RelaxableGotPcRelative Signed32,
    42 "REX_GOTPCRELX" RelaxableGotPcRelative Signed32,
    43 "CODE_4_GOTPCRELX" RelaxableGotPcRelative Signed32,
    44 "CODE_4_GOTTPOFF" TlsInitialExec Signed32,
    45 "CODE_4_GOTPC32_TLSDESC" TlsDescriptor Signed32,
    46 "CODE_5_GOTPCRELX" GotPcRelative Signed32,
    47 "CODE_5_GOTTPOFF" TlsInitialExec Signed32,
    49 "CODE_6_GOTPCRELX" GotPcRelative Signed32,
    50 "CODE_6_GOTTPOFF" TlsInitialExec Signed32,
};
