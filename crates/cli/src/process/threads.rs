//! The thread pool, and whether a link is worth one.

use std::{fs, iter};

use object::elf;
use offld_linker::{Input, Result, Source};
use rayon::ThreadPool;

use super::generators::Jobserver;
use super::pool;
use super::tokens::{self, Token};
use crate::link::offload::HandOver;
use crate::options::{LinkCommand, LtoMode};

/// Below this many bytes of objects, a link takes a few milliseconds, and threads and a fork would only add to them.
const LARGE: u64 = 4 << 20;
/// Of an archive or a shared library, a link reads about one byte in this many.
const LIBRARY_DISCOUNT: u64 = 8;
const HARD_CAP: usize = 512;

/// A first guess, from the files that the command line names by their paths.
pub(crate) fn looks_large(command: &LinkCommand) -> bool {
    let weights = command.requests.iter().filter_map(|request| match &request.source {
        Source::File(path) if path.extension().is_some_and(|extension| extension == "o") => {
            Some(fs::metadata(path).ok()?.len())
        }
        Source::File(path) => Some(fs::metadata(path).ok()?.len() / LIBRARY_DISCOUNT),
        _ => None,
    });
    command.offload.compress.is_some() || command.offload.lto != LtoMode::Full || adds_up_to_large(weights)
}

/// The sizes of the files that the command line names by their paths.
pub(crate) fn named_sizes(command: &LinkCommand) -> impl Iterator<Item = u64> {
    // The smallest file is as much work as this many bytes of a large one.
    const LEAST: u64 = 64 << 10;
    command.requests.iter().filter_map(|request| match &request.source {
        Source::File(path) => Some(fs::metadata(path).ok()?.len().max(LEAST)),
        _ => None,
    })
}

/// The answer, once libraries are found and scripts and thin archives are read.
pub(crate) fn is_large(inputs: &[Input<'_>]) -> bool {
    let weights = inputs.iter().map(|input| {
        let is_library = input.flags.lazy || input.bytes.get(16..18) == Some(&elf::ET_DYN.0.to_le_bytes());
        input.bytes.len() as u64 / if is_library { LIBRARY_DISCOUNT } else { 1 }
    });
    // The device code of deferred links is not among the inputs.
    adds_up_to_large(weights) || inputs.iter().any(|input| !input.flags.lazy && HandOver::seems_to_be_in(input))
}

/// Stops as soon as the answer is known, since a weight may cost a system call.
fn adds_up_to_large(mut weights: impl Iterator<Item = u64>) -> bool {
    weights.try_fold(LARGE, u64::checked_sub).is_none()
}

pub(crate) struct Threads {
    /// `--threads`.
    requested: Option<usize>,
    client: Option<jobserver::Client>,
    tokens: Vec<Token>,
    pool: Option<ThreadPool>,
}

impl Threads {
    /// Call this before any file is opened for good, which could take the number that make gave its pipe.
    #[allow(unsafe_code)]
    pub fn new(requested: Option<usize>) -> Self {
        // SAFETY: this is the only client, and the process has no descriptors of its own yet that could be mistaken
        // for the jobserver's. The call checks that those it is told of are pipes.
        let client = unsafe { jobserver::Client::from_env_ext(true) }.client.ok();
        if let Some(client) = &client {
            tokens::return_on_signals(client);
        }
        Self { requested, client, tokens: Vec::new(), pool: None }
    }

    /// Makes the calling thread a pool of its own, which costs no system call.
    pub fn stay_alone(&mut self) -> Result<()> {
        self.build(1)
    }

    /// Starts as many threads as `--threads` asks for, or else as the cores, make and the `sizes` of the inputs allow.
    pub fn start(&mut self, sizes: impl Iterator<Item = u64>) -> Result<()> {
        let mut count = self.requested.unwrap_or_else(|| pool::default_size(sizes)).min(HARD_CAP);
        if let Some(client) = &self.client {
            self.tokens = iter::from_fn(|| Token::try_take(client)).take(count - 1).collect();
            if self.requested.is_none() {
                count = 1 + self.tokens.len();
            }
        }
        if count == 1 && self.pool.is_some() {
            return Ok(());
        }
        self.build(count)
    }

    /// A thread can join only one pool, so after `stay_alone` the calling thread waits while others work.
    fn build(&mut self, count: usize) -> Result<()> {
        let includes_caller = self.pool.is_none();
        if let Some(pool) = pool::start(count, includes_caller)? {
            self.pool = Some(pool);
        }
        Ok(())
    }

    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    pub fn has_several(&self) -> bool {
        self.pool.as_ref().is_some_and(|pool| pool.current_num_threads() > 1)
    }

    pub fn jobserver(&self) -> Option<Jobserver> {
        self.client.clone().map(|client| Jobserver { client, held: 1 + self.tokens.len() })
    }

    pub fn return_tokens(&mut self) {
        self.tokens.clear();
    }
}
