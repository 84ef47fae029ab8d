//! What the linker tells a code generator about each symbol of a module.

use serde::{Deserialize, Serialize};

/// What symbol resolution decided about one name of one module. A job is the modules that are compiled together.
// The numbers of the variants are part of the cache's keys, so they keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolResolution {
    /// No file defines it.
    Undefined,
    /// A shared library defines it.
    InLibrary,
    /// The definition that counts is in another module of the job.
    InOtherModule,
    /// The definition that counts is in machine code.
    InMachineCode,
    /// This definition counts, and only the job's modules need it.
    Internal,
    /// This definition counts, and beyond the job only the dynamic symbol table needs it.
    Exported,
    /// This definition counts, and must stay global.
    Keep,
    /// The same, but the linker may send its users elsewhere, so it must not be inlined.
    Redefined,
}

impl SymbolResolution {
    /// Whether this module's definition is the one that counts.
    pub fn prevails(self) -> bool {
        matches!(self, Self::Internal | Self::Exported | Self::Keep | Self::Redefined)
    }
}
