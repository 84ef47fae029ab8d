//! Options that say what is an error or a warning, and how those are printed.

use offld_linker::options::Policy;

use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::Argument;
use crate::arguments::state::ParseState;

pub(super) const GROUP: OptionGroup =
    OptionGroup { title: "Errors and warnings", options: OPTIONS, keywords: KEYWORDS };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("--no-undefined", "Report undefined symbols in a shared library too",
        |link, _| link.pending.report_in_objects = Some(true)),
    option("--allow-shlib-undefined / --no-allow-shlib-undefined", "Let input libraries have undefined symbols",
        |link, given| link.pending.report_in_libraries = Some(!given.on)),
    option("--unresolved-symbols=MODE", "report-all, ignore-all, ignore-in-object-files or ignore-in-shared-libs",
        unresolved_symbols),
    option("--warn-unresolved-symbols / --error-unresolved-symbols", "Report undefined symbols as warnings",
        |link, given| link.pending.warn_unresolved = given.on),
    option("--undefined-version / --no-undefined-version", "Let version scripts name symbols that do not exist",
        |link, given| link.command.options.checks.allow_undefined_version = given.on),
    option("--warn-common / --no-warn-common", "Warn when common symbols are merged",
        |link, given| link.command.options.checks.warn_common = given.on),
    option("--warn-backrefs / --no-warn-backrefs", "Warn of references to earlier archives, which GNU ld refuses",
        |link, given| link.command.options.checks.warn_back_references = given.on),
    option("--warn-backrefs-exclude=GLOB", "Except for these archives",
        |link, given| link.command.options.checks.back_reference_exclusions.push(given.name())),
    option("--warn-symbol-ordering / --no-warn-symbol-ordering", "Warn of symbols that cannot be ordered (default)",
        |link, given| link.command.options.checks.quiet_symbol_order = !given.on),
    option("--no-warn-mismatch", "Accept sections of unknown types",
        |link, _| link.command.options.checks.allow_unknown_section_types = true),
    option("--check-sections / --no-check-sections", "Refuse sections that overlap (default)",
        |link, given| link.command.options.checks.allow_overlap = !given.on),
    option("--orphan-handling=MODE", "For sections that no script places: place, warn or error",
        |link, given| link.command.options.checks.orphans =
            given.choice("mode", &[("place", Policy::Ignore), ("warn", Policy::Warn), ("error", Policy::Error)])),
    option("--noinhibit-exec", "Write the output despite errors in symbols, relocations or addresses",
        |link, _| link.command.options.checks.keep_going = true),
    option("--fatal-warnings / --no-fatal-warnings", "Treat warnings as errors",
        |link, given| link.command.options.checks.fatal_warnings = given.on),
    option("-w --no-warnings", "Print no warnings, and cancel --fatal-warnings",
        |link, _| link.settings.style.no_warnings = true),
    option("--error-limit=N", "Print at most N errors (default: 20); 0 prints all",
        |link, given| link.settings.style.error_limit = given.number()),
    option("--demangle[=STYLE] / --no-demangle", "Show names as the source spells them (default)",
        |link, given| link.command.options.checks.no_demangle = !given.on),
    option("--color-diagnostics[=WHEN] / --no-color-diagnostics", "Colour messages: auto (default), always or never",
        |link, given| link.settings.style.colour = colour(given)),
];

#[rustfmt::skip]
const KEYWORDS: &[OptionRow] = &[
    option("defs / undefs nodefs", "The same as --no-undefined",
        |link, given| link.pending.report_in_objects = Some(given.on)),
    option("cet-report=MODE", "For inputs without the IBT and SHSTK properties: none, warning or error",
        |link, given| link.command.options.checks.cet_report =
            given.choice("value", &[("none", Policy::Ignore), ("warning", Policy::Warn), ("error", Policy::Error)])),
];

/// `None` leaves it to the terminal.
fn colour(given: &Argument<'_>) -> Option<bool> {
    if given.value.is_none() {
        return Some(given.on);
    }
    given.choice("value", &[("auto", None), ("always", Some(true)), ("never", Some(false))])
}

fn unresolved_symbols(link: &mut ParseState, given: &Argument<'_>) {
    let modes = [
        ("report-all", (true, true)),
        ("ignore-all", (false, false)),
        ("ignore-in-object-files", (false, true)),
        ("ignore-in-shared-libs", (true, false)),
    ];
    let (in_objects, in_libraries) = given.choice("value", &modes);
    link.pending.report_in_objects = Some(in_objects);
    link.pending.report_in_libraries = Some(in_libraries);
}
