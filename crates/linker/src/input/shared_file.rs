//! Lists the global symbols of a shared library.

use std::os::unix::ffi::OsStrExt;

use super::file::{Class, Format, Global, InputFile};
use crate::base::dedupe::Batch;
use crate::base::elf::{self, SymbolFields, Visibility};
use crate::base::input::Input;
use crate::elf_file::{Library, Parsed};

/// The `.gnu.version` entry of a symbol that is not exported.
const VER_NDX_LOCAL: u16 = 0;
/// The bit of an entry that says that the version is not the symbol's default one.
const VERSYM_HIDDEN: u16 = 0x8000;

pub(super) fn parse<'a>(input: &Input<'a>, batch: &mut Batch) -> Parsed<InputFile<'a>> {
    let path = &input.name.path;
    let default_soname = match path.file_name() {
        Some(name) if input.flags.searched => name,
        _ => path.as_os_str(),
    };
    let library = Library::parse(input.bytes, default_soname.as_bytes())?;
    let mut globals = Vec::with_capacity(library.symbols.len());
    for (index, symbol) in library.symbols.iter().enumerate() {
        let class = match (symbol.raw_section(), symbol.binding()) {
            (_, elf::STB_LOCAL) => Class::Mention,
            (elf::SHN_UNDEF, elf::STB_WEAK) => Class::WeakUndefined,
            (elf::SHN_UNDEF, _) => Class::Undefined,
            _ if library.raw_version(index) == VER_NDX_LOCAL => Class::Mention,
            _ if library.raw_version(index) & VERSYM_HIDDEN != 0 => Class::OldVersion,
            _ => Class::Defined,
        };
        globals.push(Global::new(library.global_text(index), class, Visibility::Default, batch));
    }
    Ok(InputFile { globals, ..InputFile::new(input.clone(), Format::Library(Box::new(library))) })
}
