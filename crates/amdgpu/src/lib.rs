//! Links AMDGPU code objects on the offld engine.
//!
//! The engine resolves symbols and writes the output, and knows AMDGPU only as a table of relocations. This crate
//! stands in front of it. It says what to generate from bitcode, works out which kernels stay and what each needs,
//! and hands the engine changed copies of the objects. [`DeviceLink`] is the whole of that, and [`link_objects`] is
//! the short way for JIT compilers.

mod bitcode;
mod code_object;
mod link;
mod metadata;
mod options;
mod passes;
mod target;

pub use bitcode::{
    CodeRequest, Module, Relinking, Verdict, bitcode_shares_lds, constant_strings, relink, thin_to_full,
};
pub use link::device_link::{DeviceLink, Prepared, UnitOutcome};
pub use link::library::{CodeObject, link_objects};
pub use metadata::document::{KernelMetadata, read_kernels};
pub use offld_linker::{Diagnostics, Input};
pub use options::device_options::{DeviceOptions, Internalize};
pub use target::header::{MACHINE, code_object_version};
pub use target::target_id::TargetId;
pub use target::triple::triple_includes;
