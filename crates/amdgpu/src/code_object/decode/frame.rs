//! How a function uses the stack pointer.
//!
//! A kernel sets it to the end of its frame. A function that makes calls adds the size of its frame to it. A leaf
//! does neither, so its frame shows only if every access is at a fixed distance from the stack pointer. A caller
//! stores the arguments that do not fit in registers above the stack pointer, in the frame of its callee.

use std::collections::BTreeMap;

use super::instruction::{BASE_POINTER, FRAME_POINTER, Instruction, OpcodeRole, Operand, STACK_POINTER, StackAccess};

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
    /// The end of the arguments that it stores for its callees. `None` if the address of one is computed.
    pub outgoing_arguments: Option<u32>,
}

/// The widest access to the stack.
const LARGEST_ACCESS: u32 = 16;

pub(super) fn examine(instructions: &[Instruction]) -> StackUse {
    let mut stack = StackUse::default();
    let mut has_frame_pointer = false;
    for instruction in instructions {
        stack.is_flat |= instruction.role == OpcodeRole::Scratch;
        if instruction.writes(STACK_POINTER) {
            match change(instruction) {
                StackPointerChange::Advance(amount) => {
                    stack.is_dynamic |= stack.advance.is_some();
                    stack.advance = Some(stack.advance.unwrap_or(0).saturating_add(amount));
                }
                StackPointerChange::Restore => {}
                StackPointerChange::Computed => stack.is_dynamic = true,
            }
        } else if instruction.reads(STACK_POINTER) || has_frame_pointer && instruction.reads(FRAME_POINTER) {
            match instruction.stack_access {
                StackAccess::Fixed(offset) => {
                    stack.extent = stack.extent.max(offset.max(0) as u32 + bytes(instruction))
                }
                _ if instruction.role == OpcodeRole::Move && instruction.writes(FRAME_POINTER) => {
                    has_frame_pointer = true
                }
                _ => stack.computes_addresses = true,
            }
        }
    }
    stack.outgoing_arguments = outgoing_arguments(instructions);
    stack
}

/// Once the prologue has moved the stack pointer, a function reaches its own frame through the frame pointer.
fn outgoing_arguments(instructions: &[Instruction]) -> Option<u32> {
    let mut end = 0;
    // The registers that hold the stack pointer plus a constant, which is how a flat stack is addressed.
    let mut distances = BTreeMap::from([(STACK_POINTER, 0)]);
    for instruction in instructions.iter().skip_while(|instruction| !instruction.writes(STACK_POINTER)) {
        if instruction.writes(STACK_POINTER) {
            continue;
        }
        let base = distances.iter().find(|(register, _)| instruction.reads(**register)).map(|(_, &distance)| distance);
        distances.retain(|&register, _| !instruction.writes(register));
        let Some(base) = base else { continue };
        let [result, left, right, ..] = instruction.operands;
        if let StackAccess::Fixed(offset) = instruction.stack_access {
            end = u32::max(end, u32::saturating_add(base, offset.max(0) as u32 + bytes(instruction)));
        } else if instruction.reads(STACK_POINTER) && matches!(instruction.role, OpcodeRole::Add | OpcodeRole::Move) {
            let added = if instruction.role == OpcodeRole::Add { right.constant().or(left.constant())? } else { 0 };
            let distance = u32::try_from(added).ok()?;
            distances.insert(result.register()?, distance);
            end = end.max(distance + LARGEST_ACCESS);
        } else {
            return None;
        }
    }
    Some(end)
}

enum StackPointerChange {
    Advance(u32),
    Restore,
    Computed,
}

fn change(instruction: &Instruction) -> StackPointerChange {
    let [_, left, right, ..] = instruction.operands;
    let amount = match (instruction.role, left.register()) {
        (OpcodeRole::MoveImmediate | OpcodeRole::AddImmediate, _) => Some(instruction.immediate.into()),
        (OpcodeRole::Move, Some(FRAME_POINTER | BASE_POINTER)) => return StackPointerChange::Restore,
        (OpcodeRole::Move, _) => left.constant(),
        (OpcodeRole::Add, Some(STACK_POINTER)) => right.constant(),
        (OpcodeRole::Subtract, Some(STACK_POINTER)) => right.constant().map(i32::wrapping_neg),
        _ => None,
    };
    let Some(amount) = amount else { return StackPointerChange::Computed };
    // A negative amount gives the frame back.
    u32::try_from(amount).map_or(StackPointerChange::Restore, StackPointerChange::Advance)
}

/// The most that a memory instruction can move for one work-item.
fn bytes(instruction: &Instruction) -> u32 {
    let registers = instruction.operands.iter().map(|operand| match *operand {
        Operand::Vector { count, .. } | Operand::Accumulation { count, .. } => u32::from(count),
        _ => 0,
    });
    4 * registers.max().unwrap_or(1)
}
