//! What a link needs from whoever runs its code generators.

use std::io;

use offld_linker::Result;

use super::job::{Generated, Job};
use super::toolchain::{Llvm, NewestBitcode};
use crate::options::LtoOptions;

/// Finds compilers and runs them. One serves all the host and device code of a link.
pub(crate) trait Backend: Sync {
    /// The LLVM that `options` name, or else one that can read `bitcode`.
    fn find_llvm(&self, options: &LtoOptions, bitcode: &NewestBitcode) -> Result<Llvm>;

    /// Tells the builds of an LLVM apart, for the keys of the cache.
    fn fingerprint(&self, llvm: &Llvm) -> String;

    /// The result of each job. An error says how the generator ended, and then what it printed.
    ///
    /// `on_success` gets the index and the result of each job as soon as it succeeds. This blocks the calling
    /// thread, and must need no other thread of the pool.
    fn run(&self, jobs: &[&Job<'_>], on_success: &OnSuccess<'_>) -> Vec<io::Result<Generated>>;

    /// Stops the jobs that run, and fails all later ones.
    fn cancel(&self);
}

pub(crate) type OnSuccess<'a> = dyn Fn(usize, &Generated) + Sync + 'a;
