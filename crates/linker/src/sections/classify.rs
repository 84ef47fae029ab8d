//! The classify pass: for each input section, its role, its relocations and the bin that it goes to.
//! Each file is classified alone.

use super::bins::{self, Bins};
use super::input_section::{FileSections, InputSection, InputSections, SectionRole, is_fat_binary};
use super::plain_uses::UsesByType;
use super::{constructors, eh_frame, groups};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, HeaderFields, Rela, RelocationFields, SectionHeader, show};
use crate::base::ids::{FileId, IdVec, SectionId};
use crate::base::prefetch;
use crate::elf_file::{ObjectFile, ParseError, ParseResult, decode_relocations};
use crate::input::InputFile;
use crate::options::{BuildId, Stack, Strip};
use crate::resolve::Resolved;
use crate::target::Target;

/// Unless `gc_sections`, every section is a root.
pub(crate) fn classify<'a>(link: &Resolved<'a>, target: &Target, gc_sections: bool) -> Result<InputSections<'a>> {
    let _span = tracing::info_span!("classify").entered();
    let bins = Bins::new(link.options);
    let walkers = constructors::ListWalkers::new(link, target);
    let classified = link.files.par_map(|id, file| {
        if !link.resolution.is_loaded[id] || file.object.headers.is_empty() || file.input.flags.just_symbols {
            return Ok(FileSections::default());
        }
        let result =
            FileSections { sections: vec![InputSection::default(); file.object.headers.len()], ..Default::default() };
        let chooser = bins.chooser(file);
        Classifier { link, target, gc_sections, id, file, chooser, walkers: &walkers, result }.run()
    });
    let mut diagnostics = Diagnostics::default();
    let mut of_file = IdVec::default();
    for (result, file) in classified.into_iter().zip(link.files.iter()) {
        match result {
            Ok(sections) => {
                of_file.add(sections);
            }
            Err(cause) => diagnostics.add_error(cause.message(&file.input)),
        }
    }
    diagnostics.check()?;
    Ok(InputSections { of_file, bins, uses: UsesByType::new(target) })
}

struct Classifier<'r, 'a> {
    link: &'r Resolved<'a>,
    target: &'r Target,
    gc_sections: bool,
    id: FileId,
    file: &'r InputFile<'a>,
    chooser: bins::BinChooser<'r, 'a>,
    walkers: &'r constructors::ListWalkers<'r, 'a>,
    result: FileSections,
}

impl<'a> Classifier<'_, 'a> {
    fn run(mut self) -> ParseResult<FileSections> {
        let object = &self.file.object;
        for member in self.link.discarded_sections(self.id) {
            self.result.sections[member].role = SectionRole::DISCARDED;
        }
        // Two headers in three are of groups and relocations, so the others are listed for the later steps.
        let mut candidates = Vec::with_capacity(object.headers.len());
        let mut followers = Vec::new();
        for (index, header) in object.headers.iter().enumerate() {
            prefetch::item(object.headers, index + 32);
            if header.has(elf::SHF_LINK_ORDER) {
                followers.push(index);
            }
            if header.holds_relocations() && !is_for_the_loader(header) {
                self.attach_relocations(index, header)?;
            } else if index != 0
                && header.kind() != elf::SHT_GROUP
                && !self.result.sections[index].role.contains(SectionRole::DISCARDED)
            {
                let name = object.unterminated_name(header);
                prefetch::item(name, 0);
                prefetch::item(name, 15);
                candidates.push(index as u32);
            }
        }
        let mut eh_frames = Vec::new();
        for index in candidates.into_iter().map(|index| index as usize) {
            let header = &object.headers[index];
            if self.is_placed(index, header)? {
                self.place(index, header)?;
                if self.result.sections[index].role.contains(SectionRole::EH_FRAME) {
                    eh_frames.push(index);
                }
            }
        }
        groups::tie_dependents(object, &followers, self.gc_sections, &mut self.result);
        for index in eh_frames {
            self.sort_relocations(index);
            split_eh_frame(object, index, self.target, &mut self.result)?;
            self.result.eh_frame.sections.push(index as u32);
        }
        attach_fdes_to_functions(&mut self.result);
        Ok(self.result)
    }

    #[inline]
    fn attach_relocations(&mut self, index: usize, header: &SectionHeader) -> ParseResult<()> {
        if header.info() == 0 || header.info() >= self.result.sections.len() {
            return Err(ParseError::new(format!("relocation section {index} has an invalid sh_info")));
        }
        let relocated = &mut self.result.sections[header.info()];
        if relocated.has_relocation_section() {
            return Err(ParseError::new("multiple relocation sections to one section are not supported"));
        }
        if header.kind() == elf::SHT_RELA {
            relocated.attach_relocations(index, header);
        } else if !relocated.role.contains(SectionRole::DISCARDED) {
            let decoded = decode_relocations(&self.file.object, header, self.target)?.into_owned();
            self.result.set_relocations(header.info(), decoded);
        }
        Ok(())
    }

    fn sort_relocations(&mut self, index: usize) {
        let relocations = self.result.relocations(&self.file.object, index);
        if !relocations.is_sorted_by_key(Rela::offset) {
            let mut sorted = relocations.to_vec();
            sorted.sort_by_key(Rela::offset);
            self.result.set_relocations(index, sorted);
        }
    }

    /// False for the sections that only instruct the linker, and for those that options drop.
    #[inline]
    fn is_placed(&mut self, index: usize, header: &SectionHeader) -> ParseResult<bool> {
        let options = self.link.options;
        let object = &self.file.object;
        match header.kind() {
            elf::SHT_PROGBITS | elf::SHT_NOBITS if header.has(elf::SHF_ALLOC) && !header.has(elf::SHF_EXCLUDE) => {
                return Ok(!object.unterminated_name(header).starts_with(b".sframe\0"));
            }
            elf::SHT_NULL | elf::SHT_SYMTAB | elf::SHT_SYMTAB_SHNDX | elf::SHT_GROUP => return Ok(false),
            elf::SHT_RELA | elf::SHT_REL | elf::SHT_CREL => return Ok(is_for_the_loader(header)),
            elf::SHT_LLVM_ADDRSIG => return Ok(false),
            elf::SHT_LLVM_CALL_GRAPH_PROFILE => {
                if self.target.is_host() {
                    self.result.call_profile = Some(index as u32);
                }
                return Ok(false);
            }
            elf::SHT_LLVM_SYMPART if !options.is_relocatable() => {
                return Err(ParseError::new(
                    "loadable partitions are not supported; compile without -fsymbol-partition",
                ));
            }
            elf::SHT_LLVM_DEPENDENT_LIBRARIES => return Ok(options.is_relocatable()),
            elf::SHT_STRTAB if !header.has(elf::SHF_ALLOC) => return Ok(object.name(header).starts_with(b".amdgpu")),
            // Above the last type of the ELF specification, and below the ranges for systems and processors.
            kind if (20..0x6000_0000).contains(&kind.0) && !options.checks.allow_unknown_section_types => {
                return Err(ParseError::new(format!(
                    "unknown section type {:#x} of {}",
                    kind.0,
                    show(object.name(header))
                )));
            }
            _ => {}
        }
        Ok(match object.name(header) {
            b".note.GNU-stack" if header.has(elf::SHF_EXECINSTR) && options.layout.stack != Stack::Executable => {
                if options.layout.stack_on_request {
                    self.result.needs_executable_stack = true;
                    return Ok(options.is_relocatable());
                }
                // For GNU ld, `-z noexecstack` overrules the objects.
                if options.is_gnu() {
                    return Ok(false);
                }
                if !options.is_relocatable() {
                    return Err(ParseError::new("requires an executable stack, but -z execstack is not specified"));
                }
                true
            }
            b".note.GNU-stack" | b".sframe" => false,
            // The bitcode of fat LTO objects, joined end to end, would be no module.
            b".llvm.lto" => false,
            b".note.GNU-no-split-stack" => {
                self.result.has_unsplit_functions = true;
                options.is_relocatable()
            }
            b".note.GNU-split-stack" => {
                self.result.splits_stack = true;
                options.is_relocatable()
            }
            b".note.gnu.property" => {
                if self.result.properties.read(object.raw_contents(header)).is_none() {
                    return Err(ParseError::new("corrupted .note.gnu.property"));
                }
                false
            }
            b".note.gnu.build-id" => options.sections.build_id == BuildId::None,
            b".note.package" => options.sections.package_metadata.is_none(),
            b".debug_gnu_pubnames" | b".debug_gnu_pubtypes" if options.sections.gdb_index => false,
            name if name.starts_with(b".debug") && options.sections.strip != Strip::None => header.has(elf::SHF_ALLOC),
            _ if header.has(elf::SHF_EXCLUDE) && !options.is_relocatable() => {
                self.result.sections[index].role |= SectionRole::DISCARDED;
                false
            }
            _ => true,
        })
    }

    #[inline]
    fn place(&mut self, index: usize, header: &SectionHeader) -> ParseResult<()> {
        let object = &self.file.object;
        if header.has(elf::SHF_COMPRESSED) {
            object.check_compression(header)?;
        }
        let name = object.unterminated_name(header);
        let Some(mut choice) = self.chooser.choose(SectionId::new(self.id, index), header, name) else {
            self.result.sections[index].role |= SectionRole::DISCARDED;
            return Ok(());
        };
        let mut role = role_of_flags(header);
        role.set(SectionRole::ROOT, choice.keep || !self.gc_sections || is_always_kept(header, name));
        if name.starts_with(b".text") && !header.has(elf::SHF_MERGE) {
            // By far the most common, and none of the others.
        } else if name.starts_with(b".eh_frame\0") && role.contains(SectionRole::ALLOCATED) {
            role |= SectionRole::EH_FRAME | SectionRole::ROOT;
        } else if is_fat_binary(name, header) {
            // One that needs relocating cannot be copied as it is.
            role.set(SectionRole::TAIL, self.result.relocations(object, index).is_empty());
        } else if header.has(elf::SHF_MERGE) && self.is_mergeable(index, header)? {
            role |= SectionRole::MERGED;
            self.result.sections[index].side_index = self.result.mergeable.len() as u32;
            self.result.mergeable.push(index as u32);
        } else if let Some(array) = constructors::array_for(name) {
            let relocations = self.result.relocations(object, index);
            let should_move =
                !self.link.options.is_relocatable() && !relocations.is_empty() && !self.walkers.walks(array);
            if should_move && let Some(bin) = self.chooser.array_bin(choice.bin, array) {
                let reversed = constructors::reverse(relocations);
                self.result.set_relocations(index, reversed);
                choice.bin = bin;
                role |= SectionRole::REVERSED;
            }
        }
        self.result.sections[index].bin = choice.bin;
        self.result.sections[index].role |= role;
        Ok(())
    }

    fn is_mergeable(&self, index: usize, header: &SectionHeader) -> ParseResult<bool> {
        let options = self.link.options;
        let object = &self.file.object;
        let size = object.unpacked_size(header);
        let entry_size = header.entry_size();
        if options.is_relocatable() || options.sections.optimize == Some(0) || size == 0 || entry_size == 0 {
            return Ok(false);
        }
        if !size.is_multiple_of(entry_size) {
            let cause = format!("SHF_MERGE section size ({size}) must be a multiple of sh_entsize ({entry_size})");
            return Err(ParseError::new(cause).in_section(object.name(header)));
        }
        let is_plain = header.kind() == elf::SHT_PROGBITS && !header.has(elf::SHF_WRITE | elf::SHF_TLS);
        // A section that `__start_` and `__stop_` can bound is a table, whose entries all count.
        Ok(is_plain
            && !elf::is_c_identifier(object.name(header))
            && size <= u64::from(u32::MAX)
            && self.result.relocations(object, index).is_empty())
    }
}

/// Whether a section of relocations is plain data to the link, as hand-written dynamic ones are.
fn is_for_the_loader(header: &SectionHeader) -> bool {
    header.info() == 0 && header.has(elf::SHF_ALLOC)
}

#[inline]
fn role_of_flags(header: &SectionHeader) -> SectionRole {
    let mut role = SectionRole::PLACED;
    role.set(SectionRole::ALLOCATED, header.has(elf::SHF_ALLOC));
    let is_array = matches!(header.kind(), elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY);
    role.set(SectionRole::WRITABLE, header.has(elf::SHF_WRITE) || is_array);
    role.set(SectionRole::CODE, header.has(elf::SHF_EXECINSTR));
    role.set(SectionRole::THREAD_LOCAL, header.has(elf::SHF_TLS));

    role
}

/// Whether garbage collection keeps a section that nothing refers to.
#[inline]
fn is_always_kept(header: &SectionHeader, name: &[u8]) -> bool {
    let prefixes: [&[u8]; 7] =
        [b".init\0", b".fini\0", b".ctors", b".dtors", b".jcr\0", b".init_array", b".fini_array"];
    !header.has(elf::SHF_ALLOC)
        || header.has(elf::SHF_GNU_RETAIN)
        || matches!(header.kind(), elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY | elf::SHT_NOTE)
        || (!name.starts_with(b".text") && prefixes.iter().any(|prefix| elf::strip_name(name, prefix).is_some()))
}

/// The section's relocations must be sorted.
fn split_eh_frame(
    object: &ObjectFile<'_>,
    section: usize,
    target: &Target,
    result: &mut FileSections,
) -> ParseResult<()> {
    let mut records = std::mem::take(&mut result.eh_frame);
    let outcome = eh_frame::read(object, section, result.relocations(object, section), target, &mut records);
    result.eh_frame = records;
    outcome.map_err(|cause| ParseError::new(format!("corrupted .eh_frame: {cause}")).in_section(b".eh_frame"))
}

fn attach_fdes_to_functions(result: &mut FileSections) {
    let FileSections { sections, eh_frame, .. } = result;
    eh_frame.fdes.retain(|fde| {
        let role = sections[fde.function as usize].role;
        role.contains(SectionRole::PLACED) && !role.contains(SectionRole::MERGED)
    });
    eh_frame.fdes.sort_by_key(|fde| fde.function);
    for (index, fde) in eh_frame.fdes.iter().enumerate().rev() {
        let function = &mut sections[fde.function as usize];
        function.side_index = index as u32;
        function.role |= SectionRole::HAS_FDES;
        if fde.record.relocations().len() > 1 || !eh_frame.cies[fde.cie as usize].relocations().is_empty() {
            function.role |= SectionRole::HAS_UNWIND_EDGES;
        }
    }
}
