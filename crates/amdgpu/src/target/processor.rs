//! The processors, and what each lets a kernel have.

/// Processors whose instructions are encoded alike and whose descriptors count alike, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Family {
    Gfx6,
    Gfx7,
    Gfx8,
    /// gfx908 included, whose accumulation registers are a file of their own.
    Gfx9,
    Gfx90a,
    /// gfx950 included.
    Gfx94,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx125,
    Gfx13,
}

/// One row of the table of processors.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Processor {
    pub name: &'static str,
    /// The low byte of `e_flags`.
    pub number: u8,
    pub family: Family,
    features: u8,
}

/// The vector registers of one SIMD, counted for waves of one size.
struct VgprFile {
    size: u32,
    allocation_granule: u32,
    most_for_one_wave: u32,
}

const XNACK: u8 = 1;
const SRAMECC: u8 = 2;
/// Half as many vector registers again as the rest of the family.
const LARGE_FILE: u8 = 4;
/// XNACK cannot be turned off. `e_flags` may say that it is on, but it is no part of the target id.
const XNACK_ALWAYS: u8 = 8;

const fn row(name: &'static str, number: u8, family: Family, features: u8) -> Processor {
    Processor { name, number, family, features }
}

/// Those of LLVM 23, gfx1250-strict of LLVM 24, and gfx940 and gfx941, which LLVM has dropped.
static PROCESSORS: &[Processor] = &[
    row("gfx600", 0x20, Family::Gfx6, 0),
    row("gfx601", 0x21, Family::Gfx6, 0),
    row("gfx602", 0x3a, Family::Gfx6, 0),
    row("gfx700", 0x22, Family::Gfx7, 0),
    row("gfx701", 0x23, Family::Gfx7, 0),
    row("gfx702", 0x24, Family::Gfx7, 0),
    row("gfx703", 0x25, Family::Gfx7, 0),
    row("gfx704", 0x26, Family::Gfx7, 0),
    row("gfx705", 0x3b, Family::Gfx7, 0),
    row("gfx801", 0x28, Family::Gfx8, XNACK),
    row("gfx802", 0x29, Family::Gfx8, 0),
    row("gfx803", 0x2a, Family::Gfx8, 0),
    row("gfx805", 0x3c, Family::Gfx8, 0),
    row("gfx810", 0x2b, Family::Gfx8, XNACK),
    row("gfx900", 0x2c, Family::Gfx9, XNACK),
    row("gfx902", 0x2d, Family::Gfx9, XNACK),
    row("gfx904", 0x2e, Family::Gfx9, XNACK),
    row("gfx906", 0x2f, Family::Gfx9, XNACK | SRAMECC),
    row("gfx908", 0x30, Family::Gfx9, XNACK | SRAMECC),
    row("gfx909", 0x31, Family::Gfx9, XNACK),
    row("gfx90c", 0x32, Family::Gfx9, XNACK),
    row("gfx9-generic", 0x51, Family::Gfx9, XNACK),
    row("gfx90a", 0x3f, Family::Gfx90a, XNACK | SRAMECC),
    row("gfx940", 0x40, Family::Gfx94, XNACK | SRAMECC),
    row("gfx941", 0x4b, Family::Gfx94, XNACK | SRAMECC),
    row("gfx942", 0x4c, Family::Gfx94, XNACK | SRAMECC),
    row("gfx950", 0x4f, Family::Gfx94, XNACK | SRAMECC),
    row("gfx9-4-generic", 0x5f, Family::Gfx94, XNACK | SRAMECC),
    row("gfx1010", 0x33, Family::Gfx10, XNACK),
    row("gfx1011", 0x34, Family::Gfx10, XNACK),
    row("gfx1012", 0x35, Family::Gfx10, XNACK),
    row("gfx1013", 0x42, Family::Gfx10, XNACK),
    row("gfx1030", 0x36, Family::Gfx10, 0),
    row("gfx1031", 0x37, Family::Gfx10, 0),
    row("gfx1032", 0x38, Family::Gfx10, 0),
    row("gfx1033", 0x39, Family::Gfx10, 0),
    row("gfx1034", 0x3e, Family::Gfx10, 0),
    row("gfx1035", 0x3d, Family::Gfx10, 0),
    row("gfx1036", 0x45, Family::Gfx10, 0),
    row("gfx10-1-generic", 0x52, Family::Gfx10, XNACK),
    row("gfx10-3-generic", 0x53, Family::Gfx10, 0),
    row("gfx1100", 0x41, Family::Gfx11, LARGE_FILE),
    row("gfx1101", 0x46, Family::Gfx11, LARGE_FILE),
    row("gfx1102", 0x47, Family::Gfx11, 0),
    row("gfx1103", 0x44, Family::Gfx11, 0),
    row("gfx1150", 0x43, Family::Gfx11, 0),
    row("gfx1151", 0x4a, Family::Gfx11, LARGE_FILE),
    row("gfx1152", 0x55, Family::Gfx11, 0),
    row("gfx1153", 0x58, Family::Gfx11, 0),
    row("gfx1154", 0x57, Family::Gfx11, 0),
    row("gfx1170", 0x5d, Family::Gfx11, 0),
    row("gfx1171", 0x5e, Family::Gfx11, 0),
    row("gfx1172", 0x5c, Family::Gfx11, 0),
    row("gfx11-7-generic", 0x62, Family::Gfx11, 0),
    row("gfx11-generic", 0x54, Family::Gfx11, 0),
    row("gfx1200", 0x48, Family::Gfx12, LARGE_FILE),
    row("gfx1201", 0x4e, Family::Gfx12, LARGE_FILE),
    row("gfx12-generic", 0x59, Family::Gfx12, LARGE_FILE),
    row("gfx1250", 0x49, Family::Gfx125, XNACK_ALWAYS | SRAMECC),
    row("gfx1250-strict", 0xeb, Family::Gfx125, XNACK_ALWAYS | SRAMECC),
    row("gfx1251", 0x5a, Family::Gfx125, XNACK_ALWAYS | SRAMECC),
    row("gfx12-5-generic", 0x5b, Family::Gfx125, XNACK_ALWAYS | SRAMECC),
    row("gfx1310", 0x50, Family::Gfx13, LARGE_FILE),
    row("gfx13-generic", 0x63, Family::Gfx13, LARGE_FILE),
];

impl Processor {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.name == name)
    }

    pub fn numbered(number: u8) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.number == number)
    }

    pub fn has_xnack(&self) -> bool {
        self.features & XNACK != 0
    }

    pub fn always_has_xnack(&self) -> bool {
        self.features & XNACK_ALWAYS != 0
    }

    pub fn has_sramecc(&self) -> bool {
        self.features & SRAMECC != 0
    }

    /// Whether a kernel chooses between waves of 32 and of 64 work-items.
    pub fn has_two_wave_sizes(&self) -> bool {
        self.family >= Family::Gfx10
    }

    /// Whether accumulation registers follow the vector registers in one file.
    pub fn has_unified_registers(&self) -> bool {
        matches!(self.family, Family::Gfx90a | Family::Gfx94)
    }

    pub fn has_accumulation_registers(&self) -> bool {
        self.has_unified_registers() || self.name == "gfx908"
    }

    /// Whether the stack pointer always counts the bytes of one work-item, and not those of a wave.
    pub fn has_flat_stack(&self) -> bool {
        self.family == Family::Gfx94 || self.family >= Family::Gfx11
    }

    /// The one number that a descriptor has for both kinds of vector register.
    pub fn total_vgprs(&self, vgprs: u32, agprs: u32) -> u32 {
        if self.has_unified_registers() && agprs > 0 { vgprs.next_multiple_of(4) + agprs } else { vgprs.max(agprs) }
    }

    /// The unit in which a descriptor counts vector registers.
    pub fn vgpr_granule(&self, wave_size: u32) -> u32 {
        match self.family {
            Family::Gfx125 => 16,
            Family::Gfx90a | Family::Gfx94 => 8,
            _ => 256 / wave_size,
        }
    }

    /// The most vector registers that leave room for all the waves of a workgroup on `simds` SIMDs.
    pub fn vgpr_limit(&self, wave_size: u32, workgroup_size: u32, simds: u32) -> u32 {
        let file = self.vgpr_file(wave_size);
        let waves = workgroup_size.div_ceil(wave_size).div_ceil(simds).max(1);
        (file.size / waves / file.allocation_granule * file.allocation_granule).min(file.most_for_one_wave)
    }

    fn vgpr_file(&self, wave_size: u32) -> VgprFile {
        match self.family {
            Family::Gfx6 | Family::Gfx7 | Family::Gfx8 | Family::Gfx9 => {
                VgprFile { size: 256, allocation_granule: 4, most_for_one_wave: 256 }
            }
            Family::Gfx90a | Family::Gfx94 => VgprFile { size: 512, allocation_granule: 8, most_for_one_wave: 512 },
            Family::Gfx125 => VgprFile { size: 1024, allocation_granule: 16, most_for_one_wave: 1024 },
            _ if self.features & LARGE_FILE != 0 => VgprFile {
                size: 1536 * 32 / wave_size,
                allocation_granule: 24 * 32 / wave_size,
                most_for_one_wave: 256,
            },
            _ => VgprFile {
                size: 1024 * 32 / wave_size,
                allocation_granule: 16 * 32 / wave_size,
                most_for_one_wave: 256,
            },
        }
    }

    /// The scalar registers that instructions name by number.
    pub fn numbered_sgprs(&self) -> u32 {
        match self.family {
            Family::Gfx6 | Family::Gfx7 => 104,
            family if family < Family::Gfx10 => 102,
            _ => 106,
        }
    }

    /// The scalar registers that a kernel's count must allow for beyond those: VCC, flat scratch, the XNACK mask.
    pub fn special_sgprs(&self) -> u32 {
        match self.family {
            Family::Gfx6 | Family::Gfx7 => 4,
            family if family < Family::Gfx10 => 6,
            _ => 2,
        }
    }

    /// The most bytes of stack for one work-item, from the width of the field that holds a wave's.
    pub fn scratch_limit(&self, wave_size: u32) -> u32 {
        let largest = |field_bits: u32, unit: u32| ((1 << field_bits) - 1) * unit / wave_size;
        match self.family {
            Family::Gfx12 | Family::Gfx125 | Family::Gfx13 => largest(18, 256),
            Family::Gfx11 => largest(15, 256),
            _ => largest(13, 1024),
        }
    }

    /// The compute units that share one pool of scratch on the largest GPU of the family, rounded up to whole shader
    /// engines. Each XCC has a pool of its own.
    pub fn most_compute_units(&self) -> u32 {
        match self.family {
            Family::Gfx9 if self.name == "gfx908" => 120,
            Family::Gfx6 | Family::Gfx7 | Family::Gfx8 | Family::Gfx9 | Family::Gfx12 => 64,
            Family::Gfx90a => 112,
            Family::Gfx94 => 40,
            Family::Gfx10 => 80,
            Family::Gfx11 => 96,
            // No figure is at hand for these, so they count as larger than any GPU above.
            Family::Gfx125 | Family::Gfx13 => 128,
        }
    }

    /// The most registers that one kind of vector operand can name.
    pub fn addressable_vgprs(&self) -> u32 {
        if self.family == Family::Gfx125 { 1024 } else { 256 }
    }

    /// The most bytes of local data share for one workgroup.
    pub fn lds_limit(&self) -> u32 {
        1024 * match self.family {
            Family::Gfx6 => 32,
            Family::Gfx125 => 320,
            Family::Gfx13 => 192,
            _ if self.name == "gfx950" => 160,
            _ => 64,
        }
    }

    /// `s_getpc_b64 s[0:1]`.
    pub fn getpc_instruction(&self) -> u32 {
        match self.family {
            Family::Gfx6 | Family::Gfx7 | Family::Gfx10 => 0xbe80_1f00,
            family if family < Family::Gfx10 => 0xbe80_1c00,
            _ => 0xbe80_4700,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn register_limits_are_the_budgets_of_the_compiler() {
        for (name, wave_size, for_1024, for_256) in [
            ("gfx906", 64, 64, 256),
            ("gfx942", 64, 128, 512),
            ("gfx1030", 32, 128, 256),
            ("gfx1100", 32, 192, 256),
            ("gfx1100", 64, 192, 256),
            ("gfx1102", 32, 128, 256),
            ("gfx1250", 32, 128, 512),
            ("gfx1310", 32, 192, 256),
        ] {
            let limit = |workgroup_size| Processor::named(name).unwrap().vgpr_limit(wave_size, workgroup_size, 4);
            assert_eq!((limit(1024), limit(256)), (for_1024, for_256), "{name}");
        }
    }
}
