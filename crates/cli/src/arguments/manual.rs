//! The option table as text: `--help`, and the tables of the manual.

use std::fmt::Write;

use super::table::{self, Arity, GROUPS, Group};

/// Build systems look for `LLD` and `GNU` here. libtool takes ` 0.` and ` 1.` for a GNU ld that is too old to read
/// version scripts, hence the `v`.
pub(crate) const VERSION: &str =
    concat!("offld v", env!("CARGO_PKG_VERSION"), ", a drop-in for LLD 22.1 (compatible with GNU linkers)\n");

pub(crate) const EMULATIONS: &str = "  Supported emulations:\n   elf_x86_64\n   elf64_amdgpu\n";

/// The options on one topic.
pub(crate) struct Topic {
    pub title: &'static str,
    pub entries: Vec<Entry>,
    pub is_refused: bool,
}

pub(crate) struct Entry {
    /// Each name with a placeholder for its value.
    pub usages: Vec<String>,
    pub help: &'static str,
}

pub(crate) fn topics() -> impl Iterator<Item = Topic> {
    GROUPS.iter().map(|Group { title, options, keywords }| {
        let rows = options.iter().map(|row| (row, false)).chain(keywords.iter().map(|row| (row, true)));
        let entries = rows.map(|(row, is_keyword)| Entry {
            usages: row.spellings(is_keyword).map(|spelling| spelling.usage()).collect(),
            help: row.help,
        });
        Topic { title, entries: entries.collect(), is_refused: options.iter().all(|row| row.is_refused()) }
    })
}

/// Refused options are left out, as configure scripts take whatever is listed to work.
pub(crate) fn help(tools: &str) -> String {
    const COLUMN: usize = 32;
    let mut text = format!("Usage: offld [OPTION | FILE | @FILE]...\n       offld TOOL ...\n\nTools:\n{tools}");
    for topic in topics().filter(|topic| !topic.is_refused) {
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
    let mut lines: Vec<String> = Vec::new();
    for usage in usages {
        match lines.last_mut() {
            Some(line) if line.len() + usage.len() < 96 => line.extend([", ", usage]),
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

/// For completions: the name of each long option that works, whether it needs a value, and its meaning.
pub(crate) fn long_options() -> impl Iterator<Item = (&'static str, bool, &'static str)> {
    table::options()
        .filter(|spelling| spelling.name.len() > 1 && spelling.row.has_effect())
        .map(|spelling| (spelling.name, spelling.arity == Arity::Required, spelling.row.help))
}
