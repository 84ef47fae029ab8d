//! Reads ELF objects and shared libraries in place. Nothing is copied, unless it is compressed.
//! `objects` lets the other crates read with this, and edit.

mod debug_info;
mod error;
pub(crate) mod name_index;
mod object_file;
pub mod objects;
mod section_table;
mod shared;
mod unpack;

pub(crate) use self::debug_info::{AMDGPU_FOR_DEBUG_INFO, DebugInfo, DebugSection};
pub(crate) use self::error::{ParseError, ParseResult, damaged};
pub(crate) use self::object_file::{ObjectFile, SectionGroup};
pub(crate) use self::section_table::SectionTable;
pub(crate) use self::shared::SharedFile;
pub(crate) use self::unpack::decode_relocations;
