//! Takes the debug sections out of a linked code object.
//!
//! All that is loaded stays where it is, byte for byte, and is neither read nor copied. After it come the other
//! sections that stay, `.symtab` among them, and last the section headers, from which the loader takes the size.

use std::borrow::Cow;

use object::elf::{self, SymbolSection};
use object::pod;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use offld_bundler::{Pieces, zeros};

use super::{Header, LE, Section, Sections, Symbol, blank};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Whether `bytes` start like a linked AMDGPU code object.
pub(crate) fn is_code_object(bytes: &[u8]) -> bool {
    Header::parse(bytes).is_ok_and(|header| {
        header.is_little_endian() && header.e_machine(LE) == elf::EM_AMDGPU && header.e_type(LE) != elf::ET_REL
    })
}

/// Whether a section of this name holds debug information, or the relocations for it.
pub(crate) fn is_debug_section(name: &[u8]) -> bool {
    let name = [&b".rela"[..], b".rel", b".crel"].iter().find_map(|prefix| name.strip_prefix(*prefix)).unwrap_or(name);
    name.starts_with(b".debug") || name.starts_with(b".zdebug") || name == b".gdb_index"
}

/// The code object without debug sections, or `None` if it has none.
pub(crate) fn strip_debug(bytes: &[u8]) -> Result<Option<Pieces<'_>>> {
    let header = Header::parse(bytes)?;
    let sections = header.sections(LE, bytes)?;
    let names = sections.iter().map(|it| sections.section_name(LE, it)).collect::<object::Result<Vec<_>>>()?;
    let is_dropped: Vec<_> =
        sections.iter().zip(&names).map(|(it, name)| !is_loaded(it) && is_debug_section(name)).collect();
    if !is_dropped.contains(&true) {
        return Ok(None);
    }
    if sections.len() >= usize::from(elf::SHN_LORESERVE) {
        return Err("it has more sections than the loader can read".into());
    }
    let numbering = Numbering::new(&sections, is_dropped);
    let loaded = bytes.get(size_of::<Header>()..loaded_size(header, &sections, bytes)?).ok_or("it is cut short")?;
    let mut output = Output { pieces: vec![Cow::default(), loaded.into()], size: size_of::<Header>() + loaded.len() };

    let mut table: Vec<Section> = sections.iter().copied().collect();
    let names_index = header.shstrndx(LE, bytes)? as usize;
    let mut new_names = rebuild_names(&mut table, &names, names_index, &numbering);
    for (index, section) in table.iter_mut().enumerate().skip(1) {
        if numbering.is_dropped[index] {
            *section = blank(section);
            continue;
        }
        if !is_loaded(section) && section.sh_type(LE) != elf::SHT_NOBITS {
            let contents = match new_names.take_if(|_| index == names_index) {
                Some(names) => names.into(),
                None if section.sh_type(LE) == elf::SHT_SYMTAB => numbering.symbols(section.data_as_array(LE, bytes)?),
                None => section.data(LE, bytes)?.into(),
            };
            section.sh_size.set(LE, contents.len() as u64);
            section.sh_offset.set(LE, output.append(contents, section.sh_addralign(LE)));
            if output.size > 2 * bytes.len() {
                return Err("its sections overlap".into());
            }
        }
        numbering.update_links(section);
    }

    let table: Vec<_> =
        table.into_iter().enumerate().filter(|&(index, _)| numbering.has_header(index)).map(|it| it.1).collect();
    let mut header = *header;
    header.e_shoff.set(LE, output.append(pod::bytes_of_slice(&table).to_vec().into(), 8));
    header.e_shnum.set(LE, table.len() as u16);
    header.e_shstrndx.set(LE, SymbolSection(numbering.get(names_index).unwrap_or(0)));
    output.pieces[0] = pod::bytes_of(&header).to_vec().into();
    Ok(Some(output.pieces))
}

fn is_loaded(section: &Section) -> bool {
    section.sh_flags(LE).contains(elf::SHF_ALLOC)
}

/// The size of the part of the file that the program headers and the loaded sections describe.
fn loaded_size(header: &Header, sections: &Sections<'_>, bytes: &[u8]) -> Result<usize> {
    let segments = header.program_headers(LE, bytes)?;
    let ranges = segments.iter().map(|segment| segment.file_range(LE));
    let ranges = ranges.chain(sections.iter().filter(|it| is_loaded(it)).filter_map(|it| it.file_range(LE)));
    let ranges = ranges.chain([(header.e_phoff(LE), size_of_val(segments) as u64)]).filter(|&(_, size)| size > 0);
    Ok(ranges.map(|(offset, size)| offset.saturating_add(size) as usize).fold(size_of::<Header>(), usize::max))
}

/// Names the sections that stay in a new string table, unless symbols have their names in the old one too.
fn rebuild_names(table: &mut [Section], names: &[&[u8]], index: usize, numbering: &Numbering) -> Option<Vec<u8>> {
    if is_loaded(table.get(index)?) || table.iter().any(|section| section.sh_link(LE) as usize == index) {
        return None;
    }
    let mut strings = vec![0];
    for ((section, name), _) in table.iter_mut().zip(names).zip(&numbering.is_dropped).filter(|it| !it.1).skip(1) {
        section.sh_name.set(LE, strings.len() as u32);
        strings.extend([name, &b"\0"[..]].concat());
    }
    Some(strings)
}

/// The new indices of sections. Loaded sections keep theirs, because `.dynsym` holds them and must not change.
/// So a dropped section that comes before a loaded one leaves a null header behind.
struct Numbering {
    is_dropped: Vec<bool>,
    last_loaded: usize,
    indices: Vec<u16>,
}

impl Numbering {
    fn new(sections: &Sections<'_>, is_dropped: Vec<bool>) -> Self {
        let last_loaded = sections.iter().rposition(is_loaded).unwrap_or(0);
        let mut numbering = Self { is_dropped, last_loaded, indices: Vec::new() };
        let mut next = 0;
        for index in 0..sections.len() {
            numbering.indices.push(next);
            next += u16::from(numbering.has_header(index));
        }
        numbering
    }

    fn has_header(&self, index: usize) -> bool {
        index <= self.last_loaded || !self.is_dropped[index]
    }

    fn get(&self, index: usize) -> Option<u16> {
        self.indices.get(index).copied().filter(|_| !self.is_dropped[index])
    }

    fn update_links(&self, section: &mut Section) {
        let renumber = |index: u32| self.get(index as usize).map_or(0, u32::from);
        section.sh_link.set(LE, renumber(section.sh_link(LE)));
        if section.has_info_link(LE) || matches!(section.sh_type(LE), elf::SHT_RELA | elf::SHT_REL) {
            section.sh_info.set(LE, renumber(section.sh_info(LE)));
        }
    }

    /// Every symbol keeps its index, which relocations may hold. One that loses its section becomes null or absolute.
    fn symbols(&self, symbols: &[Symbol]) -> Cow<'static, [u8]> {
        let mut symbols = symbols.to_vec();
        for symbol in symbols.iter_mut().filter(|symbol| symbol.st_shndx.get(LE).0 < elf::SHN_LORESERVE) {
            match self.get(symbol.st_shndx.get(LE).0.into()) {
                Some(index) => symbol.st_shndx.set(LE, SymbolSection(index)),
                None if symbol.st_bind() == elf::STB_LOCAL => *symbol = blank(symbol),
                None => symbol.st_shndx.set(LE, elf::SHN_ABS),
            }
        }
        pod::bytes_of_slice(&symbols).to_vec().into()
    }
}

struct Output<'a> {
    pieces: Pieces<'a>,
    size: usize,
}

impl<'a> Output<'a> {
    /// Gives the offset of `contents`. What is not loaded needs no more alignment than its widest field.
    fn append(&mut self, contents: Cow<'a, [u8]>, alignment: u64) -> u64 {
        let offset = (self.size as u64).next_multiple_of(alignment.clamp(1, 8));
        self.pieces.extend(zeros(offset - self.size as u64));
        self.size = offset as usize + contents.len();
        self.pieces.push(contents);
        offset
    }
}
