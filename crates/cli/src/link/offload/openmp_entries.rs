//! Gives OpenMP's runtime a table that holds its entries, and no others.
//!
//! From clang 21 on, all kinds of entry share a section. The runtime of LLVM 22 leaves HIP's out of a device's table,
//! but looks a kernel up there by its place in the host's. With HIP's entries ahead, it launches another kernel.

use offld_linker::objects::{ElfEditor, ElfObject};
use offld_linker::{Diagnostics, FileId, Input, Result, Store};

use super::entries::{self, OPENMP_SECTION, Table};
use crate::support::elf::edited;

#[derive(Default)]
pub(super) struct OpenMpEntries<'a> {
    /// The name of their section; `None` if no object has an entry.
    pub section: Option<&'static str>,
    /// The objects in which that section has been renamed.
    pub objects: Vec<(FileId, Input<'a>)>,
}

/// `objects` are all that are loaded.
pub(super) fn set_apart<'a>(objects: &[(FileId, ElfObject<'a>)], store: &'a Store) -> Result<OpenMpEntries<'a>> {
    let tables = objects.iter().map(|(_, object)| entries::tables_of(object)).collect::<Result<Vec<_>>>()?;
    let Some(name) = common_section(objects, &tables)? else { return Ok(OpenMpEntries::default()) };
    if !tables.iter().flatten().any(|table| table.name == name && table.has_others) {
        return Ok(OpenMpEntries { section: Some(name), objects: Vec::new() });
    }
    let mut renamed = Vec::new();
    for ((file, object), tables) in objects.iter().zip(&tables) {
        let mut editor = ElfEditor::new(object);
        for table in tables.iter().filter(|table| table.has_openmp) {
            if table.has_others {
                return Err(Diagnostics::error(format!(
                    "{}: has the entries of OpenMP and of HIP in one section, which OpenMP's runtime misreads\n\
                     >>> link the objects that it was made of, or make it with offld -r",
                    object.input.name
                )));
            }
            editor.rename_section(table.index, OPENMP_SECTION.as_bytes())?;
        }
        renamed.push((*file, edited(editor, store)?));
    }
    Ok(OpenMpEntries { section: Some(OPENMP_SECTION), objects: renamed })
}

/// The runtime walks one table, so all objects must agree on its name and layout. `tables` are by object.
fn common_section(objects: &[(FileId, ElfObject<'_>)], tables: &[Vec<Table<'_>>]) -> Result<Option<&'static str>> {
    let mut first = None;
    for ((_, object), tables) in objects.iter().zip(tables) {
        for table in tables.iter().filter(|table| table.has_openmp) {
            let (known, holder) = *first.get_or_insert((table, object));
            if table.name != known.name || table.layout != known.layout {
                return Err(Diagnostics::error(format!(
                    "{}: its OpenMP entries are from another release of LLVM than those of {}\n\
                     >>> compile all OpenMP files with the same release of clang or flang",
                    object.input.name, holder.input.name
                )));
            }
        }
    }
    Ok(first.map(|(table, _)| table.name))
}
