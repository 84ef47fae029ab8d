//! Relocation types: how each computes its value, and how it stores it.

/// One row of a target's relocation table.
#[derive(Clone, Copy, Debug)]
pub struct RelocationType {
    /// Its name in the psABI.
    pub name: &'static str,
    /// How its value is computed.
    pub formula: RelocationExpression,
    /// How the value is stored.
    pub field: RelocationField,
}

impl RelocationType {
    /// The row for a number that no input may use.
    pub const UNKNOWN: Self = Self::new("", RelocationExpression::Unknown, RelocationField::None);

    /// A row.
    pub const fn new(name: &'static str, formula: RelocationExpression, field: RelocationField) -> Self {
        Self { name, formula, field }
    }
}

/// How a relocation's value is computed, in the psABI's letters. Those after `GotPcRelative` are x86-64's alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationExpression {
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
pub enum RelocationField {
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

impl RelocationExpression {
    /// Whether it is S + A - P for a symbol that needs no PLT entry.
    #[inline]
    pub(crate) fn is_relative_to_place(self) -> bool {
        matches!(self, Self::PcRelative | Self::PltPcRelative)
    }

    #[inline]
    pub(crate) fn uses_got_base(self) -> bool {
        matches!(self, Self::GotSlotOffset | Self::GotRelative | Self::PltGotRelative | Self::GotBasePcRelative)
    }
}

/// Why a value could not be stored.
pub(crate) enum StoreError {
    OutOfRange { value: i64, least: i64, greatest: i64 },
    OutsideSection,
}

impl RelocationField {
    /// Checks a value against the field's range, and stores it.
    #[inline(always)]
    pub(crate) fn store(self, bytes: &mut [u8], offset: u64, value: u64) -> Result<(), StoreError> {
        #[inline(always)]
        fn put<const N: usize>(
            bytes: &mut [u8],
            offset: u64,
            value: u64,
            least: i64,
            greatest: i64,
        ) -> Result<(), StoreError> {
            if !(least..=greatest).contains(&(value as i64)) {
                return Err(StoreError::OutOfRange { value: value as i64, least, greatest });
            }
            let place = bytes.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut::<N>);
            place.ok_or(StoreError::OutsideSection)?.copy_from_slice(&value.to_le_bytes()[..N]);
            Ok(())
        }
        match self {
            Self::None => Ok(()),
            Self::Word64 => put::<8>(bytes, offset, value, i64::MIN, i64::MAX),
            Self::Signed32 => put::<4>(bytes, offset, value, i32::MIN.into(), i32::MAX.into()),
            Self::Unsigned32 => put::<4>(bytes, offset, value, 0, u32::MAX.into()),
            Self::Either32 => put::<4>(bytes, offset, value, i32::MIN.into(), u32::MAX.into()),
            Self::Low32 => put::<4>(bytes, offset, value, i64::MIN, i64::MAX),
            Self::High32 => put::<4>(bytes, offset, value >> 32, i64::MIN, i64::MAX),
            Self::Signed16 => put::<2>(bytes, offset, value, i16::MIN.into(), i16::MAX.into()),
            Self::Either16 => put::<2>(bytes, offset, value, i16::MIN.into(), u16::MAX.into()),
            Self::Signed8 => put::<1>(bytes, offset, value, i8::MIN.into(), i8::MAX.into()),
            Self::Either8 => put::<1>(bytes, offset, value, i8::MIN.into(), u8::MAX.into()),
            Self::BranchWords16 => {
                let words = value.wrapping_sub(4) as i64 / 4;
                put::<2>(bytes, offset, words as u64, i16::MIN.into(), i16::MAX.into())
            }
        }
    }

    /// The number of bytes that it covers.
    pub(crate) fn width(self) -> usize {
        match self {
            Self::None => 0,
            Self::Word64 => 8,
            Self::Signed32 | Self::Unsigned32 | Self::Either32 | Self::Low32 | Self::High32 => 4,
            Self::Signed16 | Self::Either16 | Self::BranchWords16 => 2,
            Self::Signed8 | Self::Either8 => 1,
        }
    }

    /// The addend that a `SHT_REL` relocation leaves in the field.
    pub(crate) fn load(self, bytes: &[u8], offset: u64) -> i64 {
        let stored = bytes.get(offset as usize..).and_then(|rest| rest.get(..self.width())).unwrap_or_default();
        let is_negative = stored.last().is_some_and(|&top| top >= 0x80);
        let mut extended = if is_negative { [0xff; 8] } else { [0; 8] };
        extended[..stored.len()].copy_from_slice(stored);
        i64::from_le_bytes(extended)
    }
}
