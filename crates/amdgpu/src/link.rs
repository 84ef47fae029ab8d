//! The driver.
#![allow(unused_variables)]

use offld_linker::options::Name;
use offld_linker::{Diagnostics, Input, Options, Report, Result, Sink};

use crate::{DeviceOptions, TargetId};

/// The settings of a device link.
pub struct DeviceLink {
    options: Options,
    device: DeviceOptions,
}

/// A link whose symbols are resolved, and which may be waiting for code to be generated from bitcode.
pub struct Prepared<'a> {
    request: Option<CodeRequest<'a>>,
}

/// What a device link that succeeded has to say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Linked {
    /// Warnings and listings. With `--print-gc-sections`, `collected` also lists what is in `dropped`.
    pub report: Report,
    /// The kernels, and the variables that [`DeviceOptions::host_uses`] left out, that are gone.
    pub dropped: Vec<Name>,
}

/// The bitcode of a link, and what must become of its symbols.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeRequest<'a> {
    /// The loaded bitcode files, in link order.
    pub modules: Vec<Module<'a>>,
    /// [`DeviceOptions::target`], or else what the inputs were compiled for, if they say.
    pub target: Option<TargetId>,
    /// Whether machine code is linked with the result.
    pub has_machine_code: bool,
}

/// One bitcode file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Module<'a> {
    /// The file.
    pub input: Input<'a>,
    /// Its global symbols, defined or not, in the order of its symbol table.
    pub symbols: Vec<(&'a [u8], Verdict)>,
}

/// What must become of one symbol of a bitcode file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// No file defines it.
    Undefined,
    /// The definition that counts is in another bitcode file.
    InOtherBitcode,
    /// The definition that counts is in machine code.
    InMachineCode,
    /// This definition counts, and only bitcode needs it.
    Internal,
    /// This definition counts, and must stay global.
    Keep,
}

impl DeviceLink {
    /// Combines the engine's options with those for device code.
    pub fn new(options: Options, device: DeviceOptions) -> Self {
        Self { options, device }
    }

    /// Chooses archive members and definitions. Archives must have been replaced by their members.
    pub fn prepare<'a>(&'a self, inputs: &[Input<'a>]) -> Result<Prepared<'a>> {
        Err(Diagnostics::error("device links are not built yet"))
    }
}

impl<'a> Prepared<'a> {
    /// The code that must be generated before the link can finish, if any bitcode is loaded.
    pub fn request(&self) -> Option<&CodeRequest<'a>> {
        self.request.as_ref()
    }

    /// Writes the output. `generated` holds the objects made for the [`request`](Self::request).
    pub fn finish(self, generated: &[Input<'_>], sink: &Sink) -> Result<Linked> {
        Err(Diagnostics::error("device links are not built yet"))
    }
}
