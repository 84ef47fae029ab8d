//! How a link tells its user what it is doing, without knowing where that goes.

use offld_linker::Result;

/// Takes all that a link or a repacking has to show, apart from errors and warnings, which are values.
pub(crate) trait Observer: Sync {
    /// Announces work of `total` units, which lasts until the result is dropped.
    fn start(&self, label: &str, total: u64) -> Box<dyn Progress>;

    /// A message that is neither an error nor a warning.
    fn note(&self, message: &str);

    /// What another program printed, to be passed on as it is.
    fn relay(&self, text: &str);

    /// A listing that the options send to standard output.
    fn print(&self, text: &[u8]) -> Result<()>;
}

/// Work that an [`Observer`] was told of.
pub(crate) trait Progress: Sync {
    /// Records that `units` more are done.
    fn advance(&self, units: u64);
}
