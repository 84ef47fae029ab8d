//! The report as text for people.

use std::collections::{BTreeMap, HashSet};

use offld_linker::demangle;

use super::report::{Contents, Report};

const BAR_WIDTH: u64 = 30;
const NAME_WIDTH: usize = 70;

/// Renders the report with its `kernel_count` largest kernels.
pub(super) fn render(report: &Report, kernel_count: usize) -> String {
    if report.targets.is_empty() {
        return format!("{}: {}, no device code\n", report.file, size(report.file_size));
    }
    let mut blocks = vec![summary(report), targets(report)];
    blocks.extend((kernel_count > 0 && !report.kernels.is_empty()).then(|| kernels(report, kernel_count)));
    blocks.extend((!report.savings.is_empty()).then(|| savings(report)));
    blocks.join("\n")
}

fn summary(report: &Report) -> String {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for bundle in &report.bundles {
        *counts.entry((bundle.form, bundle.compression.zip(bundle.header_version))).or_default() += 1;
    }
    let describe = |((form, compression), count)| {
        let plural = if count == 1 { "" } else { "s" };
        match (form, compression) {
            (_, Some((method, version))) => format!("{count} compressed bundle{plural} ({method}, version {version})"),
            ("plain", _) => format!("{count} plain bundle{plural}"),
            ("bare", _) => format!("{count} AMDGPU file{plural}"),
            _ => format!("{count} object{plural} with offload {form}"),
        }
    };
    let forms: Vec<_> = counts.into_iter().map(describe).collect();
    let unpacked: u64 = report.bundles.iter().map(|bundle| bundle.unpacked_size).sum();
    let unpacked =
        if unpacked == report.device_size { String::new() } else { format!(", {} unpacked", size(unpacked)) };
    let (file, device) = (size(report.file_size), size(report.device_size));
    format!("{}: {file}\nDevice code: {device}{unpacked}, in {}\n", report.file, forms.join(", "))
}

fn targets(report: &Report) -> String {
    let largest = report.targets.iter().map(|target| target.contents.size).max().unwrap_or(1);
    let row = |name: &str, contents: Contents, bar: String| {
        let Contents { size: whole, code, data, debug, other, kernels } = contents;
        let sizes = [whole, code, data, debug, other].map(size);
        [printable(name), kernels.to_string()].into_iter().chain(sizes).chain([bar]).collect()
    };
    let legend = "# code  = data  + debug  . other";
    let mut rows = vec![heading(&["Target", "Kernels", "Size", "Code", "Data", "Debug", "Other", legend])];
    let mut total = Contents::default();
    for target in &report.targets {
        rows.push(row(&target.target, target.contents, bar(target.contents, largest)));
        total += target.contents;
    }
    if report.targets.len() > 1 {
        let debug = format!("{}% debug information", percent(total.debug, total.size));
        rows.push(row("all", total, if total.debug > 0 { debug } else { String::new() }));
    }
    columns(&rows)
}

fn bar(contents: Contents, largest: u64) -> String {
    let (mut bar, mut end) = (String::new(), 0);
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
        let [vgprs, agprs, sgprs, lds] =
            [kernel.vgprs, kernel.agprs, kernel.sgprs, kernel.lds].map(|it| it.to_string());
        rows.push(vec![printable(&kernel.target), size(kernel.code_size), vgprs, agprs, sgprs, scratch, lds, name]);
    }
    columns(&rows)
}

fn savings(report: &Report) -> String {
    let mut rows = vec![heading(&["Linked with", "Bundles", "Saving", ""])];
    for saving in &report.savings {
        let (mark, note) = if saving.estimate { ("~", "estimate") } else { ("", "") };
        let share = format!("{mark}{}%", percent(saving.saved, saving.size + saving.saved));
        rows.push(vec![saving.options.clone(), format!("{mark}{}", size(saving.size)), share, note.to_owned()]);
    }
    columns(&rows)
}

fn heading(titles: &[&str]) -> Vec<String> {
    titles.iter().map(|&title| title.to_owned()).collect()
}

/// The first and the last column are text, and align left. Those between are figures, and align right.
fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| match column {
        _ if column == 0 || column + 1 == widths.len() => format!("{text:<width$}"),
        _ => format!("{text:>width$}"),
    };
    let line = |row: &Vec<String>| row.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  ");
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

/// Names come from the file, and must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}

fn percent(part: u64, whole: u64) -> u64 {
    part * 100 / whole.max(1)
}

fn size(bytes: u64) -> String {
    let unit = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(scale, _)| bytes as f64 >= *scale);
    match unit {
        Some((scale, "GB")) => format!("{:.2} GB", bytes as f64 / scale),
        Some((scale, name)) => format!("{:.1} {name}", bytes as f64 / scale),
        None => format!("{bytes} B"),
    }
}
