//! The list of all output sections.

use hashbrown::HashMap;

use super::section::{Member, MemberSource, Output, Relation, Step};
use crate::base::ids::{BinId, IdVec, OutputId, SectionId};
use crate::plan::Plan;
use crate::script::Expression;
use crate::synthetic::Table;

#[derive(Default)]
pub(crate) struct Outputs<'a> {
    pub list: IdVec<OutputId, Output<'a>>,
    /// The order of layout, and of the section headers.
    pub steps: Vec<Step<'a>>,
    pub of_bin: IdVec<BinId, Option<OutputId>>,
    pub(super) of_table: HashMap<Table, OutputId>,
    /// For `-r`: by the `SHT_GROUP` input section, in which gcc may define the signature.
    pub(super) of_group: HashMap<SectionId, OutputId>,
    pub(super) by_name: HashMap<&'a [u8], OutputId>,
    /// The values of the scripts' `BYTE` to `QUAD`.
    pub data: Vec<&'a Expression>,
    /// The contents of `.shstrtab`.
    pub names: Vec<u8>,
    /// `.hip_fatbin`, if it is the last section in memory.
    pub tail: Option<OutputId>,
}

impl<'a> Outputs<'a> {
    pub fn of_table(&self, table: Table) -> Option<OutputId> {
        self.of_table.get(&table).copied()
    }

    /// `None` for no section, and for one that is not kept.
    #[inline]
    pub fn of_section(&self, plan: &Plan<'_>, section: SectionId) -> Option<OutputId> {
        if section.is_some() && plan.is_kept(section) {
            self.of_bin[plan.sections[section].bin]
        } else {
            self.of_group.get(&section).copied()
        }
    }

    pub fn named(&self, name: &[u8]) -> Option<OutputId> {
        self.by_name.get(name).copied()
    }

    /// The sections that are present.
    pub fn in_order(&self) -> impl DoubleEndedIterator<Item = OutputId> {
        self.steps.iter().filter_map(Step::output).filter(|&id| self.list[id].is_present)
    }

    pub fn allocated(&self) -> impl DoubleEndedIterator<Item = OutputId> {
        self.in_order().filter(|&id| self.list[id].is_allocated())
    }

    /// Sets the size of a synthetic section that has one part.
    pub fn resize(&mut self, table: Table, size: u64) {
        if let Some(output) = self.of_table(table) {
            for member in self.list[output].members_mut() {
                if member.source == MemberSource::Table(table, 0) {
                    member.size = size;
                }
            }
        }
    }

    /// Makes an output section of one synthetic section, without a place in the order.
    pub(super) fn add_table(&mut self, plan: &Plan<'a>, table: Table, sizes: Vec<u64>) -> OutputId {
        let name = table.name(plan.link.options);
        let shape = table.shape(plan.link.options);
        let members =
            (0..).zip(sizes).map(|(part, size)| Member::new(MemberSource::Table(table, part), size, 1)).collect();
        let id = self.list.add(Output::new(name, shape).with_members(members, Relation::Table(table)));
        self.of_table.insert(table, id);
        id
    }
}
