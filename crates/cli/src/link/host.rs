//! An x86-64 link, with the device links and the bundles that belong to it.

use std::path::PathBuf;

use offld_bundler::PAGE_ALIGNMENT;
use offld_linker::{
    Diagnostics, FileKind, Input, Payload, Report, Resolved, Result, Sink, TailSection, TypedResult, X86_64, resolve,
};

use super::codegen::write_generated;
use super::host_lto::{self, Compiled};
use super::kpack::{self, Detached};
use super::listings;
use super::offload::{self, LinkedDevices, Offload, openmp};
use super::session::Session;
use crate::repack::kpack::ArchiveUpdate;
use crate::repack::{self, FatBinary, Repacker};
use crate::support::errors::with_warnings;

/// What a link gives besides the bytes in its sink.
pub(crate) struct Linked {
    pub report: Report,
    /// For the caller to commit, when nothing else can fail.
    pub archives: Option<ArchiveUpdate>,
}

impl Linked {
    /// Puts earlier warnings before its own.
    pub fn after(self, warnings: Diagnostics) -> Self {
        Self { report: with_warnings(warnings, self.report), ..self }
    }
}

impl From<Report> for Linked {
    fn from(report: Report) -> Self {
        Self { report, archives: None }
    }
}

pub(super) fn link<'a>(session: &Session<'a>, mut inputs: Vec<Input<'a>>, sink: &Sink) -> Result<Linked> {
    let Session { command, store, .. } = *session;
    let split = offload::split_bundles(&mut inputs, store)?;
    let resolved = resolve(&command.options, &inputs)?;
    let files = resolved.files();
    let unlinked = offload::discover(&resolved, &files, &split, command.options.kind, store)?;
    let packing = unlinked.as_ref().map(|unlinked| unlinked.packing(&command.offload));
    let repacker = Repacker::new(packing.as_ref().unwrap_or(&command.offload))?.with_cache(session.cache);
    let mut offload = match unlinked {
        Some(unlinked) => Some(Offload::plan(unlinked, command, &repacker)?),
        None => None,
    };

    // Only the first resolution sees archive members being extracted, and the listings need that.
    let wants_archives = command.offload.kpack.directory.is_some();
    let will_resolve_again = offload.is_some() || wants_archives || host_lto::is_needed(&files, command);
    let extractions = if will_resolve_again { Some(resolved.extractions()) } else { None };

    let Compiled { mut resolved, jobs, final_output, mut warnings } = host_lto::compile(resolved, files, session)?;
    if let Some(generated) = final_output {
        return write_generated(&generated, warnings, sink).map(Linked::from);
    }
    if let Some(offload) = &mut offload {
        resolved = offload.join_host(resolved, session)?;
    }
    let has_new_code = offload.as_ref().is_some_and(Offload::is_registered);
    if command.offload.gc && !has_new_code && !resolved.tail_sections()?.is_empty() {
        warnings.add_warning(
            "--offload-gc has no effect on device code that is linked already; it needs -fgpu-rdc objects",
        );
    }
    if !has_new_code {
        tell_of_local_code(&resolved, session)?;
    }
    if command.offload.gc || wants_archives || repack::is_needed(&command.offload) {
        openmp::tell_of_options(&resolved, session, &mut warnings);
    }

    let (resolved, detached) = kpack::detach(resolved, session, &mut warnings)?;
    let result = if offload.is_some() || detached.is_some() || repack::is_needed(&command.offload) {
        link_with_bundles(&resolved, offload.as_ref(), detached.as_ref(), repacker, session, sink)
    } else {
        resolved.link_typed(&X86_64, sink)
    };
    // The process is about to exit, and the kernel frees memory faster.
    std::mem::forget(resolved);
    let mut report = result.map_err(|mut errors| {
        for job in &jobs {
            job.explain(&mut errors);
        }
        if offload.is_some() {
            openmp::explain(&mut errors);
        }
        errors
    })?;
    if let Some(first) = extractions {
        listings::restore_first_resolution(first, &mut report);
    }
    Ok(Linked { report: with_warnings(warnings, report), archives: detached.map(Detached::into_update) })
}

/// Says so if the options send device code to other machines, but an earlier step has generated it.
fn tell_of_local_code(resolved: &Resolved<'_>, session: &Session<'_>) -> Result<()> {
    let lto = &session.command.lto;
    if !lto.distribution.is_for_devices() || lto.has_distributed_steps {
        return Ok(());
    }
    if resolved.tail_sections()?.is_empty() && openmp::image_holders(resolved).is_empty() {
        return Ok(());
    }
    let option = if lto.distribution.server.url.is_some() { "--offload-remote" } else { "--offload-distributor" };
    // It is no warning, as a whole build is given this option and --fatal-warnings.
    session.services.observer.note(&format!(
        "this link's {option} sends nothing: an earlier step has generated the device code. \
         Compile with -fgpu-rdc, and link under `offld run`"
    ));
    Ok(())
}

/// Writes the host's part while the bundles are made, then puts them at the tail.
fn link_with_bundles<'a>(
    resolved: &Resolved<'a>,
    offload: Option<&Offload<'a>>,
    detached: Option<&Detached<'a>>,
    repacker: Repacker<'_>,
    session: &Session<'a>,
    sink: &Sink,
) -> TypedResult<Report> {
    let mut placeholders = Vec::new();
    let mut finished = Vec::new();
    for section in resolved.tail_sections()? {
        if offload::is_placeholder(&section) {
            placeholders.push(section);
        } else if repack::is_needed(&session.command.offload) {
            finished.push(section);
        }
    }

    // A failed host link need not wait for code generation, which may take hours.
    let emit = || resolved.emit_typed(&X86_64, sink).inspect_err(|_| session.services.backend.cancel());
    let link_devices = || match offload {
        Some(offload) => link_devices(offload, placeholders.first(), detached, resolved, &repacker, session),
        None => Ok(Default::default()),
    };
    let repack = || {
        if let Some(detached) = detached {
            detached.pack_finished(&repacker, session)?;
        }
        repack_sections(&finished, &repacker, session)
    };
    let (emitted, (linked, repacked)) = rayon::join(emit, || rayon::join(link_devices, repack));
    let emitted = emitted?;
    let (new_payloads, devices) = linked?;
    let (mut payloads, mut warnings) = repacked?;
    payloads.extend(new_payloads);
    warnings.append(repacker.check_runtime(|| shared_libraries(resolved)));
    repacker.finish()?;
    let mut report = emitted.finish_typed(&payloads)?;
    warnings.append(devices.warnings);
    report.collected += &devices.collected;
    Ok(with_warnings(warnings, report))
}

/// Links the device code. Gives the payloads for HIP's `placeholder` and for OpenMP's, and what the links had to say.
fn link_devices<'a>(
    offload: &Offload<'a>,
    placeholder: Option<&TailSection<'a>>,
    detached: Option<&Detached<'a>>,
    resolved: &Resolved<'a>,
    repacker: &Repacker<'_>,
    session: &Session<'a>,
) -> Result<(Vec<Payload<'a>>, Report)> {
    let LinkedDevices { code_objects, images, report } = offload.link_devices(session)?;
    let _span = tracing::info_span!("bundle").entered();
    let mut payloads = Vec::new();
    if let Some(detached) = detached
        && detached.has_new_bundle()
    {
        detached.pack_new(&code_objects, repacker)?;
    } else if offload.has_bundle() {
        let id = placeholder.ok_or_else(|| Diagnostics::error("the new bundle has no place"))?.id;
        let pieces = repacker.bundle(&code_objects)?;
        payloads.push(Payload { id, alignment: PAGE_ALIGNMENT, pieces, moves: vec![(0, 0)] });
    }
    if !images.is_empty() {
        payloads.push(openmp::payload(&images, resolved, session.command.options.kind, repacker)?);
    }
    Ok((payloads, report))
}

/// Repacks the finished bundles of `sections`. Gives a payload for each section that changes, and warnings.
fn repack_sections<'a>(
    sections: &[TailSection<'a>],
    repacker: &Repacker<'_>,
    session: &Session<'_>,
) -> Result<(Vec<Payload<'a>>, Diagnostics)> {
    let mut fat_binaries = Vec::new();
    for section in sections {
        fat_binaries.push(FatBinary {
            input: &section.input,
            bytes: section.bytes,
            pointers: &section.entries,
            other_references: &section.other_references,
        });
    }
    let mut warnings = Diagnostics::default();
    let repacked = repacker.repack(&fat_binaries, session.store, session.services.observer, &mut warnings)?;
    let mut payloads = Vec::new();
    for (section, contents) in sections.iter().zip(repacked) {
        let Some(contents) = contents else { continue };
        let moves = contents.moves.iter().map(|moved| (moved.old_offset, moved.new_offset)).collect();
        payloads.push(Payload { id: section.id, alignment: contents.alignment, pieces: contents.pieces, moves });
    }
    Ok((payloads, warnings))
}

fn shared_libraries(resolved: &Resolved<'_>) -> Vec<PathBuf> {
    let libraries = resolved.files().into_iter().filter(|file| file.kind == FileKind::Shared);
    libraries.map(|file| file.input.name.path.to_path_buf()).collect()
}
