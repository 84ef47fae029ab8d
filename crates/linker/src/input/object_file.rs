//! Parses a relocatable object, and lists its global symbols and group signatures.

use super::file::{FileFormat, GlobalSymbol, InputFile, SymbolClass};
use super::{bitcode_file, gcc_bytecode};
use crate::base::dedupe::StringBatch;
use crate::base::elf::{self, HeaderFields, LE, SectionHeader, SymbolFields, Visibility};
use crate::base::input::Input;
use crate::base::prefetch;
use crate::bitcode::LtoSymbolTable;
use crate::elf_file::{ObjectFile, ParseError, ParseResult, SectionTable, damaged};
use crate::options::Options;

/// The largest alignment of an input section.
const MAXIMUM_ALIGNMENT: u64 = 1 << 32;

pub(super) fn parse<'a>(options: &Options, input: &Input<'a>, batch: &mut StringBatch) -> ParseResult<InputFile<'a>> {
    let (file_header, table) = SectionTable::parse(input.bytes)?;
    if file_header.e_type.get(LE) != elf::ET_REL && !input.flags.just_symbols {
        return Err(ParseError::new("a program cannot be linked; pass its objects, or use --just-symbols"));
    }
    let mut object = ObjectFile::new(table);
    let mut comdats = 0;
    let mut gcc_tables = Vec::new();
    for (index, header) in table.headers.iter().enumerate().skip(1) {
        prefetch::item(table.headers, index + 32);
        let contents = table.checked_contents(index)?;
        check_header(&table, index, header)?;
        match header.kind() {
            elf::SHT_SYMTAB => object.read_symbol_table(header)?,
            elf::SHT_SYMTAB_SHNDX => object.extended_indexes = elf::records(contents),
            elf::SHT_GROUP => object.read_group(index, header, &mut comdats)?,
            _ if header.has(elf::SHF_EXCLUDE) => match table.name(header) {
                b".llvm.lto" if options.symbols.fat_lto_objects => {
                    return bitcode_file::parse(input.with_bytes(contents), batch);
                }
                name if name.starts_with(b".gnu.lto_.symtab") => gcc_tables.push(contents),
                b".gnu.offload_lto_.opts" => object.has_gcc_offload = true,
                name => {
                    object.has_excluded_payload |=
                        name == b".llvm.offloading" || name.starts_with(b"__CLANG_OFFLOAD_BUNDLE__");
                }
            },
            _ => {}
        }
    }
    let is_slim = || object.symbols.iter().any(|symbol| object.symbol_name(symbol) == b"__gnu_lto_slim");
    // Without a plugin, `-r` passes bytecode on to the final link like any other sections.
    if !gcc_tables.is_empty() && (options.symbols.gcc_plugin || (!options.is_relocatable() && is_slim())) {
        if is_slim() {
            gcc_bytecode::check_has_no_other_code(&object, &gcc_tables)?;
        }
        return gcc_bytecode::parse(input, &gcc_tables, batch);
    }
    let mut globals = read_globals(&object, input.flags.just_symbols, batch)?;
    let signatures = read_signatures(&mut object, &mut globals, batch)?;
    Ok(InputFile { input: input.clone(), format: FileFormat::Object, object, globals, signatures })
}

#[inline]
fn check_header(table: &SectionTable<'_>, index: usize, header: &SectionHeader) -> ParseResult<()> {
    let alignment = header.sh_addralign.get(LE);
    if !alignment.max(1).is_power_of_two() || alignment > MAXIMUM_ALIGNMENT {
        let name = elf::show(table.name(header));
        return Err(ParseError::new(format!(
            "sh_addralign of {name} is not a power of 2 of at most {MAXIMUM_ALIGNMENT}"
        )));
    }
    if header.has(elf::SHF_LINK_ORDER) && header.link() >= table.headers.len() {
        return Err(damaged(format_args!("section {index} has an invalid sh_link")));
    }
    if !table.has_name(header) {
        return Err(damaged(format_args!("section {index} has an invalid sh_name")));
    }
    Ok(())
}

fn read_globals(
    object: &ObjectFile<'_>,
    just_symbols: bool,
    batch: &mut StringBatch,
) -> ParseResult<Vec<GlobalSymbol>> {
    let mut group_of = vec![0; if object.groups.is_empty() { 0 } else { object.headers.len() }];
    for group in &object.groups {
        for member in group.members() {
            group_of[member] = group.comdat.map_or(0, |comdat| comdat + 1);
        }
    }
    let mut globals = Vec::with_capacity(object.symbols.len() - object.first_global);
    for (index, symbol) in object.symbols.iter().enumerate().skip(object.first_global) {
        prefetch::item(object.symbols, index + 48);
        if let Some(later) = object.symbols.get(index + 8) {
            prefetch::start_of(object.symbol_text(later), 2);
        }
        let section = object.section_of(index, symbol);
        let text = object.symbol_text(symbol);
        if text.is_empty() {
            return Err(damaged(format_args!("symbol {index} has an invalid name")));
        }
        let class = match (symbol.raw_section(), symbol.binding()) {
            (_, elf::STB_LOCAL) => return Err(damaged(format_args!("local symbol {index} is among the global ones"))),
            (elf::SHN_UNDEF, _) if just_symbols => SymbolClass::Mention,
            (elf::SHN_UNDEF, elf::STB_WEAK) => SymbolClass::WeakUndefined,
            (elf::SHN_UNDEF, _) => SymbolClass::Undefined,
            (elf::SHN_COMMON | elf::SHN_X86_64_LCOMMON, _) => {
                if !symbol.value().is_power_of_two() || symbol.value() > MAXIMUM_ALIGNMENT {
                    let name = elf::show(object.symbol_name(symbol));
                    return Err(ParseError::new(format!(
                        "common symbol '{name}' has invalid alignment: {}",
                        symbol.value()
                    )));
                }
                SymbolClass::Common
            }
            // Indexes that a processor reserves, such as AMDGPU's for LDS, count as absolute.
            (raw, _) if section == 0 && (raw.0 < elf::SHN_LORESERVE || raw == elf::SHN_XINDEX) => {
                return Err(damaged(format_args!("symbol {index} has an invalid section index")));
            }
            (_, elf::STB_WEAK) => SymbolClass::WeakDefined,
            (_, elf::STB_GNU_UNIQUE) => SymbolClass::Unique,
            (_, elf::STB_GLOBAL) => SymbolClass::Defined,
            _ => return Err(damaged(format_args!("symbol {index} has an unknown binding"))),
        };
        let global = GlobalSymbol::new(text, class, symbol.visibility(), batch);
        globals.push(GlobalSymbol { group: group_of.get(section).copied().unwrap_or(0), ..global });
    }
    Ok(globals)
}

fn read_signatures(
    object: &mut ObjectFile<'_>,
    globals: &mut Vec<GlobalSymbol>,
    batch: &mut StringBatch,
) -> ParseResult<Vec<u32>> {
    let mut signatures = Vec::with_capacity(object.groups.len());
    for group in object.groups.iter() {
        let symbol = object.headers[group.section as usize].info();
        if symbol >= object.symbols.len() {
            return Err(damaged("invalid symbol index in group"));
        }
        if group.comdat.is_none() {
            continue;
        }
        if let Some(global) = symbol.checked_sub(object.first_global) {
            signatures.push(global as u32);
        } else {
            // A local signature is added to the globals, so that its name gets an id too.
            signatures.push(globals.len() as u32);
            globals.push(GlobalSymbol::new(
                object.signature_text(symbol),
                SymbolClass::Mention,
                Visibility::Default,
                batch,
            ));
            object.local_signatures.push(symbol as u32);
        }
    }
    Ok(signatures)
}

/// The libraries that an object or a bitcode file asks for with `#pragma comment(lib, ...)`.
pub(super) fn dependent_libraries(bytes: &[u8]) -> Vec<&[u8]> {
    let Ok((_, table)) = SectionTable::parse(bytes) else {
        return LtoSymbolTable::find(bytes).map(|table| table.dependent_libraries()).unwrap_or_default();
    };
    let mut names = Vec::new();
    for header in table.headers.iter().filter(|header| header.kind() == elf::SHT_LLVM_DEPENDENT_LIBRARIES) {
        names.extend(table.raw_contents(header).split(|&byte| byte == 0).filter(|name| !name.is_empty()));
    }
    names
}
