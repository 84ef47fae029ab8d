//! Names for the parts of a program.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId(pub usize);

/// An entry of one object's symbol table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SymbolId {
    pub object: ObjectId,
    pub index: usize,
}

/// A byte of an input section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SectionLocation {
    pub object: ObjectId,
    pub section: usize,
    pub offset: u64,
}

impl SectionLocation {
    pub fn is_in_section_of(self, other: Self) -> bool {
        self.object == other.object && self.section == other.section
    }

    pub fn range(self, size: u64) -> Range<u64> {
        self.offset..self.offset + size
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FunctionId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct KernelId(pub usize);
