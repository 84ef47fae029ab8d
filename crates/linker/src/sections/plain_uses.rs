//! The few kinds of relocation that make up nearly all of a link, and the symbols for which they need no decision.
//!
//! Marking and writing keep a set of these for each symbol, and ask the scanner only about a use outside it.
//! A debug build checks each value that is written this way to a loaded section against the scanner's.

use bitflags::bitflags;

use crate::base::elf::{Rela, RelocationFields};
use crate::resolve::SymbolFlags;
use crate::target::{RelocationExpression, RelocationField, RelocationType, Target};

/// A symbol with none of these has one address, at a fixed distance from the code.
pub(crate) const UNUSUAL: SymbolFlags =
    SymbolFlags::PREEMPTIBLE.union(SymbolFlags::ABSOLUTE).union(SymbolFlags::THREAD_LOCAL).union(SymbolFlags::IFUNC);

bitflags! {
    /// All but `WORD` store a 32-bit distance from their place.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct PlainUses: u8 {
        const ADDRESS = 1;
        const CALL = 1 << 1;
        const GOT_LOAD = 1 << 2;
        const RELAXABLE_GOT_LOAD = 1 << 3;
        /// A 64-bit address.
        const WORD = 1 << 4;
    }
}

impl PlainUses {
    /// What the address of a symbol serves, unless that is [`UNUSUAL`].
    pub const OF_OWN_ADDRESS: Self = Self::ADDRESS.union(Self::CALL).union(Self::WORD);

    /// What a symbol's PLT entry serves.
    #[inline]
    pub fn of_plt_entry(flags: SymbolFlags) -> Self {
        if flags.contains(SymbolFlags::PREEMPTIBLE) { Self::CALL } else { Self::empty() }
    }

    /// What a symbol's GOT slot serves, in a file that no code generator of this link made.
    #[inline]
    pub fn of_got_slot(flags: SymbolFlags) -> Self {
        if flags.intersects(SymbolFlags::THREAD_LOCAL | SymbolFlags::IFUNC) {
            Self::empty()
        } else if flags.contains(SymbolFlags::PREEMPTIBLE) {
            Self::GOT_LOAD | Self::RELAXABLE_GOT_LOAD
        } else {
            Self::GOT_LOAD
        }
    }

    fn of_type(kind: &RelocationType) -> Self {
        match (kind.formula, kind.field) {
            (RelocationExpression::PcRelative, RelocationField::Signed32) => Self::ADDRESS,
            (RelocationExpression::PltPcRelative, RelocationField::Signed32) => Self::CALL,
            (RelocationExpression::GotPcRelative, RelocationField::Signed32) => Self::GOT_LOAD,
            (RelocationExpression::RelaxableGotPcRelative, RelocationField::Signed32) => Self::RELAXABLE_GOT_LOAD,
            (RelocationExpression::Absolute, RelocationField::Word64) => Self::WORD,
            _ => Self::empty(),
        }
    }
}

/// The use that each relocation type of a target makes, by its number.
pub(crate) struct UsesByType([PlainUses; 64]);

impl UsesByType {
    pub(super) fn new(target: &Target) -> Self {
        Self(std::array::from_fn(|number| PlainUses::of_type(target.relocation(number as u32))))
    }

    /// One use, or none.
    #[inline(always)]
    pub fn of(&self, relocation: &Rela) -> PlainUses {
        self.0.get(relocation.kind() as usize).copied().unwrap_or_default()
    }
}
