//! The tables of a program, and how to look things up in them.

use std::collections::{HashMap, HashSet};
use std::ops::{Index, Range};

use object::elf;
use offld_linker::objects::{Relocation, Symbol, SymbolSection};
use offld_linker::{FileId, FileView, Resolved, Result, demangle};
use rayon::prelude::*;

use super::ids::{FunctionId, KernelId, ObjectId, SectionLocation, SymbolId};
use crate::code_object::descriptor::{self, KernelDescriptor};
use crate::code_object::object::DeviceObject;
use crate::code_object::object::Section;
use crate::target::header::{OS_ABI_HSA, TargetHeader};
use crate::target::processor::Processor;
use crate::target::relocations::{REL32, REL32_HI, REL32_LO, REL64};

pub(crate) struct Program<'a> {
    pub header: TargetHeader,
    /// Absent for a processor that is newer than we are.
    pub processor: Option<&'static Processor>,
    pub objects: Vec<DeviceObject<'a>>,
    /// By location.
    pub functions: Vec<Function>,
    /// By the location of the descriptor. Copies that lost resolution are included.
    pub kernels: Vec<Kernel<'a>>,
    resolutions: Vec<ObjectResolution>,
    generated: &'a GeneratedCode,
}

/// A kernel's code or any other function. It lies within its section.
pub(crate) struct Function {
    pub symbol: SymbolId,
    pub location: SectionLocation,
    pub size: u64,
}

pub(crate) struct Kernel<'a> {
    /// Without the suffix.
    pub name: &'a [u8],
    pub descriptor_symbol: SymbolId,
    /// The definition of its name, if its object mentions that.
    pub code_symbol: Option<SymbolId>,
    /// That of the descriptor.
    pub location: SectionLocation,
    pub descriptor: KernelDescriptor,
    /// What the descriptor leads to.
    pub entry: Option<FunctionId>,
    /// Whether this is the copy that its name resolves to.
    pub prevails: bool,
}

/// The objects of a link that were generated from its bitcode.
#[derive(Default)]
pub(crate) struct GeneratedCode {
    /// The addresses of their contents.
    pub objects: HashSet<usize>,
    /// Whether the bitcode asks for the address of the hidden arguments anywhere.
    pub reads_hidden_arguments: bool,
    pub division: Division,
}

/// How the bitcode of a link was divided among code generators.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Division {
    #[default]
    Whole,
    /// Its files were compiled one by one.
    Units,
    /// It was optimized as a whole, and each kernel was compiled with all that it may call.
    Parts,
    /// It was optimized as a whole, and a kernel may call into another part. The link has no other code.
    CutParts,
}

/// What the engine decided about one object.
struct ObjectResolution {
    /// By symbol: its definition, if an object has it.
    definitions: Vec<Option<SymbolId>>,
    /// By symbol: whether it goes in the dynamic symbol table.
    exported: Vec<bool>,
    /// By section: whether it is in a group that another object won.
    discarded: Vec<bool>,
}

impl<'a> Program<'a> {
    /// A program without functions and kernels.
    pub(super) fn read_objects(
        resolved: &Resolved<'a>,
        files: &[&FileView<'a>],
        header: TargetHeader,
        generated: &'a GeneratedCode,
    ) -> Result<Self> {
        let objects: Vec<_> = files.par_iter().map(|file| DeviceObject::parse(&file.input)).collect();
        let objects: Vec<_> = objects.into_iter().collect::<Result<_>>()?;
        let ids: HashMap<_, _> = files.iter().enumerate().map(|(index, file)| (file.id, ObjectId(index))).collect();
        let resolutions =
            files.par_iter().map(|file| ObjectResolution::read(resolved, file.id, &ids, &objects)).collect();
        let processor = header.target_id().map(|target| target.processor);
        Ok(Self { header, processor, objects, functions: Vec::new(), kernels: Vec::new(), resolutions, generated })
    }

    /// Whether kernels have descriptors and MessagePack metadata. Older code and graphics code are only relocated.
    pub fn has_metadata(&self) -> bool {
        self.header.os_abi == OS_ABI_HSA && self.header.code_object_version() >= 3
    }

    pub fn is_generated(&self, object: ObjectId) -> bool {
        self.generated.objects.contains(&self[object].input().bytes.as_ptr().addr())
    }

    pub fn is_cut(&self) -> bool {
        self.generated.division == Division::CutParts
    }

    pub fn may_read_hidden_arguments(&self, object: ObjectId) -> bool {
        self.generated.reads_hidden_arguments || !self.is_generated(object)
    }

    pub fn object_ids(&self) -> impl Iterator<Item = ObjectId> + use<> {
        (0..self.objects.len()).map(ObjectId)
    }

    pub fn symbols_of(&self, object: ObjectId) -> impl Iterator<Item = (SymbolId, &Symbol<'a>)> {
        self[object].symbols.iter().enumerate().map(move |(index, symbol)| (SymbolId { object, index }, symbol))
    }

    pub fn symbols(&self) -> impl Iterator<Item = (SymbolId, &Symbol<'a>)> {
        self.object_ids().flat_map(|object| self.symbols_of(object))
    }

    /// The definitions that global names resolve to.
    pub fn global_definitions(&self) -> impl Iterator<Item = (SymbolId, &Symbol<'a>)> {
        self.symbols().filter(|&(id, symbol)| !symbol.is_local() && self.definition(id) == Some(id))
    }

    pub fn definition(&self, symbol: SymbolId) -> Option<SymbolId> {
        self.resolutions[symbol.object.0].definitions[symbol.index]
    }

    pub fn is_exported(&self, symbol: SymbolId) -> bool {
        self.resolutions[symbol.object.0].exported[symbol.index]
    }

    pub fn is_discarded(&self, object: ObjectId, section: usize) -> bool {
        self.resolutions[object.0].discarded[section]
    }

    pub fn section_at(&self, location: SectionLocation) -> &Section<'a> {
        &self[location.object].sections[location.section]
    }

    /// Where this very entry says that the symbol is, whichever definition won.
    pub fn location_of(&self, symbol: SymbolId) -> Option<SectionLocation> {
        let SymbolSection::Index(section) = self[symbol].section else { return None };
        Some(SectionLocation { object: symbol.object, section, offset: self[symbol].value })
    }

    /// What a relocation in `source`, a section of `object`, refers to. For a function or a variable that it names,
    /// that is its start, whatever the addend.
    pub fn target_of(
        &self,
        object: ObjectId,
        source: &Section<'_>,
        relocation: &Relocation,
    ) -> Option<SectionLocation> {
        let symbol = self.definition(SymbolId { object, index: relocation.symbol })?;
        let mut location = self.location_of(symbol)?;
        if self[symbol].kind == elf::STT_SECTION {
            location.offset = relocation.addend.saturating_sub(self.bias(source.bytes, relocation)).max(0) as u64;
        }
        Some(location)
    }

    /// By how much an addend overshoots. Code adds its offsets to the address that `s_getpc_b64` gave and not to
    /// that of the relocated word, so the addend includes the distance between the two.
    pub fn bias(&self, source: &[u8], relocation: &Relocation) -> i64 {
        const REACH: usize = 12;
        const RESULT_REGISTER: u32 = 0x7f << 16;
        if ![REL32, REL64, REL32_LO, REL32_HI].contains(&relocation.kind) {
            return 0;
        }
        let Some(processor) = self.processor else { return 0 };
        let before = source.get(..relocation.offset as usize).unwrap_or_default();
        let (_, words) = before.as_rchunks::<4>();
        let is_getpc = |word: &[u8; 4]| u32::from_le_bytes(*word) & !RESULT_REGISTER == processor.getpc_instruction();
        words.iter().rev().take(REACH).position(is_getpc).map_or(0, |count| 4 * count as i64)
    }
}

/// The item of `items`, which ascend by their ranges, whose range holds `location`.
pub(super) fn find_holding<T>(
    items: &[T],
    location: SectionLocation,
    extent: impl Fn(&T) -> (SectionLocation, u64),
) -> Option<usize> {
    let index = items.partition_point(|item| extent(item).0 <= location).checked_sub(1)?;
    let (start, size) = extent(&items[index]);
    if location.is_in_section_of(start) && location.offset - start.offset < size { Some(index) } else { None }
}

/// The items of one object, among `items` that ascend by their locations.
fn indices_in<T>(items: &[T], object: ObjectId, location: impl Fn(&T) -> SectionLocation) -> Range<usize> {
    let start = items.partition_point(|item| location(item).object < object);
    let end = items.partition_point(|item| location(item).object <= object);
    start..end
}

impl ObjectResolution {
    fn read(
        resolved: &Resolved<'_>,
        file: FileId,
        ids: &HashMap<FileId, ObjectId>,
        objects: &[DeviceObject<'_>],
    ) -> Self {
        let object = ids[&file];
        let DeviceObject { symbols, sections, .. } = &objects[object.0];
        let mut definitions = vec![None; symbols.len()];
        for (index, symbol) in symbols.iter().enumerate() {
            if symbol.is_local() && symbol.section != SymbolSection::Undefined {
                definitions[index] = Some(SymbolId { object, index });
            }
        }
        let mut exported = vec![false; symbols.len()];
        for (index, view) in resolved.symbols_of(file) {
            definitions[index] =
                view.definition.and_then(|(file, index)| Some(SymbolId { object: *ids.get(&file)?, index }));
            exported[index] = view.exported;
        }
        let mut discarded = vec![false; sections.len()];
        for section in resolved.discarded_sections(file) {
            discarded[section] = true;
        }
        Self { definitions, exported, discarded }
    }
}

impl<'a> Index<ObjectId> for Program<'a> {
    type Output = DeviceObject<'a>;

    fn index(&self, id: ObjectId) -> &DeviceObject<'a> {
        &self.objects[id.0]
    }
}

impl<'a> Index<SymbolId> for Program<'a> {
    type Output = Symbol<'a>;

    fn index(&self, id: SymbolId) -> &Symbol<'a> {
        &self[id.object].symbols[id.index]
    }
}

impl<'a> Program<'a> {
    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len()).map(FunctionId)
    }

    pub fn functions_in(&self, object: ObjectId) -> impl Iterator<Item = FunctionId> + use<> {
        indices_in(&self.functions, object, |function| function.location).map(FunctionId)
    }

    pub fn function_at(&self, location: SectionLocation) -> Option<FunctionId> {
        find_holding(&self.functions, location, |function| (function.location, function.size)).map(FunctionId)
    }

    pub fn code_of(&self, function: &Function) -> &'a [u8] {
        &self.section_at(function.location).bytes[function.location.offset as usize..][..function.size as usize]
    }

    pub fn relocations_of(&self, function: &Function) -> &[Relocation] {
        self.section_at(function.location).relocations_in(function.location.range(function.size))
    }

    /// A symbol's name and file, for people.
    pub fn describe(&self, symbol: SymbolId) -> String {
        format!("{} in {}", demangle(self[symbol].name), self[symbol.object].input().name)
    }
}

impl Index<FunctionId> for Program<'_> {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.0]
    }
}

impl<'a> Program<'a> {
    pub fn kernels(&self) -> impl Iterator<Item = (KernelId, &Kernel<'a>)> {
        self.kernels.iter().enumerate().map(|(index, kernel)| (KernelId(index), kernel))
    }

    pub fn kernels_in(&self, object: ObjectId) -> impl Iterator<Item = KernelId> + use<> {
        indices_in(&self.kernels, object, |kernel| kernel.location).map(KernelId)
    }

    /// The kernel whose descriptor holds `location`.
    pub fn kernel_at(&self, location: SectionLocation) -> Option<KernelId> {
        find_holding(&self.kernels, location, |kernel| (kernel.location, descriptor::SIZE)).map(KernelId)
    }
}

impl Kernel<'_> {
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> + use<> {
        [Some(self.descriptor_symbol), self.code_symbol].into_iter().flatten()
    }
}

impl<'a> Index<KernelId> for Program<'a> {
    type Output = Kernel<'a>;

    fn index(&self, id: KernelId) -> &Kernel<'a> {
        &self.kernels[id.0]
    }
}
