//! Finds the device code in any file that can hold some, for the tools that show it or take it out.

mod fat_binary;
mod kpack;

use object::elf;
use object::read::elf::{FileHeader, SectionHeader};
use offld_bundler::kpack::{ArchiveEntry, is_archive as is_kpack_archive};
use offld_bundler::{
    CONTAINER_SECTION, EntryId, SEALED_CONTAINER_SECTION, StoredBundle, entry_id_of_section, is_bundle, is_container,
};
use offld_linker::{Diagnostics, Input, Result, Store};

use crate::support::budget::{DEFAULT_BUDGET, map_within_budget};
use crate::support::elf::{Header, LE, sections};
use crate::support::errors::{damaged, locate};
use crate::support::files::is_archive;
use crate::support::observer::Observer;

/// One group of device code: that of one source file, or of one device link, for all its targets.
pub(crate) struct DeviceCode<'a> {
    /// The file or archive member that holds it.
    pub input: Input<'a>,
    pub packaging: Packaging<'a>,
}

/// How device code is stored.
pub(crate) enum Packaging<'a> {
    /// A bundle, whose offset counts from the start of the file or member that holds it.
    Bundle(StoredBundle<'a>),
    /// The sections of a `-fgpu-rdc` object of the old driver.
    Sections(Vec<Part<'a>>),
    /// The containers of an object of the new driver.
    Containers(Vec<Part<'a>>),
    /// A file that is itself AMDGPU code.
    CodeObject(Part<'a>),
    /// The entries that have one key in kpack archives. There is at least one.
    Kpack(Vec<ArchiveEntry<'a>>),
}

/// A payload and the id that it has, or would have, in a bundle.
#[derive(Clone)]
pub(crate) struct Part<'a> {
    pub id: String,
    pub bytes: &'a [u8],
}

impl Part<'_> {
    pub fn is_device_code(&self) -> bool {
        !self.bytes.is_empty() && !EntryId::parse(&self.id).is_host()
    }

    /// Its target id in the usual spelling; else as much as its id says about what it runs on.
    pub fn target(&self) -> String {
        let id = EntryId::parse(&self.id);
        if let Some(target) = id.target_id() {
            return target.to_string();
        }
        let stated = [id.target, id.architecture, &self.id].into_iter().find(|text| !text.is_empty());
        stated.unwrap_or("unknown").to_owned()
    }
}

impl DeviceCode<'_> {
    /// Calls `visit` with its parts, which are unpacked only for that long.
    pub fn with_parts<R>(&self, visit: impl FnOnce(&[Part<'_>]) -> Result<R>) -> Result<R> {
        match &self.packaging {
            Packaging::Bundle(stored) => {
                let failure = |error| locate(&self.input, self.input.bytes, error);
                let unpacked = stored.unpack().map_err(failure)?;
                let entries = unpacked.entries().map_err(failure)?;
                let parts: Vec<_> =
                    entries.iter().map(|entry| Part { id: entry.id.into(), bytes: entry.bytes }).collect();
                visit(&parts)
            }
            Packaging::Sections(parts) | Packaging::Containers(parts) => visit(parts),
            Packaging::CodeObject(part) => visit(std::slice::from_ref(part)),
            Packaging::Kpack(entries) => {
                let mut unpacked = Vec::new();
                for ArchiveEntry { key, target, frame, .. } in entries {
                    let failure = |error| damaged(&self.input, format_args!("{key:?} for {target:?}: {error}"));
                    unpacked.push((format!("hipv4-amdgcn-amd-amdhsa--{target}"), frame.unpack().map_err(failure)?));
                }
                let parts: Vec<_> = unpacked.iter().map(|(id, bytes)| Part { id: id.clone(), bytes }).collect();
                visit(&parts)
            }
        }
    }

    /// Drops the pages that reading it has mapped.
    pub fn release(&self, store: &Store) {
        match &self.packaging {
            Packaging::Bundle(stored) => store.release(stored.bytes),
            Packaging::Kpack(entries) => {
                for entry in entries {
                    store.release(&entry.frame.bytes);
                }
            }
            _ => store.release(self.input.bytes),
        }
    }

    /// Its size in the file.
    pub fn size(&self) -> u64 {
        let size = match &self.packaging {
            Packaging::Bundle(stored) => stored.bytes.len(),
            Packaging::Sections(parts) | Packaging::Containers(parts) => {
                parts.iter().map(|part| part.bytes.len()).sum()
            }
            Packaging::CodeObject(part) => part.bytes.len(),
            Packaging::Kpack(entries) => entries.iter().map(|entry| entry.frame.bytes.len()).sum(),
        };
        size as u64
    }

    /// Its size once decompressed.
    pub fn unpacked_size(&self) -> u64 {
        match &self.packaging {
            Packaging::Bundle(stored) => stored.unpacked_size(),
            Packaging::Kpack(entries) => entries.iter().map(|entry| entry.frame.unpacked_size).sum(),
            _ => self.size(),
        }
    }
}

/// Calls `visit` with the index and the parts of each group, in parallel and within a bound on memory.
pub(crate) fn visit_all<R: Send>(
    activity: &str,
    groups: &[DeviceCode<'_>],
    store: &Store,
    observer: &dyn Observer,
    visit: impl Fn(usize, &[Part<'_>]) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let progress = observer.start(activity, groups.iter().map(DeviceCode::unpacked_size).sum());
    let indices: Vec<_> = (0..groups.len()).collect();
    let cost = |&index: &usize| groups[index].unpacked_size();
    let results = map_within_budget(&indices, DEFAULT_BUDGET, cost, |&index| {
        let group = &groups[index];
        let result = group.with_parts(|parts| visit(index, parts));
        group.release(store);
        progress.advance(group.unpacked_size());
        result
    });
    store.check_whole()?;
    results.into_iter().collect()
}

/// Like [`find`], and then what a file in kpack form has in the archives that it leads to.
pub(crate) fn find_with_archives<'a>(
    store: &'a Store,
    input: &Input<'a>,
    warnings: &mut Diagnostics,
) -> Result<Vec<DeviceCode<'a>>> {
    let mut groups = find(store, input, warnings)?;
    for entries in kpack::of_library(store, input, warnings)? {
        groups.push(DeviceCode { input: input.clone(), packaging: Packaging::Kpack(entries) });
    }
    Ok(groups)
}

/// The device code of a library, program, object, archive, bundle, container, code object or kpack archive, in file order.
pub(crate) fn find<'a>(store: &'a Store, input: &Input<'a>, warnings: &mut Diagnostics) -> Result<Vec<DeviceCode<'a>>> {
    let bytes = input.bytes;
    let files = if is_archive(bytes) {
        store.members(input)?
    } else if bytes.starts_with(&elf::ELFMAG) || is_bundle(bytes) || is_container(bytes) || is_kpack_archive(bytes) {
        vec![input.clone()]
    } else {
        return Err(damaged(input, "not an ELF file, an archive, an offload bundle or an offload container"));
    };
    let mut groups = Vec::new();
    for file in files {
        for packaging in find_in_file(&file, warnings)? {
            groups.push(DeviceCode { input: file.clone(), packaging });
        }
    }
    Ok(groups)
}

fn find_in_file<'a>(input: &Input<'a>, warnings: &mut Diagnostics) -> Result<Vec<Packaging<'a>>> {
    let bytes = input.bytes;
    if is_bundle(bytes) {
        let bundles = offld_bundler::walk(bytes).map_err(|error| locate(input, bytes, error))?;
        return Ok(bundles.into_iter().map(Packaging::Bundle).collect());
    }
    if is_kpack_archive(bytes) {
        return Ok(kpack::in_archive(input)?.into_iter().map(Packaging::Kpack).collect());
    }
    if is_container(bytes) {
        return Ok(vec![containers(input, bytes)?]);
    }
    if !bytes.starts_with(&elf::ELFMAG) {
        return Ok(Vec::new());
    }
    if Header::parse(bytes).is_ok_and(|header| header.e_machine(LE) == elf::EM_AMDGPU) {
        let target = offld_amdgpu::TargetId::of_elf(bytes).map_or("unknown".to_owned(), |target| target.to_string());
        let id = format!("hipv4-amdgcn-amd-amdhsa--{target}");
        return Ok(vec![Packaging::CodeObject(Part { id, bytes })]);
    }
    find_in_host_file(input, warnings)
}

fn find_in_host_file<'a>(input: &Input<'a>, warnings: &mut Diagnostics) -> Result<Vec<Packaging<'a>>> {
    let failure = |error: object::Error| damaged(input, error);
    let sections = sections(input.bytes).map_err(failure)?;
    let mut found = Vec::new();
    for section in sections.iter() {
        let name = sections.section_name(LE, section).map_err(failure)?;
        if name == b".hip_fatbin" {
            let contents = section.data(LE, input.bytes).map_err(failure)?;
            let bundles = fat_binary::bundles(input, &sections, section, contents, warnings)?;
            found.extend(bundles.into_iter().map(Packaging::Bundle));
        } else if name == CONTAINER_SECTION.as_bytes() || name == SEALED_CONTAINER_SECTION.as_bytes() {
            let contents = section.data(LE, input.bytes).map_err(failure)?;
            // A finished SYCL library loads a bare image from a section of this name.
            if is_container(contents) || !section.sh_flags(LE).contains(elf::SHF_ALLOC) {
                found.push(containers(input, contents)?);
            }
        }
    }
    let parts = bundle_sections(input)?;
    if !parts.is_empty() {
        found.push(Packaging::Sections(parts));
    }
    Ok(found)
}

/// The entries that an ELF file holds as sections.
pub(crate) fn bundle_sections<'a>(input: &Input<'a>) -> Result<Vec<Part<'a>>> {
    let failure = |error: object::Error| damaged(input, error);
    let sections = sections(input.bytes).map_err(failure)?;
    let mut parts = Vec::new();
    for section in sections.iter() {
        let name = sections.section_name(LE, section).map_err(failure)?;
        if let Some(id) = entry_id_of_section(name) {
            let bytes = section.data(LE, input.bytes).map_err(failure)?;
            parts.push(Part { id: id.to_owned(), bytes });
        }
    }
    Ok(parts)
}

fn containers<'a>(input: &Input<'a>, bytes: &'a [u8]) -> Result<Packaging<'a>> {
    let images = offld_bundler::read_containers(bytes).map_err(|error| locate(input, bytes, error))?;
    let mut parts = Vec::new();
    for image in images {
        // An id always has a place for the environment, which a triple may leave out.
        let empty_environment = if image.triple.split('-').count() < 4 { "-" } else { "" };
        let id = format!("{}-{}{empty_environment}-{}", image.offload_kind.name(), image.triple, image.target);
        parts.push(Part { id, bytes: image.bytes });
    }
    Ok(Packaging::Containers(parts))
}
