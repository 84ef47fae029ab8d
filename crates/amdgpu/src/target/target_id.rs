//! Target ids such as `gfx90a:sramecc+:xnack-`, as text and as the fields of an ELF header.

use std::fmt;

use object::LittleEndian;
use object::elf::FileHeader64;

use crate::MACHINE;
use crate::target::processor::Processor;

/// `EI_OSABI` of code for the ROCm runtime.
pub(crate) const OS_ABI_HSA: u8 = 64;
/// Where the two bits of each feature are in `e_flags`, from code object version 4 on.
pub(crate) const XNACK_SHIFT: u32 = 8;
pub(crate) const SRAMECC_SHIFT: u32 = 10;

/// A processor and the modes that code for it requires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    pub(crate) processor: &'static Processor,
    /// `None` if the code runs in either mode, or the processor has no such mode.
    pub sramecc: Option<bool>,
    /// Likewise.
    pub xnack: Option<bool>,
}

impl TargetId {
    /// Reads a target id. `None` if the processor is unknown or lacks a feature that the text names.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let processor = Processor::named(parts.next()?)?;
        let mut target = Self { processor, sramecc: None, xnack: None };
        for part in parts {
            match part {
                "xnack+" | "xnack-" if processor.has_xnack() => target.xnack = Some(part.ends_with('+')),
                "xnack+" if processor.always_has_xnack() => {}
                "sramecc+" | "sramecc-" if processor.has_sramecc() => target.sramecc = Some(part.ends_with('+')),
                _ => return None,
            }
        }
        Some(target)
    }

    /// The target of an AMDGPU object or code object, of which the first 64 bytes are enough.
    /// `None` for any other file, and for an unknown processor.
    pub fn of_elf(bytes: &[u8]) -> Option<Self> {
        Header::read(bytes)?.target_id()
    }

    /// The processor's name, such as `gfx90a` or `gfx11-generic`.
    pub fn processor(&self) -> &'static str {
        self.processor.name
    }

    /// Whether code for the two can be linked together.
    pub(crate) fn can_join(self, other: Self) -> bool {
        let agree = |left: Option<bool>, right| left.zip(right).is_none_or(|(left, right)| left == right);
        self.processor == other.processor && agree(self.xnack, other.xnack) && agree(self.sramecc, other.sramecc)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.processor.name)?;
        for (feature, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(formatter, ":{feature}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

/// The code object version of an AMDGPU ELF file for the ROCm runtime, of which the first 64 bytes are enough.
pub fn code_object_version(bytes: &[u8]) -> Option<u8> {
    Header::read(bytes).filter(|header| header.os_abi == OS_ABI_HSA).map(Header::code_object_version)
}

/// The fields of an ELF header that say what AMDGPU code runs on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Header {
    pub flags: u32,
    pub os_abi: u8,
    pub abi_version: u8,
}

impl Header {
    /// `None` unless `bytes` starts a 64-bit AMDGPU ELF file.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (header, _) = object::pod::from_bytes::<FileHeader64<LittleEndian>>(bytes).ok()?;
        (bytes.starts_with(b"\x7fELF\x02\x01") && header.e_machine.get(LittleEndian).0 == MACHINE).then(|| Self {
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
        let (xnack, sramecc) = if self.code_object_version() >= 4 {
            let setting = |shift: u32| (self.flags >> shift & 2 != 0).then_some(self.flags >> shift & 1 != 0);
            (setting(XNACK_SHIFT), setting(SRAMECC_SHIFT))
        } else {
            // One bit each, and no way to say "either".
            (Some(self.flags & 0x100 != 0), Some(self.flags & 0x200 != 0))
        };
        Some(TargetId {
            processor,
            sramecc: sramecc.filter(|_| processor.has_sramecc()),
            xnack: xnack.filter(|_| processor.has_xnack()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(flags: u32, version: u8) -> Option<String> {
        Header { flags, os_abi: OS_ABI_HSA, abi_version: version - 2 }.target_id().map(|target| target.to_string())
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

    #[test]
    fn text_is_put_in_the_order_that_the_runtime_needs() {
        assert_eq!(TargetId::parse("gfx942:xnack+:sramecc-").unwrap().to_string(), "gfx942:sramecc-:xnack+");
        for bad in ["", "gfx9", "gfx1100:xnack+", "gfx90a:xnack", "gfx90a:"] {
            assert_eq!(TargetId::parse(bad), None, "{bad}");
        }
    }
}
