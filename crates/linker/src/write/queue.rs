//! Passes full buffers to the sink.
//!
//! The kernel lets one thread write to a file at a time, and makes the others spin. So a thread that finds another
//! one writing leaves its buffer for that one and takes a fresh one. If that one is behind, it goes round the lock,
//! through a map of the file. A run of neighbouring buffers goes one way, as the two mix badly within a huge page.

use std::io;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock};

use crossbeam::queue::SegQueue;

use super::mapping::OutputMapping;
use super::sink::Sink;
use crate::base::parallel::{lock, wait};

/// With this many buffers waiting, the lock is what limits the link.
const MOST_WAITING: usize = 4;

/// The bytes of one task.
pub(super) enum Chunk<'s> {
    /// A buffer, and how much of it counts.
    Buffer(Vec<u8>, usize),
    Input(&'s [u8]),
}

impl Chunk<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Buffer(buffer, size) => &buffer[..*size],
            Self::Input(bytes) => bytes,
        }
    }
}

/// The way that a run of buffers takes. Its first one decides.
#[derive(Clone, Copy, Default)]
pub(super) enum Route<'q> {
    #[default]
    Open,
    Queued,
    Mapped(&'q OutputMapping),
}

impl Route<'_> {
    /// Ends a run that covers `range` of the file.
    pub fn end(self, range: Range<u64>) {
        if let Self::Mapped(mapping) = self {
            mapping.release(range);
        }
    }
}

pub(super) struct WriteQueue<'s> {
    sink: &'s Sink,
    /// Each with its offset in the file.
    waiting: SegQueue<(u64, Chunk<'s>)>,
    free: SegQueue<Vec<u8>>,
    turn: Mutex<()>,
    /// Made at the first need.
    mapping: OnceLock<Option<OutputMapping>>,
}

impl<'s> WriteQueue<'s> {
    /// The sink must have its full size.
    pub fn new(sink: &'s Sink, may_map: bool) -> Self {
        let mapping = if may_map { OnceLock::new() } else { OnceLock::from(None) };
        Self { sink, waiting: SegQueue::new(), free: SegQueue::new(), turn: Mutex::new(()), mapping }
    }

    /// A buffer of at least `size` bytes, which holds anything.
    pub fn buffer(&self, size: usize) -> io::Result<Vec<u8>> {
        let mut buffer = self.free.pop().unwrap_or_default();
        if buffer.len() < size {
            buffer.try_reserve_exact(size - buffer.len()).map_err(|_| io::ErrorKind::OutOfMemory)?;
            buffer.resize(size, 0);
        }
        Ok(buffer)
    }

    /// Takes back the buffer of a chunk that is not sent.
    pub fn recycle(&self, chunk: Chunk<'_>) {
        if let Chunk::Buffer(buffer, _) = chunk {
            self.free.push(buffer);
        }
    }

    /// The error may be that of another thread's chunk.
    pub fn send<'q>(&'q self, route: &mut Route<'q>, offset: u64, chunk: Chunk<'s>) -> io::Result<()> {
        let is_behind = self.waiting.len() >= MOST_WAITING;
        let mapping = if is_behind { self.mapping() } else { None };
        if matches!(route, Route::Open) {
            *route = mapping.map_or(Route::Queued, Route::Mapped);
        }
        if matches!(route, Route::Mapped(mapping) if mapping.write(offset, chunk.bytes())) {
            self.recycle(chunk);
            return Ok(());
        }
        // The rest of a run may add to a backlog that new runs go round. Any other must end here.
        let may_lag = !is_behind || (mapping.is_some() && matches!(route, Route::Queued));
        self.waiting.push((offset, chunk));
        match self.turn.try_lock() {
            Ok(turn) => self.drain(turn),
            Err(_) if may_lag => Ok(()),
            Err(_) => self.flush(),
        }
    }

    /// Writes what is still waiting.
    pub fn flush(&self) -> io::Result<()> {
        let turn = wait().in_scope(|| lock(&self.turn));
        self.drain(turn)
    }

    fn mapping(&self) -> Option<&OutputMapping> {
        self.mapping.get_or_init(|| OutputMapping::new(self.sink.as_file()?)).as_ref()
    }

    fn drain(&self, _turn: MutexGuard<'_, ()>) -> io::Result<()> {
        while let Some((offset, chunk)) = self.waiting.pop() {
            self.sink.write(offset, chunk.bytes())?;
            self.recycle(chunk);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_go_round_a_lock_that_stays_taken() {
        const SIZE: usize = 5000;
        let file = rustix::fs::memfd_create("output", rustix::fs::MemfdFlags::CLOEXEC).unwrap();
        let sink = Sink::file(file.into());
        sink.reserve(0..20 * SIZE as u64).unwrap();
        let queue = WriteQueue::new(&sink, true);
        let turn = lock(&queue.turn);
        for run in [0..MOST_WAITING + 1, MOST_WAITING + 1..10, 10..20] {
            let mut route = Route::default();
            for index in run.clone() {
                queue
                    .send(&mut route, (index * SIZE) as u64, Chunk::Buffer(vec![index as u8 + 1; SIZE], SIZE))
                    .unwrap();
            }
            route.end((run.start * SIZE) as u64..(run.end * SIZE) as u64);
        }
        assert_eq!(queue.waiting.len(), MOST_WAITING + 1);
        drop(turn);
        queue.flush().unwrap();
        drop(queue);
        let expected: Vec<u8> = (1..=20).flat_map(|byte| [byte; SIZE]).collect();
        assert_eq!(sink.into_bytes().unwrap(), expected);
    }
}
