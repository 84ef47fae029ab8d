//! Tables and sizes as the tools print them.

pub(super) fn heading(titles: &[&str]) -> Vec<String> {
    titles.iter().map(|&title| title.to_owned()).collect()
}

/// The first and the last column are text, and align left. Those between are figures, and align right.
pub(super) fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let mut text = String::new();
    for row in rows {
        let mut cells = Vec::new();
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            let is_text = column == 0 || column + 1 == widths.len();
            cells.push(if is_text { format!("{cell:<width$}") } else { format!("{cell:>width$}") });
        }
        text += cells.join("  ").trim_end();
        text.push('\n');
    }
    text
}

/// Names come from the file, and must not steer the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}

pub(super) fn percent(part: u64, whole: u64) -> u64 {
    part * 100 / whole.max(1)
}

pub(super) fn size(bytes: u64) -> String {
    match bytes {
        1_000_000_000.. => format!("{:.2} GB", bytes as f64 / 1e9),
        1_000_000.. => format!("{:.1} MB", bytes as f64 / 1e6),
        1_000.. => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{bytes} B"),
    }
}
