//! Decodes the functions of a program, each at most once and only if some pass asks.

use std::sync::OnceLock;

use object::elf;
use offld_linker::objects::Relocation;
use rayon::prelude::*;

use super::decode::{ArgumentPointer, CodeAddress, CodeReference, DecodedFunction, HiddenReads, InstructionSet};
use super::descriptor::RegisterCounts;
use super::object::Section;
use super::program::{FunctionId, ObjectId, Program, SectionLocation, SymbolId};
use crate::target::relocations::{ABS32_HI, GOTPCREL32_HI, REL32_HI};

/// Code that something refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Callee {
    Function(FunctionId),
    /// A weak symbol that nothing defines. Code tests it before it calls.
    Null,
    /// A symbol that no object defines, or code that is in no function. It may not be code at all.
    Unknown(SymbolId),
}

impl Callee {
    /// `None` if the relocation refers to data.
    pub fn of(program: &Program<'_>, object: ObjectId, section: &Section<'_>, relocation: &Relocation) -> Option<Self> {
        let symbol = SymbolId { object, index: relocation.symbol };
        match program.target_of(object, section, relocation) {
            Some(location) if !program.section_at(location).is_code() => None,
            Some(location) => Some(program.function_at(location).map_or(Self::Unknown(symbol), Self::Function)),
            None if program.definition(symbol).is_some() || relocation.symbol == 0 => None,
            None if program[symbol].binding == elf::STB_WEAK => Some(Self::Null),
            None if is_section_bound(program[symbol].name) => None,
            None => Some(Self::Unknown(symbol)),
        }
    }

    pub fn function(self) -> Option<FunctionId> {
        if let Self::Function(function) = self { Some(function) } else { None }
    }
}

/// Whether the linker defines the name as the start or the end of a section.
pub(crate) fn is_section_bound(name: &[u8]) -> bool {
    ["__init_array_", "__fini_array_", "__preinit_array_", "__start_", "__stop_"]
        .iter()
        .any(|prefix| name.starts_with(prefix.as_bytes()))
}

pub(crate) struct Disassembly<'p, 'a> {
    program: &'p Program<'a>,
    instruction_set: OnceLock<Option<InstructionSet>>,
    /// By function.
    decoded: Vec<OnceLock<Option<DecodedFunction<Callee>>>>,
}

impl<'p, 'a> Disassembly<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        let decoded = program.functions.iter().map(|_| OnceLock::new()).collect();
        Self { program, instruction_set: OnceLock::new(), decoded }
    }

    fn instruction_set(&self) -> Option<&InstructionSet> {
        if !self.program.has_metadata() {
            return None;
        }
        self.instruction_set.get_or_init(|| InstructionSet::of(self.program.processor?)).as_ref()
    }

    /// `None` if the processor or one of the instructions is unknown.
    pub fn decoded(&self, id: FunctionId) -> Option<&DecodedFunction<Callee>> {
        let decode = || self.instruction_set()?.examine(self.program.code_of(&self.program[id]), &self.references(id));
        self.decoded[id.0].get_or_init(decode).as_ref()
    }

    /// Which of its kernel's hidden arguments a function reads.
    pub fn hidden_reads(&self, id: FunctionId, pointer: ArgumentPointer) -> HiddenReads {
        let function = &self.program[id];
        if !self.program.may_read_hidden_arguments(function.location.object) {
            return HiddenReads::default();
        }
        let trace =
            |set: &InstructionSet| set.hidden_reads(self.program.code_of(function), &self.references(id), pointer);
        self.instruction_set().and_then(trace).unwrap_or(HiddenReads::UNKNOWN)
    }

    /// The relocations of a function. The high half of an address refers to nothing, since the low half stands for both.
    pub fn references(&self, id: FunctionId) -> Vec<CodeReference<Callee>> {
        let function = &self.program[id];
        let section = self.program.section_at(function.location);
        let reference = |relocation: &Relocation| {
            let offset = (relocation.offset - function.location.offset) as usize;
            if [ABS32_HI, GOTPCREL32_HI, REL32_HI].contains(&relocation.kind) {
                return CodeReference { offset, target: None };
            }
            CodeReference { offset, target: Callee::of(self.program, function.location.object, section, relocation) }
        };
        self.program.relocations_of(function).iter().map(reference).collect()
    }

    /// The code at an address that `id` computes.
    pub fn callee_at(&self, id: FunctionId, address: CodeAddress<Callee>) -> Callee {
        let function = &self.program[id];
        match address {
            CodeAddress::Relocated(callee) => callee,
            CodeAddress::Relative(distance) => {
                let location = SectionLocation {
                    offset: function.location.offset.wrapping_add_signed(distance),
                    ..function.location
                };
                self.program.function_at(location).map_or(Callee::Unknown(function.symbol), Callee::Function)
            }
        }
    }

    /// Whether these functions reach each other through relocations alone. A bare label in hand-written code may be
    /// reached by running into it, so each must state its size, unless it is empty.
    pub fn are_movable(&self, functions: &[FunctionId]) -> bool {
        functions.par_iter().all(|&id| {
            let has_size = self.program[self.program[id].symbol].size > 0;
            let Some(decoded) = self.decoded(id) else { return false };
            decoded.calls.is_movable && (has_size || decoded.registers == RegisterCounts::default())
        })
    }
}
