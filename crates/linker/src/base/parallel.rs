//! Small tools for cutting work into tasks whose results do not depend on timing.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::iter::MapInit;
use rayon::prelude::*;
use tracing::span::{EnteredSpan, Span};

/// Cuts `0..count` into consecutive runs that each weigh about `limit`, to make tasks of even size.
pub(crate) fn runs_by_weight(count: usize, limit: usize, weight: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut start = 0;
    let mut total = 0;
    for index in 0..count {
        total += weight(index);
        if total >= limit || index + 1 == count {
            runs.push(start..index + 1);
            start = index + 1;
            total = 0;
        }
    }
    runs
}

/// Where each item starts if they are laid end to end, and last where they all end.
pub(crate) fn prefix_sums(sizes: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut sums = Vec::with_capacity(1 + sizes.size_hint().0);
    let mut total = 0;
    for size in sizes {
        sums.push(total);
        total += size;
    }
    sums.push(total);
    sums
}

/// The indexes below `count` that pass a test whose result is a toss-up. No branch depends on it.
#[inline]
pub(crate) fn indexes_where(count: usize, test: impl Fn(usize) -> bool) -> Vec<u32> {
    let mut indexes = vec![0; count];
    let mut length = 0;
    for index in 0..count {
        indexes[length] = index as u32;
        length += usize::from(test(index));
    }
    indexes.truncate(length);
    indexes
}

/// A vector whose pages are first touched by all threads, as that is most of the cost of a large one.
pub(crate) fn filled<T: Send>(length: usize, value: impl Fn() -> T + Sync) -> Vec<T> {
    (0..length).into_par_iter().with_min_len(1 << 15).traced().map(|_| value()).collect()
}

/// A vector of values that cannot be cloned, such as atomics.
pub(crate) fn defaults<T: Default>(length: usize) -> Vec<T> {
    std::iter::repeat_with(T::default).take(length).collect()
}

/// Cuts a slice into consecutive parts, one for each task.
pub(crate) fn split<'s, T>(mut items: &'s mut [T], lengths: &[usize]) -> Vec<&'s mut [T]> {
    lengths.iter().filter_map(|&length| items.split_off_mut(..length)).collect()
}

/// Maps tasks in parallel, each thread taking the next one that is free. Tasks then start in order, which keeps
/// reads and writes sequential, and a thread keeps one `state`, such as a buffer, for all that it does.
pub(crate) fn in_turn<T: Send, S, R: Send>(
    tasks: Vec<T>,
    state: impl Fn() -> S + Sync,
    perform: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    let workers = tasks.len().min(rayon::current_num_threads());
    let queue = crossbeam::queue::SegQueue::new();
    for task in tasks.into_iter().enumerate() {
        queue.push(task);
    }
    let work = |_| {
        let mut state = state();
        let mut results = Vec::new();
        while let Some((index, task)) = queue.pop() {
            results.push((index, perform(&mut state, task)));
        }
        results
    };
    let mut results: Vec<(usize, R)> = (0..workers).into_par_iter().with_max_len(1).flat_map_iter(work).collect();
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Marks a piece of a parallel pass in a time trace, until the value is dropped.
pub(crate) fn task() -> EnteredSpan {
    tracing::info_span!("task").entered()
}

/// Marks the time in which a task waits for a lock.
pub(crate) fn wait() -> Span {
    tracing::info_span!("wait")
}

/// For parallel iterators whose items are too small to be marked one by one.
pub(crate) trait Traced: ParallelIterator {
    /// Marks each run of items that one thread takes as a [`task`].
    fn traced(self) -> MapInit<Self, impl Fn() -> EnteredSpan + Send + Sync, impl PassThrough<Self::Item>> {
        self.map_init(task, |_: &mut EnteredSpan, item| item)
    }
}

impl<I: ParallelIterator> Traced for I {}

/// Passes an item on, within a span.
pub(crate) trait PassThrough<T>: Fn(&mut EnteredSpan, T) -> T + Send + Sync {}

impl<T, F: Fn(&mut EnteredSpan, T) -> T + Send + Sync> PassThrough<T> for F {}

/// Locks a mutex. A panic on another thread is reported there, and need not cause a second one here.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
