//! `offld inspect`: what device code a file holds, and which options would make it smaller.

mod payload;
mod report;
mod savings;
mod table;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use offld_bundler::Method;
use offld_linker::{Diagnostics, Input, Result, Store};
use rayon::prelude::*;

use self::report::{Bundle, Kernel, REPORT_VERSION, Report, Target};
use self::savings::{Measurement, Plan};
use crate::device_code::{self, Form, Group, Part};
use crate::errors::damaged;
use crate::{files, messages};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A library, program, object, archive, bundle or code object
    file: PathBuf,
    /// Print JSON in place of tables
    #[arg(long)]
    json: bool,
    /// How many of the largest kernels to list [default: 10, and all with --json]
    #[arg(long, value_name = "N")]
    kernels: Option<usize>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (store, mut warnings) = (Store::default(), Diagnostics::default());
    let input = files::open(&store, &arguments.file)?;
    let groups = device_code::find(&store, &input, &mut warnings)?;
    messages::warn(&warnings);
    let mut report = survey(&input, &groups, &store)?;
    let text = if arguments.json {
        report.kernels.truncate(arguments.kernels.unwrap_or(usize::MAX));
        serde_json::to_string_pretty(&report).map_err(|error| damaged(&input, error))? + "\n"
    } else {
        table::render(&report, arguments.kernels.unwrap_or(10))
    };
    messages::print(text.as_bytes())
}

/// The tables for a file in memory.
#[cfg(feature = "fuzzing")]
pub(crate) fn tables(input: &Input<'_>) -> Result<String> {
    let store = Store::default();
    let groups = device_code::find(&store, input, &mut Diagnostics::default())?;
    Ok(table::render(&survey(input, &groups, &store)?, usize::MAX))
}

/// What one group contributes to the report.
struct Finding {
    bundle: Bundle,
    kernels: Vec<Kernel>,
    measurement: Option<Measurement>,
}

fn survey(input: &Input<'_>, groups: &[Group<'_>], store: &Store) -> Result<Report> {
    let plan = Plan::new(groups);
    let findings = device_code::visit_all("inspecting", groups, store, |index, parts| {
        examine(&groups[index], index, parts, &plan)
    })?;

    let (mut bundles, mut kernels, mut measurements) = (Vec::new(), Vec::new(), Vec::new());
    for finding in findings {
        bundles.push(finding.bundle);
        kernels.extend(finding.kernels);
        measurements.extend(finding.measurement);
    }
    kernels.par_sort_by_key(|kernel| Reverse(kernel.code_size));
    let targets = total_by_target(&bundles);
    Ok(Report {
        version: REPORT_VERSION,
        file: input.name.to_string(),
        file_size: input.bytes.len() as u64,
        device_size: bundles.iter().map(|bundle| bundle.size).sum(),
        savings: savings::list(&measurements, &plan),
        targets,
        bundles,
        kernels,
    })
}

fn examine(group: &Group<'_>, index: usize, parts: &[Part<'_>], plan: &Plan) -> Result<Finding> {
    let mut bundle = describe(group);
    let failure = |part: &Part<'_>, cause: String| {
        damaged(&group.input, format!("at offset {:#x}: {} is damaged: {cause}", bundle.offset.unwrap_or(0), part.id))
    };
    let read = |part| payload::read(part, index).map_err(|cause| failure(part, cause));
    let payloads: Vec<_> = parts.par_iter().filter(|part| part.is_device_code()).map(read).collect();
    let (entries, kernels): (Vec<_>, Vec<_>) = payloads.into_iter().collect::<Result<_>>()?;
    bundle.entries = entries;
    let measurement = savings::measure(group, index, parts, plan).map_err(|cause| damaged(&group.input, cause))?;
    Ok(Finding { bundle, kernels: kernels.into_iter().flatten().collect(), measurement })
}

fn describe(group: &Group<'_>) -> Bundle {
    let (form, stored) = match &group.form {
        Form::Bundle(stored) => (if stored.header.is_some() { "compressed" } else { "plain" }, Some(stored)),
        Form::Sections(_) => ("sections", None),
        Form::Containers(_) => ("containers", None),
        Form::CodeObject(_) => ("bare", None),
    };
    let header = stored.and_then(|stored| stored.header);
    let (size, unpacked_size) = group.sizes();
    Bundle {
        member: group.input.name.member.as_deref().map(|name| String::from_utf8_lossy(name).into_owned()),
        offset: stored.map(|stored| stored.offset as u64),
        form,
        header_version: header.map(|header| header.version),
        compression: header.map(|header| if header.method == Method::Zstd { "zstd" } else { "zlib" }),
        size,
        unpacked_size,
        entries: Vec::new(),
    }
}

fn total_by_target(bundles: &[Bundle]) -> Vec<Target> {
    let mut targets: BTreeMap<_, Target> = BTreeMap::new();
    for entry in bundles.iter().flat_map(|bundle| &bundle.entries) {
        // Shorter names first, so that gfx900 comes before gfx1030.
        let order = (entry.target.find([':', '-']).unwrap_or(entry.target.len()), &entry.target);
        let total =
            targets.entry(order).or_insert_with(|| Target { target: entry.target.clone(), ..Target::default() });
        total.entries += 1;
        total.contents += entry.contents;
    }
    targets.into_values().collect()
}
