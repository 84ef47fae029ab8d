//! The target of a device link, which may have a processor that is newer than offld.

use std::ffi::OsString;

use offld_bundler::TargetId;
use offld_linker::{Diagnostics, Input, Result};

use crate::link::codegen::plan::named_processor;
use crate::options::LinkCommand;
use crate::support::target_id;

/// The target that the link checks its code against. `wanted` is the one that a host link asks for.
/// `None` leaves it to the inputs.
pub(super) fn known_target(
    wanted: Option<&TargetId>,
    command: &LinkCommand,
    inputs: &[Input<'_>],
) -> Result<Option<offld_amdgpu::TargetId>> {
    let Some(wanted) = wanted else {
        return Ok(named_processor(command).and_then(offld_amdgpu::TargetId::parse));
    };
    let known = target_id::for_device_link(wanted);
    if known.is_none() && !is_future_processor(wanted) && named_processor(command).is_none() {
        let name = inputs.first().map(|input| input.name.to_string()).unwrap_or_default();
        return Err(Diagnostics::error(format!(
            "{name}: has device code for {wanted}, which is no AMDGPU target that offld knows"
        )));
    }
    Ok(known)
}

/// The generator's options for a processor that is newer than offld. Any other needs none here.
pub(super) fn options_for_future_processor(target: &TargetId) -> Vec<OsString> {
    if !is_future_processor(target) {
        return Vec::new();
    }
    let mut options = vec![format!("mcpu={}", target.processor).into()];
    for (feature, setting) in [("sramecc", target.sramecc), ("xnack", target.xnack)] {
        if let Some(is_on) = setting {
            let sign = if is_on { '+' } else { '-' };
            options.push(format!("-mattr={sign}{feature}").into());
        }
    }
    options
}

fn is_future_processor(target: &TargetId) -> bool {
    target.processor.starts_with("gfx") && offld_amdgpu::TargetId::parse(&target.processor).is_none()
}
