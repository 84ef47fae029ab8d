//! Builds the small x86-64 objects that offld adds to a link.

use std::collections::HashMap;

use object::elf::{self, RelocationType};
use object::write::{self, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags};
use object::{SymbolKind, SymbolScope};
use offld_linker::{Diagnostics, Result};

pub(super) const END_BRANCH: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
pub(super) const CALL: u8 = 0xe8;
pub(super) const JUMP: u8 = 0xe9;

/// A symbol and an offset from it.
pub(super) type Place = (SymbolId, i64);

pub(super) struct ObjectBuilder {
    pub object: write::Object<'static>,
    relocations: Vec<(SectionId, Relocation)>,
    imports: HashMap<Vec<u8>, SymbolId>,
}

impl ObjectBuilder {
    pub fn new() -> Self {
        let object = write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        Self { object, relocations: Vec::new(), imports: HashMap::new() }
    }

    /// Starts a local function at the end of `text`.
    pub fn function(&mut self, name: &[u8], text: SectionId) -> Place {
        let start = self.object.append_section_data(text, END_BRANCH, 1) as usize;
        (self.symbol(name, SymbolKind::Text, SymbolScope::Compilation, SymbolSection::Section(text), start), 0)
    }

    /// Appends an instruction that ends in the distance to `place`.
    pub fn instruction(&mut self, text: SectionId, opcode: &[u8], kind: RelocationType, (symbol, addend): Place) {
        let start = self.object.append_section_data(text, &[opcode, &[0; 4]].concat(), 1) as usize;
        self.relocate(text, start + opcode.len(), kind, (symbol, addend - 4));
    }

    /// Appends a call or a jump to a library's function, with the address of `argument` in rdi.
    pub fn pass(&mut self, text: SectionId, argument: Place, opcode: u8, function: &[u8]) {
        self.instruction(text, &[0x48, 0x8d, 0x3d], elf::R_X86_64_PC32, argument);
        let function = self.import(function, SymbolScope::Dynamic);
        self.instruction(text, &[opcode], elf::R_X86_64_PLT32, (function, 0));
    }

    /// Has `function` run at clang's priority, so that the user's constructors can launch kernels.
    pub fn run_at_start(&mut self, function: Place) {
        self.list_function(".init_array.101", elf::SHT_INIT_ARRAY, function);
    }

    pub fn run_at_unloading(&mut self, function: Place) {
        self.list_function(".fini_array", elf::SHT_FINI_ARRAY, function);
    }

    fn list_function(&mut self, name: &str, sh_type: elf::SectionType, function: Place) {
        let array = self.section(name, SectionKind::Data, vec![0; 8], 8);
        self.object.section_mut(array).flags = SectionFlags::Elf { sh_type, sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE };
        self.relocate(array, 0, elf::R_X86_64_64, function);
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let failure = |error| Diagnostics::error(format!("cannot write the registration object: {error}"));
        self.section(".note.GNU-stack", SectionKind::Other, Vec::new(), 1);
        // The output keeps its control-flow protection only if every input has it.
        let protection = elf::GNU_PROPERTY_X86_FEATURE_1_IBT | elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK;
        self.object.add_elf_gnu_property_u32(elf::GNU_PROPERTY_X86_FEATURE_1_AND, protection);
        for (section, relocation) in self.relocations {
            self.object.add_relocation(section, relocation).map_err(failure)?;
        }
        self.object.write().map_err(failure)
    }

    pub fn section(&mut self, name: &str, kind: SectionKind, contents: Vec<u8>, alignment: u64) -> SectionId {
        let section = self.object.add_section(Vec::new(), name.into(), kind);
        self.object.set_section_data(section, contents, alignment);
        section
    }

    pub fn start_of(&mut self, section: SectionId) -> Place {
        (self.object.section_symbol(section), 0)
    }

    pub fn symbol(
        &mut self,
        name: &[u8],
        kind: SymbolKind,
        scope: SymbolScope,
        section: SymbolSection,
        offset: usize,
    ) -> SymbolId {
        let (name, value, flags) = (name.to_vec(), offset as u64, SymbolFlags::None);
        self.object.add_symbol(Symbol { name, value, size: 0, kind, scope, weak: false, section, flags })
    }

    pub fn import(&mut self, name: &[u8], scope: SymbolScope) -> SymbolId {
        if !self.imports.contains_key(name) {
            let symbol = self.symbol(name, SymbolKind::Unknown, scope, SymbolSection::Undefined, 0);
            self.imports.insert(name.to_vec(), symbol);
        }
        self.imports[name]
    }

    pub fn relocate(&mut self, section: SectionId, offset: usize, r_type: RelocationType, (symbol, addend): Place) {
        let flags = RelocationFlags::Elf { r_type };
        self.relocations.push((section, Relocation { offset: offset as u64, symbol, addend, flags }));
    }
}
