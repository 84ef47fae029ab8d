//! Words the errors that the passes find, in lld's form, with where they are and what to do.

mod describe;
mod rejected;
mod undefined;

pub(crate) use self::describe::{SymbolDescription, defined_in, describe, relocation_name};
use super::mark::ScanResults;
use super::scanner::RelocationScanner;
use crate::base::typed_diagnostics::TypedDiagnostics;

/// Reports what marking found. `-r` leaves all of it to the final link.
pub(crate) fn report_scan_errors(
    scanner: RelocationScanner<'_, '_>,
    scan: &ScanResults,
    diagnostics: &mut TypedDiagnostics,
) {
    if !scanner.link.options.is_relocatable() {
        undefined::report(scanner.link, &scan.missing, diagnostics);
        rejected::report(scanner, &scan.rejected_relocations, &mut diagnostics.plain);
    }
}
