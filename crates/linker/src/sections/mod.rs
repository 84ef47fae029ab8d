//! Which input sections stay, and what their relocations need.
//!
//! The passes are `classify`, `mark`, `merge` and `icf`, in that order. `explain` words the errors that marking finds.

mod bins;
mod classify;
mod constructors;
mod eh_frame;
pub(crate) mod explain;
mod gathered;
mod groups;
pub(crate) mod icf;
mod input_section;
pub(crate) mod mark;
pub(crate) mod merge;
mod scanner;
mod tail;

pub(crate) use self::bins::{Bin, Distinction};
pub(crate) use self::classify::classify;
pub(crate) use self::constructors::{marker_of, priority_of};
pub(crate) use self::eh_frame::{Fde, Record};
pub(crate) use self::explain::{SymbolDescription, defined_in, describe, relocation_name};
pub(crate) use self::gathered::make_gathered_roots;
pub(crate) use self::icf::Folded;
pub(crate) use self::input_section::{Role, Sections, TAIL_NAME};
pub(crate) use self::mark::{Marks, Needs, RelativeCount};
pub(crate) use self::merge::{Merged, Pieces};
pub(crate) use self::scanner::{Action, FileRules, Referent, Relaxation, Rules, is_packable};
pub use self::tail::{Payload, TailId, TailSection};
