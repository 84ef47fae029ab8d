//! Tells a job that runs for hours from one that no worker takes.
//!
//! While it waits, BuildBox's client says how far a job is only in its log. A server that reports no progress leaves no
//! such lines, and its jobs count as running.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The options with which the client writes those lines.
pub(super) const LOG_OPTIONS: [&str; 2] = ["--log-level=info", "--log-progress"];
const LOG_MARK: &str = "] [INFO] ";
const QUEUED: &[u8] = b"] [INFO] Reached scheduler queue";
const ASSIGNED: &[u8] = b"] [INFO] Assigned to worker";

/// When a job of the link was last seen outside the server's queue. A job may rightly wait behind the link's others.
pub(super) struct QueueWatch(Mutex<Instant>);

impl QueueWatch {
    pub fn new() -> Self {
        Self(Mutex::new(Instant::now()))
    }

    /// Takes in what one job's client has printed so far. Gives the time for which all jobs have only waited.
    pub fn idle_time(&self, printed: &[u8]) -> Duration {
        let has = |line| memchr::memmem::find(printed, line).is_some();
        let is_waiting = has(QUEUED) && !has(ASSIGNED);
        let mut last_active = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_waiting {
            *last_active = Instant::now();
        }
        last_active.elapsed()
    }
}

/// What the client and its job printed, apart from those lines.
pub(super) fn without_progress(printed: &str) -> String {
    printed.lines().filter(|line| !line.contains(LOG_MARK)).collect::<Vec<_>>().join("\n")
}
