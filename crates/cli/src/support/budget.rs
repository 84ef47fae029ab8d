//! Parallel work within a memory budget, in which no worker ever waits for another.

use std::cmp::Reverse;
use std::sync::{Mutex, PoisonError};

/// How much memory the bundles in progress may take together. The rest of a link then fits in 1 GiB.
pub(crate) const DEFAULT_BUDGET: u64 = 768 << 20;

/// Maps `items` on the current pool, costliest first, while the costs in progress stay within `budget`.
/// An item that costs more runs alone. Results are in the order of `items`.
pub(crate) fn map_within_budget<T: Sync, R: Send>(
    items: &[T],
    budget: u64,
    cost: impl Fn(&T) -> u64,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let mut waiting: Vec<_> = items.iter().enumerate().map(|(index, item)| (cost(item).min(budget), index)).collect();
    waiting.sort_unstable_by_key(|&(cost, index)| (cost, Reverse(index)));
    let queue = Queue { waiting, free_memory: budget, free_workers: rayon::current_num_threads(), results: Vec::new() };
    let queue = Mutex::new(queue);
    let work = |index: usize| work(&items[index]);
    rayon::scope(|scope| admit(scope, &queue, &work));
    let mut results = queue.into_inner().unwrap_or_else(PoisonError::into_inner).results;
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

struct Queue<R> {
    /// Costs and indices, cheapest first.
    waiting: Vec<(u64, usize)>,
    free_memory: u64,
    free_workers: usize,
    results: Vec<(usize, R)>,
}

impl<R> Queue<R> {
    /// Takes the costliest item that fits.
    fn take(&mut self) -> Option<(u64, usize)> {
        let position = self.waiting.partition_point(|&(cost, _)| cost <= self.free_memory).checked_sub(1)?;
        self.free_workers = self.free_workers.checked_sub(1)?;
        let (cost, index) = self.waiting.remove(position);
        self.free_memory -= cost;
        Some((cost, index))
    }
}

/// Starts all that fits. Each task does the same when it ends, so the queue always drains.
fn admit<'s, R: Send>(scope: &rayon::Scope<'s>, queue: &'s Mutex<Queue<R>>, work: &'s (impl Fn(usize) -> R + Sync)) {
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    for (cost, index) in std::iter::from_fn(|| lock().take()) {
        scope.spawn(move |scope| {
            let result = work(index);
            let mut state = lock();
            state.results.push((index, result));
            state.free_memory += cost;
            state.free_workers += 1;
            drop(state);
            admit(scope, queue, work);
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use super::*;

    #[test]
    fn all_items_run_and_never_more_than_the_budget_at_once() {
        let costs: Vec<u64> = (0..200).map(|index| index * 37 % 130).collect();
        for threads in [1, 8] {
            let in_use = AtomicU64::new(0);
            let work = |&cost: &u64| {
                let others = in_use.fetch_add(cost, SeqCst);
                assert!(others + cost <= 100 || others == 0 || cost == 0);
                std::thread::yield_now();
                in_use.fetch_sub(cost, SeqCst);
                cost
            };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert_eq!(pool.install(|| map_within_budget(&costs, 100, |&cost| cost, work)), costs);
        }
    }
}
