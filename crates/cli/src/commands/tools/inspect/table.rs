//! The report as text for people.

use std::collections::{BTreeMap, HashSet};

use offld_linker::demangle;

use super::ranking::Ranking;
use super::report::{BundleForm, ContentSizes, Report, TargetReport};
use crate::commands::tools::columns::{columns, heading, percent, printable, size};

const BAR_WIDTH: u64 = 30;
const NAME_WIDTH: usize = 70;
/// A folder of Tensile has thousands of files. The JSON has them all.
const MOST_FILES: usize = 30;

/// Renders the report with its `kernel_count` largest kernels.
pub(super) fn render(report: &Report, kernel_count: usize) -> String {
    if report.targets.is_empty() {
        return format!("{}: {}, no device code\n", report.file, size(report.file_size));
    }
    let mut blocks = vec![summary(report), targets(&report.targets)];
    if kernel_count > 0 && !report.kernels.is_empty() {
        blocks.push(kernels(report, kernel_count));
    }
    if !report.savings.is_empty() {
        blocks.push(savings(report));
    }
    blocks.join("\n")
}

/// Renders the files of a folder or a wheel that have most device code, and the targets of all.
pub(super) fn render_ranking(ranking: &Ranking) -> String {
    let title = format!("{}: {}", ranking.file, size(ranking.file_size));
    if ranking.files.is_empty() {
        return format!("{title}, no device code\n");
    }
    let mut rows = vec![heading(&["File", "Size", "Device code", "Unpacked", "Debug", "Targets"])];
    for file in ranking.files.iter().take(MOST_FILES) {
        let debug = file.targets.iter().map(|target| target.contents.debug).sum();
        let mut row = vec![printable(&file.file)];
        row.extend([file.file_size, file.device_size, file.unpacked_size, debug].map(size));
        row.push(match &file.targets[..] {
            [only] => printable(&only.target),
            all => all.len().to_string(),
        });
        rows.push(row);
    }
    let count = ranking.files.len();
    let plural = if count == 1 { "" } else { "s" };
    let shown = if count > MOST_FILES { format!("; these {MOST_FILES} have most") } else { String::new() };
    let summary = format!("{title}\nDevice code: {}, in {count} file{plural}{shown}\n", size(ranking.device_size));
    [summary, columns(&rows), targets(&ranking.targets)].join("\n")
}

/// Bundles of one kind are counted together in the summary.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BundleKind {
    form: BundleForm,
    compression: &'static str,
    header_version: u16,
}

impl BundleKind {
    fn counted(&self, count: usize) -> String {
        let plural = if count == 1 { "" } else { "s" };
        match self.form {
            BundleForm::Bare => format!("{count} AMDGPU file{plural}"),
            BundleForm::Compressed => {
                format!("{count} compressed bundle{plural} ({}, version {})", self.compression, self.header_version)
            }
            BundleForm::Containers => format!("{count} object{plural} with offload containers"),
            BundleForm::Kpack => format!("{count} kpack module{plural}"),
            BundleForm::Plain => format!("{count} plain bundle{plural}"),
            BundleForm::Sections => format!("{count} object{plural} with offload sections"),
        }
    }
}

fn summary(report: &Report) -> String {
    let mut counts: BTreeMap<BundleKind, usize> = BTreeMap::new();
    for bundle in &report.bundles {
        let compression = bundle.compression.unwrap_or_default();
        let header_version = bundle.header_version.unwrap_or_default();
        *counts.entry(BundleKind { form: bundle.form, compression, header_version }).or_default() += 1;
    }
    let kinds: Vec<_> = counts.iter().map(|(kind, &count)| kind.counted(count)).collect();
    let mut device_size = size(report.device_size);
    let unpacked_size: u64 = report.bundles.iter().map(|bundle| bundle.unpacked_size).sum();
    if unpacked_size != report.device_size {
        device_size += &format!(", {} unpacked", size(unpacked_size));
    }
    format!("{}: {}\nDevice code: {device_size}, in {}\n", report.file, size(report.file_size), kinds.join(", "))
}

fn targets(targets: &[TargetReport]) -> String {
    let largest = targets.iter().map(|target| target.contents.size).max().unwrap_or(1);
    let legend = "# code  = data  + debug  . other";
    let mut rows = vec![heading(&["Target", "Kernels", "Size", "Code", "Data", "Debug", "Other", legend])];
    let mut total = ContentSizes::default();
    for target in targets {
        rows.push(target_row(&target.target, target.contents, bar(target.contents, largest)));
        total += target.contents;
    }
    if targets.len() > 1 {
        let mut remark = String::new();
        if total.debug > 0 {
            remark = format!("{}% debug information", percent(total.debug, total.size));
        }
        rows.push(target_row("all", total, remark));
    }
    columns(&rows)
}

fn target_row(name: &str, contents: ContentSizes, last_cell: String) -> Vec<String> {
    let mut row = vec![printable(name), contents.kernels.to_string()];
    row.extend([contents.size, contents.code, contents.data, contents.debug, contents.other].map(size));
    row.push(last_cell);
    row
}

fn bar(contents: ContentSizes, largest: u64) -> String {
    let mut bar = String::new();
    let mut end = 0;
    for (mark, part) in [('#', contents.code), ('=', contents.data), ('+', contents.debug), ('.', contents.other)] {
        end += part;
        let width = ((end * BAR_WIDTH + largest / 2) / largest.max(1)) as usize;
        bar.extend(std::iter::repeat_n(mark, width - bar.len()));
    }
    bar
}

/// A kernel is shown once, for the target on which it is largest.
fn kernels(report: &Report, count: usize) -> String {
    let mut rows = vec![heading(&["Target", "Code", "VGPRs", "AGPRs", "SGPRs", "Scratch", "LDS", "Largest kernels"])];
    let mut names = HashSet::new();
    for kernel in report.kernels.iter().filter(|kernel| names.insert(&kernel.name)).take(count) {
        let mut name = printable(demangle(kernel.name.as_bytes()).trim_start_matches("void "));
        if let Some((end, _)) = name.char_indices().nth(NAME_WIDTH) {
            name.replace_range(end.., "...");
        }
        let scratch = format!("{}{}", kernel.scratch, if kernel.dynamic_stack { "+" } else { "" });
        rows.push(vec![
            printable(&kernel.target),
            size(kernel.code_size),
            kernel.vgprs.to_string(),
            kernel.agprs.to_string(),
            kernel.sgprs.to_string(),
            scratch,
            kernel.lds.to_string(),
            name,
        ]);
    }
    columns(&rows)
}

fn savings(report: &Report) -> String {
    let mut rows = vec![heading(&["Linked with", "Bundles", "Saving", ""])];
    for saving in &report.savings {
        let mark = if saving.estimate { "~" } else { "" };
        let note = if saving.estimate { "estimate" } else { "" };
        let share = format!("{mark}{}%", percent(saving.saved, saving.size + saving.saved));
        rows.push(vec![saving.options.clone(), format!("{mark}{}", size(saving.size)), share, note.to_owned()]);
    }
    columns(&rows)
}
