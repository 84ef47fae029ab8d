//! `--format=binary`: any file as an object with `_binary_NAME_start`, `_end` and `_size`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SymbolFlags, SymbolKind, SymbolScope};

use crate::base::diagnostics::{Diagnostics, Result};

pub(super) fn wrap(path: &Path, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let data = object.section_id(StandardSection::Data);
    object.set_section_data(data, bytes, 8);
    let spell = |&byte: &u8| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' };
    let stem: String = path.as_os_str().as_bytes().iter().map(spell).collect();
    let size = bytes.len() as u64;
    let inside = SymbolSection::Section(data);
    for (suffix, value, section) in
        [("start", 0, inside), ("end", size, inside), ("size", size, SymbolSection::Absolute)]
    {
        object.add_symbol(Symbol {
            name: format!("_binary_{stem}_{suffix}").into_bytes(),
            value,
            size: 0,
            kind: SymbolKind::Data,
            scope: SymbolScope::Dynamic,
            weak: false,
            section,
            flags: SymbolFlags::None,
        });
    }
    object.write().map_err(|error| Diagnostics::error(format!("{}: {error}", path.display())))
}
