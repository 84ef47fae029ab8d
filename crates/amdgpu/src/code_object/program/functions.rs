//! Divides code into functions, by its symbols.

use std::cmp::Reverse;

use object::elf;

use super::tables::{Function, Program, find_holding};

pub(super) fn find(program: &Program<'_>) -> Vec<Function> {
    // Hand-written code may leave out the type and the size of a symbol.
    let mut candidates = Vec::new();
    for (id, symbol) in program.symbols().filter(|(_, symbol)| symbol.kind == elf::STT_FUNC || !symbol.is_local()) {
        let Some(location) = program.location_of(id) else { continue };
        let section = program.section_at(location);
        let is_in_code = section.is_code() && location.offset < section.bytes.len() as u64;
        if is_in_code && !program.is_discarded(location.object, location.section) {
            candidates.push(Function { symbol: id, location, size: symbol.size });
        }
    }
    candidates.sort_by_key(|function| (function.location, Reverse(function.size)));
    candidates.dedup_by_key(|function| function.location);

    let mut functions: Vec<Function> = Vec::with_capacity(candidates.len());
    let mut candidates = candidates.into_iter().peekable();
    while let Some(mut function) = candidates.next() {
        let location = function.location;
        let room = program.section_at(location).bytes.len() as u64 - location.offset;
        function.size = if function.size > 0 {
            function.size.min(room)
        } else if let Some(next) = candidates.peek()
            && next.location.is_in_section_of(location)
        {
            next.location.offset - location.offset
        } else {
            room
        };
        // A second entry into a function is part of it.
        if find_holding(&functions, location, |function| (function.location, function.size)).is_none() {
            functions.push(function);
        }
    }
    functions
}
