//! The listings that options ask for. `symbols` has those that resolution alone can give; the others need a plan or a
//! layout: `-Map`, `--print-gc-sections`, `--print-icf-sections`, `--why-live` and `--print-memory-usage`.

mod live;
mod map;
mod symbols;
mod why_live;

use std::collections::BTreeMap;
use std::fmt::{Result, Write};

use self::live::placed;
use crate::base::elf::show;
use crate::base::ids::SectionId;
use crate::base::report::Report;
use crate::layout::Image;
use crate::plan::Plan;

pub(crate) fn list(image: &Image<'_, '_>, report: &mut Report) -> Result {
    let plan = image.plan;
    let listings = &image.plan.link.options.listings;
    plan.link.list(report)?;
    if listings.collected && plan.link.options.sections.gc {
        collected(plan, &mut report.collected)?;
    }
    if listings.folded {
        folded(plan, &mut report.messages)?;
    }
    if !listings.why_live.is_empty() {
        why_live::write(plan, &mut report.messages)?;
    }
    if listings.memory_usage {
        memory_usage(image, &mut report.messages)?;
    }
    if listings.map {
        map::write(image, &mut report.map)?;
    }
    Ok(())
}

fn collected(plan: &Plan<'_>, out: &mut String) -> Result {
    for section in placed(plan).filter(|&section| !plan.is_kept(section)) {
        writeln!(out, "removing unused section {}", plan.link.describe(section))?;
    }
    Ok(())
}

fn folded(plan: &Plan<'_>, out: &mut String) -> Result {
    let mut classes: BTreeMap<SectionId, Vec<SectionId>> = BTreeMap::new();
    for section in placed(plan) {
        if let Some(&kept) = plan.folded.get(&section) {
            classes.entry(kept).or_default().push(section);
        }
    }
    for (kept, others) in classes {
        writeln!(out, "selected section {}", plan.link.describe(kept))?;
        for other in others {
            writeln!(out, "  removing identical section {}", plan.link.describe(other))?;
        }
    }
    Ok(())
}

fn memory_usage(image: &Image<'_, '_>, out: &mut String) -> Result {
    writeln!(out, "Memory region         Used Size  Region Size  %age Used")?;
    for (region, usage) in image.plan.link.options.script.regions.iter().zip(&image.layout.regions) {
        let name = show(&region.names[0]);
        let used = usage.next_free.wrapping_sub(usage.origin);
        let share = 100.0 * used as f64 / usage.length.max(1) as f64;
        writeln!(out, "{name:>16}: {:>13} {:>12} {share:>9.2}%", exact_amount(used), exact_amount(usage.length))?;
    }
    Ok(())
}

/// A size in the largest unit that divides it.
fn exact_amount(bytes: u64) -> String {
    for (unit, name) in [(1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB")] {
        if bytes != 0 && bytes.is_multiple_of(unit) {
            return format!("{} {name}", bytes / unit);
        }
    }
    format!("{bytes} B")
}
