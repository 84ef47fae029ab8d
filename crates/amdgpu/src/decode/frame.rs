//! How a function uses the stack pointer.
//!
//! A kernel sets it to the end of its frame. A function that makes calls adds the size of its frame to it. A leaf
//! does neither, so its frame shows only if every access is at a fixed distance from the stack pointer.

use super::instruction::{BASE_POINTER, FRAME_POINTER, Instruction, Operand, Role, STACK_POINTER, StackAccess};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct StackUse {
    /// The constant that the stack pointer is set to or raised by. It counts the bytes of a whole wave,
    /// unless the stack is flat.
    pub advance: Option<u32>,
    /// The end of the furthest access at a fixed distance, in the bytes of one work-item.
    pub extent: u32,
    /// Whether an address in the frame is computed, so that `extent` says too little.
    pub computes_addresses: bool,
    /// Whether the stack pointer changes in any other way, as for `alloca`.
    pub is_dynamic: bool,
    /// Whether it has instructions that only a flat stack is reached with.
    pub is_flat: bool,
}

pub(super) fn examine(instructions: &[Instruction]) -> StackUse {
    let mut stack = StackUse::default();
    let mut has_frame_pointer = false;
    for instruction in instructions {
        stack.is_flat |= instruction.role == Role::Scratch;
        if instruction.writes(STACK_POINTER) {
            match change(instruction) {
                Change::Advance(amount) => {
                    stack.is_dynamic |= stack.advance.is_some();
                    stack.advance = Some(stack.advance.unwrap_or(0).saturating_add(amount));
                }
                Change::Restore => {}
                Change::Computed => stack.is_dynamic = true,
            }
        } else if instruction.reads(STACK_POINTER) || has_frame_pointer && instruction.reads(FRAME_POINTER) {
            match instruction.stack_access {
                StackAccess::Fixed(offset) => {
                    stack.extent = stack.extent.max(offset.max(0) as u32 + bytes(instruction))
                }
                _ if instruction.role == Role::Move && instruction.writes(FRAME_POINTER) => has_frame_pointer = true,
                _ => stack.computes_addresses = true,
            }
        }
    }
    stack
}

enum Change {
    Advance(u32),
    Restore,
    Computed,
}

fn change(instruction: &Instruction) -> Change {
    let [_, left, right, ..] = instruction.operands;
    let amount = match (instruction.role, left.register()) {
        (Role::MoveImmediate | Role::AddImmediate, _) => Some(instruction.immediate.into()),
        (Role::Move, Some(FRAME_POINTER | BASE_POINTER)) => return Change::Restore,
        (Role::Move, _) => left.constant(),
        (Role::Add, Some(STACK_POINTER)) => right.constant(),
        (Role::Subtract, Some(STACK_POINTER)) => right.constant().map(i32::wrapping_neg),
        _ => None,
    };
    amount.map_or(Change::Computed, |amount| u32::try_from(amount).map_or(Change::Restore, Change::Advance))
}

/// The most that a memory instruction can move for one work-item.
fn bytes(instruction: &Instruction) -> u32 {
    let registers = instruction.operands.iter().map(|operand| match *operand {
        Operand::Vector { count, .. } | Operand::Accumulation { count, .. } => u32::from(count),
        _ => 0,
    });
    4 * registers.max().unwrap_or(1)
}
