//! Sends each listing of a link where the options say.

mod dependencies;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use offld_bundler::TargetId;
use offld_linker::{Report, Result};

use crate::options::Settings;
use crate::support::errors::cannot;
use crate::support::observer::Observer;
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
pub(crate) struct TargetListings<'s> {
    pub target: &'s TargetId,
    pub report: Report,
    pub settings: &'s Settings,
}

pub(crate) fn write(report: &Report, settings: &Settings, observer: &dyn Observer) -> Result<()> {
    listings(report, settings).iter().try_for_each(|listing| listing.write(observer))
}

/// Targets that name the same file share it, each under a heading. On standard output there always is one.
pub(crate) fn write_for_targets(targets: &[TargetListings<'_>], observer: &dyn Observer) -> Result<()> {
    let mut merged: Vec<Listing<'_>> = Vec::new();
    for TargetListings { target, report, settings } in targets {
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
    merged.iter().try_for_each(|listing| listing.write(observer))
}

/// `--dependency-file`.
pub(crate) fn write_dependencies(path: &Path, output: &Path, inputs: &[PathBuf]) -> Result<()> {
    output::write_file(path, &dependencies::rule(output, inputs))
}

/// Completes the `report` of a link that resolved its symbols more than once, with what the `first` time found.
/// To a later resolution, the archive members that the first one loaded are plain objects, and its bitcode is gone.
pub(crate) fn restore_first_resolution(mut first: Report, report: &mut Report) {
    report.why_extract = with_new_lines(first.why_extract, &report.why_extract);
    report.messages = with_new_lines(first.messages, &report.messages);
    report.archive_statistics = first.archive_statistics;
    first.warnings.0.retain(|warning| !report.warnings.0.contains(warning));
    report.prepend_warnings(first.warnings.into());
}

/// `first`, and then the lines of `later` that it lacks.
fn with_new_lines(first: String, later: &str) -> String {
    let known: HashSet<_> = first.split_inclusive('\n').collect();
    let new: String = later.split_inclusive('\n').filter(|line| !known.contains(line)).collect();
    first + &new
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
    fn write(&self, observer: &dyn Observer) -> Result<()> {
        if self.path == Path::new(STANDARD_OUTPUT) {
            return observer.print(self.text.as_bytes());
        }
        let written = output::overwrite(self.path, self.text.as_bytes());
        written.map_err(|error| cannot(&format!("open {} file", self.kind), self.path, &error))
    }
}
