//! Turns an editor's changes into the bytes of a file.

use std::borrow::Cow;

use object::pod::{bytes_of, bytes_of_slice};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader as _};

use super::editor::ElfEditor;
use super::reader::ElfResult;
use super::records::SectionHeader;
use crate::base::elf::{self, FileHeader64, HeaderFields, LE};

const FILE_HEADER_SIZE: usize = size_of::<FileHeader64<LE>>();
/// No field of an ELF record needs more alignment than this.
const WORD_SIZE: u64 = 8;
const PAGE_SIZE: u64 = 4096;

/// Where the sections go in a file that is written anew. The section headers always come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileLayout {
    /// The sections of an object follow each other, each at a multiple of 8.
    Packed,
    /// The sections of an object keep their alignment up to a page, so that a link can have the kernel copy a fat
    /// binary. Segments fix the offsets of a linked file, so there everything stays and new contents go after it.
    PageAligned,
    /// All that a linked file loads stays where it is, and is neither read nor copied. The other sections follow.
    AfterLoaded,
}

/// A file in parts, most of which are borrowed from the original.
struct Pieces<'a> {
    pieces: Vec<Cow<'a, [u8]>>,
    size: u64,
}

impl<'a> Pieces<'a> {
    /// Gives the offset of `contents`.
    fn append(&mut self, contents: Cow<'a, [u8]>, alignment: u64) -> u64 {
        let offset = self.size.next_multiple_of(alignment);
        if offset > self.size {
            self.pieces.push(vec![0; (offset - self.size) as usize].into());
        }
        self.size = offset + contents.len() as u64;
        self.pieces.push(contents);
        offset
    }
}

impl<'a> ElfEditor<'_, 'a> {
    /// A copy of an object with the changes made in place, or `None` if there are none. A section whose size has
    /// changed moves to the end.
    pub fn patch(mut self) -> ElfResult<Option<Vec<u8>>> {
        if !self.is_changed {
            return Ok(None);
        }
        self.encode_tables()?;
        if self.sections.len() != self.object.sections().len() {
            return Ok(Some(self.write(FileLayout::Packed)?.concat()));
        }
        let mut bytes = self.object.input.bytes.to_vec();
        for section in &mut self.sections {
            let Some(contents) = &section.contents else { continue };
            let is_same_size = self.object.contents(&section.header).is_ok_and(|old| old.len() == contents.len());
            if is_same_size && !contents.is_empty() {
                let offset = section.header.sh_offset(LE) as usize;
                bytes[offset..][..contents.len()].copy_from_slice(contents);
            } else if !is_same_size {
                bytes.resize(bytes.len().next_multiple_of(WORD_SIZE as usize), 0);
                section.header.sh_offset.set(LE, bytes.len() as u64);
                section.header.sh_size.set(LE, contents.len() as u64);
                bytes.extend_from_slice(contents);
            }
        }
        let headers = self.headers();
        let table = bytes_of_slice(&headers);
        let offset = self.object.header.e_shoff(LE) as usize;
        bytes[offset..][..table.len()].copy_from_slice(table);
        Ok(Some(bytes))
    }

    /// The file written anew, in parts that are to be joined.
    pub fn write(mut self, layout: FileLayout) -> ElfResult<Vec<Cow<'a, [u8]>>> {
        self.encode_tables()?;
        let object = self.object;
        let original = object.input.bytes;
        if self.sections.is_empty() {
            return Err(object.error("Missing ELF e_shstrndx"));
        }
        let kept = original.get(FILE_HEADER_SIZE..self.kept_size(layout)?);
        let kept = kept.ok_or_else(|| object.error("it is cut short"))?;
        // The first piece is for the file header, which is known last.
        let mut output = Pieces { pieces: vec![Cow::default()], size: FILE_HEADER_SIZE as u64 };
        output.append(kept.into(), 1);

        let mut copied_size = 0;
        for index in self.moved_sections(layout) {
            let section = &mut self.sections[index];
            let contents = match section.contents.take() {
                Some(contents) => Cow::Owned(contents),
                None => {
                    let contents = object.contents(&section.header)?;
                    copied_size += contents.len();
                    Cow::Borrowed(contents)
                }
            };
            // A small file whose sections all cover the same bytes would otherwise give a huge one.
            if copied_size > 2 * original.len() {
                return Err(object.error("its sections overlap"));
            }
            let header = &mut section.header;
            let alignment = match layout {
                FileLayout::Packed => WORD_SIZE,
                FileLayout::PageAligned => header.sh_addralign(LE).clamp(1, PAGE_SIZE),
                FileLayout::AfterLoaded => header.sh_addralign(LE).clamp(1, WORD_SIZE),
            };
            if header.kind() != elf::SHT_NOBITS {
                header.sh_size.set(LE, contents.len() as u64);
            }
            header.sh_offset.set(LE, output.append(contents, alignment));
        }

        let mut file_header = *object.header;
        let mut headers = self.headers();
        set_section_count(&mut file_header, &mut headers, self.section_names);
        let table_offset = output.append(bytes_of_slice(&headers).to_vec().into(), WORD_SIZE);
        file_header.e_shoff.set(LE, table_offset);
        output.pieces[0] = bytes_of(&file_header).to_vec().into();
        Ok(output.pieces)
    }

    fn headers(&self) -> Vec<SectionHeader> {
        self.sections.iter().map(|section| section.header).collect()
    }

    fn is_linked(&self) -> bool {
        self.object.header.e_type(LE) != elf::ET_REL
    }

    /// How much of the start of the original file stays where it is.
    fn kept_size(&self, layout: FileLayout) -> ElfResult<usize> {
        match layout {
            FileLayout::AfterLoaded => self.loaded_size(),
            FileLayout::PageAligned if self.is_linked() => Ok(self.object.input.bytes.len()),
            FileLayout::PageAligned | FileLayout::Packed => Ok(FILE_HEADER_SIZE),
        }
    }

    /// The end of all that the program headers and the loaded sections describe.
    fn loaded_size(&self) -> ElfResult<usize> {
        let object = self.object;
        let segments = object.header.program_headers(LE, object.input.bytes).map_err(|error| object.error(error))?;
        let mut end = FILE_HEADER_SIZE as u64;
        let mut include = |offset: u64, size: u64| {
            if size > 0 {
                end = end.max(offset.saturating_add(size));
            }
        };
        include(object.header.e_phoff(LE), size_of_val(segments) as u64);
        for segment in segments {
            include(segment.p_offset(LE), segment.p_filesz(LE));
        }
        for section in object.sections() {
            if section.has(elf::SHF_ALLOC) && section.kind() != elf::SHT_NOBITS {
                include(section.sh_offset(LE), section.size());
            }
        }
        Ok(end as usize)
    }

    /// The sections that get new offsets, in the order of those.
    fn moved_sections(&self, layout: FileLayout) -> Vec<usize> {
        let mut moved = Vec::new();
        for (index, section) in self.sections.iter().enumerate().skip(1) {
            let kind = section.header.kind();
            let is_moved = match layout {
                _ if kind == elf::SHT_NULL => false,
                FileLayout::Packed => true,
                _ if kind == elf::SHT_NOBITS => false,
                FileLayout::AfterLoaded => !section.header.has(elf::SHF_ALLOC),
                FileLayout::PageAligned if index == self.section_names => false,
                FileLayout::PageAligned => !self.is_linked() || section.contents.is_some(),
            };
            if is_moved {
                moved.push(index);
            }
        }
        if layout == FileLayout::PageAligned {
            moved.push(self.section_names);
        } else if layout == FileLayout::AfterLoaded {
            // A program header may come to cover a new note, and then all before the note has to stay for good.
            let is_new = |index: usize| index >= self.object.sections().len();
            moved.sort_by_key(|&index| !(is_new(index) && self.sections[index].header.kind() == elf::SHT_NOTE));
        }
        moved
    }
}

/// States the number of sections and the index of their names. A number past 16 bits goes in the first section header.
fn set_section_count(file_header: &mut FileHeader64<LE>, headers: &mut [SectionHeader], section_names: usize) {
    let limit = usize::from(elf::SHN_LORESERVE);
    let count = headers.len();
    let first = &mut headers[0];
    if count < limit {
        file_header.e_shnum.set(LE, count as u16);
        first.sh_size.set(LE, 0);
    } else {
        file_header.e_shnum.set(LE, 0);
        first.sh_size.set(LE, count as u64);
    }
    if section_names < limit {
        file_header.e_shstrndx.set(LE, elf::SymbolSection(section_names as u16));
        first.sh_link.set(LE, 0);
    } else {
        file_header.e_shstrndx.set(LE, elf::SHN_XINDEX);
        first.sh_link.set(LE, section_names as u32);
    }
}
