//! Follows code addresses through a function, to tell what it calls from what it only takes the address of.
//!
//! Every call goes through a pair of scalar registers, so a direct call looks like one through a pointer: its
//! address may have been computed long before, copied, or spilled to a lane of a vector register. This is a forward
//! data-flow analysis of which addresses each such place may hold. Only the low half of an address is followed.
//! Whatever it loses track of counts as both called and taken.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::instruction::{Instruction, OpcodeRole, Operand, RETURN_ADDRESS};

/// The address of some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CodeAddress<T> {
    /// What a relocation refers to.
    Relocated(T),
    /// A distance from the start of this function, which the assembler worked out.
    Relative(i64),
}

/// A relocation in a function.
#[derive(Clone, Copy)]
pub(crate) struct CodeReference<T> {
    /// From the start of the function.
    pub offset: usize,
    /// The code that it refers to, if it refers to any.
    pub target: Option<T>,
}

#[derive(Debug)]
pub(crate) struct FunctionCalls<T> {
    pub called: BTreeSet<CodeAddress<T>>,
    /// Addresses that are stored, passed on or computed with.
    pub taken: BTreeSet<CodeAddress<T>>,
    /// Whether it calls an address that came from elsewhere.
    pub is_indirect: bool,
    /// Whether every distance that it branches or computes stays within it.
    pub is_movable: bool,
}

pub(super) struct BasicBlock {
    pub instructions: Range<usize>,
    /// Indices of blocks.
    pub successors: BTreeSet<usize>,
}

/// A place that can hold an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum AddressHolder {
    Register(u8),
    Lane { register: u8, lane: i32 },
}

/// What a place holds, if that may be a code address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum HeldAddress<T> {
    Known(CodeAddress<T>),
    /// Whatever any of the ways into this block leaves in this place. With a set of addresses instead, a switch
    /// over a thousand callees would carry them all through each of its blocks.
    Merged(usize, AddressHolder),
}

type HeldAddresses<T> = BTreeMap<AddressHolder, HeldAddress<T>>;

struct PossibleAddresses<T> {
    known: BTreeSet<CodeAddress<T>>,
    /// Whether a value may also be something that is no known address.
    has_unknown: bool,
}

struct AddressTracer<'f, T> {
    instructions: &'f [Instruction],
    relocations: &'f [CodeReference<T>],
    size: i64,
    is_movable: bool,
    /// What each merged value may be. Here and below, `None` is something that is no known address.
    merges: BTreeMap<HeldAddress<T>, Vec<Option<HeldAddress<T>>>>,
    called: Vec<Option<HeldAddress<T>>>,
    taken: Vec<Option<HeldAddress<T>>>,
}

pub(super) struct ControlFlow<T> {
    pub calls: FunctionCalls<T>,
    /// Only this analysis can tell where a long branch leads, so it also finds the blocks.
    pub blocks: Vec<BasicBlock>,
}

pub(super) fn trace<T: Copy + Ord>(instructions: &[Instruction], relocations: &[CodeReference<T>]) -> ControlFlow<T> {
    let mut tracer = AddressTracer {
        instructions,
        relocations,
        size: instructions.last().map_or(0, |last| last.end() as i64),
        is_movable: true,
        merges: BTreeMap::new(),
        called: Vec::new(),
        taken: Vec::new(),
    };
    tracer.note_stray_relocations();
    let blocks = tracer.run();
    let called = tracer.expand(tracer.called.clone());
    let taken = tracer.expand(tracer.taken.clone());
    let calls = FunctionCalls {
        called: called.known,
        taken: taken.known,
        is_indirect: called.has_unknown,
        is_movable: tracer.is_movable,
    };
    ControlFlow { calls, blocks }
}

impl<T: Copy + Ord> AddressTracer<'_, T> {
    fn run(&mut self) -> Vec<BasicBlock> {
        let leaders = self.find_leaders();
        let ends = leaders.iter().copied().skip(1).chain([self.instructions.len()]);
        let mut blocks = Vec::new();
        for (&start, end) in leaders.iter().zip(ends) {
            blocks.push(BasicBlock { instructions: start..end, successors: BTreeSet::new() });
        }
        let mut states: Vec<Option<HeldAddresses<T>>> = vec![None; blocks.len()];
        // Blocks that nothing seems to reach are traced too, last, in case a computed jump leads there.
        for seed in 0..blocks.len() {
            if states[seed].is_some() {
                continue;
            }
            let mut pending = BTreeSet::from([seed]);
            while let Some(index) = pending.pop_first() {
                let block = &mut blocks[index];
                let mut state = states[index].get_or_insert_default().clone();
                let mut targets = Vec::new();
                for instruction in block.instructions.clone() {
                    self.step(instruction, &mut state, &mut targets);
                }
                if self.instructions[block.instructions.end - 1].role.falls_through() {
                    targets.push(block.instructions.end);
                }
                for next in targets.iter().filter_map(|target| leaders.binary_search(target).ok()) {
                    block.successors.insert(next);
                    if self.join(next, &mut states[next], &state) {
                        pending.insert(next);
                    }
                }
            }
        }
        blocks
    }

    /// Widens `target`, the state on entering `block`, to allow for `source`, and says whether it changed.
    fn join(&mut self, block: usize, target: &mut Option<HeldAddresses<T>>, source: &HeldAddresses<T>) -> bool {
        let Some(target) = target else {
            *target = Some(source.clone());
            return true;
        };
        let mut changed = false;
        for holder in Vec::from_iter(target.keys().chain(source.keys()).copied()) {
            let old = target.get(&holder).copied();
            let new = source.get(&holder).copied();
            let merged = HeldAddress::Merged(block, holder);
            if old != new {
                changed |= target.insert(holder, merged) != Some(merged);
                let choices = self.merges.entry(merged).or_insert_with(|| vec![old]);
                if choices.last() != Some(&new) {
                    choices.push(new);
                }
            }
        }
        changed
    }

    /// Follows merged values back to all that they may be.
    fn expand(&self, mut values: Vec<Option<HeldAddress<T>>>) -> PossibleAddresses<T> {
        let mut seen = BTreeSet::new();
        while let Some(value) = values.pop() {
            if seen.insert(value) {
                values.extend(value.and_then(|value| self.merges.get(&value)).into_iter().flatten());
            }
        }
        let mut known = BTreeSet::new();
        for value in &seen {
            if let Some(HeldAddress::Known(address)) = value {
                known.insert(*address);
            }
        }
        PossibleAddresses { known, has_unknown: seen.contains(&None) }
    }

    /// The relocation at `offset`, if there is one.
    fn relocation_at(&self, offset: usize) -> Option<CodeReference<T>> {
        let index = self.relocations.binary_search_by_key(&offset, |relocation| relocation.offset).ok()?;
        Some(self.relocations[index])
    }

    fn index_at(&self, offset: i64) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |instruction| instruction.offset as i64).ok()
    }

    fn lose(&mut self, value: HeldAddress<T>) {
        self.called.push(Some(value));
        self.taken.push(Some(value));
    }

    /// Relocations anywhere but in the literal of a scalar move or addition are not followed.
    fn note_stray_relocations(&mut self) {
        for &CodeReference { offset, target } in self.relocations {
            let before = self.instructions.partition_point(|instruction| instruction.offset <= offset);
            let is_followed = self.instructions[..before].last().is_some_and(|instruction| {
                matches!(instruction.role, OpcodeRole::Add | OpcodeRole::Move) && instruction.offset + 4 == offset
            });
            if let Some(target) = target
                && !is_followed
            {
                self.lose(HeldAddress::Known(CodeAddress::Relocated(target)));
            }
        }
    }

    /// The indices of the instructions that start blocks, ascending.
    fn find_leaders(&mut self) -> Vec<usize> {
        let mut leaders = vec![0];
        let mut unexplained_getpcs = 0;
        for (index, instruction) in self.instructions.iter().enumerate() {
            if !instruction.role.falls_through() || instruction.role == OpcodeRole::Fork {
                leaders.push(index + 1);
            }
            if instruction.role == OpcodeRole::GetPc {
                unexplained_getpcs += 1;
            }
            if self.pc_of(index).is_some() {
                unexplained_getpcs -= 1;
            }
            if let Some(CodeAddress::Relative(target)) =
                self.branch_target(index).or_else(|| self.address_made_by(index))
            {
                leaders.extend(self.index_at(target));
                self.is_movable &= (0..self.size).contains(&target);
            }
        }
        self.is_movable &= unexplained_getpcs == 0;
        leaders.sort_unstable();
        leaders.dedup();
        leaders.retain(|&index| index < self.instructions.len());
        leaders
    }

    fn branch_target(&self, index: usize) -> Option<CodeAddress<T>> {
        let instruction = &self.instructions[index];
        let is_branch = matches!(instruction.role, OpcodeRole::Branch | OpcodeRole::Fork | OpcodeRole::NearCall);
        if !is_branch || self.relocation_at(instruction.offset).is_some() {
            return None;
        }
        Some(CodeAddress::Relative(instruction.end() as i64 + 4 * i64::from(instruction.immediate)))
    }

    /// If the instruction adds a constant to what `s_getpc_b64` has just given, that address.
    fn pc_of(&self, index: usize) -> Option<i64> {
        /// Sign extension and hints may stand between the two.
        const REACH: usize = 5;
        let instruction = &self.instructions[index];
        let [_, left, right, ..] = instruction.operands;
        if !matches!(instruction.role, OpcodeRole::Add | OpcodeRole::Subtract) {
            return None;
        }
        let register = left.register()?;
        let source = self.instructions[..index].iter().rev().take(REACH).find(|earlier| earlier.writes(register))?;
        let is_low_half = source.role == OpcodeRole::GetPc && source.operands[0].register() == Some(register);
        if is_low_half && right.constant().is_some() { Some(source.end() as i64) } else { None }
    }

    fn address_made_by(&self, index: usize) -> Option<CodeAddress<T>> {
        let instruction = &self.instructions[index];
        if !matches!(instruction.role, OpcodeRole::Add | OpcodeRole::Subtract | OpcodeRole::Move) {
            return None;
        }
        if instruction.size == 8
            && let Some(relocation) = self.relocation_at(instruction.offset + 4)
        {
            return relocation.target.map(CodeAddress::Relocated);
        }
        let distance = i64::from(instruction.operands[2].constant()?);
        let pc = self.pc_of(index)?;
        Some(CodeAddress::Relative(if instruction.role == OpcodeRole::Add { pc + distance } else { pc - distance }))
    }

    /// Applies one instruction to `state`, and adds the instructions that it may branch to.
    fn step(&mut self, index: usize, state: &mut HeldAddresses<T>, successors: &mut Vec<usize>) {
        let instruction = &self.instructions[index];
        let [result, left, right, ..] = instruction.operands;
        let scalar = |operand: Operand| operand.register().map(AddressHolder::Register);
        let lane = |operand| match (operand, right.constant()) {
            (Operand::Vector { first, .. }, Some(lane)) => Some(AddressHolder::Lane { register: first, lane }),
            _ => None,
        };
        let held = |holder: Option<AddressHolder>| holder.and_then(|holder| state.get(&holder).copied());

        let made = self.address_made_by(index);
        let mut copies = Vec::new();
        match instruction.role {
            _ if made.is_some() => copies.push((scalar(result), made.map(HeldAddress::Known))),
            OpcodeRole::Jump if left.register() == Some(RETURN_ADDRESS) => {}
            OpcodeRole::Jump | OpcodeRole::Call => self.transfer(instruction.role, held(scalar(left)), successors),
            OpcodeRole::Branch | OpcodeRole::Fork | OpcodeRole::NearCall => {
                if let Some(target) = self.branch_target(index) {
                    self.transfer(instruction.role, Some(HeldAddress::Known(target)), successors);
                }
            }
            _ if state.is_empty() => return,
            OpcodeRole::Move => {
                let sources = instruction.scalars_read().map(AddressHolder::Register);
                let results = instruction.scalars_written().map(AddressHolder::Register);
                copies.extend(results.zip(sources).map(|(result, source)| (Some(result), held(Some(source)))));
            }
            // A load from the "address" of a function is the load from its slot in the global offset table.
            OpcodeRole::Load => copies.push((scalar(result), held(scalar(left)))),
            OpcodeRole::ReadLane => copies.push((scalar(result), held(lane(left)))),
            OpcodeRole::WriteLane if lane(result).is_some() => copies.push((lane(result), held(scalar(left)))),
            _ => self.note_other_uses(instruction, state),
        }
        for register in instruction.scalars_written() {
            state.remove(&AddressHolder::Register(register));
        }
        for (holder, value) in copies {
            let Some(holder) = holder else { continue };
            match value {
                Some(value) => state.insert(holder, value),
                None => state.remove(&holder),
            };
        }
    }

    /// A vector register with spilled addresses in its lanes may itself be spilled, and come back as another.
    fn note_other_uses(&mut self, instruction: &Instruction, state: &mut HeldAddresses<T>) {
        let sources = instruction.scalars_read().filter_map(|register| state.get(&AddressHolder::Register(register)));
        self.taken.extend(sources.copied().map(Some));
        for operand in instruction.operands {
            let Operand::Vector { first: register, .. } = operand else { continue };
            let lanes =
                AddressHolder::Lane { register, lane: i32::MIN }..=AddressHolder::Lane { register, lane: i32::MAX };
            while let Some((&lane, &value)) = state.range(lanes.clone()).next() {
                state.remove(&lane);
                self.lose(value);
            }
        }
    }

    /// Control passes to `target`.
    fn transfer(&mut self, role: OpcodeRole, target: Option<HeldAddress<T>>, successors: &mut Vec<usize>) {
        let is_call = matches!(role, OpcodeRole::Call | OpcodeRole::NearCall);
        match target {
            Some(HeldAddress::Known(CodeAddress::Relative(offset))) if !is_call && (0..self.size).contains(&offset) => {
                successors.extend(self.index_at(offset));
            }
            _ => self.called.push(target),
        }
    }
}
