//! The fields of an ELF header that say what AMDGPU code runs on.

use object::LittleEndian;
use object::elf::FileHeader64;

use super::processor::Processor;
use super::target_id::TargetId;

/// `EM_AMDGPU`.
pub const MACHINE: u16 = 224;
/// `EI_OSABI` of code for the ROCm runtime.
pub(crate) const OS_ABI_HSA: u8 = 64;
/// Where the two bits of each feature are in `e_flags`, from code object version 4 on.
pub(crate) const XNACK_SHIFT: u32 = 8;
pub(crate) const SRAMECC_SHIFT: u32 = 10;

pub(crate) const FEATURE_MASK: u32 = 3;
/// The values of those two bits.
pub(crate) const FEATURE_UNSUPPORTED: u32 = 0;
pub(crate) const FEATURE_ANY: u32 = 1;
pub(crate) const FEATURE_OFF: u32 = 2;
pub(crate) const FEATURE_ON: u32 = 3;
/// Before version 4 each feature has one bit, and there is no way to say "any".
const OLD_XNACK_FLAG: u32 = 0x100;
const OLD_SRAMECC_FLAG: u32 = 0x200;
/// Where the version of a generic processor is in `e_flags`.
pub(crate) const GENERIC_VERSION_SHIFT: u32 = 24;

impl TargetId {
    /// The target of an AMDGPU object or code object, of which the first 64 bytes are enough.
    /// `None` for any other file, and for an unknown processor.
    pub fn of_elf(bytes: &[u8]) -> Option<Self> {
        TargetHeader::read(bytes)?.target_id()
    }
}

/// The code object version of an AMDGPU ELF file for the ROCm runtime, of which the first 64 bytes are enough.
pub fn code_object_version(bytes: &[u8]) -> Option<u8> {
    let header = TargetHeader::read(bytes)?;
    if header.os_abi == OS_ABI_HSA { Some(header.code_object_version()) } else { None }
}

/// The fields of an ELF header that say what AMDGPU code runs on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TargetHeader {
    pub flags: u32,
    pub os_abi: u8,
    pub abi_version: u8,
}

impl TargetHeader {
    /// `None` unless `bytes` starts a 64-bit AMDGPU ELF file.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (header, _) = object::pod::from_bytes::<FileHeader64<LittleEndian>>(bytes).ok()?;
        if !bytes.starts_with(b"\x7fELF\x02\x01") || header.e_machine.get(LittleEndian).0 != MACHINE {
            return None;
        }
        Some(Self {
            flags: header.e_flags.get(LittleEndian).0,
            os_abi: header.e_ident.os_abi.0,
            abi_version: header.e_ident.abi_version,
        })
    }

    pub fn code_object_version(self) -> u8 {
        self.abi_version.saturating_add(2)
    }

    /// Whether a kernel can leave the size of its stack to the runtime.
    pub fn has_dynamic_stacks(self) -> bool {
        self.code_object_version() >= 5
    }

    pub fn target_id(self) -> Option<TargetId> {
        let processor = Processor::numbered(self.flags as u8)?;
        let mut target = TargetId { processor, sramecc: None, xnack: None };
        if processor.has_xnack() {
            target.xnack = self.feature(XNACK_SHIFT, OLD_XNACK_FLAG);
        }
        if processor.has_sramecc() {
            target.sramecc = self.feature(SRAMECC_SHIFT, OLD_SRAMECC_FLAG);
        }
        Some(target)
    }

    /// Whether a feature is on. `None` for code that runs in either mode.
    fn feature(self, shift: u32, old_flag: u32) -> Option<bool> {
        if self.code_object_version() < 4 {
            return Some(self.flags & old_flag != 0);
        }
        match (self.flags >> shift) & FEATURE_MASK {
            FEATURE_OFF => Some(false),
            FEATURE_ON => Some(true),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(flags: u32, version: u8) -> Option<String> {
        TargetHeader { flags, os_abi: OS_ABI_HSA, abi_version: version - 2 }
            .target_id()
            .map(|target| target.to_string())
    }

    #[test]
    fn flags_give_the_target_id() {
        assert_eq!(id(0x53f, 5).unwrap(), "gfx90a");
        assert_eq!(id(0xe3f, 4).unwrap(), "gfx90a:sramecc+:xnack-");
        assert_eq!(id(0x0100_0054, 6).unwrap(), "gfx11-generic");
        assert_eq!(id(0x22f, 3).unwrap(), "gfx906:sramecc+:xnack-");
        assert_eq!(id(0x2a, 3).unwrap(), "gfx803");
        assert_eq!(id(0x749, 6).unwrap(), "gfx1250");
        assert_eq!(id(0x7eb, 6).unwrap(), "gfx1250-strict");
        assert_eq!(id(0, 5), None);
    }
}
