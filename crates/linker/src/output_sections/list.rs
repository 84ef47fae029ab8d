//! The list of all output sections.

use hashbrown::HashMap;

use super::section::{LayoutStep, MemberSource, OutputSection, SectionLink, SectionMember};
use crate::base::ids::{BinId, IdVec, NameId, OutputSectionId, SectionId};
use crate::plan::Plan;
use crate::script::Expression;
use crate::synthetic::SyntheticSection;

#[derive(Default)]
pub(crate) struct OutputSections<'a> {
    pub list: IdVec<OutputSectionId, OutputSection<'a>>,
    /// The order of layout, and of the section headers.
    pub steps: Vec<LayoutStep<'a>>,
    pub of_bin: IdVec<BinId, Option<OutputSectionId>>,
    pub(super) of_synthetic: HashMap<SyntheticSection, OutputSectionId>,
    /// For `-r`: by the `SHT_GROUP` input section, in which gcc may define the signature.
    pub(super) of_group: HashMap<SectionId, OutputSectionId>,
    pub(super) by_name: HashMap<&'a [u8], OutputSectionId>,
    /// The values of the scripts' `BYTE` to `QUAD`.
    pub data: Vec<&'a Expression>,
    /// The contents of `.shstrtab`.
    pub names: Vec<u8>,
    /// The fat binaries that no other section follows in memory, by address.
    pub tail: Vec<OutputSectionId>,
}

impl<'a> OutputSections<'a> {
    pub fn of_synthetic(&self, synthetic: SyntheticSection) -> Option<OutputSectionId> {
        self.of_synthetic.get(&synthetic).copied()
    }

    /// `None` for no section, and for one that is not kept.
    #[inline]
    pub fn of_section(&self, plan: &Plan<'_>, section: SectionId) -> Option<OutputSectionId> {
        if section.is_some() && plan.is_kept(section) {
            self.of_bin[plan.sections[section].bin]
        } else if self.of_group.is_empty() {
            None
        } else {
            self.of_group_section(section)
        }
    }

    #[cold]
    fn of_group_section(&self, section: SectionId) -> Option<OutputSectionId> {
        self.of_group.get(&section).copied()
    }

    /// The section of a common symbol, or of the copy of a library's variable.
    pub fn of_reserved(&self, plan: &Plan<'_>, name: NameId) -> Option<OutputSectionId> {
        let reserved = &plan.synthetic.reserved;
        let place = reserved.places.get(&name)?;
        match place.group {
            Some(group) => self.of_bin[reserved.common_groups[group].bin],
            None => self.of_synthetic(place.section),
        }
    }

    pub fn named(&self, name: &[u8]) -> Option<OutputSectionId> {
        self.by_name.get(name).copied()
    }

    /// The sections that are present.
    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = OutputSectionId> {
        self.steps.iter().filter_map(LayoutStep::output).filter(|&id| self.list[id].is_present)
    }

    pub fn allocated(&self) -> impl DoubleEndedIterator<Item = OutputSectionId> {
        self.in_order().filter(|&id| self.list[id].is_allocated())
    }

    /// Sets the size of a synthetic section that has one part.
    pub fn resize(&mut self, synthetic: SyntheticSection, size: u64) {
        if let Some(output) = self.of_synthetic(synthetic) {
            for member in self.list[output].members_mut() {
                if member.source == MemberSource::Synthetic(synthetic, 0) {
                    member.size = size;
                }
            }
        }
    }

    /// Makes an output section of one synthetic section, without a place in the order.
    pub(super) fn add_synthetic(
        &mut self,
        plan: &Plan<'a>,
        synthetic: SyntheticSection,
        sizes: Vec<u64>,
    ) -> OutputSectionId {
        let name = synthetic.name(plan.link.options);
        let attributes = synthetic.attributes(plan.link.options);
        let members = (0..)
            .zip(sizes)
            .map(|(part, size)| SectionMember::new(MemberSource::Synthetic(synthetic, part), size, 1))
            .collect();
        let id = self
            .list
            .add(OutputSection::new(name, attributes).with_members(members, SectionLink::Synthetic(synthetic)));
        self.of_synthetic.insert(synthetic, id);
        id
    }
}
