//! The middle of a link: what the output holds, before anything has an address. Each pass borrows the results of
//! those before it and returns its own.

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::ids::SectionId;
use crate::resolve::Resolved;
use crate::sections::{Folded, Marks, Merged, Relaxation, Role, Rules, Sections, classify, explain, icf, mark, merge};
use crate::synthetic::Tables;
use crate::target::Target;

pub(crate) struct Plan<'a> {
    pub link: &'a Resolved<'a>,
    pub target: &'a Target,
    pub relaxation: Relaxation,
    pub sections: Sections<'a>,
    pub marks: Marks,
    pub merged: Merged<'a>,
    pub folded: Folded,
    pub tables: Tables,
}

impl<'a> Plan<'a> {
    pub fn new(
        link: &'a Resolved<'a>,
        target: &'a Target,
        relaxation: Relaxation,
        found: &mut Diagnostics,
    ) -> Result<Self> {
        link.check_linkable(target, found);
        found.check()?;
        let sections = classify(link, target, link.options.sections.gc)?;
        let rules = Rules { link, target, sections: &sections, relaxation };
        let mut marks = mark::run(rules, None);
        explain::report_findings(rules, &marks.findings, found);
        found.check()?;
        let merged = merge::run(link, &sections, &marks)?;
        let folded = icf::run(rules, &merged, &mut marks, found);
        let tables = Tables::new(rules, &marks, found)?;
        Ok(Self { link, target, relaxation, sections, marks, merged, folded, tables })
    }

    #[inline]
    pub fn rules(&self) -> Rules<'_, 'a> {
        Rules { link: self.link, target: self.target, sections: &self.sections, relaxation: self.relaxation }
    }

    /// Whether the output has a byte of a section, which may be in a piece that is dropped.
    #[inline]
    pub fn keeps_byte(&self, id: SectionId, offset: impl FnOnce() -> u64) -> bool {
        let section = &self.sections[id];
        self.is_kept(id)
            && (!section.role.contains(Role::MERGED) || self.merged.pieces(id.file, section.detail).keeps(offset()))
    }

    /// Whether a section has an address: its own, or that of the section that it was folded into.
    #[inline]
    pub fn is_kept(&self, section: SectionId) -> bool {
        self.marks.is_live(section) || self.folded.contains_key(&section)
    }
}
