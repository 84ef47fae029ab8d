//! Links AMDGPU code objects on the offld engine.
//!
//! The engine resolves symbols and writes the output, and knows AMDGPU only as a table of relocations. This crate
//! stands in front of it. It says what to generate from bitcode, works out which kernels stay and what each needs,
//! and hands the engine changed copies of the objects. [`DeviceLink`] is the whole of that, and [`link_objects`] is
//! the short way for JIT compilers.

mod bitcode;
mod decode;
mod descriptor;
mod elf;
mod exports;
mod hidden_arguments;
mod lds;
mod library;
mod link;
mod liveness;
mod message_pack;
mod metadata;
mod note;
mod options;
mod policy;
mod processor;
mod program;
mod relocatable;
mod resources;
mod rewrite;
mod target;
mod target_id;
mod triple;

pub use bitcode::{
    CodeRequest, Module, Relinking, Verdict, bitcode_shares_lds, constant_strings, relink, thin_to_full,
};
pub use library::{CodeObject, link_objects};
pub use link::{DeviceLink, Prepared, UnitOutcome};
pub use metadata::{KernelMetadata, read_kernels};
pub use offld_linker::{Diagnostics, Input};
pub use options::{DeviceOptions, Internalize};
pub use target_id::{TargetId, code_object_version};
pub use triple::triple_includes;

/// `EM_AMDGPU`.
pub const MACHINE: u16 = 224;
