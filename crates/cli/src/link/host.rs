//! An x86-64 link, with the device links and the bundles that belong to it.

use offld_bundler::PAGE_ALIGNMENT;
use offld_linker::{Diagnostics, Input, Payload, Report, Resolved, Result, Sink, TypedResult, X86_64, resolve};

use super::host_lto::{self, Compiled};
use crate::link::codegen::write_generated;
use crate::link::offload::{self, Offload};
use crate::link::session::Session;
use crate::process::listings;
use crate::repack::{self, Repacker};
use crate::support::errors::with_warnings;

pub(super) fn link<'a>(session: &Session<'a>, mut inputs: Vec<Input<'a>>, sink: &Sink) -> Result<Report> {
    let Session { command, store, .. } = *session;
    let split = offload::split_bundles(&mut inputs, store)?;
    let resolved = resolve(&command.options, &inputs)?;
    let files = resolved.files();
    let unlinked = offload::discover(&resolved, &files, &split, command.options.kind, store)?;
    let packing = unlinked.as_ref().map(|unlinked| unlinked.packing(&command.offload));
    let repacker = Repacker::new(packing.as_ref().unwrap_or(&command.offload))?.with_cache(session.cache);
    let mut offload = unlinked.map(|unlinked| Offload::plan(unlinked, command, &repacker)).transpose()?;

    let will_resolve_again = offload.is_some() || files.iter().any(host_lto::is_loaded_source);
    let extractions = will_resolve_again.then(|| resolved.extractions());

    let Compiled { mut resolved, jobs, final_output, mut warnings } = host_lto::compile(resolved, files, session)?;
    if let Some(generated) = final_output {
        return write_generated(&generated, warnings, sink);
    }
    if let Some(offload) = &mut offload {
        resolved = offload.join_host(resolved, session)?;
    }
    let has_new_bundle = offload.as_ref().is_some_and(Offload::is_registered);
    if command.offload.gc && !has_new_bundle && !resolved.tail_sections()?.is_empty() {
        warnings.add_warning(
            "--offload-gc has no effect on device code that is linked already; it needs -fgpu-rdc objects",
        );
    }

    let result = if offload.is_some() || repack::is_needed(&command.offload) {
        link_with_bundles(&resolved, offload.as_ref(), repacker, session, sink)
    } else {
        resolved.link_typed(&X86_64, sink)
    };
    // The process is about to exit, and the kernel frees memory faster.
    std::mem::forget(resolved);
    let mut report = result.map_err(|mut errors| {
        for job in &jobs {
            job.explain(&mut errors);
        }
        errors
    })?;
    if let Some(first) = extractions {
        listings::restore_first_resolution(first, &mut report);
    }
    Ok(with_warnings(warnings, report))
}

/// Writes the host's part while the bundles are made, then puts them at the tail.
fn link_with_bundles<'a>(
    resolved: &Resolved<'a>,
    offload: Option<&Offload<'a>>,
    repacker: Repacker<'_>,
    session: &Session<'a>,
    sink: &Sink,
) -> TypedResult<Report> {
    let (placeholders, mut finished): (Vec<_>, Vec<_>) =
        resolved.tail_sections()?.into_iter().partition(offload::is_placeholder);
    if !repack::is_needed(&session.command.offload) {
        finished.clear();
    }
    // A failed host link need not wait for code generation, which may take hours.
    let emit = || resolved.emit_typed(&X86_64, sink).inspect_err(|_| session.generator.cancel());
    let link_devices = || offload.map(|offload| offload.link(session, &repacker)).transpose();
    let repack = || repacker.repack(&finished, session.store);
    let (emitted, (linked, repacked)) = rayon::join(emit, || rayon::join(link_devices, repack));
    let (emitted, (bundle, devices), (mut payloads, mut warnings)) = (emitted?, linked?.unzip(), repacked?);
    if let Some(pieces) = bundle
        && offload.is_some_and(Offload::is_registered)
    {
        let placeholder = placeholders.first().ok_or_else(|| Diagnostics::error("the new bundle has no place"))?;
        payloads.push(Payload { id: placeholder.id, alignment: PAGE_ALIGNMENT, pieces, moves: vec![(0, 0)] });
    }
    warnings.append(repacker.check_runtime(resolved));
    repacker.finish()?;
    let mut report = emitted.finish_typed(&payloads)?;
    if let Some(devices) = devices {
        warnings.append(devices.warnings);
        report.collected += &devices.collected;
    }
    Ok(with_warnings(warnings, report))
}
