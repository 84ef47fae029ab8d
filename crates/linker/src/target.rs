//! What the engine needs to know about a machine. A target is plain data: a header and a table of relocations.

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

/// One row of a target's relocation table.
#[derive(Clone, Copy, Debug)]
pub struct RelocationType {
    /// Its name in the psABI.
    pub name: &'static str,
    /// How its value is computed.
    pub formula: Formula,
    /// How the value is stored.
    pub field: Field,
}

impl RelocationType {
    /// The row for a number that no input may use.
    pub const UNKNOWN: Self = Self::new("", Formula::Unknown, Field::None);

    /// A row.
    pub const fn new(name: &'static str, formula: Formula, field: Field) -> Self {
        Self { name, formula, field }
    }
}

/// How a relocation's value is computed, in the psABI's letters. Those after `GotPcRelative` are x86-64's alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Formula {
    /// An error.
    Unknown,
    /// Nothing is written, but the target is kept alive.
    None,
    /// S + A.
    Absolute,
    /// S + A - P.
    PcRelative,
    /// G + GOT + A - P.
    GotPcRelative,
    /// The same, in an instruction that may be rewritten to need no slot.
    RelaxableGotPcRelative,
    /// L + A - P.
    PltPcRelative,
    /// G + A.
    GotSlotOffset,
    /// S + A - GOT.
    GotRelative,
    /// L + A - GOT.
    PltGotRelative,
    /// GOT + A - P.
    GotBasePcRelative,
    /// Z + A.
    Size,
    /// The address of a module and offset pair.
    TlsGeneralDynamic,
    /// The address of this module's pair.
    TlsLocalDynamic,
    /// The offset within the module's TLS block.
    TlsModuleOffset,
    /// The address of a slot that holds an offset from the thread pointer.
    TlsInitialExec,
    /// The offset from the thread pointer.
    TlsLocalExec,
    /// The address of a TLS descriptor.
    TlsDescriptor,
    /// Marks the call through a TLS descriptor.
    TlsDescriptorCall,
}

/// Where a relocation's value goes, and so the range that it is checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Field {
    /// Nowhere.
    None,
    /// 64 bits.
    Word64,
    /// 32 bits, sign-extended.
    Signed32,
    /// 32 bits, zero-extended.
    Unsigned32,
    /// 32 bits, extended either way.
    Either32,
    /// The low half of 64 bits.
    Low32,
    /// The high half of 64 bits.
    High32,
    /// 16 bits, sign-extended.
    Signed16,
    /// 16 bits, extended either way.
    Either16,
    /// 8 bits, sign-extended.
    Signed8,
    /// 8 bits, extended either way.
    Either8,
    /// (value - 4) / 4 in 16 signed bits: an AMDGPU branch.
    BranchWords16,
}
