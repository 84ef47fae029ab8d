//! The option table as text: `--help`, and the tables of the manual.

use std::fmt::Write;

use super::spelling::Arity;
use super::table::{self, GROUPS, OptionRow, RowSpelling};

/// Build systems look for `LLD` and `GNU` here. libtool takes ` 0.` and ` 1.` for a GNU ld that is too old to read
/// version scripts, hence the `v`.
pub(crate) const VERSION: &str =
    concat!("offld v", env!("CARGO_PKG_VERSION"), ", a drop-in for LLD 22.1 (compatible with GNU linkers)\n");

pub(crate) const EMULATIONS: &str = "  Supported emulations:\n   elf_x86_64\n   elf64_amdgpu\n";

/// The options on one topic.
pub(crate) struct ManualTopic {
    pub title: &'static str,
    pub entries: Vec<ManualEntry>,
    pub is_refused: bool,
}

/// One row of the table.
pub(crate) struct ManualEntry {
    /// Each name with a placeholder for its value.
    pub usages: Vec<String>,
    pub help: &'static str,
}

/// What a shell needs to complete an option.
pub(crate) struct LongOption {
    pub name: &'static str,
    pub needs_value: bool,
    pub help: &'static str,
}

pub(crate) fn topics() -> Vec<ManualTopic> {
    let mut topics = Vec::new();
    for group in GROUPS {
        let options = group.options.iter().map(|row| entry(row, false));
        let keywords = group.keywords.iter().map(|row| entry(row, true));
        let is_refused = group.options.iter().all(OptionRow::is_refused);
        topics.push(ManualTopic { title: group.title, entries: options.chain(keywords).collect(), is_refused });
    }
    topics
}

fn entry(row: &'static OptionRow, is_keyword: bool) -> ManualEntry {
    let mut names = Vec::new();
    row.add_spellings(is_keyword, &mut names);
    ManualEntry { usages: names.iter().map(|name| name.spelling.usage()).collect(), help: row.help }
}

/// Refused options are left out, as configure scripts take whatever is listed to work.
pub(crate) fn help(tools: &str) -> String {
    const COLUMN: usize = 32;
    let mut text = format!("Usage: offld [OPTION | FILE | @FILE]...\n       offld TOOL ...\n\nTools:\n{tools}");
    for topic in topics().iter().filter(|topic| !topic.is_refused) {
        let _ = writeln!(text, "\n{}:", topic.title);
        for entry in &topic.entries {
            let mut names = wrap(&entry.usages);
            if names.len() >= COLUMN {
                names = format!("{names}\n  {:COLUMN$}", "");
            }
            let _ = writeln!(text, "  {names:COLUMN$}{}", entry.help);
        }
    }
    // libtool looks for this line.
    text + "\nOFFLD_FLAGS holds options that are added to every link.\n\noffld: supported targets: elf\n"
}

fn wrap(usages: &[String]) -> String {
    const WIDTH: usize = 96;
    let mut lines: Vec<String> = Vec::new();
    for usage in usages {
        match lines.last_mut() {
            Some(line) if line.len() + usage.len() < WIDTH => line.extend([", ", usage]),
            _ => lines.push(usage.clone()),
        }
    }
    lines.join(",\n  ")
}

/// The generated part of `docs/options.md`.
pub(crate) fn markdown() -> String {
    let mut text = String::new();
    for topic in topics() {
        let heading = if topic.is_refused { "Why" } else { "Meaning" };
        let _ = writeln!(text, "\n## {}\n\n| Option | {heading} |\n|---|---|", topic.title);
        for entry in &topic.entries {
            let help = entry.help.replace('_', r"\_").replace('*', r"\*");
            let _ = writeln!(text, "| `{}` | {help} |", entry.usages.join("`, `"));
        }
    }
    text
}

/// The long options that have an effect.
pub(crate) fn long_options() -> Vec<LongOption> {
    let mut options = Vec::new();
    for RowSpelling { row, spelling } in table::options() {
        if !spelling.is_letter() && row.has_effect() {
            options.push(LongOption {
                name: spelling.name,
                needs_value: spelling.arity == Arity::Required,
                help: row.help,
            });
        }
    }
    options
}
