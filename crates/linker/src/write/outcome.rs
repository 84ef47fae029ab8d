//! What can come of filling a part of the output.

use crate::base::elf::Rela;
use crate::base::ids::SectionId;
use crate::target::StoreError;

pub(crate) enum WriteError {
    Relocation {
        section: SectionId,
        relocation: Rela,
        cause: ApplyError,
    },
    /// One of the linker's own 32-bit offsets does not span two addresses.
    OutOfReach {
        what: String,
        from: u64,
        to: u64,
    },
    Other(String),
}

pub(crate) enum ApplyError {
    Overflow { value: i64, least: i64, greatest: i64, from: u64, to: u64 },
    OutsideSection,
    OutsideTarget,
    NotRelative,
    Unsupported,
}

impl ApplyError {
    pub fn from_store(cause: StoreError, from: u64, to: u64) -> Self {
        match cause {
            StoreError::OutOfRange { value, least, greatest } => Self::Overflow { value, least, greatest, from, to },
            StoreError::OutsideSection => Self::OutsideSection,
        }
    }
}

/// How many errors one task keeps. Only the first few of a link are reported.
pub(super) const MOST_ERRORS: usize = 20;

/// What came of filling a buffer.
#[derive(Default)]
pub(crate) struct FillOutcome {
    pub errors: Vec<WriteError>,
    /// Whether it used an address that is not final, and must be filled again.
    pub is_late: bool,
}

impl FillOutcome {
    #[cold]
    pub fn fail(&mut self, error: WriteError) {
        if self.errors.len() < MOST_ERRORS {
            self.errors.push(error);
        }
    }

    pub fn fail_to_reach(&mut self, what: &str, from: u64, to: u64) {
        self.fail(WriteError::OutOfReach { what: what.to_owned(), from, to });
    }
}
