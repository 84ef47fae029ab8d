//! The object that ties a host link to its new bundle of HIP code.
//!
//! It has a placeholder for the bundle, the runtime's handle, every name by which the old driver's objects know the
//! two, and for the new driver's objects a wrapper and a constructor.

use std::collections::BTreeSet;

use object::read::elf::SectionHeader;
use object::write::{SectionId, SymbolSection};
use object::{SectionKind, SymbolKind, SymbolScope, elf};
use offld_bundler::PAGE_ALIGNMENT;
use offld_linker::objects::ElfObject;
use offld_linker::{Diagnostics, Resolved, Result, demangle};

use super::builder::{ObjectBuilder, Place};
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
                if !table.has_others {
                    continue;
                }
                match all.sections.iter().find(|(name, _)| *name == table.name) {
                    None => all.sections.push((table.name, table.layout)),
                    Some((_, layout)) if *layout == table.layout => {}
                    Some((name, _)) => {
                        return refuse(format!(
                            "its {name} differ in layout from the others; compile all with one clang"
                        ));
                    }
                }
                for entry in table.entries.iter().filter(|it| it.is_managed() && table.layout.pointer.is_none()) {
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
    let mut glue = ObjectBuilder::new();
    let bundle = glue.section(".hip_fatbin", SectionKind::ReadOnlyData, vec![0; 8], PAGE_ALIGNMENT);
    let handle = glue.section(".hip_gpubin_handle", SectionKind::Data, vec![0; 8], 8);
    for (start, section) in [(BUNDLE_SYMBOL, bundle), (HANDLE_SYMBOL, handle)] {
        for name in aliases.iter().filter(|name| name.starts_with(start)) {
            glue.symbol(name, SymbolKind::Data, SymbolScope::Linkage, SymbolSection::Section(section), 0);
        }
    }
    if !tables.sections.is_empty() {
        add_constructor(&mut glue, tables, suffix, bundle, handle);
    }
    glue.finish()
}

fn add_constructor(glue: &mut ObjectBuilder, tables: &Tables<'_>, suffix: &str, bundle: SectionId, handle: SectionId) {
    let wrapper = glue.section(".hipFatBinSegment", SectionKind::Data, [WRAPPER_HEADER, &[0; 16]].concat(), 8);
    let bundle = glue.start_of(bundle);
    glue.relocate(wrapper, WRAPPER_HEADER.len(), elf::R_X86_64_64, bundle);

    let mut bounds = Vec::new();
    for (name, layout) in &tables.sections {
        let mut bound = |side| (glue.import(format!("__{side}_{name}{suffix}").as_bytes(), SymbolScope::Linkage), 0);
        bounds.push((*layout, bound("start"), bound("stop")));
    }
    if !tables.managed.is_empty() {
        let (start, _) = add_managed_table(glue, &tables.managed);
        bounds.push((LONG, (start, 0), (start, tables.managed.len() as i64 * i64::from(LONG.length))));
    }

    let code = Code::new(&bounds.iter().map(|(layout, ..)| *layout).collect::<Vec<_>>());
    let text = glue.section(".text.startup", SectionKind::Text, code.bytes, 16);
    for (offset, reference) in code.references {
        let (kind, (symbol, addend)) = match reference {
            Reference::Handle => (elf::R_X86_64_PC32, glue.start_of(handle)),
            Reference::Wrapper => (elf::R_X86_64_PC32, glue.start_of(wrapper)),
            Reference::Start(table) => (elf::R_X86_64_PC32, bounds[table].1),
            Reference::Stop(table) => (elf::R_X86_64_PC32, bounds[table].2),
            Reference::Function(name) => (elf::R_X86_64_PLT32, (glue.import(name.as_bytes(), SymbolScope::Dynamic), 0)),
        };
        glue.relocate(text, offset, kind, (symbol, addend - 4));
    }
    let place = SymbolSection::Section(text);
    glue.symbol(b"__offld_unregister", SymbolKind::Text, SymbolScope::Compilation, place, 0);
    let constructor =
        glue.symbol(b"__offld_register", SymbolKind::Text, SymbolScope::Compilation, place, code.constructor);
    glue.run_at_start((constructor, 0));
}

fn add_managed_table(glue: &mut ObjectBuilder, variables: &[Managed<'_>]) -> Place {
    let table = glue.section(".data.rel.ro", SectionKind::ReadOnlyDataWithRel, Vec::new(), 8);
    let names = glue.section(".rodata", SectionKind::ReadOnlyData, Vec::new(), 1);
    for variable in variables {
        let mut entry = vec![0; LONG.length.into()];
        let mut set = |field: u8, value: &[u8]| entry[field.into()..][..value.len()].copy_from_slice(value);
        LONG.kind.inspect(|field| set(*field, &[HIP_KINDS[1]]));
        set(LONG.flags, &[MANAGED]);
        set(LONG.size, &variable.size.to_le_bytes());
        set(LONG.data, &variable.alignment.to_le_bytes());
        let start = glue.object.append_section_data(table, &entry, 8) as usize;
        let name = glue.object.append_section_data(names, &[variable.name, b"\0"].concat(), 1) as i64;
        let pointers = [
            (Some(LONG.name), (glue.start_of(names).0, name)),
            (Some(LONG.address), (glue.import(&initial_value(variable.name), SymbolScope::Dynamic), 0)),
            (LONG.pointer, (glue.import(variable.name, SymbolScope::Dynamic), 0)),
        ];
        for (field, place) in pointers.into_iter().filter_map(|(field, place)| Some((field?, place))) {
            glue.relocate(table, start + usize::from(field), elf::R_X86_64_64, place);
        }
    }
    glue.start_of(table)
}
