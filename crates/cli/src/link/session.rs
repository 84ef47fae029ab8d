//! What the parts of one link share.

use offld_linker::Store;

use crate::link::codegen::{Generator, Jobserver};
use crate::options::LinkCommand;
use crate::support::cache::Cache;

pub(crate) struct Session<'a> {
    pub command: &'a LinkCommand,
    pub store: &'a Store,
    pub cache: Option<&'a Cache>,
    pub generator: Generator<'a>,
}

impl<'a> Session<'a> {
    pub fn new(
        command: &'a LinkCommand,
        store: &'a Store,
        cache: Option<&'a Cache>,
        jobserver: Option<&'a Jobserver>,
    ) -> Self {
        Self { command, store, cache, generator: Generator::new(command, cache, jobserver) }
    }
}
