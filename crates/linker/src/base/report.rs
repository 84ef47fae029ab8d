//! What a link that succeeded has to say.

use super::diagnostics::Diagnostics;
use super::typed_diagnostics::{DiagnosticKind, TypedDiagnostics};

/// Warnings, and the listings that [`ListingOptions`](crate::options::ListingOptions) asked for, in lld's formats.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Warnings only.
    pub warnings: Diagnostics,
    /// The kinds of the first warnings.
    pub(crate) warning_kinds: Vec<DiagnosticKind>,
    /// The text of `-t`, `-y`, `--why-live`, `--print-icf-sections` and `--print-memory-usage`.
    pub messages: String,
    /// `--print-gc-sections`.
    pub collected: String,
    /// `-Map`.
    pub map: String,
    /// `--cref`.
    pub cross_references: String,
    /// `--why-extract`.
    pub why_extract: String,
    /// `--print-archive-stats`.
    pub archive_statistics: String,
}

impl Report {
    /// Takes the warnings out, with their kinds. A warning that is removed from `warnings` itself, or put in front
    /// there, puts the kinds out of step.
    pub fn take_warnings(&mut self) -> TypedDiagnostics {
        TypedDiagnostics { plain: std::mem::take(&mut self.warnings), kinds: std::mem::take(&mut self.warning_kinds) }
    }

    /// Puts other warnings before those that it has.
    pub fn prepend_warnings(&mut self, mut earlier: TypedDiagnostics) {
        earlier.append(self.take_warnings());
        self.warnings = earlier.plain;
        self.warning_kinds = earlier.kinds;
    }
}
