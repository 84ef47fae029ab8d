//! Words the errors that the passes find, in lld's form, with where they are and what to do.

mod describe;
mod rejected;
mod undefined;

pub(crate) use self::describe::{SymbolDescription, defined_in, describe, relocation_name};
use super::mark::Findings;
use super::scanner::Rules;
use crate::base::diagnostics::Diagnostics;

/// Reports what marking found. `-r` leaves all of it to the final link.
pub(crate) fn report_findings(rules: Rules<'_, '_>, findings: &Findings, found: &mut Diagnostics) {
    if !rules.link.options.is_relocatable() {
        undefined::report(rules.link, &findings.missing, found);
        rejected::report(rules, &findings.refusals, found);
    }
}
