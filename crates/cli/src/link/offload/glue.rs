//! The object that ties a host link to its new bundle.
//!
//! It has a placeholder for the bundle, the runtime's handle, every name by which the old driver's objects know the
//! two, and for the new driver's objects a wrapper and a constructor.

use std::collections::{BTreeSet, HashMap};

use object::elf::{self, RelocationType};
use object::read::elf::SectionHeader;
use object::write::{self, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SectionFlags, SectionKind, SymbolFlags};
use object::{SymbolKind, SymbolScope};
use offld_bundler::PAGE_ALIGNMENT;
use offld_linker::objects::ElfObject;
use offld_linker::{Diagnostics, Resolved, Result, demangle};

use super::entries::{self, HIP_KINDS, LONG, Layout, MANAGED};
use super::registration::{Code, Reference};
use super::symbols::{BUNDLE_SYMBOL, HANDLE_SYMBOL};
use crate::support::elf::LE;

/// The magic number `HIPF`, and version 1.
const WRAPPER_HEADER: &[u8] = b"FPIH\x01\0\0\0";

/// What the new driver's objects ask to have registered.
#[derive(Debug, Default)]
pub(super) struct Tables<'a> {
    sections: Vec<(&'static str, Layout)>,
    managed: Vec<Managed<'a>>,
}

/// A managed variable from a short entry, which has no room for the host's pointer. We write a long one for it.
#[derive(Debug)]
struct Managed<'a> {
    name: &'a [u8],
    size: u64,
    alignment: u64,
}

impl<'a> Tables<'a> {
    pub fn read(objects: &[ElfObject<'a>], resolved: &Resolved<'_>) -> Result<Self> {
        let mut all = Self::default();
        for object in objects {
            let refuse = |cause: String| Err(Diagnostics::error(format!("{}: {cause}", object.input.name)));
            for table in entries::tables_of(object)? {
                match all.sections.iter().find(|(name, _)| *name == table.name) {
                    None => all.sections.push((table.name, table.layout)),
                    Some((_, layout)) if *layout == table.layout => {}
                    Some((name, _)) => {
                        return refuse(format!(
                            "its {name} differ in layout from the others; compile all with one clang"
                        ));
                    }
                }
                for entry in table.entries.iter().filter(|it| it.kind == MANAGED && table.layout.pointer.is_none()) {
                    let is_global = |name: &[u8]| resolved.symbol(name).is_some_and(|it| it.definition.is_some());
                    if !is_global(entry.name) || !is_global(&initial_value(entry.name)) {
                        return refuse(format!(
                            "this clang's new offload driver does not say how to register the managed variable {}\n\
                             >>> compile with --no-offload-new-driver, or with clang 21 or later",
                            demangle(entry.name)
                        ));
                    }
                    let alignment = match object.symbol(entry.address.symbol)?.section.index() {
                        Some(section) => object.section(section)?.sh_addralign(LE),
                        None => 1,
                    };
                    all.managed.push(Managed { name: entry.name, size: entry.size, alignment });
                }
            }
        }
        Ok(all)
    }
}

fn initial_value(managed: &[u8]) -> Vec<u8> {
    [managed, b".managed"].concat()
}

/// Writes the object. The sections of entries have `suffix` after their names.
pub(super) fn write(aliases: &BTreeSet<&[u8]>, tables: &Tables<'_>, suffix: &str) -> Result<Vec<u8>> {
    let mut glue = Glue {
        object: write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little),
        relocations: Vec::new(),
        imports: HashMap::new(),
    };
    let bundle = glue.section(".hip_fatbin", SectionKind::ReadOnlyData, vec![0; 8], PAGE_ALIGNMENT);
    let handle = glue.section(".hip_gpubin_handle", SectionKind::Data, vec![0; 8], 8);
    for (start, section) in [(BUNDLE_SYMBOL, bundle), (HANDLE_SYMBOL, handle)] {
        for name in aliases.iter().filter(|name| name.starts_with(start)) {
            glue.symbol(name, SymbolKind::Data, SymbolScope::Linkage, SymbolSection::Section(section), 0);
        }
    }
    if !tables.sections.is_empty() {
        glue.add_constructor(tables, suffix, bundle, handle);
    }
    glue.finish().map_err(|error| Diagnostics::error(format!("cannot write the registration object: {error}")))
}

struct Glue {
    object: write::Object<'static>,
    relocations: Vec<(SectionId, Relocation)>,
    imports: HashMap<Vec<u8>, SymbolId>,
}

/// A symbol and an offset from it.
type Place = (SymbolId, i64);

impl Glue {
    fn add_constructor(&mut self, tables: &Tables<'_>, suffix: &str, bundle: SectionId, handle: SectionId) {
        let wrapper = self.section(".hipFatBinSegment", SectionKind::Data, [WRAPPER_HEADER, &[0; 16]].concat(), 8);
        let bundle = self.start_of(bundle);
        self.relocate(wrapper, WRAPPER_HEADER.len(), elf::R_X86_64_64, bundle);

        let mut bounds = Vec::new();
        for (name, layout) in &tables.sections {
            let mut bound =
                |side| (self.import(format!("__{side}_{name}{suffix}").as_bytes(), SymbolScope::Linkage), 0);
            bounds.push((*layout, bound("start"), bound("stop")));
        }
        if !tables.managed.is_empty() {
            let (start, _) = self.add_managed_table(&tables.managed);
            bounds.push((LONG, (start, 0), (start, tables.managed.len() as i64 * i64::from(LONG.length))));
        }

        let code = Code::new(&bounds.iter().map(|(layout, ..)| *layout).collect::<Vec<_>>());
        let text = self.section(".text.startup", SectionKind::Text, code.bytes, 16);
        for (offset, reference) in code.references {
            let (kind, (symbol, addend)) = match reference {
                Reference::Handle => (elf::R_X86_64_PC32, self.start_of(handle)),
                Reference::Wrapper => (elf::R_X86_64_PC32, self.start_of(wrapper)),
                Reference::Start(table) => (elf::R_X86_64_PC32, bounds[table].1),
                Reference::Stop(table) => (elf::R_X86_64_PC32, bounds[table].2),
                Reference::Function(name) => {
                    (elf::R_X86_64_PLT32, (self.import(name.as_bytes(), SymbolScope::Dynamic), 0))
                }
            };
            self.relocate(text, offset, kind, (symbol, addend - 4));
        }
        let place = SymbolSection::Section(text);
        self.symbol(b"__offld_unregister", SymbolKind::Text, SymbolScope::Compilation, place, 0);
        let constructor =
            self.symbol(b"__offld_register", SymbolKind::Text, SymbolScope::Compilation, place, code.constructor);

        // Clang's priority, so that the user's constructors can launch kernels.
        let array = self.section(".init_array.101", SectionKind::Data, vec![0; 8], 8);
        self.object.section_mut(array).flags =
            SectionFlags::Elf { sh_type: elf::SHT_INIT_ARRAY, sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE };
        self.relocate(array, 0, elf::R_X86_64_64, (constructor, 0));
    }

    fn add_managed_table(&mut self, variables: &[Managed<'_>]) -> Place {
        let table = self.section(".data.rel.ro", SectionKind::ReadOnlyDataWithRel, Vec::new(), 8);
        let names = self.section(".rodata", SectionKind::ReadOnlyData, Vec::new(), 1);
        for variable in variables {
            let mut entry = vec![0; LONG.length.into()];
            let mut set = |field: u8, value: &[u8]| entry[field.into()..][..value.len()].copy_from_slice(value);
            LONG.kind.inspect(|field| set(*field, &[HIP_KINDS[1]]));
            set(LONG.flags, &[MANAGED]);
            set(LONG.size, &variable.size.to_le_bytes());
            set(LONG.data, &variable.alignment.to_le_bytes());
            let start = self.object.append_section_data(table, &entry, 8) as usize;
            let name = self.object.append_section_data(names, &[variable.name, b"\0"].concat(), 1) as i64;
            let pointers = [
                (Some(LONG.name), (self.start_of(names).0, name)),
                (Some(LONG.address), (self.import(&initial_value(variable.name), SymbolScope::Dynamic), 0)),
                (LONG.pointer, (self.import(variable.name, SymbolScope::Dynamic), 0)),
            ];
            for (field, place) in pointers.into_iter().filter_map(|(field, place)| Some((field?, place))) {
                self.relocate(table, start + usize::from(field), elf::R_X86_64_64, place);
            }
        }
        self.start_of(table)
    }

    fn finish(mut self) -> write::Result<Vec<u8>> {
        self.section(".note.GNU-stack", SectionKind::Other, Vec::new(), 1);
        // The output keeps its control-flow protection only if every input has it.
        let protection = elf::GNU_PROPERTY_X86_FEATURE_1_IBT | elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK;
        self.object.add_elf_gnu_property_u32(elf::GNU_PROPERTY_X86_FEATURE_1_AND, protection);
        for (section, relocation) in self.relocations {
            self.object.add_relocation(section, relocation)?;
        }
        self.object.write()
    }

    fn section(&mut self, name: &str, kind: SectionKind, contents: Vec<u8>, alignment: u64) -> SectionId {
        let section = self.object.add_section(Vec::new(), name.into(), kind);
        self.object.set_section_data(section, contents, alignment);
        section
    }

    fn start_of(&mut self, section: SectionId) -> Place {
        (self.object.section_symbol(section), 0)
    }

    fn symbol(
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

    fn import(&mut self, name: &[u8], scope: SymbolScope) -> SymbolId {
        if !self.imports.contains_key(name) {
            let symbol = self.symbol(name, SymbolKind::Unknown, scope, SymbolSection::Undefined, 0);
            self.imports.insert(name.to_vec(), symbol);
        }
        self.imports[name]
    }

    fn relocate(&mut self, section: SectionId, offset: usize, r_type: RelocationType, (symbol, addend): Place) {
        let flags = RelocationFlags::Elf { r_type };
        self.relocations.push((section, Relocation { offset: offset as u64, symbol, addend, flags }));
    }
}
