//! What can come of filling a part of the output.

use crate::base::elf::Rela;
use crate::base::ids::SectionId;
use crate::target::Unstorable;

pub(crate) enum Problem {
    Relocation {
        section: SectionId,
        relocation: Rela,
        cause: Cause,
    },
    /// One of the linker's own 32-bit offsets does not span two addresses.
    OutOfReach {
        what: String,
        from: u64,
        to: u64,
    },
    Other(String),
}

pub(crate) enum Cause {
    Overflow { value: i64, least: i64, greatest: i64, from: u64, to: u64 },
    OutsideSection,
    OutsideTarget,
    NotRelative,
    Unsupported,
}

impl Cause {
    pub fn from_store(cause: Unstorable, from: u64, to: u64) -> Self {
        match cause {
            Unstorable::OutOfRange { value, least, greatest } => Self::Overflow { value, least, greatest, from, to },
            Unstorable::OutsideSection => Self::OutsideSection,
        }
    }
}

/// How many problems one task keeps. Only the first few of a link are reported.
pub(super) const MOST_PROBLEMS: usize = 20;

/// What came of filling a buffer.
#[derive(Default)]
pub(crate) struct Outcome {
    pub problems: Vec<Problem>,
    /// Whether it used an address that is not final, and must be filled again.
    pub is_late: bool,
}

impl Outcome {
    #[cold]
    pub fn fail(&mut self, problem: Problem) {
        if self.problems.len() < MOST_PROBLEMS {
            self.problems.push(problem);
        }
    }

    pub fn fail_to_reach(&mut self, what: &str, from: u64, to: u64) {
        self.fail(Problem::OutOfReach { what: what.to_owned(), from, to });
    }
}
