//! Divides code into functions, by its symbols.

use std::cmp::Reverse;

use object::elf;

use super::ids::Place;
use super::tables::{Function, Program, find_holding};

pub(super) fn find(program: &Program<'_>) -> Vec<Function> {
    // Hand-written code may leave out the type and the size of a symbol.
    let mut candidates: Vec<_> = program
        .symbols()
        .filter(|(_, symbol)| symbol.kind == elf::STT_FUNC || !symbol.is_local())
        .filter_map(|(id, symbol)| Some(Function { symbol: id, place: program.place_of(id)?, size: symbol.size }))
        .filter(|function| {
            let (place, section) = (function.place, program.section_at(function.place));
            section.is_code()
                && place.offset < section.bytes.len() as u64
                && !program.is_discarded(place.object, place.section)
        })
        .collect();
    candidates.sort_by_key(|function| (function.place, Reverse(function.size)));
    candidates.dedup_by_key(|function| function.place);

    let mut functions: Vec<Function> = Vec::with_capacity(candidates.len());
    let mut candidates = candidates.into_iter().peekable();
    while let Some(mut function) = candidates.next() {
        let place = function.place;
        let room = program.section_at(place).bytes.len() as u64 - place.offset;
        let next =
            candidates.peek().map(|next| next.place).filter(|next| Place { offset: next.offset, ..place } == *next);
        function.size = match function.size {
            0 => next.map_or(room, |next| next.offset - place.offset),
            size => size.min(room),
        };
        // A second entry into a function is part of it.
        if find_holding(&functions, place, |function| (function.place, function.size)).is_none() {
            functions.push(function);
        }
    }
    functions
}
