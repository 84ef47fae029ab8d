//! The parallel ELF engine of offld, and its x86-64 target.
//!
//! A link is a function from [`Options`] and [`Input`]s to bytes in a [`Sink`]. It has no global state, prints
//! nothing, and runs on the caller's rayon pool, so several can run at once. Its output never depends on threads.
//!
//! [`load`] finds the inputs that a command line names, and [`link`] does the rest. A caller that generates code or
//! builds fat binaries takes the steps one at a time: [`resolve`], [`Resolved::emit`], [`Emitted::finish`].

mod debug_info;
mod dedupe;
mod demangle;
mod diagnostics;
mod elf;
mod emit;
mod explain;
mod files;
mod fold;
mod glob;
mod ids;
mod image;
mod input;
mod layout;
mod listings;
mod load;
mod mark;
mod merge;
mod names;
pub mod options;
mod outputs;
mod parallel;
mod plan;
mod relocation;
mod report;
mod resolve;
mod script;
mod sections;
mod sink;
mod store;
mod tables;
mod tail;
pub mod target;
mod text;
mod write;
mod x86_64;

pub use demangle::demangle;
pub use diagnostics::{Diagnostic, Diagnostics, Result, Severity};
pub use emit::{Emitted, Reach, list_after_failure};
pub use files::{BitcodeIdentity, bitcode_identity, machine_of};
pub use glob::Glob;
pub use ids::FileId;
pub use input::{Input, InputFlags, InputName};
pub use load::{Request, Search, Source, archive_members, load};
pub use options::{Options, OutputKind};
pub use report::Report;
pub use resolve::{FileKind, FileView, Resolved, SymbolView, resolve, resolve_again};
pub use sink::Sink;
pub use store::Store;
pub use tail::{Payload, TailId, TailSection};
pub use target::Target;
pub use text::decode_text;
pub use x86_64::X86_64;

/// Links `inputs`, in which no bitcode may be loaded, into `sink`.
pub fn link(target: &Target, options: &Options, inputs: &[Input<'_>], sink: &Sink) -> Result<Report> {
    resolve(options, inputs)?.link(target, sink)
}
