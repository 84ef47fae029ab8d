//! Takes the debug sections out of a linked code object.

use object::read::elf::FileHeader;
use object::{LittleEndian as LE, elf};
use offld_bundler::Pieces;
use offld_linker::Input;
use offld_linker::objects::ElfObject;

/// Whether `bytes` start like a linked AMDGPU code object.
pub(crate) fn is_code_object(bytes: &[u8]) -> bool {
    let Ok(header) = elf::FileHeader64::<LE>::parse(bytes) else { return false };
    header.is_little_endian() && header.e_machine(LE) == elf::EM_AMDGPU && header.e_type(LE) != elf::ET_REL
}

/// Whether a section of this name holds debug information, or the relocations for it.
pub(crate) fn is_debug_section(name: &[u8]) -> bool {
    let name = [&b".rela"[..], b".rel", b".crel"].iter().find_map(|prefix| name.strip_prefix(*prefix)).unwrap_or(name);
    name.starts_with(b".debug") || name.starts_with(b".zdebug") || name == b".gdb_index"
}

/// The code object without debug sections, or `None` if it has none. An error does not name the file.
///
/// All that is loaded stays where it is, byte for byte. After it come the other sections that stay, `.symtab` among
/// them, and last the section headers, from which the loader takes the size.
pub(crate) fn strip_debug(bytes: &[u8]) -> Result<Option<Pieces<'_>>, Box<dyn std::error::Error>> {
    let object = ElfObject::parse_sections(&Input::new("", bytes)).map_err(|error| error.cause)?;
    Ok(object.without_sections(is_debug_section).map_err(|error| error.cause)?)
}
