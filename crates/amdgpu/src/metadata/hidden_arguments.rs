//! The hidden arguments in a kernel's note entry: those that a link may add or remove, and how it does so.

use bitflags::bitflags;

use crate::metadata::message_pack::{Value, encode_array, encode_map, encode_number, encode_text};
use crate::target::target_id::Header;

pub(crate) const ARGUMENTS: &[u8] = b".args";
/// Before code object version 5, every slot is listed, and an unused one is of this kind.
const UNUSED_KIND: &[u8] = b"hidden_none";
/// The kinds that come first, from version 5 on and before it.
const FIRST_KIND: &[u8] = b"hidden_block_count_x";
const OLD_FIRST_KIND: &[u8] = b"hidden_global_offset_x";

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
pub(crate) struct Slot {
    pub offset: u32,
    pub size: u32,
    value_kind: &'static [u8],
}

impl HiddenArguments {
    /// Whether the printf buffer and the hostcall buffer exclude each other.
    pub fn buffers_share_a_slot(header: Header) -> bool {
        header.code_object_version() < 5
    }

    /// The slot of a single argument, if the code object version has one.
    pub fn slot(self, header: Header) -> Option<Slot> {
        let (value_kind, size, offset, old_offset): (&[u8], _, _, _) = match self {
            Self::PRINTF_BUFFER => (b"hidden_printf_buffer", 8, 72, Some(24)),
            Self::HOSTCALL_BUFFER => (b"hidden_hostcall_buffer", 8, 80, Some(24)),
            Self::MULTIGRID_SYNC => (b"hidden_multigrid_sync_arg", 8, 88, Some(48)),
            Self::HEAP => (b"hidden_heap_v1", 8, 96, None),
            Self::DYNAMIC_LDS_SIZE => (b"hidden_dynamic_lds_size", 4, 120, None),
            _ => return None,
        };
        let offset = if header.code_object_version() >= 5 { offset } else { old_offset? };
        Some(Slot { offset, size, value_kind })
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
struct Argument<'a> {
    encoded: Value<'a>,
    offset: u64,
    value_kind: &'a [u8],
}

fn value_of<'a>(map: Value<'a>, key: &[u8]) -> Option<Value<'a>> {
    map.entries().ok()?.into_iter().find(|entry| entry.0 == key).map(|entry| entry.1)
}

fn read_arguments(kernel: Value<'_>) -> Option<Vec<Argument<'_>>> {
    let read = |encoded| {
        let offset = value_of(encoded, b".offset")?.number()?;
        Some(Argument { encoded, offset, value_kind: value_of(encoded, b".value_kind")?.text()? })
    };
    value_of(kernel, ARGUMENTS)?.items().ok()?.into_iter().map(read).collect()
}

impl HiddenBlock {
    /// `None` if the note entry lists no hidden arguments.
    pub fn read(kernel: Value<'_>, header: Header) -> Option<Self> {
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
    pub fn apply(self, kernel: Value<'_>, header: Header) -> Option<Vec<u8>> {
        let start = u64::from(HiddenBlock::read(kernel, header)?.offset);
        let arguments = read_arguments(kernel)?;
        let mut items: Vec<_> =
            arguments.iter().map(|argument| (argument.offset, argument.encoded.0.to_vec())).collect();
        // An added argument may take the slot of a removed one, so it comes second.
        let removed = self.removed.iter().map(|hidden| (hidden, false));
        for (hidden, is_added) in removed.chain(self.added.iter().map(|hidden| (hidden, true))) {
            let slot = hidden.slot(header)?;
            let offset = start + u64::from(slot.offset);
            items.retain(|item| item.0 != offset);
            if is_added || header.code_object_version() < 5 {
                let encoded = encode_map(&[
                    (b".offset", encode_number(offset)),
                    (b".size", encode_number(slot.size.into())),
                    (b".value_kind", encode_text(if is_added { slot.value_kind } else { UNUSED_KIND })),
                ]);
                items.insert(items.partition_point(|item| item.0 < offset), (offset, encoded));
            }
        }
        Some(encode_array(&Vec::from_iter(items.into_iter().map(|item| item.1))))
    }
}
