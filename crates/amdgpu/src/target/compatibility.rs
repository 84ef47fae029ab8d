//! Which objects can be linked together, and the one header that stands for all of them.

use offld_linker::{Diagnostics, Input, Result};

use super::header::{
    FEATURE_ANY, FEATURE_MASK, FEATURE_OFF, FEATURE_ON, FEATURE_UNSUPPORTED, GENERIC_VERSION_SHIFT, OS_ABI_HSA,
    SRAMECC_SHIFT, TargetHeader, XNACK_SHIFT,
};
use super::relocations::NAME;
use super::target_id::TargetId;

/// The header of the output. `objects` must agree with each other, and with `wanted`.
pub(crate) fn merge_headers(objects: &[&Input<'_>], wanted: Option<TargetId>) -> Result<TargetHeader> {
    let mut headers: Vec<(&Input<'_>, TargetHeader)> = Vec::new();
    let mut merged = None;
    for &object in objects {
        let Some(header) = TargetHeader::read(object.bytes) else {
            return Err(wrong_machine(object));
        };
        if let Some(wanted) = wanted
            && !header.target_id().is_some_and(|target| target.can_join(wanted))
        {
            return Err(wrong_target(object, &show(header), wanted));
        }
        let Some(with_this) = merge(merged.unwrap_or(header), header) else {
            return Err(clash(object, header, &headers));
        };
        merged = Some(with_this);
        headers.push((object, header));
    }
    Ok(merged.or(wanted.map(header_without_code)).unwrap_or_default())
}

/// Names `object`, and the first of the `earlier` objects that it does not agree with.
fn clash(object: &Input<'_>, header: TargetHeader, earlier: &[(&Input<'_>, TargetHeader)]) -> Diagnostics {
    let (other, other_header) =
        earlier.iter().find(|(_, other)| merge(*other, header).is_none()).unwrap_or(&earlier[0]);
    let name = &object.name;
    let other = &other.name;
    Diagnostics::error(format!(
        "{name} is incompatible with {other}\n>>> {name} is for {}\n>>> {other} is for {}\n\
         >>> compile both for one target",
        show(header),
        show(*other_header),
    ))
}

pub(crate) fn wrong_machine(input: &Input<'_>) -> Diagnostics {
    Diagnostics::error(format!("{} is incompatible with {NAME}", input.name))
}

pub(crate) fn wrong_target(input: &Input<'_>, found: &str, wanted: TargetId) -> Diagnostics {
    let name = &input.name;
    Diagnostics::error(format!("{name} is incompatible with {wanted}: it is for {found}\n>>> compile it for {wanted}"))
}

/// From version 4 on, "either mode" yields to a stated one. All else must be equal.
fn merge(mut left: TargetHeader, mut right: TargetHeader) -> Option<TargetHeader> {
    if left.code_object_version() >= 4 {
        for shift in [XNACK_SHIFT, SRAMECC_SHIFT] {
            let left_mode = (left.flags >> shift) & FEATURE_MASK;
            let right_mode = (right.flags >> shift) & FEATURE_MASK;
            if left_mode.min(right_mode) <= FEATURE_ANY {
                let mode = left_mode.max(right_mode);
                for header in [&mut left, &mut right] {
                    header.flags = (header.flags & !(FEATURE_MASK << shift)) | (mode << shift);
                }
            }
        }
    }
    if left == right { Some(left) } else { None }
}

/// The oldest header that can state `target`.
fn header_without_code(target: TargetId) -> TargetHeader {
    let mode = |is_supported: bool, setting: Option<bool>| match setting {
        Some(true) => FEATURE_ON,
        Some(false) => FEATURE_OFF,
        None if is_supported => FEATURE_ANY,
        None => FEATURE_UNSUPPORTED,
    };
    let is_generic = target.processor.name.ends_with("-generic");
    let mut flags = u32::from(target.processor.number);
    flags |= mode(target.processor.has_xnack(), target.xnack) << XNACK_SHIFT;
    flags |= mode(target.processor.has_sramecc(), target.sramecc) << SRAMECC_SHIFT;
    flags |= u32::from(is_generic) << GENERIC_VERSION_SHIFT;
    TargetHeader { flags, os_abi: OS_ABI_HSA, abi_version: if is_generic { 4 } else { 2 } }
}

fn show(header: TargetHeader) -> String {
    let target = header.target_id().map_or(format!("e_flags {:#x}", header.flags), |target| target.to_string());
    let generic = match header.flags >> GENERIC_VERSION_SHIFT {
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

    fn header(target: &str) -> TargetHeader {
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
        let version_3 = |flags| TargetHeader { flags, os_abi: OS_ABI_HSA, abi_version: 1 };
        assert_eq!(merge(version_3(0x12f), version_3(0x32f)), None);
        assert_eq!(merge(header("gfx803"), version_3(0x2a)), None);
    }
}
