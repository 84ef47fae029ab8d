//! One output section, and its members.

use std::borrow::Cow;

use crate::base::elf::{self, SectionFlags};
use crate::base::ids::{OutputId, SectionId};
use crate::plan::Plan;
use crate::script::{Command, OutputRule};
use crate::synthetic::{Shape, Table};

pub(crate) struct Output<'a> {
    pub name: Cow<'a, [u8]>,
    pub shape: Shape,
    pub rule: Option<&'a OutputRule>,
    pub items: Vec<Item<'a>>,
    pub relation: Relation,
    /// False for a script's section that got nothing. Its assignments still take effect.
    pub is_present: bool,
    /// Its index among the section headers.
    pub index: u32,
    pub name_offset: u32,
    /// Where its first member stands in the link, which orders sections of one rank.
    pub(super) position: Position,
}

/// What `sh_link` and `sh_info` say.
pub(crate) enum Relation {
    None,
    Table(Table),
    /// `SHF_LINK_ORDER`, with a section that one of its members follows.
    Follows(SectionId),
    RelocationsOf(OutputId),
    Group(SectionId, Vec<OutputId>),
}

/// One step of the walk that assigns addresses.
pub(crate) enum Step<'a> {
    Output(OutputId),
    /// An assignment or an assertion.
    Command(&'a Command),
}

/// One step of that walk within an output section.
pub(crate) enum Item<'a> {
    Members(Vec<Member>),
    /// An assignment or an assertion.
    Command(&'a Command),
}

/// An input section, or something that the linker makes, in its output section.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub source: MemberSource,
    pub alignment_bits: u8,
    pub size: u64,
    /// In its output section; layout sets it.
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemberSource {
    Section(SectionId),
    /// A `.hip_fatbin`, whose contents the caller may replace.
    Payload(SectionId),
    /// A pool of merged pieces, by its index.
    Pool(u32),
    /// One part of a synthetic section.
    Table(Table, u32),
    /// An index in [`Outputs::data`].
    Data(u32),
    RelocationsOf(Relocated),
    Group,
}

/// A member that has relocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relocated {
    Section(SectionId),
    /// A part of `.eh_frame`.
    Unwind(u32),
}

impl Step<'_> {
    pub fn output(&self) -> Option<OutputId> {
        match self {
            Self::Output(id) => Some(*id),
            Self::Command(_) => None,
        }
    }
}

impl Member {
    pub(super) fn new(source: MemberSource, size: u64, alignment: u64) -> Self {
        Self { source, alignment_bits: alignment.trailing_zeros() as u8, size, offset: 0 }
    }

    pub fn end(&self) -> u64 {
        self.offset + self.size
    }
}

impl<'a> Output<'a> {
    pub(super) fn new(name: impl Into<Cow<'a, [u8]>>, shape: Shape) -> Self {
        Self {
            name: name.into(),
            shape,
            rule: None,
            items: Vec::new(),
            relation: Relation::None,
            is_present: false,
            index: 0,
            name_offset: 0,
            position: Position::Nowhere,
        }
    }

    pub fn has(&self, flags: SectionFlags) -> bool {
        self.shape.flags.intersects(flags)
    }

    pub fn is_allocated(&self) -> bool {
        self.has(elf::SHF_ALLOC)
    }

    pub fn occupies_file(&self) -> bool {
        self.shape.kind != elf::SHT_NOBITS
    }

    /// Whether it is `.tbss` or its like, which each thread has a copy of and the image does not.
    pub fn is_thread_zeros(&self) -> bool {
        self.has(elf::SHF_TLS) && !self.occupies_file()
    }

    /// Whether kept relocations may name it by a section symbol.
    pub fn has_symbol(&self) -> bool {
        !matches!(self.relation, Relation::RelocationsOf(_) | Relation::Group(..))
    }

    /// Its members, in runs that are in order.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &[Member]> {
        self.items.iter().filter_map(|item| if let Item::Members(members) = item { Some(&members[..]) } else { None })
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.runs().flatten()
    }

    pub fn members_mut(&mut self) -> impl Iterator<Item = &mut Member> {
        self.items
            .iter_mut()
            .filter_map(|item| if let Item::Members(members) = item { Some(members) } else { None })
            .flatten()
    }

    pub(super) fn add(&mut self, contents: BinContents) {
        if let Some(shape) = contents.shape {
            self.shape = if self.position == Position::Nowhere { shape } else { self.shape.join(shape) };
            self.position = self.position.min(contents.position);
            self.items.extend(contents.runs.into_iter().map(Item::Members));
            self.is_present = true;
        }
    }

    /// Completes a section that the linker makes whole.
    pub(super) fn with_members(self, members: Vec<Member>, relation: Relation) -> Self {
        Self { items: vec![Item::Members(members)], relation, is_present: true, ..self }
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
pub(super) enum Position {
    /// An object's place in the link, and a section index.
    Input(usize, usize),
    Table(Table),
    #[default]
    Nowhere,
}

/// What one bin holds.
#[derive(Default)]
pub(super) struct BinContents {
    pub runs: Vec<Vec<Member>>,
    /// `None` while it holds nothing.
    pub shape: Option<Shape>,
    pub position: Position,
    pub tables: Vec<Table>,
}
