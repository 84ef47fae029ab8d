//! Finds what the roots reach, in smaller units than the engine's sections.
//!
//! All the descriptors of an object share a section, and without `-ffunction-sections` so does all its code. So a
//! descriptor is a unit here, and so is each function of a section that can be divided. The rewrite then moves dead
//! units to sections of their own, for the engine to collect.

use offld_linker::objects::Relocation;
use std::collections::HashSet;
use std::ops::Range;

use object::elf;
use offld_linker::Glob;
use offld_linker::options::Strip;

use crate::code_object::code::Code;
use crate::code_object::descriptor;
use crate::code_object::object::Section;
use crate::code_object::program::{FunctionId, KernelId, ObjectId, Place, Program, SymbolId};
use crate::options::policy::Policy;

#[derive(Clone, Copy)]
enum Unit {
    /// What is left of a section without the units below.
    Section(ObjectId, usize),
    Function(FunctionId),
    Descriptor(KernelId),
}

/// What is dead in one live section.
pub(crate) struct DeadParts {
    pub section: usize,
    /// They ascend and do not overlap.
    pub ranges: Vec<Range<u64>>,
    /// Whether all that refers to the rest of the section is understood, so that it can close up. If not, zeros take
    /// the place of what is moved.
    pub can_close_up: bool,
}

pub(crate) struct Liveness {
    /// By object and section.
    sections: Vec<Vec<bool>>,
    /// By object and section: whether its functions are units.
    divisible: Vec<Vec<bool>>,
    functions: Vec<bool>,
    kernels: Vec<bool>,
}

impl Liveness {
    /// Without garbage collection all is alive but the copies that lost resolution.
    pub fn find(program: &Program<'_>, code: &Code<'_, '_>, policy: &Policy, roots: &[SymbolId]) -> Self {
        let keeps_all = !policy.collects_garbage();
        let by_section = |value| program.objects.iter().map(|object| vec![value; object.sections.len()]).collect();
        let mut live = Self {
            sections: by_section(keeps_all),
            divisible: by_section(false),
            functions: vec![keeps_all; program.functions.len()],
            kernels: program.kernels.iter().map(|kernel| keeps_all && kernel.prevails).collect(),
        };
        if !keeps_all {
            live.find_divisible(program, code, policy);
            live.mark(program, policy, roots);
        }
        live
    }

    /// Debug information describes a section of code as a whole, so such a section stays in one piece.
    fn find_divisible(&mut self, program: &Program<'_>, code: &Code<'_, '_>, policy: &Policy) {
        let keeps_debug = policy.options.sections.strip == Strip::None;
        let has_debug: Vec<_> = program.objects.iter().map(|it| it.sections.iter().any(Section::is_debug)).collect();
        let ids: Vec<_> = program.function_ids().collect();
        let section_of = |id: &FunctionId| (program[*id].place.object, program[*id].place.section);
        let shared = ids.chunk_by(|left, right| section_of(left) == section_of(right)).filter(|ids| {
            let place = program[ids[0]].place;
            let is_described = keeps_debug && has_debug[place.object.0];
            ids.len() > 1 && !is_described && !program.section_at(place).has_flag(elf::SHF_GROUP)
        });
        for functions in shared.filter(|functions| code.are_movable(functions)) {
            let (object, section) = section_of(&functions[0]);
            self.divisible[object.0][section] = true;
        }
    }

    fn mark(&mut self, program: &Program<'_>, policy: &Policy, roots: &[SymbolId]) {
        let mut kernel_of = vec![None; program.functions.len()];
        for (id, kernel) in program.kernels().filter(|(_, kernel)| kernel.prevails) {
            kernel.entry.into_iter().for_each(|entry| kernel_of[entry.0] = Some(id));
        }
        let mut pending = Vec::new();
        let reach = |live: &Self, place: Place, pending: &mut Vec<Unit>| {
            let function = program.function_at(place);
            // To refer to a kernel's code is to refer to the kernel.
            let kernel = program.kernel_at(place).or(function.and_then(|function| kernel_of[function.0]));
            pending.push(Unit::Section(place.object, place.section));
            pending.extend(function.filter(|_| live.divisible[place.object.0][place.section]).map(Unit::Function));
            pending.extend(kernel.map(Unit::Descriptor));
        };
        for place in root_places(program, policy, roots) {
            reach(self, place, &mut pending);
        }
        while let Some(unit) = pending.pop() {
            let (flag, start, range) = match unit {
                Unit::Section(object, section) => {
                    (&mut self.sections[object.0][section], Place { object, section, offset: 0 }, 0..u64::MAX)
                }
                Unit::Function(id) => {
                    (&mut self.functions[id.0], program[id].place, program[id].place.range(program[id].size))
                }
                Unit::Descriptor(id) => {
                    (&mut self.kernels[id.0], program[id].place, program[id].place.range(descriptor::SIZE))
                }
            };
            if std::mem::replace(flag, true) {
                continue;
            }
            pending.push(Unit::Section(start.object, start.section));
            let section = program.section_at(start);
            let is_own = |relocation: &&Relocation| {
                !matches!(unit, Unit::Section(..))
                    || matches!(self.unit_at(program, Place { offset: relocation.offset, ..start }), Unit::Section(..))
            };
            for relocation in section.relocations_in(range).iter().filter(is_own) {
                if let Some(place) = program.target_of(start.object, section, relocation) {
                    reach(self, place, &mut pending);
                }
            }
        }
    }

    fn unit_at(&self, program: &Program<'_>, place: Place) -> Unit {
        let function = || program.function_at(place).filter(|_| self.divisible[place.object.0][place.section]);
        let unit = program.kernel_at(place).map(Unit::Descriptor).or_else(|| function().map(Unit::Function));
        unit.unwrap_or(Unit::Section(place.object, place.section))
    }

    pub fn holds_kernel(&self, kernel: KernelId) -> bool {
        self.kernels[kernel.0]
    }

    pub fn holds(&self, program: &Program<'_>, place: Place) -> bool {
        match self.unit_at(program, place) {
            Unit::Section(object, section) => {
                self.sections[object.0][section] && !program.is_discarded(object, section)
            }
            Unit::Function(function) => self.functions[function.0],
            Unit::Descriptor(kernel) => self.kernels[kernel.0],
        }
    }

    /// Whether this entry of a symbol table defines something that stays.
    pub fn holds_symbol(&self, program: &Program<'_>, symbol: SymbolId) -> bool {
        program.definition(symbol) == Some(symbol) && program.place_of(symbol).is_none_or(|it| self.holds(program, it))
    }

    /// What is dead in the live sections of an object.
    pub fn dead_parts(&self, program: &Program<'_>, object: ObjectId) -> Vec<DeadParts> {
        let functions = program.functions_in(object).filter(|it| self.divisible[object.0][program[*it].place.section]);
        let functions = functions.map(|id| (program[id].place, program[id].size, self.functions[id.0]));
        let kernels = program.kernels_in(object).map(|id| (program[id].place, descriptor::SIZE, self.kernels[id.0]));
        let mut units: Vec<_> = functions.chain(kernels).collect();
        units.sort_by_key(|(place, ..)| *place);

        let mut parts = Vec::new();
        for units in units.chunk_by(|left, right| left.0.section == right.0.section) {
            let section = units[0].0.section;
            let are_apart = units.windows(2).all(|pair| pair[0].0.offset + pair[0].1 <= pair[1].0.offset);
            let ranges: Vec<_> =
                units.iter().filter(|unit| !unit.2).map(|(place, size, _)| place.range(*size)).collect();
            if are_apart
                && !ranges.is_empty()
                && self.sections[object.0][section]
                && !program.is_discarded(object, section)
            {
                let is_all_units = units.iter().map(|unit| unit.1).sum::<u64>()
                    == program[object].sections[section].bytes.len() as u64;
                parts.push(DeadParts {
                    section,
                    ranges,
                    can_close_up: is_all_units || self.divisible[object.0][section],
                });
            }
        }
        parts
    }
}

/// The given roots, those that the engine's options name, and the sections that the engine always keeps.
fn root_places(program: &Program<'_>, policy: &Policy, roots: &[SymbolId]) -> Vec<Place> {
    let symbols = &policy.options.symbols;
    let names: HashSet<_> =
        symbols.undefined.iter().chain(&symbols.required).chain(&symbols.entry).map(Vec::as_slice).collect();
    let globs: Vec<_> = symbols.undefined_globs.iter().map(|pattern| Glob::new(pattern)).collect();
    let named = program
        .global_definitions()
        .filter(|(_, symbol)| names.contains(symbol.name) || globs.iter().any(|glob| glob.matches(symbol.name)));
    let symbols = roots.iter().copied().chain(named.map(|(id, _)| id));
    let mut places: Vec<_> = symbols.filter_map(|symbol| program.place_of(symbol)).collect();
    for object in program.object_ids() {
        let kept = |section: usize| {
            is_always_kept(&program[object].sections[section]) && !program.is_discarded(object, section)
        };
        let sections = (0..program[object].sections.len()).filter(|&section| kept(section));
        places.extend(sections.map(|section| Place { object, section, offset: 0 }));
        let functions = program.functions_in(object).map(|function| program[function].place);
        places.extend(functions.filter(|place| kept(place.section)));
    }
    places
}

/// A section that is named like a C identifier counts too, as `__start_` and `__stop_` symbols may reach it.
fn is_always_kept(section: &Section<'_>) -> bool {
    section.has_flag(elf::SHF_ALLOC)
        && (section.has_flag(elf::SHF_GNU_RETAIN)
            || matches!(section.kind(), elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY)
            || [&b".ctors"[..], b".dtors", b".init", b".fini"].iter().any(|prefix| section.name.starts_with(prefix))
            || !section.name.starts_with(b"."))
}
