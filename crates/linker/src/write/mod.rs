//! The write pass. The file is cut into ranges, and a task fills a buffer with one, hashes it while it is in the
//! cache, and writes it. The cuts depend on the layout alone, so every byte has one owner and the build id is the
//! same at any number of threads.

mod build_id;
pub(crate) mod compress;
mod contents;
mod cuts;
pub(crate) mod debug_names;
mod errors;
mod headers;
mod mapping;
mod outcome;
mod payload;
mod queue;
mod relocate;
mod sharing;
mod sink;
pub(crate) mod synthetic;

use std::io;
use std::ops::Range;

use self::build_id::Digest;
pub(crate) use self::contents::SectionContents;
use self::cuts::FileMap;
use self::errors::report_write_errors;
use self::mapping::RUN_SIZE;
use self::outcome::{FillOutcome, MOST_ERRORS};
use self::queue::{Chunk, Route, WriteQueue};
use self::sharing::SharedRanges;
pub use self::sink::Sink;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::copy_overlap;
use crate::base::ids::OutputSectionId;
use crate::base::parallel::{self, in_turn};
use crate::base::prefetch;

/// The ranges of the file that are written.
#[derive(Default)]
pub(crate) struct WriteProgress {
    /// Sorted.
    done: Vec<WrittenRange>,
    /// How far the sink has been grown.
    reserved: u64,
}

struct WrittenRange {
    range: Range<u64>,
    digest: Digest,
    outcome: FillOutcome,
}

pub(crate) struct OutputWriter<'w, 'i, 'a> {
    contents: SectionContents<'w, 'i, 'a>,
    sink: &'w Sink,
    /// The sections with bytes in the file, by offset.
    stored: Vec<OutputSectionId>,
    headers: Vec<(u64, Vec<u8>)>,
}

impl<'w, 'i, 'a> OutputWriter<'w, 'i, 'a> {
    pub fn new(contents: SectionContents<'w, 'i, 'a>, sink: &'w Sink, diagnostics: &mut Diagnostics) -> Self {
        let outputs = contents.image.outputs;
        let extents = &contents.image.layout.extents;
        let mut stored: Vec<OutputSectionId> =
            outputs.in_order().filter(|&id| outputs.list[id].occupies_file() && extents[id].size > 0).collect();
        stored.sort_by_key(|&id| extents[id].offset);
        Self { headers: headers::build(contents.image, diagnostics), contents, sink, stored }
    }

    /// Writes what is before the tail and does not depend on it.
    pub fn write_early(&self) -> Result<WriteProgress> {
        let end = self.tail_offset();
        self.sink.reserve(0..end).map_err(|error| self.failure(&error))?;
        let tasks = self.map().cut(0..end).into_iter().filter(|task| !self.map().may_point_into_tail(task)).collect();
        let mut done = self.run(tasks, &SharedRanges::default())?;
        // Errors are left for the second attempt to report.
        done.retain(|written| !written.outcome.is_late && written.outcome.errors.is_empty());
        Ok(WriteProgress { done, reserved: end })
    }

    /// Writes all that is not written yet, and then the build id.
    pub fn write_rest(&self, progress: WriteProgress, diagnostics: &mut Diagnostics) -> Result<()> {
        let image = self.contents.image;
        let WriteProgress { mut done, reserved } = progress;
        let shared = self.reserve_or_share(reserved).map_err(|error| self.failure(&error))?;
        let mut tasks =
            [self.map().cut(0..self.tail_offset()), self.map().cut(self.tail_offset()..image.layout.file_size)]
                .concat();
        tasks.retain(|task| done.binary_search_by_key(&task.start, |written| written.range.start).is_err());
        done.extend(self.run(tasks, &shared)?);
        let errors = done.iter_mut().flat_map(|written| written.outcome.errors.drain(..));
        report_write_errors(image, errors.take(MOST_ERRORS), diagnostics);
        diagnostics.check()?;
        done.sort_unstable_by_key(|written| written.range.start);
        if let Some((offset, id)) = build_id::finish(image, done.iter().map(|written| &written.digest)) {
            self.sink.write(offset, &id).map_err(|error| self.failure(&error))?;
        }
        Ok(())
    }

    /// Gives blocks to the file from `start` on: those of an input where they can be shared, and else new ones.
    fn reserve_or_share(&self, start: u64) -> io::Result<SharedRanges> {
        let _span = tracing::info_span!("reserve").entered();
        let image = self.contents.image;
        let mut shared = SharedRanges::default();
        if let Some(file) = self.sink.as_file() {
            for &id in self.stored.iter().filter(|&&id| image.layout.extents[id].offset >= self.tail_offset()) {
                self.contents.share_payloads(id, file, &mut shared);
            }
        }
        for gap in shared.gaps(start..image.layout.file_size) {
            self.sink.reserve(gap)?;
        }
        self.sink.set_size(image.layout.file_size)?;
        Ok(shared)
    }

    fn map(&self) -> FileMap<'_, 'w, 'i, 'a> {
        FileMap { contents: &self.contents, stored: &self.stored }
    }

    fn failure(&self, error: &io::Error) -> Diagnostics {
        Diagnostics::io(format_args!("cannot write {}", self.contents.image.plan.link.options.output.display()), error)
    }

    fn tail_offset(&self) -> u64 {
        let image = self.contents.image;
        match image.outputs.tail.first() {
            Some(&tail) => image.layout.extents[tail].offset.min(image.layout.file_size),
            None => image.layout.file_size,
        }
    }

    fn run(&self, tasks: Vec<Range<u64>>, shared: &SharedRanges) -> Result<Vec<WrittenRange>> {
        let _span = tracing::info_span!("write").entered();
        let threads = rayon::current_num_threads() as u64;
        let may_map = threads > 1 && !self.contents.image.plan.link.options.no_mapped_output;
        let queue = WriteQueue::new(self.sink, may_map);
        // The last tasks go one by one, so that all threads end together.
        let end_of_runs = tasks.last().map_or(0, |last| last.end.saturating_sub(2 * threads * RUN_SIZE));
        let share_a_run = |one: &Range<u64>, next: &Range<u64>| {
            may_map && next.start < end_of_runs && one.start / RUN_SIZE == next.start / RUN_SIZE
        };
        let runs = tasks.chunk_by(share_a_run).collect();
        let perform_run = |(): &mut (), run: &[Range<u64>]| {
            let _span = parallel::task();
            let mut route = Route::default();
            let perform = |task: &Range<u64>| self.perform(task, &shared.gaps(task.clone()), &queue, &mut route);
            let written: io::Result<Vec<_>> = run.iter().map(perform).collect();
            route.end(run[0].start..run[run.len() - 1].end);
            written
        };
        let results: io::Result<Vec<_>> = in_turn(runs, || (), perform_run).into_iter().collect();
        let results = queue.flush().and(results).map_err(|error| self.failure(&error))?;
        Ok(results.into_iter().flatten().collect())
    }

    /// Writes the parts of a task that are `unshared`. The digest is of all of it, whatever the file system.
    fn perform<'q>(
        &self,
        task: &Range<u64>,
        unshared: &[Range<u64>],
        queue: &'q WriteQueue<'w>,
        route: &mut Route<'q>,
    ) -> io::Result<WrittenRange> {
        let mut written =
            WrittenRange { range: task.clone(), digest: Digest::default(), outcome: FillOutcome::default() };
        let options = self.contents.image.plan.link.options;
        if unshared.is_empty() && !build_id::is_computed(options) {
            return Ok(written);
        }
        let chunk = match self.verbatim(task) {
            Some(bytes) => {
                // A page that is missing in `pwrite` is fetched under the file's lock, and cuts the write short.
                prefetch::pages(bytes);
                Chunk::Input(bytes)
            }
            None => {
                let size = (task.end - task.start) as usize;
                let mut buffer = queue.buffer(size)?;
                self.fill(task, &mut buffer[..size], &mut written.outcome);
                Chunk::Buffer(buffer, size)
            }
        };
        written.digest = build_id::digest(options, chunk.bytes());
        if unshared.first() == Some(task) {
            queue.send(route, task.start, chunk)?;
            return Ok(written);
        }
        for part in unshared {
            let inside = (part.start - task.start) as usize..(part.end - task.start) as usize;
            self.sink.write(part.start, &chunk.bytes()[inside])?;
        }
        queue.recycle(chunk);
        Ok(written)
    }

    /// The bytes of a task that lies within one large table, and so needs no copy.
    fn verbatim(&self, task: &Range<u64>) -> Option<&'a [u8]> {
        let (id, part) = self.map().overlapping(task.clone()).next()?;
        if part.end - part.start == task.end - task.start { self.contents.verbatim(id, part) } else { None }
    }

    fn fill(&self, task: &Range<u64>, buffer: &mut [u8], outcome: &mut FillOutcome) {
        let mut filled = 0;
        for (id, part) in self.map().overlapping(task.clone()) {
            let start = (self.contents.image.layout.extents[id].offset + part.start - task.start) as usize;
            buffer[filled..start].fill(0);
            filled = start + (part.end - part.start) as usize;
            self.contents.fill(id, part.start, &mut buffer[start..filled], outcome);
        }
        buffer[filled..].fill(0);
        for (offset, bytes) in &self.headers {
            copy_overlap(buffer, task.start, bytes, *offset);
        }
    }
}
