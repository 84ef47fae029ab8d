//! The listings that need a plan or a layout: `-Map`, `--print-gc-sections`, `--print-icf-sections`, `--why-live` and
//! `--print-memory-usage`.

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
    let (plan, listings) = (image.plan, &image.plan.link.options.listings);
    plan.link.list(report)?;
    if listings.collected {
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
    let mut gone = placed(plan).filter(|&section| plan.link.options.sections.gc && !plan.is_kept(section));
    gone.try_for_each(|section| writeln!(out, "removing unused section {}", plan.link.describe(section)))
}

fn folded(plan: &Plan<'_>, out: &mut String) -> Result {
    let mut classes: BTreeMap<SectionId, Vec<SectionId>> = BTreeMap::new();
    placed(plan)
        .filter_map(|section| Some((section, *plan.folded.get(&section)?)))
        .for_each(|(section, twin)| classes.entry(twin).or_default().push(section));
    for (kept, others) in classes {
        writeln!(out, "selected section {}", plan.link.describe(kept))?;
        others
            .into_iter()
            .try_for_each(|other| writeln!(out, "  removing identical section {}", plan.link.describe(other)))?;
    }
    Ok(())
}

fn memory_usage(image: &Image<'_, '_>, out: &mut String) -> Result {
    writeln!(out, "Memory region         Used Size  Region Size  %age Used")?;
    for (region, &[origin, length, next]) in image.plan.link.options.script.regions.iter().zip(&image.layout.regions) {
        let (name, used) = (show(&region.names[0]), next.wrapping_sub(origin));
        let amount = |bytes: u64| {
            let unit = [(30, "GB"), (20, "MB"), (10, "KB")]
                .into_iter()
                .find(|&(bits, _)| bytes != 0 && bytes.trailing_zeros() >= bits);
            unit.map_or_else(|| format!("{bytes} B"), |(bits, unit)| format!("{} {unit}", bytes >> bits))
        };
        let share = 100.0 * used as f64 / length.max(1) as f64;
        writeln!(out, "{name:>16}: {:>13} {:>12} {share:>9.2}%", amount(used), amount(length))?;
    }
    Ok(())
}
