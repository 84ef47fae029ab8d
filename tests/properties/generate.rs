//! Writes x86-64 objects from descriptions, for the property tests and the benchmarks.

use std::collections::HashMap;

use fastrand::Rng;
use object::write::{Comdat, Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, ComdatKind, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf,
};
use offld_linker::Input;

/// An object under construction, whose symbols are known by name.
pub struct Unit {
    object: Object<'static>,
    symbols: HashMap<String, SymbolId>,
}

impl Unit {
    pub fn new() -> Self {
        Self {
            object: Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little),
            symbols: HashMap::new(),
        }
    }

    fn id(&mut self, name: &str) -> SymbolId {
        *self.symbols.entry(name.into()).or_insert_with(|| {
            self.object.add_symbol(Symbol {
                name: name.into(),
                value: 0,
                size: 0,
                kind: SymbolKind::Data,
                scope: SymbolScope::Dynamic,
                weak: false,
                section: SymbolSection::Undefined,
                flags: SymbolFlags::None,
            })
        })
    }

    /// The symbol of this name, which is global and undefined at first.
    pub fn symbol(&mut self, name: &str) -> &mut Symbol {
        let id = self.id(name);
        self.object.symbol_mut(id)
    }

    pub fn section(&mut self, name: &str, kind: SectionKind) -> SectionId {
        self.object.add_section(Vec::new(), name.into(), kind)
    }

    pub fn set_flags(&mut self, section: SectionId, sh_flags: elf::SectionFlags) {
        self.object.section_mut(section).flags = SectionFlags::Elf { sh_type: elf::SHT_PROGBITS, sh_flags };
    }

    /// Defines a symbol as `contents`, at the end of a section.
    pub fn define(&mut self, name: &str, section: SectionId, contents: &[u8]) -> &mut Symbol {
        let id = self.id(name);
        self.object.add_symbol_data(id, section, contents, 1);
        self.object.symbol_mut(id)
    }

    /// Adds 8 bytes to a section, and a relocation for them.
    pub fn refer(&mut self, section: SectionId, r_type: elf::RelocationType, name: &str) {
        let offset = self.object.append_section_data(section, &[0; 8], 1);
        let relocation =
            Relocation { offset, symbol: self.id(name), addend: 0, flags: RelocationFlags::Elf { r_type } };
        self.object.add_relocation(section, relocation).unwrap();
    }

    /// Makes a COMDAT group.
    pub fn group(&mut self, signature: &str, sections: Vec<SectionId>) {
        let symbol = self.id(signature);
        self.object.add_comdat(Comdat { kind: ComdatKind::Any, symbol, sections });
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.object.write().unwrap()
    }
}

/// The objects of a C++-like library: functions that call each other, inline copies, strings, tables and debug data.
pub fn library(seed: u64, files: usize, functions: usize) -> Vec<Vec<u8>> {
    let mut random = Rng::with_seed(seed);
    let name = |file, index| format!("_ZN7library5unit{file}8function{index}Ev");
    let mut unit_of = |file| {
        let mut unit = Unit::new();
        let strings = unit.section(".rodata.str1.1", SectionKind::ReadOnlyString);
        let table = unit.section(".data.rel.ro", SectionKind::Data);
        let debug = unit.section(".debug_info", SectionKind::Debug);
        for index in 0..functions {
            let inline = index % 4 == 0;
            let own = name(if inline { files } else { file }, index);
            let code = unit.section(&format!(".text.{own}"), SectionKind::Text);
            let function = unit.define(&own, code, &vec![0x90; random.usize(1..8) * 16]);
            function.kind = SymbolKind::Text;
            function.weak = inline;
            function.scope = if index % 8 < 2 { SymbolScope::Dynamic } else { SymbolScope::Linkage };
            if inline {
                unit.group(&own, vec![code]);
            }
            for _ in 0..random.usize(0..4) {
                let callee = name(random.usize(0..files), random.usize(0..functions / 4) * 4 + 1);
                unit.refer(code, *random.choice(&[elf::R_X86_64_PLT32, elf::R_X86_64_GOTPCREL]).unwrap(), &callee);
            }
            let (label, text) = (format!("text{index}"), format!("message {}\0", random.usize(0..files * functions)));
            unit.define(&label, strings, text.as_bytes()).scope = SymbolScope::Compilation;
            unit.refer(code, elf::R_X86_64_PC32, &label);
            unit.refer(code, elf::R_X86_64_PLT32, &format!("import{}", random.usize(0..500)));
            unit.refer(debug, elf::R_X86_64_64, &own);
            if random.u8(0..8) == 0 {
                unit.refer(table, elf::R_X86_64_64, &own);
            }
        }
        unit.define(&format!("table{file}"), table, &[0; 8]);
        unit.bytes()
    };
    (0..files).map(&mut unit_of).collect()
}

pub fn inputs(objects: &[Vec<u8>]) -> Vec<Input<'_>> {
    objects.iter().enumerate().map(|(index, bytes)| Input::new(format!("{index}.o"), bytes)).collect()
}
