//! The syntax tree of linker scripts.

use super::expression::{Expression, NameFunction};
use super::versions;
use crate::base::elf::{Name, ProgramType, SectionFlags, SectionType};
use crate::base::glob::Glob;

/// The commands of all linker scripts of a link, and its `--defsym` assignments.
#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    /// Assignments at the top level, and the contents of `SECTIONS`.
    pub commands: Vec<ScriptCommand>,
    /// Whether a `SECTIONS` without `INSERT` replaces the default layout.
    pub has_sections: bool,
    pub insertions: Vec<InsertCommand>,
    pub outputs: Vec<OutputSectionDescription>,
    /// In the order in which they claim sections.
    pub inputs: Vec<InputSectionDescription>,
    pub assignments: Vec<Assignment>,
    pub regions: Vec<MemoryRegion>,
    pub segments: Vec<PhdrsCommand>,
    pub versions: Vec<versions::VersionNode>,
    pub externs: Vec<Name>,
    pub entry: Option<Name>,
    pub output: Option<Name>,
    /// `OUTPUT_FORMAT(binary)`.
    pub raw_binary: bool,
    /// `FORCE_COMMON_ALLOCATION`.
    pub defines_commons: bool,
    /// `FORCE_GROUP_ALLOCATION`.
    pub dissolves_groups: bool,
    pub cross_reference_bans: Vec<CrossReferenceBan>,
    /// The descriptions of `OVERWRITE_SECTIONS`, by index in `outputs`.
    pub(super) overwrites: Vec<usize>,
}

/// `NOCROSSREFS` and `NOCROSSREFS_TO`: no section of `from` may refer to another that is in `to`.
#[derive(Clone, Debug)]
pub(crate) struct CrossReferenceBan {
    pub from: Vec<Name>,
    pub to: Vec<Name>,
}

/// A step of layout. The numbers index the script's lists.
#[derive(Clone, Debug)]
pub(crate) enum ScriptCommand {
    Assign(usize),
    Assert(Expression, String),
    Output(usize),
    Inputs(usize),
    /// `BYTE` to `QUAD`: a width and a value.
    Data(u8, Expression),
}

#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    /// `.` for the location counter.
    pub name: Name,
    pub value: Expression,
    pub provide: bool,
    pub hidden: bool,
    pub location: String,
}

#[derive(Clone, Debug)]
pub(crate) struct InsertCommand {
    pub commands: Vec<ScriptCommand>,
    pub anchor: Name,
    pub after: bool,
}

/// An output section description.
#[derive(Clone, Debug, Default)]
pub(crate) struct OutputSectionDescription {
    pub name: Name,
    pub commands: Vec<ScriptCommand>,
    pub address: Option<Expression>,
    pub load_address: Option<Expression>,
    pub alignment: Option<Expression>,
    pub member_alignment: Option<Expression>,
    pub fill: Option<Expression>,
    /// `NOLOAD` or `TYPE=`.
    pub kind: Option<SectionType>,
    /// `COPY`, `INFO` or `OVERLAY`.
    pub is_unallocated: bool,
    /// In an `OVERLAY`, so it may share its addresses.
    pub is_overlaid: bool,
    /// Between `DATA_SEGMENT_ALIGN` and `DATA_SEGMENT_RELRO_END`.
    pub is_relro: bool,
    /// `READONLY`.
    pub is_read_only: bool,
    /// `ONLY_IF_RW` or `ONLY_IF_RO`.
    pub only_if_writable: Option<bool>,
    pub region: Option<Name>,
    pub load_region: Option<Name>,
    pub segments: Vec<Name>,
    pub location: String,
}

/// An input section description, or the part of one that is sorted one way.
#[derive(Clone, Debug)]
pub(crate) struct InputSectionDescription {
    pub output: usize,
    pub file: FilePattern,
    pub patterns: Vec<SectionPattern>,
    /// `SORT` around the file pattern, which outranks the keys.
    pub sorts_files: bool,
    pub sort: Vec<SortKey>,
    /// `SORT_NONE`, which `--sort-section` leaves alone.
    pub is_unsorted: bool,
    pub reverse: bool,
    pub keep: bool,
    pub with_flags: SectionFlags,
    pub without_flags: SectionFlags,
}

/// A pattern of section names, and the files that `EXCLUDE_FILE` takes out of it.
#[derive(Clone, Debug)]
pub(crate) struct SectionPattern {
    pub name: Glob,
    pub excluded_files: Vec<FilePattern>,
}

/// `file` or `archive:member`.
#[derive(Clone, Debug)]
pub(crate) struct FilePattern(pub Glob);

/// A region of `MEMORY`.
#[derive(Clone, Debug)]
pub(crate) struct MemoryRegion {
    /// Its name, then those that `REGION_ALIAS` adds.
    pub names: Vec<Name>,
    pub attributes: Name,
    pub origin: Expression,
    pub length: Expression,
}

/// An entry of `PHDRS`.
#[derive(Clone, Debug)]
pub(crate) struct PhdrsCommand {
    pub name: Name,
    pub kind: ProgramType,
    pub has_headers: bool,
    pub flags: Option<Expression>,
    pub load_address: Option<Expression>,
}

impl Assignment {
    pub fn is_to_dot(&self) -> bool {
        self.name == b"."
    }

    /// Whether it is `NAME = DEFINED(NAME) ? NAME : ...`, which leaves a definition as it is.
    pub fn is_default(&self) -> bool {
        let Expression::Conditional(operands) = &self.value else { return false };
        matches!(&**operands, [Expression::Query(NameFunction::Defined, tested), Expression::Symbol(used), _]
            if *tested == self.name && *used == self.name)
    }
}

impl OutputSectionDescription {
    pub fn is_discard(&self) -> bool {
        self.name == b"/DISCARD/"
    }
}

impl Script {
    /// Records an assignment, and gives the command that carries it out.
    pub(super) fn add_assignment(&mut self, assignment: Assignment) -> ScriptCommand {
        self.assignments.push(assignment);
        ScriptCommand::Assign(self.assignments.len() - 1)
    }

    /// Records an output section description, and gives the command that places it.
    pub(super) fn add_output(&mut self, description: OutputSectionDescription) -> ScriptCommand {
        self.outputs.push(description);
        ScriptCommand::Output(self.outputs.len() - 1)
    }

    /// Calls `visit` with each expression that is not the value of an assignment.
    pub fn for_each_other_expression<'s>(&'s self, mut visit: impl FnMut(&'s Expression)) {
        let inserted = self.insertions.iter().flat_map(|insertion| &insertion.commands);
        let in_outputs = self.outputs.iter().flat_map(|description| &description.commands);
        for command in self.commands.iter().chain(inserted).chain(in_outputs) {
            if let ScriptCommand::Assert(expression, _) | ScriptCommand::Data(_, expression) = command {
                visit(expression);
            }
        }
        for description in &self.outputs {
            let all = [
                &description.address,
                &description.load_address,
                &description.alignment,
                &description.member_alignment,
                &description.fill,
            ];
            for expression in all.into_iter().flatten() {
                visit(expression);
            }
        }
    }
}

impl FilePattern {
    /// `file` is a path, or `archive:member`. A member also goes by its own name, and by `archive:`.
    pub fn matches(&self, file: &[u8]) -> bool {
        let by_part = |colon: usize| self.0.matches(&file[..=colon]) || self.0.matches(&file[colon + 1..]);
        self.0.matches(file) || memchr::memrchr(b':', file).is_some_and(by_part)
    }
}

/// What input sections are sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortKey {
    /// Their names.
    Name,
    /// Their alignments, largest first.
    Alignment,
    /// The constructor priority at the end of their names.
    InitPriority,
}
