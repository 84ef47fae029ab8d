//! AMDGPU as the engine sees it: a table of relocations.

use offld_linker::Target;
use offld_linker::target::{Field, Formula, RelocationType};

use super::header::{MACHINE, TargetHeader};

pub(super) const NAME: &str = "elf64_amdgpu";

pub(crate) const ABS32_HI: u32 = 2;
const ABS64: u32 = 3;
pub(crate) const REL32: u32 = 4;
pub(crate) const REL64: u32 = 5;
pub(crate) const GOTPCREL32_HI: u32 = 9;
pub(crate) const REL32_LO: u32 = 10;
pub(crate) const REL32_HI: u32 = 11;
const RELATIVE64: u32 = 13;

static RELOCATIONS: [RelocationType; 15] = [
    RelocationType::new("R_AMDGPU_NONE", Formula::None, Field::None),
    RelocationType::new("R_AMDGPU_ABS32_LO", Formula::Absolute, Field::Low32),
    RelocationType::new("R_AMDGPU_ABS32_HI", Formula::Absolute, Field::High32),
    RelocationType::new("R_AMDGPU_ABS64", Formula::Absolute, Field::Word64),
    RelocationType::new("R_AMDGPU_REL32", Formula::PcRelative, Field::Signed32),
    RelocationType::new("R_AMDGPU_REL64", Formula::PcRelative, Field::Word64),
    RelocationType::new("R_AMDGPU_ABS32", Formula::Absolute, Field::Either32),
    RelocationType::new("R_AMDGPU_GOTPCREL", Formula::GotPcRelative, Field::Signed32),
    RelocationType::new("R_AMDGPU_GOTPCREL32_LO", Formula::GotPcRelative, Field::Low32),
    RelocationType::new("R_AMDGPU_GOTPCREL32_HI", Formula::GotPcRelative, Field::High32),
    RelocationType::new("R_AMDGPU_REL32_LO", Formula::PcRelative, Field::Low32),
    RelocationType::new("R_AMDGPU_REL32_HI", Formula::PcRelative, Field::High32),
    RelocationType::UNKNOWN,
    RelocationType::new("R_AMDGPU_RELATIVE64", Formula::Unknown, Field::None),
    RelocationType::new("R_AMDGPU_REL16", Formula::PcRelative, Field::BranchWords16),
];

/// The engine's target for code with this header.
pub(crate) fn describe(header: TargetHeader) -> Target {
    Target {
        name: NAME,
        machine: MACHINE,
        flags: header.flags,
        os_abi: header.os_abi,
        abi_version: header.abi_version,
        code_filler: [0; 4],
        relocations: &RELOCATIONS,
        relative: RELATIVE64,
        absolute: ABS64,
        got_slot: ABS64,
    }
}
