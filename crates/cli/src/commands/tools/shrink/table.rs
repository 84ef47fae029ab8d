//! The sizes before and after, as text for people.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::commands::tools::columns::{columns, heading, printable, size};
use crate::shrink::{FileReport, Outcome};

/// A folder of Tensile has thousands of files. The JSON has them all.
const MOST_ROWS: usize = 20;

pub(super) fn render(reports: &[FileReport]) -> String {
    let mut rows = vec![heading(&["File", "Before", "After", ""])];
    add_rows(&mut rows, reports, "");
    if reports.len() != 1 {
        rows.push(total_row(&format!("all {}", files(reports.len())), &Vec::from_iter(reports)));
    }
    columns(&rows) + &left_files(reports)
}

/// The files that gain most have a row each, and the others one for each outcome.
fn add_rows(rows: &mut Vec<Vec<String>>, reports: &[FileReport], indent: &str) {
    let is_alone = reports.len() == 1;
    let (mut listed, mut rest): (Vec<_>, Vec<_>) =
        reports.iter().partition(|report| is_alone || !matches!(report.outcome, Outcome::NoDeviceCode));
    if listed.len() > MOST_ROWS {
        rest.extend(listed.extract_if(.., |report| matches!(report.outcome, Outcome::Removed)));
    }
    listed.sort_by_key(|report| Reverse((report.before.saturating_sub(report.after), report.before)));
    rest.extend(listed.drain(listed.len().min(MOST_ROWS)..));
    for report in listed {
        let name = format!("{indent}{}", printable(&report.name));
        let remark = match report.outcome {
            Outcome::Rewritten => ratio(report.before, report.after),
            _ => label(&report.outcome).to_owned(),
        };
        rows.push(vec![name, size(report.before), size(report.after), remark]);
        add_rows(rows, &report.members, "  ");
    }
    let mut by_label: BTreeMap<&str, Vec<&FileReport>> = BTreeMap::new();
    for report in rest {
        by_label.entry(label(&report.outcome)).or_default().push(report);
    }
    for (label, group) in by_label {
        let mut row = total_row(&format!("{indent}and {}", files(group.len())), &group);
        if !matches!(group[0].outcome, Outcome::Rewritten) {
            row[3] = label.to_owned();
        }
        rows.push(row);
    }
}

fn total_row(name: &str, reports: &[&FileReport]) -> Vec<String> {
    let before = reports.iter().map(|report| report.before).sum();
    let after = reports.iter().map(|report| report.after).sum();
    vec![name.to_owned(), size(before), size(after), ratio(before, after)]
}

fn label(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::NoDeviceCode => "no device code",
        Outcome::Unchanged => "unchanged",
        Outcome::Rewritten => "rewritten",
        Outcome::Removed => "removed",
        Outcome::Left(_) | Outcome::Refused(_) => "left as it was",
        Outcome::Failed(_) => "failed",
    }
}

fn ratio(before: u64, after: u64) -> String {
    if after == 0 || after >= before {
        return String::new();
    }
    format!("{:.1} times smaller", before as f64 / after as f64)
}

fn files(count: usize) -> String {
    format!("{count} file{}", if count == 1 { "" } else { "s" })
}

/// Each reason for leaving files, with those files. Refusals are warnings.
fn left_files(reports: &[FileReport]) -> String {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for report in reports.iter().flat_map(|report| std::iter::once(report).chain(&report.members)) {
        if let Outcome::Left(reason) = &report.outcome {
            by_reason.entry(reason).or_default().push(&report.name);
        }
    }
    let mut text = String::new();
    for (reason, names) in by_reason {
        text += &format!("\nLeft as it was, since {}:\n", printable(reason));
        for name in names {
            text += &format!("  {}\n", printable(name));
        }
    }
    text
}
