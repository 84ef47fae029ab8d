//! Finds the device code in any file that can hold some, for the tools that show it or take it out.

mod fat_binary;

use object::elf;
use object::read::elf::{FileHeader, SectionHeader};
use offld_bundler::{CONTAINER_SECTION, EntryId, Stored, entry_id_of_section, is_bundle, is_container};
use offld_linker::{Diagnostics, Input, Result, Store};

use crate::budget::{DEFAULT_BUDGET, map_within_budget};
use crate::elf::{Header, LE, sections};
use crate::errors::{damaged, locate};
use crate::files::is_archive;
use crate::progress::Task;

/// The device code of one source file, or of one device link, for all its targets.
pub(crate) struct Group<'a> {
    /// The file or archive member that holds it.
    pub input: Input<'a>,
    pub form: Form<'a>,
}

pub(crate) enum Form<'a> {
    /// A bundle, whose offset counts from the start of the group's input.
    Bundle(Stored<'a>),
    /// The sections of a `-fgpu-rdc` object of the old driver.
    Sections(Vec<Part<'a>>),
    /// The containers of an object of the new driver.
    Containers(Vec<Part<'a>>),
    /// A file that is itself AMDGPU code.
    CodeObject(Part<'a>),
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
        let stated = [id.target, id.architecture, &self.id].into_iter().find(|text| !text.is_empty());
        id.target_id().map_or_else(|| stated.unwrap_or("unknown").to_owned(), |target| target.to_string())
    }
}

impl Group<'_> {
    /// Calls `visit` with its parts, which are unpacked only for that long.
    fn with_parts<R>(&self, visit: impl FnOnce(&[Part<'_>]) -> Result<R>) -> Result<R> {
        match &self.form {
            Form::Bundle(stored) => {
                let failure = |error| locate(&self.input, self.input.bytes, error);
                let unpacked = stored.unpack().map_err(failure)?;
                let entries = unpacked.entries().map_err(failure)?;
                visit(&Vec::from_iter(entries.iter().map(|entry| Part { id: entry.id.into(), bytes: entry.bytes })))
            }
            Form::Sections(parts) | Form::Containers(parts) => visit(parts),
            Form::CodeObject(part) => visit(std::slice::from_ref(part)),
        }
    }

    /// Drops the pages that reading it has mapped.
    fn release(&self, store: &Store) {
        store.release(if let Form::Bundle(stored) = &self.form { stored.bytes } else { self.input.bytes });
    }

    /// Its size in the file, and its size unpacked.
    pub fn sizes(&self) -> (u64, u64) {
        let size = match &self.form {
            Form::Bundle(stored) => return (stored.bytes.len() as u64, stored.unpacked_size()),
            Form::Sections(parts) | Form::Containers(parts) => parts.iter().map(|part| part.bytes.len()).sum(),
            Form::CodeObject(part) => part.bytes.len(),
        };
        (size as u64, size as u64)
    }
}

/// Calls `visit` with the index and the parts of each group, in parallel and within a bound on memory.
pub(crate) fn visit_all<R: Send>(
    activity: &str,
    groups: &[Group<'_>],
    store: &Store,
    visit: impl Fn(usize, &[Part<'_>]) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let numbered: Vec<_> = groups.iter().enumerate().collect();
    let cost = |(_, group): &(_, &Group<'_>)| group.sizes().1;
    let task = Task::new(activity, numbered.iter().map(cost).sum());
    let results = map_within_budget(&numbered, DEFAULT_BUDGET, cost, |&(index, group)| {
        let result = group.with_parts(|parts| visit(index, parts));
        group.release(store);
        task.advance(group.sizes().1);
        result
    });
    store.check_whole()?;
    results.into_iter().collect()
}

/// The device code of a library, program, object, archive, bundle, container or code object, in file order.
pub(crate) fn find<'a>(store: &'a Store, input: &Input<'a>, warnings: &mut Diagnostics) -> Result<Vec<Group<'a>>> {
    let bytes = input.bytes;
    let files = if is_archive(bytes) {
        store.members(input)?
    } else if bytes.starts_with(&elf::ELFMAG) || is_bundle(bytes) || is_container(bytes) {
        vec![input.clone()]
    } else {
        return Err(damaged(input, "not an ELF file, an archive, an offload bundle or an offload container"));
    };
    let mut groups = Vec::new();
    for file in files {
        groups.extend(forms_in(&file, warnings)?.into_iter().map(|form| Group { input: file.clone(), form }));
    }
    Ok(groups)
}

fn forms_in<'a>(input: &Input<'a>, warnings: &mut Diagnostics) -> Result<Vec<Form<'a>>> {
    let bytes = input.bytes;
    if is_bundle(bytes) {
        let bundles = offld_bundler::walk(bytes).map_err(|error| locate(input, bytes, error))?;
        Ok(bundles.into_iter().map(Form::Bundle).collect())
    } else if is_container(bytes) {
        Ok(vec![containers(input, bytes)?])
    } else if !bytes.starts_with(&elf::ELFMAG) {
        Ok(Vec::new())
    } else if Header::parse(bytes).is_ok_and(|header| header.e_machine(LE) == elf::EM_AMDGPU) {
        let target = offld_amdgpu::TargetId::of_elf(bytes).map_or("unknown".to_owned(), |target| target.to_string());
        Ok(vec![Form::CodeObject(Part { id: format!("hipv4-amdgcn-amd-amdhsa--{target}"), bytes })])
    } else {
        forms_in_host_file(input, warnings)
    }
}

fn forms_in_host_file<'a>(input: &Input<'a>, warnings: &mut Diagnostics) -> Result<Vec<Form<'a>>> {
    let sections = sections(input.bytes).map_err(|error| damaged(input, error))?;
    let mut forms = Vec::new();
    for section in sections.iter() {
        let contents = || section.data(LE, input.bytes).map_err(|error| damaged(input, error));
        match sections.section_name(LE, section).map_err(|error| damaged(input, error))? {
            b".hip_fatbin" => forms.extend(fat_binary::bundles(input, &sections, section, contents()?, warnings)?),
            name if name == CONTAINER_SECTION.as_bytes() => forms.push(containers(input, contents()?)?),
            _ => {}
        }
    }
    let parts = bundle_sections(input)?;
    forms.extend((!parts.is_empty()).then_some(Form::Sections(parts)));
    Ok(forms)
}

/// The entries that an ELF file holds as sections.
pub(crate) fn bundle_sections<'a>(input: &Input<'a>) -> Result<Vec<Part<'a>>> {
    let read = || -> object::Result<_> {
        let (sections, mut parts) = (sections(input.bytes)?, Vec::new());
        for section in sections.iter() {
            if let Some(id) = entry_id_of_section(sections.section_name(LE, section)?) {
                parts.push(Part { id: id.to_owned(), bytes: section.data(LE, input.bytes)? });
            }
        }
        Ok(parts)
    };
    read().map_err(|error| damaged(input, error))
}

fn containers<'a>(input: &Input<'a>, bytes: &'a [u8]) -> Result<Form<'a>> {
    let images = offld_bundler::read_containers(bytes).map_err(|error| locate(input, bytes, error))?;
    let part = |image: offld_bundler::Image<'a>| {
        let no_environment = if image.triple.split('-').count() < 4 { "-" } else { "" };
        let id = format!("{}-{}{no_environment}-{}", image.offload_kind.name(), image.triple, image.target);
        Part { id, bytes: image.bytes }
    };
    Ok(Form::Containers(images.into_iter().map(part).collect()))
}
