//! A shared library: its dynamic symbols, their versions, and the libraries that it needs.

use object::read::elf::FileHeader;

use super::error::{ParseError, ParseResult, damaged};
use super::section_table::SectionTable;
use crate::base::elf::{self, Dyn64, HeaderFields, LE, ProgramHeader64, Sym, SymbolFields, Verdaux, Verdef, Versym};

/// The bits of a `.gnu.version` entry that hold the version's index.
const VERSYM_INDEX: u16 = 0x7fff;

#[derive(Default)]
pub(crate) struct SharedFile<'a> {
    table: SectionTable<'a>,
    segments: &'a [ProgramHeader64<LE>],
    /// What `DT_NEEDED` calls it.
    pub soname: Vec<u8>,
    /// Whether that is from `DT_SONAME`, and not from its path.
    pub has_own_soname: bool,
    pub needed: Vec<&'a [u8]>,
    /// `DT_RUNPATH`, or else `DT_RPATH`.
    pub run_path: &'a [u8],
    /// The dynamic symbols, from the first global one on.
    pub symbols: &'a [Sym],
    first_global: usize,
    strings: &'a [u8],
    /// Parallel to `symbols`, or empty.
    versions: &'a [Versym<LE>],
    /// By version index.
    version_names: Vec<&'a [u8]>,
}

impl<'a> SharedFile<'a> {
    /// `default_soname` stands if the library has no `DT_SONAME`.
    pub fn parse(bytes: &'a [u8], default_soname: &[u8]) -> ParseResult<Self> {
        let library = Self::parse_headers(bytes, default_soname)?;
        library.check_symbols()?;
        Ok(library)
    }

    /// The same, but no symbol may be read before [`check_symbols`](Self::check_symbols).
    pub fn parse_headers(bytes: &'a [u8], default_soname: &[u8]) -> ParseResult<Self> {
        let (header, table) = SectionTable::parse(bytes)?;
        if table.headers.is_empty() {
            return Err(ParseError::new("a shared library without section headers cannot be linked against"));
        }
        let segments = header.program_headers(LE, bytes).map_err(damaged)?;
        let mut library = Self { table, segments, soname: default_soname.to_vec(), ..Self::default() };
        for (index, section) in table.headers.iter().enumerate() {
            let contents = || table.checked_contents(index);
            let strings = || table.strings_in(section.link());
            match section.kind() {
                elf::SHT_DYNSYM => {
                    library.first_global = section.info();
                    let symbols = elf::records(contents()?).get(library.first_global..);
                    library.symbols = symbols.ok_or_else(|| damaged("invalid sh_info in symbol table"))?;
                    library.strings = strings()?;
                }
                elf::SHT_DYNAMIC => {
                    let entries = elf::records(contents()?);
                    library
                        .read_dynamic(entries, strings()?)
                        .ok_or_else(|| damaged("invalid DT_SONAME or DT_NEEDED"))?;
                }
                elf::SHT_GNU_VERSYM => library.versions = elf::records(contents()?),
                elf::SHT_GNU_VERDEF => {
                    library.read_versions(contents()?, strings()?).ok_or_else(|| damaged("bad versions"))?;
                }
                _ => {}
            }
        }
        library.versions = library.versions.get(library.first_global..).unwrap_or_default();
        Ok(library)
    }

    pub fn check_symbols(&self) -> ParseResult<()> {
        match (0..self.symbols.len()).find(|&index| !self.is_sound(index)) {
            Some(index) => {
                Err(damaged(format_args!("symbol {} has an invalid name or version", self.first_global + index)))
            }
            None => Ok(()),
        }
    }

    pub fn global_text(&self, index: usize) -> &'a [u8] {
        self.strings.get(self.symbols[index].st_name.get(LE) as usize..).unwrap_or_default()
    }

    /// The `.gnu.version` entry of `symbols[index]`.
    pub fn raw_version(&self, index: usize) -> u16 {
        self.versions.get(index).map_or(1, |version| version.0.get(LE).0)
    }

    /// The version that defines `symbols[index]`, unless that is the library's base version.
    pub fn version_of(&self, index: usize) -> Option<&'a [u8]> {
        let version = usize::from(self.raw_version(index) & VERSYM_INDEX);
        self.version_names.get(version).copied().filter(|name| version > 1 && !name.is_empty())
    }

    /// Whether the undefined `symbols[index]` asks for a particular version.
    pub fn wants_version(&self, index: usize) -> bool {
        self.raw_version(index) & VERSYM_INDEX > 1
    }

    /// The alignment that a copy of a variable must have.
    pub fn alignment_of(&self, symbol: &Sym) -> u64 {
        let section = self.table.headers.get(usize::from(symbol.raw_section().0));
        let limit = section.map_or(4096, |header| header.sh_addralign.get(LE));
        // The largest power of two that divides both, and is at most 4 GiB.
        1 << (symbol.value() | limit.max(1) | 1 << 32).trailing_zeros()
    }

    /// Whether a variable is read-only once the library is relocated.
    pub fn is_read_only(&self, symbol: &Sym) -> bool {
        self.segments.iter().any(|segment| {
            let kind = segment.p_type.get(LE);
            let is_writable = segment.p_flags.get(LE).contains(elf::PF_W);
            let is_protected = kind == elf::PT_GNU_RELRO || (kind == elf::PT_LOAD && !is_writable);
            is_protected && symbol.value().wrapping_sub(segment.p_vaddr.get(LE)) < segment.p_memsz.get(LE)
        })
    }

    fn is_sound(&self, index: usize) -> bool {
        let has_version = self.symbols[index].raw_section() == elf::SHN_UNDEF
            || usize::from(self.raw_version(index) & VERSYM_INDEX) < self.version_names.len().max(2);
        has_version && !self.global_text(index).is_empty()
    }

    fn read_dynamic(&mut self, entries: &[Dyn64<LE>], strings: &'a [u8]) -> Option<()> {
        for entry in entries {
            let offset = entry.d_val.get(LE) as usize;
            let name = || if offset < strings.len() { Some(elf::string_at(strings, offset)) } else { None };
            match entry.d_tag.get(LE) {
                elf::DT_NULL => break,
                elf::DT_SONAME => {
                    self.soname = name()?.to_vec();
                    self.has_own_soname = true;
                }
                elf::DT_RUNPATH => self.run_path = name().unwrap_or_default(),
                elf::DT_RPATH if self.run_path.is_empty() => self.run_path = name().unwrap_or_default(),
                elf::DT_NEEDED => self.needed.push(name()?),
                _ => {}
            }
        }
        Some(())
    }

    fn read_versions(&mut self, bytes: &[u8], strings: &'a [u8]) -> Option<()> {
        let mut offset = 0;
        loop {
            let version: &Verdef<LE> = elf::record_at(bytes, offset)?;
            let name: &Verdaux<LE> = elf::record_at(bytes, offset + version.vd_aux.get(LE) as usize)?;
            let index = usize::from(version.vd_ndx.get(LE).0 & VERSYM_INDEX);
            self.version_names.resize(self.version_names.len().max(index + 1), &[]);
            self.version_names[index] = elf::string_at(strings, name.vda_name.get(LE) as usize);
            match version.vd_next.get(LE) {
                0 => return Some(()),
                step => offset += step as usize,
            }
        }
    }
}
