//! One dynamic symbol, and the string table that the dynamic sections share.

use crate::base::ids::{FileId, NameId};
use crate::resolve::Resolved;

#[derive(Clone, Copy)]
pub(crate) struct DynamicSymbol {
    pub name: NameId,
    /// The length of its name without any version.
    pub length: u32,
    /// The GNU hash of that name, or 0 for an import.
    pub hash: u32,
}

/// A string table being built.
#[derive(Default)]
pub(crate) struct StringTable(pub Vec<u8>);

/// A library that gets a `DT_NEEDED` entry.
pub(super) struct NeededLibrary {
    pub file: FileId,
    /// The offset of its soname in `.dynstr`.
    pub soname: u32,
}

impl StringTable {
    /// Gives the string's offset.
    pub fn add(&mut self, text: &[u8]) -> u32 {
        let offset = self.0.len() as u32;
        self.0.extend(text);
        self.0.push(0);
        offset
    }
}

impl DynamicSymbol {
    pub fn text<'a>(&self, link: &Resolved<'a>) -> &'a [u8] {
        &link.names.text[self.name][..self.length as usize]
    }
}
