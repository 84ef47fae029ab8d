//! AMDGPU as the engine sees it: the relocation table, and one header merged from those of all objects.

use offld_linker::target::{Field, Formula, RelocationType};
use offld_linker::{Diagnostics, Input, Result, Target};

use crate::target::target_id::{Header, OS_ABI_HSA, SRAMECC_SHIFT, XNACK_SHIFT};
use crate::{MACHINE, TargetId};

const NAME: &str = "elf64_amdgpu";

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
pub(crate) fn describe(header: Header) -> Target {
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

/// The header of the output. `objects` must agree with each other, and with `wanted`.
pub(crate) fn merge_headers(objects: &[&Input<'_>], wanted: Option<TargetId>) -> Result<Header> {
    let mut headers: Vec<(&Input<'_>, Header)> = Vec::new();
    let mut merged = None;
    for &object in objects {
        let Some(header) = Header::read(object.bytes) else {
            return Err(wrong_machine(object));
        };
        if let Some(wanted) = wanted.filter(|&wanted| !header.target_id().is_some_and(|it| it.can_join(wanted))) {
            return Err(wrong_target(object, &show(header), wanted));
        }
        merged = Some(merged.map_or(Some(header), |merged| merge(merged, header)).ok_or_else(|| {
            let (other, theirs) = headers.iter().find(|it| merge(it.1, header).is_none()).unwrap_or(&headers[0]);
            Diagnostics::error(format!(
                "{} is incompatible with {}\n>>> {} is for {}\n>>> {} is for {}\n>>> compile both for one target",
                object.name,
                other.name,
                object.name,
                show(header),
                other.name,
                show(*theirs),
            ))
        })?);
        headers.push((object, header));
    }
    Ok(merged.or(wanted.map(header_without_code)).unwrap_or_default())
}

pub(crate) fn wrong_machine(input: &Input<'_>) -> Diagnostics {
    Diagnostics::error(format!("{} is incompatible with {NAME}", input.name))
}

pub(crate) fn wrong_target(input: &Input<'_>, found: &str, wanted: TargetId) -> Diagnostics {
    let name = &input.name;
    Diagnostics::error(format!("{name} is incompatible with {wanted}: it is for {found}\n>>> compile it for {wanted}"))
}

/// From version 4 on, "either mode" yields to a stated one. All else must be equal.
fn merge(left: Header, right: Header) -> Option<Header> {
    const EITHER: u32 = 1;
    let (mut left_flags, mut right_flags) = (left.flags, right.flags);
    if left.code_object_version() >= 4 {
        for shift in [XNACK_SHIFT, SRAMECC_SHIFT] {
            let mask = 3 << shift;
            if left_flags & mask <= EITHER << shift && right_flags & mask > left_flags & mask {
                left_flags = left_flags & !mask | right_flags & mask;
            } else if right_flags & mask <= EITHER << shift {
                right_flags = right_flags & !mask | left_flags & mask;
            }
        }
    }
    let merged = Header { flags: left_flags, ..left };
    (merged == Header { flags: right_flags, ..right }).then_some(merged)
}

/// The oldest header that can state `target`.
fn header_without_code(target: TargetId) -> Header {
    let bits = |has: bool, setting: Option<bool>| setting.map_or(u32::from(has), |on| 2 + u32::from(on));
    let is_generic = target.processor.name.ends_with("-generic");
    let flags = u32::from(target.processor.number)
        | bits(target.processor.has_xnack(), target.xnack) << XNACK_SHIFT
        | bits(target.processor.has_sramecc(), target.sramecc) << SRAMECC_SHIFT
        | u32::from(is_generic) << 24;
    Header { flags, os_abi: OS_ABI_HSA, abi_version: if is_generic { 4 } else { 2 } }
}

fn show(header: Header) -> String {
    let target = header.target_id().map_or(format!("e_flags {:#x}", header.flags), |target| target.to_string());
    let generic = match header.flags >> 24 {
        0 => String::new(),
        version => format!(" version {version}"),
    };
    match header.os_abi {
        OS_ABI_HSA => format!("{target}{generic}, code object version {}", header.code_object_version()),
        other => format!("{target}{generic}, OS ABI {other}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(target: &str) -> Header {
        header_without_code(TargetId::parse(target).unwrap())
    }

    #[test]
    fn either_yields_and_opposites_clash() {
        for (left, right, merged) in [
            ("gfx90a", "gfx90a", Some("gfx90a")),
            ("gfx90a", "gfx90a:xnack+", Some("gfx90a:xnack+")),
            ("gfx90a:sramecc-", "gfx90a:xnack-", Some("gfx90a:sramecc-:xnack-")),
            ("gfx90a:xnack+", "gfx90a:xnack-", None),
            ("gfx90a:sramecc+", "gfx90a:sramecc-", None),
            ("gfx1100", "gfx11-generic", None),
        ] {
            assert_eq!(merge(header(left), header(right)), merged.map(header));
            assert_eq!(merge(header(right), header(left)), merged.map(header));
        }
    }

    #[test]
    fn versions_must_be_equal_and_version_3_has_no_either() {
        let version_3 = |flags| Header { flags, os_abi: OS_ABI_HSA, abi_version: 1 };
        assert_eq!(merge(version_3(0x12f), version_3(0x32f)), None);
        assert_eq!(merge(header("gfx803"), version_3(0x2a)), None);
    }
}
