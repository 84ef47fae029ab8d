//! Which of its kernel's hidden arguments some code reads.

use crate::code_object::decode::HiddenReads;
use crate::metadata::hidden_arguments::HiddenArguments;
use crate::target::header::TargetHeader;

#[derive(Clone, Copy, Default)]
pub(super) struct HiddenArgumentUse {
    pub certain: HiddenArguments,
    /// Those too that a pointer which has escaped may lead to.
    pub possible: HiddenArguments,
}

impl HiddenArgumentUse {
    pub fn new(reads: HiddenReads, header: TargetHeader, has_printf_formats: bool) -> Self {
        let mut candidates = HiddenArguments::all();
        if HiddenArguments::buffers_share_a_slot(header) {
            // The code means the buffer that its own compiler would have listed.
            candidates -=
                if has_printf_formats { HiddenArguments::HOSTCALL_BUFFER } else { HiddenArguments::PRINTF_BUFFER };
        }
        let is_read = |argument: &HiddenArguments| {
            argument.slot(header).is_some_and(|slot| reads.includes(slot.offset, slot.size))
        };
        let certain = candidates.iter().filter(is_read).collect();
        Self { certain, possible: if reads.has_escaped { candidates } else { certain } }
    }

    pub fn union(self, other: Self) -> Self {
        Self { certain: self.certain | other.certain, possible: self.possible | other.possible }
    }
}
