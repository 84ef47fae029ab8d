//! The device side of a host link.
//!
//! [`discover`] finds the device code that is not linked yet, and [`Offload::plan`] sorts it by target.
//! [`Offload::join_host`] then adds what the host needs to register it. After that the host link and
//! [`Offload::link`] do not depend on each other, and run side by side.

mod builder;
mod calls;
mod collect;
mod deferred;
mod device_inputs;
mod device_libraries;
mod device_links;
mod device_options;
mod discover;
mod entries;
pub(crate) mod foreign;
mod glue;
mod host_device;
mod images;
pub(crate) mod openmp;
mod openmp_entries;
mod registration;
mod releases;
mod seal;
mod symbols;
mod targets;

use std::collections::{HashMap, HashSet};

use offld_bundler::{OffloadKind, Pieces};
use offld_linker::objects::ElfObject;
use offld_linker::options::Name;
use offld_linker::{
    Diagnostics, FileId, FileKind, Input, OutputKind, Report, Resolved, Result, TailSection, resolve_again,
};

pub(crate) use self::deferred::{DeferredLink, HandOver, TargetLine};
pub(crate) use self::device_links::LinkedDevices;
use self::discover::FatObject;
pub(crate) use self::discover::{Unlinked, discover, split_bundles};
use self::openmp_entries::OpenMpEntries;
use self::targets::TargetInputs;
use crate::link::session::Session;
use crate::options::LinkCommand;
use crate::repack::Repacker;

/// What messages call the object that we add to the host link for HIP.
const GLUE_NAME: &str = "<offload registration>";

/// The device links of one host link.
pub(crate) struct Offload<'a> {
    unlinked: Unlinked<'a>,
    targets: Vec<TargetInputs<'a>>,
    /// With `--offload-gc`, the kernels and variables that the host can reach.
    host_uses: Option<HashSet<Name>>,
    /// What planning and joining the host had to say.
    warnings: Diagnostics,
}

impl<'a> Offload<'a> {
    pub fn plan(unlinked: Unlinked<'a>, command: &LinkCommand, repacker: &Repacker<'_>) -> Result<Self> {
        let mut warnings = Diagnostics::default();
        let targets = targets::assign(&unlinked, &command.offload.archive_architectures, repacker, &mut warnings)?;
        if unlinked.has_openmp {
            releases::check_objects(&unlinked.fat_objects, &unlinked.host_libraries)?;
        }
        Ok(Self { unlinked, targets, host_uses: None, warnings })
    }

    /// The links that clang deferred, with no host link.
    pub fn plan_deferred(lines: &[TargetLine]) -> Result<Self> {
        let mut warnings = Diagnostics::default();
        let targets = targets::assign_deferred(lines, &mut warnings)?;
        Ok(Self { unlinked: Unlinked::default(), targets, host_uses: None, warnings })
    }

    /// Whether the output gets device code. Clang runs device links even if nothing asks for it.
    pub fn is_registered(&self) -> bool {
        self.unlinked.is_registered()
    }

    /// Whether the host link has a place for a bundle of HIP code.
    pub fn has_bundle(&self) -> bool {
        self.unlinked.has_bundle()
    }

    /// The links for files that hold nothing but containers, as in the compile step of the new driver.
    pub fn plan_containers(inputs: &[Input<'a>], command: &LinkCommand, repacker: &Repacker<'_>) -> Result<Self> {
        let mut fat_objects = Vec::new();
        for input in inputs {
            let images = images::of_containers(input, input.bytes)?;
            if let Some(image) = images.iter().find(|image| image.kind != OffloadKind::Hip) {
                return Err(Diagnostics::error(discover::refuse_foreign(input, image)));
            }
            fat_objects.push(FatObject { input: input.clone(), registers: true, images });
        }
        Self::plan(Unlinked { fat_objects, ..Unlinked::default() }, command, repacker)
    }

    /// Completes the inputs of a host link, in which no bitcode is left, and resolves them again.
    pub fn join_host(&mut self, mut resolved: Resolved<'a>, session: &Session<'a>) -> Result<Resolved<'a>> {
        let _span = tracing::info_span!("register device code").entered();
        let options = &session.command.options;
        let store = session.store;
        let is_relocatable = options.kind == OutputKind::Relocatable;
        let mut entries = OpenMpEntries::default();
        if self.unlinked.has_openmp {
            entries = openmp_entries::set_apart(&loaded_objects(&resolved)?, store)?;
        }
        let mut inputs = replaced(&resolved, entries.objects);
        if let Some(object) = &self.unlinked.hand_over_object {
            inputs.retain(|input| !std::ptr::eq(input.bytes, object.bytes));
        }
        if !self.is_registered() {
            return resolve_again(options, &inputs);
        }
        let suffix = if is_relocatable { seal::suffix(&self.unlinked, &inputs) } else { String::new() };
        if self.has_bundle() {
            inputs.push(Input::new(GLUE_NAME, store.keep(self.write_glue(&resolved, &suffix)?)));
        }
        if self.unlinked.has_openmp {
            let count = self.targets.iter().filter(|part| part.kinds.contains(&OffloadKind::OpenMp)).count();
            let glue = openmp::write_glue(count, entries.section, &suffix)?;
            // It goes first, so that a user's constructor of the same priority can run target regions.
            inputs.insert(0, Input::new(openmp::GLUE_NAME, store.keep(glue)));
        }
        resolved = resolve_again(options, &inputs)?;

        if session.command.offload.gc {
            let collected = collect::collect(&resolved, &loaded_objects(&resolved)?, is_relocatable, store)?;
            self.host_uses = Some(collected.used);
            self.warnings.append(collected.warnings);
            resolved = resolve_again(options, &replaced(&resolved, collected.objects))?;
        }
        if is_relocatable {
            let objects = loaded_objects(&resolved)?;
            let sealed = objects.iter().map(|(file, object)| Ok((*file, seal::seal(object, &suffix, store)?)));
            resolved = resolve_again(options, &replaced(&resolved, sealed.collect::<Result<_>>()?))?;
        }
        Ok(resolved)
    }

    /// Links the device code of all targets at once. Gives HIP's bundle, and what the links had to say.
    pub fn link(&self, session: &Session<'a>, repacker: &Repacker<'_>) -> Result<(Pieces<'a>, Report)> {
        let LinkedDevices { code_objects, report, .. } = self.link_devices(session)?;
        let _span = tracing::info_span!("bundle").entered();
        Ok((repacker.bundle(&code_objects)?, report))
    }

    /// Like [`link`](Self::link), but makes no bundle.
    pub fn link_devices(&self, session: &Session<'a>) -> Result<LinkedDevices<'a>> {
        device_links::link_all(&self.targets, &self.unlinked, self.host_uses.as_ref(), self.warnings.clone(), session)
    }

    fn write_glue(&self, resolved: &Resolved<'a>, suffix: &str) -> Result<Vec<u8>> {
        let objects = if self.unlinked.has_entries { loaded_objects(resolved)? } else { Vec::new() };
        let objects: Vec<_> = objects.into_iter().map(|(_, object)| object).collect();
        glue::write(&self.unlinked.aliases, &glue::Tables::read(&objects, resolved)?, suffix)
    }
}

/// Whether `section` is the one that the new bundle replaces.
pub(crate) fn is_placeholder(section: &TailSection<'_>) -> bool {
    is_glue(&section.input)
}

/// Whether `input` is the object that has that section.
pub(crate) fn is_glue(input: &Input<'_>) -> bool {
    input.name.path.as_os_str() == GLUE_NAME
}

fn loaded_objects<'a>(resolved: &Resolved<'a>) -> Result<Vec<(FileId, ElfObject<'a>)>> {
    let is_loaded = |input: &Input<'_>| !input.flags.lazy && !input.flags.just_symbols;
    let files = resolved.files().into_iter().filter(|file| file.kind == FileKind::Object && is_loaded(&file.input));
    files.map(|file| Ok((file.id, ElfObject::parse(&file.input)?))).collect()
}

/// The inputs of a link, with some files replaced.
fn replaced<'a>(resolved: &Resolved<'a>, replacements: Vec<(FileId, Input<'a>)>) -> Vec<Input<'a>> {
    let mut replacements: HashMap<_, _> = replacements.into_iter().collect();
    resolved.files().into_iter().map(|file| replacements.remove(&file.id).unwrap_or(file.input)).collect()
}
