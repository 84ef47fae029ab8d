//! Parallel work within a memory budget, in which no worker ever waits for another.

use std::cmp::Reverse;
use std::collections::BTreeMap;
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
    let mut waiting = Vec::new();
    for (index, item) in items.iter().enumerate() {
        waiting.push(WorkItem { index, cost: cost(item).min(budget) });
    }
    waiting.sort_unstable_by_key(|item| (item.cost, Reverse(item.index)));
    let queue = WorkQueue {
        waiting,
        free_memory: budget,
        free_workers: rayon::current_num_threads(),
        results: BTreeMap::new(),
    };
    let queue = Mutex::new(queue);
    let work = |index: usize| work(&items[index]);
    rayon::scope(|scope| admit(scope, &queue, &work));
    let results = queue.into_inner().unwrap_or_else(PoisonError::into_inner).results;
    results.into_values().collect()
}

struct WorkItem {
    index: usize,
    cost: u64,
}

struct WorkQueue<R> {
    /// The cheapest is first.
    waiting: Vec<WorkItem>,
    free_memory: u64,
    free_workers: usize,
    /// By the index of the item.
    results: BTreeMap<usize, R>,
}

impl<R> WorkQueue<R> {
    /// Takes the costliest item that fits.
    fn take(&mut self) -> Option<WorkItem> {
        let fitting = self.waiting.partition_point(|item| item.cost <= self.free_memory);
        if fitting == 0 || self.free_workers == 0 {
            return None;
        }
        let item = self.waiting.remove(fitting - 1);
        self.free_workers -= 1;
        self.free_memory -= item.cost;
        Some(item)
    }
}

/// Starts all that fits. Each task does the same when it ends, so the queue always drains.
fn admit<'s, R: Send>(
    scope: &rayon::Scope<'s>,
    queue: &'s Mutex<WorkQueue<R>>,
    work: &'s (impl Fn(usize) -> R + Sync),
) {
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        let Some(WorkItem { index, cost }) = lock().take() else { return };
        scope.spawn(move |scope| {
            let result = work(index);
            let mut state = lock();
            state.results.insert(index, result);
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
