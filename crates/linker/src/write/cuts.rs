//! Cuts the file into the tasks of the write pass, by the layout alone.

use std::ops::Range;

use super::contents::SectionContents;
use crate::base::ids::OutputSectionId;
use crate::output_sections::{MemberSource, SectionMember};

/// The size of a task. Its buffer stays in the second-level cache between copying, relocating and hashing.
const TASK_SIZE: u64 = 512 << 10;

/// What lies where in the file.
#[derive(Clone, Copy)]
pub(super) struct FileMap<'m, 'w, 'i, 'a> {
    pub contents: &'m SectionContents<'w, 'i, 'a>,
    /// The sections with bytes in the file, by offset.
    pub stored: &'m [OutputSectionId],
}

impl FileMap<'_, '_, '_, '_> {
    /// Each section that overlaps a range of the file, with the part of it that does.
    pub fn overlapping(self, range: Range<u64>) -> impl Iterator<Item = (OutputSectionId, Range<u64>)> {
        let extents = &self.contents.image.layout.extents;
        let first = self.stored.partition_point(|&id| extents[id].offset + extents[id].size <= range.start);
        let overlapping = self.stored[first..].iter().take_while(move |&&id| extents[id].offset < range.end);
        overlapping.map(move |&id| {
            let start = range.start.saturating_sub(extents[id].offset);
            let end = (range.end - extents[id].offset).min(extents[id].size);
            (id, start..end)
        })
    }

    /// Cuts a range into tasks: at multiples of [`TASK_SIZE`], or as soon after them as a section may be cut.
    /// A large member that needs no change shares no task with others, so that it is not copied.
    pub fn cut(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let mut tasks = Vec::new();
        let mut start = range.start;
        while start < range.end {
            let wanted = ((start / TASK_SIZE + 1) * TASK_SIZE).min(range.end);
            let end = match (self.large_verbatim_at(start), self.large_verbatim_at(wanted)) {
                (Some(member), _) => member.end.min(wanted),
                (None, Some(member)) if member.start > start => member.start,
                (None, _) => self.next_cut(wanted),
            };
            tasks.push(start..end);
            start = end;
        }
        tasks
    }

    fn next_cut(&self, offset: u64) -> u64 {
        let inside = self.overlapping(offset..offset + 1).next();
        inside.map_or(offset, |(id, part)| offset - part.start + self.contents.next_cut(id, part.start))
    }

    /// The range in the file of the member at an offset, if that is large and needs no change.
    fn large_verbatim_at(&self, offset: u64) -> Option<Range<u64>> {
        let (id, part) = self.overlapping(offset..offset + 1).next()?;
        let member = self.contents.members_in(id, part.clone()).next().filter(|member| member.size >= TASK_SIZE)?;
        self.contents.verbatim(id, part.clone())?;
        let start = offset - part.start + member.offset;
        Some(start..start + member.size)
    }

    pub fn may_point_into_tail(&self, task: &Range<u64>) -> bool {
        let is_suspect = |member: &SectionMember| matches!(member.source, MemberSource::Synthetic(synthetic, _) if synthetic.may_point_anywhere());
        task.start < self.contents.image.layout.headers_size()
            || self.overlapping(task.clone()).any(|(id, part)| self.contents.members_in(id, part).any(is_suspect))
    }
}
