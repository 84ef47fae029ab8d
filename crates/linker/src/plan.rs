//! The middle of a link: what the output holds, before anything has an address. Each pass borrows the results of
//! those before it and returns its own.

use crate::base::ids::SectionId;
use crate::base::typed_diagnostics::{TypedDiagnostics, TypedResult};
use crate::options::Icf;
use crate::resolve::Resolved;
use crate::sections::split_stack::{self, SplitStackEdits};
use crate::sections::{
    FoldedSections, GotRelaxation, InputSections, LiveMarks, MergedSections, RelocationScanner, SectionState, classify,
    explain, icf, mark, merge,
};
use crate::synthetic::SyntheticSections;
use crate::target::Target;

pub(crate) struct Plan<'a> {
    pub link: &'a Resolved<'a>,
    pub target: &'a Target,
    pub got_relaxation: GotRelaxation,
    pub sections: InputSections<'a>,
    pub marks: LiveMarks,
    pub merged: MergedSections<'a>,
    pub folded: FoldedSections,
    pub split_stack: SplitStackEdits,
    pub synthetic: SyntheticSections,
}

impl<'a> Plan<'a> {
    pub fn new(
        link: &'a Resolved<'a>,
        target: &'a Target,
        got_relaxation: GotRelaxation,
        diagnostics: &mut TypedDiagnostics,
    ) -> TypedResult<Self> {
        link.check_linkable(target, diagnostics);
        diagnostics.check()?;
        let sections = classify(link, target, link.options.sections.gc)?;
        let scanner = RelocationScanner { link, target, sections: &sections, got_relaxation };
        let mut marks = mark::run(scanner, None);
        explain::report_scan_errors(scanner, &marks.scan, diagnostics);
        diagnostics.check()?;
        let split_stack = split_stack::run(scanner, &marks, &mut diagnostics.plain);
        let plan_synthetic = |marks: &LiveMarks, diagnostics: &mut TypedDiagnostics| {
            diagnostics.run_plain(|plain| SyntheticSections::new(scanner, marks, plain))
        };
        let mut folded = FoldedSections::new();
        let (merged, synthetic) = if link.options.sections.icf == Icf::None {
            // Each of the two has serial steps, which the other then fills.
            rayon::join(|| merge::run(link, &sections, &marks), || plan_synthetic(&marks, diagnostics))
        } else {
            let merged = merge::run(link, &sections, &marks)?;
            folded = icf::run(scanner, &merged, &mut marks, &mut diagnostics.plain);
            (Ok(merged), plan_synthetic(&marks, diagnostics))
        };
        let merged = merged?;
        let synthetic = synthetic?;
        Ok(Self { link, target, got_relaxation, sections, marks, merged, folded, split_stack, synthetic })
    }

    #[inline]
    pub fn scanner(&self) -> RelocationScanner<'_, 'a> {
        RelocationScanner {
            link: self.link,
            target: self.target,
            sections: &self.sections,
            got_relaxation: self.got_relaxation,
        }
    }

    /// Whether the output has a byte of a section, which may be in a piece that is dropped.
    #[inline]
    pub fn keeps_byte(&self, id: SectionId, offset: impl FnOnce() -> u64) -> bool {
        self.is_kept(id)
            && (!self.marks.state(id).contains(SectionState::MERGED)
                || self.merged.pieces(id.file, self.sections[id].side_index).keeps(offset()))
    }

    /// Whether a section has an address: its own, or that of the section that it was folded into.
    #[inline(always)]
    pub fn is_kept(&self, section: SectionId) -> bool {
        self.marks.is_live(section) || (!self.folded.is_empty() && self.is_folded(section))
    }

    #[inline(never)]
    fn is_folded(&self, section: SectionId) -> bool {
        self.folded.contains_key(&section)
    }
}
