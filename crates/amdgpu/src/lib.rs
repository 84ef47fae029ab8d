//! Links AMDGPU code objects on the offld engine.
#![allow(dead_code)]

mod bitcode;
mod link;
mod message_pack;
mod metadata;
mod options;
mod processor;
mod target_id;

pub use bitcode::{Relinking, bitcode_shares_lds, constant_strings, relink, thin_to_full};
pub use link::{CodeRequest, DeviceLink, Linked, Module, Prepared, Verdict};
pub use metadata::{KernelMetadata, read_kernels};
pub use options::{DeviceOptions, Internalize};
pub use target_id::{TargetId, code_object_version};

/// `EM_AMDGPU`.
pub const MACHINE: u16 = 224;
