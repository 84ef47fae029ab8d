//! Runs jobs at once, within `--offload-jobs`, `--offload-memory` and the make jobserver.
//!
//! Each job waits for its child on a plain thread, so all can run even if the rayon pool has only one.

use std::num::NonZero;
use std::time::Duration;

use crossbeam::channel;

use super::memory::available_memory;
use crate::options::OffloadOptions;
use crate::process::tokens::Token;

/// How often to ask the jobserver again while jobs wait.
const TOKEN_POLL: Duration = Duration::from_millis(20);

/// The make jobserver, and our share of it.
#[derive(Clone, Debug)]
pub(crate) struct Jobserver {
    pub client: jobserver::Client,
    /// The tokens that this process holds already, its implicit one included.
    pub held: usize,
}

/// The bounds on generators that run at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits<'a> {
    pub jobs: usize,
    pub memory: u64,
    pub jobserver: Option<&'a Jobserver>,
}

/// The jobs that run, and what they hold.
#[derive(Default)]
struct Running {
    count: usize,
    memory: u64,
    /// Those taken from the jobserver beyond what the process held already.
    tokens: Vec<Token>,
}

impl<'a> Limits<'a> {
    pub fn new(options: &OffloadOptions, jobserver: Option<&'a Jobserver>) -> Self {
        let jobs = options.jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        let memory = options.memory.or_else(available_memory).unwrap_or(u64::MAX);
        Self { jobs: jobs.max(1), memory, jobserver }
    }

    /// The threads that each of `count` jobs may use for itself.
    pub fn threads_for_each(&self, count: usize) -> usize {
        let ours = self.jobserver.map_or(self.jobs, |jobserver| jobserver.held.min(self.jobs));
        (ours / count.max(1)).max(1)
    }

    /// Calls `run` with each index of `needs`, the memory that each job is expected to take, and gives the results in
    /// that order. The largest jobs start first, and one that fits in no budget runs alone.
    pub fn run_all<T: Send>(&self, needs: &[u64], run: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let mut waiting: Vec<usize> = (0..needs.len()).collect();
        waiting.sort_by_key(|index| needs[*index]);
        let (sender, finished) = channel::unbounded();
        let mut results = Vec::new();
        std::thread::scope(|scope| {
            let mut running = Running::default();
            while results.len() < needs.len() {
                let next = self.next_to_start(&waiting, needs, &running);
                if let Some(position) = next
                    && self.has_token(&mut running)
                {
                    let index = waiting.remove(position);
                    running.count += 1;
                    running.memory += needs[index];
                    let run = &run;
                    let sender = &sender;
                    let work = move || _ = sender.send((index, run(index)));
                    // Without a thread to spare, the job runs here.
                    if std::thread::Builder::new().spawn_scoped(scope, work).is_err() {
                        work();
                    }
                    continue;
                }
                // Tokens that no job uses go back to make before we wait.
                let held = self.jobserver.map_or(0, |jobserver| jobserver.held);
                running.tokens.truncate(running.count.saturating_sub(held));
                let done = if next.is_some() { finished.recv_timeout(TOKEN_POLL).ok() } else { finished.recv().ok() };
                if let Some((index, result)) = done {
                    running.count -= 1;
                    running.memory -= needs[index];
                    results.push((index, result));
                }
            }
        });
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// The place in `waiting` of the largest job that the limits allow beside those that run.
    fn next_to_start(&self, waiting: &[usize], needs: &[u64], running: &Running) -> Option<usize> {
        if running.count >= self.jobs {
            return None;
        }
        waiting
            .iter()
            .rposition(|&index| running.count == 0 || running.memory.saturating_add(needs[index]) <= self.memory)
    }

    /// Whether the jobserver allows one more job. Takes a token if that needs one.
    fn has_token(&self, running: &mut Running) -> bool {
        let Some(jobserver) = self.jobserver else { return true };
        if running.count >= jobserver.held.max(1) + running.tokens.len()
            && let Some(token) = Token::try_take(&jobserver.client)
        {
            running.tokens.push(token);
        }
        running.count < jobserver.held.max(1) + running.tokens.len()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    /// Jobs meet in groups of `expected`, so fewer at once would hang. More at once shows in the peak.
    fn assert_runs_at_once(limits: Limits<'_>, need: u64, expected: usize) {
        let barrier = Barrier::new(expected);
        let running = AtomicUsize::new(0);
        let peak = AtomicUsize::new(0);
        let results = limits.run_all(&[need; 12], |index| {
            peak.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            barrier.wait();
            running.fetch_sub(1, SeqCst);
            index
        });
        assert_eq!((results, peak.into_inner()), ((0..12).collect(), expected));
    }

    #[test]
    fn jobs_and_memory_bound_what_runs_at_once() {
        assert_runs_at_once(Limits { jobs: 4, memory: u64::MAX, jobserver: None }, 10, 4);
        assert_runs_at_once(Limits { jobs: 4, memory: 35, jobserver: None }, 10, 3);
        assert_runs_at_once(Limits { jobs: 4, memory: 5, jobserver: None }, 10, 1);
    }
}
