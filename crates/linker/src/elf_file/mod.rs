//! Reads ELF objects and shared libraries in place. Nothing is copied, unless it is compressed.

mod debug_info;
mod object_file;
mod section_table;
mod shared;
mod unpack;

pub(crate) use self::debug_info::{DEVICE, DebugInfo, main_section, relocated};
pub(crate) use self::object_file::{ObjectFile, SectionGroup};
pub(crate) use self::section_table::{ParseResult, SectionTable, damaged};
pub(crate) use self::shared::SharedFile;
pub(crate) use self::unpack::decode_relocations;
