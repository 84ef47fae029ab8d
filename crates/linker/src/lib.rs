//! The parallel ELF engine of offld, and its x86-64 target.
#![allow(dead_code)]

mod api;
mod diagnostics;
mod input;
pub mod options;
mod report;
mod script;
mod sink;
pub mod target;

pub use api::*;
pub use diagnostics::{Diagnostic, Diagnostics, Result, Severity, demangle};
pub use input::{Input, InputFlags, InputName, Origin};
pub use options::{Options, OutputKind};
pub use report::Report;
pub use script::Script;
pub use sink::Sink;
pub use target::Target;
