//! Finds what the roots reach, in smaller units than the engine's sections.
//!
//! All the descriptors of an object share a section, and without `-ffunction-sections` so does all its code. So a
//! descriptor is a unit here, and so is each function of a section that can be divided. The rewrite then moves dead
//! units to sections of their own, for the engine to collect.

use std::collections::HashSet;
use std::ops::Range;

use object::elf;
use offld_linker::Glob;
use offld_linker::options::Strip;

use crate::code_object::descriptor;
use crate::code_object::disassembly::Disassembly;
use crate::code_object::object::Section;
use crate::code_object::program::{FunctionId, KernelId, ObjectId, Program, SectionLocation, SymbolId};
use crate::options::settings::LinkSettings;

#[derive(Clone, Copy)]
enum LivenessUnit {
    /// What is left of a section without the units below.
    Section(ObjectId, usize),
    Function(FunctionId),
    Descriptor(KernelId),
}

/// The bytes of a unit.
struct UnitExtent {
    start: SectionLocation,
    size: u64,
}

impl LivenessUnit {
    fn is_section(self) -> bool {
        matches!(self, Self::Section(..))
    }

    fn extent(self, program: &Program<'_>) -> UnitExtent {
        match self {
            Self::Section(object, section) => {
                UnitExtent { start: SectionLocation { object, section, offset: 0 }, size: u64::MAX }
            }
            Self::Function(function) => UnitExtent { start: program[function].location, size: program[function].size },
            Self::Descriptor(kernel) => UnitExtent { start: program[kernel].location, size: descriptor::SIZE },
        }
    }
}

/// A function or a descriptor, which can be moved out of its section.
struct MovablePart {
    section: usize,
    range: Range<u64>,
    is_live: bool,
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
    pub fn find(
        program: &Program<'_>,
        code: &Disassembly<'_, '_>,
        settings: &LinkSettings,
        roots: &[SymbolId],
    ) -> Self {
        let keeps_all = !settings.collects_garbage();
        let by_section = |value| program.objects.iter().map(|object| vec![value; object.sections.len()]).collect();
        let mut live = Self {
            sections: by_section(keeps_all),
            divisible: by_section(false),
            functions: vec![keeps_all; program.functions.len()],
            kernels: program.kernels.iter().map(|kernel| keeps_all && kernel.prevails).collect(),
        };
        if !keeps_all {
            live.find_divisible(program, code, settings);
            live.mark(program, settings, roots);
        }
        live
    }

    /// Debug information describes a section of code as a whole, so such a section stays in one piece.
    fn find_divisible(&mut self, program: &Program<'_>, code: &Disassembly<'_, '_>, settings: &LinkSettings) {
        let keeps_debug = settings.options.sections.strip == Strip::None;
        let has_debug: Vec<_> =
            program.objects.iter().map(|object| object.sections.iter().any(Section::is_debug)).collect();
        let ids: Vec<_> = program.function_ids().collect();
        for functions in ids.chunk_by(|&left, &right| program[left].location.is_in_section_of(program[right].location))
        {
            let location = program[functions[0]].location;
            let is_described = keeps_debug && has_debug[location.object.0];
            let is_grouped = program.section_at(location).has_flag(elf::SHF_GROUP);
            if functions.len() > 1 && !is_described && !is_grouped && code.are_movable(functions) {
                self.divisible[location.object.0][location.section] = true;
            }
        }
    }

    fn mark(&mut self, program: &Program<'_>, settings: &LinkSettings, roots: &[SymbolId]) {
        let mut kernel_of = vec![None; program.functions.len()];
        for (id, kernel) in program.kernels().filter(|(_, kernel)| kernel.prevails) {
            if let Some(entry) = kernel.entry {
                kernel_of[entry.0] = Some(id);
            }
        }
        let mut pending = Vec::new();
        let reach = |live: &Self, location: SectionLocation, pending: &mut Vec<LivenessUnit>| {
            let function = program.function_at(location);
            // To refer to a kernel's code is to refer to the kernel.
            let kernel = program.kernel_at(location).or(function.and_then(|function| kernel_of[function.0]));
            pending.push(LivenessUnit::Section(location.object, location.section));
            if live.divisible[location.object.0][location.section] {
                pending.extend(function.map(LivenessUnit::Function));
            }
            pending.extend(kernel.map(LivenessUnit::Descriptor));
        };
        for location in root_locations(program, settings, roots) {
            reach(self, location, &mut pending);
        }
        while let Some(unit) = pending.pop() {
            if !self.set_live(unit) {
                continue;
            }
            let UnitExtent { start, size } = unit.extent(program);
            pending.push(LivenessUnit::Section(start.object, start.section));
            let section = program.section_at(start);
            for relocation in section.relocations_in(start.range(size)) {
                // A function or a descriptor that is a unit does not live just because its section does.
                let source = SectionLocation { offset: relocation.offset, ..start };
                if unit.is_section() && !self.unit_at(program, source).is_section() {
                    continue;
                }
                if let Some(location) = program.target_of(start.object, section, relocation) {
                    reach(self, location, &mut pending);
                }
            }
        }
    }

    /// Says whether the unit was dead until now.
    fn set_live(&mut self, unit: LivenessUnit) -> bool {
        let is_live = match unit {
            LivenessUnit::Section(object, section) => &mut self.sections[object.0][section],
            LivenessUnit::Function(function) => &mut self.functions[function.0],
            LivenessUnit::Descriptor(kernel) => &mut self.kernels[kernel.0],
        };
        !std::mem::replace(is_live, true)
    }

    fn unit_at(&self, program: &Program<'_>, location: SectionLocation) -> LivenessUnit {
        if let Some(kernel) = program.kernel_at(location) {
            return LivenessUnit::Descriptor(kernel);
        }
        if self.divisible[location.object.0][location.section]
            && let Some(function) = program.function_at(location)
        {
            return LivenessUnit::Function(function);
        }
        LivenessUnit::Section(location.object, location.section)
    }

    pub fn holds_kernel(&self, kernel: KernelId) -> bool {
        self.kernels[kernel.0]
    }

    pub fn holds(&self, program: &Program<'_>, location: SectionLocation) -> bool {
        match self.unit_at(program, location) {
            LivenessUnit::Section(object, section) => {
                self.sections[object.0][section] && !program.is_discarded(object, section)
            }
            LivenessUnit::Function(function) => self.functions[function.0],
            LivenessUnit::Descriptor(kernel) => self.kernels[kernel.0],
        }
    }

    /// Whether this entry of a symbol table defines something that stays.
    pub fn holds_symbol(&self, program: &Program<'_>, symbol: SymbolId) -> bool {
        program.definition(symbol) == Some(symbol)
            && program.location_of(symbol).is_none_or(|location| self.holds(program, location))
    }

    /// What is dead in the live sections of an object.
    pub fn dead_parts(&self, program: &Program<'_>, object: ObjectId) -> Vec<DeadParts> {
        let mut movable = Vec::new();
        let mut add = |unit: LivenessUnit, is_live: bool| {
            let UnitExtent { start, size } = unit.extent(program);
            movable.push(MovablePart { section: start.section, range: start.range(size), is_live });
        };
        for function in program.functions_in(object) {
            if self.divisible[object.0][program[function].location.section] {
                add(LivenessUnit::Function(function), self.functions[function.0]);
            }
        }
        for kernel in program.kernels_in(object) {
            add(LivenessUnit::Descriptor(kernel), self.kernels[kernel.0]);
        }
        movable.sort_by_key(|part| (part.section, part.range.start));

        let mut dead = Vec::new();
        for parts in movable.chunk_by(|left, right| left.section == right.section) {
            let section = parts[0].section;
            let is_section_live = self.sections[object.0][section] && !program.is_discarded(object, section);
            let are_apart = parts.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start);
            let ranges: Vec<_> = parts.iter().filter(|part| !part.is_live).map(|part| part.range.clone()).collect();
            if !is_section_live || !are_apart || ranges.is_empty() {
                continue;
            }
            let covered: u64 = parts.iter().map(|part| part.range.end - part.range.start).sum();
            let has_nothing_else = covered == program[object].sections[section].bytes.len() as u64;
            dead.push(DeadParts {
                section,
                ranges,
                can_close_up: has_nothing_else || self.divisible[object.0][section],
            });
        }
        dead
    }
}

/// The given roots, those that the engine's options name, and the sections that the engine always keeps.
fn root_locations(program: &Program<'_>, settings: &LinkSettings, roots: &[SymbolId]) -> Vec<SectionLocation> {
    let symbols = &settings.options.symbols;
    let names: HashSet<_> =
        symbols.undefined.iter().chain(&symbols.required).chain(&symbols.entry).map(Vec::as_slice).collect();
    let globs: Vec<_> = symbols.undefined_globs.iter().map(|pattern| Glob::new(pattern)).collect();
    let named = program
        .global_definitions()
        .filter(|(_, symbol)| names.contains(symbol.name) || globs.iter().any(|glob| glob.matches(symbol.name)));
    let symbols = roots.iter().copied().chain(named.map(|(id, _)| id));
    let mut locations: Vec<_> = symbols.filter_map(|symbol| program.location_of(symbol)).collect();
    for object in program.object_ids() {
        let kept = |section: usize| {
            is_always_kept(&program[object].sections[section]) && !program.is_discarded(object, section)
        };
        let sections = (0..program[object].sections.len()).filter(|&section| kept(section));
        locations.extend(sections.map(|section| SectionLocation { object, section, offset: 0 }));
        let functions = program.functions_in(object).map(|function| program[function].location);
        locations.extend(functions.filter(|location| kept(location.section)));
    }
    locations
}

/// A section that is named like a C identifier counts too, as `__start_` and `__stop_` symbols may reach it.
fn is_always_kept(section: &Section<'_>) -> bool {
    if !section.has_flag(elf::SHF_ALLOC) {
        return false;
    }
    section.has_flag(elf::SHF_GNU_RETAIN)
        || matches!(section.kind(), elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY)
        || [&b".ctors"[..], b".dtors", b".init", b".fini"].iter().any(|prefix| section.name.starts_with(prefix))
        || !section.name.starts_with(b".")
}
