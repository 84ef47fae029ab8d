//! One output section, and its members.

use std::borrow::Cow;
use std::num::NonZero;

use crate::base::elf::{self, SectionFlags};
use crate::base::ids::{OutputSectionId, SectionId};
use crate::plan::Plan;
use crate::script::{OutputSectionDescription, ScriptCommand};
use crate::synthetic::{SectionAttributes, SyntheticSection};

pub(crate) struct OutputSection<'a> {
    pub name: Cow<'a, [u8]>,
    pub attributes: SectionAttributes,
    pub description: Option<&'a OutputSectionDescription>,
    pub items: Vec<SectionStep<'a>>,
    pub relation: SectionLink,
    /// False for a script's section that got nothing. Its assignments still take effect.
    pub is_present: bool,
    /// Its index among the section headers.
    pub index: u32,
    pub name_offset: u32,
    /// Where its first member stands in the link, which orders sections of one rank.
    pub(super) position: LinkPosition,
}

/// What `sh_link` and `sh_info` say.
pub(crate) enum SectionLink {
    None,
    Synthetic(SyntheticSection),
    /// `SHF_LINK_ORDER`, with a section that one of its members follows.
    Follows(SectionId),
    RelocationsOf(OutputSectionId),
    Group(SectionId, Vec<OutputSectionId>),
}

/// One step of the walk that assigns addresses.
pub(crate) enum LayoutStep<'a> {
    Output(OutputSectionId),
    /// An assignment or an assertion.
    Command(&'a ScriptCommand),
}

/// One step of that walk within an output section.
pub(crate) enum SectionStep<'a> {
    Members(Vec<SectionMember>),
    /// An assignment or an assertion.
    Command(&'a ScriptCommand),
}

/// An input section, or something that the linker makes, in its output section.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SectionMember {
    pub source: MemberSource,
    pub alignment_bits: u8,
    /// For a loaded section that is copied and then relocated, its offset in its file. That spares reading its header.
    pub plain_contents: Option<NonZero<u32>>,
    pub size: u64,
    /// In its output section; layout sets it.
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemberSource {
    Section(SectionId),
    /// A fat binary, whose contents the caller may replace.
    Payload(SectionId),
    /// A pool of merged pieces, by its index.
    Pool(u32),
    /// One part of a synthetic section.
    Synthetic(SyntheticSection, u32),
    /// A group of common symbols that a script places apart from the rest, by its index.
    Commons(u32),
    /// An index in [`OutputSections::data`].
    Data(u32),
    RelocationsOf(RelocatedMember),
    Group,
}

/// A member that has relocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RelocatedMember {
    Section(SectionId),
    /// A part of `.eh_frame`.
    EhFrame(u32),
}

impl LayoutStep<'_> {
    pub fn output(&self) -> Option<OutputSectionId> {
        match self {
            Self::Output(id) => Some(*id),
            Self::Command(_) => None,
        }
    }
}

impl SectionMember {
    pub(super) fn new(source: MemberSource, size: u64, alignment: u64) -> Self {
        Self { source, alignment_bits: alignment.trailing_zeros() as u8, plain_contents: None, size, offset: 0 }
    }

    pub fn end(&self) -> u64 {
        self.offset + self.size
    }
}

impl<'a> OutputSection<'a> {
    pub(super) fn new(name: impl Into<Cow<'a, [u8]>>, attributes: SectionAttributes) -> Self {
        Self {
            name: name.into(),
            attributes,
            description: None,
            items: Vec::new(),
            relation: SectionLink::None,
            is_present: false,
            index: 0,
            name_offset: 0,
            position: LinkPosition::Nowhere,
        }
    }

    pub fn has(&self, flags: SectionFlags) -> bool {
        self.attributes.flags.intersects(flags)
    }

    pub fn is_allocated(&self) -> bool {
        self.has(elf::SHF_ALLOC)
    }

    pub fn occupies_file(&self) -> bool {
        self.attributes.kind != elf::SHT_NOBITS
    }

    /// Whether it is `.tbss` or its like, which each thread has a copy of and the image does not.
    pub fn is_thread_zeros(&self) -> bool {
        self.has(elf::SHF_TLS) && !self.occupies_file()
    }

    /// Whether kept relocations may name it by a section symbol.
    pub fn has_symbol(&self) -> bool {
        !matches!(self.relation, SectionLink::RelocationsOf(_) | SectionLink::Group(..))
    }

    /// Its members, in runs that are in order.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &[SectionMember]> {
        self.items
            .iter()
            .filter_map(|item| if let SectionStep::Members(members) = item { Some(&members[..]) } else { None })
    }

    pub fn members(&self) -> impl Iterator<Item = &SectionMember> {
        self.runs().flatten()
    }

    pub fn members_mut(&mut self) -> impl Iterator<Item = &mut SectionMember> {
        self.items
            .iter_mut()
            .filter_map(|item| if let SectionStep::Members(members) = item { Some(members) } else { None })
            .flatten()
    }

    pub(super) fn add(&mut self, contents: BinContents) {
        if let Some(attributes) = contents.attributes {
            self.attributes =
                if self.position == LinkPosition::Nowhere { attributes } else { self.attributes.join(attributes) };
            self.position = self.position.min(contents.position);
            self.items.extend(contents.runs.into_iter().map(SectionStep::Members));
            self.is_present = true;
        }
    }

    /// Completes a section that the linker makes whole.
    pub(super) fn with_members(self, members: Vec<SectionMember>, relation: SectionLink) -> Self {
        Self { items: vec![SectionStep::Members(members)], relation, is_present: true, ..self }
    }
}

impl MemberSource {
    /// The input section that it is, or that it takes the place of.
    pub fn section(self, plan: &Plan<'_>) -> Option<SectionId> {
        match self {
            Self::Section(section) | Self::Payload(section) => Some(section),
            Self::Pool(pool) => Some(plan.merged.pools[pool as usize].first),
            _ => None,
        }
    }
}

/// Where something stands in the link: input sections first, then synthetic ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LinkPosition {
    /// An object's place in the link, and a section index.
    Input(usize, usize),
    Synthetic(SyntheticSection),
    #[default]
    Nowhere,
}

/// What one bin holds.
#[derive(Default)]
pub(super) struct BinContents {
    pub runs: Vec<Vec<SectionMember>>,
    /// `None` while it holds nothing.
    pub attributes: Option<SectionAttributes>,
    pub position: LinkPosition,
    pub synthetic: Vec<SyntheticSection>,
}
