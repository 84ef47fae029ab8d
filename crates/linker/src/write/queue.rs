//! Passes full buffers to the sink.
//!
//! The kernel lets one thread write to a file at a time, and makes the others spin. So a thread that finds another
//! one writing leaves its buffer for that one and takes a fresh one.

use std::io;
use std::sync::{Mutex, MutexGuard};

use crossbeam::queue::SegQueue;

use super::sink::Sink;
use crate::base::parallel::lock;

/// With more buffers waiting, the writing is what limits the link, and threads sleep until it is their turn.
const MOST_WAITING: usize = 8;

struct FullBuffer {
    /// In the file.
    offset: u64,
    buffer: Vec<u8>,
    /// How much of the buffer counts.
    size: usize,
}

pub(super) struct WriteQueue<'s> {
    sink: &'s Sink,
    waiting: SegQueue<FullBuffer>,
    free: SegQueue<Vec<u8>>,
    turn: Mutex<()>,
}

impl<'s> WriteQueue<'s> {
    pub fn new(sink: &'s Sink) -> Self {
        Self { sink, waiting: SegQueue::new(), free: SegQueue::new(), turn: Mutex::new(()) }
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

    /// The error may be that of another thread's buffer.
    pub fn send(&self, offset: u64, buffer: Vec<u8>, size: usize) -> io::Result<()> {
        self.waiting.push(FullBuffer { offset, buffer, size });
        match self.turn.try_lock() {
            Ok(turn) => self.drain(turn),
            Err(_) if self.waiting.len() > MOST_WAITING => self.flush(),
            Err(_) => Ok(()),
        }
    }

    /// Writes what is still waiting.
    pub fn flush(&self) -> io::Result<()> {
        self.drain(lock(&self.turn))
    }

    fn drain(&self, _turn: MutexGuard<'_, ()>) -> io::Result<()> {
        while let Some(FullBuffer { offset, buffer, size }) = self.waiting.pop() {
            self.sink.write(offset, &buffer[..size])?;
            self.free.push(buffer);
        }
        Ok(())
    }
}
