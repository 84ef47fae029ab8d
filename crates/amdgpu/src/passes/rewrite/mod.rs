//! Carries out what the passes decided, on copies of the objects. An object that needs no change is not copied.

mod carve;
mod merge_notes;

use std::collections::{BTreeMap, HashSet};

use object::elf;
use offld_linker::Result;
use offld_linker::objects::{ElfEditor, ElfResult, FileLayout, Relocation, Symbol, SymbolSection};
use offld_linker::options::Visibility;
use rayon::prelude::*;

use super::exports::{ExportChange, Exports};
use super::liveness::Liveness;
use super::note::LinkMetadata;
use super::resources::{INFO_SECTION, ResourceAssignment, SIGNATURE_SECTION, without_records_of_losers};
use crate::code_object::descriptor;
use crate::code_object::disassembly::is_section_bound;
use crate::code_object::lds_symbols::{self, LdsShape};
use crate::code_object::object::invalid_object;
use crate::code_object::program::{KernelId, ObjectId, Program, SectionLocation, SymbolId};
use crate::options::device_options::Internalize;
use crate::options::settings::LinkSettings;

pub(crate) struct ObjectRewriter<'p, 'a> {
    pub program: &'p Program<'a>,
    pub settings: &'p LinkSettings,
    pub metadata: &'p LinkMetadata<'a>,
    pub live: &'p Liveness,
    pub exports: &'p Exports,
    pub resources: &'p ResourceAssignment,
}

/// The new contents of a note section.
#[derive(Clone)]
struct NewNotes {
    section: usize,
    contents: Vec<u8>,
}

impl<'a> ObjectRewriter<'_, 'a> {
    /// By object: its new contents, if it has any.
    pub fn run(&self) -> Result<Vec<Option<Vec<u8>>>> {
        let is_listed = |kernel: KernelId| self.exports.listed[kernel.0];
        let merged = merge_notes::merge(self.metadata, self.program, is_listed, &self.resources.kernels)?;
        let mut notes_by_object = vec![Vec::new(); self.program.objects.len()];
        for (section, contents) in self.metadata.sections.iter().zip(merged.unwrap_or_default()) {
            notes_by_object[section.object.0].push(NewNotes { section: section.index, contents });
        }
        let shapes = lds_symbols::variables(self.program);
        let objects = notes_by_object.into_par_iter().enumerate();
        let copies: Vec<_> = objects.map(|(id, notes)| self.rewrite(ObjectId(id), notes, &shapes)).collect();
        // Of several errors, the first in link order is given.
        copies.into_iter().collect::<ElfResult<_>>().map_err(invalid_object)
    }

    fn rewrite(
        &self,
        object: ObjectId,
        notes: Vec<NewNotes>,
        shapes: &BTreeMap<SymbolId, LdsShape>,
    ) -> ElfResult<Option<Vec<u8>>> {
        let mut editor = ElfEditor::new(&self.program[object].file);
        self.patch_descriptors(object, &mut editor)?;
        self.change_symbols(object, &mut editor, shapes)?;
        self.move_dynamic_lds(object, &mut editor, shapes)?;
        self.drop_dead_counts(object, &mut editor)?;
        self.move_dead_parts(object, &mut editor)?;
        if self.settings.is_relocatable() && self.program.objects.len() > 1 {
            self.prepare_records_for_joining(object, &mut editor);
        }
        // This changes sizes, so it comes last: a damaged object may have a descriptor in a note section.
        for new in notes {
            editor.set_contents(new.section, new.contents);
        }
        if !editor.is_changed() {
            return Ok(None);
        }
        Ok(Some(editor.write(FileLayout::Packed)?.concat()))
    }

    fn prepare_records_for_joining(&self, object: ObjectId, editor: &mut ElfEditor<'_, 'a>) {
        // The offsets into these tables have no relocations, so joined tables would give wrong signatures.
        for (index, _) in self.program[object].sections_named(SIGNATURE_SECTION) {
            editor.remove_section(index);
        }
        for (index, section) in self.program[object].sections_named(INFO_SECTION) {
            if let Some(contents) = without_records_of_losers(self.program, object, section) {
                editor.set_contents(index, contents);
            }
        }
    }

    /// A dynamic LDS symbol has one value. A function for which dynamic LDS starts elsewhere adds the difference.
    fn move_dynamic_lds(
        &self,
        object: ObjectId,
        editor: &mut ElfEditor<'_, 'a>,
        shapes: &BTreeMap<SymbolId, LdsShape>,
    ) -> ElfResult<()> {
        let addresses = &self.resources.lds_addresses;
        if addresses.dynamic.is_empty() {
            return Ok(());
        }
        let difference = |section: usize, relocation: &Relocation| {
            let variable = self.program.definition(SymbolId { object, index: relocation.symbol })?;
            if !shapes.get(&variable)?.is_dynamic() {
                return None;
            }
            let function = self.program.function_at(SectionLocation { object, section, offset: relocation.offset })?;
            Some(*addresses.dynamic.get(&function)? as i64 - *addresses.variables.get(&variable)? as i64)
        };
        for (index, section) in self.program[object].sections.iter().enumerate() {
            let Some(table) = section.relocation_table else { continue };
            if section.relocations.iter().any(|relocation| difference(index, relocation).is_some()) {
                for relocation in editor.relocations_mut(table)? {
                    relocation.addend = relocation.addend.wrapping_add(difference(index, relocation).unwrap_or(0));
                }
            }
        }
        Ok(())
    }

    fn patch_descriptors(&self, object: ObjectId, editor: &mut ElfEditor<'_, 'a>) -> ElfResult<()> {
        for kernel in self.program.kernels_in(object) {
            if let Some(update) = self.resources.kernels.get(&kernel) {
                let location = self.program[kernel].location;
                let contents = editor.contents_mut(location.section)?;
                contents[location.offset as usize..][..descriptor::SIZE as usize].copy_from_slice(&update.descriptor.0);
            }
        }
        Ok(())
    }

    /// The strictest visibility of a name counts, so every mention of it is changed and not just its definition.
    fn change_symbols(
        &self,
        object: ObjectId,
        editor: &mut ElfEditor<'_, 'a>,
        shapes: &BTreeMap<SymbolId, LdsShape>,
    ) -> ElfResult<()> {
        let has_imports = self.settings.is_relocatable() && self.settings.device.internalize == Internalize::Exports;
        for (id, symbol) in self.program.symbols_of(object) {
            let Some(definition) = self.program.definition(id) else {
                // HIP hides every declaration, which would hide the other image's export once the two are linked.
                if has_imports && !symbol.is_local() && !symbol.is_visible() && !is_section_bound(symbol.name) {
                    editor.symbols_mut()?[id.index].set_visibility(Visibility::Protected);
                }
                continue;
            };
            if let Some(shape) = shapes.get(&definition) {
                self.settle_lds_symbol(&mut editor.symbols_mut()?[id.index], definition, *shape);
            } else if let Some(change) = self.exports.changes.get(&definition) {
                let symbol = &mut editor.symbols_mut()?[id.index];
                match change {
                    ExportChange::Hide => symbol.set_visibility(Visibility::Hidden),
                    ExportChange::Export if symbol.is_visible() => {}
                    ExportChange::Export => {
                        symbol.set_visibility(Visibility::Protected);
                        if symbol.is_local() {
                            symbol.binding = elf::STB_GLOBAL;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// A placed variable is a constant that each object has for itself.
    fn settle_lds_symbol(&self, symbol: &mut Symbol<'_>, definition: SymbolId, shape: LdsShape) {
        symbol.size = shape.size;
        if self.settings.is_relocatable() {
            symbol.value = if symbol.section == SymbolSection::Undefined { 0 } else { shape.alignment };
        } else {
            symbol.value = self.resources.lds_addresses.variables.get(&definition).copied().unwrap_or(0);
            symbol.kind = elf::STT_OBJECT;
            symbol.binding = elf::STB_LOCAL;
            symbol.section = SymbolSection::Reserved(elf::SHN_ABS);
        }
    }

    /// LLVM leaves the counts of a function `F` as absolute symbols such as `F.num_vgpr`, which no section takes along.
    fn drop_dead_counts(&self, object: ObjectId, editor: &mut ElfEditor<'_, 'a>) -> ElfResult<()> {
        let symbols = || self.program.symbols_of(object);
        let functions =
            symbols().filter(|(_, symbol)| symbol.kind == elf::STT_FUNC && symbol.section != SymbolSection::Undefined);
        let dead = functions.filter(|&(id, _)| !self.live.holds_symbol(self.program, id));
        let dead: HashSet<_> = dead.map(|(_, symbol)| symbol.name).collect();
        let is_dead_count = |symbol: &Symbol<'_>| {
            let function = memchr::memrchr(b'.', symbol.name).map(|dot| &symbol.name[..dot]);
            symbol.is_local()
                && symbol.section == SymbolSection::Reserved(elf::SHN_ABS)
                && function.is_some_and(|name| dead.contains(name))
        };
        for (id, _) in symbols().filter(|(_, symbol)| is_dead_count(symbol)) {
            editor.remove_symbol_if_unused(id.index)?;
        }
        Ok(())
    }

    fn move_dead_parts(&self, object: ObjectId, editor: &mut ElfEditor<'_, 'a>) -> ElfResult<()> {
        let parts = self.live.dead_parts(self.program, object);
        if parts.is_empty() {
            return Ok(());
        }
        let carving = carve::carve(self.program, object, editor, &parts)?;
        // With no garbage collection, what is dead is the descriptors that lost resolution.
        if !self.settings.collects_garbage() {
            carving.discard_dead_parts(editor)?;
        }
        Ok(())
    }
}
