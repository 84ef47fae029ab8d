//! `offld inspect`: what device code a file holds, and which options would make it smaller.

mod payload;
mod ranking;
mod report;
mod savings;
mod table;

use std::cmp::Reverse;
use std::path::PathBuf;

use offld_bundler::CompressionMethod;
use offld_linker::{Diagnostics, Input, Result, Store};
use rayon::prelude::*;

use self::report::{BundleForm, BundleReport, KernelReport, REPORT_VERSION, Report, TargetReport, total_by_target};
use self::savings::{Measurement, SamplingPlan};
use crate::process::{Terminal, messages};
use crate::repack::device_code::{self, DeviceCode, Packaging, Part};
use crate::support::errors::damaged;
use crate::support::files;

const DEFAULT_KERNEL_COUNT: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A library, program, object, archive, bundle, code object or kpack archive; or a folder or wheel, whose files are ranked
    file: PathBuf,
    /// Print JSON in place of tables
    #[arg(long)]
    json: bool,
    /// How many of the largest kernels to list [default: 10, and all with --json]
    #[arg(long, value_name = "N")]
    kernels: Option<usize>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    if ranking::holds_files(&arguments.file) {
        return rank(arguments);
    }
    let store = Store::default();
    let mut warnings = Diagnostics::default();
    let input = files::open(&store, &arguments.file)?;
    let groups = device_code::find_with_archives(&store, &input, &mut warnings)?;
    messages::warn(&warnings);
    let mut report = survey(&input, &groups, &store)?;
    let text = if arguments.json {
        report.kernels.truncate(arguments.kernels.unwrap_or(usize::MAX));
        serde_json::to_string_pretty(&report).map_err(|error| damaged(&input, error))? + "\n"
    } else {
        table::render(&report, arguments.kernels.unwrap_or(DEFAULT_KERNEL_COUNT))
    };
    messages::print(text.as_bytes())
}

fn rank(arguments: &Arguments) -> Result<()> {
    let mut warnings = Diagnostics::default();
    let ranking = ranking::rank(&arguments.file, &mut warnings)?;
    messages::warn(&warnings);
    let text = if arguments.json {
        serde_json::to_string_pretty(&ranking).map_err(|error| Diagnostics::error(error.to_string()))? + "\n"
    } else {
        table::render_ranking(&ranking)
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

/// What one group of device code contributes to the report.
struct Finding {
    bundle: BundleReport,
    kernels: Vec<KernelReport>,
    measurement: Option<Measurement>,
}

fn survey(input: &Input<'_>, groups: &[DeviceCode<'_>], store: &Store) -> Result<Report> {
    let plan = SamplingPlan::new(groups);
    let findings = device_code::visit_all("inspecting", groups, store, &Terminal, |index, parts| {
        examine(&groups[index], index, parts, &plan)
    })?;

    let mut bundles = Vec::new();
    let mut kernels = Vec::new();
    let mut measurements = Vec::new();
    for finding in findings {
        bundles.push(finding.bundle);
        kernels.extend(finding.kernels);
        measurements.extend(finding.measurement);
    }
    kernels.par_sort_by_key(|kernel| Reverse(kernel.code_size));
    let targets = total_by_target(bundles.iter().flat_map(|bundle| &bundle.entries).map(TargetReport::of_entry));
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

fn examine(group: &DeviceCode<'_>, index: usize, parts: &[Part<'_>], plan: &SamplingPlan) -> Result<Finding> {
    let mut bundle = describe(group);
    let device_parts: Vec<_> = parts.iter().filter(|part| part.is_device_code()).collect();
    let payloads: Vec<_> = device_parts.par_iter().map(|part| payload::read(part, index)).collect();
    let mut kernels = Vec::new();
    for (part, payload) in device_parts.iter().zip(payloads) {
        let payload = payload.map_err(|cause| {
            let offset = bundle.offset.unwrap_or(0);
            damaged(&group.input, format!("at offset {offset:#x}: {} is damaged: {cause}", part.id))
        })?;
        bundle.entries.push(payload.entry);
        kernels.extend(payload.kernels);
    }
    let measurement = savings::measure(group, index, parts, plan).map_err(|cause| damaged(&group.input, cause))?;
    Ok(Finding { bundle, kernels, measurement })
}

/// All that can be said of a group without reading its entries.
fn describe(group: &DeviceCode<'_>) -> BundleReport {
    let stored = match &group.packaging {
        Packaging::Bundle(stored) => Some(stored),
        _ => None,
    };
    let header = stored.and_then(|stored| stored.header);
    let form = match &group.packaging {
        Packaging::Bundle(_) if header.is_some() => BundleForm::Compressed,
        Packaging::Bundle(_) => BundleForm::Plain,
        Packaging::Sections(_) => BundleForm::Sections,
        Packaging::Containers(_) => BundleForm::Containers,
        Packaging::CodeObject(_) => BundleForm::Bare,
        Packaging::Kpack(_) => BundleForm::Kpack,
    };
    let mut compression = header.map(|header| if header.method == CompressionMethod::Zstd { "zstd" } else { "zlib" });
    let mut key = None;
    if let Packaging::Kpack(entries) = &group.packaging {
        key = entries.first().map(|entry| entry.key.clone());
        if entries.iter().any(|entry| entry.frame.is_compressed) {
            compression = Some("zstd");
        }
    }
    BundleReport {
        member: group.input.name.member.as_deref().map(|name| String::from_utf8_lossy(name).into_owned()),
        offset: stored.map(|stored| stored.offset as u64),
        form,
        header_version: header.map(|header| header.version),
        compression,
        key,
        size: group.size(),
        unpacked_size: group.unpacked_size(),
        entries: Vec::new(),
    }
}
