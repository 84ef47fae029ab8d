//! What goes wrong with bundles.

/// Why bytes could not be read or written. Callers put the file's name in front.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input is cut short, contradicts itself or is past a limit.
    #[error("at offset {offset:#x}: {cause}")]
    Malformed {
        /// Where the bundle or container starts.
        offset: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// What was asked for cannot be done.
    #[error("{0}")]
    Refused(String),
}

/// The result of reading or writing.
pub type Result<T> = std::result::Result<T, Error>;

/// The result of a reader that does not know where its bytes are: a cause for [`Error::Malformed`].
pub(crate) type Checked<T> = std::result::Result<T, String>;

impl Error {
    pub(crate) fn malformed(offset: usize, cause: impl Into<String>) -> Self {
        Self::Malformed { offset: offset as u64, cause: cause.into() }
    }

    /// The same error, for bytes that start at `base` in their file.
    #[must_use]
    pub fn offset_by(self, base: u64) -> Self {
        match self {
            Self::Malformed { offset, cause } => Self::Malformed { offset: offset + base, cause },
            refused @ Self::Refused(_) => refused,
        }
    }
}
