//! Lists the global symbols of a shared library.

use std::os::unix::ffi::OsStrExt;

use super::file::{FileFormat, GlobalSymbol, InputFile, SymbolClass};
use crate::base::dedupe::StringBatch;
use crate::base::elf::{self, SymbolFields, Visibility};
use crate::base::input::Input;
use crate::elf_file::{ParseResult, SharedFile};

/// The `.gnu.version` entry of a symbol that is not exported.
const VER_NDX_LOCAL: u16 = 0;
/// The bit of an entry that says that the version is not the symbol's default one.
const VERSYM_HIDDEN: u16 = 0x8000;

/// `is_repeat` says that an earlier input is the same file.
pub(super) fn parse<'a>(input: &Input<'a>, is_repeat: bool, batch: &mut StringBatch) -> ParseResult<InputFile<'a>> {
    let path = &input.name.path;
    let default_soname = match path.file_name() {
        Some(name) if input.flags.searched => name,
        _ => path.as_os_str(),
    };
    let mut library = SharedFile::parse_headers(input.bytes, default_soname.as_bytes())?;
    if is_repeat && library.has_own_soname {
        // Only the first library of each soname is loaded.
        library.symbols = &[];
    }
    library.check_symbols()?;
    let mut globals = Vec::with_capacity(library.symbols.len());
    for (index, symbol) in library.symbols.iter().enumerate() {
        let class = match (symbol.raw_section(), symbol.binding()) {
            (_, elf::STB_LOCAL) => SymbolClass::Mention,
            (elf::SHN_UNDEF, elf::STB_WEAK) => SymbolClass::WeakUndefined,
            (elf::SHN_UNDEF, _) => SymbolClass::Undefined,
            _ if library.raw_version(index) == VER_NDX_LOCAL => SymbolClass::Mention,
            _ if library.raw_version(index) & VERSYM_HIDDEN != 0 => SymbolClass::OldVersion,
            _ => SymbolClass::Defined,
        };
        globals.push(GlobalSymbol::new(library.global_text(index), class, Visibility::Default, batch));
    }
    Ok(InputFile { globals, ..InputFile::new(input.clone(), FileFormat::Library(Box::new(library))) })
}
