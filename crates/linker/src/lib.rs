//! The parallel ELF engine of offld, and its x86-64 target.
//!
//! A link is a function from [`Options`] and [`Input`]s to bytes in a [`Sink`]. It has no global state, prints
//! nothing, and runs on the caller's rayon pool, so several can run at once. Its output never depends on threads.
//!
//! [`load`] finds the inputs that a command line names, and [`link`] does the rest. A caller that generates code or
//! builds fat binaries takes the steps one at a time: [`resolve`], [`Resolved::emit`], [`Emitted::finish`].

mod base;
mod bitcode;
mod elf_file;
mod emit;
mod input;
mod layout;
mod listings;
pub mod options;
mod output_sections;
mod plan;
mod resolve;
mod script;
mod sections;
mod synthetic;
pub mod target;
mod write;

pub use base::demangle::demangle;
pub use base::diagnostics::{Diagnostic, Diagnostics, Result, Severity};
pub use base::glob::Glob;
pub use base::ids::FileId;
pub use base::input::{Input, InputFlags, InputName};
pub use base::report::Report;
pub use base::text::decode_text;
pub use base::typed_diagnostics::{DiagnosticKind, TypedDiagnostics, TypedResult};
// For offld's own crates. It is no part of the stable interface.
#[doc(hidden)]
pub use bitcode::bitstream;

pub use bitcode::{BitcodeIdentity, SymbolResolution, bitcode_identity};
// For offld's own crates, like `bitstream`.
#[doc(hidden)]
pub use elf_file::objects;
/// The earlier name of [`LiveSections`].
pub use emit::LiveSections as Reach;
pub use emit::{Emitted, LiveSections, list_after_failure};
pub use input::{Request, Search, Source, Store, archive_members, load, machine_of};
pub use options::{Options, OutputKind};
pub use resolve::{FileKind, FileView, Resolved, SymbolView, resolve, resolve_again};
pub use sections::{Payload, TailId, TailSection};
pub use target::Target;
pub use target::x86_64::X86_64;
pub use write::Sink;

/// Links `inputs`, in which no bitcode may be loaded, into `sink`.
pub fn link(target: &Target, options: &Options, inputs: &[Input<'_>], sink: &Sink) -> Result<Report> {
    resolve(options, inputs)?.link(target, sink)
}
