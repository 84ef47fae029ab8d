//! What a link that succeeded has to say.

use super::diagnostics::Diagnostics;

/// Warnings, and the listings that [`ListingOptions`](crate::options::ListingOptions) asked for, in lld's formats.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Warnings only.
    pub warnings: Diagnostics,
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
