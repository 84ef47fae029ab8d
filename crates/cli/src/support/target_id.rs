//! Converts between the two kinds of target id.
//!
//! The bundler's takes any processor, so that bundles for future ones can be repacked. That of `amdgpu` knows the
//! processor's limits, and so exists only for those that offld knows.

/// `None` if the processor is unknown, or lacks a feature that `target` states.
pub(crate) fn for_device_link(target: &offld_bundler::TargetId) -> Option<offld_amdgpu::TargetId> {
    offld_amdgpu::TargetId::parse(&target.to_string())
}

pub(crate) fn for_bundle(target: offld_amdgpu::TargetId) -> offld_bundler::TargetId {
    offld_bundler::TargetId { processor: target.processor().to_owned(), sramecc: target.sramecc, xnack: target.xnack }
}
