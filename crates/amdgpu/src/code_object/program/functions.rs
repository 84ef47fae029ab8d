//! Divides code into functions, by its symbols.

use std::ops::Index;

use object::elf;
use offld_linker::demangle;

use super::{ObjectId, Place, Program, SymbolId, find_holding, indices_in};
use crate::code_object::elf::Relocation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FunctionId(pub usize);

/// A kernel's code or any other function. It lies within its section.
pub(crate) struct Function {
    pub symbol: SymbolId,
    pub place: Place,
    pub size: u64,
}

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
    candidates.sort_by_key(|function| (function.place, std::cmp::Reverse(function.size)));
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

impl<'a> Program<'a> {
    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len()).map(FunctionId)
    }

    pub fn functions_in(&self, object: ObjectId) -> impl Iterator<Item = FunctionId> + use<> {
        indices_in(&self.functions, object, |function| function.place).map(FunctionId)
    }

    pub fn function_at(&self, place: Place) -> Option<FunctionId> {
        find_holding(&self.functions, place, |function| (function.place, function.size)).map(FunctionId)
    }

    pub fn code_of(&self, function: &Function) -> &'a [u8] {
        &self.section_at(function.place).bytes[function.place.offset as usize..][..function.size as usize]
    }

    pub fn relocations_of(&self, function: &Function) -> &[Relocation] {
        self.section_at(function.place).relocations_in(function.place.range(function.size))
    }

    /// A symbol's name and file, for people.
    pub fn describe(&self, symbol: SymbolId) -> String {
        format!("{} in {}", demangle(self[symbol].name), self[symbol.object].input.name)
    }
}

impl Index<FunctionId> for Program<'_> {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.0]
    }
}
