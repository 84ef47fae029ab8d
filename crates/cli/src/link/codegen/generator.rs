//! Answers jobs from the cache, and hands the rest to the backend.

use offld_linker::Result;
use rayon::prelude::*;

use super::backend::Backend;
use super::job::{Generated, Job, Route};
use crate::support::cache::{Cache, Key};
use crate::support::observer::Observer;

/// Any backend, with the cache in front of it.
pub(crate) struct CodeGenerator<'a> {
    pub backend: &'a dyn Backend,
    pub cache: Option<&'a Cache>,
    pub observer: &'a dyn Observer,
}

/// What the cache knows of a job.
#[derive(Default)]
struct Lookup {
    /// `None` if the result is not to be stored.
    key: Option<Key>,
    result: Option<Generated>,
}

impl CodeGenerator<'_> {
    /// The result of each job. This blocks the calling thread, and needs no other thread of the pool.
    pub fn run(&self, jobs: &[&Job<'_>]) -> Vec<Result<Generated>> {
        let _span = tracing::info_span!("generate code").entered();
        let lookups: Vec<_> = jobs.par_iter().map(|job| self.look_up(job)).collect();
        let mut missing = Vec::new();
        let mut keys = Vec::new();
        for (job, lookup) in jobs.iter().zip(&lookups) {
            if lookup.result.is_none() {
                missing.push(*job);
                keys.push(lookup.key);
            }
        }
        let mut fresh = self.generate(&missing, &keys).into_iter();

        let mut results = Vec::new();
        for lookup in lookups {
            match lookup.result {
                Some(generated) => results.push(Ok(generated)),
                None => results.extend(fresh.next()),
            }
        }
        for (job, result) in jobs.iter().zip(&results) {
            if let Ok(generated) = result {
                self.show_remarks(job, &generated.remarks);
            }
        }
        results
    }

    pub fn run_one(&self, job: &Job<'_>) -> Result<Generated> {
        self.run(&[job]).swap_remove(0)
    }

    fn look_up(&self, job: &Job<'_>) -> Lookup {
        let Some(cache) = self.cache else { return Lookup::default() };
        let Some(key) = key_of(job) else { return Lookup::default() };
        let result = cache.get(&key).and_then(|bytes| Generated::from_bytes(&bytes));
        Lookup { key: Some(key), result }
    }

    /// Each result is stored as it comes, so that a link that is stopped keeps what it has finished.
    fn generate(&self, jobs: &[&Job<'_>], keys: &[Option<Key>]) -> Vec<Result<Generated>> {
        if jobs.is_empty() {
            return Vec::new();
        }
        let store = |index: usize, generated: &Generated| {
            if let Some(cache) = self.cache
                && let Some(key) = &keys[index]
                && let Ok(bytes) = generated.to_bytes()
            {
                cache.put(key, &bytes);
            }
        };
        let results = self.backend.run(jobs, &store);
        jobs.iter().zip(results).map(|(job, result)| result.map_err(|cause| job.failure(&cause))).collect()
    }

    fn show_remarks(&self, job: &Job<'_>, remarks: &str) {
        if remarks.is_empty() {
            return;
        }
        if job.recipe.route == Route::GccPlugin {
            self.observer.relay(remarks);
        } else {
            self.observer.note(&format!("code generation for {}:\n{remarks}", job.label));
        }
    }
}

fn key_of(job: &Job<'_>) -> Option<Key> {
    if !job.recipe.is_cacheable {
        return None;
    }
    let description = job.description().ok()?;
    let contents = job.modules.iter().map(|module| &module.bytes[..]);
    Some(Key::new("generated code", contents.chain([&description[..]])))
}
