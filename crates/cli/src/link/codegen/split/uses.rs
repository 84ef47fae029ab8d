//! Who calls whom in a module, and who mentions what.

use std::collections::HashSet;

use rayon::prelude::*;

use super::global::{Global, Kind};
use super::module::{GlobalId, IrModule, Obstacle};
use super::syntax::{self, Sigil};

/// With these, the inline assembly of one function can change the meaning of another's.
const LASTING_DIRECTIVES: [&str; 7] = [".macro", ".set", ".equ", ".equiv", ".globl", ".global", ".weak"];
/// So many characters of a variable take about as long to compile as one instruction.
const CHARACTERS_FOR_ONE_INSTRUCTION: usize = 512;

/// What one global does with others.
#[derive(Default)]
pub(super) struct Uses {
    /// Stands for the time that its code generation takes. For a function, the number of instructions.
    pub weight: usize,
    /// Its direct calls of functions that the module defines.
    pub calls: Vec<Call>,
    /// All else that it mentions.
    pub addresses: Vec<GlobalId>,
    /// What its inline assembly may name.
    pub in_assembly: Vec<GlobalId>,
    pub has_assembly: bool,
    pub calls_pointer: bool,
    /// Whether it calls an alias, or a function that the module does not define.
    pub calls_unknown: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Call {
    pub callee: GlobalId,
    /// Whether it is marked `tail`, which most calls are.
    pub is_tail: bool,
}

/// What others do with one global.
#[derive(Clone, Copy, Default)]
pub(super) struct Users {
    pub has_tail_call: bool,
    pub has_plain_call: bool,
    pub is_address_taken: bool,
    pub is_in_metadata: bool,
    pub is_in_assembly: bool,
}

/// Both tables are by global.
pub(super) struct UseGraph {
    pub uses: Vec<Uses>,
    pub users: Vec<Users>,
}

impl UseGraph {
    pub fn of(module: &IrModule<'_>) -> Result<Self, Obstacle> {
        let uses: Vec<_> = module.globals.par_iter().map(|global| uses_of(module, global)).collect();
        let uses: Vec<_> = uses.into_iter().collect::<Result<_, _>>()?;
        let mut users = vec![Users::default(); uses.len()];
        for uses in &uses {
            for call in &uses.calls {
                users[call.callee].has_tail_call |= call.is_tail;
                users[call.callee].has_plain_call |= !call.is_tail;
            }
            uses.addresses.iter().for_each(|&id| users[id].is_address_taken = true);
            uses.in_assembly.iter().for_each(|&id| users[id].is_in_assembly = true);
        }
        // A part leaves out the nodes of a named list that are about the functions of other parts.
        let listed: HashSet<_> = module.named_metadata.iter().flat_map(|list| &list.nodes).collect();
        for (_, node) in module.metadata.iter().filter(|(name, node)| node.contains('@') && !listed.contains(name)) {
            module.globals_in(node).for_each(|id| users[id].is_in_metadata = true);
        }
        Ok(Self { uses, users })
    }

    pub fn callees(&self, caller: GlobalId) -> impl Iterator<Item = GlobalId> {
        self.uses[caller].calls.iter().map(|call| call.callee)
    }

    /// All globals, each before those that it calls. `None` if there is recursion.
    pub fn callers_first(&self) -> Option<Vec<GlobalId>> {
        let ids = 0..self.uses.len();
        let mut callers = vec![0_usize; ids.len()];
        ids.clone().flat_map(|id| self.callees(id)).for_each(|callee| callers[callee] += 1);
        let mut order: Vec<_> = ids.filter(|&id| callers[id] == 0).collect();
        let mut next = 0;
        while let Some(&caller) = order.get(next) {
            next += 1;
            for callee in self.callees(caller) {
                callers[callee] -= 1;
                if callers[callee] == 0 {
                    order.push(callee);
                }
            }
        }
        if order.len() == self.uses.len() { Some(order) } else { None }
    }
}

fn uses_of(module: &IrModule<'_>, global: &Global<'_>) -> Result<Uses, Obstacle> {
    let mut uses = Uses { weight: 1 + global.line.len() / CHARACTERS_FOR_ONE_INSTRUCTION, ..Uses::default() };
    // The first is its own name.
    uses.addresses.extend(module.globals_in(global.line).skip(1));
    for line in global.body.lines().map(str::trim_start) {
        if line.is_empty() || line.starts_with("uselistorder") {
            continue;
        }
        if !line.starts_with("#dbg_") {
            uses.weight += 1;
        }
        read_instruction(module, line, &mut uses)
            .map_err(|what| format!("{} has {what}", syntax::bare(global.name)))?;
    }
    uses.calls.sort_unstable();
    uses.calls.dedup();
    uses.addresses.sort_unstable();
    uses.addresses.dedup();
    Ok(uses)
}

fn read_instruction(module: &IrModule<'_>, line: &str, uses: &mut Uses) -> Result<(), String> {
    let result_length = if line.starts_with('%') { syntax::end_of_name(line.as_bytes(), 1) + " = ".len() } else { 0 };
    let (opcode, _) = line.get(result_length..).and_then(|rest| rest.split_once(' ')).unwrap_or_default();
    let is_tail = opcode == "tail" || opcode == "musttail";
    let is_call = is_tail || ["call", "notail", "invoke", "callbr"].contains(&opcode);
    if !is_call && !line.contains('@') {
        return Ok(());
    }
    let mut has_callee = false;
    for mention in syntax::mentions(line).filter(|mention| mention.sigil == Sigil::Global) {
        if line[..mention.place.start].ends_with("blockaddress(") {
            return Err("a label whose address is taken".to_owned());
        }
        let Some(&id) = module.ids.get(&line[mention.place.clone()]) else { continue };
        let used = &module.globals[id];
        let is_callee = line[mention.place.end..].starts_with('(');
        has_callee |= is_callee;
        if is_callee && used.is_definition && used.kind == Kind::Function {
            uses.calls.push(Call { callee: id, is_tail });
        } else {
            uses.calls_unknown |= is_callee && !used.name.starts_with("@llvm.");
            uses.addresses.push(id);
        }
    }
    if is_call && !has_callee {
        match line.split_once(" asm ") {
            Some((_, assembly)) => read_assembly(module, assembly, uses)?,
            None => uses.calls_pointer = true,
        }
    }
    Ok(())
}

fn read_assembly(module: &IrModule<'_>, operands: &str, uses: &mut Uses) -> Result<(), String> {
    uses.has_assembly = true;
    let text = operands.split('"').nth(1).unwrap_or_default().replace("\\0A", " ").replace("\\09", " ");
    let is_separator = |character: char| character == '-' || !syntax::is_name_character(character as u8);
    for word in text.split(is_separator).filter(|word| !word.is_empty()) {
        if LASTING_DIRECTIVES.contains(&word) {
            return Err(format!("inline assembly with {word}, which other functions may depend on"));
        }
        uses.in_assembly.extend(module.ids.get(format!("@{word}").as_str()));
    }
    Ok(())
}
