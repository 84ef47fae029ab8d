//! The lists that the mark pass makes. Each worker fills its own, and they are joined and sorted at the end.

use bitflags::bitflags;
use rayon::prelude::*;

use crate::base::elf::{Rela, RelocationFields};
use crate::base::ids::{NameId, SectionId, SymbolId};
use crate::sections::scanner::{RelocationError, RelocationTarget};

/// What the walk found, apart from bits. All lists are sorted.
#[derive(Default)]
pub(crate) struct ScanResults {
    /// The local symbols that need a slot, with repeats.
    pub local_needs: Vec<LocalNeed>,
    pub relative: Vec<RelativeCount>,
    pub symbolic: Vec<SymbolicRelocation>,

    pub missing: Vec<UndefinedReference>,
    pub rejected_relocations: Vec<RejectedRelocation>,
    pub needs_tls_module: bool,
    pub needs_got_base: bool,
    pub has_text_relocations: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LocalNeed {
    pub symbol: SymbolId,
    pub needs: SymbolNeeds,
}

/// A use of a name that nothing defines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UndefinedReference {
    pub name: NameId,
    pub section: SectionId,
    pub offset: u64,
}

/// How many relative relocations a section has.
#[derive(Clone, Copy)]
pub(crate) struct RelativeCount {
    pub section: SectionId,
    pub plain: u32,
    pub packed: u32,
}

/// A word that the loader fills with a symbol's address or size. Sorting by name lets it reuse its last look-up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SymbolicRelocation {
    pub name: NameId,
    pub section: SectionId,
    pub offset: u64,
    pub addend: i64,
    /// The type of the dynamic relocation.
    pub kind: u32,
}

/// A relocation that cannot be carried out.
pub(crate) struct RejectedRelocation {
    pub section: SectionId,
    pub relocation: Rela,
    pub target: RelocationTarget,
    /// `None` if it refers to a discarded section.
    pub error: Option<RelocationError>,
}

impl ScanResults {
    pub(super) fn join(parts: Vec<Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.local_needs.extend(part.local_needs);
            all.relative.extend(part.relative);
            all.symbolic.extend(part.symbolic);
            all.missing.extend(part.missing);
            all.rejected_relocations.extend(part.rejected_relocations);
            all.needs_tls_module |= part.needs_tls_module;
            all.needs_got_base |= part.needs_got_base;
            all.has_text_relocations |= part.has_text_relocations;
        }
        all.local_needs.par_sort_unstable();
        rayon::join(|| all.relative.par_sort_by_key(|count| count.section), || all.symbolic.par_sort_unstable());
        all.missing.sort_unstable();
        all.rejected_relocations.sort_by_key(|rejected| (rejected.section, rejected.relocation.offset()));
        all
    }
}

bitflags! {
    /// What the live code asks of a symbol.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub(crate) struct SymbolNeeds: u8 {
        const REACHED = 1;
        const GOT = 1 << 1;
        const PLT = 1 << 2;
        /// Its PLT entry is its address.
        const CANONICAL = 1 << 3;
        const COPY = 1 << 4;
        const TLS_GD = 1 << 5;
        const TLS_IE = 1 << 6;
        const TLS_DESCRIPTOR = 1 << 7;
    }
}
