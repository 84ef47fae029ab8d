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
    /// gfx1250 and later.
    Gfx125,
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

const XNACK: u8 = 1;
const SRAMECC: u8 = 2;
/// Half as many vector registers again as the rest of the family.
const LARGE_FILE: u8 = 4;

const fn row(name: &'static str, number: u8, family: Family, features: u8) -> Processor {
    Processor { name, number, family, features }
}

/// Those of LLVM 23, and gfx940 and gfx941, which LLVM has dropped.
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
    row("gfx1250", 0x49, Family::Gfx125, XNACK | SRAMECC),
    row("gfx1251", 0x5a, Family::Gfx125, XNACK | SRAMECC),
    row("gfx1310", 0x50, Family::Gfx125, 0),
    row("gfx12-5-generic", 0x5b, Family::Gfx125, XNACK | SRAMECC),
    row("gfx13-generic", 0x63, Family::Gfx125, 0),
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

    pub fn has_sramecc(&self) -> bool {
        self.features & SRAMECC != 0
    }
}
