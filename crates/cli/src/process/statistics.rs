//! `--stats`: where the time and the bytes of a link went, from the spans and events that `time_trace` records.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::time::Duration;

use object::read::ReadCache;
use object::read::elf::{FileHeader, SectionHeader};

use super::time_trace::{Fact, Stay, TimeTrace};
use crate::support::elf::{Header, LE};

/// Spans that only hold phases, or are many small parts of one.
const NO_PHASES: [&str; 5] = ["Link", "task", "repack a bundle", GENERATING, EDITING];
const GENERATING: &str = "run a code generator";
const LINKING: &str = "link device code";
const EDITING: &str = "edit a code object";

const SECTION_COUNT: usize = 8;

/// The tables for a link that has written `output`.
pub(crate) fn render(trace: &TimeTrace, output: &File) -> String {
    let mut stays = trace.stays();
    stays.retain(|stay| stay.name != "task");
    stays.sort_by_key(|stay| stay.time.start);
    let facts = trace.facts();
    let tables =
        [phases(&stays, trace.elapsed()), targets(&stays, &facts), cache(&facts), bytes(&facts), sections(output)];
    let blocks: Vec<_> = tables.iter().filter(|rows| rows.len() > 1).map(|rows| columns(rows)).collect();
    blocks.join("\n")
}

type Rows = Vec<Vec<String>>;

fn row<const N: usize>(cells: [&dyn ToString; N]) -> Vec<String> {
    cells.iter().map(|cell| cell.to_string()).collect()
}

/// How long some thread was in each phase, in the order in which they began. Phases overlap.
fn phases(stays: &[Stay], total: Duration) -> Rows {
    let device_links: Vec<_> = stays.iter().filter(|stay| stay.name == LINKING).collect();
    let mut phases: Vec<(&str, Vec<&Range<Duration>>)> = Vec::new();
    for stay in stays {
        // A device link runs the same passes as the host's.
        let is_for_device = stay.name != LINKING && device_links.iter().any(|link| link.contains(stay));
        if is_for_device || NO_PHASES.contains(&stay.name) {
            continue;
        }
        match phases.iter_mut().find(|(name, _)| *name == stay.name) {
            Some((_, times)) => times.push(&stay.time),
            None => phases.push((stay.name, vec![&stay.time])),
        }
    }
    let mut rows = vec![row([&"Phase", &"Seconds"])];
    for (name, times) in phases {
        rows.push(row([&name, &seconds(covered(&times))]));
    }
    rows.push(row([&"total", &seconds(total)]));
    rows
}

/// The time that lies in any of `times`, which are sorted by their starts.
fn covered(times: &[&Range<Duration>]) -> Duration {
    let mut sum = Duration::ZERO;
    let mut end = Duration::ZERO;
    for time in times {
        sum += time.end.saturating_sub(time.start.max(end));
        end = end.max(time.end);
    }
    sum
}

#[derive(Default)]
struct TargetFigures {
    generating: Duration,
    linking: Duration,
    editing: Duration,
    before: u64,
    after: u64,
}

/// Times are sums over all threads and generators. Sizes are those of the code objects, before any compression.
fn targets(stays: &[Stay], facts: &[Fact]) -> Rows {
    let mut targets: BTreeMap<&str, TargetFigures> = BTreeMap::new();
    for stay in stays {
        let Some(label) = &stay.gpu else { continue };
        // The label of a job for a part of a target has that part in brackets.
        let target = label.split(" (").next().unwrap_or(label);
        let figures = targets.entry(target).or_default();
        let length = stay.time.end - stay.time.start;
        match stay.name {
            GENERATING => figures.generating += length,
            LINKING => figures.linking += length,
            _ => figures.editing += length,
        }
    }
    for fact in facts.iter().filter(|fact| fact.name == "code object") {
        let figures = targets.entry(fact.text("gpu")).or_default();
        figures.before += fact.number("before");
        figures.after += fact.number("after");
    }
    let mut targets = Vec::from_iter(targets);
    // Shorter names first, so that gfx900 comes before gfx1030.
    targets.sort_by_key(|(name, _)| name.find([':', '-']).unwrap_or(name.len()));
    let mut rows = vec![row([&"Target", &"Generating", &"Linking", &"Stripping", &"Bytes before", &"Bytes after"])];
    for (name, TargetFigures { generating, linking, editing, before, after }) in targets {
        let name = name.escape_debug();
        rows.push(row([&name, &seconds(generating), &seconds(linking), &seconds(editing), &before, &after]));
    }
    rows
}

fn cache(facts: &[Fact]) -> Rows {
    let mut kinds: BTreeMap<&str, Vec<&Fact>> = BTreeMap::new();
    for fact in facts.iter().filter(|fact| fact.name == "cache lookup") {
        kinds.entry(fact.text("kind")).or_default().push(fact);
    }
    let mut rows = vec![row([&"Cache", &"hits", &"misses"])];
    for (kind, lookups) in kinds {
        let hits: u64 = lookups.iter().map(|lookup| lookup.number("hits")).sum();
        rows.push(row([&kind, &hits, &(lookups.len() as u64 - hits)]));
    }
    rows
}

/// The bundles that the link made or repacked.
fn bytes(facts: &[Fact]) -> Rows {
    let bundles: Vec<_> = facts.iter().filter(|fact| fact.name == "bundle").collect();
    if bundles.is_empty() {
        return Rows::new();
    }
    let sum = |field| bundles.iter().map(|bundle| bundle.number(field)).sum::<u64>();
    let label = if bundles.len() == 1 { "1 bundle".to_owned() } else { format!("{} bundles", bundles.len()) };
    vec![row([&"Device code", &"Bytes before", &"Bytes after"]), row([&label, &sum("before"), &sum("after")])]
}

/// The largest sections. An output that is no ELF file has only a size.
fn sections(output: &File) -> Rows {
    let total = output.metadata().map_or(0, |metadata| metadata.len());
    let mut sections = section_sizes(output).unwrap_or_default();
    sections.sort_by_key(|(_, size)| Reverse(*size));
    sections.truncate(SECTION_COUNT);
    let listed: u64 = sections.iter().map(|(_, size)| size).sum();
    let mut rows = vec![row([&"Output", &"Bytes"])];
    for (name, size) in sections {
        rows.push(row([&name, &size]));
    }
    rows.push(row([&"other", &total.saturating_sub(listed)]));
    rows.push(row([&"total", &total]));
    rows
}

fn section_sizes(output: &File) -> object::Result<Vec<(String, u64)>> {
    let data = &ReadCache::new(output);
    let table = Header::parse(data)?.sections(LE, data)?;
    let mut sizes = Vec::new();
    for section in table.iter() {
        if let Some((_, size @ 1..)) = section.file_range(LE) {
            sizes.push((table.section_name(LE, section)?.escape_ascii().to_string(), size));
        }
    }
    Ok(sizes)
}

fn seconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64())
}

/// The first column is text and aligns left. The others are figures.
fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let mut text = String::new();
    for row in rows {
        text += &format!("{:<1$}", row[0], width(0));
        for (column, cell) in row.iter().enumerate().skip(1) {
            text += &format!("  {cell:>0$}", width(column));
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_in_which_threads_overlap_counts_once() {
        let times = [0..4, 1..2, 3..6, 8..9].map(|time| Duration::from_secs(time.start)..Duration::from_secs(time.end));
        assert_eq!(covered(&times.each_ref()), Duration::from_secs(7));
    }
}
