//! The hidden arguments in a kernel's note entry: those that a link may add or remove, and how it does so.

use bitflags::bitflags;

use super::message_pack::{EncodedValue, encode_array, encode_map, encode_number, encode_text};
use crate::target::header::TargetHeader;

pub(crate) const ARGUMENTS: &[u8] = b".args";
/// Before code object version 5, every slot is listed, and an unused one is of this kind.
const UNUSED_KIND: &[u8] = b"hidden_none";
/// The kinds that come first, from version 5 on and before it.
const FIRST_KIND: &[u8] = b"hidden_block_count_x";
const OLD_FIRST_KIND: &[u8] = b"hidden_global_offset_x";

/// The kinds that a link may add or remove.
const PRINTF_KIND: &[u8] = b"hidden_printf_buffer";
const HOSTCALL_KIND: &[u8] = b"hidden_hostcall_buffer";
const MULTIGRID_KIND: &[u8] = b"hidden_multigrid_sync_arg";
const HEAP_KIND: &[u8] = b"hidden_heap_v1";
const DYNAMIC_LDS_KIND: &[u8] = b"hidden_dynamic_lds_size";

bitflags! {
    /// The hidden arguments that a compiler lists only if it sees a need for them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct HiddenArguments: u8 {
        const PRINTF_BUFFER = 1;
        const HOSTCALL_BUFFER = 1 << 1;
        const MULTIGRID_SYNC = 1 << 2;
        const HEAP = 1 << 3;
        const DYNAMIC_LDS_SIZE = 1 << 4;
    }
}

/// Where an argument is among the hidden ones.
#[derive(Clone, Copy)]
pub(crate) struct HiddenArgumentSlot {
    pub offset: u32,
    pub size: u32,
    value_kind: &'static [u8],
}

impl HiddenArguments {
    /// Whether the printf buffer and the hostcall buffer exclude each other.
    pub fn buffers_share_a_slot(header: TargetHeader) -> bool {
        header.code_object_version() < 5
    }

    /// The slot of a single argument, if the code object version has one.
    pub fn slot(self, header: TargetHeader) -> Option<HiddenArgumentSlot> {
        let slot = |value_kind, offset, size| Some(HiddenArgumentSlot { offset, size, value_kind });
        if header.code_object_version() < 5 {
            return match self {
                Self::PRINTF_BUFFER => slot(PRINTF_KIND, 24, 8),
                Self::HOSTCALL_BUFFER => slot(HOSTCALL_KIND, 24, 8),
                Self::MULTIGRID_SYNC => slot(MULTIGRID_KIND, 48, 8),
                _ => None,
            };
        }
        match self {
            Self::PRINTF_BUFFER => slot(PRINTF_KIND, 72, 8),
            Self::HOSTCALL_BUFFER => slot(HOSTCALL_KIND, 80, 8),
            Self::MULTIGRID_SYNC => slot(MULTIGRID_KIND, 88, 8),
            Self::HEAP => slot(HEAP_KIND, 96, 8),
            Self::DYNAMIC_LDS_SIZE => slot(DYNAMIC_LDS_KIND, 120, 4),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ArgumentChanges {
    pub added: HiddenArguments,
    pub removed: HiddenArguments,
}

/// The hidden arguments of one kernel.
pub(crate) struct HiddenBlock {
    /// Where they start among its arguments.
    pub offset: u32,
    pub listed: HiddenArguments,
    /// Those that its kernarg segment has room for.
    pub available: HiddenArguments,
}

/// One item of `.args`.
struct KernelArgument<'a> {
    encoded: EncodedValue<'a>,
    offset: u64,
    value_kind: &'a [u8],
}

fn value_of<'a>(map: EncodedValue<'a>, key: &[u8]) -> Option<EncodedValue<'a>> {
    let (_, value) = map.entries().ok()?.into_iter().find(|&(name, _)| name == key)?;
    Some(value)
}

fn read_arguments(kernel: EncodedValue<'_>) -> Option<Vec<KernelArgument<'_>>> {
    let read = |encoded| {
        let offset = value_of(encoded, b".offset")?.number()?;
        Some(KernelArgument { encoded, offset, value_kind: value_of(encoded, b".value_kind")?.text()? })
    };
    value_of(kernel, ARGUMENTS)?.items().ok()?.into_iter().map(read).collect()
}

impl HiddenBlock {
    /// `None` if the note entry lists no hidden arguments.
    pub fn read(kernel: EncodedValue<'_>, header: TargetHeader) -> Option<Self> {
        let arguments = read_arguments(kernel)?;
        let first_kind = if header.code_object_version() >= 5 { FIRST_KIND } else { OLD_FIRST_KIND };
        let offset = arguments.iter().find(|argument| argument.value_kind == first_kind)?.offset;
        let room = value_of(kernel, b".kernarg_segment_size")?.number()?.saturating_sub(offset);

        let mut block = Self {
            offset: offset.try_into().ok()?,
            listed: HiddenArguments::empty(),
            available: HiddenArguments::empty(),
        };
        for hidden in HiddenArguments::all() {
            let Some(slot) = hidden.slot(header) else { continue };
            block.listed.set(hidden, arguments.iter().any(|argument| argument.value_kind == slot.value_kind));
            block.available.set(hidden, u64::from(slot.offset + slot.size) <= room);
        }
        Some(block)
    }
}

impl ArgumentChanges {
    /// The new value of `.args` for a note entry.
    pub fn apply(self, kernel: EncodedValue<'_>, header: TargetHeader) -> Option<Vec<u8>> {
        let start = u64::from(HiddenBlock::read(kernel, header)?.offset);
        let arguments = read_arguments(kernel)?;
        let mut items = Vec::new();
        for argument in arguments {
            items.push(EncodedArgument { offset: argument.offset, bytes: argument.encoded.0.to_vec() });
        }
        for hidden in self.removed {
            let slot = hidden.slot(header)?;
            if header.code_object_version() < 5 {
                fill_slot(&mut items, start, HiddenArgumentSlot { value_kind: UNUSED_KIND, ..slot });
            } else {
                items.retain(|item| item.offset != start + u64::from(slot.offset));
            }
        }
        // An added argument may take the slot of a removed one, so it comes second.
        for hidden in self.added {
            fill_slot(&mut items, start, hidden.slot(header)?);
        }
        let encoded: Vec<_> = items.into_iter().map(|item| item.bytes).collect();
        Some(encode_array(&encoded))
    }
}

/// An item of the new `.args`.
struct EncodedArgument {
    offset: u64,
    bytes: Vec<u8>,
}

/// Lists `slot` in place of whatever is at its offset. The hidden arguments begin at `start`.
fn fill_slot(items: &mut Vec<EncodedArgument>, start: u64, slot: HiddenArgumentSlot) {
    let offset = start + u64::from(slot.offset);
    items.retain(|item| item.offset != offset);
    let bytes = encode_map(&[
        (b".offset", encode_number(offset)),
        (b".size", encode_number(slot.size.into())),
        (b".value_kind", encode_text(slot.value_kind)),
    ]);
    let position = items.partition_point(|item| item.offset < offset);
    items.insert(position, EncodedArgument { offset, bytes });
}
