//! What the parts of one link share.

use std::ffi::OsString;

use offld_linker::{Result, Store};

use super::codegen::{Backend, CodeGenerator};
use crate::options::{Invocation, LinkCommand};
use crate::support::cache::Cache;
use crate::support::observer::Observer;

/// What a link is handed by its caller. It reaches the process in no other way.
#[derive(Clone, Copy)]
pub(crate) struct Services<'a> {
    pub backend: &'a dyn Backend,
    pub observer: &'a dyn Observer,
    /// Parses the words of a device link. They cannot be parsed beforehand: the inputs decide which targets there
    /// are, and may bring the lines that clang deferred.
    pub parse_device_line: fn(&[OsString]) -> Result<Invocation>,
}

pub(crate) struct Session<'a> {
    pub command: &'a LinkCommand,
    pub store: &'a Store,
    pub cache: Option<&'a Cache>,
    pub services: Services<'a>,
}

impl<'a> Session<'a> {
    pub fn generator(&self) -> CodeGenerator<'a> {
        CodeGenerator { backend: self.services.backend, cache: self.cache, observer: self.services.observer }
    }
}
