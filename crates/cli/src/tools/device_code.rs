//! Finds the device code in any file that can hold some, for the tools that show it or take it out.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::LittleEndian;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym};
use offld_bundler::{CONTAINER_SECTION, EntryId, Stored, entry_id_of_section, is_bundle, is_container};
use offld_linker::{Diagnostics, Input, Result, Store};

use crate::describe;
use crate::repack::{self, Obstacle, locate};

const LE: LittleEndian = LittleEndian;
pub(crate) type Sections<'a> = SectionTable<'a, FileHeader64<LittleEndian>>;

const WRAPPER_SIZE: usize = 24;
const WRAPPER_POINTER_OFFSET: usize = 8;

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
    pub fn with_parts<R>(&self, visit: impl FnOnce(&[Part<'_>]) -> Result<R>) -> Result<R> {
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
    pub fn release(&self, store: &Store) {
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

/// Maps a file, or reads a pipe, a device or (for `-`) standard input.
pub(crate) fn open<'a>(store: &'a Store, path: &Path) -> Result<Input<'a>> {
    let in_memory = |bytes| Input::new(path, store.keep(bytes));
    let opened = if path == Path::new("-") {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map(|_| in_memory(bytes))
    } else if path.is_file() {
        store.open(path)
    } else {
        std::fs::read(path).map(in_memory)
    };
    opened.map_err(|error| Diagnostics::error(format!("cannot open {}: {}", path.display(), describe(&error))))
}

/// An error about the file as a whole.
pub(crate) fn damaged(input: &Input<'_>, cause: impl Display) -> Diagnostics {
    Diagnostics::error(format!("{}: {cause}", input.name))
}

pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::archive::MAGIC) || bytes.starts_with(&object::archive::THIN_MAGIC)
}

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}

/// All members of an archive, whatever they hold.
pub(crate) fn members<'a>(store: &'a Store, archive: &Input<'a>) -> Result<Vec<Input<'a>>> {
    let failure = |error: object::Error| damaged(archive, format!("the archive is damaged: {error}"));
    let read = |member: object::Result<object::read::archive::ArchiveMember<'a>>| {
        let member = member.map_err(failure)?;
        let bytes = if member.is_thin() {
            open(store, &archive.name.path.with_file_name(OsStr::from_bytes(member.name())))?.bytes
        } else {
            member.data(archive.bytes).map_err(failure)?
        };
        let mut input = archive.with_bytes(bytes);
        input.name.member = Some(Cow::Borrowed(member.name()));
        Ok(input)
    };
    ArchiveFile::parse(archive.bytes).map_err(failure)?.members().map(read).collect()
}

/// The device code of a library, program, object, archive, bundle, container or code object, in file order.
pub(crate) fn find<'a>(store: &'a Store, input: &Input<'a>, warnings: &mut Diagnostics) -> Result<Vec<Group<'a>>> {
    let bytes = input.bytes;
    let files = if is_archive(bytes) {
        members(store, input)?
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
    } else if FileHeader64::<LittleEndian>::parse(bytes).is_ok_and(|header| header.e_machine(LE) == elf::EM_AMDGPU) {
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
            b".hip_fatbin" => forms.extend(fat_binary(input, &sections, section, contents()?, warnings)?),
            name if name == CONTAINER_SECTION.as_bytes() => forms.push(containers(input, contents()?)?),
            _ => {}
        }
    }
    let parts = bundle_sections(input)?;
    forms.extend((!parts.is_empty()).then_some(Form::Sections(parts)));
    Ok(forms)
}

pub(crate) fn sections(bytes: &[u8]) -> object::Result<Sections<'_>> {
    let header = FileHeader64::<LittleEndian>::parse(bytes)?;
    header.sections(header.endian()?, bytes)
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

fn fat_binary<'a>(
    input: &Input<'a>,
    sections: &Sections<'a>,
    section: &SectionHeader64<LittleEndian>,
    contents: &'a [u8],
    warnings: &mut Diagnostics,
) -> Result<Vec<Form<'a>>> {
    // Size fields nearly always lead through the section, which spares reading every relocation of a library.
    let found = repack::find_bundles(contents, &[], &[]).or_else(|_| {
        let pointers = wrapper_pointers(input.bytes, sections, section).map_err(|it| Obstacle::Unknown(it.to_string()));
        repack::find_bundles(contents, &pointers?, &[])
    });
    let in_file = |stored: Stored<'a>| Stored { offset: stored.offset + section.sh_offset(LE) as usize, ..stored };
    match found {
        Ok(bundles) => Ok(bundles.into_iter().map(in_file).map(Form::Bundle).collect()),
        Err(Obstacle::Damaged(error)) => Err(locate(input, contents, error)),
        Err(Obstacle::Unknown(why)) => {
            warnings.add_warning(format!("{}: .hip_fatbin is not understood: {why}", input.name));
            Ok(Vec::new())
        }
    }
}

/// The offsets in `fat_binary` that the wrappers of an object or a linked file lead to, ascending.
fn wrapper_pointers(
    bytes: &[u8],
    sections: &Sections<'_>,
    fat_binary: &SectionHeader64<LittleEndian>,
) -> object::Result<Vec<u64>> {
    let Some((wrappers_index, wrappers)) = sections.section_by_name(LE, b".hipFatBinSegment") else {
        return Ok(Vec::new());
    };
    let stored_pointer =
        |wrapper: &[u8]| Some(u64::from_le_bytes(*wrapper.get(WRAPPER_POINTER_OFFSET..)?.first_chunk()?));
    let mut pointers: Vec<_> = wrappers.data(LE, bytes)?.chunks(WRAPPER_SIZE).map(stored_pointer).collect();
    for section in sections.iter().filter(|it| it.info_link(LE) == wrappers_index || it.sh_info(LE) == 0) {
        let Some((relocations, symbols)) = section.rela(LE, bytes)? else { continue };
        for relocation in relocations {
            let place = relocation.r_offset(LE).wrapping_sub(wrappers.sh_addr(LE)) as usize;
            let Some(pointer) = pointers.get_mut(place / WRAPPER_SIZE) else { continue };
            *pointer = Some(relocation.r_addend(LE) as u64);
            if let Some(index) = relocation.symbol(LE, false) {
                let symbols = sections.symbol_table_by_index(LE, bytes, symbols)?;
                let symbol = symbols.symbol(index)?;
                let home = symbols.symbol_section(LE, symbol, index)?.map(|home| sections.section(home)).transpose()?;
                let is_here = home.is_some_and(|home| std::ptr::eq(home, fat_binary));
                *pointer = pointer.filter(|_| is_here).map(|addend| addend.wrapping_add(symbol.st_value(LE)));
            }
        }
    }
    let offset = |address: u64| address.checked_sub(fat_binary.sh_addr(LE)).filter(|&at| at < fat_binary.sh_size(LE));
    let mut offsets: Vec<_> = pointers.into_iter().flatten().filter_map(offset).collect();
    offsets.sort_unstable();
    offsets.dedup();
    Ok(offsets)
}
