//! Sends each listing of a link where the options say.

mod dependencies;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use offld_linker::{Report, Result};

use crate::arguments::Settings;
use crate::process::messages::print;
use crate::support::errors::cannot;
use crate::support::output;

const STANDARD_OUTPUT: &str = "-";

/// The text of one kind of listing, and where it goes.
struct Listing<'s> {
    path: &'s Path,
    /// What an error calls that file.
    kind: &'static str,
    text: String,
}

/// The listings of one target's device link, inside a host link.
pub(crate) struct OfTarget<'s> {
    pub target: String,
    pub report: Report,
    pub settings: &'s Settings,
}

pub(crate) fn write(report: &Report, settings: &Settings) -> Result<()> {
    listings(report, settings).iter().try_for_each(Listing::write)
}

/// Targets that name the same file share it, each under a heading. On standard output there always is one.
pub(crate) fn write_for_targets(targets: &[OfTarget<'_>]) -> Result<()> {
    let mut merged: Vec<Listing<'_>> = Vec::new();
    for OfTarget { target, report, settings } in targets {
        for mut listing in listings(report, settings) {
            if !listing.text.is_empty() && (targets.len() > 1 || listing.path == Path::new(STANDARD_OUTPUT)) {
                listing.text.insert_str(0, &format!("Device code for {target}:\n"));
            }
            match merged.iter_mut().find(|earlier| earlier.path == listing.path) {
                Some(earlier) => earlier.text += &listing.text,
                None => merged.push(listing),
            }
        }
    }
    merged.iter().try_for_each(Listing::write)
}

/// `--dependency-file`.
pub(crate) fn write_dependencies(path: &Path, output: &Path, inputs: &[PathBuf]) -> Result<()> {
    output::write_file(path, &dependencies::rule(output, inputs))
}

/// Completes the `report` of a link that resolved its symbols more than once, with what the `first` time found.
/// To a later resolution, the archive members that the first one loaded are plain objects, and its bitcode is gone.
pub(crate) fn restore_first_resolution(mut first: Report, report: &mut Report) {
    let known: HashSet<_> = first.why_extract.split_inclusive('\n').collect();
    let later: String = report.why_extract.split_inclusive('\n').filter(|line| !known.contains(line)).collect();
    report.why_extract = first.why_extract + &later;

    let known: HashSet<_> = first.messages.split_inclusive('\n').collect();
    let later: String = report.messages.split_inclusive('\n').filter(|line| !known.contains(line)).collect();
    report.messages = first.messages + &later;

    report.archive_statistics = first.archive_statistics;
    first.warnings.0.retain(|warning| !report.warnings.0.contains(warning));
    report.prepend_warnings(first.warnings.into());
}

fn listings<'s>(report: &Report, settings: &'s Settings) -> Vec<Listing<'s>> {
    let standard_output = Path::new(STANDARD_OUTPUT);
    let mut map = settings.map.as_deref();
    if !report.cross_references.is_empty() {
        map = map.or(Some(standard_output));
    }
    let mut listings = Vec::new();
    let mut add = |path: Option<&'s Path>, kind, parts: &[&str]| {
        if let Some(path) = path {
            listings.push(Listing { path, kind, text: parts.concat() });
        }
    };
    add(Some(standard_output), "", &[&report.messages]);
    add(settings.why_extract.as_deref(), "--why-extract=", &[&report.why_extract]);
    add(settings.collected.as_deref(), "--print-gc-sections=", &[&report.collected]);
    add(settings.archive_statistics.as_deref(), "--print-archive-stats=", &[&report.archive_statistics]);
    add(map, "map", &[&report.map, &report.cross_references]);
    listings
}

impl Listing<'_> {
    fn write(&self) -> Result<()> {
        if self.path == Path::new(STANDARD_OUTPUT) {
            return print(self.text.as_bytes());
        }
        let written = output::overwrite(self.path, self.text.as_bytes());
        written.map_err(|error| cannot(&format!("open {} file", self.kind), self.path, &error))
    }
}
