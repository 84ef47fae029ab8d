//! Follows the pointer to a kernel's hidden arguments through a function, to tell which of them it reads.
//!
//! The pointer arrives in scalar registers, and may be copied, spilled to a lane of a vector register, advanced and
//! passed on to a callee. This is a forward data-flow analysis of the places that may hold its low half. A pointer
//! that goes anywhere else has escaped, and then any argument may be read.

use std::collections::{BTreeMap, BTreeSet};

use super::flow::BasicBlock;
use super::instruction::{IMPLICIT_ARGUMENT_POINTER, Instruction, MemoryFormat, OpcodeRole, Operand};
use crate::target::processor::Family;

/// The hidden arguments take up to 64 words.
const HIDDEN_WORDS: i64 = 64;

/// Where a function finds the arguments of its kernel on entry.
#[derive(Clone, Copy)]
pub(crate) struct ArgumentPointer {
    pub register: u8,
    /// How far behind that address the hidden arguments start.
    pub hidden_offset: u32,
}

impl ArgumentPointer {
    /// What the calling convention gives to any function that is not a kernel.
    pub const OF_FUNCTION: Self = Self { register: IMPLICIT_ARGUMENT_POINTER, hidden_offset: 0 };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct HiddenReads {
    /// A bit for each word that is loaded from a constant offset.
    words: u64,
    /// Whether it may load the address of a buffer from any offset.
    pub has_escaped: bool,
}

impl HiddenReads {
    /// For code that cannot be examined.
    pub const UNKNOWN: Self = Self { words: 0, has_escaped: true };

    /// Whether it loads from the argument at `offset`.
    pub fn includes(self, offset: u32, size: u32) -> bool {
        self.words & word_mask(offset.into(), size) != 0
    }
}

/// The bits of the words that some bytes lie in.
fn word_mask(offset: i64, size: u32) -> u64 {
    let first = offset.div_euclid(4).max(0);
    let last = (offset + i64::from(size) - 1).div_euclid(4).min(HIDDEN_WORDS - 1);
    (first..=last).fold(0, |mask, word| mask | 1 << word)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PointerHolder {
    Register(u8),
    Lane {
        register: u8,
        lane: i32,
    },
    /// That lane of a vector register which has been copied or spilled as a whole, and may come back as any other.
    SpilledLane(i32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct TracedPointer {
    /// The constant part of its distance from the hidden arguments. It is negative for the explicit ones.
    offset: i64,
    /// Whether something else has been added.
    is_indexed: bool,
}

impl TracedPointer {
    /// Indexing stays within the explicit arguments or the hidden ones, so only that difference is kept.
    fn join(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let is_hidden = self.offset >= 0 || other.offset >= 0;
        Self {
            offset: if is_hidden { 0 } else { self.offset.min(other.offset).max(i32::MIN.into()) },
            is_indexed: true,
        }
    }
}

type HeldPointers = BTreeMap<PointerHolder, TracedPointer>;

/// Says whether `state` changed.
fn include(state: &mut HeldPointers, holder: PointerHolder, pointer: TracedPointer) -> bool {
    let joined = state.get(&holder).map_or(pointer, |old| old.join(pointer));
    state.insert(holder, joined) != Some(joined)
}

pub(super) fn trace(
    family: Family,
    code: &[u8],
    instructions: &[Instruction],
    blocks: &[BasicBlock],
    entry: ArgumentPointer,
) -> HiddenReads {
    let mut tracer = PointerTracer { family, code, reads: HiddenReads::default() };
    let mut states = vec![HeldPointers::new(); blocks.len()];
    let pointer = TracedPointer { offset: -i64::from(entry.hidden_offset), is_indexed: false };
    states[0].insert(PointerHolder::Register(entry.register), pointer);
    let mut pending = BTreeSet::from([0]);
    while let Some(block) = pending.pop_first() {
        let mut state = states[block].clone();
        for instruction in &instructions[blocks[block].instructions.clone()] {
            tracer.step(instruction, &mut state);
        }
        if tracer.reads.has_escaped {
            break;
        }
        for &next in &blocks[block].successors {
            for (&holder, &pointer) in &state {
                if include(&mut states[next], holder, pointer) {
                    pending.insert(next);
                }
            }
        }
    }
    tracer.reads
}

struct PointerTracer<'c> {
    family: Family,
    code: &'c [u8],
    reads: HiddenReads,
}

impl PointerTracer<'_> {
    fn step(&mut self, instruction: &Instruction, state: &mut HeldPointers) {
        if state.is_empty() {
            return;
        }
        let copies = self.copies_made_by(instruction, state);
        for register in instruction.scalars_written() {
            state.remove(&PointerHolder::Register(register));
        }
        state.extend(copies);
    }

    /// Notes what the instruction reads, and gives the places that hold the pointer anew after it.
    fn copies_made_by(
        &mut self,
        instruction: &Instruction,
        state: &mut HeldPointers,
    ) -> Vec<(PointerHolder, TracedPointer)> {
        let [result, left, right, ..] = instruction.operands;
        let held = |register: u8| state.get(&PointerHolder::Register(register)).copied();
        let source = instruction.scalars_read().find_map(held);
        let result_register = result.register().filter(|&register| instruction.writes(register));
        let to_result = |pointer| Vec::from_iter(result_register.map(PointerHolder::Register).zip(pointer));

        match (instruction.role, result, left, right.constant()) {
            (OpcodeRole::Move, ..) => {
                let moves = instruction.scalars_written().zip(instruction.scalars_read());
                moves.filter_map(|(to, from)| Some((PointerHolder::Register(to), held(from)?))).collect()
            }
            (OpcodeRole::AddImmediate, ..) => {
                let advance =
                    |old: TracedPointer| TracedPointer { offset: old.offset + i64::from(instruction.immediate), ..old };
                to_result(result_register.and_then(held).map(advance))
            }
            (OpcodeRole::WriteLane, Operand::Vector { first: register, .. }, _, Some(lane)) => {
                let holder = PointerHolder::Lane { register, lane };
                state.remove(&holder);
                Vec::from_iter(source.map(|pointer| (holder, pointer)))
            }
            (OpcodeRole::ReadLane, _, Operand::Vector { first: register, .. }, Some(lane)) => {
                let holders = [PointerHolder::Lane { register, lane }, PointerHolder::SpilledLane(lane)];
                to_result(holders.iter().filter_map(|holder| state.get(holder).copied()).reduce(TracedPointer::join))
            }
            _ => {
                spill_lanes(instruction, state);
                let Some(source) = source else { return Vec::new() };
                if instruction.memory != MemoryFormat::Other {
                    self.note_load(instruction, source);
                    Vec::new()
                } else if instruction.operands.iter().any(|operand| operand.is_vector()) {
                    let constant = instruction.operands.iter().find_map(|operand| operand.constant());
                    self.reads.has_escaped |= source.offset + i64::from(constant.unwrap_or(0).max(0)) >= 0;
                    Vec::new()
                } else {
                    to_result(Some(compute(instruction, source)))
                }
            }
        }
    }

    fn note_load(&mut self, instruction: &Instruction, pointer: TracedPointer) {
        let displacement = self.displacement(instruction);
        let offset = pointer.offset + displacement.offset;
        let words = match instruction.operands[0] {
            Operand::Scalar { count, .. } | Operand::Vector { count, .. } | Operand::Accumulation { count, .. } => {
                count
            }
            _ => u8::MAX,
        };
        if !pointer.is_indexed && !displacement.is_indexed {
            self.reads.words |= word_mask(offset, 4 * u32::from(words));
        } else if offset >= 0 && words > 1 {
            // A load of one word or less fetches no address. That is how `blockDim` is read.
            self.reads.has_escaped = true;
        }
    }

    /// What a load adds to its scalar address.
    fn displacement(&self, instruction: &Instruction) -> TracedPointer {
        let bytes = &self.code[instruction.offset..instruction.end()];
        let raw = bytes.iter().rev().fold(0, |raw, &byte| raw << 8 | u128::from(byte));
        let unsigned = |position: u32, width: u32| (raw >> position) as i64 & ((1 << width) - 1);
        let signed = |position: u32, width: u32| unsigned(position, width) << (64 - width) >> (64 - width);
        match (instruction.memory, self.family) {
            (MemoryFormat::Global, Family::Gfx12) => TracedPointer { offset: signed(72, 24), is_indexed: true },
            (MemoryFormat::Global, Family::Gfx10) => TracedPointer { offset: signed(0, 12), is_indexed: true },
            (MemoryFormat::Global, _) => TracedPointer { offset: signed(0, 13), is_indexed: true },
            // The SOFFSET field names a register, or else the null register.
            (_, Family::Gfx12) => TracedPointer { offset: signed(32, 24), is_indexed: unsigned(57, 7) != 124 },
            (_, Family::Gfx11) => TracedPointer { offset: signed(32, 21), is_indexed: unsigned(57, 7) != 124 },
            (_, Family::Gfx10) => TracedPointer { offset: signed(32, 21), is_indexed: unsigned(57, 7) != 125 },
            // Without the IMM bit the offset field names a register. The SOE bit adds one.
            _ if unsigned(17, 1) == 0 => TracedPointer { offset: 0, is_indexed: true },
            _ => TracedPointer { offset: signed(32, 21), is_indexed: unsigned(14, 1) != 0 },
        }
    }
}

/// The result of scalar arithmetic on a pointer.
fn compute(instruction: &Instruction, source: TracedPointer) -> TracedPointer {
    let constant = instruction.operands.iter().find_map(|operand| operand.constant()).map(i64::from);
    match (instruction.role, constant) {
        (OpcodeRole::Add, Some(added)) => TracedPointer { offset: source.offset + added, ..source },
        _ => TracedPointer { offset: source.offset + constant.unwrap_or(0).max(0), is_indexed: true },
    }
}

/// A vector register that is used as a whole may take its lanes to another.
fn spill_lanes(instruction: &Instruction, state: &mut HeldPointers) {
    for operand in instruction.operands {
        let Operand::Vector { first: register, .. } = operand else { continue };
        let lanes = PointerHolder::Lane { register, lane: i32::MIN }..=PointerHolder::Lane { register, lane: i32::MAX };
        while let Some((&holder @ PointerHolder::Lane { lane, .. }, &pointer)) = state.range(lanes.clone()).next() {
            state.remove(&holder);
            include(state, PointerHolder::SpilledLane(lane), pointer);
        }
    }
}
