//! Relocatable objects.

use std::ops::Deref;

use object::U32;

use super::table::{SectionTable, damaged};
use super::{Class, File, Format, Global, Parsed, bitcode, gcc_bytecode};
use crate::dedupe::Batch;
use crate::elf::{self, Header, HeaderFields, LE, Sym, SymbolFields};
use crate::input::Input;
use crate::options::{Options, Visibility};

/// The largest alignment of an input section.
const MAXIMUM_ALIGNMENT: u64 = 1 << 32;

#[derive(Default)]
pub(crate) struct Object<'a> {
    table: SectionTable<'a>,
    pub symbols: &'a [Sym],
    pub first_global: usize,
    strings: &'a [u8],
    extended_indexes: &'a [U32<LE>],
    pub groups: Vec<Group<'a>>,
    /// The symbols whose names are the last entries of the file's `globals`.
    local_signatures: Vec<u32>,
    pub has_excluded_payload: bool,
}

pub(crate) struct Group<'a> {
    /// The index of the `SHT_GROUP` section.
    pub section: u32,
    /// Its index in the file's `signatures`, if it is a COMDAT group.
    pub comdat: Option<u32>,
    members: &'a [U32<LE>],
}

impl Group<'_> {
    /// Section indexes, all in range.
    pub fn members(&self) -> impl Iterator<Item = usize> + Clone {
        self.members.iter().map(|member| member.get(LE) as usize)
    }
}

impl<'a> Deref for Object<'a> {
    type Target = SectionTable<'a>;

    fn deref(&self) -> &Self::Target {
        &self.table
    }
}

impl<'a> Object<'a> {
    /// The index of the section that holds a symbol; 0 if none does, or if the index is out of range.
    #[inline]
    pub fn section_of(&self, index: usize, symbol: &Sym) -> usize {
        let section = match symbol.raw_section() {
            elf::SHN_XINDEX => self.extended_indexes.get(index).map_or(0, |word| word.get(LE) as usize),
            section if section.0 >= elf::SHN_LORESERVE => 0,
            section => usize::from(section.0),
        };
        if section < self.headers.len() { section } else { 0 }
    }

    #[inline]
    pub fn symbol_name(&self, symbol: &Sym) -> &'a [u8] {
        elf::string_at(self.symbol_text(symbol), 0)
    }

    /// The name and all that follows it in the string table.
    #[inline]
    pub fn symbol_text(&self, symbol: &Sym) -> &'a [u8] {
        self.strings.get(symbol.st_name.get(LE) as usize..).unwrap_or_default()
    }

    #[inline]
    pub(super) fn global_text(&self, index: usize) -> &'a [u8] {
        match self.symbols.get(self.first_global + index) {
            Some(symbol) => self.symbol_text(symbol),
            None => self.signature_text(self.local_signatures[self.first_global + index - self.symbols.len()] as usize),
        }
    }

    /// A section symbol has no name of its own, and stands for its section's.
    fn signature_text(&self, index: usize) -> &'a [u8] {
        let symbol = &self.symbols[index];
        match symbol.kind() {
            elf::STT_SECTION => self.name_onward(&self.headers[self.section_of(index, symbol)]),
            _ => self.symbol_text(symbol),
        }
    }

    fn read_symbol_table(&mut self, header: &Header) -> Parsed<()> {
        self.symbols = elf::records(self.raw_contents(header));
        self.strings = self.strings_in(header.link())?;
        self.first_global = header.info();
        if self.first_global > self.symbols.len() || (self.first_global == 0 && !self.symbols.is_empty()) {
            return Err(damaged("invalid sh_info in symbol table"));
        }
        Ok(())
    }

    fn read_group(&mut self, index: usize, header: &Header, comdats: &mut u32) -> Parsed<()> {
        let words: &[U32<LE>] = elf::records(self.raw_contents(header));
        let (flags, members) = words.split_first().ok_or_else(|| damaged("empty SHT_GROUP"))?;
        let comdat = (flags.get(LE) & elf::GRP_COMDAT.0 != 0).then_some(*comdats);
        *comdats += u32::from(comdat.is_some());
        let group = Group { section: index as u32, comdat, members };
        if group.members().any(|member| member == 0 || member >= self.headers.len()) {
            return Err(damaged("invalid section index in group"));
        }
        self.groups.push(group);
        Ok(())
    }
}

pub(super) fn parse<'a>(options: &Options, input: &Input<'a>, batch: &mut Batch) -> Parsed<File<'a>> {
    let (file_header, table) = SectionTable::parse(input.bytes)?;
    if file_header.e_type.get(LE) != elf::ET_REL && !input.flags.just_symbols {
        return Err("a program cannot be linked; pass its objects, or use --just-symbols".to_owned());
    }
    let mut object = Object { table, ..Object::default() };
    let (mut comdats, mut gcc_tables) = (0, Vec::new());
    for (index, header) in table.headers.iter().enumerate().skip(1) {
        let contents = table.try_contents(header).map_or_else(|| table.checked_contents(index), Ok)?;
        let alignment = header.sh_addralign.get(LE);
        if alignment & alignment.wrapping_sub(1) != 0 || alignment > MAXIMUM_ALIGNMENT {
            let name = elf::show(table.name(header));
            return Err(format!("sh_addralign of {name} is not a power of 2 of at most {MAXIMUM_ALIGNMENT}"));
        }
        if header.has(elf::SHF_LINK_ORDER) && header.link() >= table.headers.len() {
            return Err(damaged(format_args!("section {index} has an invalid sh_link")));
        }
        if !table.has_name(header) {
            return Err(damaged(format_args!("section {index} has an invalid sh_name")));
        }
        match header.kind() {
            elf::SHT_SYMTAB => object.read_symbol_table(header)?,
            elf::SHT_SYMTAB_SHNDX => object.extended_indexes = elf::records(contents),
            elf::SHT_GROUP => object.read_group(index, header, &mut comdats)?,
            _ if header.has(elf::SHF_EXCLUDE) => match table.name(header) {
                b".llvm.lto" if options.symbols.fat_lto_objects => {
                    return bitcode::parse(input.with_bytes(contents), batch);
                }
                name if name.starts_with(b".gnu.lto_.symtab") => gcc_tables.push(contents),
                name => {
                    object.has_excluded_payload |=
                        name == b".llvm.offloading" || name.starts_with(b"__CLANG_OFFLOAD_BUNDLE__");
                }
            },
            _ => {}
        }
    }
    let is_slim = || object.symbols.iter().any(|symbol| object.symbol_name(symbol) == b"__gnu_lto_slim");
    if !gcc_tables.is_empty() && (options.symbols.gcc_plugin || is_slim()) {
        return gcc_bytecode::parse(input, &gcc_tables, batch);
    }
    let mut globals = read_globals(&object, input.flags.just_symbols, batch)?;
    let signatures = read_signatures(&mut object, &mut globals, batch)?;
    Ok(File { input: input.clone(), format: Format::Object, object, globals, signatures })
}

fn read_globals(object: &Object<'_>, just_symbols: bool, batch: &mut Batch) -> Parsed<Vec<Global>> {
    let mut group_of = vec![0; if object.groups.is_empty() { 0 } else { object.headers.len() }];
    for group in &object.groups {
        group.members().for_each(|member| group_of[member] = group.comdat.map_or(0, |comdat| comdat + 1));
    }
    let mut globals = Vec::with_capacity(object.symbols.len() - object.first_global);
    for (index, symbol) in object.symbols.iter().enumerate().skip(object.first_global) {
        let section = object.section_of(index, symbol);
        let text = object.symbol_text(symbol);
        if text.is_empty() {
            return Err(damaged(format_args!("symbol {index} has an invalid name")));
        }
        let class = match (symbol.raw_section(), symbol.binding()) {
            (_, elf::STB_LOCAL) => return Err(damaged(format_args!("local symbol {index} is among the global ones"))),
            (elf::SHN_UNDEF, _) if just_symbols => Class::Mention,
            (elf::SHN_UNDEF, elf::STB_WEAK) => Class::WeakUndefined,
            (elf::SHN_UNDEF, _) => Class::Undefined,
            (elf::SHN_COMMON | elf::SHN_LARGE_COMMON, _) => {
                if !symbol.value().is_power_of_two() || symbol.value() > MAXIMUM_ALIGNMENT {
                    let name = elf::show(object.symbol_name(symbol));
                    return Err(format!("common symbol '{name}' has invalid alignment: {}", symbol.value()));
                }
                Class::Common
            }
            // Indexes that a processor reserves, such as AMDGPU's for LDS, count as absolute.
            (raw, _) if section == 0 && (raw.0 < elf::SHN_LORESERVE || raw == elf::SHN_XINDEX) => {
                return Err(damaged(format_args!("symbol {index} has an invalid section index")));
            }
            (_, elf::STB_WEAK) => Class::WeakDefined,
            (_, elf::STB_GNU_UNIQUE) => Class::Unique,
            _ => Class::Defined,
        };
        let global = Global::new(text, class, symbol.visibility(), batch);
        globals.push(Global { group: group_of.get(section).copied().unwrap_or(0), ..global });
    }
    Ok(globals)
}

fn read_signatures(object: &mut Object<'_>, globals: &mut Vec<Global>, batch: &mut Batch) -> Parsed<Vec<u32>> {
    let mut signatures = Vec::with_capacity(object.groups.len());
    for group in object.groups.iter() {
        let symbol = object.table.headers[group.section as usize].info();
        if symbol >= object.symbols.len() {
            return Err(damaged("invalid symbol index in group"));
        }
        if group.comdat.is_none() {
            continue;
        }
        signatures.push(symbol.checked_sub(object.first_global).unwrap_or(globals.len()) as u32);
        if symbol < object.first_global {
            globals.push(Global::new(object.signature_text(symbol), Class::Mention, Visibility::Default, batch));
            object.local_signatures.push(symbol as u32);
        }
    }
    Ok(signatures)
}

/// The libraries that an object asks for with `#pragma comment(lib, ...)`.
pub(crate) fn dependent_libraries(bytes: &[u8]) -> Vec<&[u8]> {
    let Ok((_, table)) = SectionTable::parse(bytes) else { return bitcode::dependent_libraries(bytes) };
    let lists = table.headers.iter().filter(|header| header.kind() == elf::SHT_DEPENDENT_LIBRARIES);
    lists
        .flat_map(|header| table.raw_contents(header).split(|&byte| byte == 0))
        .filter(|name| !name.is_empty())
        .collect()
}
