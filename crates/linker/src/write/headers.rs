//! The ELF header, the program headers and the section headers.

use object::{U16, U32, U64};

use super::synthetic::relocatable;
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, FileHeader64, LE, ProgramHeader64, SectionHeader, SymbolSection, show};
use crate::base::ids::{OutputSectionId, SymbolId};
use crate::layout::{Image, Segment};
use crate::options::OutputKind;
use crate::output_sections::SectionLink;
use crate::resolve::entry_name;
use crate::synthetic::SyntheticSection;

/// The offset of that field in an ELF file.
const EI_OSABI: usize = 7;

/// Blocks of bytes, each with its offset in the file.
pub(super) fn build(image: &Image<'_, '_>, diagnostics: &mut Diagnostics) -> Vec<(u64, Vec<u8>)> {
    let options = image.plan.link.options;
    if options.is_raw_binary() {
        return Vec::new();
    }
    let names = image.outputs.of_synthetic(SyntheticSection::SectionNames).map_or(0, |id| image.outputs.list[id].index);
    let mut sections = Vec::new();
    if !options.layout.no_section_headers {
        sections.push(
            *elf::records::<SectionHeader>(&[0; size_of::<SectionHeader>()])
                .first()
                .expect("one header's worth of bytes"),
        );
        sections.extend(image.outputs.in_order().map(|id| section_header(image, id)));
        // What does not fit in the ELF header goes in the null section's.
        let count = sections.len() as u64;
        if count >= elf::SHN_LORESERVE.into() {
            sections[0].sh_size.set(LE, count);
        }
        if names >= elf::SHN_LORESERVE.into() {
            sections[0].sh_link.set(LE, names);
        }
    }
    let mut start = object::bytes_of(&file_header(image, sections.len(), names, diagnostics)).to_vec();
    for segment in &image.layout.segments {
        start.extend(object::bytes_of(&program_header(segment)));
    }
    vec![(0, start), (image.layout.section_headers_offset, object::bytes_of_slice(&sections).to_vec())]
}

fn file_header(image: &Image<'_, '_>, sections: usize, names: u32, diagnostics: &mut Diagnostics) -> FileHeader64<LE> {
    let link = image.plan.link;
    let target = image.plan.target;
    let segments = image.layout.segments.len();
    let mut os_abi = target.os_abi;
    if os_abi == 0 {
        let mut stated = link.resolution.objects.iter().map(|&file| link.files[file].input.bytes[EI_OSABI]);
        os_abi = stated.find(|&os_abi| os_abi != 0).unwrap_or(0);
    }
    let kind = match link.options.kind {
        OutputKind::Executable => elf::ET_EXEC,
        OutputKind::PositionIndependent | OutputKind::Shared => elf::ET_DYN,
        OutputKind::Relocatable => elf::ET_REL,
    };
    let if_any = |size: usize| if segments == 0 { 0 } else { size };
    FileHeader64 {
        e_ident: elf::Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: elf::OsAbi(os_abi),
            abi_version: target.abi_version,
            padding: [0; 7],
        },
        e_type: U16::new(LE, kind),
        e_machine: U16::new(LE, elf::Machine(target.machine)),
        e_version: U32::new(LE, elf::EV_CURRENT.0.into()),
        e_entry: U64::new(LE, entry_address(image, diagnostics)),
        e_phoff: U64::new(LE, if_any(size_of::<FileHeader64<LE>>()) as u64),
        e_shoff: U64::new(LE, image.layout.section_headers_offset),
        e_flags: U32::new(LE, elf::FileFlags(target.flags)),
        e_ehsize: U16::new(LE, size_of::<FileHeader64<LE>>() as u16),
        e_phentsize: U16::new(LE, if_any(size_of::<ProgramHeader64<LE>>()) as u16),
        e_phnum: U16::new(LE, segments as u16),
        e_shentsize: U16::new(LE, size_of::<SectionHeader>() as u16),
        e_shnum: U16::new(LE, if sections < usize::from(elf::SHN_LORESERVE) { sections as u16 } else { 0 }),
        e_shstrndx: U16::new(LE, SymbolSection::new(names)),
    }
}

fn entry_address(image: &Image<'_, '_>, diagnostics: &mut Diagnostics) -> u64 {
    let link = image.plan.link;
    let options = image.plan.link.options;
    if options.is_relocatable() {
        return 0;
    }
    let Some(name) = entry_name(options) else { return 0 };
    if let Some(name) = link.find_defined(name) {
        return image.address_of(SymbolId::Global(name));
    }
    let text = show(name);
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    if number.is_err() && (!options.is_shared() || options.symbols.entry.is_some()) {
        diagnostics.add_warning(format!("cannot find entry symbol {text}; not setting start address"));
    }
    number.unwrap_or(0)
}

fn program_header(segment: &Segment) -> ProgramHeader64<LE> {
    ProgramHeader64 {
        p_type: U32::new(LE, segment.kind),
        p_flags: U32::new(LE, segment.flags),
        p_offset: U64::new(LE, segment.offset),
        p_vaddr: U64::new(LE, segment.address),
        p_paddr: U64::new(LE, segment.load_address),
        p_filesz: U64::new(LE, segment.file_size),
        p_memsz: U64::new(LE, segment.memory_size),
        p_align: U64::new(LE, segment.alignment),
    }
}

fn section_header(image: &Image<'_, '_>, id: OutputSectionId) -> SectionHeader {
    let outputs = image.outputs;
    let extent = &image.layout.extents[id];
    let output = &outputs.list[id];
    let versions = &image.plan.synthetic.dynamic_symbols.versions;
    let index = |id: Option<OutputSectionId>| id.map_or(0, |id| outputs.list[id].index);
    let of_synthetic = |synthetic: SyntheticSection| index(outputs.of_synthetic(synthetic));
    let (link, info) = match &output.relation {
        SectionLink::None => (0, 0),
        SectionLink::Follows(section) => (index(image.output_of(*section)), 0),
        SectionLink::RelocationsOf(relocated) => (of_synthetic(SyntheticSection::Symbols), index(Some(*relocated))),
        SectionLink::Group(group, _) => {
            (of_synthetic(SyntheticSection::Symbols), relocatable::signature_of(image, *group))
        }
        SectionLink::Synthetic(synthetic) => {
            let info = match synthetic {
                SyntheticSection::Symbols => image.symbols.local_count as u32,
                SyntheticSection::DynamicSymbols => 1,
                SyntheticSection::VersionDefinitions => versions.definition_count,
                SyntheticSection::VersionNeeds => versions.need_count,
                SyntheticSection::PltRelocations => of_synthetic(SyntheticSection::GotPlt),
                _ => 0,
            };
            (synthetic.link().map_or(0, of_synthetic), info)
        }
    };
    SectionHeader {
        sh_name: U32::new(LE, output.name_offset),
        sh_type: U32::new(LE, output.attributes.kind),
        sh_flags: U64::new(LE, output.attributes.flags),
        sh_addr: U64::new(LE, extent.address),
        sh_offset: U64::new(LE, extent.offset),
        sh_size: U64::new(LE, extent.size),
        sh_link: U32::new(LE, link),
        sh_info: U32::new(LE, info),
        sh_addralign: U64::new(LE, extent.alignment),
        sh_entsize: U64::new(LE, output.attributes.entry_size),
    }
}
