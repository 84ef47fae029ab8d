//! The reader and the editor through which offld's other crates look into ELF files and change them.
//!
//! This module is internal to offld. It is no part of the stable interface, and may change in any release.

mod build_id;
mod drop_sections;
mod editor;
mod reader;
mod records;
mod writer;

pub use self::editor::ElfEditor;
pub use self::reader::{ElfError, ElfObject, ElfResult};
pub use self::records::{Relocation, RelocationTable, SectionHeader, Symbol, SymbolSection};
pub use self::writer::FileLayout;
