//! Follows code addresses through a function, to tell what it calls from what it only takes the address of.
//!
//! Every call goes through a pair of scalar registers, so a direct call looks like one through a pointer: its
//! address may have been computed long before, copied, or spilled to a lane of a vector register. This is a forward
//! data-flow analysis of which addresses each such place may hold. Only the low half of an address is followed.
//! Whatever it loses track of counts as both called and taken.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::instruction::{Instruction, Operand, RETURN_ADDRESS, Role};

/// The address of some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Address<T> {
    /// What a relocation refers to.
    Relocated(T),
    /// A distance from the start of this function, which the assembler worked out.
    Relative(i64),
}

#[derive(Debug)]
pub(crate) struct Calls<T> {
    pub called: BTreeSet<Address<T>>,
    /// Addresses that are stored, passed on or computed with.
    pub taken: BTreeSet<Address<T>>,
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

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Register(u8),
    Lane { register: u8, lane: i32 },
}

/// What a place holds, if that may be a code address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Value<T> {
    Known(Address<T>),
    /// Whatever any of the ways into this block leaves in this place. With a set of addresses instead, a switch
    /// over a thousand callees would carry them all through each of its blocks.
    Merged(usize, Place),
}

type State<T> = BTreeMap<Place, Value<T>>;

struct Tracer<'f, T> {
    instructions: &'f [Instruction],
    relocations: &'f [(usize, Option<T>)],
    size: i64,
    is_movable: bool,
    /// What each merged value may be. Here and below, `None` is something that is no known address.
    merges: BTreeMap<Value<T>, Vec<Option<Value<T>>>>,
    called: Vec<Option<Value<T>>>,
    taken: Vec<Option<Value<T>>>,
}

/// Also gives the blocks, since only this analysis can tell where a long branch leads.
pub(super) fn trace<T: Copy + Ord>(
    instructions: &[Instruction],
    relocations: &[(usize, Option<T>)],
) -> (Calls<T>, Vec<BasicBlock>) {
    let mut tracer = Tracer {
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
    let (called, is_indirect) = tracer.expand(tracer.called.clone());
    let (taken, _) = tracer.expand(tracer.taken.clone());
    (Calls { called, taken, is_indirect, is_movable: tracer.is_movable }, blocks)
}

impl<T: Copy + Ord> Tracer<'_, T> {
    fn run(&mut self) -> Vec<BasicBlock> {
        let leaders = self.find_leaders();
        let ends = leaders.iter().copied().skip(1).chain([self.instructions.len()]);
        let mut blocks = Vec::new();
        for (&start, end) in leaders.iter().zip(ends) {
            blocks.push(BasicBlock { instructions: start..end, successors: BTreeSet::new() });
        }
        let mut states: Vec<Option<State<T>>> = vec![None; blocks.len()];
        // Blocks that nothing seems to reach are traced too, last, in case a computed jump leads there.
        for seed in 0..blocks.len() {
            let mut pending = BTreeSet::from_iter(states[seed].is_none().then_some(seed));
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
    fn join(&mut self, block: usize, target: &mut Option<State<T>>, source: &State<T>) -> bool {
        let Some(target) = target else {
            *target = Some(source.clone());
            return true;
        };
        let mut changed = false;
        for place in Vec::from_iter(target.keys().chain(source.keys()).copied()) {
            let (old, new, merged) =
                (target.get(&place).copied(), source.get(&place).copied(), Value::Merged(block, place));
            if old != new {
                changed |= target.insert(place, merged) != Some(merged);
                let choices = self.merges.entry(merged).or_insert_with(|| vec![old]);
                if choices.last() != Some(&new) {
                    choices.push(new);
                }
            }
        }
        changed
    }

    /// The addresses that `values` may be, and whether they may be anything else.
    fn expand(&self, mut values: Vec<Option<Value<T>>>) -> (BTreeSet<Address<T>>, bool) {
        let mut seen = BTreeSet::new();
        while let Some(value) = values.pop() {
            if seen.insert(value) {
                values.extend(value.and_then(|value| self.merges.get(&value)).into_iter().flatten());
            }
        }
        let known = seen.iter().filter_map(|value| if let Some(Value::Known(it)) = value { Some(*it) } else { None });
        (known.collect(), seen.contains(&None))
    }

    /// The relocation at `offset`, if there is one.
    fn relocation_at(&self, offset: usize) -> Option<Option<T>> {
        let index = self.relocations.binary_search_by_key(&offset, |relocation| relocation.0).ok()?;
        Some(self.relocations[index].1)
    }

    fn index_at(&self, offset: i64) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |instruction| instruction.offset as i64).ok()
    }

    fn lose(&mut self, value: Value<T>) {
        self.called.push(Some(value));
        self.taken.push(Some(value));
    }

    /// Relocations anywhere but in the literal of a scalar move or addition are not followed.
    fn note_stray_relocations(&mut self) {
        for &(offset, target) in self.relocations {
            let before = self.instructions.partition_point(|instruction| instruction.offset <= offset);
            let is_followed = self.instructions[..before].last().is_some_and(|instruction| {
                matches!(instruction.role, Role::Add | Role::Move) && instruction.offset + 4 == offset
            });
            if let Some(target) = target.filter(|_| !is_followed) {
                self.lose(Value::Known(Address::Relocated(target)));
            }
        }
    }

    /// The indices of the instructions that start blocks, ascending.
    fn find_leaders(&mut self) -> Vec<usize> {
        let mut leaders = vec![0];
        let mut unexplained_getpcs = 0;
        for (index, instruction) in self.instructions.iter().enumerate() {
            if !instruction.role.falls_through() || instruction.role == Role::Fork {
                leaders.push(index + 1);
            }
            unexplained_getpcs += i32::from(instruction.role == Role::GetPc) - i32::from(self.pc_of(index).is_some());
            if let Some(Address::Relative(target)) = self.branch_target(index).or_else(|| self.address_made_by(index)) {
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

    fn branch_target(&self, index: usize) -> Option<Address<T>> {
        let instruction = &self.instructions[index];
        let is_branch = matches!(instruction.role, Role::Branch | Role::Fork | Role::NearCall);
        (is_branch && self.relocation_at(instruction.offset).is_none())
            .then(|| Address::Relative(instruction.end() as i64 + 4 * i64::from(instruction.immediate)))
    }

    /// If the instruction adds a constant to what `s_getpc_b64` has just given, that address.
    fn pc_of(&self, index: usize) -> Option<i64> {
        /// Sign extension and hints may stand between the two.
        const REACH: usize = 5;
        let instruction = &self.instructions[index];
        let [_, left, right, ..] = instruction.operands;
        let register = left.register().filter(|_| matches!(instruction.role, Role::Add | Role::Subtract))?;
        let source = self.instructions[..index].iter().rev().take(REACH).find(|earlier| earlier.writes(register))?;
        let is_low_half = source.role == Role::GetPc && source.operands[0].register() == Some(register);
        (is_low_half && right.constant().is_some()).then(|| source.end() as i64)
    }

    fn address_made_by(&self, index: usize) -> Option<Address<T>> {
        let instruction = &self.instructions[index];
        if !matches!(instruction.role, Role::Add | Role::Subtract | Role::Move) {
            return None;
        }
        if let Some(target) = self.relocation_at(instruction.offset + 4).filter(|_| instruction.size == 8) {
            return target.map(Address::Relocated);
        }
        let distance = i64::from(instruction.operands[2].constant()?);
        Some(Address::Relative(self.pc_of(index)? + if instruction.role == Role::Add { distance } else { -distance }))
    }

    /// Applies one instruction to `state`, and adds the instructions that it may branch to.
    fn step(&mut self, index: usize, state: &mut State<T>, successors: &mut Vec<usize>) {
        let instruction = &self.instructions[index];
        let [result, left, right, ..] = instruction.operands;
        let scalar = |operand: Operand| operand.register().map(Place::Register);
        let lane = |operand| match (operand, right.constant()) {
            (Operand::Vector { first, .. }, Some(lane)) => Some(Place::Lane { register: first, lane }),
            _ => None,
        };
        let held = |place: Option<Place>| place.and_then(|place| state.get(&place).copied());

        let made = self.address_made_by(index);
        let mut copies = Vec::new();
        match instruction.role {
            _ if made.is_some() => copies.push((scalar(result), made.map(Value::Known))),
            Role::Jump if left.register() == Some(RETURN_ADDRESS) => {}
            Role::Jump | Role::Call => self.transfer(instruction.role, held(scalar(left)), successors),
            Role::Branch | Role::Fork | Role::NearCall => {
                if let Some(target) = self.branch_target(index) {
                    self.transfer(instruction.role, Some(Value::Known(target)), successors);
                }
            }
            _ if state.is_empty() => return,
            Role::Move => {
                let sources = instruction.scalars(false).flatten().map(Place::Register);
                let results = instruction.scalars(true).flatten().map(Place::Register);
                copies.extend(results.zip(sources).map(|(result, source)| (Some(result), held(Some(source)))));
            }
            // A load from the "address" of a function is the load from its slot in the global offset table.
            Role::Load => copies.push((scalar(result), held(scalar(left)))),
            Role::ReadLane => copies.push((scalar(result), held(lane(left)))),
            Role::WriteLane if lane(result).is_some() => copies.push((lane(result), held(scalar(left)))),
            _ => self.note_other_uses(instruction, state),
        }
        for register in instruction.scalars(true).flatten() {
            state.remove(&Place::Register(register));
        }
        for (place, value) in copies {
            match (place, value) {
                (Some(place), Some(value)) => drop(state.insert(place, value)),
                (Some(place), None) => drop(state.remove(&place)),
                (None, _) => {}
            }
        }
    }

    /// A vector register with spilled addresses in its lanes may itself be spilled, and come back as another.
    fn note_other_uses(&mut self, instruction: &Instruction, state: &mut State<T>) {
        let sources = instruction.scalars(false).flatten().filter_map(|it| state.get(&Place::Register(it)));
        self.taken.extend(sources.copied().map(Some));
        for operand in instruction.operands {
            let Operand::Vector { first: register, .. } = operand else { continue };
            let lanes = Place::Lane { register, lane: i32::MIN }..=Place::Lane { register, lane: i32::MAX };
            while let Some((&lane, &value)) = state.range(lanes.clone()).next() {
                state.remove(&lane);
                self.lose(value);
            }
        }
    }

    /// Control passes to `target`.
    fn transfer(&mut self, role: Role, target: Option<Value<T>>, successors: &mut Vec<usize>) {
        let is_call = matches!(role, Role::Call | Role::NearCall);
        match target {
            Some(Value::Known(Address::Relative(offset))) if !is_call && (0..self.size).contains(&offset) => {
                successors.extend(self.index_at(offset));
            }
            _ => self.called.push(target),
        }
    }
}
