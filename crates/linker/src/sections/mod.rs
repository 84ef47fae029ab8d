//! Which input sections stay, and what their relocations need.
//!
//! The passes are `classify`, `mark`, `merge` and `icf`, in that order. `explain` words the errors that marking finds.

mod bins;
mod classify;
mod constructors;
mod descriptions;
mod eh_frame;
pub(crate) mod explain;
mod gathered;
mod groups;
pub(crate) mod icf;
mod input_section;
pub(crate) mod mark;
pub(crate) mod merge;
mod plain_uses;
mod scanner;
pub(crate) mod split_stack;
mod tail;

pub(crate) use self::bins::{Bin, BinDistinction, Bins};
pub(crate) use self::classify::classify;
pub(crate) use self::constructors::{marker_of, priority_of};
pub(crate) use self::eh_frame::{EhRecord, FUNCTION_FIELD, Fde};
pub(crate) use self::explain::{SymbolDescription, defined_in, describe, relocation_name};
pub(crate) use self::gathered::make_gathered_roots;
pub(crate) use self::icf::FoldedSections;
pub(crate) use self::input_section::{HIP_FAT_BINARY, InputSections, SectionRole, TAIL_NAMES};
pub(crate) use self::mark::{IgnoredRelocations, LiveMarks, RelativeCount, SectionState, SymbolNeeds};
pub(crate) use self::merge::{MergedSections, SectionPieces};
pub(crate) use self::plain_uses::{PlainUses, UNUSUAL};
pub(crate) use self::scanner::{FileScanner, GotRelaxation, RelocationAction, RelocationScanner, RelocationTarget};
pub use self::tail::{Payload, TailId, TailSection};
