//! The sizes before and after as JSON, which `docs/shrinking.md` documents field by field.

use serde::Serialize;

use crate::shrink::{FileReport, Outcome};
use crate::support::errors::into_cause;

/// Rises when a field goes or changes its meaning. New fields do not change it.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Run<'r> {
    version: u32,
    before: u64,
    after: u64,
    files: Vec<File<'r>>,
}

#[derive(Serialize)]
struct File<'r> {
    file: &'r str,
    before: u64,
    after: u64,
    outcome: &'static str,
    reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    members: Vec<File<'r>>,
}

pub(super) fn render(reports: &[FileReport]) -> String {
    let run = Run {
        version: VERSION,
        before: reports.iter().map(|report| report.before).sum(),
        after: reports.iter().map(|report| report.after).sum(),
        files: files(reports),
    };
    // Strings and integers always serialize.
    serde_json::to_string_pretty(&run).unwrap_or_default() + "\n"
}

fn files(reports: &[FileReport]) -> Vec<File<'_>> {
    let mut list = Vec::new();
    for report in reports {
        let (outcome, reason) = match &report.outcome {
            Outcome::NoDeviceCode => continue,
            Outcome::Unchanged => ("unchanged", None),
            Outcome::Rewritten => ("rewritten", None),
            Outcome::Removed => ("removed", None),
            Outcome::Left(reason) => ("left", Some(reason.clone())),
            Outcome::Refused(causes) => ("left", Some(into_cause(causes.clone()))),
            Outcome::Failed(causes) => ("failed", Some(into_cause(causes.clone()))),
        };
        let members = files(&report.members);
        list.push(File { file: &report.name, before: report.before, after: report.after, outcome, reason, members });
    }
    list
}
